"""From a scene to sound."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..arrays import Array
from ..audio import Recording, as_recording
from ..cores import side_by_side
from ..documents import Document
from ..errors import FlowbssError
from ..signals import Images, Turn
from .check import check
from .conversation import Dry, take_turns
from .noise import make_noise
from .room import Receiver, Taps
from .scene import POSTURES, Loudspeaker, Scene, Talker
from .speech import read_response, read_speech

LOUDNESS = 0.03  # a talker's RMS over all the microphones, while they speak
PEAK = 0.99  # of full scale: a louder scene is turned down, so that it can be saved as integers
KNEE = 4.0  # times the RMS: where a loudspeaker's soft clipping sets in, near the peaks of speech
BLOCK = 4  # times a response's length: the FFTs of overlap-save, which then repeat a quarter of their work
LANES = 4  # microphones that are convolved at once, as many as the FFT takes in one vector

Sound = NDArray[np.float32]
Part = tuple[
    int, Dry, Taps
]  # the first sample, which may be negative; what is said; and through which response
Progress = Callable[[float], None]
# What it holds under a key, or else what the function makes.
Keep = Callable[[Hashable, Callable[[], "Image"]], "Image"]


@dataclass(frozen=True, eq=False)
class Rendering:
    """`mix` is (sample, channel). `images` is (talker, sample, channel): each talker alone, without noise.

    `turns` says who spoke when, in order of the starts. It is empty if everybody talks throughout.
    With a loudspeaker, the last channel is its playback, and `echo` (sample, microphone) is what the array hears of it.
    `alone` gives the images one by one. Those of a large scene are not held, but convolved again when asked for.
    """

    mix: NDArray[np.float32]
    alone: tuple[Callable[[], Sound], ...]
    rate: int
    array: Array
    turns: tuple[Turn, ...] = ()
    echo: NDArray[np.float32] | None = None

    @cached_property
    def images(self) -> Sound:
        images = np.empty((len(self.alone), *self.mix.shape), np.float32)
        for image, make in zip(images, self.alone, strict=True):
            image[:] = make()
        return images

    @property
    def playback(self) -> int | None:
        return None if self.echo is None else self.mix.shape[1] - 1

    def recording(self, name: str = "the scene") -> Recording:
        """The mixture with its images and turns, so that a run of it is scored."""
        mixture = as_recording(self.mix, self.rate, name=name)
        images = tuple(
            replace(mixture, name=f"image {number} of {name}", blocks=partial(_blocks, make))
            for number, make in enumerate(self.alone, 1)
        )
        return replace(mixture, images=images, turns=self.turns, playback=self.playback)


def _blocks(make: Callable[[], Sound], size: int) -> Iterator[Sound]:
    image = make()
    return (image[start : start + size] for start in range(0, len(image), size))


def _rms(audio: Sound) -> float:
    flat = audio.ravel()
    return float(np.sqrt(np.einsum("i,i", flat, flat, dtype=np.float64) / audio.size))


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


def convolved(parts: list[Part], microphones: int, samples: int) -> Sound:
    """(microphone, sample): the sum of the parts as the array hears them, by overlap-save."""
    from scipy import fft

    image = np.zeros((microphones, samples), np.float32)
    for start, dry, response in parts:
        taps = response.shape[1]
        size = fft.next_fast_len(min(BLOCK * taps, len(dry) + 2 * taps), real=True)
        first, last = max(start, 0), min(start + len(dry) + taps - 1, samples)
        if first >= last:
            continue
        padded = np.pad(dry, (taps - 1, size))[: last - start + size - 1]
        blocks = fft.rfft(sliding_window_view(padded, size)[:: size - taps + 1])
        for rows in (slice(row, row + LANES) for row in range(0, microphones, LANES)):
            heard = fft.irfft(blocks * fft.rfft(response[rows], size)[:, None], size, overwrite_x=True)
            joined = heard[..., taps - 1 :].reshape(len(heard), -1)
            image[rows, first:last] += joined[:, first - start : last - start]
    return image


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


class Image(NamedTuple):
    """One source alone, as (microphone, sample), and the parts from which to make it again."""

    sound: Sound
    parts: list[Part]

    @property
    def nbytes(self) -> int:
        return self.sound.nbytes + sum(dry.nbytes + response.nbytes for _, dry, response in self.parts)


def _image(
    scene: Scene,
    index: int,
    said: list[tuple[int, Dry]],
    receiver: Receiver,
    gains: NDArray[np.float64],
    rng: np.random.Generator,
) -> Image:
    """At its level."""
    talker, samples = scene.sources[index], scene.samples
    if isinstance(talker, Loudspeaker) and said:
        said = _emitted(talker, said, scene)
    parts, heard = list[Part](), False
    for response, lead, spoken in _places(talker, said, scene, receiver, rng):
        heard |= bool(spoken[0][0] + abs(response).max(0).argmax() < samples + lead)
        response = gains.astype(np.float32)[:, None] * response
        parts += [(start - lead, dry, response) for start, dry in spoken]
    image = convolved(parts, len(gains), samples)
    if not (heard and image.any()):
        name = ".".join(map(str, scene.key(index)))
        raise FlowbssError(f"{name} is not heard before the scene ends.", "Raise seconds.")
    speaking = sum(len(dry) for _, dry in said) / samples
    gain = LOUDNESS * 10 ** (talker.level / 20) * speaking**0.5 / _rms(image)
    image *= gain
    return Image(image, [(start, gain * dry, response) for start, dry, response in parts])


def _finished(make: Callable[[], Sound], gain: float, playback: bool) -> Sound:
    """(sample, channel), turned down with the rest of the scene, and silent in the playback's channel."""
    image = make() if gain == 1 else gain * make()
    return (np.pad(image, ((0, 1), (0, 0))) if playback else image).T


def _peak(sound: Sound) -> float:
    return float(max(sound.max(), -sound.min()))


def render_scene(scene: Scene, progress: Progress | None = None, keep: Keep | None = None) -> Rendering:
    """Simulate a scene. `progress` is told the part that is done, from 0 to 1.

    With `keep`, a talker whose sound at the array is as in an earlier scene is not simulated again.
    """
    array, rate, samples = check(scene, Document("the scene")), scene.sample_rate, scene.samples
    # Separate streams, so that adding noise or a talker leaves the rest as it was.
    gain_rng, noise_rng, *talker_rngs = np.random.default_rng(scene.seed).spawn(2 + len(scene.sources))
    gains = 10 ** (scene.gain_mismatch * gain_rng.uniform(-1, 1, len(array.positions)) / 20)
    receiver = Receiver(array, rate)

    def read(source: tuple[Path, np.random.Generator]) -> Dry:
        return read_speech(source[0], rate, samples, source[1]).astype(np.float32)

    speech = take_turns(scene, list(side_by_side(read, zip(scene.voices(), talker_rngs, strict=True))))

    def simulate(index: int) -> Image:
        talker, said = scene.sources[index], speech[index]
        make = partial(_image, scene, index, said, receiver, gains, talker_rngs[index])
        if not keep or any(seat.response for seat in talker.seats):  # a response's file may change
            return make()
        spoken = tuple((start, hash(dry.tobytes())) for start, dry in said)
        return keep(
            (array, scene.room, rate, samples, scene.seed, scene.gain_mismatch, index, talker, spoken), make
        )

    together, alone, echo, peak = np.zeros((len(gains), samples), np.float32), [], None, 0.0
    held = len(scene.talkers) * together.size <= Images.MOST_HELD
    for index, image in enumerate((map if keep else side_by_side)(simulate, range(len(speech)))):
        peak = max(peak, _peak(image.sound))
        if index < len(scene.talkers):
            together += image.sound
            alone.append(image.sound.view if held else partial(convolved, image.parts, *together.shape))
        else:
            echo = image.sound.T.copy()
        if progress:
            progress((index + 1) / (len(speech) + 1))
    mix = together.T.copy()
    if scene.noise:
        noise = make_noise(array, scene.noise.kind, rate, samples, noise_rng)
        if scene.noise.kind == "diffuse":  # it is sound, and so passes through the microphones
            noise *= gains
        noise *= _rms(together) * 10 ** (-scene.noise.snr / 20) / _rms(noise)
        mix += noise
    if echo is not None:
        mix = np.column_stack([mix + echo, _playback(speech[-1], samples)])
    gain = PEAK / max(peak, _peak(mix), PEAK)
    mix *= gain
    if echo is not None:
        echo *= gain
    images = tuple(partial(_finished, make, gain, echo is not None) for make in alone)
    if progress:
        progress(1.0)
    turns = [
        Turn(index, start / rate, (start + len(dry)) / rate)
        for index, said in enumerate(speech[: len(images)] if scene.has_turns else ())
        for start, dry in said
    ]
    return Rendering(mix, images, rate, array, tuple(sorted(turns, key=lambda turn: turn.start)), echo)
