"""The time-varying Wiener filter, for spatial covariances that one matrix Q diagonalises.

In the components u = Q x, talker n has the variance v_n g_nm, and all together r_m = sum_n v_n g_nm + noise_m.
The arrays are u and p = |u|^2 (frame, component, bin), the powers v (talker, frame, bin), g (talker, component, bin)
and the noise (component, bin). The kernels serve as well with frames and bins exchanged.
"""

import math

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared

SMOOTHED = 2  # of the updates of the powers, just before the last, are followed by smoothing


@fb.kernel
def precisions(v: fb.Real, g: fb.Real, noise: fb.Real, t: int, phi: fb.Real) -> None:
    """phi = 1 / r in frame t, as (component, bin)."""
    components, bins = phi.shape
    for m in range(components):
        for k in range(bins):
            phi[m, k] = noise[m, k] + v[0, t, k] * g[0, m, k]
        for n in range(1, len(v)):
            for k in range(bins):
                phi[m, k] += v[n, t, k] * g[n, m, k]
        for k in range(bins):
            phi[m, k] = np.float32(1) / phi[m, k]


def precisions_cost(components: fb.Size, talkers: fb.Size) -> fb.Ops:
    """For a point, as all costs here."""
    return components * fb.Ops(mul=talkers, add=talkers, div=1)


@fb.kernel
def slopes(p: fb.Real, v: fb.Real, g: fb.Real, noise: fb.Real, above: fb.Real, below: fb.Real) -> None:
    """The two parts of the likelihood's slope in v: the sums over the components of g p / r^2 and of g / r."""
    frames, components, bins = p.shape
    phi = np.empty((components, bins), np.float32)
    for t in range(frames):
        precisions(v, g, noise, t, phi)
        for n in range(len(v)):
            for k in range(bins):
                share = g[n, 0, k] * phi[0, k]
                above[n, t, k], below[n, t, k] = share * (p[t, 0, k] * phi[0, k]), share + np.float32(1e-30)
            for m in range(1, components):
                for k in range(bins):
                    share = g[n, m, k] * phi[m, k]
                    above[n, t, k] += share * (p[t, m, k] * phi[m, k])
                    below[n, t, k] += share


def slopes_cost(components: fb.Size, talkers: fb.Size) -> fb.Ops:
    return precisions_cost(components, talkers) + talkers * fb.Ops(mul=3 * components, add=2 * components - 1)


@fb.kernel
def wiener(u: fb.Complex, v: fb.Real, g: fb.Real, noise: fb.Real, back: fb.Complex) -> fb.Complex:
    """y_n = sum_m back_nm (v_n g_nm / r_m) u_m as (frame, talker, bin). Each talker's `back` is a row of Q^-1."""
    frames, components, bins = u.shape
    y, phi = np.zeros((frames, len(v), bins), np.complex64), np.empty((components, bins), np.float32)
    for t in range(frames):
        precisions(v, g, noise, t, phi)
        for n in range(len(v)):
            for m in range(components):
                for k in range(bins):
                    y[t, n, k] += (v[n, t, k] * g[n, m, k] * phi[m, k]) * (back[n, m, k] * u[t, m, k])
    return y


def wiener_cost(components: fb.Size, talkers: fb.Size) -> fb.Ops:
    return precisions_cost(components, talkers) + components * talkers * fb.Ops(mul=8, add=4)


def free_powers(u: fb.Complex, g: fb.Real, noise: fb.Real, updates: int, lag: int) -> fb.Real:
    """The likeliest v where no model of the spectra binds it. It is smoothed with the frames `lag` away."""
    p = squared(u)
    v = np.repeat(p.sum(axis=1)[None], len(g), axis=0)
    above, below = np.empty_like(v), np.empty_like(v)
    for update in range(updates):
        slopes(p, v, g, noise, above, below)
        above /= below
        v *= above
        if updates - 1 - SMOOTHED <= update < updates - 1:
            smooth(v, lag)
    return v


def free_powers_cost(components: fb.Size, talkers: fb.Size, updates: fb.Size) -> fb.Ops:
    update = slopes_cost(components, talkers) + talkers * fb.Ops(mul=1, div=1)
    smoothing = fb.minimum(SMOOTHED, updates - 1) * talkers * fb.Ops(mul=2, add=5, div=3)
    return components * fb.Ops(mul=2, add=2) + updates * update + smoothing


@fb.kernel
def smooth(v: fb.Real, lag: int) -> None:
    """v <- v^(1/4) mean^(3/4), with the mean over three bins and three frames."""
    talkers, frames, bins = v.shape
    across = np.empty((frames, bins), np.float32)
    for n in range(talkers):
        for t in range(frames):
            across[t, 0], across[t, bins - 1] = 3 * v[n, t, 0], 3 * v[n, t, bins - 1]
            for k in range(bins - 2):
                across[t, k + 1] = v[n, t, k] + v[n, t, k + 1] + v[n, t, k + 2]
        for t in range(frames):
            before, after = across[max(t - lag, 0)], across[min(t + lag, frames - 1)]
            for k in range(bins):
                mean = np.float32(1 / 9) * (before[k] + across[t, k] + after[k])
                v[n, t, k] = mean * math.sqrt(math.sqrt(v[n, t, k] / (mean + np.float32(1e-30))))
