"""Whether `separate` makes the same choice and count when a recording changes in ways that should not matter.

python tests/benchmarks/invariance.py SCENE... [--changes aac opus ...]

Each SCENE is a folder with a mix.wav. The codecs need ffmpeg. The exit status is 1 if anything changed.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from scipy.signal import resample_poly
from scoring import one_thread

import flowbss as fb
from flowbss.audio import open_recording

PADDING_SECONDS = 30
HISS_DB = -30  # relative to the recording
PAIR_BITRATE = 64000  # bit/s for every two channels


def repeated(mix, rate):
    """Longer, since a shorter cut could lose a talker."""
    return np.tile(mix, (3, 1)), rate


def amplified(mix, rate, decibels):
    return mix * 10 ** (decibels / 20), rate


def resampled(mix, rate):
    other = 16000 if rate > 16000 else 44100
    return resample_poly(mix, other, rate), other


def coded(mix, rate, codec, suffix):
    """Each pair of channels is coded as stereo, since a surround layout would low-pass one of them."""
    pairs = []
    with TemporaryDirectory() as scratch:
        for first in range(0, mix.shape[1], 2):
            plain, packed = Path(scratch, f"{first}.wav"), Path(scratch, f"{first}{suffix}")
            pair = mix[:, first : first + 2]
            soundfile.write(plain, pair, rate, "FLOAT")
            bitrate = str(PAIR_BITRATE * pair.shape[1] // 2)
            subprocess.run(
                ["ffmpeg", "-v", "error", "-i", plain, "-c:a", codec, "-b:a", bitrate, packed], check=True
            )
            recording = open_recording([packed])
            pairs.append(recording.read())
    return np.hstack(pairs), recording.rate


def padded(mix, rate, decibels, before):
    hiss = np.random.default_rng(0).standard_normal((PADDING_SECONDS * rate, mix.shape[1]))
    padding = hiss * mix.std() * 10 ** (decibels / 20)
    return np.vstack([padding, mix] if before else [mix, padding]), rate


CHANGES = {
    "longer": repeated,
    "quieter": partial(amplified, decibels=-30),
    "rate": resampled,
    "aac": partial(coded, codec="aac", suffix=".m4a"),
    "opus": partial(coded, codec="libopus", suffix=".opus"),
    "silence-before": partial(padded, decibels=-np.inf, before=True),
    "silence-after": partial(padded, decibels=-np.inf, before=False),
    "hiss-before": partial(padded, decibels=HISS_DB, before=True),
    "hiss-after": partial(padded, decibels=HISS_DB, before=False),
}


def outcome(mix, rate):
    """The graph and the number of talkers."""
    try:
        choice = fb.choose(mix, rate)
        return choice.graph.name, choice.run().sources.shape[1]
    except fb.FlowbssError:
        return "refused", 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path, metavar="SCENE")
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    options = parser.parse_args()
    print("| Scene | As it is |", " | ".join(options.changes), "|")
    print("|---|---|" + "---|" * len(options.changes))
    same_graph, same_count = [], []
    for scene in options.scenes:
        mix, rate = soundfile.read(scene / "mix.wav", dtype="float32", always_2d=True)
        with one_thread():
            original = outcome(mix, rate)
            changed = [outcome(*CHANGES[name](mix, rate)) for name in options.changes]
        same_graph += [graph == original[0] for graph, _ in changed]
        same_count += [count == original[1] for _, count in changed]
        cells = ["same" if each == original else "`{}`, {}".format(*each) for each in changed]
        print(f"| `{scene.name}` | `{original[0]}`, {original[1]} |", " | ".join(cells), "|", flush=True)
    print(f"\nOf {len(same_graph)} cases, {sum(same_graph)} keep the graph and {sum(same_count)} the count.")
    sys.exit(0 if all(same_graph + same_count) else 1)


if __name__ == "__main__":
    main()
