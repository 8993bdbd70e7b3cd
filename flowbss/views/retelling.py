"""A node's pictures in the terms of the rest of the page: the files' order of talkers, and the recording's times.

A node numbers the talkers as it finds them, and a later one may number them anew: a sorter, or a long run's tracker.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..graph.pipeline import Pipeline, Step, Wire
from ..node import call
from ..signals import Directions, Indices, Matrices, Separator, Signal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TIME = "Time, s"  # the label by which a picture's time axis is known
TALKER_AXES = ("outputs", "sources", "talkers")
UNUSED = "The filters of this pass were not used, so its numbers need not be those of the files."


class Numbering(NamedTuple):
    outputs: int  # of the node
    order: Indices | None  # for each file, which of them it holds, or -1; None if they reached no file


def _renumbering(step: Step, values: Mapping[Wire, Signal]) -> Numbering | None:
    """A sorter states its `order`. A tracker passes a separator on in a new order, or refuses it."""
    ports = {port: values.get(wire) for port, wire in step.wires.items()}
    before = next((value for value in ports.values() if isinstance(value, Separator)), None)
    after = values.get(step.outputs[0])
    if not (before and isinstance(after, Separator)):
        return None
    if callable(order := getattr(step.node, "order", None)):
        return Numbering(len(before.references), call(order, ports))
    return Numbering(len(before.references), _tracked(before, after)) if step.node.passes_on else None


def _tracked(before: Separator, after: Separator) -> Indices | None:
    """The order in which `after` has the outputs of `before`, or None if it is of an earlier pass."""
    from .pictures.matrices import origins

    if not (isinstance(before, Matrices) and isinstance(after, Matrices)):
        wrapper = getattr(after, "rule", after)
        wraps = any(part is getattr(before, "rule", before) for part in vars(wrapper).values())
        return getattr(wrapper, "order", None) if wraps else None
    if not np.array_equal(before.grid.bins, after.grid.bins):
        return None
    rows = origins(before, after)[after.matrices.any(axis=2).sum(axis=1).argmax()]
    rows = np.where(after.matrices.any(axis=(0, 2)), rows, -1)
    return rows if np.array_equal(before.reordered(rows).matrices, after.matrices) else None


def numberings(pipeline: Pipeline, values: Mapping[Wire, Signal]) -> dict[str, Numbering]:
    """For the nodes whose talkers are numbered anew on the way to the output."""
    found, reached = dict[str, Numbering](), {pipeline.output.node}
    for step in reversed(pipeline.steps.values()):
        if step.id not in reached:
            continue
        later, own = found.get(step.id), _renumbering(step, values)
        if own and later and own.order is not None and len(own.order) == later.outputs:
            both = None if later.order is None else np.where(later.order < 0, -1, own.order[later.order])
            own = Numbering(own.outputs, both)
        for wire in step.wires.values():
            reached.add(wire.node)
            if passed := own or later:
                found.setdefault(wire.node, passed)
    return found


def _numbered(value: Signal, count: int) -> bool:
    return any(value.sizes().get(axis) == count for axis in TALKER_AXES)


def _reordered(value: Signal, order: Indices) -> Signal | None:
    if isinstance(value, Directions):
        return replace(value, leads=value.leads[order], per_bin=value.per_bin[:, order])
    return value.reordered(order) if isinstance(value, Matrices) else None


def in_order(
    pipeline: Pipeline, values: Mapping[Wire, Signal], id: str, numbering: Numbering | None
) -> list[tuple[str, Figure]]:
    """Drawn in the files' order, or else with a caption that says whose each number is."""
    from .pictures import pictures

    if not numbering or id not in pipeline.steps:
        return pictures(pipeline, values, id)
    (count, order), step = numbering, pipeline.steps[id]
    wires = [w for w in (*step.wires.values(), *step.outputs) if w in values and _numbered(values[w], count)]
    same = order is not None and np.array_equal(order[:count], np.arange(count))
    if same or set(wires).isdisjoint(step.outputs):
        return pictures(pipeline, values, id)
    if order is not None and sorted(order) == list(range(count)):
        moved = {values[wire]: _reordered(values[wire], order) for wire in wires}
        if all(moved.values()):
            return pictures(pipeline, {w: moved.get(v) or v for w, v in values.items()}, id)
    remark = UNUSED
    if order is not None:
        pairs = (
            f"{order[file] + 1} becomes talker {file + 1}" for file in order.argsort() if order[file] >= 0
        )
        remark = f"A later node numbers the talkers anew: once the bins agree, {', '.join(pairs)}."
    return [(f"{caption} {remark}", figure) for caption, figure in pictures(pipeline, values, id)]


def shift(axes: Axes, start: float) -> None:
    """Label a time axis that counts from 0 as counting from `start`."""
    from matplotlib.ticker import MaxNLocator

    low, high = (start + limit for limit in axes.get_xlim())
    ticks = MaxNLocator(4 if start < 1000 else 2, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set_xticks([tick - start for tick in ticks], [f"{tick:g}" for tick in ticks])
