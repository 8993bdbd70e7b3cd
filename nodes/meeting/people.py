from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.runs import hysteresis, runs
from ..linalg.packed import metric
from ..linalg.vectors import unit
from ..permuter.sorter import BAND as SORTED
from .fingerprints import RIPPLE
from .points import Points, near, total_power
from .seats import Seats
from .timing import frames_in, step

BROAD, LOWEST = 500, 300  # Hz: a direction is smoothed over the first, and shows from the second up
BASS = 500  # Hz: below this the ripple outlasts a lean of 20 cm
BANDS, CEPSTRA, VOICE_BAND = 24, 15, (60, 3900)
ONSET = (0.064, 0.096)  # seconds: an onset is louder than its bin was this long before
SHRINKAGE = 0.064  # seconds added to a bin's weight, so that a few points leave no strong ripple
CHANCE = 0.08  # over the seconds heard: how far two samples of one voice lie apart by chance
RIPPLE_WEIGHT = 0.6  # beside the cosine of two directions
SAME, DOUBT = 0.6, 0.1  # the score that joins two seats, and how near to it is too near to be sure
ON = 0.15  # the share that a turn holds throughout. A false second talker costs little, and a missed one much
LASTING = 0.128  # seconds for which it holds twice that
GAP = 0.224  # seconds: a shorter pause does not end a turn
TURN = 0.96  # seconds alone: people who all talk at once seldom leave each other that long
# Two voices this close are probably one, and at twice that probably two. At four times, no direction outweighs it.
SAME_VOICE, OTHER_VOICE, SURELY_OTHER = 0.06, 0.12, 0.24


@dataclass(frozen=True, eq=False)
class People(fb.Signal):
    """Whose each seat is."""

    axes = ("outputs",)
    owners: fb.Indices  # (seat,)
    count: int
    scores: fb.Real  # (seat, seat): how much two seem one person's
    voices: fb.Real  # (seat, seat): how far apart their voices are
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
    """Agglomerative speaker clustering of the seats, so that someone who leans back does not become two.

    Two seats are one person's if the onsets come from one direction, the ripple in the bass is still alike, and the
    voices' mel cepstra agree. Direction alone would join neighbours at a small array, and people who face each other
    across a pair, which cannot tell front from back. With a given number of talkers, the best pairs are joined until
    that many are left. They are numbered by direction.
    """

    type = "people"
    equation = r"\cos(\text{direction}) + 0.6 \cos(\text{bass}) - \left( \frac{1}{0.24} \, \mathrm{mean} \frac{(\mu_1 - \mu_2)^2}{\sigma_1^2 + \sigma_2^2} \right)^2 > 0.6"

    threshold: float = Field(
        SAME, ge=-10, le=2, description="The score that joins two seats. Higher finds more people."
    )

    def run(
        self, seats: Seats, points: Points, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]
    ) -> People:
        given, alone = spectra.grid.context.sources, seats.alone.astype(np.float32)
        voices = voice_distances(spectra, alone)
        scores = place_scores(points, alone) - (voices / SURELY_OTHER) ** 2
        groups, margin = join(scores, np.sqrt(alone.sum(axis=1) + 1), given, self.threshold)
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
        mixed = any(voices[group][:, group].max() > OTHER_VOICE for group in groups)
        notes = doubts(len(groups), given, margin, mixed)
        return People(owners, given or len(groups), scores, voices, len(groups), *habits, notes=notes)

    def plan(self, seats: fb.Shape) -> fb.Shape:
        return seats if "uncounted" in seats.facts else seats.but(outputs=seats.sources)

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, seats: fb.Shape, points: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        n, frames = points.channels, points.frames
        sums = 2 * points.bins * (n**2 + 1) * seats.outputs * (frames + points.bins)
        place = fb.ops.matmul(sums, 1, 1, real=True)
        place += points.bins * frames * fb.Ops(mul=2 * seats.outputs + 4, add=2, div=1)
        voice = fb.ops.matmul(BANDS, spectra.bins + CEPSTRA, frames, real=True)
        voice += spectra.bins * n * frames * fb.Ops(mul=2, add=2)
        lead = (SORTED[1] - SORTED[0]) * spectra.fft / spectra.rate * fb.Ops(mul=6, add=6, div=3)
        cepstra = fb.Ops(add=2 * BANDS, div=BANDS) + seats.outputs * CEPSTRA * fb.Ops(mul=2, add=2)
        return place + voice + frames * (lead + cepstra)

    def workspace(self, seats: fb.Shape, points: fb.Shape, spectra: fb.Shape) -> fb.Size:
        return (spectra.bins + points.bins * seats.outputs) * points.frames


def speaks(shares: fb.Real, grid: fb.Grid, threshold: float = ON, gap: float = GAP) -> fb.Real:
    """(person, frame), true or false."""
    return np.array(
        [hysteresis(share, step(grid), threshold, 2 * threshold, gap, LASTING) for share in shares]
    )


def doubts(found: int, given: int | None, margin: float, mixed: bool) -> tuple[str, ...]:
    """Notes on the count. It is `mixed` if two unlike voices were joined."""
    notes = []
    if given and found < given:
        notes.append(
            f"Only {found} of the {given} talkers were ever heard alone, so the other files are silent."
        )
    if not given and (mixed or abs(margin) < DOUBT):
        other = found + 1 if margin > 0 or mixed else found - 1
        notes.append(
            f"The number of talkers is in doubt: there may be {other}. If you know it, give --sources."
        )
    if not given and found == 1:
        notes.append(
            "Only one talker was found. Talkers in the same place, or in heavy noise, cannot be told apart."
        )
    return tuple(notes)


def place_scores(points: Points, alone: fb.Real) -> fb.Real:
    """(seat, seat): the cosine between their directions, and that between their ripples in the bass."""
    grid, power, n = points.grid, points.power, points.whitening.shape[1]
    products = points.products.reshape(len(power), n * n, -1)

    def sums(weights: fb.Real, width: float) -> tuple[fb.Real, fb.Real, fb.Real]:
        each, band = weights[:, None] * alone, near(grid, width)
        total, weight = (each @ products.mT).swapaxes(0, 1), each.sum(axis=2).T[:, :, None]
        return total, weight, (band @ total) / (band @ weight + np.float32(1e-6))

    def cosines(features: fb.Real) -> fb.Real:
        rows = unit((features * metric(n)).reshape(len(features), -1))
        return np.asarray(rows @ rows.T)

    before, earlier = (np.roll(power, frames_in(grid, lag), axis=1) for lag in ONSET)
    onset = np.square(np.square(power / (power + 2 * before + earlier)))
    widths = np.where(grid.hertz > LOWEST, np.sqrt(np.diff(grid.bins, append=grid.bins[-1] + 1)), 0)
    direction = (sums(points.weights * onset, BROAD)[2] - np.eye(n).ravel() / n) * widths[:, None]
    total, weight, smooth = sums(points.weights, RIPPLE)
    ripple = (total - weight * smooth) / (weight + SHRINKAGE / step(grid))
    return np.asarray(cosines(direction) + RIPPLE_WEIGHT * cosines(ripple[:, grid.hertz < BASS]).clip(0))


@cache
def _mel_cepstrum(bins: int, spacing: float) -> tuple[fb.Real, fb.Real]:
    """Triangular mel bands, and the cosine transform of their logarithms."""
    mel, (low, high) = np.log1p(np.arange(bins) * spacing / 700), np.log1p(np.array(VOICE_BAND) / 700)
    centres = np.linspace(low, high, BANDS + 2)
    bands = np.maximum(0, 1 - abs(mel - centres[1:-1, None]) / (centres[1] - centres[0]))
    cosines = np.cos(np.pi * np.arange(1, CEPSTRA + 1)[:, None] * (np.arange(BANDS) + 0.5) / BANDS)
    return bands.astype(np.float32), cosines


def voice_distances(spectra: fb.Spectra, alone: fb.Real) -> fb.Real:
    """(seat, seat), from the louder of each seat's frames, and less what chance alone would give."""
    bands, cosines = _mel_cepstrum(len(spectra.data), spectra.grid.context.rate / spectra.grid.size)
    levels = bands @ total_power(spectra.data)
    cepstra, loudness = cosines @ np.log(levels + 1e-12 * levels.max() + 1e-37), levels.sum(axis=0)
    quiet = [np.quantile(loudness[own > 0], 0.3) if own.any() else 0 for own in alone]
    weights = alone * (loudness >= np.array(quiet)[:, None])
    weights = weights / (weights.sum(axis=1, keepdims=True) + 1e-9)
    mean = weights @ cepstra.T
    variance = weights @ (cepstra**2).T - mean**2 + 1e-9
    seconds = (alone.sum(axis=1) + 1) * step(spectra.grid)
    distances = ((mean[:, None] - mean) ** 2 / (variance[:, None] + variance)).mean(axis=2)
    return np.asarray(np.maximum(0, distances - CHANCE / np.minimum(seconds, seconds[:, None])))


def join(
    scores: fb.Real, weights: fb.Real, given: int | None, threshold: float
) -> tuple[list[list[int]], float]:
    """Average linkage. Also by how much the closest decision passed the threshold, or if negative fell short of it."""
    groups, margin = [[seat] for seat in range(len(scores))], np.inf

    def score(first: list[int], second: list[int]) -> float:
        pairs = np.outer(weights[first], weights[second])
        return float(np.average(scores[first][:, second], weights=pairs))

    while len(groups) > (given or 1):
        pairs = list(combinations(groups, 2))
        first, second = pairs[np.argmax([score(*pair) for pair in pairs])]
        best = score(first, second)
        margin = min(margin, best - threshold, key=abs)
        if best < threshold and not given:
            break
        groups = [*(group for group in groups if group not in (first, second)), first + second]
    return groups, margin
