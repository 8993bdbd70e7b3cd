"""Figures as pixels. A page's pictures repeat the same few words and numbers, so each is measured and set once."""

# mypy: allow-untyped-calls

from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import FontProperties, findfont
from numpy.typing import NDArray

MOST_LABELS = 512  # that are remembered: several times those of a page, in a few megabytes
LONGEST = 100  # letters of a label that is remembered


class _Label(NamedTuple):
    text: str
    font: FontProperties
    file: str  # of the font, which also depends on matplotlib's settings
    dpi: float


@lru_cache(MOST_LABELS)
def _measured(label: _Label) -> Any:
    """Width, height and descent, in pixels."""
    return RendererAgg(1, 1, label.dpi).get_text_width_height_descent(label.text, label.font, False)


@lru_cache(MOST_LABELS)
def _stamp(label: _Label, colour: tuple[float, ...]) -> tuple[NDArray[np.uint8], int, int]:
    """Its pixels from the bottom row up, and the column and row at which its baseline begins."""
    width, height, descent = map(ceil, _measured(label))
    margin = ceil(label.font.get_size_in_points() * label.dpi / 72 / 4)  # for letters that overhang
    renderer = RendererAgg(width + 2 * margin, height + 2 * margin, label.dpi)
    pen = renderer.new_gc()
    pen.set_foreground(colour)  # type: ignore[arg-type]
    renderer.draw_text(pen, margin, margin + height - descent, label.text, label.font, 0)
    return np.array(renderer.buffer_rgba())[::-1], margin, margin + descent


class _Renderer(RendererAgg):
    def _label(self, text: str, font: FontProperties) -> _Label:
        return _Label(text, font.copy(), findfont(font), self.dpi)

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        if ismath:
            return super().get_text_width_height_descent(s, prop, ismath)
        return _measured(self._label(s, prop))

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if ismath or angle not in (0, 90) or len(s) > LONGEST:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        pixels, column, row = _stamp(self._label(s, prop), tuple(gc.get_rgb()))
        if angle:
            pixels, column, row = np.rot90(pixels, -1), len(pixels) - row, column
        self.draw_image(gc, round(x) - column, round(self.height - y) - row, pixels)


class Canvas(FigureCanvasAgg):
    """A figure that is given one is laid out and drawn with the remembered labels."""

    size: tuple[int, int, float] | None = None

    def get_renderer(self) -> Any:
        size = *self.get_width_height(physical=True), self.figure.dpi
        if size != self.size:
            self.size, self.renderer = size, _Renderer(*size)
        return self.renderer
