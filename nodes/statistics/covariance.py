import numpy as np

import flowbss as fb

from ..linalg.batches import in_batches, light_batch
from ..linalg.products import FEW, by_order

BATCH = 8  # bins at a time: their frames, in double precision, stay in the cache


class SpatialCovariance(fb.Node):
    """The spatial covariance matrix (SCM) of each bin. With a selection, only those bins are computed."""

    type = "covariance"
    equation = r"\mathbf{R}(k) = E_l[\mathbf{x}(k,l) \, \mathbf{x}^H(k,l)]"

    def run(self, spectra: fb.Spectra, selection: fb.Selection | None = None) -> fb.Covariance:
        spectra = spectra.at(selection) if selection else spectra
        return fb.Covariance(spectra.grid, covariance(spectra.data))

    def plan(self, spectra: fb.Shape, selection: fb.Shape | None) -> fb.Shape:
        return spectra.but(bins=(selection or spectra).bins)

    def cost(self, out: fb.Shape) -> fb.Ops:
        return out.bins * covariance_cost(out.channels, out.frames)

    def published(self, out: fb.Shape) -> dict[str, fb.Formula]:
        return {"covariance": out.channels**2 * out.frames * out.bins}


def covariance_cost(n: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin. The loops compute one triangle, and BLAS the whole matrix."""
    triangle = n * (n + 1) / 2 * (frames * fb.ops.COMPLEX_MAC + fb.Ops(div=2))
    return by_order(n, triangle, fb.ops.matmul(n, frames, n) + fb.Ops(div=2 * n**2))


def covariance(x: fb.Complex) -> fb.Complex:
    """Summed in double precision: the eigenvalues of a small array span more than single precision holds."""
    bins, n, frames = x.shape
    matrices = np.empty((bins, n, n), np.complex128)

    def loop(some: slice) -> None:
        triangles(np.ascontiguousarray(x[some]), matrices[some])

    def multiply(some: slice) -> None:
        parts = np.concatenate([x[some].real, x[some].imag], axis=1, dtype=np.float64)
        blocks = parts @ parts.mT  # numpy sees that each is symmetric, and computes half
        matrices[some].real = (blocks[:, :n, :n] + blocks[:, n:, n:]) / frames
        matrices[some].imag = (blocks[:, n:, :n] - blocks[:, :n, n:]) / frames

    if n <= FEW:
        in_batches(loop, bins, light_batch(n))
    else:
        in_batches(multiply, bins, BATCH)
    return matrices


@fb.kernel
def triangles(x: fb.Complex, matrices: fb.Complex) -> None:
    bins, n, frames = x.shape
    for k in range(bins):
        for i in range(n):
            for j in range(i + 1):
                re = im = 0.0
                for t in range(frames):
                    a, b = complex(x[k, i, t]), complex(x[k, j, t])
                    re += np.float64(a.real) * b.real + np.float64(a.imag) * b.imag
                    im += np.float64(a.imag) * b.real - np.float64(a.real) * b.imag
                mean = complex(re / frames, im / frames if i != j else 0.0)
                matrices[k, i, j], matrices[k, j, i] = mean, mean.conjugate()
