"""Costing a plan: each node's formulas, the peak of the buffers' lifetimes, and the delay."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ..cost.estimate import Budget, CostModel, Estimate, NodeCost
from ..cost.operations import Ops
from ..cost.profile import Profile
from ..errors import DocumentError, FlowbssError
from ..formula import Formula, maximum, minimum
from ..networks import runs_network
from ..node import FrameNode, StateNode
from ..shapes import Shape
from .branches import branch, labelled, possible, relevant
from .check import sized
from .pipeline import INPUT, PLAYBACK, Pipeline, Step, Wire
from .plan import Plan, input_shape, lasting, plan
from .reuse import ask, once, reusing
from .schedule import lifetimes

COMPLEX_FACTOR = 4  # the dissertation counts four multiplications for a complex one


@reusing()
def estimate(
    pipeline: Pipeline,
    model: CostModel = "counted",
    profile: tuple[str, Profile] | None = None,
    budget: Budget | None = None,
    source: Shape | None = None,
    real: Mapping[Wire, Mapping[str, int]] | None = None,
) -> Estimate:
    """The cost for the nominal input, or for a real one (`source`) with the sizes that its run found.

    Load and memory are those of a device that works on one relearning period after another, so they are
    planned for an input of that length. Only a broken graph, which is still drawn, is costed in part. A graph that
    chooses is costed at its worst, with all the evidence that it might ask for.
    """
    if model not in ("counted", "published"):
        raise FlowbssError(f"{model} is not a cost model.", "Choose counted or published.")
    source = source or input_shape(pipeline)
    if not pipeline.problems:
        pipeline = sized(pipeline, source.samples.value / source.rate.value)
    if pipeline.choices and not pipeline.problems:
        planned, each = plan(pipeline, source), {}
        if faults := relevant(pipeline, planned):
            raise DocumentError(faults)
        for name, picks in labelled(possible(pipeline, planned.shapes)).items():
            # Evidence that does not suit this input is never asked for.
            way = replace(branch(pipeline, picks, asking=True), problems=planned.problems)
            each[name] = estimate(way, model, profile, budget, source, real)
        worst = max(each, key=lambda name: (not each[name].fits, each[name].load))
        return replace(each[worst], branch=worst, branches=each)
    source = once(partial(source.given, "unpadded"), "unpadded", [source]) if model == "published" else source
    real = _found(pipeline, real or {})
    block = plan(pipeline, source, real)
    period = minimum(block.seconds, _longest_period(pipeline, block))
    whole = period.value == block.seconds.value
    steady = block if whole else plan(pipeline, lasting(source, period), untimed(real))
    if (problems := block.problems or steady.problems) and not pipeline.problems:
        raise DocumentError(problems)
    steps = [step for step in pipeline.steps.values() if step.outputs[0] in steady.shapes]
    name, device = profile or (pipeline.profile_name, pipeline.profile)
    return Estimate(
        graph=pipeline.name,
        model=model,
        profile_name=name,
        profile=device,
        budget=budget or Budget(),
        nodes=tuple(node_cost(pipeline, step, model, block, steady) for step in steps),
        seconds=block.seconds.value,
        period=period,
        peak_values=peak(pipeline, [step for step in steps if pipeline.on_device(step)], steady),
        delay=delays(steps, steady).get(pipeline.head.output.node, Formula.of(0)) / source.rate,
    )


def _found(pipeline: Pipeline, real: Mapping[Wire, Mapping[str, int]]) -> dict[Wire, dict[str, int]]:
    """The sizes that depend on the data. The plan gives the others, for a long recording's values are of one
    block, whose sizes need not suit the whole."""
    return {
        wire: {name: size for name, size in real.get(wire, {}).items() if name in step.node.finds()}
        for step in pipeline.steps.values()
        for wire in step.outputs
    }


def untimed(real: Mapping[Wire, Mapping[str, int]]) -> dict[Wire, dict[str, int]]:
    """The sizes that hold for sound of any length."""
    return {
        w: {k: n for k, n in sizes.items() if k not in ("frames", "samples")} for w, sizes in real.items()
    }


def _period(step: Step, planned: Plan) -> Formula | None:
    seconds = ask(step.node.period, planned.arguments(step)) if step.outputs[0] in planned.shapes else None
    return None if seconds is None else Formula.of(seconds)


def _longest_period(pipeline: Pipeline, planned: Plan) -> Formula:
    periods = [each for step in pipeline.steps.values() if (each := _period(step, planned)) is not None]
    return maximum(*periods) if periods else planned.seconds


def _operations(step: Step, model: CostModel, planned: Plan) -> tuple[Ops, dict[str, Formula] | None]:
    arguments = planned.arguments(step)
    if model == "published" and (stages := ask(step.node.published, arguments)):
        stages = {name: COMPLEX_FACTOR * Formula.of(formula) for name, formula in stages.items()}
        return Ops(mul=sum(stages.values()), work="loop"), stages
    return ask(step.node.cost, arguments), None


def node_cost(pipeline: Pipeline, step: Step, model: CostModel, block: Plan, steady: Plan) -> NodeCost:
    ops, stages = _operations(step, model, block)
    each_period = ops if steady is block else _operations(step, model, steady)[0]
    source, framewise = steady.shapes[INPUT], not step.learns
    lag = (
        ask(step.node.delay, steady.arguments(step)) if framewise and isinstance(step.node, FrameNode) else 0
    )
    return NodeCost(
        id=step.id,
        type=step.node.type,
        learns=step.learns,
        on_device=pipeline.on_device(step),
        model="published" if stages else "counted",
        block=ops,
        steady=each_period,
        delay=lag / source.rate,
        hop=each_period * minimum(1, hop_of(pipeline, step, steady) / source.samples) if framewise else None,
        stages=stages or {step.id: ops.total},
        values=_workspace(step, steady)
        + sum(_buffer(pipeline, w, steady, step.learns) for w in step.outputs),
    )


def hop_of(pipeline: Pipeline, step: Step, planned: Plan) -> Formula:
    """The samples that a node takes in at once: the hop of its frames, or else the shortest in the graph."""
    flowing = {INPUT.node, *(each.id for each in pipeline.steps.values() if not each.learns)}
    wires = [w for w in (*step.wires.values(), *step.outputs) if w.node in flowing]
    own = [planned.shapes[w].hop for w in wires if "hop" in planned.shapes[w].sizes]
    hops = [shape.hop for shape in planned.shapes.values() if "hop" in shape.sizes]
    return maximum(*own) if own else minimum(*dict.fromkeys(hops)) if hops else Formula.of(1)


def handing_over(pipeline: Pipeline, model: CostModel, block: Plan) -> dict[str, Ops]:
    """What the sound waits for when a pass begins: nodes that fold take in one frame and give up what they hold.

    The learning nodes that feed them must run then too. The rest of the pass can be interrupted.
    """
    folding = [step for step in pipeline.steps.values() if step.folds]
    if not folding:
        return {}
    samples = maximum(*(hop_of(pipeline, step, block) for step in folding))
    hop = plan(pipeline, block.shapes[INPUT].but(samples=samples))
    waited = {step.id for step in folding}
    for step in reversed(pipeline.steps.values()):
        if step.id in waited:
            waited.update(wire.node for wire in step.wires.values())
    return {
        step.id: _operations(step, model, hop if step.outputs[0] in hop.shapes else block)[0]
        for step in pipeline.steps.values()
        if step.learns and step.id in waited
    }


def _workspace(step: Step, planned: Plan) -> Formula:
    return Formula.of(ask(step.node.workspace, planned.arguments(step)))


def _buffer(pipeline: Pipeline, wire: Wire, planned: Plan, whole: bool) -> Formula:
    """Real values on a wire: all of them, or the one frame that a frame node holds at a time."""
    shape, kind = planned.shapes[wire], pipeline.kind(wire)

    def values() -> Formula:
        return Formula.of(
            kind.values(shape if whole else shape.but(frames=1, samples=shape.sizes.get("hop", 1)))
        )

    return once(values, ("buffer", whole), (kind, shape))


def peak(pipeline: Pipeline, steps: list[Step], planned: Plan) -> Formula:
    """What lasts from chunk to chunk or from pass to pass stays resident. The rest lives within a pass."""
    learning, framewise = [s for s in steps if s.learns], [s for s in steps if not s.learns]
    flowing = [
        INPUT,
        *([PLAYBACK] if pipeline.hears_playback else []),
        *(wire for step in framewise for wire in step.outputs),
    ]
    read = [
        w
        for s in steps
        for port, w in (s.wires | s.previous).items()
        if not s.learns or port in {*s.folds, *s.previous}
    ]
    lasting = dict.fromkeys(
        w for w in (*read, *(w for s in steps if s.folds for w in s.outputs)) if w not in flowing
    )
    stateful = [step for step in steps if isinstance(step.node, FrameNode | StateNode) and not step.in_pass]
    stateful += [
        step for step in steps if runs_network(type(step.node)) and step not in stateful
    ]  # for its weights
    resident = [_workspace(step, planned) for step in stateful]
    resident += [
        _buffer(pipeline, wire, planned, wire in lasting)
        for wire in (*flowing, *lasting)
        if wire in planned.shapes
    ]
    # Sound must be held for a learning node that neither folds it in nor picks its own share.
    wanted = [
        [w for port, w in s.needs.items() if port not in s.folds and _period(s, planned) is None]
        for s in learning
    ]
    lives = lifetimes(learning, wanted, flowing)
    moments = [
        _workspace(step, planned) * (step not in stateful)
        # New filters are made while the old ones are still in use, but a node that folds works in place.
        + sum(
            _buffer(pipeline, w, planned, True)
            for w, life in lives.items()
            if now in life or (w in lasting and now >= life.start)
        )
        for now, step in enumerate(learning)
    ]
    return sum(resident, maximum(0, *moments))


def delays(steps: list[Step], planned: Plan) -> dict[str, Formula]:
    """Samples by which each frame node's output lags the input."""
    lags = {INPUT.node: Formula.of(0)}
    for step in steps:
        if isinstance(step.node, FrameNode) and not step.learns:
            awaited = [wire for port, wire in step.wires.items() if step.node.inputs()[port].waits]
            before = [lags[wire.node] for wire in awaited if wire.node in lags]
            lags[step.id] = maximum(*before or [Formula.of(0)]) + ask(
                step.node.delay, planned.arguments(step)
            )
    return lags
