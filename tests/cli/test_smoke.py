"""A short pass over every library that flowbss needs. CI repeats it on the newest Python and the lowest bounds."""

import csv
import json
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import requires
from pathlib import Path

import numpy as np
import pytest
import soundfile
from packaging.requirements import Requirement

from flowbss.audio import open_recording
from flowbss.cli import COMMANDS

RATE = 16000
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not on the PATH")


@pytest.fixture
def tones(tmp_path):
    """A different pitch in each channel of tones.wav."""
    sound = 0.3 * np.sin(2 * np.pi * np.outer(np.arange(RATE), [440, 700]) / RATE)
    soundfile.write(tmp_path / "tones.wav", sound, RATE)
    return sound


def ffmpeg(line):
    return subprocess.run(["ffmpeg", "-v", "error", *line.split()], capture_output=True, check=True).stdout


def test_every_dependency_imports():
    modules = {"ruamel.yaml.clib": "_ruamel_yaml"}  # where it is not the distribution's name
    for needed in map(Requirement, requires("flowbss")):
        assert needed.marker or import_module(modules.get(needed.name, needed.name))


def test_commands_answer(flowbss):
    for command in COMMANDS:
        assert "Usage" in flowbss(f"{command} --help")
    assert "is valid" in flowbss("validate mobile")
    assert "stft" in flowbss("cost mobile --profile c55x --model published --set selector.bins=32")
    assert json.loads(flowbss("cost mobile --json"))["nodes"]
    assert "mobile" in flowbss("list")
    assert "stft" in flowbss("explain stft")
    assert "properties" in json.loads(flowbss("schema"))
    assert "Did you mean mobile" in flowbss("cost mobil", refused=True)


def test_the_demo_separates_and_reports(flowbss):
    flowbss("demo -o demo")
    mix, first = (soundfile.read(f"demo/{name}.wav")[0] for name in ("mix", "source_1"))
    assert len(first) == len(mix)
    assert json.loads(Path("demo/run.json").read_bytes())["metrics"]["sdr"]["gain"] > 6
    assert b"<math" in Path("demo/report.html").read_bytes()


def test_pictures_are_drawn(flowbss):
    flowbss("render mobile -o graph.svg")
    flowbss("chart mobile -o shares.png")
    assert b"stft" in Path("graph.svg").read_bytes()
    assert Path("shares.png").read_bytes().startswith(b"\x89PNG")


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["m4a", "mp3"])
def test_lossy_files_are_read(flowbss, tones, suffix):
    ffmpeg(f"-i tones.wav -b:a 96k tones.{suffix}")
    recording = open_recording([Path(f"tones.{suffix}")])
    assert recording.rate == RATE
    assert np.std(recording.read()[:RATE] - tones) < 0.1 * np.std(tones)


@needs_ffmpeg
def test_a_wav_from_a_pipe_is_read(flowbss, tones):
    piped = ffmpeg("-i tones.wav -f wav -")  # its header gives no length
    Path("piped.wav").write_bytes(piped)
    np.testing.assert_allclose(open_recording([Path("piped.wav")]).read(), tones, atol=1e-4)
    command = [sys.executable, "-m", "flowbss", "stream", "mobile", "-"]
    Path("out.wav").write_bytes(
        subprocess.run(command, input=piped, stdout=subprocess.PIPE, check=True).stdout
    )
    assert soundfile.read("out.wav")[0].shape == tones.shape


def test_a_study_runs_on_a_cluster(flowbss):
    distributed = pytest.importorskip("distributed")
    flowbss("simulate mobile -o scenes/first --set seconds=3")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        flowbss(
            f"sweep mobile --scenes scenes --vary selector.bins=32,64 -o out --scheduler {cluster.scheduler_address}"
        )
    with Path("out/results.csv").open(encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) == 2
