"""The dissertation's printed figures beside ours, as tables and as its Figures 2.5 to 2.8."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..study.dissertation.cost_tables import TOLERANCE, Cell, Comparison
from .cost_charts import shares_chart
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = {"2.3": "2.5", "2.4": "2.6", "2.6": "2.7", "2.7": "2.8"}  # the figure drawn from each table


def comparison_table(comparison: Comparison) -> Table:
    """A grid if every cell follows from its formula, and otherwise a line for each cell."""
    title, cells = f"Table {comparison.number}: {comparison.title}", comparison.cells
    if comparison.number in FIGURES and all(cell.agrees for cell in cells):
        rows: dict[str, list[str]] = {}
        for cell in cells:
            rows.setdefault(cell.row, [cell.row]).extend([cell.printed, f"{cell.formula:.2f}"])
        columns = dict.fromkeys(cell.column for cell in cells)
        header = ["Stage", *(name for column in columns for name in (f"{column}\nprinted", "\nformula"))]
        note = f"Every cell is within {TOLERANCE:.0%} of its formula, beyond its rounding."
        return Table(title, header, list(rows.values()), "l" + "r" * len(header), notes=[note])
    header = ["Row", "Column", "Printed", "Formula", "Counted", "Factor", "Gap left", "The printed figure"]
    lines = [header, *map(_line, cells)]
    used = [n for n in range(len(header)) if any(line[n] for line in lines[1:])]
    header, *body = ([line[n] for n in used] for line in lines)
    align = "".join("llrrrrrl"[n] for n in used)
    return Table(title, header, body, align, notes=[comparison.note])


def _number(value: float) -> str:
    return f"{value:.3g}".replace("e+0", "e").replace("e+", "e")


def _line(cell: Cell) -> list[str]:
    counted = "" if cell.counted is None else _number(cell.counted)
    factor = "" if cell.factor == 1 else _number(cell.factor)
    why = cell.reason or ("follows" if cell.agrees else "nothing explains it")
    gap = f"{round(100 * cell.gap):+d}%".replace("+0%", "0%")
    return [cell.row, cell.column, cell.printed, _number(cell.formula), counted, factor, gap, why]


def comparison_figure(comparison: Comparison) -> Figure:
    """The stages' shares at each FFT size, from our formulas."""
    bars: dict[str, dict[str, float]] = {}
    for cell in comparison.cells:
        bars.setdefault(cell.column, {})[cell.row] = cell.formula
    title = f"Figure {FIGURES[comparison.number]}: {comparison.title.partition(',')[0]}"
    return shares_chart(title, list(bars.items()), "FFT size")
