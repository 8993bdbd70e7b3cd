from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

ENDLESS = 1e9  # seconds: the last pause runs to the end, wherever that is


class Pause(NamedTuple):
    """In samples. The fades lie inside it, or beyond the ends of the recording."""

    talker: int
    first: int
    last: int


@dataclass
class Muting:
    seen: int = 0  # samples
    turns: fb.Turns | None = None
    pauses: list[Pause] = field(default_factory=list)  # of those turns


class Mute(fb.FrameNode):
    """A noise gate keyed by the turns: silence in a talker's long pauses, which hold only the others' leakage.

    An output in which no turn was found is left alone, since nothing tells its speech from its leakage. So is a
    lone talker, into whom nobody leaks.
    """

    type = "mute"
    on_device = False
    finishing = True
    equation = r"y_i(n) = g_i(n) \, s_i(n)"

    hold: float = Field(
        0.6,
        ge=0,
        le=60,
        description="Seconds kept on each side of a turn: its soft first sound, and its echo.",
    )
    shortest: float = Field(1, ge=0, le=600, description="Seconds. Muting for less makes the noise flutter.")
    fade: float = Field(0.1, ge=0.001, le=10, description="Seconds from full level to silence.")

    def start(self) -> Muting:
        return Muting()

    def step(self, state: Muting, audio: fb.Audio, turns: fb.Turns) -> fb.Audio:
        if len(audio.data) == 1:
            return audio
        rate, first, last = audio.context.rate, state.seen, state.seen + audio.data.shape[1]
        if turns is not state.turns:
            state.turns, state.pauses = turns, self._pauses(turns, len(audio.data), rate)
        gain, state.seen = np.ones_like(audio.data), last
        for talker, start, end in state.pauses:
            if start < last and end > first:
                at = np.arange(max(start, first), min(end, last))
                depth = np.minimum(at - start, end - at)
                ramp = _ramp(round(self.fade * rate))
                gain[talker, max(0, start - first) : end - first] = ramp.take(depth, mode="clip")
        return replace(audio, data=gain * audio.data, images=audio.images.map(lambda image: gain * image))

    def _pauses(self, turns: fb.Turns, talkers: int, rate: int) -> list[Pause]:
        pauses = []
        for talker in range(talkers):
            if own := [turn for turn in turns.turns if turn.talker == talker]:
                starts = [-self.fade, *(turn.end + self.hold for turn in own)]
                ends = [*(turn.start - self.hold for turn in own), ENDLESS]
                pauses += [
                    Pause(talker, round(start * rate), round(end * rate))
                    for start, end in zip(starts, ends, strict=True)
                    if end - start >= self.shortest
                ]
        return pauses

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio

    def cost(self, audio: fb.Shape) -> fb.Ops:
        return fb.switch(audio.channels - 1) * fb.Ops(mul=audio.channels * audio.samples)


@cache
def _ramp(samples: int) -> fb.Real:
    return np.linspace(1, 0, samples + 1)
