"""The `flowbss cost` command for a graph, however that graph was made."""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from .. import documents
from ..cost.estimate import Budget
from ..errors import FlowbssError
from ..graph.check import check
from ..graph.found import Found, typed_found
from ..graph.pipeline import Pipeline
from ..graph.read import override, parse_settings, read_graph
from ..registry import node_files

SET_WHOLE = ("profile", "input.array")
SAVED, OWN_NODES = "graph.yaml", "your_nodes.py"


@dataclass(frozen=True)
class CostCommand:
    """`graph` is the text to save as `SAVED`, if no file holds it. `unfiled` are types to put in `OWN_NODES`."""

    line: str
    graph: str | None
    unfiled: list[str]


def _costed(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key != "description"}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted settings that turn a graph's data into another's."""
    if old.get("type") != new.get("type"):  # such a node keeps only its wiring
        old = {"in": old.get("in", {})}
    for key in {**old, **new}:
        was, now, path = old.get(key), new.get(key), f"{prefix}{key}"
        if isinstance(now, dict) and path not in SET_WHOLE:
            yield from _changes(was if isinstance(was, dict) else {}, now, f"{path}.".removeprefix("nodes."))
        elif was != now:
            yield path, now


def _local(text: str) -> str:
    """Paths from the working folder on, since a page is passed around and need not name its maker's home."""
    return f"./{Path(text).relative_to(Path.cwd())}" if Path(text).is_relative_to(Path.cwd()) else text


def _typed(value: Any) -> str:
    value = _local(value) if isinstance(value, str) else value
    plain = isinstance(value, str) and re.fullmatch(r"[\w./-]+", value)
    return value if plain and documents.parse(value, "").data == value else json.dumps(value, default=str)


def _from(source: str, pipeline: Pipeline) -> list[str] | None:
    """The arguments that make this very graph of a bundled one or a file, if any do."""
    try:
        base = read_graph(source)
        wanted = _costed(pipeline.document.data)
        changes = dict(_changes(_costed(base.data), wanted))
        settings = [
            f"{path}={_typed(value)}" for path, value in changes.items() if not path.startswith("stream.")
        ]
        # A setting may displace others, of the stream or of the input. What is still amiss is set too.
        rest = _changes(_costed(override(base, parse_settings(settings)).data), wanted)
        settings += [
            f"{path}={_typed(value)}" for path, value in rest if path.startswith(("stream.", "input."))
        ]
        settings = list(dict.fromkeys(settings))
        made = check(override(base, parse_settings(settings)))
    except FlowbssError:
        return None
    if made.problems or list(made.steps) != list(pipeline.steps):
        return None
    same = _costed(made.as_dict()) == _costed(pipeline.as_dict())
    return [source, *(word for each in settings for word in ("--set", each))] if same else None


def _node_files(pipeline: Pipeline) -> tuple[list[str], list[str]]:
    """The files that define its nodes, and the types that neither such a file nor a package defines."""
    packages = {entry.module.partition(".")[0] for entry in entry_points(group="flowbss.nodes")}
    files, unfiled = set(), set()
    for kind in {type(step.node) for step in pipeline.steps.values()}:
        file = Path(getattr(sys.modules.get(kind.__module__), "__file__", ""))
        if file in node_files():
            files.add(_local(str(file)))
        elif kind.__module__.partition(".")[0] not in packages:
            unfiled.add(kind.type)
    return sorted(files), sorted(unfiled)


def cost_command(
    pipeline: Pipeline, budget: Budget, stream: bool = False, found: Found | None = None
) -> CostCommand:
    """The shortest that is checked to give the same graph. It is for the working folder."""
    file = documents.existing(pipeline.document.name)
    bundled = Path(pipeline.name).name
    sources = [bundled] if bundled in documents.bundled("graphs") else []
    if file:
        sources.append(_local(str(file.resolve())))
    words = min(filter(None, (_from(source, pipeline) for source in sources)), key=len, default=None)
    files, unfiled = _node_files(pipeline)
    if unfiled:
        files.append(OWN_NODES)
    options = [word for each in files for word in ("--nodes", each)]
    if budget.load != 1:
        options += ["--load", f"{budget.load:.15g}"]
    if budget.internal:
        options.append("--internal")
    if stream:
        options.append("--stream")
    options += [word for each in typed_found(pipeline, found or {}) for word in ("--found", each)]
    line = shlex.join(["flowbss", "cost", *(words or [SAVED]), *options])
    return CostCommand(line, None if words else documents.dump(pipeline.as_dict()), unfiled)
