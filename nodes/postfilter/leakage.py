from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..separator.apply import by_frame
from .level import SMOOTHING, Leakage
from .many import MEMORY, REACH, SMOOTHED, TINY, WIDTH, fractions, moved


class LeakagePostfilter(fb.FrameNode):
    """A crosstalk-suppressing Wiener postfilter: it moves leakage back to its own output, and turns noise down.

    A bin of a frame is leakage when it is no louder than the other output, times the level that leaks there.
    It works on the separating STFT's own frames and looks only back, so it adds no delay. Of more than two
    outputs, each is set against the sum of the others, which get their parts back by their powers.
    """

    type = "postfilter.leakage"
    equation = r"u_i = (\alpha \lambda_i s_j / s_i)^{3/2}, \quad E_i = Y_i \frac{u_i}{1 + u_i}, \quad Y_i \leftarrow Y_i - E_i + \rho E_j"

    strength: float = Field(
        2.2, ge=0, le=100, description="More removes more of the other talker, and distorts more."
    )
    returned: float = Field(
        0.8, ge=0, le=1, description="The part of leakage that goes back. Some is misjudged."
    )

    def start(self) -> list[fb.Real]:
        return []

    def step(
        self,
        state: list[fb.Real],
        spectra: Annotated[fb.Spectra, fb.Port(default="apply")],
        leakage: Annotated[Leakage, fb.Port(default="leakage")],
    ) -> fb.Spectra:
        outputs = spectra.data.shape[1]
        if outputs != len(leakage.leaks):  # a lone talker
            return spectra
        if not state:
            state.append(np.zeros((outputs, len(spectra.data)), np.float32))
        if outputs > 2:
            return self._among_many(state[0], spectra, leakage)
        leaks = np.float32(self.strength) * leakage.leaks
        weights = decide(by_frame(spectra.data), state[0], leaks, leakage.noise)
        # What leaked is heard at the wrong microphone if each talker has their own, and is then only removed.
        returned = np.float32(self.returned if spectra.references[0] == spectra.references[1] else 0)

        def move(data: fb.Complex) -> fb.Complex:
            return exchange(by_frame(data), weights, returned).T

        return replace(spectra, data=move(spectra.data), images=spectra.images.map(move))

    def _among_many(self, before: fb.Real, spectra: fb.Spectra, leakage: Leakage) -> fb.Spectra:
        parts = fractions(spectra.data, before, self.strength * leakage.leaks)
        mics = np.array(spectra.references)
        returned = self.returned * ((mics[:, None] == mics) - np.eye(len(mics)))
        images = spectra.images.map(lambda image: moved(image, *parts, returned))
        return replace(spectra, data=moved(spectra.data, *parts, returned), images=images)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        if spectra.extras.get("reference") not in ("first", "nearest"):
            fix = "Wire it to apply, and set the scaler's reference to first or nearest."
            raise fb.ParameterError("in.spectra", "needs both outputs at the same microphone.", fix)
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        n, many = spectra.channels, fb.switch(spectra.channels - 2)
        general = n * (SMOOTHED + fb.Ops(7 + 2 * n, 4 + 2 * n, 1, div=4))
        pair = (n - 1) * (SMOOTHING + fb.Ops(mul=4 + 5 + 14, add=2 + 7 + 6, other=2, div=7, work="loop"))
        return spectra.bins * spectra.frames * (many * general + (1 - many) * pair)

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return (9 + 8 * spectra.channels * fb.switch(spectra.channels - 2)) * spectra.bins


@fb.kernel
def decide(y: fb.Complex, before: fb.Real, leaks: fb.Real, noise: fb.Real) -> fb.Real:
    """(frame, 3, bin): the leaked fraction of each output, and the gain against noise. Updates `before`."""
    frames, _, bins = y.shape
    weights = np.empty((frames, 3, bins), np.float32)
    p, s = np.zeros(bins + 2 * REACH, np.float32), np.empty((2, bins), np.float32)
    for t in range(frames):
        for i in range(2):
            for k in range(bins):
                p[k + REACH] = y[t, i, k].real ** 2 + y[t, i, k].imag ** 2
            for k in range(bins):
                near = p[k]
                for other in range(1, WIDTH):
                    near += p[k + other]
                s[i, k] = near + np.float32(MEMORY) * before[i, k] + TINY
                before[i, k] = near
        for i in range(2):
            for k in range(bins):
                ratio = min(leaks[i, k] * s[1 - i, k] / s[i, k], np.float32(1e6))
                u = ratio * np.sqrt(ratio)
                weights[t, i, k] = u / (np.float32(1) + u)
        for k in range(bins):
            weights[t, 2, k] = (s[0, k] + s[1, k]) / (s[0, k] + s[1, k] + np.float32(20) * noise[k])
    return weights


@fb.kernel
def exchange(y: fb.Complex, weights: fb.Real, returned: np.float32) -> fb.Complex:
    moved = np.empty_like(y)
    for t in range(len(y)):
        for i in range(2):
            for k in range(y.shape[2]):
                stays = weights[t, 2, k] * (np.float32(1) - weights[t, i, k])
                comes = weights[t, 2, k] * returned * weights[t, 1 - i, k]
                moved[t, i, k] = stays * y[t, i, k] + comes * y[t, 1 - i, k]
    return moved
