from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

import flowbss as fb

from .runs import bridged, runs
from .voices import STEP, TOGETHER, WINDOW, Voices, sample_at

DEAF = (
    0.5  # of a talker's turns. A listener that hears speech in less has failed, as it does in strong echoes
)
GAP = 0.3  # seconds: a shorter gap lies between two words


@dataclass
class Spoken:
    waiting: fb.Queue = field(default_factory=fb.Queue)
    speech: list[fb.Real] = field(default_factory=list)  # (talker, frame) of each window
    sides: bool = False


class SpokenTurns(fb.StateNode):
    """Keeps those parts of each talker's turns in which a voice is heard in their sound, so that a knock gets none.

    A voice that is heard in just one talker's sound while nobody has a turn gets one.
    It runs the detector that made `voices` on each talker's sound. If that is `voices.level`, or it detects speech in
    only a small part of a talker's turns, they stay as they are. But a call's side, which nothing else has judged,
    gets none and a note if it holds no voice where it is loud.
    """

    type = "turns.spoken"
    on_device = False
    finishing = True
    causal = False
    equation = r"a_i(l) \wedge P(\text{nobody} \mid s_i, l) < 1/2"

    pause: float = Field(1, ge=0, le=60, description="Fewer seconds without a voice end no turn.")
    shortest: float = Field(0.15, ge=0, le=60, description="Fewer seconds that are left of a turn are none.")

    def start(self) -> Spoken:
        return Spoken()

    def fold(self, state: Spoken, audio: fb.Audio, voices: Voices) -> None:
        if not voices.weight:
            return
        state.sides = audio.context.sides
        state.waiting.put(audio.data)
        size, talkers = sample_at(WINDOW, audio.context.rate), len(audio.data)
        together = size * max(1, TOGETHER // talkers)
        while len(state.waiting) >= (1 if audio.final else together):
            sound = state.waiting.take(together)
            windows = np.split(sound, range(size, sound.shape[1], size), axis=1)
            heard = voices.hear(clip for window in windows for clip in window)
            speech = [each.classes[0] < 0.5 for each in heard]
            state.speech += [np.array(speech[n : n + talkers]) for n in range(0, len(speech), talkers)]

    def learn(self, state: Spoken, turns: fb.Turns) -> fb.Turns:
        if not state.speech:
            return turns
        speech, kept = np.hstack(state.speech), list[fb.Turn]()
        loud = np.zeros_like(speech)
        for talker, start, end in turns.turns:
            loud[talker, round(start / STEP) : round(end / STEP)] = True
        soft = ~loud.any(axis=0) & (speech.sum(axis=0) == 1)  # too soft for the levels, yet nobody's leakage
        notes = list[str]()
        for talker, (heard, active) in enumerate(zip(speech, loud, strict=True)):
            if state.sides and all((b - a) * STEP < self.shortest for a, b in runs(heard & active)):
                notes.append(f"No voice was heard in file {talker + 1}, so it may hold no person.")
                continue
            voiced = active & bridged(heard, STEP, self.pause)
            if voiced.sum() < DEAF * active.sum():
                kept += [turn for turn in turns.turns if turn.talker == talker]
                continue
            parts = runs(bridged(voiced | (heard & soft), STEP, GAP))
            kept += [fb.Turn(talker, a * STEP, b * STEP) for a, b in parts if (b - a) * STEP >= self.shortest]
        return fb.Turns(tuple(sorted(kept, key=lambda turn: (turn.start, turn.talker))), notes=tuple(notes))

    def plan(self, turns: fb.Shape) -> fb.Shape:
        return turns

    def cost(self, audio: fb.Shape, voices: fb.Shape) -> fb.Ops:
        listens: float = voices.extras["listener"].weight
        return listens * audio.channels * Voices.hearing(voices, audio.samples / audio.rate)

    def workspace(self, audio: fb.Shape) -> fb.Size:
        waiting = fb.maximum(audio.channels, TOGETHER) * WINDOW * STEP * audio.rate
        return fb.minimum(waiting, audio.channels * audio.samples) + audio.channels * audio.samples / (
            STEP * audio.rate
        )
