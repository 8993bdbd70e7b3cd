from typing import Literal

from pydantic import Field

import flowbss as fb

ARRAY_ORDER = 20  # the dimensions that array-plus keeps
SECONDS_A_MICROPHONE = 0.35  # that array-plus needs to refine its filters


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


class ArrayChoice(fb.Node):
    """Picks `pair` for two microphones, `array` for more, and `brief` if long frames would be too few for so many."""

    type = "choice.array"
    equation = r"N_M = 2, \quad T \ge 0.35 \, \text{s} \cdot \min(N_M, 20), \quad \text{or neither}"

    def run(self, audio: fb.Context) -> fb.Choice:
        return fb.Choice(self._suited(audio.microphones, audio.seconds or 0))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio.given(among=(self._suited(audio.microphones.value, (audio.samples / audio.rate).value),))

    def cost(self) -> fb.Ops:
        return fb.Ops()

    @staticmethod
    def _suited(microphones: float, seconds: float) -> str:
        if microphones == 2:
            return "pair"
        return "brief" if seconds < SECONDS_A_MICROPHONE * min(microphones, ARRAY_ORDER) else "array"


class GivenChoice(fb.Node):
    """Picks `one` if a single talker was given, and else `otherwise`. It hears no sound."""

    type = "choice.given"
    equation = r"N_K = 1"

    def run(self, audio: fb.Context) -> fb.Choice:
        return fb.Choice("one" if audio.sources == 1 else "otherwise")

    def plan(self, audio: fb.Shape) -> fb.Shape:
        one = "uncounted" not in audio.facts and audio.sources.value == 1
        return audio.given(among=("one" if one else "otherwise",))

    def cost(self) -> fb.Ops:
        return fb.Ops()


class PlaybackChoice(fb.Node):
    """Picks `playback` if the recording has a loudspeaker's reference, and else `otherwise`. It hears no sound."""

    type = "choice.playback"
    equation = r"x \not\equiv 0"

    def run(self, audio: fb.Context) -> fb.Choice:
        return fb.Choice("playback" if audio.playback else "otherwise")

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio.given(among=("otherwise",))  # a nominal input has none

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
