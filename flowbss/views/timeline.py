"""Who spoke when, as bars to click and hear."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from ..signals import Real
from ..signals.turns import Turn
from . import web
from .forks import gathered
from .web import SPEECH_RATE

EMBEDDED = 180.0  # seconds of turns in one page: about 1.5 MB
OPENING = 3.0  # seconds of a turn, where not all fit whole: enough to know the voice
MARGIN = 0.1  # seconds heard on each side of a turn
TICK = 5  # seconds between the marks of the time axis, up to MOST_TICKS of them
MOST_TICKS = 720


def openings(turns: Sequence[Turn], read: Callable[[int, int], Real], rate: int) -> dict[Turn, Real]:
    """The sound that a page holds: all turns if they fit, or else the start of each talker's longest.

    `read(first, last)` gives those samples of all talkers.
    """
    longest, chosen = EMBEDDED, list(turns)
    if sum(turn.end - turn.start + 2 * MARGIN for turn in turns) > EMBEDDED:
        ranked = sorted(turns, key=lambda turn: turn.start - turn.end)
        own = (
            [turn for turn in ranked if turn.talker == talker] for talker in {turn.talker for turn in turns}
        )
        longest, chosen = OPENING, [*filter(None, chain(*zip_longest(*own)))][: int(EMBEDDED / OPENING)]
    sounds = {}
    for turn in chosen:
        start = max(0, turn.start - MARGIN)
        end = min(turn.end + MARGIN, start + longest)
        sounds[turn] = read(round(start * rate), round(end * rate))[turn.talker].copy()
    return {turn: sound for turn, sound in sounds.items() if len(sound)}


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def timeline(turns: Sequence[Turn], sounds: Mapping[Turn, Real], record: Mapping[str, Any]) -> dict[str, Any]:
    """What `timeline.html` takes."""
    rate = record["input"]["rate"]
    seconds = record["input"]["samples"] / rate
    peak = max((float(np.abs(sound).max()) for sound in sounds.values()), default=0)

    def address(sound: Real) -> str:
        return web.sound(web.resampled(sound, rate, SPEECH_RATE), SPEECH_RATE, peak)

    addresses = dict(
        zip(sounds, gathered([partial(address, sound) for sound in sounds.values()]), strict=True)
    )

    def bar(turn: Turn) -> dict[str, Any]:
        sound = sounds.get(turn, np.zeros(0))
        return {
            "start": turn.start,
            "end": turn.end,
            "label": f"Talker {turn.talker + 1}, {clock(turn.start)} to {clock(turn.end)}",
            "sound": addresses.get(turn, ""),
            "begins": max(0, turn.start - MARGIN),
            "whole": len(sound) + 2 >= (turn.end - turn.start) * rate,
        }

    rows = []
    for talker, file in enumerate(record["sources"]):
        own = [turn for turn in turns if turn.talker == talker]
        spoken = clock(max(1, round(sum(turn.end - turn.start for turn in own))) if own else 0)
        rows.append({"file": file, "spoken": spoken, "bars": list(map(bar, own))})
    step = TICK * int(np.ceil(seconds / TICK / MOST_TICKS))
    return {
        "rows": rows,
        "gain": web.gain(peak) if sounds else 1,
        "length": clock(seconds),
        "ticks": [(at, clock(at)) for at in range(0, int(np.ceil(seconds - step / 2)), step)],
        "partial": not all(bar["whole"] for row in rows for bar in row["bars"]),
    }
