"""Graphs, run on one scene."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...cost.estimate import Estimate
from ...scenes import Rendering
from ...signals import Audio, Context, Images, Real
from ...study.live import SETTLING
from ..graph import Graph, parse
from ..result import Result


@dataclass(frozen=True, eq=False)
class Trial:
    """Scores are rounded as shown, so that the differences in the prose agree with the tables."""

    label: str
    graph: Graph  # as it ran
    cost: Estimate  # as `flowbss cost` gives it
    scores: dict[str, float]
    mixture: dict[str, float]
    heard: Real  # the output that holds talker 1, at that talker's level

    @property
    def sdr(self) -> float:
        return self.scores["sdr"]

    @property
    def sir(self) -> float:
        return self.scores["sir"]


@dataclass(frozen=True, eq=False)
class Clip(Trial):
    result: Result


@dataclass(frozen=True, eq=False)
class Live(Trial):
    """It has no SIR, since a stream does not carry each talker's share along."""

    written: Graph  # without what a stream adds
    truths: Real  # (talker, sample), at the microphones of their outputs
    outputs: Real  # (talker, sample)


class Bench:
    """Runs graphs on a scene."""

    def __init__(self, scene: Rendering) -> None:
        self.scene, self.recording = scene, scene.recording()
        self.together = scene.echo is not None  # a call wants everybody in the room
        self.wanted = "The room" if self.together else "Talker 1"
        self.goal: Real = scene.images[: None if self.together else 1, :, 0].sum(axis=0)

    def run(self, graph: Graph) -> Result:
        return graph.run_recording(self.recording)

    def clip(self, text: str, label: str = "") -> Clip:
        graph = parse(text, "lesson")
        result = self.run(graph)
        assert result.metrics
        marks = self._marks(
            result.metrics, result.sources.T, ("sdr", "echo_removed" if self.together else "sir")
        )
        return Clip(label, graph, graph.cost(), *marks, result)

    def live(self, text: str, label: str = "") -> Live:
        """Streamed, and scored once it has had time to learn."""
        graph, mix, rate = parse(text, "lesson"), self.scene.mix, self.scene.rate
        stream, settled = graph.stream(rate), slice(SETTLING * rate, None)
        outputs = np.concatenate([stream.process(mix), stream.flush()])[stream.delay :].T
        context, mics = Context(rate, stream.channels), np.array(stream.reference_mics)
        images = Images.of([image[settled].T for image in self.scene.images])
        unknown = Images.of([np.zeros_like(outputs[:, settled])] * len(images))
        scores = graph.nodes["metrics"].run(
            Audio(context, outputs[:, settled], tuple(mics.tolist()), unknown),
            Audio(context, mix[settled].T, tuple(range(stream.channels)), images),
        )
        talkers, own = np.array(scores.talkers) - 1, np.array(scores.outputs) - 1
        marks = self._marks(scores.summary(), outputs, ("sdr",))
        truths = self.scene.images[talkers, :, mics[own]]
        return Live(label, graph.streamed(), graph.cost(stream=True), *marks, graph, truths, outputs[own])

    def _marks(
        self, scores: dict[str, Any], outputs: Real, names: tuple[str, ...]
    ) -> tuple[dict[str, float], dict[str, float], Real]:
        output = outputs[scores["outputs"][scores["talkers"].index(1)] - 1]
        # Of two sounds the louder seems the better, and unscaled ICA is loud enough to hurt.
        heard = output * (np.std(self.goal) / np.std(output))
        mean, mixture = ({name: round(scores[name][of], 1) for name in names} for of in ("mean", "mixture"))
        return mean, mixture, heard
