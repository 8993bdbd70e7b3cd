from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.runs import runs
from ..activity.voices import Voices
from ..linalg.packed import pack
from ..linalg.vectors import moving_sum
from .evidence import STRAY
from .people import GAP, ON, People, speaks
from .points import vectors_cost
from .seats import Seats, shares_cost, shares_of, with_noise
from .speech import Speech, speech_at
from .timing import frames_in, step

LEADING = 0.256  # seconds to either side over which the strongest talker is found
FAINT = 2 / 3  # of the threshold: a missed second voice harms the sound far more than a false one
DEAF = 0.5  # the least gain of the strongest talker: a seat that clearly leads overrules a listener who missed it
HELD = 1.0  # seconds: the longest pause through which the listener can carry a turn
SAME_VOICE = 2.0  # times the distance that is usual within one voice
SETTLING = 0.384  # seconds to either side over which a person's seats are compared


class Trust(NamedTuple):
    """How a share is corrected before it meets the threshold. The last four are logarithms of gains."""

    crosstalk: float  # the part of what others usually leak into it that is taken off
    first: float  # for the strongest talker
    nobody: float  # and for them, times the probability that nobody speaks
    other: float  # for the others
    two: float  # and for them, times the root of the probability that two speak


TRUST = Trust(4.2, 0.8, -2.0, -0.8, 2.6)  # tests/benchmarks/fit_people.py fits it


@dataclass(frozen=True, eq=False)
class Activity(fb.Spectral):
    """Who speaks in each frame of the whole recording, and from which seat."""

    axes = ("outputs", "frames")
    speaking: fb.Real  # (person, frame), true in their turns and where they may be under another's voice
    seats: fb.Indices  # (person, frame): the likeliest of their seats
    shares: fb.Real  # (person, frame)
    levels: fb.Real  # (frame,)
    count: int  # of seats

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (3 * shape.outputs + 1) * shape.frames

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.speaking.shape, strict=True))

    def picture(self, figure: Any) -> str:
        axes, people = figure.subplots(), len(self.speaking)
        draw_turns(axes, self.speaking, self.grid)
        axes.set(xlabel="Time, s", ylabel="Talker", yticks=range(1, people + 1), ylim=(people + 0.6, 0.4))
        return "Who speaks when. Only where two bars overlap is there anything to separate."


def draw_turns(axes: Any, marked: fb.Real, grid: fb.Grid, **style: Any) -> None:
    for person, row in enumerate(marked, 1):
        spans = [(first * step(grid), (last - first) * step(grid)) for first, last in runs(row)]
        axes.broken_barh(spans, (person - 0.4, 0.8), **style)


class Heard(NamedTuple):
    activity: Activity
    turns: fb.Turns


@dataclass
class Followed:
    """Each seat's share and the level, (row, frame) for each chunk, and the recording's length once it is known."""

    chunks: list[fb.Real]
    seconds: float = np.inf


class WhoSpeaksWhen(fb.StateNode):
    """Speaker diarization, by thresholds on each person's prior in the seats' cACGMM.

    The strongest talker's prior is weighted by the probability of speech that `voices` gives, and the others' by its
    probability of overlap. Its memory is one number for each seat and frame. If two talkers sound alike, and one
    falls silent for good before the other begins, a note says that they may be one person who changed seats.
    """

    type = "activity"
    causal = False
    equation = r"\textstyle\sum_{n \in \text{person}} \pi_n(l) > 0.15"

    threshold: float = Field(
        ON, gt=0, lt=0.5, description="The share that a turn holds. It must peak at twice that."
    )
    gap: float = Field(GAP, ge=0, le=60, description="Seconds. A shorter pause does not end a turn.")

    def start(self) -> Followed:
        return Followed([])

    def fold(
        self, state: Followed, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)], seats: Seats
    ) -> None:
        if spectra.data.shape[2]:
            points = seats.setting.like(spectra)
            classes = np.concatenate([seats.covariances, seats.noise[:, None]], axis=1)
            shares = shares_of(points, pack(classes.swapaxes(0, 1)))[:-1]
            state.chunks.append(np.vstack([shares, points.power.mean(axis=0)]))
        if spectra.length is not None:
            state.seconds = spectra.length / spectra.grid.context.rate

    def learn(self, state: Followed, seats: Seats, people: People, voices: Voices | None = None) -> Heard:
        grid, rows = seats.grid, np.hstack(state.chunks)
        owns, levels = people.owners == np.arange(people.count)[:, None], rows[-1]
        shares, lately = owns @ rows[:-1], moving_sum(rows[:-1], frames_in(grid, SETTLING))
        likeliest = np.array([np.where(own[:, None], lately, -1).argmax(axis=0) for own in owns])
        speech = speech_at(voices, grid, np.arange(len(levels)))
        speaking = self.speaking(shares, speech, grid, TRUST)
        lead = grid.size / grid.hop / 2 - 0.5  # the first frames lie in padding
        end = min(state.seconds, (len(levels) - 2 * lead) * step(grid))
        turns = [
            fb.Turn(person, max(0, (first - lead) * step(grid)), min(end, (last - lead) * step(grid)))
            for person, row in enumerate(speaking)
            for first, last in runs(row)
        ]
        turns = sorted((turn for turn in turns if turn.end > turn.start), key=lambda turn: turn.start)
        # A voice under another's is often in doubt. It gets no turn, but is kept out of the other's file.
        faint = speaks(shares * speech.weight, grid, FAINT * self.threshold, self.gap) & speaking.any(axis=0)
        activity = Activity(grid, speaking | faint, likeliest, shares, levels, len(people.owners))
        return Heard(activity, fb.Turns(tuple(turns), notes=changes_of_seat(turns, people)))

    def speaking(self, shares: fb.Real, speech: Speech, grid: fb.Grid, trust: Trust) -> fb.Real:
        """(person, frame), true or false."""
        lately = moving_sum(shares, frames_in(grid, LEADING))
        strongest = np.arange(len(shares))[:, None] == lately.argmax(axis=0)
        own = shares - trust.crosstalk * speech.weight * (crosstalk(shares, strongest) @ shares)
        gains = np.where(
            strongest,
            trust.first + trust.nobody * speech.nobody,
            trust.other + trust.two * np.sqrt(speech.two),
        )
        speaking = speaks(
            own * np.exp(speech.weight * gains.clip(min=np.where(strongest, np.log(DEAF), -np.inf))),
            grid,
            self.threshold,
            self.gap,
        )
        return through_pauses(speaking, speech, grid)

    def plan(self, spectra: fb.Shape, people: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        return spectra.but(outputs=people.outputs), spectra

    def cost(self, spectra: fb.Shape, seats: fb.Shape, people: fb.Shape) -> fb.Ops:
        whole = with_noise(seats).but(frames=spectra.frames)
        each_frame = fb.Ops(add=seats.bins) + seats.outputs * people.outputs * fb.Ops(mul=1, add=3, other=2)
        return vectors_cost(whole) + shares_cost(whole) + spectra.frames * each_frame

    def workspace(self, spectra: fb.Shape, seats: fb.Shape) -> fb.Size:
        return (seats.outputs + 1) * spectra.frames


def crosstalk(shares: fb.Real, strongest: fb.Real) -> fb.Real:
    """(person, other): the median of the person's part of the frames that the other leads. Echoes and noise cause it."""
    total, leaks = shares.sum(axis=0), np.zeros((len(shares), len(shares)))
    for other, leads in enumerate(strongest & (total > 2 * ON)):
        if leads.any():
            leaks[:, other] = np.median(shares[:, leads] / total[leads], axis=1)
    np.fill_diagonal(leaks, 0)
    return leaks.clip(max=STRAY)  # more than that is two who keep talking at once


def through_pauses(speaking: fb.Real, speech: Speech, grid: fb.Grid) -> fb.Real:
    """A turn goes on through a pause in which nobody else speaks, if the listener hears it go on."""
    filled, heard = speaking.copy(), speech.one + speech.two
    for first, last in runs(speaking.sum(axis=0) == 0):
        inside = first > 0 and last < len(heard)
        if inside and last - first <= frames_in(grid, HELD) and heard[first:last].mean() > 0.5:
            filled[speaking[:, first - 1] & speaking[:, last], first:last] = True
    return filled


def changes_of_seat(turns: list[fb.Turn], people: People) -> tuple[str, ...]:
    """By the middle nine tenths of each talker's turns, so that one stray turn hides nothing."""
    spans = {}
    for talker in sorted({turn.talker for turn in turns}):
        own = [turn for turn in turns if turn.talker == talker]
        spans[talker] = own[len(own) // 20].start, own[-1 - len(own) // 20].end
    return tuple(
        f"Talker {a + 1} is not heard after {spans[a][1]:.0f} s, and talker {b + 1}, who sounds alike, not before "
        f"{spans[b][0]:.0f} s. They may be one person who changed seats."
        for a, b in combinations(sorted(spans, key=lambda talker: spans[talker]), 2)
        if spans[a][1] <= spans[b][0]
        and people.voices[people.owners == a][:, people.owners == b].min() < SAME_VOICE
    )
