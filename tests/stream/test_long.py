import json
import tracemalloc

import numpy as np
import pytest
import soundfile

import flowbss as fb
from support.conversations import conversation, gain_between, heard, speech, swaps
from support.mixtures import scene

RATE = 8000


def test_a_talker_who_moves_late_is_still_separated_in_the_same_output():
    mix, images = heard(speech(121.3, RATE, 0), RATE, (-40, 5), move=(65, 45))
    talkers = fb.separate(mix, RATE)
    assert talkers.shape == mix.shape
    for first, last in ((0, 10), (50, 60), (90, 100), (111, 122)):
        part = slice(first * RATE, last * RATE)
        short = gain_between(fb.separate(mix[part], RATE), mix[part], images[:, part], 0, None)
        assert gain_between(talkers, mix, images, part.start, part.stop) > short - 1


@pytest.mark.parametrize("name", ["mobile-plus", "mobile"])
def test_a_conversation_keeps_its_order_and_is_scored(name):
    mix, images, turns = conversation(200, RATE, 2)
    result = fb.load(name).run(mix, RATE, images)
    assert swaps(result.sources, images, turns, RATE) == 0
    assert result.metrics["sdr"]["gain"] > 6 and result.as_dict()["learning_passes"] > 15


def test_memory_does_not_grow_with_length(tmp_path):
    mix, peaks = heard(speech(60, RATE, 0), RATE, (-40, 35))[0], []
    fb.separate(mix[: 46 * RATE], RATE)  # loads the kernels
    for minutes in (3, 5):
        soundfile.write(tmp_path / "long.wav", np.tile(mix, (minutes, 1)), RATE)
        tracemalloc.start()
        fb.separate_files([tmp_path / "long.wav"], tmp_path / "out", force=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] and soundfile.info(tmp_path / "out/source_2.wav").frames == 300 * RATE


def test_a_lone_talker_gives_one_file(tmp_path):
    mix = heard(speech(50, RATE, 0) * np.float32([[1], [0]]), RATE, (-40, 35))[0]
    soundfile.write(tmp_path / "lone.wav", mix, RATE, "FLOAT")
    fb.separate_files([tmp_path / "lone.wav"], tmp_path / "out")
    assert json.loads((tmp_path / "out/run.json").read_text())["sources"] == ["source_1.wav"]
    assert not (tmp_path / "out/source_2.wav").exists()
    np.testing.assert_allclose(
        soundfile.read(tmp_path / "out/source_1.wav")[0], mix[:, 0] - mix[:, 0].mean(), atol=1e-5
    )


def test_an_arrays_talkers_are_counted_once_for_the_whole_recording(monkeypatch):
    monkeypatch.setattr("flowbss.stream.long.LONGEST_CLIP", 15)
    made = scene("circle", seconds=22, sample_rate=8000)
    result = fb.load("array-plus").run(made.mix, made.rate, made.images)
    assert result.long and result.sources.shape == (176000, 3) and result.metrics["sdr"]["gain"] > 12


def test_a_block_is_kept_only_for_a_report_and_found_again_for_a_late_one(tmp_path, monkeypatch):
    monkeypatch.setattr("flowbss.stream.long.LONGEST_CLIP", 1)
    monkeypatch.setattr("flowbss.stream.long.BLOCK", (2, 2))
    soundfile.write(tmp_path / "long.wav", scene(seconds=5).mix, RATE, "FLOAT")
    graph = fb.load("mobile")
    late, kept = (
        graph.run_files(tmp_path / "long.wav", tmp_path / "out"),
        graph.run_files(tmp_path / "long.wav"),
    )
    assert kept.long.showcase and not late.long.showcase
    np.testing.assert_array_equal(late._view.talkers, kept._view.talkers)


def test_every_node_is_costed_although_the_blocks_had_shorter_frames_than_the_whole_would(monkeypatch):
    monkeypatch.setattr("flowbss.stream.long.BLOCK_VALUES", 1)  # as for many microphones
    monkeypatch.setattr("flowbss.stream.long.BLOCK", (2, 4))
    made, graph = scene("circle", seconds=10, sample_rate=8000), fb.load("array-plus", {"input.sources": 3})
    result = graph.run(made.mix, made.rate)
    planned = graph.set({"input.sample_rate": made.rate}).cost()
    assert result["filler"].grid.size == 512  # the plan for all 10 s has 1024
    assert [node.id for node in result.cost.nodes] == list(graph.nodes)
    assert result.cost.operations == pytest.approx(planned.operations)


@pytest.mark.parametrize("graph", ["mobile-plus", pytest.param("meeting", marks=pytest.mark.slow)])
def test_the_same_bytes_come_out_on_any_number_of_cores(tmp_path, monkeypatch, graph):
    monkeypatch.setattr("flowbss.stream.long.LONGEST_CLIP", 1)
    monkeypatch.setattr("flowbss.stream.long.BLOCK", (2, 2))
    monkeypatch.setattr("flowbss.stream.long.BLOCK_VALUES", 1)
    soundfile.write(tmp_path / "long.flac", scene(seconds=11).mix / 8, RATE)
    records = []
    for count in (1, 4):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, count=count: range(count), raising=False)
        assert fb.load(graph).run_files(tmp_path / "long.flac", tmp_path / str(count)).long
        records.append(json.loads((tmp_path / str(count) / "run.json").read_text()))
        assert min(records[-1].pop("timings").values()) >= 0
    assert records[0] == records[1] and len(records[0]["files"]) > 2  # which holds their checksums
