from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb


@dataclass(frozen=True, eq=False)
class Coherence(fb.Spectral):
    """Mean magnitude squared coherence. Row 0 is of pairs on different faces, and row 1 of pairs on one face."""

    axes = ("bins",)
    measured: fb.Real  # (2, bin)
    diffuse: fb.Real  # (2, bin): the same pairs in a diffuse field, without the body (Eq. 4.2)
    edges: fb.Real  # f_a and f_b, in Hz

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 4 * shape.bins

    def picture(self, figure: Any) -> str:
        axes, x = figure.subplots(), self.grid.hertz / 1000
        for measured, diffuse, name in zip(
            self.measured, self.diffuse, ("Across faces", "On one face"), strict=True
        ):
            (line,) = axes.plot(x, measured, label=name)
            axes.plot(x, diffuse, color=line.get_color(), ls=line.get_linestyle(), lw=0.7)
        axes.vlines(self.edges / 1000, 0, 1, "black", ":")
        axes.set(xlabel="Frequency, kHz", ylabel="Coherence")
        figure.legend(loc="outside upper center", ncols=2)
        return (
            "How alike two microphones sound, measured (thick) and in a diffuse field (thin). "
            "The band edges, dotted, are where each measured curve first falls below its mean."
        )


class FaceCoherence(fb.Node):
    """Magnitude squared coherence (MSC) of microphones on one face, and on different faces (sections 4.2.1 to 4.2.3).

    Where they sound less alike, talkers are easier to tell apart. Each curve first falls below its own mean
    at a band edge. The edges belong to the array, so a device would store them rather than run this.
    Eq. 4.1 as printed can exceed 1: the expectation belongs inside the modulus.
    """

    type = "coherence"
    equation = r"C_{ij}(k) = \frac{|R_{ij}(k)|^2}{R_{ii}(k) \, R_{jj}(k)}"

    def run(self, covariance: fb.Covariance) -> Coherence:
        grid, array = covariance.grid, covariance.grid.context.array
        assert array
        measured = array.face_means(array.coherence(covariance.matrices))
        diffuse = array.face_means(array.diffuse_coherence(grid.hertz))
        edges = np.sort([first_fall(grid.hertz[grid.usable], curve[grid.usable]) for curve in measured])
        return Coherence(grid, measured, diffuse, edges)

    def plan(self, covariance: fb.Shape) -> fb.Shape:
        array = covariance.array
        if not array or not array.has_faces or "whitened" in covariance.facts:
            fix = (
                "Give an array with two or more `groups`, such as dhma, and the microphones' own covariance."
            )
            raise fb.FlowbssError("it needs microphones grouped into faces.", fix)
        return covariance

    def cost(self, out: fb.Shape) -> fb.Ops:
        return out.bins * out.channels * (out.channels - 1) / 2 * fb.Ops(mul=6, add=4, div=3)


def first_fall(hertz: fb.Real, curve: fb.Real) -> float:
    """Where the curve first crosses its mean downward. If it never does, the top of the band."""
    above = curve >= curve.mean()
    falls = np.flatnonzero(above[:-1] & ~above[1:])
    return float(hertz[falls[0] + 1 if len(falls) else -1])
