from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import output_powers, output_powers_cost
from ..statistics.noise import Noise

PROBES = 64
BAND = (200, 3500)  # Hz
NOISE_ALLOWANCE = 4.0  # dB: noise in the pauses narrows the swing of outputs that are well apart
LEAST_SECONDS = 1.75


@dataclass(frozen=True, eq=False)
class Assessment(fb.Signal):
    """Whether separation worked, judged without references."""

    swing: float  # dB; 0 for outputs that rise and fall together
    doubtful: bool

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2

    @property
    def approves(self) -> bool | None:
        """For the report's verdict. A lone talker cannot be judged."""
        return not self.doubtful if self.swing or self.doubtful else None


class Assessor(fb.Node):
    """A non-intrusive quality estimate: whether separation worked, and why if it probably did not.

    Talkers come and go at different times, so the level of one well-separated output swings far above and
    below another's. Leakage, echoes, noise and further talkers all narrow that swing.
    """

    type = "assessor"
    reports = True
    equation = r"\frac{1}{2} (Q_{90\%} - Q_{10\%}) \{ 10 \log_{10} e_i(l) / e_j(l) \}"
    on_device = False

    swing: float = Field(6.8, ge=0, le=60, description="The least swing in dB that passes, without noise.")

    def run(
        self,
        separator: Annotated[fb.Demixing, fb.Port(needs=("aligned", "scaled"))],
        spectra: Annotated[fb.Spectra, fb.Port(default="excerpt", whitened=False)],
        noise: Noise | None = None,
    ) -> Assessment:
        grid, live = separator.grid, separator.valid.any(axis=0)
        if live.sum() < 2:
            lone = "Only one talker was found, so the first output is the first microphone as it is."
            same = "Talkers in the same direction, or in heavy noise, cannot be told apart."
            return Assessment(0, False, notes=() if grid.context.sources == 1 else (f"{lone} {same}",))
        rows = np.searchsorted(grid.hertz, np.linspace(*BAND, PROBES)).clip(max=len(grid.bins) - 1)
        p = output_powers(separator.matrices[rows][:, live], spectra.data[spectra.grid.locate(grid)[rows]])
        swing = least_swing((p * (p.sum(axis=(1, 2), keepdims=True) + 1e-30) ** -0.5).sum(axis=0))
        seconds, level = spectra.data.shape[2] * grid.hop / grid.context.rate, noise.level if noise else 0
        if swing >= self.swing - NOISE_ALLOWANCE * level and seconds >= LEAST_SECONDS:
            return Assessment(swing, False)
        why = reason(seconds, level, separator.mixing[rows[PROBES // 2 :]][:, :, live])
        return Assessment(swing, True, notes=(f"Separation probably did not work well. {why}",))

    def plan(self, separator: fb.Shape) -> fb.Shape:
        return separator

    def cost(self, separator: fb.Shape, spectra: fb.Shape) -> fb.Ops:
        n = separator.outputs
        envelopes = output_powers_cost(PROBES, n, spectra) + PROBES * n * spectra.frames * fb.Ops(1, 2)
        swings = n**2 * (fb.ops.sort(spectra.frames) + fb.Ops(add=spectra.frames))
        return fb.minimum(1, n - 1) * (envelopes + fb.Ops(div=n * spectra.frames) + swings)

    def picture(self, figure: Any, out: Assessment, noise: Noise | None = None) -> str:
        axes, needed = figure.subplots(), self.swing - NOISE_ALLOWANCE * (noise.level if noise else 0)
        axes.bar_label(axes.barh(["Needed", "Found"], [needed, out.swing], 0.6), fmt=" %.1f")
        axes.set(xlabel="Swing between outputs, dB", xmargin=0.15)
        verdict = "Here it is doubtful." if out.doubtful else "Here it seems to have worked."
        if not out.swing and not out.doubtful:
            verdict = "A lone talker has nobody to swing against."
        return f"When separation works, each output's level swings far above and below the others'. {verdict}"


def least_swing(envelopes: fb.Real) -> float:
    """Half the range, in dB, of an output's level over its most similar partner's, averaged over the outputs."""
    levels = 10 * np.log10(envelopes + 1e-4 * envelopes.mean(axis=1, keepdims=True) + 1e-30)
    ratios = np.sort(levels[:, None] - levels, axis=2)
    swings = 0.5 * (ratios[..., ratios.shape[2] * 9 // 10] - ratios[..., ratios.shape[2] // 10])
    return float(np.where(np.eye(len(swings), dtype=bool), np.inf, swings).min(axis=1).mean())


def reason(seconds: float, noise: float, mixing: fb.Complex) -> str:
    columns = mixing / (np.linalg.norm(mixing, axis=1, keepdims=True) + 1e-100)
    parallel = np.median(abs(columns.conj().transpose(0, 2, 1) @ columns), axis=0)
    if seconds < 2.5:
        return f"There are only {seconds:.1f} s of sound to learn from. Record for 5 s or more."
    if noise > 0.4:
        return "Noise hides the small differences between the microphones. Move closer, or space them wider."
    if np.triu(parallel, 1).max() > 0.97:
        return "Two talkers are in nearly the same direction. Turn or move the microphones."
    return "The room may be too reverberant or noisy, a talker may move, or there may be more talkers than outputs."
