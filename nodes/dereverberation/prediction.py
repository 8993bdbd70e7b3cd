"""What predicts the late echoes, and the frame node that takes them away."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

import flowbss as fb

from ..linalg.packed import split


@dataclass(frozen=True, eq=False)
class Prediction(fb.Spectral):
    """Filters that predict each channel's late echoes from the earlier frames of all. It is no separator."""

    axes = ("bins", "channels", "taps")
    filters: fb.Complex  # G^H, (bin, channel, tap, channel heard earlier)
    delay: int  # frames from the present to the first tap

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * shape.bins * shape.channels**2 * shape.taps

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.filters.shape, strict=False))

    @property
    def span(self) -> int:
        """Frames from the present to the last tap."""
        return self.delay + int(self.filters.shape[2]) - 1

    def picture(self, figure: Any) -> str:
        axes, grid = figure.subplots(), self.grid
        size = np.full((grid.band, self.filters.shape[2]), np.nan)
        size[grid.bins] = 10 * np.log10((abs(self.filters) ** 2).sum(axis=3).mean(axis=1) + 1e-10)
        lags = 1e3 * grid.hop / grid.context.rate * np.array([self.delay - 0.5, self.span + 0.5])
        extent = (0, grid.whole().hertz[-1], *lags)
        shown = axes.imshow(size.T, origin="lower", aspect="auto", extent=extent, interpolation="nearest")
        figure.colorbar(shown, label="Gain, dB")
        axes.set(xlabel="Frequency, Hz", ylabel="Lag, ms")
        return "How much of each earlier frame is taken away. Blank bins pass through."


class Dereverberate(fb.FrameNode):
    """Delayed linear prediction: takes the late echoes that `wpe` predicts out of every channel (Nakatani and others, 2010).

    Bins that have no prediction pass through. It looks only back, so it adds no delay.
    """

    type = "dereverberate"
    equation = r"\mathbf{y}(k,l) = \mathbf{x}(k,l) - \sum_\tau \mathbf{G}_\tau^H(k) \, \mathbf{x}(k,l-D-\tau)"

    def start(self) -> list[fb.Complex]:
        return []  # the last frames of every bin: the mixture's first, then each image's

    def step(
        self,
        state: list[fb.Complex],
        spectra: Annotated[fb.Spectra, fb.Port(whitened=False)],
        prediction: Prediction,
    ) -> fb.Spectra:
        sounds, span = 1 + len(spectra.images), prediction.span
        bins = spectra.grid.locate(prediction.grid)
        if len(state) != sounds:
            state[:] = [np.zeros((*spectra.data.shape[:2], span), np.complex64) for _ in range(sounds)]

        def dry(n: int, chunk: fb.Complex) -> fb.Complex:
            x = joined([state[n], chunk])
            state[n], y = x[:, :, -span:].copy(), x[:, :, span:]
            y[bins] = subtract(prediction.filters, prediction.delay, x[bins])
            return y

        images = [dry(n, image) for n, image in enumerate(spectra.images.untimed(), 1)]
        return replace(spectra, data=dry(0, spectra.data), images=fb.Images.of(images))

    def plan(self, spectra: fb.Shape, prediction: fb.Shape) -> fb.Shape:
        if any(spectra.sizes[n].value != prediction.sizes[n].value for n in ("fft", "hop", "channels")):
            message = "has other frames or channels than the prediction was learned on."
            raise fb.ParameterError("in.spectra", message, "Wire it to the same STFT as `wpe`.")
        return spectra

    def cost(self, spectra: fb.Shape, prediction: fb.Shape) -> fb.Ops:
        return spectra.frames * subtract_cost(prediction)

    def workspace(self, spectra: fb.Shape, prediction: fb.Shape) -> fb.Size:
        return 2 * spectra.bins * spectra.channels * prediction.span


def joined(chunks: list[fb.Complex]) -> fb.Complex:
    """One after the other, with each bin's frames adjacent in memory."""
    frames = sum(chunk.shape[2] for chunk in chunks)
    return np.concatenate(chunks, axis=2, out=np.empty((*chunks[0].shape[:2], frames), np.complex64))


def subtract_cost(prediction: fb.Shape) -> fb.Ops:
    """For a frame."""
    return (prediction.bins * prediction.channels**2 * prediction.taps * fb.ops.COMPLEX_MAC).run_as("loop")


@fb.kernel
def subtract(filters: fb.Complex, delay: int, x: fb.Complex) -> fb.Complex:
    """The frames of x (bin, channel, frame) less their prediction. Its first ones are only their past."""
    bins, channels, taps, _ = filters.shape
    span = delay + taps - 1
    frames = x.shape[2] - span
    y, z = np.empty((bins, channels, frames), np.complex64), np.empty((2, channels, x.shape[2]), np.float32)
    real, imaginary = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for k in range(bins):
        split(x[k], z)
        for i in range(channels):
            for t in range(frames):
                real[t], imaginary[t] = z[0, i, span + t], z[1, i, span + t]
            for tap in range(taps):
                for j in range(channels):
                    a, b = filters[k, i, tap, j].real, filters[k, i, tap, j].imag
                    c, d = z[0, j, taps - 1 - tap :], z[1, j, taps - 1 - tap :]
                    for t in range(frames):
                        real[t] -= a * c[t] - b * d[t]
                        imaginary[t] -= a * d[t] + b * c[t]
            for t in range(frames):
                y[k, i, t] = complex(real[t], imaginary[t])
    return y
