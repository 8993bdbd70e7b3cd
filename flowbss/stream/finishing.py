"""What follows separation: the finishing nodes, and the further outputs. Each runs only when it is asked for.

A long recording's separated sound waits in memory or on disk, and goes through them block by block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from ..documents import Document
from ..graph.check import check
from ..graph.execute import Execution, Trace, inputs_of
from ..graph.merging import merge
from ..graph.pipeline import INPUT, PLAYBACK, Pipeline, Step, Wire
from ..graph.read import read_graph
from ..graph.run import Job
from ..graph.schedule import stages
from ..outputs.spool import Whole
from ..signals import Audio, Images, Queue, Real, Signal, Turns
from .long import chunk_size, chunks
from .reading import read

Read = Callable[[int, int], Real]  # (talker, sample), from one sample to another
ADDED = "added"  # the prefix of the nodes that a graph is given for the outputs that it lacks


@lru_cache(maxsize=32)
def with_added(pipeline: Pipeline) -> Pipeline:
    """With the nodes of the bundled graph `outputs`, as `added.turns` and so on."""
    nodes = {f"{ADDED}.{id}": spec for id, spec in read_graph("outputs").data["nodes"].items()}
    return check(merge(pipeline.document, Document(pipeline.document.name, {"nodes": nodes})))


class Finishing:
    """`read` gives the separated sound, whose talkers are heard at these rows of the graph's input.

    A clip's `images` follow it. If the graph `relearned`, what it learned holds for the last block only.
    """

    def __init__(
        self, job: Job, trace: Trace, read: Read, rows: Sequence[int], images: Images, relearned: bool
    ) -> None:
        self.job, self.trace, self.read, self.relearned = job, trace, read, relearned
        self.pipeline, self.separated = job.pipeline, job.pipeline.head.output
        self._like = Audio(job.context, np.zeros((len(rows), 0), np.float32), tuple(rows), images)
        clip, playback = trace.values.get(INPUT), trace.values.get(PLAYBACK)
        if isinstance(clip, Audio) and isinstance(playback, Audio) and job.context.playback:
            clip = replace(clip, played=playback.data)
        self._clip = next(self._with_passed([clip])) if isinstance(clip, Audio) else None

    def wire(self, name: str) -> Wire:
        """The graph's own output of this name, or else the one that is added."""
        pipeline = self.job.pipeline
        own = pipeline.outputs.get(name)
        if name == "turns" and not own:
            wires = [wire for step in pipeline.steps.values() for wire in step.outputs]
            own = next((wire for wire in reversed(wires) if issubclass(pipeline.kind(wire), Turns)), None)
        if own and not (self.relearned and own.node in pipeline.head.steps):
            return own
        self.pipeline = with_added(pipeline)
        return self.pipeline.steps[f"{ADDED}.{name}"].outputs[0]

    def value(self, wire: Wire) -> Signal:
        """Whole, and so for sound only if it fits in memory."""
        if wire not in self.trace.values:
            if issubclass(self.pipeline.kind(wire), Audio) and not self._clip:
                made = Whole(self.job.recording.samples)
                for (block,) in self.blocks([wire]):
                    made.write(block.T)
                return replace(self._like, data=made.sound, references=self.references(wire))
            for _ in self._run([wire], whole=bool(self._clip)):
                pass
        return self.trace.values[wire]

    def references(self, wire: Wire) -> tuple[int, ...]:
        """The row of the input that each channel of a sound is heard at. Finishing may leave fewer than were separated."""
        if wire == self.separated:
            return self._like.references
        sound = self.value(wire) if self._clip else next(self._run([wire], whole=False))[wire]
        assert isinstance(sound, Audio)
        return sound.references

    def sound(self, wire: Wire) -> Real:
        """(channel, sample)"""
        value = self.read(0, self.job.recording.samples) if wire == self.separated else self.value(wire)
        return value.data if isinstance(value, Audio) else np.asarray(value)

    def blocks(self, wires: Sequence[Wire]) -> Iterator[list[Real]]:
        """The same stretch (channel, sample) of each of these sounds, though some lag behind others."""
        queues = [Queue() for _ in wires]
        for values in self._run(wires, whole=False):
            for queue, wire in zip(queues, wires, strict=True):
                sound = values[wire]
                assert isinstance(sound, Audio)
                queue.put(sound.data)
            if count := min(map(len, queues)):
                yield [queue.take(count) for queue in queues]

    def _run(self, wires: Sequence[Wire], whole: bool) -> Iterator[dict[Wire, Signal]]:
        """The values after each chunk of the last reading. What is learned, or made whole, goes to the trace."""
        steps, run = self.pipeline.steps, Execution()
        known = {
            w: v for w, v in self.trace.values.items() if w.node in steps and (whole or steps[w.node].learns)
        }
        run.trace = replace(self.trace, values=known)
        wanted = [wire.node for wire in wires if wire != self.separated]
        readings = stages(self.pipeline, wanted, {*known, self.separated})
        for reading in readings:
            inputs = (
                inputs_of(heard) | {self.separated: talkers}
                for heard, talkers in self._chunks(reading, whole)
            )
            for values in read(run, reading, inputs, whole=True):
                if reading is readings[-1]:
                    yield values
            made = (wire for step in reading if whole or step.learns for wire in step.outputs)
            self.trace.values |= (new := {wire: values[wire] for wire in made if wire in values})
            run.trace.values |= new
            self.trace.notes |= dict.fromkeys(run.notes)

    def _chunks(self, reading: list[Step], whole: bool) -> Iterator[tuple[Audio, Audio]]:
        """The input and the talkers, side by side. A long recording is read again only if a node hears it."""
        job, samples = self.job, self.job.recording.samples
        size = samples if whole else chunk_size(job)
        hears = any(step.hears_input for step in reading)
        recorded = self._with_passed(chunks(job, size)) if hears and not self._clip else None
        for first in range(0, samples, size):
            data, final = self.read(first, first + size), first + size >= samples
            spoiled = job.microphones.spoiled(first, data.shape[1])
            if isinstance(made := self.trace.values.get(self.separated), Audio) and made.spoiled is not None:
                spoiled = made.spoiled[first : first + size]  # a clip's, as its frames spread them
            cut = partial(replace, final=final, spoiled=spoiled)
            talkers = cut(self._like, data=data, images=self._like.images if whole else Images())
            if self._clip:
                images = self._clip.images if whole else Images()
                yield cut(self._clip.between(first, first + size), images=images), talkers
            else:
                yield next(recorded) if recorded else talkers, talkers

    def _with_passed(self, heard: Iterable[Audio]) -> Iterator[Audio]:
        """Where one microphone was left, the graph heard silence, and a talker was given that microphone."""
        bypass = self.job.microphones.bypass()
        for chunk in heard:
            if self.job.microphones.alone:
                chunk = replace(chunk, data=chunk.data + bypass.add(np.zeros_like(chunk.data[:1]), []))
            yield chunk
