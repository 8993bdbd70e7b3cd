"""What a tab holds, as a file in the studio's folder, so that a reload or a restart loses no edit."""

import logging
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from pydantic.dataclasses import dataclass

from ..errors import FlowbssError
from ..files import staged_file

STORE = ".flowbss-studio"


@dataclass(frozen=True)
class Budget:
    profile: str | None = None  # by default the graph's
    load: float = 1.0
    stream: bool = False


@dataclass(frozen=True)
class Try:
    text: str
    quality: float | None
    load: float | None


class Kept(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1]
    opened: str  # what the tab began with, in the words of the command
    text: str
    begun: str = ""  # the text that it began with, by which a file that has changed since is known
    source: dict[str, Any] | Path  # a room in the scene format, or a path from the folder, which may move
    budget: Budget = Budget()
    tries: list[Try] = []
    pinned: Try | None = None
    task: str = ""


def within(folder: Path, name: str | Path) -> Path:
    """The path of that name, which must not lead out of the folder, through links either."""
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise FlowbssError(
            f"{name} leads outside {folder}, where the studio was started.",
            "Copy it there, or start the studio in a folder that holds it.",
        )
    return folder / name


class Store:
    """A file for each tab. One that cannot be read is passed over, and left as it is."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, tab: str) -> Path:
        return within(self.folder, f"{STORE}/{tab}.json")

    def write(self, tab: str, kept: Kept) -> None:
        with staged_file(self.path(tab)) as staged:
            staged.write_text(kept.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def read(self, tab: str) -> Kept | None:
        try:
            return Kept.model_validate_json(self.path(tab).read_bytes())
        except (OSError, ValueError):
            return None

    def tabs(self) -> list[str]:
        """The last changed comes first."""
        paths = [path for path in within(self.folder, STORE).glob("*.json") if path.is_file()]
        return [path.stem for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)]

    def tidy(self) -> None:
        """Each reload leaves a copy. Of equal files, only the newest stays."""
        seen = set()
        for tab in self.tabs():
            if (kept := self.read(tab)) is None:
                logging.getLogger("flowbss").warning(
                    "%s/%s.json is damaged or from a newer flowbss, and is left as it is.", STORE, tab
                )
            elif (content := kept.model_dump_json()) in seen:
                self.path(tab).unlink(missing_ok=True)
            else:
                seen.add(content)
