from dataclasses import replace

import flowbss as fb

MOST = 8  # outputs: more only part the noise further


class SpareOutputs(fb.FrameNode):
    """Makes the nodes after it give an output for each microphone though one talker was given, so that noise gets its own."""

    type = "persons.spare"
    equation = r"N_K = \min(N_M, 8)"

    def step(self, state: None, audio: fb.Audio) -> fb.Audio:
        return replace(audio, context=replace(audio.context, sources=min(len(audio.data), MOST)))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio.but(sources=fb.minimum(audio.channels, MOST))

    def cost(self) -> fb.Ops:
        return fb.Ops()
