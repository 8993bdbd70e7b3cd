import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from flowbss.views.pixels import Canvas


def ink(canvas, text, **style):
    """How much of each colour is taken from the white, and the centre of it all."""
    figure = Figure((3, 3), dpi=110)
    figure.text(0.5, 0.5, text, ha="center", **style)
    (drawn := canvas(figure)).draw()
    taken = 255.0 - np.asarray(drawn.buffer_rgba())[..., :3]
    return taken.sum(axis=(0, 1)), (np.indices(taken.shape) * taken).sum(axis=(1, 2, 3))[:2] / taken.sum()


@pytest.mark.parametrize("text", ["Frequency, kHz", "\N{MINUS SIGN}70", "jÅf......", "$x^2$"])
@pytest.mark.parametrize("rotation", [0, 90, 30])
@pytest.mark.parametrize("style", [{}, {"color": "red", "alpha": 0.5}, {"size": 20, "style": "italic"}])
def test_a_label_stands_within_a_pixel_of_where_matplotlib_puts_it(text, rotation, style):
    (colours, centre), (wanted, there) = (
        ink(canvas, text, rotation=rotation, **style) for canvas in (Canvas, FigureCanvasAgg)
    )
    assert colours == pytest.approx(wanted, rel=0.05) and abs(centre - there).max() < 1.2
