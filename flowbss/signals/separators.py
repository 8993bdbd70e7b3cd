"""What learning ends in: whatever turns frames into talkers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import FlowbssError
from ..formula import Size
from ..kernels import kernel
from ..shapes import Shape
from .base import Complex, Grid, Indices, Real, Spectral
from .sound import Spectra
from .subspace import Subspace

Filter: TypeAlias = Callable[[Complex], Complex]  # (frame, microphone, bin) to (frame, output, bin)


class Separator(Spectral):
    """What `apply` takes. Its shape holds the facts `aligned`, `scaled` and `complete` once they are true.

    A new kind is a dataclass with the field `references` and the method `filter`. The rest has defaults.
    """

    axes: ClassVar[tuple[str, ...]] = ("bins", "outputs", "microphones")
    references: tuple[int, ...]  # the microphone that each output is heard at, once scaled

    @classmethod
    def planned(cls, spectra: Shape, outputs: "Size | None" = None) -> Shape:
        """The shape of one learned on these spectra, by default with an output for each channel. It is
        `complete` if they have every bin. Add what else holds with `.given("aligned", "scaled")`."""
        out = spectra.but(outputs=spectra.channels if outputs is None else outputs)
        out = out.without("aligned", "scaled", "complete")
        if "all bins" in spectra.facts or spectra.bins.value == spectra.band.value:
            return out.given("complete")
        return out

    @property
    def reach(self) -> tuple[int, int]:
        """How many earlier and later frames an output frame depends on."""
        return 0, 0

    @property
    def talkers(self) -> int:
        """How many outputs are not silent."""
        return len(self.references)

    def filter(self, mixture: Complex, first: int) -> Filter:
        """The linear filter for these frames, which then serves the mixture and each talker's image alike.

        `first` is the number of the first frame in the recording. Frames within `reach` come along on both
        sides, and their outputs are dropped.
        """
        raise NotImplementedError(f"{type(self).__name__} must say how it separates, in `filter`.")

    def filter_within(self, mixture: Complex, first: int, wanted: slice) -> Filter:
        """The same, giving only the `wanted` frames. One with a long reach can override it, to skip the others."""
        separate = self.filter(mixture, first)
        return lambda x: separate(x)[wanted]

    def powers(self, spectra: Spectra, bins: Indices) -> Real:
        """(bin, output, frame): how loud each output is, in those of these bins that it can judge."""
        x = spectra.by_frame()
        y = self.filter(x, 0)(x).T[bins]
        return np.asarray(y.real**2 + y.imag**2)

    def shares(self, spectra: Spectra, bins: Indices) -> Real:
        """(output, frame): the same as parts of each bin's whole power, summed over the bins."""
        power = self.powers(spectra, bins)
        return np.asarray(
            (power * (1 / (power.sum(axis=(1, 2), keepdims=True, dtype=float) + 1e-100))).sum(axis=0)
        )

    def reordered(self, order: Indices) -> "Separator":
        """Output i becomes the former output `order[i]`, with its reference microphone. -1 leaves it silent."""
        return Reordered(self.grid, tuple(self.references[output] for output in order), self, order)

    def sizes(self) -> dict[str, int]:
        microphones = self.grid.context.microphones
        return {"bins": len(self.grid.bins), "outputs": len(self.references), "microphones": microphones}


@dataclass(frozen=True, eq=False)
class Reordered(Separator):
    """Another separator's outputs in a new order."""

    references: tuple[int, ...]
    inner: Separator
    order: Indices

    @property
    def reach(self) -> tuple[int, int]:
        return self.inner.reach

    def filter(self, mixture: Complex, first: int) -> Filter:
        separate = self.inner.filter(mixture, first)
        return lambda x: np.where(self.order[:, None] >= 0, separate(x)[:, self.order], 0)


@dataclass(frozen=True, eq=False)
class Matrices(Separator):
    """A fixed matrix in each bin of its grid, and silence in the others."""

    matrices: Complex  # W, (bin, output, microphone): y = W x, so a beamformer's row is its w^H
    references: tuple[int, ...]

    @staticmethod
    def of(spectra: Spectra, matrices: Complex) -> "Matrices":
        """From (bin, output, channel) matrices that act on these spectra. Every output is heard at the first
        microphone. A subspace's whitening is multiplied in."""
        bins, channels, _ = spectra.data.shape
        if matrices.ndim != 3 or matrices.shape[::2] != (bins, channels):
            message = f"its matrices are {matrices.shape}, but the spectra have {bins} bins and {channels} channels."
            raise FlowbssError(message, "Order them (bin, output, channel).")
        whole = matrices @ spectra.whitening if isinstance(spectra, Subspace) else matrices
        return Matrices(spectra.grid, whole, (0,) * matrices.shape[1])

    def fault(self) -> str:
        due = (len(self.grid.bins), len(self.references), self.grid.context.microphones)
        if self.matrices.shape == due:
            return ""
        return f"its matrices are {self.matrices.shape}, but its grid and references make (bin, output, microphone) {due}"

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 2 * shape.bins * shape.outputs * shape.microphones

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.matrices.shape, strict=True))

    @property
    def used(self) -> Complex:
        """The matrices as they are applied."""
        return self.matrices

    def filter(self, mixture: Complex, first: int) -> Filter:
        bins, weights = self.grid.bins, np.ascontiguousarray(self.used.transpose(1, 2, 0), np.complex64)
        if len(bins) == mixture.shape[2]:
            return lambda x: demix(weights, x)
        elsewhere = self.elsewhere(mixture)

        def separate(x: Complex) -> Complex:
            y = elsewhere(x)
            y[:, :, bins] = demix(weights, x.take(bins, axis=2))
            return y

        return separate

    def elsewhere(self, mixture: Complex) -> Filter:
        return lambda x: np.zeros((len(x), len(self.references), x.shape[2]), np.complex64)

    def powers(self, spectra: Spectra, bins: Indices) -> Real:
        rows = np.searchsorted(self.grid.bins, bins)
        y = self.used[rows] @ spectra.data[spectra.grid.locate(self.grid.subset(rows))]
        return np.asarray(y.real**2 + y.imag**2)

    def shares(self, spectra: Spectra, bins: Indices) -> Real:
        rows, columns = np.searchsorted(self.grid.bins, bins), np.searchsorted(spectra.grid.bins, bins)
        return summed_shares(self.used[rows].astype(np.complex64), spectra.data, columns)

    def reordered(self, order: Indices) -> Self:
        matrices = np.where(order[:, None] >= 0, self.matrices[:, order], 0)
        return replace(self, matrices=matrices, references=tuple(self.references[output] for output in order))


@dataclass(frozen=True, eq=False)
class Demixing(Matrices):
    """Demixing matrices, with the mixing columns as they were before any row was dropped."""

    mixing: Complex  # A, (bin, microphone, output)
    valid: NDArray[np.bool_]  # (bin, output): false where a row is left out
    power: Real  # (bin, output): the mean of |y|^2 while learning
    convergence: Real | None = None  # (bin, iteration): the size of ICA's update, and 0 once it has stopped

    @staticmethod
    def of(spectra: Spectra, matrices: Complex) -> "Demixing":
        """From (bin, output, channel) matrices that act on these spectra, whitened or not. It works out the
        other fields, at the cost `fb.ops.demixing(spectra, out)`."""
        plain = Matrices.of(spectra, matrices)
        if not np.isfinite(matrices).all():
            raise FlowbssError("its matrices are not finite.", "Put a floor under every divisor.")
        y = matrices @ spectra.data
        power = (y.real**2 + y.imag**2).mean(axis=2)
        mixing = np.linalg.pinv(plain.matrices)
        return Demixing(spectra.grid, plain.matrices, plain.references, mixing, power > 0, power)

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 2 * Matrices.values(shape) + shape.bins * shape.outputs

    def sizes(self) -> dict[str, int]:
        if self.convergence is None:
            return super().sizes()
        return super().sizes() | {
            "iterations": math.ceil(np.count_nonzero(self.convergence) / len(self.valid))
        }

    @property
    def used(self) -> Complex:
        return np.where(self.valid[:, :, None], self.matrices, 0)

    @property
    def talkers(self) -> int:
        return int(self.valid.any(axis=0).sum())

    @staticmethod
    def passing(grid: Grid, outputs: int) -> "Demixing":
        """The first microphone as it is in the first output, and silence in the others."""
        matrices = np.zeros((len(grid.bins), outputs, grid.context.microphones), complex)
        matrices[:, 0, 0] = 1
        valid = matrices[:, :, 0] != 0
        return Demixing(grid, matrices, (0,) * outputs, matrices.transpose(0, 2, 1), valid, valid * 1.0)

    def take(self, order: Indices) -> Self:
        """In bin k, output i becomes the former output `order[k, i]`. -1 leaves it empty."""
        rows = np.arange(len(order))[:, None]
        return replace(
            self,
            matrices=self.matrices[rows, order],
            mixing=self.mixing[rows, :, order].transpose(0, 2, 1),
            valid=self.valid[rows, order] & (order >= 0),
            power=self.power[rows, order],
            references=self.references[: order.shape[1]],
        )

    def reordered(self, order: Indices) -> Self:
        there = order >= 0
        return replace(
            super().reordered(order),
            mixing=self.mixing[:, :, order],
            valid=self.valid[:, order] & there,
            power=np.where(there, self.power[:, order], 0),
        )


@kernel
def demix(w: Complex, x: Complex) -> Complex:
    """w is (output, microphone, bin), and x is (frame, microphone, bin)."""
    outputs, microphones, bins = w.shape
    y = np.zeros((len(x), outputs, bins), np.complex64)
    for t in range(len(x)):
        for i in range(outputs):
            for m in range(microphones):
                for k in range(bins):
                    y[t, i, k] += w[i, m, k] * x[t, m, k]
    return y


@kernel
def summed_shares(w: Complex, x: Complex, bins: Indices) -> Real:
    """w is (bin, output, microphone), for these bins of x."""
    _, outputs, microphones = w.shape
    shares, p = np.zeros((outputs, x.shape[2])), np.empty((outputs, x.shape[2]))
    for k in range(len(w)):
        total, heard = 1e-100, x[bins[k]]
        for i in range(outputs):
            for t in range(x.shape[2]):
                y = w[k, i, 0] * heard[0, t]
                for m in range(1, microphones):
                    y += w[k, i, m] * heard[m, t]
                p[i, t] = y.real**2 + y.imag**2
                total += p[i, t]
        gain = 1 / total
        for i in range(outputs):
            for t in range(x.shape[2]):
                shares[i, t] += gain * p[i, t]
    return shares
