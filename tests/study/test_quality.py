import json
import shutil

import numpy as np
import pytest
from scipy import stats

import flowbss as fb
from flowbss.api.reproduce import reproduce_quality
from flowbss.scenes import load_scene, render_scene
from flowbss.scenes.speech import VOICES
from flowbss.study.design import load_study
from flowbss.study.dissertation import printed, quality
from flowbss.study.dissertation.printed_quality import BINS, SELECTIONS
from flowbss.study.dissertation.quality_cases import ROOMS, Cases
from flowbss.study.dissertation.quality_claims import array_claims, mobile_claims, paired
from flowbss.study.dissertation.quality_runs import Criterion
from flowbss.study.dissertation.quality_tables import quality_tables
from flowbss.views.quality_tables import claims_table, scored_table

MEASURES = ("segmental_snr", "cepstral_distortion", "sir_gain", "sdr_gain")
# Scores, in the order of MEASURES, and operations with which every claim holds.
AS_CLAIMED = {
    ("proposed", 64): (7, 2, 0, 0, 17),
    ("proposed", 511): (5, 1, 0, 0, 101),
    ("previous", 64): (-2, 3, 0, 0, 16),
    ("fdica", None): (4, 1, 0, 0, 100),
    ("duet", None): (9, 4, 0, 0, 20),
    ("full", None): (8, 3, 24, 0, 100),
    ("bands-64", None): (7.5, 2, 21, 0, 10),
    ("uniform", None): (6, 2.5, 20, 0, 10),
}


def made_up(scale=1, scenes=4):
    """Scenes differ far more than methods do, so only a paired test can tell the methods apart."""
    rng, rows = np.random.default_rng(0), []
    for (graph, bins), (*scores, _) in AS_CLAIMED.items():
        for room in (*ROOMS, "array"):
            for seed in range(scenes):
                row = {"graph": graph, "selector.bins": bins, "scene": f"{room}-{seed}", "status": "ok"}
                for name, score in zip(MEASURES, scores, strict=True):
                    row |= {name: scale * score + 50 * seed + rng.normal(0, 0.01), f"{name}_mixture": 1}
                rows.append(row)
    return Cases(rows, {method: values[-1] ** np.sign(scale * 1.0) for method, values in AS_CLAIMED.items()})


def verdicts(cases):
    return {claim.text: claim.verdict for claim in (*mobile_claims(cases), *array_claims(cases))}


def test_verdicts_follow_the_data_in_both_directions():
    assert set(verdicts(made_up()).values()) == {"holds"}
    margin = "64 bins lose under 1 dB of segmental SNR"
    opposite = verdicts(made_up(-1))
    assert opposite.pop(margin) == "holds"  # a gain is no loss
    assert set(opposite.values()) == {"does not hold"}
    assert verdicts(made_up(3))[margin] == "does not hold"


def test_two_scenes_decide_only_the_costs():
    for text, verdict in verdicts(made_up(scenes=2)).items():
        assert verdict == ("holds" if "operations" in text else "unclear")


@pytest.mark.parametrize(("shift", "verdict"), [(3, "holds"), (1, "unclear"), (-3, "does not hold")])
def test_the_evidence_is_students_interval(shift, verdict):
    differences = np.array([-2, -1, 0, 1, 2]) + shift
    claim = paired("1", "More", differences.tolist(), "above")
    assert (claim.low, claim.high) == pytest.approx(stats.ttest_1samp(differences, 0).confidence_interval())
    assert claim.verdict == verdict


def test_failed_cases_are_left_out_with_their_partners():
    cases = made_up()
    for row in cases.rows:
        if row["graph"] == "uniform" or (row["graph"], row["scene"]) == ("full", "array-0"):
            row.update(status="failed", **dict.fromkeys(MEASURES))
    _, sir, *_, last = claims = list(array_claims(cases))
    assert (sir.scenes, sir.verdict, sir.value) == (3, "holds", pytest.approx(-3, abs=0.05))
    assert (last.scenes, last.verdict) == (0, "unclear")
    assert "no case finished" in claims_table(claims).markdown()


def test_our_means_stand_beside_the_printed_values():
    snr, distortion, _, array = quality_tables(made_up(scenes=1))
    for cell, expected in (
        (snr.rows["64"]["proposed anechoic"], (7, 6.86)),
        (distortion.rows["64"]["previous reverberant"], (3, 7.48)),
        (array.rows["64: uniform"]["sir_gain"], (20, 19.9)),
        (array.rows["64: 1/5, 1/3, 1/3"]["cost"], (0.1, 0.1)),
    ):
        assert (cell.ours, cell.printed) == pytest.approx(expected, abs=0.05)
    assert "| 32 | - (0.10) | - (-1.90) |" in scored_table(snr).markdown()
    assert "| Mixture |  | 1.00 |" in scored_table(snr).markdown()


def test_errors_of_direction_ignore_the_order_of_talkers():
    found = Criterion(None, None, None, np.array([[[-40, 45], [-45, 48]]]), np.array([[45, -45]]))
    assert found.errors().tolist() == [2]


def test_the_bundled_studies_hold_every_row_of_the_tables():
    *mobile, array = map(load_study, quality.STUDIES)
    wanted = {(graph, bins) for graph in ("proposed", "previous") for bins in BINS}
    for study in mobile:
        held = {(variant.graph, variant.settings.get("selector.bins")) for variant in study.variants}
        assert held == wanted | {("fdica", None), ("duet", None)}
        known = json.loads(study.variants[len(BINS)].text)["nodes"]["ica"]["direction"]
        tabled = [scene.source for scene in study.scenes if not scene.source.conversation]
        assert tabled and all(known in [talker.direction for talker in scene.talkers] for scene in tabled)
    assert tuple(variant.graph for variant in array.variants) == SELECTIONS
    ratios = [", ".join(map(str, variant.settings["selector.ratios"])) for variant in array.variants[1:-1]]
    assert ratios == [row[0] for row in printed.TABLE_4_4[1:-1]]


def small_study(name, changes):
    if name == "dhma-bins":
        talkers = [{"direction": direction} for direction in (0, 120, 240)]
        settings = {"seconds": 1, "sample_rate": 20000, "room.rt60": 0, "talkers": talkers}
        smaller = {
            "graphs": [{"graph": "dhma-uniform", "name": "uniform", "set": {"ica.iterations": 5}}],
            "scenes": [{"scene": "dhma", "name": "array", "set": settings}],
        }
    else:
        seed = list(quality.STUDIES).index(name)
        smaller = {
            "graphs": [{"graph": "mobile", "name": "proposed", "vary": {"selector.bins": [64]}}],
            "scenes": [
                {"scene": "mobile-anechoic", "name": "anechoic", "seeds": [seed], "set": {"seconds": 3}}
            ],
        }
    return load_study(name, changes | smaller | {"baseline": None})


def test_a_small_run_writes_everything_and_keeps_its_cases(tmp_path, monkeypatch):
    monkeypatch.setattr(quality, "load_study", small_study)
    steps = []
    found = reproduce_quality(tmp_path, workers=1, progress=lambda what, done: steps.append((what, done)))
    numbers = ["3.3", "3.4", "3.6", "3.7", "3.8", *(f"4.{n}" for n in range(3, 10))]
    assert {p.name for p in tmp_path.glob("[!.]*")} == {
        "quality.md",
        "cases",
        *(f"figure-{n}.svg" for n in numbers),
    }
    assert "synthetic" in (tmp_path / "quality.md").read_text(encoding="utf-8")
    assert [done for _, done in steps] == sorted(done for _, done in steps)
    assert any("cases" in what for what, _ in steps)

    data = json.loads(json.dumps(found.as_dict(), allow_nan=False))
    assert data["failures"] == []
    sounds = [render_scene(load_scene("mobile-anechoic", {"seconds": 3, "seed": seed})) for seed in (0, 1)]
    scores = [fb.load("mobile").run(s.mix, s.rate, s.images).metrics["segmental_snr"]["mean"] for s in sounds]
    assert data["tables"][0]["rows"]["64"]["proposed anechoic"]["ours"] == pytest.approx(
        np.mean(scores), abs=0.01
    )
    assert found.findings.criteria["determinant"].errors().max() < 10
    assert found.findings.coherences.distances == pytest.approx([0.042, 0.007], abs=0.001)

    with pytest.raises(fb.FlowbssError, match="already holds"):
        reproduce_quality(tmp_path)
    monkeypatch.setattr(quality, "coherences", lambda scene: found.findings.coherences)
    steps.clear()
    again = quality.measure_quality(tmp_path / "cases", None, 1, lambda what, done: steps.append(what))
    assert not any("cases" in what for what in steps)
    assert again.tables == found.findings.tables


def test_too_little_speech_is_refused_before_any_work(tmp_path):
    with pytest.raises(fb.FlowbssError, match="is not a folder"):
        reproduce_quality(tmp_path / "out", tmp_path / "speech")
    shutil.copy(VOICES / "low_1.opus", tmp_path)
    with pytest.raises(fb.FlowbssError, match="12 voices are needed"):
        reproduce_quality(tmp_path / "out", tmp_path)
    assert not (tmp_path / "out").exists()
