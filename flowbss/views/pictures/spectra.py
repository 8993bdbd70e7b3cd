"""Maps of time and frequency: spectrograms, masks and gains."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...node import FrameNode
from ...signals import Audio, Masked, Masks, Real, Separator, Spectra
from ..plotting import COLOURS
from ..sounds import FLOOR, RANGE, TOP, explain_black, levels
from .canvas import CELLS, Stage, decibels, first_two, maps

LABELS = ("Time, s", "kHz")


def audio(figure: Figure, value: Audio, stage: Stage) -> str:
    rate, (channels, samples) = value.context.rate, value.data.shape
    layers = first_two(
        "Channel" if stage.node else "Microphone", [levels(x, rate) for x in value.data[:2]], channels
    )
    _spectrograms(figure, layers, (0, samples / rate, 0, min(TOP, rate / 2) / 1000))
    if stage.final:
        return "The sound that comes out, where brighter is louder. A well separated channel goes dark when its talker pauses."
    if stage.named:
        return "One of the graph's further outputs, where brighter is louder."
    if stage.node:
        return "The sound that this stage hands to the next, where brighter is louder."
    return "The recording, where brighter is louder. Each microphone hears every talker, so the channels look alike."


def spectra(figure: Figure, value: Spectra, stage: Stage) -> str | None:
    before, separated = stage.given(Spectra), stage.given(Separator)
    if before and not isinstance(stage.node, FrameNode) and (kept := _kept(before, value)) is not None:
        (axes,) = _spectrograms(figure, {"": _levels(before)[0]}, _extent(before))
        edges = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2) * (
            _extent(before)[1] / len(kept)
        )
        spans = [(start, end - start) for start, end in edges]
        axes.broken_barh(
            spans, (1.02, 0.08), transform=axes.get_xaxis_transform(), clip_on=False, color=COLOURS[0], lw=0
        )
        return f"The bar above the spectrogram marks the frames that learning sees: {kept.sum():,} of {len(kept):,}."
    name = "Output" if separated else "Channel"
    _spectrograms(figure, first_two(name, _levels(value), value.data.shape[1]), _extent(value))
    if separated:
        return (
            "The spectra after separation. Each output should keep one talker's stripes and lose the others'."
        )
    if before:
        return "The spectra after this stage, where brighter is louder."
    return "Each column is one frame and each row one frequency bin, and brighter is louder. The stripes are the harmonics of voices."


def masks(figure: Figure, value: Spectra, stage: Stage) -> str | None:
    before, separator = stage.given(Spectra), stage.given(Masked) or stage.given(Masks)
    if not before or not separator:
        return None
    frames = np.ascontiguousarray(before.data.T[:: 1 + before.data.shape[2] // CELLS], np.complex64)
    mask = np.array(separator.rule.masks(frames).transpose(1, 2, 0), float)
    if isinstance(separator, Masked):
        mask[:, separator.grid.bins] = np.nan
    maps(figure, first_two("Mask", mask, len(mask)), _extent(before, whole=True), LABELS, (0, 1, "Gain"))
    blank = (
        " White rows are the bins that a matrix separates instead." if isinstance(separator, Masked) else ""
    )
    return (
        f"Each mask lets a bin through (yellow) in the frames where its talker seems to be the louder.{blank}"
    )


def gains(figure: Figure, value: Spectra, stage: Stage) -> str | None:
    before = stage.given(Spectra)
    if (
        not before
        or before.data.shape != value.data.shape
        or np.array_equal(before.data, value.data)
        or stage.given(Separator)
        or not isinstance(stage.node, FrameNode)
    ):
        return None
    change = _levels(value) - _levels(before)
    if np.ptp(change.clip(-20, 0)) < 0.5:  # dB: the picture would be of one colour
        return None
    layers = first_two("Output", change, value.data.shape[1])
    maps(figure, layers, _extent(value), LABELS, (-20, 0, "Gain, dB"))
    return "What this stage changed. Yellow passes untouched, and dark is turned down."


def _levels(value: Spectra) -> Real:
    """(channel, bin, frame) in dB, of the first two channels."""
    data = value.data[: _rows(value), :2, :: 1 + value.data.shape[2] // CELLS]
    return decibels(abs(data) ** 2).transpose(1, 0, 2)


def _rows(value: Spectra) -> int:
    return max(1, int(np.searchsorted(value.grid.hertz, TOP, "right")))


def _extent(value: Spectra, whole: bool = False) -> tuple[float, ...]:
    grid = value.grid
    top = grid.hertz[-1 if whole else _rows(value) - 1] + grid.context.rate / grid.size
    return 0, value.data.shape[2] * grid.hop / grid.context.rate, grid.hertz[0] / 1000, top / 1000


def _spectrograms(figure: Figure, layers: dict[str, Real], extent: tuple[float, ...]) -> list[Axes]:
    loudest = max(FLOOR, *(layer.max() for layer in layers.values()))
    relative = {title: layer - loudest for title, layer in layers.items()}
    row = maps(figure, relative, extent, LABELS, (-RANGE, 0, "dB"), "magma")
    for axes, layer in zip(row, relative.values(), strict=True):
        explain_black(axes, layer)
    return row


def _kept(before: Spectra, after: Spectra) -> Real | None:
    """Which frames were passed on, or None if they were altered."""
    if before.data.shape[:2] != after.data.shape[:2]:
        return None
    all_frames, some = (each.data[len(each.data) // 8, 0] for each in (before, after))
    return np.isin(all_frames, some) if np.isin(some, all_frames).all() else None
