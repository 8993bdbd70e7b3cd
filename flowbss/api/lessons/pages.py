"""Running the lessons, and writing their pages."""

import gc
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from markupsafe import Markup

from ...files import staged_folder
from ...graph.run import Progress
from ...scenes import load_scene, render_scene, write_scene
from ...scenes.folder import SCENE_FILES
from ...signals import Real
from ...signals.metrics import METRICS
from ...study.live import SETTLING
from ...views import mathml, sounds, web
from ...views.forks import gathered
from ...views.sounds import Card
from ...views.table import Table
from ...views.units import percent, si
from ..records import LESSONS
from .course import COURSE, SCENES, Lesson
from .trial import Bench, Trial

WRITTEN = ["index.html", *(name for lesson in COURSE for name in (lesson.page, lesson.file))]
WRITTEN += [f"{scene}/{name}" for scene in SCENES for name in SCENE_FILES]


def write_pages(folder: Path, force: bool, report: Progress) -> None:
    """The scenes side by side. Only this process has the progress bar, and moves it by the scenes that it takes."""
    here = os.getpid()

    def write(number: int, name: str) -> None:
        def doing(what: str) -> None:
            if os.getpid() == here:
                report(what, number / len(SCENES))

        _write_lessons_of(name, staged, doing)
        gc.collect()  # a scene's runs hold hundreds of megabytes

    with staged_folder(folder, LESSONS, WRITTEN, force) as staged:
        gathered([partial(write, number, name) for number, name in enumerate(SCENES)])


def _write_lessons_of(scene: str, folder: Path, doing: Callable[[str], None]) -> None:
    doing("simulating a room")
    bench = Bench(render_scene(load_scene(*SCENES[scene])))
    (folder / scene).mkdir(exist_ok=True)
    write_scene(bench.scene, folder / scene)
    lessons = [(lesson, lesson.attempts(bench)) for lesson in COURSE if lesson.scene == scene]
    # One set of players serves all the pages of a scene, which have many sounds in common.
    heard = {k: v for _, trials in lessons for k, v in _sounds(trials, bench).items()}
    cards = {card.label: card for card in sounds.cards(heard, bench.scene.rate)}
    for lesson, trials in lessons:
        doing(lesson.title)
        (folder / lesson.file).write_text(lesson.text(), encoding="utf-8")
        (folder / lesson.page).write_text(_page(lesson, trials, bench, cards), encoding="utf-8")
    if scene == COURSE[0].scene:
        (folder / "index.html").write_text(_index(bench), encoding="utf-8")


def _index(bench: Bench) -> str:
    trial = bench.clip(COURSE[0].text())
    heard = {"What the phone records": bench.scene.mix[:, 0]}
    heard |= {f"Separated talker {n}": sound for n, sound in enumerate(trial.result.sources.T, 1)}
    cards = sounds.cards(heard, bench.scene.rate)
    return web.page("lessons/index.html", title="Lessons", course=COURSE, cards=cards, trial=trial)


def _fullest(trials: Mapping[str, Trial]) -> Trial:
    """The last, since the first may leave a talker out of its scores."""
    return list(trials.values())[-1]


def _sounds(trials: Mapping[str, Trial], bench: Bench) -> dict[str, Real]:
    """By their labels: the problem, the goal, and each run."""
    given = {
        f"Mixture: SDR {_fullest(trials).mixture['sdr']:.1f} dB": bench.scene.mix[:, 0],
        f"{bench.wanted} alone": bench.goal,
    }
    return given | {f"{trial.label}: SDR {trial.sdr:.1f} dB": trial.heard for trial in trials.values()}


def _page(lesson: Lesson, trials: Mapping[str, Trial], bench: Bench, cards: Mapping[str, Card]) -> str:
    number = COURSE.index(lesson) + 1
    figures, facts = lesson.evidence(trials, bench)
    mixture, alone, *results = (cards[label] for label in _sounds(trials, bench))
    return web.page(
        lesson.template,
        title=lesson.title,
        lesson=lesson,
        number=number,
        neighbours=(None, *COURSE, None)[number - 1 : number + 2 : 2],
        wanted=bench.wanted,
        given=[mixture, alone],
        results=results,
        scores=_scores(lesson, trials, bench.together),
        shown=[(caption, web.image(figure, caption)) for caption, figure in figures],
        answer=lesson.attempt(bench, lesson.answer),
        order=list(_fullest(trials).graph.nodes),
        equation=mathml.equation,
        db=Markup("{:.1f}&nbsp;dB").format,
        si=si,
        percent=percent,
        **trials,
        **facts,
    )


def _scores(lesson: Lesson, trials: Mapping[str, Trial], together: bool) -> Table:
    last = _fullest(trials)
    rows = [["Mixture", *map("{:.1f}".format, last.mixture.values()), "-"]]
    rows += [
        [t.label, *map("{:.1f}".format, t.scores.values()), si(t.cost.operations)] for t in trials.values()
    ]
    span = f", after the first {SETTLING} s" if lesson.streams else ""
    if together:
        span = f", after the first {last.graph.nodes['metrics'].model_dump()['settling']:g} s"
    note = (
        f"Scores are {'against the sum of' if together else 'means over'} the talkers of {lesson.scene}{span}, and higher is better. "
        f"Operations are for {last.cost.seconds:g} s of sound."
    )
    header = ["Run", *(f"{METRICS[name].label}, dB" for name in last.scores), "Operations"]
    return Table("", header, rows, "l".ljust(len(header), "r"), notes=[note])
