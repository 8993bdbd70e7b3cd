"""Auditing a graph: each node's declared cost against the operations that it executes, at small sizes."""

import inspect
import linecache
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..cost.counting import count, count_lines
from ..cost.operations import KINDS
from ..errors import DocumentError, FlowbssError
from ..networks import copy_but_sessions, runs_network
from ..node import call, named
from ..signals import Audio, Images, Spectra
from .check import check
from .execute import Execution
from .pipeline import Pipeline, Step
from .plan import built_in, input_shape, plan
from .probe import covering, noise_talkers, nominal_context, parameters, warmed
from .read import override

TOLERANCE = 0.1
NEGLIGIBLE = 50  # operations: a node that declares none may still work out a size
DIVISION_TOLERANCE = 0.25  # of their own count
DIVISION_WEIGHT = 20  # cycles on a small processor: fewer divisions than cost the TOLERANCE are negligible
# Uncompiled kernels are slow, so parameters that a node declares under these symbols are held to these values.
SIZES: tuple[tuple[int, dict[str, float]], ...] = (
    (900, {"N_F": 64, "N_B": 8, "N_I": 2}),
    (1400, {"N_F": 96, "N_B": 12, "N_I": 4}),
    (2600, {"N_F": 128, "N_B": 16, "N_I": 3, "T": 0.25}),
)


@dataclass(frozen=True)
class Finding:
    """One node at one size: `mul`, `add`, `other` and `div` as declared and as counted."""

    id: str
    type: str
    samples: int
    declared: dict[str, float]
    counted: dict[str, float]
    lines: dict[str, dict[str, float]] = field(default_factory=dict)  # of a user's node, each with its counts
    sizes: dict[str, int] = field(default_factory=dict)  # of its inputs and outputs

    @property
    def error(self) -> float:
        """The worst gap, in the total or in one kind, as a fraction of the counted total."""
        gaps = [self.declared[kind] - self.counted[kind] for kind in KINDS]
        return max(sum(gaps), *gaps, key=abs) / max(NEGLIGIBLE / TOLERANCE, sum(self.counted.values()))

    @property
    def division_error(self) -> float:
        """The gap in divisions, as a fraction of their own count. They are few, so the total would hide it."""
        negligible = max(NEGLIGIBLE, TOLERANCE * sum(self.counted.values()) / DIVISION_WEIGHT)
        gap = self.declared["div"] - self.counted["div"]
        return gap / max(negligible / DIVISION_TOLERANCE, self.counted["div"])

    @property
    def holds(self) -> bool:
        return abs(self.error) <= TOLERANCE and abs(self.division_error) <= DIVISION_TOLERANCE


class _Counting(Execution):
    """Once it has `ids`, it also counts each call of those nodes, on a copy of their state."""

    def __init__(self, relearns: bool) -> None:
        super().__init__(relearns=relearns)
        self.ids: Collection[str] = ()
        self.counted: dict[str, Counter[str]] = defaultdict(Counter)
        self.lines: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))

    def call(self, step: Step, method: Callable[..., Any], ports: dict[str, Any], *state: Any) -> Any:
        if step.id in self.ids:
            prepared = {port: _prepared(value, step.node.needs_images) for port, value in ports.items()}
            try:
                self._count(step, partial(method, *copy_but_sessions(state)), named(method, prepared))
            except FlowbssError as error:
                raise FlowbssError(f"{step.id} cannot be audited: {error.message}", error.fix) from None
        return super().call(step, method, ports, *state)

    def _count(self, step: Step, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        total = self.counted[step.id]
        if built_in(step.node):
            return total.update(count(function, **arguments))
        total.update(dict.fromkeys(KINDS, 0))
        file = getattr(inspect.getmodule(type(step.node)), "__file__", "")
        for line, counts in count_lines(file, function, **arguments).items():
            total.update(counts)
            if line and any(counts.values()):
                self.lines[step.id][f"{line}: {linecache.getline(file, line).strip()}"].update(counts)


def audit(pipeline: Pipeline, ids: Collection[str], stream: bool = False) -> Iterator[Finding]:
    """Run the graph on noise at each size, and count these nodes' operations: on a stream, those of a block."""
    for plain, own in covering(pipeline, ids):
        yield from _audit(plain, own, stream)


def _audit(pipeline: Pipeline, ids: Collection[str], stream: bool) -> Iterator[Finding]:
    for samples, caps in SIZES:
        small, run = _shrunk(pipeline, caps, samples if stream else 0), _Counting(stream)
        context = replace(nominal_context(small), seconds=samples / small.input.sample_rate)
        audio = warmed(small, run) if stream else noise_talkers(context, samples, images=True)
        run.ids, run.relearns = ids, False
        run.advance(small.steps.values() if stream else small.ancestry(ids), audio)
        real = {wire: value.sizes() for wire, value in run.trace.values.items()}
        source = input_shape(small).but(samples=audio.data.shape[1])
        planned = plan(small, source.given("midstream") if stream else source, real)
        for step in (small.steps[id] for id in ids):
            if step.id not in run.counted:
                raise FlowbssError(f"{step.id} cannot be audited: it did not run.", "Check what feeds it.")
            declared = call(step.node.cost, planned.arguments(step))
            totals: dict[str, float] = {kind: declared.count(kind).value for kind in KINDS}
            lines: dict[str, dict[str, float]] = {k: dict(v) for k, v in run.lines[step.id].items()}
            wires = (*step.wires.values(), *step.outputs)
            sizes = {key: size for wire in wires for key, size in real.get(wire, {}).items()}
            yield Finding(step.id, step.node.type, samples, totals, dict(run.counted[step.id]), lines, sizes)


def _shrunk(pipeline: Pipeline, caps: dict[str, float], block: int) -> Pipeline:
    caps = caps | {"T": 0.25} if block else caps
    if any(runs_network(type(step.node)) for step in pipeline.steps.values()):
        caps = caps | {"N_F": np.inf}  # a network was trained for its number of bins
    settings = {
        f"{id}.{parameter}": caps[symbol]
        for (id, parameter, symbol), value in parameters(pipeline).items()
        if value > caps.get(symbol, np.inf)
    }
    if block:
        settings |= {"stream.block": max(0.05, block / pipeline.input.sample_rate), "stream.window": 0.5}
    small = check(override(pipeline.document, settings))
    if small.problems:
        raise DocumentError(small.problems)
    return small


def _prepared(value: Any, needs_images: bool) -> Any:
    """A device has no images to carry along. For a node that needs them, they are made beforehand."""
    if isinstance(value, Audio | Spectra):
        return replace(value, images=Images.of(list(value.images) if needs_images else []))
    return value
