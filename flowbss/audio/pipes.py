"""PCM on a pipe, raw or after a WAV header, which can be neither sought nor measured."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from typing import get_args

import numpy as np

from ..errors import FlowbssError
from .chunks import KNOWN, TAGS, TAIL, TRAILER_START, sound_end, trailer_reach
from .containers import NO_LENGTH, WAV, WAV_PLACEHOLDERS, another_follows
from .recording import MAX_CHANNELS, Samples
from .recording import Encoding as Encoding
from .sound import joined, understated
from .timecode import TIMECODE_CHUNKS, Timecode, read_timecode

WAV_ENCODINGS: dict[tuple[int, int], Encoding] = {
    (1, 8): "u8",
    (1, 16): "s16",
    (1, 24): "s24",
    (1, 32): "s32",
    (3, 32): "f32",
    (3, 64): "f64",
}
EXTENSIBLE = 0xFFFE
MAX_HEADER = 1 << 20
CEILING = 0.99  # of full scale: where the limiter of integer output sets in
RELEASE = 0.2  # seconds in which the limiter's gain recovers by a factor of e


@dataclass(frozen=True)
class Pcm:
    """Little-endian and interleaved. `s24_32` is ALSA's S24_LE: 24 bits in the low three of four bytes."""

    rate: int
    channels: int
    encoding: Encoding
    wav: bool
    timecode: Timecode | None = None

    @property
    def bits(self) -> int:
        return int(self.encoding[1:].partition("_")[0])

    @property
    def width(self) -> int:
        """Bytes in a sample."""
        return int(self.encoding[1:].rpartition("_")[2]) // 8

    @property
    def frame(self) -> int:
        """Bytes in a sample of every channel."""
        return self.channels * self.width

    def decode(self, data: bytes) -> Samples:
        if self.encoding[0] == "f":
            with np.errstate(over="ignore"):
                return np.frombuffer(data, f"<f{self.width}").astype(np.float32).reshape(-1, self.channels)
        if self.encoding == "u8":
            whole = (np.frombuffer(data, np.uint8) ^ np.uint8(0x80)).view(np.int8)
        elif self.bits == 24:  # each with the byte before it, which is then shifted out
            whole = np.ndarray(len(data) // self.width, "<i4", b"\0" + data, strides=self.width) >> 8
        else:
            whole = np.frombuffer(data, f"<i{self.width}")
        return np.multiply(whole, 2.0 ** (1 - self.bits), dtype=np.float32).reshape(-1, self.channels)

    def encode(self, samples: Samples) -> bytes:
        if self.encoding[0] == "f":
            return np.ascontiguousarray(samples, f"<f{self.width}").tobytes()
        top = 2 ** (self.bits - 1)
        whole = np.clip(np.rint(samples.astype(float) * top), -top, top - 1)
        if self.encoding == "u8":
            whole += top
        return np.ndarray(
            whole.size, f"V{self.width}", np.ascontiguousarray(whole, "<i4"), strides=4
        ).tobytes()

    def header(self) -> bytes:
        """Of a WAV stream of unknown length."""
        tag, frame = 3 if self.encoding[0] == "f" else 1, self.frame
        form = struct.pack(
            "<4sIHHIIHH", b"fmt ", 16, tag, self.channels, self.rate, self.rate * frame, frame, self.bits
        )
        stamp = self.timecode.chunks() if self.timecode else b""
        return b"RIFF\xff\xff\xff\xffWAVE" + stamp + form + b"data\xff\xff\xff\xff"


def is_raw(head: bytes) -> bool:
    """Whether these first 12 bytes are samples, and not the mark of a common format."""
    marks = (
        b"fLaC",
        b"OggS",
        b"ID3",
        b"FORM",
        b"RIFF",
        b"RIFX",
        b"RF64",
        b"BW64",
        b"riff",
        b"caff",
        b".snd",
        b"NIST_1A",
    )
    return not head.startswith((*marks, b"\x1a\x45\xdf\xa3")) and head[4:8] != b"ftyp"


class PipeReader:
    """A WAV header states the format. For raw PCM the caller must, since a guess would give noise."""

    def __init__(
        self,
        pipe: BufferedIOBase,
        rate: int | None,
        channels: int,
        encoding: Encoding,
        name: str = "standard input",
    ) -> None:
        self._pipe, self._name, self._pending = pipe, name, pipe.read(12)
        self._declared: int | None = None  # bytes of sound, by the header
        self._given = 0
        self.notes: list[str] = []  # complete once the pipe has ended
        if self._pending[:4] in (b"RIFF", b"RF64", b"BW64") and self._pending[8:] == b"WAVE":
            self.format, self._pending = self._read_header(), b""
        elif not self._pending:
            raise FlowbssError(f"{name} is empty.", "Pipe audio into it, or name a file.")
        elif not is_raw(self._pending):
            raise FlowbssError(
                f"{name} is neither WAV nor raw PCM.", "Convert it with sox or ffmpeg, or name the file."
            )
        elif rate is None:
            raise FlowbssError(
                f"{name} has no WAV header.", "For raw PCM give --rate, --channels and --encoding."
            )
        elif encoding not in get_args(Encoding):
            raise FlowbssError(f"{encoding!r} is not an encoding.", f"Use {', '.join(get_args(Encoding))}.")
        else:
            self.format = Pcm(rate, channels, encoding, wav=False)
        if not 1 <= self.format.channels <= MAX_CHANNELS:
            raise FlowbssError(
                f"{name} cannot have {self.format.channels} channels.", f"The limit is 1 to {MAX_CHANNELS}."
            )

    def _read_header(self) -> Pcm:
        found, header_bytes = dict[bytes, bytes](), len(self._pending)
        while len(head := self._pipe.read(8)) == 8:
            name, size = struct.unpack("<4sI", head)
            if name == b"data" and len(found.get(b"fmt ", b"")) >= 16:
                if b"ds64" in found:
                    size = int.from_bytes(found[b"ds64"][8:16], "little")
                if size not in NO_LENGTH and size not in WAV_PLACEHOLDERS:
                    self._declared = size
                return _wav_format(found[b"fmt "], read_timecode(found))
            header_bytes += len(head) + size + size % 2
            if header_bytes > MAX_HEADER:
                break
            body = self._pipe.read(size + size % 2)
            if name in (b"fmt ", b"ds64", *TIMECODE_CHUNKS):
                found[name] = body[:size]
        raise FlowbssError(
            f"the WAV header on {self._name} is cut short or damaged.", "Check what writes it."
        )

    def chunks(self) -> Iterator[Samples]:
        """Whatever has arrived, without waiting for more, unless it may be a WAV's trailer."""
        if self._declared is not None:
            while (left := self._declared - self._given) > len(self._pending) and self._arrives():
                yield from self._give(min(left, len(self._pending)))
            left = self._declared - self._given
            self._pending += self._pipe.read(TAGS)
            if another_follows(BytesIO(self._pending), left):
                raise joined(self._name)
            if KNOWN.match(self._pending, left) or KNOWN.match(self._pending, left + self._declared % 2):
                return
        yield from self._give(self._surely_sound())
        while self._arrives():
            yield from self._give(self._surely_sound())
        if self.format.wav:
            declared = self._left
            if declared is not None and declared < len(self._pending):
                declared += (self._declared or 0) % 2  # the pad byte
            end = sound_end(BytesIO(self._pending), 0, declared, len(self._pending), WAV)
            yield from self._give(0 if end == declared else end)
        if self._declared is not None and self._given > self._declared:
            second = self.format.frame * self.format.rate
            self.notes.append(understated(self._name, self._declared / second, self._given / second))

    @property
    def _left(self) -> int | None:
        """Bytes up to the declared end, unless the sound has passed that."""
        if self._declared is None or self._given > self._declared:
            return None
        return self._declared - self._given

    def _arrives(self) -> bool:
        data = self._pipe.read1(1 << 16)
        self._pending += data
        return bool(data)

    def _surely_sound(self) -> int:
        """The pending bytes before any that could still prove to be a trailer."""
        size, pending = len(self._pending), BytesIO(self._pending)
        if not self.format.wav:
            return size
        starts = [mark.start() for mark in TRAILER_START.finditer(self._pending)]
        if self._left is not None:
            if size < TAGS:  # the pipe has ended
                return 0
            starts.insert(0, self._left)
        for start in starts:
            if size - WAV.head < trailer_reach(pending, start, size, WAV) <= start + TAIL:
                return start
        return size

    def _give(self, count: int) -> Iterator[Samples]:
        """The whole frames among the first `count` pending bytes."""
        whole = count - count % self.format.frame
        data, self._pending, self._given = self._pending[:whole], self._pending[whole:], self._given + whole
        if data:
            yield self.format.decode(data)


def _wav_format(form: bytes, timecode: Timecode | None) -> Pcm:
    tag, channels, rate, _, frame, bits = struct.unpack_from("<HHIIHH", form)
    tag = int.from_bytes(form[24:26], "little") if tag == EXTENSIBLE else tag
    if (tag, bits) not in WAV_ENCODINGS:
        raise FlowbssError("the WAV stream is neither integer nor float PCM.", "Send 16-bit PCM.")
    encoding = WAV_ENCODINGS[tag, bits]
    return Pcm(
        rate,
        channels,
        "s24_32" if encoding == "s24" and frame == 4 * channels else encoding,
        wav=True,
        timecode=timecode,
    )


class Limiter:
    """Keeps each channel of live sound under the `CEILING`: it turns down at once, and recovers slowly."""

    def __init__(self, rate: int, channels: int) -> None:
        self.rate, self._excess = rate, np.zeros(channels)

    def limited(self, samples: Samples) -> Samples:
        if not len(samples):
            return samples
        fall = np.arange(1, len(samples) + 1)[:, None] / (RELEASE * self.rate)
        over = np.log(np.maximum(abs(samples) / CEILING, 1))
        excess = np.maximum(np.maximum.accumulate(over + fall), self._excess) - fall
        self._excess = excess[-1]
        return np.asarray(samples * np.exp(-excess), np.float32)


class PipeWriter:
    """Integer output passes a limiter, since a talker can peak higher than the mixture did."""

    def __init__(self, pipe: BufferedIOBase, format: Pcm) -> None:
        self._pipe, self.format, self._limiter = pipe, format, Limiter(format.rate, format.channels)
        if format.wav:
            pipe.write(format.header())

    def write(self, samples: Samples) -> None:
        floats = self.format.encoding[0] == "f"
        self._pipe.write(self.format.encode(samples if floats else self._limiter.limited(samples)))
        self._pipe.flush()
