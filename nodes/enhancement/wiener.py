from dataclasses import replace

import numpy as np
from pydantic import Field

import flowbss as fb

from .interference import TINY, Interference, hop_seconds, pace_of

LOADING = np.float32(1e-4)  # of the trace, added to the diagonal so that single precision can solve it
ZERO, ONE, LEAST = np.float32(0), np.float32(1), np.float32(TINY)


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
            state["covariances"] = np.zeros((bins, 3, channels * (channels + 1) // 2), np.complex64)
        sounds = np.stack(
            [spectra.by_frame(), *(image.T for image in spectra.images.untimed())], dtype=np.complex64
        )
        clean = np.empty((len(sounds), frames, 1, bins), np.complex64)
        unwanted = (noise.power, noise.pace, residual.power, residual.pace)
        pace = np.float32(pace_of(self.memory, hop_seconds(spectra.grid)))
        enhance(sounds, *unwanted, state["covariances"], pace, np.float32(self.onset), clean)
        images = fb.Images.of([clean[n].T for n in range(1, len(sounds))])
        return replace(spectra, data=clean[0].T, references=spectra.references[:1], images=images)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra.but(channels=1)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        m, mac = spectra.channels, fb.ops.COMPLEX_MAC
        means = m * (m + 1) / 2 * fb.Ops(mul=22, add=18) + m * fb.Ops(mul=6, add=8)
        factors = (m**3 - m) / 6 * mac + m * (m - 1) * fb.Ops(mul=1) + m * fb.Ops(div=1)
        products = (2 * m**2 - m) * mac + m * fb.Ops(mul=4, add=2)
        each = means + factors + products + fb.Ops(mul=4, add=2, other=2, div=4)
        return (spectra.frames * spectra.bins * each).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        m = spectra.channels
        return spectra.bins * (3 * m * (m + 1) + 2 * m)


@fb.kernel
def enhance(
    sounds: fb.Complex,
    noise: fb.Real,
    noise_pace: fb.Real,
    echo: fb.Real,
    echo_pace: fb.Real,
    covariances: fb.Complex,
    pace: np.float32,
    onset: np.float32,
    clean: fb.Complex,
) -> None:
    """`sounds` is (sound, frame, channel, bin): the mixture, and then any images, which get the same filter.

    `covariances` holds the lower triangles of S and of the two shapes, row by row.
    """
    count, frames, size, bins = sounds.shape
    v, a = np.zeros((size, size), np.complex64), np.zeros((size, size), np.complex64)
    x, u = np.empty(size, np.complex64), np.empty(size, np.complex64)
    for t in range(frames):
        for k in range(bins):
            heard = ZERO
            for i in range(size):
                x[i] = sounds[0, t, i, k]
                heard += x[i].real * x[i].real + x[i].imag * x[i].imag
            noise_gain = noise[t, k] * learn(covariances, k, 1, x, noise_pace[t, k])
            echo_gain = echo[t, k] * learn(covariances, k, 2, x, echo_pace[t, k])
            trace = LEAST
            for i in range(size):
                for j in range(i + 1):
                    n = i * (i + 1) // 2 + j
                    v[i, j] = noise_gain * covariances[k, 1, n] + echo_gain * covariances[k, 2, n]
                    a[i, j] = covariances[k, 0, n] + v[i, j]
                trace += a[i, i].real
            factorise(a, LOADING * max(trace, heard))  # after silence, only x itself gives a scale
            misfit = solve(a, x, u) - np.float32(size)  # x^H (S + V)^-1 x is near `size` if the model holds
            scale = ONE / (ONE + onset * max(misfit, ZERO))
            subtract(x, v, u, scale)
            clean[0, t, 0, k] = x[0]
            learn(covariances, k, 0, x, pace)
            for image in range(1, count):
                for i in range(size):
                    x[i] = sounds[image, t, i, k]
                solve(a, x, u)
                subtract(x, v, u, scale)
                clean[image, t, 0, k] = x[0]


@fb.kernel
def learn(covariances: fb.Complex, k: int, which: int, x: fb.Complex, pace: np.float32) -> np.float32:
    """R <- (1 - pace) R + pace x x^H. It gives the factor that would bring R's diagonal to a mean of 1."""
    kept, trace = ONE - pace, LEAST
    for i in range(len(x)):
        row, weighted = i * (i + 1) // 2, pace * x[i]
        for j in range(i + 1):
            covariances[k, which, row + j] = (
                kept * covariances[k, which, row + j] + weighted * x[j].conjugate()
            )
        trace += covariances[k, which, row + i].real
    return np.float32(len(x)) / trace


@fb.kernel
def factorise(a: fb.Complex, loading: np.float32) -> None:
    """A + loading I = L D L^H, in place: L below the diagonal, and 1 / D on it."""
    for p in range(len(a)):
        inverse = ONE / (a[p, p].real + loading)
        a[p, p] = inverse
        for i in range(len(a) - 1, p, -1):
            factor = inverse * a[i, p]
            for j in range(p + 1, i + 1):
                a[i, j] -= factor * a[j, p].conjugate()
            a[i, p] = factor


@fb.kernel
def solve(a: fb.Complex, x: fb.Complex, u: fb.Complex) -> np.float32:
    """u = A^-1 x, from A's factors. It gives x^H u."""
    form = ZERO
    for i in range(len(x)):
        z = x[i]
        for j in range(i):
            z -= a[i, j] * u[j]
        u[i] = z
        form += a[i, i].real * z.real * z.real + a[i, i].real * z.imag * z.imag
    for i in range(len(x) - 1, -1, -1):
        z = a[i, i].real * u[i]
        for j in range(i + 1, len(x)):
            z -= a[j, i].conjugate() * u[j]
        u[i] = z
    return form


@fb.kernel
def subtract(x: fb.Complex, v: fb.Complex, u: fb.Complex, scale: np.float32) -> None:
    """x <- x - scale V u, from V's lower triangle."""
    for i in range(len(x)):
        z = v[i, i].real * u[i]
        for j in range(i):
            z += v[i, j] * u[j]
        for j in range(i + 1, len(x)):
            z += v[j, i].conjugate() * u[j]
        x[i] -= scale * z
