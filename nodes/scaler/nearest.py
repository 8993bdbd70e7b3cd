"""Which microphone is a talker's own."""

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared

BAND = (150, 800)  # Hz: a head casts little shadow here, so only distance makes a difference
MARGIN = 12.0  # dB: a dummy head gives less, and microphones on two chests far more


def own_microphones(demixing: fb.Demixing) -> fb.Indices:
    """For each output the first microphone, unless another hears that talker far better against the others.

    A ratio of talkers at one microphone does not depend on its gain, so a loud microphone wins nothing.
    """
    band = slice(*np.searchsorted(demixing.grid.hertz, BAND))
    return clearest(squared(demixing.mixing[band]) * (demixing.power * demixing.valid)[band, None])


def clearest(heard: fb.Real) -> fb.Indices:
    """The same, from the powers (bin, microphone, talker) in the band."""
    if not len(heard):
        return np.zeros(heard.shape[2], np.intp)
    others = heard.sum(axis=2, keepdims=True) - heard
    clarity = np.sort(heard / (others + 1e-100), axis=0)[len(heard) // 2]
    best = clarity.argmax(axis=0)
    return np.where(clarity.max(axis=0) > 10 ** (MARGIN / 10) * clarity[0], best, 0)


def own_microphones_cost(demixing: fb.Shape) -> fb.Ops:
    low = demixing.bins * (BAND[1] - BAND[0]) * demixing.fft / (demixing.rate * demixing.band)
    each = low * fb.Ops(mul=3, add=4, div=1) + fb.ops.sort(fb.maximum(low, 1)) + fb.Ops(other=2)
    return demixing.outputs * (demixing.microphones * each + fb.Ops(mul=demixing.bins))
