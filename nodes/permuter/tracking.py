from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.vectors import unit
from ..reduction.dominant import strength, strength_cost
from .tracks import Tracks, follow, likeness, likeness_cost, sweep_cost

SMOOTHING = 160  # Hz: the deviation of the Gaussian under which covariances are averaged
FLOOR = 1e-6  # of the trace of that average: weaker directions are not raised further
SEEDS = (0.2, 0.4, 0.6, 0.8)  # where tracks are started, as shares of the selected bins
SEED_SCORE = 0.3  # of the bin that tracks start from, which has no neighbours yet to be scored by
SWEEPS = 2  # further ones, of the best start
MAX_COMPONENTS = 12_000  # their likenesses take 1.2 GB


class TrackingPermuter(fb.Node):
    """Permutation alignment by tracking, our own method: follows mixing columns and envelopes from bin to bin.

    It needs no geometry. A talker's mixing column changes slowly with frequency. On a small array all columns look
    alike, so they are first whitened by the covariance of the bins around, which gives each a distinct signature.
    Tracks grow outward from the strongest components of one bin. In each further bin, the Hungarian method hands
    out the components by their likeness to the tracks nearby. Of several starts, the most confident wins.
    """

    type = "permuter.tracking"
    equation = (
        r"S_{ij}(k) = E_{k'}\left[|\tilde{\mathbf{a}}_i^H(k) \, \tilde{\mathbf{a}}_j(k')|^2"
        r" + \beta \, \mathbf{e}_i^T(k) \, \mathbf{e}_j(k')\right],"
        r" \quad \tilde{\mathbf{a}} \propto \bar{\mathbf{R}}^{-1/2} \mathbf{a}"
    )

    tracks: int | None = Field(
        None, ge=1, le=256, description="How many to hand to a counter. By default, only one for each talker."
    )
    smoothing: float = Field(
        SMOOTHING, ge=1, le=4000, description="Hz: the deviation of the Gaussian that averages covariances."
    )

    def run(
        self, demixing: fb.Demixing, spectra: Annotated[fb.Spectra, fb.Port(default="excerpt")]
    ) -> Tracks:
        bins, n = demixing.valid.shape
        if bins * n > MAX_COMPONENTS:
            message = f"{bins * n:,} components are more than the {MAX_COMPONENTS:,} it can follow."
            raise fb.FlowbssError(message, "Select fewer bins, or keep fewer dominant components.")
        talkers = demixing.grid.context.sources or 1
        count = min(n, max(self.tracks or n, talkers))
        loose = describe(demixing, demixing.matrices, spectra.at(demixing).data, self.smoothing)
        alike, start = likeness(loose), np.argsort(-strength(demixing), axis=1)[:, :count]
        trials = []
        for seed in (int(share * bins) for share in SEEDS):
            outward = np.argsort(abs(np.arange(bins) - seed), kind="stable")
            scores = np.zeros((2, bins, count), np.float32)
            scores[:, seed] = SEED_SCORE
            trials.append((*follow(demixing.grid, alike, start, scores, np.roll(outward, -1)), outward))
        members, scores, outward = trials[np.argmax([(trial[1][0] * trial[1][1]).sum() for trial in trials])]
        members, scores = follow(demixing.grid, alike, members, scores, np.tile(outward, SWEEPS))
        del alike  # it is the largest array of a pass, and taking the tracks copies their outputs
        found = replace(loose.take(members), spatial=scores[0], temporal=scores[1])
        kept = count if self.tracks else demixing.grid.context.sources
        ranked = np.argsort(-found.confidence.sum(axis=0))[:kept]
        return found.take(np.tile(ranked, (bins, 1)))

    def plan(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        if "whitened" in spectra.facts:
            raise fb.ParameterError(
                "in.spectra", "needs the microphones' spectra.", "Wire it to the excerpt."
            )
        counting = "uncounted" in demixing.facts
        if counting and not self.tracks and demixing.outputs.value > 2:  # a pair's counter needs both
            fix = "Give the number of talkers, or set tracks and put counter.echoes after it."
            raise fb.ParameterError("tracks", "is needed when the talkers are to be counted.", fix)
        wanted = fb.maximum(
            self.parameter("tracks", "N_R") if self.tracks else 1, 1 if counting else demixing.sources
        )
        kept = demixing.outputs if counting and not self.tracks else fb.minimum(demixing.outputs, wanted)
        return demixing.but(outputs=kept).given("aligned", "tracked")

    def cost(self, demixing: fb.Shape, out: fb.Shape) -> fb.Ops:
        bins, n = demixing.bins, demixing.outputs
        sweeps = (len(SEEDS) + SWEEPS) * sweep_cost(bins, out.outputs if self.tracks else n, n)
        # The weights of the bins nearby, in each call of `follow` and in `describe`.
        weights = (len(SEEDS) + 2) * bins**2 * fb.Ops(mul=1, add=1, other=1, div=1)
        return weights + describe_cost(demixing) + strength_cost(demixing) + likeness_cost(demixing) + sweeps

    def workspace(self, demixing: fb.Shape) -> fb.Size:
        points = demixing.bins * demixing.outputs
        return 2 * points**2 + 3 * points * demixing.frames + 4 * demixing.bins * demixing.microphones**2


def describe_cost(demixing: fb.Shape) -> fb.Ops:
    bins, n, mics = demixing.bins, demixing.outputs, demixing.microphones
    smoothing = fb.ops.matmul(mics, n, mics) + fb.ops.matmul(2 * bins, mics, mics, real=True)
    roots = fb.ops.eigh(mics) + fb.ops.matmul(mics, mics, mics + 2 * n) + fb.Ops(mul=4 * mics**2)
    rows = fb.ops.matmul(n, mics, demixing.frames) + n * mics * fb.Ops(mul=8, add=2)
    return bins * (smoothing + roots + rows) + strength_cost(demixing)


def describe(demixing: fb.Demixing, w: fb.Complex, x: fb.Complex, smoothing: float = SMOOTHING) -> Tracks:
    """The components with their signatures and their outputs w x, as yet unscored."""
    a, hertz = demixing.mixing, demixing.grid.hertz
    share = demixing.power / (strength(demixing).sum(axis=1, keepdims=True) + 1e-200) * demixing.valid
    covariance = (a * share[:, None]) @ a.conj().transpose(0, 2, 1)
    window = np.exp(-0.5 * ((hertz[:, None] - hertz) / smoothing) ** 2)
    smooth = (window @ covariance.reshape(len(a), -1).view(float)).view(complex).reshape(covariance.shape)
    values, vectors = np.linalg.eigh(smooth)
    root = np.sqrt(np.maximum(values, 0) + FLOOR * values.sum(axis=1, keepdims=True) + 1e-30)[:, None]
    back = vectors.conj().transpose(0, 2, 1)
    signatures = unit(((vectors * (1 / root)) @ (back @ a)).transpose(0, 2, 1))
    rows = w * (demixing.valid / np.sqrt(demixing.power + 1e-200))[:, :, None]
    unscored = np.zeros(demixing.valid.shape, np.float32)
    return Tracks(
        demixing.grid,
        demixing.matrices,
        demixing.references,
        demixing.mixing,
        demixing.valid,
        demixing.power,
        signatures=np.ascontiguousarray(signatures, np.complex64),
        separated=rows.astype(np.complex64) @ x,
        spatial=unscored,
        temporal=unscored,
        root=(vectors * root) @ back,
    )
