from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import flowbss as fb

from ..linalg.pairs import require_two
from ..linalg.vectors import squared
from ..spatial.alignment import align, align_cost
from ..spatial.cacgmm import cluster, cluster_cost
from .assessor import Assessment

BAND = (300, 2000)  # Hz: where every voice is strong, and its bins rise and fall together
PROBES = 96  # bins
FRAMES = 128  # at most, evenly spaced
ITERATIONS, STARTS, ROUNDS = 12, 3, 3  # of clustering, and of aligning
PAUSE = 0.1  # of the mean power: added to every frame's, so that nobody leads in a pause
LEAST_SECONDS = 4  # in less, clusters lead by chance
HALVES = 20  # seconds, from which each half is long enough to be looked at by itself

SURE = 0.5  # the weakest cluster at times outweighs the other two together
DOUBTFUL = 0.4  # a cluster that is no talker has about a third
CLEAR_SWING = 12  # dB: two outputs that swing this far apart have no room for a third talker

MORE = "There may be more than two talkers, so an output may hold several. If you know their number, give it."
CHANGED = (
    "A talker may have moved, or a third may have taken over from one. If there are three, give that number."
)


@dataclass(frozen=True, eq=False)
class Crowding(fb.Signal):
    """Whether two microphones hear more than two talkers."""

    lead: float  # the weakest of three clusters' share of its best frames; 0 if there was no need to look
    probes: int  # the bins that were clustered

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 1

    def sizes(self) -> dict[str, int]:
        return {"probes": self.probes}

    @property
    def sure(self) -> bool:
        """There are three or more."""
        return self.lead >= SURE

    @property
    def doubtful(self) -> bool:
        """There may be, or there are."""
        return self.lead >= DOUBTFUL

    @property
    def approves(self) -> bool | None:
        """For the report's verdict. That there is no third talker does not show that two are apart."""
        return False if self.doubtful else None


class CrowdingAssessor(fb.Node):
    """Source counting by clustering: says when two microphones hear more talkers than two outputs can hold.

    It clusters the time-frequency points of some bins into three classes. With two talkers the third is their echoes,
    the noise or a part of one of them, and never has a frame to itself. A third talker at times outweighs both
    others. It looks only if the talkers were not given and there are two outputs that are not plainly apart.
    In 20 s or more the third must lead in both halves, so that a talker who changes places does not count twice.
    That looks the same as a third who takes over, so a note names both.
    """

    type = "assessor.crowding"
    reports = True
    equation = r"\min_n \, Q_{95\%} \{ e_n(l) / (e_1 + e_2 + e_3 + 0.1) \}, \quad e_n(l) = \langle \gamma_n(k,l) \, |\mathbf{x}(k,l)|^2 \rangle_k"
    on_device = False

    def run(
        self,
        subspace: fb.Subspace,
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
        assessment: Assessment | None = None,
    ) -> Crowding:
        grid = subspace.grid
        short = spectra.data.shape[2] * grid.hop < LEAST_SECONDS * grid.context.rate
        plain = assessment and not 0 < assessment.swing < CLEAR_SWING  # a lone talker has no swing
        if grid.context.sources or short or plain:
            return Crowding(0, 0)
        shares = cluster_shares(subspace, spectra)
        halved = subspace.data.shape[2] * grid.hop >= HALVES * grid.context.rate
        lead = min(weakest_lead(part) for part in np.array_split(shares, 2 if halved else 1, axis=1))
        if lead >= DOUBTFUL:
            return Crowding(lead, PROBES, notes=(MORE,))
        return Crowding(lead, PROBES, notes=(CHANGED,) if weakest_lead(shares) >= DOUBTFUL else ())

    def plan(self, subspace: fb.Shape) -> fb.Shape:
        require_two(subspace, "microphones")
        return subspace.but(probes=PROBES)

    def finds(self) -> tuple[str, ...]:
        return ("probes",)

    def cost(self, out: fb.Shape) -> fb.Ops:
        frames = fb.minimum(out.frames, FRAMES)
        clusters = cluster_cost(2, 3, frames, ITERATIONS) + align_cost(3, frames, STARTS * ROUNDS)
        return out.probes * (clusters + frames * fb.Ops(mul=8, add=7))

    def picture(self, figure: Any, out: Crowding) -> str:
        axes = figure.subplots()
        bars = axes.barh(["Sure", "Doubtful", "Found"], [100 * SURE, 100 * DOUBTFUL, 100 * out.lead], 0.6)
        axes.bar_label(bars, fmt=" %.0f")
        axes.set(xlabel="The third cluster's share of its best frames, %", xmargin=0.15)
        found = "is one" if out.sure else "may be one" if out.doubtful else "is none"
        verdict = f"Here there {found}." if out.probes else "Here it was not looked for."
        return f"A third talker would at times outweigh the other two. {verdict}"


def cluster_shares(subspace: fb.Subspace, spectra: fb.Spectra) -> fb.Real:
    """(cluster, frame): how three clusters share the power of some frames."""
    grid, length = subspace.grid, subspace.data.shape[2]
    rows = np.searchsorted(grid.hertz, np.linspace(*BAND, PROBES)).clip(max=len(grid.bins) - 1)
    count = min(length, FRAMES)
    frames = np.arange(count) * length // count
    shares = align(cluster(subspace.data[rows].take(frames, axis=2), 3, ITERATIONS), STARTS, ROUNDS)
    power = squared(spectra.data[spectra.grid.locate(grid.subset(rows))].take(frames, axis=2)).sum(axis=1)
    power *= 1 / (power.mean(axis=1, keepdims=True) + 1e-30)
    energy = (shares * power[:, None]).mean(axis=0)
    return np.asarray(energy / (energy.sum(axis=0) + PAUSE))


def weakest_lead(shares: fb.Real) -> float:
    """The share that the weakest cluster has in the best twentieth of its frames."""
    return float(np.sort(shares, axis=1)[:, shares.shape[1] * 19 // 20].min())
