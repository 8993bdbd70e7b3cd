"""The three kinds of input: one file, one mono file per microphone, or a scene folder."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import FlowbssError
from ..files import natural_order
from .decoding import open_file
from .recording import MAX_CHANNELS, Reading, Recording
from .sound import side_by_side
from .truth import read_turns

SIZES = {"rate": "sample rate", "channels": "channel count", "samples": "length in samples"}


def open_recording(inputs: Sequence[str | Path], reading: Reading | None = None) -> Recording:
    """The recording that `inputs` name. Its samples stay on disk until they are asked for."""
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(each) for each in inputs]
    if not paths:
        raise FlowbssError("no recording was given.", "Name an audio file, mono files or a scene folder.")
    reading = reading or Reading()
    return replace(_open(paths, reading), mics=reading.mics)


def _open(paths: list[Path], reading: Reading) -> Recording:
    if len(paths) > 1:
        return _microphones(sorted(paths, key=natural_order), reading)
    try:
        return _scene(paths[0]) if paths[0].is_dir() else open_file(paths[0], reading)
    except OSError as error:
        raise FlowbssError(f"cannot read {paths[0]}: {error.strerror}.", "Check the path.") from None


def _microphones(paths: list[Path], reading: Reading) -> Recording:
    if len(paths) > MAX_CHANNELS:
        raise FlowbssError(
            f"{len(paths)} files are more than the limit of {MAX_CHANNELS} channels.",
            "Keep fewer microphones.",
        )
    tracks = [open_file(path, reading) for path in paths]
    first, seen = tracks[0], set()
    for path, track in zip(paths, tracks, strict=True):
        if path.resolve() in seen:
            raise FlowbssError(f"{path} is given twice.", "Name each microphone's file once.")
        seen.add(path.resolve())
        if track.channels != 1:
            raise FlowbssError(
                f"{path} has {track.channels} channels, but several files are read as one microphone each.",
                "Give mono files only, or one recording at a time.",
            )
        _require_alike(track, first, ["rate"], "Export all microphones of one take with the same rate.")
    lengths = tuple(track.samples for track in tracks)
    return Recording(
        f"{paths[0]} to {paths[-1].name}",
        first.rate,
        len(tracks),
        max(lengths),
        partial(side_by_side, tracks),
        tuple(paths),
        notes=tuple(note for track in tracks for note in track.notes),
        lengths=lengths if len(set(lengths)) > 1 else (),
        timecodes={channel: track.timecodes[0] for channel, track in enumerate(tracks) if track.timecodes},
    )


def _scene(folder: Path) -> Recording:
    if not (folder / "mix.wav").exists():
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
    if (truth := folder / "truth.rttm").exists():
        mix = replace(mix, paths=(*mix.paths, truth), turns=read_turns(truth, mix.samples / mix.rate))
    return replace(mix, paths=(*mix.paths, *paths), images=images)


def _require_alike(one: Recording, other: Recording, sizes: Iterable[str], fix: str) -> None:
    for size in sizes:
        if (mine := getattr(one, size)) != (theirs := getattr(other, size)):
            raise FlowbssError(
                f"the {SIZES[size]} is {mine} in {one.name}, but {theirs} in {other.name}.", fix
            )
