"""The command that compares variants."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from .. import documents
from ..api import sweeping
from ..api.records import STUDY
from ..errors import FlowbssError
from ..graph.read import parse_settings
from ..study.design import load_study
from ..study.scan import parse_vary
from . import common
from .common import progress_bar, show, show_json


def sweep(
    names: Annotated[
        list[str], Argument(metavar="STUDY | GRAPH...", help="A study, or graphs with --scenes.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the results. Reuse it to resume.")
    ],
    scenes: Annotated[
        list[str] | None, Option("--scenes", help="A folder of scene folders, or a scene.")
    ] = None,
    vary: Annotated[
        list[str] | None, Option("--vary", metavar="KEY=A,B", help="Like selector.bins=32,64.")
    ] = None,
    settings: common.Settings = None,
    profile: common.ProfileName = None,
    load: Annotated[float | None, Option("--load", help="The budget, as a share of the processor.")] = None,
    baseline: Annotated[
        str | None, Option("--baseline", help="The variant or graph to compare with.")
    ] = None,
    stream: Annotated[
        bool | None,
        Option(
            "--stream/--no-stream",
            help="Score and cost the variants as live streams. By default, if a graph is made for streams.",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", help="Like stoi, or one from --nodes. The first ranks.")
    ] = None,
    keep_audio: Annotated[bool, Option("--keep-audio", help="Store each case's separated talkers.")] = False,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    nodes: common.NodeFiles = None,
    force: common.Force = False,
    json: common.Json = False,
) -> None:
    """Run variants of graphs on scenes, and compare their quality and cost. Options replace a study's keys."""
    common.use_nodes(nodes)
    given = {
        "scenes": [_absolute(name) for name in scenes or ()],
        "vary": _grid(vary or []),
        "set": parse_settings(settings or ()),
        "profile": profile and _absolute(profile),
        "baseline": baseline,
        "metrics": metrics,
        "keep_audio": keep_audio,
    }
    changes: dict[str, Any] = {key: value for key, value in given.items() if value}
    changes |= {key: value for key, value in (("load", load), ("stream", stream)) if value is not None}
    if len(names) == 1 and _is_study(names[0], bool(scenes)):
        study: Any = load_study(names[0], changes)
    elif scenes:
        study = {"graphs": names, **changes}
    else:
        raise FlowbssError("graphs need scenes to run on.", "Add --scenes DIR, or name one study file.")
    with progress_bar() as progress:
        done = sweeping.sweep(study, output, workers, scheduler, force, progress)
    if json:
        show_json(STUDY.read(output))
    else:
        show(
            done.table(),
            f"Wrote report.html, results.csv, the summary, the tables and the plots in {output}.",
        )
    if all(entry["failures"] == entry["scenes"] for entry in done.summary):
        raise Exit(1)


def _absolute(name: str) -> str:
    return str(Path(name).resolve()) if Path(name).exists() else name


def _is_study(name: str, has_scenes: bool) -> bool:
    if name in documents.bundled("graphs"):
        return name in documents.bundled("studies") and not has_scenes
    data = documents.read(documents.locate(name, "studies")).data
    return "nodes" not in data and "extends" not in data


def _grid(assignments: list[str]) -> dict[str, Any]:
    grid = dict(map(parse_vary, assignments))
    if len(grid) < len(assignments):
        raise FlowbssError(
            "each --vary needs a key of its own.", "Give all its values at once, like bins=32,64."
        )
    return grid
