"""The command that fits a graph to a device."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ..api import fitting
from ..graph.read import parse_settings
from ..study.live import SETTLING
from ..views import budgets
from ..views.table import Table
from ..views.units import duration, setting
from . import common
from .costing import Latency

SHOWN = 8


def fit(
    graph: common.GraphName,
    profile: Annotated[str, Option("--profile", help="The device: a profile file or name.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The graph file to write.")],
    load: common.Load = 1,
    internal: common.Internal = False,
    stream: common.Streamed = False,
    latency: Latency = None,
    scenes: Annotated[
        Path | None,
        Option("--scenes", metavar="DIR", help="Scene folders to score on. By default, simulated."),
    ] = None,
    settings: common.Settings = None,
    nodes: common.NodeFiles = None,
    workers: common.Workers = None,
    force: common.Force = False,
    json: common.Json = False,
) -> None:
    """Find the bins, iterations, window and learning time that separate best within a device's budget."""
    common.use_nodes(nodes)
    given = parse_settings(settings or ())
    try:
        with common.progress_bar() as progress:
            found = fitting.fit(
                graph,
                profile,
                output,
                load,
                internal,
                scenes,
                given,
                force,
                workers,
                progress,
                stream,
                latency,
            )
    except fitting.NothingFitsError as error:
        if json:
            common.show_json(fitting.summary(error.settings, error.cost))
        raise
    if json:
        common.show_json({**found.as_dict(), "output": str(output)})
    else:
        common.show(_table(found), f"Wrote the first to {output}.")
    if found.trials[0].score <= 0:
        common.notice("The winner fits, but it does not improve these scenes. Raise the budget.")


def _table(found: fitting.Fit) -> Table:
    cost, trials = found.cost, found.trials[:SHOWN]
    live = trials[0].variant.live
    judged = cost.verdict if live else replace(cost, live=found.streamed).verdict
    keys = [key for key in found.settings if not key.startswith("input.")]
    figures = {"load": "load", "memory": "peak_bytes"} | ({"latency": "latency_seconds"} if live else {})
    limits = {limit.name: limit for limit in judged.limits}

    def needed(name: str, amount: float) -> str:
        return budgets.needed(limits[name]._replace(needed=amount)) if name in limits else duration(amount)

    rows = [
        [
            *(setting(trial.variant.settings[key]) for key in keys),
            *(needed(name, trial.variant.cost[key]) for name, key in figures.items()),
            f"{trial.score:.1f} dB" + (" !" if trial.harms else ""),
            str(trial.scenes),
            str(trial.faults),
        ]
        for trial in trials
    ]
    header = [*keys, *map(str.capitalize, figures), "Score", "Scenes", "Faults"]
    budget = "a load of " + " and ".join(map(budgets.allowed, judged.limits))
    use = f"{'a stream' if live else 'clips'} at {found.graph.pipeline.input.sample_rate} Hz"
    title = f"{cost.graph} on {cost.profile_name}, for {use}, within {budget}"
    scored = f"SDR gain after the first {SETTLING} s" if live else "SDR gain"
    notes = [
        f"Costed {found.costed} settings and scored {len(found.trials)}. Of near ties, the cheapest wins.",
        f"The score is {scored}. A fault is a scene that failed or lost a talker, and lowers it.",
        *(["! Worse than the microphone on some kind of scene."] if any(t.harms for t in trials) else []),
        f"The first: {budgets.outcome(judged)}",
        *budgets.caveats(judged),
    ]
    return Table(title, header, rows, "r" * len(header), notes=notes)
