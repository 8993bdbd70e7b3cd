import numpy as np

import flowbss as fb

from .judge import Persons


class KeepPersons(fb.FrameNode):
    """One channel for each person: the sum of their outputs. The others are left to the background."""

    type = "persons.keep"
    on_device = False
    finishing = True
    equation = r"y_p(n) = \sum_{i \in p} s_i(n)"

    def step(self, state: None, audio: fb.Audio, persons: Persons) -> fb.Audio:
        if len(persons.best) == len(audio.data):
            return audio

        def joined(sound: fb.Real) -> fb.Real:
            return np.array([sound[persons.owners == best].sum(axis=0) for best in persons.best])

        return audio.filtered(joined, [audio.references[best] for best in persons.best])

    def plan(self, audio: fb.Shape, persons: fb.Shape) -> fb.Shape:
        return audio.but(channels=persons.outputs)

    def cost(self, audio: fb.Shape, persons: fb.Shape) -> fb.Ops:
        return fb.Ops(add=persons.parts * audio.samples)
