"""A graph as a node: its nodes are laid out under dotted ids, and their wires are looked up from there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..documents import Document
from .format import MAX_NODES, is_group
from .merging import conditional, dotted, section

SHARED = ("input", "profile", "stream")  # a run has one of each, whatever is nested


def laid_out(inner: Document, id: str, heard: Mapping[str, Any], place: str) -> Document:
    """What a nested graph adds to the one that holds it as `id`, with these inputs, at this place in its file."""
    data, nodes = inner.data, section(inner.data, "nodes")
    if "output" not in data:
        raise inner.refuse(("output",), "output is missing.", "Add it.")
    group = {"name": inner.name.removesuffix(".yaml"), "in": {"audio": "input", **heard}}
    group |= {key: data[key] for key in ("output", "outputs") if key in data}
    for holder in conditional(data):
        settings = dotted(holder["set"])
        holder["set"] = {k if k.partition(".")[0] in SHARED else f"{id}.{k}": value for k, value in settings}
    # The nodes that a stream's memory adds are the outer graph's.
    streamed = {
        f"{id}.{k}" if k in nodes else k: spec for k, spec in section(data, "stream", "nodes").items()
    }
    stream = {"set": section(data, "stream", "set"), "nodes": streamed}
    added = {
        "nodes": {id: group} | {f"{id}.{name}": spec for name, spec in nodes.items()},
        "stream": {key: value for key, value in stream.items() if value},
        "short": data.get("short"),
    }
    places = {
        ("nodes", id, *keys): at
        for keys, at in inner.places.items()
        if keys[:1] in (("output",), ("outputs",))
    }
    places |= {
        ("nodes", f"{id}.{keys[1]}", *keys[2:]): at
        for keys, at in inner.places.items()
        if keys[:1] == ("nodes",) and keys[1:]
    }
    return Document(
        inner.name, {key: value for key, value in added.items() if value}, places | {("nodes", id): place}
    )


def inherited(nested: Sequence[Document]) -> Document:
    """The input, profile and timing of a stream, wherever the nested graphs that give them agree."""
    document = Document(nested[0].name, {})
    given = [
        (key, name) for key in ("input", "stream") for each in nested for name in section(each.data, key)
    ]
    for *parents, key in dict.fromkeys([("profile",), *given]):
        holders = [(each, section(each.data, *parents)) for each in nested]
        # A graph without a number of talkers counts them, and so disagrees with any number.
        values = [(each, holder.get(key)) for each, holder in holders if key in holder or key == "sources"]
        if values and key not in ("set", "nodes") and all(value == values[0][1] for _, value in values):
            holder = document.data.setdefault(parents[0], {}) if parents else document.data
            holder[key], document.places[*parents, key] = values[0][1], values[0][0].place(*parents, key)
    return document


def scope_of(id: str) -> str:
    """The nested graph that a node belongs to, or "" for the outermost."""
    return id.rpartition(".")[0]


def located(source: str, scope: str, data: Mapping[str, Any]) -> tuple[str, str]:
    """The node, and the name of its output if one is given, that a wire means inside a nested graph.

    There, its own nodes go by their short names, `input` is what it is wired to, and `output` is its output.
    Unless it is wired to another, its `input.playback` is that of the graph around it.
    """
    specs = section(data, "nodes")
    for _ in range(MAX_NODES):  # inputs and outputs may be wired in a loop
        scope = scope if is_group(specs.get(scope)) else ""
        first, _, name = source.partition(".")
        if first == "input" and scope and name in ("", "audio"):
            source, scope = str(section(specs, scope, "in").get("audio", "input")), scope_of(scope)
            continue
        if source == "input.playback" and scope:
            source, scope = str(section(specs, scope, "in").get("playback", source)), scope_of(scope)
            continue
        if source == "output":
            source = str((specs[scope] if scope else data).get("output"))
            continue
        words = (f"{scope}.{source}" if f"{scope}.{first}" in specs else source).split(".")
        count = next((n for n in range(len(words), 1, -1) if ".".join(words[:n]) in specs), 1)
        id, name = ".".join(words[:count]), ".".join(words[count:])
        if not is_group(specs.get(id)):
            return id, name
        named = section(specs, id, "outputs") | dict.fromkeys(("", "audio"), specs[id]["output"])
        if name not in named:
            return f"{id}.{name}", ""
        source, scope = str(named[name]), id
    return "itself", ""


def lifted(document: Document, id: str, original: Document) -> Document:
    """A plain graph around its nested graph `id`, as a variant of that one's `original`."""

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: renamed(each) for key, each in value.items()}
        return value.removeprefix(f"{id}.")

    def unprefixed(settings: dict[str, Any]) -> dict[str, Any]:
        return {key.removeprefix(f"{id}."): value for key, value in settings.items()}

    data = document.data
    given, specs = data["nodes"][id]["in"], {}
    inputs = {"input": given["audio"], "input.playback": given.get("playback", "input.playback")}
    for key, spec in data["nodes"].items():
        heard = inputs if scope_of(key) == id else {}
        specs[key] = spec | {
            "in": renamed({port: heard.get(wire, wire) for port, wire in spec["in"].items()})
        }
    del specs[id]
    stream = {key: unprefixed(data["stream"][key]) for key in ("set", "nodes")}
    own = {key: renamed(data[key]) for key in ("output", "outputs") if key in data}
    own |= {"nodes": unprefixed(specs), "stream": section(original.data, "stream") | stream}
    return replace(original, data=original.data | own)
