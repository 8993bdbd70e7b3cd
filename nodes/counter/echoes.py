from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import flowbss as fb

from ..permuter.adoption import as_tracks, as_tracks_cost, as_tracks_workspace
from ..permuter.tracks import Tracks, follow, likeness, likeness_cost, sweep_cost
from .clues import clues, clues_cost, spread, spread_cost

SWEEPS = 2
# A logistic regression on the logarithms of the clues, which tests/benchmarks/fit_counter.py fits, with the bars,
# in frames of 64 and 128 ms. The clues overlap, so the other weights correct the novelty and mean little alone.
BIAS = 4.58
WEIGHTS = {
    "novelty": 3.67,
    "agreement": -1.42,
    "unison": -1.04,
    "repetition": -0.81,
    "sparsity": 1.34,
    "share": 1.24,
    "confidence": 1.66,
    "spatial": 0.95,
    "temporal": -16.49,
    "frames": 1.89,
}
# The log odds asked of a second talker, a third and so on. To cut a lone talker in two is the worst mistake.
BARS = (2.5, -1.0, -1.0, -0.5, -0.5, -1.0)
FAINT = 0.005  # of the strongest track's share: a fainter one holds only rounding errors, however like speech
LONE = 1e-3  # with less spread, all sound comes from one place, and ICA has only cut it in pieces


class EchoCounter(fb.Node):
    """Source counting by logistic regression: it keeps the tracks that are talkers, and drops echoes and noise.

    With more microphones than talkers, ICA spends its spare outputs on reverberation and noise. An echo rises
    and falls as a stronger track has just done, and noise does so differently in every bin. Only a talker has
    novelty: an envelope that the stronger tracks do not explain, and that many bins share. This and a few lesser
    features c, such as a track's share of the power, give its odds of being a talker. If the number of talkers is
    given, that many are kept, those of the best odds.

    It takes the outputs of any permuter as tracks, and leaves their alignment as it is. Only those of
    `permuter.tracking` are followed again, once the echoes are gone.
    """

    type = "counter.echoes"
    equation = (
        r"\log \mathrm{odds}_j = b + \textstyle\sum_n w_n \log c_{nj}, \quad"
        r" c_{1j} = E_{k \ne k'}[\mathbf{r}_j^T(k) \, \mathbf{r}_j(k')], \quad"
        r" r_j(k,l) = e_j(k,l) - \sum_{i<j,d} \beta_{jid} \, e_i(k,l-d)"
    )

    odds: float = Field(1, gt=0, description="Scales the odds that a track must reach. Lower finds more.")

    former_ports: ClassVar = {"tracks": "demixing"}

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))],
        spectra: Annotated[fb.Spectra | None, fb.Port(default="subspace or excerpt")] = None,
    ) -> Tracks:
        tracks = as_tracks(demixing, spectra)
        odds = log_odds(clues(tracks), BIAS, WEIGHTS)
        ranked = np.argsort(-odds, kind="stable")
        counted = 1 if spread(tracks) < LONE else count(odds - np.log(self.odds), BARS)
        talkers = tracks.grid.context.sources or counted
        bins = np.arange(len(tracks.valid))
        start = np.tile(ranked[:talkers], (len(bins), 1))
        kept = tracks.take(start)
        if tracks is not demixing:
            return kept
        # The dropped tracks may have held a talker's component in some bins.
        scores = np.array([kept.spatial, kept.temporal])
        members, scores = follow(tracks.grid, likeness(tracks), start, scores, np.tile(bins[::-1], SWEEPS))
        return replace(tracks.take(members), spatial=scores[0], temporal=scores[1])

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing.but(outputs=fb.minimum(demixing.sources, demixing.outputs)).given("tracked")

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, demixing: fb.Shape, out: fb.Shape) -> fb.Ops:
        again = likeness_cost(demixing) + SWEEPS * sweep_cost(demixing.bins, out.outputs, demixing.outputs)
        following = again if "tracked" in demixing.facts else as_tracks_cost(demixing)
        return clues_cost(demixing) + spread_cost(demixing) + following

    def workspace(self, demixing: fb.Shape) -> fb.Size:
        points = demixing.bins * demixing.outputs
        following = 2 * points**2 if "tracked" in demixing.facts else as_tracks_workspace(demixing)
        return following + 8 * points * demixing.frames

    def picture(self, figure: Any, demixing: fb.Demixing, spectra: fb.Spectra | None, out: Tracks) -> str:
        tracks = as_tracks(demixing, spectra)
        axes, found = figure.subplots(), clues(tracks)
        shared = (tracks.matrices[:, :, None, 0] == out.matrices[:, None, :, 0]).sum(axis=0)
        kept = np.isin(np.arange(len(shared)), shared.argmax(axis=0))
        share, novelty = 10 * np.log10([found["share"], found["novelty"]])
        axes.plot(share[kept], novelty[kept], "o", label="Talker")
        axes.plot(share[~kept], novelty[~kept], "x", mew=2, label="Echo or noise")
        axes.set(xlabel="Power, dB", ylabel="Novelty, dB")
        figure.legend(loc="outside upper center", ncols=2)
        return (
            "Each mark is a track. Talkers lie to the upper right: they are strong, and rise and fall in a way "
            f"that no stronger track explains. Kept: {out.valid.shape[1]} of {len(kept)}."
        )


def log_odds(found: dict[str, fb.Real], bias: float, weights: dict[str, float]) -> fb.Real:
    odds = bias + np.sum([weight * np.log(found[name]) for name, weight in weights.items()], axis=0)
    return np.asarray(np.where(found["share"] < FAINT, odds - 100, odds))


def count(odds: fb.Real, bars: tuple[float, ...]) -> int:
    """The likeliest track is a talker, and each next one is while it clears its bar."""
    passed = np.sort(odds)[-2::-1] > np.take(bars, np.arange(len(odds) - 1), mode="clip")
    return 1 + int(np.append(passed, False).argmin())
