"""How long users wait: every command and its Python call, on the clock and in peak memory.

python tests/benchmarks/speed.py [--speech LIBRISPEECH] [--seed N] [--only WORD...] [--folder DIR]

It needs Linux, an idle machine and a git checkout, whose release 0.2.0 is one of the peers. The tables for
docs/speed.md go to the standard output. The exit status is 1 if a target is missed.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir, nullcontext
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import matplotlib
import soundfile
from jobs import JOBS, write_inputs
from peers import ARRAY_YARDSTICK, PAIR_YARDSTICK, SCRIPT
from scoring import one_thread, timed

import flowbss as fb
from flowbss_nodes.activity.voices_network import SEGMENTATION

RELEASE = "85d9d8c"  # 0.2.0
PACKAGES = {"flowbss": "flowbss", "nodes": "flowbss_nodes", "graphs": "flowbss_graphs"}
ENOUGH = 4  # seconds. A job is not timed again once its runs add up to this
# A process inherits its parent's peak memory, so each job is started by this small one.
LAUNCHER = """
import os, subprocess, sys, time
until, began = sys.argv[1].encode(), time.perf_counter()
job = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE)
last = b""
for last in job.stdout:
    if until and last.startswith(until):
        job.kill()
        break
_, status, usage = os.wait4(job.pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024, last.decode())
sys.exit(not last.startswith(until) if until else status != 0)
"""
TWICE = """
import os, time, flowbss as fb
{call}
for name in os.listdir():
    if name.startswith("out"):
        os.rename(name, name + "-first")
began = time.perf_counter()
{call}
print(time.perf_counter() - began)
"""


class Wait(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process
    last_line: str


def once(arguments, environment=(), until=None):
    """A run of Python, as a user's: with no limit on its threads."""
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    own = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    with TemporaryFile("w+") as errors:
        launched = [sys.executable, "-S", "-c", LAUNCHER, until or "", sys.executable, *arguments]
        done = subprocess.run(launched, stdout=subprocess.PIPE, stderr=errors, env=own | dict(environment))
        if done.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()}")
    seconds, megabytes, *last = done.stdout.decode().split(maxsplit=2)
    return Wait(float(seconds), float(megabytes), "".join(last))


def best(arguments, environment=(), until=None):
    """The quickest of several runs, of which the first may have compiled kernels."""
    waits = []
    while sum(wait.seconds for wait in waits[1:]) < ENOUGH:
        waits.append(once(arguments, environment, until))
    return min(waits)


@cache
def ours(command):
    until = "Open" if command.startswith("studio") else None  # a server is timed until it gives its address
    return best(["-m", "flowbss", *command.split()], until=until)


@cache
def release():
    """The environment in which `flowbss` is the release."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, *PACKAGES], cwd=Path(__file__).parents[2], capture_output=True, check=True
    )
    shutil.rmtree("release", ignore_errors=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall("release", filter="data")
    for folder, package in PACKAGES.items():
        Path("release", folder).rename(Path("release", package))
    return {"PYTHONPATH": str(Path("release").resolve())}


@cache
def released(command):
    return best(["-m", "flowbss", *command.split()], release())


def script(file):
    arguments = ["-c", SCRIPT, file, "out.wav"]
    first = once(arguments)
    return first if first.seconds > ENOUGH else best(arguments)


def compiling(command, folders):
    """The seconds by which a first run is longer than a second. It runs from a copy that has no kernels."""
    with TemporaryDirectory() as scratch:
        for folder in folders:
            copy = Path(scratch, PACKAGES.get(folder.name, folder.name))
            shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("__pycache__"))
        subprocess.run([sys.executable, "-m", "compileall", "-q", scratch], check=True)  # as pip does
        fresh = dict.fromkeys(("PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR"), scratch)
        fresh |= {"MPLCONFIGDIR": matplotlib.get_cachedir(), SEGMENTATION.variable: str(SEGMENTATION.path())}
        first, second = (once(["-m", "flowbss", *command.split()], fresh).seconds for _ in range(2))
    return first - second


def first_run(command):
    now = [Path(find_spec(package).origin).parent for package in PACKAGES.values()]
    return compiling(command, now), compiling(command, Path(release()["PYTHONPATH"]).iterdir())


def warm(file, method, peer, talkers):
    """Processor seconds of ours and of a peer, in this process and on one thread."""
    sound, rate = soundfile.read(file, dtype="float32")
    with one_thread():
        method(sound, rate)
        return timed(method, sound, rate, runs=20)[1], timed(peer, sound, rate, talkers, runs=5)[1]


def against_release(label, command, time_share, memory_share):
    yield f"{label}, s", "0.2.0", time_share, lambda: (ours(command).seconds, released(command).seconds)
    yield (
        f"{label}, MB",
        "0.2.0",
        memory_share,
        lambda: (ours(command).megabytes, released(command).megabytes),
    )


def targets():
    """What is measured and its unit, its peer, the largest ratio wanted, and a function that gives both figures."""

    def separate(file, options=""):
        return ours(f"separate {file} -o out{options}").seconds

    peer = "The pyroomacoustics script"
    yield (
        "`separate` on 10 s of a pair, s",
        peer,
        0.9,
        lambda: (separate("pair.wav"), script("pair.wav").seconds),
    )
    yield (
        "With `--report`, s",
        "Without",
        2,
        lambda: (separate("pair.wav", " --report"), separate("pair.wav")),
    )
    # AuxIVA does the same work on any sound of one size.
    long_script = cache(lambda: script("talk-48k.wav").seconds)
    yield (
        "5 minutes of conversation at 48 kHz, s",
        peer,
        0.12,
        lambda: (separate("talk-48k.wav"), long_script()),
    )
    yield (
        "5 minutes of two at once at 48 kHz, s",
        peer,
        0.12,
        lambda: (separate("pair-48k.wav"), long_script()),
    )
    yield (
        "The conversation as m4a, s",
        "As WAV",
        1.3,
        lambda: (separate("talk-48k.m4a"), separate("talk-48k.wav")),
    )
    yield from against_release("90 s at 8 microphones", "separate talk-8.wav -o out", 1 / 2, 1 / 2)
    yield from against_release("30 s at 32 microphones", "separate three-32.wav -o out", 1 / 2, 1 / 2)
    yield from against_release("`demo dhma`", "demo dhma -o out", 1 / 3, 1 / 2)
    yield (
        "`stream mobile-instant`, s",
        "The sound's length",
        1 / 20,
        lambda: (ours("stream mobile-instant talk.wav -o out").seconds, soundfile.info("talk.wav").duration),
    )
    for label, file in (("three at once", "three-6.wav"), ("a conversation", "talk-8.wav")):
        command = f"separate {file} -o out"
        yield (
            f"Compiling in a first run on {label} at an array, s",
            "0.2.0",
            1 / 2,
            partial(first_run, command),
        )
    yield (
        "`mobile`, warm on one thread, s",
        "AuxIVA",
        1 / 18,
        lambda: warm("pair.wav", fb.load("mobile").run, PAIR_YARDSTICK, 2),
    )
    yield (
        "60 microphones, warm on one thread, s",
        "PCA and ILRMA",
        1 / 12,
        lambda: warm("twelve-60.wav", lambda *sound: fb.separate(*sound, 12), ARRAY_YARDSTICK, 12),
    )


def rounded(figure):
    return f"{figure:.0f}" if figure >= 100 else f"{figure:#.3g}"


def print_targets(chosen):
    """Gives the labels of those that are missed."""
    print("| Measured | Ours | Peer | Its figure | Ratio | Wanted |\n|---|--:|---|--:|--:|--:|")
    missed = []
    for label, peer, most, measure in targets():
        if chosen(label):
            (own, theirs), (label, unit) = measure(), label.rsplit(", ", 1)
            ratio = f"{own / theirs:#.2g}"
            if own / theirs > most:
                missed.append(label)
                ratio = f"**{ratio}**"
            print(
                f"| {label} | {rounded(own)} {unit} | {peer} | {rounded(theirs)} {unit} | {ratio} | {most:.2g} |",
                flush=True,
            )
    return missed


def print_jobs(chosen):
    print("| Command | Seconds | MB | In Python | MB | Again |\n|---|--:|--:|--:|--:|--:|")
    for job in JOBS:
        if chosen(job.command):
            command = ours(job.command)
            cells = f"{command.seconds:.2f} | {command.megabytes:.0f} |"
            if job.call:
                first = once(["-c", f"import flowbss as fb\n{job.call}"])
                again = float(once(["-c", TWICE.format(call=job.call)]).last_line)
                cells += f" {first.seconds:.2f} | {first.megabytes:.0f} | {again:.2f} |"
            else:
                cells += " | | |"
            name = " ".join(
                word for word in job.command.split() if word != "-o" and not word.startswith("out")
            )
            print(f"| `{name}` | {cells}", flush=True)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, help="A folder of speech. By default, the synthetic voices.")
    parser.add_argument("--seed", type=int, default=0, help="Draws the rooms and the talkers.")
    parser.add_argument("--only", nargs="+", default=[""], help="Only the rows that hold one of these words.")
    parser.add_argument("--folder", type=Path, help="Keep the inputs here, and use those that it has.")
    options = parser.parse_args(arguments)
    SEGMENTATION.path()  # or `separate` would be timed without listening
    speech = options.speech and str(options.speech.resolve())

    def chosen(label):
        return any(word in label for word in options.only)

    with nullcontext(options.folder) if options.folder else TemporaryDirectory() as folder:
        Path(folder).mkdir(exist_ok=True)
        with chdir(folder):
            if not Path("talk-48k.m4a").exists():  # the last to be written
                write_inputs(options.seed, speech)
            missed = print_targets(chosen)
            print()
            print_jobs(chosen)
    return f"Targets missed: {'; '.join(missed)}." if missed else 0


if __name__ == "__main__":
    sys.exit(main())
