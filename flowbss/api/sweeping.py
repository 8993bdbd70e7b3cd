"""Running a study and writing its results."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..csvtext import csv_line
from ..documents import Document
from ..errors import FlowbssError
from ..files import already_there, claimed
from ..graph.run import Progress
from ..signals.metrics import METRICS, metric, name_of
from ..study import results
from ..study.design import Study, load_study, make_study
from ..study.running import remaining, run_study
from ..study.workers import cores
from ..views import plotting
from ..views.studies import counted, summary_table
from ..views.study_plot import front_plot
from ..views.table import Table
from .records import STUDY

STUDY_FILES = ("results.csv", "summary.csv", "report.html", "table.tex", "table.md")
PLOTS = ("svg", "pdf")


@dataclass(frozen=True)
class Sweep:
    """A finished study. `summary` has an entry for each variant."""

    study: Study
    folder: Path
    summary: list[dict[str, Any]]

    def rows(self) -> Iterator[dict[str, Any]]:
        """What `results.csv` holds."""
        return results.rows(self.study, self.folder / "cases")

    def table(self) -> Table:
        return summary_table(self.study, self.summary)

    def as_dict(self) -> dict[str, Any]:
        """What `summary.json` holds, but for its list of files."""
        study = self.study
        return {
            "version": 1,
            "study": study.name,
            "profile": study.profile,
            "load": study.load,
            "scenes": len(study.scenes),
            "stream": study.stream,
            "baseline": study.variants[study.baseline].name,
            "variants": self.summary,
        }

    def report(self) -> str:
        """The self-contained page, with the graph of the best variant that fits."""
        from ..views.study_page import study_page

        return study_page(self.study, self.summary)

    def _repr_markdown_(self) -> str:
        return self.table().markdown()


def sweep(
    study: str | Path | Mapping[str, Any] | Study,
    output: str | Path,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    stream: bool | None = None,
) -> Sweep:
    """Run a study (a file, a bundled name, or a mapping of a file's keys) and write its results.

    Finished cases stay in `output/cases`, so running it again computes only what is missing or has changed.
    `stream` replaces the study's key: whether variants are scored and costed as live streams, or as clips.
    """
    changes = {} if stream is None else {"stream": stream}
    if isinstance(study, Mapping):
        data = json.dumps({"version": 1, **study, **changes}, default=_as_text)
        study = make_study(Document("sweep", json.loads(data)))
    study = study if isinstance(study, Study) else load_study(study, changes)
    if stream not in (None, study.stream):
        raise FlowbssError("this study's variants are already costed.", "Set `stream` when you make it.")
    folder, store = Path(output), Path(output, "cases")
    if folder.is_file():
        raise FlowbssError(f"{folder} is a file.", "Name a folder.")
    names = [*STUDY_FILES, *(f"front-{name}.{form}" for name in study.measured for form in PLOTS)]
    with claimed(folder, STUDY, names, force=True) as claim:
        for name in () if force else claim.earlier:  # unasked, only what the store can make again is replaced
            if not store.is_dir() or claim.edited(name):
                raise already_there(folder, name)
        where = f"the cluster at {scheduler}" if scheduler else f"{cores(workers)} worker(s)"
        grid = f"{counted(len(study.variants), 'variant')} on {counted(len(study.scenes), 'scene')}"
        plan = f"{grid}, {counted(study.cases, 'case')}{' as live streams' if study.stream else ''}"
        logging.getLogger("flowbss").info(
            "%s: %s to run, on %s.", plan, f"{remaining(study, store):,}", where
        )
        run_study(study, store, workers, scheduler, progress)
        done = Sweep(study, folder, results.summarise(study, store))
        _write(done, claim.staged)
        claim.commit(claim.staged)
    return done


def _as_text(value: Any) -> str:
    """A function or a node class among the `metrics` is declared, unless it already is, and stands by its name."""
    if not callable(value):
        return str(value)
    if not any(known.source is value for known in METRICS.values()):
        metric(value)
    return name_of(value)


def _write(done: Sweep, folder: Path) -> None:
    _write_csv(folder / "results.csv", results.columns(done.study), done.rows())
    _write_csv(
        folder / "summary.csv",
        [key for key in done.summary[0] if key not in ("reasons", "harms")],
        done.summary,
    )
    STUDY.write(folder, done.as_dict())
    (folder / "report.html").write_text(done.report(), encoding="utf-8")
    (folder / "table.tex").write_text(done.table().latex(), encoding="utf-8")
    (folder / "table.md").write_text(done.table().markdown(), encoding="utf-8")
    for name in done.study.measured:
        for form in PLOTS:
            figure = front_plot(done.study, done.summary, name, spelled=form != "svg")
            plotting.save(figure, folder / f"front-{name}.{form}")
    if plotting.undrawable(done.study.name + done.study.device + "".join(e["variant"] for e in done.summary)):
        logging.getLogger("flowbss").warning(
            "The plots' font lacks letters of some names, so the PDF files give their codes. "
            "The SVG files and the page show the letters. %s",
            plotting.ADD_A_FONT,
        )


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(columns))
        file.writelines(csv_line(map(row.get, columns)) for row in rows)
