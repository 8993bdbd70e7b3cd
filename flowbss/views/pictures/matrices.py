"""How demixing matrices are learned, and what a later stage did to them."""

import numpy as np
from matplotlib.figure import Figure

from ...signals import Demixing, Indices, Matrices, Real
from ..plotting import COLOURS, GREY
from .canvas import FREQUENCY, MARKERS, Stage, decibels, first_two, key, kilohertz, maps, panels


def convergence(figure: Figure, value: Demixing, stage: Stage) -> str | None:
    if value.convergence is None or not value.convergence.any() or stage.given(Demixing):
        return None
    (axes,) = panels(figure)
    updates = value.convergence[:, : np.flatnonzero(value.convergence.any(axis=0))[-1] + 1]
    levels = np.where(updates > 0, 2 * decibels(updates), np.nan)
    iterations = np.arange(1, levels.shape[1] + 1)
    some = levels[:: 1 + len(levels) // 24]
    lines = axes.plot(iterations, some.T, "-", color=GREY, lw=0.7)
    lines[0].set_label("Single bins")
    axes.plot(iterations, np.nanmedian(levels, axis=0), "-", color=COLOURS[0], lw=2.5, label="Median")
    axes.set(xlabel="Iteration", ylabel="Size of update, dB")
    key(axes)
    stopped = " A line ends where its bin stops." if np.isnan(some).any() else ""
    return f"ICA nudges each bin's matrix until the outputs are independent. The nudges shrink as it converges.{stopped}"


def change(figure: Figure, value: Demixing, stage: Stage) -> str | None:
    before = stage.given(Demixing)
    if not before or not np.array_equal(before.grid.bins, value.grid.bins):
        return None
    origin = origins(before, value)
    if (origin[value.valid] < 0).any():
        return _scaled(figure, before, value)
    if before.valid.shape[1] == value.valid.shape[1] == 2:
        return _swapped(figure, value, origin)
    count = before.valid.shape[1]
    if count == 1:
        (axes,) = panels(figure)
        axes.plot(kilohertz(value.grid), decibels((abs(value.matrices[:, 0]) ** 2).sum(axis=1)))
        axes.set(xlabel=FREQUENCY, ylabel="Gain, dB")
        return "With one talker there is nothing to change. This is the gain of their filter in each bin."
    _by_output(figure, np.where(value.valid, origin + 1, np.nan), (1, count, "Was number"))
    return (
        f"Each row is an output, and the colour says which of the {count} incoming components it takes in each bin. "
        "White means that it has none there."
    )


def origins(before: Matrices, after: Matrices) -> Indices:
    """(bin, output): the row of `before` that each row of `after` is a copy of, or -1."""
    same = (after.matrices[:, :, None, :2] == before.matrices[:, None, :, :2]).all(axis=3)
    return np.where(same.any(axis=2), same.argmax(axis=2), -1)


def loudness(figure: Figure, value: Matrices) -> str | None:
    power = (abs(value.matrices) ** 2).sum(axis=2)
    gain, there = decibels(power), (power > 0) & (value.valid if isinstance(value, Demixing) else True)
    _by_output(figure, np.where(there, gain - np.median(gain), np.nan), (-20, 20, "Gain, dB"))
    return (
        f"The gain of each output's filter in the {len(gain):,} bins that now have one. "
        "Bright filters work hard, and so lift noise too; white means no filter."
    )


def _by_output(figure: Figure, cells: Real, scale: tuple[float, float, str]) -> None:
    bins, outputs = cells.shape
    (axes,) = maps(
        figure, {"": cells.T}, (0, bins, 0.5, outputs + 0.5), ("Bins, low to high", "Output"), scale
    )
    axes.set_yticks(range(1, outputs + 1, 1 + outputs // 7))


def _swapped(figure: Figure, value: Demixing, origin: Indices) -> str:
    (axes,) = panels(figure)
    swapped, x = (origin[:, 0] == 1) & value.valid[:, 0], kilohertz(value.grid)
    for row, chosen in enumerate((~swapped, swapped)):
        axes.plot(x[chosen], np.full(chosen.sum(), row), "|", ms=40)
    axes.set(xlabel=FREQUENCY, ylim=(-0.6, 1.6))
    axes.set_yticks([0, 1], ["Kept", "Swapped"], rotation=90, va="center")
    if swapped.all() or not swapped.any():
        return f"The two outputs {'change places' if swapped.any() else 'keep their places'} in every bin."
    return f"ICA numbers the talkers at random in each bin. To make the bins agree, the outputs of {swapped.sum():,} of the {len(x):,} change places."


def _scaled(figure: Figure, before: Demixing, after: Demixing) -> str:
    row = panels(figure, 2)
    for axes, title, value in zip(row, ("Before", "After"), (before, after), strict=True):
        power = np.where(value.valid & (value.power > 0), decibels(value.power), np.nan)
        for marker, (name, curve) in zip(MARKERS, first_two("Output", power.T, 2).items(), strict=False):
            axes.plot(kilohertz(value.grid), curve, marker, ms=3 if len(curve) < 200 else 1.5, label=name)
        axes.set_xlabel(FREQUENCY)
        axes.set_title(title, y=1)
    row[0].set_ylabel("Output power, dB")
    return (
        "ICA leaves the level of every bin open, which colours the voices. After scaling, the outputs "
        "(circles for the first, triangles for the second) have the spectrum that a microphone hears."
    )
