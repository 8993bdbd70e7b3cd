"""The dissertation's experiments on quality, run as bundled studies."""

from dataclasses import dataclass
from pathlib import Path

from ...errors import FlowbssError
from ...graph.run import Progress
from ...scenes import Scene
from ...scenes.speech import draw
from ..design import Study, load_study
from ..results import rows
from ..running import run_study, stretch
from ..workers import cores
from .quality_cases import Cases
from .quality_claims import Claim, array_claims, coherence_claims, criterion_claims, mobile_claims
from .quality_runs import Coherences, Criterion, coherences, criteria
from .quality_tables import Scored, quality_tables

# Each study, and the stretch of the progress bar that it fills.
STUDIES = {"mobile-bins": (0.0, 0.1), "mobile-endfire": (0.1, 0.15), "dhma-bins": (0.15, 0.9)}
VOICES = 12  # the talkers around the array


@dataclass(frozen=True)
class Findings:
    """`speech` says in words who the talkers are."""

    speech: str
    cases: Cases
    criteria: dict[str, Criterion]
    coherences: Coherences

    @property
    def tables(self) -> list[Scored]:
        return quality_tables(self.cases)

    @property
    def claims(self) -> list[Claim]:
        return [
            *criterion_claims(self.criteria),
            *mobile_claims(self.cases),
            *coherence_claims(self.coherences),
            *array_claims(self.cases),
        ]


def measure_quality(
    store: Path, speech: str | Path | None, workers: int | None, progress: Progress | None
) -> Findings:
    """Run the cases that `store` does not hold yet, and then the single runs."""
    workers, report = cores(workers), progress or (lambda what, done: None)
    changes = {} if speech is None else {"speech": _speech_folder(Path(speech))}
    studies = [load_study(name, changes) for name in STUDIES]
    for study, (start, end) in zip(studies, STUDIES.values(), strict=True):
        run_study(study, store, workers, progress=stretch(report, study.name, start, end))
    cases = Cases(
        [row for study in studies for row in rows(study, store)],
        {
            (variant.graph, variant.settings.get("selector.bins")): variant.cost["operations"]
            for study in studies
            for variant in study.variants
        },
    )
    report("directions and coherence", end)
    voices = "the bundled synthetic voices" if speech is None else f"the speech in {speech}"
    anechoic, array = _scenes(studies, "anechoic"), _scenes(studies, "array")
    return Findings(voices, cases, criteria(anechoic), coherences(array[0]))


def _speech_folder(path: Path) -> str:
    """Checked here, so that a message names the user's folder and not a bundled study."""
    folder = path.expanduser().resolve()
    if not folder.is_dir():
        raise FlowbssError(f"{path} is not a folder.", f"Name one with {VOICES} or more files of speech.")
    draw(str(folder), VOICES, set(), 0)
    return str(folder)


def _scenes(studies: list[Study], room: str) -> list[Scene]:
    sources = (scene.source for study in studies for scene in study.scenes if scene.name.startswith(room))
    return [source for source in sources if isinstance(source, Scene)]
