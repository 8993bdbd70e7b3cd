"""The matrix products inside kernels.

A complex signal is held as one real array, (2 channel, frame): its real parts above its imaginary parts.
Loops over frames then run on the processor's vector units. They take two rows and two columns at a time, so that
each value that is loaded serves twice. At an array's sizes that beats BLAS, which first copies its operands.
"""

import numpy as np

import flowbss as fb

FEW = 8  # the most channels whose products run at the rate of plain loops, and not at a matrix product's


def by_order(order: fb.Size, loops: fb.Ops, blas: fb.Ops) -> fb.Ops:
    """The cost of whichever of the two runs."""
    many = fb.switch(order - FEW)
    return (1 - many) * loops.run_as("loop") + many * blas


def product_cost(order: fb.Size, macs: fb.Size) -> fb.Ops:
    return by_order(order, macs * fb.ops.COMPLEX_MAC, fb.ops.matmul(macs, 1, 1))


def planar(x: fb.Complex) -> fb.Real:
    """(..., channel, frame) complex as (..., 2 channel, frame) real."""
    return np.concatenate([x.real, x.imag], axis=-2, dtype=np.float32)


@fb.kernel
def demix(w: fb.Complex, x: fb.Real, y: fb.Real) -> None:
    """y = W x, for a square W."""
    n, frames = len(w), x.shape[1]
    for i in range(n):
        a, b = w[i, 0].real, w[i, 0].imag
        for t in range(frames):
            y[i, t] = a * x[0, t] - b * x[n, t]
            y[n + i, t] = a * x[n, t] + b * x[0, t]
    for i in range(0, n - 1, 2):
        for j in range(1, n - 1, 2):
            w00, w01, w10, w11 = w[i, j], w[i, j + 1], w[i + 1, j], w[i + 1, j + 1]
            for t in range(frames):
                x0, x1 = complex(x[j, t], x[n + j, t]), complex(x[j + 1, t], x[n + j + 1, t])
                y0, y1 = w00 * x0 + w01 * x1, w10 * x0 + w11 * x1
                y[i, t] += y0.real
                y[n + i, t] += y0.imag
                y[i + 1, t] += y1.real
                y[n + i + 1, t] += y1.imag
    for left in range(n % 2, n):  # the last row of an odd number, or else the last column
        i, j = (n - 1, left) if n % 2 else (left, n - 1)
        a, b = w[i, j].real, w[i, j].imag
        for t in range(frames):
            y[i, t] += a * x[j, t] - b * x[n + j, t]
            y[n + i, t] += a * x[n + j, t] + b * x[j, t]


@fb.kernel
def correlate(u: fb.Real, y: fb.Real, g: fb.Complex) -> None:
    """g_ij = the sum over frames of u_i conj(y_j), with a zero diagonal."""
    n, frames = len(g), y.shape[1]
    for i in range(0, n - 1, 2):
        for j in range(0, n - 1, 2):
            if i != j:
                g00 = g01 = g10 = g11 = complex(np.float32(0), np.float32(0))
                for t in range(frames):
                    u0, u1 = complex(u[i, t], u[n + i, t]), complex(u[i + 1, t], u[n + i + 1, t])
                    y0, y1 = complex(y[j, t], -y[n + j, t]), complex(y[j + 1, t], -y[n + j + 1, t])
                    g00, g01, g10, g11 = g00 + u0 * y0, g01 + u0 * y1, g10 + u1 * y0, g11 + u1 * y1
                g[i, j], g[i, j + 1], g[i + 1, j], g[i + 1, j + 1] = g00, g01, g10, g11
    for i in range(n):
        for j in range(n):
            if i // 2 == j // 2 or max(i, j) == n - n % 2:  # by the diagonal, or the last of an odd number
                re = im = np.float32(0)
                if i != j:
                    for t in range(frames):
                        re += u[i, t] * y[j, t] + u[n + i, t] * y[n + j, t]
                        im += u[n + i, t] * y[j, t] - u[i, t] * y[n + j, t]
                g[i, j] = complex(re, im)


@fb.kernel
def descend(w: fb.Complex, d: fb.Complex, before: fb.Complex) -> None:
    """W <- W - D W, for a D with a zero diagonal. `before` is spare."""
    n = len(w)
    for i in range(n):
        for m in range(n):
            before[i, m] = w[i, m]
    for i in range(n):
        for j in range(n):
            if i != j:
                gain = d[i, j]
                for m in range(n):
                    w[i, m] -= gain * before[j, m]


@fb.kernel
def scale_row(w: fb.Complex, i: int, gain: np.float32) -> None:
    for j in range(w.shape[1]):
        w[i, j] = complex(gain * w[i, j].real, gain * w[i, j].imag)


@fb.kernel
def powers(y: fb.Real, power: fb.Real) -> None:
    """The mean of |y_i|^2 over frames."""
    n, frames = len(power), y.shape[1]
    for i in range(n):
        total = 0.0
        for t in range(frames):
            total += np.float64(y[i, t]) ** 2 + np.float64(y[n + i, t]) ** 2
        power[i] = total / frames


@fb.kernel
def weighted_sums(z: fb.Real, weights: fb.Real, sums: fb.Complex) -> None:
    """For each row of weights, the sum of weights z z^H. Here z is (real or imaginary, channel, frame).

    In double precision, since close microphones differ only in the last digits at low frequencies.
    """
    _, size, frames = z.shape
    real, imaginary = np.empty(frames), np.empty(frames)
    for i in range(size):
        for t in range(frames):
            real[t] = np.float64(z[0, i, t]) ** 2 + np.float64(z[1, i, t]) ** 2
        for n in range(len(weights)):
            c = 0.0
            for t in range(frames):
                c += weights[n, t] * real[t]
            sums[n, i, i] = c
        for j in range(i):
            for t in range(frames):
                a, b = np.float64(z[0, i, t]), np.float64(z[1, i, t])
                real[t] = a * z[0, j, t] + b * z[1, j, t]
                imaginary[t] = b * z[0, j, t] - a * z[1, j, t]
            for n in range(len(weights)):
                c = d = 0.0
                for t in range(frames):
                    c += weights[n, t] * real[t]
                    d += weights[n, t] * imaginary[t]
                sums[n, i, j], sums[n, j, i] = complex(c, d), complex(c, -d)


def weighted_sums_cost(size: fb.Size, rows: fb.Size) -> fb.Ops:
    """For a frame."""
    return size**2 * fb.Ops(mul=2 + rows, add=1 + rows)
