"""Who spoke when, for sound that no graph gave turns for, and as an RTTM file."""

import math
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from pathlib import PurePath

from ..node import StateNode
from ..registry import node_type
from ..signals import Audio, Context, Real, Turn

RTTM = "talkers.rttm"
JOINERS = "\u200c\u200d"  # part of a word's spelling in Persian and in Indic scripts


class Levels:
    """The `turns` node, fed with blocks (talker, sample) of any size."""

    def __init__(self, rate: int, talkers: int) -> None:
        node = node_type("turns")()
        assert isinstance(node, StateNode)
        self._node, self._state, self._context = node, node.start(), Context(rate, talkers)

    def add(self, block: Real) -> None:
        self._node.fold(self._state, Audio(self._context, block, (0,) * len(block), final=False))

    def turns(self) -> list[Turn]:
        return list(self._node.learn(self._state).turns)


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
