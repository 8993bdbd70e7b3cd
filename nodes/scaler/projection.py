from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import flowbss as fb

from .nearest import own_microphones, own_microphones_cost


class Projection(fb.Node):
    """Projection back: scales each output to how it sounds at one microphone (Eq. 3.21).

    ICA leaves the gain and phase of every output in every bin open, which acts as a random filter. The
    mixing columns, the pseudo-inverse of W, say how each output reaches each microphone, and so undo it.
    Align first: the reference microphone belongs to the output.
    """

    type = "scaler.projection"
    equation = r"\mathbf{w}_i(k) \leftarrow A_{m(i),i}(k) \, \mathbf{w}_i(k), \quad \mathbf{A} = \mathbf{W}^+"

    reference: Literal["own", "first", "nearest", "loudest"] = Field(
        "own",
        description="Microphone i for output i; the first for all; the first unless the talker has one of their own, such as a lavalier; or the one where each is loudest.",
    )

    def run(self, demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))]) -> fb.Demixing:
        return project(demixing, reference_microphones(demixing, self.reference))

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing.given("scaled", reference=self.reference)

    def cost(self, out: fb.Shape) -> fb.Ops:
        return project_cost(out) + reference_microphones_cost(out, self.reference)

    def published(self, out: fb.Shape) -> dict[str, fb.Formula]:
        return {"projection": 13 / 3 * out.microphones**3 * out.bins}


def reference_microphones(demixing: fb.Demixing, reference: str) -> fb.Indices:
    """m(i), for each output i."""
    outputs = demixing.valid.shape[1]
    if reference == "own":
        return np.arange(outputs)
    if reference == "nearest":
        return own_microphones(demixing)
    if reference == "loudest":
        heard = abs(demixing.mixing) ** 2
        shares = heard * (demixing.valid / (heard.sum(axis=1) + 1e-100))[:, None]
        return np.asarray(shares.sum(axis=0).argmax(axis=0))
    return 0 * np.arange(outputs)


def reference_microphones_cost(out: fb.Shape, reference: str) -> fb.Ops:
    if reference == "nearest":
        return own_microphones_cost(out)
    if reference == "loudest":
        return out.bins * out.outputs * out.microphones * (fb.ops.MODULUS + fb.Ops(mul=2, add=2))
    return fb.Ops()


def project(demixing: fb.Demixing, mics: fb.Indices) -> fb.Demixing:
    """Output i as microphone `mics[i]` hears it."""
    gain = demixing.mixing[:, mics, np.arange(len(mics))]
    return replace(
        demixing,
        matrices=demixing.matrices * gain[:, :, None],
        mixing=demixing.mixing * (1 / np.where(gain == 0, 1, gain))[:, None],
        power=demixing.power * abs(gain) ** 2,
        references=tuple(mics.tolist()),
    )


def project_cost(out: fb.Shape) -> fb.Ops:
    each = 2 * out.microphones * fb.ops.COMPLEX_MUL + fb.ops.COMPLEX_DIV + fb.ops.MODULUS + fb.Ops(2, 0, 1)
    return out.bins * out.outputs * each
