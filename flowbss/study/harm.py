"""The rule that nothing is recommended which is worse than the microphone on some kind of scene."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from ..signals.metrics import METRICS
from .scenes import LONE, SceneRef

# Of a measure's penalty for a lost talker, so 1 and 0.01 dB. No separator can improve on a lone talker.
ALLOWED_ALONE, ROUNDING = 0.1, 0.001


def harms(cases: Iterable[Mapping[str, Any]], scenes: Iterable[SceneRef], metric: str) -> dict[str, float]:
    """By how much one variant is worse than the microphone, in the mean of each kind of scene on which it is.

    Cases that failed are left out: they are counted as failures.
    """
    kinds, measure = {scene.name: scene.kind for scene in scenes}, METRICS[metric]
    losses: dict[str, list[float]] = {}
    for row in cases:
        if (gain := row.get(f"{metric}_gain")) is not None:
            losses.setdefault(kinds[row["scene"]], []).append(-measure.merit(gain))
    return {
        kind: fmean(each)
        for kind, each in losses.items()
        if fmean(each) > measure.penalty * (ALLOWED_ALONE if kind == LONE else ROUNDING)
    }


def in_words(found: Mapping[str, float], metric: str) -> str:
    unit = METRICS[metric].unit
    return " and ".join(f"{loss:.2g}{unit and ' ' + unit} on {kind}" for kind, loss in found.items())
