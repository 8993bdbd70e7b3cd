"""A case that really streams, hop by hop, and is scored once it has had time to learn."""

from typing import Any

import numpy as np

from ..audio import Recording
from ..errors import FlowbssError
from ..graph.pipeline import Pipeline
from ..node import call
from ..outputs.turns import Levels
from ..signals import Audio, Context, Images, Real
from ..signals.diarization import diarization_error
from ..stream.live import Stream
from .scenes import SceneRef

SETTLING = 3  # seconds that are not scored
LEAST_SCORED = 1  # second, at the end of a scene that is too short to settle in
UNMEASURED = "sir"


def too_short(scene: SceneRef) -> bool:
    """Whether a stream has no time to settle on it."""
    try:
        recording, _ = scene.open()
    except (FlowbssError, OSError):  # its cases will say why
        return False
    return recording.samples < (SETTLING + LEAST_SCORED) * recording.rate


def run_live(pipeline: Pipeline, recording: Recording) -> dict[str, Any]:
    """SIR is not given: a stream does not carry each talker's share along."""
    rate = recording.rate
    first = max(0, min(SETTLING * rate, recording.samples - LEAST_SCORED * rate))
    if not recording.images:
        raise FlowbssError(f"{recording.name} lacks each talker alone, so it cannot be scored.")
    stream, mix = Stream(pipeline, rate, recording.channels), recording.read()
    whole = np.concatenate([stream.process(mix), stream.flush()])[stream.delay :].T
    talkers = whole[:, first:]
    sounding, context = talkers.any(axis=1), Context(rate, recording.channels)
    if not sounding.any():
        raise FlowbssError(f"{pipeline.name} gave only silence on {recording.name}.")
    images: list[Real] = [image.read()[first:].T for image in recording.images]
    mixture = Audio(context, mix[first:].T, tuple(range(recording.channels)), Images.of(images))
    mics = tuple(np.array(stream.reference_mics)[sounding].tolist())
    unknown = Images.of([np.zeros_like(talkers[sounding])] * len(images))
    scorer = next(step.node for step in pipeline.steps.values() if step.node.type == "metrics")
    scores = call(scorer.run, {"audio": Audio(context, talkers[sounding], mics, unknown), "mixture": mixture})
    metrics = {name: value for name, value in scores.summary().items() if name != UNMEASURED}
    if recording.turns:
        levels = Levels(rate, len(mics))
        levels.add(whole[sounding])
        metrics["diarization"] = diarization_error(recording.turns, levels.turns())
    return {
        "status": "ok",
        "talkers": len(images),
        "found": len(mics),
        "seconds": sum(stream.timings.values()),
        "metrics": metrics,
    }
