"""Options and output that the commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..api.graph import Graph, load
from ..cost.estimate import CostModel
from ..errors import printable
from ..graph.read import parse_settings
from ..graph.run import Progress
from ..registry import load_nodes
from ..views.table import Table

GraphName = Annotated[str, Argument(metavar="GRAPH", help="A graph file, or a bundled name such as mobile.")]
GraphNames = Annotated[list[str], Argument(metavar="GRAPH...", help="Graph files or bundled names.")]
Inputs = Annotated[
    list[Path],
    Argument(metavar="INPUT...", help="An audio file, one mono file a channel, or a scene folder."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, like selector.bins=32. May be repeated."),
]
NodeFiles = Annotated[
    list[Path] | None, Option("--nodes", metavar="FILE", help="A Python file of your own nodes.")
]
Folder = Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
ProfileName = Annotated[
    str | None, Option("--profile", help="A profile file or name. By default the graph's.")
]
ModelName = Annotated[
    CostModel,
    Option(
        "--model",
        help="counted: the operations that the code executes. published: the dissertation's formulas.",
    ),
]
Load = Annotated[float, Option("--load", help="The share of the processor that the graph may take.")]
Streamed = Annotated[bool, Option("--stream", help="Take the graph as it runs on a live stream.")]
Internal = Annotated[bool, Option("--internal", help="It must fit in internal memory.")]
Filters = Annotated[bool, Option("--filters", help="Also write the linear filters, as filters.npz.")]
Workers = Annotated[int | None, Option("--workers", help="Processes to use. By default, one a core.")]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")]
Report = Annotated[bool, Option("--report", help="Also write report.html, to look at and listen to.")]
ArrayName = Annotated[str | None, Option("--array", help="The geometry: a bundled name, YAML, XML or CSV.")]


def use_nodes(files: list[Path] | None) -> None:
    for path in files or ():
        load_nodes(path)


def open_graph(name: str, settings: list[str] | None, nodes: list[Path] | None, strict: bool = True) -> Graph:
    use_nodes(nodes)
    return load(name, parse_settings(settings or ()), strict)


def show(*parts: Table | str) -> None:
    """Print tables and plain lines. Off a terminal nothing is wrapped."""
    for number, part in enumerate(parts):
        if number:
            print()
        if isinstance(part, Table):
            from rich.console import Console

            Console(width=None if sys.stdout.isatty() else 200, highlight=False).print(part)
        else:
            print(printable(part))


def show_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    label = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, label, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda what, done: bar.update(task, description=printable(what), completed=done)
