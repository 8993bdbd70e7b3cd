"""A study's plots of quality against load. Points carry numbers, and a key beside the axes has the names."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..signals.metrics import METRICS
from ..study.design import Study
from ..study.results import front, is_reference, verdict_of
from .plotting import COLOURS, GREY, legend, new_figure, plain, spell, wrapped
from .studies import Summary, counted, is_lowered, labelled, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ALL_NUMBERED, SOME_NUMBERED = 20, 8  # in a larger study, numbers would hide the points
INK, RED = "#444444", "#9e3003"
# Matplotlib's markers, each with the letter that looks like it. Six of them and seven colours make 42 pairs.
MARKERS = {"o": "●", "s": "■", "D": "◆", "^": "▲", "v": "▼", "P": "✚"}
STYLES = len(MARKERS) * len(COLOURS)
LINE, LETTER = 0.215, 0.08  # inches for a line of the legend, and for a letter of it
AXIS_LETTERS = 38  # digits that fit along the narrowest load axis, the page's
REACH = 10  # typographic points from a marker to its number


class Mark(NamedTuple):
    """One way of drawing, for matplotlib and as a letter in a page."""

    letter: str
    style: dict[str, Any]


def _point(letter: str, marker: str, colour: str, size: float = 6.5, **more: Any) -> Mark:
    return Mark(letter, {"marker": marker, "color": colour, "markersize": size, "linestyle": "", **more})


FRONT = Mark("─", {"color": INK, "linewidth": 1})
BUDGET = Mark("╌", {"color": RED, "linestyle": "--"})
BEST = _point("◯", "o", INK, 14, markerfacecolor="none")
REFERENCE = _point("□", "s", INK, 13, markerfacecolor="none")
TOO_BIG = _point("✕", "x", RED, 10)
PARTIAL = _point("○", "o", INK, markerfacecolor="white")
OTHER = _point("●", "o", GREY)
NOTHING = _point("", "", INK)


def load_ticks(low: float, high: float) -> list[float]:
    """The most round loads whose labels have room on a logarithmic axis between these two."""

    def series() -> Iterator[list[float]]:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        for stride in (8, 4, 3, 2, 1):
            yield [10.0**power for power in powers if power % stride == 0]
        for steps in ((1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), (1, 1.5, 2, 3, 4, 6, 8)):
            yield [step * 10.0**power for power in powers for step in steps]
        largest = math.floor(math.log10(high - low))  # over a short span, the axis is nearly linear
        for step in (size * 10.0**power for power in (largest, largest - 1) for size in (5, 2, 1)):
            yield [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        for digits in range(2, 12):  # if no round ones have room, one near each end
            yield [float(f"{low + share * (high - low):.{digits}g}") for share in (0.15, 0.85)]

    def has_room(ticks: list[float]) -> bool:
        return all(
            AXIS_LETTERS * math.log(b / a) / math.log(high / low) >= len(f"{a:.12g}{b:.12g}") / 2 + 2
            for a, b in pairwise(ticks)
        )

    within = ([tick for tick in ticks if low <= tick <= high] for ticks in series())
    return max(filter(has_room, within), key=len)


class FrontPlot:
    """Each variant's gain against its load. A variant's number is its place in the study, from 1."""

    def __init__(self, study: Study, summary: Summary, metric: str) -> None:
        self.study, self.summary, self.metric = study, summary, metric
        gains = ((n, entry["load"], entry[f"{metric}_gain"]) for n, entry in enumerate(summary))
        self.points = {n: (load, gain) for n, load, gain in gains if gain is not None}
        most = ALL_NUMBERED if len(summary) <= ALL_NUMBERED else SOME_NUMBERED
        self.numbered = [n for n in listed(study, summary, most) if n in self.points]
        graphs, markers = list(dict.fromkeys(entry["graph"] for entry in summary)), list(MARKERS.items())
        self.marks = dict.fromkeys(graphs, OTHER)
        for n, graph in enumerate(graphs[:STYLES]):
            marker, letter = markers[n % len(markers)]
            self.marks[graph] = _point(letter, marker, COLOURS[n % len(COLOURS)])
        self.front = front(study, summary, metric)
        self.best = [n for n in self.points if summary[n]["best"]]
        self.too_big = [n for n in self.points if verdict_of(study, summary[n])["memory"].share > 1]
        self.references = [n for n in self.points if is_reference(study, summary[n])]
        self.partial = {n for n in self.points if is_lowered(summary[n])}

    def key(self) -> list[tuple[Mark, str]]:
        summary, device = self.summary, self.study.device
        key = [
            (self.marks[summary[n]["graph"]], f"{n + 1}: {labelled(self.study, summary[n])}")
            for n in self.numbered
        ]
        rest = dict.fromkeys(summary[n]["graph"] for n in self.points if n not in self.numbered)
        key += [(self.marks[each], f"{each}, unnumbered") for each in rest if self.marks[each] is not OTHER]
        unscored = len(summary) - len(self.points)
        signs = [
            (any(self.marks[each] is OTHER for each in rest), OTHER, "Other graphs"),
            (self.best, BEST, f"The best that fits, by {METRICS[self.study.metrics[0]].label}"),
            (self.too_big, TOO_BIG, f"Needs more memory than {device} has"),
            (self.partial, PARTIAL, "Hollow: it lost talkers or failed, which lowers its mean"),
            (self.references, REFERENCE, "Only for reference: an oracle, or a clip among streams"),
            (self.front, FRONT, "Pareto front"),
            (True, BUDGET, f"Budget on {device}: a load of {self.study.load:g}"),
            (unscored, NOTHING, f"Not drawn: {counted(unscored, 'variant')} with no score"),
        ]
        return key + [(mark, words) for shown, mark, words in signs if shown]

    def draw(self, axes: Axes) -> None:
        def plot(numbers: list[int], mark: Mark, **more: Any) -> None:
            axes.plot(*np.reshape([self.points[n] for n in numbers], (-1, 2)).T, **mark.style | more)

        plot(self.front, FRONT, drawstyle="steps-post")
        axes.axvline(self.study.load, **BUDGET.style)
        groups: dict[tuple[str, bool], list[int]] = {}
        for n in self.points:
            groups.setdefault((self.summary[n]["graph"], n in self.partial), []).append(n)
        for (graph, hollow), numbers in groups.items():
            plot(numbers, self.marks[graph], markerfacecolor="white" if hollow else None, zorder=4)
        plot(self.too_big, TOO_BIG, zorder=5)
        plot(self.references, REFERENCE, zorder=5)
        plot(self.best, BEST, zorder=5)
        metric = METRICS[self.metric]
        better, unit = "lower" if metric.lower_is_better else "higher", metric.unit and f", {metric.unit}"
        axes.set(xscale="log", xlabel="Load, as a share of the processor")
        axes.set_ylabel(plain(f"{metric.label} less the mixture's{unit}") + f"\n({better} is better)")
        axes.margins(0.1)
        ticks = load_ticks(*axes.get_xlim())
        axes.set_xticks(ticks, [f"{tick:.12g}" for tick in ticks])
        axes.minorticks_off()
        axes.grid(alpha=0.25)
        self._number(axes)

    def _number(self, axes: Axes) -> None:
        """Each number goes to the side of its point that is clearest of other points and numbers."""
        if not self.points:
            return
        axes.get_ylim()  # settles the limits that the transform reads
        spots = axes.transData.transform(list(self.points.values())) * 72 / axes.figure.dpi
        where, taken = dict(zip(self.points, spots, strict=True)), list(spots)
        angles = np.radians([135, 90, 45, 180, 0, 225, 270, 315])
        for n in self.numbered:
            offsets = (REACH + 4 * (n in self.best or n in self.references)) * np.c_[
                1.2 * np.cos(angles), np.sin(angles)
            ]
            room = np.linalg.norm((where[n] + offsets)[:, None] - np.array(taken), axis=2)
            offset = offsets[np.square(np.maximum(2 * REACH - room, 0)).sum(axis=1).argmin()]
            taken.append(where[n] + offset)
            axes.annotate(
                str(n + 1),
                self.points[n],
                tuple(offset),
                textcoords="offset points",
                ha="center",
                va="center",
                bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5},  # over lines, and under points
            )


def front_plot(study: Study, summary: Summary, metric: str, spelled: bool = False) -> Figure:
    """With its key, to stand alone. It is `spelled` for a format whose letters matplotlib draws itself."""
    from matplotlib.lines import Line2D

    plot, show = FrontPlot(study, summary, metric), spell if spelled else str
    entries = [(Line2D([], [], **mark.style), show(words)) for mark, words in plot.key()]
    lines = [line for _, words in entries for line in wrapped(words).splitlines()]
    figure = new_figure(6.5 + LETTER * max(map(len, lines)), max(5, 1 + LINE * len(lines)))
    axes = figure.subplots()
    plot.draw(axes)
    axes.set_title(plain(show(study.name)))
    legend(axes, entries)
    return figure
