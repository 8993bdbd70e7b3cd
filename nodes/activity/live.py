"""Turns as a stream gives them: found by level where a graph has none, and gathered where it runs on a file."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from .bearing import Compass, cross_phases
from .turns import FRAME, Levels, LevelTurns
from .vad import SPEECH_BAND

BLOCK = 6  # frames, or 240 ms, that are decided at once
AHEAD = 12  # frames that they wait for: a pause that ends no turn
MEMORY = 2.0  # seconds of a talker's speech that their direction rests on


@dataclass
class Recent:
    talkers: fb.Queue = field(default_factory=fb.Queue)
    microphones: fb.Queue = field(default_factory=fb.Queue)
    levels: Levels = field(default_factory=Levels)
    compass: Compass | None = None
    cross: fb.Complex = field(default_factory=lambda: np.zeros(0))  # (talker, bin, channel)
    heard: int = 0  # frames
    given: int = 0


class LevelSpeaking(fb.FrameNode):
    """`turns` for a stream: the same rule on the last seconds of each separated talker, with their directions.

    A direction is that of the microphones' phases against the talker's output, in the frames in which it is loudest.
    """

    type = "speaking.level"
    on_device = False
    reports = True
    equation = LevelTurns.equation

    seconds: float = Field(30, ge=2, le=600, description="Over which noise and leakage are measured.")

    def start(self) -> Recent:
        return Recent()

    def step(
        self, state: Recent, audio: fb.Audio, microphones: Annotated[fb.Audio, fb.Port(default="input")]
    ) -> fb.Speaking:
        size, talkers = round(FRAME * audio.context.rate), len(audio.data)
        state.talkers.put(audio.data)
        state.microphones.put(microphones.data)
        made = [np.zeros((2, talkers, 0), np.float32)]
        while (
            len(state.talkers) >= BLOCK * size
            or (audio.final and len(made) == 1)
            or (audio.final and len(state.talkers))
        ):
            block = state.talkers.take(BLOCK * size)
            heard = state.microphones.take(block.shape[1])
            azimuths = self._azimuths(state, block, heard, microphones, size)
            active = self._active(state, block, audio, last=audio.final and not len(state.talkers))
            made.append(np.array([active, np.broadcast_to(azimuths[:, None], active.shape)], np.float32))
        active, azimuth = np.concatenate(made, axis=2)
        return fb.Speaking(audio.context, active > 0, azimuth, size)

    def _active(self, state: Recent, block: fb.Real, audio: fb.Audio, last: bool) -> fb.Real:
        """(talker, frame): the frames that this block settles."""
        rule, levels = LevelTurns(), state.levels
        rule.fold(levels, fb.Audio(audio.context, block, audio.references))
        state.heard += block.shape[1] // levels.size
        del levels.packed[: -2 * len(block) * round(self.seconds / FRAME)]
        held, step = len(levels.packed) // (2 * len(block)), levels.size / levels.rate
        active = np.zeros((len(block), held), bool)
        for talker, start, end in rule.learn(levels).turns:
            active[talker, round(start / step) : round(end / step)] = True
        first, state.given = state.given, state.heard if last else max(0, state.heard - AHEAD)
        return active[:, held - state.heard + first : held - state.heard + state.given]

    def _azimuths(self, state: Recent, block: fb.Real, heard: fb.Real, like: fb.Audio, size: int) -> fb.Real:
        if not like.context.array:
            return np.full(len(block), np.nan)
        hertz = np.fft.rfftfreq(size, 1 / like.context.rate)
        band, count = slice(*np.searchsorted(hertz, SPEECH_BAND)), block.shape[1] // size
        if not state.compass:
            state.compass = Compass(like.context.array, like.references, hertz[band])
            state.cross = np.zeros((len(block), len(hertz[band]), len(heard)), np.complex64)
        y, x = (
            np.fft.rfft(np.hanning(size) * sound[:, : count * size].reshape(len(sound), count, size))[
                ..., band
            ].transpose(2, 0, 1)
            for sound in (block, heard)
        )
        amplitudes = abs(y)
        for talker, cross in enumerate(state.cross):
            weights = amplitudes[:, talker] * (amplitudes.argmax(axis=1) == talker)
            cross *= np.exp(-FRAME / MEMORY * np.count_nonzero(weights) / len(weights))
            cross += cross_phases(x, y[:, talker], np.sqrt(weights))
        return state.compass.azimuths(state.cross)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio.but(
            outputs=audio.channels, frames=fb.floor(audio.samples / fb.nearest(FRAME * audio.rate))
        )

    def cost(self, audio: fb.Shape, out: fb.Shape) -> fb.Ops:
        """Without directions."""
        window = fb.maximum(1, fb.minimum(out.frames / 2, self.seconds / FRAME))
        return LevelTurns().cost(audio) + out.frames / BLOCK * 5 * audio.channels * fb.ops.sort(window)

    def delay(self, audio: fb.Shape) -> fb.Size:
        return (AHEAD + BLOCK) * FRAME * audio.rate


class GatheredTurns(fb.StateNode):
    """The turns of a whole recording, from who was found speaking in each frame as it went by."""

    type = "turns.gathered"
    on_device = False
    equation = r"\text{turn} = \{ l_0 \le l < l_1 : a_n(l) = 1 \}"

    def start(self) -> fb.TurnLog:
        return fb.TurnLog()

    def fold(self, state: fb.TurnLog, speaking: fb.Speaking) -> None:
        state.add(speaking)

    def learn(self, state: fb.TurnLog) -> fb.Turns:
        return fb.Turns(tuple(state.turns))

    def plan(self, speaking: fb.Shape) -> fb.Shape:
        return speaking

    def cost(self, speaking: fb.Shape) -> fb.Ops:
        return speaking.frames * fb.Ops(add=1, other=speaking.outputs + 2, div=1)


class UsedOutputs(fb.FrameNode):
    """Leaves out the last outputs, if nobody ever had a turn in them and the number of talkers is not given."""

    type = "outputs.used"
    on_device = False
    finishing = True
    equation = r"y_i = s_i, \quad i \le \max \{ n : n \; \text{has a turn} \}"

    def step(self, state: None, audio: fb.Audio, turns: fb.Turns) -> fb.Audio:
        used = audio.context.sources or 1 + max((turn.talker for turn in turns.turns), default=0)
        return audio.filtered(lambda sound: sound[:used], audio.references[:used])

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio

    def finds(self) -> tuple[str, ...]:
        return ("channels",)

    def cost(self) -> fb.Ops:
        return fb.Ops()
