"""Who spoke when, from the levels of the outputs, and as an RTTM file.

An output speaks where it stands above its own noise, and above what the loudest output leaks into it.
Both margins allow for how far the rest swings. In a crowd that never pauses, a talker cannot stand so far above the
rest, and need not: the sum of n voices swings by about 1/sqrt(n) as many decibels as one.
"""

import math
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from ..signals import Real
from ..signals.turns import Turn

RTTM = "talkers.rttm"
JOINERS = "\u200c\u200d"  # part of a word's spelling in Persian and in Indic scripts
CELL = 0.04  # seconds: a level is the mean power of so much sound
SECTION = 60.0  # seconds over which noise and leakage are taken to stay the same
QUIET = 0.1  # of the time: even a fluent talker pauses for so much, which shows their noise
ABOVE_NOISE = 10 ** (8 / 10)  # steady noise does not swing so far from one cell to the next
LOUD = 0.98  # the quantile that is an output's full level, so that a slammed door does not set it
RANGE = 10 ** (-37 / 10)  # of the full level: anything fainter is a breath or an echo
RINGING = 10 ** (
    -1.5 * np.arange(1, 7) / 10
)  # leakage is mostly echo, so it outlasts its cause by some cells
UNDISTURBED = 0.25  # of the time that one talker is loudest, another is taken to be silent
ABOVE_LEAKAGE = 10 ** (12 / 10)  # leakage swings by about so much from one speech sound to another
MOST_LEAKAGE = 10 ** (-6 / 10)  # an output so near the loudest speaks, whatever was measured
PAUSE = 0.5  # seconds: a shorter silence does not end a turn
SHORTEST = 0.15  # seconds: less than a syllable, under a louder talker, is a burst of leakage


class Levels:
    """The power of each output in each cell, gathered from blocks of any size.

    The power of its slope is kept too, in which speech stands above even a louder hum or rumble.
    """

    def __init__(self, rate: int, talkers: int) -> None:
        self.rate, self.cell = rate, round(CELL * rate)
        self._rest, self._powers = np.zeros((talkers, 0), np.float32), bytearray()

    def add(self, block: Real) -> None:
        """Append (talker, sample)."""
        sound = np.concatenate([self._rest, block], axis=1) if self._rest.size else block
        whole = sound.shape[1] // self.cell
        cells = sound[:, : whole * self.cell].reshape(len(sound), whole, self.cell)
        power, lagged = np.vecdot(cells, cells), np.vecdot(cells[..., 1:], cells[..., :-1])
        slope = 2 * (power - lagged) - cells[..., 0] ** 2 - cells[..., -1] ** 2
        self._powers += np.array([power, slope], float).T.tobytes()
        self._rest = sound[:, whole * self.cell :].copy()

    def turns(self) -> list[Turn]:
        """In order of their starts."""
        powers = np.frombuffer(bytes(self._powers)).reshape(-1, len(self._rest), 2).T.copy()
        if not powers.size:
            return []
        step = self.cell / self.rate
        sections = np.array_split(powers, max(1, round(powers.shape[-1] * step / SECTION)), axis=-1)
        faintest = RANGE * _quantile(powers, LOUD)
        speaks = np.concatenate([_speaking(section, faintest, step) for section in sections], axis=1)
        loudest = np.where(speaks, powers[0], 0).argmax(axis=0)
        loudest[~speaks.any(axis=0)] = -1
        turns = (
            Turn(talker, first * self.cell / self.rate, last * self.cell / self.rate)
            for talker, cells in enumerate(speaks)
            for first, last in _runs(cells, PAUSE / step)
            if (last - first) * step >= SHORTEST or (loudest[first:last] == talker).any()
        )
        return sorted(turns, key=lambda turn: (turn.start, turn.talker))


def _speaking(both: Real, faintest: Real, step: float) -> NDArray[np.bool_]:
    """(talker, cell), from the powers of the sound and of its slope. The full margins show how large the crowd is."""
    speaks = _standing_out(both, faintest, 1)
    in_turn = np.zeros_like(speaks)
    for talker, cells in enumerate(speaks):
        for first, last in _runs(cells, PAUSE / step):
            in_turn[talker, first:last] = True
    others = _quantile(in_turn.sum(axis=0) - in_turn, QUIET)
    if others.max() <= 1:
        return speaks
    return _standing_out(both, faintest, 1 / np.sqrt(np.maximum(others, 1)))


def _standing_out(both: Real, faintest: Real, swing: Real | float) -> NDArray[np.bool_]:
    """`swing` is the part of each margin's decibels that is asked for."""
    in_sound, in_slope = both > np.maximum(ABOVE_NOISE**swing * _quantile(both, QUIET), faintest)
    audible, powers = in_sound | in_slope, both[0]
    ringing = powers.copy()
    for lag, decay in enumerate(RINGING, 1):
        np.maximum(ringing[:, lag:], decay * powers[:, :-lag], out=ringing[:, lag:])
    loudest, level = ringing.argmax(axis=0), ringing.max(axis=0)
    leakage = np.zeros((len(powers), len(powers)))  # (into, from)
    for talker in range(len(powers)):
        if (leading := (loudest == talker) & audible[talker]).any():
            leakage[:, talker] = _quantile(powers[:, leading] / level[leading], UNDISTURBED)[:, 0]
    np.fill_diagonal(leakage, 0)
    needed = np.minimum(ABOVE_LEAKAGE**swing * leakage, MOST_LEAKAGE)
    return np.asarray(audible & (powers > needed[:, loudest] * level))


def _quantile(rows: Real, share: float) -> Real:
    """As a column. numpy's own takes longer to start than this takes in all."""
    rank = int(share * rows.shape[-1])
    return np.partition(rows, rank)[..., rank, None]


def _runs(cells: NDArray[np.bool_], gap: float) -> Iterable[tuple[int, int]]:
    """Where the cells are true, as ranges that bridge any shorter gap."""
    at = np.flatnonzero(cells)
    breaks = np.flatnonzero(at[1:] - at[:-1] > gap)
    firsts, lasts = [*at[:1].tolist(), *at[breaks + 1].tolist()], [*at[breaks].tolist(), *at[-1:].tolist()]
    return ((first, last + 1) for first, last in zip(firsts, lasts, strict=True))


def within(turns: Iterable[Turn], seconds: float) -> list[Turn]:
    """Cut to a recording of this length. A graph's last frames reach into padding."""
    cut = (Turn(talker, max(start, 0.0), min(end, seconds)) for talker, start, end in turns)
    return [turn for turn in cut if turn.start < turn.end]


def rttm(turns: Iterable[Turn], name: str) -> str:
    """NIST's format, in whole milliseconds. Ends are rounded down, so that none passes the recording's."""
    id, lines = _file_id(name), []
    for talker, start, end in turns:
        first, last = round(1000 * start), math.floor(round(1000 * end, 6))
        if first < last:
            times = f"{first / 1000:.3f} {(last - first) / 1000:.3f}"
            lines.append(f"SPEAKER {id} 1 {times} <NA> <NA> source_{talker + 1} <NA> <NA>\n")
    return "".join(lines)


def _file_id(name: str) -> str:
    """Spaces part the fields, so it keeps only letters with their marks, digits, dots and dashes."""

    def kept(character: str) -> bool:
        return unicodedata.category(character)[0] in "LMN" or character in f"_.-{JOINERS}"

    stem = unicodedata.normalize("NFC", PurePath(name).stem)
    return "".join("".join(run) if keep else "_" for keep, run in groupby(stem, kept)) or "recording"
