"""`separate` with the network, without it, and when it cannot be had."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

import flowbss as fb
from support.mixtures import scene

LISTENING = {"outputs.voices": "meeting.voices"}


@pytest.fixture
def unavailable(monkeypatch, tmp_path):
    monkeypatch.delenv("FLOWBSS_MODEL")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))


def test_without_the_model_it_goes_on_and_says_so(unavailable):
    result = fb.load("separate", LISTENING).run(scene(seconds=3).mix, 8000)
    assert result["voices"].weight == 0 and result.reason.count("Chose") == 1
    assert sum("could not be had" in note for note in result.notes) == 1


@pytest.mark.model
def test_with_the_model_it_listens_and_does_not_read_the_file_for_its_cost(tmp_path):
    soundfile.write(tmp_path / "call.wav", scene(seconds=3).mix, 8000)
    script = f"""
import sys, soundfile, flowbss
result = flowbss.load("separate", {LISTENING}).run(*soundfile.read("call.wav"))
result.save("out")
assert result["voices"].weight == 1 and not {{"onnx", "huggingface_hub"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.model
def test_a_saved_graph_with_the_network_makes_the_same_files(flowbss):
    soundfile.write("call.wav", scene(seconds=3).mix, 8000)
    flowbss("separate call.wav -o a --save-graph")
    assert "voices.network" in Path("a/graph.yaml").read_text()
    flowbss("run a/graph.yaml call.wav -o b")
    assert Path("a/talkers.rttm").read_text() == Path("b/talkers.rttm").read_text() != ""
    for name in ("source_1.wav", "source_2.wav", "background.wav"):
        assert (soundfile.read(f"a/{name}")[0] == soundfile.read(f"b/{name}")[0]).all()


def test_a_folder_says_so_once(unavailable, caplog):
    (folder := Path(os.environ["HF_HUB_CACHE"]).with_name("calls")).mkdir()
    for name in "ab":
        soundfile.write(folder / f"{name}.wav", scene(seconds=3).mix, 8000)
    outcomes = list(fb.separate_folder(folder, folder / "out"))
    said = [*caplog.messages, *(note for each in outcomes for note in each.record["notes"])]
    assert len(outcomes) == 2 and sum("could not be had" in line for line in said) == 1


def test_a_wrong_file_is_refused_before_any_work(flowbss):
    Path("calls").mkdir()
    soundfile.write("calls/a.wav", scene(seconds=3).mix, 8000)
    for sound in ("calls", "calls/a.wav"):
        assert "is missing" in flowbss(f"separate {sound} -o out --model no.onnx", refused=True)
        assert "is not pyannote" in flowbss(f"separate {sound} -o out --model calls/a.wav", refused=True)
    assert not Path("out").exists()


def test_the_network_is_costed_without_its_file(unavailable, flowbss, monkeypatch):
    monkeypatch.setattr(fb.Pretrained, "fetch", lambda *_: pytest.fail("it looked for the model"))
    assert "\nnetwork " in flowbss("cost separate --set outputs.voices=meeting.voices")
    assert "is valid" in flowbss("validate separate")
