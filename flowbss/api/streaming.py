"""A stream from a source of chunks to files or a pipe."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from ..audio.timecode import Timecode
from ..audio.writing import TalkerWriter, on_disk, talker_files
from ..errors import FlowbssError
from ..files import checksum, claimed, listing
from ..outputs.turns import RTTM, rttm, within
from ..signals import Real
from ..signals.turns import Event
from ..stream.live import Stream
from .records import RUN


def _record(
    stream: Stream,
    samples: int | None,
    interrupted: bool,
    notes: Sequence[str],
    writer: TalkerWriter | None = None,
) -> dict[str, Any]:
    timecode, files = (writer.timecode, writer.used) if writer else (None, stream.talkers)
    return {
        "version": 1,
        "input": {"rate": stream.rate, "channels": stream.channels, "samples": samples},
        "timecode": timecode and timecode.as_dict(stream.rate),
        "sources": talker_files(files),
        "reference_mics": stream.reference_mics[:files],
        "delay_samples": stream.delay,
        "interrupted": interrupted,
        "notes": list(dict.fromkeys(notes)),
        "learning_passes": stream.passes,
        "timings": stream.timings,
        "graph": stream.pipeline.as_dict(),
    }


def pump(stream: Stream, chunks: Iterable[Real], write: Callable[[Real], None]) -> dict[str, Any]:
    """Write the talkers aligned with the input and as long as it, and return the record of the run.

    Ctrl-C ends it early, with what has been written left whole.
    """
    early, samples, interrupted = stream.delay, 0, False
    try:
        for chunk in chunks:
            talkers = stream.process(chunk)
            write(talkers[early:])
            early, samples = max(0, early - len(talkers)), samples + len(talkers)
        write(stream.flush()[early:])
    except KeyboardInterrupt:
        interrupted = True
        stream.close()
    return _record(stream, samples, interrupted, stream.notes)


@contextmanager
def events_to(stream: Stream, path: Path, force: bool = False, others: Iterable[Path] = ()) -> Iterator[None]:
    """Write each start and end of a turn as it happens, as a line of JSON. Talkers count from 1, like their files.

    `others` are the files that the run reads and writes. `path` may be a named pipe.
    """
    if path.resolve() in {other.resolve() for other in others}:
        raise FlowbssError(f"the events would replace {path}, which the stream needs.", "Name another file.")
    if path.is_file() and path.stat().st_size and not force:
        raise FlowbssError(
            f"{path} exists.", "Name another file for the events, or pass --force to replace it."
        )
    with on_disk(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("wb", buffering=0)

    def write(event: Event) -> None:
        line = event._replace(time=round(event.time, 3), talker=event.talker + 1)._asdict()
        with (
            on_disk(path.parent),
            suppress(BrokenPipeError),
        ):  # a reader that leaves must not end the recording
            file.write(f"{json.dumps(line)}\n".encode())

    with file:
        stream.on_event = write
        yield


def stream_to_files(
    stream: Stream,
    chunks: Iterable[Real],
    output: str | Path,
    force: bool = False,
    inputs: Iterable[Path] = (),
    bits: int = 32,
    notes: Sequence[str] = (),
    live: bool | None = None,
    name: str = "stream",
    timecode: Timecode | None = None,
) -> dict[str, Any]:
    """Write `source_1.wav`..., `talkers.rttm` for the recording `name`, and `run.json`, and return that record
    with the `folder` that holds them. A graph that enrols its talkers leaves no file for an unused output.

    `live` sound cannot be had again, so it is written in plain sight and kept whatever happens. By default,
    sound is live unless `inputs` name its files. Only a stream that reaches its end replaces earlier results:
    until then it is in a folder `unfinished-1`... beside them. `notes` may grow while the chunks are read.
    """
    output, inputs = Path(output), list(inputs)
    live = not inputs if live is None else live
    with claimed(output, RUN, [*talker_files(stream.talkers), RTTM], force, inputs) as claim:
        kept = _unfinished(output) if claim.earlier else output
        spare = stream.runner.says_who and not stream.pipeline.input.sources
        writer = TalkerWriter(
            kept if live else claim.staged,
            stream.rate,
            stream.talkers,
            None,
            bits,
            timecode=timecode,
            spare=spare,
        )
        record = (_capture if live else _write)(stream, chunks, writer, notes, name)
        folder = kept if record["interrupted"] else output
        if writer.folder == folder:
            marks = {file: checksum(folder / file) for file in (*record["sources"], RTTM)}
            RUN.write(folder, record | {"files": marks})
        elif folder == output:
            RUN.write(writer.folder, record)
            claim.commit(writer.folder)
            if live:
                kept.rmdir()
        else:
            RUN.write(writer.folder, record | {"files": listing(writer.folder, RUN)})
            writer.folder.rename(folder)
    return RUN.read(folder) | {"folder": str(folder)}


def _unfinished(output: Path) -> Path:
    return next(path for n in count(1) if not (path := output / f"unfinished-{n}").exists())


def _write(
    stream: Stream, chunks: Iterable[Real], writer: TalkerWriter, notes: Sequence[str], name: str
) -> dict[str, Any]:
    with writer:
        record = pump(stream, chunks, writer.write)
    turns = within(stream.turns, writer.written / stream.rate)
    with on_disk(writer.folder):
        (writer.folder / RTTM).write_text(rttm(turns, name), encoding="utf-8")
    notes = [*notes, *record["notes"], *writer.notes]
    return _record(stream, writer.written, record["interrupted"], notes, writer)


def _capture(
    stream: Stream, chunks: Iterable[Real], writer: TalkerWriter, notes: Sequence[str], name: str
) -> dict[str, Any]:
    """The record comes first, since a kill or a full disk may leave no chance to write it later."""
    folder, files = writer.folder, {"files": dict.fromkeys([*talker_files(stream.talkers), RTTM])}
    RUN.write(folder, _record(stream, None, True, notes, writer) | files)
    try:
        return _write(stream, chunks, writer, notes, name)
    except Exception as error:
        with suppress(OSError, FlowbssError):
            if writer.written:
                record = _record(stream, writer.written, True, [*notes, *stream.notes], writer)
                RUN.write(folder, record | files)
            else:
                for path in (*writer.paths, folder / RUN.name):
                    path.unlink(missing_ok=True)
                folder.rmdir()
        if writer.written and isinstance(error, FlowbssError):
            kept = f"The first {writer.written / stream.rate:.1f} s are kept in {folder}."
            raise FlowbssError(f"{error.message} {kept}", error.fix) from None
        raise
