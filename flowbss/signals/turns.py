"""Who spoke when."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ..formula import Size
from ..shapes import Shape
from .base import Context, Real, Signal


class Turn(NamedTuple):
    talker: int  # counted from 0, in the order of the outputs
    start: float  # seconds
    end: float


@dataclass(frozen=True, eq=False)
class Turns(Signal):
    """In order of their starts. A graph that has such a value needs no guess from the levels of its outputs."""

    turns: tuple[Turn, ...]

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 3 * shape.samples / shape.rate  # about a turn a second

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        talkers = [turn.talker + 1 for turn in self.turns]
        axes.plot(talkers, [turn.end - turn.start for turn in self.turns], "o", alpha=0.6)
        last = max(talkers, default=1)
        axes.set(xlabel="Talker", ylabel="Length of turn, s", xticks=range(1, last + 1))
        axes.set(xlim=(0.5, last + 0.5), ylim=(0, None))
        return (
            f"Each dot is one turn, and its height says how long it lasts. Turns found: {len(self.turns):,}."
        )


@dataclass(frozen=True, eq=False)
class Speaking(Signal):
    """Who speaks in each frame of one chunk of a stream, and from where. A stream makes its turns of these.

    Frame l of the whole stream stands for the `hop` samples of input from l * hop - lead on.
    """

    axes = ("outputs", "frames")
    context: Context
    active: Real  # (output, frame), true or false
    azimuth: Real  # (output, frame), in degrees; NaN if the geometry is unknown
    hop: int  # samples
    lead: int = 0  # samples

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 2 * shape.outputs * shape.frames

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.active.shape, strict=True))

    def arrays(self) -> dict[str, Real]:
        """An unknown azimuth is no fault, as NaN is in other kinds."""
        return {"active": self.active, "azimuth": np.where(np.isnan(self.azimuth), 0, self.azimuth)}

    def picture(self, figure: Any) -> str:
        axes, (outputs, frames) = figure.subplots(), self.active.shape
        start, end = (np.array([0, frames * self.hop]) - self.lead) / self.context.rate
        extent = (start, end, outputs + 0.5, 0.5)
        axes.imshow(self.active, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none", extent=extent)
        axes.set(xlabel="Time, s", ylabel="Talker", yticks=range(1, outputs + 1))
        return "Who speaks when, as it was decided at the time."


class Event(NamedTuple):
    time: float  # seconds
    talker: int  # counted from 0
    event: Literal["start", "end"]
    direction: float | None  # the azimuth in degrees, if it is known


class TurnLog:
    """Gathers the chunks of `Speaking` into events and turns."""

    def __init__(self) -> None:
        self.speaking: dict[int, Event] = {}  # the start of each turn that goes on, with its latest direction
        self.time = 0.0  # seconds, up to which all is known
        self._ended: list[Turn] = []
        self._frames, self._origin = 0, 0.0

    @property
    def turns(self) -> list[Turn]:
        """In order of their starts. Those that go on end at `time`."""
        going = (Turn(talker, event.time, self.time) for talker, event in self.speaking.items())
        return sorted([*self._ended, *going], key=lambda turn: (turn.start, turn.talker))

    def restart(self, origin: float, frames: int) -> None:
        """Go on with another graph, which began to listen at this time and has given so many frames already."""
        self._frames, self._origin = frames, origin

    def add(self, chunk: Speaking, until: float = math.inf) -> list[Event]:
        """`until` is the length of the sound so far, beyond which the last frames reach into padding."""
        events = []
        for active, azimuths in zip(chunk.active.T.tolist(), chunk.azimuth.T.tolist(), strict=True):
            self._frames += 1
            end = min(until, self._origin + (self._frames * chunk.hop - chunk.lead) / chunk.context.rate)
            if end <= self.time:
                continue
            for talker, (speaks, azimuth) in enumerate(zip(active, azimuths, strict=True)):
                direction = None if math.isnan(azimuth) else round(azimuth, 1)
                if speaks and talker in self.speaking:
                    self.speaking[talker] = self.speaking[talker]._replace(direction=direction)
                elif speaks:
                    self.speaking[talker] = Event(self.time, talker, "start", direction)
                    events.append(self.speaking[talker])
                elif talker in self.speaking:
                    events.append(self._end(talker))
            self.time = end
        return events

    def close(self) -> list[Event]:
        return [self._end(talker) for talker in list(self.speaking)]

    def _end(self, talker: int) -> Event:
        start = self.speaking.pop(talker)
        self._ended.append(Turn(talker, start.time, self.time))
        return Event(self.time, talker, "end", start.direction)
