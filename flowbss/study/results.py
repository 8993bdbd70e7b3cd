"""A study's results: a row for each case, and a summary for each variant."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ..cost.verdict import Limit, Verdict
from ..kernels import library
from ..signals.metrics import METRICS
from .design import Study, Variant
from .harm import harms
from .store import Store

COST = ("operations", "operations_per_second", "load", "peak_bytes", "fits")
PARTS = {"": "mean", "_mixture": "mixture", "_gain": "gain", "_worst": "worst"}


def columns(study: Study) -> list[str]:
    scores = [metric + part for metric in study.metrics for part in PARTS]
    case = ["status", "reason", "talkers", "found", *scores, "diarization_error", *COST, "seconds", "version"]
    case += ["stream", "oracle", "audio"] if study.keep_audio else ["stream", "oracle"]
    return ["variant", "graph", *(key for key in study.varied if key not in case), "scene", *case]


def _rows_of(study: Study, variant: Variant, store: Path) -> Iterator[dict[str, Any]]:
    key, common = variant.key, {**variant.settings, "variant": variant.name, "graph": variant.graph}
    for scene in study.scenes:
        case = Store(store).get(scene.key, key) or {"status": "failed", "reason": "It has not been run."}
        scores = case.pop("metrics", {})
        found = {
            metric + part: scores[metric][name]
            for metric in study.metrics
            if metric in scores
            for part, name in PARTS.items()
        }
        found["diarization_error"] = scores.get("diarization", {}).get("error")
        if study.keep_audio and case["status"] == "ok":
            found["audio"] = Store(Path(store.name)).audio(scene.key, key).as_posix()
        yield {
            **common,
            **{key: variant.cost_on(scene)[key] for key in COST},
            "scene": scene.name,
            "reason": "",
            **case,
            **found,
            "version": 1,
            "stream": variant.live,
            "oracle": variant.oracle,
        }


def rows(study: Study, store: Path) -> Iterator[dict[str, Any]]:
    """By variant, then by scene. A failed case has no scores."""
    return (row for variant in study.variants for row in _rows_of(study, variant, store))


def interval(differences: Sequence[float]) -> tuple[float, float, float]:
    """The mean and its 95% Student interval, which is unbounded for a single value."""
    mean, count = fmean(differences), len(differences)
    if count < 2:
        return mean, -math.inf, math.inf
    reach = float(library("scipy.special").stdtrit(count - 1, 0.975)) * stdev(differences) / math.sqrt(count)
    return mean, mean - reach, mean + reach


def summarise(study: Study, store: Path) -> list[dict[str, Any]]:
    """For each variant and metric: the mean, its gain over the mixture, and the difference from the baseline.

    All are over the same scenes: those on which some variant succeeded. A case that failed there has lost all its
    talkers. A variant without such a failure is `comparable`.
    """
    mixtures: dict[str, dict[str, float]] = {}
    for row in rows(study, store):
        if row["status"] == "ok" and row["scene"] not in mixtures:
            mixtures[row["scene"]] = {metric: row[f"{metric}_mixture"] for metric in study.measured}
    base = _scored(list(_rows_of(study, study.variants[study.baseline], store)), mixtures)
    summary = [
        _entry(study, each, list(_rows_of(study, each, store)), mixtures, base) for each in study.variants
    ]
    on_front, chosen = set(front(study, summary, study.metrics[0])), _best(study, summary)
    return [entry | {"pareto": n in on_front, "best": n == chosen} for n, entry in enumerate(summary)]


def _scored(own: list[dict[str, Any]], mixtures: dict[str, dict[str, float]]) -> list[dict[str, Any]]:
    """A variant's scores on each scene that has `mixtures`. It has none if it failed everywhere."""

    def lost(scene: str) -> dict[str, float]:
        gains = {f"{metric}_gain": METRICS[metric].lost for metric in mixtures[scene]}
        return gains | {metric: score + gains[f"{metric}_gain"] for metric, score in mixtures[scene].items()}

    if all(row["status"] != "ok" for row in own):
        return []
    return [row if row["status"] == "ok" else lost(row["scene"]) for row in own if row["scene"] in mixtures]


def _entry(
    study: Study,
    variant: Variant,
    own: list[dict[str, Any]],
    mixtures: dict[str, dict[str, float]],
    base: list[dict[str, Any]],
) -> dict[str, Any]:
    good, reasons = [row for row in own if row["status"] == "ok"], dict[str, list[str]]()
    for row in own:
        if row["status"] != "ok":
            reasons.setdefault(row["reason"], []).append(row["scene"])
    counted = [row for row in own if row["scene"] in mixtures] or own
    costliest = max(counted, key=lambda row: (not row["fits"], row["load"]))
    cost, scored = variant.cost_on(study.scenes[own.index(costliest)]), _scored(own, mixtures)
    errors = [row["diarization_error"] for row in good if row["diarization_error"] is not None]
    return {
        "variant": variant.name,
        "graph": variant.graph,
        "scenes": len(own),
        "failures": len(own) - len(good),
        "reason": next(iter(reasons), ""),
        **{key: cost[key] for key in COST},
        "miscounts": sum(row["found"] != row["talkers"] for row in good),
        "diarization_error": fmean(errors) if errors else None,
        **_means(study, scored, base),
        "pareto": False,
        "best": False,
        "comparable": 0 < len(good) == len(mixtures),
        "paired": len(scored) if base else 0,
        "costed_on": costliest["scene"],
        "memory_budget": cost["memory_budget"],
        "stream": variant.live,
        "oracle": variant.oracle,
        "lost": sum(max(0, row["talkers"] - row["found"]) for row in good),
        "talkers": sum(row["talkers"] for row in good),
        "reasons": reasons,
        "harms": harms(good, study.scenes, study.metrics[0]),
    }


def _means(study: Study, scored: list[dict[str, Any]], base: list[dict[str, Any]]) -> dict[str, float | None]:
    means = {}
    for metric in study.metrics:
        gain, figures = f"{metric}_gain", [math.inf] * 5
        if scored and metric in study.measured:
            figures[:2] = [fmean(row[key] for row in scored) for key in (metric, gain)]
            if base:  # gains, since outputs of different graphs may be heard at different microphones
                figures[2:] = interval([a[gain] - b[gain] for a, b in zip(scored, base, strict=True)])
        for part, value in zip(("", "_gain", "_difference", "_low", "_high"), figures, strict=True):
            means[metric + part] = value if math.isfinite(value) else None
    return means


def failed_by_all(summary: Sequence[dict[str, Any]]) -> set[str]:
    failed = ({scene for scenes in entry["reasons"].values() for scene in scenes} for entry in summary)
    return set.intersection(*failed)


def is_reference(study: Study, entry: dict[str, Any]) -> bool:
    """An oracle, or a clip among streams, shows what could be had. No device can be given it."""
    return bool(entry["oracle"] or entry["stream"] != study.stream)


def front(study: Study, summary: Sequence[dict[str, Any]], metric: str) -> list[int]:
    """The comparable variants that none with less load beats, cheapest first. Memory plays no part."""
    gains = {
        n: entry[f"{metric}_gain"]
        for n, entry in enumerate(summary)
        if entry["comparable"] and not is_reference(study, entry)
    }
    sound = [
        (summary[n]["load"], -METRICS[metric].merit(gain), n) for n, gain in gains.items() if gain is not None
    ]
    best, chosen = math.inf, []
    for _, loss, number in sorted(sound):
        if loss < best:
            best = loss
            chosen.append(number)
    return chosen


def is_candidate(study: Study, entry: dict[str, Any]) -> bool:
    """Whether it fits the device, and has a score."""
    return entry["fits"] and entry[f"{study.metrics[0]}_gain"] is not None and not is_reference(study, entry)


def _best(study: Study, summary: Sequence[dict[str, Any]]) -> int | None:
    """Of the variants that fit, do no harm and failed least, the one with the best gain, and of equals the one with least load."""
    metric = study.metrics[0]

    def rank(n: int) -> tuple[int, float, float]:
        entry = summary[n]
        return -entry["failures"], METRICS[metric].merit(entry[f"{metric}_gain"]), -entry["load"]

    able = [n for n, entry in enumerate(summary) if is_candidate(study, entry) and not entry["harms"]]
    return max(able, key=rank, default=None)


def verdict_of(study: Study, entry: dict[str, Any]) -> Verdict:
    limits = (
        Limit("load", entry["load"], study.load),
        Limit("memory", entry["peak_bytes"], entry["memory_budget"]),
    )
    return Verdict(study.device, limits, study.variants[0].cost["presumes_fixed_point"])


def featured(study: Study, summary: Sequence[dict[str, Any]]) -> int:
    """The best variant. Failing that, of the real ones that succeeded somewhere, the one that takes least of the budget."""

    def rank(n: int) -> tuple[bool, bool, bool, float]:
        entry = summary[n]
        share = verdict_of(study, entry).tightest.share
        return not entry["best"], entry["failures"] == entry["scenes"], is_reference(study, entry), share

    return min(range(len(summary)), key=rank)
