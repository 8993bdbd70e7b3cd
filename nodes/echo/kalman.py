"""The echo's path as the state of a Kalman filter, in partitioned blocks in the frequency domain.

After Enzner and Vary (2006), and Kuech, Mabande and Enzner (2014). In each bin, for partition p and microphone m:

    E_m = Y_m - sum_p W_pm X_p                 the residual, by overlap-save
    S   = sum_p P_p |X_p|^2 + 2 N              its expected power: misalignment, and the room's own sound
    W_pm <- W_pm + P_p X_p* E_m / S
    P_p  <- P_p (1 - P_p |X_p|^2 / 2S) + q |W_p|^2

N is the residual's smoothed power. A near talker raises it, which slows learning in just the bins that they
fill, so double talk needs no detector. The microphones hear the same reference, and so share the variances P.
"""

from dataclasses import dataclass

import numpy as np

import flowbss as fb

NOISE_MEMORY = 0.02  # seconds
DRIFT = 1e-3  # of the path's power, by which it is expected to change in a second
REVERBERATION = 0.1  # the prior: a room's share of the path's power, beside the direct sound
DECAY = 120.0  # dB a second, at which that falls: a reverberation time of 0.5 s
CONSTRAINED = 2  # partitions in each block
LEARN = 0.5
NOISY = 2.0
TINY = 1e-20


@dataclass
class Path:
    spectra: fb.Complex  # (lag, bin): X, in a ring that spans the longest delay and the filter
    weights: fb.Complex  # (partition, microphone, bin): W
    variances: fb.Real  # (partition, bin): P
    noise: fb.Real  # (bin,): N
    newest: int = 0
    delay: int = 0  # blocks before the first partition
    turn: int = 0  # the partition that was last constrained


def unknown_path(microphones: int, block: int, lags: int, partitions: int) -> Path:
    """With no variance, it learns nothing until `doubt` is called."""
    return Path(
        np.zeros((lags + partitions, block + 1), np.complex64),
        np.zeros((partitions, microphones, block + 1), np.complex64),
        np.zeros((partitions, block + 1), np.float32),
        np.zeros(block + 1, np.float32),
    )


def predict(path: Path, reference: fb.Complex) -> fb.Real:
    """(microphone, sample): the echo in this block, from the spectrum of the reference's last two."""
    _, microphones, bins = path.weights.shape
    path.newest = (path.newest + len(path.spectra) - 1) % len(path.spectra)
    path.spectra[path.newest] = reference
    echo = np.zeros((microphones, bins), np.complex64)
    convolve(path.weights, path.spectra, path.newest + path.delay, echo)
    return np.fft.irfft(echo)[:, bins - 1 :]


def correct(path: Path, errors: fb.Complex, seconds: float) -> None:
    """Learn from the spectra of a block of zeros and then the residual's block, which is `seconds` long."""
    partitions, _, bins = path.weights.shape
    pace, drift = np.float32(min(1.0, seconds / NOISE_MEMORY)), np.float32(DRIFT * seconds)
    first = path.newest + path.delay
    update(
        path.weights,
        path.variances,
        path.noise,
        path.spectra,
        first,
        errors,
        pace,
        drift,
        np.float32(LEARN),
        np.float32(NOISY),
    )
    # The update lets taps grow in each partition's second half, where they wrap round. A few are cleared in turn.
    for _ in range(CONSTRAINED):
        path.turn = (path.turn + 1) % partitions
        taps = np.fft.irfft(path.weights[path.turn])
        taps[:, bins - 1 :] = 0
        path.weights[path.turn] = np.fft.rfft(taps)


def doubt(path: Path, lag: int, gain: float, seconds: float) -> None:
    """An echo of this power gain is left at `lag` blocks: expect an error of that size there, and a room's tail."""
    direct, fall = lag - path.delay, 10 ** (-DECAY * seconds / 10)
    tail = gain * REVERBERATION * (1 - fall)
    for p in range(len(path.variances)):
        path.variances[p] = np.maximum(path.variances[p], gain if p == direct else tail)
        if p > direct:
            tail *= fall


def move(path: Path, delay: int, keep: bool) -> None:
    """Start the filter at this delay: afresh, or at an earlier one with what it has learned."""
    shift = path.delay - delay
    for p in range(len(path.weights) - 1, -1, -1):
        if keep and p >= shift:
            path.weights[p] = path.weights[p - shift]
            path.variances[p] = path.variances[p - shift]
        else:
            path.weights[p] = 0
            path.variances[p] = 0
    path.delay = delay


@fb.kernel
def convolve(weights: fb.Complex, spectra: fb.Complex, first: int, echo: fb.Complex) -> None:
    partitions, microphones, bins = weights.shape
    for p in range(partitions):
        x = spectra[(first + p) % len(spectra)]
        for m in range(microphones):
            w, y = weights[p, m], echo[m]
            for k in range(bins):
                y[k] += w[k] * x[k]


@fb.kernel
def update(
    weights: fb.Complex,
    variances: fb.Real,
    noise: fb.Real,
    spectra: fb.Complex,
    first: int,
    errors: fb.Complex,
    pace: np.float32,
    drift: np.float32,
    learn: np.float32,
    noisy: np.float32,
) -> None:
    partitions, microphones, bins = weights.shape
    expected, gain = np.empty(bins, np.float32), np.empty(bins, np.complex64)
    for k in range(bins):
        power = np.float32(0)
        for m in range(microphones):
            power += squared(errors[m, k])
        noise[k] += pace * (power / np.float32(microphones) - noise[k])
        expected[k] = noisy * noise[k] + np.float32(TINY)
    for p in range(partitions):
        x, variance = spectra[(first + p) % len(spectra)], variances[p]
        for k in range(bins):
            expected[k] += variance[k] * squared(x[k])
    inverse = np.float32(1) / expected
    for p in range(partitions):
        x, variance, w = spectra[(first + p) % len(spectra)], variances[p], weights[p, 0]
        for k in range(bins):
            step = variance[k] * inverse[k]
            gain[k] = step * x[k].conjugate()
            variance[k] += drift * squared(w[k]) - learn * step * squared(x[k]) * variance[k]
        for m in range(microphones):
            w, e = weights[p, m], errors[m]
            for k in range(bins):
                w[k] += gain[k] * e[k]


@fb.kernel
def squared(z: np.complex64) -> np.float32:
    return z.real * z.real + z.imag * z.imag
