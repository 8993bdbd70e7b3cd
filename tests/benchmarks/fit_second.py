"""Fit the two thresholds of `counter.second` again, and try its defaults on other scenes.

python tests/benchmarks/fit_second.py SPEECH_FOLDER [--scenes 60]
"""

import argparse
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyroomacoustics as pra
from scipy.signal import oaconvolve

import flowbss as fb
from flowbss_nodes.counter import second

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.conversations import speech

RATE = 8000
SECONDS = {1: 20, 2: 4}  # how long one talker must stay whole, and how soon two must be heard
SPACINGS = 0.036, 0.036, 0.08, 0.16
# Merged talkers are worse than a split one, and a pair can be arbitrarily close. So each threshold is the lowest
# that still keeps this share of lone talkers whole. The variance is only the fallback, so it may cost fewer.
WHOLE = 0.8, 0.98


def draw(seed, talkers, files):
    """A room of 0.15 to 0.45 s, talkers 20 to 90 degrees apart, and noise 25 to 40 dB down."""
    rng = np.random.default_rng(seed)
    size = rng.uniform([4, 3.5, 2.5], [7, 6, 3])
    centre = size * rng.uniform(0.42, 0.58, 3)
    absorption, order = pra.inverse_sabine(rng.uniform(0.15, 0.45), size)
    room = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 25))
    room.add_microphone_array(centre[:, None] + SPACINGS[seed % 4] * np.outer([1, 0, 0], [-0.5, 0.5]))
    first = rng.uniform(-70, 70)
    for turn in np.radians([first, first - np.sign(first) * rng.uniform(20, 90)][:talkers]):
        room.add_source(centre + rng.uniform(0.6, 1.3) * np.array([np.sin(turn), np.cos(turn), 0.1]))
    room.compute_rir()
    dry = 0.03 * speech(SECONDS[talkers], RATE, seed, files)[:talkers]
    mix = np.transpose(
        [sum(oaconvolve(x, h)[: len(x)] for x, h in zip(dry, mic, strict=True)) for mic in room.rir]
    )
    return mix + 10 ** (-rng.uniform(25, 40) / 20) * mix.std() * rng.standard_normal(mix.shape)


def highest(talkers, seeds, files):
    """(scene, 2): the highest correlation and variance of any pass, while the filters are held back."""
    node = {
        "type": "counter.second",
        "spread": 2,
        "scatter": 1,
        "in": {"demixing": "ica", "selection": "selector"},
    }
    never = {
        "stream.memory": "store",
        "stream.set": {"second": node, "permuter.in.demixing": "second"},
        "ica.iterations": 1,
    }
    graph, rows = fb.load("mobile-live", never), []
    for seed in seeds:
        with patch.object(second, "correlation", wraps=second.correlation) as spy:
            graph.stream(RATE).process(draw(seed, talkers, files))
        passes = [call.args[0] for call in spy.call_args_list]
        rows.append(np.max([(second.correlation(each), second.variance(each)) for each in passes], axis=0))
    return np.array(rows)


def mistakes(lone, pairs, limits):
    """How many lone talkers are split, and how many pairs are left together."""
    return (lone >= limits).any(axis=1).sum(), (pairs < limits).all(axis=1).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--scenes", type=int, default=60)
    options = parser.parse_args()
    files, count = sorted(options.speech.iterdir()), options.scenes

    best = np.quantile(highest(1, range(1000, 1000 + count), files), WHOLE, axis=0).diagonal()
    print(f"spread {best[0]:.2f}, scatter {best[1]:.2f}", flush=True)
    node = second.SecondTalker()
    others = [highest(n, range(10000 + 1000 * n, 10000 + 1000 * n + count), files) for n in (1, 2)]
    for name, limits in (("these", best.round(2)), ("the defaults", (node.spread, node.scatter))):
        split, merged = mistakes(*others, limits)
        print(
            f"On other scenes, {name} split {split} of {count} lone talkers and miss {merged} of {count} pairs."
        )


if __name__ == "__main__":
    main()
