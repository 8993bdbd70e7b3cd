"""Studies of live streams, and what a study says of oracles and lost talkers."""

from pathlib import Path

import numpy as np
import pytest

import flowbss as fb
from flowbss.documents import Document
from flowbss.stream.streamed import made_for_streams
from flowbss.study.design import make_study
from flowbss.study.running import remaining
from flowbss.views.scores import score_table
from support.outcomes import dictated

SAVED = Path(__file__).parents[1] / "released/0.2.0/saved"
ORACLE = {"graph": "mobile-fdica", "name": "ideal", "set": {"permuter.type": "permuter.oracle"}}


def study(**keys):
    return make_study(Document("study", {"version": 1, "scenes": ["mobile"]} | keys))


@pytest.mark.parametrize("name", ["mobile", "mobile-plus", "array-plus", "mobile-live", "mobile-instant"])
def test_a_graph_is_made_for_streams_however_it_is_stored(name):
    live = name in ("mobile-live", "mobile-instant")
    graphs = [fb.load(name), fb.load(SAVED / f"{name}.yaml"), fb.parse(fb.load(name).to_yaml())]
    assert [made_for_streams(each.pipeline) for each in graphs] == [live] * 3
    assert made_for_streams(fb.load(name, {"stream.preferred": not live}).pipeline) != live


def test_a_live_graph_is_costed_as_it_streams_at_the_scenes_rate():
    scenes = [{"scene": "mobile", "set": {"sample_rate": 16000}}]
    for stream in (None, False):
        made = study(
            graphs=["mobile-live", "mobile"], vary={"selector.bins": [32]}, scenes=scenes, stream=stream
        )
        for variant in made.variants:
            graph = fb.load(variant.graph, {"selector.bins": 32, "input.sample_rate": 16000})
            assert variant.cost_on(made.scenes[0]) == graph.cost("c55x", stream=stream is None).totals()


def test_a_stream_is_scored_on_what_it_gives_and_shares_no_case_with_a_clip(tmp_path):
    scene = fb.simulate("mobile", tmp_path / "scenes/one", set={"seconds": 4.5})
    keys = {"graphs": ["mobile-live"], "scenes": [str(tmp_path / "scenes")], "metrics": ["sir", "si_sdr"]}
    done = fb.sweep(keys, tmp_path / "out", workers=1)
    stream = fb.load("mobile-live").stream(8000)
    outputs = np.concatenate([stream.process(scene.mix), stream.flush()])[stream.delay + 3 * 8000 :].T
    scores = np.zeros((2, 2))
    for output, talker in np.ndindex(2, 2):
        truth, heard = scene.images[talker][3 * 8000 :, stream.reference_mics[output]], outputs[output]
        scores[output, talker] = 10 * np.log10(1 / (np.corrcoef(truth, heard)[0, 1] ** -2 - 1))
    [entry] = done.summary
    assert entry["si_sdr"] == pytest.approx(max(np.trace(scores), np.trace(scores[::-1])) / 2, abs=0.1)
    assert entry["sir"] is None and entry["stream"] and entry["best"]
    store = tmp_path / "out/cases"
    assert [remaining(study(**keys, stream=stream), store) for stream in (True, False)] == [0, 1]


@pytest.mark.parametrize("stream", [False, True])
def test_an_oracle_is_marked_and_never_wins(tmp_path, stream):
    done = dictated(tmp_path, [[5], [30]], graphs=["mobile", ORACLE], profile="c6678", stream=stream)
    assert [(e["oracle"], e["fits"], e["best"], e["pareto"]) for e in done.summary] == [
        (False, True, True, True),
        (True, True, False, False),
    ]
    assert done.table().rows[1][0] == ("ideal (oracle, as a clip)" if stream else "ideal (oracle)")


def test_what_cannot_stream_is_a_reference_and_alone_is_refused(tmp_path):
    done = dictated(tmp_path, [[5], [30]], graphs=["mobile-live", "meeting"], profile="c6678")
    assert [entry["best"] for entry in done.summary] == [True, False]
    assert done.table().rows[1][0] == "meeting (as a clip)"
    with pytest.raises(fb.FlowbssError, match="cannot run on a stream"):
        study(graphs=["meeting"], stream=True)


def test_a_lost_talker_counts_against_a_run_and_a_study(tmp_path):
    fb.simulate(
        "mobile",
        tmp_path / "scenes/one",
        set={"seconds": 2, "talkers": [{"direction": d} for d in (-50, 10, 60)]},
    )
    fixed = {"input.sources": 2}
    metrics = fb.load("mobile", fixed).run_files(tmp_path / "scenes/one").metrics
    for name, lost in (("sdr", -10), ("cepstral_distortion", 10)):
        gains = np.subtract(metrics[name]["per_talker"], metrics[name]["mixture_per_talker"])
        assert len(gains) == 2 and metrics[name]["gain"] == pytest.approx((gains.sum() + lost) / 3)
    assert "Lost: 1 of the 3 talkers" in score_table(metrics).markdown()
    keys = {"graphs": ["mobile"], "set": fixed, "scenes": [str(tmp_path / "scenes")], "metrics": "sdr"}
    table = fb.sweep(keys, tmp_path / "out", workers=1).table()
    assert table.rows[0][:2] == ["mobile (lost 1 of 3 talkers) *", f"{metrics['sdr']['gain']:.2f}†"]
    assert "It lost 1 of 3 talkers." in table.notes[-1]
