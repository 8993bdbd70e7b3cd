"""The evidence of the lesson on a speakerphone."""

from collections.abc import Mapping

from ...views import lesson_plots as plots
from .evidence import Evidence, standard
from .trial import Bench, Clip


def speakerphone(trials: Mapping[str, Clip], bench: Bench) -> Evidence:
    scene, start = bench.scene, trials["start"]
    assert scene.echo is not None
    sounds = {"Microphone": scene.mix[:, 0]} | {t.label: t.result.sources[:, 0] for t in trials.values()}
    sides = {"Far end": scene.echo[:, 0], "Room": scene.images[:, :, 0].sum(axis=0)}
    canceller = start.graph.nodes["echo"].model_dump()
    return [
        (
            "Above, what each side contributes at the microphone. Below, the microphone and the outputs. "
            "While only the far end speaks, the gap between them is the echo removed.",
            plots.level_traces([sides, sounds], scene.rate),
        ),
        *standard(start.result, "speaking"),
    ], {"tail": canceller["tail"], "taps": round(canceller["tail"] * scene.rate / 1000)}
