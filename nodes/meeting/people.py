from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.runs import hysteresis, runs
from ..permuter.sorter import BAND as SORTED
from .evidence import evidence_of
from .points import Points, products_cost
from .seats import Seats
from .timbre import timbres_cost
from .timing import frames_in, step

EVEN, NATS = 0.6, 5.0  # the score at even odds, and the log-odds for each unit of score
DOUBT = 2.0  # log-odds: a closer decision gets a note
ON = 0.15  # the share that a turn holds throughout. A false second talker costs little, and a missed one much
LASTING = 0.128  # seconds for which it holds twice that
GAP = 0.224  # seconds: a shorter pause does not end a turn
TURN = 0.96  # seconds alone: people who all talk at once seldom leave each other that long


@dataclass(frozen=True, eq=False)
class People(fb.Signal):
    """Which person each seat belongs to."""

    axes = ("outputs",)
    owners: fb.Indices  # (seat,)
    count: int
    scores: fb.Real  # (seat, seat): how much two seem one person's
    voices: fb.Real  # (seat, seat): how far apart their voices are, where 1 is usual within one voice
    found: int  # of `count`: the others were asked for, but never heard
    turn_taking: float  # the part of all speech in which one person is heard alone for a while
    solo_seconds: float  # and how long that is
    steadiness: float  # as for `Solos`

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * shape.outputs**2

    def sizes(self) -> dict[str, int]:
        return {"outputs": self.count}

    def picture(self, figure: Any) -> str:
        axes, pairs = figure.subplots(), np.triu_indices(len(self.owners), 1)
        same = self.owners[pairs[0]] == self.owners[pairs[1]]
        for marked, label, marker in ((same, "One person", "o"), (~same, "Two people", "x")):
            axes.plot(self.voices[pairs][marked], self.scores[pairs][marked], marker, ls="", label=label)
        axes.set(xlabel="Distance between the voices", ylabel="Score")
        if not len(same):
            axes.text(0, 0, "One seat, so no pair", ha="center")
        figure.legend(loc="outside upper center", ncols=2)
        return f"Each mark is a pair of seats, and those that score high are joined. {len(self.owners)} seats are {self.count} people."


class SeatOwners(fb.Node):
    """Agglomerative speaker clustering of the seats, so that someone who leans back or walks about does not become two.

    The log-odds that two groups of seats are one person's are a weighted sum of features. Place: the direction of
    their onsets, and the ripple in the bass. Voice: mel cepstra, pitch, and the speaker labels of `voices`. Timing:
    seats that are both active during an overlap are two people, and a seat that takes over from another within a turn
    is one who walks. The likeliest pair is joined until the odds are against it, or the given number is left. They
    are numbered by direction.
    """

    type = "people"
    equation = r"\log \frac{P(\text{one person})}{P(\text{two})} = \mathbf{w} \cdot (1, \, \text{place}, \, \text{voice}, \, \text{time}) > 0"

    threshold: float = Field(
        EVEN,
        ge=-10,
        le=2,
        description="The score that joins two seats: 0.6 at even odds. Higher finds more people.",
    )

    def run(
        self, seats: Seats, points: Points, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]
    ) -> People:
        given, alone = spectra.grid.context.sources, seats.alone.astype(np.float32)
        evidence, count = evidence_of(seats, points, spectra), len(alone)
        groups, margin = join(count, evidence.log_odds, given, NATS * (self.threshold - EVEN))
        scores, voices = np.zeros((2, count, count))
        for a, b in combinations(range(count), 2):
            scores[a, b] = scores[b, a] = EVEN + evidence.log_odds([a], [b]) / NATS
            voices[a, b] = voices[b, a] = evidence.timbres.distance([a], [b])
        rows = slice(*np.searchsorted(spectra.grid.hertz, SORTED))
        cross = spectra.data[rows, 1] * spectra.data[rows, 0].conj()
        lead = alone @ (cross / (abs(cross) + np.float32(1e-30))).sum(axis=0)
        owners = np.empty(len(alone), np.intp)
        for number, group in enumerate(sorted(groups, key=lambda group: float(np.angle(lead[group].sum())))):
            owners[group] = number
        own = (owners == np.arange(len(groups))[:, None]) @ seats.shares
        speaking = speaks(own, points.grid)
        solos = [last - first for first, last in runs(speaking.sum(axis=0) == 1)]
        solo = sum(length for length in solos if length >= frames_in(points.grid, TURN))
        habits = solo / max(1, speaking.any(axis=0).sum()), solo * step(points.grid), seats.steadiness
        notes = doubts(len(groups), given, margin)
        return People(owners, given or len(groups), scores, voices, len(groups), *habits, notes=notes)

    def plan(self, seats: fb.Shape) -> fb.Shape:
        return seats if "uncounted" in seats.facts else seats.but(outputs=seats.sources)

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, seats: fb.Shape, points: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        n, frames = points.channels, points.frames
        sums = 2 * points.bins * (n**2 + 1) * seats.outputs * (frames + points.bins)
        place = products_cost(points) + fb.ops.matmul(sums, 1, 1, real=True)
        place += points.bins * frames * fb.Ops(mul=2 * seats.outputs + 4, add=2, div=1)
        lead = (SORTED[1] - SORTED[0]) * spectra.fft / spectra.rate * fb.Ops(mul=6, add=6, div=3)
        return place + timbres_cost(spectra, points, seats.outputs) + frames * lead

    def workspace(self, points: fb.Shape, spectra: fb.Shape) -> fb.Size:
        return (spectra.band + 3 * points.bins) * points.frames


def speaks(shares: fb.Real, grid: fb.Grid, threshold: float = ON, gap: float = GAP) -> fb.Real:
    """(person, frame), true or false."""
    return np.array(
        [hysteresis(share, step(grid), threshold, 2 * threshold, gap, LASTING) for share in shares]
    )


def doubts(found: int, given: int | None, margin: float) -> tuple[str, ...]:
    """Notes on the count."""
    notes = []
    if given and found < given:
        notes.append(
            f"Only {found} of the {given} talkers were ever heard alone, so the other files are silent."
        )
    if not given and abs(margin) < DOUBT:
        other = found + 1 if margin > 0 else found - 1
        notes.append(
            f"The number of talkers is in doubt: there may be {other}. If you know it, give --sources."
        )
    if not given and found == 1:
        notes.append(
            "Only one talker was found. Talkers in the same place, or in heavy noise, cannot be told apart."
        )
    return tuple(notes)


def join(
    seats: int, log_odds: Callable[[list[int], list[int]], float], given: int | None, threshold: float
) -> tuple[list[list[int]], float]:
    """The groups, and by how much the closest decision passed the threshold, or if negative fell short of it."""
    groups: list[tuple[int, ...]] = [(seat,) for seat in range(seats)]
    margin = np.inf
    score = cache(lambda pair: log_odds(*map(list, pair)))
    while len(groups) > (given or 1):
        pair = max(combinations(groups, 2), key=score)
        margin = min(margin, score(pair) - threshold, key=abs)
        if score(pair) < threshold and not given:
            break
        groups = [*(group for group in groups if group not in pair), pair[0] + pair[1]]
    return [list(group) for group in groups], margin
