"""Who draws: the node, else each output itself, else its kind, else its arrays as they are."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib import cycler, rc_context  # type: ignore[attr-defined]
from matplotlib.figure import Figure

from ... import signals
from ...graph.pipeline import Pipeline, Wire
from ...node import Node, call
from ...signals import Signal
from ..pixels import Canvas
from ..plotting import COLOURS, new_figure, plain
from ..web import DPI
from . import bins, directions, matrices, scores, spectra
from .canvas import SIZE, Stage, panels, thinned

# Each function that returns a caption gives a picture. A kind that is not here takes its base's.
KINDS: dict[type, tuple[Callable[[Figure, Any, Stage], str | None], ...]] = {
    signals.Audio: (spectra.audio,),
    signals.Spectra: (spectra.spectra, spectra.masks, spectra.gains),
    signals.Subspace: (bins.eigenvalues,),
    signals.Covariance: (bins.covariance,),
    signals.Selection: (bins.selection,),
    signals.Separator: (directions.response,),
    signals.Demixing: (matrices.convergence, matrices.change, directions.response),
    signals.Directions: (directions.per_bin,),
    signals.Scores: (scores.per_talker,),
}
FAILED = "This picture could not be drawn"
GENERIC = "This kind of value has no picture of its own"


def pictures(pipeline: Pipeline, values: Mapping[Wire, Signal], id: str) -> list[tuple[str, Figure]]:
    """Captions and figures for one node, or for `input`. There are none if the run did not reach it."""
    outputs = {wire.output: value for wire, value in values.items() if wire.node == id}
    if not outputs:
        return []
    step = pipeline.steps.get(id)
    ports = {port: values[wire] for port, wire in step.wires.items() if wire in values} if step else {}
    if step and type(step.node).picture is not Node.picture:
        named = outputs | ports | {"out": values.get(step.outputs[0])}
        if own := _drawn(lambda figure: call(step.node.picture, named | {"figure": figure})):
            return own
    further = any(wire.node == id for wire in pipeline.outputs.values())
    stage = Stage(step.node if step else None, tuple(ports.values()), id == pipeline.output.node, further)
    return [picture for value in outputs.values() for picture in _of_value(value, stage)]


def _of_value(value: Signal, stage: Stage) -> list[tuple[str, Figure]]:
    if type(value).picture is not Signal.picture and (own := _drawn(value.picture)):
        return own
    found = []
    for draw in next((KINDS[kind] for kind in type(value).__mro__ if kind in KINDS), ()):
        found += _drawn(draw, value, stage)
    return found or _drawn(_generic, value)


def _drawn(draw: Callable[..., str | None], *arguments: Any) -> list[tuple[str, Figure]]:
    # Set here, so that a node's own picture has the same look without asking for it.
    style: dict[Any, Any] = {
        "font.size": 12,
        "axes.titlesize": 12,
        "axes.prop_cycle": cycler(color=COLOURS[:4], linestyle=("-", "--", "-.", ":")),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.columnspacing": 1,
        "legend.handlelength": 1.5,
        "legend.handletextpad": 0.4,
        "legend.borderaxespad": 0,
    }
    figure = new_figure(*SIZE)
    figure.set_dpi(DPI)  # as a page draws it, so that its texts are measured once
    Canvas(figure)
    with rc_context(style), np.errstate(all="ignore"):
        try:
            caption = draw(figure, *arguments)
            if caption and (
                layout := figure.get_layout_engine()
            ):  # a bad label fails only once it is laid out
                if figure.axes:
                    layout.execute(figure)
                else:
                    figure.draw_without_rendering()
                figure.set_layout_engine(None)
        except Exception as error:  # a picture, perhaps a user's, must not cost the run its report
            caption, figure = failed(error)
    for axes in figure.axes:
        axes.tick_params(labelsize=11)  # ticks that are made later no longer see the style
    return [(str(caption), figure)] if caption else []


def failed(error: Exception) -> tuple[str, Figure]:
    """What stands in for a picture."""
    figure = new_figure(*SIZE)
    figure.text(0.5, 0.5, f"{FAILED}.", ha="center", fontsize=12)
    return f"{FAILED}: {type(error).__name__}: {error}", figure


def _generic(figure: Figure, value: Signal) -> str:
    numeric = {
        name: array for name, array in value.arrays().items() if array.size and array.dtype.kind in "biufc"
    }
    if not numeric:
        figure.text(0.5, 0.5, plain(value.kind()), ha="center")
        return f"{GENERIC}, and holds no arrays."
    shown = list(numeric.items())[:2]
    for axes, (name, array) in zip(panels(figure, len(shown), shared=False), shown, strict=True):
        real = np.squeeze(abs(array) if np.iscomplexobj(array) else array).astype(float)
        if real.ndim < 2:
            axes.plot(real.ravel()[:: 1 + real.size // 2000], marker="." if real.size < 50 else "")
        else:
            flat = real.reshape(len(real), -1)
            extent = (0, flat.shape[1], 0, len(flat))
            axes.imshow(thinned(flat), "viridis", origin="lower", aspect="auto", extent=extent)
        axes.set_title(plain(name))
    return f"{GENERIC}, so its arrays are shown as they are, complex ones by magnitude."
