"""A recording in parts that sum to it: the talkers, and the background."""

from dataclasses import dataclass, field

import numpy as np

import flowbss as fb

from .projection import STFT, Projector, block_seconds, projection_cost


@dataclass
class Waiting:
    """The talkers lag behind the microphones, so each waits for the other."""

    talkers: fb.Queue = field(default_factory=fb.Queue)
    microphones: fb.Queue = field(default_factory=fb.Queue)
    projector: Projector | None = None

    def aligned(self, talkers: fb.Real, microphones: fb.Real) -> tuple[fb.Real, fb.Real]:
        self.talkers.put(talkers)
        self.microphones.put(microphones)
        samples = min(len(self.talkers), len(self.microphones))
        return self.talkers.take(samples), self.microphones.take(samples)


@dataclass(frozen=True, eq=False)
class Residual(fb.Audio):
    """Audio that tells the cost which way it was made."""

    projected: int = 0  # talkers who are heard at another microphone

    @classmethod
    def kind(cls) -> str:
        return fb.Audio.kind()

    def sizes(self) -> dict[str, int]:
        return super().sizes() | {"projected": self.projected}


class Background(fb.FrameNode):
    """The residual: what belongs to no talker, at the first talker's microphone.

    If all talkers are heard at that microphone it is one subtraction. Any other talker is first projected onto it,
    as by `all_mics`. Only a run tells which, so the plan takes the more expensive.
    """

    type = "background"
    on_device = False
    finishing = True
    equation = r"b(n) = x_m(n) - \sum_i s_{i,m}(n)"

    def start(self) -> Waiting:
        return Waiting()

    def step(self, state: Waiting, talkers: fb.Audio, audio: fb.Audio) -> fb.Audio:
        home, final = talkers.references[0], talkers.final and audio.final
        voices, microphone = state.aligned(talkers.data, audio.data[[home]])
        homes = {talker: 0 for talker, heard_at in enumerate(talkers.references) if heard_at == home}
        if len(homes) == len(voices):
            rest = microphone - voices.sum(axis=0)
        else:
            state.projector = state.projector or Projector(audio.context, len(voices), 1, homes)
            rest = state.projector.parts(np.vstack([voices, microphone]), final)[-1].copy()
        return Residual(audio.context, rest, (home,), final=final, projected=len(voices) - len(homes))

    def finds(self) -> tuple[str, ...]:
        return ("projected",)

    def plan(self, talkers: fb.Shape, audio: fb.Shape) -> fb.Shape:
        return audio.but(channels=1, projected=talkers.channels - 1)

    def cost(self, talkers: fb.Shape, out: fb.Shape) -> fb.Ops:
        projects, subtraction = fb.switch(out.projected), fb.Ops(add=talkers.channels * talkers.samples)
        return projects * projection_cost(talkers, 1) + (1 - projects) * subtraction


class AllMics(fb.FrameNode):
    """Projection back: each talker's image at every microphone, and then the background's. They sum to the input.

    The channels are the first talker at each microphone, then the second, and so on. Least-squares filters explain
    the microphones by the talkers, and what they leave is shared out by power. At their own microphone, a talker
    stays exactly as given.
    """

    type = "all_mics"
    on_device = False
    finishing = True
    equation = r"\mathbf{H}(k) = E[\mathbf{x} \mathbf{s}^H] \, E[\mathbf{s} \mathbf{s}^H]^{-1}"

    def start(self) -> Waiting:
        return Waiting()

    def step(self, state: Waiting, talkers: fb.Audio, audio: fb.Audio) -> fb.Audio:
        count, mics, final = len(talkers.data), len(audio.data), talkers.final and audio.final
        homes = dict(enumerate(talkers.references))
        state.projector = state.projector or Projector(audio.context, count, mics, homes)
        parts = state.projector.parts(np.vstack(state.aligned(talkers.data, audio.data)), final)
        references = audio.references * (count + 1)
        return fb.Audio(
            audio.context, parts.reshape(len(references), parts.shape[-1]), references, final=final
        )

    def plan(self, talkers: fb.Shape, audio: fb.Shape) -> fb.Shape:
        return audio.but(channels=(talkers.channels + 1) * audio.channels)

    def cost(self, talkers: fb.Shape, audio: fb.Shape) -> fb.Ops:
        return projection_cost(talkers, audio.channels)

    def workspace(self, talkers: fb.Shape, audio: fb.Shape) -> fb.Size:
        return (
            3 * (talkers.channels + audio.channels) * self.delay(talkers, audio)
        )  # a block, and its spectra

    def delay(self, talkers: fb.Shape, audio: fb.Shape) -> fb.Size:
        seconds = block_seconds(audio.rate, talkers.channels * audio.channels)
        return seconds * audio.rate + STFT.length(audio.rate.value)
