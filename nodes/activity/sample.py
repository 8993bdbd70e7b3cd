import math
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import Field

import flowbss as fb

from .vad import LEVEL_COST, above_floor, levels

FRAMES = 20  # of a piece: for two seconds, each is shorter than a syllable
MARGIN = (
    3.0  # times the noise floor: steady noise stays far below, and speech as loud as the noise reaches it
)


@dataclass
class Pieces:
    """Pieces (channel, sample), by their number in the recording."""

    sound: fb.Queue = field(default_factory=fb.Queue)
    spoken: dict[int, fb.Real] = field(default_factory=dict)
    steady: dict[int, fb.Real] = field(default_factory=dict)  # without speech
    every: int = 1  # one in so many pieces with speech is held
    with_speech: int = 0
    seen: int = 0
    samples: int = 0
    context: fb.Context | None = None
    references: tuple[int, ...] = ()


class Sample(fb.StateNode):
    """A systematic sample of a recording's speech: pieces that an energy VAD accepts, evenly spread and joined.

    Whenever twice as many are held as are wanted, every other one is dropped, so one reading and bounded memory
    will do. A recording that is short enough comes out whole, and one without speech gives its beginning.
    """

    type = "sample"
    causal = False
    equation = r"\max_l p(l) > 3 \, \text{floor}"

    seconds: float = Field(16, ge=0.1, le=600, description="The most that is kept.")
    piece: float = Field(2, ge=0.1, le=60, description="Seconds in each piece.")
    microphones: int | None = Field(
        None, ge=2, le=256, description="Keep so many, evenly spread by number. By default, all."
    )

    def start(self) -> Pieces:
        return Pieces()

    def fold(self, state: Pieces, audio: fb.Audio) -> None:
        kept, rate = self._kept(len(audio.data)), audio.context.rate
        state.context, state.references = audio.context, audio.references
        if self.microphones:
            sources = audio.context.sources and min(audio.context.sources, len(kept))
            state.context = fb.Context(rate, len(kept), sources, _part(audio.context.array, kept))
            state.references = tuple(range(len(kept)))
        sound = audio.data if len(kept) == len(audio.data) else audio.data[kept]
        state.sound.put(sound if audio.spoiled is None else np.where(audio.spoiled, 0, sound))
        size = round(min(self.piece, self.seconds) * rate)
        while len(state.sound) >= size or (audio.final and len(state.sound)):
            self._consider(state, state.sound.take(size), rate)

    def _consider(self, state: Pieces, piece: fb.Real, rate: int) -> None:
        size = piece.shape[1] // FRAMES
        state.samples += piece.shape[1]
        short = state.samples <= self.seconds * rate
        if size > 1 and above_floor(levels(piece[:1], size)[1], MARGIN).any():
            if state.with_speech % state.every == 0:
                state.spoken[state.seen] = piece.copy()
            state.with_speech += 1
        elif short or not (state.steady or state.spoken):
            state.steady[state.seen] = piece.copy()
        if state.spoken and not short:
            state.steady.clear()
        if len(state.spoken) == self._capacity:
            state.spoken, state.every = dict(list(state.spoken.items())[::2]), 2 * state.every
        state.seen += 1

    def learn(self, state: Pieces) -> fb.Audio:
        assert state.context
        held = state.spoken | state.steady
        if state.samples <= self.seconds * state.context.rate:
            chosen = sorted(held)
        else:
            numbers = list(state.spoken or state.steady)
            count = min(len(numbers), max(1, int(self.seconds / self.piece + 1e-9)))
            chosen = [numbers[n * len(numbers) // count] for n in range(count)]
        sound = np.concatenate([state.sound.take(0), *(held[n] for n in chosen)], axis=1)
        return fb.Audio(state.context, sound, state.references)

    @property
    def _capacity(self) -> int:
        return 2 * math.ceil(self.seconds / self.piece)

    def _kept(self, channels: int) -> fb.Indices:
        count = min(channels, self.microphones or channels)
        return np.arange(count) * channels // count

    def finds(self) -> tuple[str, ...]:
        return ("samples",)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        out = audio.but(samples=fb.minimum(audio.samples, fb.nearest(self.seconds * audio.rate)))
        if not self.microphones:
            return out
        count = fb.minimum(audio.channels, self.microphones)
        out = out.but(channels=count, microphones=count, sources=fb.minimum(audio.sources, count))
        return replace(out, array=_part(audio.array, self._kept(round(audio.channels.value))))

    def cost(self, audio: fb.Shape) -> fb.Ops:
        each_piece = FRAMES * fb.Ops(mul=3, add=3, other=1) + fb.ops.sort(FRAMES)
        return audio.samples * LEVEL_COST + fb.ceil(audio.samples / (self.piece * audio.rate)) * each_piece

    def workspace(self, audio: fb.Shape, out: fb.Shape) -> fb.Size:
        return out.channels * fb.minimum(audio.samples, (self._capacity + 2) * self.piece * audio.rate)


def _part(array: fb.Array | None, kept: fb.Indices) -> fb.Array | None:
    """The geometry of some microphones. Faces and a body describe only the whole."""
    if array is None or len(kept) == len(array.positions):
        return array
    return fb.Array(version=1, positions=tuple(array.positions[m] for m in kept))
