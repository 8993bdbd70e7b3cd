from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..scaler.nearest import BAND, clearest
from .cast import PIECE, Cast
from .overlaps import SMOOTHED, Basis, basis_cost, basis_of, collect, gains, separation_cost
from .solo import Room, accumulate, accumulate_cost, normalised, whole
from .speaking import stretches

NOISY = 1.2  # a solo frame's mean power over the square of its mean amplitude
# A lone talker is filtered in full only in noise this loud. In less, that distorts as much as it removes.
LOUD, GENTLE = 0.04, 0.4
LEAST = 0.1  # of a component is left to the talker, however much of it seems noise


@dataclass(frozen=True, eq=False)
class TurnFilter(fb.Separator):
    """Silence for whoever is silent, and a Wiener filter for the one or two who are not."""

    references: tuple[int, ...]
    room: Room
    cast: Cast
    updates: int
    inertia: float
    bases: dict[int, Basis] = field(default_factory=dict)  # of each seat alone, once it has been needed

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (shape.seats + 1) * shape.bins * shape.channels * (4 * shape.channels + 2)

    def sizes(self) -> dict[str, int]:
        return {
            "bins": len(self.grid.bins),
            "outputs": len(self.references),
            "microphones": len(self.room.microphones),
        }

    @property
    def reach(self) -> tuple[int, int]:
        return 2 * PIECE, 2 * PIECE

    def picture(self, figure: Any) -> str:
        axes, step = figure.subplots(), self.grid.hop / self.grid.context.rate
        talking = self.cast.seats >= 0
        alone = talking.sum(axis=0) == 1
        for label, colour, frames in (("Alone", "C0", alone), ("Separated", "C1", ~alone)):
            for person, own in enumerate(talking, 1):
                spans = [(first * step, (last - first) * step) for first, last in stretches(own & frames)]
                axes.broken_barh(spans, (person - 0.4, 0.8), color=colour, lw=0)
            axes.bar(0, 0, color=colour, label=label)  # for the key
        axes.set(xlabel="Time, s", xlim=(0, len(alone) * step))
        axes.set(ylabel="Talker", yticks=range(1, len(talking) + 1), ylim=(len(talking) + 0.6, 0.4))
        figure.legend(loc="outside upper center", ncols=2)
        return (
            "What each talker's filter does. Alone, they get the microphone less its steady noise. "
            "In an overlap they are separated, and elsewhere their output is silent."
        )

    def filter(self, mixture: fb.Complex, first: int) -> fb.Filter:
        channels = [self.room.microphones.index(mic) for mic in self.references]
        if len(channels) == 1 and not self.cast.noise:
            return lambda x: x[:, channels]
        parts = []
        for start, stop in self.cast.pieces(first, first + len(mixture)):
            people = np.flatnonzero(self.cast.seats[:, start] >= 0)
            people = people[np.argsort(-self.cast.shares[people, start:stop].sum(axis=1))]
            basis, frames = (
                self._basis(people, start, stop, mixture, first),
                slice(max(start - first, 0), stop - first),
            )
            updates = self.updates if len(people) > 1 or len(channels) == 1 else 1
            parts.append(
                (
                    frames,
                    people,
                    basis,
                    gains(fb.demix(basis.into, mixture[frames]), basis.spreads, basis.noise, updates),
                )
            )

        def separate(x: fb.Complex) -> fb.Complex:
            y = np.zeros((len(channels), len(x), x.shape[2]), np.complex64)
            for frames, people, basis, gain in parts:
                u = fb.demix(basis.into, x[frames])
                for n, person in enumerate(people):
                    collect(
                        y[person, frames], u, np.ascontiguousarray(gain[:, n]), basis.back[channels[person]]
                    )
            return y.swapaxes(0, 1)

        if len(channels) > 1:
            return separate
        strength = np.float32(np.clip(self.cast.noise / LOUD, GENTLE, 1))
        return lambda x: strength * separate(x) + (1 - strength) * x[:, channels]

    def _basis(self, people: fb.Indices, start: int, stop: int, mixture: fb.Complex, first: int) -> Basis:
        room, seats = self.room, self.cast.seats[people, start].tolist()
        if len(seats) == 1:
            if seats[0] not in self.bases:
                basis = basis_of([room.covariances[:, seats[0]]], room.noise, normalised(room.noise))
                # The solo frames held the noise too. In this basis it can be taken out of their covariance.
                share = len(room.microphones) / (NOISY * room.weights[:, seats[0]] ** 2 + 1e-100)
                spreads = np.maximum(basis.spreads - basis.noise * share, LEAST * basis.spreads)
                self.bases[seats[0]] = Basis(basis.into, basis.back, spreads.astype(np.float32), basis.noise)
            return self.bases[seats[0]]
        low, high = max(start - PIECE, first), min(stop + PIECE, first + len(mixture))
        whose = np.full(high - low, -1)
        for n, (person, seat) in enumerate(zip(people, seats, strict=True)):
            turn = np.cumsum(self.cast.seats[person, low:high] < 0)  # the same number throughout one turn
            whose[(self.cast.solo[low:high] == seat) & (turn == turn[max(start - low, 0)])] = n
        sums = np.zeros((len(seats), *room.noise.shape[1:], len(room.noise)), complex)
        accumulate(sums, mixture[low - first : high - first], whose, -1)
        usual = (
            room.covariances[:, seats]
            * (self.inertia / mixture.shape[1] * room.weights[:, seats])[:, :, None, None]
        )
        covariances = normalised(whole(sums).transpose(3, 0, 1, 2) + usual)
        return basis_of(list(covariances.swapaxes(0, 1)), room.noise, room.noise)


class Turnwise(fb.Node):
    """Separates only where people overlap. Whoever speaks alone gets the microphone, less the steady noise.

    Two covariances can be diagonalised at once, and the Wiener filter is then diagonal too, so a point costs little.
    A third talker is fitted in the same basis. Each covariance leans to the talker's solo frames just before and
    after the overlap, since heads move. A lone talker in a quiet room is left as they are.
    """

    type = "turnwise"
    equation = r"Y_n = \sum_m (\mathbf{Q}^{-1})_{1m} \frac{v_n g_{nm}}{\sum_j v_j g_{jm} + \sigma_m^2} (\mathbf{Q} \mathbf{x})_m, \quad \mathbf{Q} \mathbf{R}_n \mathbf{Q}^H = \mathrm{diag}(\mathbf{g}_n)"

    updates: int = Field(6, ge=1, le=100, description="Of the talkers' powers in each point of an overlap.")
    inertia: float = Field(
        8, gt=0, le=1e6, description="How many solo frames nearby weigh as much as all the others."
    )

    def run(self, room: Room, cast: Cast) -> TurnFilter:
        band = slice(*np.searchsorted(room.grid.hertz, BAND))
        seats = [np.bincount(row[row >= 0], minlength=1).argmax() for row in cast.seats]
        heard = (
            np.diagonal(room.covariances[band][:, seats], axis1=2, axis2=3).real
            * np.asarray((cast.seats >= 0).any(axis=1))[:, None]
        )
        references = tuple(room.microphones[channel] for channel in clearest(heard.swapaxes(1, 2)))
        return TurnFilter(room.grid, references, room, cast, self.updates, self.inertia)

    def plan(self, room: fb.Shape, cast: fb.Shape) -> fb.Shape:
        n, updates = room.channels, self.parameter("updates", "N_I")
        smoothed = fb.minimum(SMOOTHED, updates - 1)
        lone = 1 - fb.switch(cast.outputs - 1)  # with nobody to separate, there is time for the noise
        points = separation_cost(n, cast.single, cast.single, 1 + lone * (updates - 1), lone * smoothed)
        points += separation_cost(n, cast.overlapped, cast.together, updates, smoothed)
        beside = cast.learned * cast.overlapped / cast.frames  # the solo frames beside overlaps
        points += beside * accumulate_cost(n)
        points *= fb.switch(cast.outputs - cast.clean)
        each_frame = (points + fb.switch(cast.outputs - cast.clean) * cast.pairings * basis_cost(n)) * (
            room.bins / cast.frames
        )
        return cast.given("aligned", "scaled", "complete", filter=each_frame, reach=(2 * PIECE, 2 * PIECE))

    def cost(self, room: fb.Shape, cast: fb.Shape) -> fb.Ops:
        low = (BAND[1] - BAND[0]) * room.fft / room.rate
        return cast.outputs * room.channels * (low * fb.Ops(mul=1, add=3, div=1) + fb.ops.sort(low))
