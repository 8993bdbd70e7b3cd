"""What one case gave, whether it ran as a clip, in blocks or as a stream."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ..audio import Recording
from ..signals import Real, Scores, Signal, Turn
from ..signals.diarization import diarization_error


class Outcome(NamedTuple):
    """Its sound and its turns are worked out only if they are asked for."""

    values: Iterable[Signal]  # among them its scores
    found: int  # talkers
    seconds: float  # of the nodes that a device would run
    sound: Callable[[], Real]  # (talker, sample)
    turns: Callable[[], Sequence[Turn]]

    def record(self, recording: Recording) -> dict[str, Any]:
        """As it is stored."""
        metrics: dict[str, Any] = {}
        for value in self.values:
            if isinstance(value, Scores):
                metrics |= value.summary()
        if recording.turns:
            metrics["diarization"] = diarization_error(
                recording.turns, self.turns(), metrics.get("together", False)
            )
        counts = {"talkers": len(recording.images), "found": self.found}
        return {"status": "ok", **counts, "seconds": self.seconds, "metrics": metrics}
