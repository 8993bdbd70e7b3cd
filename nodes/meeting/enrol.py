from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.bearing import Compass
from ..activity.runs import hysteresis
from ..memory.tracker import Tracker
from .activity import draw_turns
from .cast import OVERLAPPED
from .fingerprints import PLANNED_SEATS, Fingerprints
from .follower import EFFORT, TILE, Follower, window_of
from .people import LASTING, SeatOwners
from .points import points_cost, used_bins, vectors_cost
from .seats import SeatModels, shares_cost, with_noise
from .timing import frames_in, planned_frames, step

EARLY = 0.064  # seconds by which a filter opens before a turn, for its first soft sound
TURN = 0.12  # the share that a turn holds. It is under `activity`'s, since young seats claim too little


@dataclass(frozen=True, eq=False)
class LiveActivity(fb.Spectral):
    """Who may be speaking in the next frames of a stream. After the outputs, a last row is for talkers who are not enrolled."""

    axes = ("outputs", "frames")
    speaking: fb.Real  # (row, frame), true or false
    shares: fb.Real  # (row, frame)
    first: int  # the number of its first frame in the stream
    reviewed: int  # frames of the excerpt that were searched for people meanwhile
    seats: int  # known by now

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * (shape.outputs + 1) * shape.frames

    def sizes(self) -> dict[str, int]:
        talking, enrolled = self.speaking.sum(axis=0), np.maximum.accumulate(self.speaking[:-1].any(axis=0))
        sizes = {
            "single": int((enrolled & (talking < 2)).sum()),
            "overlapped": int((enrolled & (talking > 1)).sum()),
        }
        return sizes | {
            "outputs": len(self.shares) - 1,
            "frames": len(talking),
            "reviewed": self.reviewed,
            "seats": self.seats,
        }

    def picture(self, figure: Any) -> str:
        axes, rows = figure.subplots(), len(self.speaking)
        draw_turns(axes, self.speaking, self.grid)
        axes.set_yticks(range(1, rows + 1), [*map(str, range(1, rows)), "?"])
        axes.set(xlabel="Time, s", ylabel="Talker", ylim=(rows + 0.6, 0.4))
        return "Who speaks when. The last row is sound that no enrolled talker explains."


class Enrolled(NamedTuple):
    activity: LiveActivity
    speaking: fb.Speaking


@dataclass
class Enrolment:
    follower: Follower | None = None
    compass: Compass | None = None
    waiting: list[tuple[fb.Complex, bool]] = field(
        default_factory=list
    )  # each frame, and whether it is spoiled
    heard: int = 0  # frames
    given: int = 0


class Enrol(fb.FrameNode):
    """Online speaker diarization: it enrols people as they first speak, and keeps each in one output.

    The known seats and a class for unknown talkers each get a prior in every frame, as in `activity`. Voiced sound
    that no seat explains is tried as a new seat. For that, and now and then besides, `points`, `fingerprints`,
    `seats` and `people` run again on an excerpt in which everybody heard so far has an equal part. The people whom
    they find keep the outputs that their frames had. Until a new person is enrolled, their sound goes to no output.
    """

    type = "enrol"
    equation = r"\textstyle\sum_{n \in \text{person}} \pi_n(l) > 0.12, \quad \text{enrol if} \; \log \frac{P(\text{known})}{P(\text{new})} < -2"

    most: int = Field(8, ge=1, le=32, description="The outputs, unless the number of talkers is given.")
    ahead: float = Field(
        0.384, ge=0, le=5, description="Seconds that each decision waits for. A shorter pause ends no turn."
    )
    seconds: float = Field(30, ge=10, le=120, description="Of the excerpt. Each person needs about three.")

    def start(self) -> Enrolment:
        return Enrolment()

    def step(self, state: Enrolment, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]) -> Enrolled:
        grid, (bins, channels, count) = spectra.grid, spectra.data.shape
        outputs = grid.context.sources or self.most
        if not (state.follower and state.compass):
            state.follower = Follower(grid, channels, outputs, frames_in(grid, self.ahead), self.seconds)
            state.compass = Compass(grid.context.array, spectra.references, grid.hertz[state.follower.rows])
        follower, first, tile = state.follower, state.given, state.follower.tile
        register, before = follower.register, follower.register.reviewed
        spoiled = np.zeros(count, bool) if spectra.spoiled is None else spectra.spoiled
        state.waiting += zip(spectra.by_frame(), spoiled, strict=True)
        state.heard += count
        if spectra.length is not None:
            state.waiting += [(np.zeros((channels, bins), np.complex64), True)] * (follower.ahead + tile)
        decided = [np.zeros((4, outputs + 1, 0), np.float32)]
        for start in range(0, len(state.waiting) - tile + 1, tile):
            frames, bad = map(np.array, zip(*state.waiting[start : start + tile], strict=True))
            made = self._decide(follower, state.compass, follower.hear(frames.T, bad))
            decided.append(made[..., max(0, follower.ahead + tile - follower.now) :])
        del state.waiting[: len(state.waiting) // tile * tile]
        turns, near, shares, azimuths = np.concatenate(decided, axis=2)[..., : state.heard - first]
        state.given += shares.shape[1]
        full = f"More people spoke than the {outputs} that there are outputs for, so some share one."
        notes, lead = (full,) if register.full else (), (grid.size - grid.hop) // 2
        speaking = fb.Speaking(grid.context, turns[:-1] > 0, azimuths[:-1], grid.hop, lead, notes=notes)
        return Enrolled(
            LiveActivity(grid, near > 0, shares, first, register.reviewed - before, len(register.owners)),
            speaking,
        )

    def _decide(self, follower: Follower, compass: Compass, shares: fb.Real) -> fb.Real:
        """For the tile that is due, (4, row, frame): the turns, what the filter hears of them, the shares and azimuths."""
        grid, start, tile = follower.grid, follower.past.shape[1], follower.tile
        made = np.zeros((4, len(shares), tile), np.float32)
        for row in np.flatnonzero(shares.max(axis=1) > 2 * TURN):
            turns = hysteresis(shares[row], step(grid), TURN, 2 * TURN, self.ahead, LASTING)
            made[0, row] = turns[start : start + tile]
            made[1, row] = [
                turns[at : at + frames_in(grid, EARLY) + 1].any() for at in range(start, start + tile)
            ]
        made[2], made[3] = shares[:, start : start + tile], np.nan
        if grid.context.array:
            made[3, :-1] = compass.azimuths(follower.register.cross)[:, None]
        return made

    def resumed_order(self, before: fb.Real, now: fb.Real) -> fb.Indices:
        """After a change of microphones, whoever spoke lately gets their output back."""
        return Tracker().resumed_order(before, now)

    def plan(self, spectra: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        if spectra.bins.value != spectra.band.value:
            raise fb.ParameterError("in.spectra", "needs every bin.", "Wire it to an STFT.")
        out = spectra.but(outputs=self.most if "uncounted" in spectra.facts else spectra.sources)
        usual = out.but(single=(1 - OVERLAPPED) * out.frames, overlapped=OVERLAPPED * out.frames)
        return usual.but(reviewed=EFFORT * out.frames, seats=PLANNED_SEATS), out

    def finds(self) -> tuple[str, ...]:
        return ("single", "overlapped", "reviewed", "seats")

    def cost(self, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        """Reviews are planned at the most that `EFFORT` allows, which only a room full of newcomers reaches."""
        tile, kept = planned_frames(spectra, TILE), planned_frames(spectra, self.seconds)
        seats = spectra.but(bins=used_bins(spectra), outputs=out.seats)
        window, excerpt = with_noise(seats).but(frames=window_of(spectra, self.ahead)), seats.but(frames=kept)
        review = (
            points_cost(excerpt) + Fingerprints().cost(excerpt, excerpt) + SeatModels().cost(excerpt, excerpt)
        )
        review += SeatOwners().cost(excerpt, excerpt, spectra.but(frames=kept))
        deciding = (out.outputs + 1) * window.frames * fb.Ops(mul=window.outputs, add=window.outputs, other=3)
        flushed = 0 if "midstream" in spectra.facts else planned_frames(spectra, self.ahead) + tile / 2
        following = vectors_cost(window) + shares_cost(window) + deciding
        return (spectra.frames + flushed) / tile * following + out.reviewed / kept * review

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        points = used_bins(spectra) * (2 * spectra.channels + PLANNED_SEATS + 3)
        return planned_frames(spectra, self.seconds) * (2 * spectra.bins * spectra.channels + points)

    def delay(self, spectra: fb.Shape) -> fb.Size:
        return (planned_frames(spectra, self.ahead) + planned_frames(spectra, TILE) - 1) * spectra.hop
