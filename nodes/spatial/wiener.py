from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg import packed
from ..linalg.packed import invert, outer, pack, split, times, transform
from .shares import DOUBT, syllable
from .talkers import Talkers, require_every_bin

ROUNDING = 1e-9  # of a covariance's trace: added in every direction, so that copied channels can be whitened
LOADING = 1e-3  # of all talkers' covariance: added to each one's, which keeps single precision enough
SILENCE = np.float32(1e-30)  # a power that stands in for none


@dataclass(frozen=True, eq=False)
class PointFilters(fb.Separator):
    """A Wiener filter for every point, from the talkers' covariances and their powers around that point."""

    references: tuple[int, ...]
    whitening: fb.Real  # V, (real or imaginary, channel, microphone, bin)
    covariances: fb.Real  # V R V^H, packed: (talker, channel, channel, bin)
    heard: fb.Real  # the first row of R V^H, (real or imaginary, talker, channel, bin)
    updates: int

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.bins * shape.microphones * ((2 + shape.outputs) * shape.microphones + 2 * shape.outputs)

    @property
    def reach(self) -> tuple[int, int]:
        return self.updates, self.updates

    def picture(self, figure: Any) -> str:
        heard, whitening = (each[0] + 1j * each[1] for each in (self.heard, self.whitening))
        gains = abs((heard * whitening[:, 0]).sum(axis=1))  # the first entry of R_n (sum of R)^-1
        axes = figure.subplots()
        for number, gain in enumerate(gains[:8], 1):
            axes.plot(self.grid.hertz / 1000, gain, ".", ms=1.5, ls="", label=str(number))
        axes.set(xlabel="Frequency, kHz", ylabel="Gain", ylim=(0, None))
        figure.legend(loc="outside upper center", ncols=8, markerscale=6)
        return (
            "The gain from the first microphone to each talker's output while all are taken to be equally loud. "
            "Each point's filter starts there, and then leans to whoever is loud in that point."
        )

    def filter(self, mixture: fb.Complex, first: int) -> fb.Filter:
        z = whiten(self.whitening, mixture)
        powers = np.ones((len(z), len(self.covariances), z.shape[3]), np.float32)
        for _ in range(self.updates):
            update(self.covariances, z, powers)
            smooth(powers, syllable(self.grid))

        def separate(x: fb.Complex) -> fb.Complex:
            return extract(
                self.covariances, self.heard, powers, z if x is mixture else whiten(self.whitening, x)
            )

        return separate


class Wiener(fb.Node):
    """Time-varying multichannel Wiener filter with full-rank spatial covariances.

    No fixed matrix can cancel more talkers than there are microphones. But few of them are loud at any one point,
    so each point gets its own filter. Their powers start equal, and each update makes the point more likely.
    After each, they are smoothed over the neighbouring bins and frames, and drawn toward whoever is loud in the 670 Hz
    around. The outputs sum to the first microphone.

    The covariances of three talkers cannot be diagonalised jointly. Treating them as if they could costs 1 to 3 dB
    at two microphones, so this filter inverts their sum in every point.
    """

    type = "wiener"
    equation = r"\mathbf{y}_n = v_n \mathbf{R}_n \mathbf{u}, \quad \mathbf{u} = \mathbf{\Sigma}^{-1} \mathbf{x}, \quad \mathbf{\Sigma} = \sum_n v_n \mathbf{R}_n, \quad v_n \leftarrow v_n \frac{\mathbf{u}^H \mathbf{R}_n \mathbf{u}}{\mathrm{tr}(\mathbf{\Sigma}^{-1} \mathbf{R}_n)}"

    updates: int = Field(
        4, ge=1, le=50, description="Of each point's powers. Each looks a frame further ahead."
    )

    def run(self, talkers: Annotated[Talkers, fb.Port(needs=("aligned",))]) -> PointFilters:
        r = talkers.covariances + ROUNDING * np.eye(talkers.covariances.shape[2])
        total = r.sum(axis=1)
        v = np.linalg.inv(np.linalg.cholesky(total))
        heard = (r + LOADING * total[:, None]) @ v.conj().transpose(0, 2, 1)[:, None]
        covariances = pack(v[:, None] @ heard)
        return PointFilters(
            talkers.grid, (0,) * r.shape[1], parts(v), covariances, parts(heard[:, :, 0]), self.updates
        )

    def plan(self, talkers: fb.Shape) -> fb.Shape:
        require_every_bin(talkers)
        m, n = talkers.channels, talkers.outputs
        smoothing = n * fb.Ops(mul=3, add=10, other=1, div=2)
        each_point = m**2 * fb.ops.COMPLEX_MAC + extract_cost(m, n, n)
        each_point += self.updates * (update_cost(m, n) + smoothing)
        reach = (self.updates, self.updates)
        return talkers.given("scaled", "complete", filter=talkers.bins * each_point, reach=reach)

    def cost(self, talkers: fb.Shape) -> fb.Ops:
        m, n = talkers.channels, talkers.outputs
        root = 0.5 * fb.ops.solve(m, 0) + fb.ops.solve(m, m)
        return talkers.bins * (root + 2 * n * fb.ops.matmul(m, m, m) + m**2 * fb.Ops(mul=2, add=5 * n - 2))

    def workspace(self, talkers: fb.Shape) -> fb.Size:
        return 4 * talkers.outputs * talkers.channels**2


def parts(matrices: fb.Complex) -> fb.Real:
    """(bin, row, column) to (real or imaginary, row, column, bin)."""
    return np.ascontiguousarray(np.stack([matrices.real, matrices.imag]).transpose(0, 2, 3, 1), np.float32)


@fb.kernel
def whiten(v: fb.Real, x: fb.Complex) -> fb.Real:
    frames, size, bins = x.shape
    z, one = np.empty((frames, 2, size, bins), np.float32), np.empty((2, size, bins), np.float32)
    for t in range(frames):
        split(x[t], one)
        transform(v, one, z[t])
    return z


@fb.kernel
def solve(r: fb.Real, powers: fb.Real, z: fb.Real, shares: fb.Real, inverse: fb.Real, u: fb.Real) -> None:
    """One frame's inverse of Sigma, and u. Only the powers' shares matter, and those cannot overflow."""
    talkers, size, _, bins = r.shape
    total, pivots = np.zeros(bins, np.float32), np.empty((size, bins), np.float32)
    for n in range(talkers):
        for k in range(bins):
            shares[n, k] = powers[n, k] + SILENCE
            total[k] += shares[n, k]
    for k in range(bins):
        total[k] = np.float32(1) / total[k]
    inverse.fill(0)
    for n in range(talkers):
        for k in range(bins):
            shares[n, k] *= total[k]
        for i in range(size):
            for j in range(size):
                for k in range(bins):
                    inverse[i, j, k] += shares[n, k] * r[n, i, j, k]
    invert(inverse, pivots, u)
    times(inverse, z, u)


def solve_cost(size: fb.Size, talkers: fb.Size) -> fb.Ops:
    """For a point, as the costs below."""
    mixing = talkers * fb.Ops(mul=1 + size**2, add=2 + size**2) + fb.Ops(div=1)
    return mixing + packed.invert_cost(size) + packed.times_cost(size)


@fb.kernel
def update(r: fb.Real, z: fb.Real, powers: fb.Real) -> None:
    """One update of the powers (frame, talker, bin), in place."""
    talkers, size, _, bins = r.shape
    shares, u = np.empty((talkers, bins), np.float32), np.empty((2, size, bins), np.float32)
    inverse, f = np.empty((size, size, bins), np.float32), np.empty((size, size, bins), np.float32)
    found, expected = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(len(z)):
        solve(r, powers[t], z[t], shares, inverse, u)
        outer(u, f)
        for n in range(talkers):
            found.fill(0)
            expected.fill(0)
            for i in range(size):
                for j in range(size):
                    twice = np.float32(1 if i == j else 2)
                    for k in range(bins):
                        entry = twice * r[n, i, j, k]
                        found[k] += entry * f[i, j, k]
                        expected[k] += entry * inverse[i, j, k]
            for k in range(bins):
                powers[t, n, k] = abs(shares[n, k] * found[k] / expected[k])


def update_cost(size: fb.Size, talkers: fb.Size) -> fb.Ops:
    each = size**2 * fb.Ops(mul=3, add=2) + fb.Ops(mul=2, div=1)
    return solve_cost(size, talkers) + packed.outer_cost(size) + talkers * each


@fb.kernel
def smooth(powers: fb.Real, width: int) -> None:
    """Blur the amplitudes over 3 frames by 3 bins, and favour the talkers who are loud within `width` bins."""
    frames, talkers, bins = powers.shape
    amplitudes = np.sqrt(powers)
    row, total = np.empty(bins + 2, np.float32), np.empty(bins, np.float32)
    sums = np.zeros(bins + 2 * width + 1, np.float32)  # of the shares below a bin, with both ends held
    below, above, mean = sums[:bins], sums[2 * width + 1 :], np.float32(1 / (2 * width + 1))
    for t in range(frames):
        total.fill(SILENCE)
        for n in range(talkers):
            before, now, after = (
                amplitudes[max(t - 1, 0), n],
                amplitudes[t, n],
                amplitudes[min(t + 1, frames - 1), n],
            )
            for k in range(bins):
                row[k + 1] = before[k] + now[k] + now[k] + after[k]
            row[0], row[bins + 1] = row[1], row[bins]
            for k in range(bins):
                blurred = row[k] + row[k + 1] + row[k + 1] + row[k + 2]
                powers[t, n, k] = blurred * blurred
                total[k] += powers[t, n, k]
        for n in range(talkers):
            for k in range(bins):
                row[k] = powers[t, n, k] / total[k]
            running, inner = np.float32(0), sums[width + 1 :]
            for k in range(bins):
                running += row[k]
                inner[k] = running
            inner[bins:].fill(running)
            for k in range(bins):
                powers[t, n, k] *= np.sqrt(mean * (above[k] - below[k]) + DOUBT)


@fb.kernel
def extract(r: fb.Real, heard: fb.Real, powers: fb.Real, z: fb.Real) -> fb.Complex:
    """(frame, output, bin). `heard` has a row for each of the first talkers: those that are put out."""
    (talkers, size, _, bins), outputs = r.shape, heard.shape[1]
    shares, u = np.empty((talkers, bins), np.float32), np.empty((2, size, bins), np.float32)
    inverse, one = np.empty((size, size, bins), np.float32), np.empty((2, outputs, bins), np.float32)
    y = np.empty((len(z), outputs, 2 * bins), np.float32)
    for t in range(len(z)):
        solve(r, powers[t], z[t], shares, inverse, u)
        transform(heard, u, one)
        for n in range(outputs):
            for k in range(bins):
                y[t, n, 2 * k], y[t, n, 2 * k + 1] = shares[n, k] * one[0, n, k], shares[n, k] * one[1, n, k]
    return y.view(np.complex64)


def extract_cost(size: fb.Size, talkers: fb.Size, outputs: fb.Size) -> fb.Ops:
    return solve_cost(size, talkers) + outputs * (size * fb.ops.COMPLEX_MAC + fb.Ops(mul=2))
