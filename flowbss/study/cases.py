"""What a worker does: run variants on one scene, computing the nodes they share once."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..audio import Recording
from ..capture import Microphones, capture
from ..documents import Document
from ..errors import DocumentError, FlowbssError
from ..graph.check import check
from ..graph.execute import UNSCORED, Execution
from ..graph.pipeline import INPUT, Pipeline
from ..graph.run import heard, prepare, run_clip
from ..registry import load_nodes
from ..signals import Signal, Turns
from ..stream.long import is_long, run_long
from .design import Variant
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
        shared = _Shared(
            recording, capture(recording), Counter(key for each in variants for key in each.steps)
        )
    except (FlowbssError, OSError, MemoryError) as error:
        for variant in variants:
            batch.fail(variant, str(error) or "Out of memory.", lasting=False)
            finished()
        return
    for variant in variants:
        data = json.loads(variant.text)
        if of_code(node["type"] for node in data["nodes"].values()) != variant.code:
            raise FlowbssError(
                "a worker has other code than this computer.", "Install the same, and restart it."
            )
        try:
            pipeline = _suited(variant, data, recording, array)
            outcome = Outcome(recording, batch.keep_audio)
            case = run_live(pipeline, outcome) if variant.live else shared.run(variant, pipeline, outcome)
            if absent := [name for name in variant.metrics if name not in case["metrics"]]:
                raise FlowbssError(
                    f"no node gave the measure {absent[0]}.", "Add it to the scores by that name."
                )
            if batch.keep_audio:
                talkers = np.concatenate(outcome.blocks)[:, : case["found"]]
                batch.store.put_audio(batch.scene.key, variant.key, talkers, recording.rate)
            batch.store.put(batch.scene.key, variant.key, case)
        except Exception as error:  # a fault in one variant's node is that case's result
            known = isinstance(error, FlowbssError)
            batch.fail(variant, str(error) if known else f"{type(error).__name__}: {error}", lasting=known)
        shared.release(variant)
        finished()


def _suited(variant: Variant, data: dict[str, Any], recording: Recording, array: Array | None) -> Pipeline:
    for key, value in (("array", array and array.model_dump()), ("sources", len(recording.images))):
        if value and key in data["input"] and f"input.{key}" not in variant.settings:
            data["input"][key] = value
    if "array" not in data["input"]:
        data["input"]["microphones"] = max(recording.channels, data["input"].get("microphones", 2))
    pipeline = check(Document(variant.graph, data))
    if pipeline.problems:
        raise DocumentError(pipeline.problems)
    return pipeline


class _Shared:
    """Nodes' outputs and times by key, each held until its last use."""

    def __init__(self, recording: Recording, found: Microphones, uses: Counter[str]) -> None:
        self.recording, self.found, self.uses = recording, found, uses
        self.outputs: dict[str, tuple[list[Signal], float]] = {}

    def run(self, variant: Variant, pipeline: Pipeline, outcome: Outcome) -> dict[str, Any]:
        job, (source, *keys) = prepare(pipeline, self.recording, self.found), variant.steps
        steps = dict(zip(keys, pipeline.steps.values(), strict=True))
        if is_long(job):
            long = run_long(job, outcome.add)[1]
            trace, found, whole = long.trace, long.talkers, not long.relearned
        else:
            made = {source: [INPUT]} | {key: step.outputs for key, step in steps.items()}
            run = Execution(job.context.sources or 1)
            for key, wires in made.items():
                if key in self.outputs:
                    run.trace.values.update(zip(wires, self.outputs[key][0], strict=True))
                    run.trace.seconds[wires[0].node] = self.outputs[key][1]
            try:
                trace = run_clip(job, run=run)
            finally:  # what ran before a failure may serve the next variant
                for key, wires in made.items():
                    if set(wires) <= set(run.trace.values):
                        self.outputs[key] = (
                            [run.trace.values[w] for w in wires],
                            run.trace.seconds.get(wires[0].node, 0),
                        )
            outcome.add(talkers := heard(job, trace).data.T)
            found, whole = talkers.shape[1], True
        outside = {step.id for step in steps.values() if not step.node.on_device}
        for note in trace.notes:
            if note.startswith(UNSCORED):
                raise FlowbssError(note)
        seconds = sum(seconds for id, seconds in trace.seconds.items() if id not in outside)
        values = (value for value in trace.values.values() if whole or not isinstance(value, Turns))
        return outcome.record(values, found, seconds)

    def release(self, variant: Variant) -> None:
        self.uses.subtract(variant.steps)
        self.outputs = {key: held for key, held in self.outputs.items() if self.uses[key]}
