"""Our scores beside the printed ones, and the verdicts on the dissertation's claims."""

from collections.abc import Sequence

from ..signals.metrics import METRICS
from ..study.dissertation.quality import Findings
from ..study.dissertation.quality_claims import Claim
from ..study.dissertation.quality_tables import Cell, Scored
from .table import Table

MEASURES = {key: each.label for key, each in METRICS.items()} | {
    "sir_gain": "SIR gain",
    "sdr_gain": "SDR gain",
}


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _cell(cell: Cell) -> str:
    return _number(cell.ours) + ("" if cell.printed is None else f" ({cell.printed:.2f})")


def setting_table(found: Findings) -> Table:
    failures = found.cases.failures()
    notes = [
        f"The talkers are {found.speech}.",
        "The dissertation's recordings are not available, so compare trends and not levels.",
        "Its 513 bins are our 511, since DC and Nyquist are never selected.",
        "Cost is a share of the operations with ICA in every bin. Ours counts what the code executes.",
    ]
    if failures:
        first = "{variant} on {scene}: {reason}".format(**failures[0])
        notes.append(f"Failed cases, which are left out: {len(failures)}. The first is {first}")
    rows = [[room, str(count)] for room, count in found.cases.scenes().items()]
    return Table("Simulated scenes", ["Kind", "Scenes"], rows, "lr", notes=notes)


def scored_table(scored: Scored) -> Table:
    columns = list(next(iter(scored.rows.values())))
    plain = f"{scored.title}, in dB"
    title = f"Table {scored.number}. {plain}: ours (printed)" if scored.number else plain
    mixture = [_number(scored.mixture[name]) if name in scored.mixture else "" for name in columns]
    return Table(
        title,
        ["Bins", *(MEASURES.get(name, name.capitalize()) for name in columns)],
        [[name, *map(_cell, cells.values())] for name, cells in scored.rows.items()],
        "l" + "r" * len(columns),
        ["Mixture", *mixture] if scored.mixture else [],
    )


def _evidence(claim: Claim) -> str:
    if claim.value is None:
        return "no case finished"
    bounds = f" [{claim.low:.2f}, {claim.high:.2f}]" if claim.low != claim.high else ""
    return f"{claim.value:.2f}{bounds} {claim.unit}".strip()


def claims_table(claims: Sequence[Claim]) -> Table:
    return Table(
        "The dissertation's claims",
        ["Section", "Claim", "Verdict", "Measured", "Needs", "Scenes"],
        [
            [c.section, c.text, c.verdict, _evidence(c), f"{c.side} {c.limit:g}", str(c.scenes or "")]
            for c in claims
        ],
        "llllrr",
        notes=[
            "Sections 3.3.3 and 4.4 give the proposed method's score with 64 bins, less the other's.",
            "Brackets hold a paired 95% interval. A claim is unclear if that spans the limit, or scenes are few.",
        ],
    )
