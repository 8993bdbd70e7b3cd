"""Reading a scene file, with overrides."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from .. import documents
from ..confinement import OutsideError, named_path
from ..documents import Document, Keys
from ..errors import FlowbssError
from .check import check
from .scene import Scene
from .speech import bundled_voices


def load_scene(
    name_or_path: str | Path, set: Mapping[str, Any] | None = None, beside: Path = Path()
) -> Scene:
    """A bundled scene or a file. `set` changes it by dotted paths, such as `talkers.0.direction`.

    Paths in the file are relative to the file, and paths in `set` to the folder `beside`.
    """
    path = documents.locate(name_or_path, "scenes")
    document = documents.read(path)
    _anchor_paths(document.data, path.parent)
    return overridden(document, set or {}, beside)


def overridden(document: Document, changes: Mapping[str, Any], beside: Path = Path()) -> Scene:
    """The checked scene that a document describes after these changes."""
    for dotted, value in changes.items():
        _assign(document, dotted, deepcopy(value))
    _anchor_paths(document.data, beside)
    scene = document.validate(Scene)
    check(scene, document)
    return scene


def _assign(document: Document, dotted: str, value: Any) -> None:
    parent, parts = document.data, dotted.split(".")
    keys: Keys = ()
    for depth, part in enumerate(parts, 1):
        key: str | int = part
        if isinstance(parent, list):
            if part not in map(str, range(len(parent))):
                message = f"--set {dotted}: {'.'.join(parts[: depth - 1])} has no item {part}."
                raise FlowbssError(message, f"Count from 0 to {len(parent) - 1}.")
            key = int(part)
        elif not isinstance(parent, dict):
            raise FlowbssError(f"--set {dotted}: {parts[depth - 2]} is a single value.", "Set it as a whole.")
        elif parent.get(part) is None:
            parent[part] = {}
            document.places[*keys, key] = f"--set {dotted}"
        keys = (*keys, key)
        if depth == len(parts):
            parent[key] = list(value) if isinstance(value, tuple) else value
        parent = parent[key]
    document.places = {at: place for at, place in document.places.items() if at[: len(keys)] != keys}
    document.places[keys] = f"--set {dotted}"


def _listed(data: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = data.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list | tuple) else []


def _anchor_paths(data: dict[str, Any], folder: Path) -> None:
    """Make paths absolute, so that the scene means the same in any working folder."""
    talkers = _listed(data, "talkers")
    talkers += [data["loudspeaker"]] if isinstance(data.get("loudspeaker"), dict) else []
    slots = [(data, "array"), (data, "speech")]
    slots += [(talker, key) for talker in talkers for key in ("voice", "response")]
    slots += [(move, "response") for talker in talkers for move in _listed(talker, "moves")]
    bundled = {"array": documents.bundled("arrays"), "voice": bundled_voices()}
    for owner, key in slots:
        value = owner.get(key)
        is_name = isinstance(value, str | Path | int) and not isinstance(value, bool) and value != ""
        if is_name and value not in bundled.get(key, ()):
            try:
                owner[key] = str(named_path(str(value), folder).resolve())
                Path(owner[key]).exists()  # raises for a name that the system cannot hold
            except OutsideError as error:
                raise OutsideError(f"{key}: {error.message}") from None
            except (OSError, RuntimeError, ValueError) as error:
                raise FlowbssError(f"{key}: {str(value)[:80]} is not a usable path.", "Check it.") from error
