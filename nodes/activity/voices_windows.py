"""Cutting a recording into the windows that a listener hears, whatever chunks it comes in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

import flowbss as fb

from .vad import LEVEL_COST, levels
from .voices import CLASSES, STEP, TOGETHER, WINDOW, Voices, frames_in, sample_at

BLOCK = 4  # frames, or 68 ms, over which a level is taken
STEADY = 2.0  # the most that the power of hiss or hum swings from block to block. Speech swings far more
PAUSE = 15  # blocks, or a second: a steady stretch this long is not listened to
LEAD = 3  # blocks of it that are, so that no soft onset is lost
AHEAD = 2 * WINDOW  # frames that wait, so that the last two windows can share what is left


@dataclass
class Heard:
    sound: fb.Real | None = None  # (channel, sample): what waits
    coming: fb.Queue = field(default_factory=fb.Queue)
    ready: dict[int, fb.Real] = field(
        default_factory=dict
    )  # windows (channel, sample) that are still to be heard
    windows: dict[int, fb.Real] = field(default_factory=dict)  # (class, frame), by its first frame
    frame: int = 0  # the first that waits
    samples: int = 0
    context: fb.Context | None = None


class Listening(fb.StateNode):
    """Windows start where the level begins to change, so silence and hiss around the talk move and cost nothing."""

    weight: ClassVar[float]

    def channels(self, sound: fb.Real, rate: int) -> fb.Real:
        """(channel, sample): the one or two that `classes` needs of a window."""
        raise NotImplementedError

    def classes(self, windows: Sequence[fb.Real], rate: int) -> list[fb.Real]:
        raise NotImplementedError

    def window_cost(self, channels: fb.Size, frames: fb.Size, rate: fb.Size) -> fb.Ops:
        raise NotImplementedError

    def start(self) -> Heard:
        return Heard()

    def fold(self, state: Heard, audio: fb.Audio) -> None:
        state.context, rate = audio.context, audio.context.rate
        state.samples += audio.data.shape[1]
        state.coming.put(audio.data)
        sound = audio.data[:, :0] if state.sound is None else state.sound
        while True:
            begin = sample_at(state.frame, rate)
            full = sample_at(state.frame + AHEAD, rate)
            done = state.frame >= frames_in(state.samples, rate) or begin >= state.samples
            if done or (state.samples < full and not audio.final):
                break
            more = state.coming.take(full - begin - sound.shape[1])
            sound = np.concatenate([sound, more], axis=1) if sound.size else more
            state.frame += self._advance(state, sound, rate)
            sound = sound[:, sample_at(state.frame, rate) - begin :]
        state.sound = sound

    def _advance(self, state: Heard, sound: fb.Real, rate: int) -> int:
        """Pass over a pause or cut off one window, and say how many frames that was."""
        frames = min(frames_in(sound.shape[1], rate), frames_in(state.samples, rate) - state.frame)
        power = levels(sound, sample_at(BLOCK, rate)).sum(axis=1)
        leading, trailing = steady_blocks(power), steady_blocks(power[:, ::-1])
        if leading >= PAUSE:
            return frames if leading == power.shape[1] and frames < AHEAD else (leading - LEAD) * BLOCK
        if trailing >= PAUSE:
            frames = (power.shape[1] - trailing + LEAD) * BLOCK
        frames = frames if frames <= WINDOW else (frames + 1) // 2
        state.ready[state.frame] = self.channels(sound[:, : sample_at(frames, rate)], rate).copy()
        if len(state.ready) == TOGETHER:
            self._hear(state, rate)
        return frames

    def _hear(self, state: Heard, rate: int) -> None:
        heard = self.classes(list(state.ready.values()), rate)
        state.windows.update(zip(state.ready, heard, strict=True))
        state.ready.clear()

    def learn(self, state: Heard) -> Voices:
        assert state.context
        self._hear(state, state.context.rate)
        frames = frames_in(state.samples, state.context.rate)
        classes, windows = np.zeros((CLASSES, frames), np.float32), np.full(frames, -1)
        classes[0] = 1
        for number, (first, heard) in enumerate(state.windows.items()):
            span = slice(first, first + heard.shape[1])
            classes[:, span], windows[span] = heard, number
        return Voices(state.context, classes, windows, self)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        frames = fb.maximum(1, fb.nearest(audio.samples / (STEP * audio.rate)))
        return audio.but(frames=frames).given(listener=self)

    def cost(self, audio: fb.Shape, out: fb.Shape) -> fb.Ops:
        """Of a recording without a pause. All but the first window's levels are taken twice."""
        count, first = fb.ceil(out.frames / WINDOW), fb.minimum(audio.samples, WINDOW * STEP * audio.rate)
        gate = audio.channels * (2 * audio.samples - first) * LEVEL_COST
        return gate + count * self.window_cost(audio.channels, out.frames / count, audio.rate)

    def workspace(self, audio: fb.Shape, out: fb.Shape) -> fb.Size:
        waiting = audio.channels * fb.minimum(audio.samples, AHEAD * STEP * audio.rate)
        ready = fb.minimum(audio.channels, 2) * fb.minimum(
            audio.samples, TOGETHER * WINDOW * STEP * audio.rate
        )
        return waiting + ready + CLASSES * out.frames


def steady_blocks(power: fb.Real) -> int:
    """For how many blocks from the first every row (row, block) keeps its level."""
    steady = np.maximum.accumulate(power, axis=1) <= STEADY * np.minimum.accumulate(power, axis=1)
    return int(np.count_nonzero(steady.all(axis=0)))
