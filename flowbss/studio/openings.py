"""What a new tab begins with: a graph and its sound, or a lesson's exercise."""

from functools import partial
from pathlib import Path

from ..api.lessons.course import COURSE, SCENES, Lesson
from ..audio import open_recording
from ..errors import FlowbssError
from ..files import staged_file
from ..scenes import load_scene, render_scene, write_scene
from ..views import web
from .draft import Draft
from .kept import STORE, Budget, Kept, within
from .room import Room, check_size

LESSONS = {str(number): lesson for number, lesson in enumerate(COURSE, 1)}


def of_graph(folder: Path, graph: str, sound: Path | None = None) -> Kept:
    """A graph with faults opens, so that they can be mended. One that cannot be read at all does not."""
    draft = Draft.start(graph, folder)
    if draft.graph is None:
        fault = draft.faults[0]
        raise FlowbssError(f"{fault.place or f'{graph}:{fault.line}'}: {fault.message}", fault.fix)
    begin = partial(Kept, version=1, text=draft.text, begun=draft.text)
    if sound is None:
        return begin(opened=graph, source=Room.for_graph(draft.graph).as_dict())
    source = within(folder, sound).resolve().relative_to(folder)
    if source.suffix.lower() in (".yaml", ".yml"):
        Room.load(sound)
    else:
        recording = open_recording([sound])
        check_size(str(sound), recording.samples / recording.rate, recording.samples * recording.channels)
    return begin(opened=f"{graph} on {source}", source=source)


def of_lesson(folder: Path, number: str) -> Kept:
    """The lesson's starting graph, on the very scene that its page scores."""
    if number not in LESSONS:
        raise FlowbssError(f"there is no lesson {number}.", f"Choose from 1 to {len(LESSONS)}.")
    lesson = LESSONS[number]
    return Kept(
        version=1,
        opened=f"lesson {number}",
        text=lesson.text(),
        begun=lesson.text(),
        source=_scene(folder, lesson),
        budget=Budget(load=lesson.load, stream=lesson.streams),
        task=web.block_text(lesson.template, "exercise", lesson=lesson),
    )


def _scene(folder: Path, lesson: Lesson) -> Path:
    """Simulated on first use."""
    name = Path(STORE, lesson.scene)
    if not within(folder, name).exists():
        with staged_file(folder / name) as staged:
            staged.mkdir()
            write_scene(render_scene(load_scene(*SCENES[lesson.scene])), staged)
    return name
