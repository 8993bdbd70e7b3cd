"""The sound tracks of a video or a compressed file, through FFmpeg, each at its place in time."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..errors import FlowbssError
from .recording import MAX_CHANNELS, Samples
from .sound import Excerpt, Sound, as_channels, changing, damaged, opened, piece_size

MONO = 1e-4  # of a stereo track's power: a codec's errors leave less beside one panned sound
AAC_PADDING = 2048  # samples that may follow the declared end
MIN_GAP = 0.015  # seconds: under one lost packet of Opus or AAC, and over the rounding of timestamps
SETTLE = 16  # frames for which a delay must last to be a gap, and not jitter in the timestamps
JITTER_QUANTILE = 0.95  # of the backward steps, so that a rare reset of the clock is not taken for jitter
MAX_SILENCE = 3600  # seconds of gaps in one track. More means that its timestamps are broken
# These formats declare their samples and not their bytes, to within so many seconds. MXF counts in pictures.
COUNTED = {"flac": 0, "wv": 0, "tta": 0, "ape": 0, "nistsphere": 0, "mxf": 0.1}


class Track(NamedTuple):
    """`start` and `tick`, the timestamps' step, are in seconds. `gaps` has the samples missing before a frame."""

    stream: int
    rate: int
    channels: int
    samples: int
    start: float
    tick: float
    gaps: dict[int, int]


def open_tracks(path: Path, span: range) -> Sound:
    """The microphones of a file: its first track, or a track for each, which is mono or has a side of a call."""
    with _container(path, span) as container:
        streams = list(container.streams.audio)
        chosen = _microphones(path, streams)
        pictures = [
            float(video.start_time * video.time_base)
            for video in container.streams.video
            if video.start_time is not None
        ]
        others = _others(streams, chosen)
    tracks = [_measure(path, span, stream) for stream in chosen]
    if len({(track.rate, track.channels) for track in tracks}) > 1:
        raise changing(path)
    if others and _is_mono(path, span, tracks[0]):
        tracks += _sounding(path, span, others)
        chosen = [track.stream for track in tracks]
    origin = min(pictures + [track.start for track in tracks])
    sounds = [_placed(path, span, track, origin, named=len(streams) > 1) for track in tracks]
    notes = tuple(note for sound in sounds for note in sound.notes)
    if left := [stream for stream in range(len(streams)) if stream not in chosen]:
        notes += (
            f"{path} has {len(streams)} audio tracks: {_listed(chosen)} read, and {_listed(left)} left out. "
            "To separate another, export it as WAV.",
        )
    if len(sounds) == 1:
        return replace(sounds[0], notes=notes)
    sounds = [replace(sound, channels=1, pieces=partial(_mixed_down, sound)) for sound in sounds]
    samples = max(sound.samples for sound in sounds)
    return Sound(
        path,
        sounds[0].rate,
        len(sounds),
        samples,
        partial(as_channels, sounds, piece_size(len(sounds))),
        notes,
    )


def _others(streams: list[Any], chosen: list[int]) -> list[int]:
    """Beside a single chosen track, the other mono and stereo ones at its rate."""
    rate = streams[chosen[0]].codec_context.sample_rate
    codecs = {n: each.codec_context for n, each in enumerate(streams) if each.codec_context and [n] != chosen}
    alike = [n for n, codec in codecs.items() if codec.sample_rate == rate and codec.layout.nb_channels <= 2]
    return alike if len(chosen) == 1 else []


def _is_mono(path: Path, span: range, track: Track) -> bool:
    """Whether a stereo track holds one sound twice, or on one side only, as a screen recorder writes a microphone."""
    if track.channels != 2:
        return False
    products = np.zeros((2, 2))
    for piece in _pieces(path, span, track.stream, {}):
        products += piece.T @ piece
    return bool(np.isfinite(products).all() and np.linalg.eigvalsh(products)[0] <= MONO * products.trace())


def _sounding(path: Path, span: range, streams: list[int]) -> list[Track]:
    """Those that are not silent throughout: a screen recorder also writes the tracks that nothing was sent to."""
    heard = [stream for stream in streams if any(piece.any() for piece in _pieces(path, span, stream, {}))]
    return [_measure(path, span, stream) for stream in heard]


def _mixed_down(sound: Sound) -> Iterator[Samples]:
    return (piece.mean(axis=1, keepdims=True) for piece in sound.pieces())


def _listed(streams: list[int]) -> str:
    numbers = ", ".join(str(stream + 1) for stream in streams)
    return f"tracks {numbers} are" if len(streams) > 1 else f"track {numbers} is"


def _microphones(path: Path, streams: list[Any]) -> list[int]:
    """The mono tracks at the first one's rate, if one leads and has company. Otherwise a single track."""
    codecs = {n: stream.codec_context for n, stream in enumerate(streams) if stream.codec_context}
    if not codecs:
        raise FlowbssError(f"{path} has no audio track that can be decoded.", "Export it as WAV.")
    if len(streams) > MAX_CHANNELS:
        raise FlowbssError(
            f"{path}: {len(streams)} tracks are more than the limit of {MAX_CHANNELS}.", "Keep fewer."
        )
    first = min(codecs)
    wide = [n for n, codec in codecs.items() if codec.layout.nb_channels > 1]
    mono = [n for n in codecs if n not in wide and codecs[n].sample_rate == codecs[first].sample_rate]
    if wide and (first in wide or len(mono) < 2):
        return wide[:1]
    if len(mono) == 1 < len(codecs):
        raise FlowbssError(
            f"{path} has {len(codecs)} mono tracks, but they differ in sample rate.",
            "Export all microphones of one take with the same rate.",
        )
    return mono


@contextmanager
def _container(path: Path, span: range) -> Iterator[Any]:
    """No protocol is allowed, so a playlist or a script can open no other file or address."""
    import av

    options = {"protocol_whitelist": "none"}
    tags: dict[str, Any] = {}
    if int(av.__version__.split(".")[0]) < 19:  # later versions take tags in any encoding unasked
        tags["metadata_errors"] = "ignore"
    with opened(path) as file:
        try:
            container = av.open(Excerpt(file, span), "r", container_options=options, **tags)
        except av.FFmpegError:
            raise FlowbssError(
                f"{path} is not an audio file of a known format, or is truncated or damaged.",
                "Export the recording again, as WAV. Raw PCM needs a name that ends in .raw.",
            ) from None
        try:
            with container:
                yield container
        except av.FFmpegError as error:
            raise damaged(path, f"it cannot be decoded ({error.strerror})") from None


def _frames(path: Path, container: Any, stream: int) -> Iterator[Any]:
    """Decoded frames, all of one format. FFmpeg has dropped the encoder's priming samples."""
    first = None
    for frame in container.decode(container.streams.audio[stream]):
        form = frame.sample_rate, frame.layout.nb_channels, frame.format.name
        first = first or form
        if form != first:
            raise changing(path)
        if frame.samples:
            yield frame


def _measure(path: Path, span: range, stream: int) -> Track:
    """By decoding, because these containers give no exact length."""
    rate = channels = samples = 0
    lags = array("d")  # each frame's timestamp, less the seconds of sound before it
    with _container(path, span) as container:
        header = container.streams.audio[stream]
        tick, kind = float(header.time_base), container.format.name
        for frame in _frames(path, container, stream):
            rate, channels = frame.sample_rate, frame.layout.nb_channels
            lags.append((lags[-1] if lags else 0) if frame.pts is None else frame.pts * tick - samples / rate)
            samples += frame.samples
        declared = round((header.duration or 0) * tick * rate)
    if not samples:
        raise FlowbssError(
            f"{path} is empty or truncated: it holds no samples.", "Record or export it again."
        )
    if kind in COUNTED and samples < declared - COUNTED[kind] * rate:
        raise damaged(path, f"only {samples:,} of its {declared:,} samples can be read")
    gaps = _gaps(np.array(lags), rate)
    samples += sum(gaps.values())
    if kind.startswith("mov") and 0 < samples - declared < AAC_PADDING:
        samples = declared
    return Track(stream, rate, channels, samples, lags[0], tick, gaps)


def _gaps(lags: NDArray[np.float64], rate: int) -> dict[int, int]:
    """Where the timestamps move ahead of the sound and stay ahead, by more than they jitter back."""
    least = MIN_GAP + max(0, np.quantile(-np.diff(lags, prepend=lags[0]), JITTER_QUANTILE, method="lower"))
    lasting = sliding_window_view(np.pad(lags - lags[0], (0, SETTLE - 1), "edge"), SETTLE).min(1)
    gaps, filled = {}, 0
    for frame in np.flatnonzero(lasting > least):
        if (missing := round(lasting[frame] * rate) - filled) > least * rate:
            gaps[int(frame)], filled = missing, filled + missing
    return gaps


def _placed(path: Path, span: range, track: Track, origin: float, named: bool) -> Sound:
    """A track on the file's clock, which starts at `origin`."""
    late = round((track.start - origin) * track.rate) if track.start - origin > 1.5 * track.tick else 0
    missing = sum(track.gaps.values())
    if late + missing > MAX_SILENCE * track.rate:
        raise damaged(path, f"its timestamps leave over {MAX_SILENCE // 60} minutes without sound")
    subject, notes = f"{path}: " + (f"track {track.stream + 1}" if named else "the sound"), []
    if late > MIN_GAP * track.rate:
        notes.append(f"{subject} starts {late / track.rate:.2f} s late. That time is kept as silence.")
    if track.gaps:
        count = f"{len(track.gaps)} gaps" if len(track.gaps) > 1 else "a gap"
        notes.append(
            f"{subject} lacks {missing / track.rate:.2f} s, in {count}. That time is kept as silence."
        )
    pieces = partial(_pieces, path, span, track.stream, {**track.gaps, 0: late})
    return Sound(path, track.rate, track.channels, late + track.samples, pieces, tuple(notes))


def _pieces(path: Path, span: range, stream: int, gaps: dict[int, int]) -> Iterator[Samples]:
    import av

    interleave, waiting = av.AudioResampler("flt"), av.AudioFifo()

    def joined_frames() -> Iterator[Samples]:
        """A frame holds a few milliseconds, and costs more to convert by itself than to decode."""
        if waiting.samples:
            for packed in interleave.resample(waiting.read()):
                yield np.asarray(packed.to_ndarray(), np.float32).reshape(-1, packed.layout.nb_channels)

    with _container(path, span) as container:
        for number, frame in enumerate(_frames(path, container, stream)):
            channels, frame.pts = frame.layout.nb_channels, None  # or the FIFO would refuse a gap
            if (gap := gaps.get(number, 0)) or waiting.samples >= piece_size(channels):
                yield from joined_frames()
                yield np.broadcast_to(np.float32(0), (gap, channels))
            waiting.write(frame)
        yield from joined_frames()
