"""Weighted spatial covariance matrices, from which beamformers and iterative projection solve their rows."""

import numpy as np

import flowbss as fb

from ..linalg.products import planar

LOADING = 1e-5  # of a channel's power (-50 dB), added to the diagonal so that the matrix has an inverse


def weighted_covariances(z: fb.Complex, weights: fb.Real) -> fb.Complex:
    """(bin, output, channel, channel): the mean of weight (z z^H + LOADING I) over the frames.

    z is (bin, channel, frame), of unit power, and the weights are (bin, output, frame).
    """
    return _means(planar(z), weights)


def weighted_covariances_cost(outputs: fb.Size, channels: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin."""
    pairs = channels * (channels + 1) / 2
    each_frame = pairs * (fb.ops.COMPLEX_MUL + outputs * fb.Ops(mul=2, add=2)) + fb.Ops(add=outputs)
    return (frames * each_frame).run_as("loop")


@fb.kernel
def _means(z: fb.Real, weights: fb.Real) -> fb.Complex:
    """The product of two channels is the same for all outputs, so it is formed once."""
    (bins, outputs, frames), n = weights.shape, z.shape[1] // 2
    v = np.empty((bins, outputs, n, n), np.complex128)
    re, im, scale = np.empty(frames, np.float32), np.empty(frames, np.float32), 1 / frames
    for k in range(bins):
        for i in range(n):
            for j in range(i + 1):
                for t in range(frames):
                    re[t] = z[k, i, t] * z[k, j, t] + z[k, n + i, t] * z[k, n + j, t]
                    im[t] = z[k, n + i, t] * z[k, j, t] - z[k, i, t] * z[k, n + j, t]
                for m in range(outputs):
                    a = b = np.float32(0)
                    for t in range(frames):
                        a += weights[k, m, t] * re[t]
                        b += weights[k, m, t] * im[t]
                    v[k, m, i, j] = complex(scale * a, scale * b)
                    v[k, m, j, i] = complex(scale * a, -scale * b)
        for m in range(outputs):
            total = np.float32(0)
            for t in range(frames):
                total += weights[k, m, t]
            for i in range(n):
                v[k, m, i, i] = v[k, m, i, i].real + LOADING * scale * total
    return v
