import math

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.batches import in_batches, light_batch

FLOOR = 1e-12  # of a bin's largest eigenvalue: below it, single-precision spectra hold only rounding
BATCH = 1 << 13  # entries of the covariances that one thread takes at a time
AMPLE, NOISE = (
    20,
    2,
)  # an order that is meant for any number of talkers, and the dimensions that it leaves to noise
SPARE = 5  # one eigenvector in this many more is followed, since the last ones settle slowly


class SubspaceReduction(fb.Node):
    """PCA whitening, or the subspace method: keeps the strongest dimensions of each bin (section 4.2.4).

    A large array hears fewer sources than it has microphones, counting the early echoes, and the eigenvalues say
    how many. The cost of ICA grows with the square of that order. The order found suits most of the bins: the
    dissertation takes the largest, but one bin of pure noise then asks for every dimension.
    """

    type = "subspace"
    equation = r"\mathbf{z} = \mathbf{\Lambda}^{-1/2} \mathbf{E}^H \mathbf{x}, \quad \mathbf{R} = \mathbf{E} \mathbf{\Lambda} \mathbf{E}^H"

    order: int | None = Field(
        None,
        ge=2,
        le=256,
        description="A fixed order, held to the number of microphones. From 20 on, it is at least two more than the talkers.",
    )
    limit: int = Field(
        25, ge=2, le=256, description="Without an order: the most that is found, which costs assume."
    )
    threshold: float = Field(
        1.5e-4, gt=0, lt=1, description="Without an order: the least share of a bin's power that counts."
    )
    coverage: float = Field(
        0.95, gt=0, le=1, description="Without an order: the share of the bins that the order found suits."
    )
    exact: bool = Field(
        True,
        description="If not, an order of at most half the microphones is followed from bin to bin, which is faster.",
    )

    def run(self, spectra: fb.Spectra, covariance: fb.Covariance) -> fb.Subspace:
        if covariance.matrices.shape[1] == 2:
            return of_pair(spectra.at(covariance), covariance.matrices)
        if not np.array_equal(
            covariance.grid.bins, spectra.grid.bins
        ):  # else it is spared a copy of them all
            spectra = spectra.at(covariance)
        context = covariance.grid.context
        (bins, mics, frames), order = spectra.data.shape, self.order
        if order and order >= AMPLE:
            order = max(order, (context.sources or 0) + NOISE)
        if order and not self.exact and 2 * order <= mics:
            values, vectors = strongest(covariance.matrices, order + order // SPARE)
        else:
            values, vectors = decompose(covariance.matrices)
        if order is None:
            needed = (values > self.threshold * values.sum(axis=1, keepdims=True)).sum(axis=1)
            order = max(min(int(np.quantile(needed, self.coverage)), self.limit), context.sources or 2)
        root = np.sqrt(np.maximum(values[:, :order], FLOOR * values[:, :1] + 1e-60))[:, None]
        whitening = (vectors[:, :, :order] * (1 / root)).conj().transpose(0, 2, 1)
        narrow = np.ascontiguousarray(whitening, np.complex64)
        white = np.empty((bins, narrow.shape[1], frames), np.complex64)

        def whiten(some: slice) -> None:
            white[some] = narrow[some] @ np.ascontiguousarray(spectra.data[some])

        in_batches(whiten, bins, 1 + BATCH // mics**2)
        return fb.Subspace(
            spectra.grid,
            white,
            spectra.references[:order],
            spectra.images.map(lambda image: narrow @ image),
            whitening=whitening,
            colouring=vectors[:, :, :order] * root,
            eigenvalues=values,
        )

    def _fixed_order(self, spectra: fb.Shape) -> fb.Formula:
        order = self.parameter("order", "N_O")
        if order.value < AMPLE or "uncounted" in spectra.facts:
            return order
        return fb.maximum(order, spectra.sources + NOISE)

    def plan(self, spectra: fb.Shape, covariance: fb.Shape) -> fb.Shape:
        if "whitened" in spectra.facts:
            raise fb.ParameterError("in.spectra", "is whitened already.", "Wire it to the excerpt.")
        if self.order:
            order = self._fixed_order(spectra)
            if order.value < spectra.sources.value and "uncounted" not in spectra.facts:
                message = f"is {self.order}, too few for {spectra.sources.value:.0f} talkers."
                raise fb.ParameterError("order", message, "Keep at least a dimension for each talker.")
        else:
            order = fb.maximum(self.parameter("limit", "N_O"), spectra.sources)
        out = spectra.but(bins=covariance.bins, channels=fb.minimum(order, spectra.channels))
        return out.given("whitened")

    def finds(self) -> tuple[str, ...]:
        return () if self.order else ("channels",)

    def cost(self, out: fb.Shape) -> fb.Ops:
        mics, order = out.microphones, out.channels
        vectors = fb.ops.eigh(mics)
        if self.order and not self.exact:
            follows = fb.switch(mics + 1 - 2 * self._fixed_order(out))
            width = order + fb.floor(order / SPARE)
            followed = (
                2 * fb.ops.matmul(mics, mics + width, width) + fb.ops.qr(mics, width) + fb.ops.eigh(width)
            )
            vectors = follows * followed + (1 - follows) * vectors
        general = (
            vectors
            + fb.Ops(mul=4 * mics * order, other=order, div=2 * order)
            + fb.ops.matmul(order, mics, out.frames)
        )
        closed_form = (
            fb.Ops(28, 8, 5, div=7) + out.frames * (4 * fb.ops.COMPLEX_MUL + fb.Ops(add=4))
        ).run_as("loop")
        pair = fb.switch(3 - mics)
        return out.bins * (pair * closed_form + (1 - pair) * general)

    def published(self, out: fb.Shape) -> dict[str, fb.Formula]:
        return {
            "eigenvalues": 13 / 3 * out.microphones**3 * out.bins,
            "subspace": out.channels * out.microphones * out.frames * out.bins,
        }

    def workspace(self, out: fb.Shape) -> fb.Size:
        return 4 * out.microphones**2


def decompose(matrices: fb.Complex) -> tuple[fb.Real, fb.Complex]:
    """All eigenvalues and eigenvectors, the strongest first."""
    bins, mics, _ = matrices.shape
    values, vectors = np.empty((bins, mics)), np.empty_like(matrices)

    def solve(some: slice) -> None:
        values[some], vectors[some] = np.linalg.eigh(matrices[some])

    in_batches(solve, bins, 1 + BATCH // mics**2)
    return values[:, ::-1], vectors[:, :, ::-1]


def strongest(matrices: fb.Complex, width: int) -> tuple[fb.Real, fb.Complex]:
    """The leading eigenvectors, by one step of subspace iteration from those of the bin below.

    They whiten exactly, and span nearly the strongest dimensions. The other eigenvalues are given as their mean.
    """
    bins, mics, _ = matrices.shape
    values, vectors = np.empty((bins, mics)), np.empty((bins, mics, width), complex)
    basis = np.eye(mics, width, dtype=complex)
    for k, matrix in enumerate(matrices):
        vectors[k] = basis = np.linalg.qr(matrix @ basis).Q

    def turn(some: slice) -> None:
        found, within = np.linalg.eigh(vectors[some].conj().mT @ (matrices[some] @ vectors[some]))
        values[some, :width] = found[:, ::-1]
        vectors[some] = vectors[some] @ within[:, :, ::-1].copy()

    in_batches(turn, bins, 1 + BATCH // mics**2)
    rest = np.trace(matrices, axis1=1, axis2=2).real - values[:, :width].sum(axis=1)
    values[:, width:] = np.minimum(rest / (mics - width), values[:, width - 1])[:, None]
    return values, vectors


def of_pair(spectra: fb.Spectra, matrices: fb.Complex) -> fb.Subspace:
    """Two microphones, for which a call to LAPACK in every bin would take longer than all the rest."""
    values, whitening, colouring = decompose_pairs(matrices)
    narrow = whitening.astype(np.complex64)

    def whiten(data: fb.Complex) -> fb.Complex:
        z = np.empty(data.shape, np.complex64)

        def multiply(some: slice) -> None:
            multiply_pairs(narrow[some], np.ascontiguousarray(data[some], np.complex64), z[some])

        in_batches(multiply, len(z), light_batch(2))
        return z

    return fb.Subspace(
        spectra.grid,
        whiten(spectra.data),
        spectra.references,
        spectra.images.map(whiten),
        whitening=whitening,
        colouring=colouring,
        eigenvalues=values,
    )


@fb.kernel
def decompose_pairs(r: fb.Complex) -> tuple[fb.Real, fb.Complex, fb.Complex]:
    """The eigenvalues, whitening and colouring of 2 x 2 covariances, in closed form."""
    values, whitening, colouring = np.empty((len(r), 2)), np.empty_like(r), np.empty_like(r)
    for k in range(len(r)):
        mean, half = 0.5 * (r[k, 0, 0].real + r[k, 1, 1].real), 0.5 * (r[k, 0, 0].real - r[k, 1, 1].real)
        cross = r[k, 0, 1].real ** 2 + r[k, 0, 1].imag ** 2
        radius = math.sqrt(half**2 + cross)
        values[k, 0], values[k, 1] = mean + radius, mean - radius
        # The strong eigenvector (a, b), in whichever of its two forms cancels no digits.
        long = abs(half) + radius if radius > 0 else 1.0
        a, b = (complex(long), r[k, 1, 0]) if half >= 0 else (r[k, 0, 1], complex(long))
        unit = 1 / math.sqrt(long**2 + cross)
        for i in range(2):
            root = math.sqrt(max(values[k, i], FLOOR * values[k, 0] + 1e-60))
            up, down = unit * root, unit / root
            colouring[k, 0, i], colouring[k, 1, i] = a * up, b * up
            whitening[k, i, 0], whitening[k, i, 1] = a.conjugate() * down, b.conjugate() * down
            a, b = -b.conjugate(), a.conjugate()
    return values, whitening, colouring


@fb.kernel
def multiply_pairs(v: fb.Complex, x: fb.Complex, z: fb.Complex) -> None:
    """z = V x"""
    for k in range(len(x)):
        for i in range(2):
            a, b = v[k, i, 0], v[k, i, 1]
            for t in range(x.shape[2]):
                z[k, i, t] = a * x[k, 0, t] + b * x[k, 1, t]
