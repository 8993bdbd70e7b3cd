from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.voices import Voices
from .clues import FRAME, FRAMES, TINY, lasting, leading, likeness, modulation, own_share, powers, sounding
from .pieces import PIECES, Pieces

# Logistic regressions, which tests/benchmarks/fit_persons.py fits: without the listener's opinion, and with it.
WEIGHTS = {
    "bias": (-2.94, -0.01),
    "pair": (0.51, 4.02),
    "level": (0.53, 0.47),
    "own": (0.0, 0.56),
    "likeness": (0.0, 0.0),
    "modulation": (3.13, 1.21),
    "lasting": (1.34, 0.95),
    "speech": (0, 11.41),
    "two": (0, 2.33),
    "same": (0, -4.0),
    "overlap": (0, 1.06),
}
FLOOR = 0.02  # added to a share before its logarithm is taken: less is chance
DOUBT = 1.0  # log odds: between one in four and three in four
ONE_VOICE = 0.15  # of `likeness`: twice the most that two cleanly separated voices showed
COPY = 0.5  # of `likeness`: more than two voices show in any noise, though an echo may be heard as a second
FADES = 0.3  # of `lasting`: noise keeps about 1, and echoes next to nothing
HEARD_AT_ONCE = 0.3  # of the speech with two voices: over twice what the network hears in a lone talker
PAUSE = 0.05  # of the mean piece's power
CERTAIN = 20.0  # log odds, of an output that was not in question
BACKGROUND = -1


@dataclass(frozen=True, eq=False)
class Persons(fb.Signal):
    """Which person each separated output belongs to, if any."""

    axes = ("outputs",)
    owners: fb.Indices  # (output,): the output that is its person's best, or -1 for the background
    odds: fb.Real  # (output,): the log odds that it is a further person
    power: fb.Real  # (output,): in the speech band
    together: float  # the usual `own_share` of the two persons who most speak at once; 0 if they take turns
    clips: int = field(default=0, kw_only=True)  # that the voice detector was run on

    @property
    def best(self) -> fb.Indices:
        """Each person's best output."""
        return np.flatnonzero(self.owners == np.arange(len(self.owners)))

    @property
    def second(self) -> float:
        """The log odds that there is a second person."""
        return float(np.sort(self.odds)[-2]) if len(self.odds) > 1 else -CERTAIN

    @property
    def alone_in_noise(self) -> bool:
        """Surely nobody else speaks, and the other outputs hold more noise than parts of the talker."""
        spare, noise = self.odds <= 0, self.power[self.owners == BACKGROUND].sum()
        return bool(self.second < -DOUBT and 2 * noise > self.power[spare].sum())

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 3 * shape.channels + 1

    def sizes(self) -> dict[str, int]:
        parts = int(np.count_nonzero(self.owners != BACKGROUND)) - len(self.best)
        return {"outputs": len(self.best), "parts": parts, "clips": self.clips}

    def picture(self, figure: Any) -> str:
        axes, outputs = figure.subplots(), np.arange(len(self.owners))
        level, chance = 10 * np.log10(self.power / self.power.max()), (1 + np.tanh(self.odds / 2)) / 2
        person, noise = self.owners == outputs, self.owners == BACKGROUND
        for marked, label, marker in (
            (person, "Person", "o"),
            (~person & ~noise, "Part of one", "+"),
            (noise, "Background", "x"),
        ):
            axes.plot(level[marked], chance[marked], marker, ls="", mew=2, label=label)
        axes.set(xlabel="Level, dB", ylabel="Chance of a new person", ylim=(-0.1, 1.1))
        figure.legend(loc="outside upper center", ncols=3)
        return f"Each mark is a separated output. Persons: {person.sum()} of {len(outputs)}."


class Judge(fb.StateNode):
    """Source counting after separation: it keeps the outputs that are people.

    The output with the most speech is a person. Each further one is added, at equal level, to the person whom it
    resembles most, and is another person if the detector of `voices` finds two voices in the sum. That and lesser
    features c, such as whether the two are heard as the same voice, give its odds. If it is nobody new, it is added
    to that person if it is a part of their voice, and else it is background.
    No more are kept than a given number of talkers, and if there are just so many outputs, all are.
    """

    type = "persons"
    on_device = False
    finishing = True
    causal = False
    equation = r"\log \mathrm{odds}_i = b + w \log P(\text{two voices in } s_i / \sigma_i + s_j / \sigma_j) + \textstyle\sum_n w_n c_{nij}"

    odds: float = Field(1, gt=0, description="The odds that an output must reach. Lower finds more people.")

    def start(self) -> Pieces:
        return Pieces()

    def fold(self, state: Pieces, audio: fb.Audio) -> None:
        state.add(audio)

    def learn(self, state: Pieces, voices: Voices) -> Persons:
        """The `voices` may be those of a sample."""
        envelopes, count = state.envelopes(), len(state.references)
        owners, odds, notes = np.arange(count), np.full(count, CERTAIN), list[str]()
        given, clips = voices.context.sources, 0

        def settled(heard: Voices) -> bool:
            """Two outputs are two people if two voices are heard in the recording, or else in their sum."""
            return count == 2 and not given and heard.weight * overlap(heard) > HEARD_AT_ONCE

        if asks := bool(state.held) and count > (given or 1) and not settled(voices):
            (voices,), clips = (
                voices.hear([state.loudest(int(envelopes.sum(axis=1).argmax()))[0].sum(axis=0)]),
                1,
            )
            asks = not settled(voices)
        if asks:
            persons = list[int]()
            for output, nearest, clues in candidates(state, voices, persons):
                if clues:
                    copy = clues["likeness"] > COPY
                    odds[output] = -CERTAIN if copy else log_odds(clues, voices.weight) - np.log(self.odds)
                if odds[output] > 0 and len(persons) < (given or count):
                    persons.append(output)
                elif is_part(clues) and state.references[output] == state.references[nearest]:
                    owners[output] = nearest
                else:
                    owners[output] = BACKGROUND
            notes = [] if given else doubts(len(persons), odds)
        at_once = together(envelopes[owners == np.arange(count)])
        clips += asks * (2 * count - 1)
        return Persons(owners, odds, envelopes.mean(axis=1), at_once, clips=clips, notes=tuple(notes))

    def plan(self, audio: fb.Shape, voices: fb.Shape) -> fb.Shape:
        audio = audio.but(parts=0)
        if "uncounted" in voices.facts:
            return audio.but(outputs=audio.channels, clips=2 * audio.channels)
        asks = fb.switch(audio.channels - voices.sources)
        return audio.but(outputs=fb.minimum(audio.channels, voices.sources), clips=asks * 2 * audio.channels)

    def finds(self) -> tuple[str, ...]:
        return ("outputs", "parts", "clips")

    def cost(self, audio: fb.Shape, voices: fb.Shape, out: fb.Shape) -> fb.Ops:
        size, n = fb.nearest(FRAME * audio.rate), audio.channels
        seconds = FRAME * fb.minimum(fb.floor(audio.samples / size), PIECES * FRAMES)
        each_frame = fb.Ops(mul=size) + fb.ops.fft(size) + Pieces.BINS * fb.Ops(mul=3, add=2, div=1)
        clues = n * seconds / FRAME * Pieces.BINS * fb.Ops(mul=2, add=3, div=0.5)
        windows = fb.ceil(audio.samples / (FRAMES * size)) * size * fb.Ops(mul=2, add=1, div=1)
        heard = out.clips * (Voices.hearing(voices, seconds) + clues)
        return n * fb.floor(audio.samples / size) * each_frame + windows + heard

    def workspace(self, audio: fb.Shape) -> fb.Size:
        n = audio.channels
        held = fb.minimum(audio.samples, (n * PIECES + 2) * FRAMES * FRAME * audio.rate)
        return n * (2 * held + audio.samples / (FRAME * audio.rate))


def candidates(
    pieces: Pieces, voices: Voices, persons: list[int]
) -> Iterator[tuple[int, int, dict[str, float]]]:
    """Each output, from the most speech to the least; the person whom it is most like; and its clues.

    The caller adds to `persons` as it goes. Until there is one, there are no clues.
    """
    outputs = range(len(pieces.references))
    alone = voices.hear(pieces.loudest(output)[0][output] for output in outputs)
    own = [powers(pieces.loudest(output)[1][output]) for output in outputs]
    speech = np.array([1 - heard(alone[n], alone[n].counts[0], sounding(own[n])) for n in outputs])
    loudness = np.array([power @ sounding(power) / sounding(power).sum() for power in own])
    for output in np.argsort(-loudness * speech**2, kind="stable").tolist():
        if not persons:
            yield output, output, {}
            continue
        sound, spectra = pieces.loudest(output)
        power, alike = powers(spectra), likeness(spectra[output], spectra[persons])
        nearest = persons[alike.argmax()]
        usual = power[[output, nearest]].mean(axis=1)
        (both,) = voices.hear([np.float32(usual**-0.5) @ sound[[output, nearest]]])
        leads = leading(power[[output, nearest]] / usual[:, None])
        first, second = (heard(both, both.local, lead) + TINY for lead in leads)
        two = heard(both, both.counts[2], sounding(power[output]))
        clues = {
            "pair": len(outputs) == 2,  # one output of two is seldom spare
            "level": np.log(loudness[output] / loudness[persons[0]]),
            "own": np.log(FLOOR + min(own_share(power[[output, person]]) for person in persons)),
            "likeness": alike.max(),
            "modulation": np.log(FLOOR + modulation(power[output])),
            "lasting": np.log(FLOOR + lasting(power[output], power[nearest])),
            "speech": np.maximum(two, 1 - heard(alone[output], alone[output].counts[0], leads[0])),
            "two": np.log(FLOOR + two),
            "same": first @ second / np.sqrt((first @ first) * (second @ second)),
            "overlap": np.log(FLOOR + overlap(voices)),
        }
        yield output, nearest, {name: float(clue) for name, clue in clues.items()}


def heard(voices: Voices, probabilities: fb.Real, weights: fb.Real) -> fb.Real:
    """The mean of a listener's probabilities (..., frame), with weights for the longer frames of the clues."""
    frames = voices.at(FRAME * (np.arange(len(weights)) + 0.5))
    return np.asarray(probabilities[..., frames] @ weights / weights.sum(), float)


def log_odds(clues: dict[str, float], opinion: float, weights: dict[str, Any] = WEIGHTS) -> float:
    without, heard = np.sum(
        [np.multiply(weights[name], clue) for name, clue in ({"bias": 1} | clues).items()], axis=0
    )
    return float(without + opinion * (heard - without))


def is_part(clues: dict[str, float]) -> bool:
    """It rises and falls with the person, or most of it is speech that they lack, as when they have moved."""
    follows = clues["likeness"] > ONE_VOICE or np.exp(clues["lasting"]) < FADES
    return bool(follows or clues["speech"] * np.exp(clues["own"]) > 0.5)


def overlap(voices: Voices) -> float:
    """The share of the speech in which two voices are heard."""
    _, one, two = voices.counts.sum(axis=1)
    return float(two / (one + two + 1e-9))


def together(envelopes: fb.Real) -> float:
    """From the persons' powers (person, frame), in the pieces in which a pair of them is not silent."""
    frames = min(FRAMES, envelopes.shape[1])
    pieces = envelopes[:, : envelopes.shape[1] // frames * frames].reshape(len(envelopes), -1, frames)
    total = pieces.sum(axis=(0, 2))
    spoken = pieces[:, total >= PAUSE * total.mean()]
    pairs = combinations(range(len(spoken)), 2)
    return max((float(np.median(own_share(spoken[[*pair]]))) for pair in pairs), default=0)


def doubts(count: int, odds: fb.Real) -> list[str]:
    closest = odds[abs(odds).argmin()]
    if abs(closest) >= DOUBT:
        return []
    return [in_doubt(count - 1 if closest > 0 else count + 1)]


def in_doubt(other: int) -> str:
    return f"The number of talkers is in doubt: there may be {other}. If you know it, give --sources."
