"""What the judge keeps of a recording of any length: every frame's power, and each output's loudest pieces."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

import flowbss as fb

from .clues import BAND, FRAME, FRAMES, TINY, magnitudes, powers

PIECES = 5  # for each output: ten seconds, which a listener hears at once
SILENT = 0.01  # with all outputs together: of the loudest piece, or at the ends of the mean frame


class Piece(NamedTuple):
    sound: fb.Real  # (output, sample)
    spectra: fb.Real  # (output, frame, bin): magnitudes
    power: fb.Real  # (output, frame)
    energy: fb.Real  # (output,)


@dataclass
class Pieces:
    BINS: ClassVar[int] = round(FRAME * BAND[1]) - round(FRAME * BAND[0])

    waiting: fb.Queue = field(default_factory=fb.Queue)
    held: list[Piece] = field(default_factory=list)  # in order of time
    levels: list[fb.Real] = field(default_factory=list)  # (output, frame) of each piece
    references: tuple[int, ...] = ()
    size: int = 0  # of a frame, in samples

    def add(self, audio: fb.Audio) -> None:
        size = self.size = round(FRAME * audio.context.rate)
        self.references = audio.references
        self.waiting.put(audio.data if audio.spoiled is None else audio.data * ~audio.spoiled)
        while len(self.waiting) >= (size if audio.final else FRAMES * size):
            sound = self.waiting.take(FRAMES * size).copy()
            spectra = magnitudes(sound, audio.context.rate)
            self.levels.append(powers(spectra))
            self.held.append(Piece(sound, spectra, self.levels[-1], self.levels[-1].sum(axis=1)))
            if len(self.held) > PIECES:
                self.held = [self.held[number] for number in np.unique(self._ranks())]

    def envelopes(self) -> fb.Real:
        """(output, frame)"""
        return np.hstack(self.levels or [np.full((len(self.references), 1), TINY)])

    def loudest(self, output: int) -> tuple[fb.Real, fb.Real]:
        """All outputs' sound and magnitudes where this one is loudest, so that someone who says little is heard."""
        pieces = [self.held[number] for number in np.sort(self._ranks()[:, output])]
        most = max(piece.energy.sum() for piece in pieces)
        pieces = [piece for piece in pieces if piece.energy.sum() >= SILENT * most]
        sound, spectra = np.hstack([p.sound for p in pieces]), np.hstack([p.spectra for p in pieces])
        total = np.hstack([piece.power.sum(axis=0) for piece in pieces])
        first, last = np.flatnonzero(total >= SILENT * total.mean())[[0, -1]] + (0, 1)
        return sound[:, first * self.size : last * self.size], spectra[:, first:last]

    def _ranks(self) -> fb.Indices:
        """(rank, output)"""
        return np.argsort([-piece.energy for piece in self.held], axis=0, kind="stable")[:PIECES]
