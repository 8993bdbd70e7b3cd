import math
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.vad import SPEECH_BAND
from .frames import UNKNOWN, Labels, Stored

PROBES = 64  # bins
PLAIN = 12.0  # dB: a wider margin is no surer
HOLD_RELEASE = 40.0  # dB a second: an output's peak is held against its echoes, which an RT60 under 1.5 s lets fall faster
SETTLED = 2.0  # seconds: a talker heard for this long is not given up when one pass misses them
FEWEST, REMEMBERED = 20, 40  # passes: the fewest that make an order usual, and how many are counted
USUAL = 0.8  # of them must have needed the same order
KNOWN = 0.05  # of the stored frames: a talker with fewer sure ones may be only another's echoes
PATIENCE = 1.5  # times the store: by then a passing voice has left it
TAKEN = 0.7  # of the margin that a silent talker had: with less between the outputs now, theirs is not silent


@dataclass
class Memory:
    orders: fb.Indices  # (pass, output): those that the last passes needed, the newest first
    passes: int = 0  # how many of those there are
    talkers: int = 0
    heard: int = 0  # frames since that number last changed, until it is settled
    waited: int = 0  # frames for which filters that merge two talkers have been refused


class Tracked(NamedTuple):
    separator: fb.Separator | None
    labels: Labels


class Tracker(fb.StateNode):
    """Permutation alignment between blocks: it keeps each talker in their output from one pass to the next.

    It labels each stored frame with the output that dominates it, and the store remembers the labels. New filters are
    permuted to agree with them best. Filters that have lost a talker are not taken at all. In a file, nor are filters
    that put two known talkers in one output to make room for a further voice, unless it stays.
    """

    type = "tracker"
    equation = r"\pi = \arg\max_\pi \sum_l (L - l) \, [\pi(c_{new}(l)) = c_{old}(l)]"
    passes_on = "separator"

    talkers: int = Field(2, ge=1, le=256, description="The stream's outputs. Any with no talker are silent.")
    margin: float = Field(3.5, gt=0, le=PLAIN, description="dB by which an output must lead to own a frame.")
    live: bool = Field(
        True, description="Whoever spoke first has been heard in the first output, and stays there."
    )
    steady: bool = Field(
        False, description="Keep the order that most recent passes needed, if a graph numbers by direction."
    )

    def start(self) -> Memory:
        return Memory(np.zeros((REMEMBERED, self.talkers), np.intp))

    def learn(
        self,
        state: Memory,
        separator: Annotated[fb.Separator, fb.Port(needs=("aligned", "scaled"))],
        spectra: Stored,
        last: fb.Separator | None = None,
    ) -> Tracked:
        if isinstance(separator, fb.Matrices) and not np.isfinite(separator.matrices).all():
            raise fb.FlowbssError("the new filters are not finite.", "Check the graph's parameters.")
        talkers = min(separator.talkers, self.talkers)
        settled = math.ceil(SETTLED * spectra.grid.context.rate / spectra.grid.hop)
        if last and talkers < state.talkers and state.heard >= settled:
            return Tracked(None, who_speaks(last, spectra, self.margin))
        now = who_speaks(separator, spectra, self.margin)
        before = np.zeros_like(now.talkers) if self.live and not last else spectra.sure
        order = continuing_order(before, now.talkers, self.talkers, len(separator.references))
        order = usual_order(state, order) if self.steady else order
        places = (now.talkers[:, None] == order) & (order >= 0)
        now = replace(now, talkers=np.where(places.any(axis=1), places.argmax(axis=1), UNKNOWN))
        if not self.live and state.waited < PATIENCE * len(before) and merges(before, now.talkers):
            state.waited += spectra.fresh
            return Tracked(None, replace(now, talkers=np.full_like(before, UNKNOWN)))
        state.heard = min(settled, spectra.fresh + (state.heard if talkers == state.talkers else 0))
        state.talkers, state.waited, pair = talkers, 0, not self.live and self.talkers == 2
        return Tracked(separator.reordered(order), without_departed(now, spectra.fresh) if pair else now)

    def resumed_order(self, before: fb.Real, now: fb.Real) -> fb.Indices:
        """Which output of `now` continues each of `before`, both (sample, output), after a change of microphones.

        They are paired by the peak of their cross-correlation, since another microphone hears a talker later.
        """
        old, new = np.fft.rfft(before, axis=0), np.fft.rfft(now, axis=0)
        peaks = abs(np.fft.irfft(old[:, :, None] * new[:, None].conj(), axis=0)).max(axis=0)
        return fb.assign(-peaks.astype(float))

    def plan(self, separator: fb.Shape, spectra: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        speech = (SPEECH_BAND[1] - SPEECH_BAND[0]) * spectra.fft / spectra.rate
        probes = fb.minimum(PROBES, separator.bins, spectra.bins, speech)
        return separator.but(outputs=self.talkers), spectra.but(probes=probes)

    def finds(self) -> tuple[str, ...]:
        return ("probes",)

    def cost(self, separator: fb.Shape, spectra: fb.Shape, labels: fb.Shape) -> fb.Ops:
        n, frames = separator.outputs, spectra.frames
        outputs = labels.probes * fb.ops.matmul(n, spectra.channels, frames)
        if "filter" in separator.extras:  # no matrices, so it separates the whole store to hear it
            rule = separator.extras["rule"] + fb.Ops(mul=2 * n) if "rule" in separator.extras else fb.Ops()
            outputs = frames * (separator.extras["filter"] + spectra.bins * rule)
        shares = labels.probes * (n * frames * fb.Ops(mul=3, add=1) + fb.Ops(div=1))
        return (outputs + shares).run_as("loop") + n * frames * fb.Ops(add=3, other=4, div=1)

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return (REMEMBERED + 2 * spectra.frames) * self.talkers


def who_speaks(separator: fb.Separator, spectra: Stored, margin: float) -> Labels:
    """A talker's echoes count as theirs, whichever output they reach."""
    grid, frames = separator.grid, spectra.data.shape[2]
    low, high = (hertz * grid.size / grid.context.rate for hertz in SPEECH_BAND)
    speech = grid.bins[(grid.bins >= math.ceil(low)) & (grid.bins <= int(high + 1e-9))]
    speech = speech[np.isin(speech, spectra.grid.bins)]
    if not len(speech):
        return Labels(np.full(frames, UNKNOWN), np.zeros(frames), spectra.serial)
    count = min(PROBES, len(speech))
    levels = np.log10(separator.shares(spectra, speech[np.arange(count) * len(speech) // count]) + 1e-30)
    release = HOLD_RELEASE / 10 * grid.hop / grid.context.rate
    traces = np.maximum.accumulate(levels + np.arange(frames) * release, axis=1)
    ranked = np.sort(traces, axis=0)
    margins = np.minimum(10 * (ranked[-1] - ranked[-2]), PLAIN) if len(ranked) > 1 else np.full(frames, PLAIN)
    return Labels(np.where(margins >= margin, traces.argmax(axis=0), UNKNOWN), margins, spectra.serial, count)


def continuing_order(before: fb.Indices, now: fb.Indices, outputs: int, found: int) -> fb.Indices:
    """For each of the stream's outputs, which of the `found` new ones holds its talker, or -1.

    Older frames weigh more: a talker who has only just begun was still mixed into another's output.
    """
    votes = np.zeros((outputs, found))
    for t in range(len(before)):
        if before[t] != UNKNOWN and now[t] != UNKNOWN:
            votes[before[t], now[t]] += len(before) - t
    # Where nothing is known, the graph's own order stands, from the first output on.
    votes = votes + (np.eye(outputs, found) - np.arange(outputs)[:, None] / outputs**2) / (2 * outputs)
    order = fb.assign(-votes)
    return np.where(order < found, order, -1)


def merges(before: fb.Indices, now: fb.Indices) -> bool:
    """Whether most of one known talker's frames are now in the output of another."""
    known = [talker for talker in set(before.tolist()) - {UNKNOWN} if np.mean(before == talker) >= KNOWN]
    return any(np.mean(now[before == one] == other) > 0.5 for one, other in permutations(known, 2))


def without_departed(labels: Labels, fresh: int) -> Labels:
    """Of two outputs, one that never leads and yet is not silent holds a new voice, in the place of its talker.

    That talker's frames lose their margins, and with them their place in the store.
    """
    margins = labels.margins.copy()
    for talker in (0, 1):
        own = labels.talkers == talker
        silent = own.any() and np.mean(own[-fresh:]) < KNOWN
        if silent and np.median(labels.margins[-fresh:]) < TAKEN * np.median(labels.margins[own]):
            margins[own] = 0
    return replace(labels, margins=margins)


def usual_order(state: Memory, order: fb.Indices) -> fb.Indices:
    """A graph that numbers its outputs by direction outlives a monologue in which the labels have gone wrong."""
    state.orders[1:] = state.orders[:-1]
    state.orders[0], state.passes = order, min(state.passes + 1, REMEMBERED)
    recent = state.orders[: state.passes]
    times = np.array([(recent == past).all(axis=1).sum() for past in recent])
    usual = recent[times.argmax()]
    established = times.max() >= max(FEWEST, USUAL * len(recent))
    return usual.copy() if established and usual.max() <= order.max() else order
