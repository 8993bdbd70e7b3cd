"""Finding the reference in a sound, and how late it is, by a running GCC-PHAT (Knapp and Carter, 1976).

    C_l(k) <- (1 - r) C_l(k) + r phase[Y(k)] phase[X_l(k)]*

X_l is the reference's spectrum l blocks ago. The inverse FFT of the strongest C_l peaks at the rest of the delay.
Only phases count, so the peak's height is about the share of the spectrogram that is echo, at any level.
"""

from dataclasses import dataclass

import numpy as np

import flowbss as fb

from .kalman import TINY, squared

MEMORY = 1.2  # seconds: over many syllables, chance likenesses of pitch cancel
LEVEL_MEMORY = 0.15  # seconds: about as long as a clear echo takes to show
PAUSE = 0.01  # of the reference's loudest power: below it, the sound is mostly something else
LOUDEST_MEMORY = 60.0  # seconds
BAND = 4000.0  # Hz: every loudspeaker and telephone line carries this much
TRACE = 1e-5  # added to each phase, so that in silence C does not fade into slow subnormal numbers


@dataclass
class Correlator:
    phases: fb.Complex  # (lag, bin): the reference's, in a ring
    cross: fb.Complex  # (lag, bin): C
    levels: fb.Real  # (lag,): the reference's smoothed power, in the same ring
    level: float = 0.0  # the sound's smoothed power
    loudest: float = 0.0  # of the reference's levels, slowly forgotten
    filled: float = 0.0  # the height that a perfect echo would have reached since C was cleared
    newest: int = 0


def new_correlator(lags: int, bins: int) -> Correlator:
    phases, cross = np.zeros((lags, bins), np.complex64), np.zeros((lags, bins), np.complex64)
    return Correlator(phases, cross, np.zeros(lags, np.float32))


def find_echo(
    state: Correlator, sound: fb.Complex, reference: fb.Complex, seconds: float
) -> tuple[int, float]:
    """The peak's lag in whole blocks, and its height, from spectra of the last two blocks of `seconds` each."""
    lags, bins = state.cross.shape
    block, pace = len(sound) - 1, seconds / LEVEL_MEMORY
    phases, before = np.zeros(bins, np.complex64), state.levels[state.newest]
    state.newest = (state.newest + lags - 1) % lags
    state.levels[state.newest] = before + pace * (whiten(reference, state.phases[state.newest]) - before)
    state.loudest = max(float(state.levels[state.newest]), (1 - seconds / LOUDEST_MEMORY) * state.loudest)
    state.level += pace * (whiten(sound, phases) - state.level)
    state.filled += seconds / MEMORY * (1 - state.filled)
    lag = correlate(state.cross, phases, state.phases, state.newest, np.float32(seconds / MEMORY))
    correlation = np.abs(np.fft.irfft(state.cross[lag], 2 * block))
    peak = int(np.argmax(correlation))
    if peak >= block:  # the second half holds negative lags
        lag -= 1
    return lag, float(correlation[peak]) * block / bins


def take_gain(state: Correlator, lag: int, height: float) -> float:
    """The power gain of the echo that made this peak. The evidence is then gathered anew.

    The faster the peak has risen, the more of the sound is echo. So one that chance has made counts for little,
    and so does one that comes in a pause of the reference.
    """
    share, played = height / state.filled, float(state.levels[(state.newest + lag) % len(state.levels)])
    state.cross[:], state.filled = 0, 0.0
    played, pause = played + TINY, PAUSE * state.loudest
    return share * state.level / (played + pause * (pause / played))


@fb.kernel
def whiten(spectrum: fb.Complex, phases: fb.Complex) -> float:
    """Fill in the phases under a Hann window, which is three taps along frequency, and give the power."""
    total = np.float32(TINY)
    for k in range(1, len(phases)):
        z = spectrum[k] + spectrum[k] - spectrum[k - 1] - spectrum[k + 1]
        power = squared(z) + np.float32(TINY)
        phases[k] = z * (np.float32(1) / np.sqrt(power)) + np.float32(TRACE)
        total += power
    return float(total)


@fb.kernel
def correlate(cross: fb.Complex, sound: fb.Complex, phases: fb.Complex, newest: int, pace: np.float32) -> int:
    """Update C, and give the lag at which it is strongest."""
    lags, bins = cross.shape
    best, most = 0, np.float32(0)
    for lag in range(lags):
        c, x, total = cross[lag], phases[(newest + lag) % lags], np.float32(0)
        for k in range(bins):
            z = c[k] + pace * (sound[k] * x[k].conjugate() - c[k])
            c[k] = z
            total += z.real * z.real + z.imag * z.imag
        if total > most:
            best, most = lag, total
    return best
