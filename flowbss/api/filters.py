"""A run's linear filters, for use elsewhere."""

from typing import Any

import numpy as np

from ..errors import FlowbssError
from ..graph.execute import Trace
from ..graph.pipeline import Wire
from ..graph.run import Job
from ..signals import Demixing, Separator


def applied(job: Job, long: bool) -> Wire:
    """The one separator that the sound goes through, unless it is plain beforehand that it has no fixed matrices."""
    if long:
        message = "a long recording is relearned as it goes, so it has no single set of filters."
        raise FlowbssError(message, "Export them from a piece of up to 45 s.")
    pipeline = job.pipeline
    read = [wire for step in pipeline.steps.values() if not step.learns for wire in step.wires.values()]
    kinds = {wire: kind for wire in read if issubclass(kind := pipeline.kind(wire), Separator)}
    if len(kinds) != 1 or not all(issubclass(k, Demixing) or issubclass(Demixing, k) for k in kinds.values()):
        raise _not_linear(job)
    return next(iter(kinds))


def _not_linear(job: Job) -> FlowbssError:
    message = f"{job.pipeline.name} does not separate with one set of linear filters."
    return FlowbssError(message, "Use a graph whose filler gives matrices, such as mobile-plus.")


def linear_filters(job: Job, trace: Trace, reference_mics: list[int], long: bool) -> dict[str, Any]:
    if not isinstance(separator := trace.values.get(applied(job, long)), Demixing):
        raise _not_linear(job)
    grid, outputs = separator.grid, np.arange(separator.valid.shape[1])
    weights = np.zeros((grid.size // 2 + 1, len(outputs), job.recording.channels), complex)
    weights[np.ix_(grid.bins, outputs, job.live)] = separator.matrices * separator.valid[:, :, None]
    analysis, synthesis = grid.windows
    framing = {"rate": job.recording.rate, "hop": grid.hop, "analysis": analysis, "synthesis": synthesis}
    return {
        "version": 1,
        "weights": weights,
        "offset": job.offset,
        "reference_mics": reference_mics,
        **framing,
    }
