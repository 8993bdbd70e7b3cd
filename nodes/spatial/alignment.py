from dataclasses import replace

import numpy as np
from pydantic import Field

import flowbss as fb

from .shares import SYLLABLE, Shares


class ShareAligner(fb.Node):
    """Permutation alignment by the correlation of posterior sequences (Sawada, Araki and Makino, 2011).

    A talker's shares move together across bins. Each bin takes the order that best matches the sum over all bins,
    and the sum is taken again. That can settle with two talkers swapped in half of the band, so it starts from
    several bins, and the start that ends with the strongest sum wins.

    Bins that are octaves apart have little in common. With `local`, a last sweep goes outward from the bin that
    matches best, and matches each bin to those just before it.
    """

    type = "permuter.shares"
    equation = r"\Pi_k = \arg\max_\Pi \sum_n \mathrm{corr}(\gamma_{\Pi(n)}(k), \, c_n), \quad c_n = \sum_k \gamma_{\Pi_k(n)}(k)"

    starts: int = Field(6, ge=1, le=100, description="Bins to start from, evenly spaced.")
    iterations: int = Field(6, ge=1, le=100, description="Rounds from each start.")
    local: bool = Field(False, description="Also align neighbouring bins, which a wide band needs.")

    def run(self, shares: Shares) -> Shares:
        hertz = shares.grid.hertz if self.local else None
        return replace(shares, data=align(shares.data, self.starts, self.iterations, hertz), notes=())

    def plan(self, shares: fb.Shape) -> fb.Shape:
        return shares.but(iterations=self.parameter("iterations", "N_I")).given("aligned")

    def cost(self, out: fb.Shape) -> fb.Ops:
        each_bin = align_cost(out.outputs, out.frames, self.starts * out.iterations + int(self.local))
        if self.local:
            each_bin += (out.outputs * out.frames * fb.Ops(mul=2, add=2) + fb.Ops(div=1)).run_as("loop")
        return out.bins * each_bin

    def workspace(self, out: fb.Shape) -> fb.Size:
        return (out.bins + 1) * out.outputs * out.frames


def align(shares: fb.Real, starts: int, rounds: int, hertz: fb.Real | None = None) -> fb.Real:
    """The shares (bin, talker, frame), with the talkers in one order. With `hertz`, neighbours are aligned too."""
    centred = shares - shares.mean(axis=2, keepdims=True)
    courses = centred * (np.vecdot(centred, centred)[:, :, None] + np.float32(1e-12)) ** -0.5
    tries = [settle(courses, (2 * n + 1) * len(shares) // (2 * starts), rounds) for n in range(starts)]
    orders, centres = tries[np.argmax([np.vdot(centres, centres) for _, centres in tries])]
    if hertz is not None:
        ordered = courses[np.arange(len(shares))[:, None], orders]
        best = int(np.argmax(np.vecdot(ordered, centres).sum(axis=1)))
        for step in (1, -1):
            follow(courses, hertz, centres * np.float32(1 / len(shares)), best, step, orders)
    return np.asarray(shares[np.arange(len(shares))[:, None], orders])


def align_cost(talkers: fb.Size, frames: fb.Size, rounds: fb.Size) -> fb.Ops:
    """For a bin, over the rounds of all starts."""
    swaps = talkers**2 * (talkers - 1) / 2 * fb.Ops(add=2, other=1)
    each_round = talkers * frames * fb.Ops(mul=talkers, add=talkers + 1) + swaps
    return (rounds * each_round).run_as("loop") + talkers * (frames * fb.Ops(mul=2, add=3) + fb.Ops(div=2))


@fb.kernel
def settle(courses: fb.Real, first: int, rounds: int) -> tuple[fb.Indices, fb.Real]:
    """Each bin's order and the sum over the bins, starting from the order of bin `first`."""
    bins, talkers, frames = courses.shape
    orders, likeness = np.empty((bins, talkers), np.intp), np.empty((talkers, talkers), np.float32)
    centres = courses[first].copy()
    for _ in range(rounds):
        sums = np.zeros_like(centres)
        for k in range(bins):
            correlate(courses[k], centres, likeness)
            assign(likeness, orders[k])
            for n in range(talkers):
                course = courses[k, orders[k, n]]
                for t in range(frames):
                    sums[n, t] += course[t]
        centres = sums
    return orders, centres


@fb.kernel
def follow(
    courses: fb.Real, hertz: fb.Real, centres: fb.Real, first: int, step: int, orders: fb.Indices
) -> None:
    """Renew the orders from bin `first` to one end. The centres move along, and forget over a syllable's width."""
    bins, talkers, frames = courses.shape
    likeness = np.empty((talkers, talkers), np.float32)
    for k in range(first + step, bins if step > 0 else -1, step):
        gain = np.float32(min(1.0, abs(hertz[k] - hertz[k - step]) / SYLLABLE))
        for n in range(talkers):
            course = courses[k - step, orders[k - step, n]]
            for t in range(frames):
                centres[n, t] += gain * (course[t] - centres[n, t])
        correlate(courses[k], centres, likeness)
        assign(likeness, orders[k])


@fb.kernel
def correlate(courses: fb.Real, centres: fb.Real, likeness: fb.Real) -> None:
    for own in range(len(courses)):
        for n in range(len(centres)):
            total = np.float32(0)
            for t in range(courses.shape[1]):
                total += courses[own, t] * centres[n, t]
            likeness[own, n] = total


@fb.kernel
def assign(likeness: fb.Real, order: fb.Indices) -> None:
    """Swap any two talkers if that raises the total likeness, in as many sweeps as there are talkers."""
    talkers = len(order)
    for n in range(talkers):
        order[n] = n
    for _ in range(talkers):
        for i in range(talkers):
            for j in range(i):
                a, b = order[i], order[j]
                if likeness[b, i] + likeness[a, j] > likeness[a, i] + likeness[b, j]:
                    order[i], order[j] = b, a
