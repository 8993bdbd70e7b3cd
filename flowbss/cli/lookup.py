"""Commands that look things up."""

import sys
from typing import Annotated

from typer import Argument, Option

from ..api import lookup
from ..views.table import Table
from . import common
from .common import show, show_json


def list_(
    kind: Annotated[str | None, Argument(help=f"One of {', '.join(lookup.KINDS)}. By default, all.")] = None,
    nodes: common.NodeFiles = None,
    json: common.Json = False,
) -> None:
    """List the node types and the bundled files."""
    common.use_nodes(nodes)
    found = {each: lookup.catalogue(each) for each in ([kind] if kind else lookup.KINDS)}
    if json:
        return show_json(found[kind] if kind else found)
    show(*(Table("", [each.capitalize(), ""], list(map(list, rows.items()))) for each, rows in found.items()))


def explain(
    name: Annotated[
        str,
        Argument(
            help="A node type, a stage, a kind or a bundled file. `nodes` and `kinds` describe them all, and `graphs` says "
            "which bundled graph streams, exports to C and fits which profile."
        ),
    ],
    graph: Annotated[
        str | None, Option("--graph", help="NAME is an id in this graph, like pair.ica.")
    ] = None,
    nodes: common.NodeFiles = None,
) -> None:
    """Describe a node type, a kind of signal or a graph's node, or show a bundled file."""
    common.use_nodes(nodes)
    text = lookup.explain(name, graph)
    if not sys.stdout.isatty():
        return print(text, end="")
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(text))


def schema(
    kind: Annotated[str, Argument(help=f"One of {', '.join(lookup.FORMATS)}.")] = "graphs",
    nodes: common.NodeFiles = None,
) -> None:
    """Print a file format's JSON Schema, for an editor."""
    common.use_nodes(nodes)
    show_json(lookup.schema(kind))
