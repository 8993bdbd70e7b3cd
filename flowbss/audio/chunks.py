"""Files of named chunks, and where their sound really ends.

A header may understate the sound: a recorder updates it only now and then, and a 32-bit size wraps at 4 GiB.
So what follows the declared end is sound too, unless it is a trailer: chunks, tags and padding up to the
end of the file.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

MAX_CHUNKS = 100_000
TAGS = 1 << 16  # bytes that tags may take before the audio, and padding after it
TAIL = 1 << 22  # the last bytes of a file, where a trailer is sought if the header does not lead to it
WRAP = 2**32
ID3V1, ID3V1_EXTENSION, ID3V2_HEAD, APE_HEAD = 128, 227, 10, 32  # bytes
APE_IS_HEADER, APE_HAS_HEADER = 1 << 29, 1 << 31
ID3V2 = re.compile(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}", re.DOTALL)
# What sound spells by chance about once in 10^8 places. Chunks of other names must prove themselves by their sizes.
KNOWN = re.compile(
    rb"LIST|list|id3 |ID3 |bext|iXML|axml|cue |smpl|inst|acid|cart|chna|levl|fact|PEAK|JUNK|junk|PAD |FLLR|_PMX"
    rb"|DISP|MARK|INST|COMT|COMM|NAME|AUTH|ANNO|APPL|CHAN|info|free|pakt|APETAGEX|ID3[\x02-\x04]\0"
)
TRAILER_START = re.compile(KNOWN.pattern + b"|TAG")


class Chunks(NamedTuple):
    """A file of named chunks. `first`, `name`, `length` and `align` are counts of bytes."""

    order: Literal["big", "little"]
    first: int = 12
    name: int = 4
    length: int = 4
    align: int = 2
    counts_head: bool = False
    placeholders: range = range(0)

    @property
    def head(self) -> int:
        return self.name + self.length

    def body(self, head: bytes, position: int) -> range:
        """The content of the chunk that starts with `head` at `position`."""
        length = int.from_bytes(head[self.name : self.head], self.order)
        start = position + self.head
        return range(start, (position if self.counts_head else start) + length)


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def chunks_in(file: BinaryIO, span: range, form: Chunks) -> Iterator[tuple[bytes, range]]:
    """Each chunk's name, and its content as its head declares it."""
    position = span.start
    for _ in range(MAX_CHUNKS):
        if position + form.head > span.stop:
            return
        head = read_at(file, position, form.head)
        body = form.body(head, position)
        yield head[:4], body
        length = max(0, body.stop - body.start)
        position = body.start + length + -length % form.align


def id3v2_bytes(head: bytes) -> int:
    """The size of the tag that starts so, with its head and any footer."""
    size = sum(byte << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=True))
    has_footer = head[5] & 0x10
    return size + (2 * ID3V2_HEAD if has_footer else ID3V2_HEAD)


def sound_end(file: BinaryIO, start: int, declared: int | None, size: int, form: Chunks) -> int:
    """Where the sound that begins at `start` ends, in a file of `size` bytes whose header says `declared`."""
    size = _before_ape(file, start, size)
    if declared is not None:
        for end in reversed(range(declared, size + 1, WRAP)):
            if _is_trailer(file, end, (end - start) % form.align, size, form):
                return end
    tail = max(start, declared or 0, size - TAIL)
    for mark in TRAILER_START.finditer(read_at(file, tail, max(0, size - tail))):
        if trailer_reach(file, tail + mark.start(), size, form) == size:
            return tail + mark.start()
    return size


def _is_trailer(file: BinaryIO, end: int, misaligned: int, size: int, form: Chunks) -> bool:
    """Writers differ in whether they pad the sound, and with what. A known chunk counts even if it is cut."""
    starts = (end, min(size, end + -misaligned % form.align))
    return any(
        KNOWN.match(read_at(file, start, 8)) or trailer_reach(file, start, size, form) == size
        for start in starts
    )


def trailer_reach(file: BinaryIO, position: int, size: int, form: Chunks) -> int:
    """How far chunks, tags and zeros lead from `position`. That is beyond `size` if the last is cut."""
    for _ in range(MAX_CHUNKS):
        if position >= size:
            break
        head = read_at(file, position, APE_HEAD)
        body = form.body(head, position)
        named = form.name > 4 or re.match(rb"[ -~]{4}", head)  # the names in W64 are GUIDs
        if head.startswith(b"TAG"):  # ID3v1 is always last
            length = ID3V1_EXTENSION + ID3V1 if size - position > ID3V1 and head[3:4] == b"+" else ID3V1
            return position + length if position + length >= size else position
        if ID3V2.match(head):
            position += id3v2_bytes(head)
        elif head.startswith(b"APETAGEX") and int.from_bytes(head[20:24], "little") & APE_IS_HEADER:
            position += APE_HEAD + int.from_bytes(head[12:16], "little")
        elif head.startswith(b"\0"):
            padding = read_at(file, position, min(size - position, TAGS + 1))
            if (zeros := len(padding) - len(padding.lstrip(b"\0"))) > TAGS:
                break
            position += zeros
        elif named and len(head) >= form.head and body.stop >= body.start:
            position = body.stop
        else:
            break
    return position


def _before_ape(file: BinaryIO, start: int, size: int) -> int:
    """An APE tag may have only a footer, so it is found from the end. An ID3v1 tag may follow it."""
    for end in (size, size - ID3V1):
        footer = read_at(file, max(start, end - APE_HEAD), APE_HEAD)
        if footer.startswith(b"APETAGEX"):
            header = APE_HEAD if int.from_bytes(footer[20:24], "little") & APE_HAS_HEADER else 0
            return max(start, end - header - int.from_bytes(footer[12:16], "little"))
    return size
