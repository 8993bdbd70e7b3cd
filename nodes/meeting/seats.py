from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import unpack
from ..spatial import mixture
from ..spatial.talkers import Talkers, normalised
from .fingerprints import Solos
from .points import Points
from .timing import frames_in, step

LOADING = 0.01  # of a covariance: added in all directions
DIFFUSE = 0.032  # seconds of sound from no direction at all, added for each channel besides
ROUNDS = 4  # of EM on a frame's shares
SPAN = 0.064  # seconds to either side that pool their evidence in it
EVIDENCE = 6.0  # the sum of weights at which a frame counts as half heard


@dataclass(frozen=True, eq=False)
class Seats(Talkers):
    """Each seat's covariance in the whitened low bins, and where it was heard in the excerpt."""

    shares: fb.Real  # (seat, frame): together at most 1, and 0 in a pause
    alone: fb.Real  # (seat, frame), true or false
    setting: Points  # the floor and whitening, without frames
    steadiness: float  # as for `Solos`

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return Talkers.values(shape) + 2 * shape.outputs * shape.frames + 2 * shape.bins * shape.channels**2

    def picture(self, figure: Any) -> str:
        axes, (seats, frames) = figure.subplots(), self.shares.shape
        extent = (0, frames * step(self.grid), seats + 0.5, 0.5)
        image = axes.imshow(
            self.shares, vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=extent
        )
        figure.colorbar(image, label="Share")
        axes.set(xlabel="Time in the excerpt, s", ylabel="Seat", yticks=range(1, seats + 1, 1 + seats // 8))
        return "Each seat's share of each frame. Where two are lit at once, two people overlap."


class SeatModels(fb.Node):
    """A cACGMM with one class for each seat, and a prior for each frame that all bins share.

    Each class is estimated under an activity mask: the frames in which its seat is alone. The priors, which are the
    seats' shares of a frame, then show more such frames. No bin needs aligning with another.
    """

    type = "seats"
    equation = r"p(\mathbf{z}) = \sum_n \frac{\pi_n(l)}{\det \mathbf{R}_n \, (\mathbf{z}^H \mathbf{R}_n^{-1} \mathbf{z})^M}, \quad \mathbf{R}_n \propto \sum_{l \in \text{solo}} \frac{w \, \mathbf{z} \mathbf{z}^H}{\mathbf{z}^H \mathbf{R}_n^{-1} \mathbf{z}}"

    rounds: int = Field(2, ge=1, le=20, description="How often the solo frames are found anew.")
    solo: float = Field(0.8, ge=0.5, lt=1, description="The share that makes a frame a seat's own.")
    shortest: float = Field(0.256, ge=0, le=600, description="Seconds of such frames that a seat needs.")

    def run(self, points: Points, solos: Solos) -> Seats:
        alone, fewest = solos.alone, frames_in(points.grid, self.shortest)
        for _ in range(self.rounds):
            shares, heard = shares_of(points, covariances_of(points, alone))
            alone = (shares > self.solo) & (heard > 0.5)
            kept = alone.sum(axis=1) >= min(fewest, alone.sum(axis=1).max())
            alone, shares = alone[kept], shares[kept]
        no_frames = {name: getattr(points, name)[..., :0].copy() for name in ("products", "weights", "power")}
        covariances = normalised(unpack(covariances_of(points, alone)).swapaxes(0, 1))
        return Seats(
            points.grid, covariances, shares * heard, alone, replace(points, **no_frames), solos.steadiness
        )

    def plan(self, solos: fb.Shape) -> fb.Shape:
        return solos

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, solos: fb.Shape, out: fb.Shape) -> fb.Ops:
        return self.parameter("rounds", "N_R") * (
            covariances_cost(solos) + shares_cost(solos)
        ) + covariances_cost(out)

    def workspace(self, solos: fb.Shape) -> fb.Size:
        return solos.bins * solos.outputs * solos.frames


def covariances_of(points: Points, activity: fb.Real) -> fb.Real:
    """Packed, (bin, channel, channel, seat), under the activity mask (seat, frame)."""
    bins, size = points.products.shape[:2]
    b, mask = np.empty((bins, size, size, len(activity)), np.float32), activity.astype(np.float32)
    loading = LOADING / size + DIFFUSE / (step(points.grid) * (points.weights @ mask.T).astype(float) + 1e-6)
    for k in range(bins):
        mixture.estimate(points.products[k], mask * points.weights[k], loading[k], 1, b[k])
    return b


def covariances_cost(seats: fb.Shape) -> fb.Ops:
    masking = seats.outputs * (seats.frames * fb.Ops(mul=2, add=1) + fb.Ops(div=1))
    return seats.bins * (
        mixture.estimate_cost(seats.channels, seats.outputs, seats.frames, 1).run_as("loop") + masking
    )


def shares_of(points: Points, b: fb.Real) -> tuple[fb.Real, fb.Real]:
    """Each seat's share (seat, frame), and from 0 to 1 how much each frame was heard at all."""
    anyone = np.ones((b.shape[3], points.weights.shape[1]), np.float32)
    shares = mixture.frame_priors(
        points.products, b, anyone, points.weights, frames_in(points.grid, SPAN), ROUNDS
    )
    weight = points.weights.sum(axis=0)
    return shares, weight / (weight + EVIDENCE)


def shares_cost(seats: fb.Shape) -> fb.Ops:
    priors = mixture.frame_priors_cost(seats.channels, seats.outputs, seats.frames, seats.bins, ROUNDS)
    return priors + fb.Ops(add=seats.bins * seats.frames)
