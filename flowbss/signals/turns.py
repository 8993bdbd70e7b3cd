"""Who spoke when."""

from dataclasses import dataclass
from typing import Any, NamedTuple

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

    def picture(self, figure: Any) -> str:
        axes, (outputs, frames) = figure.subplots(), self.active.shape
        start, end = (np.array([0, frames * self.hop]) - self.lead) / self.context.rate
        extent = (start, end, outputs + 0.5, 0.5)
        axes.imshow(self.active, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none", extent=extent)
        axes.set(xlabel="Time, s", ylabel="Talker", yticks=range(1, outputs + 1))
        return "Who speaks when, as it was decided at the time."
