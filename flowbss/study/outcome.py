"""What one case gave, whether it ran as a clip, in blocks or as a stream."""

from collections.abc import Iterable
from typing import Any

from ..audio import Recording
from ..outputs.turns import Levels
from ..signals import Real, Scores, Signal, Turns
from ..signals.diarization import diarization_error


class Outcome:
    """It takes the talkers in block by block, and holds their sound only if that is to be kept."""

    def __init__(self, recording: Recording, keep_audio: bool = False) -> None:
        self.recording, self.keep_audio = recording, keep_audio
        self.blocks: list[Real] = []
        self.levels: Levels | None = None

    def add(self, block: Real) -> None:
        """(sample, talker)"""
        if self.keep_audio:
            self.blocks.append(block)
        if self.recording.turns:
            self.levels = self.levels or Levels(self.recording.rate, block.shape[1])
            self.levels.add(block.T)

    def record(self, values: Iterable[Signal], found: int, seconds: float) -> dict[str, Any]:
        """As it is stored. If the graph's values hold no turns, those of the talkers' levels are scored."""
        metrics, turns = dict[str, Any](), tuple(self.levels.turns() if self.levels else ())
        for value in values:
            if isinstance(value, Scores):
                metrics |= value.summary()
            elif isinstance(value, Turns):
                turns = value.turns
        if self.recording.turns:
            metrics["diarization"] = diarization_error(self.recording.turns, turns)
        talkers = len(self.recording.images)
        return {"status": "ok", "talkers": talkers, "found": found, "seconds": seconds, "metrics": metrics}
