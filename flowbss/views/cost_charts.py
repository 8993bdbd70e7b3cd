"""Charts of cost: shares per stage, and load against a setting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from ..study.scan import Scan, quantities
from .plotting import COLOURS, GREY, legend, new_figure, plain
from .units import setting

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Bar = tuple[str, Mapping[str, float]]  # a label, and operations by stage
MAIN_NODES = 4
MARKERS = "ox+^d"  # open, so that nodes of equal load both show
LABELLED_SHARE = 6  # per cent: a narrower part has no room for its figure
LOG_SPAN = 30  # loads that span more than this factor get a logarithmic axis


def _largest(parts: Sequence[Mapping[str, float]], count: int) -> list[str]:
    """The names that reach the largest shares anywhere, largest first."""
    peaks: dict[str, float] = {}
    for part in parts:
        for name, value in part.items():
            if value:
                peaks[name] = max(peaks.get(name, 0), value / sum(part.values()))
    return sorted(peaks, key=peaks.__getitem__, reverse=True)[:count]


def shares_chart(title: str, bars: Sequence[Bar], axis: str = "") -> Figure:
    """Each bar divided among its stages. Those beyond the colours are drawn as one."""
    figure = new_figure(9, max(2.8, 1.2 + 0.32 * len(bars)))
    axes = figure.subplots()
    parts = [part for _, part in bars]
    main = _largest(parts, len(COLOURS))
    layers = [(name, [part.get(name, 0) for part in parts], COLOURS[n]) for n, name in enumerate(main)]
    rest = [sum(value for name, value in part.items() if name not in main) for part in parts]
    left = [0.0] * len(bars)
    entries: list[tuple[Artist, str]] = []
    if any(rest):
        layers.append(("all others", rest, GREY))
    for name, values, colour in layers:
        widths = [100 * value / (sum(part.values()) or 1) for value, part in zip(values, parts, strict=True)]
        drawn = axes.barh(range(len(bars)), widths, 0.7, left, color=colour)
        labels = [f"{width:.0f}%" if width >= LABELLED_SHARE else "" for width in widths]
        axes.bar_label(drawn, labels, label_type="center", color="white" if colour == COLOURS[0] else "black")
        left = [start + width for start, width in zip(left, widths, strict=True)]
        entries.append((drawn[0], name))
    axes.set_yticks(range(len(bars)), [plain(label) for label, _ in bars])
    axes.set(xlim=(0, 100), ylim=(len(bars) - 0.5, -0.5), xlabel="Share of operations (%)")
    axes.set(ylabel=plain(axis), title=plain(title))
    legend(axes, entries)
    return figure


def load_chart(scans: Sequence[Scan]) -> Figure:
    """A panel for each scan. A node keeps its colour in all of them."""
    figure = new_figure(9, 4.5 * len(scans))
    main = dict.fromkeys(id for scan in scans for id in _main_nodes(scan))
    for axes, scan in zip(figure.subplots(len(scans), squeeze=False)[:, 0], scans, strict=True):
        _load_panel(axes, scan, dict(zip(main, COLOURS, strict=False)))
    return figure


def _main_nodes(scan: Scan) -> list[str]:
    """Every hotspot, and the nodes that reach the highest loads."""
    loads = sorted((pair for cost in scan.costs for pair in cost.loads.items()), key=lambda pair: -pair[1])
    highest = list(dict.fromkeys(id for id, load in loads if load))[:MAIN_NODES]
    return list(dict.fromkeys([cost.hotspot for cost in scan.costs] + highest))


def _load_panel(axes: Axes, scan: Scan, colours: Mapping[str, str]) -> None:
    costs, first, numbers = scan.costs, scan.costs[0], quantities(scan.values)
    x, unit = numbers or ([float(n) for n in range(len(costs))], "")
    line = "-" if numbers else "none"  # nothing lies between two names
    size = 3 if numbers else 7
    totals = [cost.load for cost in costs]
    [total] = axes.plot(x, totals, color="black", marker="s", ms=size + 1, ls=line, lw=2.5)
    entries: list[tuple[Artist, str]] = [(total, "total")]
    shown = [*totals, first.budget.load]
    for id, marker in zip(_main_nodes(scan), cycle(MARKERS)):
        loads = [cost.loads.get(id) or float("nan") for cost in costs]
        [drawn] = axes.plot(
            x, loads, color=colours.get(id, GREY), marker=marker, ms=size + 3, mfc="none", ls=line
        )
        entries.append((drawn, id))
        shown += [load for load in loads if load > 0]
    entries.append(
        (axes.axhline(first.budget.load, color="black", ls="--"), f"budget, {first.budget.load:g}")
    )
    for count, n in enumerate(scan.hotspot_changes()):
        # The change lies somewhere between two costed values.
        span = axes.axvspan(x[n - 1], x[n], color=GREY, alpha=0.4, lw=0)
        middle = (x[n - 1] + x[n]) / 2
        axes.text(middle, 0.98, str(count + 1), transform=axes.get_xaxis_transform(), ha="center", va="top")
        change = f"{costs[n - 1].hotspot} → {costs[n].hotspot} by {setting(scan.values[n])}"
        entries.append((span, f"hotspot {count + 1}: {change}"))
    if max(shown) > LOG_SPAN * min(shown) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.margins(y=0.1)
    else:
        axes.set_ylim(0, 1.12 * max(shown))
    if not numbers:
        axes.set_xticks(x, [plain(setting(value)) for value in scan.values], rotation=20, ha="right")
    device = f" on {Path(first.profile_name).name}" if len({cost.profile_name for cost in costs}) == 1 else ""
    axes.set_title(plain(f"{first.graph}{device}: {first.model} cost"))
    axes.set(
        xlabel=plain(f"{scan.key} ({unit})" if unit else scan.key),
        ylabel="Load (processor seconds per second)",
    )
    axes.grid(alpha=0.3)
    legend(axes, entries)
