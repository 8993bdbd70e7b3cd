"""The command that serves the studio."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import FlowbssError
from . import common


def studio(
    graph: Annotated[
        str | None, Argument(metavar="[GRAPH]", help="A graph file, or a bundled name. By default mobile.")
    ] = None,
    sound: Annotated[
        Path | None,
        Argument(metavar="[INPUT]", help="An audio file or a scene folder. By default a simulated room."),
    ] = None,
    lesson: Annotated[
        int | None, Option("--lesson", metavar="N", help="Open this lesson's exercise.")
    ] = None,
    port: Annotated[int, Option("--port", min=0, max=65535, help="With 0, any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    nodes: common.NodeFiles = None,
) -> None:
    """Change a graph in your browser, and see and hear it at once."""
    if not find_spec("nicegui"):
        raise FlowbssError("the studio needs NiceGUI.", "Install it with: pip install 'flowbss[studio]'")
    if lesson is not None and graph:
        raise FlowbssError("a lesson brings its own graph and scene.", "Leave out --lesson, or the graph.")
    from ..studio import openings, server

    common.use_nodes(nodes)
    folder = Path.cwd().resolve()
    if not os.access(folder, os.W_OK):
        raise FlowbssError(f"cannot keep drafts in {folder}.", "Start the studio in a folder of your own.")
    if lesson is None:
        opening = partial(openings.of_graph, folder, graph or "mobile", sound)
    else:
        opening = partial(openings.of_lesson, folder, str(lesson))
    server.serve(folder, opening, [path.resolve() for path in nodes or ()], port, not no_browser, _announce)


def _announce(address: str) -> None:
    print(f"Open {address}\nCtrl-C ends the studio. Your drafts are kept.", flush=True)
