"""Where the talkers are, and from where each output listens."""

import numpy as np
from matplotlib.figure import Figure

from ...arrays import SOUND_SPEED
from ...signals import Demixing, Directions, Masked, Masks, Matrices, Separator
from .canvas import FREQUENCY, MARKERS, Stage, decibels, first_two, key, kilohertz, maps, panels
from .matrices import loudness, origins

ANGLE, DELAY = "Direction, °", "Time difference, ms"
STEPS = 91
LONGEST = 0.001  # seconds between the microphones that is shown at most, without a geometry


def per_bin(figure: Figure, value: Directions, stage: Stage) -> str:
    (axes,) = panels(figure)
    geometry = value.grid.context.array is not None
    dots, lines = (
        value.degrees(leads) if geometry else 1000 * leads for leads in (value.per_bin, value.leads)
    )
    for output, line in enumerate(lines):
        marker = MARKERS[output % len(MARKERS)]
        (drawn,) = axes.plot(
            kilohertz(value.grid), dots[:, output], marker, ms=4, label=f"Output {output + 1}"
        )
        axes.axhline(line, color=drawn.get_color(), lw=1)
    reach = 95 if geometry else 1.5 * np.quantile(abs(dots), 0.9) + 0.01
    axes.set(xlabel=FREQUENCY, ylabel=ANGLE if geometry else DELAY, ylim=(-reach, reach))
    if len(lines) <= len(MARKERS):
        key(axes)
    return (
        "Each mark is where one output of one bin seems to come from, and each line is a talker. "
        "When the bins are in order, each kind of mark keeps to its own line."
    )


def response(figure: Figure, value: Separator, stage: Stage) -> str | None:
    """Drawn where matrices first appear or spread to more bins, and where a pair's are swapped."""
    before, microphones = stage.given(Matrices), value.sizes()["microphones"]
    if not isinstance(value, Matrices | Masks):
        return None
    if before and isinstance(value, Demixing) and len(before.grid.bins) == len(value.grid.bins):
        first = origins(before, value)[:, 0]
        if microphones != 2 or not ((first == 0).any() and (first == 1).any()):
            return None
    if microphones != 2:
        return loudness(figure, value) if isinstance(value, Matrices) else None
    grid, array = value.grid.whole(), value.grid.context.array
    if array:
        reach, label = 90.0, ANGLE
        leads = np.sin(np.radians(np.linspace(-90, 90, STEPS))) * array.distances[0, 1] / SOUND_SPEED
    else:
        longest = _longest(value) if isinstance(value, Matrices) else LONGEST
        reach, label, leads = 1000 * longest, "Delay, ms", np.linspace(-longest, longest, STEPS)
    second = np.exp(1j * np.pi * leads[:, None] * grid.hertz)
    waves = np.stack([second.conj(), second], axis=1).astype(np.complex64)  # (direction, microphone, bin)
    if isinstance(value, Masked | Masks):
        gain, extent = np.array(value.rule.masks(waves).T, float), kilohertz(grid)[[0, -1]]
        caption = "The gain that each mask gives to a lone sound from each direction. It passes its own talker's side (yellow) and stops the other's."
        labels = (label, "kHz")
    else:
        gain = np.abs(value.matrices @ waves.T[value.grid.bins])
        gain /= gain.max(axis=2, keepdims=True) + 1e-100
        whole = 2 * len(value.grid.bins) > grid.band
        extent = kilohertz(value.grid)[[0, -1]] if whole else np.array([0, len(gain)])
        labels = (label, "kHz" if whole else "Chosen bins, low to high")
        caption = "Directivity: each row is one bin's gain toward each direction, and its dark spot is a null that silences one talker."
        if not before:
            caption += " Where the null jumps sides between rows, the bins disagree on which talker is which."
    layers = first_two("Output", decibels(gain**2).transpose(1, 0, 2), gain.shape[1])
    for axes in maps(figure, layers, (-reach, reach, *extent), labels, (-25, 0, "Gain, dB")):
        axes.set_xticks(
            [-60, 0, 60] if array else [-float(f"{0.7 * reach:.1g}"), 0, float(f"{0.7 * reach:.1g}")]
        )
    return caption


def _longest(value: Matrices) -> float:
    """A span of time differences that holds most nulls."""
    w, hertz = value.matrices, np.maximum(value.grid.hertz, 1)[:, None]
    nulls = abs(np.angle(-w[:, :, 0] * w[:, :, 1].conj())) / (2 * np.pi * hertz)
    return float(np.clip(2 * np.quantile(nulls, 0.75), 0.1 * LONGEST, LONGEST)) if nulls.size else LONGEST
