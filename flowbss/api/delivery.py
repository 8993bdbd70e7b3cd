"""The files of a run: first the sound and the turns, and then what may fail without harm to them."""

import logging
import platform
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..audio.timecode import Timecode
from ..audio.writing import BACKGROUND, TalkerWriter, encoding_for, talker_files
from ..chip.measurement import Measurement
from ..cores import pipelined
from ..documents import dump
from ..files import LateInterrupt
from ..outputs.spool import Spool
from ..outputs.turns import RTTM, rttm
from ..signals import Real
from ..stream.finishing import Finishing
from .optional import Failures
from .records import RUN

if TYPE_CHECKING:
    from .result import Result


@dataclass(frozen=True)
class Extras:
    """What to write besides the sound, `talkers.rttm` and `run.json`, and the form of the sound."""

    filters: bool = False  # filters.npz
    graph: bool = False  # graph.yaml
    report: bool = False  # report.html
    save: tuple[str, ...] = ()  # NODE.npz for each
    bits: int = 32  # floats; or 16 or 24, for integers
    all_mics: bool = False  # a channel for each live microphone
    measured: Measurement | None = None  # for the report to show

    def __post_init__(self) -> None:
        encoding_for(self.bits)

    @property
    def names(self) -> list[str]:
        """The files that a run is sure to write."""
        asked = {"filters.npz": self.filters, "graph.yaml": self.graph, "report.html": self.report}
        return [
            *talker_files(1),
            BACKGROUND,
            RTTM,
            *filter(asked.get, asked),
            *(f"{name}.npz" for name in self.save),
        ]


def deliver(
    result: "Result",
    finishing: Finishing,
    in_memory: bool,
    page: Callable[[Spool | None], str],
    folder: Path,
    extras: Extras,
    name: str,
) -> list[str]:
    """`Result.write`. `page` makes the report. Where the talkers are not `in_memory`, it is given them on disk."""
    samples, channels = result.job.recording.samples, len(result.job.live) if extras.all_mics else 1
    sizes = result.rate, len(result.reference_mics), samples, extras.bits, channels
    with Spool(folder, samples) if extras.report and not in_memory else nullcontext() as spool:
        with TalkerWriter(folder, *sizes, background=True, timecode=_timecode(result)) as talkers:
            # One block is written while the next is finished.
            parts = _parts(result, finishing, in_memory, extras.all_mics)
            deque(pipelined([partial(_write, talkers, spool)], parts), maxlen=0)
        (folder / RTTM).write_text(rttm(result.turns, name or result.job.recording.name), encoding="utf-8")
        failures = Failures(folder)
        metrics = failures.value("The scores", lambda: result.metrics)
        costs = failures.value("The costs", lambda: result.cost.as_dict())
        _write_extras(result, extras, partial(page, spool), failures)
    result.failures, notes = failures.messages, [*talkers.notes, *failures.messages]
    of_files = {"notes": [*result.notes, *notes], "gain": talkers.gain, "failures": result.failures}
    RUN.write(folder, record_of(result, metrics, costs) | of_files)
    if failures.interrupted:
        logging.getLogger("flowbss").warning("\n".join(failures.messages))
        raise LateInterrupt
    return notes


def _write(talkers: TalkerWriter, spool: Spool | None, part: tuple[Real, Real]) -> tuple[Real, Real]:
    finished, written = part
    talkers.write(written.T)
    if spool:
        spool.write(finished.T)
    return part


def _write_extras(result: "Result", extras: Extras, page: Callable[[], str], failures: Failures) -> None:
    def save(node: str, path: Path) -> None:
        np.savez(path, **result[node].stored())

    if extras.filters:
        failures.file("filters.npz", lambda path: np.savez(path, **result.filters()))
    if extras.graph:
        failures.file(
            "graph.yaml", lambda path: path.write_text(dump(result.job.pipeline.as_dict()), "utf-8")
        )
    if extras.report:
        failures.file("report.html", lambda path: path.write_text(page(), "utf-8"))
    for node in extras.save:
        failures.file(f"{node}.npz", partial(save, node))


def _timecode(result: "Result") -> Timecode | None:
    return result.job.recording.timecode(result.live_mics)


def _parts(
    result: "Result", finishing: Finishing, in_memory: bool, all_mics: bool
) -> Iterator[tuple[Real, Real]]:
    """Blocks of the talkers (talker, sample), and of all that is written, where the background has the DC offset."""
    if in_memory and not all_mics:
        yield result.sources.T, np.vstack([result.sources.T, result.background])
        return
    offset = result.job.offset[result.job.live if all_mics else result.reference_mics[:1], None].astype(
        np.float32
    )
    wires = [result.job.pipeline.output, finishing.wire("all_mics" if all_mics else "background")]
    for talkers, others in finishing.blocks(wires):
        written = others.copy() if all_mics else np.vstack([talkers, others[:1]])
        written[-len(offset) :] += offset
        yield talkers, written


def record_of(
    result: "Result", metrics: dict[str, Any] | None, costs: dict[str, Any] | None
) -> dict[str, Any]:
    """What `run.json` holds, but for what is known only of the files."""
    recording, timecode = result.job.recording, _timecode(result)
    packages = {name: version(name) for name in ("flowbss", "numpy", "scipy", "numba")}
    return {
        "version": 1,
        "input": {key: getattr(recording, key) for key in ("name", "rate", "channels", "samples")},
        "timecode": timecode and timecode.as_dict(result.rate),
        "sources": talker_files(len(result.reference_mics)),
        "reference_mics": result.reference_mics,
        "live_mics": result.live_mics,
        "playback": recording.playback,
        "choice": result.reason or None,
        "notes": result.notes,
        "metrics": metrics,
        "costs": costs,
        "learning_passes": result.long.passes if result.long else 1,
        "timings": {**result.job.deciding, **result.trace.seconds},
        "memory": result.trace.bytes,
        "graph": result.job.pipeline.as_dict(),
        "versions": {"python": platform.python_version(), **packages},
    }
