from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb

WINDOW, CELLS = 2, 50  # seconds in which a talker keeps still, and the levels measured in them
ECHO = 0.8  # of an output's level is left a cell later, at most
LOUD = 0.85  # cells above this quantile are held to it, so that no slam or hiss outweighs the speech
PAUSE = 0.05  # of the mean window's energy


@dataclass(frozen=True, eq=False)
class Overlap(fb.Signal):
    """For each window with speech, how much of the weaker output is no echo of the other. 0 for a lone talker."""

    together: fb.Real  # (window,)

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.samples / shape.rate / WINDOW

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        axes.bar(range(1, len(self.together) + 1), self.together)
        axes.set(xlabel="Window with speech", ylabel="Overlap", ylim=(0, 1))
        return "How much the two outputs speak at once, in each window of two seconds."


class OverlapDetector(fb.Node):
    """Overlapped speech detection, from the levels of two separated outputs."""

    type = "overlap"
    equation = r"\min_i \sum_l (P_i(l) - \text{echo}_j(l))_+ / \sum_l P_i(l)"

    def run(self, audio: fb.Audio) -> Overlap:
        y, cell = audio.data, WINDOW * audio.context.rate // CELLS
        count = (y.shape[1] - 1) // (cell * CELLS)
        if len(y) < 2 or not count or not y[1].any():
            return Overlap(np.zeros(1) + (len(y) > 1 and not count))
        steps = np.diff(y[:2, : count * CELLS * cell + 1]).reshape(2, count, CELLS, cell)
        levels = np.vecdot(steps, steps).astype(float) + 1e-30
        both = levels.sum(axis=0)
        levels *= np.minimum(1, np.quantile(both, LOUD) / both)
        levels = levels[:, levels.sum(axis=(0, 2)) > PAUSE * levels.sum() / count]
        fall = np.log(ECHO) * np.arange(CELLS)
        echoes = np.exp(np.maximum.accumulate(np.log(levels) - fall, axis=2) + fall)
        return Overlap((np.maximum(levels - echoes[::-1], 0).sum(axis=2) / levels.sum(axis=2)).min(axis=0))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio

    def cost(self, audio: fb.Shape) -> fb.Ops:
        return (
            2
            * WINDOW
            * audio.rate
            * fb.floor((audio.samples - 1) / (WINDOW * audio.rate))
            * fb.Ops(mul=1, add=2)
        )
