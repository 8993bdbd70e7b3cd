"""Real recordings of real people: the count and who spoke when, with nothing given, with and without the model.

python tests/benchmarks/real.py CLONES [--use tuned checked unseen] [--write DIR]

CLONES holds, at most three folders down, git clones of the GitHub repositories in recordings.yaml. Nothing is fetched.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import soundfile
from ruamel.yaml import YAML
from scoring import one_thread

import flowbss as fb
from flowbss.audio import open_recording
from flowbss.signals.diarization import diarization_error
from flowbss_nodes.activity.voices_network import SEGMENTATION

WORKERS = 2
USES = ("tuned", "checked", "unseen")
PAUSE = re.compile(
    r"\([-.\d]+\)"
)  # as the GAT convention writes one: (.), (--) or (1.2). Laughter counts as a turn.


class Clip(NamedTuple):
    name: str
    entry: dict
    mix: np.ndarray
    rate: int
    turns: list


class Outcome(NamedTuple):
    right: bool
    error: float | None
    cells: str


def git(clone, *arguments):
    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1"}
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, env=offline)


@cache
def find_clone(clones, repository, commit):
    name = repository.partition("/")[2]
    for pattern in (f"*{name}", f"*/*{name}", f"*{name}/*"):
        for clone in sorted(clones.glob(pattern)):
            if git(clone, "cat-file", "-e", commit).returncode == 0:
                return clone
    sys.exit(f"{clones} has no clone of {repository} with commit {commit[:7]}.")


def stored(clones, origin, path):
    """The bytes of a file, as of the origin's commit."""
    shown = git(
        find_clone(clones, origin["repository"], origin["commit"]), "show", f"{origin['commit']}:{path}"
    )
    if shown.returncode:
        sys.exit(f"The clone of {origin['repository']} lacks {path}.")
    return shown.stdout


def decode(content, suffix):
    """Sound (sample, channel) and its rate. Channels that are copies count as one."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"sound{suffix}")
        path.write_bytes(content)
        recording = open_recording([path])
        sound = recording.read()
    return (sound[:, :1] if np.all(sound == sound[:, :1]) else sound), recording.rate


def textgrid_spans(text):
    """(speaker, start, end) from Praat's long format, with a tier for each speaker."""
    for tier in text.split('name = "')[1:]:
        for start, end, words in re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "([^"]*)"', tier):
            if PAUSE.sub("", words).strip():
                yield tier.partition('"')[0], float(start), float(end)


def json_spans(text):
    """(speaker, start, end) from a list of words, or of utterances."""
    document = json.loads(text)
    for span in document["utterances"] if isinstance(document, dict) else document:
        yield span["speaker"], span["start"], span["end"]


def as_turns(spans, seconds):
    numbers = {}
    return [
        fb.Turn(numbers.setdefault(speaker, len(numbers)), start, min(end, seconds))
        for speaker, start, end in spans
        if start < min(end, seconds)
    ]


def build(clones, origin, name):
    entry = origin["recordings"][name]
    paths = [path.format(each) for path in entry["sound"] for each in entry.get("each", [None])]
    tracks, rates = zip(
        *(decode(stored(clones, origin, path), Path(path).suffix) for path in paths), strict=True
    )
    rate, samples = rates[0], min(map(len, tracks))
    if "seconds" in entry:
        samples = min(samples, entry["seconds"] * rate)
    turns = []
    if "turns" in entry:
        spans = json_spans if entry["turns"].endswith(".json") else textgrid_spans
        turns = as_turns(spans(stored(clones, origin, entry["turns"]).decode()), samples / rate)
    return Clip(name, entry, np.hstack([track[:samples] for track in tracks]), rate, turns)


def write(clip, out):
    folder = out / f"{clip.name}_talkers{clip.entry['talkers']}"
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / "mix.wav", clip.mix, clip.rate, "FLOAT")
    if clip.turns:
        lines = [
            f"SPEAKER {clip.name} 1 {start:.3f} {end - start:.3f} <NA> <NA> talker_{talker} <NA> <NA>\n"
            for talker, start, end in clip.turns
        ]
        (folder / "truth.rttm").write_text("".join(lines))


def measure(clip):
    try:
        choice = fb.choose(clip.mix, clip.rate)
        result = choice.run()
    except fb.FlowbssError:
        return Outcome(False, 1.0 if clip.turns else None, "0 | refused | ")
    files = result.sources.shape[1]
    right = files == clip.entry["talkers"]
    error = diarization_error(clip.turns, result.turns)["error"] if clip.turns else None
    cells = [
        str(files) if right else f"**{files}**",
        f"`{choice.graph.name}`",
        "" if error is None else f"{error:.0%}",
    ]
    return Outcome(right, error, " | ".join(cells))


def trial(clones, origin, name):
    """A row of the table, and the outcomes with and without the model."""
    clip = build(clones, origin, name)
    with one_thread():
        listened = measure(clip)
        with patch.dict(os.environ, {SEGMENTATION.variable: "none"}):
            unaided = measure(clip)
    samples, channels = clip.mix.shape
    facts = f"{clip.entry['source']} | {channels} | {samples / clip.rate:.0f} | {clip.entry['talkers']}"
    return f"| `{name}` | {facts} | {listened.cells} | {unaided.cells} |", listened, unaided


def summary(outcomes):
    errors = [outcome.error for outcome in outcomes if outcome.error is not None]
    return f"{sum(outcome.right for outcome in outcomes)} of {len(outcomes)} | | {np.mean(errors):.0%}"


def report(clones, groups):
    try:
        SEGMENTATION.path()  # or both halves of the table would be without it
    except fb.FlowbssError as error:
        sys.exit(str(error))
    print("| Recording | Source | Channels | Seconds | Talkers | Files | Graph | Error |", end=" ")
    print("Files, no model | Graph | Error |")
    print("|---|---|--:|--:|--:|--:|---|--:|--:|---|--:|")
    with ProcessPoolExecutor(WORKERS) as pool:
        trials = {use: [pool.submit(trial, clones, *each) for each in group] for use, group in groups.items()}
        for use, group in trials.items():
            rows, listened, unaided = zip(*(each.result() for each in group), strict=True)
            total = f"| **All {use}** | | | | | {summary(listened)} | {summary(unaided)} |"
            print(*rows, total, sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument(
        "--use", nargs="+", choices=USES, default=USES, help="Only recordings that were used so."
    )
    parser.add_argument("--write", type=Path, metavar="DIR", help="Write them as scene folders, and stop.")
    options = parser.parse_args()
    origins = YAML(typ="safe").load(Path(__file__).with_name("recordings.yaml"))
    groups = {use: [] for use in options.use}
    for origin in origins:
        for name, entry in origin["recordings"].items():
            if entry["use"] in groups:
                groups[entry["use"]].append((origin, name))
    if options.write:
        for origin, name in chain(*groups.values()):
            write(build(options.clones, origin, name), options.write)
    else:
        report(options.clones, groups)


if __name__ == "__main__":
    main()
