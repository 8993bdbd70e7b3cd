"""Who speaks when in a scene, and what they say then."""

from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np
from numpy.typing import NDArray

from .scene import Conversation, Scene

Dry = NDArray[np.float32]

FRAME = 0.01  # seconds over which a voice's level is taken, and in which a turn fades in and out
PAUSE_LEVEL = -30.0  # dB against the mean power: a fainter frame is a pause
LONGEST_PAUSE = 0.2  # seconds. A longer one would make the turn's truth wrong, so it is cut to this
SPREAD = 0.5  # a drawn turn's length lies within this part of the mean
OVERLAP = (
    0.25,
    0.75,
)  # of the shorter turn: an interruption is plain to hear, and leaves both some time alone


class Voice:
    """Speech with its long pauses cut short. Each turn goes on where the last one stopped."""

    def __init__(self, dry: Dry, rate: int) -> None:
        self.frame, self.spoken = round(FRAME * rate), 0
        frames = np.pad(dry, (0, -len(dry) % self.frame)).reshape(-1, self.frame)
        power, index = np.square(frames).mean(1), np.arange(len(frames))
        loud = power >= 10 ** (PAUSE_LEVEL / 10) * power.mean()
        last_loud = np.maximum.accumulate(np.where(loud, index, -np.inf))
        kept = index - last_loud <= round(LONGEST_PAUSE / FRAME)
        self.frames, self.loud = frames[kept], loud[kept]

    def phrase(self, wanted: int, least: int, most: int) -> int:
        """The length in samples, nearest to `wanted`, after which the voice pauses."""
        lengths = np.arange(least // self.frame + 1, most // self.frame + 1)
        loud = self.loud.take(self.spoken + lengths[:, None] - [1, 0], mode="wrap")
        ends = lengths[loud[:, 0] & ~loud[:, 1]] * self.frame
        return int(ends[abs(ends - wanted).argmin()]) if len(ends) else wanted

    def say(self, samples: int) -> Dry:
        frames = self.spoken + np.arange(-(-samples // self.frame))
        self.spoken += len(frames)
        while not self.loud[self.spoken % len(self.loud)]:
            self.spoken += 1
        from_edge = np.minimum(np.arange(samples) + 1, np.arange(samples, 0, -1))
        fade = np.minimum(from_edge / self.frame, 1).astype(np.float32)
        return self.frames.take(frames, axis=0, mode="wrap").ravel()[:samples] * fade


def _drawn(
    talk: Conversation, voices: Mapping[int, Voice], scene: Scene, rng: np.random.Generator
) -> Iterator[tuple[int, int, Dry]]:
    """(talker, start, speech). Everybody speaks once before anybody speaks again, and at most two at once."""
    rate, first_round = scene.sample_rate, rng.permutation(list(voices)).tolist()
    floor, alone, end = -1, 0, 0  # who has the floor, since when nobody else speaks, and until when
    for number in count():
        turn, pause = talk.turn * rate, talk.pause * rate
        if number < len(voices):
            share = scene.samples / len(voices)  # the longest pause and turn must fit into it
            talker, turn, pause = first_round[number], min(turn, share / 2), min(pause, share / 8)
        else:
            talker = int(rng.choice([other for other in voices if other != floor] or [floor]))
        least, most = round(turn * (1 - SPREAD)), round(turn * (1 + SPREAD))
        length = voices[talker].phrase(int(rng.integers(least, most + 1)), least, most)
        if floor not in (-1, talker) and rng.random() < talk.overlap:
            start = end - round(rng.uniform(*OVERLAP) * min(end - alone, length))
        else:
            start = end + int(rng.uniform(0, 2 * pause))
        if start + least > scene.samples:
            return
        floor, alone, end = talker, max(start, end), min(start + length, scene.samples)
        yield talker, start, voices[talker].say(end - start)


def take_turns(scene: Scene, speech: list[Dry]) -> list[list[tuple[int, Dry]]]:
    """For each talker, the start and the sound of their turns. Without turns, they talk throughout."""
    said: list[list[tuple[int, Dry]]] = [[] for _ in speech]
    rate, drawn = scene.sample_rate, {}
    for index, (talker, dry) in enumerate(zip(scene.sources, speech, strict=True)):
        if talker.turns:
            voice = Voice(dry, rate)
            spans = [
                (round(start * rate), min(round(end * rate), scene.samples)) for start, end in talker.turns
            ]
            said[index] = [(start, voice.say(end - start)) for start, end in sorted(spans) if start < end]
        elif scene.conversation:
            drawn[index] = Voice(dry, rate)
        else:
            said[index] = [(0, dry)]
    if scene.conversation and drawn:
        rng = np.random.default_rng([scene.seed, 1])  # apart from the streams of the voices and the noise
        for index, start, sound in _drawn(scene.conversation, drawn, scene, rng):
            said[index].append((start, sound))
    return said
