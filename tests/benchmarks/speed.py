"""`separate` with the network, against pyroomacoustics' AuxIVA: warm, on one thread, and with nothing given.

python tests/benchmarks/speed.py PAIRS CONVERSATIONS

Each is a folder of scenes at two microphones: 10 s of two who talk at once, and people who take turns.
The exit status is 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from peers import PAIR_YARDSTICK
from scoring import heard, timed
from threadpoolctl import threadpool_limits

import flowbss as fb

TARGETS = {"pairs": 2, "conversations": 3}  # times as fast, at least


def seconds(folder):
    """Ours and theirs, one after the other, so that a busy spell slows them alike."""
    mix, rate, _ = heard(folder)
    fb.separate(mix, rate)
    return timed(fb.separate, mix, rate)[1], timed(PAIR_YARDSTICK, mix, rate, 2)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in TARGETS:
        parser.add_argument(name, type=Path)
    options, missed = vars(parser.parse_args()), False
    for name, target in TARGETS.items():
        with threadpool_limits(1):
            times = [seconds(mix.parent) for mix in sorted(options[name].rglob("mix.wav"))]
        ours, theirs = np.mean(times, axis=0)
        print(f"{name}: {1e3 * ours:.0f} ms against {1e3 * theirs:.0f}, {theirs / ours:.1f} times as fast")
        missed |= theirs / ours < target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
