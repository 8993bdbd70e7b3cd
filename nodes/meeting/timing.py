"""Seconds as frames."""

import flowbss as fb


def step(grid: fb.Grid) -> float:
    """The seconds from one frame to the next."""
    return grid.hop / grid.context.rate


def frames_in(grid: fb.Grid, seconds: float) -> int:
    """The nearest number, and at least one."""
    return max(1, int(seconds / step(grid) + 0.5))


def planned_frames(shape: fb.Shape, seconds: float) -> fb.Formula:
    return fb.maximum(1, fb.floor(seconds * shape.rate / shape.hop + 0.5))


def quarter_window(grid: fb.Grid) -> int:
    """In frames. Those that lie nearer hold much the same sound."""
    return max(1, round(grid.size / (4 * grid.hop)))
