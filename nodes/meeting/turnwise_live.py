from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from .cast import GUARD, LOUDEST, SUSPECT
from .enrol import LiveActivity
from .solo import LOADING, accumulate, accumulate_cost, powers
from .timing import frames_in, planned_frames, step
from .turnwise import FEW, Model, parts_cost, starting_powers

HOLD = 0.16  # seconds for which a talker's echoes are still theirs
LASTING, RECENT = 30.0, 1.0  # seconds of a class's own sound: the time constants of its two sums
SCARCE = 0.48  # seconds: until so much is learned of somebody, every frame that they lead serves
LEAN = 1.0  # the weight of the recent mean against the lasting one


class RunningRoom:
    """Each person's covariance and spectrum, and last the noise's, from sums that forget while they are taught."""

    def __init__(self, grid: fb.Grid, channels: int, people: int) -> None:
        self.grid, self.diagonal = grid, np.arange(channels)
        self.sums = np.zeros(
            (people + 1, 2, channels, channels, len(grid.bins)), np.float32
        )  # lasting, recent
        self.frames, self.noise = np.zeros((people + 1, 2), np.float32), np.zeros(len(grid.bins))
        self.keep = np.exp(-step(grid) / np.array([LASTING, RECENT], np.float32))
        self.covariances: dict[int, fb.Real] = {}

    def teach(self, who: int, x: fb.Complex) -> None:
        """With one frame (channel, bin)."""
        one = np.zeros_like(self.sums[who, :1])
        accumulate(one, x[None], np.zeros(1, np.intp))
        self.sums[who] *= self.keep[:, None, None, None]
        self.sums[who] += one
        self.frames[who] = self.keep * self.frames[who] + 1
        self.covariances.pop(who, None)
        if who == len(self.sums) - 1:
            self.noise = self.keep[0] * self.noise + (abs(x) ** 2).sum(axis=0)

    def covariance(self, who: int) -> fb.Real:
        """Packed, with a trace of 1 for each channel. A person's leans to their last words, since heads move."""
        if who not in self.covariances:
            lean = LEAN * (who < len(self.sums) - 1) * self.frames[who, 0] / max(self.frames[who, 1], 1)
            r = self.sums[who, 0] + np.float32(lean) * self.sums[who, 1]
            r[self.diagonal, self.diagonal] += np.float32(1e-30)
            r *= len(r) / np.trace(r)
            r[self.diagonal, self.diagonal] += LOADING
            self.covariances[who] = r
        return self.covariances[who]

    def model(self, rows: fb.Indices, sure: fb.Real, x: fb.Complex) -> Model:
        """Of these people and the noise. A stranger has the noise's row, and so its covariance, but x's spectrum."""
        noise = len(self.sums) - 1
        classes = [*rows, noise]
        amplitudes = np.array([np.trace(self.sums[who, 0]) / max(self.frames[who, 0], 1) for who in classes])
        unheard = np.flatnonzero((rows == noise) | (self.frames[rows, 0] == 0))
        amplitudes[unheard] = np.linalg.norm(x, axis=0)
        spectra, bounds = powers(
            amplitudes.astype(float), self.noise / max(self.frames[noise, 0], 1), self.grid
        )
        usual = starting_powers(spectra.astype(np.float32), amplitudes[:-1], sure)
        r = np.array([self.covariance(who) for who in classes])
        return Model(r, usual, (bounds / len(x)).astype(np.float32), self.grid)


@dataclass
class Filtering:
    room: RunningRoom | None = None
    waiting: list[tuple[fb.Complex, bool]] = field(
        default_factory=list
    )  # (sound, channel, bin), and if spoiled
    known: fb.Real = field(
        default_factory=lambda: np.zeros((2, 0, 0))
    )  # (speaking or share, row, short frame)
    heard: int = 0  # short frames, up to the last of `known`
    done: int = 0  # long frames
    lately: list[tuple[fb.Complex, bool, fb.Real]] = field(
        default_factory=list
    )  # frames, and who spoke in them
    floor: int = -1  # who spoke last


class LiveTurnwise(fb.FrameNode):
    """`turnwise` for a stream: the same Wiener filter, from covariances that are learned as the sound goes by.

    A frame updates a person's covariance if nobody else speaks around that time, and the noise's inside a pause. The
    last talker stays active until another speaks, so a lone talker is never cut off. Talkers who are not yet enrolled
    are a class of their own, which goes to no output. Everybody is heard at the first microphone.
    """

    type = "turnwise.live"
    equation = r"\mathbf{y}_n = v_n \mathbf{R}_n \mathbf{\Sigma}^{-1} \mathbf{x}, \quad \mathbf{R}_n \leftarrow \lambda \mathbf{R}_n + \mathbf{x} \mathbf{x}^H / \|\mathbf{x}\| \;\; \text{if} \; n \; \text{is alone}"

    updates: int = Field(6, ge=1, le=100, description="Of the talkers' powers in each point of an overlap.")

    def start(self) -> Filtering:
        return Filtering()

    def step(
        self,
        state: Filtering,
        spectra: Annotated[fb.Spectra, fb.Port(whitened=False)],
        activity: Annotated[LiveActivity, fb.Port(same_stft=False)],
    ) -> fb.Spectra:
        grid, short, people = spectra.grid, activity.grid, len(activity.shares) - 1
        bins, channels, count = spectra.data.shape
        if not state.room:
            state.room, state.known = RunningRoom(grid, channels, people), np.zeros((2, people + 1, 0))
        sounds = np.array([spectra.data.T, *(image.T for image in spectra.images)], np.complex64)
        spoiled = np.zeros(count, bool) if spectra.spoiled is None else spectra.spoiled
        state.waiting += zip(sounds.swapaxes(0, 1), spoiled, strict=True)
        new = np.array([activity.speaking, activity.shares])[..., state.heard - activity.first :]
        state.known, state.heard = np.concatenate([state.known, new], axis=2), state.heard + new.shape[2]
        made, hold = [], frames_in(short, HOLD)
        while state.waiting:
            at = (2 * (state.done + 1) * grid.hop - grid.size + short.size + short.hop) // (2 * short.hop) - 1
            if max(at, 0) >= state.heard and spectra.length is None:
                break
            end = np.clip(at + 1, 1, state.heard) - state.heard + state.known.shape[2]
            state.known = state.known[..., (drop := max(0, end - 1 - hold)) :]
            made.append(self._frame(state, *state.known[..., : end - drop]))
            state.done += 1
        y, *images = np.reshape(np.array(made, np.complex64), (-1, len(sounds), people, bins)).transpose(
            1, 3, 2, 0
        )
        references = spectra.references[:1] * people
        return replace(spectra, data=y, references=references, images=fb.Images.of(images), spoiled=None)

    def _frame(self, state: Filtering, speaking: fb.Real, shares: fb.Real) -> fb.Complex:
        """(sound, person, bin), given the activity (row, short frame) up to the middle of the oldest frame that waits."""
        assert state.room
        (sounds, spoiled), stranger = state.waiting.pop(0), len(shares) - 1
        x, sure, share = sounds[0], np.asarray(speaking.any(axis=1)), shares[:, -1]
        self._learn(state, x, spoiled, speaking[:, -1] > 0, share)
        if (
            speaking[stranger, -1] and share[stranger] > LOUDEST
        ):  # a newcomer's words outweigh another's echoes
            sure &= (speaking[:, -1] > 0) & (share > SUSPECT)
        if sure.any():
            state.floor = int(np.where(sure, share, -1).argmax())
        elif state.floor >= 0:
            sure[state.floor] = True
        y = np.zeros((len(sounds), stranger, x.shape[1]), np.complex64)
        if sure[:stranger].any():
            rows = np.flatnonzero(sure | (shares.max(axis=1) > SUSPECT))
            model, given = state.room.model(rows, sure[rows], x), sure[rows] & (rows < stranger)
            mixture, first = sounds[:1], np.zeros(len(rows), np.intp)
            y[0, rows[given]] = model.parts(first, self.updates, mixture, mixture)[0, given]
            with fb.Images.clock():
                for part, image in zip(y[1:], sounds[1:], strict=True):
                    part[rows[given]] = model.parts(first, self.updates, mixture, image[None])[0, given]
        return y

    def _learn(
        self, state: Filtering, x: fb.Complex, spoiled: bool, speaking: fb.Real, share: fb.Real
    ) -> None:
        """From the frame that lies far enough back for both its neighbourhoods to be known."""
        room, noise = state.room, len(share) - 1
        assert room
        guard = frames_in(room.grid, GUARD)
        state.lately = [*state.lately[-4 * guard :], (x, spoiled or not x.any(), speaking)]
        if len(state.lately) > 4 * guard:
            spoke = np.array([each[2] for each in state.lately])
            near = np.flatnonzero(spoke[-2 * guard - 1 :].any(axis=0))
            (solo, bad, who), (pause, unfit, _) = state.lately[-guard - 1], state.lately[2 * guard]
            if len(near) == 1 and near[0] < noise and who.any() and not bad:
                room.teach(near[0], solo)
            if not spoke.any() and not unfit:
                room.teach(noise, pause)
        leader = int(share.argmax())
        scarce = leader < noise and room.frames[leader, 0] < frames_in(room.grid, SCARCE)
        if scarce and speaking[leader] and share[leader] > LOUDEST * share.sum() and not spoiled:
            room.teach(leader, x)

    def plan(self, spectra: fb.Shape, activity: fb.Shape) -> fb.Shape:
        return spectra.but(channels=activity.outputs)

    def cost(self, spectra: fb.Shape, activity: fb.Shape) -> fb.Ops:
        n, updates = spectra.channels, self.parameter("updates", "N_I")
        single, overlapped = (
            each / fb.maximum(1, activity.frames) for each in (activity.single, activity.overlapped)
        )
        teaching = accumulate_cost(n) + n**2 * fb.Ops(mul=2, add=2) + n * fb.Ops(mul=3.5, add=2, div=1)
        modelling = n**2 * fb.Ops(mul=2, add=1) + fb.Ops(mul=12, add=4 * n + 12, other=4, div=14)
        each_point = single * (teaching + modelling + parts_cost(spectra, 1, fb.minimum(updates, FEW)))
        each_point += overlapped * (modelling + parts_cost(spectra, 2, updates))
        settling = 0 if "midstream" in spectra.facts else 4 * planned_frames(spectra, GUARD)
        each_point += (
            fb.maximum(0, 1 - single - overlapped - settling / spectra.frames) * teaching
        )  # in pauses
        deciding = (activity.outputs + 1) * fb.Ops(other=2) + fb.Ops(add=2, div=4)
        return spectra.frames * (spectra.bins * each_point + deciding).run_as("loop")

    def workspace(self, spectra: fb.Shape, activity: fb.Shape) -> fb.Size:
        return 3 * (activity.outputs + 2) * spectra.channels**2 * spectra.bins

    def delay(self, spectra: fb.Shape, activity: fb.Shape) -> fb.Size:
        """A long frame waits for the short one at its middle."""
        return fb.maximum(0, spectra.fft - activity.fft) / 2 + activity.hop / 2
