"""Sound, in time and in frequency. Either may be one chunk of a stream, and may carry the talkers' images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..formula import Size
from ..shapes import Shape
from .base import Complex, Context, Images, Real, Signal, Spectral

ADDITIVE = 1e-3  # of the output's norm: far above rounding, and far below what a mask changes


def _through(function: Callable[[Any], Any], data: Any, images: Images) -> tuple[Any, Images]:
    """The images are left behind, and so give no score, unless a part and the rest add up to the whole."""
    whole = function(data)
    if images:
        with Images.clock():
            part = next(iter(images))
            gap = np.linalg.norm(function(part) + function(data - part) - whole)
        if gap > ADDITIVE * np.linalg.norm(whole):
            return whole, images
    return whole, images.map(function)


@dataclass(frozen=True, eq=False)
class Audio(Signal):
    """Samples."""

    axes = ("channels", "samples")
    context: Context
    data: Real  # (channel, sample), float32
    references: tuple[int, ...]  # the microphone that each channel is heard at
    images: Images = Images()  # each talker alone, laid out like `data`, if a scene gave them
    final: bool = True  # no chunk follows
    spoiled: Real | None = field(default=None, kw_only=True)  # (sample,): true where learning should not look
    played: Real | None = field(default=None, kw_only=True)  # (1, sample): the playback; only scorers get it

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return shape.channels * shape.samples

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.data.shape, strict=True))

    def filtered(self, function: Callable[[Real], Real], references: Sequence[int] | None = None) -> Self:
        """The sound and each image through one linear function. Give `references` if the channels change."""
        heard_at = self.references if references is None else tuple(references)
        data, images = _through(function, self.data, self.images)
        return replace(self, data=data, images=images, references=heard_at)

    def between(self, first: int, last: int) -> Self:
        """These samples of it."""

        def cut(sound: Any) -> Any:
            return None if sound is None else sound[..., first:last]

        return replace(
            self,
            data=cut(self.data),
            images=self.images.map(cut),
            spoiled=cut(self.spoiled),
            played=cut(self.played),
        )

    def fault(self) -> str:
        return "" if self.data.ndim == 2 else f"its data are {self.data.shape}, not (channel, sample)"


@dataclass(frozen=True, eq=False)
class Spectra(Spectral):
    """Short-time spectra."""

    axes = ("bins", "channels", "frames")
    data: Complex  # (bin, channel, frame), complex64, in any memory order
    references: tuple[int, ...]  # the microphone that each channel is heard at
    images: Images = Images()  # each talker alone, laid out like `data`, if a scene gave them
    length: int | None = None  # of the whole stream in samples, once its last chunk has come
    spoiled: Real | None = field(default=None, kw_only=True)  # (frame,): true where learning should not look

    @classmethod
    def values(cls, shape: Shape) -> Size:
        return 2 * shape.bins * shape.channels * shape.frames

    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.data.shape, strict=True))

    def filtered(
        self, function: Callable[[Complex], Complex], references: Sequence[int] | None = None
    ) -> Self:
        """The sound and each image through one linear function. Give `references` if the channels change."""
        heard_at = self.references if references is None else tuple(references)
        data, images = _through(function, self.data, self.images)
        return replace(self, data=data, images=images, references=heard_at)

    def fault(self) -> str:
        if self.data.ndim == 3 and len(self.data) == len(self.grid.bins):
            return ""
        return f"its data are {self.data.shape}, not (bin, channel, frame) with {len(self.grid.bins)} bins"

    def by_frame(self) -> Complex:
        """The data as (frame, channel, bin), which is how the STFT laid it out."""
        return np.ascontiguousarray(self.data.T, np.complex64)

    def at(self, other: Spectral | None) -> Self:
        """Only the bins of another value (all, for None), with each bin's frames adjacent in memory."""
        grid = (other or self).grid
        if np.array_equal(grid.bins, self.grid.bins):
            return replace(self, data=np.ascontiguousarray(self.data))
        positions = self.grid.locate(grid)

        def take(data: Complex) -> Complex:
            return np.ascontiguousarray(data[positions])

        return replace(self, grid=grid, data=take(self.data), images=self.images.map(take))


class Queue:
    """Sound (row, sample) that waits, first in and first out. Blocks are not copied, so do not change them."""

    def __init__(self) -> None:
        self._blocks, self._samples = list[Real](), 0
        self._nothing: Real = np.zeros((0, 0), np.float32)

    def __len__(self) -> int:
        return self._samples

    def put(self, block: Real) -> None:
        self._nothing = block[:, :0].copy()
        if block.shape[1]:
            self._blocks.append(block)
            self._samples += block.shape[1]

    def take(self, samples: int) -> Real:
        """The oldest samples, or all that there are."""
        taken = []
        while samples and self._blocks:
            block = self._blocks.pop(0)
            if block.shape[1] > samples:
                self._blocks.insert(0, block[:, samples:])
            taken.append(block := block[:, :samples])
            samples, self._samples = samples - block.shape[1], self._samples - block.shape[1]
        return taken[0] if len(taken) == 1 else np.concatenate([self._nothing, *taken], axis=1)
