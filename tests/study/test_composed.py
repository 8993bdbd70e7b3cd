"""Studies, fits, audits and contracts of graphs that nest and choose."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss.study import fitting

NESTING = "version: 1\nnodes:\n  pair: {graph: inner.yaml}\noutput: pair\n"


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inner.yaml").write_text("version: 1\nextends: mobile\n")
    Path("outer.yaml").write_text(NESTING)
    fb.simulate("mobile", "scene", {"seconds": 3})


@pytest.mark.slow
def test_separate_is_scored_as_it_runs_and_costed_at_its_worst():
    keys = {"graphs": ["separate"], "vary": {"pair.ica.iterations": [1, 20]}, "scenes": ["scene"]}
    rows = list(fb.sweep(keys | {"metrics": ["sdr", "stoi"], "keep_audio": True}, "out", workers=1).rows())
    for row in rows:
        graph = fb.load("separate", {"pair.ica.iterations": row["pair.ica.iterations"]})
        alone = graph.run_files("scene")
        assert row["sdr"] == pytest.approx(alone.metrics["sdr"]["mean"], abs=1e-6)
        assert np.allclose(soundfile.read(Path("out", row["audio"]))[0], alone.sources, atol=1e-6)
        branches = graph.set({"input.sample_rate": 8000}).cost().branches
        assert row["load"] == pytest.approx(max(each.load for each in branches.values()))
    assert rows[0]["sdr"] != rows[1]["sdr"]


def test_a_nested_node_varies_like_a_plain_one():
    plain = {"graph": "mobile", "vary": {"selector.bins": [8, 32]}}
    nested = {"graph": "outer.yaml", "vary": {"pair.selector.bins": [8, 32]}}
    done = fb.sweep({"graphs": [plain, nested], "scenes": ["scene"], "metrics": "sdr"}, "out", workers=1)
    figures = [(entry["sdr"], entry["load"]) for entry in done.summary]
    assert figures[:2] == figures[2:] and figures[0] != figures[1]


@pytest.mark.slow
def test_a_nested_graph_is_fitted_like_a_plain_one(monkeypatch):
    monkeypatch.setattr(fitting, "ROUNDS", ((2, 1),))
    keys = {"profile": "c55x", "scenes": "scene", "workers": 1}
    plain = fb.fit("mobile", set={"ica.iterations": 7}, **keys)
    nested = fb.fit("outer.yaml", output="fitted.yaml", set={"pair.ica.iterations": 7}, **keys)
    assert {key.removeprefix("pair."): value for key, value in nested.settings.items()} == plain.settings
    assert fb.load("fitted.yaml").cost().load == pytest.approx(plain.cost.load)
    with pytest.raises(fb.FlowbssError, match="which it needs"):
        fb.fit("outer.yaml", output="inner.yaml", force=True, **keys)


@pytest.mark.slow
def test_the_audit_and_the_contracts_reach_every_alternative():
    ids = ["meeting.istft", "pair.selector", "array.covariance", "brief.stft", "keep", "mute"]
    graph = fb.load("separate")
    graph.check([*ids, "floor"])
    findings = graph.audit(ids)
    assert {finding.id for finding in findings} == set(ids) and all(finding.holds for finding in findings)
