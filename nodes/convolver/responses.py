"""The filters that pass from learning to the convolver."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb


@dataclass(frozen=True, eq=False)
class Responses(fb.Signal):
    """The impulse responses from two microphones to the second output. The first output is the rest."""

    axes = ("microphones", "taps")
    context: fb.Context
    taps: fb.Real  # (microphone, tap), float32
    ahead: int  # the taps that come before time zero
    references: tuple[int, ...]  # a zero for each output
    talkers: int  # how many outputs are not silent

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.microphones * shape.taps

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.taps.shape, strict=True)) | {"outputs": len(self.references)}

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        times = (np.arange(self.taps.shape[1]) - self.ahead) * 1000 / self.context.rate
        axes.axvspan(times[0], 0, color="0.5", alpha=0.15, lw=0)
        axes.plot(times, self.taps.T, lw=1, label=["Microphone 1", "Microphone 2"])
        axes.set(xlabel="Time, ms", ylabel="Tap")
        figure.legend(loc="outside upper center", ncols=2)
        return "The filters of the second output. The shaded taps look ahead, and the sound is delayed by as much."


def samples(milliseconds: float, rate: float) -> int:
    """Rounded down, so that a delay never exceeds what was asked for."""
    return int(milliseconds * rate / 1000 + 1e-9)
