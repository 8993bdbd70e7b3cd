# my_nodes.py
import numpy as np
from pydantic import Field

import flowbss as fb


class PeakSelector(fb.Node):
    """Keeps the bins with the highest peaks."""

    type = "selector.peak"
    bins: int = Field(64, ge=1, description="How many bins to keep.")

    def run(self, spectra: fb.Spectra) -> fb.Selection:
        usable = spectra.grid.usable
        peaks = np.abs(spectra.data[usable]).max(axis=(1, 2))
        best = usable[np.argsort(-peaks)[: self.bins]]
        return fb.Selection(spectra.grid.subset(np.sort(best)))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        if self.bins > spectra.bins.value - 2:
            raise fb.ParameterError("bins", "is more than the STFT has.", "Ask for fewer.")
        return spectra.but(bins=self.parameter("bins", "N_B"))

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        values = spectra.bins * spectra.channels * spectra.frames
        return values * (fb.ops.MODULUS + fb.Ops(other=1)) + fb.ops.sort(spectra.bins)

    def picture(self, figure, spectra, out):
        axes = figure.subplots()
        axes.plot(spectra.grid.hertz, np.abs(spectra.data).max(axis=(1, 2)))
        axes.plot(out.grid.hertz, np.zeros(len(out.grid.bins)), "|")
        axes.set(xlabel="Frequency, Hz", ylabel="Peak")
        return "The peak of each bin. Ticks mark those kept."


class Gain(fb.FrameNode):
    """Makes sound louder or softer."""

    type = "gain"
    factor: float = Field(1, gt=0, description="Multiplies every sample.")

    def step(self, state: None, audio: fb.Audio) -> fb.Audio:
        return audio.filtered(lambda sound: self.factor * sound)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio

    def cost(self, audio: fb.Shape) -> fb.Ops:
        return fb.Ops(mul=audio.channels * audio.samples)
