"""Closed forms for two channels.

All that matters of a frame z is its packed z z^H, flattened: |z1|^2, the real and imaginary parts of z1 conj(z2),
and |z2|^2. Output powers and weighted covariances are both linear in them.
"""

import math

import numpy as np

import flowbss as fb

ROUNDS = 8
PRODUCTS = fb.Ops(mul=8, add=4, work="loop")  # for a frame
POWERS = fb.Ops(mul=8, add=6, other=2, work="loop")  # for a frame
SOLVE = fb.Ops(mul=8, add=8, work="loop")  # for a frame
EACH_POWERS = fb.Ops(mul=20, add=8, work="loop")  # for a bin
EACH_SOLVE = fb.Ops(mul=74, add=32, other=8, div=8, work="loop")  # for a bin


def require_two(shape: fb.Shape, size: str = "channels") -> None:
    if shape.sizes[size].value != 2:
        message = f"it works on 2 {size}, not {shape.sizes[size].value:.0f}."
        raise fb.FlowbssError(message, "For more, start from the graph array-plus.")


@fb.kernel
def products(z: fb.Complex, f: fb.Real) -> None:
    """z (2, frame) to f (4, frame)."""
    for t in range(z.shape[1]):
        a, b = z[0, t], z[1, t]
        f[0, t] = a.real * a.real + a.imag * a.imag
        f[1, t] = a.real * b.real + a.imag * b.imag
        f[2, t] = a.imag * b.real - a.real * b.imag
        f[3, t] = b.real * b.real + b.imag * b.imag


@fb.kernel
def powers(w: fb.Complex, f: fb.Real, p: fb.Real) -> None:
    """p_i = |w_i z|^2 in every frame."""
    for i in range(2):
        u, v = w[i, 0], w[i, 1]
        cross = u * v.conjugate()
        a, b = np.float32(u.real**2 + u.imag**2), np.float32(v.real**2 + v.imag**2)
        c, d = np.float32(2 * cross.real), np.float32(2 * cross.imag)
        for t in range(f.shape[1]):
            p[i, t] = max(a * f[0, t] + b * f[3, t] + c * f[1, t] - d * f[2, t], np.float32(0))


@fb.kernel
def weighted(f: fb.Real, phi: fb.Real) -> tuple[float, float, complex]:
    """The sum of phi z z^H over frames, as its two diagonal entries and its upper one."""
    a = b = c = d = np.float32(0)
    for t in range(len(phi)):
        a += phi[t] * f[0, t]
        b += phi[t] * f[3, t]
        c += phi[t] * f[1, t]
        d += phi[t] * f[2, t]
    return float(np.float64(a)), float(np.float64(b)), complex(np.float64(c), np.float64(d))


@fb.kernel
def solve(f: fb.Real, phi: fb.Real, w: fb.Complex) -> None:
    """Set row i of W to the unit vector that minimises (w V_i w^H) / (w V_j w^H), where V_i = sum phi_i z z^H.

    Those are the two generalised eigenvectors. If V_0 and V_1 tell nothing apart, W stays as it is.
    """
    a0, b0, c0 = weighted(f, phi[0])
    a1, b1, c1 = weighted(f, phi[1])
    quadratic = a1 * b1 - c1.real**2 - c1.imag**2
    linear = 0.5 * (a0 * b1 + a1 * b0) - c0.real * c1.real - c0.imag * c1.imag
    discriminant = linear**2 - quadratic * (a0 * b0 - c0.real**2 - c0.imag**2)
    if not (quadratic > 1e-6 * a1 * b1 and discriminant > 1e-10 * linear**2):
        return
    for i in range(2):
        ratio = (linear + (2 * i - 1) * math.sqrt(discriminant)) / quadratic
        a, b, c = a0 - ratio * a1, b0 - ratio * b1, c0 - ratio * c1  # singular, so either row gives its null
        # Both are written with a positive first entry, or rounding would choose the phase along with the row.
        u, larger = (c.real**2 + c.imag**2, a) if abs(a) > abs(b) else (b * b, b)
        real, imag = (-larger * c.real, -larger * c.imag) if u else (a, 0.0)
        scale = 1 / math.sqrt(u**2 + real**2 + imag**2)
        w[i, 0], w[i, 1] = u * scale, complex(real * scale, imag * scale)


def output_powers(matrices: fb.Complex, x: fb.Complex) -> fb.Real:
    """(bin, output, frame): |W x|^2, for any number of outputs."""
    if x.shape[1] == 2:
        return pair_powers(
            np.ascontiguousarray(matrices, np.complex64), np.ascontiguousarray(x, np.complex64)
        )
    y = matrices.astype(np.complex64) @ x
    return np.asarray(y.real**2 + y.imag**2)


@fb.kernel
def pair_powers(w: fb.Complex, x: fb.Complex) -> fb.Real:
    p = np.empty((len(w), w.shape[1], x.shape[2]), np.float32)
    for k in range(len(w)):
        for i in range(w.shape[1]):
            a, b = w[k, i, 0], w[k, i, 1]
            for t in range(x.shape[2]):
                y = a * x[k, 0, t] + b * x[k, 1, t]
                p[k, i, t] = y.real * y.real + y.imag * y.imag
    return p


def output_powers_cost(bins: fb.Size, outputs: fb.Size, spectra: fb.Shape) -> fb.Ops:
    return bins * (
        fb.ops.matmul(outputs, spectra.channels, spectra.frames) + outputs * spectra.frames * fb.ops.POWER
    )


def principal(rows: fb.Real) -> fb.Real:
    """The first principal component of centred rows, of unit variance.

    Lanczos' method: the best combination of a few rounds of power iteration, which alone needs many more.
    """
    basis, images = np.zeros((2, ROUNDS, rows.shape[1]), np.float32)
    vector = rows[np.argmax(np.vecdot(rows, rows))]
    for n in range(ROUNDS):
        basis[n] = vector * (1 / (math.sqrt(vector @ vector) + 1e-20))
        images[n] = (rows @ basis[n]) @ rows
        vector = images[n] - (basis @ images[n]) @ basis
        vector = vector - (basis @ vector) @ basis  # twice, since single precision leaves some behind
    component = np.linalg.eigh(basis @ images.T)[1][:, -1] @ basis
    sign = math.copysign(1, component[np.argmax(abs(component))])  # so that rounding does not choose it
    return np.asarray(component * (sign / (math.sqrt(component @ component / len(component)) + 1e-20)))


def principal_cost(rows: fb.Size, frames: fb.Size) -> fb.Ops:
    products = fb.ops.matmul((2 * ROUNDS + 1) * rows + 5 * ROUNDS**2 + 3 * ROUNDS, frames, 1, real=True)
    return products.run_as("loop") + fb.ops.eigh(ROUNDS, real=True) + fb.Ops(other=rows)
