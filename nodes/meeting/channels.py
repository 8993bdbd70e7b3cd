from dataclasses import replace

import numpy as np
from pydantic import Field

import flowbss as fb


class Channels(fb.FrameNode):
    """Channel selection: a few of a large array's microphones, evenly spread by number and with the first among them.

    A spatial covariance grows with the square of their number, and beyond a handful a turn is too short to estimate
    it.
    """

    type = "channels"
    equation = r"m_i = \lfloor i \, N_M / N_Q \rfloor"

    most: int = Field(8, ge=2, le=256, description="Fewer are all kept.")

    def step(self, state: None, audio: fb.Audio) -> fb.Audio:
        if len(audio.data) <= self.most:
            return audio
        kept = np.arange(self.most) * len(audio.data) // self.most
        references = tuple(audio.references[channel] for channel in kept)
        return replace(
            audio, data=audio.data[kept], references=references, images=audio.images.map(lambda x: x[kept])
        )

    def plan(self, audio: fb.Shape) -> fb.Shape:
        kept = fb.minimum(audio.channels, self.most)
        return audio.but(channels=kept, microphones=kept)

    def cost(self) -> fb.Ops:
        return fb.Ops()
