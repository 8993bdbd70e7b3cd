"""Graphs as DOT, coloured by cost: one alone, or two with their differences marked."""

from typing import Any

from .. import documents
from ..cost.estimate import Estimate
from ..graph.format import is_choice
from ..graph.nesting import scope_of
from ..graph.pipeline import INPUT, PLAYBACK, Wire
from ..graph.plan import plan
from ..graph.switch import DECIDER
from ..shapes import Shape
from ..stream.streamed import running_estimate, with_stream
from . import budgets
from .drawing import Drawing
from .labels import (
    CHANGE,
    FAULT,
    INK,
    OUTSIDE,
    WHITE,
    heading,
    leading,
    shade,
    stack,
    strong,
    swatches,
    text,
    typeset,
)
from .panel import Colouring, Edge, Panel, within
from .units import duration, percent, setting, si

TITLES = {
    "operations": "Share of operations",
    "memory": "Share of all buffers",
    "time": "Share of measured time",
    "cycles": "Share of modelled cycles",
}
FRAME = "#c9ced6"
MOST_FAULTS = 4  # in one box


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


def _contents(id: str, panel: Panel) -> list[str]:
    """What a box is: a nested graph, a choice, or a node with the parameters that its author cared to set."""
    spec = panel.specs[id]
    if id in panel.nested:
        name, path = str(spec.get("name", "")), documents.bundled("graphs").get(str(spec.get("name")))
        count = sum(within(each, id) for each in panel.specs if each not in panel.nested)
        about = text(documents.read(path).data["description"], 24) if path else ""
        return [
            text(f"{count} nodes" if name in ("", id) else f"{name}, {count} nodes", 30),
            about and f"<i>{about}</i>",
        ]
    if is_choice(spec):
        return [
            text(
                f"always {spec['pick']}" if spec.get("pick") else f"as {spec.get('choose')} picks",
            )
        ]
    if evidence := [box for box, decider in panel.evidence.items() if decider == id]:
        return ["weighs evidence, from any of", f"<i>{text(', '.join(evidence), 30)}</i>"]
    pairs = [
        f"{key}={setting(value).replace(' ', '')}" for key, value in spec.items() if key not in ("type", "in")
    ]
    type, own = str(spec.get("type", "")), id.rpartition(".")[2]
    return [text(type) if type not in ("", own) else "", text("  ".join(pairs), 36) if pairs else ""]


def _box(
    id: str, panel: Panel, colour: Colouring, difference: str, bare: bool, compact: bool
) -> dict[str, str]:
    costs = panel.costs(id)
    counted = [node for node in costs if node.on_device]
    faults = [problem.message for problem in panel.pipeline.problems if problem.node == id]
    whole = id in (*panel.nested, *panel.evidence.values())
    rows = [heading(id, 13), *_contents(id, panel)]
    fill, ink, style = OUTSIDE, INK, {"style": "filled,rounded,dashed"}
    if faults:
        rows += [strong(f"Fault: {fault}", FAULT) for fault in faults[:MOST_FAULTS]]
        fill, style = WHITE, {"color": FAULT, "penwidth": "3"}
    elif is_choice(panel.specs[id]):
        fill, style = WHITE, {"shape": "invtrapezium", "margin": "0"}
    elif counted:
        total = panel.total(colour, id)
        share = total / (panel.total(colour) or 1)
        amounts = {"memory": si(total, "B"), "time": duration(total), "cycles": f"{si(total)} cycles"}
        fill, ink = shade(share)
        term = leading(counted[0].block.total)
        style = {"style": "filled,rounded" if counted[0].learns else "filled"}
        if bare:
            rows.append(text(f"{term.replace('_', ''):·<14} ·", 80))
        elif term != "0" and not (whole or compact):
            rows.append(typeset(term))
        if colour != "operations":
            rows.append(text(f"{si(panel.total('operations', id))} operations"))
        rows.append(strong(f"{amounts.get(colour, si(total))} · {percent(share)}", ink))
    elif costs:
        rows.append("outside the device's total")
    else:
        rows.append("not costed" if panel.pipeline.problems else "never picked for this input")
    if whole:
        style = {"shape": "box3d", "margin": "0.14,0.08"}
    if difference and not faults:
        style |= {"color": CHANGE, "penwidth": "3"}
    return {
        "label": stack(rows, ink, difference and strong(difference, CHANGE, 36)),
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
    if cost.branches:
        total = f"At worst ({cost.branch}): {total}"
    if measured := panel.measured:
        judged, where = measured.verdict, f"On an emulated {measured.core.title}, with modelled cycles"
    else:
        judged, where = _judged(panel).verdict, "Predicted"
    figures = f"{where}: load {budgets.needed(judged['load'])}, {budgets.needed(judged['memory'])}."
    words = [total, f"{figures} {budgets.outcome(judged)}", *budgets.caveats(judged)]
    lines = [text(each, 70) for each in words]
    if pipeline.problems:
        others = [str(problem) for problem in pipeline.problems if not problem.node][:MOST_FAULTS]
        warnings = ["This graph is broken. Shares are of the nodes that could be costed.", *others]
        lines = [strong(warning, FAULT, 70) for warning in warnings]
    return [heading(pipeline.name, 16), pipeline.description and text(pipeline.description, 70), *lines]


def _edge(edge: Edge, panel: Panel, shapes: dict[Wire, Shape], compact: bool) -> dict[str, str]:
    """An alternative is labelled with its name, and any other value with its kind and size."""
    pipeline, wire = panel.pipeline, edge.wire
    if edge.end in pipeline.choices and edge.port == DECIDER:
        return {"label": f"< {strong('picks', INK)} >", "style": "bold", "arrowhead": "dot"}
    if edge.end in pipeline.choices:
        return (
            {}
            if edge.port == edge.start and edge.end in panel.deciders.values()
            else {"label": f"< {strong(edge.port, INK)} >"}
        )
    if wire is None or (wire not in shapes and pipeline.problems):
        return {"style": "dashed"}
    node, kind = pipeline.steps[edge.reader].node, pipeline.kind(wire)
    if node.inputs()[edge.port].takes == "function" or panel.holder(edge.reader) in panel.evidence.values():
        return {"style": "dotted"}
    style = {"style": "solid" if node.on_device else "dashed"}
    if edge.reader != edge.end or wire not in shapes or panel.evidence:  # an overview has no room for sizes
        return style
    sizes = " × ".join(f"{shapes[wire].sizes[axis].value:.0f}" for axis in kind.axes)
    name = PLAYBACK.output if wire == PLAYBACK else kind.kind()
    return style | {"label": f"< {sizes} >" if compact else f"< {text(name)}<br/> {sizes} >"}


def _fill(
    dot: Any,
    prefix: str,
    panel: Panel,
    other: Panel | None,
    colour: Colouring,
    bare: bool = False,
    compact: bool = False,
) -> None:
    pipeline, shapes = panel.pipeline, dict(plan(panel.pipeline, panel.source).shapes)
    names = {id: panel.name(id, prefix) for id in (INPUT.node, *panel.specs)}

    def place(parent: Any, scope: str) -> None:
        """The boxes of one graph, with a frame around each open one in it."""
        for id in panel.boxes:
            if (scope_of(id) if scope_of(id) in panel.opened else "") == scope:
                parent.node(
                    names[id],
                    id=names[id],
                    **_box(id, panel, colour, _difference(id, panel, other), bare, compact),
                )
        for id in panel.opened:
            if (scope_of(id) if scope_of(id) in panel.opened else "") == scope:
                faults = [
                    strong(f"Fault: {each.message}", FAULT) for each in pipeline.problems if each.node == id
                ]
                label = stack(
                    [heading(id, 13), text(str(panel.specs[id].get("name", ""))), *faults[:MOST_FAULTS]]
                )
                with parent.subgraph(name=f"cluster_{names[id]}") as frame:
                    frame.attr(
                        label=label, labeljust="l", color=FAULT if faults else FRAME, bgcolor="#f8f9fb"
                    )
                    place(frame, id)

    source = f"{shapes[INPUT].microphones.value:.0f} microphones, {shapes[INPUT].rate.value / 1000:g} kHz"
    source += ", playback" if pipeline.hears_playback else ""
    dot.node(names[INPUT.node], stack([heading("input", 13), source]), fillcolor=WHITE, id=names[INPUT.node])
    place(dot, "")
    wires = [edge.wire for edge in panel.edges]
    for number, edge in enumerate(panel.edges):
        if edge.port == DECIDER and edge.end in pipeline.choices and edge.end not in panel.deciders.values():
            continue  # its box says who picks
        look = _edge(edge, panel, shapes, compact)
        # Labels widen the picture. On a page, a value that many nodes read is labelled only once.
        if bare and wires.count(edge.wire) > 2 and wires.index(edge.wire) < number:
            look.pop("label", None)
        dot.edge(names[edge.start], names[edge.end], id=f"{prefix}e{number}", **look)
    for step in pipeline.steps.values():
        for wire in step.previous.values():
            start, end = panel.holder(wire.node), panel.holder(step.id)
            if end == step.id or start != end:
                label = f"< previous<br/> {text(pipeline.kind(wire).kind())} >"
                dot.edge(names[start], names[end], label, style="dotted", constraint="false")
    for id in pipeline.choices:
        starts = [edge.start for edge in panel.edges if edge.end == id and edge.port != DECIDER]
        with dot.subgraph(graph_attr={"rank": "same"}) as row:
            for start in starts:
                if start in panel.nested and scope_of(start) == "":
                    row.node(names[start])
    with dot.subgraph(graph_attr={"rank": "same"}) as last:
        for number, (name, wire) in enumerate([("output", pipeline.output), *pipeline.outputs.items()]):
            if wire.node in panel.specs:
                last.node(f"{prefix}out{number}", stack([heading(name, 13)]), fillcolor=WHITE)
                dot.edge(names[panel.holder(wire.node)], f"{prefix}out{number}")


def draw(
    panel: Panel,
    other: Panel | None = None,
    colour: Colouring = "operations",
    bare: bool = False,
    compact: bool = False,
) -> Drawing:
    """Each node with its parameters, leading formula and share, and each edge with its kind and size.

    A `bare` picture is for a page, which brings the legend and sets the formulas. A `compact` one has neither,
    and fits a screen.
    """
    from graphviz import Digraph

    legend = [
        swatches(TITLES[colour]),
        "Square boxes run on every frame, round ones once for each learning pass.",
    ]
    if set(panel.boxes) & set(panel.nested):
        legend.append("A solid block holds several nodes. To see them, use --open.")
    if panel.cost.branches:
        legend.append(
            "Only the picked alternative runs, and shares are of the most expensive one. Dotted edges are evidence."
        )
    if other:
        legend.append(strong("A thick blue border marks a difference.", CHANGE))
    elif not (bare or compact):
        legend = _caption(panel) + legend
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": "10"}
    dot = Digraph(
        "flowbss",
        graph_attr={
            "label": "" if bare or compact else stack(legend),
            "labelloc": "t",
            "ranksep": "0.3" if panel.evidence else "0.18",
            "nodesep": "0.08" if bare or compact else "0.25",
            "pad": "0.15",
            **font,
        },
        node_attr={"shape": "box", "style": "filled", "color": "#6b7280", "margin": "0.1,0.04", **font},
        edge_attr={"color": "#6b7280", "fontcolor": "#4b5563", "arrowsize": "0.7", **font},
    )
    if compact:
        dot.attr(outputorder="nodesfirst")  # so Tab takes the nodes as they were written
    if panel.opened or other:
        dot.attr(newrank="true")  # ranks hold across frames
    if other is None:
        _fill(dot, "n", panel, None, colour, bare, compact)
        return Drawing(dot.source)
    for prefix, own, theirs in (("a", panel, other), ("b", other, panel)):
        with dot.subgraph(name=f"cluster_{prefix}") as side:
            side.attr(label=stack(_caption(own)), color=FRAME)
            _fill(side, prefix, own, theirs, colour)
    return Drawing(dot.source)
