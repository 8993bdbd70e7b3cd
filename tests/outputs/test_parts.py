"""The files of a result: they sum to the microphone, for clips and long recordings."""

import json
import pickle
from functools import cache

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss import registry
from flowbss.audio import as_recording
from flowbss.stream import long
from support.conversations import heard, speech

RATE = 8000
MUTING = {
    "turns": {"type": "turns", "in": {"audio": "istft"}},
    "mute": {"type": "mute", "in": {"audio": "istft", "turns": "turns"}},
    "output": "mute",
}


@cache
def pausing():
    """The second talker is silent from 5 to 11 s."""
    dry = speech(14, RATE, 0)
    dry[1, 5 * RATE : 11 * RATE] = 0
    return heard(dry, RATE, (-40, 35))


@pytest.fixture(params=["clip", "long"])
def length(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(long, "LONGEST_CLIP", 10)
    return request.param


def files(folder):
    """(file, sample) or (file, sample, channel), with the background last."""
    return np.array(
        [soundfile.read(folder / f"{name}.wav")[0] for name in ("source_1", "source_2", "background")]
    )


def snr(made, true):
    return 10 * np.log10(np.sum(true**2) / np.sum((made - true) ** 2))


def test_a_pause_goes_to_the_background_and_nothing_is_lost(tmp_path, length):
    mix, graph = pausing()[0] + np.float32([0.01, -0.02]), fb.load("mobile-plus")
    recording, pause = as_recording(mix, RATE), slice(7 * RATE, 10 * RATE)
    plain, graph = graph.run(mix, RATE), graph.set(MUTING)
    result = graph.run(mix, RATE)
    assert bool(result.long) == (length == "long") and result.turns == plain.turns
    assert plain.sources[pause].any(axis=0).all() and result.sources[pause].any(axis=0).sum() == 1
    for talker, start, end in result.turns:
        span = np.s_[round(start * RATE) : round(end * RATE), talker]
        np.testing.assert_array_equal(result.sources[span], plain.sources[span])
    np.testing.assert_allclose(result.sources.sum(axis=1) + result.background, mix[:, 0], atol=1e-6)
    assert graph.run_into(tmp_path, recording).turns == result.turns
    pickle.loads(pickle.dumps(result)).save(tmp_path / "saved")
    for name in ("source_1.wav", "source_2.wav", "background.wav", "talkers.rttm"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "saved" / name).read_bytes()
    assert len((tmp_path / "talkers.rttm").read_text().splitlines()) == len(result.turns) > 2


def test_stereo_stays_stereo(tmp_path, length):
    (mix, images), graph = pausing(), fb.load("mobile-plus")
    result = graph.run(mix, RATE)
    graph.run_into(tmp_path, as_recording(mix, RATE), fb.Extras(all_mics=True))
    written = files(tmp_path)
    np.testing.assert_array_equal(written[:2], result.at_all_mics())
    np.testing.assert_array_equal(written[:2, :, 0], result.sources.T)
    np.testing.assert_allclose(written.sum(axis=0), mix, atol=1e-6)
    for talker in written[:2]:
        image = max(images, key=lambda image: snr(talker, image))
        assert snr(talker[:, 1], image[:, 1]) > max(snr(talker[:, 0], image[:, 0]) - 1.5, 8)


def test_integers_share_one_gain(tmp_path):
    mix = pausing()[0][: 3 * RATE]
    mix = 3 * mix / abs(mix).max()
    fb.load("mobile-plus").run(mix, RATE).save(tmp_path, bits=24, all_mics=True)
    gain = json.loads((tmp_path / "run.json").read_text())["gain"]
    assert gain < 0.6
    np.testing.assert_allclose(files(tmp_path).sum(axis=0), gain * mix, atol=2e-6)


def test_a_bypassed_stretch_is_not_in_the_background(length):
    mix, out = pausing()[0].copy(), slice(6 * RATE, 9 * RATE)
    mix[5 * RATE : 10 * RATE, 0] = 0
    result = fb.load("mobile-plus").run(mix, RATE)
    assert result.job.microphones.alone and snr(result.sources[out].sum(axis=1), mix[out, 1]) > 40
    assert result.background[out].std() < 1e-3 * mix[out, 1].std()
    assert snr(result.at_all_mics()[:, out, 1].sum(axis=0), mix[out, 1]) > 40


def test_a_graphs_own_turns_are_given_and_its_sound_is_left_alone(tmp_path, monkeypatch, length):
    monkeypatch.setattr(registry, "_types", fb.node_types())
    turns = (fb.Turn(1, 0.5, 1.0), fb.Turn(0, 2.0, 3.0))

    class Diary(fb.StateNode):
        type = "diary"

        def plan(self, spectra):
            return spectra

        def cost(self):
            return fb.Ops()

        def start(self):
            return []

        def fold(self, state, spectra: fb.Spectra) -> None:
            state.append(spectra.length)

        def learn(self, state) -> fb.Turns:
            return fb.Turns(turns)

    graph = fb.parse("""
version: 1
nodes:
  stft:  {type: stft, size: 256, in: {audio: input}}
  diary: {type: diary, in: {spectra: stft}}
  istft: {type: istft, in: {spectra: stft}}
output: istft
""")
    mix = pausing()[0]
    result = graph.run_into(tmp_path, as_recording(mix, RATE), fb.Extras(report=length == "long"))
    assert result.turns == list(turns)
    np.testing.assert_allclose(files(tmp_path)[:2].T, mix - mix.mean(axis=0), atol=1e-5)
    if result.long:
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert page.count("data-sound=") == 2 and "could not be drawn" not in page and result.pictures("stft")


def test_a_stream_writes_its_turns(tmp_path):
    mix = pausing()[0][: 4 * RATE]
    record = fb.stream_to_files(fb.load("mobile-plus").stream(RATE), [mix], tmp_path, name="a call.wav")
    lines = [line.split() for line in (tmp_path / "talkers.rttm").read_text().splitlines()]
    assert record["files"]["talkers.rttm"] and {line[1] for line in lines} == {"a_call"}
    assert {line[7] for line in lines} == {"source_1", "source_2"}
