"""Time predicted by a calibrated profile beside measured time, for the bundled graphs.

python tests/benchmarks/predict.py [GRAPH...] [--nodes] [--repeats N]

Each graph runs warm and on one thread, on a simulated scene of its nominal input. The exit status is 1 if a
total is off by more than a factor of 2, or the predicted hotspot is not one of the two slowest nodes.
"""

import argparse
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from scoring import one_thread

import flowbss as fb
from flowbss import documents
from flowbss.cost.calibration import calibrate
from flowbss.graph.costing import estimate
from flowbss.graph.plan import input_shape
from flowbss.scenes import Scene, render_scene

FACTOR = 2
UNTIMED = (
    "outputs",
    "separate",
)  # one runs only when its outputs are read, and the other picks among the rest


@cache
def simulated(positions, rate, seconds, talkers):
    """Talkers evenly around the array, or at -45 and 45 degrees if there are two."""
    directions = [-45, 45] if talkers == 2 else [10 + 360 * n / talkers - 180 for n in range(talkers)]
    with tempfile.TemporaryDirectory() as folder:
        array = Path(folder) / "array.yaml"
        array.write_text(documents.dump({"version": 1, "positions": [list(p) for p in positions]}))
        scene = Scene(
            version=1,
            array=str(array),
            room={"rt60": 0.15},
            sample_rate=rate,
            seconds=seconds,
            talkers=[{"direction": direction} for direction in directions],
            noise={"snr": 50},
        )
        return render_scene(scene).mix


def nominal_input(pipeline):
    """The audio and its rate. A graph without an array is given a circle of microphones."""
    nominal, shape = pipeline.input, input_shape(pipeline)
    if pipeline.array:
        positions = pipeline.array.positions
    else:
        mics = round(shape.sizes["channels"].value)
        turns = 2 * np.pi * np.arange(mics) / mics
        positions = tuple((0.04 * float(np.cos(t)), 0.04 * float(np.sin(t)), 0.0) for t in turns)
    talkers = round(shape.sizes["sources"].value)
    return simulated(positions, nominal.sample_rate, nominal.seconds, talkers), nominal.sample_rate


def times(name, profile, repeats):
    """Each node's predicted seconds, and the least of its measured ones."""
    graph = fb.load(name)
    audio, rate = nominal_input(graph.pipeline)
    runs, enough = [], time.perf_counter() + 0.5
    # A short graph runs more often, since one interruption weighs more in it.
    while len(runs) < repeats or time.perf_counter() < enough:
        result = graph.run(audio, rate)
        runs.append(result.trace.seconds)
    real = {wire: value.sizes() for wire, value in result.trace.values.items()}
    cost = estimate(graph.pipeline, profile=("calibrated", profile), source=result.job.shape, real=real)
    predicted = {node.id: cost.cycles(node.block) / profile.clock for node in cost.device}
    return predicted, {id: min(run[id] for run in runs) for id in predicted}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "graphs", nargs="*", default=[name for name in documents.bundled("graphs") if name not in UNTIMED]
    )
    parser.add_argument("--nodes", action="store_true", help="also print each node")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each graph; the first one warms")
    arguments = parser.parse_args()
    profile, missed = calibrate(), False
    print(f"G operations a second: {profile.speed}\n")
    print("| Graph | Predicted | Measured | Ratio | Predicted hotspot | Two slowest |")
    print("|---|--:|--:|--:|---|---|")
    for name in arguments.graphs:
        with one_thread():
            predicted, measured = times(name, profile, arguments.repeats)
        expected, took = sum(predicted.values()), sum(measured.values())
        hotspot, slowest = max(predicted, key=predicted.get), sorted(measured, key=measured.get)[:-3:-1]
        met = 1 / FACTOR <= expected / took <= FACTOR and hotspot in slowest
        missed |= not met
        print(
            f"| `{name}` | {expected * 1e3:,.1f} ms | {took * 1e3:,.1f} ms | {expected / took:.2f} "
            f"| {hotspot} | {', '.join(slowest)} |",
            flush=True,
        )
        for id in predicted if arguments.nodes else ():
            print(f"| {id} | {predicted[id] * 1e3:,.2f} ms | {measured[id] * 1e3:,.2f} ms | | | |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
