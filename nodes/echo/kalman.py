"""The echo's path as the state of a Kalman filter, in partitioned blocks in the frequency domain.

After Enzner and Vary (2006), and Kuech, Mabande and Enzner (2014). In each bin, for partition p and microphone m:

    E_m = Y_m - sum_p W_pm X_p                 the residual, by overlap-save
    S   = sum_p P_p |X_p|^2 + N + |E|^2        its expected power: misalignment, and the room's own sound
    W_pm <- W_pm + P_p X_p* E_m / S
    P_p  <- P_p (1 - g P_p |X_p|^2 / S) + q |W_p|^2

N is the residual's smoothed power. A near talker raises S at once, which slows learning in just the bins that
they fill, so double talk needs no detector. The microphones hear one reference, and so share the variances P.
"""

from dataclasses import dataclass

import numpy as np

import flowbss as fb

NOISE_MEMORY = 0.07  # seconds
NEWS = 0.25  # g. It would be 1/2 for a white reference, but a block of speech partly repeats the one before
DRIFT = 2e-4  # q: the share of the path's power by which it is expected to change in a second
REVERBERATION = 0.15  # the prior: a room's share of the path's power, beside the direct sound
DECAY = 120.0  # dB a second, at which that falls: a reverberation time of 0.5 s
DIRECT = 3  # partitions: one before the direct sound, its own, and the first reflections
TINY = 1e-20


@dataclass
class Path:
    spectra: fb.Complex  # (lag, bin): X, in a ring that spans the longest delay and the filter
    weights: fb.Complex  # (partition, microphone, bin): W
    variances: fb.Real  # (partition, bin): P
    noise: fb.Real  # (bin,): N
    precision: fb.Real  # (bin,): 1 / S
    newest: int = 0
    delay: int = 0  # blocks before the first partition
    turn: int = 0  # of the partitions, to be constrained


def unknown_path(microphones: int, block: int, lags: int, partitions: int) -> Path:
    """With no variance, it learns nothing until `doubt` is called."""
    return Path(
        np.zeros((lags + partitions, block + 1), np.complex64),
        np.zeros((partitions, microphones, block + 1), np.complex64),
        np.zeros((partitions, block + 1), np.float32),
        np.zeros(block + 1, np.float32),
        np.zeros(block + 1, np.float32),
    )


def remember(path: Path, reference: fb.Complex) -> None:
    """Take in the spectrum of the reference's last two blocks."""
    path.newest = (path.newest + len(path.spectra) - 1) % len(path.spectra)
    path.spectra[path.newest] = reference


def predict(path: Path) -> fb.Real:
    """(microphone, sample): the echo in this block."""
    _, microphones, bins = path.weights.shape
    echo = np.zeros((microphones, bins), np.complex64)
    convolve(path.weights, path.spectra, path.newest + path.delay, echo)
    return np.fft.irfft(echo)[:, bins - 1 :]


def correct(path: Path, errors: fb.Complex, seconds: float) -> None:
    """Learn from the spectra of a block of zeros and then the residual's block, which is `seconds` long."""
    partitions, _, bins = path.weights.shape
    first, pace = path.newest + path.delay, np.float32(seconds / NOISE_MEMORY)
    weigh(path.variances, path.spectra, first, errors, path.noise, pace, path.precision)
    update(
        path.weights,
        path.variances,
        path.spectra,
        first,
        errors,
        path.precision,
        np.float32(DRIFT * seconds),
    )
    # The update lets taps grow in each partition's second half, where they wrap round. Clearing them takes two
    # FFTs, so the partitions take turns, and the first few, which change most, have turns of their own.
    path.turn = (path.turn + 1) % (DIRECT * partitions)
    for among in (DIRECT, partitions):
        taps = np.fft.irfft(path.weights[path.turn % among])
        taps[:, bins - 1 :] = 0
        path.weights[path.turn % among] = np.fft.rfft(taps)


def doubt(path: Path, lag: int, gain: float, seconds: float) -> None:
    """An echo of this power gain is left at `lag` blocks, so expect errors of that size in the path.

    They are spread as a direct sound and a usual room's tail, and as the path that was learned, since the room
    and the loudspeaker are still the same.
    """
    direct, fall = lag - path.delay, 10 ** (-DECAY * seconds / 10)
    tail, known = gain * REVERBERATION * (1 - fall), TINY
    for p in range(len(path.variances)):
        known += float(power(path.weights[p, 0]).mean())
    for p in range(len(path.variances)):
        learned = min(1.0, gain / known) * power(path.weights[p, 0])
        path.variances[p] = np.maximum(path.variances[p], learned + (gain if p == direct else tail))
        if p > direct:
            tail *= fall


def power(spectrum: fb.Complex) -> fb.Real:
    return np.asarray(spectrum.real**2 + spectrum.imag**2)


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
    """sum_p W_pm X_p, where X_0 is row `first` of the ring."""
    partitions, microphones, bins = weights.shape
    for p in range(partitions):
        x = spectra[(first + p) % len(spectra)]
        for m in range(microphones):
            w, y = weights[p, m], echo[m]
            for k in range(bins):
                y[k] += w[k] * x[k]


@fb.kernel
def weigh(
    variances: fb.Real,
    spectra: fb.Complex,
    first: int,
    errors: fb.Complex,
    noise: fb.Real,
    pace: np.float32,
    precision: fb.Real,
) -> None:
    """Update N, and fill in 1 / S."""
    microphones, bins = errors.shape
    expected, each = np.empty(bins, np.float32), np.float32(1 / microphones)
    for k in range(bins):
        now = np.float32(TINY)
        for m in range(microphones):
            now += each * squared(errors[m, k])
        noise[k] += pace * (now - noise[k])
        expected[k] = noise[k] + now
    for p in range(len(variances)):
        x, variance = spectra[(first + p) % len(spectra)], variances[p]
        for k in range(bins):
            expected[k] += variance[k] * squared(x[k])
    for k in range(bins):
        precision[k] = np.float32(1) / expected[k]


@fb.kernel
def update(
    weights: fb.Complex,
    variances: fb.Real,
    spectra: fb.Complex,
    first: int,
    errors: fb.Complex,
    precision: fb.Real,
    drift: np.float32,
) -> None:
    """Update W and P. The first microphone's path stands for all in |W_p|^2."""
    partitions, microphones, bins = weights.shape
    gain = np.empty(bins, np.complex64)
    for p in range(partitions):
        x, variance, known = spectra[(first + p) % len(spectra)], variances[p], weights[p, 0]
        for k in range(bins):
            step = variance[k] * precision[k]
            gain[k] = step * x[k].conjugate()
            variance[k] += drift * squared(known[k]) - np.float32(NEWS) * step * squared(x[k]) * variance[k]
        for m in range(microphones):
            w, e = weights[p, m], errors[m]
            for k in range(bins):
                w[k] += gain[k] * e[k]


@fb.kernel
def squared(z: np.complex64) -> np.float32:
    return np.float32(z.real * z.real + z.imag * z.imag)
