from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import unpack
from ..linalg.vectors import moving_sum
from ..spatial import mixture
from ..spatial.mixture import estimate
from ..spatial.talkers import Talkers, normalised
from .fingerprints import Solos
from .points import Points, products_cost
from .timbre import pitch_cost, pitch_of
from .timing import frames_in, step

LOADING = 0.01  # of a covariance: added in all directions
DIFFUSE = 0.032  # seconds of sound from no direction at all, added for each channel besides
ROUNDS = 4  # of EM on a frame's shares
SPAN = 0.064  # seconds to either side that pool their evidence in it
VOICED_PART = 0.5  # of speech, beyond chance. Wind, fans and knocks have no such part, and get no seat
BY_CHANCE = 0.1  # twice the mean voicing of white noise
UNEXPLAINED, SECOND = (
    0.25,
    0.3,
)  # the noise's share, and the probability of two voices, that suggest one more seat
WORD = 0.4  # seconds of unexplained voicing that suggest one more seat, though only one voice is heard
AROUND = 0.256  # seconds to either side over which that must last
EVIDENCE = 6.0  # the sum of weights at which a frame counts as half heard


@dataclass(frozen=True, eq=False)
class Seats(Talkers):
    """Each seat's covariance in the whitened low bins, and where it was heard in the excerpt."""

    shares: fb.Real  # (seat, frame): together at most 1, and 0 in a pause
    alone: fb.Real  # (seat, frame), true or false
    noise: fb.Complex  # (bin, channel, channel): of the pauses, or from all directions if they are quiet
    setting: Points  # the floor and whitening, without frames
    steadiness: float  # as for `Solos`

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return Talkers.values(shape) + 2 * shape.outputs * shape.frames + 4 * shape.bins * shape.channels**2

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
    """A cACGMM with one class for each seat, one for noise, and a prior for each frame that all bins share.

    Each class is estimated under an activity mask: the frames in which its seat is alone, or for the noise
    those in which nobody speaks. The priors, which are the seats' shares of a frame, then show more such frames. No
    bin needs aligning with another. Where `voices` detects a voice that no seat explains, alone or under another,
    one more seat is tried.
    """

    type = "seats"
    equation = r"p(\mathbf{z}) = \sum_n \frac{\pi_n(l)}{\det \mathbf{R}_n \, (\mathbf{z}^H \mathbf{R}_n^{-1} \mathbf{z})^M}, \quad \mathbf{R}_n \propto \sum_{l \in \text{solo}} \frac{w \, \mathbf{z} \mathbf{z}^H}{\mathbf{z}^H \mathbf{R}_n^{-1} \mathbf{z}}"

    rounds: int = Field(
        2, ge=1, le=20, description="How often each seat's single-talker frames are found anew."
    )
    solo: float = Field(0.8, ge=0.5, lt=1, description="The share that makes a frame a seat's own.")
    shortest: float = Field(0.256, ge=0, le=600, description="Seconds of such frames that a seat needs.")

    def run(self, points: Points, solos: Solos) -> Seats:
        alone, fewest = solos.alone, frames_in(points.grid, self.shortest)
        seated = np.asarray(alone.any(axis=0))
        pauses, spoken = (
            points.speech.pauses_beside(seated, points.grid),
            (points.speech.nobody < 0.5) | seated,
        )
        voiced = pitch_of(points)[1] - BY_CHANCE
        for done in range(1, self.rounds + 1):
            classes = shares_of(points, covariances_of(points, np.vstack([alone, pauses])))
            shares, heard = classes[:-1], classes[:-1].sum(axis=0)
            alone = (shares > self.solo * heard) & (heard > 0.5)
            pauses = pauses & ~alone.any(axis=0)  # a word that the listener missed must not teach the noise
            alone &= spoken
            if not alone.any():  # the seats are all alike, so none ever leads
                alone, shares = (spoken & (heard > 0.5))[None], heard[None]
            # Seats that are much alike, as along a walk, split every frame, so that none has solos. They must not all
            # go: where those that would go hold a frame between them, it is the strongest one's.
            weak = ~has_speech(alone, voiced, fewest)
            theirs = (weak @ shares > self.solo * heard) & (heard > 0.5) & spoken & (points.speech.two < 0.5)
            alone[shares.argmax(axis=0)[theirs], theirs] = True
            kept = has_speech(alone, voiced, fewest)
            alone, shares = alone[kept], shares[kept]
            unexplained = (classes[-1] > UNEXPLAINED) & (points.speech.two > SECOND)
            if done < self.rounds and unexplained.sum() >= fewest:
                alone = np.vstack([alone, unexplained])
            # A reply of a word or two is too brief for a fingerprint, and would be left to the noise.
            stranger = lasting(
                (classes[-1] > 0.5) & (points.speech.one > 0.5) & ~alone.any(axis=0), points.grid
            )
            if done < self.rounds and (stranger @ voiced) * step(points.grid) >= WORD:
                alone = np.vstack([alone, stranger])
        no_frames = {name: getattr(points, name)[..., :0].copy() for name in ("vectors", "weights", "power")}
        setting = replace(points, speech=points.speech.at(np.arange(0)), **no_frames)
        classes = normalised(unpack(covariances_of(points, np.vstack([alone, pauses]))).swapaxes(0, 1))
        return Seats(points.grid, classes[:, :-1], shares, alone, classes[:, -1], setting, solos.steadiness)

    def plan(self, solos: fb.Shape) -> fb.Shape:
        return solos

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, solos: fb.Shape, out: fb.Shape) -> fb.Ops:
        each_round = covariances_cost(with_noise(solos)) + shares_cost(with_noise(solos))
        return (
            self.parameter("rounds", "N_R") * each_round
            + covariances_cost(with_noise(out))
            + pitch_cost(solos)
        )

    def workspace(self, solos: fb.Shape) -> fb.Size:
        return solos.bins * (solos.outputs + 1) * solos.frames


def has_speech(alone: fb.Real, voiced: fb.Real, fewest: int) -> fb.Real:
    """(seat,): whether its solos are voiced like so many frames of speech. The best seat always passes."""
    amounts = alone @ voiced
    return np.asarray(amounts >= min(VOICED_PART * fewest, amounts.max()))


def lasting(marked: fb.Real, grid: fb.Grid) -> fb.Real:
    """The marked frames (frame,) around which most others are marked too. Echoes' tails and clicks are briefer."""
    span = frames_in(grid, AROUND)
    return np.asarray(marked & (moving_sum(marked[None], span)[0] > span))


def with_noise(seats: fb.Shape) -> fb.Shape:
    return seats.but(outputs=seats.outputs + 1)


def covariances_of(points: Points, activity: fb.Real) -> fb.Real:
    """Packed, (bin, channel, channel, seat), under the activity mask (seat, frame)."""
    size, mask = points.vectors.shape[1], activity.astype(np.float32)
    loading = LOADING / size + DIFFUSE / (step(points.grid) * (points.weights @ mask.T).astype(float) + 1e-6)
    return points.by_band(lambda rows, f: estimate_all(f, mask, points.weights[rows], loading[rows]))


def estimate_all(products: fb.Real, mask: fb.Real, weights: fb.Real, loading: fb.Real) -> fb.Real:
    bins, size, _, _ = products.shape
    b = np.empty((bins, size, size, len(mask)), np.float32)
    for k in range(bins):
        estimate(products[k], mask * weights[k], loading[k], 1, b[k])
    return b


def covariances_cost(seats: fb.Shape) -> fb.Ops:
    masking = seats.outputs * (seats.frames * fb.Ops(mul=2, add=1) + fb.Ops(div=1))
    return products_cost(seats) + seats.bins * (
        mixture.estimate_cost(seats.channels, seats.outputs, seats.frames, 1).run_as("loop") + masking
    )


def shares_of(points: Points, b: fb.Real) -> fb.Real:
    """Each class's share (class, frame). They sum to how much the frame was heard at all, from 0 to 1."""
    anyone = np.ones((b.shape[3], points.weights.shape[1]), np.float32)
    density = points.by_band(lambda rows, f: mixture.all_densities(f, b[rows], anyone))
    shares = mixture.frame_priors(density, points.weights, frames_in(points.grid, SPAN), ROUNDS)
    weight = points.weights.sum(axis=0)
    return np.asarray(shares * (weight / (weight + EVIDENCE)))


def shares_cost(seats: fb.Shape) -> fb.Ops:
    priors = mixture.frame_priors_cost(seats.channels, seats.outputs, seats.frames, seats.bins, ROUNDS)
    return products_cost(seats) + priors + fb.Ops(add=seats.bins * seats.frames)
