"""The command line: thin commands over the Python API."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import typer

from ..errors import FlowbssError, printable
from ..kernels.store import spare_folder
from ..registry import blame
from . import (
    calibrating,
    costing,
    exporting,
    fitting,
    inspecting,
    lookup,
    measuring,
    reproducing,
    running,
    separating,
    streaming,
    studio,
    sweeping,
)
from .common import Notices

app = typer.Typer(
    help="Blind speech separation as typed dataflow graphs that know their own cost.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: list[Callable[..., None]] = [
    running.demo,
    separating.separate,
    running.run,
    studio.studio,
    streaming.stream,
    inspecting.validate,
    costing.cost,
    costing.audit,
    exporting.export,
    measuring.measure,
    inspecting.render,
    lookup.list_,
    lookup.explain,
    lookup.schema,
    running.simulate,
    sweeping.sweep,
    fitting.fit,
    inspecting.chart,
    calibrating.calibrate,
    reproducing.reproduce,
    inspecting.lessons,
]
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    """A refusal is one message on standard error, and exit status 1."""
    # Importing numba makes a great many objects that all stay. Sweeping them, then and at exit, takes a quarter
    # of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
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
    if not os.environ.get("MPLCONFIGDIR") and (folder := spare_folder()):
        os.environ["MPLCONFIGDIR"] = str(folder)
