"""Sound to look at and listen to."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.lib.stride_tricks import sliding_window_view

from ..signals import Real
from . import web
from .forks import gathered
from .plotting import new_figure
from .web import SPEECH_RATE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RANGE = 70  # dB
BLACK = -60  # dB below the loudest point: the colours of anything fainter cannot be told from black
FLOOR = -200  # dB: below any recording, so that digital silence is not drawn as the loudest point
TOP = 8000  # Hz: speech has little above
MOST_SAMPLES = 2_000_000  # in the players of one page, beyond which they keep only the band of speech


class Card(NamedTuple):
    label: str
    image: Markup
    player: Markup
    remark: str = ""


def levels(samples: Real, rate: int) -> Real:
    """(bin, frame) in dB, with a 32 ms window."""
    size = round(0.032 * rate)
    frames = sliding_window_view(np.pad(samples, size // 2), size)[:: max(size // 4, len(samples) // 500)]
    spectra = np.fft.rfft(frames * np.hanning(size))[:, : TOP * size // rate + 1]
    return np.asarray(20 * np.log10(np.abs(spectra).T + 1e-30))


def explain_black(axes: Axes, relative: Real) -> None:
    """Say so on a spectrogram that shows nothing. `relative` is in dB, to the top of its scale."""
    if relative.max() < BLACK:
        axes.text(0.5, 0.5, "Silent here", color="white", ha="center", va="center", transform=axes.transAxes)


def spectrogram(decibels: Real, seconds: tuple[float, float], rate: int, loudest: float) -> Figure:
    figure = new_figure(4.2, 2.1)
    figure.set_layout_engine(None)
    axes = figure.add_axes((0.115, 0.215, 0.85, 0.745))
    extent = (*seconds, 0, min(TOP, rate / 2) / 1000)
    image = axes.imshow(decibels.clip(loudest - RANGE), "magma", origin="lower", aspect="auto", extent=extent)
    image.set(clim=(loudest - RANGE, loudest), interpolation_stage="data")  # a quarter of the colours' work
    axes.set(xlabel="Time, s", ylabel="kHz")
    explain_black(axes, decibels - loudest)
    return figure


def cards(sounds: Mapping[str, Real], rate: int, start: float = 0) -> list[Card]:
    """A spectrogram and a player for each mono sound, all on one scale. `start` is their time in the recording."""
    if rate > SPEECH_RATE and sum(map(len, sounds.values())) > MOST_SAMPLES:
        sounds = {label: web.resampled(sound, rate, SPEECH_RATE) for label, sound in sounds.items()}
        rate = SPEECH_RATE
    peak = max(float(np.abs(sound).max()) for sound in sounds.values())
    spectra = {label: levels(sound, rate) for label, sound in sounds.items()}
    loudest = max(FLOOR, *(float(each.max()) for each in spectra.values()))

    def card(label: str) -> Card:
        seconds = start, start + len(sounds[label]) / rate
        picture = web.image(spectrogram(spectra[label], seconds, rate, loudest), f"Spectrogram: {label}")
        return Card(label, picture, web.player(sounds[label], rate, label, peak))

    import_module("matplotlib.figure")  # once, and not in each fork
    return gathered([partial(card, label) for label in sounds])
