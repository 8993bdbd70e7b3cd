from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import output_powers, output_powers_cost, require_two
from ..linalg.vectors import squared
from ..statistics.contrast import TOP, Contrast
from ..statistics.noise import Noise
from .decay import decay_per_frame, fade

NEIGHBOURS = (8, 64)  # bins; nearer ones share their noise through the window
SLOWEST_ECHO_DECAY = (
    24.0  # dB a second, as in a room of 2.5 s: no ordinary room's echoes stay above this trace
)
ECHO_LEVEL = 0.7  # of the other output's fading trace: what stays below this may be its echo
QUIETEST = 10  # one frame in this many is taken to hold only steady noise
WEAK_NOISE = 0.8  # how far noise in a bin's weak dimension discounts its direction; in the strong one, wholly

# The least evidence for two talkers. These thresholds are empirical.
OWN_IF_ASKED = 0.02  # the share of each output that is its own, when the user has said that there are two
OWN = 0.045  # and when not: more, since a lone talker's echoes leave a little unexplained
OWN_PER_NOISE = 0.06  # added for each unit of the noise level, since noise rises above the trace by chance
AGREEMENT = 0.25  # between the two estimates of the contrast, which one talker in noise leaves unrelated
STEADINESS_PER_NOISE = 0.175  # for each unit of the noise level: in quiet, the outputs' own shares decide


class PairCounter(fb.Node):
    """Source counting for two microphones: one talker or two. A lone talker is passed through whole.

    ICA splits even one talker, into their direct sound and their echoes or the noise. Echoes never rise
    above the fading trace of the other output, while each of two talkers at times does. And the parts of one
    talker in noise have no sides, so the two estimates of the contrast disagree, or the direction between the
    outputs jumps from bin to bin. If two talkers were asked for, only plain echoes count as one talker, and
    the second output is then silent.
    """

    type = "counter.pair"
    equation = (
        r"\min_i \sum_l \max(0, \, e_i - 0.7 \, \mathrm{trace}(e_j) - \mathrm{floor}_i) \, / \sum_l e_i"
    )

    counts: bool = Field(
        True, description="If false and no number is given, both outputs stay, for a later node to judge."
    )

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned", "complete"))],
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
        selection: fb.Selection,
        noise: Noise,
        contrast: Contrast,
    ) -> fb.Demixing:
        grid, given = demixing.grid, demixing.grid.context.sources
        rows = grid.locate(selection.grid)
        # At both microphones, each at its own gain: a talker may be close to one.
        heard = squared(demixing.mixing[rows])
        gains = (heard * demixing.power[rows, None]).sum(axis=(0, 2)) + 1e-100
        reach = np.sqrt((heard * (gains.max() / gains)[:, None]).sum(axis=1))
        p = output_powers(demixing.matrices[rows] * reach[:, :, None], spectra.at(selection).data)
        envelopes = (p * (1 / (p.sum(axis=(1, 2), keepdims=True) + 1e-30))).sum(axis=0)
        own = independence(envelopes, decay_per_frame(grid, SLOWEST_ECHO_DECAY))
        sided = (
            contrast.agreement >= AGREEMENT
            and steadiness(demixing, noise) >= STEADINESS_PER_NOISE * noise.level
        )
        counted = not given and (not self.counts or (sided and own >= OWN + OWN_PER_NOISE * noise.level))
        if counted or (given == 2 and own >= OWN_IF_ASKED):
            return demixing
        return fb.Demixing.passing(grid, given or 1)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        require_two(demixing, "outputs")
        return demixing

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, spectra: fb.Shape, selection: fb.Shape) -> fb.Ops:
        bins, frames = selection.bins, spectra.frames
        each_output = frames * fb.Ops(mul=2, add=4, other=2) + fb.ops.sort(frames)
        return (
            output_powers_cost(bins, 2, spectra)
            + bins * (frames * fb.Ops(2, 4) + fb.Ops(24, 12, div=3))
            + 2 * each_output
            + spectra.bins * fb.Ops(mul=17, add=12, other=1, div=2)
        )

    def workspace(self, spectra: fb.Shape, selection: fb.Shape) -> fb.Size:
        return 2 * selection.bins * spectra.frames

    def picture(
        self,
        figure: Any,
        demixing: fb.Demixing,
        spectra: fb.Spectra,
        selection: fb.Selection,
        out: fb.Demixing,
    ) -> str:
        axes, rows = figure.subplots(), demixing.grid.locate(selection.grid)
        p = output_powers(
            demixing.matrices[rows] * demixing.mixing[rows, 0, :, None], spectra.at(selection).data
        ).sum(axis=0)
        axes.plot(10 * np.log10(p.T / (p.max() + 1e-30) + 1e-5), lw=1.2, label=["Output 1", "Output 2"])
        axes.set(xlabel="Frame of the excerpt", ylabel="Level, dB")
        figure.legend(loc="outside upper center", ncols=2)
        count = "two talkers" if out.valid.any(axis=0).sum() == 2 else "one talker"
        return f"Two talkers take turns at being the louder output, while an echo only trails the other. This counts as {count}."


def independence(envelopes: fb.Real, fall: float) -> float:
    """The smaller of the outputs' shares of energy that neither the other's echo nor steady noise explains."""
    floor = np.sort(envelopes, axis=1)[:, envelopes.shape[1] // QUIETEST, None]
    traces = envelopes.copy()
    fade(traces[0], fall)
    fade(traces[1], fall)
    excess = np.maximum(envelopes - ECHO_LEVEL * traces[::-1] - floor, 0)
    return float((excess.sum(axis=1) / (envelopes.sum(axis=1) + 1e-30)).min())


def steadiness(demixing: fb.Demixing, noise: Noise) -> float:
    """How well the difference of the outputs' directions in a bin predicts that in the bins above."""
    used = np.flatnonzero(demixing.grid.hertz <= TOP)
    cross = demixing.mixing[used, 1] * demixing.mixing[used, 0].conj()
    shares = noise.shares[demixing.grid.bins[used]]
    turn = (
        np.sin(np.angle(cross[:, 0] * cross[:, 1].conj()))
        * (1 - shares[:, 0])
        * (1 - WEAK_NOISE * shares[:, 1])
    )
    near, far = NEIGHBOURS
    sums = np.cumsum(np.concatenate([turn, np.zeros(far)]))
    return float(
        abs(turn @ (sums[far:] - sums[near : len(turn) + near])) / ((far - near) * (turn @ turn) + 1e-30)
    )
