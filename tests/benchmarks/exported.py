"""Exported C beside Python: SDR on the `simulated` set, and an hour of mixed input under the sanitizers.

python tests/benchmarks/exported.py CORPUS [--minutes 60] [--graphs mobile ...]
python tests/benchmarks/exported.py CALLS --graphs speakerphone

For a graph that hears the playback, name a folder of scenes with a loudspeaker. Those with its number of microphones
are scored against the sum of their talkers.

Each graph is compiled by gcc and clang with warnings as errors. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from streaming import best_gain

import flowbss as fb
from flowbss.audio import open_recording
from flowbss.export import translate
from flowbss_nodes.metrics.measures import sdr

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.exported import SANITIZED, built

MOST_APART = 0.3  # dB


def call_gain(output, mics, mix, images, first):
    truth = images[:, first:, mics[0]].sum(axis=0)
    return sdr(truth, output[first:, 0]) - sdr(truth, mix[first:, mics[0]])


def wrong_references(mix):
    """The last channel as none, NaN, full scale, a microphone, other speech, and later than its echo."""
    played = mix[:, -1]
    wrong = [0 * played, np.nan * played, np.sign(played), mix[:, 0], played[::-1], np.roll(played, 4000)]
    return [np.column_stack([mix[:, :-1], each]) for each in wrong]


def ordeal(mixes, samples):
    """Speech, with silence, NaN and full scale between."""
    noise = np.sign(np.random.default_rng(0).standard_normal(mixes[0].shape))
    parts = [
        part for pair in zip(cycle([0 * noise, np.nan * noise, noise]), mixes) for part in (*pair, pair[1])
    ]
    return np.resize(np.concatenate(parts, dtype=np.float32), (samples, noise.shape[1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument(
        "--graphs", nargs="+", default=["mobile", "mobile-live", "mobile-plus", "mobile-instant"]
    )
    options, met = parser.parse_args(), True
    print("| Graph | Python | C | Most apart in a scene | State |\n|---|--:|--:|--:|--:|")
    for name in options.graphs:
        graph, gains = fb.load(name), []
        program = translate(graph.pipeline)
        call = program.channels > program.microphones
        folder, gain, settling = (
            (options.corpus, call_gain, 10) if call else (options.corpus / "simulated", best_gain, 3)
        )
        recordings = [open_recording([scene]) for scene in sorted(folder.iterdir())]
        scenes = [
            (each.read(), np.array([image.read() for image in each.images]))
            for each in recordings
            if each.channels == program.channels
        ]
        mixes = [mix for mix, _ in scenes]
        mixes += [each for wrong in wrong_references(mixes[0]) for each in (wrong, mixes[-1])] if call else []
        with TemporaryDirectory() as scratch:
            run = built(program, Path(scratch), "-O2", "clang")
            for mix, images in scenes:
                stream = graph.stream(program.rate, playback=program.microphones if call else None)
                talkers, mics = (
                    np.concatenate([stream.process(mix), stream.flush()])[stream.delay :],
                    stream.reference_mics,
                )
                gains.append(
                    [gain(y, mics, mix, images, settling * program.rate) for y in (talkers, run(mix)[0])]
                )
            run = built(program, Path(scratch), SANITIZED.replace("O1", "O2"), "gcc", timeout=3600)
            met &= np.isfinite(run(ordeal(mixes, int(60 * options.minutes * program.rate)))[0]).all()
        python, c = np.mean(gains, axis=0)
        figures = (
            f"{python:.2f} | {c:.2f} | {abs(np.diff(gains)).max():.1f} | {program.state_bytes / 1000:,.0f} kB"
        )
        print(f"| `{name}` | {figures} |", flush=True)
        met &= abs(python - c) <= MOST_APART
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
