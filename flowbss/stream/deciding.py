"""Making a graph's choices for one recording, with no more evidence than its deciding nodes ask for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from ..capture import Microphones
from ..graph.branches import branch, evidence, fixed, results, through, undecided
from ..graph.check import sized
from ..graph.execute import Execution, Trace, Wanted
from ..graph.idle import idle_notes
from ..graph.pipeline import INPUT, INPUTS, Pipeline, Wire
from ..graph.run import Job, Progress, prepare, unused_playback
from ..graph.schedule import relearns, sparing, stages
from ..graph.switch import DECIDER
from ..signals import Audio, Choice
from .long import needs_blocks, read_through, sampled


@dataclass(frozen=True)
class Decision:
    """The plain graph that is left to run, and what was computed on the way to it."""

    pipeline: Pipeline
    found: Microphones
    trace: Trace
    ids: Mapping[str, str]  # the nodes whose values still hold, by what they were called then
    chosen: tuple[str, ...] = ()  # each nested graph that was picked, outermost last
    reason: str = ""
    talkers: int | None = None  # how many outputs it gave on a sample of a long recording, if it ran on one

    @property
    def counted(self) -> int | None:
        """The `talkers`, unless settings have changed the graph since."""
        return self.talkers if self.ids else None

    def begin(self) -> tuple[Job, Execution]:
        """The job, and a run that holds what it need not compute again."""
        job = prepare(self.pipeline, self.found.recording, self.found)
        job.notes.update(dict.fromkeys(_idle_notes(self.pipeline)))
        job.notes.update(dict.fromkeys(unused_playback(self.pipeline, self.found.named_playback)))
        if self.pipeline.hears_playback and (channel := job.recording.playback) != self.found.named_playback:
            job.notes[f"Channel {(channel or 0) + 1} was taken as what the loudspeaker played."] = None
        spent = {id: seconds for id, seconds in self.trace.seconds.items() if id not in self.ids}
        job = replace(job, reason=self.reason, deciding=spent)
        return job, Execution.knowing(self.trace, self.ids, job.context.sources or 1)


def decide(pipeline: Pipeline, found: Microphones, progress: Progress | None = None) -> Decision:
    """A graph without choices comes back as it is, or with its settings for a short recording."""
    seconds = found.recording.samples / found.recording.rate
    asking = _Asking(pipeline := sized(pipeline, seconds), found, progress)
    asking.settle(results(pipeline))
    plain = _branch(pipeline, tuple(asking.picks.items()))
    chosen, reasons = [], []
    for decider, pick in asking.picks.items():
        choice = asking.choices.get(decider) or Choice(pick, "it was picked")
        switches = [step for step in pipeline.choices.values() if step.wires[DECIDER].node == decider]
        picked = {through(pipeline, asking.picks, step.outputs[0]) for step in switches}
        nest = next((id for id, nest in plain.nests.items() if nest.outputs[""] in picked), None)
        if not choice.reason and len(asking.picks) > 1:  # it only served another choice
            continue
        chosen += [nest] if nest else []
        name = plain.nests[nest].name if nest and plain.nests[nest].name else choice.name
        why = f", since {choice.reason}" if choice.reason else ""
        reasons.append(
            f"Chose {name} for {len(found.channels)} live microphones and {seconds:.1f} s of sound{why}."
        )
    notes = [note for choice in asking.choices.values() for note in choice.notes]
    ids = {id: id for id in plain.steps if id not in asking.sampled}
    found = replace(found, notes=[*found.notes, *notes]) if notes else found
    talkers = asking.outputs.get(plain.head.output)
    return Decision(plain, found, asking.trace, ids, tuple(chosen), " ".join(reasons), talkers)


# A graph goes the same few ways for every recording, so what follows from its structure is kept.
_idle_notes = lru_cache(maxsize=32)(idle_notes)


@lru_cache(maxsize=256)
def _undecided(
    pipeline: Pipeline, picks: tuple[tuple[str, str], ...], wires: tuple[Wire, ...]
) -> Wire | None:
    return undecided(pipeline, dict(picks), wires)


@lru_cache(maxsize=32)
def _branch(pipeline: Pipeline, picks: tuple[tuple[str, str], ...]) -> Pipeline:
    return branch(pipeline, dict(picks))


@lru_cache(maxsize=64)
def _evidence(pipeline: Pipeline, picks: tuple[tuple[str, str], ...], wire: Wire) -> Pipeline:
    return evidence(pipeline, dict(picks), wire)


class _Asking:
    def __init__(self, pipeline: Pipeline, found: Microphones, progress: Progress | None) -> None:
        self.pipeline, self.found, self.progress = pipeline, found, progress
        self.picks, self.choices, self.trace = fixed(pipeline), dict[str, Choice](), Trace()
        self.sampled = set[str]()  # nodes that heard only a sample of a long recording
        self.outputs = dict[Wire, int]()  # and the channels of the sounds that they made

    def settle(self, wires: Iterable[Wire]) -> None:
        """Make every choice that these values wait for."""
        while decider := _undecided(self.pipeline, tuple(self.picks.items()), tuple(wires)):
            self.compute(decider)
            choice = self.trace.values[decider]
            assert isinstance(choice, Choice)
            self.picks[decider.node], self.choices[decider.node] = choice.name, choice

    def compute(self, wire: Wire) -> None:
        while True:
            self.settle([wire])
            try:
                return self._run(_evidence(self.pipeline, tuple(self.picks.items()), wire))
            except Wanted as wanted:
                self.compute(wanted.wire)

    def _run(self, part: Pipeline) -> None:
        """Whatever needs a long recording's sound all at once is given a sample of it."""
        job, run, known = prepare(part, self.found.recording, self.found), Execution(), self.trace.values
        steps = part.ancestry(
            [part.output.node], lambda step: [w for w in step.needs.values() if w not in known]
        )
        run.trace = replace(self.trace, values=dict(known))
        if self.progress:
            self.progress("listening", 0)
        if not needs_blocks(job):
            run.trace.values = known
            run.advance(steps, known[INPUT] if INPUT in known else job.whole())  # type: ignore[arg-type]
        elif relearns(part, steps) or not steps[-1].learns:
            run.advance(sparing(steps, run.trace.values), sampled(job).whole())
            self.outputs |= {w: len(v.data) for w, v in run.trace.values.items() if isinstance(v, Audio)}
            known[part.output] = run.trace.values[part.output]
            self.sampled.update(step.id for step in steps)
        else:
            try:
                read_through(
                    replace(job, pipeline=self.pipeline),
                    run,
                    stages(part, [part.output.node], known),
                    self.progress,
                )
            finally:
                known |= {wire: value for wire, value in run.trace.values.items() if wire not in INPUTS}
