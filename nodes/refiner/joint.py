from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.batches import batches
from ..linalg.vectors import squared
from ..selector.limits import bins_up_to
from ..statistics.weighted import LOADING
from .components import (
    first_rows,
    first_rows_cost,
    iterative_projection,
    iterative_projection_cost,
    masked_powers,
    nmf_step,
)

BATCH = 1 << 18  # values of components that are refined at a time, so that they stay in the cache
SPARE = 2  # components beyond the talkers, however many those are
MIX_STEPS = 2  # updates of G in a round, which are cheap beside one of Q
LEAK = 0.01  # of another talker's power (-20 dB), which a talker's component is first taken to hold
FLOOR = 1e-4  # of a talker's mean power (-40 dB): they are never taken to be quieter


class JointRefiner(fb.Node):
    """Joint-diagonalisation refinement, our own use of FastMNMF's model: improves finished filters in long frames.

    It uses the dimensions that the filters left unused. The rows Q turn the microphones into components whose powers
    are each a mix G of the talkers' powers v. Some hold one talker, and the rest hold echoes of all. Each round takes
    v from the outputs, fits G and Q to it, and shares the components out by a Wiener filter. The plain filter nearest
    to that gives the next outputs.

    A bin's v comes from the bins beside it alone. From its own outputs it would only confirm their mistakes.
    With a lone talker, or too few frames, the filters pass as they are.
    """

    type = "refiner"
    equation = (
        r"\sigma_m = \sum_i g_{mi} v_i, \quad"
        r" \mathbf{q}_m^H \propto \left(\mathbf{Q} \, E_l[\mathbf{x} \mathbf{x}^H / \sigma_m]\right)^{-1} \mathbf{e}_m, \quad"
        r" \mathbf{w}_i = E_l\left[\sum_m (\mathbf{Q}^{-1})_{1m} \frac{g_{mi} v_i}{\sigma_m} \,"
        r" \mathbf{q}_m \mathbf{x} \, \mathbf{x}^H\right] \mathbf{R}^{-1}"
    )

    rounds: int = Field(8, ge=0, le=100, description="With 0, the filters pass as they are.")
    order: int = Field(8, ge=2, le=64, description="The most components, or else two more than the talkers.")
    band: float = Field(4000, ge=100, description="Bins up to this many Hz are refined.")
    neighbours: int = Field(4, ge=1, le=100, description="Bins on each side that give a bin's powers.")
    decay: float = Field(
        0.2, ge=0, lt=1, description="The part of a talker's power that lasts a frame longer."
    )
    frames_needed: float = Field(10, ge=1, description="For each component. With fewer, nothing is refined.")

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned", "scaled", "complete"))],
        spectra: Annotated[fb.Spectra, fb.Port(whitened=False)],
    ) -> fb.Demixing:
        (_, talkers, mics), frames = demixing.matrices.shape, spectra.data.shape[2]
        order = min(mics, max(self.order, talkers + SPARE))
        separable = 1 < demixing.talkers == talkers <= mics
        if not self.rounds or not separable or frames < self.frames_needed * order:
            return demixing
        top = int(np.searchsorted(demixing.grid.hertz, self.band, side="right"))
        matrices, parts = demixing.used, batches(top, max(1, BATCH // (order * frames)))

        def start(bins: slice) -> Model:
            return Model.start(
                matrices[bins], np.ascontiguousarray(spectra.data[bins]), demixing.references, order
            )

        def improve(powers: fb.Real, fit_mix: bool, number: int) -> None:
            bins = parts[number]
            v = from_neighbours(powers, bins.start, bins.stop, self.neighbours, self.decay)
            models[number].improve(v, fit_mix)

        models = list(fb.side_by_side(start, parts))
        for done in range(self.rounds):
            powers = np.concatenate(list(fb.side_by_side(Model.output_powers, models)))
            list(fb.side_by_side(partial(improve, powers, done > 0), range(len(parts))))
        matrices[:top] = np.concatenate([model.filters() for model in models])
        return replace(demixing, matrices=matrices)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing

    def _sizes(self, demixing: fb.Shape, spectra: fb.Shape) -> tuple[fb.Size, fb.Size]:
        """The components, and the bins that are refined."""
        n = demixing.outputs
        order = fb.symbol(
            "N_C", "components", fb.minimum(spectra.channels, fb.maximum(self.order, n + SPARE))
        )
        if not self.rounds:
            return order, 0
        enough = 1 - fb.switch(self.frames_needed * order - spectra.frames)
        bins = fb.symbol("N_R", "bins refined", bins_up_to(self.band, spectra))
        return order, fb.switch(n - 1) * enough * bins

    def cost(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        (order, bins), rounds = self._sizes(demixing, spectra), self.parameter("rounds", "N_I")
        n, mics, frames = demixing.outputs, spectra.channels, spectra.frames
        start = first_rows_cost(n, order, mics, frames) + fb.ops.solve(order, order)
        start += fb.ops.matmul(order, mics, frames + order + n) + fb.ops.matmul(n, order, order)
        mix = fb.ops.matmul(order, n, frames, real=True)
        step = 2 * mix + order * frames * fb.Ops(mul=2, div=1)  # of `nmf_step`
        powers = n * frames * fb.Ops(mul=6, add=6 + 2 * self.neighbours, div=1)
        share = fb.ops.matmul(order + 3 * n, order, frames) + 2 * mix + step
        share += 2 * fb.ops.matmul(n, order, order)
        share += frames * (order * fb.Ops(mul=4, add=1, div=1) + n * fb.Ops(mul=4, add=1, div=2))
        each = powers + iterative_projection_cost(order, frames) + share
        return bins * (start + rounds * each + (rounds - 1) * MIX_STEPS * (mix + step))

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        order, bins = self._sizes(demixing, spectra)
        return bins * (2 * order**3 + spectra.frames * (12 * order + 4 * demixing.outputs))

    def picture(
        self, figure: Any, demixing: fb.Demixing, spectra: fb.Spectra, out: fb.Demixing
    ) -> str | None:
        if out is demixing:
            return None
        axes, shown = figure.subplots(), out.grid.hertz <= self.band
        for label, each in (("Before", demixing), ("After", out)):
            power = squared(each.used[shown] @ spectra.data[shown])
            others = 1 - power.max(axis=1).sum(axis=1) / (power.sum(axis=(1, 2)) + 1e-100)
            smooth = fb.library("scipy.ndimage").uniform_filter1d(others, 1 + len(others) // 40)
            axes.plot(out.grid.hertz[shown] / 1000, 100 * smooth, label=label)
        axes.set(xlabel="Frequency, kHz", ylabel="Overlap, %")
        figure.legend(loc="outside upper center", ncols=2)
        return (
            "The part of the power that is not in the loudest output of its point. "
            "Talkers seldom share a point, so it falls as leakage is removed."
        )


@dataclass
class Model:
    """What is known of some bins, for components z whose first are the talkers."""

    rows: fb.Complex  # from the microphones to z
    z: fb.Complex
    inverse: fb.Complex  # of z z^H
    level: fb.Real  # of each bin: with it taken out, single precision holds a bin however faint it is
    mixing: fb.Complex  # from z to each talker's microphone
    q: fb.Complex
    a: fb.Complex  # the inverse of Q
    g: fb.Real
    w: fb.Complex  # from z to the talkers
    power: fb.Real  # of Q z

    @classmethod
    def start(cls, filters: fb.Complex, x: fb.Complex, references: tuple[int, ...], order: int) -> Self:
        (bins, talkers, _), frames = filters.shape, x.shape[2]
        rows, heard = first_rows(filters, x, order)
        inverse = np.linalg.inv(rows @ heard + LOADING * np.eye(order))
        mixing = heard[:, list(references)] @ inverse
        level = np.sqrt(squared(mixing).sum(axis=(1, 2), keepdims=True)) + 1e-100
        z, mixing = narrow(rows) @ x, mixing * (1 / level)
        q, w = np.tile(np.eye(order, dtype=complex), (bins, 1, 1)), narrow(mixing * np.eye(talkers, order))
        g = np.full((bins, order, talkers), 1 / talkers, np.float32)
        g[:, :talkers] = np.eye(talkers) + LEAK
        return cls(rows, z, narrow(inverse * (1 / frames)), level, mixing, q, q.copy(), g, w, squared(z))

    def output_powers(self) -> fb.Real:
        return masked_powers(self.w @ self.z)

    def improve(self, v: fb.Real, fit_mix: bool) -> None:
        """One round, given the talkers' powers."""
        g, z = self.g, self.z
        for _ in range(MIX_STEPS if fit_mix else 0):
            g = nmf_step(g.mT, v.mT, self.power.mT, (g @ v).mT).mT
        variance = g @ v
        iterative_projection(self.q, self.a, z, variance)
        u = narrow(self.q) @ z
        self.g, self.power = g, squared(u)
        v = np.sqrt(v * nmf_step(v, g, self.power, variance))
        gains = narrow(self.mixing @ self.a) * g.mT
        wiener = v * (gains @ (u * (1 / (g @ v))))
        self.w = (wiener.conj() @ z.mT).conj() @ self.inverse

    def filters(self) -> fb.Complex:
        """Each talker's row for the microphones."""
        return np.asarray((self.w * self.level) @ self.rows)


def narrow(a: fb.Complex) -> fb.Complex:
    return a.astype(np.complex64)


@fb.kernel
def from_neighbours(power: fb.Real, start: int, stop: int, reach: int, decay: float) -> fb.Real:
    """For these bins, the mean power of those on both sides but not their own, with a tail for the echoes."""
    bins, talkers, frames = power.shape
    v = np.empty((stop - start, talkers, frames), np.float32)
    for k in range(start, stop):
        first, last = max(0, k - reach), min(bins, k + reach + 1)
        scale = 1 / max(1, last - first - 1)
        for i in range(talkers):
            row = v[k - start, i]
            for t in range(frames):
                row[t] = 0
            for other in range(first, last):
                if other != k:
                    beside = power[other, i]
                    for t in range(frames):
                        row[t] += beside[t]
            held = 0.0
            for t in range(frames):
                held = decay * held + scale * row[t]
                row[t] = held + FLOOR
    return v
