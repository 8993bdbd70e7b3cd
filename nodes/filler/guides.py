"""What the tracks nearby say of each talker in a bin: where they are, and when they speak."""

import numpy as np

import flowbss as fb

from ..linalg.vectors import squared, unit
from ..permuter.tracks import Tracks, nearness

TEMPLATE_OCTAVES = 0.6  # over which signatures are averaged: wide, since a talker has one place in all bins
ACTIVITY_OCTAVES = 0.3  # and powers: narrower, since a voice's low and high sounds come at different times
ROUNDS = 3  # of the power method: few, since it starts from the signature with the most say
TINY = 1e-20  # keeps a silent envelope from dividing by zero


def templates(tracks: Tracks) -> fb.Complex:
    """(bin, talker, microphone): the principal direction of a track's confident signatures nearby."""
    hertz, signatures = tracks.grid.hertz, tracks.signatures.transpose(1, 0, 2)
    weight = nearness(hertz, hertz, TEMPLATE_OCTAVES) * tracks.confidence.T[:, None]
    t = np.take_along_axis(signatures, weight.argmax(axis=2)[:, :, None], axis=1)
    for _ in range(ROUNDS):
        t = unit((t @ signatures.conj().transpose(0, 2, 1) * weight) @ signatures)
    return t.transpose(1, 0, 2)


def templates_cost(known: fb.Size, talkers: fb.Size, mics: fb.Size) -> fb.Ops:
    return ROUNDS * talkers * known * (2 * fb.ops.matmul(known, mics, 1) + fb.Ops(mul=2 * known))


def activity(tracks: Tracks, hertz: fb.Real) -> fb.Real:
    """(bin, talker, frame): the power of a track's confident outputs nearby, with a mean of 1."""
    weight = nearness(hertz, tracks.grid.hertz, ACTIVITY_OCTAVES) * tracks.confidence.T[:, None]
    v = (weight @ squared(tracks.separated).transpose(1, 0, 2)).transpose(1, 0, 2)
    return np.ascontiguousarray(v * (1 / (v.mean(axis=2, keepdims=True) + TINY)))


def activity_cost(known: fb.Size, talkers: fb.Size, frames: fb.Size) -> fb.Ops:
    """Of one bin."""
    return talkers * (fb.ops.matmul(1, known, frames, real=True) + frames * fb.Ops(1, 1))


def nearest_tracked(tracks: Tracks, hertz: fb.Real) -> fb.Indices:
    """For each frequency, the nearest of the tracks' bins."""
    known = tracks.grid.hertz
    return np.searchsorted((known[1:] + known[:-1]) / 2, hertz)


def expected_columns(tracks: Tracks, t: fb.Complex, nearest: fb.Indices, whitening: fb.Complex) -> fb.Complex:
    """(bin, talker, channel): the nearest template as a mixing column of the whitened spectra, V R^1/2 t."""
    columns = whitening @ (tracks.root @ t.transpose(0, 2, 1))[nearest]
    return unit(columns.transpose(0, 2, 1)).astype(np.complex64)


def likeness(tracks: Tracks, t: fb.Complex, nearest: fb.Indices, mixing: fb.Complex) -> fb.Real:
    """(bin, talker, component): how like the nearest template each mixing column is, from 0 to 1."""
    whiten = np.linalg.inv(tracks.root[: nearest[-1] + 1])[nearest]
    signatures = unit((whiten @ mixing).transpose(0, 2, 1))
    return squared(t[nearest].conj() @ signatures.transpose(0, 2, 1))
