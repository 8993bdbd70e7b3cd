"""Reading a graph: its file, the files it extends and nests, and `--set`, as one flat document."""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import documents
from ..confinement import OutsideError, named_path
from ..documents import Document, Keys
from ..errors import FlowbssError, suggest
from ..registry import node_type
from .format import MAX_NESTING, MAX_NODES, RESERVED, GraphFile, Group, Nested, is_group
from .merging import dotted, merge, section
from .nesting import inherited, laid_out

MAX_EXTENDS = 32
MAX_FILES = 256  # read for one graph, each counted as often as it is named
GROUP_KEYS = {info.alias or name for form in (Nested, Group) for name, info in form.model_fields.items()}


@dataclass(frozen=True)
class Trail:
    """The files that led to a document. Those that it names are relative to `folder`."""

    folder: Path = Path()
    files: tuple[Path, ...] = ()
    nesting: int = 0
    read: list[Path] = field(default_factory=list)  # on any trail from the first


def read_graph(name: str | Path) -> Document:
    """A bundled graph or a file, with all that it extends and nests."""
    path = documents.locate(name, "graphs")
    return resolve(documents.read(path), Trail(path.parent, (path.resolve(),)))


def resolve(document: Document, trail: Trail | None = None) -> Document:
    """Follow `extends`, and lay out nested graphs."""
    if document.data.get("version") not in (1, "1"):
        fix = "Add that line. A higher version needs a newer flowbss."
        raise document.refuse(("version",), "the file needs `version: 1`.", fix)
    document.data["version"], trail = 1, trail or Trail()
    name = document.data.pop("extends", None)
    base = Document(document.name, {}) if name is None else _named(name, document, ("extends",), trail)
    return _changed(base, document, trail)


def _named(name: Any, document: Document, keys: Keys, trail: Trail) -> Document:
    """The graph that a document names under `extends` or `graph`."""
    try:
        path = documents.locate(str(name), "graphs", trail.folder)
    except FlowbssError as error:
        raise document.refuse(keys, error.message, error.fix) from None
    chain, key = " -> ".join(each.name for each in (*trail.files, path)), keys[-1]
    nesting = trail.nesting + (key == "graph")
    trail.read.append(path)
    if path.resolve() in trail.files:
        raise document.refuse(keys, f"`{key}` goes in a loop: {chain}.", "Name another graph.")
    if nesting > MAX_NESTING:
        raise document.refuse(
            keys, f"graphs are nested more than {MAX_NESTING} deep: {chain}.", "Merge some."
        )
    if len(trail.files) - trail.nesting > MAX_EXTENDS:
        raise document.refuse(keys, f"`extends` goes more than {MAX_EXTENDS} deep.", "Merge some files.")
    if len(trail.read) > MAX_FILES:
        raise document.refuse(keys, f"the graph is made of more than {MAX_FILES} files.", "Nest fewer.")
    inner = replace(trail, folder=path.parent, files=(*trail.files, path.resolve()), nesting=nesting)
    return resolve(documents.read(path), inner)


def _changed(base: Document, changes: Document, trail: Trail) -> Document:
    """`merge`, where the changes may also nest graphs, and set their nodes."""
    anchor(changes.data, trail.folder)
    nested, settings = [], dict[str, tuple[Any, str]]()
    for id, spec in section(changes.data, "nodes").items():
        old, keys = section(base.data, "nodes", id), ("nodes", id)
        if _nests(spec, old):
            changes.validate(Nested, keys)
            nested.append(inner := _named(spec.pop("graph"), changes, (*keys, "graph"), trail))
            emptied = merge(base, Document(base.name, {"nodes": {id: None}}))
            base = merge(emptied, laid_out(inner, id, section(old, "in"), changes.place(*keys)))
            if len(base.data["nodes"]) > MAX_NODES:
                raise changes.refuse(keys, f"with {id}, the graph has over {MAX_NODES} nodes.", "Nest fewer.")
        if is_group(section(base.data, "nodes", id)) and section(spec, "set"):
            places = {key: changes.place(*keys, "set", key) for key in spec["set"]}
            settings |= {f"{id}.{key}": (value, places[key]) for key, value in spec.pop("set").items()}
    # A file's own settings for streams and short recordings come last, since they refine all its others.
    last = {key: changes.data.pop(key) for key in ("short", "stream") if settings and key in changes.data}
    merged = merge(merge(inherited(nested), base) if nested else base, changes)
    for path, (
        value,
        place,
    ) in settings.items():  # one by one, since one may nest the graph that the next sets
        merged = _changed(merged, as_changes(merged, {path: value}, place), trail)
    return merge(merged, replace(changes, data=last)) if settings else merged


def _nests(spec: Any, old: Mapping[str, Any]) -> bool:
    """Whether it makes a node a graph. A node of the user's may also have a parameter of that name."""
    node = node_type(str(old.get("type"))) if "graph" in section(spec) else None
    return "graph" in section(spec) and "type" not in spec and not (node and "graph" in node.model_fields)


def anchor(data: dict[str, Any], folder: Path) -> None:
    """Make paths independent of the file they were written in, and arrays and profiles plain data."""
    for spec in section(data, "nodes").values():
        for key, model in section(spec).items():
            if isinstance(model, str | Path) and str(model).lower().endswith(".onnx"):
                spec[key] = _anchored(model, folder)
    for holder, key, kind in ((data.get("input"), "array", "arrays"), (data, "profile", "profiles")):
        name = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and isinstance(name, str | Path) and name not in documents.bundled(kind):
            holder[key] = _anchored(name, folder, if_there=True)
        elif isinstance(holder, dict) and isinstance(name, documents.Model):
            holder[key] = name.model_dump(mode="json", exclude_none=True)


def _anchored(name: str | Path, folder: Path, if_there: bool = False) -> str:
    """The links of a path that may not be read are not followed. The check refuses it, at its line."""
    try:
        path = documents.existing(name, folder) if if_there else named_path(name, folder)
    except OutsideError:
        return str(name if str(name).startswith("~") else folder / name)
    return str(path.resolve() if path else name)


def override(document: Document, settings: Mapping[str, Any], place: str = "") -> Document:
    """Apply dotted settings such as `{"selector.bins": 32, "pair.ica.iterations": 5, "input.sources": 4}`."""
    nodes = section(document.data, "nodes")
    nesting = {path: value for path, value in settings.items() if _swaps_graph(path, value, nodes)}
    if nesting and len(nesting) < len(settings):  # the others may name its nodes
        others = {path: value for path, value in settings.items() if path not in nesting}
        return override(override(document, nesting, place), others, place)
    return _changed(document, as_changes(document, settings, place), Trail())


def _swaps_graph(path: str, value: Any, nodes: Mapping[str, Any]) -> bool:
    if path.endswith(".graph"):
        return _nests({"graph": value}, section(nodes, path.removesuffix(".graph")))
    return _nests(value, section(nodes, path))


def as_changes(document: Document, settings: Mapping[str, Any], place: str = "") -> Document:
    """Dotted settings as a file would give them. `place` is where they stand, if not on the command line."""
    changes, nodes = Document(document.name, {}), section(document.data, "nodes")
    made = (path.rpartition(".") for path, _ in dotted(settings))
    added = {id for id, _, key in made if key in ("type", "graph", "choose")}
    for path, value in settings.items():
        where = place or f"--set {path}"
        keys, holder = _keys(path.strip(), nodes, added, where), changes.data
        for depth, key in enumerate(keys, 1):
            changes.places[keys[:depth]] = where
            if not isinstance(holder, dict):
                raise FlowbssError(f"{where}: {keys[depth - 2]} is also set as a whole.", "Keep one.")
            if depth == len(keys):
                holder[key] = deepcopy(value)
            else:
                holder = holder.setdefault(key, {})
    return changes


def _keys(path: str, nodes: Mapping[str, Any], added: Collection[str], where: str) -> tuple[str, ...]:
    """A dotted path as keys of the document. A node's id has dots itself if its graph is nested."""
    words = path.split(".")
    if words[0] == "extends":
        raise FlowbssError(f"{where}: extends cannot be set.", "Name that graph instead.")
    if words[0] in RESERVED or (words[0] in GraphFile.model_fields and words[0] not in (*nodes, *added)):
        if words[:2] == ["stream", "set"] and words[2:]:
            return "stream", "set", ".".join(words[2:])
        return tuple(words)
    prefixes = (".".join(words[:count]) for count in range(len(words), 0, -1))
    id = next((each for each in prefixes if each in nodes or each in added), "")
    rest = path.removeprefix(id).lstrip(".").split(".") if id != path else []
    if not id or (is_group(nodes.get(id)) and rest and rest[0] not in GROUP_KEYS and id not in added):
        missing = f"{id}.{rest[0]}".lstrip(".")
        if rest[0] in RESERVED:
            raise FlowbssError(
                f"{where}: a nested graph has no {rest[0]} of its own.", "Set the outer graph's."
            )
        known = [*nodes, *(key for key in RESERVED if key != "extends")]
        raise FlowbssError(f"{where}: the graph has no node {missing}.", suggest(missing, known))
    return "nodes", id, *rest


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
