"""Commands that make sound."""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..api.graph import load
from ..api.records import RUN
from ..api.result import Extras, Result
from ..graph.read import parse_settings
from ..views.scores import score_table
from . import common, sound
from .common import notice, progress_bar, show, show_json


def default_folder(inputs: list[Path]) -> Path:
    return Path(f"{inputs[0].resolve().stem}-separated")


def show_result(result: Result, folder: Path, json: bool) -> None:
    record = RUN.read(folder)
    for note in record["notes"]:
        notice(note)
    if json:
        show_json(record)
    else:
        _show_files(result, folder, record)
    if result.failures:
        raise Exit(1)


def _show_files(result: Result, folder: Path, record: dict[str, Any]) -> None:
    count = len(result.reference_mics)
    files = f"source_1.wav to source_{count}.wav" if count > 1 else "source_1.wav"
    if result.reason:
        show(result.reason)
    if record["metrics"]:
        show(score_table(record["metrics"]))
    wrote = f"Wrote {files}, background.wav, talkers.rttm and run.json in {folder}."
    show(f"{wrote} Open report.html there." if "report.html" in record["files"] else wrote)


def run(
    graph: common.GraphName,
    inputs: common.Inputs,
    output: common.Folder = None,
    settings: common.Settings = None,
    array: common.ArrayName = None,
    mics: sound.Mics = None,
    playback: sound.Playback = None,
    parts: sound.Parts = False,
    rate: sound.Rate = None,
    channels: sound.Channels = 2,
    encoding: sound.RawEncoding = "s16",
    bits: sound.Bits = 32,
    all_mics: sound.AllMics = False,
    nodes: common.NodeFiles = None,
    report: common.Report = False,
    measure: Annotated[
        str | None, Option(metavar="PROFILE", help="Write report.html, with the graph on this emulated chip.")
    ] = None,
    save: Annotated[
        list[str] | None, Option("--save", metavar="NODE", help="Also write this node's output, as NODE.npz.")
    ] = None,
    filters: common.Filters = False,
    force: common.Force = False,
    json: common.Json = False,
) -> None:
    """Separate a recording with a graph."""
    folder, reading = (
        output or default_folder(inputs),
        sound.reading(mics, rate, channels, encoding, parts, playback),
    )
    extras = Extras(
        filters, report=report or bool(measure), save=tuple(save or ()), bits=bits, all_mics=all_mics
    )
    with progress_bar() as progress:
        opened = common.open_graph(graph, settings, nodes)
        if measure:
            extras = replace(extras, measured=opened.measure(measure, progress=progress))
        result = opened.run_files(inputs, folder, array, force, progress, extras, reading=reading)
    show_result(result, folder, json)


def demo(
    name: Annotated[
        str,
        Argument(
            metavar="[mobile|dhma|meeting|speakerphone]",
            help="Two people at a phone, twelve at a sphere, four at a phone, or a call with an echo.",
        ),
    ] = "mobile",
    output: common.Folder = None,
    force: common.Force = False,
) -> None:
    """Simulate a room with synthetic voices, then separate, score, cost and draw."""
    from ..api.demo import demo as demonstrate
    from ..views.costs import cost_table

    candidates = (Path(f"demo-{name}-{number}" if number > 1 else f"demo-{name}") for number in count(1))
    folder = output or next(path for path in candidates if force or not path.exists())
    with progress_bar() as progress:
        result = demonstrate(name, folder, force, progress)
    if result.failures:
        show_result(result, folder, json=False)
    for note in result.notes:
        notice(note)
    assert result.metrics
    show(
        score_table(result.metrics),
        cost_table(load(name).cost()),
        f"Open {folder / 'report.html'} to listen and to see how it works. The voices are synthetic.\n"
        "Beside it are mix.wav, each output from source_1.wav on, and graph.svg.",
    )


def simulate(
    scene: Annotated[str, Argument(metavar="SCENE", help="A scene file or a bundled name.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The scene folder to write.")],
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Like room.rt60=0.5.")
    ] = None,
    force: common.Force = False,
) -> None:
    """Write a scene folder: a mixture, and each talker alone."""
    from .. import scenes

    with progress_bar() as progress:
        report = partial(progress, "simulating") if progress else None
        made = scenes.simulate(scene, output, parse_settings(settings or ()), force, report)
    (samples, channels), talkers, microphones = made.mix.shape, len(made.alone), len(made.array.positions)
    playback = "" if made.playback is None else f" Channel {channels} is the playback."
    show(
        f"Wrote {output}: {talkers} talkers, {microphones} microphones, {samples / made.rate:g} s at {made.rate} Hz.{playback}"
    )
