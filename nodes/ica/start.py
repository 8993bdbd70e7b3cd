"""Where a method that ties the bins together starts."""

from typing import Literal

import numpy as np

import flowbss as fb

from ..linalg.vectors import unit

Start = Literal["channels", "microphones"]
ABOUT = (
    "On whitened spectra, what the outputs are at first. Principal components change places from bin to bin, "
    "so a method that ties the bins together does better from the first microphones."
)


def first_outputs(spectra: fb.Spectra, start: Start) -> fb.Complex:
    """(bin, output, frame): the channels, or what the first microphones hear of them."""
    if start == "microphones" and isinstance(spectra, fb.Subspace):
        return np.asarray(_to_microphones(spectra).astype(np.complex64) @ spectra.data)
    return spectra.data


def first_matrices(spectra: fb.Spectra, start: Start) -> fb.Complex:
    """(bin, output, channel): those that give the first outputs, with rows of unit norm."""
    bins, channels, _ = spectra.data.shape
    if start == "microphones" and isinstance(spectra, fb.Subspace):
        return np.ascontiguousarray(unit(_to_microphones(spectra)), np.complex128)
    w = np.zeros((bins, channels, channels), np.complex128)
    for channel in range(channels):
        w[:, channel, channel] = 1
    return w


def from_channels(w: fb.Complex, spectra: fb.Spectra, start: Start) -> fb.Complex:
    """Matrices that were learned on the first outputs, as they act on `spectra`."""
    if start == "microphones" and isinstance(spectra, fb.Subspace):
        return np.asarray(w @ _to_microphones(spectra))
    return w


def start_cost(out: fb.Shape, start: Start) -> fb.Ops:
    if start == "channels" or "whitened" not in out.facts:
        return fb.Ops()
    return out.bins * fb.ops.matmul(out.outputs, out.outputs, out.frames + out.outputs)


def _to_microphones(spectra: fb.Subspace) -> fb.Complex:
    return spectra.colouring[:, : spectra.data.shape[1]]
