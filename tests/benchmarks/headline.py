"""The README's table: `separate` beside other libraries, each at its best of a grid, on scenes that anyone can build.

python tests/benchmarks/headline.py LIBRISPEECH [--plot docs/quality.svg]

LIBRISPEECH is any folder of LibriSpeech, flat or with its subfolders. The tables for README.md and docs/results.md
go to the standard output, and each setting's mean to the standard error. Everything runs on one thread.
"""

import argparse
import re
import sys
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import peers
import soundfile
from drawn import draw_turns
from peers import NAMES, Peer
from scoring import measure, one_thread, score, timed

import flowbss as fb
from flowbss.scenes import Scene, simulate
from flowbss.scenes.speech import SUFFIXES
from flowbss.views import plotting

SEED = 270102  # Kept for these scenes. Whoever tunes a method on them must replace it.
OURS = "`separate`"
UTTERANCE = re.compile(r"(\d+)-\d+-\d+$")  # LibriSpeech's reader, chapter and number
ROOMS = (4.5, 4.2, 2.5), (7.5, 6.5, 3.2)  # the least and largest size, in metres
DISTANCES = 0.8, 1.5  # metres
LEVEL = 2  # dB, at most, from a talker to the nominal level
SWAY = 0.05  # metres from the seat to the head, in a conversation
OVERLAP = 0.1, 0.3  # of the time in which anybody speaks, two or more do in real meetings
LEAST_SAID = 2  # seconds for which each person in a meeting speaks


def grid(method, iterations, milliseconds, bases=(None,), windows=("root Hann",)):
    return [Peer(method, iterations, *each) for each in product(milliseconds, windows, bases)]


@dataclass(frozen=True)
class Set:
    """A row of the table. `scenes` has each scene's talkers and RT60, and `grids` each peer's settings."""

    title: str
    array: str
    rate: int
    seconds: float
    noise: tuple[tuple[float, str], ...]  # SNR and kind, taken in turn
    scenes: list[tuple[int, float]]
    grids: list[list[Peer]]
    conversation: bool = False


SETS = [
    Set(
        "A meeting of 3 or 4 at 2 microphones",
        "phone",
        rate=16000,
        seconds=30,
        noise=((20, "diffuse"), (25, "diffuse")),
        scenes=[(3, 0.3), (4, 0.6), (3, 0.45), (4, 0.3), (3, 0.6), (4, 0.45)],
        grids=[
            grid(peers.pra_fastmnmf2, 50, (384,), (2,)),
            grid(peers.ssspy_cacgmm, 20, (256, 512)),
        ],
        conversation=True,
    ),
    Set(
        "A meeting of 3 or 4 at 4 microphones",
        "square",
        rate=16000,
        seconds=30,
        noise=((20, "diffuse"), (25, "diffuse")),
        scenes=[(4, 0.5), (3, 0.3), (4, 0.6), (4, 0.4)],
        grids=[
            grid(peers.pra_ilrma, 30, (256,), (2,)),
            grid(peers.ssspy_ilrma, 30, (256, 384), (2,)),
            grid(peers.ssspy_cacgmm, 20, (256,)),
        ],
        conversation=True,
    ),
    Set(
        "2 at once at 2 microphones, in dry to reverberant rooms",
        "phone",
        rate=8000,
        seconds=10,
        noise=((40, "white"),),
        scenes=[(2, rt60) for rt60 in (0, 0.2, 0.4, 0.6) * 2],
        grids=[
            grid(peers.pra_auxiva, 20, (256, 384, 512), windows=peers.WINDOWS),
            grid(peers.pra_ilrma, 30, (256, 384, 512), (2,)),
            grid(peers.pra_fastmnmf2, 50, (256, 384), (2, 4)),
            grid(peers.ssspy_ilrma, 30, (192, 256, 384), (2, 4)),
            grid(peers.ssspy_fdica, 10, (256, 384, 512), windows=peers.WINDOWS),
        ],
    ),
    Set(
        "2 at once at 2 microphones, in noise",
        "phone",
        rate=8000,
        seconds=10,
        noise=((10, "white"), (10, "diffuse")),
        scenes=[(2, rt60) for rt60 in (0.2, 0.2, 0.4, 0.4)],
        grids=[
            grid(peers.pra_auxiva, 20, (256, 384, 512)),
            grid(peers.pra_ilrma, 30, (256, 384, 512), (2,)),
            grid(peers.pra_fastmnmf2, 50, (256, 384), (2,)),
            grid(peers.ssspy_ilrma, 30, (256, 384), (2, 4)),
            grid(peers.ssspy_fdica, 10, (256, 384, 512)),
            grid(peers.ssspy_cacgmm, 20, (256, 384)),
        ],
    ),
    Set(
        "3 or 4 at once at 6 microphones",
        "circle",
        rate=16000,
        seconds=5,
        noise=((40, "white"),),
        scenes=[(3, 0.2), (4, 0.3), (3, 0.4)],
        grids=[
            grid(peers.pra_auxiva, 20, (64, 128)),
            grid(peers.pra_ilrma, 50, (64, 128, 256), (2,)),
            grid(peers.pra_fastmnmf2, 50, (128,), (2,)),
            grid(peers.ssspy_ilrma, 30, (64, 128, 256), (2,)),
            grid(peers.ssspy_fdica, 10, (64, 128, 256)),
        ],
    ),
    Set(
        "12 at once at 60 microphones",
        "dhma",
        rate=16000,
        seconds=4,
        noise=((50, "white"),),
        scenes=[(12, 0.15), (12, 0.2)],
        # ssspy's FDICA and cACGMM try every order of the talkers in each bin, which twelve rule out.
        grids=[grid(peers.pra_ilrma, 50, (50, 100), (2,))],
    ),
]


@dataclass(frozen=True)
class Figures:
    """One method on one set: the SDR gain of each scene, and the mean processor time."""

    method: str
    setting: str
    gains: np.ndarray
    seconds: float
    counted: str = ""  # in how many scenes the number of talkers was found


def readers(folder):
    """Each reader's files, in order of the readers. A file not named as in LibriSpeech is a reader of its own."""
    found = defaultdict(list)
    for path in sorted(folder.rglob("*"), key=lambda path: path.name):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            match = UTTERANCE.search(path.stem)
            found[match[1] if match else path.stem].append(path)
    return [found[reader] for reader in sorted(found)]


def join(files, seconds, path):
    """Write as many of a reader's files, end to end, as it takes to fill `seconds`."""
    parts = []
    for file in files:
        audio, rate = soundfile.read(file)
        parts.append(audio)
        if sum(map(len, parts)) >= seconds * rate:
            break
    soundfile.write(path, np.concatenate(parts), rate, "FLOAT")
    return str(path)


def overlap(turns):
    """The share of the speaking time in which two or more speak."""
    clock = np.arange(0, max(end for *_, end in turns), 0.01)
    speaking = sum((start <= clock) & (clock < end) for _, start, end in turns)
    return (speaking > 1).sum() / (speaking > 0).sum()


def meeting(rng, talkers, seconds, least, most):
    """Each talker's turns, drawn again until they overlap for a share in this range and all have a say."""
    while True:
        turns = draw_turns(rng, talkers, seconds)
        own = [[(start, end) for who, start, end in turns if who == talker] for talker in range(talkers)]
        said = min(sum(end - start for start, end in spans) for spans in own)
        if least <= overlap(turns) <= most and said >= LEAST_SAID:
            return own


def draw(kind, number, voices, seed, scratch):
    """A set's scene, with a different reader for each talker."""
    rng = np.random.default_rng([*seed, number])
    (count, rt60), (snr, noise) = kind.scenes[number], kind.noise[number % len(kind.noise)]
    # Each talker has a sector, and sits in its middle half. A pair cannot tell front from back.
    start, span = (-90, 180) if kind.array == "phone" else (rng.uniform(-360, 0), 360)
    directions = start + span * (np.arange(count) + rng.uniform(0.25, 0.75, count)) / count
    room = {"size": rng.uniform(*ROOMS).tolist(), "rt60": rt60}
    talkers = [
        {
            "direction": direction,
            "distance": rng.uniform(*DISTANCES),
            "level": rng.uniform(-LEVEL, LEVEL),
            "sway": SWAY * kind.conversation,
        }
        for direction in directions
    ]
    if kind.conversation:
        shares = np.linspace(*OVERLAP, len(kind.scenes) + 1)[number : number + 2]  # the scenes span the range
        for talker, turns in zip(talkers, meeting(rng, count, kind.seconds, *shares), strict=True):
            talker["turns"] = turns
    scene_seed = int(rng.integers(1 << 30))
    for talker, reader in zip(talkers, rng.choice(len(voices), count, replace=False), strict=True):
        talker["voice"] = join(voices[reader], kind.seconds, scratch / f"{reader}.wav")
    return Scene(
        version=1,
        array=kind.array,
        room=room,
        sample_rate=kind.rate,
        seconds=kind.seconds,
        talkers=talkers,
        noise={"snr": snr, "kind": noise},
        gain_mismatch=1,
        seed=scene_seed,
    )


def build(kind, voices, seed):
    """Each scene's mixture, rate and images."""
    for number in range(len(kind.scenes)):
        with TemporaryDirectory() as scratch:
            made = simulate(draw(kind, number, voices, seed, Path(scratch)), Path(scratch, "scene"))
        if kind.conversation:
            print(f"Scene {number + 1} overlaps for {overlap(made.turns):.0%}", file=sys.stderr)
        yield made.mix, made.rate, made.images


def ours(scenes):
    """`separate`, which is not told the number of talkers."""
    gains, times, spare = [], [], []
    for mix, rate, images in scenes:
        fb.separate(mix, rate)  # loads the kernels, some of which few scenes need
        sources, seconds = timed(fb.separate, mix, rate, runs=1)
        gains.append(score(sources, [0] * sources.shape[1], mix, images)[0])
        times.append(seconds)
        spare.append(sources.shape[1] - len(images))
    wrong = ", ".join(f"{each:+}" for each in spare if each)
    right = f"{spare.count(0)} of {len(spare)}"
    setting = f"Count right in {right}" + (f" (off by {wrong})" if wrong else "")
    return Figures(OURS, setting, np.array(gains), np.mean(times), right)


def theirs(peer, scenes):
    """A peer at one setting, told the number of talkers. Where it breaks down, it gains nothing in no time."""
    rows = []
    for scene in scenes:
        try:
            rows.append(measure(peer, *scene, runs=1))
        except np.linalg.LinAlgError as error:
            print(f"{NAMES[peer.method]} ({peer}) broke down: {error}", file=sys.stderr)
            rows.append((0, 0, 0))
    gains, _, times = np.transpose(rows)
    print(f"{NAMES[peer.method]} ({peer}): {gains.mean():.1f} dB", file=sys.stderr, flush=True)
    return Figures(NAMES[peer.method], str(peer), gains, times.mean())


def best(rows):
    return max(rows, key=lambda row: row.gains.mean())


def run(sets, voices):
    """For each set's title: our figures, then each peer's at its best setting."""
    results = {}
    for number, kind in enumerate(sets):
        print(kind.title, file=sys.stderr)
        scenes = list(build(kind, voices, (SEED, number)))
        with one_thread():
            others = [best(theirs(peer, scenes) for peer in settings) for settings in kind.grids]
            results[kind.title] = [ours(scenes), *others]
    return results


def table(heads, alignments, rows):
    lines = ["| " + " | ".join(row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|" + "|".join(alignments.split()) + "|", *lines[1:]])


def short_table(results):
    rows = [
        (
            title,
            f"{own.gains.mean():.1f} dB",
            own.counted,
            f"{best(others).gains.mean():.1f} dB",
            best(others).method,
        )
        for title, (own, *others) in results.items()
    ]
    return table(("Scenes", OURS, "Count right", "Best peer", "Which"), "--- --: --: --: ---", rows)


def full_table(results):
    rows = [
        (
            title if row is own else "",
            row.method,
            row.setting,
            f"{row.gains.mean():.1f}",
            f"{row.gains.min():.1f}",
            "" if row is own else f"{(row.gains > own.gains).sum()} of {len(row.gains)}",
            f"{1e3 * row.seconds:.0f}",
        )
        for title, (own, *others) in results.items()
        for row in (own, *others)
    ]
    heads = "Scenes", "Method", "Setting", "SDR gain", "Worst scene", "Beats ours in", "Time, ms"
    return table(heads, "--- --- --- --: --: --: --:", rows)


def grid_table(sets):
    """Each peer's iterations, and the values whose every combination it tries."""

    def cell(settings):
        def values(name):
            return ", ".join(dict.fromkeys(str(getattr(peer, name)) for peer in settings))

        bases = f"; {values('bases')} bases" if settings[0].bases else ""
        shapes = "; both windows" if len({peer.window for peer in settings}) > 1 else ""
        return f"{values('iterations')} × {values('milliseconds')} ms{bases}{shapes}"

    cells = [{settings[0].method: cell(settings) for settings in kind.grids} for kind in sets]
    rows = [(name, *(each.get(method, "") for each in cells)) for method, name in NAMES.items()]
    heads = "Peer", *(kind.title for kind in sets)
    return table(heads, "--- " * len(heads), [row for row in rows if any(row[1:])])


def plot(results, path):
    """A panel for each set."""
    figure = plotting.new_figure(9, 6.2)
    panels = figure.subplots(2, (len(results) + 1) // 2, sharex=True, sharey=True, squeeze=False).ravel()
    methods = list(dict.fromkeys(row.method for rows in results.values() for row in rows))
    marks = {}
    for axes, (title, rows) in zip(panels, results.items(), strict=False):
        for row in rows:
            index = methods.index(row.method)
            style = {"marker": "*os^vDP"[index], "markersize": 14 if row.method == OURS else 7}
            colour = (*plotting.COLOURS[:-1], "black")[index]  # the last is too pale for a small mark
            (marks[row.method],) = axes.plot(row.seconds, row.gains.mean(), ls="", color=colour, **style)
        axes.set_title(textwrap.fill(title, 30), fontsize=10)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(labelbottom=True)
        axes.grid(color=plotting.GREY, linewidth=0.4)
    for axes in panels:
        axes.margins(0.1)  # shared axes follow the margins of any one of them
    for axes in panels[len(results) :]:
        axes.set_axis_off()
    labels = ["flowbss separate" if method == OURS else method for method in marks]
    figure.legend(marks.values(), labels, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("Processor time for a scene, s", fontsize=10)
    figure.supylabel("Mean SDR gain, dB", fontsize=10)
    plotting.save(figure, path)


def main(arguments=None, sets=SETS):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("librispeech", type=Path)
    parser.add_argument("--plot", type=Path, help="Draw quality against time, as .svg, .png or .pdf.")
    options = parser.parse_args(arguments)
    voices, needed = readers(options.librispeech), max(count for kind in sets for count, _ in kind.scenes)
    if len(voices) < needed:
        parser.error(f"{needed} readers are needed, but {options.librispeech} has {len(voices)}")
    if options.plot and options.plot.suffix.lower().removeprefix(".") not in plotting.METADATA:
        parser.error("end the plot's name in .svg, .png or .pdf")
    results = run(sets, voices)
    print(short_table(results), full_table(results), grid_table(sets), sep="\n\n")
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
