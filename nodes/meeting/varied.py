from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.vectors import unit
from .fingerprints import TILE, fingerprints, fingerprints_cost
from .points import points_cost, points_of, used_bins
from .timing import frames_in

PIECE = 8  # tiles, or 1.5 s: what is kept or dropped as one
UNLIKE = 0.3  # a cosine under this says nothing
SPARE = 1.5  # it fills to this many times its size before it is thinned


@dataclass
class Pieces:
    chunks: list[fb.Complex] = field(default_factory=list)  # each (frame, channel, bin)
    like: fb.Spectra | None = None


class VariedExcerpt(fb.StateNode):
    """Diversity sampling: an excerpt of a recording of any length, in which every seat that was ever heard is still there.

    Whenever it is full, it drops the pieces whose fingerprints have the most look-alikes. Pauses count as one more
    seat. So a question from the floor outlasts an hour of lecture. A short recording is kept whole.
    """

    type = "excerpt.varied"
    equation = r"\text{drop} \; \arg\max_i \sum_j \max(0, \, \mathbf{f}_i \cdot \mathbf{f}_j - 0.3)"

    seconds: float = Field(90, ge=10, le=600, description="The most that is kept.")

    def start(self) -> Pieces:
        return Pieces()

    def fold(self, state: Pieces, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]) -> None:
        frames = spectra.by_frame() if spectra.spoiled is None else spectra.by_frame()[~spectra.spoiled]
        state.like = replace(spectra, data=spectra.data[..., :0].copy(), images=fb.Images(), spoiled=None)
        room = self.room(spectra.grid)
        for first in range(0, len(frames), room):
            state.chunks.append(frames[first : first + room])
            if sum(map(len, state.chunks)) > SPARE * room:
                state.chunks = [thinned(joined(state), room)]

    def learn(self, state: Pieces) -> fb.Spectra:
        spectra = joined(state)
        room = self.room(spectra.grid)
        return spectra if spectra.data.shape[2] <= room else replace(spectra, data=thinned(spectra, room).T)

    def room(self, grid: fb.Grid) -> int:
        return int(self.seconds * grid.context.rate / grid.hop)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        room = fb.floor(self.parameter("seconds", "T_E") * spectra.rate / spectra.hop)
        return spectra.but(frames=fb.minimum(spectra.frames, room))

    def finds(self) -> tuple[str, ...]:
        return ("frames",)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        room = fb.floor(self.parameter("seconds", "T_E") * spectra.rate / spectra.hop)
        full = spectra.but(frames=SPARE * room, bins=used_bins(spectra))
        thinnings = fb.ceil(fb.maximum(0, spectra.frames - room) / ((SPARE - 1) * room))
        return thinnings * (points_cost(full) + fingerprints_cost(full, TILE))

    def workspace(self, spectra: fb.Shape, out: fb.Shape) -> fb.Size:
        spare = fb.minimum(spectra.frames - out.frames, (SPARE - 1) * out.frames)
        return fb.Spectra.values(out.but(frames=spare))


def joined(state: Pieces) -> fb.Spectra:
    assert state.like
    return replace(
        state.like, data=(np.concatenate(state.chunks) if len(state.chunks) > 1 else state.chunks[0]).T
    )


def thinned(spectra: fb.Spectra, room: int) -> fb.Complex:
    """(frame, channel, bin). What follows the last whole piece stays, for the next chunk to complete."""
    tile = frames_in(spectra.grid, TILE)
    piece = PIECE * tile
    count = spectra.data.shape[2] // piece
    segments = np.pad(fingerprints(points_of(spectra), tile), ((0, 2), (0, 0)))[: count * PIECE]
    prints = unit(segments.reshape(count, PIECE, -1)[:, :-2].sum(axis=1))
    pause = ~prints.any(axis=1)
    likeness = np.maximum(prints @ prints.T + np.outer(pause, pause) - UNLIKE, 0)
    crowding, kept = likeness.sum(axis=1), np.ones(count + 1, bool)
    for _ in range(count + 1 - room // piece):
        kept[dropped := crowding.argmax()] = False
        crowding -= likeness[dropped]
        crowding[dropped] = -np.inf
    return np.asarray(spectra.data.T[np.repeat(kept, piece)[: spectra.data.shape[2]]])
