"""Conversations: quality, count, who spoke when and speed, with nothing given.

python tests/benchmarks/conversations.py CORPUS [--sets talk ...] [--scenes N] [--minutes 60]

CORPUS has a folder of scene folders for each set. Everything runs warm and on one thread. The exit status is 1 if
a target is missed.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from peers import PAIR_YARDSTICK
from scoring import one_thread, score, timed

import flowbss as fb
from flowbss.audio import open_recording
from flowbss.scenes import load_scene, render_scene
from flowbss.signals.diarization import diarization_error

# (set, only scenes of this many talkers, whether that number is given): the least SDR gain
TARGETS = {
    ("talk", None, False): 17,
    ("crowd", None, False): 21,
    ("table", None, False): 22,
    ("office", None, False): 21,
    ("restless", None, False): 17,
    ("outdoors", None, False): 18,
    ("alone", None, False): 0,
    ("rooms", 2, False): 17.5,
    ("rooms", 3, False): 12,
    ("babble", None, False): -np.inf,
    ("babble", 3, True): 12,
}
MEETINGS = {
    "board": 20,
    "phone": 18,
    "long": 17,
    "lecture": 15,
    "street": 6,
}  # sets with real meetings' turns
TARGETS |= {(name, None, False): least for name, least in MEETINGS.items()}
LEAST_COUNTED, LEAST_SPEED, MOST_MEGABYTES = 0.9, 3, 500
LONGEST_FOR_PEER = 120  # seconds. It holds all frames at once, in gigabytes for a long file
MOST_ERROR, MOST_ERROR_IN_MEETINGS = 0.08, 0.13


def separate(mix, rate, talkers):
    result = fb.choose(mix, rate, talkers).run()
    return result, result.turns


def measure(recording, told):
    """One scene's figures. Those that it does not have are left out."""
    mix, images, rate = (
        recording.read(),
        np.array([image.read() for image in recording.images]),
        recording.rate,
    )
    (result, turns), seconds = timed(separate, mix, rate, len(images) if told else None, runs=1)
    row = {
        "gain": score(result.sources, result.reference_mics, mix, images)[0],
        "counted": result.sources.shape[1] == len(images),
        "doubted": bool(result.notes),
        "seconds": seconds,
    }
    if recording.turns:
        row["error"] = diarization_error(recording.turns, turns)["error"]
    if recording.channels == 2 and len(mix) <= LONGEST_FOR_PEER * rate:
        row["auxiva"] = timed(PAIR_YARDSTICK, mix, rate, 2, runs=1)[1]
    return row


def mean(rows, key):
    return np.mean([row[key] for row in rows if key in row] or np.nan)


def speed(rows):
    stereo = [row for row in rows if "auxiva" in row]
    return mean(stereo, "auxiva") / mean(stereo, "seconds")


def show(label, rows):
    cells = [
        label,
        f"{mean(rows, 'gain'):.1f}",
        f"{min(row['gain'] for row in rows):.1f}",
        f"{sum(row['counted'] for row in rows)} of {len(rows)}",
        f"{mean(rows, 'error'):.1%}",
        f"{speed(rows):.1f}",
    ]
    print("|", " | ".join("" if cell.startswith("nan") else cell for cell in cells), "|", flush=True)


def on_corpus(corpus, sets, most):
    """Print the table, and yield the targets that were missed."""
    print("| Set | SDR gain | Worst scene | Count right | Diarization error | Speed over AuxIVA |")
    print("|---|--:|--:|--:|--:|--:|")
    results = {}
    for (name, talkers, told), least in TARGETS.items():
        if name not in sets:
            continue
        scenes = (open_recording([mix.parent]) for mix in sorted((corpus / name).glob("*/mix.wav")))
        scenes = [scene for scene in scenes if talkers in (None, len(scene.images))][:most]
        label = f"`{name}`" + (f", told of {talkers}" if told else f", {talkers} talkers" if talkers else "")
        if not scenes:
            yield f"{label} has no scenes"
            continue
        try:
            separate(scenes[0].read(), scenes[0].rate, talkers if told else None)  # loads the kernels
            rows = results[label] = [measure(scene, told) for scene in scenes]
        except fb.FlowbssError as error:
            yield f"{label} was refused ({error.message})"
            continue
        show(label, rows)
        if round(mean(rows, "gain"), 1) < least:
            yield f"gain on {label}"
        if name == "alone" and mean(rows, "counted") < 1:
            yield "one output on `alone`"
        if name == "babble" and not all(row["counted"] or row["doubted"] for row in rows):
            yield "a right count or a doubt on `babble`"
    if talks := [row for rows in results.values() for row in rows if "error" in row]:
        show("All conversations", talks)
        if mean(talks, "counted") < LEAST_COUNTED:
            yield "count"
        if mean(talks, "error") > (MOST_ERROR_IN_MEETINGS if MEETINGS.keys() & sets else MOST_ERROR):
            yield "diarization error"
        if speed(talks) < LEAST_SPEED:
            yield "speed"


def long_file(minute, minutes, scratch):
    """Seconds a minute, peak MB, and whether everybody has one file of their own in every minute."""
    size = len(minute.mix)
    with soundfile.SoundFile(scratch / "long.wav", "w", minute.rate, 2, "PCM_16") as file:
        for _ in range(minutes):
            file.write(minute.mix)
    script = "from flowbss.cli import main\ntry: main()\nfinally: print(open('/proc/self/status').read())"
    line = [sys.executable, "-c", script, "separate", scratch / "long.wav", "-o", scratch / "out", "--force"]
    one_thread, began = os.environ | {"OMP_NUM_THREADS": "1"}, os.times()
    status = subprocess.run(line, check=True, capture_output=True, text=True, env=one_thread).stdout
    seconds = (
        os.times().children_user + os.times().children_system - began.children_user - began.children_system
    )
    peak, paths, homes = (
        int(status.split("VmHWM:")[1].split()[0]) / 1000,
        sorted(scratch.glob("out/source_*")),
        set(),
    )
    for start in range(0, minutes * size, size):
        talkers = np.array([soundfile.read(path, size, start, dtype="float32")[0] for path in paths])
        homes.add(tuple(abs(minute.images[:, :, 0] @ talkers.T).argmax(axis=1)))
    kept = len(homes) == 1 and len(set(*homes)) == len(paths) == len(minute.images)
    last = score(talkers.T, [0] * len(paths), minute.mix, minute.images)[0]
    cells = f"{seconds:.0f} s | {peak:.0f} MB | {len(paths)} | {'yes' if kept else 'no'} | {last:.1f}"
    print(f"| {minutes} minutes | {cells} |", flush=True)
    return seconds / minutes, peak, kept


def on_long_files(minutes):
    """A minute of the `meeting` scene, repeated, beside a tenth as much."""
    print(
        "\n| Four talkers, 48 kHz | Time | Peak memory | Files | Each in one file | SDR gain, last minute |"
    )
    print("|---|--:|--:|--:|---|--:|")
    minute = render_scene(load_scene("meeting", {"seconds": 60, "sample_rate": 48000}))
    with TemporaryDirectory() as scratch:
        (short_pace, _, _), (pace, peak, kept) = (
            long_file(minute, n, Path(scratch)) for n in (max(minutes // 10, 1), minutes)
        )
    if peak > MOST_MEGABYTES:
        yield "memory of a long file"
    if pace > 1.2 * short_pace:
        yield "time in proportion to length"
    if not kept:
        yield "each person in one file"


def main():
    names = list(dict.fromkeys(name for name, _, _ in TARGETS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="Leave it out for the long file alone.")
    parser.add_argument("--sets", nargs="+", choices=names, help="By default, all that the corpus has.")
    parser.add_argument("--scenes", type=int, metavar="N", help="Only the first N of each set.")
    parser.add_argument(
        "--minutes", type=int, help="Also separate a file this long. An hour takes 5 GB of disk."
    )
    options = parser.parse_args()
    if not (options.corpus or options.minutes):
        parser.error("name the corpus folder, or give --minutes")
    missed = []
    with one_thread():
        if options.corpus:
            sets = options.sets or [name for name in names if (options.corpus / name).is_dir()]
            if not sets:
                parser.error(f"{options.corpus} has none of the sets {', '.join(names)}")
            missed += on_corpus(options.corpus, sets, options.scenes)
        if options.minutes:
            missed += on_long_files(options.minutes)
    sys.exit(f"Targets missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
