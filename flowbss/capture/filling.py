"""Filling an outage with what the other microphones say this one would have heard.

In each bin the estimate is the Wiener filter r R^-1 u, from the covariances of the times when all were live. A
separator applied to it gives the best linear estimate of each talker from the microphones that remain, so graphs
go on with the same channels, the same reference and the same order of talkers.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from ..audio.recording import Recording, Samples
from .cells import Fault, Floats, cell_size, ramps
from .spectra import hann, stft
from .windows import Window, changed, windows

HELPERS = 6  # microphones that stand in for one: more add little
FRAME = 0.128  # seconds: the length of the filters
LOADING = 1e-6  # of a bin's power
OVERLAP = 0.1  # a helper may itself be out for this share of an outage
BRIEF = 0.1  # seconds: one microphone can stand in for this long, but it cannot tell talkers apart

Group = tuple[int, ...]  # the channel that is out, and then its helpers


def fill_outages(
    recording: Recording, outages: list[Fault], live: list[int], offset: Floats, glitched: set[int]
) -> tuple[Recording, list[Fault], list[Fault]]:
    """The filled recording, the outages that are worth a note, and where one microphone is left for long.

    Silencing a glitch makes a brief outage, so those of the `glitched` channels are no news.
    """
    if not outages:
        return recording, [], []
    brief = BRIEF * recording.rate
    groups, alone = _helpers(outages, live, brief)
    if groups:
        filters = _learn(recording, list(groups), outages)
        recording = changed(recording, partial(_fill, groups, filters, offset, cell_size(recording.rate)))
    filled = {each.channel for parts in groups.values() for each in parts if each.length > brief}
    news = [o for o in outages if (o.channel in filled if o.length > brief else o.channel not in glitched)]
    return recording, news, alone


def _helpers(
    outages: list[Fault], live: list[int], brief: float
) -> tuple[dict[Group, list[Fault]], list[Fault]]:
    """Who stands in for each part of each outage, and the parts in which one microphone is left for long."""
    edges = np.unique([edge for each in outages if each.length > brief for edge in (each.start, each.stop)])
    channel, start, stop = np.array([(each.channel, each.start, each.stop) for each in outages]).T
    groups: dict[Group, list[Fault]] = defaultdict(list)
    alone: dict[Fault, None] = {}
    for outage in outages:
        # Who is live changes wherever another lasting outage begins or ends.
        cuts = [outage.start, *edges[(edges > outage.start) & (edges < outage.stop)].tolist(), outage.stop]
        for first, last in pairwise(cuts):
            shared = np.bincount(channel, (stop.clip(first, last) - start.clip(first, last)), max(live) + 1)
            able = [each for each in live if shared[each] <= OVERLAP * (last - first)]
            able.sort(
                key=lambda each: abs(each - outage.channel)
            )  # neighbours by number usually are in space
            if len(able) == 1 and last - first > brief:
                alone[Fault("alone", able[0], first, last)] = None
            elif able:
                groups[outage.channel, *able[:HELPERS]].append(replace(outage, start=first, stop=last))
    return groups, list(alone)


def _learn(recording: Recording, groups: list[Group], outages: list[Fault]) -> list[Floats]:
    """Each group's filters (tap, helper), from the frames in which none of its channels is out."""
    size = 2 * round(FRAME * recording.rate / 2)
    covariances = [np.zeros((size // 2 + 1, len(group), len(group)), complex) for group in groups]
    for window in windows(recording):
        starts = np.arange(window.core.start, min(window.core.stop, len(window.samples) - size), size // 2)
        for group, covariance in zip(groups, covariances, strict=True):
            whole, at = np.ones(len(starts), bool), starts + window.first
            for outage in (each for each in outages if each.channel in group):
                whole &= (at >= outage.stop) | (at + size <= outage.start)
            if whole.any():
                x = stft(window.samples[:, group].T.astype(float), size, starts[whole]).transpose(2, 0, 1)
                covariance += x @ x.conj().mT
    return [_wiener(covariance) * hann(size)[:, None] for covariance in covariances]


def _wiener(covariance: Floats) -> Floats:
    """(tap, helper), with no delay at the middle tap."""
    among = covariance[:, 1:, 1:]
    loading = LOADING * np.trace(among, axis1=1, axis2=2).real + 1e-200
    weights = np.linalg.solve(among + loading[:, None, None] * np.eye(among.shape[1]), covariance[:, 1:, :1])
    return np.fft.fftshift(np.fft.irfft(weights[..., 0].conj(), axis=0), axes=0)


def _fill(
    groups: dict[Group, list[Fault]], filters: list[Floats], offset: Floats, cell: int, window: Window
) -> Samples:
    x, y = window.samples, window.samples.copy()
    for ((channel, *others), outages), taps in zip(groups.items(), filters, strict=True):
        for outage in outages:
            # A cell more on each side, since an outage begins and ends within one.
            gap = replace(
                outage, start=outage.start - cell - window.first, stop=outage.stop + cell - window.first
            )
            if gap.stop < 0 or gap.start > len(x):
                continue
            first, last = max(gap.start - len(taps), 0), min(gap.stop + len(taps), len(x))
            size = 1 << (last - first + len(taps)).bit_length()
            heard = np.fft.rfft(x[first:last, others] - offset[others], size, axis=0)
            guess = np.fft.irfft((heard * np.fft.rfft(taps, size, axis=0)).sum(axis=1))[len(taps) // 2 :]
            own = y[first:last, channel]
            own += ramps([gap], first, len(own), cell) * (guess[: len(own)] + offset[channel] - own)
    return y
