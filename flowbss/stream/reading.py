"""One reading of a recording, as a pipeline: while a node takes one chunk, those before it take the next.

Every node still gets its chunks in order, so nothing depends on the number of cores.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import reduce
from itertools import chain, islice
from typing import Any, cast

import numpy as np

from ..cores import pipelined
from ..graph.execute import Execution
from ..graph.pipeline import INPUT, Step, Wire
from ..graph.schedule import sparing
from ..node import StateNode
from ..signals import Audio, Real, Signal, Spectra

Values = dict[Wire, Signal]
LARGE = 1_000_000  # samples times channels, whose spectra take 16 MB


def read(
    run: Execution, steps: Sequence[Step], chunks: Iterable[Values], whole: bool = False
) -> Iterator[Values]:
    """The values after each chunk, which comes as those of the graph's inputs. Spent spectra go, unless `whole`.

    A pass follows the last chunk, or each if the `run` relearns. What is learned and noted is left in the run.
    """
    groups = _around_learning(steps) if run.relearns else [[step] for step in steps]
    stations = [
        _Station(run, group, [step for later in groups[number + 1 :] for step in later], whole)
        for number, group in enumerate(groups)
    ]
    known = dict(run.trace.values)
    pieces = (known | chunk for chunk in chunks)
    try:
        for values in pieces:
            sound = cast(Audio, values[INPUT]).data
            if len(sound) > 2 and (run.relearns or sound.size > LARGE):
                # An array's pass or large chunk fills the cores itself, and a chunk ahead would only take memory.
                yield reduce(lambda values, station: station(values), stations, values)
            else:
                yield from pipelined(stations, chain([values], pieces))
    finally:
        for station in stations:
            station.report_to(run)


def _around_learning(steps: Sequence[Step]) -> list[list[Step]]:
    """A pass needs the one before it, so all that learns is one group. Each step before or after it is its own."""
    fed_back = {wire.node for step in steps for wire in step.previous.values()}
    learning = {step.id for step in steps if step.learns or step.previous or step.id in fed_back}
    after, before = set(learning), set(learning)
    for step in steps:
        if any(wire.node in after for wire in step.wires.values()):
            after.add(step.id)
    for step in reversed(steps):
        if step.id in before:
            before.update(wire.node for wire in step.wires.values())
    return [
        *([step] for step in steps if step.id not in after),
        [step for step in steps if step.id in after & before],
        *([step] for step in steps if step.id in after - before),
    ]


class _Station(Execution):
    """Runs its `own` steps, and keeps their state and what they learned. Other stations run the `later` ones."""

    def __init__(self, run: Execution, own: list[Step], later: list[Step], whole: bool) -> None:
        super().__init__(run.outputs, run.relearns)
        self.own, self.later, self.whole = own, later, whole
        self.ids, self.learns = {step.id for step in own}, any(step.learns for step in own)

    def __call__(self, values: Values) -> Values:
        learned, chunk = self.trace.values, values[INPUT]
        assert isinstance(chunk, Audio)
        values = self.trace.values = values | learned
        try:
            self.advance(self._steps(values), chunk, learn=self.relearns or chunk.final)
            if self.relearns and self.learns:
                values |= self._snapshots({w: v for w, v in values.items() if v is not learned.get(w)})
            return values
        finally:
            self.forget(self.own)

    def _steps(self, values: Values) -> Iterator[Step]:
        if self.whole:
            yield from self.own
        else:
            yield from islice(sparing([*self.own, *self.later], values), len(self.own))
            read = {wire for step in self.later for wire in step.wires.values()}
            for wire in [
                w for w, v in values.items() if isinstance(v, Spectra) and not (w in read or v.notes)
            ]:
                del values[wire]
        if self.relearns and self.learns:  # they are only passed by: a pass counts if one would apply it
            yield from self.later

    def _flow(self, step: Step, *arguments: Any) -> Values:
        return super()._flow(step, *arguments) if step.id in self.ids else {}

    def _snapshots(self, new: Values) -> Values:
        """Copies of what the next pass will overwrite in a node's state, while later stations still read it."""
        stateful = {step.id for step in self.own if isinstance(step.node, StateNode)}
        shared = [a for wire, value in new.items() if wire.node in stateful for a in value.arrays().values()]
        twins = {id(value): _detached(value, shared) for value in new.values()}
        return {wire: twins[id(value)] for wire, value in new.items()}

    def report_to(self, run: Execution) -> None:
        run.trace.values |= self.trace.values
        run.trace.notes |= self.trace.notes
        for id, seconds in self.trace.seconds.items():
            run.trace.seconds[id] = run.trace.seconds.get(id, 0) + seconds
        for id, size in self.trace.bytes.items():
            run.trace.bytes[id] = max(run.trace.bytes.get(id, 0), size)
        if self.learns:
            run.said.update(self.said)
            run.passes, run.failure = self.passes, self.failure


def _detached(value: Signal, shared: Sequence[Real]) -> Signal:
    """The value itself if nothing in it need change, since a separator may wrap it."""
    copies = {
        name: array.copy()
        for name, array in value.arrays().items()
        if any(np.may_share_memory(array, each) for each in shared)
    }
    if copies:
        vars(value := copy(value)).update(copies)
    return value
