"""Mending each channel by itself: wraps, a moving offset, and bursts. Files and streams share `find_glitches`."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..audio.recording import Recording, Samples
from .baseline import find_wander, levelled, usual_offset
from .bursts import find_bursts
from .cells import Cells, Fault, Speech, ramps
from .survey import LARGEST, not_audio
from .windows import Window, changed, windows
from .wraps import unwrapped


def find_glitches(
    x: Samples, rate: int, speech: Speech, level: bool = False, settled: int = 0, full: float = 0
) -> tuple[Samples, list[Fault]]:
    """The faults of `x`, and `x` unwrapped and, with `level`, rid of its offset. The rest is to be `silenced`."""
    x, wraps = unwrapped(x, Cells.of(x, rate), speech.power, settled, full)
    x, jumps = levelled(x, rate, speech.power) if level else (x, [])
    bursts = find_bursts(Cells.of(x, rate), speech.rough)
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


def mend_glitches(recording: Recording, bursts: bool = True) -> tuple[Recording, list[Fault], Speech]:
    """The mended recording, its faults, and its level of speech. One without faults comes back as it is."""
    speech, suspect, wander = _screen(recording)
    if not (suspect or wander):
        return recording, [], speech
    # Faults are judged again against the speech of the whole recording, which a quiet start does not show.
    faults, level = list(wander), bool(wander)
    usual = speech if bursts else replace(speech, rough=speech.rough + np.inf)
    for window in windows(recording):
        for fault in find_glitches(window.samples, recording.rate, usual, level)[1]:
            if window.core.start <= max(fault.start, 0) < window.core.stop:
                faults.append(fault.moved(window.first))
    mended = changed(recording, partial(_mend, recording.rate, usual, level))
    return mended if faults else recording, faults, speech


def _screen(recording: Recording) -> tuple[Speech, bool, list[Fault]]:
    """The level of speech, whether there may be wraps or bursts, and where each channel's offset first moves."""
    speech = Speech(*np.zeros((2, recording.channels, 1)))
    usual, suspect, wander = None, False, dict[int, Fault]()
    for window in windows(recording):
        cells = Cells.of(window.samples, recording.rate)
        if not (abs(cells.mean).max() <= LARGEST and cells.power.max() <= LARGEST**2):
            raise not_audio(recording, window.samples, window.first)
        x, wraps = unwrapped(window.samples, cells, Speech.of(cells).power)
        cells = Cells.of(x, recording.rate) if wraps else cells
        speech = Speech.of(cells).louder(speech)
        usual = usual_offset(cells) if usual is None else usual
        for fault in find_wander(cells, speech.power, usual):
            wander.setdefault(fault.channel, fault.moved(window.first))
        suspect = suspect or bool(wraps or find_bursts(cells, speech.rough))
    return speech, suspect, list(wander.values())


def _mend(rate: int, speech: Speech, level: bool, window: Window) -> Samples:
    x, faults = find_glitches(window.samples, rate, speech, level)
    return silenced(x, rate, faults)
