"""Fitting a graph to a device, and writing the winner as a short file."""

import os
import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import cos, sin, tau
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import documents
from ..cost.estimate import Estimate
from ..errors import FlowbssError
from ..files import staged_file
from ..graph.format import GraphFile
from ..graph.merging import dotted
from ..graph.pipeline import Pipeline
from ..graph.read import Trail, anchor, as_changes, resolve
from ..graph.run import Progress
from ..stream.streamed import as_stream
from ..study.design import make_variant
from ..study.fitting import ROUNDS, TIMES, Candidate, Space, Trial, race
from ..study.harm import in_words
from ..study.live import LEAST_SCORED, SETTLING, too_short
from ..study.scan import latency_budget
from ..study.scenes import LONE, OVERLAP, TURNS, scene_list
from ..views import budgets
from ..views.units import duration, setting
from .graph import Graph
from .graph import load as load_graph

# RT60 in seconds, SNR in dB, the first of two talkers' direction and the angle between them.
# Neighbours differ, because the first round of the search hears only two.
ROOMS = (
    (0.2, 40, -50, 55),
    (0.45, 40, -35, 85),
    (0.3, 25, 5, 65),
    (0.15, 45, -75, 80),
    (0.35, 35, -20, 45),
    (0.5, 30, -60, 110),
    (0.25, 20, -40, 70),
    (0.1, 40, -10, 70),
)
KINDS = (OVERLAP, TURNS, LONE, OVERLAP, TURNS, OVERLAP, LONE, OVERLAP)  # of scene, in each of those rooms
CONVERSATION = {"turn": 1.5, "pause": 0.3, "overlap": 0.4}  # brisk, so that a short scene has several turns
SWAY = 0.025  # metres that a head moves between turns
RADIUS = 0.05  # metres, of the circle that stands in for an array of no stated geometry


class NothingFitsError(FlowbssError):
    """Even the cheapest candidate is over the budget. `settings` and `cost` are that candidate's."""

    def __init__(self, cheapest: Candidate) -> None:
        self.settings, self.cost = cheapest.settings, (cost := cheapest.cost)
        advice = f"Raise the budget, or start from a cheaper graph. In this one, attack {cost.attack} first."
        super().__init__(
            f"no setting of {cost.graph} fits {cost.profile_name}. {cost.binds.capitalize()} binds: "
            f"the cheapest candidate ({typed(self.settings)}) needs {budgets.excess(cost.verdict)}, "
            f"{budgets.used(cost.verdict.tightest)} of the budget.",
            " ".join([advice, *budgets.caveats(cost.verdict)]),
        )


class NothingHelpsError(FlowbssError):
    """Every candidate within the budget is worse than the microphone on some kind of scene."""

    def __init__(self, graph: str, device: str, trials: list[Trial], live: bool) -> None:
        self.trials, best = trials, trials[0]
        safe = "mobile-live or mobile-plus" if live else "mobile-plus"
        super().__init__(
            f"every setting of {graph} that was tried on {device} is worse than the microphone. "
            f"The best ({typed(best.variant.settings)}) loses {in_words(best.harms, 'sdr')}.",
            f"Raise the budget, or start from another graph. For a pair, {safe} leaves a lone talker whole.",
        )


@dataclass(frozen=True)
class Fit:
    """The winning graph, and all that were scored, the winner first.

    `streamed` is the winner's cost on a live stream, if it can run on one.
    """

    graph: Graph
    cost: Estimate
    trials: list[Trial]
    costed: int
    streamed: Estimate | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.trials[0].variant.settings)

    def as_dict(self) -> dict[str, Any]:
        """What `flowbss fit --json` prints."""
        trials = [
            {
                "settings": dict(trial.variant.settings),
                "score": trial.score,
                "scenes": trial.scenes,
                "faults": trial.faults,
                "harms": dict(trial.harms),
                **{key: trial.variant.cost[key] for key in ("load", "peak_bytes", "latency_seconds")},
            }
            for trial in self.trials
        ]
        live = {"fits_stream": bool(self.streamed and self.streamed.fits)}
        return {**summary(self.settings, self.cost), **live, "costed": self.costed, "trials": trials}


def summary(settings: Mapping[str, Any], cost: Estimate) -> dict[str, Any]:
    named = {"version": 1, "graph": cost.graph, "profile": cost.profile_name, "fits": cost.fits}
    return {**named, "settings": dict(settings), "usage": cost.usage, "cost": cost.as_dict()["total"]}


def typed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={setting(value)}" for key, value in settings.items()) or "as it is"


def fit(
    graph: str | Path,
    profile: str | Path,
    output: str | Path | None = None,
    load: float = 1,
    internal: bool = False,
    scenes: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
    stream: bool = False,
    latency: float | str | None = None,
) -> Fit:
    """The best bins, iterations, window and learning time within a budget. What `set` names is not searched.

    Candidates are scored on a folder of scene folders, or else on simulated rooms with the bundled voices.
    With `stream` or a `latency` (seconds, or like `20ms`), they are costed and scored as live streams.
    """
    given, longest = {**(set or {}), "profile": str(profile)}, latency_budget(latency)
    base, live = load_graph(graph, given), stream or longest is not None
    own = base.cost(profile, load=load, internal=internal, stream=live)
    budget = replace(own.budget, latency=longest)
    if output is not None:
        _check_output(Path(output), force, graph, profile)
    chosen = scene_list([str(scenes)], Path()) if scenes is not None else []
    if live and chosen and all(map(too_short, chosen)):
        message = f"a stream is scored after its first {SETTLING} s, which leaves too little of these scenes."
        raise FlowbssError(message, f"Use scenes of {SETTLING + LEAST_SCORED} s or more.")
    random.Random(0).shuffle(chosen)  # the early rounds must not hear only the first kind of room
    # Candidates are costed at the rate that they are scored at, unless the device's rate is given.
    kept = [key.strip() for key, _ in dotted(given)]
    rate = max((scene.form.rate for scene in chosen if scene.form), default=base.pipeline.input.sample_rate)
    if rate != base.pipeline.input.sample_rate and "input.sample_rate" not in kept:
        base = load_graph(graph, given := given | {"input.sample_rate": rate})
    device = (str(profile), own.profile)
    space = Space(base.pipeline, device, budget, kept, live)
    if not (candidates := space.candidates()):
        raise NothingFitsError(space.cheapest())
    # A scene brings its own geometry and number of talkers, unless a variant's settings name them.
    fixed = {key: given[key] for key in ("input.array", "input.sources") if key in given}
    variants = [
        make_variant(
            str(n), base.name, base.pipeline.document, fixed | each.settings, device, budget, live=live
        )
        for n, each in enumerate(candidates, 1)
    ]
    with TemporaryDirectory(prefix="flowbss-fit-") as scratch:
        if not chosen:
            chosen = scene_list(_simulated(base.pipeline, Path(scratch), live), Path(scratch))
        elif live and all(scene.kind != LONE for scene in chosen):  # every stream has moments with one talker
            lone = _simulated(base.pipeline, Path(scratch), live)[KINDS.index(LONE)] | {"name": LONE}
            chosen = chosen[: ROUNDS[-1][1] - 1] + scene_list([lone], Path(scratch))
        trials = race(variants, chosen, Path(scratch) / "cases", workers, progress)
    if trials[0].harms:
        raise NothingHelpsError(base.name, Path(profile).stem, trials, live)
    winner = candidates[[variant.name for variant in variants].index(trials[0].variant.name)]
    if output is not None:
        _check_output(Path(output), force, graph, profile)  # a file may have appeared during the search
        limits = f"a load of {load:g}{' in internal memory' if internal else ''}"
        use = (
            f"a stream with a latency of {duration(longest)}" if longest else "a stream" if live else "clips"
        )
        about = {"description": f"{base.name}, fitted to {Path(profile).stem} at {limits}, for {use}."}
        if live:
            given["stream.preferred"] = True
        _write(Path(output), graph, as_changes(base.pipeline.document, about | given | winner.settings).data)
    fitted = base.set(winner.settings)
    return Fit(fitted, winner.cost, trials, len(space.costed), as_stream(fitted.pipeline, winner.cost))


def _check_output(output: Path, force: bool, graph: str | Path, profile: str | Path) -> None:
    path = documents.locate(graph, "graphs")
    resolve(documents.read(path), trail := Trail(path.parent))
    needed = [documents.locate(profile, "profiles"), path, *trail.read]
    if output.resolve() in [path.resolve() for path in needed]:
        raise FlowbssError(
            f"the fitted graph would replace {output}, which it needs.", "Choose another name."
        )
    if output.is_dir():
        raise FlowbssError(f"{output} is a folder.", "Name a file, such as fitted.yaml.")
    if os.path.lexists(output) and not force:
        raise FlowbssError(f"{output} already exists.", "Choose another name, or pass --force to replace it.")


def _write(output: Path, graph: str | Path, changes: dict[str, Any]) -> None:
    def reference(name: str | Path, kind: str) -> str:
        if str(name) in documents.bundled(kind):
            return str(name)
        path = Path(os.path.relpath(documents.locate(name, kind).resolve(), output.parent.resolve()))
        return f"./{path}" if str(path) in documents.bundled(kind) else path.as_posix()

    anchor(changes, Path())
    changes["profile"] = reference(changes["profile"], "profiles")
    if isinstance(array := changes.get("input", {}).get("array"), str | Path):
        changes["input"]["array"] = reference(array, "arrays")
    changes |= {"version": 1, "extends": reference(graph, "graphs")}
    text = documents.dump({key: changes[key] for key in GraphFile.model_fields if key in changes})
    with staged_file(output) as staged:
        staged.write_text(text, encoding="utf-8")


def _simulated(pipeline: Pipeline, folder: Path, live: bool) -> list[Any]:
    """Scene entries for the graph's nominal input, in varied rooms. The array goes into `folder`.

    A graph that states how many talkers its clips hold gets no lone one. A stream always does.
    """
    source = pipeline.input
    count = len(pipeline.array.positions) if pipeline.array else pipeline.microphones
    array = folder / "array.yaml"
    circle = [[RADIUS * cos(tau * m / count), RADIUS * sin(tau * m / count)] for m in range(count)]
    geometry = pipeline.array.model_dump(mode="json") if pipeline.array else {"positions": circle}
    array.write_text(documents.dump({"version": 1, **geometry}), encoding="utf-8")
    entries = []
    for number, ((rt60, snr, first, apart), kind) in enumerate(zip(ROOMS, KINDS, strict=True)):
        alone = kind == LONE and (live or not source.sources)
        talkers = 1 if alone else source.sources or min(count, 3 + number % 2)
        taking_turns = alone or kind == TURNS
        # Two microphones cannot tell front from back, so their talkers stay in front.
        step = apart if count == 2 else 360 / talkers
        changes = {
            "array": str(array) if pipeline.array or count > 2 else "phone",
            "sample_rate": source.sample_rate,
            "seconds": TIMES[0],
            "room.rt60": rt60,
            "noise.snr": snr,
            "talkers": [
                {"direction": first + n * step, "distance": 0.8 + 0.2 * ((n + number) % 3)}
                | ({"sway": SWAY} if taking_turns else {})
                for n in range(talkers)
            ],
        } | ({"conversation": CONVERSATION} if taking_turns else {})
        entries.append(
            {"scene": "mobile", "name": f"room{number + 1}", "seeds": [100 + number], "set": changes}
        )
    return entries
