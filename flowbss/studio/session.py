"""One tab's work, and the only way in which the page writes files."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from textwrap import shorten
from urllib.parse import urlencode

from ..documents.library import bundled
from ..errors import FlowbssError, printable
from ..files import natural_order, staged_file
from .draft import Draft, History
from .kept import Budget, Kept, Store, Try, within
from .openings import LESSONS
from .room import Room
from .worker import Runner

__all__ = ["MAX_UPLOAD", "SOUNDS", "Budget", "Exists", "Link", "Session", "Try"]

MAX_UPLOAD = 200_000_000  # bytes: a quarter of an hour of 16-bit stereo at 48 kHz, with room to spare
SOUNDS = (
    ".wav",
    ".flac",
    ".ogg",
    ".opus",
    ".mp3",
    ".m4a",
    ".aac",
    ".aif",
    ".aiff",
    ".caf",
    ".w64",
    ".mp4",
    ".mov",
    ".webm",
)
OFFERED = 20  # kept drafts in the menu
TITLE = 60  # characters of a draft's new lines, by which the menu tells it from others
# One visible name, with nothing that a file system reads as a path or a device, and within every system's length.
PLAIN_NAME = re.compile(r'(?!\.|(con|prn|aux|nul|com\d|lpt\d)\.)[^\x00-\x1f\x7f/\\:*?"<>|]+', re.IGNORECASE)
LONGEST_NAME = 200  # bytes


class Exists(FlowbssError):
    """Saving would replace a file, and the user has not been asked."""


@dataclass(frozen=True)
class Link:
    title: str
    address: str


class Session:
    """Each loading of the page has its own name and file, so a duplicated tab goes its own way."""

    def __init__(self, folder: Path, kept: Kept, node_files: Sequence[Path] = (), notice: str = "") -> None:
        self.folder, self.notice, self.task = folder, notice, kept.task
        self.tab, self._store, self._kept = secrets.token_hex(8), Store(folder), kept
        self.history = History(Draft(kept.text, folder))
        try:
            self.source = (
                folder / kept.source if isinstance(kept.source, Path) else Room.from_dict(kept.source)
            )
        except FlowbssError as error:  # the draft is worth more than its room
            self.source, self.notice = Room.load("mobile"), f"This is a new room, since {error.message}"
        self.budget, self.tries, self.pinned = kept.budget, list(kept.tries), kept.pinned
        self.runner = Runner(folder, list(node_files))

    def keep(self) -> None:
        source = (
            self.source.as_dict() if isinstance(self.source, Room) else self.source.relative_to(self.folder)
        )
        now = {"text": self.history.now.text, "source": source, "budget": self.budget}
        self._kept = self._kept.model_copy(update=now | {"tries": list(self.tries), "pinned": self.pinned})
        self._store.write(self.tab, self._kept)

    def close(self) -> None:
        self.runner.close()

    def save_as(self, name: str, overwrite: bool = False) -> Path:
        name = name.strip()
        path = self._path(name if name.lower().endswith((".yaml", ".yml")) or not name else f"{name}.yaml")
        text = self.history.now.text_for(path)
        if path.exists() and not overwrite:
            raise Exists(f"{path.name} is already there.", "Replace it, or choose another name.")
        with staged_file(path) as staged:
            staged.write_text(text, encoding="utf-8")
        return path

    def upload(self, name: str, content: bytes) -> Path:
        """Puts a recording in the folder. If another file has its name, it is numbered."""
        path = self._path(name)
        if path.suffix.lower() not in SOUNDS:
            raise FlowbssError(f"{name} is not a recording.", f"Choose one of {', '.join(SOUNDS)}.")
        if len(content) > MAX_UPLOAD:
            raise FlowbssError(f"{name} is over {MAX_UPLOAD // 10**6} MB.", f"Copy it to {self.folder}.")
        for each in chain([path], (self._path(f"{path.stem}-{n}{path.suffix}") for n in count(2))):
            if not each.exists():
                with staged_file(each) as staged:
                    staged.write_bytes(content)
                break
            if each.is_file() and each.stat().st_size == len(content) and each.read_bytes() == content:
                break
        return each

    def recordings(self) -> list[Path]:
        """The folder's sound files and scene folders."""
        return [p for p in self._entries() if p.suffix.lower() in SOUNDS or (p / "mix.wav").is_file()]

    def graphs(self) -> list[Link]:
        own = [path.name for path in self._entries() if path.suffix in (".yaml", ".yml")]
        return [Link(name, "?" + urlencode({"graph": name})) for name in (*own, *bundled("graphs"))]

    def lessons(self) -> list[Link]:
        return [Link(f"{number}. {lesson.title}", f"?lesson={number}") for number, lesson in LESSONS.items()]

    def earlier(self) -> list[Link]:
        """Other drafts that are kept in this folder, the last changed first."""
        seen, links = [(self._kept.text, self._kept.source)], list[Link]()
        for tab in self._store.tabs():
            if (
                len(links) < OFFERED
                and (kept := self._store.read(tab))
                and (kept.text, kept.source) not in seen
            ):
                seen.append((kept.text, kept.source))
                changed = datetime.fromtimestamp(self._store.path(tab).stat().st_mtime)
                begun = set(kept.begun.splitlines())
                lines = [line for line in kept.text.splitlines() if line not in begun]
                title = f"{kept.opened}, {changed:%d %b %H:%M}  {printable(shorten(' '.join(lines), TITLE))}"
                links.append(Link(title.strip(), "?" + urlencode({"tab": tab})))
        return links

    def _entries(self) -> list[Path]:
        inside = (path for path in self.folder.glob("[!.]*") if path.resolve().is_relative_to(self.folder))
        return sorted(inside, key=natural_order)

    def _path(self, name: str) -> Path:
        if not PLAIN_NAME.fullmatch(name) or len(name.encode(errors="replace")) > LONGEST_NAME:
            raise FlowbssError(
                f"{name[:LONGEST_NAME]!r} cannot be the name of a file here.",
                "Give a short name with no folder, such as my-graph.yaml.",
            )
        return within(self.folder, name)
