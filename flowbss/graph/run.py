"""Running a pipeline on a recording."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial

import numpy as np

from ..arrays import Array
from ..audio import Recording
from ..capture import Microphones, capture
from ..errors import FlowbssError, Problem
from ..shapes import Shape
from ..signals import Audio, Context, Images, Indices, Real
from .execute import Execution, Trace
from .pipeline import INPUT, Pipeline, Step
from .plan import built_in, disagreements, input_shape, plan, plan_for

Progress = Callable[[str, float], None]  # what is going on, and the fraction done


@dataclass(frozen=True)
class Job:
    """A recording that has been checked against a pipeline. Nodes see only its live microphones."""

    pipeline: Pipeline
    recording: Recording
    live: Indices
    offset: Real
    context: Context
    shape: Shape
    microphones: Microphones
    notes: dict[str, None]  # an ordered set
    reason: str = ""  # for the choices that made this pipeline
    deciding: Mapping[str, float] = field(
        default_factory=dict
    )  # seconds, of the nodes that ran only for those

    def audio(self, block: Real, images: Images, first: int = 0) -> Audio:
        """A (sample, channel) block of the recording, from sample `first`, as the graph's input, without its DC offset."""
        data = np.ascontiguousarray(block.T[self.live])
        data -= self.offset[self.live, None].astype(np.float32)
        final, spoiled = (
            first + len(block) == self.recording.samples,
            self.microphones.spoiled(first, len(block)),
        )
        played = None if (channel := self.recording.playback) is None else block.T[[channel]]
        return Audio(
            self.context, data, tuple(range(len(self.live))), images, final, spoiled=spoiled, played=played
        )

    def whole(self) -> Audio:
        """Large images that are in no file are not copied until a node asks for one."""
        alone = self.recording.images
        images = Images(tuple(partial(_centred, image, self.live) for image in alone))
        values = len(alone) * len(self.live) * self.recording.samples
        if values <= Images.MOST_HELD or self.recording.paths:
            images = Images.of(list(images))
        return self.audio(self.recording.read(), images)


def _centred(image: Recording, live: Indices) -> Real:
    channels = image.read().T[live]
    channels -= channels.mean(axis=1, keepdims=True)
    return channels


def prepare(pipeline: Pipeline, recording: Recording, found: Microphones | None = None) -> Job:
    """Refuse what cannot be separated, before any work."""
    _keep_freed_memory()
    found = found or capture(recording)
    recording, live = found.recording, found.channels
    array = pipeline.array and geometry(
        pipeline.array, recording.name, recording.channels, recording.microphones, live
    )
    shape, problems = _planned(pipeline, recording.rate, len(live), array, recording.samples)
    for problem in problems:
        message = f"{recording.name} does not suit {pipeline.name}: {problem.message}"
        raise FlowbssError(message, problem.fix)
    for step in pipeline.steps.values():
        if step.node.needs_images and not recording.images and step.id in pipeline.oracles:
            message = f"{step.id} is an oracle and needs each talker alone, which {recording.name} lacks."
            raise FlowbssError(message, "Run it on a scene folder, such as `flowbss simulate` writes.")
    context = Context(
        recording.rate,
        len(live),
        pipeline.input.sources,
        array,
        recording.samples / recording.rate,
        found.sides,
        recording.playback is not None,
    )
    notes = dict.fromkeys([*found.notes, *(array.notes if array else ())])
    return Job(pipeline, recording, live, found.offset, context, shape, found, notes)


@lru_cache(maxsize=16)
def _planned(
    pipeline: Pipeline, rate: int, microphones: int, array: Array | None, samples: int
) -> tuple[Shape, tuple[Problem, ...]]:
    """Kept, since a batch's clips are often of one length."""
    shape = input_shape(pipeline, rate, microphones, array).but(samples=samples)
    return shape, plan(pipeline, shape).problems


def unused_playback(pipeline: Pipeline, channel: int | None) -> list[str]:
    """A note, if a playback channel was named for a graph that has no use for it."""
    if channel is None or pipeline.hears_playback:
        return []
    return [
        f"Channel {channel + 1} is the playback, which {pipeline.name} does not use, so its echo remains."
    ]


def geometry(array: Array, name: str, channels: int, chosen: Sequence[int] | None, live: Indices) -> Array:
    """The live microphones of an array that describes the chosen channels, or all, or just the live ones."""
    for described in (list(chosen or ()), list(range(channels)), live.tolist()):
        if len(described) == len(array.positions):
            return _only(array, [described.index(channel) for channel in live])
    message = f"{name} has {len(chosen or ()) or channels} channels, but the array has {len(array.positions)} microphones."
    raise FlowbssError(
        message, "Give the right geometry with --array, the channels with --mics, or another graph."
    )


def _only(array: Array, live: list[int]) -> Array:
    if live == list(range(len(array.positions))):
        return array
    numbers = {old + 1: new for new, old in enumerate(live, 1)}
    groups = (tuple(numbers[mic] for mic in group if mic in numbers) for group in array.groups)
    positions = tuple(array.positions[mic] for mic in live)
    return array.model_copy(update={"positions": positions, "groups": tuple(filter(None, groups))})


@cache
def _keep_freed_memory() -> None:
    """Once glibc has seen a block this large freed, it reuses freed memory below that size, where it would
    hand it back to the system and fault it in again. For a short clip that is up to a fifth of the time.
    Reusing buffers cannot do the same, since most are outputs that a result keeps."""
    np.empty(30 << 20, np.uint8)


def run_clip(job: Job, progress: Progress | None = None, run: Execution | None = None) -> Trace:
    """Separate the whole recording as one chunk. Without the talkers' images, metrics are skipped.

    What `run` already holds is not computed again.
    """
    run = run or Execution(job.context.sources or 1)
    known = run.trace.values
    steps = [s for s in job.pipeline.head.steps.values() if job.recording.images or not s.node.needs_images]

    def announced() -> Iterator[Step]:
        for number, step in enumerate(each for each in steps if each.outputs[0] not in known):
            if progress:
                progress(step.id, number / len(steps))
            yield step
            if not built_in(step.node):  # those are held to their plans by the tests
                faults = disagreements(step, plan_for(job.pipeline, step, job.shape, known), known)
                run.trace.notes |= dict.fromkeys(f"{step.id}: {fault}" for fault in faults)

    run.advance(announced(), audio if isinstance(audio := known.get(INPUT), Audio) else job.whole())
    run.trace.notes = job.notes | dict.fromkeys(run.notes)
    return run.trace


def output_of(pipeline: Pipeline, trace: Trace) -> Audio:
    """The separated sound, before any finishing node."""
    audio = trace.values.get(pipeline.head.output)
    if not isinstance(audio, Audio):
        raise FlowbssError(
            f"{pipeline.name} gives no sound before it has learned.", "Check its own frame nodes."
        )
    if not np.isfinite(audio.data).all():
        raise FlowbssError(f"{pipeline.name} gave samples that are not finite.", "Check its own nodes.")
    return audio


def heard(job: Job, trace: Trace) -> Audio:
    """A clip's output, with its reference microphones numbered as in the recording."""
    audio = output_of(job.pipeline, trace)
    references = tuple(int(job.live[mic]) for mic in audio.references)
    return replace(audio, data=job.microphones.bypass().add(audio.data, references), references=references)
