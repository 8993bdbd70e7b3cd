"""Whether two channels that are much alike are one sound twice, or two microphones.

The pair is turned into a main signal, and a residual that panning alone would leave at zero. The residual's
size cannot tell: between close microphones it is as small as dither, and a lossy codec leaves more.
But a delay puts it a quarter turn from the main signal, to the same side in neighbouring cells of the
spectrogram, while the errors of a codec fall to either side. Directional microphones at one point
have no delay; there the residual is in phase, and the pan jumps from talker to talker.
"""

from functools import cache

import numpy as np

from ..audio.recording import Recording
from .cells import Floats
from .spectra import TINY, Spectra, stft

FRAME_SECONDS, BLOCK_FRAMES = 0.032, 32
BINS = slice(3, 125)  # 100 to 3900 Hz
STRONG = 1e-5  # a cell's power, relative to the block's loudest frame; codecs drop what is weaker
WEAKEST_CUE = 1e-7  # of the main signal; arithmetic leaves traces below this
MEMORY, APART = 0.75, 3  # how a cell's neighbours fade, and the bins between cells that share no window
SURE, LIKELY = 6.5, 4  # standard deviations of a lean that end the search, and that count at its end
LEAN = 0.04  # the least share of agreement that counts, however long the recording
LOUD = 1e-2  # a frame's power, relative to the block's loudest
JUMPS = np.radians([4, 15])  # of the pan within a syllable: beyond a codec's glide, and beyond its errors
IN_PHASE = np.array([0.79, 0.6])  # the share of the residual that each size of jump needs; noise has 1/2
OFTEN = 0.01  # the share of loud frames that jump
EXACT, DITHERED = 1e-3, 1e-2  # the residual's share of power
RISE = 10  # in power, above a block's quietest frame
FEWEST = 40  # frames of speech in which a cue would have shown


def is_copy(recording: Recording, first: int, second: int, covariance: Floats) -> bool:
    """Whether channel `second` adds no spatial cue to `first`. The search stops at the first clear cue."""
    one, other, both = covariance[first, first], covariance[second, second], covariance[first, second]
    unexplained = 1 - both**2 / (one * other)
    sums, jumps, loud, spoken = np.zeros(5), np.zeros(len(JUMPS)), 0, 0
    size, angle = round(FRAME_SECONDS * recording.rate), np.arctan2(2 * both, one - other) / 2
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]], np.float32)
    for block in recording.blocks(BLOCK_FRAMES * size):
        if len(block) < size:
            break
        pair = np.array([block[:, each] - block[0, each] for each in (first, second)]) / np.float32(one**0.5)
        main, residual = stft(turn @ pair, size, slice(None, None, size))[..., BINS]
        found, (power, rest, pan) = _compare(main, residual)
        sums += found
        if _leans(found, SURE) or _leans(sums, SURE):
            return False
        pans = np.arctan(pan[power > LOUD * power.max()])
        jumps += np.sum(abs(pans[APART:] - pans[:-APART]) > JUMPS[:, None], axis=1)
        loud += len(pans)
        # Steady noise has no cue either. More than dither is taken for coding only if it comes with speech.
        rising = power if unexplained < DITHERED else rest
        spoken += int(np.sum(rising > RISE * rising.min()))
    *_, in_phase, amplitude = sums
    if _leans(sums, LIKELY) or ((jumps > OFTEN * loud) & (in_phase > IN_PHASE * amplitude)).any():
        return False
    return bool(unexplained < EXACT or spoken >= FEWEST)


def _leans(sums: Floats, deviations: float) -> bool:
    agreement, variance, most = sums[:3]
    return bool(agreement > max(deviations * abs(variance) ** 0.5, LEAN * most))


def _compare(main: Spectra, residual: Spectra) -> tuple[Floats, Floats]:
    """Sums over the strong cells, and each frame's main power, residual power and pan.

    A cell's `side` is the sine of the residual's phase against the main signal. The sums are of its product
    with the sides of earlier and lower cells, that sum's variance by chance and its largest value, and the
    residual's amplitude, in phase and in all.
    """
    power, size, cross = abs(main) ** 2, abs(residual), residual * main.conj()
    heard = power.sum(axis=1)
    strong = power > STRONG * heard.max()
    turn = cross * (strong / (size * np.sqrt(power) + WEAKEST_CUE * power + TINY))
    side, (frames, bins) = turn.imag, main.shape
    product = side * (_fading(frames, 1) @ side + side @ _fading(bins, APART).T / 2)
    # Adjacent bins are not independent.
    variance = np.sum(product**2) + 2 * np.sum(product[:, 1:] * product[:, :-1])
    sums = [product.sum(), variance, abs(product).sum(), np.sum(size * turn.real**2), np.sum(size * strong)]
    return np.array(sums, float), np.array(
        [heard, np.sum(size**2, axis=1), cross.real.sum(axis=1) / (heard + TINY)]
    )


@cache
def _fading(count: int, gap: int) -> Floats:
    """Row n weighs the entries from n - `gap` backwards, each by `MEMORY` less than the next."""
    age = np.subtract.outer(np.arange(count), np.arange(count)) - gap
    return np.where(age >= 0, MEMORY ** abs(age), 0).astype(np.float32)
