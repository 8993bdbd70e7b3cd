"""Which of a graph's alternatives is to run."""

from dataclasses import dataclass
from typing import Any

from ..formula import Size
from ..shapes import Shape
from .base import Signal


@dataclass(frozen=True, eq=False)
class Choice(Signal):
    """The name of an alternative, and why. A `plan` may narrow the names, with `.given(among=(...))`."""

    name: str
    reason: str = ""  # it completes "Chose this, since ..."

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 1

    def picture(self, figure: Any) -> str:
        figure.set_figheight(0.6)
        figure.text(0.5, 0.5, self.name, ha="center", va="center", size="x-large", parse_math=False)
        return f"It chose {self.name}, since {self.reason}." if self.reason else f"It chose {self.name}."
