"""A recording of any length, in bounded memory.

A graph that folds its sound in reads the recording once for each stage, and sees all of it. Any other learns from
each block and what came before, and then separates that block.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ..audio import as_recording
from ..capture import Microphones
from ..errors import FlowbssError
from ..graph.branches import results
from ..graph.execute import Execution, Trace, inputs_of
from ..graph.pipeline import INPUT, INPUTS, PLAYBACK, Pipeline, Step, Wire
from ..graph.run import Job, Progress, output_of, run_clip
from ..graph.schedule import relearns, stages
from ..heap import spare_memory
from ..node import Relearning, StateNode
from ..registry import node_type
from ..signals import Audio, Images, Real
from .reading import read
from .showcase import Scout, Showcase
from .streamed import in_blocks, outputs_of, with_memory

LONGEST_CLIP = 45.0  # seconds; with many channels, three blocks
BLOCK = (4.0, 10.0)  # seconds: the least and the most
FRAGMENTS = 600  # seconds of a pair, after which the gaps in one heap would add tens of megabytes
BLOCK_VALUES = 4_000_000  # samples times channels
SHORTEST_CHUNK, CHUNK_VALUES = 1.0, 500_000  # seconds and values at a time, where the cut changes no result
SAMPLED = 30.0  # seconds spread over the recording, on which talkers are counted and scores taken


@dataclass(frozen=True)
class LongRun:
    """`talkers` may be fewer than were written: the further outputs were never needed, and are silent."""

    trace: Trace
    talkers: int
    references: tuple[int, ...]
    passes: int
    showcase: Showcase | None
    opinions: Counter[bool | None]  # how many blocks the graph's own checks approved, and doubted
    relearned: bool  # so the trace holds what the last block taught, and not the whole recording


def block_seconds(job: Job) -> float:
    return float(np.clip(BLOCK_VALUES / (job.context.rate * job.context.microphones), *BLOCK))


def chunk_size(job: Job, block: bool = False) -> int:
    """In samples. Whole blocks are learned from or shown. Other chunks are smaller, to save memory."""
    small = max(SHORTEST_CHUNK, CHUNK_VALUES / (job.context.rate * job.context.microphones))
    return round(min(block_seconds(job), np.inf if block else small) * job.context.rate)


def needs_blocks(job: Job) -> bool:
    """Whether the recording is too long for its graph to take at once."""
    seconds, block = job.recording.samples / job.context.rate, block_seconds(job)
    if seconds <= (LONGEST_CLIP if block == BLOCK[1] else 3 * block):
        return False
    # If the result is the same either way and the sound fits, one reading is quicker than several.
    return job.recording.samples * job.context.microphones > BLOCK_VALUES or relearns(
        job.pipeline, _blind(job.pipeline)
    )


def is_long(job: Job) -> bool:
    """Whether to run it in blocks. A graph that cannot be takes it whole, and the job's notes say so."""
    if not needs_blocks(job):
        return False
    pipeline, head, block = job.pipeline, job.pipeline.head, block_seconds(job)
    try:
        if again := relearns(head, _blind(in_blocks(head, live=False))):
            with_memory(head, Relearning(block, 2 * block, 1, outputs_of(head, job.shape), False))
        after = pipeline.ancestry([w.node for w in results(pipeline)], lambda step: reads_beyond(head, step))
        after = [step for step in after if step.id != head.output.node]
        if relearns(pipeline, [step for step in after if step.id not in head.steps]) or (
            again and any(step.id in head.steps and not step.learns for step in after)
        ):
            raise FlowbssError("its further outputs cannot be made block by block.")
    except FlowbssError as error:
        job.notes[f"All {job.context.seconds:,.0f} s were held in memory at once, since {error.message}"] = (
            None
        )
        return False
    return True


def reads_beyond(head: Pipeline, step: Step) -> list[Wire]:
    """What a step reads, once the separated sound and all that was learned for it are at hand."""
    done = step.id == head.output.node or (step.learns and step.id in head.steps)
    return [] if done else list(step.needs.values())


def _blind(pipeline: Pipeline) -> list[Step]:
    return [step for step in pipeline.steps.values() if not step.node.needs_images]


class _Sampler:
    """Keeps evenly spread two-second pieces of a signal (..., sample) that comes in chunks."""

    def __init__(self, job: Job) -> None:
        self.piece, seconds = 2 * job.context.rate, min(SAMPLED, 3 * block_seconds(job))
        self.every = max(1, round(job.recording.samples / (seconds * job.context.rate)))
        self.seen, self.pieces = 0, list[Real]()

    def add(self, chunk: Real) -> None:
        positions = self.seen + np.arange(chunk.shape[-1])
        self.pieces.append(chunk[..., positions // self.piece % self.every == self.every // 2])
        self.seen += chunk.shape[-1]

    def audio(self, like: Audio) -> Audio:
        data, *images = np.concatenate(self.pieces, axis=-1)
        return replace(
            like,
            data=data,
            images=Images.of(images, like.images.stale),
            final=True,
            spoiled=None,
            played=None,
        )


def sampled(job: Job) -> Job:
    """The same job on a clip of pieces with speech from all over the recording."""
    node = node_type("sample").model_validate({"seconds": min(SAMPLED, 3 * block_seconds(job))})
    step, run = Step("sample", node, {"audio": INPUT}), Execution()
    for chunk in chunks(job, chunk_size(job)):
        if chunk.played is not None:  # it is cut alike, as a last channel
            chunk = replace(chunk, data=np.vstack([chunk.data, chunk.played]), played=None)
        run.advance([step], chunk, learn=chunk.final)
    clip = run.trace.values[step.outputs[0]]
    assert isinstance(clip, Audio)
    whole = as_recording(clip.data.T, job.context.rate)
    whole = replace(whole, playback=whole.channels - 1 if job.context.playback else None)
    found = Microphones.of(whole)
    return replace(job, recording=whole, live=found.channels, offset=found.offset, microphones=found)


def _counted(job: Job, count: int | None) -> Job:
    """The job with a fixed number of outputs: as many as its graph gives on a sample, if that may vary."""
    if job.context.sources or job.context.microphones == 2:
        return job
    count = count or len(output_of(job.pipeline, run_clip(sampled(job))).data)
    shape = job.shape.but(sources=count).without("uncounted")
    return replace(job, context=replace(job.context, sources=count), shape=shape)


def chunks(
    job: Job,
    size: int,
    images: bool = False,
    progress: Progress | None = None,
    stage: int = 0,
    readings: int = 1,
) -> Iterator[Audio]:
    """The graph's input, `size` samples at a time. For `progress`, this is reading number `stage` of so many."""
    alone = job.recording.images if images else ()
    leaves_gaps = job.context.microphones > 2 or job.recording.samples > FRAGMENTS * job.context.rate
    offsets = [sum(b.sum(axis=0, dtype=float) for b in each.blocks(size)) / each.samples for each in alone]
    for number, (mix, *parts) in enumerate(
        zip(*(r.blocks(size) for r in (job.recording, *alone)), strict=True)
    ):
        if progress:
            done = (stage + number * size / job.recording.samples) / readings
            progress(f"{number * size / job.context.rate / 60:.1f} minutes", done)
        parts = [
            (part - mean).T[job.live].astype(np.float32) for part, mean in zip(parts, offsets, strict=True)
        ]
        # Fresh pages take time, so only blocks that memory has cut short get them more than once in a reading.
        if leaves_gaps and (number == 0 or block_seconds(job) < BLOCK[1]):
            spare_memory()
        yield job.audio(mix, Images.of(parts), number * size)


def read_through(
    job: Job, run: Execution, readings: list[list[Step]], progress: Progress | None = None, total: int = 1
) -> None:
    """The readings that only learn. One whose nodes hear no sound takes none."""
    for number, reading in enumerate(readings):
        listens = any(s.node.hears for s in reading if s.folds and isinstance(s.node, StateNode))
        hears = listens and any(step.hears_input for step in reading)
        nothing = job.audio(
            np.zeros((0, job.recording.channels), np.float32), Images(), job.recording.samples
        )
        heard = (
            chunks(job, chunk_size(job, block=True), False, progress, number, total) if hears else [nothing]
        )
        deque(read(run, reading, map(inputs_of, heard)), maxlen=0)
        run.forget(steps := job.pipeline.steps.values())
        values = run.trace.values
        needed = {wire for step in steps if step.outputs[0] not in values for wire in step.wires.values()}
        values |= {wire: value.spent() for wire, value in values.items() if wire not in needed}


def run_long(
    job: Job,
    write: Callable[[Real], None],
    progress: Progress | None = None,
    run: Execution | None = None,
    shown: bool = False,
    talkers: int | None = None,
) -> tuple[Job, LongRun]:
    """Hand the talkers to `write`, as blocks (sample, talker). The job comes back with its talkers counted.

    Only a run that is to be `shown` keeps a block's values, which take half as much memory again.
    `talkers` is the number that the graph gave on a sample, if it has run on one.
    """
    head = job.pipeline.head
    steps, known = _blind(head), run.trace.values if run else {}
    later = [step for id, step in job.pipeline.steps.items() if id not in head.steps and step.learns]
    for_finishing = {wire: known[wire] for step in later for wire in step.outputs if wire in known}
    if again := relearns(head, steps):
        job, block = _counted(job, talkers), block_seconds(job)
        outputs = outputs_of(head, job.shape)
        pipeline = with_memory(head, Relearning(block, 2 * block, 1, outputs, False))
        readings, run = [list(pipeline.steps.values())], Execution(outputs, relearns=True)
    else:
        run, pipeline = run or Execution(), head
        run.forget(steps)
        used = {wire.node for step in steps for wire in step.wires.values()} - {head.output.node}
        ends = [s.id for s in steps if s.id not in used and not (s.learns and s.id in run.trace.seconds)]
        readings = stages(head, ends, run.trace.values)
    read_through(job, run, readings[:-1], progress, len(readings))
    heard, made, bypass, energy = _Sampler(job), _Sampler(job), job.microphones.bypass(), np.zeros(1)
    played, scout = _Sampler(job), Scout(pipeline, job.context.rate, again, run.trace.values)
    last = map(
        inputs_of,
        chunks(job, chunk_size(job, again or shown), True, progress, len(readings) - 1, len(readings)),
    )
    for values in read(run, readings[-1], last, whole=shown):
        chunk, playback = cast(Audio, values[INPUT]), cast(Audio, values[PLAYBACK])
        audio = output_of(job.pipeline, Trace(values))
        audio = replace(audio, data=bypass.add(audio.data, job.live[list(audio.references)].tolist()))
        if shown:
            scout.see(chunk, audio.data, values)
        values.clear()
        write(audio.data.T)
        energy = energy + np.vecdot(audio.data, audio.data)
        if chunk.images:
            heard.add(np.array([chunk.data, *chunk.images]))
            played.add(playback.data)
            made.add(np.array([audio.data, *audio.images]))
        chunk = replace(chunk, data=chunk.data[:, :0].copy())  # so that the next pass has its room
    run.forget([*steps, *readings[-1]])
    passes, run.trace.notes = run.passes if again else 1, job.notes | dict.fromkeys(run.notes)
    if job.recording.images:
        scoring = Execution()
        scorers = [step for step in job.pipeline.steps.values() if step.node.needs_images]
        finished = (step.outputs[0] for step in job.pipeline.steps.values() if step.node.finishing)
        sounds = {head.output, job.pipeline.output, *(w for w in finished if job.pipeline.kind(w) is Audio)}
        scoring.trace.values |= dict.fromkeys(sounds, made.audio(audio))
        loudspeaker = np.hstack(played.pieces) if job.context.playback else None
        scoring.advance(scorers, replace(heard.audio(chunk), played=loudspeaker))
        run.trace.values |= {w: v for w, v in scoring.trace.values.items() if w not in (*INPUTS, *sounds)}
        run.trace.notes |= dict.fromkeys(
            [*scoring.notes, "The scores are of two-second pieces spread over the recording."]
        )
    run.trace.values |= for_finishing
    talkers = len(energy) if job.pipeline.input.sources else int(np.flatnonzero(energy).max(initial=0)) + 1
    return job, LongRun(
        run.trace, talkers, audio.references[:talkers], passes, scout.best, scout.opinions, again
    )
