"""A stream from a source of chunks to files or a pipe."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ..audio.timecode import Timecode
from ..audio.writing import TalkerWriter, on_disk, talker_files
from ..errors import FlowbssError
from ..files import checksum, claimed, listing
from ..outputs.turns import RTTM, Levels, rttm
from ..signals import Real
from ..stream.live import Stream
from .records import RUN


def _record(
    stream: Stream,
    samples: int | None,
    interrupted: bool,
    notes: Sequence[str],
    timecode: Timecode | None = None,
) -> dict[str, Any]:
    return {
        "version": 1,
        "input": {"rate": stream.rate, "channels": stream.channels, "samples": samples},
        "timecode": timecode and timecode.as_dict(stream.rate),
        "sources": talker_files(stream.talkers),
        "reference_mics": stream.reference_mics,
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
    return _record(stream, samples, interrupted, stream.notes)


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
    with the `folder` that holds them.

    `live` sound cannot be had again, so it is written in plain sight and kept whatever happens. By default,
    sound is live unless `inputs` name its files. Only a stream that reaches its end replaces earlier results:
    until then it is in a folder `unfinished-1`... beside them. `notes` may grow while the chunks are read.
    """
    output, inputs = Path(output), list(inputs)
    live = not inputs if live is None else live
    with claimed(output, RUN, [*talker_files(stream.talkers), RTTM], force, inputs) as claim:
        kept = _unfinished(output) if claim.earlier else output
        writer = TalkerWriter(
            kept if live else claim.staged, stream.rate, stream.talkers, None, bits, timecode=timecode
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
    levels = Levels(stream.rate, stream.talkers)

    def write(block: Real) -> None:
        writer.write(block)
        levels.add(block.T)

    with writer:
        record = pump(stream, chunks, write)
    with on_disk(writer.folder):
        (writer.folder / RTTM).write_text(rttm(levels.turns(), name), encoding="utf-8")
    notes = [*notes, *record["notes"], *writer.notes]
    return _record(stream, writer.written, record["interrupted"], notes, writer.timecode)


def _capture(
    stream: Stream, chunks: Iterable[Real], writer: TalkerWriter, notes: Sequence[str], name: str
) -> dict[str, Any]:
    """The record comes first, since a kill or a full disk may leave no chance to write it later."""
    folder, files = writer.folder, {"files": dict.fromkeys([*talker_files(stream.talkers), RTTM])}
    RUN.write(folder, _record(stream, None, True, notes, writer.timecode) | files)
    try:
        return _write(stream, chunks, writer, notes, name)
    except Exception as error:
        with suppress(OSError, FlowbssError):
            if writer.written:
                record = _record(stream, writer.written, True, [*notes, *stream.notes], writer.timecode)
                RUN.write(folder, record | files)
            else:
                for path in (*writer.paths, folder / RUN.name):
                    path.unlink(missing_ok=True)
                folder.rmdir()
        if writer.written and isinstance(error, FlowbssError):
            kept = f"The first {writer.written / stream.rate:.1f} s are kept in {folder}."
            raise FlowbssError(f"{error.message} {kept}", error.fix) from None
        raise
