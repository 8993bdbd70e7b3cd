"""Each person's share of each frame of a stream, and when to look for people again."""

import numpy as np

import flowbss as fb

from .points import ABOVE, QUIET_TILE, Points, quiet_level, total_power, used_rows, weights_of
from .register import NOBODY, Register
from .seats import BY_CHANCE, SPAN, shares_of
from .speech import speech_at
from .timbre import pitch_of
from .timing import frames_in, planned_frames, step

TILE = 0.128  # seconds from one decision to the next
SEGMENT = 0.64  # seconds that are searched for a newcomer
FLOOR = 20.0  # seconds over which the noise's level is found
PAST = 1.0  # seconds of decided shares that bear on a turn
SOLO = 0.7  # the share that makes a frame a seat's own
SHORTEST = 0.35  # seconds of unexplained sound that make a guest
VOICED = 0.1  # seconds of it that must be clearly voiced
KNOWN = 2.0  # seconds alone, until which a guest is reviewed often
OFTEN, SELDOM = 0.256, 8.0  # seconds between reviews
EFFORT = 12  # seconds of excerpt that may be reviewed for each second of the stream, which bounds the load
SAVED = 40.0  # seconds for which that allowance adds up


class Follower:
    """Takes one tile of frames at a time. A decision is final once `ahead` more frames have been heard."""

    def __init__(self, grid: fb.Grid, channels: int, outputs: int, ahead: int, seconds: float) -> None:
        self.grid, self.rows, self.ahead = grid, used_rows(grid), ahead
        self.tile, self.register = frames_in(grid, TILE), Register(grid, channels, outputs, seconds)
        length, bins = (
            max(ahead + self.tile + frames_in(grid, SPAN), frames_in(grid, SEGMENT)),
            len(self.rows),
        )
        self.recent = np.zeros((bins, channels, length), np.complex64)
        self.spoiled, self.tried = np.ones(length, bool), np.zeros(length, bool)
        self.powers = np.zeros((bins, 0), np.float32)  # of the last seconds, for the floor
        self.floor = np.zeros(bins, np.float32)
        self.past = np.zeros((outputs + 1, frames_in(grid, PAST)))
        self.now = self.reviewed = self.guest = 0  # frames
        self.credit = self.unreviewed = 0.0

    def hear(self, data: fb.Complex, spoiled: fb.Real) -> fb.Real:
        """(person and last the stranger, frame): the shares from the past to the newest frame."""
        self._take(data, spoiled)
        register, points = self.register, self._points()
        shares = self._shares(points)
        numbers = self.now - len(self.tried) + np.arange(len(self.tried))
        heard = shares.sum(axis=0)
        unknown = (heard > 0.5) & (shares[:-1] <= SOLO * heard).all(axis=0)
        if newcomer := self._is_newcomer(points, unknown & ~self.tried):
            register.note("guest", numbers[unknown & ~self.tried], self.now)
            self.tried, self.guest = self.tried | unknown, self.now
        self.unreviewed += heard[-self.tile :].sum() * step(self.grid)
        if self._review_due(newcomer):
            register.review(self.floor)
            self.reviewed, self.unreviewed, self.credit = self.now, 0, self.credit - register.held
            shares = self._shares(self._points())
        owners = np.append(register.owners, NOBODY) % len(self.past)
        people = (owners == np.arange(len(self.past))[:, None]) @ shares
        undecided = self.ahead + self.tile
        decided, numbers = people[:, -undecided:][:, : self.tile], numbers[-undecided:][: self.tile]
        for person in np.flatnonzero((own := decided[:-1] > SOLO).any(axis=1)):
            register.note("said", numbers[own[person]], int(person))
            register.spoken[person] += own[person].sum() * step(self.grid)
        whole = np.hstack([self.past, people[:, -undecided:]])
        self.past = whole[:, self.tile : self.tile + self.past.shape[1]]
        return whole

    def _take(self, data: fb.Complex, spoiled: fb.Real) -> None:
        def slid(old: fb.Real, new: fb.Real) -> fb.Real:
            return np.concatenate([old[..., self.tile :], new], axis=-1)

        numbers, power = self.now + np.arange(self.tile), total_power(data[self.rows])
        good = ~spoiled & (numbers >= self.grid.size // self.grid.hop - 1)  # the first lie in padding
        self.recent, self.spoiled = slid(self.recent, data[self.rows]), slid(self.spoiled, ~good)
        self.tried, self.now = slid(self.tried, np.zeros(self.tile, bool)), self.now + self.tile
        self.register.add(data.T[good], numbers[good])
        self.credit = min(self.credit + EFFORT * self.tile, EFFORT * frames_in(self.grid, SAVED))
        self.powers = np.hstack([self.powers, power[:, good]])[:, -frames_in(self.grid, FLOOR) :]
        settled = self.powers.shape[1] > frames_in(self.grid, FLOOR / 4)
        if self.powers.size and not (settled and self.now % (8 * self.tile)):
            self.floor = np.float32(ABOVE) * quiet_level(self.powers, frames_in(self.grid, QUIET_TILE))

    def _points(self) -> Points:
        (bins, channels, _), power, seats = self.recent.shape, total_power(self.recent), self.register.seats
        whitening = (
            seats.setting.whitening if seats else np.tile(np.eye(channels, dtype=np.complex64), (bins, 1, 1))
        )
        weights, speech = (
            weights_of(power, self.floor, self.spoiled),
            speech_at(None, self.grid, np.arange(0)),
        )
        return Points(self.grid.subset(self.rows), self.recent, weights, power, self.floor, whitening, speech)

    def _shares(self, points: Points) -> fb.Real:
        """(seat and last the stranger, frame). A stranger's sound comes from all directions."""
        bins, channels, _ = self.recent.shape
        classes = np.tile(np.eye(channels, dtype=np.float32)[..., None], (bins, 1, 1, 1))
        if self.register.seats:
            classes = np.concatenate([self.register.classes, classes], axis=3)
        return shares_of(points, classes)

    def _is_newcomer(self, points: Points, unknown: fb.Real) -> bool:
        return bool(
            unknown.sum() >= frames_in(self.grid, SHORTEST)
            and unknown @ (pitch_of(points)[1] - BY_CHANCE) >= VOICED / step(self.grid)
            and not self.register.explains(points, unknown)
        )

    def _review_due(self, newcomer: bool) -> bool:
        """At once for a guest, often while they are new, and ever more seldom after that."""
        since = (self.now - self.guest) * step(self.grid)
        wanted = newcomer or (self.guest > 0 and self.unreviewed >= np.clip(since / 3, OFTEN, SELDOM))
        return bool(wanted and self.credit >= self.register.held * (1 if newcomer else 3))


def window_of(spectra: fb.Shape, ahead: float) -> fb.Formula:
    """The frames that are shared out anew with each tile."""
    undecided = planned_frames(spectra, ahead) + planned_frames(spectra, TILE) + planned_frames(spectra, SPAN)
    return fb.maximum(undecided, planned_frames(spectra, SEGMENT))
