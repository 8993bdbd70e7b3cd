"""Mending each channel by itself: wraps, a moving offset, and bursts. Files and streams share `find_glitches`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..audio.recording import Recording, Samples
from ..cores import side_by_side
from .baseline import find_wander, levelled, usual_offset
from .bursts import find_bursts
from .cells import Cells, Fault, Speech, ramps
from .survey import LARGEST, not_audio
from .windows import Window, changed, windows
from .wraps import unwrapped


@dataclass(frozen=True, eq=False)
class Mended:
    """`cells` are those of the whole recording if it was one window and is unchanged, to save measuring again."""

    recording: Recording
    faults: list[Fault]
    speech: Speech
    cells: Cells | None = None


def find_glitches(
    x: Samples, rate: int, speech: Speech, level: bool = False, settled: int = 0, full: float = 0
) -> tuple[Samples, list[Fault]]:
    """The faults of `x`, and `x` unwrapped and, with `level`, rid of its offset. The rest is to be `silenced`."""
    x, wraps = unwrapped(x, cells := Cells.of(x, rate), speech.power, settled, full)
    x, jumps = levelled(x, rate, speech.power) if level else (x, [])
    bursts = find_bursts(Cells.of(x, rate) if wraps or level else cells, speech.rough)
    return x, wraps + jumps + [burst for burst in bursts if not any(map(burst.touches, jumps))]


def silenced(x: Samples, rate: int, faults: list[Fault], together: bool = False) -> Samples:
    """Each fault faded to its channel's offset. `together` fades all channels, which keeps the spatial cue."""
    if not (faults := [fault for fault in faults if fault.kind != "wrap"]):
        return x
    x, cells = x.copy(), Cells.of(x, rate)
    for channel, offset in enumerate(np.median(cells.mean, axis=1)):
        if own := [fault for fault in faults if together or fault.channel == channel]:
            x[:, channel] = offset + (1 - ramps(own, 0, len(x), cells.size // 2)) * (x[:, channel] - offset)
    return x


def mend_glitches(recording: Recording, bursts: bool = True) -> Mended:
    """A first pass finds the level of speech and looks for signs. Without any, the recording comes back as it is."""
    speech = Speech(*np.zeros((2, recording.channels, 1)))
    offset, suspect, wander = None, False, dict[int, Fault]()
    for window, cells, heard, wraps in side_by_side(partial(_measured, recording), windows(recording)):
        speech = heard.louder(speech)
        offset = usual_offset(cells) if offset is None else offset
        for fault in find_wander(cells, speech.power, offset):
            wander.setdefault(fault.channel, fault.moved(window.first))
        suspect = suspect or bool(wraps or find_bursts(cells, speech.rough))
    if not (suspect or wander):
        return Mended(recording, [], speech, None if window.first else cells)
    # Faults are judged again against the speech of the whole recording, which a quiet start does not show.
    faults, level = list(wander.values()), bool(wander)
    usual = speech if bursts else replace(speech, rough=speech.rough + np.inf)
    for own in side_by_side(partial(_faults_in, recording.rate, usual, level), windows(recording)):
        faults += own
    mended = changed(recording, partial(_mend, recording.rate, usual, level))
    return Mended(mended if faults else recording, faults, speech)


def _measured(recording: Recording, window: Window) -> tuple[Window, Cells, Speech, list[Fault]]:
    """The cells and the level of speech once the wraps are undone, and those wraps."""
    cells = Cells.of(window.samples, recording.rate)
    if not (abs(cells.mean).max() <= LARGEST and cells.power.max() <= LARGEST**2):
        raise not_audio(recording, window.samples, window.first)
    heard = Speech.of(cells)
    x, wraps = unwrapped(window.samples, cells, heard.power)
    if wraps:
        heard = Speech.of(cells := Cells.of(x, recording.rate))
    return window, cells, heard, wraps


def _faults_in(rate: int, speech: Speech, level: bool, window: Window) -> list[Fault]:
    faults, core = find_glitches(window.samples, rate, speech, level)[1], window.core
    return [fault.moved(window.first) for fault in faults if core.start <= max(fault.start, 0) < core.stop]


def _mend(rate: int, speech: Speech, level: bool, window: Window) -> Samples:
    x, faults = find_glitches(window.samples, rate, speech, level)
    return silenced(x, rate, faults)
