"""Scene folders: the mixture, each talker's image and the geometry."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from .. import documents
from ..arrays import Array, load_array
from ..cores import side_by_side
from ..errors import FlowbssError
from ..files import Record, opening, staged_folder
from .load import load_scene, overridden
from .render import Progress, Rendering, Sound, render_scene
from .scene import Scene

SCENE_FILES = ("mix.wav", "image_1.wav", "array.yaml")  # the least that a simulated scene has
BLOCK = 1 << 17  # values written at once. They stay in the cache, while libsndfile seeks each channel's peak


def _geometry(array: Array) -> str:
    return documents.dump(array.model_dump(mode="json", exclude_defaults=True))


def _truth(rendering: Rendering) -> str:
    return "".join(
        f"SPEAKER mix 1 {start:.3f} {end - start:.3f} <NA> <NA> {talker + 1} <NA> <NA>\n"
        for talker, start, end in rendering.turns
    )


def _simulated(folder: Path, record: dict[str, Any]) -> Iterator[str]:
    """Without a record, a scene is known by its geometry, to the letter, and by libsndfile's float header."""
    with suppress(FlowbssError):
        text = opening(folder / "array.yaml")
        sounds = (opening(folder / name)[:80] for name in SCENE_FILES[:2])
        if (
            text
            and all("PEAK" in header for header in sounds)
            and text == _geometry(load_array(folder / "array.yaml"))
        ):
            images = takewhile(lambda name: (folder / name).exists(), (f"image_{n}.wav" for n in count(1)))
            yield from ("mix.wav", *images, "array.yaml")


SCENE = Record(".scene.json", _simulated)


def write_scene(rendering: Rendering, folder: str | Path) -> None:
    """Write mix.wav, image_1.wav..., array.yaml, a conversation's truth.rttm and a loudspeaker's echo.wav into an existing folder."""
    import soundfile

    def write(named: tuple[str, Callable[[], Sound]]) -> None:
        sound = named[1]()
        with soundfile.SoundFile(
            Path(folder, f"{named[0]}.wav"), "w", rendering.rate, sound.shape[1], "FLOAT"
        ) as file:
            for block in np.array_split(sound, 1 + sound.size // BLOCK):
                file.write(block)

    sounds = {"mix": rendering.mix.view} | {f"image_{n}": make for n, make in enumerate(rendering.alone, 1)}
    if rendering.echo is not None:
        sounds["echo"] = rendering.echo.view
    try:
        list(side_by_side(write, sounds.items()))
        Path(folder, "array.yaml").write_text(_geometry(rendering.array), encoding="utf-8")
        if rendering.turns:
            Path(folder, "truth.rttm").write_text(_truth(rendering), encoding="utf-8")
    except (OSError, soundfile.LibsndfileError) as error:
        raise FlowbssError(
            f"cannot write the scene: {error}", "Check the folder and the free space."
        ) from None


def simulate(
    scene_or_name: Scene | str | Path,
    folder: str | Path,
    set: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Rendering:
    """Render a scene into a folder. An earlier scene there is replaced only with `force`."""
    if isinstance(scene_or_name, Scene):
        scene = overridden(documents.Document("the scene", scene_or_name.model_dump(mode="json")), set or {})
    else:
        scene = load_scene(scene_or_name, set)
    with staged_folder(Path(folder), SCENE, SCENE_FILES, force, scene.files()) as staged:
        rendering = render_scene(scene, progress)
        write_scene(rendering, staged)
    return rendering
