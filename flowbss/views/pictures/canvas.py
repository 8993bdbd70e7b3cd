"""What the pictures share. Margins are fixed, since a layout engine doubles the time to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox, TransformedBbox

from ...node import Node
from ...signals import Grid, Real, Signal

SIZE = (5.6, 2.8)  # inches
BAR = (0.86, 0.19, 0.02, 0.68)  # a colour bar's left, bottom, width and height, as parts of the figure
CELLS = 256  # along each side of a map
FREQUENCY = "Frequency, kHz"
MARKERS = "o^sD"
Kind = TypeVar("Kind", bound=Signal)


@dataclass(frozen=True)
class Stage:
    """The node that made a value, and what it was given."""

    node: Node | None
    inputs: tuple[Signal, ...]
    final: bool = False  # it gives the graph's output
    named: bool = False  # it gives one of the graph's further outputs

    def given(self, kind: type[Kind]) -> Kind | None:
        return next((value for value in self.inputs if isinstance(value, kind)), None)


def panels(figure: Figure, count: int = 1, bar: bool = False, shared: bool = True) -> list[Axes]:
    """Side by side, with room above for titles or a key, and perhaps at the right for a colour bar."""
    figure.set_layout_engine(None)
    margins = {"left": 0.14, "right": 0.84 if bar else 0.97, "bottom": 0.19, "top": 0.87}
    margins["wspace"] = 0.18 if shared else 0.3
    row = list(figure.subplots(1, count, sharey=shared, squeeze=False, gridspec_kw=margins)[0])
    for axes in row:
        axes.locator_params("x", nbins=6 if count == 1 else 4, steps=[1, 2, 5, 10])
        axes.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
        axes.xaxis.set_label_coords(0.5, -0.158)  # to place a label, matplotlib would measure every tick
    for axes in row[1:]:
        axes.yaxis.set_label_coords(-0.2, 0.5)
    return row


def key(axes: Axes) -> None:
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)


def decibels(power: Real) -> Real:
    return np.asarray(10 * np.log10(np.asarray(power, float) + 1e-30))


def kilohertz(grid: Grid) -> Real:
    return grid.hertz / 1000


def thinned(cells: Real) -> Real:
    return cells[:: 1 + (len(cells) - 1) // CELLS, :: 1 + (cells.shape[1] - 1) // CELLS]


def maps(
    figure: Figure,
    layers: dict[str, Real],
    extent: Sequence[float],
    labels: tuple[str, str],
    scale: tuple[float, float, str],
    colours: str = "viridis",
) -> list[Axes]:
    """Titled maps on one `scale`, which is the lowest value, the highest and their unit."""
    row, (low, high, _) = panels(figure, len(layers), bar=True), scale
    options: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    options["interpolation_stage"] = "data"  # the same pixels, for a quarter of the colours' work
    for axes, (title, cells) in zip(row, layers.items(), strict=True):
        axes.imshow(thinned(cells), colours, extent=tuple(extent), vmin=low, vmax=high, **options)  # type: ignore[arg-type]
        axes.set_xlabel(labels[0])
        axes.set_title(title, y=1)
    row[0].set_ylabel(labels[1])
    _colour_bar(figure, colours, scale)
    return row


def _colour_bar(figure: Figure, colours: str, scale: tuple[float, float, str]) -> None:
    """A strip with its two ends named. `Figure.colorbar` would take as long as the maps beside it."""
    (low, high, unit), (left, bottom, width, height) = scale, BAR
    strip = BboxImage(
        TransformedBbox(Bbox.from_bounds(*BAR), figure.transFigure), cmap=colours, origin="lower"
    )
    strip.set_data(np.linspace(0, 1, CELLS)[:, None])
    figure.add_artist(strip)
    figure.add_artist(Rectangle((left, bottom), width, height, fill=False, lw=0.8, zorder=2))
    for end, y in ((low, bottom), (high, bottom + height)):
        figure.text(
            left + width + 0.012, y, f"{end:g}".replace("-", "\N{MINUS SIGN}"), va="center", fontsize=11
        )
    figure.text(left + width + 0.05, bottom + height / 2, unit, rotation=90, ha="center", va="center")


def first_two(name: str, layers: Sequence[Real] | Real, count: int) -> dict[str, Real]:
    """Titles for as many layers as fit side by side."""
    of = f" of {count}" if count > 2 else ""
    return {f"{name} {number}{of}": layer for number, layer in enumerate(layers[:2], 1)}
