"""What one run of a draft gave, as the page plays and shows it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from typing import Any

import numpy as np

from ..signals import Real, Turn
from ..views import web
from ..views.scores import score_table
from ..views.table import Table

Pictures = list[tuple[str, bytes]]  # captions, and PNG files


class Overtaken(Exception):
    """A newer run was asked for, so nobody waits for this one."""


class Cancelled(Overtaken):
    """The user stopped it."""


def _unattached(*question: Any) -> Any:
    raise RuntimeError("only a take that a Runner gave can ask its worker.")


@dataclass(frozen=True, eq=False)
class Take:
    """`mixture` (sample,) is the first live microphone, and `talkers` is (talker, sample).

    `metrics` are as in `run.json`. `ran` names the nodes that were computed for it, and not reused.
    """

    mixture: Real
    talkers: Real
    rate: int
    metrics: dict[str, Any] | None
    turns: list[Turn]
    notes: list[str]
    reason: str = ""
    streamed: bool = False
    ran: tuple[str, ...] = ()
    ask: Callable[..., Any] = field(default=_unattached, repr=False)  # the worker, about this run

    @property
    def seconds(self) -> float:
        return len(self.mixture) / self.rate

    @property
    def quality(self) -> float | None:
        """The gain in SDR over the mixture, in dB, if each talker alone is known."""
        return float(self.metrics["sdr"]["gain"]) if self.metrics and "sdr" in self.metrics else None

    @property
    def scores(self) -> Table | None:
        """The table that `flowbss run` prints."""
        return score_table(self.metrics) if self.metrics else None

    @cached_property
    def wavs(self) -> dict[str, bytes]:
        """For players, by label: the mixture and then each talker, in 16 bits and on one scale."""
        import soundfile

        sounds = {"Mixture": self.mixture} | {f"Talker {n}": each for n, each in enumerate(self.talkers, 1)}
        gain = web.gain(max(float(np.abs(sound).max()) for sound in sounds.values()))
        files = {label: BytesIO() for label in sounds}
        for label, file in files.items():
            soundfile.write(file, gain * sounds[label], self.rate, "PCM_16", format="WAV")
        return {label: file.getvalue() for label, file in files.items()}

    def picture(self, id: str) -> Pictures:
        """The report's pictures of a node. It waits for the worker, so call it in a thread.

        There are none of a node that did not run, nor if a newer run overtakes the drawing.
        """
        if id not in self._pictures:
            try:
                self._pictures[id] = self.ask("pictures", id)
            except Overtaken:
                return []
        return self._pictures[id]

    @cached_property
    def _pictures(self) -> dict[str, Pictures]:
        return {}
