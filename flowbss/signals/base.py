"""What every kind of value has, and the context that it carries along."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..cores import aside, side_by_side
from ..errors import FlowbssError
from ..formula import Size
from ..shapes import Shape

Real: TypeAlias = NDArray[Any]
Complex: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.intp]


@dataclass(frozen=True)
class Context:
    """The recording that a value comes from. `sources` is None when the talkers are to be counted."""

    rate: int  # Hz
    microphones: int
    sources: int | None = None
    array: Array | None = None  # the geometry, if it is known
    seconds: float | None = None  # of the whole recording; a stream's is not known
    sides: bool = False  # each channel is one side of a call, and not a microphone in the others' room
    playback: bool = False  # `input.playback` holds what a loudspeaker played, and not just zeros


@cache
def _windows(name: str, size: int, hop: int) -> tuple[Real, Real]:
    """The analysis window, and the synthesis window that undoes it: w / (sum of w^2 over the overlaps)."""
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(size) / size)
    analysis = np.sqrt(hann) if name == "sqrt_hann" else hann
    overlaps = np.tile((analysis**2).reshape(-1, hop).sum(axis=0), size // hop)
    return analysis.astype(np.float32), (analysis / overlaps).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Grid:
    """The STFT that a value comes from, and which of its bins the value covers."""

    context: Context
    size: int  # of the FFT
    hop: int  # samples
    window: str
    band: int  # the STFT keeps bins 0 to band - 1
    bins: Indices  # ascending

    @property
    def hertz(self) -> Real:
        """The frequency of each bin."""
        return self.bins * (self.context.rate / self.size)

    @property
    def windows(self) -> tuple[Real, Real]:
        """For analysis and for synthesis."""
        return _windows(self.window, self.size, self.hop)

    @property
    def usable(self) -> Indices:
        """Positions of all bins but DC and Nyquist, which are real and so carry no phase."""
        return np.flatnonzero((self.bins > 0) & (2 * self.bins < self.size))

    def subset(self, positions: Indices) -> Grid:
        """Only the bins at these positions."""
        return replace(self, bins=self.bins[positions])

    def whole(self) -> Grid:
        return replace(self, bins=np.arange(self.band))

    def locate(self, other: Grid) -> Indices:
        """Positions of the other grid's bins in this one."""
        positions = np.minimum(np.searchsorted(self.bins, other.bins), len(self.bins) - 1)
        if not np.array_equal(self.bins[positions], other.bins):
            raise FlowbssError("its inputs cover different bins.", "Feed them from the same selection.")
        return positions


@dataclass(frozen=True)
class Images:
    """Each talker alone, made on demand: twelve talkers' spectra at 60 microphones would not fit in memory."""

    makers: tuple[Callable[[], NDArray[Any]], ...] = ()
    stale: str = ""  # the node that changed the sound and left these behind, if one did

    MOST_HELD: ClassVar[int] = (
        1 << 26
    )  # samples of a scene's images (256 MB), beyond which they are not held either

    @staticmethod
    @contextmanager
    def clock() -> Iterator[None]:
        """Count what is done inside as work on images. It may be nested."""
        spent = aside.get()
        before, began, loading = spent.images, time.perf_counter(), spent.loading
        yield
        spent.images = before + time.perf_counter() - began - (spent.loading - loading)

    @staticmethod
    def of(arrays: Sequence[NDArray[Any]], stale: str = "") -> Images:
        return Images(tuple(array.view for array in arrays), stale)

    def map(self, function: Callable[[NDArray[Any]], NDArray[Any]]) -> Images:
        def later(make: Callable[[], NDArray[Any]]) -> Callable[[], NDArray[Any]]:
            return lambda: function(make())

        return Images(tuple(map(later, self.makers)), self.stale)

    def __reduce__(self) -> tuple[Any, ...]:
        """Closures cannot be pickled, so the arrays are."""
        return Images.of, (list(self), self.stale)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        for make in self.makers:
            with Images.clock():
                image = make()
            yield image

    def untimed(self) -> Iterator[NDArray[Any]]:
        """Made side by side, for a node with state, which cannot put their filtering off: the loop is not its time."""
        if self.makers:
            with Images.clock():
                yield from side_by_side(lambda make: make(), self.makers)

    def channels(self) -> list[int]:
        """How many each image of a sound has. All have one shape, so only the first is made."""
        return [len(next(iter(self)))] * len(self) if self.makers else []

    def __len__(self) -> int:
        return len(self.makers)


@dataclass(frozen=True, eq=False, kw_only=True)
class Signal:
    """Base of the kinds. A kind names its `axes`, measures them in `sizes` and states its memory in `values`."""

    axes: ClassVar[tuple[str, ...]] = ()
    notes: tuple[str, ...] = ()  # shown to the user after the run

    @classmethod
    def kind(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def values(cls, shape: Shape) -> Size:
        """Real values held."""
        raise NotImplementedError(f"{cls.__name__} must state its memory in `values`.")

    def sizes(self) -> dict[str, int]:
        return {}

    def fault(self) -> str:
        """What is wrong with it, if its fields contradict each other."""
        return ""

    def spent(self) -> Self:
        """What a long recording keeps of a learned value once all its readers have run. A large kind may keep less."""
        return self

    def picture(self, figure: Any) -> str | None:
        """A new kind may draw itself on a matplotlib figure, and return the caption."""
        return None

    def stored(self) -> dict[str, Any]:
        """What `--save` writes: every array and number, with those of nested parts under dotted names."""

        def flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
            if isinstance(value, dict) or (is_dataclass(value) and not isinstance(value, Images)):
                for key, part in (value if isinstance(value, dict) else vars(value)).items():
                    yield from flat(part, f"{name}.{key}".lstrip("."))
            elif isinstance(value, np.ndarray | np.generic | tuple | str | int | float):
                yield name, value

        return {"version": 1, "kind": self.kind(), **dict(flat(self, ""))}

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The fields that are arrays."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


@dataclass(frozen=True, eq=False)
class Spectral(Signal):
    """A value with an entry for each bin of its grid."""

    grid: Grid  # its STFT and its bins

    def sizes(self) -> dict[str, int]:
        return {"bins": len(self.grid.bins)}
