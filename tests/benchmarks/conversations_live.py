"""`meeting-live` as it streams, beside `meeting` on the whole recording.

python tests/benchmarks/conversations_live.py SET...

Each SET is a folder of scene folders. Everything runs warm and on one thread. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scoring import heard, one_thread, score, timed

import flowbss as fb
from flowbss.audio import open_recording
from flowbss.signals.diarization import diarization_error

SETTLED = 20  # seconds, from which the sound is scored
HEARD = (
    1e-3  # of the loudest talker's energy: whoever has less after that has fallen silent, and is not scored
)
MOST_LOSS, LEAST_COUNTED = 2.5, 0.8
SCORED = ("talk", "crowd", "table")
MOST_ERROR = dict.fromkeys(SCORED, 0.14) | {"board": 0.2, "long": 0.2}


def streamed(mix, rate):
    stream = fb.load("meeting-live").stream(rate, mix.shape[1])
    return np.concatenate([stream.process(mix), stream.flush()])[stream.delay :], stream


def measure(folder):
    """The gains live and offline, whether the count is right, the diarization error and the speed over real time."""
    recording = open_recording([folder])
    (sound, stream), seconds = timed(streamed, recording.read(), recording.rate, runs=1)
    gains = [np.nan, np.nan]
    if folder.parent.name in SCORED:
        mix, rate, images = heard(folder)
        late, whole = slice(SETTLED * rate, None), fb.load("meeting").run(mix, rate)
        energies = (images[:, late] ** 2).sum(axis=(1, 2))
        truth = mix[late], images[energies > HEARD * energies.max(), late]
        for n, (y, mics) in enumerate(
            [(sound, stream.reference_mics), (whole.sources, whole.reference_mics)]
        ):
            used = y[late].any(axis=0)
            gains[n] = score(y[late][:, used], np.array(mics)[used], *truth)[0]
    counted = sound.any(axis=0).sum() == len({turn.talker for turn in recording.turns})
    error = diarization_error(recording.turns, stream.turns)["error"]
    return *gains, counted, error, len(sound) / recording.rate / seconds, recording.channels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    folders, missed, scored = parser.parse_args().sets, [], []
    print(
        "| Set | SDR gain | `meeting` | Count right | Diarization error | Times real time, by microphones |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    fb.load("meeting-live").stream(16000).warm_up()
    for folder in folders:
        with one_thread():
            rows = np.array([measure(mix.parent) for mix in sorted(folder.glob("*/mix.wav"))])
        (live, whole, _, error, _, _), mics = rows.mean(axis=0), rows[:, 5]
        speeds = ", ".join(f"{rows[mics == n, 4].mean():.0f} at {n:.0f}" for n in np.unique(mics))
        cells = f"{live:.1f} | {whole:.1f} | {rows[:, 2].sum():.0f} of {len(rows)} | {error:.1%} | {speeds}"
        print(f"| `{folder.name}` | {cells.replace('nan', '')} |", flush=True)
        if error > MOST_ERROR.get(folder.name, np.inf):
            missed.append(f"diarization error on {folder.name}")
        if folder.name in SCORED:
            scored += list(rows)
    if scored:
        live, whole, counted = np.mean(scored, axis=0)[:3]
        if whole - live > MOST_LOSS:
            missed.append("gain")
        if counted < LEAST_COUNTED:
            missed.append("count")
    sys.exit(f"Targets missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
