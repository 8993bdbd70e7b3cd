"""Inside the worker: running a graph on a source as `flowbss run` or `stream` would, with what is kept of earlier runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ..api.graph import Graph
from ..api.result import Result
from ..api.running import run_decided
from ..api.streaming import pump, stream_to_files
from ..arrays import Array, load_array
from ..audio import Recording, open_recording
from ..capture import Microphones, capture
from ..documents import Document
from ..graph.execute import Execution
from ..graph.pipeline import INPUT, INPUTS
from ..graph.run import Job, Progress, run_clip
from ..outputs.turns import within
from ..scenes import Scene, render_scene
from ..signals import Audio, Real, Signal, Spectra, Turn
from ..stream.deciding import decide
from ..stream.long import is_long
from ..study import fingerprints
from ..study.live import SETTLING, scored
from ..views.web import DPI
from .cache import Cache
from .downloads import zipped
from .room import Room, Source, check_size
from .takes import Pictures, Take

KEPT_BYTES = 256 << 20  # for each of: talkers' images, mixtures, nodes' values and whole results
CHUNK = 0.25  # seconds of a stream between two reports of progress


class Request(NamedTuple):
    graph: Document
    source: Source
    stream: bool


@dataclass(frozen=True)
class Heard:
    """A source as sound. Its `key` changes whenever the sound could."""

    key: str
    recording: Recording
    array: Array | None

    @cached_property
    def found(self) -> Microphones:
        return capture(self.recording)

    def values(self) -> int:
        return self.recording.samples * self.recording.channels * (len(self.recording.images) + 1)

    def bytes(self) -> int:
        return 4 * self.values()


class Stage:
    """Each public method answers one kind of question. Whatever is no longer kept is made again."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder, self.progress, self.ran = folder, progress, list[str]()
        self.images, self.mixtures, self.values, self.results = (Cache(KEPT_BYTES) for _ in range(4))

    def take(self, request: Request) -> Take:
        self.ran = []
        graph, heard = self._opened(request)
        if request.stream:
            return self._streamed(graph, heard)
        result = self._result(graph, heard)
        mixture, talkers = _channel(result.job.recording, result.live_mics[0]), result.sources.T
        told = result.metrics, result.turns, result.notes, result.reason
        return Take(mixture, talkers, result.rate, *told, ran=tuple(self.ran))

    def pictures(self, request: Request, id: str) -> Pictures:
        """A stream keeps no values, so its nodes are pictured as they run on the whole recording."""
        result = self._result(*self._opened(request))
        pipeline, drawn = result.job.pipeline, []
        id = pipeline.nests[id].outputs[""].node if id in pipeline.nests else id
        for caption, figure in result.pictures(id) if id in pipeline.steps else ():
            figure.savefig(file := BytesIO(), format="png", dpi=DPI)
            drawn.append((f"Run as a clip: {caption}" if request.stream else caption, file.getvalue()))
        return drawn

    def report(self, request: Request) -> str:
        return self._result(*self._opened(request)).report()

    def talkers(self, request: Request) -> bytes:
        """A ZIP of the folder that `flowbss run` or `stream` writes."""
        graph, heard = self._opened(request)
        recording = heard.recording
        with TemporaryDirectory(prefix=".flowbss-", dir=self.folder) as scratch:
            if request.stream:
                stream = graph.stream(recording.rate, recording.channels, playback=recording.playback)
                stream_to_files(stream, self._chunks(recording), scratch, live=False, name=recording.name)
            else:
                self._result(graph, heard).write(Path(scratch))
            return zipped(Path(scratch))

    def _opened(self, request: Request) -> tuple[Graph, Heard]:
        """A graph that needs a geometry takes the scene's."""
        graph, heard = Graph(request.graph), self._heard(request.source)
        pipeline = graph.pipeline
        if pipeline.array and heard.array and heard.array != pipeline.array:
            graph = graph.set({"input.array": heard.array, "input.microphones": pipeline.input.microphones})
        return graph, heard

    def _heard(self, source: Source) -> Heard:
        if isinstance(source, Path) and source.suffix.lower() in (".yaml", ".yml"):
            source = Room.load(source)
        if isinstance(source, Room):
            scene = source.scene
            key = fingerprints.digest(source.as_dict(), fingerprints.of_files(scene.files()))
            return self.mixtures.made(key, lambda: self._simulated(key, scene), Heard.bytes)
        recording, geometry = open_recording([source]), source / "array.yaml"
        key = fingerprints.digest(source, fingerprints.of_files(recording.paths))
        array = load_array(geometry) if geometry.is_file() else None
        heard = Heard(fingerprints.digest(key, array), replace(recording, name=source.name), array)
        check_size(source.name, recording.samples / recording.rate, heard.values())
        return self.mixtures.made(heard.key, lambda: heard, Heard.bytes)

    def _simulated(self, key: str, scene: Scene) -> Heard:
        self.progress("simulating the room", 0)
        rendering = render_scene(
            scene,
            lambda done: self.progress("simulating the room", done),
            lambda key, simulate: self.images.made(key, simulate, lambda image: image.nbytes),
        )
        # To the millisecond, as a scene folder holds them.
        turns = [
            Turn(talker, round(start, 3), round(start, 3) + round(end - start, 3))
            for talker, start, end in rendering.turns
        ]
        return Heard(key, replace(rendering.recording("the room"), turns=tuple(turns)), rendering.array)

    def _result(self, graph: Graph, heard: Heard) -> Result:
        def run() -> Result:
            self.progress("listening", 0)
            decision = decide(graph.pipeline, heard.found, self.progress)
            job, begun = decision.begin()
            if is_long(job):
                self.ran = list(job.pipeline.steps)
                return run_decided(decision, self.progress)
            return self._clip(job, begun, heard)

        def size(result: Result) -> int:
            return heard.bytes() + sum(map(_bytes, result.trace.values.values()))

        steps = fingerprints.of_steps(graph.pipeline, heard.key)
        return self.results.made(fingerprints.digest(steps, graph.pipeline.document.data), run, size)

    def _clip(self, job: Job, run: Execution, heard: Heard) -> Result:
        """Only the nodes whose fingerprints are new are run."""
        steps, trace = job.pipeline.head.steps, run.trace
        keys = fingerprints.of_steps(
            job.pipeline, fingerprints.digest(heard.key, job.context.array, job.context.sources)
        )
        wires = {INPUT.node: list(INPUTS)} | {id: step.outputs for id, step in steps.items()}
        for id, outputs in wires.items():
            if outputs[0] not in trace.values and (held := self.values.get(keys[id])):
                values, seconds, size = held
                trace.values.update(zip(outputs, values, strict=True))
                if id in steps:
                    trace.seconds[id], trace.bytes[id] = seconds, size
                    run.said.update(note for value in values for note in value.notes)
        self.ran = [id for id in steps if wires[id][0] not in trace.values]
        try:
            run_clip(job, self.progress, run)
        finally:  # what ran before a failure, or before a newer edit, may serve the next run
            for id, outputs in wires.items():
                faulted = any(note.startswith(f"{id}: ") for note in trace.notes)  # it must be told again
                if all(wire in trace.values for wire in outputs) and not faulted:
                    values = [trace.values[wire] for wire in outputs]
                    held = values, trace.seconds.get(id, 0), trace.bytes.get(id, 0)
                    self.values.put(keys[id], held, sum(map(_bytes, values)))
        self.ran = [id for id in self.ran if id in trace.seconds]
        return Result(job, trace)

    def _streamed(self, graph: Graph, heard: Heard) -> Take:
        recording, blocks = heard.recording, list[Real]()
        stream = graph.stream(recording.rate, recording.channels, playback=recording.playback)
        notes = [*recording.notes, *pump(stream, self._chunks(recording), blocks.append)["notes"]]
        talkers, metrics = np.concatenate(blocks).T, None
        turns = within(stream.turns, recording.samples / recording.rate)
        if recording.images:
            self.progress("scoring", 1)
            outcome = scored(graph.pipeline, recording, stream, talkers)._replace(turns=lambda: turns)
            metrics = outcome.record(recording)["metrics"] or None
            notes.append(f"A stream has to learn first, so up to {SETTLING} s at its start are not scored.")
        if stream.runner.says_who:  # it has outputs in store for people who may yet come
            talkers = talkers[: 1 + max(np.flatnonzero(talkers.any(axis=1)), default=0)]
        mixture = _channel(recording, stream.runner.live[0])
        return Take(mixture, talkers, recording.rate, metrics, turns, notes, "", True, tuple(stream.timings))

    def _chunks(self, recording: Recording) -> Iterator[Real]:
        size = round(CHUNK * recording.rate)
        for number, chunk in enumerate(recording.blocks(size)):
            self.progress("streaming", number * size / recording.samples)
            yield chunk


def _channel(recording: Recording, channel: int) -> Real:
    return np.concatenate([block[:, channel].copy() for block in recording.blocks(recording.rate)])


def _bytes(value: Signal) -> int:
    """A sound may come to hold as much again for each talker's image."""
    copies = 1 + len(value.images) if isinstance(value, Audio | Spectra) else 1
    return copies * sum(array.nbytes for array in value.arrays().values())
