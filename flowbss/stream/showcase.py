"""The one block of a long recording that is kept as it ran, to be heard and pictured."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ..graph.execute import Execution, Trace
from ..graph.pipeline import INPUT, INPUTS, PLAYBACK, Pipeline, Wire
from ..outputs.judging import liveliness, opinion
from ..outputs.turns import Levels
from ..signals import Audio, Images, Real, Scores, Signal, Spectra


@dataclass(frozen=True)
class Showcase:
    """`mixture` and `talkers` (talker, sample) cover the same samples, from `start` seconds on."""

    start: float
    mixture: Real
    talkers: Real
    pipeline: Pipeline  # as it ran, with the memory that relearning adds
    values: dict[Wire, Signal]
    starts: dict[Wire, float]  # seconds, for each sound that flows: every node holds some back


class Scout:
    """Watches the blocks go by, and keeps the liveliest of those in which the most was learned."""

    def __init__(self, pipeline: Pipeline, rate: int, relearns: bool, known: Mapping[Wire, Signal]) -> None:
        self._learned = dict(known)  # until the block before
        self.pipeline, self.rate, self._relearns = pipeline, rate, relearns
        self.best: Showcase | None = None
        self.opinions = Counter[bool | None]()  # of the passes
        self._merit, self._given = (-1, 0.0), Counter[Wire]()  # samples
        self._waiting = np.zeros(0, np.float32)  # input whose output is still to come

    def see(self, chunk: Audio, talkers: Real, values: Mapping[Wire, Signal]) -> None:
        """`values` are the run's after this chunk."""
        steps, before = self.pipeline.steps.values(), self._learned
        learned = {wire for step in steps if step.learns for wire in step.outputs}
        renewed = [value for w, value in values.items() if w in learned and value is not before.get(w)]
        self._learned = {w: v for w, v in values.items() if w in learned and not isinstance(v, Spectra)}
        self.opinions[opinion(renewed)] += 1
        mixture, self._waiting = np.split(np.append(self._waiting, chunk.data[0]), [talkers.shape[1]])
        lengths = {w: _samples(v) for w, v in values.items() if w not in learned}
        levels = Levels(self.rate, len(talkers))
        levels.add(talkers)
        lively = liveliness(levels.turns())
        merit = len(renewed) * bool(lively and self._relearns), lively
        if merit > self._merit and len(mixture):
            starts = {wire: self._given[wire] / self.rate for wire, length in lengths.items() if length}
            start = self._given[self.pipeline.output] / self.rate
            kept = {wire: _without_images(value) for wire, value in values.items()}
            self._merit, self.best = merit, Showcase(start, mixture, talkers, self.pipeline, kept, starts)
        self._given.update(lengths)


def completed(shown: Showcase, trace: Trace, relearned: bool) -> Showcase:
    """The kept block, with the scores, and with all that a graph that learns once took from the whole recording."""
    if relearned:
        scores = {wire: value for wire, value in trace.values.items() if isinstance(value, Scores)}
        return replace(shown, values=shown.values | scores)
    run, chunk, playback = Execution(), shown.values[INPUT], shown.values[PLAYBACK]
    assert isinstance(chunk, Audio) and isinstance(playback, Audio)
    for step in shown.pipeline.steps.values():  # earlier readings had frame nodes that the last had not
        if not step.learns and all(
            wire in INPUTS or wire in run.trace.values for wire in step.wires.values()
        ):
            run.advance([step], replace(chunk, final=True, played=playback.data))
    return replace(shown, values=run.trace.values | shown.values | trace.values)


def _without_images(value: Signal) -> Signal:
    if isinstance(value, Audio | Spectra) and value.images:
        vars(value := copy(value))["images"] = Images()
    return value


def _samples(value: Signal) -> int:
    if isinstance(value, Spectra):
        return int(value.data.shape[2] * value.grid.hop)
    return int(value.data.shape[1]) if isinstance(value, Audio) else 0
