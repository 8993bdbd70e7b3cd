"""Running a graph whose choices are made: as a clip or in blocks, into memory or into a folder."""

from pathlib import Path

from ..errors import FlowbssError, suggest
from ..graph.execute import Execution
from ..graph.run import Job, Progress, run_clip
from ..heap import spare_memory
from ..outputs.spool import Spool, Whole
from ..signals import Audio, Spectra
from ..stream.deciding import Decision
from ..stream.long import is_long, run_long
from .filters import applied
from .result import Extras, Result


def run_decided(
    decision: Decision, progress: Progress | None = None, begun: Execution | None = None, brief: bool = False
) -> Result:
    """Of a `brief` result only the sources are wanted, so nothing is prepared for its turns or its report."""
    job, run = decision.begin()
    if not is_long(job):
        return Result(job, run_clip(job, progress, begun or run))
    whole = Whole(job.recording.samples)
    job, long = run_long(job, whole.write, progress, run, not brief, decision.counted)
    spare_memory()  # for the finished talkers, which fit none of the gaps that the chunks left
    return Result(job, long.trace, long, whole.sound.T, brief)


def write_decided(
    decision: Decision, folder: Path, extras: Extras | None = None, progress: Progress | None = None
) -> Result:
    (job, run), extras = decision.begin(), extras or Extras()
    in_blocks = is_long(job)
    for name in extras.save:
        _check_saved(job, name, in_blocks)
    if extras.filters:
        applied(job, in_blocks)
    if not in_blocks:
        result = Result(job, run_clip(job, progress, run))
        result.notes += result.write(folder, extras)
        return result
    with Spool(folder, job.recording.samples) as spool:
        job, long = run_long(job, spool.write, progress, run, extras.report, decision.counted)
        result = Result(job, long.trace, long, spool)
        result.notes += result.write(folder, extras)
    return result


def _check_saved(job: Job, name: str, in_blocks: bool) -> None:
    pipeline = job.pipeline
    ids = [id for id, step in pipeline.steps.items() if job.recording.images or not step.node.needs_images]
    if name not in pipeline.names or pipeline.names[name].node not in ids:
        raise FlowbssError(f"this run has no value {name} to save.", suggest(name, ids))
    if in_blocks and issubclass(pipeline.kind(pipeline.names[name]), Audio | Spectra):
        raise FlowbssError(
            f"{name} is never whole in memory for a long recording.", "Save it from a shorter piece."
        )
