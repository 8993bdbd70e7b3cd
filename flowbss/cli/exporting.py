"""The command that writes a graph as C."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from ..export import DEFAULT_NAME
from ..views.units import si
from . import common
from .common import open_graph, show


def export(
    graph: common.GraphName,
    output: common.Folder = None,
    settings: common.Settings = None,
    force: common.Force = False,
    nodes: common.NodeFiles = None,
    name: Annotated[
        str, Option("--name", metavar="PREFIX", help="What the C's files and symbols begin with.")
    ] = DEFAULT_NAME,
) -> None:
    """Write C99 for a graph as it streams, with a Makefile and test vectors."""
    opened = open_graph(graph, settings, nodes)
    folder = output or Path(f"{Path(opened.name).name}-c")
    program = opened.export(folder, force, name)
    show(
        f"{program.microphones} microphones at {program.rate} Hz, {program.hop} samples a call, {si(program.state_bytes, 'B')} of state.",
        *program.notes,
        f"Wrote {name}.c and its build files in {folder}. Try: make -C {quote(str(folder))} test",
    )
