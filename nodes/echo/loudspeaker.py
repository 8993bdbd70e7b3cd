"""A loudspeaker that compresses its peaks, as a cubic before the linear path: a Hammerstein model.

    u = x + a (x^3 - c x),    c = mean(x^4) / mean(x^2)

With this c the second term is uncorrelated with x, so `a` does not compete with the path for the gain. It is fitted
by recursive least squares: the residual is regressed on that term as it arrives through the path's first partitions.
"""

from dataclasses import dataclass

import numpy as np

import flowbss as fb

from .kalman import DIRECT, TINY, Path, squared

MEMORY = 20.0  # seconds
USUAL = 0.005  # the prior's spread of a c: the share by which a loud sample is compressed
MOST = 1 / 3  # of a x^2: beyond it the cubic would turn back


@dataclass
class Loudspeaker:
    spectra: fb.Complex  # (lag, bin): of the cubic term, in a ring
    newest: int = 0
    second: float = TINY  # running sums of x^2
    fourth: float = 0.0  # and of x^4
    information: float = 0.0  # about a: the inverse of its variance
    a: float = 0.0


def linear_loudspeaker(lags: int, bins: int) -> Loudspeaker:
    return Loudspeaker(np.zeros((lags + DIRECT, bins), np.complex64))


def cubic_term(state: Loudspeaker, played: fb.Real, seconds: float) -> fb.Real:
    """A block of x^3 - c x."""
    power = played * played
    state.second += float(power.sum()) + TINY - seconds / MEMORY * state.second
    state.fourth += float((power * power).sum()) - seconds / MEMORY * state.fourth
    bounded = np.minimum(power, np.float32(MOST / (abs(state.a) + TINY)))
    return np.asarray(played * (bounded - np.float32(state.fourth / state.second)))


def fit(state: Loudspeaker, cubic: fb.Complex, path: Path, error: fb.Complex, seconds: float) -> None:
    """From the cubic term's spectrum and the first microphone's residual, weighed as the Kalman filter did."""
    lags, bins = state.spectra.shape
    state.newest = (state.newest + lags - 1) % lags
    state.spectra[state.newest] = cubic[:bins]
    slope, news = regress(path.weights, state.spectra, state.newest + path.delay, error, path.precision)
    state.information += news - seconds / MEMORY * state.information
    prior = (state.fourth / state.second / USUAL) ** 2
    state.a += slope / (state.information + prior + TINY)


@fb.kernel
def regress(
    weights: fb.Complex, spectra: fb.Complex, first: int, error: fb.Complex, precision: fb.Real
) -> tuple[float, float]:
    lags, bins = spectra.shape
    arrived = np.zeros(bins, np.complex64)
    for p in range(DIRECT):
        w, x = weights[p, 0], spectra[(first + p) % lags]
        for k in range(bins):
            arrived[k] += w[k] * x[k]
    slope, information = np.float32(0), np.float32(0)
    for k in range(bins):
        slope += precision[k] * (error[k] * arrived[k].conjugate()).real
        information += precision[k] * squared(arrived[k])
    return float(slope), float(information) / 2  # the residual fills half of its frame
