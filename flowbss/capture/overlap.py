"""The offset between two channels to a millisecond: pieces of one are correlated with the other, both whitened."""

from dataclasses import dataclass

import numpy as np

from ..audio.recording import Recording, Samples
from .spectra import REACH, TINY, Spectra, phat, stft
from .windows import decimated

RATE = 2000  # hertz: low enough that drift does not blur a piece's correlation away
SEARCHED = 1200  # seconds from the start of each channel
PIECE = 4.0  # seconds of one channel that are looked for in the other
PIECES = 16  # at most
FRAME = round(0.064 * RATE)  # for whitening
SHARED = 8.0  # standard deviations of a correlation peak that chance does not reach
DRIFTS = (0.0, 2.5e-4, -2.5e-4)  # tried in turn, since a fast drift blurs a faint match
TONE = 3.0  # times the usual magnitude, at which a spectrum is cut: a hum matches itself at any lag


@dataclass(frozen=True, order=True)
class Match:
    """The sound at `sample` of one channel comes `lag` samples later in another."""

    height: float  # in standard deviations
    sample: int
    lag: int


def find_match(recording: Recording, first: int, second: int) -> Match | None:
    """Where the channels are most alike, or None if they share no sound."""
    factor = round(recording.rate / RATE)
    low = next(decimated(recording, [first, second], factor, SEARCHED * recording.rate // factor))
    sounds = [whitened(sound) for sound in low]
    swapped = len(sounds[1]) < len(sounds[0])
    short, long = sounds[::-1] if swapped else sounds
    if not len(short):
        return None
    for drift in DRIFTS:
        match = _search(short, long, drift, int(REACH * recording.rate / factor))
        if match.height > SHARED:
            sample, lag = (match.sample + match.lag, -match.lag) if swapped else (match.sample, match.lag)
            return Match(match.height, sample * factor, lag * factor)
    return None


def _search(short: Samples, long: Samples, drift: float, reach: int) -> Match:
    """The clearest match of any piece, or one within reach if that is half as clear: sound can repeat.

    The search ends at the first piece that plainly matches within reach.
    """
    piece = min(int(PIECE * RATE), len(short))
    size = 1 << (len(long) + piece).bit_length()
    spectrum, steps = _toneless(long, size), np.arange(piece)
    count = min(2 * len(short) // piece, PIECES)
    anywhere, nearby = [], []
    for start in np.linspace(0, len(short) - piece, count).astype(int).tolist():
        stretched = np.interp(steps + drift * (steps - piece / 2), steps, short[start : start + piece])
        sought = _toneless(stretched.astype(np.float32), size)
        correlation = np.roll(abs(np.fft.irfft(spectrum * sought.conj(), size, norm="ortho")), piece)
        # Whitened sound has unit power, so this makes a deviation of 1 by chance.
        correlation *= np.sqrt(size / max(float(stretched @ stretched), FRAME))
        zero = piece + start  # the place of no lag
        low = max(zero - reach, 0)
        far, near = int(correlation.argmax()), low + int(correlation[low : zero + reach + 1].argmax())
        anywhere.append(Match(float(correlation[far]), start + piece // 2, far - zero))
        nearby.append(Match(float(correlation[near]), start + piece // 2, near - zero))
        if far == near and correlation[near] > 2 * SHARED:
            return nearby[-1]
    return max(nearby) if max(nearby).height > max(max(anywhere).height / 2, SHARED) else max(anywhere)


def _toneless(sound: Samples, size: int) -> Spectra:
    spectrum = np.fft.rfft(sound, size, norm="ortho")
    limit = TONE * abs(spectrum).mean()
    return np.asarray(spectrum * (limit / np.maximum(abs(spectrum), limit + TINY)), np.complex64)


def whitened(sound: Samples) -> Samples:
    """The sound with unit power at every moment and frequency, up to where it falls silent for good."""
    if len(sound) < FRAME:
        return sound[:0]
    hop = FRAME // 2
    frames = np.fft.irfft(phat(stft(sound, FRAME)[:, :hop]), FRAME)
    white = np.zeros((len(frames) + 1, hop), np.float32)
    white[:-1] += frames[:, :hop]
    white[1:] += frames[:, hop:]
    live = np.flatnonzero(white)
    if not len(live):
        return sound[:0]
    return np.asarray(white.ravel()[: live[-1] + 1] / white.ravel()[live].std(), np.float32)
