"""A case that really streams, hop by hop, and is scored once it has had time to learn."""

import numpy as np

from ..audio import Recording
from ..errors import FlowbssError
from ..graph.pipeline import INPUT, Pipeline
from ..node import call
from ..signals import Audio, Context, Images, Real, Scores
from ..stream.live import Stream
from ..stream.streamed import streamable
from .outcome import Outcome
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


def run_live(pipeline: Pipeline, recording: Recording) -> Outcome:
    stream = Stream(pipeline, recording.rate, recording.channels, None, recording.playback)
    whole = np.concatenate([stream.process(recording.read()), stream.flush()])[stream.delay :].T
    return scored(pipeline, recording, stream, whole)


def scored(pipeline: Pipeline, recording: Recording, stream: Stream, whole: Real) -> Outcome:
    """`whole` (talker, sample) is what the stream gave. SIR is left out: a stream does not carry each talker's share."""
    rate, mix = recording.rate, recording.read()
    first = max(0, min(SETTLING * rate, recording.samples - LEAST_SCORED * rate))
    talkers = whole[:, first:]
    sounding, context = talkers.any(axis=1), Context(rate, recording.channels)
    if not sounding.any():
        raise FlowbssError(f"{pipeline.name} gave only silence on {recording.name}.")
    images: list[Real] = [image.read()[first:].T for image in recording.images]
    played = None if recording.playback is None else mix[first:].T[[recording.playback]]
    mixture = Audio(
        context, mix[first:].T, tuple(range(recording.channels)), Images.of(images), played=played
    )
    mics = tuple(np.array(stream.reference_mics)[sounding].tolist())
    unknown = Images.of([np.zeros_like(talkers[sounding])] * len(images))
    audio, scores = Audio(context, talkers[sounding], mics, unknown), list[Scores]()
    for step in streamable(pipeline).steps.values():
        if Scores in step.node.outputs().values():
            ports = {
                port: mixture if wire == INPUT else scores[-1] if pipeline.kind(wire) is Scores else audio
                for port, wire in step.wires.items()
            }
            scores.append(call(step.node.run, ports))
    for each in scores:
        each.separated.pop(UNMEASURED, None)
    sound, turns = whole[sounding], stream.turns
    return Outcome(scores, len(mics), sum(stream.timings.values()), lambda: sound, lambda: turns)
