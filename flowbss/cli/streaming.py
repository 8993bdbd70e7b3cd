"""The command for live sound."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import timedelta
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Exit, Option

from ..api.records import RUN
from ..api.streaming import events_to, pump, stream_to_files
from ..audio import Recording, open_recording
from ..audio.keeping import kept_beside
from ..audio.pipes import PipeReader, PipeWriter
from ..audio.writing import encoding_for, talker_files
from ..capture import on_one_clock
from ..errors import FlowbssError
from ..graph.run import Progress
from ..outputs.turns import RTTM
from ..signals import Real
from ..stream.live import Stream
from ..views.units import duration
from . import common, sound
from .common import notice, progress_bar
from .running import default_folder


def stream(
    graph: common.GraphName,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="As for run, or - for standard input.")],
    output: common.Folder = None,
    sources: Annotated[
        int | None, Option("--sources", help="The number of talkers. By default, as the graph says or finds.")
    ] = None,
    events: Annotated[
        Path | None,
        Option("--events", metavar="FILE", help="Write who starts and stops speaking, as lines of JSON."),
    ] = None,
    mics: sound.Mics = None,
    playback: sound.Playback = None,
    parts: sound.Parts = False,
    rate: sound.Rate = None,
    channels: sound.Channels = 2,
    encoding: sound.RawEncoding = "s16",
    bits: Annotated[
        int | None,
        Option(
            "--bits",
            help="Of the talkers: 16, 24, or 32 for floats. By default floats, or on a pipe as the input.",
        ),
    ] = None,
    settings: common.Settings = None,
    array: common.ArrayName = None,
    nodes: common.NodeFiles = None,
    force: common.Force = False,
) -> None:
    """Separate causally, relearning as it goes. With - and no -o, it writes a talker a channel to standard output."""
    opened = common.open_graph(graph, settings, nodes)
    reading, wanted = (
        sound.reading(mics, rate, channels, encoding, parts, playback),
        None if bits is None else encoding_for(bits),
    )
    if array:  # it may describe more microphones than those chosen
        opened = opened.set({"input.array": array, "input.microphones": reading.mics and len(reading.mics)})
    if sources is not None:
        opened = opened.set({"input.sources": sources})
    write = partial(stream_to_files, force=force, bits=bits or 32)

    def reporting(live: Stream, needed: Sequence[Path]) -> AbstractContextManager[None]:
        results = [output / name for name in (*talker_files(live.talkers), RTTM, RUN.name)] if output else []
        return events_to(live, events, force, [*needed, *results]) if events else nullcontext()

    _stop_gently()
    if inputs != [Path("-")]:
        recording, output = open_recording(inputs, reading), output or default_folder(inputs)
        with kept_beside(output):
            recording = on_one_clock(recording)
        live = opened.stream(recording.rate, recording.channels, recording.mics, recording.playback)
        needed = [*recording.paths, *opened.paths]
        with reporting(live, needed), progress_bar() as progress:
            record = write(
                live,
                _chunks(recording, live, progress),
                output,
                inputs=needed,
                notes=recording.notes,
                name=recording.name,
                timecode=recording.timecode(recording.microphones),
            )
    elif sys.stdin.isatty() or (not output and sys.stdout.isatty()):
        raise FlowbssError(
            "audio cannot be typed, or shown in a terminal.", "Use pipes on both sides, or -o DIR."
        )
    else:
        reader = PipeReader(cast(BufferedIOBase, sys.stdin.buffer), rate, channels, encoding)
        live = opened.stream(reader.format.rate, reader.format.channels, reading.mics, reading.playback)
        live.warm_up()
        with reporting(live, opened.paths), _shown(live, reader.chunks()) as chunks:
            if output:
                record = write(
                    live,
                    chunks,
                    output,
                    inputs=opened.paths,
                    notes=reader.notes,
                    live=True,
                    timecode=reader.format.timecode,
                )
            else:
                format = replace(
                    reader.format, channels=live.talkers, encoding=wanted or reader.format.encoding
                )
                try:
                    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as pipe:
                        record = pump(live, chunks, PipeWriter(pipe, format).write)
                except BrokenPipeError:  # the reader has had enough
                    return
                record["notes"] = [*reader.notes, *record["notes"]]
    for note in record["notes"]:
        notice(note)
    if output:
        seconds, delay = record["input"]["samples"] / live.rate, duration(live.delay / live.rate)
        count = len(record["sources"])
        wrote = f"Wrote {count} talker{'' if count == 1 else 's'} of {seconds:.1f} s in {record['folder']}, at an algorithmic delay of {delay}."
        if record["folder"] != str(output):
            wrote += f"\nIt was stopped early, so the earlier results in {output} are kept."
        common.show(wrote)
    if record["interrupted"]:
        raise Exit(130)


def _stop_gently() -> None:
    """A request to stop, or a closed terminal, ends the stream as Ctrl-C does."""
    stops = [signal.SIGINT, signal.SIGTERM]  # a job in the background starts with SIGINT ignored
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        stops.append(signal.SIGHUP)
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)


def _chunks(recording: Recording, live: Stream, progress: Progress | None) -> Iterator[Real]:
    for second, block in enumerate(recording.blocks(recording.rate)):
        if progress:
            progress(_who(live), second * recording.rate / recording.samples)
        yield block


@contextmanager
def _shown(live: Stream, chunks: Iterator[Real]) -> Iterator[Iterator[Real]]:
    """The same chunks, while a terminal shows who speaks."""
    if not sys.stderr.isatty():
        yield chunks
        return
    from rich.console import Console
    from rich.live import Live

    def passing(line: Live) -> Iterator[Real]:
        samples = 0
        for chunk in chunks:
            yield chunk
            samples += len(chunk)
            line.update(f"{timedelta(seconds=samples // live.rate)}  {_who(live)}")

    with Live(console=Console(stderr=True), transient=True, redirect_stdout=False) as line:
        yield passing(line)


def _who(live: Stream) -> str:
    talkers = [
        f"talker {talker + 1}" + ("" if azimuth is None else f" at {azimuth:.0f} degrees")
        for talker, azimuth in live.speaking.items()
    ]
    return ", ".join(talkers) or "nobody speaks"
