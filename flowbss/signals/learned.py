"""What learning finds on its way to a separator, and how well it did."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import SOUND_SPEED
from ..formula import Size
from ..shapes import Shape
from .base import Complex, Real, Signal, Spectral
from .metrics import LOST as LOST
from .metrics import METRICS, Metric


@dataclass(frozen=True, eq=False)
class Covariance(Spectral):
    """The spatial covariance matrix of each bin."""

    axes = ("bins", "channels", "channels")
    matrices: Complex  # (bin, channel, channel), complex128

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 2 * shape.bins * shape.channels**2

    def sizes(self) -> dict[str, int]:
        return {"bins": len(self.matrices), "channels": self.matrices.shape[1]}


@dataclass(frozen=True, eq=False)
class Selection(Spectral):
    """The bins in which ICA runs."""

    axes = ("bins",)

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return shape.bins


@dataclass(frozen=True, eq=False)
class Directions(Spectral):
    """Where each talker is, as the time by which the second microphone hears them before the first."""

    axes = ("outputs",)
    leads: Real  # (output,), seconds
    per_bin: Real  # (bin, output), seconds

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return shape.outputs

    def sizes(self) -> dict[str, int]:
        return {"outputs": len(self.leads)}

    def degrees(self, leads: Real | None = None) -> Real:
        """Angles from broadside, positive toward the second microphone. They need a geometry."""
        array = self.grid.context.array
        spacing = array.distances[0, 1] if array else np.nan
        sine = (self.leads if leads is None else leads) * SOUND_SPEED / spacing
        return np.asarray(np.degrees(np.arcsin(np.clip(sine, -1, 1))))


@dataclass(frozen=True, eq=False)
class Scores(Signal):
    """Each measure for each talker, beside what the unprocessed mixture scores."""

    talkers: tuple[int, ...]  # counted from 1, like image_1.wav
    outputs: tuple[int, ...]  # the output that holds each, like source_1.wav
    separated: dict[str, Real]
    mixture: dict[str, Real]
    lost: int = 0  # talkers who have no output
    together: bool = False  # the one talker is the sum of them all

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 8 * shape.channels

    def sizes(self) -> dict[str, int]:
        return {"sources": len(self.talkers)}

    def summary(self) -> dict[str, Any]:
        """Plain data: each measure's mean, the mixture's, their difference, and the worst talker's.

        A lost talker counts as the measure's penalty, or as the worst gain if that is worse. So it never pays to
        drop a talker who is hard to separate.
        """
        summary: dict[str, Any] = {
            "talkers": list(self.talkers),
            "outputs": list(self.outputs),
            "lost": self.lost,
            **({"together": True} if self.together else {}),
        }
        for name, scores in self.separated.items():
            metric = METRICS.get(name, Metric(name))
            gains, mixture = (scores - self.mixture[name]).tolist(), float(self.mixture[name].mean())
            lost = [min(metric.lost, *gains, key=metric.merit)] * self.lost
            everyone = [*scores.tolist(), *(mixture + gain for gain in lost)]
            summary[name] = {
                "mean": float(np.mean(everyone)),
                "mixture": mixture,
                "gain": float(np.mean(gains + lost)),
                "worst": min(everyone, key=metric.merit),
                "per_talker": scores.tolist(),
                "mixture_per_talker": self.mixture[name].tolist(),
            }
        return summary
