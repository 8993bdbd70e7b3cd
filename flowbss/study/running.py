"""Running the cases of a study that the store does not hold yet."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import FlowbssError
from ..graph.run import Progress
from ..registry import node_files
from .cases import Batch, run_batch
from .design import Study
from .store import Store
from .workers import cores, preload, run_all, single_threaded


def _batches(study: Study, store: Path, attempt: str, pieces: int = 1) -> Iterator[Batch]:
    """A batch for each scene, cut into `pieces`. Variants that come to the same graph are run once."""
    variants = sorted(
        {variant.key: variant for variant in study.variants}.values(), key=lambda each: each.steps
    )
    for scene in {scene.key: scene for scene in study.scenes}.values():
        whole = Batch(scene, variants, Store(store.resolve()), node_files(), attempt, study.keep_audio)
        pending = whole.pending()
        size = max(1, -(-len(pending) // pieces))
        yield from (replace(whole, variants=pending[at : at + size]) for at in range(0, len(pending), size))


def remaining(study: Study, store: Path) -> int:
    """How many cases a run would compute."""
    return sum(len(batch.variants) for batch in _batches(study, store, ""))


def stretch(progress: Progress, name: str, start: float, end: float) -> Progress:
    """For a part of the work, which fills the bar from `start` to `end`."""
    progress(name, start)
    return lambda what, done: progress(f"{name}: {what}", start + done * (end - start))


def _run(batch: Batch) -> bool:
    run_batch(batch)
    return True


def run_study(
    study: Study,
    store: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Afterwards the store holds a result, or a failure with its reason, for every case."""
    workers, attempt, total, done = cores(workers), uuid.uuid4().hex, remaining(study, store), 0
    try:
        store.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FlowbssError(
            f"cannot write in {store.parent}: {error.strerror}.", "Choose another folder."
        ) from None

    def advance(cases: int = 1) -> None:
        nonlocal done
        done += cases
        if progress:
            progress(f"{done:,} of {total:,} cases", done / total)

    if workers == 1 and not scheduler:
        for batch in _batches(study, store, attempt):
            single_threaded(partial(run_batch, finished=advance), batch)
        return
    # Only a lone scene with many variants is worth cutting up, at the price of repeating its shared nodes.
    pieces = min(workers // len(study.scenes), len(study.variants) // 16) or 1
    unfinished = total > 0
    if unfinished and not scheduler and not all(isinstance(scene.source, Path) for scene in study.scenes):
        preload("scipy.fft", "numba")  # for simulating
    while unfinished:
        unfinished = False
        for batch, survived in run_all(_run, _batches(study, store, attempt, pieces), workers, scheduler):
            if not survived and (left := batch.pending()):
                batch.fail(
                    left[0], "Its worker died, perhaps out of memory. Fewer workers need less.", lasting=False
                )
                unfinished = True
            advance(len(batch.variants) - (0 if survived else len(batch.pending())))
