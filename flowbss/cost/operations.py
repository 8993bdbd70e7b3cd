"""Counts of real operations, and the textbook counts charged for library calls."""

from __future__ import annotations

from functools import cached_property
from typing import Literal, get_args

from ..formula import Formula, Size, log2
from ..shapes import Shape

Kind = Literal["mul", "add", "other", "div"]
Work = Literal["loop", "fused", "array", "fft", "matrix", "solver"]
KINDS: tuple[Kind, ...] = get_args(Kind)
WORKS: tuple[Work, ...] = get_args(Work)


class Ops:
    """Real multiplications, additions, divisions and others.

    `div` is what a processor takes many cycles over: a division, a root or an elementary function (exponential,
    logarithm, sine...), one each. `other` is the quick rest: a comparison, a sign, a rounding.

    `work` says how they are run, which matters to a profile with `speed` figures: in a compiled `loop`, as
    numpy `array` expressions, or inside an `fft`, a `matrix` product or a `solver`. A `fused` loop keeps
    its values in registers, and does eight or more operations for each that it loads or stores.
    """

    def __init__(
        self, mul: Size = 0, add: Size = 0, other: Size = 0, work: Work = "array", *, div: Size = 0
    ) -> None:
        self.counts = {
            (work, kind): Formula.of(count)
            for kind, count in zip(KINDS, (mul, add, other, div), strict=True)
            if (count.terms if isinstance(count, Formula) else count)
        }

    @classmethod
    def _of(cls, counts: dict[tuple[Work, Kind], Formula]) -> Ops:
        ops = cls.__new__(cls)
        ops.counts = counts
        return ops

    def __add__(self, other: Ops) -> Ops:
        counts = dict(self.counts)
        for key, count in other.counts.items():
            counts[key] = count + counts.get(key, 0)
        return Ops._of(counts)

    def __mul__(self, times: Size) -> Ops:
        return Ops._of({key: count * times for key, count in self.counts.items()})

    __rmul__ = __mul__

    def run_as(self, work: Work) -> Ops:
        """The same operations, all as one kind of work."""
        return Ops(self.count("mul"), self.count("add"), self.count("other"), work, div=self.count("div"))

    def count(self, kind: Kind) -> Formula:
        return sum((count for (_, each), count in self.counts.items() if each == kind), Formula.of(0))

    @cached_property
    def total(self) -> Formula:
        return sum(self.counts.values(), Formula.of(0))


COMPLEX_MUL = Ops(mul=4, add=2)
COMPLEX_MAC = Ops(mul=4, add=4)  # multiply and accumulate
COMPLEX_DIV = Ops(mul=6, add=3, div=2)
MODULUS = Ops(mul=2, add=1, div=1)
POWER = Ops(mul=2, add=1)  # re^2 + im^2


def _macs(count: Size, real: bool, work: Work) -> Ops:
    each = 1 if real else 4
    return Ops(mul=each * count, add=each * count, work=work)


def fft(size: Size) -> Ops:
    """A real FFT or its inverse: half of the 5 n log2(n) of a complex radix-2 transform."""
    return Ops(mul=size * log2(size), add=1.5 * size * log2(size), work="fft")


def matmul(rows: Size, inner: Size, columns: Size, real: bool = False) -> Ops:
    """A matrix product: one multiply-accumulate for each row, inner index and column."""
    return _macs(rows * inner * columns, real, "matrix")


def eigh(size: Size, real: bool = False) -> Ops:
    """Eigenvectors by Householder reduction and implicit QL: 13/3 n^3 multiply-accumulates."""
    return _macs(13 / 3 * size**3, real, "solver")


def solve(size: Size, columns: Size, real: bool = False) -> Ops:
    """LU and substitution: n^3 / 3 + n^2 multiply-accumulates a column. An inverse has n columns."""
    return _macs(size**3 / 3 + size**2 * columns, real, "solver")


def qr(rows: Size, columns: Size, real: bool = False) -> Ops:
    """Householder QR with Q formed: 2 (m n^2 - n^3 / 3) multiply-accumulates."""
    return _macs(2 * (rows * columns**2 - columns**3 / 3), real, "solver")


def svd(rows: Size, columns: Size, real: bool = False) -> Ops:
    """A thin SVD of m >= n rows: 3 m n^2 + 10 n^3 multiply-accumulates."""
    return _macs(3 * rows * columns**2 + 10 * columns**3, real, "solver")


def pinv(rows: Size, columns: Size, real: bool = False) -> Ops:
    """A pseudo-inverse: the SVD and one product."""
    return svd(rows, columns, real) + matmul(rows, columns, columns, real)


def demixing(spectra: Shape, out: Shape) -> Ops:
    """What `Demixing.of` executes."""
    each = matmul(out.outputs, spectra.channels, spectra.frames) + pinv(out.microphones, out.outputs)
    each += out.outputs * (spectra.frames * (POWER + Ops(add=1)) + Ops(other=1, div=1))
    each += out.outputs * spectra.channels * Ops(other=1)
    if "whitened" in spectra.facts:
        each += matmul(out.outputs, spectra.channels, out.microphones)
    return out.bins * each


def sort(size: Size) -> Ops:
    """A sort, median or quantile: n log2(n) comparisons."""
    return Ops(other=size * log2(size))


def linkage(points: Size) -> Ops:
    """Ward's linkage by nearest-neighbour chains: 3 n^2 comparisons and n^2 / 2 Lance-Williams updates."""
    return Ops(mul=4.5 * points**2, add=3 * points**2, other=3 * points**2, div=points**2)


def assignment(rows: Size, columns: Size) -> Ops:
    """The Hungarian method on m <= n: m^2 n additions and as many comparisons."""
    return Ops(add=rows**2 * columns, other=rows**2 * columns, work="solver")
