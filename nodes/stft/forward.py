import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

import flowbss as fb

from ..linalg.batches import in_batches
from .framing import BATCHES, batch_frames, fast_size, published_transform

MIN_SIZE, MAX_SIZE = 16, 1 << 17


@dataclass
class Pending:
    """Samples that later frames still need: the mixture's first, then each image's."""

    tails: list[fb.Real] = field(default_factory=list)  # each (channel, size), and filled from the start
    phase: int = 0  # samples since the last whole hop
    seen: int = 0
    spoiled: fb.Real = field(default_factory=lambda: np.zeros(0, np.intp))  # frames still to come

    def spoil(self, marked: fb.Real | None, count: int, grid: fb.Grid) -> fb.Real | None:
        """Which of the next frames hold a marked sample. One lies in as many frames as a frame has hops."""
        first = self.seen // grid.hop
        if marked is not None:
            hops = np.unique((self.seen + np.flatnonzero(marked)) // grid.hop)
            self.spoiled = np.union1d(self.spoiled, hops[:, None] + np.arange(grid.size // grid.hop))
        if not len(self.spoiled):
            return None
        found = np.isin(first + np.arange(count), self.spoiled)
        self.spoiled = self.spoiled[self.spoiled >= first + count]
        return found


class Stft(fb.FrameNode):
    """The short-time Fourier transform (STFT): the spectrum of each of a sound's overlapping frames.

    A room convolves each talker with a long echo. In frames longer than the echo, that becomes a plain
    product in every bin, x = A s, which a small matrix can undo. Both ends are padded with zeros, so that
    the first and last samples are covered like all others.
    """

    type = "stft"
    equation = r"X(k,l) = \sum_{n=0}^{N_F-1} w(n) \, x(l N_H + n) \, e^{-2 \pi j k n / N_F}"

    size: int | str = Field("128ms", description="In samples, or a time, which rounds to a fast FFT length.")
    overlap: float = Field(0.75, ge=0.5, le=0.9375, description="1 - 1/n, such as 0.5, 0.75 or 0.875.")
    window: Literal["hann", "sqrt_hann"] = Field("hann", description="The analysis window.")
    band: float | None = Field(None, ge=500, description="Keep only the bins up to this many Hz.")

    @field_validator("size", mode="before")
    @classmethod
    def _samples_or_time(cls, size: Any) -> Any:
        if re.fullmatch(r"\d{1,9}(\.0*)?", str(size)):
            return int(float(size))
        time = re.fullmatch(r"(\d{0,6}\.?\d{1,9})\s*(m?s)", str(size).lower())
        if not time or not float(time[1]):
            raise ValueError("it should be a number of samples, like 1024, or a time, like 128ms")
        return f"{float(time[1]) * (1 if time[2] == 'ms' else 1000):g}ms"

    @field_validator("overlap")
    @classmethod
    def _whole_hops(cls, overlap: float) -> float:
        if abs(1 / (1 - overlap) - round(1 / (1 - overlap))) > 0.05:
            raise ValueError("it should be 1 - 1/n for a whole n, such as 0.5, 0.75 or 0.875")
        return overlap

    @property
    def parts(self) -> int:
        return round(1 / (1 - self.overlap))

    def length(self, rate: float) -> int:
        if isinstance(self.size, int):
            return self.size
        return fast_size(max(1, float(self.size.removesuffix("ms")) * rate / 1000), self.parts)

    def start(self) -> Pending:
        return Pending()

    def step(self, state: Pending, audio: fb.Audio) -> fb.Spectra:
        rate, size = audio.context.rate, self.length(audio.context.rate)
        band = int(min(rate / 2, self.band or rate) * size / rate + 1e-9) + 1
        grid = fb.Grid(audio.context, size, size // self.parts, self.window, band, np.arange(band))
        hop, samples = grid.hop, audio.data.shape[1]
        channels = [len(audio.data), *audio.images.channels()]
        if [len(tail) for tail in state.tails] != channels:
            state.tails = [np.zeros((count, size), np.float32) for count in channels]
        phase = state.phase % hop
        held, count = size - hop + phase, (phase + samples + (size - 1 if audio.final else 0)) // hop
        data = analyse(state.tails[0], held, audio.data, count, grid)
        images = [
            partial(_analyse_image, tail.copy(), held, make, count, grid)
            for tail, make in zip(state.tails[1:], audio.images.makers, strict=True)
        ]
        if not audio.final:
            for tail, chunk in zip(state.tails, [audio.data, *audio.images], strict=True):
                hold(tail, held, np.ascontiguousarray(chunk, np.float32), count * hop)
        spoiled = state.spoil(audio.spoiled, count, grid)
        state.phase, state.seen = (phase + samples) % hop, state.seen + samples
        length = state.seen if audio.final else None
        return fb.Spectra(grid, data, audio.references, fb.Images(tuple(images)), length, spoiled=spoiled)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        length = self.length(audio.rate.value)
        if not MIN_SIZE <= length <= MAX_SIZE or length % self.parts or length % 2:
            fix = f"Use an even multiple of {self.parts} from {MIN_SIZE} to {MAX_SIZE} samples."
            raise fb.ParameterError("size", f"comes to {length} samples, which will not do.", fix)
        size = self.parameter("size", "N_F", length)
        top = fb.minimum(0.5, self.band / audio.rate) if self.band else 0.5
        out = audio.but(fft=size, hop=size / self.parts, band=fb.floor(top * size) + 1)
        if "unpadded" in audio.facts:  # as the published model counts frames
            return out.but(bins=out.band, frames=fb.maximum(1, fb.nearest(audio.samples / out.hop)))
        return out.but(bins=out.band, frames=fb.ceil(audio.samples / out.hop) + self.parts - 1)

    def cost(self, out: fb.Shape) -> fb.Ops:
        return out.channels * out.frames * (fb.Ops(mul=out.fft) + fb.ops.fft(out.fft))

    def published(self, out: fb.Shape) -> dict[str, fb.Formula]:
        return published_transform(out)

    def workspace(self, out: fb.Shape) -> fb.Size:
        return (out.channels + 1) * out.fft  # the tails, and one frame

    def delay(self, out: fb.Shape) -> fb.Size:
        return out.fft


def _analyse_image(
    tail: fb.Real, held: int, make: Callable[[], fb.Real], count: int, grid: fb.Grid
) -> fb.Complex:
    return analyse(tail, held, make(), count, grid)


def analyse(tail: fb.Real, held: int, chunk: fb.Real, count: int, grid: fb.Grid) -> fb.Complex:
    """Spectra of the next frames. Each frame's bins are adjacent in memory, as frame nodes like them."""
    chunk, batch = np.ascontiguousarray(chunk, np.float32), batch_frames(grid.size, len(chunk))
    spectra: fb.Complex = np.empty((count, len(chunk), grid.band), np.complex64)
    # numpy keeps to single precision only when it normalises, so the window makes up for that.
    window = grid.windows[0] * np.float32(grid.size)

    def transform(some: slice) -> None:
        frames = np.empty((min(batch, count), len(chunk), grid.size), np.float32)
        for first in range(some.start, some.stop, batch):
            cut(tail, held, chunk, window, first * grid.hop, grid.hop, frames[: count - first])
            if grid.band > grid.size // 2:
                np.fft.rfft(frames[: count - first], norm="forward", out=spectra[first : first + batch])
            else:
                every_bin = np.fft.rfft(frames[: count - first], norm="forward")
                spectra[first : first + batch] = every_bin[..., : grid.band]

    in_batches(transform, count, batch * BATCHES)
    return spectra.T


@fb.kernel
def cut(
    tail: fb.Real, held: int, chunk: fb.Real, window: fb.Real, first: int, hop: int, frames: fb.Real
) -> None:
    """Windowed frames of the `held` samples, then the chunk, and then zeros."""
    count, channels, size = frames.shape
    for t in range(count):
        start = first + t * hop
        for m in range(channels):
            frame, old, new = frames[t, m], tail[m, start:held], chunk[m, max(0, start - held) :]
            later, weights = frame[len(old) :], window[len(old) :]
            for n in range(len(old)):
                frame[n] = window[n] * old[n]
            for n in range(min(len(later), len(new))):
                later[n] = weights[n] * new[n]
            for n in range(len(old) + len(new), size):
                frame[n] = 0


@fb.kernel
def hold(tail: fb.Real, held: int, chunk: fb.Real, used: int) -> None:
    """Drop the first `used` of the held samples and the chunk, and hold the rest."""
    for m in range(len(tail)):
        old, new = tail[m, used:held], chunk[m, max(0, used - held) :]
        for n in range(len(old) if used else 0):
            tail[m, n] = old[n]
        for n in range(len(new)):
            tail[m, len(old) + n] = new[n]
