import math

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.batches import in_batches
from ..linalg.products import correlate, demix, descend, planar, powers, product_cost, scale_row
from ..reduction.white import white, white_cost, white_shape, white_workspace
from .common import finish, finish_cost, ica_batch, plan_ica

SOFTNESS = 0.3  # of an output's mean power (-5 dB): quieter frames all weigh about alike
# Between two outputs that hold only noise, h_ij h_ji is 1, and Newton's step has no bound.
CURVATURE = 1.1  # times h, which moves that case away from the pole
LEAST_CURVATURE = 0.2  # the floor under h_ij h_ji - 1
LARGEST_STEP = 0.5  # the norm of one row of step * D: the Hessian holds only nearby


class QuasiNewton(fb.Node):
    """Quasi-Newton maximum-likelihood ICA, with the Hessian approximated by a block for each pair of outputs.

    The natural gradient G says how much of output j is left in output i. How far to move depends on how
    differently the two rise and fall, which h measures. Solving that 2 x 2 problem for every pair makes each
    step do the work of about eight plain ones. It starts from the identity, so it whitens spectra that are not white.
    """

    type = "ica.quasi_newton"
    equation = (
        r"D_{ij} = \frac{h_{ji} G_{ij} - G_{ji}^*}{h_{ij} h_{ji} - 1}, \quad G_{ij} = E_l[\phi_i y_i y_j^*],"
        r" \quad h_{ij} = E_l[\phi_i |y_j|^2], \quad \phi_i \propto \frac{1}{0.3 + |y_i|^2}"
    )

    iterations: int = Field(25, ge=1, le=10_000, description="The steps in each bin.")
    step: float = Field(1.3, gt=0, lt=2, description="The share of Newton's step that is taken.")

    def run(self, spectra: fb.Spectra, selection: fb.Selection | None = None) -> fb.Demixing:
        spectra = white(spectra.at(selection))
        bins, order, frames = spectra.data.shape
        w = np.tile(np.eye(order, dtype=np.complex64), (bins, 1, 1))
        power, updates = np.empty((bins, order)), np.empty((bins, self.iterations), np.float32)
        unknown = np.empty((0, frames), np.float32)

        def improve(some: slice) -> None:
            for k in range(some.start, some.stop):
                x = planar(spectra.data[k])
                powers(newton(x, w[k], unknown, self.step, updates[k]), power[k])

        in_batches(improve, bins, ica_batch(order))
        return finish(spectra, w, power, updates)

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> fb.Shape:
        return plan_ica(white_shape(spectra), selection, self.parameter("iterations", "N_I"))

    def cost(self, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        n, frames = out.outputs, out.frames
        power = fb.Ops(mul=2 * n * frames, add=2 * n * frames, work="loop")
        return (
            out.bins * (newton_cost(n, frames, out.iterations) + power)
            + finish_cost(out)
            + white_cost(spectra, out.bins)
        )

    def workspace(self, spectra: fb.Shape, out: fb.Shape) -> fb.Size:
        return 8 * out.outputs * out.frames + 7 * out.outputs**2 + white_workspace(spectra, out.bins)


def newton_cost(n: fb.Size, frames: fb.Size, steps: fb.Size) -> fb.Ops:
    demixing = product_cost(n, n**2 * frames) + fb.Ops(add=-2 * n * frames, work="loop")
    weights = (
        n * frames * fb.Ops(mul=6, add=3, div=1) + n**2 * fb.Ops(16, 7, 1, div=1) + n * fb.Ops(div=5)
    ).run_as("loop")
    products = product_cost(n, n * (n - 1) * (frames + n)) + fb.ops.matmul(n, frames, n, real=True)
    return steps * (demixing + weights + products) + demixing


def newton(x: fb.Real, w: fb.Complex, known: fb.Real, step: float, updates: fb.Real) -> fb.Real:
    """Update one bin's W in place, once for each entry of `updates`, and return y. x is planar and white.

    The first rows may have a `known` envelope, which is added to their power in the weight.
    """
    floor, y = np.full((len(w), x.shape[1]), SOFTNESS, np.float32), np.empty_like(x)
    floor[: len(known)] += known
    iterate(x, w, floor, step, updates, y)
    return y


@fb.kernel
def iterate(x: fb.Real, w: fb.Complex, floor: fb.Real, step: float, updates: fb.Real, y: fb.Real) -> None:
    n, frames = floor.shape
    p, phi = np.empty((n, frames), np.float32), np.empty((n, frames), np.float32)
    weighted, h = np.empty((2 * n, frames), np.float32), np.empty((n, n), np.float32)
    g, d, scale = np.empty((n, n), np.complex64), np.empty((n, n), np.complex64), np.empty(n, np.float32)
    for iteration in range(len(updates) + 1):
        demix(w, x, y)  # called in one place, since each call is compiled anew
        if iteration == len(updates):
            break
        weigh(y, floor, p, phi, weighted)
        correlate(weighted, y, g)
        curvatures(phi, p, h)
        for i in range(n):
            scale[i] = 1 / (h[i, i] + 1e-20)  # so that E[phi_i |y_i|^2] = 1
        updates[iteration] = direction(g, h, scale, step, d)
        descend(w, d, g)
        for i in range(n):
            total = np.float32(0)
            for j in range(n):
                total += w[i, j].real ** 2 + w[i, j].imag ** 2
            scale_row(w, i, np.float32(1 / math.sqrt(total)))


@fb.kernel
def weigh(y: fb.Real, floor: fb.Real, p: fb.Real, phi: fb.Real, weighted: fb.Real) -> None:
    """p = |y|^2, phi = 1 / (floor + p), and phi y."""
    n, frames = p.shape
    for i in range(n):
        for t in range(frames):
            p[i, t] = y[i, t] * y[i, t] + y[n + i, t] * y[n + i, t]
        for t in range(frames):
            phi[i, t] = np.float32(1) / (floor[i, t] + p[i, t])
        for part in (i, n + i):
            for t in range(frames):
                weighted[part, t] = phi[i, t] * y[part, t]


@fb.kernel
def curvatures(phi: fb.Real, p: fb.Real, h: fb.Real) -> None:
    """h_ij = the sum over frames of phi_i p_j."""
    n, frames = p.shape
    for i in range(n):
        for j in range(n):
            total = np.float32(0)
            for t in range(frames):
                total += phi[i, t] * p[j, t]
            h[i, j] = total


@fb.kernel
def direction(g: fb.Complex, h: fb.Real, scale: fb.Real, step: float, d: fb.Complex) -> float:
    """Fill in step * D, with each row held to the largest step. Returns the greatest norm of a row."""
    n, greatest = len(g), 1e-20
    for i in range(n):
        total = 1e-30
        for j in range(n):
            forth, back = CURVATURE * scale[i] * h[i, j], CURVATURE * scale[j] * h[j, i]
            gain = step / max(forth * back - 1, LEAST_CURVATURE)
            a, b = gain * back * scale[i], gain * scale[j]
            re, im = a * g[i, j].real - b * g[j, i].real, a * g[i, j].imag + b * g[j, i].imag
            d[i, j] = complex(re, im)
            total += re * re + im * im
        size = math.sqrt(total)
        scale_row(d, i, np.float32(min(1.0, LARGEST_STEP / size)))
        greatest = max(greatest, size)
    return greatest
