"""Imports run one way, and the built-in nodes use only what any node package can."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import flowbss

ROOT = Path(__file__).parents[1]
LAYERS = [
    "documents confinement files errors csvtext cores heap lazy",
    "signals arrays array_files shapes formula kernels",
    "node registry cost networks",
    "scenes audio",
    "capture outputs",
    "graph",
    "stream",
    "export",
    "chip selftest",
    "study",
    "views",
    "api",
    "studio",
    "cli __init__ __main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for statement in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(statement, ast.Import):
            yield from (alias.name.split(".") for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            module = resolve_name("." * statement.level + (statement.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in statement.names)


def test_the_engine_imports_downwards_and_no_node():
    for path in ROOT.glob("flowbss/**/*.py"):
        own = LEVEL[path.relative_to(ROOT).parts[1].removesuffix(".py")]
        for package, *inner in imports(path):
            assert package != "flowbss_nodes", path
            assert package != "flowbss" or LEVEL[inner[0]] <= own, (path, inner)


def test_nodes_import_only_the_public_names():
    for path in ROOT.glob("nodes/**/*.py"):
        for package, *inner in imports(path):
            assert package != "flowbss" or set(inner) <= set(flowbss.__all__), (path, inner)
