"""The command line: thin commands over the Python API. A command's module is imported when it is named."""

import atexit
import gc
import io
import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..errors import FlowbssError, printable
from ..heap import keep_one_heap

# Each command's module, and its line in `flowbss --help`.
COMMANDS = {
    "demo": ("running", "Simulate a room, then separate, score, cost and draw."),
    "separate": ("separating", "Separate a recording with the graph that suits it best."),
    "run": ("running", "Separate a recording with a graph that you name."),
    "studio": ("studio", "Change a graph in your browser, and see and hear it at once."),
    "stream": ("streaming", "Separate causally, relearning as it goes."),
    "validate": ("inspecting", "Check graphs without running them."),
    "cost": ("costing", "Give each node's cost on a device, the totals and a verdict."),
    "audit": ("costing", "Hold each node's declared cost to what it really executes."),
    "export": ("exporting", "Write C99 for a graph as it streams."),
    "measure": ("measuring", "Run a graph's C on an emulated Cortex-M core."),
    "render": ("inspecting", "Draw a graph, coloured by cost."),
    "list": ("lookup", "List the node types and the bundled files."),
    "explain": ("lookup", "Describe a node type, a kind of signal or a bundled file."),
    "schema": ("lookup", "Print a file format's JSON Schema, for an editor."),
    "simulate": ("running", "Write a scene folder: a mixture, and each talker alone."),
    "sweep": ("sweeping", "Compare variants of graphs on scenes, in quality and cost."),
    "fit": ("fitting", "Find the settings that fit a graph to a device."),
    "chart": ("inspecting", "Chart the cost by stage, or the load against a setting."),
    "calibrate": ("calibrating", "Measure this computer on one thread, and write its profile."),
    "reproduce": ("reproducing", "Recompute the dissertation's tables, beside the printed values."),
    "lessons": ("inspecting", "Build eleven short pages that teach the method by eye and by ear."),
}
STYLE: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}
# All work side by side is our own (`cores.py`), so BLAS need not even start its threads.
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Commands(TyperGroup):
    """Holds only a name and a line of help for each command, until it is the one to run."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in COMMANDS:
            module, alone = import_module(f"{__name__}.{COMMANDS[name][0]}"), typer.Typer(**STYLE)
            alone.command(name)(getattr(module, "list_" if name == "list" else name))
            self.add_command(typer.main.get_command(alone))
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=Commands, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}, **STYLE
)
for name, (_, line) in COMMANDS.items():
    app.command(name, help=line)(lambda: None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"flowbss {version('flowbss')}")
        raise typer.Exit


@app.callback()
def _flowbss(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Blind speech separation as typed dataflow graphs that know their own cost."""


class Notices(logging.Handler):
    """Looks standard error up each time, since a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    """A refusal is one message on standard error, and exit status 1."""
    # Imports make a great many objects that all stay. Sweeping them, then and at exit, takes a quarter
    # of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))
    keep_one_heap()
    _write_any_text()
    _house_matplotlib()
    logging.getLogger("flowbss").setLevel(logging.INFO)
    logging.getLogger("flowbss").handlers = [Notices()]
    try:
        app(prog_name="flowbss")
    except FlowbssError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(printable(f"{error.filename or 'flowbss'}: {error.strerror or error}."))
    except MemoryError:
        sys.exit("This job needs more memory than the computer has.\n  Use fewer channels, bins or seconds.")
    except Exception as error:
        from ..registry import blame

        if not (message := blame(error)):
            raise
        sys.exit("\n".join(map(printable, message.splitlines())))


def _write_any_text() -> None:
    """Files and pipes get UTF-8. A terminal keeps its encoding, and what that lacks is spelled out."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _house_matplotlib() -> None:
    """Without a home to write in, it would complain, and list the fonts anew in every run."""
    with suppress(RuntimeError):  # no home at all
        if os.access(Path.home(), os.W_OK):
            return
    from ..kernels.store import spare_folder

    if not os.environ.get("MPLCONFIGDIR") and (folder := spare_folder()):
        os.environ["MPLCONFIGDIR"] = str(folder)
