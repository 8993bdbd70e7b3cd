"""The scenes of a study: folders on disk, or scene files that a worker simulates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from .. import documents
from ..arrays import Array, load_array
from ..audio import Recording, open_recording
from ..errors import FlowbssError
from ..files import natural_order
from ..scenes import Scene, load_scene, render_scene
from . import fingerprints
from .format import MAX_CASES, MAX_SCENES, SceneEntry

LONE, TURNS, OVERLAP = "a lone talker", "conversations", "constant overlap"  # the kinds of scene


class Form(NamedTuple):
    """What a graph's cost on a scene depends on."""

    rate: int
    channels: int
    talkers: int


@dataclass(frozen=True)
class SceneRef:
    """`key` covers everything that the recording is made from. A scene that cannot be read has no `form`."""

    name: str
    source: Path | Scene
    key: str
    form: Form | None = None

    @property
    def kind(self) -> str:
        """A folder holds a conversation if it says who speaks when."""
        if self.form and self.form.talkers == 1:
            return LONE
        if isinstance(self.source, Path):
            return TURNS if (self.source / "truth.rttm").exists() else OVERLAP
        return TURNS if self.source.conversation or any(t.turns for t in self.source.talkers) else OVERLAP

    def open(self) -> tuple[Recording, Array | None]:
        """The recording with its images, and its geometry if that is known."""
        if isinstance(self.source, Scene):
            made = render_scene(self.source)
            return made.recording(self.name), made.array
        recording, geometry = open_recording([self.source]), self.source / "array.yaml"
        if not recording.images:
            raise FlowbssError(f"{self.name} has no image_1.wav, so it cannot be scored.")
        return replace(recording, name=self.name), load_array(geometry) if geometry.exists() else None


def scene_list(
    entries: Sequence[SceneEntry | Mapping[str, Any] | str | Path],
    folder: Path = Path(),
    speech: str | None = None,
    most: int = MAX_SCENES,
) -> list[SceneRef]:
    """Each entry names a scene folder, a folder of them, a bundled scene or a scene file."""
    found: list[tuple[str, Path | SceneEntry, int | None]] = []
    for given in entries:
        entry = SceneEntry.model_validate({"scene": str(given)} if isinstance(given, str | Path) else given)
        path = folder / Path(entry.scene).expanduser()
        if _is_folder(entry, path):
            found += [(each.name, each, None) for each in _scene_folders(path.resolve())]
        else:
            name = entry.name or Path(entry.scene).name.removesuffix(".yaml")
            seeds = range(entry.seeds) if isinstance(entry.seeds, int) else entry.seeds
            found += [(f"{name}-{seed}", entry, seed) for seed in seeds] if seeds else [(name, entry, None)]
        if len(found) > min(most, MAX_SCENES):
            message = f"the study passes the limit of {MAX_SCENES:,} scenes or {MAX_CASES:,} cases."
            raise FlowbssError(message, "Use fewer scenes or variants.")
    times, scenes = Counter(name for name, _, _ in found), {}
    for name, source, seed in found:
        name = f"{source.parent.name}/{name}" if times[name] > 1 and isinstance(source, Path) else name
        if name in scenes:
            raise FlowbssError(
                f"two scenes are called {name}.", "Give each entry a `name`, and no seed twice."
            )
        scenes[name] = (
            _on_disk(name, source)
            if isinstance(source, Path)
            else _simulated(name, source, seed, folder, speech)
        )
    return list(scenes.values())


def _is_folder(entry: SceneEntry, path: Path) -> bool:
    simulated = bool(entry.seeds or entry.set)
    if path.is_dir() and simulated and entry.scene not in documents.bundled("scenes"):
        raise FlowbssError(
            f"{entry.scene} is a folder, which takes no seeds or settings.", "Name a scene file."
        )
    return path.is_dir() and not simulated


def _scene_folders(path: Path) -> list[Path]:
    folders = [path] if (path / "mix.wav").exists() else [mix.parent for mix in path.glob("*/mix.wav")]
    if not folders:
        raise FlowbssError(f"{path} holds no scene folder.", "A scene folder has mix.wav and image_1.wav...")
    return sorted(folders, key=natural_order)


def _on_disk(name: str, folder: Path) -> SceneRef:
    files = sorted(
        [
            folder / "mix.wav",
            *folder.glob("image_*"),
            *folder.glob("echo.wav"),
            *folder.glob("array.yaml"),
            *folder.glob("truth.rttm"),
        ]
    )
    key = fingerprints.digest([path.name for path in files], fingerprints.of_files(files))
    try:
        mix = open_recording([folder])
    except (FlowbssError, OSError):  # its cases fail, with the reason
        return SceneRef(name, folder, key)
    return SceneRef(
        name, folder, key, Form(mix.rate, len(mix.microphones), len(list(folder.glob("image_*"))))
    )


def _simulated(name: str, entry: SceneEntry, seed: int | None, folder: Path, speech: str | None) -> SceneRef:
    settings = ({"speech": speech} if speech else {}) | entry.set | ({} if seed is None else {"seed": seed})
    scene = load_scene(documents.locate(entry.scene, "scenes", folder), settings, folder)
    key = fingerprints.digest(scene.model_dump(), fingerprints.of_files(scene.files()))
    form = Form(scene.sample_rate, len(load_array(scene.array).positions), len(scene.talkers))
    return SceneRef(name, scene, key, form)
