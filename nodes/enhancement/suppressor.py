from dataclasses import replace

import numpy as np
from pydantic import Field

import flowbss as fb

from .interference import TINY, Interference, hop_seconds, pace_of

ATTACK, RELEASE = 0.03, 0.08  # seconds, of the output's level: a word's onset, and its decay in a room
ECHO_RELEASE = 0.25  # seconds: the echo's level is held across the far end's syllables
PASSED = 0.1  # of the interference's power, at most, gets through the Wiener filter when nobody speaks


class Suppressor(fb.FrameNode):
    """A gain for each whole frame, which turns the output down while it holds no near talker.

    A Wiener filter leaves a little of the noise and the echo, and all of a knock. A near talker's level P stands
    above what is left of the interference V, and is not far below the echo's level E. With no echo, only V counts.
    """

    type = "suppressor"
    equation = r"G(l) = \max\left(G_{min}, \frac{P^2}{P^2 + (\kappa V + \rho E)^2}\right)"

    depth: float = Field(25, ge=0, le=100, description="The most dB by which it turns the output down.")
    under: float = Field(24, ge=0, le=100, description="dB under the echo at which a near sound is halved.")

    def start(self) -> fb.Real:
        return np.zeros(2)

    def step(
        self,
        state: fb.Real,
        spectra: fb.Spectra,
        echo: fb.Spectra,
        noise: Interference,
        residual: Interference,
    ) -> fb.Spectra:
        hop = hop_seconds(spectra.grid)
        paces = (pace_of(ATTACK, hop), pace_of(RELEASE, hop), pace_of(ECHO_RELEASE, hop))
        left = PASSED * (noise.power + residual.power).sum(axis=1)
        limits = (10 ** (-self.under / 10), 10 ** (-self.depth / 20))
        gain = gains(frame_power(spectra), frame_power(echo), left, state, *paces, *limits)
        return replace(spectra, data=gain * spectra.data, images=spectra.images.map(lambda x: gain * x))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        each = spectra.bins * fb.Ops(mul=4 + 2 * spectra.channels, add=6) + fb.Ops(
            mul=5, add=7, other=4, div=2
        )
        return (spectra.frames * each).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 2


def frame_power(spectra: fb.Spectra) -> fb.Real:
    """(frame,), of the first channel."""
    x = spectra.by_frame()[:, 0]
    return np.asarray((x.real**2 + x.imag**2).sum(axis=1))


@fb.kernel
def gains(
    power: fb.Real,
    echo: fb.Real,
    left: fb.Real,
    levels: fb.Real,
    attack: float,
    release: float,
    echo_release: float,
    under: float,
    least: float,
) -> fb.Real:
    """`levels` holds P and E."""
    gain = np.empty(len(power), np.float32)
    for t in range(len(power)):
        levels[0] += (attack if power[t] > levels[0] else release) * (power[t] + TINY - levels[0])
        levels[1] = max(echo[t], levels[1] + echo_release * (echo[t] + TINY - levels[1]))
        ratio = min((left[t] + under * levels[1]) / (levels[0] + TINY), 1e4)
        gain[t] = max(least, 1 / (1 + ratio * ratio))
    return gain
