"""The kind that says how many speak at each moment, and which local voices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, ClassVar, Protocol

import numpy as np

import flowbss as fb

from .runs import runs

STEP = 270 / 16_000  # seconds from one frame to the next
WINDOW = 600  # frames, or 10 s: the most that a listener hears at once
TOGETHER = 8  # windows of a long recording that wait for each other, to be heard in batches side by side
# (voice, class). The classes are nobody; voice 1, 2 or 3 alone; voices 1 and 2, 1 and 3, 2 and 3.
POWERSET = np.array([[0, 1, 0, 0, 1, 1, 0], [0, 0, 1, 0, 1, 0, 1], [0, 0, 0, 1, 0, 1, 1]], np.float32)
CLASSES: int = POWERSET.shape[1]
COUNTS = np.equal.outer(range(3), POWERSET.sum(axis=0)).astype(np.float32)  # (number who speak, class)


class Listener(Protocol):
    weight: ClassVar[float]

    def classes(self, windows: Sequence[fb.Real], rate: int) -> list[fb.Real]:
        """(class, frame) for each window of sound (channel, sample)."""

    def window_cost(self, channels: fb.Size, frames: fb.Size, rate: fb.Size) -> fb.Ops: ...


@dataclass(frozen=True, eq=False)
class Voices(fb.Signal):
    """For each 17 ms of the whole recording, how likely it is that nobody, one or two speak, and which voices.

    There are three local voices, numbered anew in each window. Frames in which the level never changes are not
    listened to, and are given to nobody. `hear` puts further clips to the same listener.
    """

    axes = ("frames",)
    context: fb.Context
    classes: fb.Real  # (class, frame): probabilities of nobody; voice 1, 2, 3; voices 1+2, 1+3, 2+3
    windows: fb.Indices  # (frame,): the window that its voices are numbered in, or -1 if it was not heard
    listener: Listener

    @property
    def counts(self) -> fb.Real:
        """(3, frame): the probabilities that nobody, one and two speak."""
        return np.asarray(COUNTS @ self.classes)

    @property
    def local(self) -> fb.Real:
        """(3, frame): the probability that each local voice speaks, alone or not."""
        return np.asarray(POWERSET @ self.classes)

    @property
    def weight(self) -> float:
        """Of what it says on whose voice is whose, or on two voices in one channel: 1, or 0 for no opinion."""
        return self.listener.weight

    def at(self, seconds: fb.Real) -> fb.Indices:
        """The frames that hold these instants."""
        return np.asarray(np.clip(seconds / STEP, 0, len(self.windows) - 1), np.intp)

    def hear(self, clips: Iterable[fb.Real]) -> list["Voices"]:
        """The voices in each clip (sample,) at the recording's rate. Up to 10 s is one window."""
        rate = self.context.rate

        def windows_of(clip: fb.Real) -> list[fb.Real]:
            frames = frames_in(len(clip), rate)
            count = -(-frames // WINDOW)
            edges = [frames * n // count for n in range(count + 1)]
            return [clip[None, sample_at(a, rate) : sample_at(b, rate)] for a, b in pairwise(edges)]

        def joined(classes: list[fb.Real]) -> Voices:
            numbers = np.repeat(range(len(classes)), [each.shape[1] for each in classes])
            return Voices(self.context, np.hstack(classes), numbers, self.listener)

        cut = [windows_of(clip) for clip in clips]
        heard = iter(self.listener.classes([window for windows in cut for window in windows], rate))
        return [joined(list(islice(heard, len(windows)))) for windows in cut]

    @staticmethod
    def hearing(voices: fb.Shape, seconds: fb.Size) -> fb.Ops:
        """What `hear` executes for one clip of this length, given the shape on a port of this kind."""
        frames = fb.maximum(1, fb.nearest(seconds / STEP))
        count = fb.ceil(frames / WINDOW)
        listener: Listener = voices.extras["listener"]
        return count * listener.window_cost(1, frames / count, voices.rate)

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return shape.frames * (CLASSES + 1)

    def sizes(self) -> dict[str, int]:
        return {"frames": len(self.windows)}

    def picture(self, figure: Any) -> str:
        above, below = figure.subplots(2, sharex=True)
        for axes, rows, names in (
            (above, self.counts, ["nobody", "one", "two"]),
            (below, self.local, ["voice 1", "voice 2", "voice 3"]),
        ):
            extent = (0, len(self.windows) * STEP, 2.5, -0.5)
            image = axes.imshow(
                rows, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest"
            )
            axes.set_yticks(range(3), names)
            axes.grid(False)
            for first, last in runs(self.windows < 0):
                axes.axvspan(first * STEP, last * STEP, color="0.85", linewidth=0)
        below.vlines((np.flatnonzero(np.diff(self.windows)) + 1) * STEP, -0.5, 2.5, "0.2", linewidth=0.8)
        below.set_xlabel("Time, s")
        figure.colorbar(image, ax=[above, below], label="Probability")
        _, one, two = self.counts.sum(axis=1) * STEP
        numbered = (
            "The voices are numbered anew after each line." if self.weight else "Voices are not told apart."
        )
        return f"One speaks for {one:.1f} s, and two for {two:.1f} s. {numbered} Grey was not listened to."


def frames_in(samples: int, rate: int) -> int:
    return max(1, round(samples / (STEP * rate)))


def sample_at(frame: int, rate: int) -> int:
    return round(frame * STEP * rate)
