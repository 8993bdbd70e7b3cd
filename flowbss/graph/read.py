"""Reading a graph: its file, the files it extends and `--set`, merged into one document."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from .. import documents
from ..documents import Document, Keys
from ..errors import FlowbssError, suggest
from ..node import node_types
from .format import GraphFile

MAX_EXTENDS = 32


def read_graph(name: str | Path) -> Document:
    """A bundled graph or a file, with all that it extends."""
    path = documents.locate(name, "graphs")
    return resolve(documents.read(path), path.parent, (path.resolve(),))


def resolve(document: Document, folder: Path = Path(), chain: tuple[Path, ...] = ()) -> Document:
    """Follow `extends`. Files that the document names are relative to `folder`."""
    if document.data.get("version") not in (1, "1"):
        fix = "Add that line. A higher version needs a newer flowbss."
        raise document.refuse(("version",), "the file needs `version: 1`.", fix)
    document.data["version"] = 1
    _anchor(document.data, folder)
    base = document.data.pop("extends", None)
    if base is None:
        return merge(Document(document.name, {}), document)
    try:
        path = documents.locate(str(base), "graphs", folder)
    except FlowbssError as error:
        raise document.refuse(("extends",), error.message, error.fix) from None
    if path.resolve() in chain:
        loop = " -> ".join(each.name for each in (*chain, path))
        raise document.refuse(("extends",), f"`extends` goes in a loop: {loop}.", "Extend another graph.")
    if len(chain) > MAX_EXTENDS:
        raise document.refuse(
            ("extends",), f"`extends` goes more than {MAX_EXTENDS} deep.", "Merge some files."
        )
    return merge(resolve(documents.read(path), path.parent, (*chain, path.resolve())), document)


def _anchor(data: dict[str, Any], folder: Path) -> None:
    """Make paths independent of the file they were written in, and arrays and profiles plain data."""
    for holder, key, kind in ((data.get("input"), "array", "arrays"), (data, "profile", "profiles")):
        name = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and isinstance(name, str | Path) and name not in documents.bundled(kind):
            path = documents.existing(name, folder)
            holder[key] = str(path.resolve() if path else name)
        elif isinstance(holder, dict) and isinstance(name, documents.Model):
            holder[key] = name.model_dump(mode="json", exclude_none=True)


def merge(base: Document, changes: Document) -> Document:
    """Mappings merge key by key and null removes. A node whose type changes keeps only wiring that fits."""
    merged = Document(changes.name, deepcopy(base.data), dict(base.places))

    def overlay(target: dict[str, Any], source: Mapping[str, Any], keys: Keys) -> None:
        if keys[:1] == ("nodes",) and len(keys) == 2 and source.get("type") not in (None, target.get("type")):
            _retype(target, str(source["type"]))
            merged.places[keys] = changes.place(*keys)
        for key, value in source.items():
            if value is None and keys[:2] != ("stream", "nodes"):  # there it removes only on a stream
                target.pop(key, None)
            elif isinstance(value, Mapping):
                if not isinstance(target.get(key), dict) or (*keys, key) in (
                    ("input", "array"),
                    ("profile",),
                ):
                    target[key] = {}
                    merged.places[(*keys, key)] = changes.place(*keys, key)
                overlay(target[key], value, (*keys, key))
            else:
                target[key] = deepcopy(value)
                merged.places[(*keys, key)] = changes.place(*keys, key)

    _outvote(merged.data, changes.data)
    _recount(merged.data.get("input"), changes.data.get("input"))
    overlay(merged.data, changes.data, ())
    merged.places = changes.places | merged.places | {(): changes.place()}
    return merged


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield from (
            _dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(f"{prefix}{key}", value)]
        )


def _outvote(base: dict[str, Any], changes: dict[str, Any]) -> None:
    """What a variant sets holds on a stream too, so the base's `stream.set` gives way to it."""
    for data in (base, changes):
        if isinstance(stream := data.get("stream"), dict) and isinstance(stream.get("set"), dict):
            stream["set"] = dict(_dotted(stream["set"]))
    inherited, nodes = base.get("stream", {}), changes.get("nodes")
    if isinstance(inherited, dict) and isinstance(inherited.get("set"), dict) and isinstance(nodes, dict):
        # A node that is removed or changes its type loses all of them.
        paths = [path.removesuffix(".type") + "." for path, _ in _dotted(nodes)]
        inherited["set"] = {k: v for k, v in inherited["set"].items() if not f"{k}.".startswith(tuple(paths))}


def _recount(base: Any, changes: Any) -> None:
    """A new array brings its own number of microphones, so the base's number gives way to it."""
    if isinstance(base, dict) and isinstance(changes, dict) and changes.get("array") is not None:
        base.pop("microphones", None)


def _retype(spec: dict[str, Any], new: str) -> None:
    wiring = spec.get("in")
    spec.clear()
    if isinstance(wiring, dict):
        node = node_types().get(new)
        spec["in"] = {port: source for port, source in wiring.items() if not node or port in node.inputs()}


def override(document: Document, settings: Mapping[str, Any]) -> Document:
    """Apply dotted settings such as `{"selector.bins": 32, "input.sources": 4}`."""
    changes = Document(document.name, {})
    nodes = document.data.get("nodes")
    known = [*(nodes if isinstance(nodes, dict) else ()), *(set(GraphFile.model_fields) - {"extends"})]
    for path, value in settings.items():
        keys = path.strip().split(".")
        if keys[0] == "extends":
            raise FlowbssError(f"--set {path}: extends cannot be set.", "Name that graph instead.")
        adds = f"{keys[0]}.type" in settings or (isinstance(value, Mapping) and "type" in value)
        if keys[0] not in known and not adds:
            raise FlowbssError(f"--set {path}: the graph has no node {keys[0]}.", suggest(keys[0], known))
        keys = keys if keys[0] in GraphFile.model_fields else ["nodes", *keys]
        holder = changes.data
        for depth, key in enumerate(keys, 1):
            changes.places[tuple(keys[:depth])] = f"--set {path}"
            if not isinstance(holder, dict):
                raise FlowbssError(f"--set {path}: {keys[depth - 2]} is also set as a whole.", "Keep one.")
            if depth == len(keys):
                holder[key] = deepcopy(value)
            else:
                holder = holder.setdefault(key, {})
    _anchor(changes.data, Path())
    return merge(document, changes)


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """`["selector.bins=32"]` as a mapping, each value read as YAML."""
    settings = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        if not (equals and path.strip() and text.strip()):
            raise FlowbssError(
                f"--set {assignment} needs a key and a value.", "Write it like selector.bins=32."
            )
        settings[path.strip()] = documents.parse(text, f"--set {path}").data
    return settings
