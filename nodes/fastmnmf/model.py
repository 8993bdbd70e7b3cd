"""The model of FastMNMF2 and its updates.

In the channels y = Q x, the power p = |y|^2 has the variance r = G^T (W H). The arrays are x (bin, real or
imaginary, channel, frame), Q (bin, channel, channel), G (talker, channel), W (talker, bin, basis),
H (talker, basis, frame) and p (bin, channel, frame).
"""

import numpy as np

import flowbss as fb

from ..linalg.products import weighted_sums, weighted_sums_cost
from ..spatial.diagonal import precisions, precisions_cost, slopes, slopes_cost

# White noise that x is taken to hold besides, as a part of the bin's mean power. It keeps Q and 1 / r finite in
# digital silence and for copied channels.
NOISE = 1e-9
LEAST = np.float32(1e-12)  # of a factor, since a multiplicative update never leaves zero


def along(g: fb.Real, length: int) -> tuple[fb.Real, fb.Real]:
    """G and a noise of zero, repeated along a last axis as the Wiener filter takes them."""
    return np.repeat(g[:, :, None], length, axis=2), np.zeros((g.shape[1], length), np.float32)


def learn(x: fb.Real, g: fb.Real, w: fb.Real, h: fb.Real, iterations: int) -> fb.Complex:
    """Improve G, W and H in place, and give Q, which starts as the identity."""
    bins, _, channels, frames = x.shape
    q = np.tile(np.eye(channels, dtype=complex), (bins, 1, 1))
    p, variances = np.empty((bins, channels, frames), np.float32), w @ h
    above, below = np.empty_like(variances), np.empty_like(variances)
    for _ in range(iterations):
        powers(q, x, p)
        slopes(p, variances, *along(g, frames), above, below)
        w[:] = np.maximum(w * np.sqrt((above @ h.mT) / (below @ h.mT)), LEAST)
        h[:] = np.maximum(h * np.sqrt((w.mT @ above) / (w.mT @ below)), LEAST)
        variances = w @ h
        g[:] = np.maximum(g * np.sqrt(gain_ratios(p, variances, *along(g, frames))), LEAST)
        project(q, covariances(x, variances, *along(g, frames)))
    return q


def learn_cost(
    m: fb.Size, n: fb.Size, bases: fb.Size, bins: fb.Size, frames: fb.Size, rounds: fb.Size
) -> fb.Ops:
    product = n * fb.ops.matmul(bins, bases, frames, real=True)
    factors = 5 * product + n * bases * (bins + frames) * fb.Ops(mul=1, other=1, div=2)
    weighted = weighted_sums_cost(m, m) + fb.Ops(add=m)
    point = 2 * slopes_cost(m, n) + precisions_cost(m, n) + weighted
    row = fb.ops.matmul(m + 1, m, m) + fb.ops.solve(m, 1) + m * (fb.ops.COMPLEX_MAC + fb.Ops(mul=2))
    loops = frames * point + powers_cost(m, frames) + m**3 * fb.Ops(mul=2) + m**2 * fb.Ops(mul=1, add=1)
    return product + rounds * (factors + bins * (loops.run_as("loop") + m * (row + fb.Ops(div=2))))


def project(q: fb.Complex, v: fb.Complex) -> None:
    """Iterative projection, a row at a time: u = (Q V)^-1 e, scaled so that u^H V u = 1."""
    for m, e in enumerate(np.eye(q.shape[1])):
        u = np.linalg.solve(q @ v[:, m], e[None, :, None])
        q[:, m] = (u.conj() * (1 / np.sqrt((u.conj().mT @ v[:, m] @ u).real)))[:, :, 0]


@fb.kernel
def powers(q: fb.Complex, x: fb.Real, p: fb.Real) -> None:
    """p = |Q x|^2, with the noise."""
    bins, _, inputs, frames = x.shape
    real, imaginary = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for k in range(bins):
        for m in range(q.shape[1]):
            real.fill(0)
            imaginary.fill(0)
            norm = np.float32(0)
            for j in range(inputs):
                a, b = np.float32(q[k, m, j].real), np.float32(q[k, m, j].imag)
                norm += a * a + b * b
                for t in range(frames):
                    real[t] += a * x[k, 0, j, t] - b * x[k, 1, j, t]
                    imaginary[t] += a * x[k, 1, j, t] + b * x[k, 0, j, t]
            noise = np.float32(NOISE) * norm
            for t in range(frames):
                p[k, m, t] = real[t] * real[t] + imaginary[t] * imaginary[t] + noise


def powers_cost(m: fb.Size, frames: fb.Size) -> fb.Ops:
    """For a bin."""
    return m * (frames * (m * fb.ops.COMPLEX_MAC + fb.Ops(mul=2, add=2)) + fb.Ops(mul=2 * m + 1, add=2 * m))


@fb.kernel
def gain_ratios(p: fb.Real, variances: fb.Real, g: fb.Real, noise: fb.Real) -> fb.Real:
    """sum W H p / r^2 over sum W H / r, over all points, as (talker, channel). It costs as much as `slopes`."""
    bins, channels, frames = p.shape
    phi, above, below = np.empty_like(noise), np.zeros(g.shape[:2]), np.zeros(g.shape[:2])
    for k in range(bins):
        precisions(variances, g, noise, k, phi)
        for n in range(len(g)):
            for m in range(channels):
                found = expected = np.float32(0)
                for t in range(frames):
                    share = variances[n, k, t] * phi[m, t]
                    found += share * (p[k, m, t] * phi[m, t])
                    expected += share
                above[n, m] += found
                below[n, m] += expected
    above /= below
    return above


@fb.kernel
def covariances(x: fb.Real, variances: fb.Real, g: fb.Real, noise: fb.Real) -> fb.Complex:
    """V_m = mean of x x^H / r_m, as (bin, m, channel, channel)."""
    bins, _, channels, frames = x.shape
    v, phi = np.empty((bins, channels, channels, channels), np.complex128), np.empty_like(noise)
    for k in range(bins):
        precisions(variances, g, noise, k, phi)
        weighted_sums(x[k], phi, v[k])
        for m in range(channels):
            total = np.float32(0)
            for t in range(frames):
                total += phi[m, t]
            for i in range(channels):
                v[k, m, i, i] += NOISE * total
    v *= 1 / frames
    return v
