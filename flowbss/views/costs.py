"""Cost estimates as tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..cost.estimate import Estimate
from ..csvtext import csv_line
from ..formula import decimal
from ..graph.audit import DIVISION_TOLERANCE, TOLERANCE, Finding
from . import budgets
from .table import Table
from .units import duration, percent, si


def verdict(cost: Estimate) -> list[str]:
    """Whether it fits, what binds, and which node to attack."""
    profile, judged = cost.profile, cost.verdict
    load, memory = judged["load"], judged["memory"]
    inside = memory._replace(allowed=round(profile.internal_memory))
    digits = max(map(budgets.digits_for, (memory, inside)))
    peak, room, internal = (si(size, "B", digits) for size in (memory.needed, memory.allowed, inside.allowed))
    where = f"within the {internal} of internal memory"
    if cost.spills:
        slower = f", so everything runs {profile.slowdown:g} times slower" if profile.slowdown > 1 else ""
        where = f"past the {internal} of internal memory{slower}"
    latency = budgets.against(judged["latency"]) if cost.budget.latency else duration(cost.latency.value)
    parts = f"{duration(cost.delay.value)} of delay and {duration(sum(cost.waits.values()))} of computing"
    live = []
    if stream := cost.totals().get("stream"):
        worst = f"{duration(stream['worst_block_seconds'])} of its {duration(stream['block_seconds'])}"
        stored = (
            f"{si(stream['store_bytes'], 'B')}; as samples it would take {si(stream['samples_bytes'], 'B')}"
        )
        live = [
            f"The worst block has a learning pass, and takes {worst}. In a pause the load is {stream['idle_load']:.2g}.",
            f"The window is stored as {stream['stores']}, in {stored}.",
        ]
    return [
        *live,
        f"Load {budgets.against(load)}, learning every {cost.period.value:g} s.",
        f"Peak memory {peak} of {room}: {where}.",
        f"Latency {latency}: {parts}, once the first filters are learned.",
        f"{budgets.outcome(judged)} {cost.binds.capitalize()} binds, at {budgets.used(judged.tightest)} of its budget. "
        f"Attack {cost.attack} first.",
        *budgets.caveats(judged),
    ]


def cost_table(cost: Estimate) -> Table:
    """Every node's figures, the totals and the verdict."""
    rows = []
    for node in map(cost.figures, cost.nodes):
        borrowed = "" if node["model"] == cost.model else "*"
        figures = [si(node["operations_per_second"]), si(node["cycles"]), duration(node["seconds"])]
        if node["on_device"]:
            figures += [percent(node["share"]), si(node["bytes"], "B")]
            rows.append([node["id"] + borrowed, si(node["operations"]), *figures])
    total = cost.totals()
    footer = [si(total[key]) for key in ("operations", "operations_per_second", "cycles")]
    outside = ", ".join(node.id for node in cost.nodes if not node.on_device)
    notes = (
        ["* Counted: the dissertation gives no formula."] if any(row[0][-1] == "*" for row in rows) else []
    )
    if outside:
        notes.append(f"Outside the device's total: {outside}.")
    which = f" ({cost.branch})" if cost.branch else ""
    return Table(
        f"{cost.graph}{which} on {cost.profile_name}: {cost.model} cost of {cost.seconds:g} s of audio",
        ["Node", "Operations", "Per second", "Cycles", "Time", "Share", "Memory"],
        rows,
        "lrrrrrr",
        ["Total", *footer, duration(total["seconds"]), "100%", si(total["peak_bytes"], "B")],
        notes + verdict(cost),
    )


def alternatives_table(cost: Estimate) -> Table:
    """The totals of each way through a graph's choices."""
    rows = [
        [
            name,
            si(way.operations),
            f"{way.load:.3g}",
            si(way.peak_bytes, "B"),
            way.hotspot,
            budgets.cell(way.verdict),
        ]
        for name, way in (cost.branches or {}).items()
    ]
    notes = [
        "Only one of these runs. Each includes all that the choice might ask for.",
        f"The worst is {cost.branch}, whose nodes follow. For another's, set the choice's `pick`.",
    ]
    header = ["Alternative", "Operations", "Load", "Peak memory", "Hotspot", "Fits"]
    return Table(
        f"{cost.graph} on {cost.profile_name}: its alternatives", header, rows, "lrrrll", notes=notes
    )


def _stages(estimates: Sequence[Estimate]) -> dict[str, list[float | None]]:
    """Each node id's operations in each graph, in an order that suits them all."""
    order: list[str] = []
    for cost in estimates:
        at = 0
        for node in cost.device:
            if node.id not in order:
                order.insert(at, node.id)
            at = order.index(node.id) + 1
    known = [{node.id: node.block.total.value for node in cost.device} for cost in estimates]
    return {id: [each.get(id) for each in known] for id in order}


def comparison(estimates: Sequence[Estimate]) -> Table:
    """Graphs side by side, each with its ratio to the first, as in the dissertation's Table 3.2."""

    def row(label: str, values: Sequence[float | None], form: Callable[[float], str]) -> list[str]:
        first, *others = values
        cells = [label, "-" if first is None else form(first)]
        for value in others:
            if value is None:
                cells += ["-", ""]
            elif first is None:
                cells += [form(value), "added"]
            else:
                cells += [form(value), percent(value / first) if first else ""]
        return cells

    def words(label: str, texts: list[str]) -> list[str]:
        return [label, texts[0], *(cell for text in texts[1:] for cell in (text, ""))]

    rows = [row(id, values, si) for id, values in _stages(estimates).items()]
    rows += [
        row("Total", [cost.operations for cost in estimates], si),
        row("Audio", [cost.seconds for cost in estimates], duration),
        row("Load", [cost.load for cost in estimates], "{:.3g}".format),
        row("Peak memory", [cost.peak_bytes for cost in estimates], lambda size: si(size, "B")),
        row("Latency", [cost.latency.value for cost in estimates], duration),
        words("Profile", [cost.profile_name for cost in estimates]),
        words("Fits", [budgets.cell(cost.verdict) for cost in estimates]),
        words("Binds", [cost.binds for cost in estimates]),
        words("Attack", [cost.attack for cost in estimates]),
    ]
    header = ["Node", estimates[0].graph, *(cell for cost in estimates[1:] for cell in (cost.graph, "Ratio"))]
    caveats = (note for cost in estimates for note in budgets.caveats(replace(cost.verdict, stream=None)))
    title = f"{estimates[0].model.capitalize()} operations"
    return Table(title, header, rows, "l" + "r" * len(header), notes=list(dict.fromkeys(caveats)))


def comparison_data(estimates: Sequence[Estimate]) -> dict[str, Any]:
    ratios = [cost.operations / (estimates[0].operations or 1) for cost in estimates]
    return {"version": 1, "graphs": [cost.as_dict() for cost in estimates], "ratios": ratios}


def cost_csv(estimates: Sequence[Estimate]) -> str:
    """A row for each node of each graph or alternative, and one for each total."""
    columns = ["id", "type", "model", "on_device", "operations", "operations_per_second", "cycles", "seconds"]
    columns += ["share", "load", "bytes", "latency_seconds", "fits", "binds", "attack", "formula"]
    columns += ["delay_seconds", "presumes_fixed_point", "fits_stream"]
    lines = [csv_line(["graph", "profile", *columns, "alternative"])]
    for name, cost in (way for each in estimates for way in (each.branches or {"": each}).items()):
        data = cost.as_dict()
        total = data["total"] | {
            "id": "total",
            "model": cost.model,
            "share": 1,
            "bytes": round(cost.peak_bytes),
        }
        lines += [
            csv_line([cost.graph, cost.profile_name, *map(row.get, columns), name])
            for row in (*data["nodes"], total)
        ]
    return "".join(lines)


def formula_tables(cost: Estimate) -> list[Table]:
    """Each node's formula, their sum, and the value of every symbol."""
    names = cost.symbols()
    rows = [[node.id, node.block.total.text(names=names)] for node in cost.device]
    symbols = {name: [name, decimal(symbol.value), symbol.meaning] for symbol, name in names.items()}
    total = ["Total", cost.formula.text(names=names)]
    return [
        Table(f"{cost.graph}: formulas", ["Node", "Operations"], rows, footer=total),
        Table("", ["Symbol", "Value", "Meaning"], sorted(symbols.values()), "lrl"),
    ]


def _counts(kinds: dict[str, float]) -> str:
    return " / ".join(f"{count:.0f}" for count in kinds.values())


def audit_lines(findings: Sequence[Finding]) -> list[Table]:
    """For each user's node that is off, what its lines executed at the last such size."""
    return [
        Table(
            f"{each.id}, with {', '.join(f'{size} {name}' for name, size in each.sizes.items())}",
            ["Line", "Counted"],
            [[line, _counts(counts)] for line, counts in each.lines.items()],
            "lr",
        )
        for each in {each.id: each for each in findings if each.lines and not each.holds}.values()
    ]


def audit_table(findings: Sequence[Finding]) -> Table:
    rows = [
        [
            each.id,
            str(each.samples),
            _counts(each.declared),
            _counts(each.counted),
            f"{each.error:+.1%}",
            f"{each.division_error:+.0%}",
            "" if each.holds else "off",
        ]
        for each in findings
    ]
    failed = ", ".join(dict.fromkeys(each.id for each in findings if not each.holds))
    notes = [f"All are within {TOLERANCE:.0%}."]
    if failed:
        notes = [f"Off: {failed}. Each kind must be within {TOLERANCE:.0%} of the total."]
    if any(abs(each.division_error) > DIVISION_TOLERANCE for each in findings):
        advice = "Declare them, roots and elementary functions as `div`."
        notes.append(f"Divisions must be within {DIVISION_TOLERANCE:.0%} of their own count. {advice}")
    header = ["Node", "Samples", "Declared", "Counted", "Error", "In div", ""]
    return Table("Multiplications / additions / others / divisions", header, rows, "lrrrrrl", notes=notes)
