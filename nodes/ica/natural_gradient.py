import math
from typing import Any, Literal

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.batches import in_batches
from ..linalg.products import correlate, demix, descend, planar, powers, product_cost, scale_row
from ..linalg.steering import require_pair, steering
from .common import finish, finish_cost, ica_batch, on_channels, plan_ica

SIGN, TANH, POLAR = range(3)
LARGEST_UPDATE = 0.5  # root mean square, over the rows, of the norm of step * G: far more would diverge


class NaturalGradient(fb.Node):
    """Natural-gradient frequency-domain ICA (Infomax): adapts each bin until its outputs are independent (Eq. 2.2).

    Outputs of different talkers stay uncorrelated even after one has passed through a nonlinearity. Each
    step removes a little of what correlation is left. The useful step size depends on the level, so every
    output is first scaled to the same one. A bin whose update grows too large continues with a smaller step.
    """

    type = "ica.natural_gradient"
    equation = (
        r"\mathbf{W} \leftarrow \mathbf{W} - \eta \; \mathrm{offdiag}"
        r"\{E_l[\varphi(\mathbf{y}) \, \mathbf{y}^H]\} \, \mathbf{W}"
    )

    iterations: int = Field(200, ge=1, le=10_000, description="The most steps in a bin.")
    step: float = Field(0.01, gt=0, le=10, description="The step size.")
    level: float = Field(30, ge=0.01, le=1000, description="The RMS that each output starts at.")
    nonlinearity: Literal["sign", "tanh", "polar"] = Field(
        "sign", description="Of the real and imaginary parts, or for `polar` tanh of the modulus."
    )
    tolerance: float = Field(1e-4, ge=0, lt=1, description="A bin stops once its update is smaller.")
    direction: float | None = Field(
        None,
        ge=-90,
        le=90,
        description="Start from a talker known to be at this angle, not from the identity.",
    )

    def run(
        self, spectra: fb.Spectra, selection: fb.Selection | None = None, start: fb.Demixing | None = None
    ) -> fb.Demixing:
        spectra = spectra.at(selection)
        bins, order, _ = spectra.data.shape
        w = np.tile(np.eye(order, dtype=np.complex64), (bins, 1, 1))
        if start:
            w[:] = on_channels(start.matrices[start.grid.locate(spectra.grid)], spectra)
        elif self.direction is not None:
            w[:] = on_channels(beam_and_null(spectra.grid, self.direction), spectra)
        mode = {"sign": SIGN, "tanh": TANH, "polar": POLAR}[self.nonlinearity]
        power, updates = np.zeros((bins, order)), np.zeros((bins, self.iterations), np.float32)
        if order == 2 and mode == SIGN:
            learn_pair(spectra.data, w, self.level, self.step, self.tolerance, power, updates)
        else:

            def improve(some: slice) -> None:
                x = planar(spectra.data[some])
                learn(x, w[some], self.level, self.step, self.tolerance, mode, power[some], updates[some])

            in_batches(improve, bins, ica_batch(order))
        return finish(spectra, w, power, updates)

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None, start: fb.Shape | None) -> fb.Shape:
        if self.direction is not None:
            require_pair(spectra, geometry=True)
        if start and start.outputs.value != spectra.channels.value:
            raise fb.ParameterError(
                "in.start", "needs a row for each channel.", "Start from square matrices."
            )
        return plan_ica(spectra, selection, self.parameter("iterations", "N_I"))

    def finds(self) -> tuple[str, ...]:
        return ("iterations",) if self.tolerance else ()

    def cost(self, out: fb.Shape) -> fb.Ops:
        n, frames = out.outputs, out.frames
        squash = {"sign": fb.Ops(other=2), "tanh": fb.Ops(div=2), "polar": fb.Ops(mul=4, add=2, div=3)}
        demixing = product_cost(n, n**2 * frames) + fb.Ops(add=-2 * n * frames, work="loop")
        update = product_cost(n, n * (n - 1) * (frames + n)) + fb.Ops(
            mul=4 * n**2, add=2 * n**2, other=2, div=2, work="loop"
        )
        each_step = demixing + (n * frames * squash[self.nonlinearity]).run_as("loop") + update
        levels = 2 * (demixing + fb.Ops(mul=2 * n * frames, add=2 * n * frames, work="loop"))
        if self.nonlinearity == "sign":  # a pair has a kernel of its own
            many = fb.switch(n - 2)
            each_step = many * each_step + (1 - many) * each_step.run_as("fused")
        return out.bins * (out.iterations * each_step + levels) + finish_cost(out)

    def published(self, out: fb.Shape) -> dict[str, fb.Formula]:
        return {"ICA": out.outputs**3 * out.frames * out.iterations * out.bins}

    def workspace(self, out: fb.Shape) -> fb.Size:
        n = out.outputs
        stored = fb.switch(n - 2) if self.nonlinearity == "sign" else 1
        return (2 + 4 * stored) * n * out.frames + 4 * n**2  # one bin's x, y and phi(y) if stored, G and W


def beam_and_null(grid: fb.Grid, degrees: float) -> fb.Complex:
    """A unitary start: the first row listens toward the direction, and the second is its null beamformer."""
    assert grid.context.array
    lead = grid.context.array.distances[0, 1] * math.sin(math.radians(degrees)) / fb.SOUND_SPEED
    a = steering(grid, np.array([lead]))[:, :, 0] * math.sqrt(0.5)
    return np.stack([a.conj(), np.stack([-a[:, 1], a[:, 0]], axis=1)], axis=1)


@fb.kernel
def learn(
    x: fb.Real,
    w: fb.Complex,
    level: float,
    step: float,
    tolerance: float,
    mode: int,
    power: fb.Real,
    updates: fb.Real,
) -> None:
    """Update W in place, and fill in the outputs' powers and the size of each update. x is planar."""
    bins, n, frames = len(w), w.shape[1], x.shape[2]
    y, phi = np.empty((2 * n, frames), np.float32), np.empty((2 * n, frames), np.float32)
    g, spare = np.empty((n, n), np.complex64), np.empty((n, n), np.complex64)
    for k in range(bins):
        demix(w[k], x[k], y)
        powers(y, power[k])
        if power[k].min() == 0:
            continue
        for i in range(n):
            scale_row(w[k], i, np.float32(level / math.sqrt(power[k, i])))
        eta = step / frames
        for iteration in range(updates.shape[1]):
            demix(w[k], x[k], y)
            for i in range(n):
                for t in range(frames):
                    phi[i, t], phi[n + i, t] = squash(y[i, t], y[n + i, t], mode)
            correlate(phi, y, g)
            squares = np.float32(0)
            for i in range(n):
                for j in range(n):
                    squares += g[i, j].real ** 2 + g[i, j].imag ** 2
            size = eta * math.sqrt(squares / n)
            if size > LARGEST_UPDATE:
                eta *= 0.5 * LARGEST_UPDATE / size
            updates[k, iteration] = size
            if size < tolerance:
                break
            for i in range(n):
                scale_row(g, i, np.float32(eta))
            descend(w[k], g, spare)
        demix(w[k], x[k], y)
        powers(y, power[k])


@fb.kernel
def learn_pair(
    spectra: fb.Complex,
    w: fb.Complex,
    level: float,
    step: float,
    tolerance: float,
    power: fb.Real,
    updates: fb.Real,
) -> None:
    """`learn` for two channels and signs. W = [[a, b], [c, d]] stays in registers, and no output is stored."""
    frames = spectra.shape[2]
    x = np.empty((4, frames), np.float32)
    for k in range(len(w)):
        for i in range(2):
            for t in range(frames):
                x[i, t], x[2 + i, t] = spectra[k, i, t].real, spectra[k, i, t].imag
        a, b, c, d = w[k, 0, 0], w[k, 0, 1], w[k, 1, 0], w[k, 1, 1]
        power[k, 0], power[k, 1] = row_power(a, b, x), row_power(c, d, x)
        if min(power[k, 0], power[k, 1]) == 0:
            continue
        first, second = np.float32(level / math.sqrt(power[k, 0])), np.float32(level / math.sqrt(power[k, 1]))
        a, b, c, d = scaled(a, first), scaled(b, first), scaled(c, second), scaled(d, second)
        eta = step / frames
        for iteration in range(updates.shape[1]):
            g, h = pair_gradient(a, b, c, d, x)
            size = eta * math.sqrt(0.5 * (g.real**2 + g.imag**2 + h.real**2 + h.imag**2))
            if size > LARGEST_UPDATE:
                eta *= 0.5 * LARGEST_UPDATE / size
            updates[k, iteration] = size
            if size < tolerance:
                break
            g, h = scaled(g, np.float32(eta)), scaled(h, np.float32(eta))
            a, b, c, d = a - g * c, b - g * d, c - h * a, d - h * b
        w[k, 0, 0], w[k, 0, 1], w[k, 1, 0], w[k, 1, 1] = a, b, c, d
        power[k, 0], power[k, 1] = row_power(a, b, x), row_power(c, d, x)


@fb.kernel
def pair_gradient(a: complex, b: complex, c: complex, d: complex, x: fb.Real) -> tuple[complex, complex]:
    """g = the sum over frames of phi(u) conj(v), and h that of phi(v) conj(u), for the outputs u and v."""
    g_re = g_im = h_re = h_im = np.float32(0)
    for t in range(x.shape[1]):
        left, right = complex(x[0, t], x[2, t]), complex(x[1, t], x[3, t])
        u, v = a * left + b * right, c * left + d * right
        re, im = sign(u.real), sign(u.imag)
        g_re += re * v.real + im * v.imag
        g_im += im * v.real - re * v.imag
        re, im = sign(v.real), sign(v.imag)
        h_re += re * u.real + im * u.imag
        h_im += im * u.real - re * u.imag
    return complex(g_re, g_im), complex(h_re, h_im)


@fb.kernel
def row_power(a: complex, b: complex, x: fb.Real) -> float:
    """The mean of |a x_1 + b x_2|^2 over frames."""
    total = 0.0
    for t in range(x.shape[1]):
        y = a * complex(x[0, t], x[2, t]) + b * complex(x[1, t], x[3, t])
        total += np.float64(y.real) ** 2 + np.float64(y.imag) ** 2
    return float(total / x.shape[1])


@fb.kernel
def scaled(z: complex, gain: Any) -> complex:
    """In two multiplications, where a complex product takes four."""
    return complex(gain * z.real, gain * z.imag)


@fb.kernel
def sign(value: Any) -> Any:
    return math.copysign(np.float32(1), value)


@fb.kernel
def squash(re: Any, im: Any, mode: int) -> tuple[Any, Any]:
    """The real and imaginary parts of phi(re + j im)."""
    if mode == SIGN:
        return sign(re), sign(im)
    if mode == TANH:
        return math.tanh(re), math.tanh(im)
    modulus = math.sqrt(re**2 + im**2) + np.float32(1e-20)
    gain = math.tanh(modulus) / modulus
    return gain * re, gain * im
