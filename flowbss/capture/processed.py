"""Whether a channel is a microphone's sound again, under automatic gain.

Lateness shows nothing, since a microphone may be late. Nor does a changing level, since near or directional
microphones favour one talker and then another. But a processed output is one fixed filter of the microphone,
times a gain that is alike at all frequencies, and falls while the output is loud and rises while it is soft.
"""

import numpy as np

from ..audio.recording import Samples
from .cells import Floats
from .lowband import RATE, TINY, Evidence, aligned_spectra
from .spectra import Spectra

FRAME = 0.064  # seconds
EARLIEST = -0.002 * RATE  # no output is ahead of a microphone by more than sound takes to cross a device
ACTIVE = 1e-2  # power, relative to the microphone's loud frames
STEP = round(0.32 / (FRAME / 2))  # the frames of 0.32 s, in which a slow control moves too
FEWEST = 3 * STEP  # frames of speech
LOWER = 18  # bins: those up to 380 Hz hold about half the power of speech
MOVING = 0.3  # dB in a step, more than a gain wavers between close microphones
CHANCE = 5  # over the root of the count of moves: a correlation that overlapping steps do not reach

# The least that each grade takes of: the share of a frame that the filtered microphone explains, at low and
# at high gains; how much more the two halves of the band move together than apart; and the rank correlation
# of the gain's falls with the output's level.
GRADES = {Evidence.CERTAIN: (0.93, 2.0, 0.65), Evidence.LIKELY: (0.75, 1.4, 0.45)}


def processed(microphone: Samples, suspect: Samples, lag: int) -> Evidence:
    """The evidence that `suspect`, which comes `lag` samples later, was made from `microphone`."""
    if lag < EARLIEST:
        return Evidence.NONE
    heard, made = aligned_spectra(microphone, suspect, lag, FRAME)
    power, output = _power(heard), _power(made)
    active = (power > ACTIVE * np.quantile(power, 0.9)) & (output > 0)
    steps = active[STEP:] & active[:-STEP]
    if steps.sum() < FEWEST:
        return Evidence.NONE

    one, other = (x[active] / np.sqrt(_power(x[active]))[:, None] for x in (heard, made))
    expected = heard * np.vecdot(one.T, other.T) / (_power(one.T) + TINY)
    gain = _gain(expected, made)
    explained = 10 ** (gain / 10) * _power(expected) / (output + TINY)
    low, *_, high = np.array_split(np.flatnonzero(active)[gain[active].argsort()], 4)
    same = min(np.median(explained[low]), np.median(explained[high]))

    halves = (_gain(expected[:, band], made[:, band]) for band in (slice(LOWER), slice(LOWER, None)))
    falls, lower, upper = ((each[:-STEP] - each[STEP:])[steps] for each in (gain, *halves))
    alike = np.median(abs(lower + upper)) / (np.median(abs(lower - upper)) + 1e-9)
    level = np.convolve(output, np.ones(STEP), "valid")[1:][steps]
    regulated = np.corrcoef(falls.argsort().argsort(), level.argsort().argsort())[0, 1]
    if np.median(abs(falls)) < MOVING or regulated < CHANCE / np.sqrt(len(falls)):
        return Evidence.NONE
    reached = (grade for grade, least in GRADES.items() if np.greater((same, alike, regulated), least).all())
    return next(reached, Evidence.NONE)


def _power(spectra: Spectra) -> Floats:
    return np.asarray(np.vecdot(spectra, spectra).real)


def _gain(expected: Spectra, found: Spectra) -> Floats:
    """The gain in dB that fits each frame best."""
    return np.asarray(20 * np.log10(abs(np.vecdot(expected, found)) / (_power(expected) + TINY) + TINY))
