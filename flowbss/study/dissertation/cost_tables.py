"""The dissertation's cost tables, recomputed by costing graphs with the nodes' own formulas."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

from ...cost.estimate import CostModel, Estimate
from ...graph.check import check
from ...graph.costing import COMPLEX_FACTOR, estimate
from ...graph.read import override, read_graph
from ..scan import stages
from . import printed

TOLERANCE = 0.02
FRAMES = 625  # N_L of Table 4.3
TRINICON_BLOCKS = 20  # N_J
DEPARTURES = {
    "STFT": (1 / COMPLEX_FACTOR, "without the complex factor 4"),
    "ICA": (1 / FRAMES, f"without N_L = {FRAMES}"),
    "permutation": (COMPLEX_FACTOR, "with the complex factor 4 twice"),
}
ALL_THREE = "the three departures"
HAND_COUNT = "a hand count, with no formula"
TABLE_3_2_NODES = {
    "STFT": ("stft", "istft"),
    "covariance": ("covariance", "selector"),
    "ICA": ("ica",),
    "projection": ("scaler",),
    "permutation": ("permuter",),
    "separation": ("filler", "apply"),
}


@dataclass(frozen=True)
class Cell:
    """A printed figure beside ours. `reason` says why the print is `factor` times the formula."""

    row: str
    column: str
    printed: str
    formula: float
    factor: float = 1
    reason: str = ""
    counted: float | None = None

    @property
    def gap(self) -> float:
        """The printed figure's relative excess, once the factor is applied."""
        return float(self.printed) / (self.formula * self.factor) - 1

    @property
    def agrees(self) -> bool:
        """Within the tolerance, beyond the rounding of the last printed digit."""
        rounding = 0.5 * 10.0 ** int(Decimal(self.printed).as_tuple().exponent)
        ours = self.formula * self.factor
        return abs(float(self.printed) - ours) <= TOLERANCE * ours + rounding

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"printed": float(self.printed), "gap": self.gap, "agrees": self.agrees}


@dataclass(frozen=True)
class Comparison:
    """One table of the dissertation."""

    number: str
    title: str
    cells: list[Cell]
    note: str = ""

    def as_dict(self) -> dict[str, Any]:
        cells = [cell.as_dict() for cell in self.cells]
        return {"table": self.number, "title": self.title, "note": self.note, "cells": cells}


def cost_tables() -> list[Comparison]:
    """In the dissertation's order."""
    return [
        *map(_by_size, printed.STAGES),
        _table_2_8(),
        _table_3_2(),
        _table_4_3(),
        _table_4_4(),
        _table_5_1(),
    ]


def _cost(graph: str, settings: Mapping[str, Any], model: CostModel = "published") -> Estimate:
    return estimate(check(override(read_graph(graph), settings)), model)


def _conventional(array: bool, rate: int, size: int) -> Estimate:
    """Chapter 2's examples: 3 s, every bin, and for the array N_Q = 20."""
    settings = {"input.sample_rate": rate, "input.seconds": 3, "excerpt.seconds": 3, "stft.size": size}
    if array:
        return _cost("dhma-full", settings | {"stft.band": None, "subspace.order": 20})
    return _cost("mobile-fdica", settings)


def _listed(cost: Estimate, table: Mapping[str, str]) -> dict[str, float]:
    """The stages that a table has a row for."""
    return {name: value for name, value in stages(cost).items() if name in table}


def _chapter_4(bins: int) -> dict[str, float]:
    return _listed(_cost("dhma-uniform", {"selector.bins": bins}), printed.TABLE_4_3)


def _departed(ours: Mapping[str, float]) -> float:
    """The total as Table 4.3 adds it up."""
    return sum(value * DEPARTURES.get(name, (1, ""))[0] for name, value in ours.items())


def _by_size(number: str) -> Comparison:
    array = number in ("2.6", "2.7")
    rate, smallest = (8000, 512) if number in ("2.3", "2.6") else (48000, 2048)
    unit, prefix, microphones = (1e9, "giga", 60) if array else (1e6, "mega", 2)
    ours = {size: stages(_conventional(array, rate, size)) for size in (smallest << n for n in range(4))}
    cells = [
        Cell(stage, str(size), text, ours[size][stage] / unit)
        for stage, row in printed.STAGES[number].items()
        for size, text in zip(ours, row.split(), strict=True)
    ]
    title = f"{microphones} microphones at {rate // 1000} kHz, by FFT size ({prefix}-operations)"
    return Comparison(number, title, cells)


def _table_2_8() -> Comparison:
    cells = []
    for n, (device, largest) in enumerate((("mobile", "ICA"), ("portable", "permutation"))):
        cost = _conventional(device == "portable", 8000, 1024)
        ours = _listed(cost, printed.TABLE_4_3)
        total = sum(ours.values())
        operations, memory = (row.split()[n] for row in printed.TABLE_2_8.values())
        excerpt = next(node for node in cost.nodes if node.id == "excerpt")
        stored = excerpt.values.value * cost.profile.bytes_per_value
        halved = (0.5, "4 bytes a complex value, not 8") if device == "portable" else (1, "")
        alone = f"{largest} alone, rounded down"
        cells += [
            Cell(
                "operations", device, operations, total * cost.profile.slowdown, ours[largest] / total, alone
            ),
            Cell("bytes", device, memory, stored, *halved),
        ]
    note = "Operations are tripled for external memory. Bytes are the excerpt's spectra alone."
    return Comparison("2.8", "conventional FDICA at 8 kHz, FFT size 1024", cells, note)


def _table_3_2() -> Comparison:
    def rows(graph: str, model: CostModel) -> dict[str, float]:
        cost = _cost(graph, {"ica.iterations": 200}, model)
        nodes = {node.id: node.block.total.value / 1e6 for node in cost.device}
        grouped = {row: sum(nodes.get(id, 0) for id in ids) for row, ids in TABLE_3_2_NODES.items()}
        return grouped | {"total": cost.operations / 1e6}

    graphs = ("mobile-fdica", "mobile-semiblind", "mobile")
    ours = [(rows(graph, "published"), rows(graph, "counted")) for graph in graphs]
    cells = []
    for n, (graph, (formula, counted)) in enumerate(zip(graphs, ours, strict=True)):
        for row, texts in printed.TABLE_3_2.items():
            if (text := texts.split()[n]) != "-":
                cells.append(Cell(row, graph, text, formula[row], 1, HAND_COUNT, counted[row]))
        share = [100 * each["total"] / whole["total"] for each, whole in zip(ours[n], ours[0], strict=True)]
        percent = printed.TABLE_3_2_PERCENT.split()[n]
        cells.append(Cell("% of FDICA", graph, percent, share[0], 1, HAND_COUNT, share[1]))
    note = (
        "No factor explains these gaps. The table is labelled per second, but its rows fit one block of 3 s."
    )
    return Comparison("3.2", "two microphones, 200 iterations (mega-operations)", cells, note)


def _trinicon() -> dict[str, float]:
    """Four times the FFT size at the same hop, in every bin. The update is 3 N_J products in place of N_L."""
    settings = {"stft.size": 4096, "stft.overlap": 15 / 16, "stft.band": None, "ica.iterations": 40}
    ours = _listed(_cost("dhma-full", settings), printed.TABLE_4_3)
    del ours["permutation"]
    return ours | {"ICA": ours["ICA"] * 3 * TRINICON_BLOCKS / FRAMES}


def _table_4_3() -> Comparison:
    columns = {"200 bins": _chapter_4(200), "80 bins": _chapter_4(80), "TRINICON": _trinicon()}
    cells = []
    for n, (column, ours) in enumerate(columns.items()):
        texts, total = {row: text.split()[n] for row, text in printed.TABLE_4_3.items()}, sum(ours.values())
        departures = {"STFT": DEPARTURES["STFT"]}
        if column != "TRINICON":
            departures = DEPARTURES | {"total": (_departed(ours) / total, ALL_THREE)}
        for row, value in (ours | {"total": total}).items():
            cells.append(Cell(row, column, texts[row], value, *departures.get(row, (1, ""))))
    full, few = columns["200 bins"], columns["80 bins"]
    saving = 100 * (1 - sum(few.values()) / sum(full.values()))
    factor = 100 * (1 - _departed(few) / _departed(full)) / saving
    cells.append(Cell("% saved", "200 to 80 bins", printed.TABLE_4_3_SAVING, saving, factor, ALL_THREE))
    note = f"By the formulas, the largest stage at 200 bins is {max(full, key=full.__getitem__)}."
    return Comparison("4.3", "60 microphones (operations)", cells, note)


def _table_4_4() -> Comparison:
    full, cells = _chapter_4(200), []
    for selection, bins, text in printed.TABLE_4_4:
        ours = _chapter_4(bins)
        share = sum(ours.values()) / sum(full.values())
        factor = _departed(ours) / _departed(full) / share
        cells.append(Cell(selection, f"{bins} bins", text, share, factor, "" if ours == full else ALL_THREE))
    return Comparison("4.4", "cost as a share of all 200 bins'", cells)


def _table_5_1() -> Comparison:
    mobile, portable = printed.TABLE_5_1.split()
    formula, counted = _cost("mobile", {}), _cost("mobile", {}, "counted")
    ours, slow = _chapter_4(80), formula.profile.slowdown
    total, reason = sum(ours.values()), f"{ALL_THREE}, then rounded down to 80 G"
    cells = [
        Cell(
            "operations",
            "mobile",
            mobile,
            slow * formula.operations,
            1,
            f"Table 3.2: {HAND_COUNT}",
            slow * counted.operations,
        ),
        Cell("operations", "portable", portable, slow * total, _departed(ours) / total, reason),
    ]
    note = "Its targets, 200 M and 160 G, are one second of the processor. These figures are a whole block."
    return Comparison("5.1", "the proposed method, tripled for external memory", cells, note)
