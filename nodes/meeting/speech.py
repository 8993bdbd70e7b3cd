"""What the listener heard, on the frames of an STFT."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

import flowbss as fb

from ..activity.voices import Voices
from ..linalg.vectors import moving_sum
from .timing import frames_in, step

SURE = 0.8  # the probability of nobody that makes a frame a pause
CLEAR = 0.16  # seconds between a pause and the nearest speech, for its onset and its echoes
MISSED = 0.5  # seconds of speech, more than a word, that show the listener deaf in a window
SPARSE_BINS = "sparse bins"  # the fact that an excerpt has only the bins that `points` uses
ROWS = 9  # numbers that `Speech` holds for each frame


class Speech(NamedTuple):
    """Each field is (frame,). A listener with no opinion on voices leaves `one`, `two` and `local` at zero."""

    times: fb.Real  # seconds into the recording
    nobody: fb.Real  # the probability that nobody speaks
    one: fb.Real  # that just one voice is heard
    two: fb.Real  # that two are
    local: fb.Real  # (frame, 3): that each local voice speaks
    windows: fb.Indices  # within which the local voices keep their numbers
    weight: fb.Real  # 1, or 0 for no opinion

    def at(self, frames: fb.Indices | slice) -> "Speech":
        return Speech(*(each[frames] for each in self))

    def pauses(self, grid: fb.Grid) -> fb.Real:
        """True where there is surely only noise."""
        return np.asarray(moving_sum((self.nobody < SURE)[None], frames_in(grid, CLEAR))[0] == 0)

    def pauses_beside(self, seated: fb.Real, grid: fb.Grid) -> fb.Real:
        """The same, given frames that are known to be speech. A window that missed those may have missed more."""
        pauses, windows = self.pauses(grid), self.windows + 1
        deaf = np.bincount(windows, pauses & seated) * self.weight.max() >= frames_in(grid, MISSED)
        return np.asarray(pauses & ~seated & ~deaf[windows])


@dataclass(frozen=True, eq=False)
class Excerpt(fb.Spectra):
    """Short-time spectra from here and there in a recording, with the time and the voices of each frame."""

    speech: Speech = field(kw_only=True)
    power: fb.Real | None = field(
        default=None, kw_only=True
    )  # (bin, frame) in every bin, if some are left out

    @classmethod
    def values(cls, shape: fb.Shape) -> fb.Size:
        return fb.Spectra.values(shape) + (ROWS + shape.band * (SPARSE_BINS in shape.facts)) * shape.frames


def speech_at(voices: Voices | None, grid: fb.Grid, frames: fb.Indices) -> Speech:
    """At these frames of the whole recording. Without a listener, any frame may hold speech."""
    times = (frames + 1) * step(grid) - grid.size / grid.context.rate / 2
    if voices is None:
        zeros = np.zeros(len(frames), np.float32)
        return Speech(times, zeros, zeros, zeros, np.zeros((len(frames), 3), np.float32), 0 * frames, zeros)
    at = voices.at(times)
    heard = replace(voices, classes=voices.classes[:, at], windows=voices.windows[at])
    nobody, one, two = heard.counts
    weight = np.full(len(frames), voices.weight, np.float32)
    return Speech(times, nobody, weight * one, weight * two, (weight * heard.local).T, heard.windows, weight)


def speech_cost(frames: fb.Size, voices: fb.Shape | None) -> fb.Ops:
    """Of `speech_at`."""
    heard = fb.Ops(mul=5, other=2, div=1) if voices else fb.Ops()
    return frames * (heard + fb.Ops(mul=1, add=1))


def speech_of(spectra: fb.Spectra) -> Speech:
    if isinstance(spectra, Excerpt):
        return spectra.speech
    return speech_at(None, spectra.grid, np.arange(spectra.data.shape[2]))
