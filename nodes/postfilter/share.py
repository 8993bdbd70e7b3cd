from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..separator.apply import by_frame


class SharePostfilter(fb.FrameNode):
    """A power-ratio mask: it turns an output down wherever the others are louder, as in section 5.3.1.

    What leaks into an output is loudest where the talker it belongs to is loud. A mask by each output's share
    of the power removes it, and some of the talker too, so a small exponent keeps the mask gentle. It helps
    most with many talkers, and leaves a lone one untouched.
    """

    type = "postfilter.share"
    equation = r"Y_i \leftarrow Y_i \left( |Y_i|^2 \big/ \textstyle\sum_j |Y_j|^2 \right)^\gamma"

    exponent: float = Field(0.25, ge=0, le=4, description="0 changes nothing, and 1 is a Wiener mask.")
    by_microphone: bool = Field(
        False, description="Compare only outputs at the same microphone, since others may differ in gain."
    )

    def step(self, state: None, spectra: Annotated[fb.Spectra, fb.Port(default="apply")]) -> fb.Spectra:
        power = np.square(abs(by_frame(spectra.data)), dtype=np.float64)
        share = np.empty(power.shape, np.float32)
        mics = np.array(spectra.references if self.by_microphone else [0])
        for mic in np.unique(mics):
            rivals = mics == mic if mics.any() else slice(None)
            share[:, rivals] = power[:, rivals] / (power[:, rivals].sum(axis=1, keepdims=True) + 1e-200)
        mask = (share**self.exponent).T
        return replace(spectra, data=mask * spectra.data, images=spectra.images.map(lambda x: mask * x))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        return spectra.bins * spectra.channels * spectra.frames * fb.Ops(mul=5, add=2, div=3)

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 2 * spectra.bins * spectra.channels
