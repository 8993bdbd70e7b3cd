from typing import Literal

from pydantic import Field

import flowbss as fb


class InputChoice(fb.Node):
    """A threshold on the recording's length, or on its number of live microphones. It hears no sound."""

    type = "choice.input"
    equation = r"\max \{ a : t_a \le x \}"

    by: Literal["microphones", "seconds"] = Field("microphones", description="The size that is compared.")
    least: dict[str, float] = Field(
        {"few": 0, "many": 3},
        min_length=1,
        description="For each alternative, the size from which it is picked.",
    )

    def run(self, audio: fb.Context) -> fb.Choice:
        size = audio.microphones if self.by == "microphones" else audio.seconds or 0
        name = reached(self.least, size)
        return fb.Choice(name, f"{name} is for {self.least[name]:g} {self.by} or more")

    def plan(self, audio: fb.Shape) -> fb.Shape:
        size = audio.microphones if self.by == "microphones" else audio.samples / audio.rate
        return audio.given(among=(reached(self.least, size.value),))

    def cost(self) -> fb.Ops:
        return fb.Ops()


class CountChoice(fb.Node):
    """A threshold on how many talkers another node found."""

    type = "choice.count"
    equation = r"\max \{ a : t_a \le N_K \}"

    least: dict[str, float] = Field(
        {"one": 0, "several": 2},
        min_length=1,
        description="For each alternative, the count from which it is picked.",
    )

    def run(self, counted: fb.Signal) -> fb.Choice:
        sizes = counted.sizes()
        count = sizes.get("outputs", sizes.get("channels", 0))
        return fb.Choice(reached(self.least, count), f"the number of talkers is {count}")

    def plan(self, counted: fb.Shape) -> fb.Shape:
        return counted.given(among=tuple(self.least))

    def cost(self) -> fb.Ops:
        return fb.Ops()


def reached(least: dict[str, float], size: float) -> str:
    """The alternative with the highest threshold that the size reaches, or else the lowest."""
    ranked = sorted(least, key=least.__getitem__)
    return next((name for name in reversed(ranked) if least[name] <= size), ranked[0])
