"""Laying one graph document over another, as `extends` and `--set` do."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..documents import Document, Keys
from ..registry import node_type
from .format import is_choice

REPLACED_WHOLE = (("input", "array"), ("profile",))


def merge(base: Document, changes: Document) -> Document:
    """Mappings merge key by key and null removes. A node whose type changes keeps only wiring that fits."""
    merged = replace(base.copy(), name=changes.name)

    def overlay(target: dict[str, Any], source: Mapping[str, Any], keys: Keys) -> None:
        if keys[:1] == ("nodes",) and len(keys) == 2 and _retyped(target, source):
            merged.places[keys] = changes.place(*keys)
        for key, value in source.items():
            here = (*keys, key)
            if value is None and keys[:2] != ("stream", "nodes"):  # there it removes only on a stream
                target.pop(key, None)
            elif isinstance(value, Mapping):
                if not isinstance(target.get(key), dict) or here in REPLACED_WHOLE:
                    target[key] = {}
                    merged.places[here] = changes.place(*here)
                overlay(target[key], value, here)
            else:
                earlier = target.get(key) if here == ("short",) else None
                adds = isinstance(earlier, list) and isinstance(value, list)
                target[key] = earlier + deepcopy(value) if adds else deepcopy(value)
                merged.places[here] = changes.place(*here)

    _drop_nested(merged.data, changes.data)
    _outvote(merged.data, changes.data)
    _recount(merged.data.get("input"), changes.data.get("input"))
    overlay(merged.data, changes.data, ())
    merged.places = changes.places | merged.places | {(): changes.place()}
    return merged


def section(data: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys. If something else was typed there, which the check will say, an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def conditional(data: dict[str, Any]) -> list[dict[str, Any]]:
    """Whatever holds a `set` that applies only on a stream, or only to a short recording."""
    short = data["short"] if isinstance(data.get("short"), list) else []
    return [holder for holder in (section(data, "stream"), *short) if section(holder, "set")]


def _drop_nested(base: dict[str, Any], changes: dict[str, Any]) -> None:
    """A nested graph that is removed or replaced takes its nodes with it."""
    for id, spec in section(changes, "nodes").items():
        if spec is None or is_choice(spec) or section(spec).get("type"):
            for nodes in (section(base, "nodes"), section(base, "stream", "nodes")):
                for inner in [each for each in nodes if each.startswith(f"{id}.")]:
                    del nodes[inner]


def _outvote(base: dict[str, Any], changes: dict[str, Any]) -> None:
    """What a variant sets always holds, so the base's settings for streams and short recordings give way to it."""
    for holder in (*conditional(base), *conditional(changes)):
        holder["set"] = dict(dotted(holder["set"]))
    # A node that is removed or changes its type loses all of them.
    paths = tuple(path.removesuffix(".type") + "." for path, _ in dotted(section(changes, "nodes")))
    for holder in conditional(base):
        holder["set"] = {
            key: value for key, value in holder["set"].items() if not f"{key}.".startswith(paths)
        }


def _recount(base: Any, changes: Any) -> None:
    """A new array brings its own number of microphones, so the base's number gives way to it."""
    if section(changes).get("array") is not None:
        section(base).pop("microphones", None)


def _retyped(spec: dict[str, Any], changes: Mapping[str, Any]) -> bool:
    """Empty a node that becomes another, but for the wiring that fits. Says whether it did."""
    if {"choose", "among"} <= changes.keys() and "type" not in changes:
        spec.clear()
        return True
    if changes.get("type") in (None, spec.get("type")):
        return False
    wiring, node = section(spec, "in"), node_type(str(changes["type"]))
    spec.clear()
    if wiring:
        spec["in"] = {port: source for port, source in wiring.items() if not node or port in node.inputs()}
    return True
