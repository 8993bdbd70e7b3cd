"""The graph that `separate` saves makes the same files under `run`, whichever it chose."""

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss.stream import long
from support.conversations import heard, speech
from support.mixtures import scene

RATE = 8000


def pausing(seconds):
    dry = speech(seconds, RATE, 0)
    dry[1, 5 * RATE : 9 * RATE] = 0
    return heard(dry, RATE, (-40, 35))[0]


def noisy():
    dry = speech(8, RATE, 0)
    dry[1] = 0.3 * np.random.default_rng(0).standard_normal(dry.shape[1])
    return heard(dry, RATE, (-40, 35))[0]


CASES = {
    "mobile-plus": (lambda: pausing(12), None),
    "mobile-plus, short": (lambda: pausing(2), 2),
    "mobile-plus, long": (lambda: pausing(21), 2),
    "meeting": (lambda: scene("meeting", sample_rate=RATE, seconds=18).mix, None),
    "meeting, long": (lambda: scene("meeting", sample_rate=RATE, seconds=21).mix, None),
    "mobile-plus, one in noise": (noisy, 1),
    "babble": (lambda: pausing(3), 3),
    "array-plus": (lambda: scene("circle", sample_rate=RATE, seconds=3).mix, None),
    "array-short": (lambda: scene("circle", sample_rate=RATE, seconds=1.5).mix, 3),
}


@pytest.mark.parametrize("case", CASES)
def test_the_saved_graph_replays(case, tmp_path, monkeypatch):
    monkeypatch.setattr(long, "LONGEST_CLIP", 20)
    monkeypatch.setattr(long, "BLOCK_VALUES", 300_000 if "long" in case else long.BLOCK_VALUES)
    (make, talkers), path = CASES[case], tmp_path / "mix.wav"
    soundfile.write(path, make(), RATE, "FLOAT")
    result = fb.separate_files([path], tmp_path / "first", talkers, extras=fb.Extras(graph=True))
    assert result.job.pipeline.name == case.partition(",")[0] and bool(result.long) == ("long" in case)
    fb.load(tmp_path / "first" / "graph.yaml").run_files(path, tmp_path / "replayed")
    fb.load("separate", {"input.sources": talkers}).run_files(path, tmp_path / "run")
    names = [file.name for file in (tmp_path / "first").iterdir() if file.suffix in (".wav", ".rttm")]
    assert len(names) >= (3 if talkers == 1 else 4)
    for folder in ("replayed", "run"):
        for name in names:
            assert (tmp_path / folder / name).read_bytes() == (tmp_path / "first" / name).read_bytes(), name


def test_settings_reach_separate_itself_or_the_graph_that_it_chose():
    choice = fb.choose(pausing(4), RATE, set={"pair.ica.iterations": 3, "selector.bins": 20, "mute.hold": 2})
    nodes = choice.graph.nodes
    assert (nodes["ica"].iterations, nodes["selector"].bins, nodes["mute"].hold) == (3, 20, 2)
    assert choice.run()["selector"].sizes()["bins"] == 20
    assert fb.choose(pausing(4), RATE, set={"separated.pick": "babble"}).graph.name == "babble"
    assert choice.graph.stream(RATE).talkers == 2


def test_a_chosen_graphs_node_may_be_called_like_a_choice_of_separate():
    choice = fb.choose(pausing(3), RATE, 3, set={"talkers.sharpness": 2})
    assert choice.graph.name == "babble" and choice.graph.nodes["talkers"].sharpness == 2
