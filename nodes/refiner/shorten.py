from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..stft.framing import BATCH, fast_size

# These count observations, and so are in frames whatever the hop.
PLENTY = 240  # frames: enough to tell a talker's envelope from an echo's
PLENTY_EACH = 25  # frames a channel: enough for ICA


@dataclass(frozen=True, eq=False)
class Cut(fb.Grid):
    """A grid of short frames that remembers the long ones they were cut from."""

    source: fb.Grid


class Shorten(fb.Node):
    """STFT re-analysis, our own step: cuts the middle of each frame into shorter frames.

    Short frames are many, so ICA finds the talkers in them quickly. Cutting them from the long ones lets one
    STFT, and one store, serve both lengths. Frames that are no longer than asked pass as they are.
    """

    type = "shorten"
    equation = r"X'(\cdot, lr + j) = \mathrm{FFT}\left[w'(n) \, \frac{\mathrm{IFFT}[X(\cdot,l)](n + n_j)}{w(n + n_j)}\right]"

    milliseconds: float = Field(64, ge=4, le=4000, description="The length of a short frame.")
    doubling: bool = Field(True, description="Make them twice as long if plenty of frames are still left.")

    def length(
        self, rate: float, size: fb.Size, hop: fb.Size, channels: fb.Size, frames: fb.Size
    ) -> fb.Formula:
        samples = self.milliseconds * rate / 1000
        short = fast_size(samples, round(fb.Formula.of(size / hop).value))
        if not self.doubling:
            return fb.minimum(size, short)
        scarce = fb.switch(fb.maximum(PLENTY, PLENTY_EACH * channels) - frames * size / (2 * samples))
        return fb.minimum(size, short * (2 - scarce))

    def run(self, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]) -> fb.Spectra:
        long = spectra.grid
        size = round(self.length(long.context.rate, long.size, long.hop, *spectra.data.shape[1:]).value)
        if size == long.size:
            return spectra
        band = (long.band - 1) * size // long.size + 1
        short = Cut(
            long.context, size, size * long.hop // long.size, long.window, band, np.arange(band), long
        )
        data = cut(spectra.data, short)
        pieces = data.shape[2] // max(1, spectra.data.shape[2])
        spoiled = None if spectra.spoiled is None else np.repeat(spectra.spoiled, pieces)
        images = spectra.images.map(lambda image: cut(image, short))
        return fb.Spectra(short, data, spectra.references, images, spoiled=spoiled)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        if spectra.bins.value != spectra.band.value:
            raise fb.ParameterError("in.spectra", "needs every bin.", "Wire it to the STFT.")
        length = self.length(spectra.rate.value, spectra.fft, spectra.hop, spectra.channels, spectra.frames)
        size = fb.symbol("N_F'", "size of a short frame", length)
        band = fb.symbol(
            "N_A'", "bins of a short frame", fb.floor((spectra.band - 1) * size / spectra.fft) + 1
        )
        frames = fb.symbol("N_L'", "short frames", spectra.frames * fb.nearest(spectra.fft / size))
        hop = fb.symbol("N_H'", "short hop", size * spectra.hop / spectra.fft)
        return spectra.but(fft=size, hop=hop, band=band, bins=band, frames=frames).given(cut_from=spectra)

    def cost(self, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        pieces = fb.nearest(spectra.fft / out.fft)
        each = fb.ops.fft(spectra.fft) + pieces * (fb.Ops(mul=out.fft) + fb.ops.fft(out.fft))
        once = pieces * fb.Ops(other=out.fft)
        return fb.switch(spectra.fft - out.fft) * (spectra.channels * spectra.frames * each + once)

    def workspace(self, spectra: fb.Shape, out: fb.Shape) -> fb.Size:
        return fb.switch(spectra.fft - out.fft) * 5 * spectra.channels * spectra.fft


def cut(spectra: fb.Complex, short: Cut) -> fb.Complex:
    """(bin, channel, frame) on the short grid. Each frame's pieces are spread evenly over one hop."""
    long, (_, channels, frames) = short.source, spectra.shape
    pieces = (2 * long.size + short.size) // (2 * short.size)
    starts = np.arange(pieces) * long.hop // pieces
    samples = (starts + (long.size - short.size - starts[-1]) // 2)[:, None] + np.arange(short.size)
    # numpy keeps to single precision only when it normalises, so the window makes up for that.
    window = short.size * short.windows[0] / long.windows[0][samples.clip(1)]
    made = np.empty((short.band, channels, frames, pieces), np.complex64)
    batch = max(1, BATCH // long.size)

    def transform(channel: int) -> None:
        by_frame = spectra[:, channel].T
        for first in range(0, frames, batch):
            sound = np.fft.irfft(np.ascontiguousarray(by_frame[first : first + batch]), long.size)
            pieces_of = np.fft.rfft(sound.take(samples, axis=1) * window, norm="forward")
            made[:, channel, first : first + batch] = pieces_of[..., : short.band].transpose(2, 0, 1)

    list(fb.side_by_side(transform, range(channels)))
    return made.reshape(short.band, channels, -1)
