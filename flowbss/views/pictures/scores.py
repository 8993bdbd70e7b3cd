"""How well each talker came out."""

import numpy as np
from matplotlib.figure import Figure

from ...signals import Scores
from ...signals.metrics import METRICS
from ..plotting import COLOURS, GREY
from .canvas import Stage, panels

MEANINGS = {"sir": "SIR counts the other talkers", "sdr": "SDR counts all that is not the talker"}


def per_talker(figure: Figure, value: Scores, stage: Stage) -> str | None:
    """Talkers are numbered as their outputs are, like the players and the files."""
    names = [
        name for name in MEANINGS if name in value.separated and np.isfinite(value.separated[name]).any()
    ]
    if not names:
        return None
    row, x = panels(figure, len(names)), np.array(value.outputs)
    for axes, name in zip(row, names, strict=True):
        axes.vlines(x, value.mixture[name], value.separated[name], color=GREY, lw=2)
        axes.plot(x, value.mixture[name], "s", color=COLOURS[1], markerfacecolor="white", mew=2)
        axes.plot(x, value.separated[name], "o", color=COLOURS[0], ms=8)
        axes.set_xticks(range(1, x.max() + 1, 1 + x.max() // 7))
        axes.set(xlabel="Talker", xlim=(0.3, x.max() + 0.7))
        axes.set_title(METRICS[name].label, y=1)
    row[0].set_ylabel("dB")
    meanings = ", and ".join(MEANINGS[name] for name in names)
    return f"Each talker's score in the mixture (square) and after separation (dot); higher is better. {meanings}."
