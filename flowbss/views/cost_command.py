"""The `flowbss cost` command for a graph, however that graph was made."""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from .. import documents
from ..cost.estimate import Budget
from ..documents import Document
from ..errors import FlowbssError
from ..graph.branches import branch, fixed, possible, results, undecided
from ..graph.check import check
from ..graph.found import Found, typed_found
from ..graph.pipeline import Pipeline
from ..graph.read import override, parse_settings, read_graph
from ..graph.switch import DECIDER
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


def _written_settings(base: Document, pipeline: Pipeline) -> list[str]:
    """Where the two documents differ."""
    wanted = _costed(pipeline.document.data)
    changes = _changes(_costed(base.data), wanted)
    settings = [f"{path}={_typed(value)}" for path, value in changes if not path.startswith("stream.")]
    # A setting may displace others, of the stream or of the input. What is still amiss is set too.
    rest = _changes(_costed(override(base, parse_settings(settings)).data), wanted)
    settings += [f"{path}={_typed(value)}" for path, value in rest if path.startswith(("stream.", "input."))]
    return list(dict.fromkeys(settings))


def _effective_settings(base: Document, pipeline: Pipeline) -> list[str]:
    """Where the graphs differ once their defaults are filled in, after picking the alternative that is most alike."""
    whole = check(base)
    if whole.problems:
        return []
    ways = [(picks, branch(whole, picks)) for picks in possible(whole, {})]
    picks, plain = min(ways, key=lambda way: len(way[1].steps.keys() ^ pipeline.steps.keys()))
    first = {step.wires[DECIDER].node: id for id, step in reversed(whole.choices.items())}
    changes = {f"{first[decider]}.pick": name for decider, name in picks.items()}
    changes |= dict(_changes(_costed(plain.as_dict()), _costed(pipeline.as_dict())))
    return [f"{path}={_typed(value)}" for path, value in changes.items()]


def _arguments(source: str, pipeline: Pipeline) -> Iterator[list[str]]:
    """Any that make this very graph of a bundled one or a file."""
    for differences in (_written_settings, _effective_settings):
        with suppress(FlowbssError):
            settings = differences(base := read_graph(source), pipeline)
            made = check(override(base, parse_settings(settings)))
            if made.problems or undecided(made, fixed(made), results(made)):
                continue
            made = branch(made, fixed(made))
            if list(made.steps) == list(pipeline.steps) and _costed(made.as_dict()) == _costed(
                pipeline.as_dict()
            ):
                yield [source, *(word for each in settings for word in ("--set", each))]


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
    # What finishes the sound, such as muting, is outside the device's total, and so may be left out.
    finishing = [step for id, step in pipeline.steps.items() if id not in pipeline.head.steps]
    same = [pipeline] if any(map(pipeline.on_device, finishing)) else [pipeline, pipeline.head]
    tried = (
        each for source in sources for graph in dict.fromkeys(same) for each in _arguments(source, graph)
    )
    words = min(tried, key=len, default=None)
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
    options += [word for each in typed_found(same[-1], found or {}) for word in ("--found", each)]
    line = shlex.join(["flowbss", "cost", *(words or [SAVED]), *options])
    return CostCommand(line, None if words else documents.dump(pipeline.as_dict()), unfiled)
