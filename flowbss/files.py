"""Writing results so that they appear whole or not at all, and nothing else is ever lost.

The rule for a folder: a command replaces only the files that an earlier run's own record lists. Any other
file is the user's, whatever its name.
"""

import json
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .cores import side_by_side
from .errors import FlowbssError

Listing = dict[str, str | None]  # each file's checksum by name; None where it is not known

ELSEWHERE = "Choose another folder with -o"
BLOCK = 1 << 20  # bytes

drafting = ContextVar[Path | None]("drafting", default=None)  # the folder that this run has claimed


class LateInterrupt(KeyboardInterrupt):
    """Ctrl-C came when only extras were left to make. The staged folder is whole without them, and is delivered."""


@dataclass(frozen=True)
class Record:
    """The JSON file in which one kind of result lists its files, under the key `files`.

    flowbss 0.1 made no such list. `recognise` names what it wrote, given the folder and the record's content.
    """

    name: str
    recognise: Callable[[Path, dict[str, Any]], Iterable[str]]

    def read(self, folder: Path) -> dict[str, Any]:
        """Empty if there is none, or if the file of that name is something else."""
        with suppress(OSError, ValueError, RecursionError):
            content = json.loads((folder / self.name).read_bytes())
            if isinstance(content, dict) and content.get("version") == 1:
                return content
        return {}

    def write(self, folder: Path, content: dict[str, Any]) -> None:
        with staged_file(folder / self.name) as staged:
            staged.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    def files(self, folder: Path) -> Listing:
        """What the earlier run wrote and is still there. A record has no say outside its own folder."""
        content = self.read(folder)
        if isinstance(content.get("files"), dict):
            listed = content["files"] | {self.name: None}
        else:
            listed = dict.fromkeys(self.recognise(folder, content))
        root = folder.resolve()
        return {
            name: mark
            for name, mark in listed.items()
            if os.path.isfile(folder / name) and (folder / name).parent.resolve().is_relative_to(root)  # noqa: PTH113
        }


class Claim:
    """A folder that one run may write its kind of result in, and the hidden `staged` folder to draft it in."""

    def __init__(self, folder: Path, record: Record, inputs: Iterable[Path], scratch: Path) -> None:
        self.folder, self.record, self.staged, self._aside = folder, record, scratch / "new", scratch / "old"
        self.earlier, self._inputs = record.files(folder), {path.resolve(): path for path in inputs}

    def check(self, names: Iterable[str]) -> None:
        """Refuse names that would land on an input, or on anything that the earlier run did not write."""
        for name in (*names, self.record.name):
            path = self.folder / name
            if given := self._inputs.get(path.resolve()):
                raise FlowbssError(f"the results would replace the input {given}.", f"{ELSEWHERE}.")
            if os.path.lexists(path) and name not in self.earlier:
                raise FlowbssError(
                    f"{path} is in the way, and no earlier run's record lists it.",
                    f"{ELSEWHERE}, or move that file: even --force replaces only earlier results.",
                )

    def edited(self, name: str) -> bool:
        return self.earlier[name] not in (None, checksum(self.folder / name))

    def vacant(self, name: str) -> str:
        """This name, or else the first of `name.2`, `name.3` and so on that nothing in the folder has."""
        names = chain([name], (f"{name}.{number}" for number in count(2)))
        return next(each for each in names if not os.path.lexists(self.folder / each))

    def commit(self, source: Path, kept: Collection[str] = (), renamed: Mapping[str, str] = {}) -> None:
        """Put the files of `source` in place of the earlier ones, or change nothing.

        An earlier file with no successor goes too, unless it was edited or is an input: it is then the user's.
        Edited files that are `kept` stay listed, so that the next run knows them too. Those that are `renamed`
        make way for their successors.
        """
        made = listing(source, self.record)
        listed = made | {name: self.earlier[name] for name in kept}
        self.record.write(source, {"version": 1, **self.record.read(source), "files": listed})
        self.check(made)
        leaving = [
            name
            for name in sorted(self.earlier, key=lambda name: name == self.record.name)
            if name in made or not (self.edited(name) or (self.folder / name).resolve() in self._inputs)
        ]
        # A record is the last to go and the first to come, so a kill leaves no file that none lists.
        moves = [
            (
                self.folder / name,
                self.folder / renamed[name] if name in renamed else self._aside / str(number),
            )
            for number, name in enumerate(leaving)
        ]
        moves += [(source / name, self.folder / name) for name in (self.record.name, *made)]
        with ExitStack() as undo:
            for old, new in moves:
                new.parent.mkdir(parents=True, exist_ok=True)
                undo.callback(old.replace(new).replace, old)
            undo.pop_all()


@contextmanager
def claimed(
    folder: Path, record: Record, names: Iterable[str], force: bool, inputs: Iterable[Path] = ()
) -> Iterator[Claim]:
    """Keep other runs out of `folder`, and refuse before any work if `names` cannot be written there."""
    scratch = folder / f".flowbss-{record.name}"
    with _made(folder), _locked(folder / f"{scratch.name}.lock"):
        shutil.rmtree(scratch, ignore_errors=True)  # the draft of a run that was killed
        claim = Claim(folder, record, inputs, scratch)
        claim.check(names)
        if claim.earlier and not force:
            raise already_there(folder, next(iter(claim.earlier)))
        before = drafting.set(folder)
        try:
            claim.staged.mkdir(parents=True)
            yield claim
        finally:
            drafting.reset(before)
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def staged_folder(
    folder: Path, record: Record, names: Iterable[str], force: bool, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """A temporary folder whose files move into `folder`, and are listed in its record, if the block succeeds.

    `names` are those known beforehand. Whatever else gets written is held to the same rule at the end.
    """
    with claimed(folder, record, names, force, inputs) as claim:
        try:
            yield claim.staged
        except LateInterrupt:
            claim.commit(claim.staged)
            raise
        claim.commit(claim.staged)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` if the block succeeds."""
    if path.is_dir():
        raise FlowbssError(f"{path} is a folder.", "Name a file.")
    with _made(path.parent):
        with _writing_in(path.parent):
            scratch = TemporaryDirectory(prefix=".flowbss-", dir=path.parent)
        with scratch as hidden:
            yield Path(hidden, path.name)
            Path(hidden, path.name).replace(path)


def already_there(folder: Path, name: str) -> FlowbssError:
    return FlowbssError(
        f"{folder} already holds results ({name}).", f"{ELSEWHERE}, or pass --force to replace them."
    )


def listing(folder: Path, record: Record) -> Listing:
    """Every file in a folder but its record."""
    paths = sorted((path for path in folder.rglob("*") if path.is_file()), key=natural_order)
    paths = [path for path in paths if path != folder / record.name]
    names = (path.relative_to(folder).as_posix() for path in paths)
    return dict(zip(names, side_by_side(checksum, paths), strict=True))


def checksum(path: Path) -> str:
    """CRC-32: it tells an edited file from the one that was written, at the speed of the disk."""
    value = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            value = zlib.crc32(block, value)
    return f"{value:08x}"


def opening(path: Path) -> str:
    """The start of a file as text, by which to recognise it. Empty if there is no such file."""
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        return file.read(BLOCK)
    return ""


def natural_order(path: Path | str) -> list[str | int]:
    """A sort key that puts `mic2` before `mic10`."""
    return [int(part) if part.isdecimal() else part.casefold() for part in re.split(r"(\d+)", str(path))]


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FlowbssError(f"cannot write in {folder}: {error.strerror}.", "Choose another folder.") from None


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder and its parents, and remove again those that stay empty."""
    made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    try:
        with _writing_in(folder):
            folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for parent in made:
                parent.rmdir()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system holds the lock, so it ends with the process, however that ends."""
    with _writing_in(path.parent):
        file = path.open("ab")
    with file:
        try:
            _lock(file.fileno())
            ours = os.path.samestat(os.fstat(file.fileno()), path.stat())  # not one just given up and removed
        except (BlockingIOError, PermissionError, FileNotFoundError):
            ours = False
        except OSError:  # some network disks have no locks
            ours = True
        if not ours:
            raise FlowbssError(f"another run is writing in {path.parent}.", f"{ELSEWHERE}, or wait for it.")
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
