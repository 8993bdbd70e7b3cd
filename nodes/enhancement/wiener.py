from dataclasses import replace

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg import packed
from .interference import TINY, Interference, hop_seconds, pace_of

LOADING = 1e-4  # of the trace, added to the diagonal so that single precision can invert it


class RunningWiener(fb.FrameNode):
    """A multichannel Wiener filter from running covariances: all speech, as the first microphone hears it.

    V is the covariance of the noise and the residual echo: each one's power, times a spatial shape that is learned
    where it is heard alone. S is the running covariance of the filter's own outputs, as in the decision-directed
    rule of Ephraim and Malah (1984). It lags behind an onset, so a point that S + V cannot explain adds c x x^H
    to it, which by Sherman and Morrison's formula only scales what is subtracted. It needs no geometry.
    """

    type = "wiener.running"
    equation = (
        r"\hat{\mathbf{s}} = \mathbf{x} - \mathbf{V} (\mathbf{S} + c \, \mathbf{x} \mathbf{x}^H + \mathbf{V})^{-1}"
        r" \mathbf{x}"
    )

    memory: float = Field(0.08, ge=0.005, le=60, description="Seconds of speech in its covariance.")
    onset: float = Field(
        0.07, ge=0, le=1, description="The most that c can be. More keeps onsets, and noise."
    )

    def start(self) -> dict[str, fb.Real]:
        return {}

    def step(
        self, state: dict[str, fb.Real], spectra: fb.Spectra, noise: Interference, residual: Interference
    ) -> fb.Spectra:
        bins, channels, frames = spectra.data.shape
        if not state:
            state["speech"] = np.zeros((channels, channels, bins), np.float32)
            state["shapes"] = np.zeros((2, channels, channels, bins), np.float32)
        sounds = np.stack(
            [spectra.by_frame(), *(image.T for image in spectra.images.untimed())], dtype=np.complex64
        )
        clean = np.empty((len(sounds), frames, 1, bins), np.complex64)
        unwanted = (noise.power, noise.pace, residual.power, residual.pace)
        pace = np.float32(pace_of(self.memory, hop_seconds(spectra.grid)))
        enhance(sounds, *unwanted, state["speech"], state["shapes"], pace, np.float32(self.onset), clean)
        images = fb.Images.of([clean[n].T for n in range(1, len(sounds))])
        return replace(spectra, data=clean[0].T, references=spectra.references[:1], images=images)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra.but(channels=1)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        m = spectra.channels
        algebra = 2 * packed.outer_cost(m) + packed.invert_cost(m) + 2 * packed.times_cost(m)
        means = m**2 * fb.Ops(mul=6, add=7) + m * fb.Ops(mul=4, add=8) + fb.Ops(mul=4, add=5, other=1, div=3)
        return (spectra.frames * spectra.bins * (algebra + means)).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        m = spectra.channels
        return spectra.bins * (5 * m**2 + 9 * m + 3)


@fb.kernel
def enhance(
    sounds: fb.Complex,
    noise: fb.Real,
    noise_pace: fb.Real,
    echo: fb.Real,
    echo_pace: fb.Real,
    speech: fb.Real,
    shapes: fb.Real,
    pace: np.float32,
    onset: np.float32,
    clean: fb.Complex,
) -> None:
    """`sounds` is (sound, frame, channel, bin): the mixture, and then any images, which get the same filter."""
    count, frames, size, bins = sounds.shape
    unwanted, matrix = np.empty((size, size, bins), np.float32), np.empty((size, size, bins), np.float32)
    x, u = np.empty((2, size, bins), np.float32), np.empty((2, size, bins), np.float32)
    v, pivots = np.empty((2, size, bins), np.float32), np.empty((size, bins), np.float32)
    scale = np.empty(bins, np.float32)
    for t in range(frames):
        packed.split(sounds[0, t], x)
        packed.outer(x, matrix)
        unwanted.fill(0)
        add_interference(matrix, noise[t], noise_pace[t], shapes[0], unwanted)
        add_interference(matrix, echo[t], echo_pace[t], shapes[1], unwanted)
        loaded_sum(speech, unwanted, matrix)
        packed.invert(matrix, pivots, v)
        packed.times(matrix, x, u)
        onset_scale(x, u, onset, scale)
        for n in range(1, count):
            image, solved = np.empty_like(x), np.empty_like(x)
            packed.split(sounds[n, t], image)
            packed.times(matrix, image, solved)
            packed.times(unwanted, solved, v)
            subtract(image, v, scale, clean[n, t, 0])
        packed.times(unwanted, u, v)
        subtract(x, v, scale, clean[0, t, 0])
        packed.outer(x, matrix)
        for i in range(size):
            for j in range(size):
                for k in range(bins):
                    speech[i, j, k] += pace * (matrix[i, j, k] - speech[i, j, k])


@fb.kernel
def trace(matrix: fb.Real) -> fb.Real:
    total = np.full(matrix.shape[2], TINY, np.float32)
    for i in range(len(matrix)):
        for k in range(len(total)):
            total[k] += matrix[i, i, k]
    return total


@fb.kernel
def add_interference(point: fb.Real, power: fb.Real, pace: fb.Real, shape: fb.Real, total: fb.Real) -> None:
    """Move the running covariance `shape` toward the `point` x x^H, and add it to `total` at the given power."""
    size, _, bins = shape.shape
    for i in range(size):
        for j in range(size):
            for k in range(bins):
                shape[i, j, k] += pace[k] * (point[i, j, k] - shape[i, j, k])
    gain = trace(shape)
    for k in range(bins):
        gain[k] = np.float32(size) * power[k] / gain[k]
    for i in range(size):
        for j in range(size):
            for k in range(bins):
                total[i, j, k] += gain[k] * shape[i, j, k]


@fb.kernel
def loaded_sum(speech: fb.Real, unwanted: fb.Real, total: fb.Real) -> None:
    """Replace x x^H by S + V. Its power joins the loading, so that x^H (S + V)^-1 x stays in range after silence."""
    size, _, bins = total.shape
    heard = trace(total)
    for i in range(size):
        for j in range(size):
            for k in range(bins):
                total[i, j, k] = speech[i, j, k] + unwanted[i, j, k]
    power = trace(total)
    for i in range(size):
        for k in range(bins):
            total[i, i, k] += np.float32(LOADING) * max(power[k], heard[k])


@fb.kernel
def onset_scale(x: fb.Real, u: fb.Real, onset: np.float32, scale: fb.Real) -> None:
    """1 / (1 + c x^H u), for u = (S + V)^-1 x. A point that fits has x^H u near the number of channels, and c = 0."""
    _, size, bins = x.shape
    scale.fill(-size)
    for i in range(size):
        for k in range(bins):
            scale[k] += x[0, i, k] * u[0, i, k] + x[1, i, k] * u[1, i, k]
    for k in range(bins):
        scale[k] = packed.ONE / (packed.ONE + onset * max(scale[k], np.float32(0)))


@fb.kernel
def subtract(x: fb.Real, v: fb.Real, scale: fb.Real, first: fb.Complex) -> None:
    """x <- x - scale v, with a copy of its first channel."""
    _, size, bins = x.shape
    for part in range(2):
        for i in range(size):
            for k in range(bins):
                x[part, i, k] -= scale[k] * v[part, i, k]
    for k in range(bins):
        first[k] = complex(x[0, 0, k], x[1, 0, k])
