"""What a report shows of a run."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..audio import Recording
from ..graph.pipeline import INPUT
from ..outputs.judging import liveliest, opinion
from ..stream.finishing import Finishing, Read
from ..stream.long import run_long
from ..stream.showcase import completed

if TYPE_CHECKING:
    from ..views.run_view import RunView
    from .result import Result


def view_of(result: "Result", finishing: Finishing, read: Read | None) -> "RunView":
    """Heard where the most is said. A long recording is also pictured there. `read` gives the finished talkers."""
    from ..views.run_view import HEARD, Block, RunView
    from ..views.timeline import openings

    long, pipeline = result.long, result.job.pipeline
    if long and not long.showcase:  # no report was asked for, so the same run is made again
        long = run_long(result.job, lambda block: None, shown=True)[1]
    if long and long.showcase:
        shown = completed(long.showcase, long.trace, long.relearned)
        first, mixture = round(shown.start * result.rate), shown.mixture
        values = {
            w: v for w, v in result.trace.values.items() if w.node not in pipeline.head.steps
        } | shown.values
        talkers = read(first, first + len(mixture)) if read else shown.talkers[: len(result.reference_mics)]
        block = Block(shown.pipeline, shown.starts, long.relearned)
    else:
        for id in pipeline.steps.keys() - pipeline.head.steps.keys():
            if result.job.recording.images or not pipeline.steps[id].node.needs_images:
                finishing.value(pipeline.steps[id].outputs[0])
        first = round(liveliest(result.turns, HEARD, len(result.sources) / result.rate) * result.rate)
        last, values, block = first + HEARD * result.rate, result.trace.values, None
        mixture, talkers = result[INPUT.node].data[0, first:last], result.sources[first:last].T
    opinions = long.opinions if long and long.relearned else {opinion(values.values()): 1}
    sound = (
        mixture,
        talkers,
        first / result.rate,
        result.turns,
        openings(result.turns, read, result.rate) if read else {},
    )
    record = _without_folders(result.as_dict(), result.job.recording)
    return RunView(pipeline, record, values, *sound, opinions, block)


def _without_folders(record: dict[str, Any], recording: Recording) -> dict[str, Any]:
    """A page is passed on, so it does not say where on this computer the recording lies."""
    name, notes = recording.name, record["notes"]
    for path in filter(Path.is_absolute, recording.paths):
        folder = path.parent.parent if path.name == "mix.wav" else path.parent  # a scene goes by its folder
        if folder != folder.parent:
            name, *notes = (text.replace(f"{folder}{os.sep}", "") for text in (name, *notes))
    return record | {"input": record["input"] | {"name": name}, "notes": notes}
