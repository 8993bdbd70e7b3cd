"""Integer wrap-around: a sample past full scale that came back at the other end.

Nothing was lost, so the cure is exact. The true sample is x + 2kF, for the full scale F and a small whole k. Speech
is predictable, so the right k are those that leave a linear predictor least surprised. The predictor and the k
are found in turn, from a few starts, a short stretch at a time. A very loud hiss cannot be predicted. Its stretch is
reported as a tangle, to be silenced and filled like a burst.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..audio.recording import Samples
from ..kernels import kernel
from .cells import Cells, Fault, Floats, in_cells

DRIVEN = 0.12  # of full scale: the peaks of speech at a lower level do not reach it
ORDER = 12  # of the predictor: a pair of poles for each formant, and some to spare
STRETCH = in_cells(0.012)  # decided at a time. As much before and after is looked at
TURNS = 2  # the most k: peaks of five times full scale
BEAM = 12  # paths that the search keeps
SIZE = 0.02  # the cost of a sample's square beside that of its error: of two smooth paths the smaller wins
CALMER = 1.15  # unwrapping must cut the cost by this much
ROUNDS = 5
SURE = 0.6  # a missed wrap leaves an error near 2, so with none above this the search is over
HOPELESS = 0.37  # with errors this large on average, one sample in a hundred or more gets the wrong turn
APART = in_cells(0.2)  # wraps closer than this are reported as one
RAIL = 0.9999  # of the peak: clipping piles samples up here, where a wrap leaves hardly any
# Where the turns begin: a vowel's prediction-error filter, and those of hisses at a quarter and a half of the rate.
STARTS = ((1, -1.6, 0.7), (1, 0, 0.7), (1, 1.2, 0.5))


def unwrapped(
    x: Samples, cells: Cells, speech: Floats, settled: int = 0, full: float = 0
) -> tuple[Samples, list[Fault]]:
    """`speech` is each channel's power in loud speech. The first `settled` samples are right already.

    Full scale is by default the power of two above the peak.
    """
    peak = max(float(x[settled:].max()), -float(x[settled:].min()))
    full = full or 2.0 ** np.ceil(np.log2(peak or 1))
    faults: list[Fault] = []
    rough = cells.rough > full**2 / cells.size  # enough to hold a leap
    driven = rough.any(axis=1) & (speech[:, 0] > (DRIVEN * full) ** 2)
    for channel in np.flatnonzero(driven).tolist():
        near = np.flatnonzero(rough[channel])[:, None] * cells.size + np.arange(-1, cells.size)
        if abs(np.diff(x[near.clip(0, len(x) - 1), channel].astype(np.float64))).max() <= full:
            continue
        y = x[:, channel] / np.float64(full)
        leaps = np.flatnonzero(abs(np.diff(y)) > 1)
        leaps = leaps[leaps + 1 >= settled]
        if peak > full or np.count_nonzero(abs(y[settled:]) >= RAIL * peak / full) > 2 + len(leaps) / 4:
            continue
        turns, size, doubts = np.zeros(len(y)), STRETCH * cells.size, []
        for start in np.unique(np.concatenate([leaps, leaps + 1]) // size * size).tolist():
            first = max(start - size, 0)
            known = max(start - first, settled - first, ORDER)
            piece = y[first : start + 2 * size].copy()
            piece[:known] += 2 * turns[first : first + known]
            turns[first + known : start + 2 * size] = (found := _turns(piece, known))[known:]
            if (
                len(piece) > max(known + ORDER, 4 * ORDER)
                and _errors(piece + 2 * found)[known - ORDER :][:size].std() > HOPELESS
            ):
                doubts.append(Fault("tangle", channel, start, start + size))
        if turns.any():
            x = x if faults else x.copy()
            x[:, channel] += 2 * full * turns
            at = np.flatnonzero(turns)
            groups = np.split(at, np.flatnonzero(np.diff(at) > APART * cells.size) + 1)
            faults += [Fault("wrap", channel, int(group[0]), int(group[-1]) + 1) for group in groups] + doubts
    return x, faults


def _turns(x: Floats, known: int) -> Floats:
    """k for each sample, at a full scale of 1. The first `known` samples are right already."""
    best = np.zeros(len(x))
    if len(x) <= max(known, 4 * ORDER):
        return best
    plain = _whitener(x)
    least = _cost(x, plain) / CALMER
    for whitener in (
        _whitener(x[: max(known, 3 * ORDER)]),
        plain,
        *(np.pad(s, (0, ORDER - 2)) for s in STARTS),
    ):
        turns = np.zeros(len(x))
        for _ in range(ROUNDS):
            turns, before = _search(x, whitener, known), turns
            whitener = _whitener(x + 2 * turns)
            if np.array_equal(turns, before):
                break
        if (cost := _cost(x + 2 * turns, whitener)) < least:
            best, least = turns, cost
        if abs(_errors(x + 2 * turns)).max() < SURE:
            return turns
    return best


def _whitener(x: Floats) -> Floats:
    """The prediction-error filter of least output."""
    rows = sliding_window_view(x, ORDER + 1)[:, ::-1]
    products = rows.T @ rows
    loading = (1e-3 * products[0, 0] + 1e-12) * np.eye(ORDER)  # keeps a pure tone from making it rash
    return np.concatenate([[1.0], -np.linalg.solve(products[1:, 1:] + loading, products[1:, 0])])


def _errors(x: Floats) -> Floats:
    return np.convolve(x, _whitener(x), "valid")


def _cost(x: Floats, whitener: Floats) -> float:
    error = np.convolve(x, whitener, "valid")
    return float(error @ error + SIZE * (x @ x))


@kernel
def _search(x: Floats, whitener: Floats, known: int) -> Floats:
    """A beam search for the turns of least cost. Each path carries its own last samples, the newest first."""
    options = 2 * TURNS + 1
    past, totals = np.zeros((BEAM, ORDER)), np.full(BEAM, np.inf)
    for lag in range(ORDER):
        past[0, lag] = x[known - 1 - lag]
    totals[0] = 0
    chosen, costs = np.zeros((len(x), BEAM), np.int64), np.empty(BEAM * options)
    for n in range(known, len(x)):
        for path in range(BEAM):
            predicted = 0.0
            for lag in range(ORDER):
                predicted -= whitener[lag + 1] * past[path, lag]
            for option in range(options):
                value = x[n] + 2 * (option - TURNS)
                costs[path * options + option] = totals[path] + (value - predicted) ** 2 + SIZE * value**2
        before = past.copy()
        for path in range(BEAM):
            chosen[n, path] = pick = costs.argmin()
            totals[path], costs[pick] = costs[pick], np.inf
            past[path, 0] = x[n] + 2 * (pick % options - TURNS)
            for lag in range(1, ORDER):
                past[path, lag] = before[pick // options, lag - 1]
    turns, path = np.zeros(len(x)), 0
    for n in range(len(x) - 1, known - 1, -1):
        turns[n], path = chosen[n, path] % options - TURNS, chosen[n, path] // options
    return turns
