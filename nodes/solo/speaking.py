from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

import flowbss as fb

from ..counter.decay import decay_per_frame
from ..linalg.pairs import require_two
from .rise import BANDS, EACH_POINT, ECHO_DECAY, RANGE, TINY, Past, speech_bins

LEAKAGE = 3.0  # times the other output's fading trace: what stays below may be its leakage or its echo


@dataclass
class Recent:
    left: fb.Indices = field(default_factory=lambda: np.zeros(2, np.intp))  # frames of each output's hangover
    traces: fb.Real | None = None  # (output, bin)
    past: Past = field(default_factory=Past)


class OwnOnsets(fb.FrameNode):
    """Voice activity detection in two separated outputs: an output speaks while it has onsets of its own.

    Levels cannot tell, because a small separator leaves a talker's echoes only a few decibels down in the other
    output. But leakage and echoes never rise above the fading trace of the output that they come from. So each
    point of an onset votes for the output that does, and a hangover bridges the gaps between syllables.
    """

    type = "speaking.pair"
    equation = r"\sum_k g \, \frac{\max(0, \, p_i - 3 \, \mathrm{trace}(p_j))}{p_i} > \theta \, (\sum_k g + \epsilon K)"

    share: float = Field(0.12, gt=0, le=1, description="The part of the onsets that an output must win.")
    least: float = Field(
        0.04,
        ge=0,
        le=1,
        description="The part of the bins that vote for nobody, so that a few decide nothing.",
    )
    hangover: float = Field(
        0.5, ge=0, le=60, description="Seconds that an output speaks on after its last onset."
    )

    def start(self) -> Recent:
        return Recent()

    def step(self, state: Recent, spectra: fb.Spectra) -> fb.Speaking:
        grid, g = spectra.grid, state.past.weigh(spectra)
        if state.traces is None:
            state.traces = np.zeros((2, g.shape[1]), np.float32)
        votes = count_votes(spectra.by_frame(), g, state.traces, decay_per_frame(grid, ECHO_DECAY))
        hangover = 1 + round(self.hangover * grid.context.rate / grid.hop)
        active = elect(votes, state.left, self.share, self.least * g.shape[1], hangover)
        unknown = np.full(active.shape, np.nan, np.float32)
        return fb.Speaking(grid.context, active, unknown, grid.hop, (grid.size - grid.hop) // 2)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        require_two(spectra)
        return spectra.but(outputs=spectra.channels)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        each_point = EACH_POINT + fb.Ops(mul=10, add=10, other=6, div=2)
        each_band = fb.Ops(mul=3, add=3, other=2, div=1)
        return (spectra.frames * (speech_bins(spectra) * each_point + BANDS * each_band)).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 4 * speech_bins(spectra) + 3 * BANDS


@fb.kernel
def count_votes(y: fb.Complex, g: fb.Real, traces: fb.Real, fall: float) -> fb.Real:
    """(frame, 3): the votes for each output, and all that were cast."""
    votes = np.zeros((len(y), 3))
    for t in range(len(y)):
        for k in range(g.shape[1]):
            a, b = y[t, 0, k], y[t, y.shape[1] - 1, k]
            first, second = a.real * a.real + a.imag * a.imag, b.real * b.real + b.imag * b.imag
            most = RANGE * (first + second)
            traces[0, k] = max(min(fall * traces[0, k], most), first)
            traces[1, k] = max(min(fall * traces[1, k], most), second)
            votes[t, 0] += g[t, k] * max(0.0, first - LEAKAGE * traces[1, k]) / (first + TINY)
            votes[t, 1] += g[t, k] * max(0.0, second - LEAKAGE * traces[0, k]) / (second + TINY)
            votes[t, 2] += g[t, k]
    return votes


@fb.kernel
def elect(votes: fb.Real, left: fb.Indices, share: float, blank: float, hangover: int) -> fb.Real:
    """(output, frame): who speaks. `left` holds what remains of each output's hangover."""
    active = np.zeros((2, len(votes)), np.bool_)
    for t in range(len(votes)):
        for i in range(2):
            left[i] = hangover if votes[t, i] > share * (votes[t, 2] + blank) else max(0, left[i] - 1)
            active[i, t] = left[i] > 0
    return active
