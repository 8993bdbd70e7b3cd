"""Writes what a release stores into a new folder beside this file, named for its version. Never edit those files.

Run it with that release installed, and name its source: `python tests/released/make.py SOURCE`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from figures import label, measure

import flowbss as fb

COMMANDS = (
    "simulate mobile -o scenes/short --set seconds=3",
    "separate scenes/short -o separated --save-graph",
    "run mobile scenes/short -o run",
    "run mobile-fdica scenes/short -o arrays --set stft.size=64 --filters --save selector",
    "stream mobile-live scenes/short/mix.wav -o stream",
    "fit mobile --profile cortex-m4f --scenes scenes -o fitted.yaml --workers 1",
    "calibrate -o calibrated.yaml",
    "sweep mobile mobile-trace --scenes scenes -o study --workers 1",
    "simulate mobile -o longer/scene --set seconds=6",
    "fit mobile-live --stream --profile cortex-m7 --scenes longer -o fitted-live.yaml --workers 1",
    "simulate meeting -o talk --set seconds=20",
    "separate talk -o conversation --save-graph",
    "export mobile-live -o exported",
)
KEPT = (
    "separated/graph.yaml",
    "run/run.json",
    "arrays/filters.npz",
    "arrays/selector.npz",
    "stream/run.json",
    "fitted.yaml",
    "calibrated.yaml",
    "study/summary.json",
    "fitted-live.yaml",
    "conversation/graph.yaml",
    "conversation/run.json",
    "conversation/talkers.rttm",
    "exported/.export.json",
    "exported/main.c",
    "exported/Makefile",
)


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def copy_from_source(source):
    for path in source.glob("graphs/**/*.yaml"):
        copy(path, path.relative_to(source))
    page = (source / "docs/writing-a-node.md").read_text(encoding="utf-8")
    for text, name in re.findall(r"```\w+\n(# (\w+\.\w+)\n.*?)```", page, re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")


def run_commands():
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS:
            subprocess.run([sys.executable, "-m", "flowbss", *command.split()], cwd=scratch, check=True)
        for name in KEPT:
            copy(Path(scratch, name), Path(name))


def save_graphs():
    """A file that extends a bundled name follows later releases, so each is also kept standing alone."""
    for path in Path().glob("*.py"):
        fb.load_nodes(path)
    Path("saved").mkdir()
    for path in {*Path("graphs").glob("*.yaml"), *Path().glob("*.yaml")} - {Path("calibrated.yaml")}:
        fb.load(path).save(Path("saved", path.name))
    paths = [*sorted(Path("saved").iterdir()), *sorted(Path().glob("*/graph.yaml"))]
    figures = {label(path): measure(path) for path in paths}
    Path("figures.json").write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    source, folder = Path(sys.argv[1]).resolve(), Path(__file__).parent / version("flowbss")
    folder.mkdir()
    os.chdir(folder)
    copy_from_source(source)
    run_commands()
    save_graphs()
