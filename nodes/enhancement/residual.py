import math

import numpy as np
from pydantic import Field

import flowbss as fb

from .interference import (
    BELOW_COST,
    TINY,
    Interference,
    below,
    hop_seconds,
    mean_power,
    mean_power_cost,
    pace_of,
)

TAIL = 0.08  # seconds in which a room's echo falls by a factor of e: a reverberation time of about 1 s
LEAKS = (1e-5, 3e-3, 1.0)  # the least, the first and the most: a canceller removes up to 50 dB, and often 25
OUTLIER = 3.0  # times the expected power: a louder point is likely to hold a near talker
HANGOVER = 0.25  # seconds for which a near talker is remembered
TALKING = 1.0  # the mean of ln(1 + power / expected) above which someone talks. With nobody it is below ln 2
CREEP = 0.03  # of the pace is kept while they talk, because a new echo looks just like them
SHAPE_MEMORY = 0.4  # seconds of residual echo in its spatial covariance


class ResidualEcho(fb.FrameNode):
    """The power of the echo that a canceller leaves, as a learned share of the echo that it found.

    One share is of the present echo E, for the loudspeaker's distortion and the filter's error. Another is of its
    running mean, for the reverberation beyond the filter. They follow the gradient of the Itakura-Saito
    divergence between the power heard and N + R, and almost stand still while a near talker speaks.
    """

    type = "echo.residual"
    equation = r"R(k,l) = \beta_0(k) \, |E(k,l)|^2 + \beta_1(k) \, \overline{|E(k,l)|^2}"

    memory: float = Field(
        0.08, ge=0.02, le=60, description="Seconds in which a share may fall by a factor of e."
    )
    excess: float = Field(
        2, ge=0, le=100, description="Times R that it reports. More gives up speech for echo."
    )

    def start(self) -> dict[str, fb.Real]:
        return {}

    def step(
        self,
        state: dict[str, fb.Real],
        spectra: fb.Spectra,
        echo: fb.Spectra,
        noise: Interference,
    ) -> Interference:
        grid, x = spectra.grid, spectra.by_frame()
        frames, bins, hop = len(x), len(grid.bins), hop_seconds(grid)
        if not state:
            state["leaks"], state["tail"] = (
                np.full((2, bins), LEAKS[1], np.float32),
                np.zeros(bins, np.float32),
            )
            state["talk"] = np.zeros(1, np.float32)
        power, pace = np.zeros((frames, bins), np.float32), np.zeros((frames, bins), np.float32)
        memory = (state["leaks"], state["tail"], state["talk"])
        paces = (
            pace_of(TAIL, hop),
            pace_of(HANGOVER, hop),
            pace_of(self.memory, hop),
            pace_of(SHAPE_MEMORY, hop),
        )
        follow(x, echo.by_frame(), noise.power, *memory, *paces, self.excess, power, pace)
        return Interference(grid, power, pace)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        powers = mean_power_cost(spectra.channels) + mean_power_cost(1)
        each = powers + BELOW_COST + fb.Ops(mul=18, add=9, other=5, div=3) + 0.25 * fb.Ops(add=3, div=2)
        return (spectra.frames * spectra.bins * each).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 6 * spectra.bins


@fb.kernel
def follow(
    x: fb.Complex,
    echo: fb.Complex,
    noise: fb.Real,
    leaks: fb.Real,
    tail: fb.Real,
    talk: fb.Real,
    decay: float,
    release: float,
    learning: float,
    shaping: float,
    excess: float,
    power: fb.Real,
    pace: fb.Real,
) -> None:
    frames, _, bins = x.shape
    heard, found, left = np.empty(bins, np.float32), np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(frames):
        mean_power(x[t], heard)
        mean_power(echo[t], found)
        for k in range(bins):
            tail[k] += decay * (found[k] - tail[k])
            left[k] = leaks[0, k] * found[k] + leaks[1, k] * tail[k]
        talk[0] = max(surprise(heard, left, noise[t]), (1 - release) * talk[0])
        alone = CREEP + (1 - CREEP) / (1 + (talk[0] / TALKING) ** 6)
        for k in range(bins):
            inverse = 1 / (left[k] + noise[t, k] + TINY)
            ratio = heard[k] * inverse
            step = learning * alone * (min(ratio, OUTLIER) - 1) * inverse
            leaks[0, k] = min(max(leaks[0, k] * (1 + step * leaks[0, k] * found[k]), LEAKS[0]), LEAKS[2])
            leaks[1, k] = min(max(leaks[1, k] * (1 + step * leaks[1, k] * tail[k]), LEAKS[0]), LEAKS[2])
            power[t, k] = excess * left[k]
            pace[t, k] = shaping * alone * left[k] * inverse * below(ratio, OUTLIER)


@fb.kernel
def surprise(heard: fb.Real, echo: fb.Real, noise: fb.Real) -> float:
    """The mean of ln(1 + heard / expected) in the lower half of the band, where speech is. Neighbours are alike."""
    total, count = 0.0, 0
    for k in range(0, len(heard) // 2 + 1, 2):
        total += math.log(1 + heard[k] / (echo[k] + noise[k] + TINY))
        count += 1
    return total / count
