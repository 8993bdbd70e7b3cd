from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.runs import runs
from ..linalg.vectors import moving_sum
from .activity import Activity
from .timing import frames_in, planned_frames, quarter_window

LATE = 0.032  # seconds by which a turn may end too early
GUARD = 0.08  # seconds around a solo frame in which nobody else may speak
CLEAR = (0.16, 0.24)  # seconds before and after anybody's turn that are not yet a pause
QUIETEST = 0.48  # seconds that stand for the noise where there is no pause
FEWEST = (
    0.48  # seconds alone that give a seat's covariance; with fewer, the frames in which it is loudest serve
)
SCARCE = 0.25  # and this part of all its frames besides
LOUDEST = 0.8  # the share that makes it so
CLEAN = 3e-4  # of the mean power: fainter noise is not worth removing
UNSTEADY = 3.0  # the quietest frames of steady noise lie within this factor
PIECE = (
    1.92  # seconds of an overlap that share one pair of covariances, and how far they look for solo frames
)
SUSPECT = 0.1  # the share at which somebody may be speaking softly under another's turn
OVERLAPPED, SILENT = 0.2, 0.1  # of a conversation, for planning


@dataclass(frozen=True, eq=False)
class Cast(fb.Signal):
    """The activity mask: for each long frame, the seats that are active, and whose covariance it counts toward."""

    axes = ("outputs", "frames")
    seats: fb.Indices  # (person, frame), or -1 while they are silent
    sure: fb.Real  # (person, frame), true within their turns. Elsewhere a seat is only suspected
    solo: fb.Indices  # (frame,): the seat that is alone, `count` in a pause, or -1
    count: int  # of seats
    noise: float  # steady noise, as a part of the mean power; 0 if it is not worth removing
    piece: int  # the most frames that share one pair of covariances

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return (2 * shape.outputs + 1) * shape.frames

    def pieces(self, first: int, last: int) -> list[tuple[int, int]]:
        """Stretches with the same seats that touch these frames. They do not depend on how a recording is cut."""
        changes = np.flatnonzero(np.diff(np.vstack([self.seats, self.sure]), axis=1).any(axis=0)) + 1
        edges = np.concatenate([[0], changes, [self.seats.shape[1]]])
        near = edges[np.searchsorted(edges, first, "right") - 1 : np.searchsorted(edges, last) + 1].tolist()
        pieces = [
            (a, min(a + self.piece, b)) for start, b in pairwise(near) for a in range(start, b, self.piece)
        ]
        return [(a, b) for a, b in pieces if a < last and b > first and self.seats[:, a].max() >= 0]

    def sizes(self) -> dict[str, int]:
        talking = (self.seats >= 0).sum(axis=0)
        overlaps = [(start, stop) for start, stop in self.pieces(0, len(talking)) if talking[start] > 1]
        beside = sum(
            np.isin(self.solo[max(start - self.piece, 0) : stop + self.piece], own[own >= 0]).sum()
            for start, stop in overlaps
            for own in [self.seats[:, start]]
        )
        return dict(zip(self.axes, self.seats.shape, strict=True)) | {
            "single": int((talking == 1).sum()),
            "overlapped": int((talking > 1).sum()),
            "together": int(talking[talking > 1].sum()),
            "learned": int((self.solo >= 0).sum()),
            "pairings": len(overlaps),
            "beside": int(beside),
            "seats": self.count,
            "clean": int(not self.noise),
        }

    def picture(self, figure: Any) -> str:
        axes, talking = figure.subplots(), (self.seats >= 0).sum(axis=0)
        percent = 100 * np.bincount(talking.clip(max=3), minlength=4) / len(talking)
        axes.bar_label(axes.bar(["Nobody", "One", "Two", "More"], percent), fmt="%.0f%%")
        axes.set(xlabel="Talkers at once", ylabel="Frames, %", ymargin=0.15)
        return "How many people talk at once. Where one talks alone, nothing needs separating."


class Casting(fb.StateNode):
    """Activity mask, from the diarization, on the long frames in which talkers are separated.

    Each talker stays active for a while after they stop, for their reverberation. A frame counts toward a seat's
    covariance only if nobody else speaks around that time, and toward the noise's only well inside a pause. A talker
    whose prior is too small for a turn, while another speaks, is still modelled: their sound is kept out of the
    other's file, and goes to the background.
    """

    type = "cast"
    hears = False
    equation = r"a_n(l) = \max_{0 \le d \le \text{hold}} \text{speaks}_n(l - d)"

    hold: float = Field(
        0.16, ge=0, le=10, description="Seconds for which a talker's echoes are still theirs."
    )

    def start(self) -> list[Any]:
        return [0, None, None]

    def fold(
        self,
        state: list[Any],
        spectra: Annotated[fb.Spectra, fb.Port(whitened=False)],
        activity: Annotated[Activity, fb.Port(same_stft=False)],
    ) -> None:
        """It only counts the frames. Of a long recording it is given none, which spares a transform of it all."""
        grid, frames = spectra.grid, spectra.data.shape[2]
        if spectra.length == 0 and grid.context.seconds:
            frames = (round(grid.context.seconds * grid.context.rate) + grid.size - 1) // grid.hop
        state[:] = state[0] + frames, grid, activity

    def learn(self, state: list[Any]) -> Cast:
        frames, grid, activity = state
        short = activity.grid
        centres = 2 * (np.arange(frames) + 1) * grid.hop - grid.size  # in half samples
        at = (centres + short.size + short.hop) // (2 * short.hop) - 1
        at = at.clip(0, activity.speaking.shape[1] - 1)
        speaking = grown(activity.speaking, 0, frames_in(short, LATE))[:, at]
        seats, shares, piece = activity.seats[:, at], activity.shares[:, at], frames_in(grid, PIECE)
        if len(seats) > 1:  # nobody's words can leak into a lone talker's pauses, so they are never cut off
            seats = np.where(grown(speaking, 0, frames_in(grid, self.hold)), seats, -1)
        for row in seats:  # a seat is kept through a short turn
            for first, last in runs(row >= 0):
                if last - first <= piece:
                    row[first:last] = np.bincount(row[first:last]).argmax()
        solo = solos(seats, speaking, shares, activity.count, grid)
        solo[pauses(activity, at, speaking, grid)] = activity.count
        sure, span = seats >= 0, frames_in(short, GUARD)
        faint = moving_sum(activity.shares, span)[:, at] > SUSPECT * (2 * span + 1)
        faint = grown(faint & speaking.any(axis=0), *[frames_in(grid, GUARD)] * 2) & sure.any(axis=0)
        seats = np.where(faint & ~sure, activity.seats[:, at], seats)
        return Cast(seats, sure, solo, activity.count, noise_share(activity), piece)

    def plan(self, spectra: fb.Shape, activity: fb.Shape) -> fb.Shape:
        frames, overlapped, people = spectra.frames, OVERLAPPED * spectra.frames, activity.outputs
        out = spectra.but(outputs=people, seats=people, clean=0, learned=frames - overlapped)
        out = out.but(
            single=(1 - OVERLAPPED - SILENT) * frames, overlapped=overlapped, together=2 * overlapped
        )
        return out.but(pairings=2 * overlapped / planned_frames(spectra, PIECE), beside=2 * overlapped)

    def finds(self) -> tuple[str, ...]:
        return ("single", "overlapped", "together", "learned", "pairings", "beside", "seats", "clean")

    def cost(self, activity: fb.Shape, out: fb.Shape) -> fb.Ops:
        levels = fb.ops.sort(activity.frames) + activity.frames * fb.Ops(add=4 + 2 * out.outputs, other=4)
        each_frame = fb.Ops(add=1, other=2 * out.outputs + 1)
        return levels + fb.ops.sort(out.frames) + out.frames * each_frame


def solos(seats: fb.Indices, speaking: fb.Real, shares: fb.Real, count: int, grid: fb.Grid) -> fb.Indices:
    """(frame,): the seat that each frame teaches, or -1."""
    guard = frames_in(grid, GUARD)
    alone = (grown(speaking, guard, guard).sum(axis=0) == 1) & speaking.any(axis=0)
    solo = np.where(alone, np.where(speaking, seats, 0).max(axis=0), -1)
    taught, active = (np.bincount(each[each >= 0], minlength=count) for each in (solo, seats))
    scarce = taught < frames_in(grid, FEWEST) + SCARCE * active
    loudest = seats[shares.argmax(axis=0), np.arange(len(solo))]
    return np.where(scarce[loudest] & (loudest >= 0) & (shares.max(axis=0) > LOUDEST), loudest, solo)


def pauses(activity: Activity, at: fb.Indices, speaking: fb.Real, grid: fb.Grid) -> fb.Indices:
    """The frames that hold only noise: well inside a pause, or else the quietest. Digital silence is neither."""
    window, padded = 4 * quarter_window(activity.grid), grid.size // grid.hop
    silent = grown(activity.levels[None] < 1e-9 * activity.levels.max(), window, window)[0]
    spanned = moving_sum(activity.levels[None], grid.size // (2 * activity.grid.hop))[0]  # by a long frame
    levels = np.where(silent, np.inf, spanned)[at]
    levels[:padded] = levels[-padded:] = np.inf
    near_speech = grown(speaking, *(frames_in(grid, each) for each in CLEAR)).any(axis=0)
    inside, enough = np.flatnonzero(~near_speech & np.isfinite(levels)), frames_in(grid, QUIETEST)
    if len(inside) >= enough:
        return inside
    return np.argsort(levels)[: min(enough, np.isfinite(levels).sum() // 8)]


def noise_share(activity: Activity) -> float:
    """Steady noise gives the quietest frames one level. Speech that only fades does not."""
    levels = activity.levels
    padded = activity.grid.size // activity.grid.hop  # frames that reach beyond the recording
    ranked = np.sort(levels[levels > 1e-9 * levels.max()])[padded:]
    if len(ranked) < 2:
        return 0
    quietest, quiet = ranked[len(ranked) // 100], ranked[len(ranked) // 14]
    return 0 if quiet < CLEAN * ranked.mean() or quiet > UNSTEADY * quietest else float(quiet / ranked.mean())


def grown(marked: fb.Real, before: int, after: int) -> fb.Real:
    """(row, frame): each mark spread to so many frames before and after it."""
    padded, frames = np.pad(marked, ((0, 0), (after, before))), marked.shape[1]
    shifted = [padded[:, shift : shift + frames] for shift in range(before + after + 1)]
    return np.asarray(np.any(shifted, axis=0))
