"""The command that recomputes the dissertation's results."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..api.reproduce import QualityReproduction, Reproduction, reproduce_costs, reproduce_quality
from ..errors import FlowbssError
from . import common

What = Annotated[
    Literal["costs", "quality"],
    Argument(metavar="WHAT", help="costs: the tables of operations. quality: the scores, in minutes."),
]
Speech = Annotated[
    Path | None,
    Option("--speech", metavar="DIR", help="12 or more files of speech. By default, synthetic voices."),
]


def reproduce(
    what: What,
    output: common.Folder = None,
    speech: Speech = None,
    workers: common.Workers = None,
    json: common.Json = False,
    force: common.Force = False,
) -> None:
    """Recompute the dissertation's tables, beside the printed values."""
    found: Reproduction | QualityReproduction
    if what == "quality":
        with common.progress_bar() as progress:
            found = reproduce_quality(output, speech, workers, force, progress)
    elif speech is None and workers is None:
        found = reproduce_costs(output, force)
    else:
        raise FlowbssError("costs are computed without any sound.", "Leave out --speech and --workers.")
    if json:
        return common.show_json(found.as_dict())
    common.show(*found.tables())
    if output:
        common.show(f"\nWrote the tables and figures to {output}.")
