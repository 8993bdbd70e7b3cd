"""What a picture of one graph holds: its boxes, their costs, and the edges between them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from ..chip.measurement import Measurement
from ..cost.estimate import Estimate, NodeCost
from ..errors import FlowbssError, suggest
from ..graph.branches import results
from ..graph.format import MAX_NODES, is_group
from ..graph.merging import section
from ..graph.nesting import located, scope_of
from ..graph.pipeline import INPUT, Pipeline, Step, Wire
from ..graph.switch import DECIDER
from ..shapes import Shape
from ..stream.streamed import block_shape

Colouring: TypeAlias = Literal["operations", "memory", "time", "cycles"]
ALL = "all"  # opens every nested graph


class Edge(NamedTuple):
    """From one box to another. A faulty node has no checked wires, so its edges have no `wire`."""

    start: str
    end: str
    reader: str  # the node at its end, which a closed box may hide
    port: str
    wire: Wire | None


def within(id: str, box: str) -> bool:
    """Whether it is that node, or is nested in it."""
    return f"{id}.".startswith(f"{box}.")


@dataclass(frozen=True)
class Panel:
    """One graph to draw. `seconds` are its nodes' measured times."""

    pipeline: Pipeline
    cost: Estimate
    seconds: Mapping[str, float] = field(default_factory=dict)
    source: Shape | None = None  # the input that it is planned for, if not the nominal one
    measured: Measurement | None = None  # on an emulated core
    open: Collection[str] = ()  # the nested graphs to show the nodes of. Those with a fault always are

    @classmethod
    def of(cls, measured: Measurement) -> "Panel":
        pipeline = measured.pipeline
        return cls(pipeline, measured.estimate, {}, block_shape(pipeline), measured, [ALL])

    @cached_property
    def specs(self) -> dict[str, dict[str, Any]]:
        """The nodes and nested graphs as they were written, which a broken graph has too."""
        written = list(section(self.pipeline.document.data, "nodes").items())[:MAX_NODES]
        return {id: section(spec) for id, spec in written if id != INPUT.node}

    @cached_property
    def nested(self) -> list[str]:
        """The outer ones first."""
        return sorted((id for id, spec in self.specs.items() if is_group(spec)), key=lambda id: id.count("."))

    @cached_property
    def opened(self) -> list[str]:
        faulty = [problem.node for problem in self.pipeline.problems if problem.node]
        wanted = [*self.open, *map(scope_of, faulty)]
        return [id for id in self.nested if ALL in self.open or any(within(each, id) for each in wanted)]

    @cached_property
    def deciders(self) -> dict[str, str]:
        """Each deciding node, and the first choice that it makes."""
        return {step.wires[DECIDER].node: id for id, step in reversed(self.pipeline.choices.items())}

    def _closed_around(self, id: str) -> str:
        return next((each for each in self.nested if within(id, each) and each not in self.opened), id)

    @cached_property
    def evidence(self) -> dict[str, str]:
        """Boxes that serve only a deciding node, and that node. If whole graphs are among them, its box holds them."""
        pipeline, found = self.pipeline, dict[str, str]()
        if ALL in self.open or pipeline.problems:
            return found

        def boxes(steps: list[Step]) -> list[str]:
            return [self._closed_around(step.id) for step in steps]

        ends = [wire.node for wire in results(pipeline)]
        used = boxes(
            pipeline.ancestry(ends, lambda step: [w for port, w in step.wires.items() if port != DECIDER])
        )
        for decider in self.deciders:
            own = [
                id
                for id in boxes(pipeline.ancestry([decider]))
                if id not in (*used, self._closed_around(decider))
            ]
            asked = any(within(id, each) or within(each, id) for each in self.open for id in (decider, *own))
            if set(own) & set(self.nested) and not asked:
                found |= dict.fromkeys(own, self._closed_around(decider))
        return found

    def holder(self, id: str) -> str:
        """The box that stands for a node: the outermost closed graph around it, the node it is evidence for, or its own."""
        return self._holders.get(id, id)

    @cached_property
    def _holders(self) -> dict[str, str]:
        return {id: self.evidence.get(box := self._closed_around(id), box) for id in self.specs}

    @cached_property
    def boxes(self) -> list[str]:
        return [id for id in self.specs if self.holder(id) == id and id not in self.opened]

    def name(self, id: str, prefix: str = "n") -> str:
        """What the picture calls a box. Users' ids stay out of DOT's syntax and of a page's ids."""
        return f"{prefix}{[INPUT.node, *self.specs].index(id)}"

    def amount(self, node: NodeCost, colour: Colouring) -> float:
        if colour == "cycles" and self.measured:
            return sum(each.cycles for each in self.measured.nodes if each.id == node.id)
        if colour == "time":
            return self.seconds.get(node.id, 0)
        if colour == "memory":
            return node.values.value * self.cost.profile.bytes_per_value
        return node.block.total.value

    def total(self, colour: Colouring, box: str = "") -> float:
        """Of one box or of all, in the alternative where that is most."""
        ways = (
            [node for node in way.device if not box or self.holder(node.id) == box] for way in self.cost.ways
        )
        return max(sum(self.amount(node, colour) for node in nodes) for nodes in ways)

    def costs(self, box: str) -> list[NodeCost]:
        return [node for way in self.cost.ways for node in way.nodes if self.holder(node.id) == box]

    def settings(self, id: str) -> dict[str, Any]:
        """A node's type, parameters with their defaults, and wiring. For a nested graph, those of its nodes."""
        if step := self.pipeline.steps.get(id):
            wiring = {f"in.{port}": wire.node for port, wire in step.wires.items()}
            return {"type": step.node.type, **step.node.model_dump(), **wiring}
        if id not in self.nested:
            return self.specs[id]
        inner = {
            each.removeprefix(f"{id}."): self.settings(each) for each in self.specs if scope_of(each) == id
        }
        dotted = {f"{name}.{key}": value for name, own in inner.items() for key, value in own.items()}
        return {"type": self.specs[id].get("name")} | dotted

    def _written(self, id: str) -> Iterator[tuple[str, str]]:
        """The ports and sources of a faulty node."""
        spec, data = self.specs[id], self.pipeline.document.data
        among = spec.get("among")
        wiring = {name: name for name in map(str, among)} if isinstance(among, list) else section(among)
        for port, source in (section(spec, "in") | wiring | {"choose": spec.get("choose")}).items():
            node, _ = located(str(source), scope_of(id), data)
            if node == INPUT.node or (node in self.specs and node not in self.nested):
                yield port, node

    @cached_property
    def edges(self) -> list[Edge]:
        """Of the many between two boxes of which one is closed, only the first."""
        found: dict[tuple[str, ...], Edge] = {}
        for id in (id for id in self.specs if id not in self.nested):
            step = self.pipeline.steps.get(id)
            ports = [(port, w.node, w) for port, w in step.wires.items()] if step else []
            for port, node, wire in (
                ports if step else [(port, node, None) for port, node in self._written(id)]
            ):
                start, end = self.holder(node), self.holder(id)
                hidden = start != node or id in self.evidence.values()
                merged = end != id or (hidden and id not in self.pipeline.choices)
                if start != end or not merged:
                    found.setdefault((start, end, "" if merged else port), Edge(start, end, id, port, wire))
        return list(found.values())


def check_opened(open: Collection[str], *panels: Panel) -> None:
    known = [ALL, *(id for panel in panels for id in (*panel.nested, *panel.deciders))]
    for id in open:
        if id not in known:
            raise FlowbssError(f"there is no nested graph {id} to open.", suggest(id, known))
