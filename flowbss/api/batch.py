"""`separate` on files: one recording, or each in a folder."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..audio import Reading, Recording, open_recording
from ..errors import FlowbssError
from ..files import natural_order, staged_folder
from ..graph.run import Progress
from ..registry import node_type
from ..signals import Context
from .graph import reading_with
from .records import RUN
from .result import Extras, Result
from .separation import choose_for

SOUND = "wav bwf rf64 w64 flac ogg oga opus mp3 aif aiff aifc sph caf au aac ac3 wma wv m4a m4b mka"
VIDEO = "mp4 m4v mov webm mkv avi 3gp mts"
RAW = "raw pcm"  # recordings only if their rate is given
SCENE_SOUND = re.compile(r"mix\.wav|image_\d+\.wav", re.IGNORECASE)
NAMED = 20  # of the entries left out; more are only counted


@dataclass(frozen=True)
class Request:
    """All that decides a recording's results, but the recording."""

    sources: int | None
    extras: Extras
    settings: Mapping[str, Any]
    reading: Reading
    model: str | Path | None = field(default=None, repr=False)  # where it lies changes no result

    def key(self, recording: Recording) -> str:
        """Changes with the request, and with the content of the recording's files."""
        from ..study import fingerprints

        return fingerprints.digest(repr(self), fingerprints.of_files(recording.paths))

    def run(
        self, recording: Recording, output: Path, force: bool, progress: Progress | None = None, key: str = ""
    ) -> Result:
        with staged_folder(output, RUN, self.extras.names, force, recording.paths) as folder:
            result = choose_for(
                recording, self.sources, self.settings, self.extras.filters, progress, self.model
            ).run_into(folder, self.extras, progress)
            if key:
                RUN.write(folder, RUN.read(folder) | {"request": key})
        return result


def separate_files(
    inputs: Sequence[str | Path],
    output: str | Path,
    sources: int | None = None,
    force: bool = False,
    extras: Extras | None = None,
    progress: Progress | None = None,
    set: Mapping[str, Any] | None = None,
    mics: Sequence[int] | None = None,
    reading: Reading | None = None,
    parts: bool = False,
    model: str | Path | None = None,
    playback: int | None = None,
) -> Result:
    """Separate one recording (a file, mono files, a scene folder, or consecutive `parts`) and write the results."""
    request = Request(
        sources, extras or Extras(), dict(set or {}), reading_with(reading, mics, parts, playback)
    )
    if model:  # a wrong file is refused before any work
        request = replace(request, model=_settled(model))
    recording = open_recording(inputs, request.reading)
    first = Path(inputs if isinstance(inputs, str | Path) else inputs[0])
    if first.is_dir() and (others := [path.name for path in _beside_mix(first)]):
        note = f"{first} is one scene, so these recordings in it were left out: {_some(others)}."
        recording = replace(recording, notes=(*recording.notes, note))
    return request.run(recording, Path(output), force, progress)


def is_batch(inputs: Sequence[Path]) -> bool:
    """A folder is one scene if it holds `mix.wav` with its images, or with no other recording."""
    if len(inputs) > 1 or not (folder := inputs[0]).is_dir():
        return False
    return not _is_scene(folder) or bool(_beside_mix(folder) and not (folder / "image_1.wav").exists())


@dataclass(frozen=True)
class Outcome:
    """One recording of a folder: its `run.json`, or why it failed. `skipped` if an earlier run had done it."""

    name: str
    output: str
    record: dict[str, Any] | None = None
    error: str | None = None
    skipped: bool = False


def separate_folder(
    folder: str | Path,
    output: str | Path,
    sources: int | None = None,
    force: bool = False,
    extras: Extras | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    set: Mapping[str, Any] | None = None,
    mics: Sequence[int] | None = None,
    reading: Reading | None = None,
    model: str | Path | None = None,
    playback: int | None = None,
) -> Iterator[Outcome]:
    """Separate each audio file and scene folder in a folder into its own folder, going on past bad ones.

    Those that an earlier call finished in the same way are skipped. What is left out is logged as a warning.
    """
    from ..study.workers import cores, run_all

    request = Request(
        sources, extras or Extras(), dict(set or {}), reading_with(reading, mics, playback=playback)
    )
    jobs, left_out = recordings(Path(folder), Path(output), request.reading)
    if left_out:
        logging.getLogger("flowbss").warning("Left out of %s: %s.", folder, _some(left_out))
    attempt = partial(_attempt, replace(request, model=_settled(model)), force)
    if min(cores(workers), len(jobs)) == 1 and not scheduler:  # a lone recording fills the cores itself
        yield from map(attempt, jobs)
        return
    for (path, into), outcome in run_all(attempt, jobs, cores(workers), scheduler):
        yield outcome or Outcome(path.name, str(into), error="Its worker died, perhaps out of memory.")


def _settled(model: str | Path | None) -> str | None:
    """The model as a batch's workers are to name it, so that none of them waits for it or says that it is missing."""
    named = str(model) if model else None
    choice = node_type("choice.model").model_validate({"model": named}).run(Context(16_000, 2))
    for note in choice.notes:
        logging.getLogger("flowbss").warning(note)
    if choice.name == "fallback":
        return "none"
    return named and str(Path(named).expanduser().absolute())


def recordings(folder: Path, output: Path, reading: Reading) -> tuple[list[tuple[Path, Path]], list[str]]:
    """Each recording with the folder for its results, and the names of all that is left out."""
    entries = [path for path in _entries(folder) if path.resolve() != output.resolve()]
    paths = [path for path in entries if _is_recording(path, raw=reading.rate is not None)]
    if not paths:
        raise FlowbssError(f"{folder} holds no audio file and no scene folder.", "Check the path.")
    left_out = [
        path.name + ("/" if path.is_dir() else "") for path in {*entries} - {*paths} if not RUN.files(path)
    ]
    left_out += [
        f"{path.name}/{other.name}" for path in paths if path.is_dir() for other in _beside_mix(path)
    ]
    # A file gives up its suffix only if no other recording could go by what remains.
    wanted = Counter(name for path in paths for name in {path.stem.casefold(), path.name.casefold()})
    names = [
        path.stem if path.is_file() and wanted[path.stem.casefold()] == 1 else path.name for path in paths
    ]
    jobs = [
        (folder.resolve() / path.name, output.resolve() / name)
        for path, name in zip(paths, names, strict=True)
    ]
    return jobs, sorted(left_out, key=natural_order)


def _entries(folder: Path) -> list[Path]:
    """All but what is hidden, or is a run's result."""
    results = RUN.files(folder)
    paths = (path for path in folder.iterdir() if not path.name.startswith(".") and path.name not in results)
    return sorted(paths, key=natural_order)


def _is_scene(path: Path) -> bool:
    return (path / "mix.wav").is_file()


def _is_recording(path: Path, raw: bool = False) -> bool:
    suffixes = f"{SOUND} {VIDEO} {RAW if raw else ''}".split()
    return _is_scene(path) or (path.suffix[1:].lower() in suffixes and path.is_file())


def _beside_mix(folder: Path) -> list[Path]:
    echo = "echo.wav" if (folder / "image_1.wav").exists() else ""
    return [
        path
        for path in _entries(folder)
        if _is_recording(path) and not SCENE_SOUND.fullmatch(path.name) and path.name != echo
    ]


def _some(names: Sequence[str]) -> str:
    named = ", ".join(names[:NAMED])
    return f"{named} and {len(names) - NAMED:,} more" if len(names) > NAMED else named


def _named_within(folder: Path, recording: Recording) -> Recording:
    """Workers need absolute paths, but a recording goes by its name in the batch."""
    name, *notes = (text.replace(f"{folder}{os.sep}", "") for text in (recording.name, *recording.notes))
    return replace(recording, name=name, notes=tuple(notes))


def _attempt(request: Request, force: bool, job: tuple[Path, Path]) -> Outcome:
    path, output = job
    try:
        recording, earlier = (
            _named_within(path.parent, open_recording([path], request.reading)),
            RUN.read(output),
        )
        key = request.key(recording)
        done = not force and earlier.get("request") == key and RUN.files(output).keys() >= {*earlier["files"]}
        retry = done and bool(earlier.get("failures"))
        if retry or not done:
            request.run(recording, output, force or retry, key=key)
        return Outcome(path.name, str(output), RUN.read(output), skipped=done and not retry)
    except (FlowbssError, OSError, MemoryError) as error:
        return Outcome(
            path.name, str(output), error=str(error).replace(str(path), path.name) or "Out of memory."
        )
