"""Each lesson's pictures, and the figures that its prose quotes besides the scores."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from matplotlib.figure import Figure

from ...cost.estimate import Estimate
from ...scenes import Rendering, load_scene, render_scene
from ...scenes.room import Receiver
from ...signals import Real
from ...stream.streamed import with_stream
from ...views import budgets
from ...views import lesson_plots as plots
from ...views.cost_charts import shares_chart
from ...views.pictures import pictures
from ...views.table import Table
from ...views.units import si
from ..result import Result
from .trial import Bench, Clip

Trials: TypeAlias = Mapping[str, Clip]
Evidence: TypeAlias = tuple[list[tuple[str, Figure]], dict[str, Any]]

PHONE = {"seconds": 6}
PICKED_SEED = 3  # where the determinant beats the trace
SEEDS = (0, 1, 2, 4)
BLIND = {"permuter": {"type": "permuter.hierarchical"}}
MEASURED_EDGES = {
    "whole": {"type": "covariance", "in": {"spectra": "excerpt"}},
    "coherence": {"type": "coherence", "in": {"covariance": "whole"}},
}


def standard(result: Result, id: str) -> list[tuple[str, Figure]]:
    return pictures(result.job.pipeline, result.trace.values, id)[:1]


def verdict_cells(cost: Estimate) -> list[str]:
    """Load, memory, and whether they fit."""
    return [f"{cost.load:.2f}", si(cost.peak_bytes, "B"), budgets.cell(cost.verdict, why=False)]


def _spectra(trials: Trials, scene: Rendering) -> tuple[str, Figure]:
    heard = {trial.label: trial.heard for trial in trials.values()}
    caption = (
        "The average spectrum of each output. The nearer to the talker's own, the more natural it sounds."
    )
    return caption, plots.spectra(scene.images[0, :, 0], heard, scene.rate)


def _first_talkers_share(result: Result) -> Real:
    """In each bin, the part of the first output's energy that is talker 1's."""
    demixing = result["scaler"]
    images = result["excerpt"].at(demixing).images
    first, second = ((abs(demixing.matrices @ image)[:, 0] ** 2).sum(axis=1) for image in images)
    return np.asarray(first / (first + second))


def mixing(trials: Trials, bench: Bench) -> Evidence:
    scene = bench.scene
    recipe, receiver = load_scene("mobile", PHONE), Receiver(scene.array, scene.rate)
    taps = receiver.response(recipe.room, recipe.talkers[0].offset)[0, receiver.width // 2 :]
    grids = {trial.label: trial.result["stft"].grid for trial in trials.values()}
    frames = {label: grid.size / scene.rate for label, grid in grids.items()}
    caption = "What microphone 1 hears if talker 1 makes one click, with the three frames drawn to scale."
    facts = {"rt60": recipe.room.rt60, "grid": trials["long"].result["stft"].grid}
    return [(caption, plots.response(taps, scene.rate, frames))], facts


def ica(trials: Trials, bench: Bench) -> Evidence:
    result = trials["late"].result
    demixing = result["scaler"]
    spectra = result["excerpt"].at(demixing)
    k = int(np.linalg.det(spectra.data @ spectra.data.conj().transpose(0, 2, 1)).real.argmax())
    first, second = (abs(image[k, 0]) for image in spectra.images)
    x, hertz = spectra.data[k], demixing.grid.hertz[k]
    caption = f"The bin at {hertz:.0f} Hz, before and after ICA. Each mark is a frame."
    figure = plots.one_bin(x, demixing.matrices[k] @ x, first > second)
    [(_, steps)] = standard(result, "ica")
    trembling = (
        "The size of each step. It shrinks fast and then levels off, since signs never cancel exactly. "
        "So no bin stops early, and every line runs to the end."
    )
    return [(caption, figure), (trembling, steps)], {"hertz": hertz, "frames": x.shape[1]}


def permutation(trials: Trials, bench: Bench) -> Evidence:
    shares = {key: _first_talkers_share(trial.result) for key, trial in trials.items()}
    # Which talker comes out first is arbitrary, so the minority of the bins is what is wrong.
    wrong = {key: min((share < 0.5).sum(), (share >= 0.5).sum()) for key, share in shares.items()}
    hertz = trials["solved"].result["scaler"].grid.hertz
    figure = plots.owners(hertz, {trials[key].label: share for key, share in shares.items()})
    caption = "Whose voice the first output holds, bin by bin. All marks should lie along one edge."
    return [(caption, figure)], {"wrong": wrong, "bins": len(hertz)}


def scaling(trials: Trials, bench: Bench) -> Evidence:
    return [_spectra(trials, bench.scene)], {}


def determinant(trials: Trials, bench: Bench) -> Evidence:
    scores = []
    for seed in SEEDS:
        other = Bench(render_scene(load_scene("mobile", PHONE | {"seed": seed})))
        results = (other.run(trial.graph) for trial in trials.values())
        scores.append([result["metrics"].separated["sdr"].mean() for result in results])
    means = np.mean(scores, axis=0)
    table = Table(
        "SDR in dB on other speech",
        ["Seed", *(trial.label for trial in trials.values())],
        [[str(seed), *(f"{sdr:.1f}" for sdr in row)] for seed, row in zip(SEEDS, scores, strict=True)],
        "lrrr",
        ["Mean", *(f"{sdr:.1f}" for sdr in means)],
    )
    covariance = trials["determinant"].result["covariance"]
    chosen = {key: trials[key].result["selector"].grid for key in ("trace", "determinant")}
    figure = plots.criteria(covariance, chosen["trace"].bins, chosen["determinant"].bins)
    facts = {
        "seeds": table,
        "means": dict(zip(trials, means, strict=True)),
        "middle": {key: np.median(grid.hertz) for key, grid in chosen.items()},
    }
    return [("Each criterion, with a mark on the bins that it chooses.", figure)], facts


def mask(trials: Trials, bench: Bench) -> Evidence:
    result = trials["mask"].result
    facts = {"degrees": sorted(result["permuter.directions"].degrees())}
    return [_spectra(trials, bench.scene), *standard(result, "filler")], facts


def array(trials: Trials, bench: Bench) -> Evidence:
    start = trials["start"]
    values = start.result["subspace"].eigenvalues
    order = start.result["subspace"].data.shape[1]
    blind = bench.run(trials["full"].graph.set(BLIND))
    clustered, edge = blind["permuter"], start.graph.pipeline.as_dict()["nodes"]["selector"]["edges"][0]
    low = clustered.valid[clustered.grid.hertz < edge]
    facts = {
        "blind": {
            "sdr": blind["metrics"].separated["sdr"].mean(),
            "lost": (~low).sum(0).max(),
            "low": len(low),
        },
        "kept": np.median(values[:, :order].sum(axis=1) / values.sum(axis=1)),
        "bins": {key: len(trial.result["selector"].grid.bins) for key, trial in trials.items()},
    }
    measured = bench.run(start.graph.set(MEASURED_EDGES))
    return [*standard(start.result, "subspace"), *standard(measured, "coherence")], facts


def cost(trials: Trials, bench: Bench) -> Evidence:
    parts = {key: {node.id: node.block.total.value for node in t.cost.device} for key, t in trials.items()}
    figure = shares_chart("", [(trials[key].label, part) for key, part in parts.items()])
    figure.set_size_inches(plots.WIDTH, 2.8)
    rows = [[t.label, *verdict_cells(with_stream(t.graph.pipeline, t.cost))] for t in trials.values()]
    facts = {
        "verdicts": Table(
            "On the c55x profile, ported to fixed point", ["Run", "Load", "Peak memory", "Fits"], rows, "lrrl"
        ),
        "share": {key: part["ica"] / sum(part.values()) for key, part in parts.items()},
    }
    return [("Each node's share of the operations.", figure)], facts
