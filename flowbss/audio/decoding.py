"""One audio file as a recording. libsndfile reads what it can, and FFmpeg the rest."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any

from ..errors import FlowbssError
from . import ogg
from .chunks import TAGS, read_at
from .containers import Layout, after_id3, another_follows, declared_end, layout_of
from .pipes import Pcm, PipeReader, is_raw
from .recording import Reading, Recording, Samples
from .sound import Excerpt, Sound, changing, damaged, in_turn, joined, opened, piece_size, understated
from .tracks import open_tracks

RAW_SUFFIXES = (".raw", ".pcm")
OPUS_RATE = 48_000  # Hz: FFmpeg decodes Opus at no other, but three times as fast as libsndfile
UNKNOWN_LENGTH = 2**63 - 1
# libsndfile opens these, but guesses the length of MPEG audio, and takes VOC's block headers for sound.
MISREAD = ("MPEG", "VOC")
MPEG_SYNC = re.compile(rb"\xff[\xe0-\xff]")  # not even tried there, since it prints its complaints
# Bytes in a sample, for libsndfile's encodings that can be read from anywhere without a header.
WIDTHS = {
    "PCM_S8": 1,
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}


class _Unreadable(FlowbssError):
    """libsndfile cannot read it, though FFmpeg may."""


def open_file(path: Path, reading: Reading | None = None) -> Recording:
    sound = _sound(path, reading or Reading())
    sizes = sound.rate, sound.channels, sound.samples
    timecodes = dict.fromkeys(range(sound.channels), sound.timecode) if sound.timecode else {}
    return Recording(
        str(path),
        *sizes,
        sound.blocks,
        (path,),
        notes=sound.notes,
        timecodes=timecodes,
        slow=sound.compressed,
    )


def _sound(path: Path, reading: Reading) -> Sound:
    with opened(path) as file:
        if not (size := file.seek(0, os.SEEK_END)):
            raise FlowbssError(f"{path} is empty.", "Copy, download or export the recording again.")
        if path.suffix.lower() in RAW_SUFFIXES and is_raw(read_at(file, 0, 12)):
            return _raw(path, size, reading)
        start = after_id3(file)
        head, layout = read_at(file, start, 12), layout_of(file, start, size)
        end = layout.declared if layout else declared_end(file, start, size)
        if start >= size or (end or 0) > size:
            raise damaged(path, f"it stops after {size:,} bytes, before the end of its audio")
        if (after := end or (layout and layout.sound.start)) and another_follows(file, after):
            raise joined(path)
        if head.startswith(b"OggS"):
            return _chained([_link(path, link) for link in ogg.links(path, file, start, size)])
    if layout:
        return replace(_laid_out(path, range(start, size), layout), timecode=layout.timecode)
    return open_tracks(path, range(size)) if MPEG_SYNC.match(head) else _decoded(path, size)


def _decoded(path: Path, size: int) -> Sound:
    with suppress(_Unreadable):
        return _sndfile_sound(path, None)
    return open_tracks(path, range(size))


def _laid_out(path: Path, whole: range, layout: Layout) -> Sound:
    """The header gives the format, and the layout the length, since decoders stop where the header says."""
    sound, declared = _plain_wav(path, whole, layout) or _uncompressed(path, layout), layout.declared
    if not sound:
        if declared is None and layout.form.order == "little":  # libsndfile would stop at the placeholder
            return open_tracks(path, range(whole.stop))
        if declared is not None and layout.sound.stop > declared:
            raise FlowbssError(
                f"{path} holds more compressed sound than its header declares.",
                "Convert it first. For WAV: ffmpeg -ignore_length 1 -i IN.wav OUT.wav",
            )
        return _decoded(path, whole.stop)
    if declared is None or not sound.samples:
        return sound
    frame = len(layout.sound) // sound.samples
    promised = max(0, declared - layout.sound.start) // frame
    if promised >= sound.samples:
        return sound
    return replace(sound, notes=(understated(path, promised / sound.rate, sound.samples / sound.rate),))


def _plain_wav(path: Path, whole: range, layout: Layout) -> Sound | None:
    """numpy is faster than libsndfile, which also misreads a file of no length, and 24 bits in four bytes."""
    with suppress(FlowbssError):
        return _pcm(path, layout.sound, _pipe_format(path, whole, Reading()))
    return None


def _uncompressed(path: Path, layout: Layout) -> Sound | None:
    with suppress(_Unreadable), _sndfile(path, None) as header:
        if header.subtype in WIDTHS:
            samples = len(layout.sound) // (WIDTHS[header.subtype] * header.channels)
            raw = {
                "format": "RAW",
                "samplerate": header.samplerate,
                "channels": header.channels,
                "subtype": header.subtype,
                "endian": layout.form.order if header.endian == "FILE" else header.endian,
            }
            if samples == header.frames:
                pieces = partial(_sndfile_pieces, path, None)
            else:
                pieces = partial(_sndfile_pieces, path, layout.sound, **raw)
            return Sound(path, header.samplerate, header.channels, samples, pieces, compressed=False)
    return None


def _link(path: Path, link: ogg.Link) -> Sound:
    if link.streams == 1:
        with suppress(_Unreadable):
            sound = _sndfile_sound(path, link.span)
            with opened(path) as file:
                headers = read_at(file, link.span.start, min(len(link.span), TAGS))
            if sound.channels > 2 or sound.rate != OPUS_RATE or b"OpusHead" not in headers:
                order, notes = ogg.channel_order(path, headers, sound.channels)
                return replace(sound, pieces=partial(_reordered, sound, order), notes=notes)
    return open_tracks(path, link.span)


def _reordered(sound: Sound, order: tuple[int, ...]) -> Iterator[Samples]:
    return (piece[:, order] for piece in sound.pieces())


def _chained(sounds: Sequence[Sound]) -> Sound:
    if len({(sound.rate, sound.channels) for sound in sounds}) > 1:
        raise changing(sounds[0].path)
    return replace(
        sounds[0],
        samples=sum(sound.samples for sound in sounds),
        pieces=partial(in_turn, sounds),
        notes=tuple(dict.fromkeys(note for sound in sounds for note in sound.notes)),
    )


def _pipe_format(path: Path, span: range, reading: Reading) -> Pcm:
    with opened(path) as file:
        pipe = BufferedReader(Excerpt(file, span))
        return PipeReader(pipe, reading.rate, reading.channels, reading.encoding, name=str(path)).format


def _raw(path: Path, size: int, reading: Reading) -> Sound:
    form = _pipe_format(path, range(size), reading)
    note = f"{path} ends in the middle of a sample. Check --channels and --encoding."
    return replace(_pcm(path, range(size), form), notes=(note,) if size % form.frame else ())


def _pcm(path: Path, span: range, form: Pcm) -> Sound:
    pieces = partial(_pcm_pieces, path, span, form)
    return Sound(path, form.rate, form.channels, len(span) // form.frame, pieces, compressed=False)


def _pcm_pieces(path: Path, span: range, form: Pcm) -> Iterator[Samples]:
    size = piece_size(form.channels) * form.frame
    with opened(path) as file:
        for start in span[::size]:
            data = read_at(file, start, min(size, span.stop - start))
            yield form.decode(data[: len(data) - len(data) % form.frame])


@contextmanager
def _sndfile(path: Path, span: range | None, **raw: Any) -> Iterator[Any]:
    """`raw` gives the format of samples that have no header."""
    import soundfile

    class Sequential(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # or soundfile seeks after each read, which fails in a FLAC of unknown length

    with opened(path) as file:
        # Given no name, soundfile goes by the content alone. A descriptor spares it the calls back to Python.
        whole = span is None or len(span) == os.fstat(file.fileno()).st_size
        try:
            sound = Sequential(Excerpt(file, span) if span and not whole else os.dup(file.fileno()), **raw)
        except soundfile.LibsndfileError:
            raise _Unreadable(f"{path} cannot be decoded.", "Export it as WAV.") from None
        try:
            with sound:
                yield sound
        except soundfile.LibsndfileError as error:
            raise damaged(path, f"it cannot be decoded ({error.error_string.strip('. ')})") from None


def _sndfile_sound(path: Path, span: range | None) -> Sound:
    pieces = partial(_sndfile_pieces, path, span)
    with _sndfile(path, span) as sound:
        if sound.format.startswith(MISREAD) or sound.subtype.startswith(MISREAD):
            raise _Unreadable(f"{path} cannot be decoded.", "Export it as WAV.")
        samples = sound.frames
        if samples == UNKNOWN_LENGTH:
            samples = sum(map(len, pieces()))
        elif sound.format == "FLAC":
            sound.seek(samples - 1)  # fails if the file is cut
        return Sound(path, sound.samplerate, sound.channels, samples, pieces)


def _sndfile_pieces(path: Path, span: range | None, **raw: Any) -> Iterator[Samples]:
    with _sndfile(path, span, **raw) as sound:
        while len(piece := sound.read(piece_size(sound.channels), dtype="float32", always_2d=True)):
            yield piece
