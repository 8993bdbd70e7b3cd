"""The dissertation's results, computed again and set beside the printed ones."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..files import staged_folder
from ..graph.run import Progress
from ..study.dissertation.cost_tables import Comparison, cost_tables
from ..study.dissertation.quality import Findings, measure_quality
from ..views.comparisons import FIGURES, comparison_figure, comparison_table
from ..views.plotting import save
from ..views.quality_figures import quality_figures
from ..views.quality_tables import claims_table, scored_table, setting_table
from ..views.table import Table
from .records import COSTS, QUALITY


class _Tables:
    """In a notebook it shows as its tables."""

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def markdown(self) -> str:
        return "\n".join(table.markdown() for table in self.tables())

    _repr_markdown_ = markdown

    def _write(self, page: Path, figures: Iterable[tuple[str, Any]]) -> None:
        parts = [self.markdown()]
        for number, figure in figures:
            save(figure, page.with_name(f"figure-{number}.svg"))
            parts.append(f"![Figure {number}](figure-{number}.svg)\n")
        page.write_text("\n".join(parts), encoding="utf-8")


@dataclass(frozen=True)
class Reproduction(_Tables):
    """Tables of the dissertation beside ours."""

    comparisons: list[Comparison]

    def tables(self) -> list[Table]:
        return [comparison_table(comparison) for comparison in self.comparisons]

    def as_dict(self) -> dict[str, Any]:
        """What `flowbss reproduce --json` prints."""
        return {"version": 1, "tables": [comparison.as_dict() for comparison in self.comparisons]}


def reproduce_costs(output: str | Path | None = None, force: bool = False) -> Reproduction:
    """Evaluate the nodes' formulas for every cost table. Write the tables and Figures 2.5 to 2.8 to `output`."""
    found = Reproduction(cost_tables())
    if output is not None:
        with staged_folder(Path(output), COSTS, ["costs.md"], force) as folder:
            drawn = (each for each in found.comparisons if each.number in FIGURES)
            found._write(
                folder / "costs.md", ((FIGURES[each.number], comparison_figure(each)) for each in drawn)
            )
    return found


@dataclass(frozen=True)
class QualityReproduction(_Tables):
    """Our scores beside the printed ones, and a verdict on each claim."""

    findings: Findings

    def tables(self) -> list[Table]:
        found = self.findings
        return [setting_table(found), *map(scored_table, found.tables), claims_table(found.claims)]

    def as_dict(self) -> dict[str, Any]:
        """What `flowbss reproduce quality --json` prints."""
        found = self.findings
        return {
            "version": 1,
            "speech": found.speech,
            "scenes": found.cases.scenes(),
            "failures": found.cases.failures(),
            "tables": [asdict(table) for table in found.tables],
            "edges": found.coherences.edges.tolist(),
            "claims": [claim.as_dict() for claim in found.claims],
        }


def reproduce_quality(
    output: str | Path | None = None,
    speech: str | Path | None = None,
    workers: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> QualityReproduction:
    """Run the dissertation's experiments on simulated scenes, with the synthetic voices or a folder of `speech`.

    `output` takes the tables and figures. Finished cases stay in `output/cases`, and are not run again.
    """
    if output is None:
        with TemporaryDirectory() as store:
            return QualityReproduction(measure_quality(Path(store), speech, workers, progress))
    with staged_folder(Path(output), QUALITY, ["quality.md"], force) as folder:
        found = QualityReproduction(measure_quality(Path(output, "cases"), speech, workers, progress))
        found._write(folder / "quality.md", quality_figures(found.findings))
    return found
