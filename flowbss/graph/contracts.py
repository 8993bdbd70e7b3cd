"""What every node promises, tested on the values of one run. Each breach says what to do."""

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..cost.operations import KINDS, Ops
from ..errors import DocumentError, FlowbssError, Problem
from ..node import FrameNode, Node, call
from ..shapes import Shape
from ..signals import Audio, Signal, Spectra
from .execute import FILTER_ALIKE, STALE, Execution, ports_of
from .pipeline import INPUTS, Pipeline, Step, Wire
from .plan import disagreements, input_shape, plan_for
from .probe import covering, noise_talkers, nominal_context

SECONDS = 2.01  # enough to learn from, and no whole number of hops
ROUNDING = 1e-5  # of the peak, in single precision
CUTTINGS = 2


def check_contracts(pipeline: Pipeline, ids: Collection[str]) -> None:
    """Run the graph on bursts of noise, and raise an error with every breach by these nodes."""
    if problems := [problem for plain, own in covering(pipeline, ids) for problem in _problems(plain, own)]:
        raise DocumentError(problems)


def _problems(pipeline: Pipeline, ids: Collection[str]) -> list[Problem]:
    context, run, problems = replace(nominal_context(pipeline), seconds=SECONDS), Execution(), []
    audio = noise_talkers(context, round(SECONDS * context.rate), images=True)
    source = input_shape(pipeline).but(samples=audio.data.shape[1])
    for step in pipeline.ancestry(ids):
        before = deepcopy(_arrays(step.gather(run.trace.values)))
        run.advance([step], audio)
        if step.id in ids and all(wire in run.trace.values for wire in step.outputs):
            found = list(_untouched(before, step.gather(run.trace.values)))
            found = found or list(breaches(pipeline, step, source, run.trace.values))
            place = pipeline.document.place("nodes", step.id)
            problems += [Problem(place, f"{step.id}: {breach}", "", step.id) for breach in found]
            if not _finite([run.trace.values[wire] for wire in step.outputs]):
                break  # the nodes after it would only echo that
    return problems


def breaches(pipeline: Pipeline, step: Step, source: Shape, values: Mapping[Wire, Signal]) -> Iterator[str]:
    """How one node breaks its contract, given the values of a run on an input of the shape `source`."""
    inputs, outputs = ports_of(step, dict(values)), [values[wire] for wire in step.outputs]
    planned = plan_for(pipeline, step, source, values)
    yield from disagreements(step, planned, values)
    for wire, value in zip(step.outputs, outputs, strict=True):
        if not isinstance(value, pipeline.kind(wire)):
            yield f"it gave {value.kind()}, not {pipeline.kind(wire).kind()}. Mend its annotation."
        if unplanned := sorted(set(value.sizes()) - set(planned.shapes[wire].sizes) - set(step.node.finds())):
            yield f"its `plan` gives no size `{unplanned[0]}`. Add `.but({unplanned[0]}=...)`."
        if isinstance(value, Audio | Spectra) and value.images.stale == step.id and value.images:
            yield f"it {STALE} {FILTER_ALIKE}"
    yield from _costed(step.node, planned.arguments(step))
    if not _finite(outputs):
        yield "it gave numbers that are not finite. Put a floor under every divisor."
        return
    before = deepcopy(_arrays(inputs))
    again = step.scatter(step.node.run(**inputs)).values()
    yield from _untouched(before, inputs)
    if not all(_equal(a.arrays(), b.arrays()) for a, b in zip(outputs, again, strict=True)):
        yield "a second run gave another result. Seed a random start, as in `np.random.default_rng(0)`."
    elif isinstance(step.node, FrameNode) and isinstance(whole := outputs[0], Audio | Spectra):
        makers = {port: pipeline.steps[w.node] for port, w in step.wires.items() if w not in INPUTS}
        flowing = {port for port, maker in makers.items() if isinstance(maker.node, FrameNode)}
        if any(not (maker.node.causal or maker.folds) for maker in makers.values()):
            return  # that node holds the sound whole, so it is never cut
        if not all(_chunks_agree(step, inputs, flowing, whole, seed) for seed in range(CUTTINGS)):
            yield "its output depends on how the input is cut. Keep what it needs of the past in its state."


def _costed(node: Node, shapes: Mapping[str, Any]) -> Iterator[str]:
    try:
        ops = None if type(node).cost is Node.cost else call(node.cost, shapes)
    except FlowbssError as error:
        yield f"in its `cost`, {error.message} {error.fix}"
        return
    if not isinstance(ops, Ops) or any(ops.count(kind).value < 0 for kind in KINDS):
        yield "it states no cost, or a negative one. Return `fb.Ops` from `cost`."


def _finite(values: list[Signal]) -> bool:
    return all(np.isfinite(array).all() for value in values for array in value.arrays().values())


def _arrays(ports: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {port: value.arrays() for port, value in ports.items() if isinstance(value, Signal)}


def _equal(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return all(np.array_equal(array, second[key], equal_nan=True) for key, array in first.items())


def _untouched(before: Mapping[str, Mapping[str, Any]], ports: Mapping[str, Any]) -> Iterator[str]:
    for port, arrays in before.items():
        if not _equal(arrays, ports[port].arrays()):
            yield f"it changed its input `{port}`, which other nodes share. Work on a copy."


def _piece(value: Any, start: int, stop: int, last: bool, flows: bool) -> Any:
    """What another frame node gave for each frame is cut with the sound."""
    if not isinstance(value, Audio | Spectra):
        if not (flows and "frames" in getattr(value, "axes", ())):
            return value
        frames = (slice(None),) * value.axes.index("frames") + (slice(start, stop),)
        arrays = {
            name: array[frames] for name, array in value.arrays().items() if array.ndim == len(value.axes)
        }
        return replace(value, **arrays)
    cut = value.filtered(lambda sound: sound[..., start:stop])
    return (
        replace(cut, final=last)
        if isinstance(cut, Audio)
        else replace(cut, length=cut.length if last else None)
    )


def _chunks_agree(
    step: Step, inputs: Mapping[str, Any], flowing: set[str], whole: Audio | Spectra, seed: int
) -> bool:
    """Cut at random, with an empty chunk and single frames among the pieces."""
    length = next(v.data.shape[-1] for v in inputs.values() if isinstance(v, Audio | Spectra))
    cuts = sorted([0, 0, 1, *np.random.default_rng(seed).integers(length, size=6), length - 1, length])
    node: Any = step.node
    state, chunks = node.start(), list[Any]()
    try:
        for n, (a, b) in enumerate(pairwise(cuts)):
            pieces = {
                port: _piece(v, a, b, n == len(cuts) - 2, port in flowing) for port, v in inputs.items()
            }
            chunks.append(next(iter(step.scatter(node.step(state, **pieces)).values())))
    except (ValueError, IndexError):  # it cannot take an empty or a short chunk
        return False
    for number, expected in enumerate([whole.data, *whole.images]):
        joined = np.concatenate([[chunk.data, *chunk.images][number] for chunk in chunks], axis=-1)
        if joined.shape != expected.shape or not np.allclose(
            joined, expected, 1e-7, ROUNDING * abs(expected).max()
        ):
            return False
    return True
