from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import metric
from ..linalg.vectors import unit
from .points import DENSE, LOW, Points, near, products_cost
from .timing import frames_in, planned_frames, step

TILE = 0.192  # seconds. A segment is three tiles
SHRINKAGE = 1 / 6  # of a tile: added to its weight, so that a few points leave no strong ripple
RIPPLE = 200  # Hz: what varies faster than this over frequency is the room's
DIRECTION = 0.25  # the weight of the rest, which takes over where there are no echoes
HEARD = 0.05  # the mean weight that each tile of a segment needs
ALIKE = 0.5  # a cosine over this means one seat
EXPLAINED = 0.45  # of a fingerprint: if a mix of the known seats gives more, it is an overlap of those
EXTREME = 8  # one segment in this many, at each end of a seat
MIXED = 0.6  # ends less alike than this are tried as two seats. If they are one person, they are joined again
ALTERNATIONS = 6  # between the ends, over time. A head that shifts does so only now and then
APART = 0.4  # unless one is more like another seat than this, and so an overlap
FEWEST = 4  # segments that make a seat
PLANNED_SEATS = 4  # stands in for a number that is found at run time


@dataclass(frozen=True, eq=False)
class Solos(fb.Signal):
    """The frames in which each seat is heard alone."""

    axes = ("outputs", "frames")
    alone: fb.Real  # (seat, frame), true or false
    likeness: fb.Real  # (segment, segment): the cosine between fingerprints
    # How alike a segment usually is to the next. Noise lowers it, and so do talkers who speak at once.
    steadiness: float

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.outputs * shape.frames + (shape.frames / planned_frames(shape, TILE)) ** 2

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.alone.shape, strict=True))

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        figure.colorbar(
            axes.imshow(self.likeness, vmin=0, vmax=1, aspect="auto", origin="lower"), label="Likeness"
        )
        axes.set(xlabel="Segment", ylabel="Segment")
        return (
            "How alike the room's echoes are in each two moments. Each bright block is a turn, and blocks in one row "
            f"come from one seat. That gives {len(self.alone)}."
        )


class Fingerprints(fb.Node):
    """Spatial clustering of segments, by the ripple that the room leaves on their cross-spectra below 1 kHz.

    That ripple, which comes from the reflections, is the fingerprint of a seat: a position from which somebody
    speaks. It survives a shift of the head, and differs even between seats in one direction, unless the room mirrors
    them too. The segment that resembles the most segments at other times starts a seat.
    What a mix of the known seats explains is an overlap, and is set aside. That repeats until nothing is left.
    A seat that is itself a mix is split. Segments with one voice come first, and those with none start no seat.
    """

    type = "fingerprints"
    equation = r"\mathbf{f}(k) = \sum_{l \in \text{segment}} w \, (\mathbf{z} \mathbf{z}^H - \langle \mathbf{z} \mathbf{z}^H \rangle_{200\,\text{Hz}})"

    most: int = Field(32, ge=1, le=64, description="The most seats that it finds.")
    tile: float = Field(
        TILE, gt=0, le=10, description="Seconds between segments. Each is three times as long."
    )
    alike: float = Field(ALIKE, gt=0, lt=1, description="The cosine above which segments come from one seat.")

    def run(self, points: Points) -> Solos:
        tile, frames = frames_in(points.grid, self.tile), points.weights.shape[1]
        prints = fingerprints(points, tile)
        likeness = prints @ prints.T
        speech = points.speech
        nobody, two = (
            segment_means(each, tile, len(prints)) for each in (speech.weight * speech.nobody, speech.two)
        )
        spoken = prints.any(axis=1) & (nobody < 0.5)  # a level alone would rule out quiet talkers
        candidates = [spoken & (two < 0.5), spoken]
        seats = unmixed(likeness, find_seats(likeness, candidates, self.most, self.alike))
        steady = steadiness(likeness, speech.times[::tile][: len(prints)], tile * step(points.grid))
        if not seats:
            return Solos((speech.nobody <= max(0.5, speech.nobody.min()))[None], likeness, steady)
        alone = np.zeros((len(seats), frames), bool)
        for own, segments in zip(alone, seats, strict=True):
            # The listener can be deaf for a whole window. What comes from a known seat is speech all the same.
            total = likeness[segments].sum(axis=0)
            missed = ~spoken & (total > self.alike * np.sqrt(total[segments].sum()))
            own[
                np.append(segments, np.flatnonzero(missed))[:, None] * tile
                + np.arange(tile // 2, 5 * tile // 2)
            ] = True
        return Solos(alone, likeness, steady)

    def plan(self, points: fb.Shape) -> fb.Shape:
        return points.but(outputs=fb.maximum(points.sources, PLANNED_SEATS))

    def finds(self) -> tuple[str, ...]:
        return ("outputs",)

    def cost(self, points: fb.Shape, out: fb.Shape) -> fb.Ops:
        segments = fb.maximum(0, fb.floor(points.frames / planned_frames(points, self.tile)) - 2)
        likeness = fb.ops.matmul(segments, _features(points), segments, real=True)
        search = (out.outputs + 1) * segments**2 * fb.Ops(mul=2, add=2)
        means = 2 * fb.maximum(1, segments) * fb.Ops(add=3 * planned_frames(points, self.tile), div=1)
        return (
            fingerprints_cost(points, self.tile)
            + likeness
            + search
            + means
            + points.frames * fb.Ops(mul=1, other=2)
        )

    def workspace(self, points: fb.Shape) -> fb.Size:
        return 2 * _features(points) * points.frames / planned_frames(points, self.tile)


def _features(points: fb.Shape) -> fb.Formula:
    return fb.ceil((DENSE - LOW) * points.fft / points.rate - 0.5) * points.channels**2


def fingerprints_cost(points: fb.Shape, seconds: float) -> fb.Ops:
    bins, tile = _features(points) / points.channels**2, planned_frames(points, seconds)
    tiles, each = fb.floor(points.frames / tile), fb.Ops(mul=tile + bins + 7, add=tile + bins + 6, div=2)
    return fb.switch(tiles - 2) * (
        (_features(points) + bins / 2) * tiles * each + products_cost(points.but(bins=bins))
    )


def fingerprints(points: Points, tile: int) -> fb.Real:
    """(segment, feature), of unit norm, or zero where too little is heard. A tile has so many frames."""
    low, tiles = int(np.searchsorted(points.grid.hertz, DENSE)), points.weights.shape[1] // tile
    if tiles < 3:
        return np.zeros((1, 1), np.float32)
    channels, band = points.whitening.shape[1], near(points.grid.subset(np.arange(low)), RIPPLE)
    weights = points.weights[:low, : tiles * tile].reshape(low, tiles, tile)

    def tile_sums(rows: slice, products: fb.Real) -> fb.Real:
        tiled = products[..., : tiles * tile].reshape(len(products), -1, tiles, tile)
        return np.asarray(np.einsum("kdnt,knt->kdn", tiled, weights[rows]))

    sums, weight = points.by_band(tile_sums, low), weights.sum(axis=2)
    around, shrunk = band @ weight + np.float32(1e-6), weight + SHRINKAGE * tile
    diffuse, gains = np.eye(channels, dtype=np.float32).ravel() / channels, metric(channels)
    prints = np.empty((tiles - 2, channels**2, low), np.float32)
    for entry, total in enumerate(sums.swapaxes(0, 1)):  # each (bin, tile)
        smooth = band @ total / around
        baseline = smooth - DIRECTION * (smooth - diffuse[entry])
        ripple = (gains[entry] * (total - weight * baseline) / shrunk).T
        prints[:, entry] = ripple[:-2] + ripple[1:-1] + ripple[2:]
    prints, heard = prints.reshape(tiles - 2, -1), weight.mean(axis=0) > HEARD * tile
    prints *= ((heard[:-2] & heard[1:-1] & heard[2:]) / (np.sqrt(np.vecdot(prints, prints)) + 1e-30))[:, None]
    return prints


def segment_means(values: fb.Real, tile: int, count: int) -> fb.Real:
    """(segment,) from (frame,)."""
    return np.asarray(
        values.take(np.arange(count)[:, None] * tile + np.arange(3 * tile), mode="clip").mean(axis=1)
    )


def steadiness(likeness: fb.Real, starts: fb.Real, tile: float) -> float:
    """The median cosine between a segment and the next that shares no tile with it. Cuts in the excerpt are left out."""
    following = likeness.diagonal(3)[: max(0, len(starts) - 5)]
    following = following[(following != 0) & (starts[5:] - starts[:-5] < 5.5 * tile)]
    return float(np.median(following)) if len(following) else 0.0


def find_seats(likeness: fb.Real, candidates: list[fb.Real], most: int, alike: float) -> list[fb.Indices]:
    """Each seat's segments, from one set of candidates after another.

    A seat's centre is a sum of its segments, so the cosines alone are enough.
    """
    count, seats = len(likeness), list[fb.Indices]()
    # The high power keeps an overlap, which is half like two seats, from starting one. Neighbours share tiles.
    apart = abs(np.arange(count)[:, None] - np.arange(count)) > 2
    support = np.square(np.square(likeness.clip(0))) * np.where(apart, 1.2, 0.2)
    cosines, among = np.zeros((0, count)), np.zeros((0, 0))
    tried = np.zeros(count, bool)
    for allowed in candidates:
        free = allowed & ~tried & (explained(among, cosines) <= EXPLAINED)
        while free.sum() >= FEWEST and len(seats) < most:
            seed = int(np.where(free, support @ free, -1).argmax())
            cosine = likeness[seed]
            for _ in range(3):
                members = np.flatnonzero((free & (cosine > alike)) | (np.arange(count) == seed))
                total = likeness[members].sum(axis=0)
                length = np.sqrt(total[members].sum())
                cosine = total / length
            free[members], tried[members] = False, len(members) >= FEWEST
            with_known = cosines[:, members].sum(axis=1) / length
            if len(members) >= FEWEST and explained(among, with_known[:, None])[0] <= EXPLAINED:
                seats.append(members)
                among = np.vstack([np.column_stack([among, with_known]), np.append(with_known, 1)])
                cosines = np.vstack([cosines, cosine])
                free &= explained(among, cosines) <= EXPLAINED
    return seats


def unmixed(likeness: fb.Real, seats: list[fb.Indices]) -> list[fb.Indices]:
    """Two people who always talk at once look like one seat. But its two extremes are then unlike each other."""

    def cosine(first: fb.Indices, second: fb.Indices) -> float:
        within = likeness[first][:, first].sum() * likeness[second][:, second].sum()
        return float(likeness[first][:, second].sum() / np.sqrt(within))

    found = []
    for seat in seats:
        among = likeness[seat][:, seat]
        among = among - among.mean(axis=0) - among.mean(axis=1, keepdims=True) + among.mean()
        axis = among[among.diagonal().argmax()]
        for _ in range(8):  # power iteration
            axis = among @ unit(axis)
        count = max(FEWEST, len(seat) // EXTREME)
        ends = [seat[np.argsort(axis)[:count]], seat[np.argsort(axis)[-count:]]]
        others = [cosine(end, other) for end in ends for other in seats if other is not seat]
        alternations = np.count_nonzero(np.diff(np.argsort(np.concatenate(ends)) < count))
        mixed = alternations >= ALTERNATIONS and cosine(*ends) < MIXED and max([0, *others]) < APART
        found += ends if mixed else [seat]
    return found


def explained(among: fb.Real, cosines: fb.Real) -> fb.Real:
    """The share of each fingerprint that the best non-negative mix of the seats gives, by coordinate descent."""
    mix = np.maximum(cosines, 0)
    for _ in range(8 if len(among) > 1 else 0):
        for seat in range(len(among)):
            mix[seat] = np.maximum(0, mix[seat] + cosines[seat] - among[seat] @ mix)
    return np.asarray((mix * cosines).sum(axis=0))
