"""A study's summary in words and as a table."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ..cost.estimate import Budget
from ..cost.verdict import Verdict
from ..graph.costing import estimate
from ..graph.pipeline import Pipeline
from ..signals.metrics import METRICS
from ..stream.streamed import as_stream
from ..study.design import Study
from ..study.harm import in_words
from ..study.live import SETTLING
from ..study.results import failed_by_all, featured, is_candidate, is_reference, verdict_of
from . import budgets
from .table import Table
from .units import si

Summary = Sequence[dict[str, Any]]
LOWERED = "†"  # marks a mean that lost talkers or failed cases have lowered
NAMED = 3  # variants or scenes that a sentence lists


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(list(names)[:NAMED]) + more


def featured_graph(study: Study, summary: Summary) -> Pipeline:
    """As its row costs it: for the same device and input."""
    number = featured(study, summary)
    scene = next(scene for scene in study.scenes if scene.name == summary[number]["costed_on"])
    return study.variants[number].pipeline_on(scene)


def _featured_verdict(study: Study, summary: Summary) -> Verdict:
    """For clips, with the stream's beside it, as `flowbss cost` gives it."""
    entry = summary[featured(study, summary)]
    judged = verdict_of(study, entry)
    if entry["stream"]:
        return judged
    graph = featured_graph(study, summary)
    live = as_stream(graph, estimate(graph, budget=Budget(study.load)))
    return replace(judged, stream=live.verdict if live else None)


def recommendation(study: Study, summary: Summary) -> str:
    """Which variant to take, or why there is none."""
    entry, real = summary[featured(study, summary)], [e for e in summary if not is_reference(study, e)]
    if entry["failures"] == entry["scenes"]:
        return "No variant is best: each failed on every scene."
    if is_reference(study, entry):
        return "No variant is best: those that ran are only for reference."
    device = study.device + (" as a live stream" if study.stream else "")
    harmful = [each for each in real if is_candidate(study, each) and each["harms"]]
    if harmful and not entry["best"]:
        least = min(harmful, key=lambda each: max(each["harms"].values()))
        return (
            f"No variant is best: each that fits {device} is worse than the microphone on some kind of scene. "
            f"The least harmful, {least['variant']}, loses {in_words(least['harms'], study.metrics[0])}."
        )
    judged = _featured_verdict(study, summary)
    needs = f"a load of {budgets.needed(judged['load'])} and {budgets.needed(judged['memory'])} of memory"
    if not entry["best"]:
        none = f"No variant fits {device}."
        if any(each["fits"] for each in real):
            none = f"No variant is best: those that fit {device} failed on every scene."
        elif any(each["fits"] for each in summary):
            none = f"No variant fits {device}, but for those that are only for reference."
        words = [none, f"The nearest to fitting is {entry['variant']}, which needs {needs}."]
    else:
        gain = f"{METRICS[study.metrics[0]].label} gain"
        words = [f"The best variant that fits {device}, by {gain}, is {entry['variant']}. It needs {needs}."]
    if judged.stream and judged.stream.fits != judged.fits:
        words += [budgets.outcome(judged), *budgets.caveats(replace(judged, fixed_point=False))]
    if entry["lost"]:
        words.append(f"It lost {entry['lost']:,} of {entry['talkers']:,} talkers.")
    if entry["best"] and entry["failures"]:
        failed = f"{entry['failures']:,} of {entry['scenes']:,} scenes"
        words.append(f"It failed on {failed}, and none that fits failed on fewer.")
    if entry["best"] and any(each["fits"] and each["failures"] > entry["failures"] for each in real):
        words.append("Variants that failed on more scenes were passed over.")
    if harmful:
        names = _some([each["variant"] for each in harmful])
        words.append(f"Passed over, as worse than the microphone on some kind of scene: {names}.")
    return " ".join(words)


def labelled(study: Study, entry: dict[str, Any]) -> str:
    """A variant's name, with what a reader must know before comparing it."""
    marks = []
    if entry["oracle"]:
        marks.append("oracle")
    if entry["stream"] != study.stream:
        marks.append("as a clip")
    if entry["lost"]:
        marks.append(f"lost {entry['lost']:,} of {entry['talkers']:,} talkers")
    return f"{entry['variant']} ({', '.join(marks)})" if marks else str(entry["variant"])


def is_lowered(entry: dict[str, Any]) -> bool:
    return bool(entry["lost"] or not entry["comparable"])


def failures(summary: Summary, most: int) -> list[str]:
    """A line for each reason, with the variants and scenes that it struck."""
    struck: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for entry in summary:
        for reason, scenes in entry["reasons"].items():
            struck.setdefault((reason, tuple(scenes)), []).append(entry["variant"])
    lines = [
        f"{'Every variant' if 1 < len(names) == len(summary) else _some(names)} failed on {_some(scenes)}: {reason}"
        for (reason, scenes), names in struck.items()
    ]
    if len(lines) > most:
        lines[most:] = [f"{counted(len(lines) - most, 'more reason')}: see results.csv."]
    return lines


def _row(study: Study, entry: dict[str, Any], baseline: dict[str, Any], memory_digits: int) -> list[str]:
    digits = ".2f" if METRICS[study.metrics[0]].unit == "dB" else "#.3g"

    def figure(part: str, form: str, lowered: bool = False) -> str:
        value = entry[f"{study.metrics[0]}_{part}"]
        return "" if value is None else format(value, form + digits) + (LOWERED if lowered else "")

    low, high, judged = figure("low", "+"), figure("high", "+"), verdict_of(study, entry)
    against = [
        figure("difference", "+", is_lowered(entry) or is_lowered(baseline)),
        low and f"{low} to {high}",
    ]
    return [
        labelled(study, entry) + (" *" if entry["pareto"] else ""),
        figure("gain", "", is_lowered(entry)),
        *(["baseline", ""] if entry is baseline else against),
        si(entry["operations_per_second"]),
        budgets.needed(judged["load"]),
        si(entry["peak_bytes"], "B", memory_digits),
        budgets.cell(judged),
        str(entry["failures"]),
    ]


def _marks(study: Study, shown: Summary) -> list[str]:
    """What the marks in these rows mean."""
    notes = []
    if any(entry["pareto"] for entry in shown):
        notes.append("* On the Pareto front: no comparable variant with less load is better.")
    if any(is_lowered(entry) and entry["failures"] < entry["scenes"] for entry in shown):
        metric = METRICS[study.metrics[0]]
        lost = f"{metric.penalty:g} {metric.unit}".strip() + " worse than the mixture"
        notes.append(f"{LOWERED} Each lost talker counts as {lost}, and so does each failed case.")
    if any(entry["oracle"] for entry in shown):
        notes.append(
            "An oracle needs each talker alone, so it is only for reference: never best or on the front."
        )
    for reason in dict.fromkeys(
        each.no_stream for each in study.variants if each.no_stream and not each.oracle
    ):
        notes.append(f"{reason} It is taken as a clip, only for reference.")
    return notes


def listed(study: Study, summary: Summary, most: int) -> list[int]:
    """A long study shows its baseline, its featured variant, its front, and then its best that fit."""
    metric, first = study.metrics[0], (study.baseline, featured(study, summary))

    def rank(n: int) -> tuple[bool, bool, bool, int, float]:
        entry = summary[n]
        loss = -METRICS[metric].merit(entry[f"{metric}_gain"] or 0)
        return n not in first, not entry["pareto"], not entry["fits"], entry["failures"], loss

    return sorted(sorted(range(len(summary)), key=rank)[:most])


def figures_table(study: Study, summary: Summary, most: int) -> Table:
    """By the first metric, for the variants that are `listed`."""
    total = len(study.scenes)
    scored = total - len(failed_by_all(summary))
    shown = [summary[n] for n in listed(study, summary, most)]
    digits = max(budgets.digits_for(verdict_of(study, entry)["memory"]) for entry in shown)
    rows = [_row(study, entry, summary[study.baseline], digits) for entry in shown]
    over = counted(total, "scene") if scored == total else f"the {scored:,} of {total:,} scenes that ran"
    unit = METRICS[study.metrics[0]].unit
    title = f"means{unit and f' in {unit}'} over {over}" if scored else "no scene ran"
    load = budgets.allowed(verdict_of(study, summary[0])["load"])
    budget = f"a load of {load} and {si(summary[0]['memory_budget'], 'B', digits)} of memory"
    notes, use = _marks(study, shown), "a live stream" if study.stream else "clips"
    if study.stream:
        notes.append(
            f"A stream is scored after its first {SETTLING} s, or on a shorter scene's last second, and has no SIR."
        )
    notes += [
        f"Costs are for {use} on {study.device}, on each variant's most expensive scene. The budget is {budget}."
    ]
    if study.variants[0].cost["presumes_fixed_point"]:
        notes.append("They presume a port to fixed point.")
    if len(summary) > most:
        notes.append(f"{counted(len(summary) - len(rows), 'more variant')}: see summary.csv.")
    quality = [f"{METRICS[study.metrics[0]].label} gain", "Against baseline", "95% interval"]
    header = ["Variant", *quality, "Per second", "Load", "Memory", "Fits", "Failed"]
    return Table(f"{study.name}: {title}", header, rows, "lrrrrrrrr", notes=notes)


def summary_table(study: Study, summary: Summary, most: int = 40) -> Table:
    """The figures, with the failures and the recommendation below them."""
    table = figures_table(study, summary, most)
    return replace(table, notes=[*table.notes, *failures(summary, most), recommendation(study, summary)])
