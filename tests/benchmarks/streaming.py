"""Live streams and long files.

python tests/benchmarks/streaming.py CORPUS [--speech DIR] [--conversations DIR] [--minutes 60]

Conversations use the speech folder, or else the synthetic voices. The exit status is 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from scoring import one_thread

import flowbss as fb
from flowbss.audio import open_recording

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.conversations import conversation, gain_between, heard, speech, streamed, swaps

# The least gain on `simulated`, the longest delay in seconds, and the least multiple of real time.
TARGETS = {"mobile-plus": (11, 0.21, 20), "mobile-live": (10, 0.13, 20), "mobile-instant": (12.5, 0.009, 20)}
CONVERSING = {"mobile-plus": 14, "mobile-live": 8, "mobile-instant": 8}  # the least gain on `talk`
MOST_SWAPPED = 6  # seconds in ten minutes: one in a hundred
SEATS = (-40, 35), (10, 60), (-70, -15), (20, -20)  # degrees


def best_gain(talkers, mics, mix, images, first, last=None):
    orders = ((talkers, mics), (talkers[:, ::-1], mics[::-1]))
    return max(gain_between(y, mix, images, first, last, m) for y, m in orders)


def on_corpus(graph, folder, settling=3):
    """The mean gain after the first seconds, and how many times faster than real time it ran."""
    gains, busy, seconds = [], 0, 0
    for recording in (open_recording([scene]) for scene in sorted(folder.iterdir())):
        mix, images = recording.read(), np.array([image.read() for image in recording.images])
        began = time.process_time()
        talkers, mics = streamed(graph, mix, recording.rate)
        busy, seconds = busy + time.process_time() - began, seconds + len(mix) / recording.rate
        gains.append(best_gain(talkers, mics, mix, images, settling * recording.rate))
    return np.mean(gains), seconds / busy


def after_a_move(graph, files):
    """Over eight rooms and voices: the gain 4 to 8 s after a move of 30 degrees, less that with no move."""
    losses = []
    for seed in range(8):
        first, second, to = [(-40, 35, 65), (-40, 35, 5), (-70, 0, 30), (30, -50, -20)][seed % 4]
        dry, rt60 = speech(20, 8000, seed, files), (0.25, 0.4)[seed // 4]
        scenes = heard(dry, 8000, (first, second), rt60, (12, to)), heard(dry, 8000, (first, to), rt60)
        losses.append(
            -np.diff([best_gain(*streamed(graph, x, 8000), x, images, 128000) for x, images in scenes])
        )
    return np.mean(losses), np.min(losses)


def swapped_seconds(graph, files):
    """In each of six conversations of ten minutes: the seconds in which a talker is louder in the other's output."""
    wrong = []
    for seed in range(23, 29):
        mix, images, turns = conversation(600, 8000, seed, files, SEATS[seed % 4], (0.25, 0.4, 0.3)[seed % 3])
        talkers = streamed(graph, mix, 8000)[0]
        wrong.append(int(min(swaps(each, images, turns, 8000) for each in (talkers, talkers[:, ::-1]))))
    return wrong


def left_whole(graph, files):
    """Of twelve lone talkers, in how many one output has under a hundredth of the sound."""
    whole = 0
    for seed in range(12):
        dry = speech(20, 8000, 100 + seed, files) * [[1], [0]]
        mix, _ = heard(dry, 8000, ((-70, -40, 0, 35)[seed % 4], 35), (0.15, 0.25, 0.4)[seed // 4])
        energy = np.sum(streamed(graph, mix, 8000)[0] ** 2, axis=0)
        whole += energy.min() < 0.01 * energy.sum()
    return whole


def live(corpus, files, targets=TARGETS):
    print(
        "| Graph | Delay | `simulated` | `measured` | Real time at 16 kHz | Swapped seconds | After a move |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    met = True
    for name, (least, longest, slowest) in targets.items():
        graph = fb.load(name)
        delay = graph.stream(8000).delay / 8000
        (gain, _), (measured, speed) = (on_corpus(graph, corpus / each) for each in ("simulated", "measured"))
        wrong, (move, worst) = swapped_seconds(graph, files), after_a_move(graph, files)
        figures = f"{gain:.1f} | {measured:.1f} | {speed:.0f}× | {wrong} | {move:+.1f}, at worst {worst:+.1f}"
        print(f"| `{name}` | {1000 * delay:.0f} ms | {figures} |", flush=True)
        met &= (
            gain >= least
            and delay <= longest
            and speed >= slowest
            and max(wrong) <= MOST_SWAPPED
            and worst > -3
        )
    return met


def conversing(folder):
    """From 10 s on: the mean gain on `talk`, and that of the first output on the worse pair of `alone`."""
    met = True
    print("\n| Graph | `talk` | `alone` |\n|---|--:|--:|")
    for name, least in CONVERSING.items():
        graph, lone = fb.load(name), []
        for recording in (open_recording([scene]) for scene in (folder / "alone").glob("*pair*")):
            mix, images = recording.read(), np.array([recording.images[0].read()])
            talkers, _ = streamed(graph, mix, recording.rate)
            lone.append(gain_between(talkers, mix, images, 10 * recording.rate, None, (0,)))
        gain, _ = on_corpus(graph, folder / "talk", 10)
        print(f"| `{name}` | {gain:.1f} | {min(lone):.1f} |", flush=True)
        met &= gain >= least and min(lone) > -1
    return met


def long_file(minutes, files, scratch):
    """Seconds, peak MB, and the gain of ten seconds near the end beside that of the same as a clip."""
    with soundfile.SoundFile(scratch / "long.wav", "w", 48000, 2, "PCM_16") as file:
        mix, images = heard(speech(60, 48000, 0, files), 48000, (-40, 35))
        for _ in range(minutes):
            file.write(mix)
    began = time.perf_counter()
    script = "from flowbss.cli import main\ntry: main()\nfinally: print(open('/proc/self/status').read())"
    line = [sys.executable, "-c", script, "separate", scratch / "long.wav", "-o", scratch / "out", "--force"]
    status = subprocess.run(
        line, check=True, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    seconds, peak = time.perf_counter() - began, int(status.stdout.split("VmHWM:")[1].split()[0]) / 1000
    part = slice(-20 * 48000, -10 * 48000)
    talkers = np.transpose(
        [soundfile.read(scratch / f"out/source_{n}.wav", 480000, part.start)[0] for n in (1, 2)]
    )
    gains = [
        gain_between(y, mix[part], images[:, part], 0, None) for y in (talkers, fb.separate(mix[part], 48000))
    ]
    print(
        f"| {minutes} minutes | {seconds:.0f} s | {peak:.0f} MB | {gains[0]:.1f} | {gains[1]:.1f} |",
        flush=True,
    )
    return seconds / minutes, peak, gains[0] - gains[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("FLOWBSS_CORPUS"))
    parser.add_argument("--speech", type=Path)
    parser.add_argument("--conversations", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    options = parser.parse_args()
    files = options.speech and sorted(options.speech.iterdir())
    with one_thread():
        met = live(options.corpus, files)
        met &= not options.conversations or conversing(options.conversations)
        print(f"\n`mobile-live` leaves {left_whole(fb.load('mobile-live'), files)} of 12 lone talkers whole.")
    print("\n| 48 kHz stereo | Time | Peak memory | SDR gain | As a 10 s clip |\n|---|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        (short_pace, short_peak, _), (pace, peak, loss) = (
            long_file(n, files, Path(scratch)) for n in (6, options.minutes)
        )
    met &= peak < min(500, 1.2 * short_peak) and pace < 1.2 * short_pace and loss > -1
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
