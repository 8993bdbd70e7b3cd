"""The spatial half of the auxiliary-function methods, for any number of channels.

Given a weight phi_i for each output and frame, they lower sum phi_i |y_i|^2 - log |det W|^2. For two outputs the
least is known in closed form, so more are solved two at a time, as Jacobi's rotations find eigenvectors
(Ono and Miyabe, 2010). No matrix is inverted. One bin's outputs are held as (output, real or imaginary, frame).
"""

import numpy as np

import flowbss as fb

from ..linalg import pairs
from ..linalg.pairs import solve


def unchanged(z: fb.Complex) -> tuple[fb.Real, fb.Complex]:
    """The outputs and matrices of every bin, when W is the identity."""
    bins, channels, _ = z.shape
    w = np.tile(np.eye(channels, dtype=np.complex128), (bins, 1, 1))
    return np.stack([z.real, z.imag], axis=2, dtype=np.float32), w


@fb.kernel
def sweep(y: fb.Real, w: fb.Complex, phi: fb.Real) -> float:
    """Demix every pair of outputs in turn, in y and in W. Gives the largest sine by which a row turned."""
    outputs, _, frames = y.shape
    f, both = np.empty((4, frames), np.float32), np.empty((2, frames), np.float32)
    turn, largest = np.empty((2, 2), np.complex128), 1e-24
    for i in range(outputs):
        for j in range(i + 1, outputs):
            _products(y[i], y[j], f)
            for t in range(frames):
                both[0, t], both[1, t] = phi[i, t], phi[j, t]
            turn[0, 0], turn[0, 1], turn[1, 0], turn[1, 1] = 1, 0, 0, 1
            solve(f, both, turn)
            _mix(turn, y[i], y[j])
            for m in range(outputs):
                u, v = w[i, m], w[j, m]
                w[i, m], w[j, m] = turn[0, 0] * u + turn[0, 1] * v, turn[1, 0] * u + turn[1, 1] * v
            largest = max(largest, turn[0, 1].real ** 2 + turn[0, 1].imag ** 2)
    return float(np.sqrt(largest))


def sweep_cost(outputs: fb.Size, frames: fb.Size) -> fb.Ops:
    mix = 4 * fb.ops.COMPLEX_MUL + fb.Ops(add=4)
    each = frames * (pairs.PRODUCTS + pairs.SOLVE) + pairs.EACH_SOLVE + (frames + outputs) * mix
    return outputs * (outputs - 1) / 2 * (each + fb.Ops(mul=2, add=1, other=1)) + fb.Ops(div=1)


@fb.kernel
def _products(a: fb.Real, b: fb.Real, f: fb.Real) -> None:
    """The four products of `pairs.products`."""
    for t in range(a.shape[1]):
        f[0, t] = a[0, t] * a[0, t] + a[1, t] * a[1, t]
        f[3, t] = b[0, t] * b[0, t] + b[1, t] * b[1, t]
    for t in range(a.shape[1]):
        f[1, t] = a[0, t] * b[0, t] + a[1, t] * b[1, t]
        f[2, t] = a[1, t] * b[0, t] - a[0, t] * b[1, t]


@fb.kernel
def _mix(turn: fb.Complex, a: fb.Real, b: fb.Real) -> None:
    """(a, b) <- turn (a, b)"""
    p, q = np.complex64(turn[0, 0]), np.complex64(turn[0, 1])
    r, s = np.complex64(turn[1, 0]), np.complex64(turn[1, 1])
    for t in range(a.shape[1]):
        ar, ai, br, bi = a[0, t], a[1, t], b[0, t], b[1, t]
        a[0, t] = p.real * ar - p.imag * ai + q.real * br - q.imag * bi
        a[1, t] = p.real * ai + p.imag * ar + q.real * bi + q.imag * br
        b[0, t] = r.real * ar - r.imag * ai + s.real * br - s.imag * bi
        b[1, t] = r.real * ai + r.imag * ar + s.real * bi + s.imag * br


@fb.kernel
def levels(y: fb.Real, p: fb.Real, mean: fb.Real) -> None:
    """The outputs' powers in each frame, and their means."""
    outputs, _, frames = y.shape
    for i in range(outputs):
        total = np.float32(0)
        for t in range(frames):
            p[i, t] = y[i, 0, t] * y[i, 0, t] + y[i, 1, t] * y[i, 1, t]
            total += p[i, t]
        mean[i] = total / frames


def levels_cost(outputs: fb.Size, frames: fb.Size) -> fb.Ops:
    return outputs * (frames * fb.Ops(mul=2, add=2) + fb.Ops(div=1))
