"""One block of echo cancellation: the filter, and what decides where it looks and whether it is heard.

The correlator searches the output for the reference. Whatever it finds there is echo that the filter does not
know: at the start, or after a change of path or delay. One rule serves all three. If the filter still helps, it
becomes unsure, and so learns fast; if not, it also starts afresh at the delay that was found.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import flowbss as fb

from .delay import Correlator, find_echo, new_correlator, take_gain
from .kalman import DIRECT, TINY, Path, correct, doubt, move, predict, remember, squared, unknown_path
from .loudspeaker import Loudspeaker, cubic_term, fit, linear_loudspeaker

EMPHASIS = 550.0  # Hz: speech falls off above it, and unless it is flattened, its low bins leak into the high
LIKELY = 0.025  # the correlator's peak where the filter has its echo. Chance seldom reaches it
SURE = 0.065  # and anywhere else. Even a voice's likeness to its own past stays below it
JUDGING = 0.07  # seconds over which the residual is compared with the microphone
DOUBTFUL = 0.03  # the loss that double talk shows by chance, and for which it does not stop subtracting
COPY_MEMORY = 2.0  # seconds
COPY = 0.98  # of the reference's power: no loudspeaker and room leave a waveform so intact


class Sizes(NamedTuple):
    block: int  # samples
    lags: int  # blocks that are searched for the echo
    partitions: int  # blocks of the filter
    bins: int  # that are searched, and that tell of distortion


@dataclass
class Canceller:
    path: Path
    correlator: Correlator
    loudspeaker: Loudspeaker
    frames: fb.Real  # (3, 2 * block): the last two blocks of u, of its cubic term, and of the first output
    before: fb.Real  # (2 + microphone,): the last sample of the first two, and of each microphone
    echoed: fb.Real  # (microphone,): the last sample of each echo
    moments: fb.Real  # (3, microphone): running means of x x, x y and y y
    asleep: bool  # it only searches, until it first finds an echo
    benefit: float = 0.0  # from -1 to 1: how much quieter the residual is than the microphone
    share: float = 0.0  # of the estimate that was subtracted at the end of the last block


def new_canceller(microphones: int, sizes: Sizes, asleep: bool) -> Canceller:
    return Canceller(
        unknown_path(microphones, sizes.block, sizes.lags, sizes.partitions),
        new_correlator(sizes.lags, sizes.bins),
        linear_loudspeaker(sizes.lags, sizes.bins),
        np.zeros((3, 2 * sizes.block), np.float32),
        np.zeros(2 + microphones, np.float32),
        np.zeros(microphones, np.float32),
        np.zeros((3, microphones), np.float32),
        asleep,
    )


def rewind(state: Canceller) -> None:
    """Forget the sound that was last heard, and keep what was learned."""
    state.path.spectra[:] = state.loudspeaker.spectra[:] = state.correlator.phases[:] = 0
    state.frames[:] = state.before[:] = state.echoed[:] = 0


def estimate_echo(state: Canceller, heard: fb.Real, played: fb.Real, rate: float) -> fb.Real:
    """(microphone, sample): what to subtract from this block of the microphones."""
    microphones, block = heard.shape
    seconds, pole = block / rate, np.float32(math.exp(-2 * math.pi * EMPHASIS / rate))
    flat = np.empty((2 + microphones, block), np.float32)
    flat[1] = cubic_term(state.loudspeaker, played, seconds)
    flat[0] = played + np.float32(state.loudspeaker.a) * flat[1]
    flat[2:] = heard
    emphasise(flat, state.before, pole)
    state.frames[:, :block] = state.frames[:, block:]
    state.frames[:, block:] = flat[:3]
    references = np.fft.rfft(state.frames[:2])
    remember(state.path, references[0])

    copied = is_copy(state.moments, heard, played, np.float32(seconds / COPY_MEMORY))
    echo, helps = np.zeros((microphones, block), np.float32), False
    if not state.asleep:
        echo[:] = predict(state.path)
        learn(state, flat[2:], echo, references[1], seconds)
        helps = state.benefit > -DOUBTFUL * state.share and not copied
        share = 1.0 if helps else 0.0
        state.frames[2, block:] -= np.float32(share) * echo[0]
        restore(echo, state.echoed, pole, np.float32(state.share), np.float32(share))
        state.share = share

    lag, height = find_echo(state.correlator, np.fft.rfft(state.frames[2]), references[0], seconds)
    if lag >= 0 and not copied:  # no echo comes before its cause
        follow(state, lag, height, helps, seconds)
    return echo


def learn(state: Canceller, heard: fb.Real, echo: fb.Real, cubic: fb.Complex, seconds: float) -> None:
    microphones, block = heard.shape
    padded = np.zeros((microphones + 1, 2 * block), np.float32)
    padded[:microphones, block:] = heard - echo
    padded[microphones, block:] = heard[0]
    spectra = np.fft.rfft(padded)
    correct(state.path, spectra[:microphones], seconds)
    fit(state.loudspeaker, cubic, state.path, spectra[0], seconds)
    state.benefit += seconds / JUDGING * (benefit(spectra[microphones], spectra[0]) - state.benefit)


def follow(state: Canceller, lag: int, height: float, helps: bool, seconds: float) -> None:
    """Act on the correlator's peak, if it is high enough."""
    path = state.path
    expected = helps and path.delay <= lag < path.delay + DIRECT
    if height > (LIKELY if expected else SURE):
        if not helps or lag < path.delay:
            move(path, max(0, lag - 1), helps)
        doubt(path, lag, take_gain(state.correlator, lag, height), seconds)
        state.asleep = False


@fb.kernel
def emphasise(sounds: fb.Real, before: fb.Real, pole: np.float32) -> None:
    """Pre-emphasis, in place. The path is the same, since both its ends get it."""
    for m in range(len(sounds)):
        last = before[m]
        for n in range(sounds.shape[1]):
            now = sounds[m, n]
            sounds[m, n], last = now - pole * last, now
        before[m] = last


@fb.kernel
def restore(echo: fb.Real, before: fb.Real, pole: np.float32, old: np.float32, new: np.float32) -> None:
    """Undo the pre-emphasis, in place, and fade from the `old` share of the echo to the `new`."""
    slope = (new - old) / np.float32(echo.shape[1])
    for m in range(len(echo)):
        last = before[m]
        for n in range(echo.shape[1]):
            last = echo[m, n] + pole * last
            echo[m, n] = (old + slope * np.float32(n)) * last
        before[m] = last if abs(last) > TINY else 0


@fb.kernel
def benefit(heard: fb.Complex, residual: fb.Complex) -> float:
    """Each bin has one vote, so that a loud near talker cannot hide what happens in the others."""
    total = np.float32(0)
    for k in range(len(heard)):
        before, after = squared(heard[k]), squared(residual[k])
        total += (before - after) / (before + after + np.float32(TINY))
    return float(total) / len(heard)


@fb.kernel
def is_copy(moments: fb.Real, heard: fb.Real, played: fb.Real, pace: np.float32) -> bool:
    """Whether the reference is one of the microphones, so that cancelling it would silence the room."""
    found = False
    for m in range(len(heard)):
        xx, xy, yy = np.float32(TINY), np.float32(0), np.float32(TINY)
        for n in range(len(played)):
            xx += played[n] * played[n]
            xy += played[n] * heard[m, n]
            yy += heard[m, n] * heard[m, n]
        moments[0, m] += pace * (xx - moments[0, m])
        moments[1, m] += pace * (xy - moments[1, m])
        moments[2, m] += pace * (yy - moments[2, m])
        if moments[1, m] * moments[1, m] > np.float32(COPY) * moments[0, m] * moments[2, m]:
            found = True
    return found
