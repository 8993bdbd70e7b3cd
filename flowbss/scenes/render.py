"""From a scene to sound."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..audio import Recording, as_recording
from ..documents import Document
from ..errors import FlowbssError
from ..signals import Turn
from .check import check
from .conversation import Dry, take_turns
from .noise import make_noise
from .room import Receiver, Taps
from .scene import POSTURES, Loudspeaker, Scene, Talker
from .speech import read_response, read_speech

LOUDNESS = 0.03  # a talker's RMS over all the microphones, while they speak
PEAK = 0.99  # of full scale: a louder scene is turned down, so that it can be saved as integers
KNEE = 4.0  # times the RMS: where a loudspeaker's soft clipping sets in, near the peaks of speech

Progress = Callable[[float], None]
Keep = Callable[
    [Hashable, Callable[[], Dry]], Dry
]  # what it holds under a key, or else what the function makes


@dataclass(frozen=True, eq=False)
class Rendering:
    """`mix` is (sample, channel). `images` is (talker, sample, channel): each talker alone, without noise.

    `turns` says who spoke when, in order of the starts. It is empty if everybody talks throughout.
    With a loudspeaker, the last channel is its playback, and `echo` (sample, microphone) is what the array hears of it.
    """

    mix: NDArray[np.float32]
    images: NDArray[np.float32]
    rate: int
    array: Array
    turns: tuple[Turn, ...] = ()
    echo: NDArray[np.float32] | None = None

    @property
    def playback(self) -> int | None:
        return None if self.echo is None else self.mix.shape[1] - 1

    def recording(self, name: str = "the scene") -> Recording:
        """The mixture with its images and turns, so that a run of it is scored."""
        return replace(
            as_recording(self.mix, self.rate, self.images, name), turns=self.turns, playback=self.playback
        )


def _rms(audio: NDArray[np.float32]) -> float:
    return float(np.sqrt(np.mean(np.square(audio), dtype=np.float64)))


def _places(
    talker: Talker, said: list[tuple[int, Dry]], scene: Scene, receiver: Receiver, rng: np.random.Generator
) -> Iterator[tuple[Taps, int, list[tuple[int, Dry]]]]:
    """For each place of the talker's head: its response, the taps before time 0, and what is said there."""
    postures = rng.standard_normal((POSTURES, 3))
    postures *= talker.sway / np.linalg.norm(postures, axis=1, keepdims=True)
    taken = rng.integers(POSTURES if talker.sway else 1, size=len(said)).tolist()
    changes = [0, *(round(move.time * scene.sample_rate) for move in talker.moves), scene.samples]
    for seat, (arrives, leaves) in zip(talker.seats, pairwise(changes), strict=True):
        by_posture = defaultdict(list)
        for posture, (start, dry) in zip(taken, said, strict=True):
            first, last = max(start, arrives), min(start + len(dry), leaves)
            if first < last:
                by_posture[posture].append((first, dry[first - start : last - start]))
        for posture, parts in by_posture.items():
            if seat.response:
                yield read_response(Path(seat.response), scene.sample_rate), 0, parts
            else:
                response = receiver.response(scene.room, seat.offset + postures[posture])
                yield response, receiver.width // 2, parts


def _add(image: NDArray[np.float32], start: int, dry: Dry, response: Taps) -> None:
    """Add speech, as each microphone hears it, to an image (channel, sample). `start` may be negative."""
    from scipy import fft

    length = len(dry) + response.shape[1]
    size = fft.next_fast_len(length, real=True)
    first = max(start, 0)
    last = min(start + length, image.shape[1])
    spectrum = fft.rfft(dry, size)
    for row, taps in zip(image, response, strict=True):
        row[first:last] += fft.irfft(spectrum * fft.rfft(taps, size), size)[first - start : last - start]


def _emitted(loudspeaker: Loudspeaker, said: list[tuple[int, Dry]], scene: Scene) -> list[tuple[int, Dry]]:
    """What comes out of a loudspeaker: late, and with the part of tanh(x) that no multiple of x explains."""
    whole = np.concatenate([dry for _, dry in said], dtype=np.float64)
    bent = np.tanh(whole / (KNEE * whole.std()))
    products = bent - whole * (bent @ whole) / (whole @ whole)
    whole += loudspeaker.distortion * np.linalg.norm(whole) / np.linalg.norm(products) * products
    pieces = np.split(whole.astype(np.float32), np.cumsum([len(dry) for _, dry in said])[:-1])
    late = round(loudspeaker.delay * scene.sample_rate)
    return [(start + late, piece) for (start, _), piece in zip(said, pieces, strict=True)]


def _playback(said: list[tuple[int, Dry]], samples: int) -> NDArray[np.float32]:
    played, loudness = np.zeros(samples, np.float32), _rms(np.concatenate([dry for _, dry in said]))
    for start, dry in said:
        played[start : start + len(dry)] = LOUDNESS / loudness * dry
    return played


def _image(
    scene: Scene,
    index: int,
    said: list[tuple[int, Dry]],
    receiver: Receiver,
    gains: NDArray[np.float64],
    rng: np.random.Generator,
) -> NDArray[np.float32]:
    """(microphone, sample): one source alone, at its level."""
    talker, samples = scene.sources[index], scene.samples
    if isinstance(talker, Loudspeaker) and said:
        said = _emitted(talker, said, scene)
    image, heard = np.zeros((len(gains), samples), np.float32), False
    for response, lead, parts in _places(talker, said, scene, receiver, rng):
        heard |= bool(parts[0][0] + abs(response).max(0).argmax() < samples + lead)
        for start, dry in parts:
            _add(image, start - lead, dry, gains.astype(np.float32)[:, None] * response)
    if not (heard and image.any()):
        name = ".".join(map(str, scene.key(index)))
        raise FlowbssError(f"{name} is not heard before the scene ends.", "Raise seconds.")
    speaking = sum(len(dry) for _, dry in said) / samples
    image *= LOUDNESS * 10 ** (talker.level / 20) * speaking**0.5 / _rms(image)
    return image


def render_scene(scene: Scene, progress: Progress | None = None, keep: Keep | None = None) -> Rendering:
    """Simulate a scene. `progress` is told the part that is done, from 0 to 1.

    With `keep`, a talker whose sound at the array is as in an earlier scene is not simulated again.
    """
    array, rate, samples = check(scene, Document("the scene")), scene.sample_rate, scene.samples
    # Separate streams, so that adding noise or a talker leaves the rest as it was.
    gain_rng, noise_rng, *talker_rngs = np.random.default_rng(scene.seed).spawn(2 + len(scene.sources))
    gains = 10 ** (scene.gain_mismatch * gain_rng.uniform(-1, 1, len(array.positions)) / 20)
    receiver = Receiver(array, rate)
    images = np.empty((len(scene.sources), samples, len(gains)), np.float32)
    voices = zip(scene.voices(), talker_rngs, strict=True)
    speech = take_turns(
        scene, [read_speech(voice, rate, samples, rng).astype(np.float32) for voice, rng in voices]
    )
    for index, (talker, said) in enumerate(zip(scene.sources, speech, strict=True)):
        simulate = partial(_image, scene, index, said, receiver, gains, talker_rngs[index])
        if keep and not any(seat.response for seat in talker.seats):  # a response's file may change
            spoken = tuple((start, hash(dry.tobytes())) for start, dry in said)
            key = (array, scene.room, rate, samples, scene.seed, scene.gain_mismatch, index, talker, spoken)
            simulate = partial(keep, key, simulate)
        images[index] = simulate().T
        if progress:
            progress((index + 1) / (len(images) + 1))
    images, echo = (images[:-1], images[-1]) if scene.loudspeaker else (images, None)
    mix = images.sum(0)
    if scene.noise:
        noise = make_noise(array, scene.noise.kind, rate, samples, noise_rng)
        if scene.noise.kind == "diffuse":  # it is sound, and so passes through the microphones
            noise *= gains
        noise *= _rms(mix) * 10 ** (-scene.noise.snr / 20) / _rms(noise)
        mix += noise
    if echo is not None:
        mix = np.column_stack([mix + echo, _playback(speech[-1], samples)])
        images = np.pad(images, ((0, 0), (0, 0), (0, 1)))
    sounds = [sound for sound in (mix, images, echo) if sound is not None]
    if (peak := max(max(sound.max(), -sound.min()) for sound in sounds)) > PEAK:
        for sound in sounds:
            sound *= PEAK / peak
    if progress:
        progress(1.0)
    turns = [
        Turn(index, start / rate, (start + len(dry)) / rate)
        for index, said in enumerate(speech[: len(images)] if scene.has_turns else ())
        for start, dry in said
    ]
    return Rendering(mix, images, rate, array, tuple(sorted(turns, key=lambda turn: turn.start)), echo)
