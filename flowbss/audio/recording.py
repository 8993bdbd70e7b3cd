"""A recording of any length, read in blocks, and how an array becomes one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import FlowbssError
from ..signals import Turn
from .timecode import Timecode

Samples = NDArray[np.float32]
Encoding: TypeAlias = Literal["u8", "s16", "s24", "s24_32", "s32", "f32", "f64"]

MIN_RATE, MAX_RATE = 8_000, 96_000
MAX_CHANNELS = 256
HEADROOM = 4  # times full scale that a sum of integer recordings may reach


@dataclass(frozen=True)
class Reading:
    """What a file cannot say itself: the channels to use, counted from 0, and the format of raw PCM.

    With `parts`, several files are consecutive parts of one recording, and not its channels.
    `playback` is the channel that holds what a loudspeaker in the room was given to play.
    """

    mics: tuple[int, ...] | None = None
    rate: int | None = None
    channels: int = 2
    encoding: Encoding = "s16"
    parts: bool = False
    playback: int | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """Audio of known size. `images` holds each talker alone at every microphone, where that is known.

    `blocks(size)` starts from the beginning at each call and yields float32 (sample, channel) arrays of
    `size` samples, the last one shorter. They may be views of the caller's array, so do not write to them.

    `notes` tell the user what reading did. `mics` are the channels chosen by hand, not yet checked or
    applied. `lengths` is set only where mono files of unequal length were padded with zeros to the longest.
    `turns` says who really spoke when, where that is known. `timecodes` are by channel, for those that have one.
    `playback` is the channel that a loudspeaker played, which is no microphone. It is `slow` if each reading
    must decode or compute its blocks.
    """

    name: str
    rate: int
    channels: int
    samples: int
    blocks: Callable[[int], Iterator[Samples]] = field(repr=False)
    paths: tuple[Path, ...] = ()
    images: tuple["Recording", ...] = ()
    notes: tuple[str, ...] = ()
    mics: tuple[int, ...] | None = None
    lengths: tuple[int, ...] = ()
    turns: tuple[Turn, ...] = ()
    timecodes: dict[int, Timecode] = field(default_factory=dict)
    playback: int | None = None
    slow: bool = False

    def __post_init__(self) -> None:
        if not MIN_RATE <= self.rate <= MAX_RATE:
            raise FlowbssError(
                f"{self.name}: the sample rate is {self.rate} Hz, outside {MIN_RATE} to {MAX_RATE} Hz.",
                "Check that the rate is in hertz, or resample the recording, for example to 16000 Hz.",
            )
        if self.channels > MAX_CHANNELS:
            raise FlowbssError(
                f"{self.name}: {self.channels} channels are more than the limit of {MAX_CHANNELS}.",
                "Keep fewer microphones.",
            )
        if not self.samples:
            raise FlowbssError(f"{self.name} is empty: it holds no samples.", "Record or export it again.")

    @property
    def microphones(self) -> list[int]:
        """The channels chosen by hand, or else all but the playback."""
        return list(self.mics or (each for each in range(self.channels) if each != self.playback))

    def timecode(self, live: Sequence[int]) -> Timecode | None:
        """Of sound that is aligned with the first of the `live` channels: its own, or else the next one's."""
        return next((self.timecodes[channel] for channel in live if channel in self.timecodes), None)

    def read(self) -> Samples:
        """The whole recording, (sample, channel)."""
        (whole,) = self.blocks(self.samples)
        return whole


def as_recording(
    audio: ArrayLike, rate: float, images: ArrayLike | None = None, name: str = "audio"
) -> Recording:
    """An array (sample, channel) as a recording, with `images` as (talker, sample, channel)."""
    if not isinstance(rate, Real) or not float(rate).is_integer():
        raise FlowbssError(
            f"{name}: the sample rate is not a whole number: {rate!r:.40}.", "Give it in hertz, like 16000."
        )
    mix = _numbers(audio, name)
    if mix.ndim not in (1, 2):
        raise FlowbssError(
            f"{name} has {mix.ndim} dimensions, with shape {mix.shape}.",
            "Pass one recording as (sample, channel).",
        )
    if mix.ndim == 2 and mix.shape[0] < mix.shape[1]:
        raise FlowbssError(
            f"{name} has shape {mix.shape}, more channels than samples, so it looks transposed.",
            "Pass it as (sample, channel): use its .T.",
        )
    bits = _bits(mix)
    recording = _in_memory(mix, bits, int(rate), name)
    if images is None:
        return recording
    alone = _numbers(images, f"the image array of {name}")
    if alone.shape[1:] != mix.shape:
        raise FlowbssError(
            f"{name} has shape {mix.shape}, but its images have shape {alone.shape}.",
            "Pass them as (talker, sample, channel): each talker alone at every microphone.",
        )
    bits = bits if alone.dtype == mix.dtype else _bits(alone)
    parts = (_in_memory(image, bits, int(rate), f"image {n} of {name}") for n, image in enumerate(alone, 1))
    return replace(recording, images=tuple(parts))


def full_scale(values: NDArray[Any], bits: int | None = None) -> Samples:
    """Samples as float32, with the range of `bits`-bit integers mapped to -1..1.

    By default the type alone decides, so that every chunk of a stream has one scale. No audio has 64 bits:
    that type is what Python's integers become, and is taken to hold 16.
    """
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):  # the survey reports the infinity, with its place
            return values.astype(np.float32, copy=False)
    half = 2.0 ** ((bits or (16 if values.itemsize == 8 else 8 * values.itemsize)) - 1)
    centred = values - half if values.dtype.kind == "u" else values
    return centred.astype(np.float32) / np.float32(half)


def _bits(values: NDArray[Any]) -> int | None:
    """The width of the samples that a whole recording of wide integers holds: the narrowest that fits."""
    if values.dtype.kind == "f" or values.itemsize < 4:
        return None
    peak = max(int(values.max()), -int(values.min()))
    narrower = (16,) if values.itemsize == 4 else (16, 24, 32)
    return next((bits for bits in narrower if peak <= HEADROOM * 2 ** (bits - 1)), 8 * values.itemsize)


def _numbers(given: ArrayLike, name: str) -> NDArray[Any]:
    try:
        values = np.asarray(given)
    except ValueError:
        raise FlowbssError(
            f"{name} is ragged: its rows differ in length.", "Cut or pad them to one length."
        ) from None
    if values.dtype.kind == "c":
        raise FlowbssError(f"{name} is complex.", "Pass the real waveform, not its spectrum.")
    if values.dtype.kind not in "fiu":
        raise FlowbssError(
            f"{name} is not an array of numbers.",
            "Pass the samples as floats or integers; soundfile.read gives them for a file.",
        )
    if not values.size:
        raise FlowbssError(f"{name} is empty: its shape is {values.shape}.", "Pass an array with samples.")
    return values


def _in_memory(values: NDArray[Any], bits: int | None, rate: int, name: str) -> Recording:
    table = values[:, None] if values.ndim == 1 else values
    return Recording(name, rate, table.shape[1], len(table), partial(_slices, table, bits))


def _slices(table: NDArray[Any], bits: int | None, size: int) -> Iterator[Samples]:
    for start in range(0, len(table), size):
        yield full_scale(table[start : start + size], bits)
