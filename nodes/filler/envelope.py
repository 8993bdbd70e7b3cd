from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg import pairs
from ..linalg.pairs import output_powers, output_powers_cost, powers, products, solve
from ..reduction.white import Whitenable, require_every_bin, white, white_cost, white_shape, white_workspace
from ..statistics.contrast import Contrast
from ..statistics.noise import Noise
from .quiet import fill_quietest, fill_quietest_cost
from .scale import Placed, scaled_like_cost
from .wiener_inverse import WIENER_INVERSE, wiener_inverse

GROUP = 8  # neighbouring bins that share an envelope: one bin alone would confirm its own mistakes
FLOOR = 3e-4  # of a talker's mean power (-35 dB): keeps the weights of silent frames finite
NOISY_FLOOR = 0.1  # added to that for each unit of the noise's share, since noise hides the quietest frames
SEEDED_PERCENT = 90  # of the selected bins lie in the first band. The few above are too sparse to guide it
OWN, NEIGHBOURS, GUIDE = 0.5, 0.4, 0.1  # of a refined envelope: the bin's power, its group's, and the band's


class EnvelopeFiller(Placed):
    """Envelope-guided extraction, our own method: solves every bin in closed form, from when each talker is active.

    The selected bins give each talker's envelope. Weighting frames by its inverse picks out those where the
    talker is silent, and so what their row must cancel. Each bin is then refined with its own and its neighbours'
    powers. Above the selected bins it climbs band by band, each guided by the one below, since high
    frequencies keep other times than low ones.

    The noisier a bin, the more it keeps to the shared envelope, and the more its inverse is a Wiener filter.

    With more microphones there is no closed form. Each row is then the least eigenvector of its V, and the
    envelopes are those of the selected bins nearby.
    """

    type = "filler.envelope"
    equation = r"\mathbf{V}_i(k) = \sum_l \frac{\mathbf{z} \mathbf{z}^H}{r_i(l)}, \quad r_i(l) = \underset{k \in \Xi}{\mathrm{mean}} \, |y_i(k,l)|^2"

    refinements: int = Field(2, ge=0, le=20, description="Passes over each bin after the first.")
    band_width: float = Field(
        500, ge=50, le=48_000, description="Hz in each of the bands that it climbs, above the selected bins."
    )

    def run(
        self,
        demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))],
        spectra: Whitenable,
        noise: Noise | None = None,
        contrast: Contrast | None = None,
    ) -> fb.Demixing:
        spectra = white(spectra)
        if demixing.matrices.shape[1:] != (2, 2):
            return self.scaled_like(demixing, fill_quietest(demixing, spectra, self.refinements))
        grid, level = spectra.grid, noise.level if noise else 0.0
        shares = noise.shares if noise else np.zeros((grid.band, 2))
        seed = envelopes(demixing, spectra, contrast, level)
        first = int(demixing.grid.bins[len(demixing.grid.bins) * SEEDED_PERCENT // 100]) + 1
        width = max(GROUP, int(self.band_width * grid.size / grid.context.rate))
        w = np.tile(np.eye(2, dtype=complex), (grid.band, 1, 1))
        keep, floor = np.minimum(1, 2 * shares[:, 1]).astype(np.float32), FLOOR + NOISY_FLOOR * level

        def fill(band: slice, guide: fb.Real) -> fb.Real:
            return solve_band(spectra.data[band], w[band], guide, seed, keep[band], floor, self.refinements)

        fill(slice(first), seed)
        guide = seed
        for lowest in range(first, grid.band, width):
            guide = fill(slice(lowest, lowest + width), guide)
        matrices, mixing, power = wiener_inverse(w, shares, spectra.whitening, spectra.colouring)
        return self.scaled_like(demixing, fb.Demixing(grid, matrices, (0, 1), mixing, power > 0, power))

    def plan(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        require_every_bin(spectra, demixing.outputs)
        return demixing.but(bins=demixing.band).given("complete").without("tracked")

    def cost(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        whitening, spectra = white_cost(spectra, spectra.bins), white_shape(spectra)
        frames, passes = spectra.frames, self.parameter("refinements", "N_R")
        each_pass = (
            frames * (pairs.SOLVE + pairs.POWERS + fb.Ops(add=2)) + pairs.EACH_SOLVE + pairs.EACH_POWERS
        )
        weights = frames * fb.Ops(mul=4 + 4 / GROUP, add=6 + 2 / GROUP, div=2)
        climbing = frames * fb.Ops(mul=4 / GROUP, add=4 / GROUP)
        each_bin = (
            frames * pairs.PRODUCTS + (passes + 1) * each_pass + passes * weights + climbing + WIENER_INVERSE
        )
        seed = output_powers_cost(demixing.bins, 2, spectra) + demixing.bins * frames * fb.Ops(mul=4, add=4)
        pair = (spectra.bins * each_bin).run_as("loop") + seed
        more, many = fill_quietest_cost(demixing, spectra, passes), beyond_pair(demixing)
        return whitening + scaled_like_cost(demixing) + (1 - many) * pair + many * more

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        rows = beyond_pair(demixing) * 4 * spectra.bins * white_shape(spectra).channels * spectra.microphones
        powers = fb.maximum(6 * GROUP + 12, demixing.outputs * demixing.bins) * spectra.frames
        return powers + rows + white_workspace(spectra, spectra.bins)


def beyond_pair(demixing: fb.Shape) -> fb.Size:
    """0 for two outputs of two microphones, and otherwise 1."""
    return fb.switch(2 * demixing.microphones - demixing.outputs - 2)


def envelopes(
    demixing: fb.Demixing, spectra: fb.Subspace, contrast: Contrast | None, level: float
) -> fb.Real:
    """(talker, frame), of unit mean: from the aligned outputs, and as noise rises from the contrast."""
    selected = spectra.at(demixing)
    rows = demixing.matrices @ selected.colouring
    rows = rows / (np.linalg.norm(rows, axis=2, keepdims=True) + 1e-100)
    seed = output_powers(rows, selected.data).mean(axis=0)
    if contrast:
        balance = (seed[0] - seed[1]) / (seed[0] + seed[1] + 1e-12)
        first = 0.5 + 0.5 * np.tanh(2 * np.sign(balance @ contrast.side) * contrast.side)
        strong = selected.data[:, 0]
        sides = np.stack([first, 1 - first]) * (strong.real**2 + strong.imag**2).mean(axis=0)
        seed = (1 - level) * seed + level * sides / (sides.mean(axis=1, keepdims=True) + 1e-12)
    return np.ascontiguousarray(seed, np.float32)


@fb.kernel
def solve_band(
    z: fb.Complex, w: fb.Complex, guide: fb.Real, seed: fb.Real, keep: fb.Real, floor: float, refinements: int
) -> fb.Real:
    """Fill W in one band, and return the band's envelopes. `keep` is how far each bin keeps to the seed."""
    bins, _, frames = z.shape
    f, p = np.empty((GROUP, 4, frames), np.float32), np.empty((GROUP, 2, frames), np.float32)
    near, phi, start = np.empty_like(seed), np.empty_like(seed), np.empty_like(seed)
    found, least = np.zeros_like(seed), np.float32(floor)
    for i in range(2):
        for t in range(frames):
            start[i, t] = np.float32(1) / (guide[i, t] + least)
    for first in range(0, bins, GROUP):
        count = min(GROUP, bins - first)
        for n in range(count):
            products(z[first + n], f[n])
            solve(f[n], start, w[first + n])
        for refinement in range(refinements + 1):
            near[:] = 0
            for n in range(count):
                powers(w[first + n], f[n], p[n])
                for i in range(2):
                    for t in range(frames):
                        near[i, t] += p[n, i, t]
            if refinement == refinements:
                break
            blend(near, np.float32(NEIGHBOURS / count), guide, np.float32(GUIDE))
            for n in range(count):
                shared, own = keep[first + n], np.float32(1) - keep[first + n]
                for i in range(2):
                    for t in range(frames):
                        variance = own * (np.float32(OWN) * p[n, i, t] + near[i, t]) + shared * seed[i, t]
                        phi[i, t] = np.float32(1) / (variance + least)
                solve(f[n], phi, w[first + n])
        shared = keep[first + count // 2]
        blend(near, (np.float32(1) - shared) / np.float32(bins), seed, shared * np.float32(count / bins))
        blend(found, np.float32(1), near, np.float32(1))
    return found


@fb.kernel
def blend(x: fb.Real, a: np.float32, y: fb.Real, b: np.float32) -> None:
    """x <- a x + b y"""
    for i in range(2):
        for t in range(x.shape[1]):
            x[i, t] = a * x[i, t] + b * y[i, t]
