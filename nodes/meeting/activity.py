from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any, NamedTuple

import numpy as np

import flowbss as fb

from .people import SAME_VOICE, People
from .points import directions_cost
from .seats import Seats, shares_cost, shares_of
from .speaking import speaks, stretches

SETTLING = 24  # frames over which a person's seats are compared


@dataclass(frozen=True, eq=False)
class Activity(fb.Spectral):
    """Who speaks in each frame of the whole recording, and from which seat."""

    axes = ("outputs", "frames")
    speaking: fb.Real  # (person, frame), true or false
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
        axes, step = figure.subplots(), self.grid.hop / self.grid.context.rate
        for person, speaking in enumerate(self.speaking, 1):
            axes.broken_barh(
                [(a * step, (b - a) * step) for a, b in stretches(speaking)], (person - 0.4, 0.8)
            )
        axes.set(
            xlabel="Time, s",
            ylabel="Talker",
            yticks=range(1, len(self.speaking) + 1),
            ylim=(len(self.speaking) + 0.6, 0.4),
        )
        return "Who speaks when. Only where two bars overlap is there anything to separate."


class Heard(NamedTuple):
    activity: Activity
    turns: fb.Turns


@dataclass
class Followed:
    """Each seat's share and the level, (row, frame) for each chunk, and the recording's length once it is known."""

    chunks: list[fb.Real]
    seconds: float = np.inf


class WhoSpeaksWhen(fb.StateNode):
    """Follows the seats' shares through the whole recording, and turns each person's into turns.

    It keeps one number for each seat and frame. If two talkers sound alike, and one falls silent for good before the
    other begins, it says that they may be one person who changed seats.
    """

    type = "activity"
    causal = False
    equation = r"\textstyle\sum_{n \in \text{person}} \pi_n(l) > 0.15"

    def start(self) -> Followed:
        return Followed([])

    def fold(
        self, state: Followed, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)], seats: Seats
    ) -> None:
        if spectra.data.shape[2]:
            points = seats.setting.like(spectra)
            shares, heard = shares_of(points, seats.covariances)
            state.chunks.append(np.vstack([shares * heard, points.power.mean(axis=0)]))
        if spectra.length is not None:
            state.seconds = spectra.length / spectra.grid.context.rate

    def learn(self, state: Followed, seats: Seats, people: People) -> Heard:
        grid, (*_, levels) = seats.grid, (rows := np.hstack(state.chunks))
        owns = people.owners == np.arange(people.count)[:, None]
        shares, totals = (
            owns @ rows[:-1],
            np.cumsum(np.pad(rows[:-1], ((0, 0), (SETTLING // 2, SETTLING // 2))), axis=1, dtype=float),
        )
        lately = totals[:, SETTLING:] - totals[:, :-SETTLING]
        likeliest = np.array([np.where(own[:, None], lately, -1).argmax(axis=0) for own in owns])
        speaking = np.array([speaks(share) for share in shares])
        step, lead = (
            grid.hop / grid.context.rate,
            grid.size / grid.hop / 2 - 0.5,
        )  # the first frames lie in padding
        end = min(state.seconds, (len(levels) - 2 * lead) * step)
        turns = [
            fb.Turn(person, max(0, (first - lead) * step), min(end, (last - lead) * step))
            for person, row in enumerate(speaking)
            for first, last in stretches(row)
        ]
        turns = [
            turns[n] for n in np.argsort([turn.start for turn in turns]) if turns[n].end > turns[n].start
        ]
        activity = Activity(grid, speaking, likeliest, shares, levels, len(people.owners))
        return Heard(activity, fb.Turns(tuple(turns), notes=changes_of_seat(turns, people)))

    def plan(self, spectra: fb.Shape, people: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        return spectra.but(outputs=people.outputs), spectra

    def cost(self, spectra: fb.Shape, seats: fb.Shape, people: fb.Shape) -> fb.Ops:
        whole = seats.but(frames=spectra.frames)
        turns = spectra.frames * (
            seats.bins * fb.Ops(add=1) + seats.outputs * people.outputs * fb.Ops(1, 3, 2)
        )
        return directions_cost(whole) + shares_cost(whole) + turns

    def workspace(self, spectra: fb.Shape, seats: fb.Shape) -> fb.Size:
        return (seats.outputs + 1) * spectra.frames


def changes_of_seat(turns: list[fb.Turn], people: People) -> tuple[str, ...]:
    """By the middle nine tenths of each talker's turns, so that one stray turn hides nothing."""
    spans = {}
    for talker in sorted({turn.talker for turn in turns}):
        own = [turn for turn in turns if turn.talker == talker]
        spans[talker] = own[len(own) // 20].start, own[-1 - len(own) // 20].end
    return tuple(
        f"Talker {a + 1} is not heard after {spans[a][1]:.0f} s, and talker {b + 1}, who sounds alike, not before "
        f"{spans[b][0]:.0f} s. They may be one person who changed seats."
        for a, b in combinations([talker for _, talker in sorted([(spans[t][0], t) for t in spans])], 2)
        if spans[a][1] <= spans[b][0]
        and people.voices[people.owners == a][:, people.owners == b].min() < SAME_VOICE
    )
