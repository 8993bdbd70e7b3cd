from dataclasses import dataclass
from typing import Any

import flowbss as fb

from ..activity.voices import Voices
from ..metrics.crowding import Crowding
from ..persons.clues import FRAME, FRAMES
from ..persons.judge import overlap
from ..persons.pieces import PIECES, Pieces

# Of an output's speech: the leakage between two talkers leaves less. tests/benchmarks/fit_third.py fits it.
TWO_VOICES = 0.14


@dataclass(frozen=True, eq=False)
class Third(fb.Signal):
    """Whether a pair's two outputs hold three talkers or more."""

    found: bool
    two: float  # the share of an output's speech in which two voices are heard, averaged over the outputs

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        axes.bar_label(axes.barh(["Needed", "Heard"], [100 * TWO_VOICES, 100 * self.two], 0.6), fmt=" %.0f")
        axes.set(xlabel="An output's speech with two voices, %", xmargin=0.15)
        return "A third talker has no output to go to, so two voices would be heard in one."


class ThirdTalker(fb.StateNode):
    """Overlap detection on a pair's separated outputs: with a third talker, one output holds two voices.

    Directions alone leave it open. In an echoing room a third talker forms a weak cluster, while a machine or
    somebody who moves forms a strong one. So the detector of `voices` is run on each output where it is loudest. If
    that is `voices.level`, the clusters of `assessor.crowding` decide.
    """

    type = "counter.third"
    on_device = False
    finishing = True
    causal = False
    equation = r"\langle P(\text{two voices in } s_i \mid \text{speech}) \rangle_i > 0.14"

    def start(self) -> Pieces:
        return Pieces()

    def fold(self, state: Pieces, audio: fb.Audio) -> None:
        state.add(audio)

    def learn(self, state: Pieces, crowding: Crowding, voices: Voices) -> Third:
        outputs = range(len(state.references) if state.held else 0)
        heard = voices.hear(state.loudest(output)[0][output] for output in outputs)
        two = voices.weight * sum(map(overlap, heard)) / max(1, len(heard))
        return Third(two > TWO_VOICES if voices.weight else crowding.sure, two)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio

    def cost(self, audio: fb.Shape, voices: fb.Shape) -> fb.Ops:
        size = fb.nearest(FRAME * audio.rate)
        frames = fb.floor(audio.samples / size)
        each_frame = fb.Ops(mul=size) + fb.ops.fft(size) + Pieces.BINS * fb.Ops(mul=3, add=2, div=1)
        windows = fb.ceil(audio.samples / (FRAMES * size)) * size * fb.Ops(mul=2, add=1, div=1)
        heard = Voices.hearing(voices, FRAME * fb.minimum(frames, PIECES * FRAMES))
        return audio.channels * (frames * each_frame + heard) + windows

    def workspace(self, audio: fb.Shape) -> fb.Size:
        n = audio.channels
        held = fb.minimum(audio.samples, (n * PIECES + 2) * FRAMES * FRAME * audio.rate)
        return n * (2 * held + audio.samples / (FRAME * audio.rate))
