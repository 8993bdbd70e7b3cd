"""How far the turns that were found are from the true ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .turns import Turn


def diarization_error(
    truth: Sequence[Turn], found: Sequence[Turn], together: bool = False
) -> dict[str, float]:
    """Missed, false and confused speech, and their sum, as parts of all true speech.

    Where R talkers speak and H are found, C of them rightly, max(R - H, 0) are missed, max(H - R, 0) are false
    and min(R, H) - C are confused. Talkers are paired with outputs for the longest time in common. Overlaps
    count, and the ends of turns are not excused by a collar. Talkers who are kept `together` count as one.
    """
    from scipy.optimize import linear_sum_assignment

    truth = [turn._replace(talker=0) for turn in truth] if together else truth
    edges = np.unique([time for turn in (*truth, *found) for time in (turn.start, turn.end)])
    seconds, real, heard = np.diff(edges), _speaking(truth, edges), _speaking(found, edges)
    common = real * seconds @ heard.T
    right = common[linear_sum_assignment(common, maximize=True)].sum()
    r, h = real.sum(axis=0), heard.sum(axis=0)
    wrong = {
        "missed": np.maximum(r - h, 0) @ seconds,
        "false": np.maximum(h - r, 0) @ seconds,
        "confused": max(np.minimum(r, h) @ seconds - right, 0),
    }
    parts = {name: float(time / (r @ seconds)) for name, time in wrong.items()}
    return {"error": sum(parts.values()), **parts}


def _speaking(turns: Sequence[Turn], edges: NDArray[np.float64]) -> NDArray[np.bool_]:
    """(talker, stretch between two edges)"""
    speaking = np.zeros((max((turn.talker for turn in turns), default=-1) + 1, len(edges) - 1), bool)
    for talker, start, end in turns:
        speaking[talker, edges.searchsorted(start) : edges.searchsorted(end)] = True
    return speaking
