import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..stft.framing import fast_size
from .delay import BAND, Correlator, correlator, find_echo
from .kalman import CONSTRAINED, TINY, Path, correct, doubt, move, predict, squared, unknown_path

JUDGING = 0.05  # seconds over which the residual is compared with the microphone
COPY_MEMORY = 2.0  # seconds
COPY = 0.98  # of the reference's power: no loudspeaker and room leave a waveform so intact


class Cancelled(NamedTuple):
    audio: fb.Audio
    echo: fb.Audio


@dataclass
class Canceller:
    path: Path
    correlator: Correlator
    frames: fb.Real  # (2, 2 * block): the last two blocks of the reference, and of the first output
    moments: fb.Real  # (3, microphone): running means of x x, x y and y y
    benefit: float = 0.0  # from -1 to 1: how much quieter the residual is than the microphone
    share: float = 0.0  # of the estimate that is subtracted


@dataclass
class Running:
    cancellers: list[Canceller] = field(default_factory=list)  # one, once the first chunk has told the sizes
    held: list[fb.Real] = field(default_factory=list)  # less than a block of each signal


class EchoCanceller(fb.FrameNode):
    """Acoustic echo cancellation: it learns the path from a loudspeaker to each microphone, and subtracts the echo.

    A Kalman filter follows the path. A correlator searches the output for the reference, and whatever it finds
    there is echo that the filter does not know: at the start, or after the path or the delay has changed. The
    filter then moves to that delay and becomes unsure, so that it learns fast. Until an echo is found, and while
    subtracting would add sound, the microphones pass untouched. `echo` is what was taken from the first.
    """

    type = "echo"
    equation = r"e_m(n) = y_m(n) - \sum_j w_m(j) \, x(n - D - j)"

    tail: float = Field(256, ge=1, le=2000, description="Milliseconds of the echo that the filter spans.")
    reach: float = Field(250, ge=0, le=2000, description="The longest delay that it finds, in milliseconds.")
    block: float = Field(8, ge=2, le=64, description="Milliseconds taken at a time, which is its delay.")

    def start(self) -> Running:
        return Running()

    def step(self, state: Running, audio: fb.Audio, playback: fb.Audio) -> Cancelled:
        block, lags, partitions, bins = self.sizes(audio.context.rate)
        microphones = len(audio.data)
        chunks = [audio.data, playback.data, *audio.images.untimed()]
        if not state.cancellers:
            path, frames = (
                unknown_path(microphones, block, lags, partitions),
                np.zeros((2, 2 * block), np.float32),
            )
            moments = np.zeros((3, microphones), np.float32)
            state.cancellers = [Canceller(path, correlator(lags, bins), frames, moments)]
            state.held = [np.zeros((len(chunk), 0), np.float32) for chunk in chunks]
        joined = [
            np.hstack([old, new], dtype=np.float32) for old, new in zip(state.held, chunks, strict=True)
        ]
        samples = joined[0].shape[1]
        count = samples if audio.final else samples - samples % block
        state.held = [each[:, count:].copy() for each in joined]
        heard, played = joined[0][:, :count], joined[1][0, :count]
        output = heard.copy()
        for start in range(0, count - block + 1, block):
            now = slice(start, start + block)
            output[:, now] = cancel(
                state.cancellers[0], heard[:, now], played[now], block / audio.context.rate
            )
        images = fb.Images.of([each[:, :count] for each in joined[2:]])
        echo = fb.Audio(audio.context, heard[:1] - output[:1], audio.references[:1], final=audio.final)
        return Cancelled(fb.Audio(audio.context, output, audio.references, images, audio.final), echo)

    def sizes(self, rate: float) -> tuple[int, int, int, int]:
        """Samples in a block, blocks that are searched, blocks of the filter, and bins that are searched."""
        block = fast_size(max(16, 2 * self.block * rate / 1000), 2) // 2
        lags, partitions = (math.ceil(span * rate / 1000 / block) for span in (self.reach, self.tail))
        return block, lags + 1, partitions + 1, min(block, round(2 * block * BAND / rate))

    def plan(self, audio: fb.Shape, playback: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        out = audio.but(hop=fb.symbol("N_E", "samples in a block", self.sizes(audio.rate.value)[0]))
        return out, out.but(channels=1)

    def cost(self, audio: fb.Shape) -> fb.Ops:
        block, lags, partitions, bins = self.sizes(audio.rate.value)
        m, cells = audio.channels, partitions * (block + 1)
        transforms = (m * (2 + 2 * CONSTRAINED) + 4) * fb.ops.fft(2 * block)
        kalman = cells * (m * fb.Ops(mul=8, add=8) + fb.Ops(mul=13, add=6))
        search = lags * bins * fb.Ops(mul=8, add=8)
        return audio.samples / block * (transforms + (kalman + search).run_as("loop"))

    def workspace(self, audio: fb.Shape) -> fb.Size:
        block, lags, partitions, bins = self.sizes(audio.rate.value)
        rows = 2 * (lags + partitions) + (2 * audio.channels + 1) * partitions + 10 * audio.channels + 12
        return rows * (block + 1) + 4 * lags * bins

    def delay(self, out: fb.Shape) -> fb.Size:
        return out.hop


def cancel(state: Canceller, heard: fb.Real, played: fb.Real, seconds: float) -> fb.Real:
    """One block of the microphones, (microphone, sample), less the echo."""
    microphones, block = heard.shape
    path, frames = state.path, state.frames
    frames[:, :block] = frames[:, block:]
    frames[0, block:] = played
    reference = np.fft.rfft(frames[0])
    echo = predict(path, reference)

    padded = np.zeros((microphones + 1, 2 * block), np.float32)
    padded[:microphones, block:] = heard - echo
    padded[microphones, block:] = heard[0]
    spectra = np.fft.rfft(padded)
    correct(path, spectra[:microphones], seconds)

    state.benefit += min(1.0, seconds / JUDGING) * (benefit(spectra[microphones], spectra[0]) - state.benefit)
    copied = is_copy(state.moments, heard, played, np.float32(seconds / COPY_MEMORY))
    helps = state.benefit > 0 and not copied
    share, ramp = (1.0 if helps else 0.0), np.arange(1, block + 1).astype(np.float32) / block
    output = heard - (state.share + (share - state.share) * ramp) * echo
    state.share = share

    frames[1, block:] = output[0]
    lag, gain = find_echo(state.correlator, np.fft.rfft(frames[1]), reference, seconds)
    if lag >= 0 and not copied:
        delay = max(0, lag - 1)
        if not helps or delay < path.delay:
            move(path, delay, helps)
        doubt(path, lag, gain, seconds)
    return output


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
        xx, xy, yy = np.float32(0), np.float32(0), np.float32(0)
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
