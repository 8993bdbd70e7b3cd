from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.vectors import squared, standardised
from ..reduction.dominant import strength, strength_cost
from .likeness import distances, distances_cost

MAX_COMPONENTS = 16_000  # their distances take 3 GB
NARROW = 0.25  # of the bins: a cluster in fewer is the last choice, since a voice fills the band
FLOOR = 0.1  # of a component's mean power (-10 dB), added before the logarithm so that pauses do not dominate


@dataclass(frozen=True, eq=False)
class Tree(fb.Signal):
    """The dendrogram, and where it was cut."""

    axes = ("merges",)
    merges: fb.Real  # scipy's linkage matrix
    cut: int  # how many merges were kept

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 4 * shape.merges

    def sizes(self) -> dict[str, int]:
        return {"merges": len(self.merges)}

    def picture(self, figure: Any) -> str:
        axes, clusters = figure.subplots(), len(self.merges) + 1 - self.cut
        tree = fb.library("scipy.cluster.hierarchy").dendrogram(
            self.merges, 3 * clusters, "lastp", no_plot=True
        )
        x, y = (
            np.pad(tree[name], ((0, 0), (0, 1)), constant_values=np.nan).ravel()
            for name in ("icoord", "dcoord")
        )
        heights = self.merges[max(self.cut - 1, 0) : self.cut + 1, 2]
        axes.plot(x, y, lw=1)
        axes.axhline(heights.mean(), color="black", ls="--", label=f"Cut into {clusters} clusters")
        axes.set(xticks=[], xlabel="Groups of components", ylabel="Distance")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
        return (
            f"The top of the tree that joins all {len(self.merges) + 1:,} components, the most alike lowest. "
            "Each branch that the dashed line cuts is one cluster: a talker, or an echo."
        )


class Clustered(NamedTuple):
    demixing: fb.Demixing
    tree: Tree


class HierarchicalPermuter(fb.Node):
    """Permutation alignment by agglomerative hierarchical clustering of all bins' mixing columns (section 4.2.6).

    A talker is loudest on the faces turned toward them, and the delays between each face's microphones depend on
    their direction. Ward's linkage joins components that are alike in both. Of several members in a bin the strongest
    is taken, and with none the row is left invalid.

    Echoes form clusters too, and the dissertation does not say how to tell them from talkers. Here the tree
    is cut finely, and a cluster that rises and falls with a stronger one is dropped. That also counts the
    talkers, if their number is not given.
    """

    type = "permuter.hierarchical"
    equation = (
        r"J = (a_\alpha + a_\beta) D_a - (b_\alpha + b_\beta) D_p, \quad a = 1 - b = f / 20 \, \mathrm{kHz}"
    )

    clusters: float = Field(
        1.75, ge=1, le=4, description="For each component of a bin: enough that no two talkers share one."
    )
    echo_correlation: float = Field(
        0.5, gt=0, le=1, description="A cluster whose envelope is more like a stronger one's is its echo."
    )

    def run(
        self,
        demixing: fb.Demixing,
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
    ) -> Clustered:
        bins, outputs = demixing.valid.shape
        if bins * outputs > MAX_COMPONENTS:
            message = f"{bins * outputs:,} components are more than the {MAX_COMPONENTS:,} it can cluster."
            raise fb.FlowbssError(message, "Select fewer bins, or keep fewer dominant components.")
        linkage = fb.library("scipy.cluster.hierarchy").linkage
        merges = linkage(np.sqrt(distances(demixing)), "ward")  # J is a squared distance
        cut = bins * outputs - int(self.clusters * outputs)
        power = strength(demixing)
        members = strongest(labels(merges, cut).reshape(bins, outputs), power)
        echo = echoes(members, power, demixing.matrices.astype(np.complex64) @ spectra.at(demixing).data)
        talkers = demixing.grid.context.sources or int(
            np.clip(np.sum(echo < self.echo_correlation), 1, outputs)
        )
        chosen = np.sort(np.argsort(echo, kind="stable")[:talkers])
        return Clustered(demixing.take(members[:, chosen]), Tree(merges, cut))

    def plan(self, demixing: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        if not demixing.array:
            raise fb.FlowbssError("it needs the microphones' positions.", "Set input.array, or pass --array.")
        if demixing.bins.value < 4:
            raise fb.FlowbssError("it needs at least 4 bins to cluster.", "Select more.")

        out = demixing.but(outputs=fb.minimum(demixing.sources, demixing.outputs)).given("aligned")
        return out, demixing.but(merges=demixing.bins * demixing.outputs - 1)

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        points, frames = demixing.bins * demixing.outputs, spectra.frames
        clusters = self.clusters * demixing.outputs
        tree = distances_cost(demixing) + fb.Ops(div=points**2 / 2) + fb.ops.linkage(points)
        envelopes = fb.ops.matmul(points, demixing.microphones, frames)
        envelopes += points * frames * fb.Ops(mul=4, add=6, other=1, div=2)
        sums = fb.ops.matmul(clusters, points + clusters, frames, real=True)
        return tree + strength_cost(demixing) + envelopes + sums

    def published(self, demixing: fb.Shape) -> dict[str, fb.Formula]:
        return {"permutation": (demixing.microphones * demixing.outputs * demixing.bins) ** 2}

    def workspace(self, demixing: fb.Shape, spectra: fb.Shape) -> fb.Size:
        points = demixing.bins * demixing.outputs
        pairs = 1.5 * points**2 + 3 * points * demixing.microphones  # D_a, D_p and J, and the features
        return fb.maximum(pairs, 3 * points * spectra.frames)


def labels(merges: fb.Real, cut: int) -> fb.Indices:
    """Each component's cluster after the first `cut` merges."""
    points = len(merges) + 1
    root, children = np.arange(points + cut), merges[:, :2].astype(int)
    for step in reversed(range(cut)):
        root[children[step]] = root[points + step]
    return root[:points]


def strongest(labels: fb.Indices, power: fb.Real) -> fb.Indices:
    """(bin, cluster): the cluster's strongest component in each bin, or -1."""
    member = labels[:, None] == np.unique(labels)[:, None]
    return np.where(member.any(axis=2), np.where(member, power[:, None], -1).argmax(axis=2), -1)


def echoes(members: fb.Indices, power: fb.Real, y: fb.Complex) -> fb.Real:
    """For each cluster, the highest correlation of its envelope with that of a stronger cluster."""
    level = squared(y)
    envelopes = standardised(np.log(level / (level.mean(axis=2, keepdims=True) + 1e-30) + FLOOR))
    belongs = members.T[:, :, None] == np.arange(power.shape[1])  # (cluster, bin, component)
    belongs = belongs.reshape(len(belongs), -1).astype(np.float32)
    summed = standardised(belongs @ envelopes.reshape(belongs.shape[1], -1))
    narrow = (members >= 0).mean(axis=0) < NARROW
    amplitude = np.sqrt(power / (power.sum(axis=1, keepdims=True) + 1e-200))
    weight = np.where(narrow, -1, belongs @ amplitude.ravel())
    return np.asarray(np.where(weight > weight[:, None], summed @ summed.T, 0).max(axis=1) + narrow)
