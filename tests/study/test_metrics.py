"""Users' own measures in a study, STOI, and the audio of each case."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import pystoi
import pytest
import soundfile

import flowbss as fb
from flowbss import registry
from flowbss.documents import Document
from flowbss.study.design import make_study
from flowbss.study.running import remaining
from support.models import masker
from support.studies import command

STUDY = {"graphs": ["mobile"], "vary": {"selector.bins": [4, 64]}, "scenes": ["scene"]}
FILE = """from dataclasses import replace
import numpy as np
import flowbss as fb

@fb.metric(label="Error <b>", lower_is_better=True, penalty=1)
def error(reference, estimate, rate):
    return np.linalg.norm(estimate - reference) / np.linalg.norm(reference)

@fb.metric(unit="dB")
class Doubled(fb.Node):
    type = "metrics.doubled"
    on_device = False
    needs_images = True

    def run(self, scores: fb.Scores) -> fb.Scores:
        more = [each | {"doubled": 2 * each["sdr"]} for each in (scores.separated, scores.mixture)]
        return replace(scores, separated=more[0], mixture=more[1])

    def plan(self, scores):
        return scores

    def cost(self):
        return fb.Ops()
"""
DOUBLED = {"doubled": {"type": "metrics.doubled", "in": {"scores": "metrics"}}}


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_types", registry.registered())
    Path("mine.py").write_text(FILE)
    known = set(fb.METRICS)
    yield fb.simulate("mobile", "scene", {"seconds": 4})
    for name in set(fb.METRICS) - known:
        del fb.METRICS[name]


def left(**keys):
    return remaining(make_study(Document("study", {"version": 1} | STUDY | keys)), Path("out/cases"))


def test_stoi_is_that_of_the_kept_audio(scene):
    done = fb.sweep(STUDY | {"metrics": ["stoi"], "keep_audio": True}, "out", workers=1)
    row = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))[1]
    talkers, rate = soundfile.read(Path("out", row["audio"]))
    alone = fb.load("mobile", {"selector.bins": 64}).run_files("scene")
    scores = [
        [pystoi.stoi(image[:, mic], talkers[:, n], rate) for image in scene.images]
        for n, mic in enumerate(alone.reference_mics)
    ]
    assert float(row["stoi"]) == pytest.approx(max(np.trace(scores), np.trace(scores[::-1])) / 2, abs=0.002)
    assert done.table().header[1] == "STOI gain" and "dB" not in done.table().title
    Path("out", row["audio"]).unlink()
    assert [left(metrics=["stoi"], keep_audio=keep) for keep in (True, False)] == [1, 0]


def test_a_function_ranks_and_runs_again_when_what_it_holds_changes():
    def weighted(weight):
        def distortion(reference, estimate, rate):
            return weight * np.mean((estimate - reference) ** 2)

        return distortion

    done = fb.sweep(STUDY | {"metrics": [weighted(1)]}, "out", workers=2)
    gains = [entry["distortion_gain"] for entry in done.summary]
    assert [entry["best"] for entry in done.summary] == [gain == max(gains) for gain in gains]
    assert left(metrics=["distortion"]) == 0
    fb.metric(weighted(2))
    assert left(metrics=["distortion"]) == 2


@pytest.mark.parametrize("stream", [False, True])
def test_a_files_function_and_node_on_clips_and_streams(stream):
    fb.load_nodes("mine.py")
    keys = {"metrics": ["error", "doubled", "sdr"], "set": DOUBLED, "stream": stream, "profile": "c6678"}
    done = fb.sweep(STUDY | keys, "out", workers=1)
    gains = [entry["error_gain"] for entry in json.loads(Path("out/summary.json").read_text())["variants"]]
    assert [entry["best"] for entry in done.summary] == [gain == min(gains) for gain in gains]
    assert all(entry["doubled"] == pytest.approx(2 * entry["sdr"]) for entry in done.summary)
    assert "Error &lt;b&gt; gain" in Path("out/report.html").read_text()


@pytest.mark.slow
def test_on_the_command_line_an_edited_measure_runs_again():
    Path("mine.py").write_text(text := FILE.partition('@fb.metric(unit="dB")')[0])
    line = command("sweep mobile --scenes scene --nodes mine.py --metric error -o out --workers 2 --json")
    first = json.loads(subprocess.check_output(line))["variants"][0]["error"]
    Path("mine.py").write_text(text.replace("return ", "return 3 * "))
    assert json.loads(subprocess.check_output(line))["variants"][0]["error"] == pytest.approx(3 * first)


def test_a_model_that_was_trained_again_runs_again():
    keys = {"graphs": ["duet"], "vary": {}, "metrics": ["sdr"]}
    keys["set"] = {"stft.size": 128, "duet.type": "onnx.mask", "duet.model": str(masker("model.onnx"))}
    keys["set"]["duet.in.spectra"] = "stft"
    assert fb.sweep(STUDY | keys, "out", workers=1).summary[0]["failures"] == left(**keys) == 0
    masker("model.onnx", hidden=33)
    assert left(**keys) == 1


def test_faulty_measures():
    def load(reference, estimate, rate):
        return 1

    def silly(reference, estimate, rate):
        return np.nan

    fb.load_nodes("mine.py")
    for given, message in [
        (load, "column"),
        (lambda *_: 1, "<lambda>"),
        ("doubled", "no metrics.doubled node"),
    ]:
        with pytest.raises(fb.FlowbssError, match=message):
            fb.sweep(STUDY | {"metrics": [given]}, "out")
    assert "silly gave nan" in fb.sweep(STUDY | {"metrics": [silly]}, "out", workers=1).summary[0]["reason"]
