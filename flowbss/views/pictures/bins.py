"""Curves over frequency: what the covariance says, and the bins and dimensions that are kept."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...arrays import Array
from ...signals import Covariance, Real, Selection, Spectra, Subspace
from ..plotting import COLOURS, GREY
from .canvas import CELLS, FREQUENCY, Stage, decibels, key, kilohertz, panels


def covariance(figure: Figure, value: Covariance, stage: Stage) -> str:
    key(_criteria(figure, value))
    return (
        "The trace is the power in each bin. The determinant, here per microphone so that the two compare, "
        "comes near it only where sound arrives from directions that the microphones can tell apart."
    )


def selection(figure: Figure, value: Selection, stage: Stage) -> str:
    matrices, spectra = stage.given(Covariance), stage.given(Spectra)
    edges = next(
        (each.edges for each in (*stage.inputs, stage.node) if each and hasattr(each, "edges")), None
    )
    if matrices:
        axes = _criteria(figure, matrices)
        curves = "The trace is high where the sound is loud, the determinant only where it also comes from different directions."
    elif spectra and edges is not None:
        axes = _coherence(figure, spectra, edges)
        curves = "The vertical lines part three bands: where coherence is low, microphones sound unalike and talkers are easier to tell apart."
    else:
        (axes,) = panels(figure)
        curves = ""
        if spectra:
            usable = spectra.grid.usable
            power = decibels((abs(spectra.data[usable, 0]) ** 2).mean(axis=1))
            axes.plot(kilohertz(spectra.grid)[usable], power, label="Power")
            axes.set_ylabel("dB")
            curves = "The curve is the power at the first microphone."
    low, high = axes.get_ylim()
    axes.set(ylim=(low - 0.12 * (high - low), high), xlabel=FREQUENCY)
    chosen = kilohertz(value.grid)
    axes.plot(chosen, np.full(len(chosen), low - 0.05 * (high - low)), "k|", markersize=11, label="Chosen")
    key(axes)
    return f"The black ticks are the {len(chosen):,} bins of {value.grid.band:,} in which the separation is learned. {curves}".strip()


def eigenvalues(figure: Figure, value: Subspace, stage: Stage) -> str:
    (axes,) = panels(figure)
    order, microphones = value.data.shape[1], value.eigenvalues.shape[1]
    if microphones == 2:
        usable = value.grid.usable
        for name, curve in zip(("Strong", "Weak"), value.eigenvalues[usable].T, strict=True):
            axes.plot(kilohertz(value.grid)[usable], decibels(curve.clip(0)), lw=1, label=name)
        axes.set(xlabel=FREQUENCY, ylabel="Eigenvalue, dB")
        key(axes)
        return "The two eigenvalues of each bin. Whitening makes them equal, which lifts the faint difference between the microphones."
    shares = value.eigenvalues / (value.eigenvalues.sum(axis=1, keepdims=True) + 1e-200)
    low, middle, high = np.quantile(decibels(shares.clip(1e-10)), [0.05, 0.5, 0.95], axis=0)
    ranks = np.arange(1, microphones + 1)
    axes.fill_between(ranks, low, high, color=GREY, alpha=0.6, lw=0)
    axes.plot(ranks, middle, marker=".", label="Median")
    axes.axvline(order + 0.5, color="black", label=f"{order} kept")
    if getattr(stage.node, "order", None) is None and (threshold := getattr(stage.node, "threshold", None)):
        axes.axhline(10 * np.log10(threshold), color=COLOURS[5], ls="--", label="Threshold")
    axes.set(xlabel="Dimension, strongest first", ylabel="Share of power, dB")
    key(axes)
    return (
        f"The eigenvalues say how much power each dimension holds, and the grey band covers nine bins in ten. "
        f"Learning gets the strongest {order} of {microphones}."
    )


def _criteria(figure: Figure, value: Covariance) -> Axes:
    (axes,) = panels(figure)
    matrices, x = value.matrices[value.grid.usable], kilohertz(value.grid)[value.grid.usable]
    channels = matrices.shape[1]
    trace = decibels(np.trace(matrices.real, axis1=1, axis2=2) / channels)
    determinant = np.linalg.slogdet(matrices).logabsdet * (10 / np.log(10) / channels)
    axes.plot(x, np.maximum(determinant, trace - 100), lw=1.5, label="Determinant")
    axes.plot(x, trace, lw=1.2, label="Trace")
    axes.set(xlabel=FREQUENCY, ylabel="dB")
    return axes


def _coherence(figure: Figure, spectra: Spectra, edges: Real) -> Axes:
    (axes,) = panels(figure)
    rows = spectra.grid.usable[:: 1 + len(spectra.grid.usable) // CELLS]
    x = spectra.data[rows, :, :: 1 + spectra.data.shape[2] // 1000]
    units = (each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-30) for each in x)  # one bin at a time
    coherence = Array.coherence(np.array([each @ each.conj().T for each in units]))
    array = spectra.grid.context.array
    curves = {"Mean of all pairs": coherence.mean(axis=1)} if coherence.size else {}
    if array and array.has_faces and len(array.positions) == x.shape[1]:
        curves = dict(zip(("Across faces", "On one face"), array.face_means(coherence), strict=True))
    for name, curve in curves.items():
        axes.plot(kilohertz(spectra.grid)[rows], curve, label=name)
    for edge in edges:
        axes.axvline(edge / 1000, color="black", ls=":")
    axes.set(ylim=(0, 1), ylabel="Coherence")
    return axes
