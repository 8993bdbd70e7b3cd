"""The demo: simulate a room with the bundled synthetic voices, then separate, score, cost and draw."""

from functools import partial
from pathlib import Path

from ..errors import FlowbssError, suggest
from ..files import staged_folder
from ..graph.run import Progress
from ..heap import spare_memory
from ..scenes import load_scene, render_scene, write_scene
from ..scenes.folder import SCENE, SCENE_FILES
from ..views.forks import begun
from .graph import load
from .records import RUN
from .result import Extras, Result

DEMOS = ("mobile", "dhma", "meeting", "speakerphone")  # each is the name of a graph and of a scene


def demo(name: str, folder: str | Path, force: bool = False, progress: Progress | None = None) -> Result:
    """Write the scene, the separated talkers, `run.json`, `graph.svg` and `report.html` into a folder."""
    if name not in DEMOS:
        raise FlowbssError(f"there is no demo called {name}.", suggest(name, DEMOS))
    report = progress or (lambda what, done: None)
    graph, described = load(name), load_scene(name)
    if "speaking" in graph.pipeline.outputs:  # it tells directions, if it knows the geometry
        graph = graph.set({"input.array": described.array})
    extras = Extras(report=True)
    with (  # two records, so that a later run may replace the talkers and keep the scene
        staged_folder(Path(folder), SCENE, SCENE_FILES, force) as room,
        staged_folder(Path(folder), RUN, [*extras.names, "graph.svg"], force) as staged,
    ):
        report("simulating the room", 0)
        scene = render_scene(described, lambda done: report("simulating the room", done / 2))
        if scene.mix.shape[1] > 2:
            spare_memory()  # or the gaps that the simulation left would stay through the run
        recording = scene.recording(f"The {name} demo, with synthetic voices")
        with begun(
            [partial(write_scene, scene, room), partial(graph.render, staged / "graph.svg")]
        ) as finish:
            result = graph.run_recording(recording, lambda what, done: report(what, (1 + done) / 2))
            finish()
        report("drawing the report", 0.95)
        result.write(staged, extras, name="mix.wav")
    return result
