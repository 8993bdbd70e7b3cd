"""Finding, reading and writing YAML files, the bundled ones included."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..confinement import named_path, permitted
from ..errors import FlowbssError, suggest
from .model import Document
from .parsing import parse

MAX_BYTES = 256 * 1024


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """A small file's content, refused beyond the limit."""
    try:
        with permitted(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise FlowbssError(f"{path}: {error.strerror}.", "Check the path.") from None
    if len(content) > limit:
        raise FlowbssError(f"{path} is larger than {limit // 1024} kB.", "Check that it is the right file.")
    return content


def read(path: Path) -> Document:
    """Read a YAML file that holds a mapping."""
    ours = path.is_relative_to(_bundle()) and ".." not in path.parts
    document = _bundled(path).copy() if ours else parse(read_bytes(path), str(path))
    if not isinstance(document.data, dict):
        raise document.refuse((), "the file holds no `key: value` pairs.", "Start it with `version: 1`.")
    return document


def dump(data: Mapping[str, Any]) -> str:
    """YAML text in the order given, with the innermost collections on one line."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 120
    yaml.dump(data, text)
    return text.getvalue()


@cache
def _bundled(path: Path) -> Document:
    return parse(read_bytes(path), path.name, trusted=True)


@cache
def _bundle() -> Path:
    return Path(str(files("flowbss_graphs")))


@cache
def bundled(kind: str) -> dict[str, Path]:
    """The bundled files of a kind (`graphs`, `profiles`, `arrays`, `scenes`...), by name."""
    folder = _bundle() if kind == "graphs" else _bundle() / kind
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def existing(name: str | Path, beside: Path = Path()) -> Path | None:
    """The file that a user's text names, if there is one. Not all text is a possible path."""
    path = named_path(name, beside)
    try:
        return path if path.is_file() else None
    except (OSError, ValueError):
        return None


def locate(name: str | Path, kind: str, beside: Path = Path()) -> Path:
    """The bundled file of that name, or else a path, which is relative to the folder `beside`."""
    known = bundled(kind)
    if str(name) in known:
        return known[str(name)]
    path = existing(name, beside)
    if not path:
        raise FlowbssError(
            f"{name} is neither a file nor among the bundled {kind}.", suggest(str(name), known)
        )
    return path
