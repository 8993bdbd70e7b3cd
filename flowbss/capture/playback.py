"""Whether a channel is what a loudspeaker in the room was given to play.

A microphone hears such a reference, but the reference hears nothing of the room. Levels cannot show that,
since a lavalier hears other talkers very faintly too. Phases can: take the cells of the spectrogram in which
the microphone holds a foreign voice, far above any echo of the suspect. There a lavalier still keeps a steady
phase to the microphone in each bin, and a reference keeps none.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..audio.recording import Samples
from .cells import Floats
from .lowband import RATE, TINY, Evidence, aligned_spectra
from .spectra import Spectra

Mask = NDArray[np.bool_]

FRAME = 0.128  # seconds, which holds much of a room's response
LEAD, LONG_LEAD = 0.00075 * RATE, 0.005 * RATE  # more than sound takes to cross a device, and a table
SILENT = 1e-6  # a frame's power, relative to the channel's loudest
DECAY = 0.4  # of an echo's power from frame to frame: a reverberation time of 1 s
NEIGHBOURS = 7  # bins, over which a room's peaks and notches even out
ABOVE = 30  # in power: clearly more than an echo, or than the noise
SHARE = 0.05  # of the microphone's energy: the least foreign sound that counts
PAUSE = 0.3  # seconds of foreign speech: a word
NEAR, FAR = 2, 40  # frames: far enough apart to share no samples, near enough for clocks and heads to hold
ECHOED, STEADY = 0.2, 0.025  # agreements of phase: the least for an echo, and the most for no hearing
CHANCE = 1.5  # over the root of the count of pairs: what chance adds to an agreement
FEWEST, PLENTY = 1500, 6000  # pairs of cells
LONG = 5.75  # seconds that it takes to be certain
WIDE, PITCHES = 25, slice(2, 14)  # bins that span harmonics; their count in 800 Hz, for 60 to 400 Hz
VOICED = 0.17  # noise has 0.12 of its ripple at its best pitch, and speech about twice that


def playback(
    microphone: Samples, suspect: Samples, lag: int, partners: Sequence[Samples], started: bool = False
) -> Evidence:
    """The evidence that `suspect`, `-lag` samples ahead of `microphone`, was played, perhaps beside `partners`.

    If it had `started` before this stretch, then a silence at the stretch's beginning is a pause.
    """
    spectra, own = aligned_spectra(microphone, suspect, lag, FRAME)
    heard, played = abs(spectra) ** 2, abs(own) ** 2
    playing = _sounds(played)
    both = np.flatnonzero(playing & _sounds(heard))
    if len(both) < FAR / 2:
        return Evidence.NONE
    cross = spectra * own.conj()
    phase = cross / (abs(cross) + TINY) * playing[:, None]
    if _agreement(phase * _loud(played))[0] < ECHOED:
        return Evidence.NONE

    foreign = heard > ABOVE * np.maximum(_echo(heard, played), np.quantile(heard[both], 0.1, axis=0))
    for partner in partners:
        foreign &= heard > ABOVE * _echo(heard, abs(aligned_spectra(microphone, partner, lag, FRAME)[1]) ** 2)
    foreign[: 0 if started else both[0]] = foreign[both[-1] :] = False  # a microphone may start late, or die
    energy = np.sum(heard * foreign, axis=1) / heard.sum()
    # Silence has no phase. But no microphone that far ahead falls silent and comes back while others hear speech.
    # That is counted in time, since the loudspeaker may be far louder than anybody in the room.
    unheard = ~playing & (energy > heard.sum(axis=1) / heard.sum() / 2)
    paused = lag < -LONG_LEAD and unheard.sum() * FRAME / 2 > PAUSE
    if energy.sum() < SHARE and not paused:
        return Evidence.NONE
    if _voicing(heard, foreign) < VOICED:  # wind, too, blows on one microphone alone
        return Evidence.NONE

    # A bleed that is mostly under the suspect's own noise still shows in the strongest cells.
    strongest = foreign & (heard > np.quantile(heard[foreign], 0.75))
    tests = [_agreement(phase * cells) for cells in (foreign, strongest)]
    if any(agreement > STEADY + CHANCE / np.sqrt(pairs + 1) for agreement, pairs in tests):
        return Evidence.AGAINST if tests[0][1] >= FEWEST else Evidence.NONE
    if tests[0][1] >= PLENTY and len(heard) * FRAME / 2 >= LONG:
        return Evidence.CERTAIN
    return Evidence.LIKELY if paused or tests[0][1] >= FEWEST else Evidence.NONE


def _sounds(power: Floats) -> Mask:
    """The frames that are not silent."""
    total = power.sum(axis=1)
    return np.asarray(total > SILENT * total.max())


def _loud(power: Floats) -> Mask:
    """The strongest fifth of each bin's cells."""
    return np.asarray(power > np.quantile(power[_sounds(power)], 0.8, axis=0))


def _echo(heard: Floats, played: Floats) -> Floats:
    """The power in each cell that what was played may account for, with the room's ringing."""
    loud, ringing = _loud(played), _smooth(played, NEIGHBOURS)
    for frame in range(1, len(ringing)):
        np.maximum(ringing[frame], DECAY * ringing[frame - 1], out=ringing[frame])
    received, sent = (_smooth(np.sum(power * loud, axis=0), NEIGHBOURS) for power in (heard, played))
    return ringing * (received / (sent + TINY))


def _smooth(values: Floats, bins: int) -> Floats:
    """The mean over neighbouring bins."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(bins // 2, bins // 2)], "edge")
    return np.asarray(sliding_window_view(padded, bins, axis=-1) @ np.full(bins, 1 / bins))


def _agreement(phase: Spectra) -> tuple[float, int]:
    """The mean cosine between phases of one bin, `NEAR` to `FAR` frames apart, and the count of such pairs."""

    def over_pairs(cells: Spectra | Mask) -> float:
        sums = np.pad(cells, [(FAR, 0), (0, 0)]).cumsum(axis=0)
        return float(np.vdot(cells, sums[FAR - NEAR : -NEAR] - sums[:-FAR]).real)

    pairs = round(over_pairs(phase != 0))
    return over_pairs(phase) / max(pairs, 1), pairs


def _voicing(power: Floats, cells: Mask) -> float:
    """The share of the lower spectrum's ripple that one pitch explains, in frames where `cells` weigh much."""
    size = np.sqrt(power[:, : power.shape[1] // 2])
    ripple = abs(np.fft.rfft(size / (_smooth(size, WIDE) + TINY) - 1)) ** 2
    regular = ripple[:, PITCHES].max(axis=1) / (ripple.sum(axis=1) + TINY)
    held = np.sum(power * cells, axis=1)
    weight = np.sqrt(held) * (held > power.sum(axis=1) / 3)
    return float(weight @ regular / (weight.sum() + TINY))
