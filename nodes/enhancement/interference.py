"""What the trackers of noise and of residual echo tell the filter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb

TINY = 1e-20  # a power far below any recording's, which keeps divisors above zero


@dataclass(frozen=True, eq=False)
class Interference(fb.Spectral):
    """An unwanted sound: its expected power at each point, and where it is heard alone."""

    axes = ("frames", "bins")
    power: fb.Real  # (frame, bin), as a mean over the microphones
    pace: fb.Real  # (frame, bin): each point's weight, from 0 to 1, in a running mean of this sound

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * shape.bins * shape.frames

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.power.shape, strict=True))

    def picture(self, figure: Any) -> str:
        axes, levels = figure.subplots(), 10 * np.log10(self.power.T + TINY)
        extent = (0, max(1, len(self.power)) * hop_seconds(self.grid), 0, self.grid.hertz[-1])
        lowest = levels.max(initial=-200) - 60
        image = axes.imshow(levels, origin="lower", aspect="auto", extent=extent, vmin=lowest)
        axes.set(xlabel="Time, s", ylabel="Frequency, Hz")
        figure.colorbar(image, label="dB")
        if levels.max(initial=-200) < -190:  # dB: only the floor that keeps logarithms finite
            axes.text(
                0.5, 0.5, "None was heard", ha="center", transform=axes.transAxes, backgroundcolor="white"
            )
        return "The power that is expected of it at each time and frequency."


def hop_seconds(grid: fb.Grid) -> float:
    return grid.hop / grid.context.rate


def pace_of(memory: float, hop: float) -> float:
    """The newest frame's weight in a running mean that forgets in `memory` seconds, at `hop` seconds a frame."""
    return 1 - math.exp(-hop / memory)


@fb.kernel
def mean_power(x: fb.Complex, power: fb.Real) -> None:
    """Of one frame (channel, bin), over its channels."""
    channels, bins = x.shape
    power.fill(TINY)
    for m in range(channels):
        for k in range(bins):
            power[k] += x[m, k].real * x[m, k].real + x[m, k].imag * x[m, k].imag
    for k in range(bins):
        power[k] *= 1 / channels


def mean_power_cost(channels: fb.Size) -> fb.Ops:
    return channels * fb.Ops(mul=2, add=2) + fb.Ops(mul=1)


@fb.kernel
def below(level: float, limit: float) -> float:
    """A soft test of level < limit: 1 / (1 + (level / limit)^4)."""
    ratio = min(level / limit, 1e4)
    squared = ratio * ratio
    return 1 / (1 + squared * squared)


BELOW_COST = fb.Ops(mul=2, add=1, other=1, div=2)
