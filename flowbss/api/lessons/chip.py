"""The evidence of the lesson on going to a chip. It needs no compiler, since exporting only writes text."""

import inspect
import re
from collections.abc import Mapping

import numpy as np

from ...cost.estimate import StreamEstimate
from ...export import translate
from ...signals import Real
from ...study.live import SETTLING
from ...views import lesson_plots as plots
from ...views.table import Table
from .evidence import Evidence, verdict_cells
from .trial import Bench, Live

NODE, KERNEL = "filler", "null_ratio"  # the mask, which an earlier lesson has explained


def _block_scores(trial: Live, samples: int) -> Real:
    """The talkers' energy over that of the outputs' errors, in dB, for each block."""
    starts = np.arange(0, trial.truths.shape[1], samples)
    wanted, error = (
        np.add.reduceat((sound**2).sum(axis=0), starts)
        for sound in (trial.truths, trial.outputs - trial.truths)
    )
    return np.asarray(10 * np.log10(wanted / error))


def _stored(trial: Live) -> float:
    assert isinstance(trial.cost, StreamEstimate)
    return trial.cost.store_values * trial.cost.profile.bytes_per_value


def chip(trials: Mapping[str, Live], bench: Bench) -> Evidence:
    start = trials["start"]
    stream, node = start.written.pipeline.stream, start.graph.nodes[NODE]
    program = translate(start.written.pipeline)
    function = re.search(rf"^static void \w*{KERNEL}\(.*?^}}", program.files["separator.c"], re.M | re.S)
    assert function
    rows = [[t.label, f"{1000 * t.cost.delay.value:.0f} ms", *verdict_cells(t.cost)] for t in trials.values()]
    facts = {
        "stream": stream,
        "verdicts": Table(
            f"Predicted for {start.cost.profile_name}",
            ["Run", "Delay", "Load", "Memory", "Fits"],
            rows,
            "lrrrl",
        ),
        "stored": {key: _stored(trial) for key, trial in trials.items()},
        "node": node,
        "python": inspect.getsource(getattr(inspect.getmodule(node), KERNEL)).rstrip(),
        "c": function[0],
        "program": program,
        "bins": round(start.cost.delay.value * program.rate) // 2 + 1,
    }
    scores = _block_scores(start, round(stream.block * bench.scene.rate))
    memory = {t.label: (_stored(t), t.cost.peak_bytes) for t in trials.values()}
    return [
        (
            "How far the talkers stand above all that is wrong in the outputs, block by block. "
            "At first nothing is learned. The scores below count only the shaded part.",
            plots.learning(scores, stream.block, SETTLING),
        ),
        (
            "The memory of each run. Only a bar that ends before the line fits.",
            plots.memory(memory, start.cost.profile.memory),
        ),
    ], facts
