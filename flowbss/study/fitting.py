"""The best graph for a budget: the cost model picks candidates, and successive halving scores them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import log2
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ..cost.estimate import Budget, Estimate
from ..cost.profile import Profile
from ..errors import FlowbssError
from ..graph.check import check
from ..graph.costing import estimate
from ..graph.pipeline import Pipeline
from ..graph.probe import parameters
from ..graph.read import override
from ..graph.run import Progress
from ..signals.metrics import LOST
from ..stream.streamed import stream_estimate, streamed
from .design import Study, Variant
from .harm import harms
from .results import rows
from .running import run_study, stretch
from .scenes import LONE, SceneRef

WINDOWS = (1, 1 / 2, 2, 1 / 4, 1 / 8)  # multiples of the graph's own
EFFORTS = (1 / 8, 1 / 4, 1 / 2, 1, 2)  # multiples of its share of the bins, and of its iterations
TIMES = (10, 5, 3, 2, 1, 0.5, 0.25)  # learning times in seconds
STORES = (8, 4, 3, 2, 1.5, 1, 0.5)  # on a stream, the seconds that the store holds
DELAYS = (0.9, 0.75, 0.5)  # of a latency that the graph's own delay exceeds: the rest is for computing
OVERLAPS = (1, 0.667, 0.5)  # none is taken above the graph's own
LEAST_BINS = 4
ROUNDS = ((24, 2), (8, 4), (4, 12))  # the most candidates and scenes in each
TIE = 0.2  # dB


class Point(NamedTuple):
    """A place in the search. All but `overlap` and `seconds` are multiples of the graph's own values."""

    window: float
    overlap: float
    seconds: float
    bins: float = EFFORTS[0]
    iterations: float = EFFORTS[0]


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]
    cost: Estimate


class Space:
    """What can be searched in a graph, found from the symbols that its nodes declare. `kept` keys stay.

    If it is `live`, the graph is taken as it streams, and its learning time is the size of its store.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        profile: tuple[str, Profile],
        budget: Budget,
        kept: Collection[str] = (),
        live: bool = False,
    ) -> None:
        self.pipeline, self.profile, self.budget, self.kept = pipeline, profile, budget, kept
        self.live, self.times = live, STORES if live else TIMES
        self.own, self.running = self._cost(pipeline), streamed(pipeline) if live else pipeline
        self.costed: dict[str, Candidate | None] = {}
        declared = parameters(self.running)
        keys = {
            (self._key(node, field, name), name): value for (node, field, name), value in declared.items()
        }
        self.knobs = {(key, name): value for (key, name), value in keys.items() if key}

    def _key(self, node: str, parameter: str, symbol: str) -> str | None:
        """The setting that moves a parameter of the running graph, if one does."""
        if self.live and parameter in (self.pipeline.stream.nodes.get(node) or ()):
            return None
        if node in self.pipeline.steps:
            return f"{node}.{parameter}"
        return "stream.window" if symbol == "T" else None

    def _cost(self, pipeline: Pipeline) -> Estimate:
        return (stream_estimate if self.live else estimate)(pipeline, "counted", self.profile, self.budget)

    def windows(self) -> tuple[float, ...]:
        """Multiples of the graph's own. Its delay is taken to shrink with its window."""
        latency, delay = self.budget.latency, self.own.delay.value
        shorter = [share * latency / delay for share in DELAYS] if latency and delay > latency else []
        return (*WINDOWS, *shorter)

    def settings(self, point: Point) -> dict[str, Any]:
        source = self.pipeline.input
        settings: dict[str, Any] = {}
        free_window = any(name == "N_F" and key not in self.kept for key, name in self.knobs)
        window = point.window if free_window else 1
        for (key, name), value in self.knobs.items():
            node = key.rpartition(".")[0]
            if name == "N_F":
                settings[key] = f"{1000 * value * window / source.sample_rate:.4g}ms"
                # The frame rate sets the cost of every stage, so a small budget may need less overlap.
                if overlap := getattr(self.running.steps[node].node, "overlap", None):
                    settings[f"{node}.overlap"] = min(overlap, point.overlap)
            elif name == "N_B":
                settings[key] = max(LEAST_BINS, round(value * window * point.bins))
            elif name == "N_I" and value:
                settings[key] = max(1, round(value * point.iterations))
            elif name == "T" and self.live:
                settings[key] = point.seconds
            elif name == "T":
                settings[key] = min(
                    point.seconds, source.seconds if "input.seconds" in self.kept else TIMES[0]
                )
                # An excerpt longer than the input is costed as only that long, and would look free.
                longest = value if key in self.kept else settings[key]
                if longest > settings.get("input.seconds", source.seconds):
                    settings["input.seconds"] = longest
        return {key: value for key, value in settings.items() if key not in self.kept}

    def at(self, point: Point) -> Candidate | None:
        """None where the nodes refuse the settings."""
        settings = self.settings(point)
        if (key := repr(settings)) not in self.costed:
            graph = check(override(self.pipeline.document, settings))
            try:
                self.costed[key] = None if graph.problems else Candidate(settings, self._cost(graph))
            except FlowbssError:  # the nodes of a stream refuse them
                self.costed[key] = None
        return self.costed[key]

    def fits(self, point: Point) -> bool:
        return bool((candidate := self.at(point)) and candidate.cost.fits)

    def _times(self, window: float, overlap: float) -> Iterator[Point]:
        """The longest learning time that fits, and the longest that runs from internal memory.

        If memory cut the time short, the next shorter one comes too, since it leaves room for more bins.
        """
        fitting = 0
        for seconds in self.times:
            candidate = self.at(point := Point(window, overlap, seconds))
            if candidate and candidate.cost.fits:
                fitting += 1
                if fitting == 1 or not candidate.cost.spills or (fitting == 2 and seconds < self.times[1]):
                    yield point
                if not candidate.cost.spills and (fitting > 1 or seconds == self.times[0]):
                    return

    def _efforts(self, point: Point) -> list[Point]:
        """The most iterations that fit with each number of bins, nearest the graph's own effort first.

        Cost rises with both, so one walk along the edge finds them. The graph's own effort and half of it are
        added where they fit, because more is not always better.
        """
        edge, iterations = {}, list(EFFORTS)
        for bins in EFFORTS:
            while iterations and not self.fits(point._replace(bins=bins, iterations=iterations[-1])):
                iterations.pop()
            if iterations:
                edge[iterations[-1]] = point._replace(bins=bins, iterations=iterations[-1])
        modest = [point._replace(bins=share, iterations=share) for share in (1, 1 / 2)]
        found = [*filter(self.fits, modest), *edge.values()]
        return sorted(found, key=lambda p: abs(log2(p.bins)) + abs(log2(p.iterations)))

    def candidates(self) -> list[Candidate]:
        """Those worth scoring, all of which fit. Windows and learning times take turns, for variety."""
        ranked = [
            # Each halving of the window or the learning time puts a candidate one turn back.
            (turn + abs(log2(window)) + log2(self.times[0] / start.seconds), self.at(point))
            for window, overlap in product(self.windows(), OVERLAPS)
            for start in self._times(window, overlap)
            for turn, point in enumerate(self._efforts(start))
        ]
        ranked.sort(key=lambda pair: pair[0])
        if self.live and self.fits(own := Point(1, 1, self.pipeline.stream.window, 1, 1)):
            ranked.insert(0, (0, self.at(own)))  # it may be tuned for this chip already
        return list({repr(each.settings): each for _, each in ranked if each}.values())[: ROUNDS[0][0]]

    def cheapest(self) -> Candidate:
        """Of all that were costed, the one that needs the smallest share of what binds it."""
        costed = [each for each in self.costed.values() if each] or [Candidate({}, self.own)]
        return min(costed, key=lambda each: max(each.cost.usage.values()))


@dataclass(frozen=True)
class Trial:
    """A candidate's result on the scenes that it reached."""

    variant: Variant
    score: float
    scenes: int
    faults: int  # cases that failed or missed a talker
    harms: Mapping[str, float] = field(default_factory=dict)  # dB below the microphone, by kind of scene


def case_score(row: Mapping[str, Any]) -> float:
    """The mean SDR gain over all the scene's talkers. A case that fails has lost them all."""
    return float(row["sdr_gain"]) if row["status"] == "ok" and row["sdr_gain"] is not None else LOST


def _trial(variant: Variant, cases: list[dict[str, Any]], scenes: Sequence[SceneRef]) -> Trial:
    """A lone talker has nothing to gain, and so counts only as a possible harm."""
    lone = {scene.name for scene in scenes if scene.kind == LONE}
    scored = [row for row in cases if row["scene"] not in lone] or cases
    faults = sum(row["status"] != "ok" or row["found"] < row["talkers"] for row in cases)
    return Trial(variant, fmean(map(case_score, scored)), len(cases), faults, harms(cases, scenes, "sdr"))


def ranking(trials: Sequence[Trial]) -> list[Trial]:
    """The cheapest of those that nearly tie with the best, and then the others by score. Any that harm come last."""
    able = [trial for trial in trials if not trial.harms] or trials
    best = max(trial.score for trial in able)
    winner = min((t for t in able if t.score >= best - TIE), key=lambda t: t.variant.cost["load"])
    return sorted(trials, key=lambda trial: (trial is not winner, bool(trial.harms), -trial.score))


def race(
    variants: list[Variant],
    scenes: list[SceneRef],
    store: Path,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Trial]:
    """Score all on a few scenes and the better ones on more. The winner comes first, and harms only if all do."""

    def scored(some: list[Variant], seen: int, bar: Progress | None = None) -> list[Trial]:
        study = Study("fit", some, scenes[:seen], ["sdr"])
        run_study(study, store, workers, progress=bar)
        cases = list(rows(study, store))
        if all(row["status"] != "ok" for row in cases):
            message = f"no candidate runs on {cases[0]['scene']}: {cases[0]['reason']}"
            raise FlowbssError(message, "Give scenes that suit the graph's input, with --scenes.")
        return ranking([_trial(v, [row for row in cases if row["variant"] == v.name], scenes) for v in some])

    trials: list[Trial] = []
    for number, (most, seen) in enumerate(ROUNDS):
        bar = progress and stretch(
            progress, f"round {number + 1}", number / len(ROUNDS), (number + 1) / len(ROUNDS)
        )
        trials[:most] = scored(variants[:most], seen, bar)
        variants = [trial.variant for trial in trials]
    # If all the finalists harm, the next that have not yet been seen to do so take their place.
    while trials[0].harms and (others := [trial.variant for trial in trials if not trial.harms][:most]):
        names = {variant.name for variant in others}
        trials = scored(others, seen) + [trial for trial in trials if trial.variant.name not in names]
    return trials
