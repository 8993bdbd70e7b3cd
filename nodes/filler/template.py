from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

import flowbss as fb

from ..ica.quasi_newton import newton_cost
from ..permuter.adoption import as_tracks, as_tracks_cost, as_tracks_workspace
from ..permuter.tracks import ENVELOPE_COST, UNIT_COST, envelopes
from ..reduction.white import Whitenable, require_every_bin, white, white_cost, white_shape, white_workspace
from ..selector.limits import bins_up_to
from . import guides
from .beams import beams, beams_cost, masked, masked_cost
from .harmonics import realign, realign_cost
from .polish import complete, complete_cost, polish
from .scale import Placed, scaled_like_cost


class TemplateFiller(Placed):
    """Weighted MPDR beamforming and then ICA in every bin, steered by the tracks nearby. The combination is our own.

    The template t is a track's typical signature, and v its power envelope. A beam that passes the template
    and lets least through while the talker is quiet nearly separates them, and a few steps of ICA finish
    the job. Below `low` talkers look alike and have envelopes of their own, so ICA runs freely there and the
    outputs are aligned again, by their harmonics. Above `high`, where speech is faint, the envelopes alone
    give the beams. The outputs of any permuter serve as tracks.
    """

    type = "filler.template"
    equation = (
        r"\mathbf{w}_i^H \propto E_l\left[\frac{\mathbf{z} \, \mathbf{z}^H}{v_i(l) + 0.05}\right]^{-1}"
        r" \mathbf{V} \, \bar{\mathbf{R}}^{1/2} \, \mathbf{t}_i"
    )

    iterations: int = Field(3, ge=0, le=1000, description="Steps of ICA in each bin from `low` to `high`.")
    low_iterations: int = Field(20, ge=0, le=1000, description="Steps of ICA in each bin below `low`.")
    low: float = Field(1000, ge=100, le=4000, description="Hz below which no template holds talkers apart.")
    high: float = Field(7600, ge=4000, le=48_000, description="Hz above which speech is too faint for ICA.")

    former_ports: ClassVar = {"tracks": "demixing"}

    def run(
        self, demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))], spectra: Whitenable
    ) -> fb.Demixing:
        tracks, spectra = as_tracks(demixing, spectra), white(spectra)
        z, hertz = spectra.data, spectra.grid.hertz
        low, high = map(int, np.searchsorted(hertz, (self.low, self.high), side="right"))
        nearest = guides.nearest_tracked(tracks, hertz)
        t, v = guides.templates(tracks), guides.activity(tracks, hertz)

        columns = guides.expected_columns(tracks, t, nearest[:high], spectra.whitening[:high])
        rows = beams(z[:high], v[:high], columns), masked(z[high:], v[high:], spectra.colouring[high:, 0])
        u = complete(np.concatenate(rows))
        power = polish(z[:high], u, v, low, self.low_iterations, self.iterations)
        every = at_microphones(u, spectra)

        alike = guides.likeness(tracks, t, nearest[:low], every.mixing[:low])
        order = np.tile(np.arange(t.shape[1]), (len(z), 1))
        order[:low] = realign(alike, envelopes(power))
        return self.scaled_like(demixing, every.take(order))

    def plan(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Shape:
        require_every_bin(spectra, demixing.outputs)
        return demixing.but(bins=spectra.bins).without("tracked").given("complete")

    def cost(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        derived, spectra = as_tracks_cost(demixing) + white_cost(spectra, spectra.bins), white_shape(spectra)
        bins, n, frames, mics = spectra.bins, spectra.channels, spectra.frames, spectra.microphones
        known, talkers = demixing.bins, demixing.outputs
        low = fb.symbol("N_lo", f"bins up to {self.low:g} Hz", bins_up_to(self.low, spectra))
        high = fb.symbol("N_hi", f"bins up to {self.high:g} Hz", bins_up_to(self.high, spectra))
        guiding = guides.templates_cost(known, talkers, mics)
        guiding += bins * guides.activity_cost(known, talkers, frames)
        columns = fb.ops.matmul(known * mics, mics, talkers) + fb.ops.matmul(high * n, mics, talkers)
        start = high * beams_cost(talkers, n, frames) + (bins - high) * masked_cost(talkers, n, frames)
        start += bins * complete_cost(talkers, n)
        steps = low * newton_cost(n, frames, self.parameter("low_iterations", "N_J"))
        steps += (high - low) * newton_cost(n, frames, self.parameter("iterations", "N_I"))
        again = fb.minimum(high, 2 * low) * n * frames * (fb.ops.POWER + ENVELOPE_COST)
        again += fb.ceil(known * low / high) * fb.ops.solve(mics, mics)
        again += low * (fb.ops.matmul(mics + talkers, mics, n) + 2 * mics * n * UNIT_COST)
        again += low * realign_cost(talkers, n, frames)
        ending = bins * (fb.ops.solve(n, n) + 2 * fb.ops.matmul(n, n, mics))
        return derived + guiding + columns + start + steps + again + ending + scaled_like_cost(demixing)

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        n, frames = white_shape(spectra).channels, spectra.frames
        derived = as_tracks_workspace(demixing) + white_workspace(spectra, spectra.bins)
        every_bin = spectra.bins * (demixing.outputs * frames + 4 * n * spectra.microphones)
        return derived + every_bin + (n + 8) * n * frames


def at_microphones(u: fb.Complex, spectra: fb.Subspace) -> fb.Demixing:
    """Unitary matrices for the whitened spectra, as matrices for the microphones."""
    n, mixing = u.shape[1], spectra.colouring @ np.linalg.inv(u)
    # Unit rows on white spectra give outputs of unit power, unless the bin is silent.
    valid = np.repeat(spectra.eigenvalues[:, :1] > 0, n, axis=1)
    return fb.Demixing(
        spectra.grid, u @ spectra.whitening, tuple(range(n)), mixing, valid, valid.astype(float)
    )
