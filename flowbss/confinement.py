"""Keeping what is read to one folder, for graphs and scenes that come from a page.

The rule: once its links are followed, a path must lie in the folder or be one of flowbss's own files. Whatever
opens a file that a user named, or asks whether it is there, calls `permitted` first. A refusal is the same
whether or not the file exists, and never says where a link leads.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from .errors import FlowbssError

_folders: list[Path] = []  # of the blocks that are open, in any thread. The latest holds
_own: set[Path] = set()


class OutsideError(FlowbssError):
    def __init__(
        self,
        message: str = "that path leads outside the folder that the studio was started in.",
        fix: str = "Copy the file into that folder.",
    ) -> None:
        super().__init__(message, fix)


@contextmanager
def confined(folder: Path) -> Iterator[None]:
    """Confine every thread of this process for the length of a block."""
    _folders.append(folder := folder.resolve())
    try:
        yield
    finally:
        _folders.remove(folder)


def trusted(path: Path) -> Path:
    """Count a file or folder that no graph or scene chose, such as a model's cached copy, as flowbss's own."""
    _own.add(Path(os.path.realpath(path)))
    return path


def is_permitted(path: Path) -> bool:
    if not (latest := _folders[-1:]):
        return True
    roots = (*latest, Path(str(files("flowbss_graphs"))).resolve(), *_own)
    # A way out and back in, by `..`, would tell which folders there are outside.
    turns = [each.parent for each in (path, *path.parents) if each.name == ".."]
    try:
        real = [Path(os.path.realpath(each)) for each in (path, *turns)]
        # At a loop of links, `realpath` gives up and leaves the rest of the path as it is.
        settled = all(Path(os.path.realpath(each)) == each for each in real)
    except (OSError, ValueError):
        return False
    return settled and all(any(each.is_relative_to(root) for root in roots) for each in real)


def permitted(path: Path) -> Path:
    if not is_permitted(path):
        raise OutsideError
    return path


def named_path(name: str | Path, beside: Path = Path()) -> Path:
    """The permitted path that a user's text means, with `~` for their home."""
    first = next(iter(Path(name).parts), "")
    if first.startswith("~") and first != "~" and _folders:
        raise OutsideError  # or the answer would tell which users there are
    return permitted(beside / os.path.expanduser(name))  # noqa: PTH111, since Path's own raises for an unknown user
