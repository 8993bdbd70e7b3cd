"""What a run gives back."""

import logging
import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..audio import Recording
from ..audio.timecode import Timecode
from ..audio.writing import BACKGROUND, TalkerWriter, encoding_for, talker_files
from ..capture import Microphones
from ..chip.measurement import Measurement
from ..cost.estimate import Estimate
from ..documents import dump
from ..errors import FlowbssError, suggest
from ..files import staged_folder
from ..graph.costing import estimate, untimed
from ..graph.execute import Trace
from ..graph.pipeline import INPUT
from ..graph.run import Job, heard, output_of
from ..outputs.judging import liveliest, opinion
from ..outputs.muting import long_pauses, muted
from ..outputs.parts import parts
from ..outputs.spool import Spool
from ..outputs.turns import RTTM, Levels, rttm, within
from ..signals import Demixing, Images, Real, Scores, Separator, Spectra
from ..signals.diarization import diarization_error
from ..signals.turns import Turn, Turns
from ..stream.long import LongRun, run_long
from .blocks import Read, clip_blocks, completed, long_blocks
from .optional import Failures
from .records import RUN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..views.run_view import RunView

NOT_IN_MEMORY = "a long recording's talkers went straight to their files."
CHANGING_FILTERS = "a long recording is relearned as it goes, so it has no single set of filters."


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


class Result:
    """`sources` is (sample, talker), at the input's rate and level, and aligned with it.

    `reference_mics` gives the channel, counted from 0, that each talker is heard at. `result["selector"]`
    is the output of a node, and `result["permuter.directions"]` one of several. Of a long recording, only
    the small values of the last learning pass are kept. `failures` says what could not be written besides the
    sound, and why.
    """

    def __init__(
        self,
        job: Job,
        trace: Trace,
        long: LongRun | None = None,
        sources: Real | Spool | None = None,
        mute: bool = False,
    ) -> None:
        self.job, self.trace, self.long = job, trace, long
        if long:
            self.reference_mics = [int(job.live[mic]) for mic in long.references]
        else:
            output = heard(job, trace)
            sources, self.reference_mics = output.data.T, list(output.references)
            self._passed = (
                output.data - output_of(job.pipeline, trace).data if job.microphones.alone else None
            )
        self.rate, self.notes, self.reason = job.recording.rate, list(trace.notes), ""
        self._sources = None if isinstance(sources, Spool) else sources
        self.failures: list[str] = []
        self._openings: dict[Turn, Real] = {}
        found = [value for value in trace.values.values() if isinstance(value, Turns)]
        own, count = bool(found) and not (long and long.relearned), len(self.reference_mics)
        if own:
            turns = (turn for turn in found[-1].turns if turn.talker < count)
            self.turns = within(turns, job.recording.samples / self.rate)
        elif isinstance(sources, Spool):
            self.turns = sources.levels.turns()
        muting = mute and count > 1 and not own
        self._pauses = long_pauses(self.turns, job.recording.samples, self.rate) if muting else []
        if self._sources is not None:
            self._sources = muted(self._sources.T, 0, self._pauses, self.rate).T
            if (
                long
            ):  # the recording is not kept, and may be changed or gone by the time that this is asked for
                self.background = self._background()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no way back to the recording, nor each talker's own spectra, which are made on demand."""
        values = {
            wire: replace(value, images=Images()) if isinstance(value, Spectra) else value
            for wire, value in self.trace.values.items()
        }
        trace = replace(self.trace, values=values)
        state = {name: value for name, value in vars(self).items() if name not in ("cost", "_view")}
        long = self.long and replace(self.long, trace=trace)
        return state | {"job": _without_sound(self.job), "trace": trace, "long": long}

    @property
    def sources(self) -> Real:
        if self._sources is None:
            raise FlowbssError(NOT_IN_MEMORY, "Read them from there.")
        return self._sources

    @cached_property
    def turns(self) -> list[Turn]:
        """Who spoke when, as (talker from 0, start, end) in seconds: the graph's own, or else by the levels."""
        levels = Levels(self.rate, len(self.reference_mics))
        levels.add(self.sources.T)
        return levels.turns()

    @cached_property
    def background(self) -> Real:
        """(sample,): what belongs to no talker, at the first talker's microphone."""
        return self._background()

    def _background(self) -> Real:
        return np.concatenate([piece[:, -1, 0].copy() for piece in self._parts(self._read, False)])

    def at_all_mics(self) -> Real:
        """(talker, sample, microphone): each talker at every live microphone, in the order of `live_mics`."""
        return np.concatenate([piece[:, :-1] for piece in self._parts(self._read, True)]).swapaxes(0, 1)

    @property
    def live_mics(self) -> list[int]:
        """The channels that the graph heard, counted from 0."""
        return [int(channel) for channel in self.job.live]

    @property
    def _timecode(self) -> Timecode | None:
        return self.job.recording.timecode(self.live_mics)

    def _read(self, first: int, last: int, spool: Spool | None = None) -> Real:
        if spool is None:
            return self.sources[first:last].T
        return muted(spool.read(first, last)[: len(self.reference_mics)], first, self._pauses, self.rate)

    def _parts(self, read: Read, all_mics: bool) -> Iterator[Real]:
        job, homes = self.job, [self.live_mics.index(mic) for mic in self.reference_mics]
        if self.long:
            blocks = long_blocks(job, read, self.reference_mics)
        else:
            blocks = clip_blocks(job, read, self.trace, self._passed)
        return parts(blocks, homes, job.offset[job.live], self.rate, all_mics)

    def __getitem__(self, name: str) -> Any:
        wires = {INPUT.node: INPUT, ".".join(INPUT): INPUT}
        for step in self.job.pipeline.steps.values():
            wires |= step.names
        known = {key: self.trace.values[wire] for key, wire in wires.items() if wire in self.trace.values}
        if name not in known:
            raise FlowbssError(f"this run has no value {name}.", suggest(name, known))
        return known[name]

    @property
    def metrics(self) -> dict[str, Any] | None:
        """The scores, if the recording came with each talker alone or with its true turns."""
        scores = [value for value in self.trace.values.values() if isinstance(value, Scores)]
        summary = scores[-1].summary() if scores else {}
        if truth := self.job.recording.turns:
            summary["diarization"] = diarization_error(truth, self.turns)
        return summary or None

    @cached_property
    def cost(self) -> Estimate:
        """The graph's cost for this recording, with the sizes that the run found."""
        real = {wire: value.sizes() for wire, value in self.trace.values.items()}
        real = untimed(real) if self.long else real  # a long file's values are of one block
        return estimate(self.job.pipeline, source=self.job.shape, real=real)

    def filters(self) -> dict[str, Any]:
        """The linear filters, scaling included, with all that it takes to apply them to this recording."""
        if self.long:
            raise FlowbssError(CHANGING_FILTERS, "Export them from a piece of up to 45 s.")
        used = [
            step.wires[port]
            for step in self.job.pipeline.steps.values()
            if not step.learns
            for port in step.wires
        ]
        separators = [value for value in map(self.trace.values.get, used) if isinstance(value, Separator)]
        if len(separators) != 1 or not isinstance(separator := separators[0], Demixing):
            message = f"{self.job.pipeline.name} does not separate with one set of linear filters."
            raise FlowbssError(message, "Use a graph whose filler gives matrices, such as mobile-plus.")
        grid, outputs = separator.grid, np.arange(separator.valid.shape[1])
        weights = np.zeros((grid.size // 2 + 1, len(outputs), self.job.recording.channels), complex)
        weights[np.ix_(grid.bins, outputs, self.job.live)] = separator.matrices * separator.valid[:, :, None]
        analysis, synthesis = grid.windows
        framing = {"rate": self.rate, "hop": grid.hop, "analysis": analysis, "synthesis": synthesis}
        return {
            "version": 1,
            "weights": weights,
            "offset": self.job.offset,
            "reference_mics": self.reference_mics,
            **framing,
        }

    def as_dict(self) -> dict[str, Any]:
        """What `run.json` holds, but for what is known only of the files."""
        return self._record(self.metrics, self.cost.as_dict())

    def _record(self, metrics: dict[str, Any] | None, costs: dict[str, Any] | None) -> dict[str, Any]:
        recording = self.job.recording
        packages = {name: version(name) for name in ("flowbss", "numpy", "scipy", "numba")}
        return {
            "version": 1,
            "input": {key: getattr(recording, key) for key in ("name", "rate", "channels", "samples")},
            "timecode": self._timecode and self._timecode.as_dict(self.rate),
            "sources": talker_files(len(self.reference_mics)),
            "reference_mics": self.reference_mics,
            "live_mics": self.live_mics,
            "choice": self.reason or None,
            "notes": self.notes,
            "metrics": metrics,
            "costs": costs,
            "learning_passes": self.long.passes if self.long else 1,
            "timings": self.trace.seconds,
            "memory": self.trace.bytes,
            "graph": self.job.pipeline.as_dict(),
            "versions": {"python": platform.python_version(), **packages},
        }

    @cached_property
    def _view(self) -> "RunView":
        """Heard where the most is said. A long recording is also pictured there."""
        from ..views.run_view import HEARD, Block, RunView
        from ..views.timeline import openings

        long = self.long
        if long and not long.showcase:  # no report was asked for, so the same run is made again
            long = run_long(self.job, lambda block: None, shown=True)[1]
        if long:
            shown = completed(long)
            first, mixture, values = round(shown.start * self.rate), shown.mixture, shown.values
            talkers = muted(shown.talkers[: len(self.reference_mics)], first, self._pauses, self.rate)
            block = Block(shown.pipeline, shown.starts, long.relearned)
        else:
            first = round(liveliest(self.turns, HEARD, len(self.sources) / self.rate) * self.rate)
            last, values, block = first + HEARD * self.rate, self.trace.values, None
            mixture, talkers = self[INPUT.node].data[0, first:last], self._read(first, last)
        opinions = long.opinions if long and long.relearned else {opinion(values.values()): 1}
        sounds = self._openings if self._sources is None else openings(self.turns, self._read, self.rate)
        sound = mixture, talkers, first / self.rate, self.turns, sounds
        record = _without_folders(self.as_dict(), self.job.recording)
        return RunView(self.job.pipeline, record, values, *sound, opinions, block)

    def report(self, measured: Measurement | None = None) -> str:
        """The self-contained page that `--report` writes, with what `graph.measure` gave, if that is passed."""
        from ..views.report import run_page

        return run_page(self._view, measured)

    def pictures(self, node: str) -> list[tuple[str, "Figure"]]:
        """Captions and matplotlib figures of a node's output in this run."""
        if node not in self.job.pipeline.steps:
            raise FlowbssError(f"this run has no node {node}.", suggest(node, self.job.pipeline.steps))
        return self._view.figures(node)

    def _repr_html_(self) -> str:
        from ..views.run_view import run_fragment

        return run_fragment(self._view)

    def write(
        self, folder: Path, extras: Extras | None = None, spool: Spool | None = None, name: str = ""
    ) -> list[str]:
        """Write straight into an existing folder, a long recording's talkers from their `spool`. `save` is the safe way.

        `name` is the recording's file, for `talkers.rttm`, where the recording goes by a title.
        Gives the notes on the files, which `run.json` adds to those of the run. What fails after the sound
        and the turns are written is left out, and is among the notes and the `failures`.
        """
        extras = extras or Extras()
        read, channels = partial(self._read, spool=spool), len(self.job.live) if extras.all_mics else 1
        sizes = self.rate, len(self.reference_mics), self.job.recording.samples, extras.bits, channels
        with TalkerWriter(folder, *sizes, background=True, timecode=self._timecode) as talkers:
            if spool or extras.all_mics:
                for piece in self._parts(read, extras.all_mics):
                    talkers.write(piece.reshape(len(piece), -1))
            else:
                talkers.write(np.column_stack([self.sources, self.background]))
        (folder / RTTM).write_text(rttm(self.turns, name or self.job.recording.name), encoding="utf-8")
        failures = Failures(folder)
        metrics = failures.value("The scores", lambda: self.metrics)
        costs = failures.value("The costs", lambda: self.cost.as_dict())
        if extras.filters:
            with failures.file("filters.npz") as path:
                np.savez(path, **self.filters())
        if extras.graph:
            with failures.file("graph.yaml") as path:
                path.write_text(dump(self.job.pipeline.as_dict()), encoding="utf-8")
        if extras.report:
            with failures.file("report.html") as path:
                if spool:
                    from ..views.timeline import openings

                    self._openings = openings(self.turns, read, self.rate)
                path.write_text(self.report(extras.measured), encoding="utf-8")
        for id in extras.save:
            with failures.file(f"{id}.npz") as path:
                np.savez(path, **self[id].stored())
        self.failures, notes = failures.messages, [*talkers.notes, *failures.messages]
        of_files = {"notes": [*self.notes, *notes], "gain": talkers.gain, "failures": self.failures}
        RUN.write(folder, self._record(metrics, costs) | of_files)
        return notes

    def save(self, folder: str | Path, force: bool = False, bits: int = 32, all_mics: bool = False) -> None:
        """Write `source_1.wav`..., `background.wav`, `talkers.rttm` and `run.json`. Only `force` replaces results.

        With 16 or 24 `bits`, talkers beyond full scale are all turned down alike, and a warning is logged.
        """
        if self._sources is None:
            raise FlowbssError(NOT_IN_MEMORY, "Copy that folder.")
        extras = Extras(bits=bits, all_mics=all_mics)
        with staged_folder(Path(folder), RUN, extras.names, force, self.job.recording.paths) as staged:
            notes = self.write(staged, extras)
        for note in notes:
            logging.getLogger("flowbss").warning(note)

    def __repr__(self) -> str:
        return f"<Result of {self.job.pipeline.name}: {len(self.reference_mics)} talkers at {self.rate} Hz>"


def _without_folders(record: dict[str, Any], recording: Recording) -> dict[str, Any]:
    """A page is passed on, so it does not say where on this computer the recording lies."""
    name, notes = recording.name, record["notes"]
    for path in filter(Path.is_absolute, recording.paths):
        folder = path.parent.parent if path.name == "mix.wav" else path.parent  # a scene goes by its folder
        if folder != folder.parent:
            name, *notes = (text.replace(f"{folder}{os.sep}", "") for text in (name, *notes))
    return record | {"input": record["input"] | {"name": name}, "notes": notes}


def _without_sound(value: Any) -> Any:
    """A copy in which every recording keeps its name and sizes, and loses its samples."""
    if isinstance(value, Recording):
        return replace(value, blocks=_gone, images=())
    if isinstance(value, Job | Microphones):
        return replace(
            value, **{part.name: _without_sound(getattr(value, part.name)) for part in fields(value)}
        )
    return value


def _gone(size: int) -> Iterator[Real]:
    raise FlowbssError("a pickled result does not hold its recording.", "Open the recording again.")
