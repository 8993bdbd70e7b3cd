"""The evidence of the lesson on conversations."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...signals import Real, Turn
from ...views import lesson_plots as plots
from ...views.table import Table
from ...views.units import percent
from .evidence import Evidence, standard
from .trial import Bench, Clip

RIPPLE_BAND = (150, 900)  # Hz: the part of a fingerprint in which all these voices have power
ERRORS = ("missed", "false", "confused", "error")


def _by_talker(trial: Clip) -> list[Turn]:
    """Its turns, with each output numbered as the talker that it holds."""
    scores = trial.result["metrics"]
    talker = dict(zip(scores.outputs, scores.talkers, strict=True))
    return [turn._replace(talker=talker[turn.talker + 1] - 1) for turn in trial.result.turns]


def _voices(turns: Sequence[Turn], times: Real) -> Real:
    """How many speak at each time."""
    return np.asarray(sum((turn.start <= times) & (times < turn.end) for turn in turns))


def conversation(trials: Mapping[str, Clip], bench: Bench) -> Evidence:
    scene, result = bench.scene, trials["start"].result
    spectra = result["listen"]
    low = slice(*np.searchsorted(spectra.grid.hertz, RIPPLE_BAND))
    phases = [np.angle((x[low, 1] * x[low, 0].conj()).sum(axis=1), deg=True) for x in spectra.images]
    voices = _voices(scene.turns, np.arange(len(scene.mix)) / scene.rate)
    errors = {key: (trial.result.metrics or {})["diarization"] for key, trial in trials.items()}
    rows = [[t.label, *(percent(errors[key][name]) for name in ERRORS)] for key, t in trials.items()]
    facts = {
        "solo": (voices == 1).sum() / (voices > 0).sum(),
        "found": len(result.reference_mics),
        "errors": errors,
        "mistakes": Table("Who spoke when", ["Run", "Missed", "False", "Confused", "Sum"], rows, "lrrrr"),
        "first": {key: trial.result["metrics"].separated["sdr"][0] for key, trial in trials.items()},
    }
    timelines = {"The truth": scene.turns} | {trial.label: _by_talker(trial) for trial in trials.values()}
    return [
        (
            "The phase between the two microphones, for each talker alone. The slope is the direction. "
            "The ripple is the room's, and is different at every seat.",
            plots.ripples(spectra.grid.hertz[low], phases),
        ),
        *standard(result, "fingerprints"),
        (
            "Who speaks when. With two seats, one person's turns are missing.",
            plots.timelines(timelines, len(scene.images)),
        ),
    ], facts
