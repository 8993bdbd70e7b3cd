"""Tracks: components that have been followed from bin to bin, and how they are followed."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import flowbss as fb

from ..linalg.batches import in_batches
from ..linalg.vectors import squared, unit

OCTAVES = 0.3  # over which a neighbour's say falls by a factor e
KNEE = 200  # Hz, added before octaves are taken, so that the lowest bins have neighbours too
ENVELOPE_WEIGHT = 4.0  # the weight of the envelopes' correlation beside that of the signatures
FLOOR = 0.1  # of an output's mean power (-10 dB), added before the logarithm so that pauses do not dominate
LEAST = 0.01  # of a score, so that every bin keeps some say
BATCH = 1 << 18  # pairs of components that one thread compares at a time
UNIT_COST = fb.Ops(mul=2, add=1)  # of `unit`, for each real value
ENVELOPE_COST = UNIT_COST + fb.Ops(mul=2, add=3, other=1, div=1)  # of `envelopes`, for each value
PER_OUTPUT = ("signatures", "separated", "spatial", "temporal")  # the fields that move with an output


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracks(fb.Demixing):
    """Aligned matrices, with what each output looks like in each bin. Any port for demixing takes it too."""

    signatures: fb.Complex  # (bin, output, microphone): the mixing columns, whitened and of unit norm
    separated: fb.Complex  # (bin, output, frame): y, of unit power
    spatial: fb.Real  # (bin, output): how like its track's neighbours the signature is, from 0 to 1
    temporal: fb.Real  # (bin, output): and how like theirs the envelope is
    root: fb.Complex  # (bin, microphone, microphone): turns a signature back into a mixing column

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        each = 2 * shape.outputs * (shape.microphones + shape.frames + 1) + 2 * shape.microphones**2
        return fb.Demixing.values(shape) + shape.bins * each

    @property
    def confidence(self) -> fb.Real:
        return np.asarray(self.spatial * self.temporal)

    def take(self, order: fb.Indices) -> Self:
        rows = np.arange(len(order))[:, None]
        return replace(super().take(order), **{name: getattr(self, name)[rows, order] for name in PER_OUTPUT})

    def reordered(self, order: fb.Indices) -> Self:
        moved = super().reordered(order)
        return replace(moved, **{name: getattr(self, name)[:, order] for name in PER_OUTPUT})

    def picture(self, figure: Any) -> str:
        axes, (bins, tracks) = figure.subplots(), self.valid.shape
        extent = (0, bins, 0.5, tracks + 0.5)
        image = axes.imshow(self.confidence.T, vmin=0, origin="lower", aspect="auto", extent=extent)
        axes.set(xlabel="Bins, low to high", ylabel="Track", yticks=range(1, tracks + 1, 1 + tracks // 7))
        figure.colorbar(image, label="Confidence")
        return (
            "Each row is one track, followed from bin to bin, and is bright where its component resembles "
            "those of the bins nearby. Talkers tend to give bright rows, and noise dark ones."
        )


def nearness(hertz: fb.Real, others: fb.Real, octaves: float) -> fb.Real:
    """(bin, other bin): a weight that falls with the interval between them."""
    apart = np.log2(hertz + KNEE)[:, None] - np.log2(others + KNEE)
    return np.asarray(np.exp(abs(apart) * (-1 / octaves)), np.float32)


def envelopes(power: fb.Real) -> fb.Real:
    """Log powers, centred and of unit norm. Digital silence, which all outputs share, is left out."""
    live = power > 0
    level = np.log(power + FLOOR) * live
    mean = level.sum(axis=-1, keepdims=True) / (live.sum(axis=-1, keepdims=True, dtype=np.float32) + 1e-9)
    return unit((level - mean) * live)


def output_envelopes(tracks: Tracks) -> fb.Real:
    """(bin, output, frame), in batches that stay in the cache."""
    y, made = tracks.separated, np.empty(tracks.separated.shape, np.float32)

    def fill(some: slice) -> None:
        made[some] = envelopes(squared(y[some]))

    in_batches(fill, len(y), 1 + BATCH // y[0].size)
    return made


def likeness(tracks: Tracks) -> fb.Real:
    """Of every two components, as (bin, other bin, other component, 2 component): signatures, then envelopes."""
    bins, n = tracks.valid.shape
    a, e = tracks.signatures, output_envelopes(tracks)
    # The real and imaginary parts of a^H a' are two real products, which run faster.
    others = np.concatenate([a.real, a.imag], axis=2).reshape(bins * n, -1)
    turned = np.concatenate([a.imag, -a.real], axis=2)
    both = np.concatenate([others.reshape(bins, n, -1), turned], axis=1)
    levels, alike = e.reshape(bins * n, -1), np.empty((bins, bins, n, 2 * n), np.float32)

    def fill(some: slice) -> None:
        for k in range(some.start, some.stop):  # with the bins from here up, since likeness is mutual
            pack(others[k * n :] @ both[k].T, levels[k * n :] @ e[k].T, k, alike)

    in_batches(fill, bins, 1 + BATCH // (bins * n**2))
    return alike


@fb.kernel
def pack(parts: fb.Real, temporal: fb.Real, k: int, alike: fb.Real) -> None:
    bins, _, n, _ = alike.shape
    for other in range(k, bins):
        forth, back = alike[k, other], alike[other, k]
        for j in range(n):
            row = (other - k) * n + j
            re, im, envelope = parts[row, :n], parts[row, n:], temporal[row]
            for i in range(n):
                forth[j, i] = back[i, j] = re[i] ** 2 + im[i] ** 2
                forth[j, n + i] = back[i, n + j] = envelope[i]


def likeness_cost(tracks: fb.Shape) -> fb.Ops:
    points, frames = tracks.bins * tracks.outputs, tracks.frames
    pairs = points * (points + tracks.outputs) / 2
    products = fb.ops.matmul(pairs, 4 * tracks.microphones + frames, 1, real=True)
    return points * frames * (fb.ops.POWER + ENVELOPE_COST) + products + (pairs * fb.ops.POWER).run_as("loop")


def follow(
    grid: fb.Grid, alike: fb.Real, members: fb.Indices, scores: fb.Real, visits: fb.Indices
) -> tuple[fb.Indices, fb.Real]:
    """Visit bins in turn, and give each one's components to the tracks that they are most like nearby.

    `members` (bin, track) is the component that each track holds, and `scores` (2, bin, track) its spatial
    and temporal likeness to the track. Their product is its say. Returns both as they are afterwards.
    """
    near = nearness(grid.hertz, grid.hertz, OCTAVES)
    np.fill_diagonal(near, 0)
    members, scores, rows = members.copy(), scores.copy(), np.arange(members.shape[1])
    for k in visits:
        mean = compare(alike[k], near[k], members, scores).reshape(members.shape[1], 2, -1)
        members[k] = fb.assign(-(mean[:, 0] + ENVELOPE_WEIGHT * mean[:, 1]).astype(float))
        scores[:, k] = np.maximum(mean[rows, :, members[k]].T, LEAST)
    return members, scores


def sweep_cost(bins: fb.Size, tracks: fb.Size, n: fb.Size) -> fb.Ops:
    """Of one visit to every bin."""
    return bins * (means_cost(bins, tracks, n) + fb.ops.assignment(tracks, n))


def means_cost(bins: fb.Size, tracks: fb.Size, n: fb.Size) -> fb.Ops:
    """Of `compare`."""
    return tracks * (bins + 1) * fb.Ops(mul=2 * n + 2, add=2 * n + 1, work="loop")


@fb.kernel
def compare(alike: fb.Real, near: fb.Real, members: fb.Indices, scores: fb.Real) -> fb.Real:
    """(track, 2 component): the mean likeness of one bin's components to each track's confident neighbours."""
    bins, tracks = members.shape
    mean, total = np.zeros((tracks, alike.shape[2]), np.float32), np.full(tracks, 1e-30, np.float32)
    for other in range(bins):
        for j in range(tracks):
            weight, held = near[other] * scores[0, other, j] * scores[1, other, j], members[other, j]
            total[j] += weight
            row, sums = alike[other, held], mean[j]
            for i in range(len(row) if weight else 0):  # a bin that was not visited yet has no say
                sums[i] += weight * row[i]
    for j in range(tracks):
        share = 1 / total[j]
        for i in range(alike.shape[2]):
            mean[j, i] *= share
    return mean
