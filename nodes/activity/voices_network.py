import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import ClassVar

import numpy as np
from pydantic import Field

import flowbss as fb

from .vad import LEVEL_COST, QUIET, levels, quantile
from .voices import CLASSES, STEP, WINDOW, frames_in, sample_at
from .voices_windows import BLOCK, Listening

SEGMENTATION = fb.Pretrained(
    name="pyannote segmentation-3.0",
    repository="onnx-community/pyannote-segmentation-3.0",
    revision="733a93b6473d019a773298e08cefa686894b1854",
    file="onnx/model.onnx",
    sha256="057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    size=5_986_908,
    variable="FLOWBSS_MODEL",
)
RATE, HOP, FIELD = 16_000, 270, 991  # of the network: Hz, and the samples between its frames and in each
# What `fb.Network` counts in the file, so that a cost needs neither the file nor the time to read it.
EACH_RUN = fb.Ops(1_251_840, 1_251_840, work="matrix") + fb.Ops(8243, 8964, 8400)
EACH_FRAME = fb.Ops(2_234_368, 2_234_368, work="matrix") + fb.Ops(7978, 13_396, 5303, div=8199)
WEIGHTS, ACTIVATIONS = 1_493_322, (8401, 4590)  # values; those of a run, and of each frame

RUMBLE = 100  # Hz: the high-pass has the magnitude of a fourth-order Butterworth filter
GUARD = 0.1  # seconds of zeros, for the first and last frames' fields and the filter's ringing
OWN_VOICE, OWN_BLOCKS = 10.0, 3  # a channel that is 10 dB louder for 0.2 s holds someone of its own
BATCH = 2  # windows in one run, for a quarter less time each. Four save a third, and take 70 MB more
MODEL = "The model's file. By default, that which `FLOWBSS_MODEL` names, or else the hub's."


class NetworkVoices(Listening):
    """Local speaker segmentation by pyannote's segmentation-3.0 (Plaquet and Bredin, 2023), on onnxruntime.

    Learned band-pass filters, two convolutions and four bidirectional LSTM layers give the probability of each set
    of at most two voices out of three. It takes windows of up to 10 s at 16 kHz, high-passed and normalised.
    Of an array it hears one microphone, and of a call or of lavaliers the sum.
    """

    type = "voices.network"
    equation = r"P(S \mid l) = \text{softmax}_S \, \text{MLP}(\text{BLSTM}(\text{SincNet}(x)))_l, \quad S \subset \{1, 2, 3\}, \; |S| \le 2"
    weight: ClassVar[float] = 1

    model: str | None = Field(None, description=MODEL)

    def channels(self, sound: fb.Real, rate: int) -> fb.Real:
        return one_channel(sound, rate)[None]

    def classes(self, windows: Sequence[fb.Real], rate: int) -> list[fb.Real]:
        monos = [one_channel(sound, rate) for sound in windows]
        frames = [frames_in(len(mono), rate) for mono in monos]

        def hear(batch: list[int]) -> Iterator[tuple[int, fb.Real]]:
            waves = np.array([prepared(monos[number], rate) for number in batch])
            logarithms = fb.Network(SEGMENTATION.path(self.model)).run(waves[:, None])[0]
            return zip(batch, np.exp(logarithms).swapaxes(1, 2), strict=True)

        sounding = {number: frames[number] for number, mono in enumerate(monos) if mono.any()}
        heard = dict(chain.from_iterable(fb.side_by_side(hear, list(batches(sounding)))))
        nobody = np.eye(CLASSES, 1, dtype=np.float32)
        return [heard.get(number, nobody.repeat(count, axis=1)) for number, count in enumerate(frames)]

    def window_cost(self, channels: fb.Size, frames: fb.Size, rate: fb.Size) -> fb.Ops:
        samples, seconds = frames * STEP * rate, fb.ceil(frames * STEP + GUARD)
        mixing = fb.minimum(channels - 1, 1) * channels * samples * LEVEL_COST
        resampling = fb.ops.fft(seconds * rate) + fb.ops.fft(seconds * RATE) + fb.Ops(mul=seconds * RATE)
        scaling = samples * fb.Ops(other=2, div=1) + (FIELD + frames * HOP) * fb.Ops(mul=1, add=3, div=1)
        return mixing + resampling + scaling + EACH_RUN + frames * (EACH_FRAME + fb.Ops(div=CLASSES))

    def workspace(self, audio: fb.Shape, out: fb.Shape) -> fb.Size:
        network = WEIGHTS + ACTIVATIONS[0] + ACTIVATIONS[1] * fb.minimum(out.frames, WINDOW)
        return network + Listening.workspace(self, audio, out)


class ModelChoice(fb.Node):
    """Picks `network` if the model of `voices.network` can be had, and else `fallback`. It hears no sound.

    On first use it downloads the model. A plan never does, and allows for both.
    """

    type = "choice.model"
    equation = r"\text{network if its file is at hand, else fallback}"

    model: str | None = Field(None, description=f"{MODEL} With `none`, go without.")

    def run(self, audio: fb.Context) -> fb.Choice:
        if SEGMENTATION.declined(self.model):
            return fb.Choice("fallback")
        if failure := SEGMENTATION.fetch(self.model):
            note = (
                f"The model that knows voices could not be had, since {failure}. Direction and level alone were used, "
                "so noise or someone who moves may count as a talker. Name its file with --model, or give --model none."
            )
            return fb.Choice("fallback", notes=(note,))
        return fb.Choice("network")

    def plan(self, audio: fb.Shape) -> fb.Shape:
        return audio.given(
            among=("fallback",) if SEGMENTATION.declined(self.model) else ("network", "fallback")
        )

    def cost(self) -> fb.Ops:
        return fb.Ops()


def batches(frames: dict[int, int]) -> Iterator[list[int]]:
    """The numbers of windows that have equally many `frames`, in batches small enough for two cores to share."""
    size = min(BATCH, math.ceil(len(frames) / 2))
    for _, group in groupby(sorted(frames, key=frames.__getitem__), frames.__getitem__):
        alike = list(group)
        yield from (alike[first : first + size] for first in range(0, len(alike), size))


def prepared(mono: fb.Real, rate: int) -> fb.Real:
    """As the network takes it: at its rate, high-passed, with a whole field for each frame, and normalised."""
    frames, seconds = frames_in(len(mono), rate), math.ceil(len(mono) / rate + GUARD)
    gains = high_pass(seconds, min(rate, RATE))
    # Whole seconds hold whole samples at both rates, so cutting or padding the spectrum resamples exactly.
    # numpy keeps to single precision only when it normalises, which is more than twice as fast.
    spectrum = np.fft.rfft(mono / abs(mono).max(), seconds * rate, norm="forward")[: len(gains)] * gains
    wave = np.roll(np.fft.irfft(spectrum, n=seconds * RATE), (FIELD - HOP) // 2)
    wave = wave[: FIELD + (frames - 1) * HOP]
    return np.asarray(wave / wave.std())


@lru_cache(maxsize=16)
def high_pass(seconds: int, rate: int) -> fb.Real:
    """The gain of each bin below half the rate."""
    ratio = (np.arange(seconds * rate // 2) / (seconds * RUMBLE)) ** 4
    return np.asarray(ratio / np.sqrt(1 + ratio**2), np.float32)


def one_channel(sound: fb.Real, rate: int) -> fb.Real:
    """The channel with the most sound above its floor, plus any that holds someone whom those taken barely hear.

    The sum of an array's microphones would colour each direction differently, and add nobody.
    """
    if len(sound) == 1 or sound.shape[1] < sample_at(BLOCK, rate):
        return np.asarray(sound[0])
    power = levels(sound, sample_at(BLOCK, rate))[1]
    floor = quantile(power, QUIET)
    first, *others = np.argsort((floor - power).sum(axis=1), kind="stable")
    mono, heard = sound[first], power[first]
    for channel in others:
        if np.count_nonzero(power[channel] > OWN_VOICE * np.maximum(heard, floor[channel])) >= OWN_BLOCKS:
            mono, heard = mono + sound[channel], heard + power[channel]
    return np.asarray(mono)
