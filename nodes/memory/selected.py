from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from .frames import Frames, Labels, Stored
from .gate import Worth
from .store import Store

TURNOVER = 8  # at most one bin in this many is replaced in a pass
SPEAKING = 0.1  # of the newer half of the store: a talker with fewer frames there is silent


@dataclass
class Slots(Frames):
    slots: fb.Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # the bin in each
    filled: fb.Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # frames since it entered
    chosen: bool = False


class Ready(NamedTuple):
    spectra: Stored
    selection: fb.Selection


class SelectedStore(Store):
    """A frame buffer of the selected bins alone, which takes less room than the samples would (section 5.3.2).

    A bin that enters takes over the slot of one that leaves, and starts empty. ICA runs in it once it fills half
    the store; until then the filler covers it. While a talker is silent their stored frames are all there is of
    them, so the bins stay.
    """

    type = "store.selected"
    equation = r"\mathbf{x}(k,l), \quad k \in \Xi, \quad |\Xi_{new} \setminus \Xi_{old}| \le N_B / 8"

    strictness: float = Field(
        0.75, ge=0, le=1, description="As for `store`, but higher: a few bins tell talkers apart less surely."
    )

    def start(self) -> Slots:
        return Slots()

    def fold(self, state: Slots, spectra: fb.Spectra, worth: Worth) -> None:  # type: ignore[override]
        state.grid = spectra.grid
        if len(state.slots):
            state.add(spectra.by_frame(), worth.power, state.slots)

    def learn(self, state: Slots, selection: fb.Selection, labels: Labels | None = None) -> Ready | None:  # type: ignore[override]
        bins = selection.grid.bins
        if not len(state.slots):
            state.slots, state.filled = np.zeros(len(bins), np.intp), np.zeros(len(bins), np.intp)
            state.make_room(len(bins), selection.grid.context.microphones, *self.room(selection.grid))
        if not state.chosen:
            state.slots[:], state.fresh, state.chosen = bins, 0, True
        if not (fresh := self.settle(state, labels)):
            return None
        state.filled[:] = np.minimum(state.filled + fresh, state.data.shape[2])
        if self.all_speak(state):
            reselect(state, bins)
        if self.too_short(state):
            return None
        order = np.argsort(state.slots)
        ready = order[2 * state.filled[order] >= state.held]
        grid = replace(selection.grid, bins=state.slots[ready])
        return Ready(self.stored(state, grid, state.data[ready, :, : state.held], fresh), fb.Selection(grid))

    def all_speak(self, state: Slots) -> bool:
        """Whether everybody who has been heard has also been heard lately."""
        recent = state.sure(self.talkers, self.strictness)[state.held // 2 :]
        heard = state.talkers[: state.held]
        return all(np.mean(recent == n) >= SPEAKING or not (heard == n).any() for n in range(self.talkers))

    def plan(self, spectra: fb.Shape, selection: fb.Shape) -> tuple[fb.Shape, fb.Shape]:  # type: ignore[override]
        return super().plan(spectra).but(bins=selection.bins), selection

    def finds(self) -> tuple[str, ...]:
        return ("frames", "bins")

    def cost(self, out: fb.Shape, selection: fb.Shape) -> fb.Ops:  # type: ignore[override]
        return super().cost(out.but(bins=selection.bins))


def reselect(state: Slots, bins: fb.Indices) -> None:
    """Hand the slots of the bins that left to those that entered."""
    entering = bins[~np.isin(bins, state.slots)][: -(-len(state.slots) // TURNOVER)]
    leaving = np.flatnonzero(~np.isin(state.slots, bins))[: len(entering)]
    state.slots[leaving], state.filled[leaving], state.data[leaving] = entering[: len(leaving)], 0, 0
