"""The command for live sound."""

import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Exit, Option

from ..api.streaming import pump, stream_to_files
from ..audio import Recording, open_recording
from ..audio.pipes import PipeReader, PipeWriter
from ..audio.writing import encoding_for
from ..capture import on_one_clock
from ..errors import FlowbssError
from ..graph.run import Progress
from ..signals import Real
from ..views.units import duration
from . import common, sound
from .common import notice, progress_bar
from .running import default_folder


def stream(
    graph: common.GraphName,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="As for run, or - for standard input.")],
    output: common.Folder = None,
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
    write = partial(stream_to_files, force=force, bits=bits or 32)
    _stop_gently()
    if inputs != [Path("-")]:
        recording, output = on_one_clock(open_recording(inputs, reading)), output or default_folder(inputs)
        live = opened.stream(recording.rate, recording.channels, recording.mics, recording.playback)
        with progress_bar() as progress:
            needed = [*recording.paths, *opened.paths]
            record = write(
                live,
                _chunks(recording, progress),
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
        if output:
            record = write(
                live,
                reader.chunks(),
                output,
                inputs=opened.paths,
                notes=reader.notes,
                live=True,
                timecode=reader.format.timecode,
            )
        else:
            format = replace(reader.format, channels=live.talkers, encoding=wanted or reader.format.encoding)
            try:
                with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as pipe:
                    record = pump(live, reader.chunks(), PipeWriter(pipe, format).write)
            except BrokenPipeError:  # the reader has had enough
                return
            record["notes"] = [*reader.notes, *record["notes"]]
    for note in record["notes"]:
        notice(note)
    if output:
        seconds, delay = record["input"]["samples"] / live.rate, duration(live.delay / live.rate)
        wrote = f"Wrote {live.talkers} talkers of {seconds:.1f} s in {record['folder']}, at an algorithmic delay of {delay}."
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


def _chunks(recording: Recording, progress: Progress | None) -> Iterator[Real]:
    for second, block in enumerate(recording.blocks(recording.rate)):
        if progress:
            progress("streaming", second * recording.rate / recording.samples)
        yield block
