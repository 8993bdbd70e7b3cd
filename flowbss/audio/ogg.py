"""Ogg: the files that a chain was joined from, and the order of their channels."""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .chunks import TAGS, read_at
from .sound import damaged

PAGE_HEAD = 27  # bytes. The last counts the entries in the table of lengths that follows
FIRST_PAGE, LAST_PAGE = 2, 4  # flags
MAX_LINKS = 10_000

# Vorbis and Opus store surround sound with the centre second and the bass last (Vorbis I, section 4.3.9).
# These are the places where they store the first, second... channel of a WAV file.
WAV_ORDER = {
    3: (0, 2, 1),
    5: (0, 2, 1, 3, 4),
    6: (0, 2, 1, 5, 3, 4),
    7: (0, 2, 1, 6, 5, 3, 4),
    8: (0, 2, 1, 7, 5, 6, 3, 4),
}


class Link(NamedTuple):
    """The bytes of one whole Ogg file in a chain, and how many streams it interleaves."""

    span: range
    streams: int


def links(path: Path, file: BinaryIO, start: int, size: int) -> list[Link]:
    found: list[Link] = []
    position, streams, unfinished = start, 0, set()
    while (head := read_at(file, position, PAGE_HEAD + 255)).startswith(b"OggS"):
        if len(head) < PAGE_HEAD:
            position = size + 1
            break
        flags, serial, entries = head[5], head[14:18], head[PAGE_HEAD - 1]
        position += PAGE_HEAD + entries + sum(head[PAGE_HEAD : PAGE_HEAD + entries])
        if flags & FIRST_PAGE:
            unfinished.add(serial)
            streams += 1
        if flags & LAST_PAGE and serial in unfinished:
            unfinished.remove(serial)
            if not unfinished:
                found.append(Link(range(start, position), streams))
                position += max(0, read_at(file, position, TAGS).find(b"OggS"))  # past an appended tag
                start, streams = position, 0
        if len(found) > MAX_LINKS:
            raise damaged(path, f"it joins more than the limit of {MAX_LINKS:,} Ogg files")
    if position != start or position > size:
        raise damaged(path, f"it stops after {min(position, size):,} bytes, before the end of its audio")
    return found


def channel_order(path: Path, headers: bytes, channels: int) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Where each channel that the encoder was given is stored, and a note if that is in doubt.

    FFmpeg, opusenc and oggenc move channels to their places as surround sound. sox and libsndfile do not,
    and the only sign of that is the tags that they leave.
    """
    opus = re.search(rb"OpusHead.{10}(.)", headers, re.DOTALL)
    as_given = tuple(range(channels))
    if channels not in WAV_ORDER or (opus and opus[1] != b"\1"):  # only Opus's family 1 is surround sound
        return as_given, ()
    vendor = re.search(rb"(?:\x03vorbis|OpusTags)(.)\0\0\0(.{0,255})", headers, re.DOTALL)
    library = vendor[2][: vendor[1][0]] if vendor else b""
    encoder = re.search(rb"\0encoder=(\w*)", headers, re.IGNORECASE)
    if library.startswith(b"Lavf"):
        doubt = "FFmpeg shuffles 5 or 7 channels in Opus" if opus and channels in (5, 7) else ""
    elif encoder:
        if encoder[1] == b"libsndfile" or b"(libsndfile" in headers:
            return as_given, ()
        doubt = ""
    elif b"Processed by SoX" in headers or re.fullmatch(rb"libopus [^ ,]*", library):
        return as_given, ()
    else:
        doubt = "it does not name its encoder, and sox stores them in another"
    note = f"{path}: its channels are taken in the standard order, but {doubt}. If the geometry matters, use WAV."
    return WAV_ORDER[channels], (note,) if doubt else ()
