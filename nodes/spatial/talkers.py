"""The kind that every way of finding talkers ends in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb


@dataclass(frozen=True, eq=False)
class Talkers(fb.Spectral):
    """How each talker reaches the microphones, echoes included: x is drawn from N(0, sum of v_n R_n).

    Only the power v_n changes from frame to frame, so each R_n has a trace of 1 for each microphone.
    """

    axes = ("bins", "outputs", "channels", "channels")
    covariances: fb.Complex  # R, (bin, talker, channel, channel)

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * shape.bins * shape.outputs * shape.channels**2

    def sizes(self) -> dict[str, int]:
        return dict(zip(("bins", "outputs", "channels"), self.covariances.shape, strict=False))

    def picture(self, figure: Any) -> str:
        axes, shown = figure.subplots(), self.grid.hertz <= 4000
        phases = np.degrees(np.angle(self.covariances[shown, :8, -1, 0]))
        for number, phase in enumerate(phases.T, 1):
            axes.plot(self.grid.hertz[shown] / 1000, phase, ".", ms=1.5, ls="", label=str(number))
        axes.set(xlabel="Frequency, kHz", ylabel="Phase, degrees")
        figure.legend(loc="outside upper center", ncols=8, markerscale=6)
        return (
            "Each talker's phase between the first microphone and the last. "
            "The slope is their direction, and the ripple is the room's echoes."
        )


def normalised(sums: fb.Complex, loading: float = 0) -> fb.Complex:
    """(..., channel, channel), with a trace of 1 for each channel, and then `loading` on the diagonal."""
    size = sums.shape[-1]
    scale = size / (np.trace(sums, axis1=-2, axis2=-1).real + 1e-100)
    return np.asarray(sums * scale[..., None, None] + loading * np.eye(size))


def require_every_bin(talkers: fb.Shape) -> None:
    if talkers.bins.value != talkers.band.value or talkers.channels.value != talkers.microphones.value:
        message = "needs a covariance of the microphones in every bin."
        hint = "Estimate them from shares that cover all bins, as those of `cacgmm.guided` do."
        raise fb.ParameterError("in.talkers", message, hint)
