"""The bundled graphs on the reference corpus: checks that neither quality nor speed has fallen.

python tests/benchmarks/compare.py [CORPUS] [--sets simulated ...] [--methods separate ...]

Everything runs warm and on one thread. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
import soundfile
from peers import ARRAY_YARDSTICK, PAIR_YARDSTICK
from scoring import heard, in_turns

import flowbss as fb
from flowbss_nodes.metrics import measures

PAIR = ["separate", "mobile", "mobile-fdica", "duet", "auxiva"]
METHODS = {
    "simulated": [*PAIR, "mobile-trace", "mobile-semiblind"],
    "measured": PAIR,
    "noisy": ["separate", "mobile"],
    "circle": ["separate"],
    "dhma": ["separate", "dhma", "dhma-full", "dhma-uniform"],
}
# The least of each figure. Speed is the ratio to the yardstick.
TARGETS = {
    ("simulated", "separate"): {"gain": 19, "speed": 2, "scaling": -1.5},
    ("measured", "separate"): {"gain": 14.5, "speed": 2, "scaling": -1.5},
    ("noisy", "separate"): {"gain": 5.5, "worst": 2},
    ("circle", "separate"): {"gain": 19.5},
    ("dhma", "separate"): {"gain": 16, "speed": 12},
    ("simulated", "mobile"): {"gain": 11, "speed": 18},
    ("measured", "mobile"): {"gain": 3},
    ("dhma", "dhma"): {"gain": 7, "speed": 4},
    ("dhma", "dhma-full"): {"gain": 8.5},
}


def method(name):
    """A function from (audio, rate, talkers) to the sources and their reference microphones."""
    if name == "separate":  # a pair's talkers are counted, and an array's given
        return lambda x, rate, talkers: (
            y := fb.separate(x, rate, talkers if x.shape[1] > 2 else None),
            [0] * y.shape[1],
        )
    graph = fb.load(name)
    return lambda audio, rate, talkers: ((result := graph.run(audio, rate)).sources, result.reference_mics)


def compare(folders, labels):
    """Each method's figures on a set."""
    yardstick = PAIR_YARDSTICK if heard(folders[0])[0].shape[1] == 2 else ARRAY_YARDSTICK
    *rows, (_, _, usual) = in_turns([method(label) for label in labels], [yardstick], folders)
    for label, (gains, scalings, times) in zip(labels, rows, strict=True):
        figures = {"gain": gains.mean(), "worst": gains.min(), "scaling": scalings.mean()}
        yield label, figures | {"ms": 1e3 * times.mean(), "speed": usual.mean() / times.mean()}


def counts(corpus):
    folders = [folder for name in ("circle", "dhma") for folder in sorted((corpus / name).iterdir())]
    right = sum(fb.separate(mix, rate).shape[1] == len(images) for mix, rate, images in map(heard, folders))
    print(f"- The count is right on {right} of {len(folders)} array scenes.")
    return right == len(folders)


def awkward(corpus):
    """Files with a truth must gain 8 dB, or keep a lone talker to 30 dB. The others must be refused."""
    gains, lone, refused, others = {}, 0, 0, 0
    for path in sorted(path for path in (corpus / "awkward").iterdir() if ".truth" not in path.name):
        audio, rate = soundfile.read(path)
        if not path.with_suffix(".truth.wav").exists():
            others += 1
            try:
                fb.separate(audio, rate)
            except fb.FlowbssError:
                refused += 1
            continue
        truth, talkers = (
            soundfile.read(path.with_suffix(".truth.wav"), always_2d=True)[0].T,
            fb.separate(audio, rate).T,
        )
        if len(truth) == 1:
            lone = measures.si_sdr(truth[0], talkers[0])
            continue
        best = [measures.sdr(each, talkers).max() - measures.sdr(each, audio[:, 0]) for each in truth]
        gains[path.stem] = np.mean(best)
    worst = min(gains, key=gains.get)
    print(
        f"- Of the awkward files, `{worst}` gains least: {gains[worst]:.1f} dB. A lone talker keeps {lone:.0f} dB",
        end="",
    )
    print(f" SI-SDR. {refused} of {others} unusable files are refused.")
    return gains[worst] >= 8 and lone >= 30 and refused == others


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("FLOWBSS_CORPUS"))
    parser.add_argument("--sets", nargs="+", choices=METHODS, help="Only these, without the further checks.")
    parser.add_argument("--methods", nargs="+", help="Only these.")
    options = parser.parse_args()
    if not options.corpus:
        parser.error("name the corpus folder, or set FLOWBSS_CORPUS")
    missed = []
    print(
        "| Set | Method | SDR gain | Worst scene | SI-SDR − SDR | Time, ms | Speed |\n|---|---|--:|--:|--:|--:|--:|"
    )
    for name in options.sets or METHODS:
        labels = [label for label in METHODS[name] if label in (options.methods or [label])]
        for label, row in compare(sorted((options.corpus / name).iterdir()), labels):
            cells = "{gain:.1f} | {worst:.1f} | {scaling:.1f} | {ms:.0f} | {speed:.2g} |".format(**row)
            print(f"| {name} | `{label}` | {cells}", flush=True)
            missed += [
                f"{key} of {label} on {name}"
                for key, least in TARGETS.get((name, label), {}).items()
                if row[key] < least
            ]
    print()
    missed += [check.__name__ for check in (counts, awkward) if not (options.sets or check(options.corpus))]
    sys.exit(f"Targets missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
