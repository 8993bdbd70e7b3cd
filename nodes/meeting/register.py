"""Who a stream has heard so far: `meeting`'s search for seats and people, run again on a bounded excerpt."""

from dataclasses import replace

import numpy as np

import flowbss as fb

from ..activity.bearing import cross_phases
from ..linalg.packed import pack
from .evidence import WEIGHTS, Evidence, evidence_of, flattened, onsets, places
from .fingerprints import EXPLAINED, Fingerprints, explained
from .people import join
from .points import DENSE, Points, points_of, used_rows
from .seats import SeatModels, Seats
from .speech import Excerpt, speech_at
from .timing import frames_in, step

NOBODY = -1
PIECE = 1.152  # seconds: what is kept or dropped as one
STAY = 20.0  # seconds for which a guest is tried as a seat
DOUBT = 2.0  # log-odds that it takes to enrol somebody, and as many to undo that
PROOF = 0.3  # seconds alone that it takes besides
BRIEF = 2.0  # seconds: an output that has had no more, and whose seat is gone, is given to the next newcomer
FAMILIAR = 0.25  # of a person's frames: if an output has had so many, it stays theirs

# What is noted of each frame: its number in the stream, the output that it was put out at, the output that the
# last review gave it, and the guest that it may belong to.
NOTES = np.dtype([("number", int), ("said", int), ("owner", int), ("guest", int)])


class Register:
    """A guest is a short stretch that no seat explained. It is tried as a seat before `fingerprints` could find it."""

    def __init__(self, grid: fb.Grid, channels: int, outputs: int, seconds: float) -> None:
        self.grid, self.outputs, self.piece = grid, outputs, frames_in(grid, PIECE)
        self.frames = np.zeros((frames_in(grid, seconds), channels, len(grid.bins)), np.complex64)
        self.notes, self.held = np.zeros(len(self.frames), NOTES), 0
        self.spoken = np.zeros(outputs)  # seconds
        self.seats: Seats | None = None
        self.owners = np.zeros(0, int)  # (seat,): an output, or NOBODY while it is in doubt
        self.classes = self.ripples = np.zeros(
            (0, 0), np.float32
        )  # of the seats: covariances and fingerprints
        self.cross = np.zeros(
            (outputs, len(used_rows(grid)), channels), np.complex64
        )  # of each person's onsets
        self.reviewed = 0  # frames, over all reviews
        self.full = False  # somebody had to share an output

    def add(self, frames: fb.Complex, numbers: fb.Indices) -> None:
        if self.held + len(frames) > len(self.frames):
            self._drop_piece()
        new = slice(self.held, self.held + len(frames))
        self.frames[new], self.notes[new], self.held = frames, NOBODY, new.stop
        self.notes["number"][new] = numbers

    def note(self, field: str, numbers: fb.Indices, value: int) -> None:
        notes = self.notes[: self.held]
        notes[field][np.isin(notes["number"], numbers)] = value

    def _drop_piece(self) -> None:
        """From whoever has most, where theirs lie closest in time. Pauses and overlaps count as one more person."""
        count = self.held // self.piece - 2  # the newest are still to be judged
        notes = self.notes[: count * self.piece].reshape(count, -1)
        known = np.where(notes["owner"] == NOBODY, notes["said"], notes["owner"])
        whose = np.array([np.bincount(row - NOBODY).argmax() for row in known])
        theirs = np.flatnonzero(whose == np.bincount(whose).argmax())
        ages = np.log(self.notes["number"][self.held - 1] - notes["number"][theirs, 0])
        first = self.piece * theirs[np.diff(ages, prepend=np.inf).argmax()]
        for each in (self.frames, self.notes):
            each[first : self.held - self.piece] = each[first + self.piece : self.held]
        self.held -= self.piece

    def explains(self, points: Points, marked: fb.Real) -> bool:
        """Whether a mix of the known seats gives these frames' ripple."""
        return bool(self.seats) and is_mix(ripples_of(points, marked[None])[0], self.ripples)

    def review(self, floor: fb.Real) -> None:
        notes = self.notes[: self.held]
        self.reviewed += self.held
        speech = speech_at(None, self.grid, notes["number"])
        excerpt = Excerpt(self.grid, self.frames[: self.held].T, (), speech=speech)
        points = points_of(excerpt, floor=floor)
        solos = Fingerprints().run(points)
        alone = self._with_guests(points, solos.alone[~solos.alone.all(axis=1)])
        if not len(alone):
            return
        self.seats = seats = SeatModels().run(points, replace(solos, alone=alone))
        self.classes, self.ripples = pack(seats.covariances.swapaxes(0, 1)), ripples_of(points, seats.alone)
        self.owners = self._owners(evidence_of(seats, points, excerpt), seats.alone)
        notes["owner"] = NOBODY
        for own, owner in zip(seats.alone, self.owners, strict=True):
            notes["owner"][own] = owner
        if self.grid.context.array:
            x, weights = (
                excerpt.data[used_rows(self.grid)],
                points.weights * onsets(points.power, points.grid),
            )
            for person in np.setdiff1d(self.owners, NOBODY):
                own = notes["owner"] == person
                self.cross[person] = cross_phases(x[..., own], x[:, 0, own], weights[:, own])

    def _with_guests(self, points: Points, alone: fb.Real) -> fb.Real:
        notes = self.notes[: self.held]
        lately = notes["number"] > notes["number"][-1] - frames_in(self.grid, STAY)
        guests = notes["guest"] == np.setdiff1d(notes["guest"][lately], NOBODY)[:, None]
        guests = guests[2 * (guests & alone.any(axis=0)).sum(axis=1) < guests.sum(axis=1)]
        if not len(guests):
            return alone
        rows, kept = np.vstack([alone, guests]), list(range(len(alone)))
        ripples = ripples_of(points, rows)
        for guest in range(len(alone), len(rows)):
            if not is_mix(ripples[guest], ripples[kept]):
                kept.append(guest)
        return np.asarray(rows[kept])

    def _owners(self, evidence: Evidence, alone: fb.Real) -> fb.Indices:
        """Join the seats into people, who keep their outputs."""
        from scipy.optimize import linear_sum_assignment

        notes, outputs = self.notes[: self.held], np.arange(self.outputs)
        owned, said = (
            alone @ (notes[field][:, None] == outputs).astype(float) for field in ("owner", "said")
        )

        def earlier(seats: list[int]) -> int:
            counts = owned[seats].sum(axis=0)
            return int(counts.argmax()) if counts.max() > FAMILIAR * alone[seats].sum() else NOBODY

        def log_odds(first: list[int], second: list[int]) -> float:
            a, b = earlier(first), earlier(second)
            clues = evidence.clues(first, second)
            clues = clues._replace(handovers=0)  # a newcomer often cuts in, which would look like a walk
            return float(np.dot(WEIGHTS, clues)) + (0 if NOBODY in (a, b) else DOUBT if a == b else -DOUBT)

        groups, _ = join(len(alone), log_odds, None, 0)
        common = np.array([(owned + said)[group].sum(axis=0) for group in groups])
        pairs = zip(*linear_sum_assignment(common, maximize=True), strict=True)
        owners = np.full(len(alone), NOBODY)
        for group, output in pairs:
            if common[group, output] > FAMILIAR * alone[groups[group]].sum():
                owners[groups[group]] = output
        for group, shared in zip(groups, common, strict=True):
            if owners[group[0]] != NOBODY or evidence.seconds[group].sum() < PROOF:
                continue
            odds = {
                owners[other[0]]: log_odds(group, other) for other in groups if owners[other[0]] != NOBODY
            }
            if not len(free := np.setdiff1d(outputs, owners)):
                owners[group], self.full = max(odds, key=lambda output: odds[output]), True
            elif max(odds.values(), default=-np.inf) < -DOUBT:
                of_others = self.spoken[free] - shared[free] * step(self.grid)
                owners[group] = free[np.maximum(of_others, BRIEF).argmin()]
        return owners


def ripples_of(points: Points, alone: fb.Real) -> fb.Real:
    """(row, feature): the fingerprint of each row's frames."""
    _, ripples = places(points, alone.astype(np.float32), points.weights)
    return flattened(ripples[:, points.grid.hertz < DENSE])


def is_mix(ripple: fb.Real, known: fb.Real) -> bool:
    return bool(explained(known @ known.T, (known @ ripple)[:, None])[0] > EXPLAINED)
