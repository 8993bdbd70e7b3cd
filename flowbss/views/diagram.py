"""Graphs as DOT, coloured by cost: one alone, or two with their differences marked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

from ..chip.measurement import Measurement
from ..cost.estimate import Estimate
from ..graph.pipeline import INPUT, Pipeline, Wire
from ..graph.plan import plan
from ..shapes import Shape
from ..stream.streamed import block_shape, running_estimate, with_stream
from . import budgets
from .drawing import Drawing
from .labels import CHANGE, FAULT, OUTSIDE, heading, leading, shade, stack, strong, swatches, text, typeset
from .units import duration, percent, setting, si

Colouring: TypeAlias = Literal["operations", "memory", "time", "cycles"]
TITLES = {
    "operations": "Share of operations",
    "memory": "Share of all buffers",
    "time": "Share of measured time",
    "cycles": "Share of modelled cycles",
}


@dataclass(frozen=True)
class Panel:
    """One graph to draw. `seconds` are its nodes' measured times."""

    pipeline: Pipeline
    cost: Estimate
    seconds: Mapping[str, float] = field(default_factory=dict)
    source: Shape | None = None  # the input that it is planned for, if not the nominal one
    measured: Measurement | None = None  # on an emulated core

    @classmethod
    def of(cls, measured: Measurement) -> "Panel":
        pipeline = measured.pipeline
        return cls(pipeline, measured.estimate, source=block_shape(pipeline), measured=measured)

    @cached_property
    def specs(self) -> dict[str, dict[str, Any]]:
        """The nodes as they were written, which a broken graph has too."""
        nodes = self.pipeline.document.data.get("nodes")
        written = list(nodes.items())[:200] if isinstance(nodes, dict) else []
        return {id: spec if isinstance(spec, dict) else {} for id, spec in written if id != INPUT.node}

    def box(self, id: str, prefix: str = "n") -> str:
        """A node's name in the picture. Users' ids stay out of DOT's syntax."""
        return f"{prefix}{[INPUT.node, *self.specs].index(id)}"

    def amounts(self, colour: Colouring) -> dict[str, float]:
        if colour == "cycles" and self.measured:
            return {node.id: node.cycles for node in self.measured.nodes}
        if colour == "time":
            return {node.id: self.seconds.get(node.id, 0) for node in self.cost.device}
        if colour == "memory":
            return {
                node.id: node.values.value * self.cost.profile.bytes_per_value for node in self.cost.device
            }
        return {node.id: node.block.total.value for node in self.cost.device}

    def settings(self, id: str) -> dict[str, Any]:
        """A node's type, parameters with their defaults, and wiring."""
        if step := self.pipeline.steps.get(id):
            wiring = {f"in.{port}": wire.node for port, wire in step.wires.items()}
            return {"type": step.node.type, **step.node.model_dump(), **wiring}
        return self.specs[id]

    def edges(self) -> Iterator[tuple[str, str, Wire | None]]:
        """(from, to, wire). A faulty node has no checked wires, so its edges are drawn as they were written."""
        for id, spec in self.specs.items():
            if id in self.pipeline.steps:
                yield from ((wire.node, id, wire) for wire in self.pipeline.steps[id].wires.values())
            elif isinstance(spec.get("in"), dict):
                sources = (str(source).partition(".")[0] for source in spec["in"].values())
                yield from ((source, id, None) for source in sources if source in (INPUT.node, *self.specs))


def _difference(id: str, panel: Panel, other: Panel | None) -> str:
    if other is None:
        return ""
    if id not in other.specs:
        return "only in this graph"
    own, theirs = panel.settings(id), other.settings(id)
    if own.get("type") != theirs.get("type"):
        return "differs: type"
    keys = [key for key in own | theirs if own.get(key) != theirs.get(key)]
    return f"differs: {', '.join(f'{key}={setting(own.get(key))}' for key in keys)}" if keys else ""


def _box(id: str, panel: Panel, colour: Colouring, difference: str, bare: bool) -> dict[str, str]:
    spec, amounts = panel.specs[id], panel.amounts(colour)
    cost = next((node for node in panel.cost.nodes if node.id == id), None)
    faults = [problem.message for problem in panel.pipeline.problems if problem.node == id]
    # The parameters that a graph sets are the ones its author cares about.
    pairs = [
        f"{key}={setting(value).replace(' ', '')}" for key, value in spec.items() if key not in ("type", "in")
    ]
    type = str(spec.get("type", id))
    rows = [heading(id, 13), text(type) * (type != id), text("  ".join(pairs), 36) * bool(pairs)]
    fill, ink = OUTSIDE, shade(0)[1]
    style = {"style": "filled,rounded,dashed"}
    if faults:
        rows += [strong(f"Fault: {fault}", FAULT) for fault in faults[:4]]
        fill, style = "#ffffff", {"color": FAULT, "penwidth": "3"}
    elif cost and cost.on_device:
        share = amounts[id] / (sum(amounts.values()) or 1)
        amount = {
            "operations": si(amounts[id]),
            "memory": si(amounts[id], "B"),
            "time": duration(amounts[id]),
            "cycles": f"{si(amounts[id])} cycles",
        }[colour]
        fill, ink = shade(share)
        term = leading(cost.block.total)
        rows.append(text(f"{term.replace('_', ''):·<14} ·", 80) if bare else typeset(term) * (term != "0"))
        if colour != "operations":
            rows.append(text(f"{si(cost.block.total.value)} operations"))
        rows.append(strong(f"{amount} · {percent(share)}", ink))
        style = {"style": "filled,rounded" if cost.learns else "filled"}
    else:
        rows.append("outside the device's total" if cost else "not costed")
    if difference and not faults:
        style |= {"color": CHANGE, "penwidth": "3"}
    return {
        "label": stack(rows, ink, strong(difference, CHANGE, 36) * bool(difference)),
        "fillcolor": fill,
        **style,
    }


def _judged(panel: Panel) -> Estimate:
    """As `flowbss cost` has it. A panel with a `source` is of a stream."""
    pipeline, cost = panel.pipeline, panel.cost
    if pipeline.problems:
        return cost
    if panel.source:
        return running_estimate(pipeline, cost.model, (cost.profile_name, cost.profile), cost.budget)
    return with_stream(pipeline, cost)


def _caption(panel: Panel) -> list[str]:
    pipeline, cost = panel.pipeline, panel.cost
    total = f"{si(cost.operations)} operations ({cost.model}) for {cost.seconds:g} s of audio."
    if measured := panel.measured:
        judged, where = (
            measured.verdict,
            f"On an emulated {measured.core.title}, with modelled cycles",
        )
    else:
        judged, where = _judged(panel).verdict, "Predicted"
    figures = f"{where}: load {budgets.needed(judged['load'])}, {budgets.needed(judged['memory'])}."
    words = [total, f"{figures} {budgets.outcome(judged)}", *budgets.caveats(judged)]
    lines = [text(each, 70) for each in words]
    if pipeline.problems:
        others = [str(problem) for problem in pipeline.problems if not problem.node][:4]
        warnings = ["This graph is broken. Shares are of the nodes that could be costed.", *others]
        lines = [strong(warning, FAULT, 70) for warning in warnings]
    return [heading(pipeline.name, 16), text(pipeline.description, 70) * bool(pipeline.description), *lines]


def _fill(
    dot: Any, prefix: str, panel: Panel, other: Panel | None, colour: Colouring, bare: bool = False
) -> None:
    pipeline, shapes = panel.pipeline, plan(panel.pipeline, panel.source).shapes
    names = {id: panel.box(id, prefix) for id in (INPUT.node, *panel.specs)}
    source = f"{shapes[INPUT].microphones.value:.0f} microphones, {shapes[INPUT].rate.value / 1000:g} kHz"
    dot.node(
        names[INPUT.node], stack([heading("input", 13), source]), fillcolor="#ffffff", id=names[INPUT.node]
    )
    for id in panel.specs:
        dot.node(names[id], id=names[id], **_box(id, panel, colour, _difference(id, panel, other), bare))
    wires = [wire for _, _, wire in panel.edges()]
    for number, (start, end, wire) in enumerate(panel.edges()):
        if wire and wire in shapes:
            kind = pipeline.kind(wire)
            sizes = " × ".join(f"{shapes[wire].sizes[axis].value:.0f}" for axis in kind.axes)
            style = "solid" if pipeline.steps[end].node.on_device else "dashed"
            # Labels widen the picture. On a page, a value that many nodes read is labelled only once.
            repeat = bare and wires.count(wire) > 2 and wires.index(wire) < number
            label = None if repeat else f"< {text(kind.kind())}<br/> {sizes} >"
            dot.edge(
                names[start],
                names[end],
                label,
                style=style,
                id=f"{prefix}e{number}",
            )
        else:
            dot.edge(names[start], names[end], style="dashed")
    for step in pipeline.steps.values():
        for wire in step.previous.values():
            label = f"< previous<br/> {text(pipeline.kind(wire).kind())} >"
            dot.edge(names[wire.node], names[step.id], label, style="dotted", constraint="false")
    if pipeline.output.node in panel.specs:
        dot.node(f"{prefix}out", stack([heading("output", 13)]), fillcolor="#ffffff")
        dot.edge(names[pipeline.output.node], f"{prefix}out")


def draw(
    panel: Panel, other: Panel | None = None, colour: Colouring = "operations", bare: bool = False
) -> Drawing:
    """Each node with its parameters, leading formula and share, and each edge with its kind and size.

    A `bare` picture is for a page, which brings the legend and sets the formulas.
    """
    from graphviz import Digraph

    legend = [
        swatches(TITLES[colour]),
        "Square boxes run on every frame, round ones once for each learning pass.",
    ]
    if other:
        legend.append(strong("A thick blue border marks a difference.", CHANGE))
    elif not bare:
        legend = _caption(panel) + legend
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": "10"}
    dot = Digraph(
        "flowbss",
        graph_attr={
            "label": "" if bare else stack(legend),
            "labelloc": "t",
            "ranksep": "0.18",
            "nodesep": "0.08" if bare else "0.25",
            "pad": "0.15",
            **font,
        },
        node_attr={"shape": "box", "style": "filled", "color": "#6b7280", "margin": "0.1,0.04", **font},
        edge_attr={"color": "#6b7280", "fontcolor": "#4b5563", "arrowsize": "0.7", **font},
    )
    if other is None:
        _fill(dot, "n", panel, None, colour, bare)
        return Drawing(dot.source)
    for prefix, own, theirs in (("a", panel, other), ("b", other, panel)):
        with dot.subgraph(name=f"cluster_{prefix}") as side:
            side.attr(label=stack(_caption(own)), color="#c9ced6")
            _fill(side, prefix, own, theirs, colour)
    return Drawing(dot.source)
