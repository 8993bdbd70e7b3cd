import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.packed import pack
from ..scaler.nearest import BAND, clearest
from ..spatial.powers import BLUR, fit_powers, fit_powers_cost
from ..spatial.wiener import extract, extract_cost
from .activity import draw_turns
from .cast import PIECE, Cast
from .solo import LOADING, Room, accumulate, accumulate_cost
from .timing import planned_frames, quarter_window, step

VOICED = 4000.0  # Hz below which nearly all of speech's power lies
ENTRIES = (
    16  # of a matrix: with more, so wide a band is split, for its matrices to stay in the processor's cache
)
FEW = 2  # updates are enough above it, and where there is only the noise to tell a talker from
DOUBT = 0.3  # of their usual power is where one starts who is only suspected of speaking
APART = 1e-3  # of a talker's level: if all else at their microphone is fainter, a filter would only do harm


@dataclass(frozen=True, eq=False)
class TurnFilter(fb.Separator):
    """Silence for whoever is silent, and a Wiener filter for those who are not."""

    references: tuple[int, ...]
    room: Room
    cast: Cast
    covariances: fb.Real  # packed: (seat and last the noise, channel, channel, bin)
    whole: fb.Real  # (person,), true for those who get their microphone as it is
    updates: int
    inertia: float

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (shape.seats + 1) * shape.bins * shape.channels**2

    def sizes(self) -> dict[str, int]:
        microphones = len(self.room.microphones)
        return {"bins": len(self.grid.bins), "outputs": len(self.references), "microphones": microphones}

    @property
    def reach(self) -> tuple[int, int]:
        return 2 * self.cast.piece, 2 * self.cast.piece

    def picture(self, figure: Any) -> str:
        axes, talking = figure.subplots(), self.cast.sure
        alone = talking.sum(axis=0) == 1
        for label, colour, frames in (("Alone", "C0", alone), ("Separated", "C1", ~alone)):
            draw_turns(axes, talking & frames, self.grid, color=colour, lw=0)
            axes.bar(0, 0, color=colour, label=label)  # for the key
        axes.set(xlabel="Time, s", xlim=(0, len(alone) * step(self.grid)))
        axes.set(ylabel="Talker", yticks=range(1, len(talking) + 1), ylim=(len(talking) + 0.6, 0.4))
        figure.legend(loc="outside upper center", ncols=2)
        return (
            "What each talker's filter does. Alone, they get the microphone less its noise. "
            "In an overlap they are separated, and elsewhere their output is silent."
        )

    def filter(self, mixture: fb.Complex, first: int) -> fb.Filter:
        return self.filter_within(mixture, first, slice(0, len(mixture)))

    def filter_within(self, mixture: fb.Complex, first: int, wanted: slice) -> fb.Filter:
        channels = np.array([self.room.microphones.index(mic) for mic in self.references])
        if self.whole.all():
            return lambda x: x[wanted, channels]
        begin, end, own = first + wanted.start, first + wanted.stop, mixture[wanted]

        def work(piece: tuple[int, int]) -> int:
            talkers = np.count_nonzero(self.cast.seats[:, piece[0]] >= 0)
            return int(talkers * (min(piece[1], end) - max(piece[0], begin)))

        # Those that run side by side should take equally long.
        pieces = sorted(self.cast.pieces(begin, end), key=work, reverse=True)

        def separate(x: fb.Complex) -> fb.Complex:
            sound = x[wanted]
            y = np.zeros((len(channels), len(sound), x.shape[2]), np.complex64).swapaxes(0, 1)

            def separate_piece(piece: tuple[int, int]) -> None:
                start, stop = piece
                people = np.flatnonzero(self.cast.seats[:, start] >= 0)
                frames, sure = slice(max(start - begin, 0), stop - begin), self.cast.sure[people, start]
                model, mixed = self._model(people, start, stop, mixture, first), own[frames]
                parts = model.parts(
                    channels[people], self.updates, mixed, mixed if x is mixture else sound[frames]
                )
                for number in np.flatnonzero(sure):
                    y[frames, people[number]] = parts[:, number]

            for _ in fb.side_by_side(separate_piece, pieces):
                pass
            y[:, self.whole] = sound[:, channels[self.whole]]
            return y

        return separate

    def _model(self, people: fb.Indices, start: int, stop: int, mixture: fb.Complex, first: int) -> "Model":
        """Of one piece. The mixture begins at the frame `first`."""
        seats, sure = self.cast.seats[people, start], self.cast.sure[people, start]
        r = self.covariances[[*seats, -1]]
        if len(seats) > 1:
            low, high = max(start - self.cast.piece, first), stop + self.cast.piece
            self._follow(r[:-1], seats, mixture[low - first : high - first], low)
        usual = starting_powers(self.room.spectra[[*seats, -1]], self.room.weights[seats], sure)
        return Model(r, usual, self.room.bounds, self.grid)

    def _follow(self, r: fb.Real, seats: fb.Indices, nearby: fb.Complex, first: int) -> None:
        """Lean the seats' covariances, in place, to their solo frames among these."""
        solo, size = self.cast.solo[first : first + len(nearby)], nearby.shape[1]
        whose = (solo == seats[:, None]).T @ np.arange(1, len(seats) + 1) - 1
        weights = self.inertia * quarter_window(self.grid) / size**2 * self.room.weights[seats] + 1e-30
        r *= weights[:, None, None]
        accumulate(r, nearby, whose)
        r *= (size / np.trace(r, axis1=1, axis2=2))[:, None, None]
        r[:, range(size), range(size)] += LOADING


class Model(NamedTuple):
    """The classes of some frames: those who speak in them, and last the noise."""

    r: fb.Real  # packed: (class, channel, channel, bin)
    usual: fb.Real  # (class, bin): where their powers start
    bounds: fb.Real  # (least or most, bin): the noise's power
    grid: fb.Grid

    def parts(self, channels: fb.Indices, updates: int, mixture: fb.Complex, x: fb.Complex) -> fb.Complex:
        """(frame, talker, bin): the talkers' parts of x at their channels, by the filter that suits the mixture."""
        spacing = self.grid.context.rate / self.grid.size
        voiced, blur = math.ceil(x.shape[1] ** 2 / ENTRIES), round(BLUR / spacing)  # bands, and bins
        width = max(2, round(VOICED / spacing / voiced))
        edges = [*range(0, x.shape[2] - 1, width), x.shape[2]]  # the last bin gets no band to itself
        heard, y = rows(self.r, channels), np.empty((len(x), len(channels), x.shape[2]), np.complex64)
        for number, (low, high) in enumerate(pairwise(edges)):
            band = np.s_[..., low:high]
            within, z, bounds = self.r[band].copy(), vectors(mixture, low, high), self.bounds[band].copy()
            rounds = updates if len(channels) > 1 and number < voiced else min(updates, FEW)
            powers = fit_powers(within, z, self.usual[band].copy(), bounds, rounds, blur)
            y[band] = extract(
                within, heard[band].copy(), powers, z if x is mixture else vectors(x, low, high)
            )
        return y


def parts_cost(spectra: fb.Shape, talkers: fb.Size, updates: fb.Size) -> fb.Ops:
    """Of `Model.parts`, for a point. `updates` are those of the voiced bands."""
    n, few = spectra.channels, fb.minimum(updates, FEW)
    voiced = fb.minimum(1, VOICED * spectra.fft / (spectra.rate * spectra.bins))
    blur = fb.floor(BLUR * spectra.fft / spectra.rate + 0.5)
    fitting = fit_powers_cost(n, talkers + 1, few + voiced * (updates - few), blur)
    return fitting + extract_cost(n, talkers + 1, talkers)


def starting_powers(spectra: fb.Real, weights: fb.Real, sure: fb.Real) -> fb.Real:
    """The classes' spectra with the talkers equally loud, or a soft one would lose their points to a loud one."""
    usual, levels = spectra.copy(), weights.sum(axis=1, keepdims=True) + 1e-30
    usual[:-1] *= (levels.max() / levels) ** 2
    usual[:-1][~sure] *= DOUBT
    return usual


@fb.kernel
def vectors(x: fb.Complex, low: int, high: int) -> fb.Real:
    """One band of x (frame, channel, bin) as (frame, real or imaginary, channel, bin)."""
    frames, size, _ = x.shape
    z = np.empty((frames, 2, size, high - low), np.float32)
    for t in range(frames):
        for i in range(size):
            row = x[t, i, low:high]
            for k in range(len(row)):
                z[t, 0, i, k], z[t, 1, i, k] = row[k].real, row[k].imag
    return z


def rows(r: fb.Real, channels: fb.Indices) -> fb.Real:
    """One row of each of the first packed matrices, as (real or imaginary, matrix, channel, bin)."""
    matrix, row, column = np.arange(len(channels))[:, None], channels[:, None], np.arange(r.shape[1])
    low, high = np.minimum(row, column), np.maximum(row, column)
    sign = np.sign(column - row).astype(np.float32)[..., None]
    return np.stack([r[matrix, low, high], sign * r[matrix, high, low]])


class Turnwise(fb.Node):
    """Time-varying multichannel Wiener filter with full-rank covariances, guided by an activity mask.

    The classes of a frame are those who speak in it, and the noise. Their powers in each point start from their
    long-term spectra, and each update makes the point more likely. The noise's power may rise as far as it did in the
    pauses, so music and gusts go to the background, while a fan cannot take a word. In an overlap each covariance is
    weighted toward the frames just before and after in which that talker is alone, since heads move.

    If all else is 30 dB below a talker at some microphone, as for a side of a call or a lone talker in a quiet room,
    their output is that microphone, unfiltered.
    """

    type = "turnwise"
    equation = r"\mathbf{y}_n = v_n \mathbf{R}_n \mathbf{\Sigma}^{-1} \mathbf{x}, \quad \mathbf{\Sigma} = \sum_n a_n v_n \mathbf{R}_n + v_0 \mathbf{R}_0, \quad v_{\min} \le v_0 \le v_{\max}"

    updates: int = Field(6, ge=1, le=100, description="Of the talkers' powers in each point of an overlap.")
    inertia: float = Field(
        8,
        gt=0,
        le=1e6,
        description="How many quarter windows of solo speech nearby weigh as much as all the others.",
    )

    def run(self, room: Room, cast: Cast) -> TurnFilter:
        band = slice(*np.searchsorted(room.grid.hertz, BAND))
        seats = np.array([np.bincount(row[row >= 0], minlength=1).argmax() for row in cast.seats])
        speaks = cast.sure.sum(axis=1) > 0
        heard = np.diagonal(room.covariances[band][:, seats], axis1=2, axis2=3).real.astype(float)
        channels = clearest(np.where(speaks[:, None], heard, 0).swapaxes(1, 2))
        whole = np.array([not cast.noise])
        if len(seats) > 1:
            levels = room.levels[[*seats, -1]][:, channels] * np.append(speaks, True)[:, None]
            others = (levels * (1 - np.eye(len(levels), len(seats)))).max(axis=0)
            whole = (others < APART * levels.diagonal()) & (speaks.sum() > 1)
        covariances = np.array([pack(each) for each in (*room.covariances.swapaxes(0, 1), room.noise)])
        references = tuple(room.microphones[channel] for channel in channels)
        return TurnFilter(room.grid, references, room, cast, covariances, whole, self.updates, self.inertia)

    def plan(self, room: fb.Shape, cast: fb.Shape) -> fb.Shape:
        n, updates = room.channels, self.parameter("updates", "N_I")
        together = cast.together / fb.maximum(1, cast.overlapped)
        each_bin = cast.single * parts_cost(room, 1, fb.minimum(updates, FEW))
        each_bin += cast.overlapped * parts_cost(room, together, updates)
        each_bin += cast.beside * accumulate_cost(n) + cast.pairings * together * fb.Ops(
            mul=2 * n**2, add=2 * n, div=1
        )
        each_frame = fb.switch(cast.outputs - cast.clean) * room.bins / cast.frames * each_bin.run_as("loop")
        reach = 2 * int(planned_frames(cast, PIECE).value)
        return cast.given("aligned", "scaled", "complete", filter=each_frame, reach=(reach, reach))

    def cost(self, room: fb.Shape, cast: fb.Shape) -> fb.Ops:
        low = (BAND[1] - BAND[0]) * room.fft / room.rate
        return cast.outputs * room.channels * (low * fb.Ops(mul=1, add=3, div=1) + fb.ops.sort(low))
