"""The kinds of input: one file, its consecutive parts, one mono file per microphone, or a scene folder."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..confinement import permitted
from ..errors import FlowbssError
from ..files import natural_order
from .decoding import open_file
from .keeping import kept
from .recording import MAX_CHANNELS, Reading, Recording
from .sound import Sound, as_channels, in_turn
from .truth import read_turns

MAX_PARTS = 10_000
SIZES = {"rate": "sample rate", "channels": "channel count", "samples": "length in samples"}


def open_recording(inputs: Sequence[str | Path], reading: Reading | None = None) -> Recording:
    """The recording that `inputs` name. Its samples stay on disk until they are asked for, and are decoded once."""
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(each) for each in inputs]
    if not paths:
        raise FlowbssError("no recording was given.", "Name an audio file, mono files or a scene folder.")
    reading = reading or Reading()
    opened = kept(_open([permitted(path) for path in paths], reading))
    return replace(
        opened, mics=reading.mics, playback=opened.playback if reading.playback is None else reading.playback
    )


def _open(paths: list[Path], reading: Reading) -> Recording:
    try:
        if reading.parts:
            return _parts(paths, reading)
        if len(paths) > 1:
            return _microphones(sorted(paths, key=natural_order), reading)
        return _scene(paths[0]) if paths[0].is_dir() else open_file(paths[0], reading)
    except OSError as error:
        raise FlowbssError(
            f"cannot read {error.filename or paths[0]}: {error.strerror}.", "Check the path."
        ) from None


def _microphones(paths: list[Path], reading: Reading) -> Recording:
    if len(paths) > MAX_CHANNELS:
        raise FlowbssError(
            f"{len(paths)} files are more than the limit of {MAX_CHANNELS} channels.",
            "Keep fewer microphones.",
        )
    tracks = [open_file(path, reading) for path in paths]
    first = tracks[0]
    _require_distinct(paths, "Name each microphone's file once.")
    for path, track in zip(paths, tracks, strict=True):
        if track.channels != 1:
            raise FlowbssError(
                f"{path} has {track.channels} channels, but several files are read as one microphone each.",
                "Give mono files only, or one recording at a time. For consecutive parts of one, add --parts.",
            )
        _require_alike(track, first, ["rate"], "Export all microphones of one take with the same rate.")
    lengths = tuple(track.samples for track in tracks)
    return Recording(
        f"{paths[0]} to {paths[-1].name}",
        first.rate,
        len(tracks),
        max(lengths),
        partial(as_channels, tracks),
        tuple(paths),
        notes=tuple(note for track in tracks for note in track.notes),
        lengths=lengths if len(set(lengths)) > 1 else (),
        timecodes={channel: track.timecodes[0] for channel, track in enumerate(tracks) if track.timecodes},
        slow=any(track.slow for track in tracks),
    )


def _parts(paths: list[Path], reading: Reading) -> Recording:
    """End to end in the order given, with the first one's timecode."""
    if len(paths) > MAX_PARTS:
        raise FlowbssError(
            f"{len(paths):,} parts are more than the limit of {MAX_PARTS:,}.", "Join some first."
        )
    if folders := [path for path in paths if path.is_dir()]:
        raise FlowbssError(
            f"{folders[0]} is a folder, but --parts takes files.", "Name the parts in their order."
        )
    _require_distinct(paths, "Name each part once.")
    parts = [open_file(path, reading) for path in paths]
    first = parts[0]
    for part in parts:
        _require_alike(part, first, ["rate", "channels"], "With --parts, give the parts of one take only.")
    samples = sum(part.samples for part in parts)
    whole = Sound(paths[0], first.rate, first.channels, samples, partial(in_turn, parts))
    return replace(
        first,
        name=f"{paths[0]} to {paths[-1].name}" if len(paths) > 1 else first.name,
        samples=samples,
        blocks=whole.blocks,
        paths=tuple(paths),
        notes=tuple(note for part in parts for note in part.notes),
        slow=any(part.slow for part in parts),
    )


def _require_distinct(paths: list[Path], fix: str) -> None:
    seen = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise FlowbssError(f"{path} is given twice.", fix)
        seen.add(real)


def _scene(folder: Path) -> Recording:
    if not permitted(folder / "mix.wav").exists():
        raise FlowbssError(
            f"{folder} is a folder without mix.wav, so it is not a scene.", "Name the audio files themselves."
        )
    mix = open_file(folder / "mix.wav")
    found = {path.name for path in folder.iterdir() if re.fullmatch(r"image_\d+\.wav", path.name, re.I)}
    paths = [folder / f"image_{number}.wav" for number in range(1, len(found) + 1)]
    for path in paths:
        if path.name not in found:
            raise FlowbssError(
                f"{path} is missing.", "Name the images image_1.wav, image_2.wav... with no gap."
            )
    images = tuple(open_file(path) for path in paths)
    for image in images:
        _require_alike(
            image, mix, SIZES, "An image is one talker alone at every microphone, as long as the mix."
        )
    if (
        images and (echo := permitted(folder / "echo.wav")).exists()
    ):  # it has a loudspeaker, whose channel comes last
        _require_alike(
            open_file(echo), mix, ["rate", "samples"], "It is the loudspeaker alone, as long as the mix."
        )
        mix = replace(mix, paths=(*mix.paths, echo), playback=mix.channels - 1)
    if (truth := permitted(folder / "truth.rttm")).exists():
        mix = replace(mix, paths=(*mix.paths, truth), turns=read_turns(truth, mix.samples / mix.rate))
    return replace(mix, paths=(*mix.paths, *paths), images=images)


def _require_alike(one: Recording, other: Recording, sizes: Iterable[str], fix: str) -> None:
    for size in sizes:
        if (mine := getattr(one, size)) != (theirs := getattr(other, size)):
            raise FlowbssError(
                f"the {SIZES[size]} is {mine} in {one.name}, but {theirs} in {other.name}.", fix
            )
