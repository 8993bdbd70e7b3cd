"""Planning: sizes and facts flow through the graph, with no audio."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

from ..arrays import Array
from ..errors import FlowbssError, Problem
from ..formula import Formula, Size, minimum, nearest, symbol
from ..node import Node, ParameterError, call
from ..shapes import FACTS, MissingSizeError, Shape
from ..signals import Separator, Signal, Spectral
from .format import Input
from .pipeline import INPUT, INPUTS, PLAYBACK, Pipeline, Step, Wire
from .reuse import once
from .switch import Switch

PLANNED_TALKERS = 4  # stands in for a number that is counted at run time


@dataclass(frozen=True)
class Plan:
    """The shape on every wire that could be planned."""

    shapes: dict[Wire, Shape]
    problems: tuple[Problem, ...]

    def arguments(self, step: Step) -> dict[str, Any]:
        """What a node's cost methods may name."""
        earlier = {port: self.shapes.get(wire) for port, wire in step.previous.items()}
        own = {wire.output: self.shapes[wire] for wire in step.outputs}
        return {**own, **step.gather(self.shapes), **earlier, "out": self.shapes[step.outputs[0]]}

    @property
    def seconds(self) -> Formula:
        return self.shapes[INPUT].samples / self.shapes[INPUT].rate


def input_shape(
    pipeline: Pipeline, rate: int | None = None, microphones: int | None = None, array: Array | None = None
) -> Shape:
    """The nominal input, or one with a real recording's rate, microphones and geometry."""
    source, array = pipeline.input, array or pipeline.array
    count = microphones or source.microphones or (len(array.positions) if array else pipeline.microphones)
    return once(partial(_input_shape, source, array, rate, count), ("input", rate, count), (source, array))


def _input_shape(source: Input, array: Array | None, rate: int | None, count: int) -> Shape:
    mics = symbol("N_M", "microphones", count, (source, "microphones"))
    shape = Shape({}, frozenset() if source.sources else frozenset({"uncounted"}), array).but(
        rate=rate or source.sample_rate,
        microphones=mics,
        channels=mics,
        sources=source.sources or minimum(mics, PLANNED_TALKERS),
    )
    return lasting(shape, source.seconds)


def lasting(shape: Shape, seconds: Size) -> Shape:
    return once(lambda: shape.but(samples=nearest(seconds * shape.rate)), ("lasting", seconds), [shape])


def plan(
    pipeline: Pipeline, source: Shape | None = None, real: Mapping[Wire, Mapping[str, int]] | None = None
) -> Plan:
    """Plan for an input. Sizes that a run found (`real`) replace the planning values."""
    source = source or input_shape(pipeline)
    playback = once(lambda: source.but(channels=symbol("N_R", "playback channels", 1)), PLAYBACK, [source])
    shapes = {INPUT: source, PLAYBACK: playback}
    problems = []
    for step in pipeline.steps.values():
        awaited = [] if step.id in pipeline.choices else step.needs.values()
        if not all(wire in shapes for wire in awaited):
            continue
        try:
            given = step.node, *map(shapes.get, step.wires.values())
            planned = once(partial(_planned, pipeline, step, shapes), ("plan", step.id, *step.wires), given)
        except _UpstreamError as error:
            place = pipeline.document.place("nodes", error.id)
            problems.append(Problem(place, f"{error.id}: {error.message}", error.fix, error.id))
            continue
        except FlowbssError as error:
            keys = tuple(error.parameter.split(".")) if isinstance(error, ParameterError) else ()
            name = f"{step.id}.{keys[-1]}" if keys else f"{step.id}:"
            place = pipeline.document.place("nodes", step.id, *keys)
            if keys[:1] == ("input",):  # a node may also lay the fault at the graph's input
                name, place = f"{step.id}:", pipeline.document.place(*keys)
            problems.append(Problem(place, f"{name} {error.message}", error.fix, step.id))
            continue
        for wire, shape in planned.items():
            found = (real or {}).get(wire, {})
            changed = {
                key: n for key, n in found.items() if key in shape.sizes and n != shape.sizes[key].value
            }
            shapes[wire] = (
                once(partial(shape.but, **changed), ("found", *changed.items()), [shape])
                if changed
                else shape
            )
    return Plan(shapes, tuple(problems))


class _UpstreamError(FlowbssError):
    """Found at one node, but the fault of an earlier one."""

    def __init__(self, id: str, message: str, fix: str) -> None:
        super().__init__(message, fix)
        self.id = id


def required_sizes(kind: type[Signal]) -> tuple[str, ...]:
    """What other nodes may read from any shape of this kind."""
    known = next(base for base in kind.__mro__ if base.__module__.startswith("flowbss.signals"))
    framing = ("fft", "hop", "band") if issubclass(kind, Spectral) else ()
    return tuple(dict.fromkeys((*getattr(known, "axes", ()), "rate", "microphones", "sources", *framing)))


def _planned(pipeline: Pipeline, step: Step, shapes: Mapping[Wire, Shape]) -> dict[Wire, Shape]:
    _check_ports(pipeline, step, shapes)
    if isinstance(step.node, Switch):
        return {step.outputs[0]: shape} if (shape := step.node.plan(**step.gather(dict(shapes)))) else {}
    derive = "Return an input's shape, changed with `.but(...)`, for each output."
    if type(step.node).plan is Node.plan:
        raise FlowbssError("it has no `plan`.", derive)
    try:
        result = call(step.node.plan, step.gather(dict(shapes)))
    except MissingSizeError as error:
        for wire in step.wires.values():
            if shapes[wire] is error.shape and wire not in INPUTS and built_in(step.node):
                message = f"its `plan` gives no size `{error.size}`, which {step.id} needs."
                raise _UpstreamError(wire.node, message, f"Add `.but({error.size}=...)`.") from None
        raise
    given = result if isinstance(result, tuple) else (result,)
    if len(given) != len(step.outputs) or not all(isinstance(shape, Shape) for shape in given):
        names = ", ".join(type(each).__name__ for each in given)
        raise FlowbssError(f"its `plan` returns {names}, not a shape for each of its outputs.", derive)
    for shape, kind in zip(given, step.node.outputs().values(), strict=True):
        if missing := [size for size in required_sizes(kind) if size not in shape.sizes]:
            short = (
                f"Return `fb.{kind.__name__}.planned(spectra)`, or add"
                if issubclass(kind, Separator)
                else "Add"
            )
            fix = f"{short} `.but({missing[0]}=...)` to an input's shape."
            raise FlowbssError(
                f"its `plan` gives no size `{missing[0]}`, which {kind.kind()} must have.", fix
            )
    return step.scatter(result)


def built_in(node: Node) -> bool:
    return type(node).__module__.startswith("flowbss_nodes")


def disagreements(step: Step, planned: Plan, values: Mapping[Wire, Signal]) -> list[str]:
    """Where the values that a node gave are not of the sizes that it planned."""
    return [
        f"its `plan` says {key} = {shape.sizes[key].value:g}, but it gave {size}. "
        "Mend the plan, or name the size in `finds` if it depends on the data."
        for wire in step.outputs
        if wire in values and (shape := planned.shapes.get(wire))
        for key, size in values[wire].sizes().items()
        if key in shape.sizes and key not in step.node.finds() and shape.sizes[key].value != size
    ]


def plan_for(pipeline: Pipeline, step: Step, source: Shape, values: Mapping[Wire, Signal]) -> Plan:
    """The plan, with the sizes that all other nodes really gave."""
    return plan(pipeline, source, {w: value.sizes() for w, value in values.items() if w.node != step.id})


def _origin(pipeline: Pipeline, wire: Wire) -> Step:
    """The last user's node that worked on the separator on this wire, or else the node that made it."""
    step = pipeline.steps[wire.node]
    earlier = [w for port, w in step.wires.items() if issubclass(step.node.inputs()[port].kind, Separator)]
    return _origin(pipeline, earlier[0]) if earlier and built_in(step.node) else step


def _check_ports(pipeline: Pipeline, step: Step, shapes: Mapping[Wire, Shape]) -> None:
    framings = set()
    for name, wire in ({} if step.id in pipeline.choices else step.needs).items():
        port, shape = step.node.inputs()[name], shapes[wire]
        if not port.whitened and "whitened" in shape.facts:
            message = f"needs the microphones' spectra, but {wire.node} gives whitened ones."
            raise ParameterError(f"in.{name}", message, "Wire it to the excerpt.")
        missing = [fact for fact in port.needs if fact not in shape.facts]
        maker = _origin(pipeline, wire) if missing and wire not in INPUTS else None
        own = maker.id if maker and not built_in(maker.node) else ""
        if own and "complete" in missing and shape.bins.value == shape.band.value:
            message = f"it covers every bin, but its `plan` does not say so, and {step.id} needs that."
            raise _UpstreamError(
                own, message, 'Add `.given("complete")`, or use `fb.Separator.planned(spectra)`.'
            )
        if missing == ["complete"]:
            message = f"needs every bin, but {wire.node} covers only selected ones."
            raise ParameterError(f"in.{name}", message, "Put a filler between them, or select all bins.")
        if missing:
            wanted = ", ".join(fact for fact in port.needs if fact != "complete")
            given = ", ".join(sorted(shape.facts & {"aligned", "scaled"})) or "raw"
            remedies = {"aligned": "a permuter", "scaled": "a scaler", "complete": "a filler"}
            between = " and ".join(remedies.get(fact, f"a node that makes them {fact}") for fact in missing)
            message = f"needs {wanted} matrices, but {wire.node} gives {given} ones."
            facts = ", ".join(f'"{fact}"' for fact in missing)
            otherwise = f" If {own} sees to that itself, add `.given({facts})` to its `plan`." if own else ""
            for slip in get_close_matches(missing[0], sorted(shape.facts - FACTS.keys()), 1, 0.8):
                otherwise += f' It has "{slip}" there.'
            raise ParameterError(f"in.{name}", message, f"Put {between} between them.{otherwise}")
        if issubclass(port.kind, Spectral) and port.same_stft:
            framings.add((shape.fft.value, shape.hop.value, shape.band.value))
    if len(framings) > 1:
        raise FlowbssError("its inputs come from different STFTs.", "Feed them from the same one.")
