"""What reaches the user beside the sound: timecodes, turns, names, and all that is left when a page fails."""

import io
import json
import signal
import struct
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import flowbss as fb
from flowbss.audio import open_recording
from flowbss.cli import app
from flowbss.stream import long
from support.mixtures import scene

RATE, REFERENCE = 8000, 2**32 + 12345
IXML = b"<BWFXML><SCENE>A &amp; B</SCENE><SPEED><TIMECODE_RATE>25/1</TIMECODE_RATE></SPEED></BWFXML>"


def broadcast(path, sound, reference=REFERENCE, ixml=IXML):
    file = io.BytesIO()
    soundfile.write(file, sound, RATE, "PCM_16", format="WAV")
    bext = (
        b"sTAKE=4\r\nsTRK1=Boom\r\n".ljust(320, b"\0") + b"2024-02-2912:40:07" + struct.pack("<Q", reference)
    )
    body = b"WAVEbext" + struct.pack("<I", 602) + bext.ljust(602, b"\0") + file.getvalue()[12:]
    body += b"iXML" + struct.pack("<I", len(ixml)) + ixml + bytes(len(ixml) % 2)
    Path(path).write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)


def tags(path):
    with av.open(str(path)) as container:
        return dict(container.metadata)


def record(folder="out"):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("command", "longest_clip"),
    [
        ("run mobile a.wav", 45),
        ("run mobile a.wav --bits 24 --all-mics", 1),
        ("separate a.wav --bits 16", 45),
        ("stream mobile a.wav", 45),
    ],
)
def test_the_outputs_keep_the_timecode(flowbss, monkeypatch, command, longest_clip):
    monkeypatch.setattr(long, "LONGEST_CLIP", longest_clip)
    broadcast("a.wav", mix := scene(seconds=3).mix)
    flowbss(f"{command} -o out")
    assert record()["timecode"] == {
        "time_reference": REFERENCE,
        "seconds": REFERENCE / RATE,
        "date": "2024-02-29",
        "time": "12:40:07",
        "frame_rate": "25/1",
        "flag": None,
        "slate": {"scene": "A & B"},
    }
    for name in {"source_1.wav", *(path.name for path in Path("out").glob("*.wav"))}:
        found, path = tags(f"out/{name}"), Path("out", name)
        assert (found["time_reference"], found["date"]) == (str(REFERENCE), "2024-02-29")
        assert found["comment"].split() == ["sTAKE=4"]
        assert soundfile.info(path).frames == len(mix)
        assert open_recording([path]).timecodes[0].as_dict(RATE) == record()["timecode"]
        assert struct.unpack_from("<I", path.read_bytes(), 4)[0] == path.stat().st_size - 8


def test_mono_files_take_the_timecode_of_the_clock_that_they_are_put_on(flowbss):
    mix, late = scene(seconds=6).mix, 4000
    broadcast("1.wav", mix[:, 0], 1_000_000, ixml=b"<not xml")
    broadcast("2.wav", mix[late:, 1], 1_000_000 + late)
    flowbss("run mobile 1.wav 2.wav -o out")
    assert tags("out/source_1.wav")["time_reference"] == "1000000"
    flowbss("run mobile 1.wav 2.wav --mics 2,1 -o second")
    assert tags("second/source_1.wav")["time_reference"] == "1004000"
    soundfile.write("1.wav", mix[:, 0], RATE)
    flowbss("run mobile 1.wav 2.wav -o moved")
    assert int(tags("moved/source_1.wav")["time_reference"]) == pytest.approx(1_000_000, abs=2)


def test_a_pipe_keeps_its_timecode_and_all_its_sound(flowbss, monkeypatch):
    broadcast("a.wav", mix := scene(seconds=3).mix)
    data = bytearray(Path("a.wav").read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, 4 * RATE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    flowbss("stream mobile - -o out")
    assert tags("out/source_2.wav")["time_reference"] == str(REFERENCE)
    assert record()["input"]["samples"] == len(mix) and "declares 1.00 s" in record()["notes"][0]


def broken(*_):
    raise StopIteration


@pytest.mark.parametrize("command", ["run mobile a.wav --report", "separate a.wav --report --json", "demo"])
@pytest.mark.parametrize("part", ["flowbss.views.report.run_page", "flowbss.api.result.estimate"])
def test_a_page_that_fails_costs_no_sound(flowbss, monkeypatch, command, part):
    soundfile.write("a.wav", scene(seconds=3).mix, RATE)
    monkeypatch.setattr(part, broken)
    flowbss(f"{command} -o out", refused=True)
    assert set(record()["files"]) >= {"source_1.wav", "source_2.wav", "background.wav", "talkers.rttm"}
    assert soundfile.read("out/source_2.wav")[0].any() and not Path("out/report.html").exists()
    assert record()["failures"][-1].startswith("report.html could not be made")
    assert record()["failures"][-1] in record()["notes"]
    assert (record()["costs"] is None) == part.endswith("estimate")


@pytest.mark.parametrize(
    "command", ["run mobile a.wav --report --save ica", "separate calls --report --workers 1", "demo"]
)
def test_ctrl_c_during_the_page_keeps_the_sound_and_stops_the_rest(monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    Path("calls").mkdir()
    for name in ("a.wav", "calls/a.wav", "calls/b.wav"):
        soundfile.write(name, scene(seconds=3).mix, RATE)
    monkeypatch.setattr("flowbss.views.report.run_page", lambda *_: signal.raise_signal(signal.SIGINT))
    assert CliRunner().invoke(app, [*command.split(), "-o", "out"]).exit_code == 130
    (written,) = Path("out").rglob("run.json")
    kept = record(written.parent)
    assert set(kept["files"]) >= {"source_1.wav", "source_2.wav", "background.wav", "talkers.rttm"}
    assert soundfile.read(written.with_name("source_2.wav"))[0].any()
    assert kept["failures"][0].startswith("report.html could not be made: the run was interrupted")
    assert not [path for left in ("*.html", "*.npz", ".flowbss*") for path in Path("out").rglob(left)]
    assert Path("out/mix.wav").exists() == (command == "demo")


def test_a_batch_makes_a_failed_page_next_time_and_names_no_folder(flowbss, monkeypatch, tmp_path):
    monkeypatch.setattr("flowbss.views.run_view.RunView.pictures", lambda *_: [])  # they take seconds
    Path("calls").mkdir()
    soundfile.write("calls/a.wav", scene(seconds=3).mix, RATE)
    with Path("calls/a.wav").open("ab") as file:  # so that a note names the file
        file.write(b"\1\0" * 400)
    with monkeypatch.context() as patch:
        patch.setattr("flowbss.views.report.run_page", broken)
        printed = flowbss("separate calls --report --workers 1 -o out", refused=True)
    assert "could not be made" in printed and Path("out/a/source_2.wav").exists()
    flowbss("separate calls --report --workers 1 -o out")
    page = Path("out/a/report.html").read_text(encoding="utf-8")
    assert "<h1>a.wav</h1>" in page and "header of a.wav" in page and str(tmp_path) not in page
    assert record("out/a")["input"]["name"] == "a.wav"


@pytest.mark.parametrize("cut", [1, 100, 200])
def test_no_turn_outlasts_the_recording(cut):
    mix = scene(seconds=3).mix[: 2 * RATE + cut]
    result = fb.load("meeting").run(mix, RATE)
    (own,) = (value for value in result.trace.values.values() if isinstance(value, fb.Turns))
    assert max(turn.end for turn in own.turns) == max(turn.end for turn in result.turns) == len(mix) / RATE


def test_a_graph_of_frame_nodes_is_not_said_to_have_learned_nothing(tmp_path):
    (tmp_path / "online.yaml").write_text(
        "version: 1\ninput: {sample_rate: 8000, microphones: 2}\noutput: istft\nnodes:\n"
        "  stft: {type: stft, size: 32ms, in: {audio: input}}\n"
        "  istft: {type: istft, in: {spectra: stft}}\n"
    )
    stream = fb.load(tmp_path / "online.yaml").stream(RATE)
    assert np.any(stream.process(scene(seconds=3).mix)) and not stream.notes


def test_a_page_names_no_folder_of_the_recording_or_the_graph(flowbss, monkeypatch, tmp_path):
    monkeypatch.setattr("flowbss.views.run_view.RunView.pictures", lambda *_: [])  # they take seconds
    soundfile.write("a.wav", scene(seconds=3).mix, RATE)
    Path("mine.yaml").write_text("version: 1\nextends: mobile\n")
    flowbss(f"run {tmp_path}/mine.yaml {tmp_path}/a.wav --report -o out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<h1>a.wav</h1>" in page and "<b>mine</b>" in page and str(tmp_path) not in page
