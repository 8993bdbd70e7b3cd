"""Who spoke when."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..formula import Size
from ..shapes import Shape
from .base import Signal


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
