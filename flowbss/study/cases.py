"""What a worker does: run variants on one scene, computing the nodes they share once."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ..arrays import Array
from ..audio import Recording
from ..capture import Microphones, capture
from ..documents import Document
from ..errors import DocumentError, FlowbssError
from ..graph.check import check
from ..graph.execute import UNSCORED, Execution, Trace
from ..graph.pipeline import INPUTS, Pipeline
from ..graph.run import Job, heard, output_of, run_clip
from ..outputs.spool import Spool
from ..registry import load_nodes
from ..signals import Images, Signal, Turns
from ..stream.deciding import decide
from ..stream.finishing import Finishing
from ..stream.long import is_long, run_long
from .design import Variant, keeps_together
from .fingerprints import of_code
from .live import run_live
from .outcome import Outcome
from .scenes import SceneRef
from .store import Store


@dataclass(frozen=True)
class Batch:
    """Variants for one scene, sorted so that those with the same first nodes follow each other."""

    scene: SceneRef
    variants: list[Variant]
    store: Store
    node_files: list[Path]
    attempt: str  # names this run of the study
    keep_audio: bool = False

    def pending(self) -> list[Variant]:
        return [variant for variant in self.variants if not self._finished(variant)]

    def _finished(self, variant: Variant) -> bool:
        """A failure that may have been the computer's holds for one attempt only."""
        case = self.store.get(self.scene.key, variant.key)
        if case and case["status"] == "ok":
            return not self.keep_audio or self.store.audio(self.scene.key, variant.key).exists()
        return bool(case and case.get("attempt", self.attempt) == self.attempt)

    def keep(self, variant: Variant, outcome: Outcome, recording: Recording) -> None:
        case = outcome.record(recording)
        if absent := [name for name in variant.metrics if name not in case["metrics"]]:
            raise FlowbssError(
                f"no node gave the measure {absent[0]}.", "The graph must score what it picks."
            )
        if self.keep_audio:
            self.store.put_audio(self.scene.key, variant.key, outcome.sound().T, recording.rate)
        self.store.put(self.scene.key, variant.key, case)

    def fail(self, variant: Variant, reason: str, lasting: bool) -> None:
        case = {"status": "failed", "reason": " ".join(reason.split())}
        self.store.put(self.scene.key, variant.key, case if lasting else case | {"attempt": self.attempt})


def run_batch(batch: Batch, finished: Callable[[], None] = lambda: None) -> None:
    """Store a result for every pending variant. A case that fails does not stop the others."""
    for path in (batch.store.folder, *batch.node_files):
        if not path.exists():
            raise FlowbssError(
                f"a worker cannot see {path}.", "Share it with all workers, under the same path."
            )
    for path in batch.node_files:
        load_nodes(path)
    variants = batch.pending()
    try:
        recording, array = batch.scene.open()
        shared = _Shared(capture(recording), Counter(key for each in variants for key in each.steps))
    except (FlowbssError, OSError, MemoryError) as error:
        for variant in variants:
            batch.fail(variant, str(error) or "Out of memory.", lasting=False)
            finished()
        return
    for variant in variants:
        data = json.loads(variant.text)
        if of_code(data) != variant.code:
            raise FlowbssError(
                "a worker has other code than this computer.", "Install the same, and restart it."
            )
        try:
            with Spool(batch.store.folder, recording.samples) as spool:
                pipeline = _suited(variant, data, recording, array)
                outcome = (
                    run_live(pipeline, recording) if variant.live else shared.run(variant, pipeline, spool)
                )
                batch.keep(variant, outcome, recording)
        except Exception as error:  # a fault in one variant's node is that case's result
            known = isinstance(error, FlowbssError)
            batch.fail(variant, str(error) if known else f"{type(error).__name__}: {error}", lasting=known)
        shared.release(variant)
        finished()


def _suited(variant: Variant, data: dict[str, Any], recording: Recording, array: Array | None) -> Pipeline:
    """A graph is never told of a lone talker: whoever knew of that would not separate."""
    talkers = len(recording.images) if len(recording.images) > 1 and not keeps_together(data) else None
    for key, value in (("array", array and array.model_dump()), ("sources", talkers)):
        if value and key in data["input"] and f"input.{key}" not in variant.settings:
            data["input"][key] = value
    if "array" not in data["input"]:
        data["input"]["microphones"] = max(len(recording.microphones), data["input"].get("microphones", 2))
    pipeline = check(Document(variant.graph, data))
    if pipeline.problems:
        raise DocumentError(pipeline.problems)
    return pipeline


class _Shared:
    """Nodes' outputs and times by key, each held until its last use."""

    def __init__(self, found: Microphones, uses: Counter[str]) -> None:
        self.found, self.uses = found, uses
        self.outputs: dict[str, tuple[list[Signal], float]] = {}

    def run(self, variant: Variant, pipeline: Pipeline, spool: Spool) -> Outcome:
        """As `flowbss run` does it. A long scene's talkers wait in the `spool`."""
        job, run = decide(pipeline, self.found).begin()
        if is_long(job):
            job, long = run_long(job, spool.write, None, run)
            trace, rows = long.trace, long.references
            finishing = Finishing(
                job, trace, lambda a, b: spool.read(a, b)[: len(rows)], rows, Images(), long.relearned
            )
        else:
            # The keys are those of the graph as it was written, before any choice or setting for short scenes.
            trace = self._clip(variant, job, run) if job.pipeline is pipeline else run_clip(job, None, run)
            output, rows = heard(job, trace), output_of(job.pipeline, trace).references
            finishing = Finishing(job, trace, lambda a, b: output.data[:, a:b], rows, output.images, False)
            for step in job.pipeline.steps.values():
                if step.node.needs_images and step.id not in job.pipeline.head.steps:
                    finishing.value(step.outputs[0])
        if unscored := [note for note in trace.notes if note.startswith(UNSCORED)]:
            raise FlowbssError(unscored[0])
        on_device = [
            trace.seconds.get(id, 0) for id, step in job.pipeline.steps.items() if step.node.on_device
        ]
        return Outcome(
            [
                trace.values[w]
                for step in job.pipeline.steps.values()
                for w in step.outputs
                if w in trace.values
            ],
            len(rows),
            sum([*on_device, *job.deciding.values()]),
            lambda: finishing.sound(job.pipeline.output),
            lambda: cast(Turns, finishing.value(finishing.wire("turns"))).turns,
        )

    def _clip(self, variant: Variant, job: Job, run: Execution) -> Trace:
        wires = [list(INPUTS), *(step.outputs for step in job.pipeline.steps.values())]
        made, values = dict(zip(variant.steps, wires, strict=True)), run.trace.values
        for key in made.keys() & self.outputs.keys():
            values.update(zip(made[key], self.outputs[key][0], strict=True))
            run.trace.seconds[made[key][0].node] = self.outputs[key][1]
        try:
            return run_clip(job, run=run)
        finally:  # what ran before a failure may serve the next variant
            for key, outputs in made.items():
                if all(wire in values for wire in outputs):
                    self.outputs[key] = (
                        [values[w] for w in outputs],
                        run.trace.seconds.get(outputs[0].node, 0),
                    )

    def release(self, variant: Variant) -> None:
        self.uses.subtract(variant.steps)
        self.outputs = {key: held for key, held in self.outputs.items() if self.uses[key]}
