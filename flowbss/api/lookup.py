"""Looking things up: what is bundled, what a name means, and the editor schemas."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .. import documents
from ..arrays import Array
from ..cost.estimate import NodeCost
from ..cost.profile import Profile
from ..errors import FlowbssError, suggest
from ..graph.format import NODE_ID, Choosing, GraphFile, Nested
from ..node import node_types
from ..scenes import Scene
from ..shapes import SYMBOLS
from ..study.format import StudyFile
from ..views import kinds
from ..views.reference import entry, member
from .graph import Graph, load

FORMATS: dict[str, type[BaseModel]] = {
    "graphs": GraphFile,
    "profiles": Profile,
    "arrays": Array,
    "scenes": Scene,
    "studies": StudyFile,
}
KINDS = ("nodes", *FORMATS)


def catalogue(kind: str) -> dict[str, str]:
    """Name and description of all `nodes`, or of the bundled `graphs`, `profiles`, `arrays`..."""
    if kind not in KINDS:
        raise FlowbssError(f"there is no list of {kind}.", suggest(kind, KINDS))
    if kind == "nodes":
        return {name: node.summary() for name, node in node_types().items()}
    return {name: documents.read(path).data["description"] for name, path in documents.bundled(kind).items()}


def explain(name: str, graph: Graph | str | Path | None = None) -> str:
    """Markdown on a node type, a kind or the bundled files of that name.

    `nodes` and `kinds` give them all, and `graphs` which bundled graph streams, exports and fits which profile.
    With a `graph`, the name is an id in it, such as `pair.ica`. `mobile.ica` names a node of a bundled graph.
    """
    if graph is not None:
        return _member(graph if isinstance(graph, Graph) else load(graph), name)
    types = node_types()
    if name == "nodes":
        return _reference()
    if name == "kinds":
        return kinds.reference()
    if name == "graphs":
        from .capabilities import capabilities

        return capabilities()
    chosen = [type for type in types if name in (type, type.partition(".")[0])]
    examples = _examples(chosen)
    parts = [entry(types[type], examples.get(type)) for type in chosen]
    known = kinds.known()
    if name.lower() in known:
        parts.append(kinds.entry(known[name.lower()]))
    for kind in FORMATS:
        if path := documents.bundled(kind).get(name):
            parts.append(f"## {name} ({kind})\n\n```yaml\n{path.read_text(encoding='utf-8')}```\n")
    if parts:
        return "\n".join(parts)
    first, _, id = name.partition(".")
    if first in documents.bundled("graphs"):
        return _member(load(first), id)
    if first in (separate := load("separate")).pipeline.names:
        return _member(separate, name)
    names = [*types, *known, *(each for kind in FORMATS for each in documents.bundled(kind))]
    raise FlowbssError(f"nothing is called {name}.", suggest(name, set(names)))


def _member(graph: Graph, id: str) -> str:
    pipeline = graph.pipeline
    if id not in pipeline.steps and id not in pipeline.nests:
        raise FlowbssError(f"{graph.name} has no node {id}.", suggest(id, [*pipeline.steps, *pipeline.nests]))
    if id in pipeline.nests or id in pipeline.choices:
        return member(pipeline, id)
    example = next(((graph.name, *pair) for pair in _node_costs(graph) if pair[0].id == id), None)
    return f"{member(pipeline, id)}\n{entry(type(graph.nodes[id]), example)}"


def _node_costs(graph: Graph) -> Iterator[tuple[NodeCost, NodeCost]]:
    """Counted and published, for each node of each alternative."""
    for counted, published in zip(graph.cost().ways, graph.cost(model="published").ways, strict=True):
        yield from zip(counted.nodes, published.nodes, strict=True)


def _simplest_first() -> Iterator[Graph]:
    """The bundled graphs: those that nest none first, and among them `mobile`'s and those of the shortest names."""
    nesting = []
    for name in sorted(documents.bundled("graphs"), key=lambda n: (not n.startswith("mobile"), len(n))):
        # With the network, whatever this computer has.
        graph = load(name, {"meeting.voices.pick": "network"} if name == "separate" else None)
        if graph.pipeline.nests:
            nesting.append(graph)
        else:
            yield graph
    yield from nesting


def _examples(types: Collection[str]) -> dict[str, tuple[str, NodeCost, NodeCost]]:
    """For each of these node types, its cost in the simplest bundled graph that uses it."""
    examples: dict[str, tuple[str, NodeCost, NodeCost]] = {}
    graphs = _simplest_first()
    while (missing := {*types} - examples.keys()) and (graph := next(graphs, None)):
        if any(node.type in missing for node in graph.nodes.values()):
            for counted, published in _node_costs(graph):
                examples.setdefault(counted.type, (graph.name, counted, published))
    return examples


def _reference() -> str:
    symbols = ", ".join(f"`{name}` {meaning}" for name, meaning in SYMBOLS.values())
    head = (
        "# Node reference\n\nMade from the nodes' declarations by `flowbss explain nodes > docs/nodes.md`. Formulas "
        "count real operations, largest terms first. Equation and section numbers are the dissertation's.\n\n"
        f"Symbols: {symbols}.\n"
    )
    examples = _examples(node_types())
    return "\n".join([head, *(entry(node, examples.get(type)) for type, node in node_types().items())])


def schema(kind: str = "graphs") -> dict[str, Any]:
    """The JSON Schema of a file format, for an editor to complete and check it."""
    kind = next((each for each in FORMATS if kind in (each, each[:-1], each[:-3] + "y")), kind)
    if kind not in FORMATS:
        raise FlowbssError(f"there is no schema for {kind}.", suggest(kind, FORMATS))
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **FORMATS[kind].model_json_schema()}
    if kind == "studies":  # a bare name may stand for an entry
        for key in ("graphs", "scenes"):
            whole["properties"][key]["items"] = {
                "anyOf": [{"type": "string"}, whole["properties"][key]["items"]]
            }
    if kind == "graphs":
        # A variant says only what differs, so little is required and null may stand anywhere.
        whole["required"] = ["version"]
        whole["anyOf"] = [{"required": ["extends"]}, {"required": ["nodes", "output"]}]
        whole["properties"]["nodes"] |= {
            "propertyNames": {"pattern": rf"^{NODE_ID}(\.{NODE_ID})*$"},
            "additionalProperties": _node(),
        }
    return whole


def _node() -> dict[str, Any]:
    cases = []
    for type, node in node_types().items():
        own = node.model_json_schema()["properties"]
        wiring = {port: {"type": ["string", "null"]} for port in node.inputs()}
        properties = {
            **{name: {"anyOf": [spec, {"type": "null"}]} for name, spec in own.items()},
            "type": {"description": node.summary()},
            "in": {"type": "object", "properties": wiring, "additionalProperties": {"type": "null"}},
        }
        cases.append(
            {
                "if": {"type": "object", "properties": {"type": {"const": type}}, "required": ["type"]},
                "then": {"properties": properties, "additionalProperties": False},
            }
        )
    # An editor offers the keys that begin a nested graph or a choice, and then holds the node to that form.
    offered: dict[str, Any] = {"type": {"enum": list(node_types())}}
    for key, form in (("graph", Nested), ("choose", Choosing)):
        own = form.model_json_schema()["properties"]
        offered[key] = {"description": own[key]["description"]}
        properties = {name: {"anyOf": [spec, {"type": "null"}]} for name, spec in own.items()}
        cases.append(
            {
                "if": {"type": "object", "required": [key], "not": {"required": ["type"]}},
                "then": {"properties": properties, "additionalProperties": False},
            }
        )
    return {"type": ["object", "null"], "properties": offered, "allOf": cases}
