"""The time-varying Wiener filter, for spatial covariances that one matrix Q diagonalises.

In the components u = Q x, talker n has the variance v_n g_nm, and all together r_m = sum_n v_n g_nm + noise_m.
The arrays are u and p = |u|^2 (frame, component, bin), the powers v (talker, frame, bin), g (talker, component, bin)
and the noise (component, bin). The kernels serve as well with frames and bins exchanged.
"""

import numpy as np

import flowbss as fb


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
