from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.vad import SPEECH_BAND, above_running_floor

DROPPED = 1e-7  # of the loudest channel's power: a channel below it has dropped out


@dataclass(frozen=True, eq=False)
class Worth(fb.Signal):
    """The frames' weights for learning, from a voice activity detector (VAD)."""

    axes = ("frames",)
    power: fb.Real  # (frame,): in the speech band, or 0 for a frame without speech

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.frames

    def sizes(self) -> dict[str, int]:
        return {"frames": len(self.power), "kept": int(np.count_nonzero(self.power))}

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        axes.plot(10 * np.ma.log10(np.ma.masked_equal(self.power, 0)), ".", ms=3)
        axes.set(xlabel="Frame", ylabel="Level, dB", xlim=(0, max(1, len(self.power))))
        return (
            f"The level of each frame with speech: {np.count_nonzero(self.power):,} of {len(self.power):,}."
        )


class Gate(fb.FrameNode):
    """An energy VAD with a minimum-statistics noise floor: it marks the frames that a stream learns from.

    The noise floor is the quietest recent frame. So a pause adds nothing to a store, and pushes nothing out of it.
    Nor does a frame in which a microphone has dropped out.
    """

    type = "gate"
    equation = r"p(l) = \sum_{k \in \text{speech}} \|\mathbf{x}(k,l)\|^2 > \theta \min_{l' \le l} p(l')"

    threshold: float = Field(2, ge=0, le=1e6, description="Times the noise floor that a frame must exceed.")
    window: float = Field(
        3, ge=0.1, le=60, description="Seconds over which the noise floor and dropouts are measured."
    )

    def start(self) -> dict[str, fb.Real]:
        return {}

    def step(self, state: dict[str, fb.Real], spectra: fb.Spectra) -> Worth:
        grid, (_, channels, frames) = spectra.grid, spectra.data.shape
        overlaps = grid.size // grid.hop
        if not state:
            state["levels"] = np.full(max(8, round(self.window * grid.context.rate / grid.hop)), np.inf)
            state["liveness"], state["counts"] = np.zeros(channels), np.array([0, overlaps])
        edges = [hertz * grid.size // grid.context.rate + 1 for hertz in SPEECH_BAND]
        low, high = np.searchsorted(grid.bins, edges)
        spoiled = np.zeros(frames, bool) if spectra.spoiled is None else spectra.spoiled
        x, memory = spectra.by_frame(), (state["levels"], state["liveness"], state["counts"])
        return Worth(weigh(x, low, high, spoiled, *memory, overlaps, self.threshold))

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra.but(kept=spectra.frames)

    def finds(self) -> tuple[str, ...]:
        return ("kept",)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        speech = fb.minimum(spectra.bins, (SPEECH_BAND[1] - SPEECH_BAND[0]) * spectra.fft / spectra.rate)
        each_channel = speech * fb.Ops(mul=2, add=2) + fb.Ops(mul=2, add=3, other=5, div=1)
        floor = fb.Ops(other=self.window * spectra.rate / spectra.hop)
        return (spectra.frames * (spectra.channels * each_channel + floor)).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return self.window * spectra.rate / spectra.hop + 2 * spectra.channels


@fb.kernel
def weigh(
    x: fb.Complex,
    low: int,
    high: int,
    spoiled: fb.Real,
    levels: fb.Real,
    liveness: fb.Real,
    counts: fb.Indices,
    overlaps: int,
    threshold: float,
) -> fb.Real:
    """`levels` is a ring of recent frames' powers. `counts` holds its place, and how many frames are still fading in."""
    frames, channels, _ = x.shape
    power, heard = np.zeros(frames), np.empty(channels)
    for t in range(frames):
        if spoiled[t]:
            continue
        level = loudest = usual = 0.0
        for m in range(channels):
            heard[m] = 0
            for k in range(low, high):
                heard[m] += np.float64(x[t, m, k].real) ** 2 + np.float64(x[t, m, k].imag) ** 2
            level, loudest = level + heard[m], max(loudest, heard[m])
        for m in range(channels):
            liveness[m] += ((heard[m] > DROPPED * loudest) - liveness[m]) / len(levels)
            usual = max(usual, liveness[m])
        live = missed = 0
        for m in range(channels):
            if heard[m] > DROPPED * loudest:
                live += 1
            elif liveness[m] > 0.5 * usual:
                missed += 1
        if live < 2 or missed:
            counts[1] = overlaps
        elif counts[1]:  # a frame that is partly silence would pass for a low noise floor
            counts[1] -= 1
        else:
            levels[counts[0]], counts[0] = level, (counts[0] + 1) % len(levels)
            power[t] = level if above_running_floor(level, threshold, levels) else 0.0
    return power
