from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from .onsets import Onsets
from .rise import BANDS, TINY, WIDTH
from .wiring import wire_solos

LAGS = 768  # over the 8 ms after which the bands' phases repeat: one every 10 microseconds
ROUNDS = 2  # of k-means
SWAY = 0.02  # of the onsets' weight: the scatter that a moving head causes even without echoes
STRAY = 3.0  # bands' worth of onsets that are taken to fit nothing, so that a stray few decide nothing


@dataclass
class Proof:
    found: bool = False


class TwoPlaces(fb.StateNode):
    """Second-talker detection by GCC-PHAT: it withholds a stream's filters until speech has come from two places.

    ICA splits even one talker, and its outputs cannot show that, since it made them as unlike as it could. So this
    looks at the microphones. It fits two delays to the onsets by k-means, and measures what each explains that the
    other does not. The even bands choose a frame's delay and the odd bands score the choice, and the other way round,
    so chance gains nothing. Microphones at one point differ only in level, so a balance that moves in all bands alike
    counts too. It needs no geometry. Once it has found a second talker, it passes all filters on.

    As a `stream.memory`, it adds to the usual memory itself, `onsets`, `speaking.pair` and a `handover`.
    """

    type = "counter.places"
    equation = r"G_l(\tau) = \mathrm{Re} \sum_b z(b,l) \, e^{i \omega_b \tau}, \quad \frac{\min_{i \ne j} \sum_l \max(0, \, G_l(\tau_i) - G_l(\tau_j))}{\sum_l (\sum_b g - \max_i G_l(\tau_i))} \ge \theta"
    passes_on = "separator"

    threshold: float = Field(
        0.13,
        ge=0,
        le=1000,
        description="What a second place must explain, over what is left unexplained. With 0 it never waits.",
    )

    @classmethod
    def install(cls, graph: Any, relearning: fb.Relearning) -> dict[str, Any]:
        return wire_solos(graph, relearning)

    def start(self) -> Proof:
        return Proof()

    def learn(self, state: Proof, separator: fb.Separator, onsets: Onsets) -> fb.Separator | None:
        if evidence(onsets) >= self.threshold:
            state.found = True
        return separator if state.found else None

    def plan(self, separator: fb.Shape) -> fb.Shape:
        return separator

    def cost(self, onsets: fb.Shape) -> fb.Ops:
        correlations = (onsets.frames + 2 * ROUNDS + 2) * (fb.ops.fft(LAGS) + LAGS * fb.Ops(add=1, other=1))
        return correlations + (onsets.frames * BANDS * fb.Ops(mul=28, add=28)).run_as("loop")

    def workspace(self, onsets: fb.Shape) -> fb.Size:
        return 3 * LAGS + onsets.frames * (BANDS + 6)

    def picture(self, figure: Any, onsets: Onsets) -> str:
        axes, lags = figure.subplots(), np.arange(-LAGS // 8, LAGS // 8)
        peaks = np.array([correlation(frame)[lags] for frame in onsets.phases]) * LAGS / 2
        axes.pcolormesh(np.arange(len(peaks)), 1000 * lags / (LAGS * WIDTH), peaks.T, cmap="Blues", vmin=0)
        axes.set(xlabel="Kept frame", ylabel="Delay, ms")
        return (
            f"Each frame's cross-correlation peaks at its talker's delay. The evidence for a second place is "
            f"{evidence(onsets):.2f}, and {self.threshold:.2f} proves it."
        )


def evidence(onsets: Onsets) -> float:
    """What a second place explains, over the scatter of the phases that is left."""
    z = onsets.phases
    one, other = two_delays(z)
    lead = (z * (steering(other) - steering(one))).real
    even, odd = lead[:, ::2].sum(axis=1), lead[:, 1::2].sum(axis=1)
    for_other = (even * (odd > 0) + odd * (even > 0)).sum()
    for_one = for_other - (even + odd).sum()
    explained = np.maximum(fit(z, one), fit(z, other)).sum()
    scatter = (1 + SWAY) * onsets.weights.sum() - explained + STRAY
    return float(max(0.0, min(for_one, for_other), common_balance(onsets)) / scatter)


def two_delays(z: fb.Complex) -> tuple[int, int]:
    """In lags. K-means starts from the best single delay, and the one that adds most to it."""
    one = int(correlation(z.sum(axis=0)).argmax())
    gains = np.zeros(LAGS, np.float32)
    for t in range(len(z)):
        each_lag = correlation(z[t])
        gains += np.maximum(each_lag - each_lag[one], 0)
    other = int(gains.argmax())
    for _ in range(ROUNDS):
        theirs = (fit(z, other) > fit(z, one))[:, None]
        one = int(correlation((z * ~theirs).sum(axis=0)).argmax())
        other = int(correlation((z * theirs).sum(axis=0)).argmax())
    return one, other


def correlation(bands: fb.Complex) -> fb.Real:
    """G at every lag, but for a factor."""
    spectrum = np.zeros(LAGS // 2 + 1, np.complex64)
    spectrum[:BANDS] = bands
    return np.fft.irfft(spectrum, LAGS)


def steering(lag: int) -> fb.Complex:
    return np.asarray(np.exp(2j * np.pi / LAGS * lag * np.arange(BANDS)), np.complex64)


def fit(z: fb.Complex, lag: int) -> fb.Real:
    """G of every frame at one lag."""
    return np.asarray((z * steering(lag)).real.sum(axis=1))


def common_balance(onsets: Onsets) -> float:
    """Half the variance of the balance that a frame's even and odd bands share, which is on the scale of G."""
    return float(2 * (onsets.balances[:, 0] * onsets.balances[:, 1] / (onsets.weights + TINY)).sum())
