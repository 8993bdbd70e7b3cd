from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.batches import in_batches
from ..linalg.vectors import squared
from ..reduction.white import Whitenable, white, white_cost, white_shape, white_workspace
from .projection import project, reference_microphones, reference_microphones_cost

BATCH = 32  # bins at a time: their outputs stay in the cache


class RemainderScaler(fb.Node):
    """Projection back with the residual shared out, our own extension: each output gets its part of what none holds.

    Projection back keeps one component for each talker, and loses the reverberation that ICA put in the spare
    ones. That remainder is shared out, frame by frame, by who has just been speaking. The row that best fits
    an output with its part added is again a plain filter. The outputs then add up to the first microphone,
    so a lone talker passes through untouched.
    """

    type = "scaler.remainder"
    equation = (
        r"\mathbf{w}_i \leftarrow \mathbf{w}_i + E_l\left[\frac{p_i}{\sum_j p_j}"
        r" \left(X_1 - \textstyle\sum_j Y_j\right) \mathbf{z}^H\right] \mathbf{V},"
        r" \quad p_i(l) = |Y_i(l)|^2 + \alpha \, p_i(l-1)"
    )

    decay: float = Field(
        0.6, ge=0, lt=1, description="The part of a talker's power that lasts a frame longer."
    )
    reference: Literal["first", "nearest"] = Field(
        "first", description="With nearest, a talker who has a microphone of their own is scaled to that one."
    )

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))],
        spectra: Whitenable,
    ) -> fb.Demixing:
        mics = reference_microphones(demixing, self.reference)
        shared, shared_power = self._at_first(demixing, white(spectra.at(demixing)))
        # A talker's own microphone hears little of the room, so projection back is enough there.
        projected = project(demixing, mics)
        matrices = np.where(mics[:, None] == 0, shared, projected.used)
        power = np.where(mics == 0, shared_power, projected.power * demixing.valid)
        return replace(projected, matrices=matrices, power=power)

    def _at_first(self, demixing: fb.Demixing, spectra: fb.Subspace) -> tuple[fb.Complex, fb.Real]:
        """Every output's row and power as the first microphone hears it."""
        talkers, gain = demixing.valid.shape[1], demixing.mixing[:, 0] * demixing.valid
        matrices = demixing.matrices * gain[:, :, None]
        rest = np.eye(1, matrices.shape[2]) - matrices.sum(axis=1, keepdims=True)
        rows = np.concatenate([matrices, rest], axis=1) @ spectra.colouring
        level = np.sqrt(spectra.eigenvalues[:, :1, None]) + 1e-30  # so that single precision holds any level
        parts = share_out((rows * (1 / level)).astype(np.complex64), spectra.data, self.decay) * level
        extra = parts @ spectra.whitening
        # What lies outside the subspace cannot be told apart, and is shared evenly.
        matrices += extra + (rest - extra.sum(axis=1, keepdims=True)) * (1 / talkers)
        return matrices, squared(rows[:, :talkers] + parts).sum(axis=2)

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing.given("scaled", reference=self.reference)

    def cost(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        whitening, spectra = white_cost(spectra, demixing.bins), white_shape(spectra)
        talkers, mics, n, frames = demixing.outputs, demixing.microphones, spectra.channels, spectra.frames
        shares = frames * fb.Ops(mul=5 * talkers + 2, add=4 * talkers, div=1, work="loop")
        scaling = talkers * (mics * fb.Ops(mul=12, add=14) + n * fb.Ops(mul=8, add=4))
        each_bin = fb.ops.matmul(2 * talkers + 1, n, frames + mics) + shares + scaling
        return whitening + demixing.bins * each_bin + reference_microphones_cost(demixing, self.reference)

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        whitened, spectra = white_workspace(spectra, demixing.bins), white_shape(spectra)
        return whitened + demixing.outputs * (5 * spectra.frames + 6 * demixing.bins * spectra.channels)


def share_out(rows: fb.Complex, z: fb.Complex, decay: float) -> fb.Complex:
    """(bin, talker, channel): rows that fit each talker's share of the remainder, which the last row gives."""
    parts = np.empty((len(z), rows.shape[1] - 1, z.shape[1]), np.complex64)

    def fit(some: slice) -> None:
        y = rows[some] @ z[some]
        to_shares(y, decay, np.empty(parts.shape[1]))
        parts[some] = (y[:, :-1] @ z[some].mT).conj()

    in_batches(fit, len(z), BATCH)
    return parts


@fb.kernel
def to_shares(y: fb.Complex, decay: float, p: fb.Real) -> None:
    """Replace each talker's output by the conjugate of their share of the last, over the frames' number."""
    bins, talkers, frames = len(y), len(p), y.shape[2]
    for k in range(bins):
        for i in range(talkers):
            p[i] = 0
        for t in range(frames):
            total = 0.0
            for i in range(talkers):
                p[i] = decay * p[i] + y[k, i, t].real ** 2 + y[k, i, t].imag ** 2 + 1e-20
                total += p[i]
            scale = 1 / (total * frames)
            re, im = scale * y[k, talkers, t].real, scale * y[k, talkers, t].imag
            for i in range(talkers):
                y[k, i, t] = complex(p[i] * re, -p[i] * im)
