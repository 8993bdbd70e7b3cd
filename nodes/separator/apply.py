from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

import flowbss as fb


@dataclass
class Held:
    """Frames that a separator with a reach still needs: the mixture's first, then each image's."""

    tails: list[fb.Complex] = field(default_factory=list)
    waiting: int = 0  # the last of those have not been put out yet
    done: int = 0


class Apply(fb.FrameNode):
    """Demixing and masking: separates every frame with what was learned, a matrix or a mask in each bin (Eq. 3.30).

    It takes any separator. One that reaches over several frames gets them along with each chunk.
    """

    type = "apply"
    equation = (
        r"\mathbf{y}(k,l) = \mathbf{W}(k) \, \mathbf{x}(k,l) \quad \text{or} \quad Y_i = M_i(k,l) \, X_i"
    )

    def start(self) -> Held:
        return Held()

    def step(
        self,
        state: Held,
        spectra: fb.Spectra,
        separator: Annotated[fb.Separator, fb.Port(needs=("aligned", "scaled", "complete"))],
    ) -> fb.Spectra:
        (back, ahead), x, images = separator.reach, spectra.by_frame(), spectra.images.map(by_frame)
        first = len(state.tails[0]) - state.waiting if state.tails else 0
        if back or ahead or state.tails:
            chunks = [x, *images]
            x, *alone = map(np.concatenate, zip(state.tails, chunks, strict=True)) if state.tails else chunks
            images = fb.Images.of(alone)
        last = len(x) if spectra.length is not None else max(first, len(x) - ahead)
        separate = separator.filter_within(x, state.done - first, slice(first, last))
        state.done, state.waiting = state.done + last - first, len(x) - last
        state.tails = []  # the old go before the filter works, and the new come after it
        y = separate(x)
        if back or ahead:
            state.tails = [each[max(0, last - back) :].copy() for each in (x, *images)]
        return replace(
            spectra,
            data=y.T,
            references=separator.references,
            images=images.map(lambda image: separate(image).T),
            spoiled=None if ahead else spectra.spoiled,
        )

    def plan(self, spectra: fb.Shape, separator: fb.Shape) -> fb.Shape:
        if spectra.channels.value != separator.microphones.value:
            raise fb.ParameterError("in.spectra", "needs the microphones' spectra.", "Wire it to the STFT.")
        return spectra.but(channels=separator.outputs).given(reference=separator.extras.get("reference"))

    def cost(self, spectra: fb.Shape, separator: fb.Shape) -> fb.Ops:
        matrices = separator.bins * separator.outputs * spectra.channels * fb.ops.COMPLEX_MAC
        each_frame: fb.Ops = separator.extras.get("filter", matrices)
        if rule := separator.extras.get("rule"):
            each_frame += spectra.bins * (rule + fb.Ops(mul=2 * separator.outputs))
        # The frames within reach are filtered again with every chunk that follows another.
        chunks = spectra.frames if "hopwise" in spectra.facts else int("midstream" in spectra.facts)
        again = chunks * sum(separator.extras.get("reach", (0, 0)))
        return ((spectra.frames + again) * each_frame).run_as("loop")

    def published(self, spectra: fb.Shape) -> dict[str, fb.Formula] | None:
        if spectra.channels.value != 2:
            return None
        return {"separation": spectra.channels**3 * spectra.bins * spectra.frames}

    def workspace(self, spectra: fb.Shape, separator: fb.Shape) -> fb.Size:
        return 2 * sum(separator.extras.get("reach", (0, 0))) * spectra.bins * spectra.channels

    def delay(self, spectra: fb.Shape, separator: fb.Shape) -> fb.Size:
        return spectra.hop * int(separator.extras.get("reach", (0, 0))[1])


def by_frame(data: fb.Complex) -> fb.Complex:
    """(frame, channel, bin), which is how the STFT laid it out."""
    return np.ascontiguousarray(data.T, np.complex64)
