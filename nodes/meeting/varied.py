from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.voices import Voices
from ..linalg.vectors import unit
from .fingerprints import TILE, fingerprints, fingerprints_cost
from .points import points_cost, points_of, total_power, total_power_cost, used_bins, used_rows
from .speech import SPARSE_BINS, Excerpt, speech_at, speech_cost
from .timing import frames_in

PIECE = 8  # tiles, or 1.5 s: what is kept or dropped as one
UNLIKE = 0.3  # a cosine under this says nothing
SPARE = 1.5  # it fills to this many times its size before it is thinned


@dataclass
class Pieces:
    chunks: list[fb.Complex] = field(default_factory=list)  # each (bin, channel, frame)
    powers: list[fb.Real] = field(default_factory=list)  # each (bin, frame) in every bin, if it is sparse
    kept: list[fb.Indices] = field(default_factory=list)  # their frames' numbers in the recording
    done: int = 0
    like: fb.Spectra | None = None


class VariedExcerpt(fb.StateNode):
    """Diversity sampling: an excerpt of a recording of any length, in which every seat that was ever heard is still there.

    Whenever it is full, it drops the pieces whose spatial fingerprints are the most common, and of those the least
    stable first. Pauses count as one more seat, and so do overlaps. So one question from the audience survives an
    hour of lecture. A short recording is kept whole.
    """

    type = "excerpt.varied"
    equation = r"\text{drop} \; \arg\max_i \frac{1 + \sum_j \max(0, \, \mathbf{f}_i \cdot \mathbf{f}_j - 0.3)}{\text{steadiness}_i^2}"

    seconds: float = Field(90, ge=10, le=600, description="The most that is kept.")
    sparse: bool = Field(
        False,
        description="Keep only the bins that `points` uses, and the power of all. That halves the memory.",
    )

    def start(self) -> Pieces:
        return Pieces()

    def fold(
        self,
        state: Pieces,
        spectra: Annotated[fb.Spectra, fb.Port(whitened=False)],
        voices: Voices | None = None,
    ) -> None:
        x, numbers = spectra.data, state.done + np.arange(spectra.data.shape[2])
        state.done += len(numbers)
        if spectra.spoiled is not None:
            x, numbers = x[..., ~spectra.spoiled], numbers[~spectra.spoiled]
        rows, room = used_rows(spectra.grid) if self.sparse else np.arange(len(x)), self.room(spectra.grid)
        state.like = replace(spectra, grid=spectra.grid.subset(rows), data=x[rows, :, :0])
        for first in range(0, len(numbers), room):
            frames = slice(first, first + room)
            state.chunks.append(np.ascontiguousarray(x[rows, :, frames]))
            state.kept.append(numbers[frames])
            if self.sparse:
                state.powers.append(total_power(x[..., frames]))
            if sum(map(len, state.kept)) > SPARE * room:
                thin(state, voices, room)

    def learn(self, state: Pieces, voices: Voices | None = None) -> Excerpt:
        assert state.like
        room = self.room(state.like.grid)
        if sum(map(len, state.kept)) > room:
            thin(state, voices, room)
        return joined(state, voices)

    def room(self, grid: fb.Grid) -> int:
        return int(self.seconds * grid.context.rate / grid.hop)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        room = fb.floor(self.parameter("seconds", "T_E") * spectra.rate / spectra.hop)
        out = spectra.but(frames=fb.minimum(spectra.frames, room))
        return out.but(bins=used_bins(spectra)).given(SPARSE_BINS) if self.sparse else out

    def finds(self) -> tuple[str, ...]:
        return ("frames", "bins") if self.sparse else ("frames",)

    def cost(self, spectra: fb.Shape, voices: fb.Shape | None = None) -> fb.Ops:
        room = fb.floor(self.parameter("seconds", "T_E") * spectra.rate / spectra.hop)
        full = spectra.but(frames=SPARE * room, bins=used_bins(spectra))
        thinnings = fb.ceil(fb.maximum(0, spectra.frames - room) / ((SPARE - 1) * room))
        heard = fb.minimum(spectra.frames, room) + thinnings * SPARE * room
        thinning = points_cost(full) + fingerprints_cost(full, TILE)
        power = total_power_cost(spectra) if self.sparse else fb.Ops()
        return power + thinnings * thinning + speech_cost(heard, voices)

    def workspace(self, spectra: fb.Shape, out: fb.Shape) -> fb.Size:
        spare = fb.minimum(spectra.frames - out.frames, (SPARE - 1) * out.frames)
        return fb.Spectra.values(out.but(frames=spare))


def joined(state: Pieces, voices: Voices | None) -> Excerpt:
    like = state.like
    assert like
    for parts in state.chunks, state.powers, state.kept:
        if len(parts) > 1:
            parts[:] = [np.concatenate(parts, axis=-1)]
    speech, power = speech_at(voices, like.grid, state.kept[0]), next(iter(state.powers), None)
    return Excerpt(
        like.grid, state.chunks[0], like.references, length=like.length, speech=speech, power=power
    )


def thin(state: Pieces, voices: Voices | None, room: int) -> None:
    """Down to `room` frames. What follows the last whole piece stays, for the next chunk to complete."""
    spectra = joined(state, voices)
    tile = frames_in(spectra.grid, TILE)
    piece = PIECE * tile
    count = spectra.data.shape[2] // piece
    segments = np.pad(fingerprints(points_of(spectra), tile), ((0, 2), (0, 0)))[: count * PIECE]
    segments = segments.reshape(count, PIECE, -1)[:, :-2]
    prints = unit(segments.sum(axis=1))
    # How well a piece's beginning agrees with its end. One that agrees with nothing is no rare seat, but a poor sample.
    steady = np.vecdot(segments[:, :3], segments[:, 3:]).mean(axis=1).clip(0)
    nobody, two = (
        each[: count * piece].reshape(count, piece).mean(axis=1)
        for each in (spectra.speech.nobody, spectra.speech.two)
    )
    # A piece is one talker's, a pause or an overlap, each with a probability. All pauses are alike, as are overlaps.
    pause = np.where(prints.any(axis=1), nobody, 1 - two)
    solo = 1 - pause - two
    likeness = np.outer(solo, solo) * np.maximum(prints @ prints.T - UNLIKE, 0)
    likeness += (1 - UNLIKE) * (np.outer(pause, pause) + np.outer(two, two))
    worth = solo * steady**2 + (1 - solo) * np.median(steady) ** 2 + 1e-6
    crowding, kept = 1 + likeness.sum(axis=1), np.ones(count + 1, bool)
    for _ in range(count + 1 - room // piece):
        kept[dropped := (crowding / worth).argmax()] = False
        crowding -= likeness[dropped]
        crowding[dropped] = -np.inf
    frames = np.repeat(kept, piece)[: spectra.data.shape[2]]
    for parts in state.chunks, state.powers, state.kept:
        parts[:] = [compacted(each, frames) for each in parts]


def compacted(values: fb.Real, kept: fb.Real) -> fb.Real:
    """`values[..., kept]`, written over the values themselves, since a second excerpt would set the peak of memory."""
    rows, count = values.reshape(-1, len(kept)), np.count_nonzero(kept)
    left = rows.reshape(-1)[: len(rows) * count].reshape(len(rows), count)
    for row, shorter in zip(rows, left, strict=True):
        shorter[:] = row[kept]
    return left.reshape(*values.shape[:-1], count)
