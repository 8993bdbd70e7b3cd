"""Node types by name. Defining a node registers it; packages are found through `flowbss.nodes` entry points.

The built-in package lists its types, and a class of its own is imported only when that type is needed.
"""

import importlib.util
import logging
import sys
import traceback
import zlib
from collections.abc import Collection
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from .errors import FlowbssError
from .lazy import uncollected
from .networks import warn_of_sessions
from .signals.metrics import METRICS

BUILT_IN = "flowbss_nodes"

_types: dict[str, Any] = {}


def register(node: Any) -> None:
    """Defining a class again, as notebooks do, replaces it. Another class may not take its name."""
    built_in = node.__module__.startswith(f"{BUILT_IN}.")
    taken = (_types.get(node.type) if built_in else node_type(node.type)) or node
    if (taken.__module__, taken.__qualname__) != (node.__module__, node.__qualname__):
        raise FlowbssError(
            f"the node type {node.type} belongs to {taken.__module__}.", "Choose another name."
        )
    for method in ("plan", "cost"):
        if getattr(node, method).__qualname__ == f"Node.{method}":
            raise FlowbssError(f"the node {node.type} has no `{method}` method.", "Every node declares one.")
    if reserved := {"type", "in"} & set(node.model_fields):
        raise FlowbssError(f"the node {node.type} has a parameter `{reserved.pop()}`.", "Rename it.")
    if not built_in:  # a test holds those to it
        warn_of_sessions(node)
    _types[node.type] = node


def node_type(name: str) -> Any:
    """The class of this type, or None if there is none."""
    _load_packages()
    if name not in _types and name in (package := importlib.import_module(BUILT_IN)).NODE_TYPES:
        getattr(package, package.NODE_TYPES[name])
    return _types.get(name)


def registered(beginning: str = "") -> dict[str, Any]:
    """The classes of all types whose names begin so."""
    _load_packages()
    names = sorted({*_types, *importlib.import_module(BUILT_IN).NODE_TYPES})
    with uncollected():
        return {name: node_type(name) for name in names if name.startswith(beginning)}


_started = False


def _load_packages() -> None:
    global _started
    if _started:
        return
    _started = True
    for entry in entry_points(group="flowbss.nodes"):
        try:
            with uncollected():
                entry.load()
        except Exception as error:  # one broken package must not take the others down
            logging.getLogger("flowbss").warning("The node package %s did not load: %s", entry.value, error)


def load_nodes(path: str | Path) -> None:
    """Run a Python file, so that the nodes it defines can be used."""
    if not Path(path).is_file() or Path(path).suffix != ".py":
        raise FlowbssError(f"{path} is not a Python file.", "Name the .py file that defines your nodes.")
    _run_file(Path(path).resolve(), Path(path).stat().st_mtime_ns)


def node_files() -> list[Path]:
    """The files that `load_nodes` ran and whose nodes or measures are known, for other processes to run too."""
    known = [*_types.values(), *(metric.source for metric in METRICS.values() if metric.source)]
    modules = {each.__module__ for each in known if each.__module__.startswith("flowbss_local_")}
    return sorted(Path(str(sys.modules[name].__file__)) for name in modules)


def _last_step(error: BaseException, files: Collection[Path]) -> traceback.FrameSummary | None:
    steps = reversed(traceback.extract_tb(error.__traceback__))
    return next((step for step in steps if Path(step.filename) in files), None)


def blame(error: BaseException) -> str:
    """The error with the last line of a user's node file that it came through, or "" if there is none."""
    step = _last_step(error, node_files())
    return f"{step.filename}:{step.lineno}: {type(error).__name__}: {error}\n  {step.line}" if step else ""


@cache
def _run_file(path: Path, modified: int) -> None:
    spec = importlib.util.spec_from_file_location(f"flowbss_local_{zlib.crc32(bytes(path)):08x}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        step = _last_step(error, [path])
        cause = str(error) if isinstance(error, FlowbssError) else f"{type(error).__name__}: {error}"
        raise FlowbssError(
            f"{path}:{step.lineno if step else getattr(error, 'lineno', 1)}: {cause}"
        ) from error
