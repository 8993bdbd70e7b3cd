import math
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from .frames import Frames, Labels, Stored
from .gate import Worth
from .wiring import wire_memory

FEWEST = 4  # frames that a store holds


class Store(fb.StateNode):
    """The frame buffer of block-online learning: the newest frames, and each talker's last however old.

    Half of it is reserved for the talkers' last frames, as the tracker labelled them in the pass before. So a
    pause or a monologue never leaves learning with fewer talkers than it has heard. In a pause it gives nothing,
    and nothing is learned.
    """

    type = "store"
    equation = r"\mathbf{x}(k,l) \, \sqrt{\gamma^{L-l} \min(1, \, 30 \, \mathrm{median}(p) / p(l))}"

    seconds: float = Field(3, ge=0.25, le=600, description="The speech that it holds.")
    forgetting: float = Field(
        1, ge=0, le=1, description="The weight that a frame keeps after a second of newer speech."
    )
    talkers: int = Field(2, ge=1, le=256, description="How many talkers share the reserved half.")
    strictness: float = Field(
        0.4, ge=0, le=1, description="The part of a talker's clearest margin that a reserved frame needs."
    )
    block: float | None = Field(
        None, gt=0, le=600, description="The most seconds that can wait for a pass. By default, as it holds."
    )
    warm_up: float = Field(0.75, ge=0.05, le=600, description="Seconds of speech before the first pass.")

    @classmethod
    def install(cls, graph: Any, relearning: fb.Relearning) -> dict[str, Any]:
        return wire_memory(graph, relearning)

    def start(self) -> Frames:
        return Frames()

    def fold(self, state: Frames, spectra: fb.Spectra, worth: Worth) -> None:
        bins, channels, _ = spectra.data.shape
        if not state.grid:
            state.grid = spectra.grid
            state.make_room(bins, channels, *self.room(spectra.grid))
        state.add(spectra.by_frame(), worth.power, np.arange(bins))

    def learn(self, state: Frames, labels: Labels | None = None) -> Stored | None:
        if not (fresh := self.settle(state, labels)) or self.too_short(state):
            return None
        assert state.grid
        return self.stored(state, state.grid, state.data[:, :, : state.held], fresh)

    def room(self, grid: fb.Grid) -> tuple[int, int]:
        """The frames that it holds, and that can wait."""
        each_second = grid.context.rate / grid.hop
        held = max(FEWEST, round(self.seconds * each_second))
        return held, math.ceil((self.block or self.seconds) * each_second)

    def settle(self, state: Frames, labels: Labels | None) -> int:
        """Take in the frames that have come, and say how many they were."""
        if fresh := state.fresh:
            assert state.grid
            state.label(labels)
            each_frame = self.forgetting ** (state.grid.hop / state.grid.context.rate)
            state.take_in(self.talkers, self.strictness, each_frame)
        return fresh

    def too_short(self, state: Frames) -> bool:
        assert state.grid
        needed = math.ceil(self.warm_up * state.grid.context.rate / state.grid.hop)
        return state.held < min(needed, state.data.shape[2])

    def stored(self, state: Frames, grid: fb.Grid, data: fb.Complex, fresh: int) -> Stored:
        sure, channels = state.sure(self.talkers, self.strictness), tuple(range(data.shape[1]))
        return Stored(grid, data, channels, sure=sure, fresh=fresh, serial=state.serial)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        held = fb.nearest(self.parameter("seconds", "T") * spectra.rate / spectra.hop)
        return spectra.but(frames=fb.maximum(FEWEST, held))

    def finds(self) -> tuple[str, ...]:
        return ("frames",)

    def cost(self, out: fb.Shape) -> fb.Ops:
        weights = out.frames * fb.Ops(mul=2, other=4, div=4) + 3 * fb.ops.sort(out.frames)
        return fb.Ops(mul=fb.Spectra.values(out)) + weights

    def workspace(self, out: fb.Shape) -> fb.Size:
        waiting = fb.ceil((self.block or self.parameter("seconds", "T")) * out.rate / out.hop)
        return fb.Spectra.values(out.but(frames=waiting)) + 5 * (out.frames + waiting)
