"""What runs when: the readings of a long recording, and how long each value lives."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from ..kernels import library
from ..signals import Signal, Spectra
from .pipeline import INPUT, Pipeline, Step, Wire


def structure(pipeline: Pipeline) -> Any:
    """A networkx `MultiDiGraph` of node ids, with an edge for each port, keyed by that port."""
    graph = library("networkx").MultiDiGraph()
    graph.add_node(INPUT.node, type=INPUT.node, node=None, learns=False)
    for step in pipeline.steps.values():
        graph.add_node(step.id, type=step.node.type, node=step.node, learns=step.learns)
    for step in pipeline.steps.values():
        for port, wire in (step.wires | step.previous).items():
            whole = port in held_whole(pipeline, step)
            facts = {"output": wire.output, "kind": pipeline.kind(wire), "previous": port in step.previous}
            graph.add_edge(wire.node, step.id, port, whole=whole, **facts)
    return graph


def held_whole(pipeline: Pipeline, step: Step) -> set[str]:
    """The ports at which a learning node needs the sound all at once, since it does not fold it in."""
    makers = {port: pipeline.steps.get(wire.node) for port, wire in step.needs.items()}
    flowing = {port for port, maker in makers.items() if not (maker and maker.learns)}
    return flowing - step.folds if step.learns else set()


def relearns(pipeline: Pipeline, steps: Iterable[Step]) -> bool:
    """Whether a long recording takes many passes: a node needs its sound all at once, or a pass needs the last."""
    return any(step.previous or held_whole(pipeline, step) for step in steps)


def stages(pipeline: Pipeline, wanted: Collection[str], known: Collection[Wire]) -> list[list[Step]]:
    """The steps of each reading of a recording, to have what these nodes give. A pass ends each reading.

    Frames that need what was learned from other frames must wait for the next. What is `known` is not made again.
    """
    steps = pipeline.ancestry(wanted, lambda step: [w for w in step.needs.values() if w not in known])
    stage: dict[str, int] = {}
    for step in steps:
        waits = [
            stage[wire.node] + (pipeline.steps[wire.node].learns and (not step.learns or port in step.folds))
            for port, wire in step.needs.items()
            if wire.node in stage
        ]
        stage[step.id] = max(waits, default=0)

    def flowing(step: Step) -> list[Wire]:
        return [w for w in step.needs.values() if w.node in stage and not pipeline.steps[w.node].learns]

    last, ends = (
        max(stage.values(), default=0),
        {id for id in wanted if id in stage and not pipeline.steps[id].learns},
    )
    due = [{step.id for step in steps if step.learns and stage[step.id] == n} for n in range(last + 1)]
    return [pipeline.ancestry(ids | ends if n == last else ids, flowing) for n, ids in enumerate(due)]


def sparing(steps: Sequence[Step], values: dict[Wire, Signal]) -> Iterator[Step]:
    """The steps, for a run whose spectra nobody will look at: each is let go once its last reader has run.

    An array's graph makes several copies of its spectra, which would otherwise all be held to the end.
    """
    last = {wire: step.id for step in steps for wire in step.wires.values()}
    for step in steps:
        yield step
        for wire in step.wires.values():
            if last[wire] == step.id and isinstance(values.get(wire), Spectra) and not values[wire].notes:
                del values[wire]


def lifetimes(
    learning: Sequence[Step], reads: Sequence[list[Wire]], flowing: Collection[Wire]
) -> dict[Wire, range]:
    """The moments of a pass in which each value is needed: from its maker to its last reader.

    Sound is there from the start. What a node that folds puts out is its own state, and no value of the pass.
    """
    last = {wire: now for now, wires in enumerate(reads) for wire in wires}
    first = {wire: 0 for wire in last if wire in flowing}
    first |= {wire: now for now, step in enumerate(learning) if not step.folds for wire in step.outputs}
    return {wire: range(start, last.get(wire, start) + 1) for wire, start in first.items()}
