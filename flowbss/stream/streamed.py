"""The graph that really streams: the file's nodes, and the memory that its `stream` section adds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..cost.estimate import Budget, CostModel, Estimate, StreamEstimate
from ..cost.profile import Profile
from ..errors import FlowbssError, suggest
from ..formula import Formula
from ..graph.branches import branch, possible
from ..graph.check import check
from ..graph.costing import estimate, handing_over
from ..graph.pipeline import Pipeline
from ..graph.plan import input_shape, lasting, plan
from ..graph.read import override
from ..graph.schedule import structure
from ..graph.switch import DECIDER
from ..node import Relearning, StateNode, node_types
from ..registry import node_type
from ..shapes import Shape
from ..signals import Spectra

# What exported C needs besides its values: indices, flags and gaps between arrays, and its stack in values.
UNCOUNTED, STACK = 0.015, 512


def changed(pipeline: Pipeline, settings: Mapping[str, Any], key: str) -> Pipeline:
    """With settings whose faults are laid at this key of the `stream` section."""
    try:
        result = check(override(pipeline.document, settings))
    except FlowbssError as error:
        message = error.message.replace("--set", f"stream.{key}")
        raise pipeline.document.refuse(("stream", key), message, error.fix) from None
    for problem in result.problems:
        raise pipeline.document.refuse(("stream", key), f"on a stream, {problem.message}", problem.fix)
    return result


def in_blocks(pipeline: Pipeline, live: bool) -> Pipeline:
    """Only what a device runs, or for a file all that needs no images. It is refused if it needs all the sound."""
    steps = pipeline.steps.values()
    wanted = [s.id for s in steps if s.node.on_device or not (live or s.node.needs_images)]
    kept = {step.id: step for step in pipeline.ancestry([*wanted, pipeline.output.node])}
    if oracles := [id for id, step in kept.items() if step.node.needs_images]:
        raise FlowbssError(f"{oracles[0]} needs each talker alone.", "It must learn without an oracle.")
    if late := [id for id, step in kept.items() if not step.node.causal and (live or not step.folds)]:
        raise FlowbssError(f"{late[0]} must hear the whole recording.", "Record it, and use `run`.")
    return pipeline if len(kept) == len(pipeline.steps) else pipeline.part(kept, pipeline.output)


def with_memory(pipeline: Pipeline, relearning: Relearning) -> Pipeline:
    """What runs `in_blocks`, with a memory wherever one is missing."""
    pipeline, memory = in_blocks(pipeline, relearning.live), node_type(pipeline.stream.memory)
    if not (memory and issubclass(memory, StateNode)):
        known = [name for name, node in node_types().items() if "install" in vars(node)]
        message = f"{pipeline.stream.memory} is not a memory."
        raise pipeline.document.refuse(("stream", "memory"), message, suggest(pipeline.stream.memory, known))
    return changed(pipeline, memory.install(structure(pipeline), relearning), "memory")


def outputs_of(pipeline: Pipeline, source: Shape | None = None) -> int:
    return round(plan(pipeline, source).shapes[pipeline.output].channels.value)


def streamable(pipeline: Pipeline) -> Pipeline:
    """Without what only a file has: choices, and finishing nodes."""
    if pipeline.choices:
        picks, *others = possible(pipeline, plan(pipeline).shapes)
        if others:
            taken = {
                decider: {way.get(decider, pick) for way in (picks, *others)}
                for decider, pick in picks.items()
            }
            choice = next(
                step for step in pipeline.choices.values() if len(taken.get(step.wires[DECIDER].node, ())) > 1
            )
            names = ", ".join(sorted(taken[choice.wires[DECIDER].node]))
            message = (
                f"{pipeline.name} cannot run on a stream: it chooses only once it has heard the recording."
            )
            raise FlowbssError(
                message, f"Choose for it, with --set {choice.id}.pick=NAME. The names are {names}."
            )
        pipeline = branch(pipeline, picks)
    head = pipeline.head
    return replace(head, short=()).part(head.steps, head.output) if head.short else head


def streamed(pipeline: Pipeline, outputs: int | None = None) -> Pipeline:
    """An ordinary graph, which streams as it stands."""
    pipeline = streamable(pipeline)
    pipeline = changed(pipeline, pipeline.stream.set, "set")
    stream = pipeline.stream
    a_second = stream.forgetting ** (1 / stream.block)
    try:
        pipeline = with_memory(
            pipeline, Relearning(stream.block, stream.window, a_second, outputs or outputs_of(pipeline), True)
        )
    except FlowbssError as error:
        raise FlowbssError(f"{pipeline.name} cannot run on a stream: {error.message}", error.fix) from None
    return changed(
        pipeline,
        {"nodes": pipeline.stream.nodes, "stream.set": None, "stream.nodes": None},
        "nodes",
    )


def made_for_streams(pipeline: Pipeline) -> bool:
    """As `stream.preferred` says, or else whether some part of it works only on a stream.

    Such a part is a node that its `stream` section adds, or a port that takes what the pass before gave.
    """
    stream = pipeline.stream
    if stream.preferred is not None:
        return stream.preferred
    typed = {key.removesuffix(".type") for key in stream.set if key.endswith(".type")}
    typed |= {id for id, spec in stream.nodes.items() if spec and "type" in spec}
    return bool(typed - set(pipeline.steps)) or any(step.previous for step in pipeline.steps.values())


def block_shape(pipeline: Pipeline, source: Shape | None = None) -> Shape:
    """The sound between two passes."""
    return lasting(
        (source or input_shape(pipeline)).given("unpadded", "midstream", "hopwise"), pipeline.stream.block
    )


def stream_estimate(
    pipeline: Pipeline,
    model: CostModel = "counted",
    profile: tuple[str, Profile] | None = None,
    budget: Budget | None = None,
) -> StreamEstimate:
    """The cost of one block of the graph that streams."""
    return running_estimate(streamed(pipeline), model, profile, budget)


def as_stream(pipeline: Pipeline, clips: Estimate) -> Estimate | None:
    """The cost on a live stream, on the same device and budget. None if the graph cannot stream."""
    try:
        return stream_estimate(pipeline, clips.model, (clips.profile_name, clips.profile), clips.budget)
    except FlowbssError:
        return None


def with_stream(pipeline: Pipeline, cost: Estimate) -> Estimate:
    """An estimate for clips with the stream's beside it, so that its verdict can say where the two differ."""
    return cost if isinstance(cost, StreamEstimate) else replace(cost, live=as_stream(pipeline, cost))


def running_estimate(
    pipeline: Pipeline,
    model: CostModel = "counted",
    profile: tuple[str, Profile] | None = None,
    budget: Budget | None = None,
) -> StreamEstimate:
    """The same for a graph that `streamed` has made."""
    base, shapes = estimate(pipeline, model, profile, budget, block_shape(pipeline)), plan(pipeline).shapes
    waited = handing_over(pipeline, model, plan(pipeline, block_shape(pipeline)))
    base = replace(base, peak_values=(1 + UNCOUNTED) * base.peak_values + STACK)
    base = replace(base, nodes=tuple(replace(node, hop=waited.get(node.id, node.hop)) for node in base.nodes))
    folded = [wire for step in pipeline.steps.values() if step.folds for wire in step.outputs]
    stored = [shapes[wire] for wire in folded if issubclass(pipeline.kind(wire), Spectra)]
    return StreamEstimate(
        **{name: getattr(base, name) for name in Estimate.__dataclass_fields__},
        stores="every bin" if all(s.bins.value == s.band.value for s in stored) else "the selected bins",
        store_values=sum(Formula.of(Spectra.values(shape)).value for shape in stored),
        sample_values=sum((shape.frames * shape.hop * shape.channels).value for shape in stored),
    )
