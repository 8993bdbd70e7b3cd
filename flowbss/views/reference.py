"""A node's reference entry, made from its declaration."""

import inspect
from typing import Any

from .. import documents
from ..cost.estimate import NodeCost
from ..graph.pipeline import Pipeline
from ..node import FrameNode, Node, StateNode
from .table import Table
from .units import setting

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_allowed(option) for option in schema["anyOf"] if option.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(map(setting, schema.get("enum") or [schema["const"]]))
    bounds = [f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema]
    return " ".join([{"array": "list", "string": "text"}.get(kind := schema.get("type", ""), kind), *bounds])


def parameter_table(node: type[Node]) -> Table:
    rows = [
        [name, setting(spec.get("default", "required")), _allowed(spec), spec.get("description", "")]
        for name, spec in node.model_json_schema()["properties"].items()
    ]
    return Table("", ["Parameter", "Default", "Allowed", "Meaning"], rows)


def ports(node: type[Node]) -> tuple[str, str]:
    """What it takes and what it gives."""

    def describe(name: str, kind: str, port: Any = None) -> str:
        notes = [] if kind == name else [kind]
        if port:
            notes += port.needs
            if port.optional:
                notes.append("optional")
            if port.default:
                notes.append(f"by default from {port.default}")
        return f"{name} ({', '.join(notes)})" if notes else name

    takes = (describe(name, port.kind.kind(), port) for name, port in node.inputs().items())
    return ", ".join(takes), ", ".join(describe(name, kind.kind()) for name, kind in node.outputs().items())


def entry(node: type[Node], example: tuple[str, NodeCost, NodeCost] | None) -> str:
    """Markdown. `example` is a graph's name, with the node's counted and published cost there."""
    takes, gives = ports(node)
    when = "on every frame" if issubclass(node, FrameNode) else "once for each learning pass"
    if issubclass(node, StateNode):
        when += ", and keeps state between passes"
    facts = [
        f"- Takes {takes}. Gives {gives}.",
        f"- Runs {when if node.on_device else 'outside the device'}.",
    ]
    if example:
        graph, counted, published = example
        facts.append(f"- Counted in `{graph}`: `{counted.block.total.text(terms=4)}`")
        if published.model == "published":
            facts.append(f"- Published: `{published.block.total.text()}`")
    equation = f"```math\n{node.equation}\n```" if node.equation else ""
    parameters = parameter_table(node).markdown().strip() if node.model_fields else ""
    parts = [f"## {node.type}", inspect.cleandoc(node.__doc__ or ""), equation, "\n".join(facts), parameters]
    return "\n\n".join(filter(None, parts)) + "\n"


def extent(pipeline: Pipeline) -> str:
    """How many nodes, nested graphs and choices a graph has."""
    choices = len(pipeline.choices)
    counts = {"node": len(pipeline.steps) - choices, "nested graph": len(pipeline.nests), "choice": choices}
    return ", ".join(f"{n} {name}{'' if n == 1 else 's'}" for name, n in counts.items() if n)


def member(pipeline: Pipeline, id: str) -> str:
    """Markdown on one node, choice or nested graph, as this graph has it."""
    spec, head = pipeline.as_dict()["nodes"][id], f"## {id} (in {pipeline.name})"
    if nest := pipeline.nests.get(id):
        ids = ", ".join(f"`{each}`" for each in pipeline.steps if each.startswith(f"{id}."))
        return f"{head}\n\nThe graph `{nest.name}`, as the nodes {ids}.\n"
    if id in pipeline.choices:
        head += "\n\nA choice: it passes on the alternative that the node under `choose` picks. Only that one runs."
    return f"{head}\n\n```yaml\n{documents.dump(spec)}```\n"
