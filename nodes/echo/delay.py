"""Finding the reference in a sound, and how late it is, by a running GCC-PHAT (Knapp and Carter, 1976).

    C_l(k) <- a C_l(k) + (1 - a) phase[E(k)] phase[X_l(k)]*

X_l is the reference's spectrum l blocks ago. The inverse FFT of the strongest C_l peaks at the rest of the delay.
Only phases count, so the peak's height is the share of the spectrogram that is echo, at any level.
"""

from dataclasses import dataclass

import numpy as np

import flowbss as fb

MEMORY = 0.3  # seconds
BAND = 4000.0  # Hz: every loudspeaker and telephone line carries this much
CLEAR = 0.1  # the least height of a peak. Two unrelated voices reach about 0.06
TINY = 1e-20


@dataclass
class Correlator:
    phases: fb.Complex  # (lag, bin): the reference's, in a ring
    cross: fb.Complex  # (lag, bin): C
    levels: fb.Real  # (lag,): the reference's smoothed power, in the same ring
    level: float = 0.0  # the sound's smoothed power
    newest: int = 0


def correlator(lags: int, bins: int) -> Correlator:
    shape = (lags, bins)
    return Correlator(
        np.zeros(shape, np.complex64), np.zeros(shape, np.complex64), np.zeros(lags, np.float32)
    )


def find_echo(
    state: Correlator, sound: fb.Complex, reference: fb.Complex, seconds: float
) -> tuple[int, float]:
    """From the spectra of the last two blocks, each `seconds` long: an echo's lag in blocks and its power gain.

    The lag is -1 if there is no echo. Once one has been reported, the evidence is gathered anew.
    """
    lags, bins = state.cross.shape
    block, pace = len(sound) - 1, min(1.0, seconds / MEMORY)
    phases, before = np.zeros(bins, np.complex64), state.levels[state.newest]
    state.newest = (state.newest + lags - 1) % lags
    state.levels[state.newest] = before + pace * (whiten(reference, state.phases[state.newest]) - before)
    state.level += pace * (whiten(sound, phases) - state.level)
    lag = correlate(state.cross, phases, state.phases, state.newest, np.float32(pace))
    correlation = np.abs(np.fft.irfft(state.cross[lag], 2 * block))
    peak = int(np.argmax(correlation))
    early = peak >= block  # the second half holds negative lags
    if correlation[peak] * block / bins < CLEAR or (early and lag == 0):  # no echo comes before its cause
        return -1, 0.0
    state.cross[:] = 0
    gain = state.level / (state.levels[(state.newest + lag) % lags] + TINY)
    return (lag - 1 if early else lag), float(gain)


@fb.kernel
def whiten(spectrum: fb.Complex, phases: fb.Complex) -> float:
    """Fill in the phases under a Hann window, which is three taps along frequency, and give the power."""
    total = np.float32(0)
    for k in range(1, len(phases)):
        z = spectrum[k] + spectrum[k] - spectrum[k - 1] - spectrum[k + 1]
        power = z.real * z.real + z.imag * z.imag
        phases[k] = z * (np.float32(1) / np.sqrt(power + np.float32(TINY)))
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
