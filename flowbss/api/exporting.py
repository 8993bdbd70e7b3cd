"""A graph's C in a folder, with test vectors."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..chip.speech import mixture
from ..export import Program, translate
from ..files import Record, claimed
from ..graph.pipeline import Pipeline
from ..graph.probe import noise_talkers, nominal_context
from ..scenes import load_scene, render_scene
from ..selftest import check_files
from ..signals import Real
from ..stream.live import Stream
from .naming import check_name

EXPORT = Record(".export.json", lambda folder, record: ())
VECTORS = ("input.f32", "expected.f32")
SECONDS = 6  # of the test vectors: a store fills, and then a few passes replace its frames

# Users make these their own. All other files must match the graph, and each other.
STARTING_POINTS = ("main.c", "check.c", "Makefile", "CMakeLists.txt", "README.md")


def write_c(pipeline: Pipeline, folder: Path, force: bool, name: str) -> Program:
    """No edit is lost: a starting point stays as the user left it, and any other edited file is renamed."""
    check_name(name)
    program = translate(pipeline, name=name)
    with claimed(folder, EXPORT, [*program.files, *VECTORS], force) as claim:
        contents = {file: text.encode() for file, text in program.files.items()} | _test_files(
            pipeline, program
        )
        kept = [file for file in STARTING_POINTS if file in claim.earlier and claim.edited(file)]
        notes = []
        for file in kept:
            beside = f"{file}.new" if f"{file}.new" in claim.earlier else claim.vacant(f"{file}.new")
            contents[beside] = contents.pop(file)
            notes.append(f"Kept {file}, which you edited. This export's version is {beside}.")
        replaced = [file for file in contents if file in claim.earlier and claim.edited(file)]
        renamed = {file: claim.vacant(f"{file}.edited") for file in replaced}
        notes += [f"Wrote {file} anew. The one that you edited is now {to}." for file, to in renamed.items()]
        for file, content in contents.items():
            (claim.staged / file).parent.mkdir(exist_ok=True)
            (claim.staged / file).write_bytes(content)
        claim.commit(claim.staged, kept, renamed)
    return replace(program, notes=tuple(notes))


def _test_files(pipeline: Pipeline, program: Program) -> dict[str, bytes]:
    playback = program.microphones if program.channels > program.microphones else None
    heard, stream = (
        _test_sound(pipeline, program),
        Stream(pipeline, program.rate, program.channels, None, playback),
    )
    talkers = np.concatenate([stream.process(heard), stream.flush()])[stream.delay :]
    vectors = {file: x.astype("<f4").tobytes() for file, x in zip(VECTORS, (heard, talkers), strict=True)}
    return vectors | {f"nodes/{file}": content for file, content in check_files(program, heard).items()}


def _test_sound(pipeline: Pipeline, program: Program) -> Real:
    """Synthetic voices at a phone, or with a loudspeaker's echo. For more microphones, bursts of noise."""
    if program.channels > program.microphones:
        return mixture(
            SECONDS * program.rate, program.rate, program.microphones, program.talkers, playback=True
        )
    if program.microphones == 2:
        return render_scene(load_scene("mobile", {"seconds": SECONDS, "sample_rate": program.rate})).mix
    return np.asarray(0.05 * noise_talkers(nominal_context(pipeline), SECONDS * program.rate, False).data.T)
