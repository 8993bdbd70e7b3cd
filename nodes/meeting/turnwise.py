from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.hermitian import diagonalise, diagonalise_cost, diagonals
from ..scaler.nearest import BAND, clearest
from ..spatial.diagonal import free_powers, free_powers_cost, wiener, wiener_cost
from ..spatial.talkers import normalised
from .activity import draw_turns
from .cast import PIECE, Cast
from .solo import LOADING, Room, accumulate, accumulate_cost, whole
from .timing import planned_frames, quarter_window, step

NOISY = 1.2  # a solo frame's mean power over the square of its mean amplitude
# A lone talker is filtered in full only in noise this loud. In less, that distorts as much as it removes.
LOUD, GENTLE = 0.04, 0.4
LEAST = 0.1  # of a component is left to the talker, however much of it seems noise


class Basis(NamedTuple):
    """In which the talkers' covariances are diagonal. Bins come last, as in the frames."""

    into: fb.Complex  # Q, (component, channel, bin)
    back: fb.Complex  # its inverse, (channel, component, bin)
    spreads: fb.Real  # g, (talker, component, bin): the diagonal of Q R Q^H
    noise: fb.Real  # (component, bin)


def basis_of(covariances: list[fb.Complex], noise: fb.Complex) -> Basis:
    """Exact for the first two talkers, or for one and the noise."""
    covariances, noise = [np.ascontiguousarray(each) for each in covariances], np.ascontiguousarray(noise)
    second = covariances[1] if len(covariances) > 1 else normalised(noise, LOADING)
    q, inverse = diagonalise(covariances[0], second)
    into, back = (np.ascontiguousarray(each.transpose(1, 2, 0), np.complex64) for each in (q, inverse))
    return Basis(into, back, np.array([diagonals(q, each) for each in covariances]), diagonals(q, noise))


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
        microphones = len(self.room.microphones)
        return {"bins": len(self.grid.bins), "outputs": len(self.references), "microphones": microphones}

    @property
    def reach(self) -> tuple[int, int]:
        return 2 * self.cast.piece, 2 * self.cast.piece

    def picture(self, figure: Any) -> str:
        axes, talking = figure.subplots(), self.cast.seats >= 0
        alone = talking.sum(axis=0) == 1
        for label, colour, frames in (("Alone", "C0", alone), ("Separated", "C1", ~alone)):
            draw_turns(axes, talking & frames, self.grid, color=colour, lw=0)
            axes.bar(0, 0, color=colour, label=label)  # for the key
        axes.set(xlabel="Time, s", xlim=(0, len(alone) * step(self.grid)))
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
            basis = self._basis(people, start, stop, mixture, first)
            frames = slice(max(start - first, 0), stop - first)
            updates = self.updates if len(people) > 1 or len(channels) == 1 else 1
            u = fb.demix(basis.into, mixture[frames])
            v = free_powers(u, basis.spreads, basis.noise, updates, quarter_window(self.grid))
            parts.append((frames, people, basis, u, v))

        def separate(x: fb.Complex) -> fb.Complex:
            y = np.zeros((len(channels), len(x), x.shape[2]), np.complex64)
            for frames, people, basis, own, v in parts:
                u = own if x is mixture else fb.demix(basis.into, x[frames])
                back = basis.back[np.take(channels, people)]
                y[people, frames] = wiener(u, v, basis.spreads, basis.noise, back).swapaxes(0, 1)
            return y.swapaxes(0, 1)

        if len(channels) > 1:
            return separate
        strength = np.float32(np.clip(self.cast.noise / LOUD, GENTLE, 1))
        return lambda x: strength * separate(x) + (1 - strength) * x[:, channels]

    def _basis(self, people: fb.Indices, start: int, stop: int, mixture: fb.Complex, first: int) -> Basis:
        room, seats = self.room, self.cast.seats[people, start].tolist()
        if len(seats) == 1:
            if seats[0] not in self.bases:
                basis = basis_of([room.covariances[:, seats[0]]], room.noise)
                # The solo frames held the noise too. In this basis it can be taken out of their covariance.
                share = len(room.microphones) / (NOISY * room.weights[:, seats[0]] ** 2 + 1e-100)
                spreads = np.maximum(basis.spreads - basis.noise * share, LEAST * basis.spreads)
                self.bases[seats[0]] = Basis(basis.into, basis.back, spreads.astype(np.float32), basis.noise)
            return self.bases[seats[0]]
        low, high = max(start - self.cast.piece, first), min(stop + self.cast.piece, first + len(mixture))
        whose = np.full(high - low, -1)
        for n, (person, seat) in enumerate(zip(people, seats, strict=True)):
            turn = np.cumsum(self.cast.seats[person, low:high] < 0)  # the same number throughout one turn
            whose[(self.cast.solo[low:high] == seat) & (turn == turn[max(start - low, 0)])] = n
        sums = np.zeros((len(seats), *room.noise.shape[1:], len(room.noise)), complex)
        accumulate(sums, mixture[low - first : high - first], whose, -1)
        weights = self.inertia * quarter_window(self.grid) / mixture.shape[1] * room.weights[:, seats]
        usual = room.covariances[:, seats] * weights[:, :, None, None]
        covariances = normalised(whole(sums).transpose(3, 0, 1, 2) + usual, LOADING)
        return basis_of(list(covariances.swapaxes(0, 1)), room.noise)


class Turnwise(fb.Node):
    """Jointly diagonalised multichannel Wiener filter, guided by an activity mask.

    It separates only where people overlap. Whoever speaks alone gets the microphone, less the steady noise.
    Two covariances can be diagonalised at once, and the Wiener filter is then diagonal too, so a point costs little.
    A third talker is fitted in the same basis. Each covariance leans to the talker's solo frames just before and
    after the overlap, since heads move. A lone talker in a quiet room is left as they are.
    """

    type = "turnwise"
    equation = r"Y_n = \sum_m (\mathbf{Q}^{-1})_{1m} \frac{v_n g_{nm}}{\sum_j v_j g_{jm} + \sigma_m^2} (\mathbf{Q} \mathbf{x})_m, \quad \mathbf{Q} \mathbf{R}_n \mathbf{Q}^H = \mathrm{diag}(\mathbf{g}_n)"

    updates: int = Field(6, ge=1, le=100, description="Of the talkers' powers in each point of an overlap.")
    inertia: float = Field(
        8,
        gt=0,
        le=1e6,
        description="How many quarter windows of solo speech nearby weigh as much as all the others.",
    )

    def run(self, room: Room, cast: Cast) -> TurnFilter:
        band = slice(*np.searchsorted(room.grid.hertz, BAND))
        seats = [np.bincount(row[row >= 0], minlength=1).argmax() for row in cast.seats]
        heard = np.diagonal(room.covariances[band][:, seats], axis1=2, axis2=3).real
        heard = np.where((cast.seats >= 0).any(axis=1, keepdims=True), heard, 0)
        references = tuple(room.microphones[channel] for channel in clearest(heard.swapaxes(1, 2)))
        return TurnFilter(room.grid, references, room, cast, self.updates, self.inertia)

    def plan(self, room: fb.Shape, cast: fb.Shape) -> fb.Shape:
        n, updates = room.channels, self.parameter("updates", "N_I")

        def each_point(talkers: fb.Size, updates: fb.Size) -> fb.Ops:
            filtering = free_powers_cost(n, talkers, updates) + wiener_cost(n, talkers)
            return (n**2 * fb.ops.COMPLEX_MAC + filtering).run_as("loop")

        lone = 1 - fb.switch(cast.outputs - 1)  # with nobody to separate, there is time for the noise
        each_bin = cast.single * each_point(1, 1 + lone * (updates - 1))
        each_bin += cast.overlapped * each_point(cast.together / fb.maximum(1, cast.overlapped), updates)
        beside = cast.learned * cast.overlapped / cast.frames  # the solo frames beside overlaps
        basis = diagonalise_cost(n) + (2.5 * n**2 * (n + 1) * fb.ops.COMPLEX_MAC).run_as("loop")
        each_bin += beside * accumulate_cost(n) + cast.pairings * basis
        each_frame = fb.switch(cast.outputs - cast.clean) * room.bins / cast.frames * each_bin
        reach = 2 * int(planned_frames(cast, PIECE).value)
        return cast.given("aligned", "scaled", "complete", filter=each_frame, reach=(reach, reach))

    def cost(self, room: fb.Shape, cast: fb.Shape) -> fb.Ops:
        low = (BAND[1] - BAND[0]) * room.fft / room.rate
        return cast.outputs * room.channels * (low * fb.Ops(mul=1, add=3, div=1) + fb.ops.sort(low))
