"""Pictures that only the lessons need. They are narrow, so that a phone can show them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..signals import Complex, Covariance, Indices, Real, Turn
from .plotting import COLOURS, GREY, new_figure
from .sounds import levels

WIDTH = 5.4  # inches


def response(taps: Real, rate: int, frames: Mapping[str, float]) -> Figure:
    """A room's impulse response, under a bar for each frame length in seconds."""
    figure = new_figure(WIDTH, 3.2)
    bars, axes = figure.subplots(2, sharex=True, height_ratios=(1, 2.5))
    drawn = bars.barh(list(frames), [1000 * seconds for seconds in frames.values()], color=COLOURS[1])
    bars.bar_label(drawn, list(frames), padding=4)
    bars.set_axis_off()
    decibels = 20 * np.log10(abs(taps) / abs(taps).max() + 1e-9)
    axes.fill_between(1000 * np.arange(len(taps)) / rate, -70, decibels, color=COLOURS[0], lw=0.6)
    axes.set(xlim=(0, 180), ylim=(-70, 3), xlabel="Time after the click, ms", ylabel="Level, dB")
    return figure


def one_bin(x: Complex, y: Complex, first_louder: NDArray[np.bool_]) -> Figure:
    """The two microphones against each other, and the two outputs. Both are (channel, frame)."""
    figure = new_figure(WIDTH, 3.3)
    for axes, pair, name in zip(figure.subplots(1, 2), (x, y), ("Microphone", "Output"), strict=True):
        sizes = abs(pair) / abs(pair).max()
        for number, (frames, marker) in enumerate(zip((first_louder, ~first_louder), "o^", strict=True)):
            label = f"Talker {number + 1} is louder" if pair is x else None
            axes.scatter(
                *sizes[:, frames], s=18, marker=marker, color=COLOURS[number], alpha=0.8, label=label
            )
        axes.set(xlabel=f"{name} 1, magnitude", ylabel=f"{name} 2, magnitude", aspect="equal")
        axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), xticks=(0, 1), yticks=(0, 1))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def owners(hertz: Real, shares: Mapping[str, Real]) -> Figure:
    """A panel for each run, of talker 1's share in each bin."""
    figure = new_figure(WIDTH, 1.4 * len(shares))
    for axes, (label, share) in zip(figure.subplots(len(shares), sharex=True), shares.items(), strict=True):
        axes.scatter(hertz / 1000, share, s=6, c=np.where(share >= 0.5, COLOURS[0], COLOURS[1]))
        axes.set_yticks((0, 1), ("Talker 2", "Talker 1"))
        axes.set_title(label, loc="left", fontsize="medium")
    axes.set_xlabel("Frequency, kHz")
    return figure


def spectra(truth: Real, sounds: Mapping[str, Real], rate: int) -> Figure:
    """Long-term spectra, over that of the talker alone."""

    def average(sound: Real) -> Real:
        return np.asarray(10 * np.log10((10 ** (levels(sound, rate) / 10)).mean(axis=1)))

    figure, alone = new_figure(WIDTH, 3.2), average(truth)
    axes, kilohertz = figure.subplots(), np.linspace(0, rate / 2000, len(alone))
    axes.plot(kilohertz, alone - alone.max(), color=GREY, lw=5, label="Talker 1 alone")
    for (label, sound), colour, line in zip(
        sounds.items(), (COLOURS[5], COLOURS[0]), ("--", "-"), strict=True
    ):
        axes.plot(kilohertz, average(sound) - alone.max(), color=colour, ls=line, label=label)
    axes.set(xlabel="Frequency, kHz", ylabel="Level, dB", ylim=(-50, 8))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, columnspacing=1)
    return figure


def criteria(covariance: Covariance, by_trace: Indices, by_determinant: Indices) -> Figure:
    """The trace and the determinant of each bin, with the bins that each selects."""
    figure, kilohertz = new_figure(WIDTH, 3.6), covariance.grid.hertz / 1000
    curves = {
        "Trace": (np.trace(covariance.matrices, axis1=1, axis2=2), by_trace),
        "Determinant": (np.linalg.det(covariance.matrices), by_determinant),
    }
    for axes, (name, (values, bins)) in zip(figure.subplots(2, sharex=True), curves.items(), strict=True):
        decibels = 10 * np.log10(abs(values) / abs(values).max() + 1e-12)
        axes.plot(kilohertz, decibels, color=COLOURS[0], lw=0.8)
        axes.plot(kilohertz[bins], decibels[bins], "o", color=COLOURS[1], ms=5, mec="black", mew=0.5)
        axes.set(ylabel=f"{name}, dB", ylim=(np.quantile(decibels, 0.3), 6))
    axes.set(xlabel="Frequency, kHz", xlim=(0, 2 * kilohertz[np.r_[by_trace, by_determinant]].max()))
    return figure


def learning(decibels: Real, block: float, scored_from: float) -> Figure:
    """A stream's score in each block of so many seconds."""
    figure = new_figure(WIDTH, 2.8)
    axes, edges = figure.subplots(), block * np.arange(len(decibels) + 1)
    axes.axvspan(scored_from, edges[-1], color=GREY, alpha=0.3, lw=0)
    axes.stairs(decibels, edges, baseline=None, color=COLOURS[0], lw=2.5)
    axes.set(xlabel="Time, s", ylabel="Talkers over error, dB", xlim=(0, edges[-1]))
    return figure


def memory(runs: Mapping[str, tuple[float, float]], limit: float) -> Figure:
    """For each run the bytes of its store and in all, against the bytes that a chip has."""
    figure = new_figure(WIDTH, 2.8)
    axes, (stored, total) = figure.subplots(), np.array(list(runs.values())).T / 1000
    axes.barh(list(runs), stored, 0.6, color=COLOURS[0], label="Stored frames")
    axes.barh(list(runs), total - stored, 0.6, stored, color=COLOURS[1], label="All else")
    axes.axvline(limit / 1000, color="black", lw=1, label="The chip")
    axes.set(xlabel="Memory, kB", ylim=(len(runs) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def ripples(hertz: Real, phases: Sequence[Real]) -> Figure:
    """Each talker's phase between two microphones, in degrees."""
    figure = new_figure(WIDTH, 3.3)
    axes = figure.subplots()
    for talker, (phase, line) in enumerate(zip(phases, ("-", "--", "-."), strict=True)):
        axes.plot(hertz, phase, color=COLOURS[talker], ls=line, label=f"Talker {talker + 1}")
    axes.set(xlabel="Frequency, Hz", ylabel="Phase, °")
    figure.legend(loc="outside upper center", ncols=len(phases), frameon=False)
    return figure


def level_traces(panels: Sequence[Mapping[str, Real]], rate: int) -> Figure:
    """The level of each sound in every tenth of a second."""
    figure, size, colours = new_figure(WIDTH, 2.3 * len(panels)), rate // 10, iter(COLOURS)
    for axes, sounds in zip(figure.subplots(len(panels), sharex=True, sharey=True), panels, strict=True):
        for (label, sound), line in zip(sounds.items(), ("-", "--", "-"), strict=False):
            power = np.square(sound[: len(sound) // size * size]).reshape(-1, size).mean(axis=1)
            times = (np.arange(len(power)) + 0.5) * size / rate
            axes.plot(times, 10 * np.log10(power + 1e-12), color=next(colours), ls=line, lw=1.1, label=label)
        axes.set(ylabel="Level, dB", ylim=(-90, -5))
        axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(sounds), frameon=False, columnspacing=1
        )
    axes.set_xlabel("Time, s")
    return figure


def timelines(accounts: Mapping[str, Sequence[Turn]], talkers: int) -> Figure:
    """A panel for each account of who spoke when."""
    figure = new_figure(WIDTH, 1.3 * len(accounts))
    for axes, (label, turns) in zip(
        figure.subplots(len(accounts), sharex=True), accounts.items(), strict=True
    ):
        for talker in range(talkers):
            spans = [(turn.start, turn.end - turn.start) for turn in turns if turn.talker == talker]
            axes.broken_barh(spans, (talker + 0.6, 0.8), color=COLOURS[talker])
        axes.set(ylim=(talkers + 0.6, 0.4), yticks=range(1, talkers + 1), ylabel="Talker")
        axes.set_title(label, loc="left", fontsize="medium")
    axes.set_xlabel("Time, s")
    return figure
