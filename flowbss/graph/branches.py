"""The plain graphs that a graph with choices can become. `picks` holds the name that each deciding node gave."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from ..errors import FlowbssError, Problem
from ..shapes import Shape
from .format import MAX_BRANCHES, OTHERWISE
from .pipeline import INPUTS, Pipeline, Step, Wire
from .plan import Plan
from .switch import DECIDER, Switch

Picks = Mapping[str, str]


def fixed(pipeline: Pipeline) -> dict[str, str]:
    """What the file itself picks."""
    steps = pipeline.choices.values()
    return {step.wires[DECIDER].node: pick for step in steps if (pick := getattr(step.node, "pick", None))}


def through(pipeline: Pipeline, picks: Picks, wire: Wire) -> Wire:
    """What a wire carries, past the choices that are made."""
    while (step := pipeline.choices.get(wire.node)) and (decider := step.wires[DECIDER].node) in picks:
        assert isinstance(step.node, Switch)
        try:
            wire = step.wires[step.node.port_for(picks[decider])]
        except FlowbssError as error:
            raise FlowbssError(f"{decider} picks, but {step.id} {error.message}", error.fix) from None
    return wire


def _reached(
    pipeline: Pipeline, picks: Picks, wires: Iterable[Wire], asking: bool, surely: bool
) -> list[Step]:
    """What these values depend on: with `asking` the deciding nodes too, and with `surely` no optional evidence."""
    given = fixed(pipeline)

    def reads(step: Step) -> Iterable[Wire]:
        if step.id not in pipeline.choices:
            return ((step.needs if surely else step.wires) | step.previous).values()
        decider = step.wires[DECIDER]
        if decider.node not in picks:
            return [decider]
        assert isinstance(step.node, Switch)
        through(pipeline, picks, step.outputs[0])  # refuses a name that it lacks
        picked = step.wires[step.node.port_for(picks[decider.node])]
        return [picked, decider] if asking and decider.node not in given else [picked]

    return pipeline.ancestry([wire.node for wire in wires], reads)


def results(pipeline: Pipeline) -> list[Wire]:
    return [pipeline.output, *pipeline.outputs.values()]


def undecided(pipeline: Pipeline, picks: Picks, wires: Iterable[Wire], running: bool = True) -> Wire | None:
    """A choice that these values wait for, and that waits for no other. Unless `running`, all evidence counts."""
    reached = _reached(pipeline, picks, wires, not running, running)
    asked = (step.wires[DECIDER] for step in reached if step.id in pipeline.choices)
    return next((wire for wire in asked if wire.node not in picks), None)


def _rewired(pipeline: Pipeline, picks: Picks, steps: Iterable[Step]) -> dict[str, Step]:
    def past(wires: Mapping[str, Wire]) -> dict[str, Wire]:
        return {port: through(pipeline, picks, wire) for port, wire in wires.items()}

    plain = (step for step in steps if step.id not in pipeline.choices)
    return {step.id: replace(step, wires=past(step.wires), previous=past(step.previous)) for step in plain}


def evidence(pipeline: Pipeline, picks: Picks, wire: Wire) -> Pipeline:
    """Just what one value surely needs, which is this graph's `output` whatever its kind."""
    steps = _rewired(pipeline, picks, _reached(pipeline, picks, [wire], asking=False, surely=True))
    return replace(pipeline, steps=steps, output=through(pipeline, picks, wire), outputs={}, short=())


def kept(pipeline: Pipeline, picks: Picks, asking: bool) -> dict[str, Step]:
    """What the results need, and the nodes beside the way, such as metrics, whose inputs are all there."""
    needed = {step.id for step in _reached(pipeline, picks, results(pipeline), asking, surely=False)}
    optional = {
        step.id for step in pipeline.whole_nests(pipeline.ancestry(pipeline.choices)) if not step.node.reports
    }
    steps: dict[str, Step] = {}
    for id, step in _rewired(pipeline, picks, pipeline.steps.values()).items():
        fed = all(wire in INPUTS or wire.node in steps for wire in step.wires.values())
        if id in needed or (fed and id not in optional):
            steps[id] = step
    return steps


def branch(pipeline: Pipeline, picks: Picks, asking: bool = False) -> Pipeline:
    """The plain graph for these picks. With `asking`, it also has the deciding nodes and all their evidence."""
    if not pipeline.choices:
        return pipeline
    past = partial(through, pipeline, picks)
    return pipeline.part(kept(pipeline, picks, asking), past(pipeline.output), past)


def possible(pipeline: Pipeline, shapes: Mapping[Wire, Shape]) -> list[dict[str, str]]:
    """The picks of each way through the choices, for the input that these shapes were planned for."""

    def ways(picks: dict[str, str]) -> Iterator[dict[str, str]]:
        if not (wire := undecided(pipeline, picks, results(pipeline), running=False)):
            yield picks
            return
        own = [step for step in pipeline.choices.values() if step.wires[DECIDER] == wire]
        listed = dict.fromkeys(name for step in own for name in step.wires if name != DECIDER)
        taken = [name for name in listed if all({name, OTHERWISE} & step.wires.keys() for step in own)]
        for name in (wire in shapes and shapes[wire].extras.get("among")) or taken:
            yield from ways(picks | {wire.node: name})

    found = []
    for picks in ways(fixed(pipeline)):
        found.append(picks)
        if len(found) > MAX_BRANCHES:
            raise FlowbssError(f"the choices allow more than {MAX_BRANCHES} graphs.", "Make fewer choices.")
    return found


def relevant(pipeline: Pipeline, planned: Plan) -> list[Problem]:
    """The plan's faults, but for those of alternatives that cannot be picked for its input."""
    try:
        ways = possible(pipeline, planned.shapes)
    except FlowbssError as error:
        return [
            Problem(pipeline.document.place("nodes", next(iter(pipeline.choices))), error.message, error.fix)
        ]
    if not (planned.problems and pipeline.choices):
        return list(planned.problems)
    offered = [
        wire for step in pipeline.choices.values() for port, wire in step.wires.items() if port != DECIDER
    ]
    spare = {step.id for step in pipeline.ancestry(wire.node for wire in offered)} - pipeline.choices.keys()
    spare -= {id for picks in ways for id in kept(pipeline, picks, asking=False)}
    return [problem for problem in planned.problems if problem.node not in spare]


def labelled(ways: list[dict[str, str]]) -> dict[str, Picks]:
    """The branches by what tables call them: the picks in which they differ, or for a lone branch its last."""
    shared = set(ways[0].items()).intersection(*(picks.items() for picks in ways))
    names = ([name for id, name in picks.items() if (id, name) not in shared] for picks in ways)
    return {
        ", ".join(own or list(picks.values())[-1:]): picks for own, picks in zip(names, ways, strict=True)
    }
