"""Where a file's header says that its audio ends.

Decoders read a cut file as far as it goes and say nothing, so this is compared with the file's size.
"""

import re
from typing import BinaryIO, NamedTuple

from .chunks import ID3V2_HEAD, TAGS, TAIL, Chunks, chunks_in, id3v2_bytes, read_at, sound_end
from .timecode import TIMECODE_CHUNKS, Timecode, read_timecode

# A program that writes to a pipe cannot go back to fill in the length. It leaves 0, all ones, or a number
# just under 2 GiB (sox, arecord, GStreamer).
NO_LENGTH = (0, 2**32 - 1, 2**63 - 1, 2**64 - 1)
WAV_PLACEHOLDERS = range(0x7FFF0000, 0x80000001)
AIFF_PLACEHOLDERS = range(0x7EFFF000, 0x7F000009)
WAV = Chunks("little", placeholders=WAV_PLACEHOLDERS)
CHUNKED = {
    rb"(RIFF|RF64|BW64)....WAVE": WAV,
    rb"RIFX....WAVE": Chunks("big", placeholders=WAV_PLACEHOLDERS),
    rb"FORM....AIF[FC]": Chunks("big", placeholders=AIFF_PLACEHOLDERS),
    rb"riff\x2e\x91": Chunks("little", first=40, name=16, length=8, align=8, counts_head=True),  # W64
    rb"caff\0\x01": Chunks("big", first=8, length=8, align=1),
}


class Layout(NamedTuple):
    """Where a file's samples lie, in bytes, and where its header says that they end, if it does."""

    sound: range
    declared: int | None
    form: Chunks
    timecode: Timecode | None = None


def after_id3(file: BinaryIO) -> int:
    tag = read_at(file, 0, ID3V2_HEAD)
    return id3v2_bytes(tag.ljust(ID3V2_HEAD, b"\0")) if tag.startswith(b"ID3") else 0


def layout_of(file: BinaryIO, start: int, size: int) -> Layout | None:
    """Of a file of `size` bytes whose header is at `start`, if that is WAV, W64, AIFF, CAF or AU."""
    head = read_at(file, start, 12)
    for mark, form in CHUNKED.items():
        if re.match(mark, head, re.DOTALL):
            return _chunked_layout(file, start, size, form)
    if not head.startswith(b".snd"):
        return None
    first, length, form = start + int.from_bytes(head[4:8]), int.from_bytes(head[8:12]), Chunks("big")
    declared = None if length in NO_LENGTH else first + length
    return Layout(range(first, sound_end(file, first, declared, size, form)), declared, form)


def declared_end(file: BinaryIO, start: int, size: int) -> int | None:
    """Of a file that has no `Layout`, or None if it declares no end."""
    head = read_at(file, start, 1024)
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return _mp4_end(file, size)
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return _matroska_end(head)
    if head.startswith(b"NIST_1A") and b"embedded" not in head:  # compressed, it declares only samples
        header, *counts = (
            int(found[1]) if (found := re.search(name + rb"\s+(\d{1,20})", head)) else 0
            for name in (b"NIST_1A", b"sample_count -i", b"channel_count -i", rb"sample_n_bytes -\w+")
        )
        return header + counts[0] * counts[1] * counts[2]
    if head[8:12] == b"AVI " and (length := int.from_bytes(head[4:8], "little")) not in NO_LENGTH:
        return 8 + length
    xing = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", head[:56], re.DOTALL)
    return start + int.from_bytes(xing[1]) if xing else None


def another_follows(file: BinaryIO, end: int) -> bool:
    """Whether a second file was appended, whose audio a decoder would leave out."""
    return bool(re.search(b"|".join(CHUNKED), read_at(file, end, TAGS), re.DOTALL))


def _chunked_layout(file: BinaryIO, start: int, size: int, form: Chunks) -> Layout:
    before: dict[bytes, range] = {}
    for name, body in chunks_in(file, range(start + form.first, size), form):
        if name in (b"data", b"SSND"):
            break
        before[name] = body
    else:
        return Layout(range(size, size), size + 1, form)
    length, first = body.stop - body.start, body.start
    filled_in = start + 8 + int.from_bytes(read_at(file, start + 4, 4), form.order) == size
    if b"ds64" in before:
        length = int.from_bytes(read_at(file, before[b"ds64"].start + 8, 8), form.order)
    elif length in form.placeholders and not filled_in:
        length = 0
    if name == b"SSND":  # an offset and a block size come first
        first += 8 + int.from_bytes(read_at(file, first, 4))
    elif b"desc" in before:  # CAF counts its edits there
        first += 4
    written = length + form.head if form.counts_head else length
    declared = None if length <= 0 or written in NO_LENGTH else body.start + length
    end = sound_end(file, body.start, declared, size, form)
    after = chunks_in(file, range(end + (body.start - end) % form.align, size), form)
    stamps = {
        name: read_at(file, body.start, min(body.stop - body.start, TAIL))
        for name, body in (*before.items(), *after)
        if name in TIMECODE_CHUNKS and body
    }
    return Layout(range(first, end), declared, form, read_timecode(stamps))


def _mp4_end(file: BinaryIO, size: int) -> int:
    position = 0
    while position + 8 <= size:
        head = read_at(file, position, 16)
        length = int.from_bytes(head[:4])
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8 or not head[4:8].isalnum():  # the box runs to the end, or a maker's trailer follows
            break
        position += length
    return position


def _matroska_end(head: bytes) -> int | None:
    if not (segment := re.search(rb"\x18\x53\x80\x67([^\x00])", head)):
        return None
    width = 9 - segment[1][0].bit_length()
    unknown = 2 ** (7 * width) - 1  # what a browser writes while it records
    body = segment.start(1) + width
    length = int.from_bytes(head[segment.start(1) : body]) & unknown
    return None if length == unknown else body + length
