"""Keys that change whenever a result could: with the code, the graph, the scene or an audio file."""

import hashlib
import inspect
import json
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..graph.pipeline import INPUT, Pipeline
from ..node import Node
from ..registry import node_type
from ..signals.metrics import METRICS


def digest(*parts: Any) -> str:
    return hashlib.blake2b(
        json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=16
    ).hexdigest()


def of_files(paths: Iterable[Path]) -> str:
    """By content. A file that cannot be read has none, and fails when its case runs."""
    return digest(*(_content(path) for path in paths))


def _content(path: Path) -> str | None:
    try:
        status = path.stat()
        return _read(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=4096)
def _read(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def of_engine() -> str:
    """The code that reads, simulates and runs, and the libraries that compute."""
    root = Path(__file__).parents[1]
    code = [
        path for path in sorted(root.rglob("*.py")) if path.relative_to(root).parts[0] not in ("views", "cli")
    ]
    return digest(
        of_files(code),
        [version(name) for name in ("numpy", "scipy", "numba", "onnxruntime", "pystoi")],
    )


def of_node(node: Node) -> str:
    """Its code, its parameters, the files that they name, such as a model, and the measures that they name."""
    parameters = node.model_dump()
    files = [
        Path(value) for value in parameters.values() if isinstance(value, str | Path) and Path(value).suffix
    ]
    functions = [METRICS[name].source for name in node.also] if node.type == "metrics" else []  # type: ignore[attr-defined]
    held = [
        (_of_source(f), f.__defaults__, inspect.getclosurevars(f).nonlocals)
        for f in map(inspect.unwrap, functions)
    ]
    return digest(node.type, _of_source(type(node)), parameters, of_files(files), repr(held))


def of_steps(pipeline: Pipeline, heard: str) -> dict[str, str]:
    """By id, a key for each node and all that leads to it. The input's comes first, and is `heard`."""
    keys = {INPUT.node: heard}
    for step in pipeline.steps.values():
        wires = {port: (keys[wire.node], wire.output) for port, wire in step.wires.items()}
        keys[step.id] = digest(of_node(step.node), wires)
    return keys


@cache
def _of_source(definition: Any) -> str:
    """The source of its whole package or file, and of the user's own modules that it imports."""
    module = sys.modules[definition.__module__]
    installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    used = {inspect.getmodule(value) for value in vars(module).values()}
    own = [
        each
        for each in used
        if each and not (getattr(each, "__file__", None) or installed[0]).startswith(tuple(installed))
    ]
    packages = {each.__name__.partition(".")[0] for each in (module, *own)} - {"flowbss"}
    return digest(*map(_of_package, sorted(packages)))


def of_code(graph: Mapping[str, Any]) -> str:
    """Everything that a graph runs, given as its file's data."""
    types = {node["type"] for node in graph["nodes"].values() if "type" in node}
    return digest(of_engine(), [node and _of_source(node) for node in map(node_type, sorted(types))])


def _of_package(name: str) -> str:
    file = getattr(sys.modules[name], "__file__", None)
    if not file:  # defined in a notebook, so nothing stored can be known to match
        return uuid.uuid4().hex
    return of_files(sorted(Path(file).parent.rglob("*.py")) if file.endswith("__init__.py") else [Path(file)])
