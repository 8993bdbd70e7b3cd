"""The frames that a store holds, and whose each one is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import flowbss as fb

from ..linalg.batches import in_batches, light_batch

UNKNOWN = -1
FAINTEST = 1e-12  # forgetting stops here, since a frame's gain is divided out again
SERIALS = 1 << 24  # then they start again, so that a chip's counter never overflows
BLAST = 1e6  # times the loudest new frame: it was no talker, and would spoil learning for as long as it is reserved
LOUDEST = 30.0  # times the usual frame's power: a louder frame is scaled down to that


@dataclass(frozen=True, eq=False)
class Labels(fb.Signal):
    """The output that dominates each stored frame."""

    axes = ("frames",)
    talkers: fb.Indices  # (frame,), or -1 if none does
    margins: fb.Real  # (frame,): by how many dB
    serial: int  # that of the stored frames
    probes: int = 0  # the bins that the labels were taken from

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return 2 * shape.frames

    def sizes(self) -> dict[str, int]:
        return {"frames": len(self.talkers), "probes": self.probes}

    def picture(self, figure: Any) -> str:
        axes = figure.subplots()
        for talker in np.unique(self.talkers[self.talkers != UNKNOWN]):
            own = np.flatnonzero(self.talkers == talker)
            axes.plot(own, self.margins[own], ".", ms=4, label=f"Output {talker + 1}")
        axes.set(xlabel="Stored frame", ylabel="Margin, dB")
        figure.legend(loc="outside upper center", ncols=4)
        return "Whose each stored frame is, and by how much. New filters take the order that agrees with these labels."


@dataclass(frozen=True, eq=False, kw_only=True)
class Stored(fb.Spectra):
    """Frames from the past, the oldest first."""

    sure: fb.Indices  # (frame,): the output that plainly dominated it, or -1
    fresh: int  # how many frames have come since the last pass
    serial: int  # it changes whenever they do


@dataclass
class Frames:
    """A store's state. It has a fixed size, and a pass works on it in place.

    Frames that come meanwhile wait apart. So a chip can go on taking them in while it learns from the others.
    """

    held: int = 0
    fresh: int = 0
    serial: int = 0
    grid: fb.Grid | None = None

    def make_room(self, bins: int, channels: int, capacity: int, waiting: int) -> None:
        self.data = np.zeros((bins, channels, capacity), np.complex64)  # each frame times its gain
        self.waiting, self.levels = np.zeros((waiting, channels, bins), np.complex64), np.zeros(waiting)
        self.power, self.gains = np.zeros(capacity + waiting), np.zeros(capacity + waiting)
        self.talkers, self.margins = np.zeros(capacity + waiting, np.intp), np.zeros(capacity + waiting)

    def add(self, frames: fb.Complex, power: fb.Real, bins: fb.Indices) -> None:
        self.fresh = wait(frames, power, bins, self.waiting, self.levels, self.fresh)

    def label(self, labels: Labels | None) -> None:
        """Labels count only for the frames that they were made for. One that is now unclear keeps its label."""
        if labels and labels.serial == self.serial:
            clear = np.flatnonzero(labels.talkers != UNKNOWN)
            self.talkers[clear], self.margins[clear] = labels.talkers[clear], labels.margins[clear]

    def sure(self, talkers: int, strictness: float) -> fb.Indices:
        """The labels of the frames whose margin is at least `strictness` times that of the talker's clearest.

        In a monologue a few frames always land in the wrong output, by a small margin. They must not pass for
        the silent talker. But a strict store is slow to give up where a talker was before they moved.
        """
        margins = self.margins[: self.held]
        labels = np.where(margins > 0, self.talkers[: self.held], UNKNOWN)
        for talker in range(talkers):
            ranked = np.sort(margins[labels == talker])
            if len(ranked):
                clearest = ranked[max(0, len(ranked) - 1 - self.quota(talkers) // 2)]
                labels[(labels == talker) & (margins < strictness * clearest)] = UNKNOWN
        return labels

    def quota(self, talkers: int) -> int:
        """The frames that are reserved for each."""
        return int(self.data.shape[2]) // (2 * talkers)

    def take_in(self, talkers: int, strictness: float, forgetting: float) -> None:
        """The waiting frames take the place of the oldest. A frame's power falls by `forgetting` for each newer."""
        new = slice(self.held, self.held + self.fresh)
        self.power[new], self.gains[new] = self.levels[: self.fresh], 1
        self.talkers[new], self.margins[new] = UNKNOWN, 0
        held = slice(0, self.held)
        blast = self.power[held] > BLAST * np.max(self.levels[: self.fresh])
        self.margins[held] = np.where(blast, 0, self.margins[held])
        capacity, sure = self.data.shape[2], self.sure(talkers, strictness)
        kept = survivors(sure, self.fresh, capacity, talkers, self.quota(talkers))
        power, count = self.power[kept], len(kept)
        ageing = np.maximum(forgetting ** np.arange(capacity), FAINTEST)[count - 1 :: -1]
        gains = np.sqrt(np.minimum(1, LOUDEST * np.median(power) / power) * ageing)
        changes = (gains / self.gains[kept]).astype(np.float32)

        def close_up(bins: slice) -> None:
            move(self.data, bins.start, bins.stop, self.held, self.waiting, kept, changes)

        in_batches(close_up, len(self.data), light_batch(self.data.shape[1]))
        self.power[:count], self.gains[:count] = power, gains
        self.talkers[:count], self.margins[:count] = self.talkers[kept], self.margins[kept]
        self.held, self.fresh, self.serial = count, 0, (self.serial + 1) % SERIALS


@fb.kernel
def wait(
    x: fb.Complex, power: fb.Real, bins: fb.Indices, waiting: fb.Complex, levels: fb.Real, count: int
) -> int:
    """Add these bins of the frames that have any power to the `count` that wait, while there is room."""
    for t in range(len(x)):
        if power[t] and count < len(waiting):
            frame, levels[count] = waiting[count], power[t]
            for m in range(x.shape[1]):
                for k in range(len(bins)):
                    frame[m, k] = x[t, m, bins[k]]
            count += 1
    return count


@fb.kernel
def survivors(sure: fb.Indices, fresh: int, capacity: int, talkers: int, quota: int) -> fb.Indices:
    """The newest of the held and the fresh frames, and each talker's last `quota` however old they are."""
    reserved, taken = np.zeros(len(sure), np.bool_), np.zeros(talkers, np.intp)
    for t in range(len(sure) - 1, -1, -1):
        if 0 <= sure[t] < talkers and taken[sure[t]] < quota:
            reserved[t] = True
            taken[sure[t]] += 1
    kept, count, spare = np.empty(capacity, np.intp), 0, len(sure) + fresh - capacity
    for t in range(len(sure) + fresh):
        if spare > 0 and not (t < len(sure) and reserved[t]):
            spare -= 1
        else:
            kept[count] = t
            count += 1
    return kept[:count]


@fb.kernel
def move(
    data: fb.Complex, low: int, high: int, held: int, waiting: fb.Complex, kept: fb.Indices, gains: fb.Real
) -> None:
    """Close up the kept frames in these bins, each times its gain. Those from `held` on are the waiting ones."""
    old = np.searchsorted(kept, held)
    for k in range(low, high):
        for m in range(data.shape[1]):
            row, new = data[k, m], waiting[:, m, k]
            for t in range(old):
                x = row[kept[t]]
                row[t] = complex(gains[t] * x.real, gains[t] * x.imag)
            for t in range(old, len(kept)):
                x = new[kept[t] - held]
                row[t] = complex(gains[t] * x.real, gains[t] * x.imag)
