"""Where only one microphone is left: the graph hears silence, and that microphone goes straight to an output."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..audio.recording import Recording, Samples
from .cells import Fault, Floats, ramps
from .windows import Tape, Window, changed

FADE = 0.01  # seconds


def withheld(recording: Recording, spans: list[Fault], offset: Floats) -> Recording:
    """The recording, silent in these spans."""
    fade = round(FADE * recording.rate)
    return changed(recording, partial(_withhold, spans, offset, fade)) if spans else recording


def _withhold(spans: list[Fault], offset: Floats, fade: int, window: Window) -> Samples:
    weight = ramps(spans, window.first, len(window.samples), fade)[:, None]
    return np.asarray(offset + (1 - weight) * (window.samples - offset), np.float32)


def output_for(channel: int, references: Sequence[int]) -> int:
    """A lone microphone goes to the talker who is heard at it, or else to the first."""
    return list(references).index(channel) if channel in references else 0


class Bypass:
    """Adds what was withheld to the talkers, block after block. Each span names the channel that is left."""

    def __init__(self, recording: Recording, spans: list[Fault], offset: Floats) -> None:
        self.spans, self.offset, self.fade, self.done = spans, offset, round(FADE * recording.rate), 0
        self._tape = Tape.of(recording) if spans else None

    def add(self, talkers: Samples, references: Sequence[int]) -> Samples:
        """(talker, sample)."""
        first, self.done = self.done, self.done + talkers.shape[1]
        if not self._tape:
            return talkers
        x, talkers = self._tape.read(first, self.done) - self.offset, talkers.copy()
        for channel in {span.channel for span in self.spans}:
            weight = ramps([each for each in self.spans if each.channel == channel], first, len(x), self.fade)
            talkers[output_for(channel, references)] += weight * x[:, channel]
        return talkers
