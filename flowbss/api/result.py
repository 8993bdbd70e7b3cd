"""What a run gives back."""

import logging
from collections.abc import Iterator
from copy import copy
from dataclasses import fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..audio import Recording
from ..capture import Microphones
from ..chip.measurement import Measurement
from ..cost.estimate import Estimate
from ..errors import FlowbssError, suggest
from ..files import staged_folder
from ..graph.costing import estimate, untimed
from ..graph.execute import Trace
from ..graph.run import Job, heard, output_of
from ..outputs.judging import opinion
from ..outputs.spool import Spool
from ..outputs.turns import within
from ..signals import Images, Real, Scores, Spectra
from ..signals.diarization import diarization_error
from ..signals.turns import Turn, Turns
from ..stream.finishing import Finishing
from ..stream.long import LongRun
from .delivery import Extras as Extras
from .delivery import deliver, record_of
from .filters import linear_filters
from .records import RUN
from .showing import view_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..views.run_view import RunView

NOT_IN_MEMORY = "a long recording's talkers went straight to their files."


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
        separated: Real | Spool | None = None,
        brief: bool = False,
    ) -> None:
        """A long recording's `separated` sound is (sample, talker), or on disk. A `brief` result is used up at once."""
        self.job, self.trace, self.long = job, trace, long
        self.rate, self.reason, self.failures = job.recording.rate, job.reason, list[str]()
        if long:
            rows, images = long.references, Images()
        else:
            output = heard(job, trace)
            separated, rows, images = output.data.T, output_of(job.pipeline, trace).references, output.images
        assert separated is not None
        read = partial(_stretch, separated, len(rows))
        self._finishing = finishing = Finishing(job, trace, read, rows, images, bool(long and long.relearned))
        self.reference_mics = [int(job.live[row]) for row in finishing.references(job.pipeline.output)]
        self._sources = None if isinstance(separated, Spool) else finishing.sound(job.pipeline.output).T
        # The recording is not kept, and may be changed or gone by the time that these are asked for.
        if long and not brief:
            self.turns = self._turns()
            if self._sources is not None:
                self.background = self._background()
        elif job.recording.images and not long:
            for step in job.pipeline.steps.values():
                if step.node.needs_images and step.id not in job.pipeline.head.steps:
                    finishing.value(step.outputs[0])
        if job.context.sides:  # finding the turns shows whether each side holds a voice
            self.turns = self._turns()
        # A check of all the separated outputs says nothing of the talkers, if finishing found that some were none.
        checks = [value for value in trace.values.values() if opinion([value]) is False]
        void = {note for value in checks for note in value.notes if len(self.reference_mics) < len(rows)}
        self.notes = [note for note in trace.notes if note not in void]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no way back to the recording, nor each talker's own spectra, which are made on demand."""
        values = {
            wire: replace(value, images=Images()) if isinstance(value, Spectra) else value
            for wire, value in self.trace.values.items()
        }
        job, trace, finishing = (
            _without_sound(self.job),
            replace(self.trace, values=values),
            copy(self._finishing),
        )
        finishing.job, finishing.trace = job, trace
        if self._sources is None:
            finishing.read = _not_in_memory
        state = {name: value for name, value in vars(self).items() if name not in ("cost", "_view")}
        long = self.long and replace(self.long, trace=trace)
        return state | {"job": job, "trace": trace, "long": long, "_finishing": finishing}

    @property
    def sources(self) -> Real:
        return _not_in_memory() if self._sources is None else self._sources

    @cached_property
    def turns(self) -> list[Turn]:
        """Who spoke when, as (talker from 0, start, end) in seconds: the graph's own, or else by the levels."""
        return self._turns()

    def _turns(self) -> list[Turn]:
        found = self._finishing.value(self._finishing.wire("turns"))
        assert isinstance(found, Turns)
        turns = (turn for turn in found.turns if turn.talker < len(self.reference_mics))
        return within(turns, self.job.recording.samples / self.rate)

    @cached_property
    def background(self) -> Real:
        """(sample,): what belongs to no talker, at the first talker's microphone."""
        return self._background()

    def _background(self) -> Real:
        if self._sources is None:
            _not_in_memory()
        offset = np.float32(self.job.offset[self.reference_mics[0]])
        return np.asarray(self._finishing.sound(self._finishing.wire("background"))[0] + offset)

    def at_all_mics(self) -> Real:
        """(talker, sample, microphone): each talker at every live microphone, in the order of `live_mics`."""
        if self._sources is None:
            _not_in_memory()
        parts = np.hstack([block for (block,) in self._finishing.blocks([self._finishing.wire("all_mics")])])
        return parts.reshape(-1, len(self.job.live), parts.shape[1])[:-1].swapaxes(1, 2)

    @property
    def live_mics(self) -> list[int]:
        """The channels that the graph heard, counted from 0."""
        return [int(channel) for channel in self.job.live]

    def __getitem__(self, name: str) -> Any:
        pipeline = self.job.pipeline
        later = {
            wire
            for id, step in pipeline.steps.items()
            if id not in pipeline.head.steps
            for wire in step.outputs
        }
        known = {
            key: wire
            for key, wire in pipeline.names.items()
            if wire in self.trace.values or (wire in later and not self.long)
        }
        if name not in known:
            raise FlowbssError(f"this run has no value {name}.", suggest(name, known))
        return self._finishing.value(known[name])

    @property
    def metrics(self) -> dict[str, Any] | None:
        """The scores, if the recording came with each talker alone or with its true turns."""
        scores = [value for value in self.trace.values.values() if isinstance(value, Scores)]
        summary = scores[-1].summary() if scores else {}
        if truth := self.job.recording.turns:
            summary["diarization"] = diarization_error(truth, self.turns, summary.get("together", False))
        return summary or None

    @cached_property
    def cost(self) -> Estimate:
        """The graph's cost for this recording, with the sizes that the run found."""
        real = {wire: value.sizes() for wire, value in self.trace.values.items()}
        real = untimed(real) if self.long else real  # a long file's values are of one block
        return estimate(self.job.pipeline, source=self.job.shape, real=real)

    def filters(self) -> dict[str, Any]:
        """The linear filters, scaling included, with all that it takes to apply them to this recording."""
        return linear_filters(self.job, self.trace, self.reference_mics, bool(self.long))

    def as_dict(self) -> dict[str, Any]:
        """What `run.json` holds, but for what is known only of the files."""
        return record_of(self, self.metrics, self.cost.as_dict())

    @cached_property
    def _view(self) -> "RunView":
        return view_of(
            self, self._finishing, None if self._sources is None else partial(_stretch, self._sources, None)
        )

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

    def write(self, folder: Path, extras: Extras | None = None, name: str = "") -> list[str]:
        """Write straight into an existing folder. `save` is the safe way.

        `name` is the recording's file, for `talkers.rttm`, where the recording goes by a title.
        Gives the notes on the files, which `run.json` adds to those of the run. What fails after the sound
        and the turns are written is left out, and is among the notes and the `failures`. So is what Ctrl-C
        cuts short, which is raised again once `run.json` is written.
        """
        asked = extras or Extras()

        def page(written: Spool | None) -> str:
            if written:  # the page plays parts of it
                self._view = view_of(self, self._finishing, written.read)
            return self.report(asked.measured)

        return deliver(self, self._finishing, self._sources is not None, page, folder, asked, name)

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


def _stretch(sound: Real | Spool, talkers: int | None, first: int, last: int) -> Real:
    return (sound.read(first, last) if isinstance(sound, Spool) else sound[first:last].T)[:talkers]


def _not_in_memory(*_: int) -> NoReturn:
    raise FlowbssError(NOT_IN_MEMORY, "Read them from there.")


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
