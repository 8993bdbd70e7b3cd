"""The command for anyone with a recording."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ..api import batch
from ..api.result import Extras
from ..errors import FlowbssError
from ..files import natural_order
from ..graph.read import parse_settings
from ..views.table import Table
from . import common, sound
from .common import progress_bar, show, show_json
from .running import default_folder, show_result


def separate(
    inputs: common.Inputs,
    output: common.Folder = None,
    sources: Annotated[
        int | None, Option("--sources", help="The number of talkers. By default, counted.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "--model",
            metavar="FILE",
            help="A copy of the speaker segmentation model, or none. By default, downloaded once.",
        ),
    ] = None,
    settings: common.Settings = None,
    mics: sound.Mics = None,
    playback: sound.Playback = None,
    parts: sound.Parts = False,
    rate: sound.Rate = None,
    channels: sound.Channels = 2,
    encoding: sound.RawEncoding = "s16",
    bits: sound.Bits = 32,
    all_mics: sound.AllMics = False,
    save_graph: Annotated[
        bool, Option("--save-graph", help="Also write the chosen graph, as graph.yaml.")
    ] = False,
    report: common.Report = False,
    filters: common.Filters = False,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    force: common.Force = False,
    json: common.Json = False,
) -> None:
    """Separate a recording with the graph that suits it best, or each recording in a folder."""
    folder, extras = (
        output or default_folder(inputs),
        Extras(filters, save_graph, report, bits=bits, all_mics=all_mics),
    )
    changes, reading = (
        parse_settings(settings or ()),
        sound.reading(mics, rate, channels, encoding, parts, playback),
    )
    if parts or not batch.is_batch(inputs):
        if scheduler:
            raise FlowbssError(
                "a scheduler shares out a folder of recordings.", "Leave --scheduler out for one."
            )
        with progress_bar() as progress:
            result = batch.separate_files(
                inputs, folder, sources, force, extras, progress, changes, reading=reading, model=model
            )
        return show_result(result, folder, json)
    jobs, left_out = batch.recordings(inputs[0], folder, reading)
    total, outcomes = len(jobs), []
    with progress_bar() as progress:
        for outcome in batch.separate_folder(
            inputs[0],
            folder,
            sources,
            force,
            extras,
            workers,
            scheduler,
            changes,
            reading=reading,
            model=model,
        ):
            outcomes.append(outcome)
            if progress:
                progress(outcome.name, len(outcomes) / total)
    outcomes.sort(key=lambda outcome: natural_order(outcome.name))
    failed = sum(outcome.error is not None for outcome in outcomes)
    if json:
        show_json(
            {
                "version": 1,
                "separated": total - failed,
                "failed": failed,
                "skipped": sum(outcome.skipped for outcome in outcomes),
                "left_out": left_out,
                "recordings": list(map(asdict, outcomes)),
            }
        )
    else:
        show(_summary(outcomes, failed, folder))
    if failed or any(outcome.record and outcome.record.get("failures") for outcome in outcomes):
        raise Exit(1)


def _summary(outcomes: list[batch.Outcome], failed: int, folder: Path) -> Table:
    rows = [
        [each.name, str(len(each.record["sources"])), " ".join(each.record["notes"])]
        if each.record
        else [each.name, "failed", " ".join(str(each.error).split())]
        for each in outcomes
    ]
    total = (
        f"Separated {len(outcomes) - failed} of {len(outcomes)} recordings into {folder}; {failed} failed."
    )
    notes = [total]
    if skipped := sum(outcome.skipped for outcome in outcomes):
        notes.append(f"{skipped} had been done before, and were skipped; --force does them again.")
    return Table("", ["Recording", "Talkers", "Remarks"], rows, "lrl", notes=notes)
