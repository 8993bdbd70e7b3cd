"""Nothing is recommended that is worse than the microphone on some kind of scene."""

import pytest

import flowbss as fb
from flowbss.study.harm import harms
from flowbss.study.scenes import scene_list
from flowbss.views.studies import recommendation

SCENES = [{"scene": name, "set": {"seconds": 5}} for name in ("mobile", "talk", "talk-alone")]


@pytest.mark.parametrize(
    ("gains", "found"),
    [
        ((9, 0, -0.9), {}),
        ((30, 30, -1.5), {"a lone talker": 1.5}),
        ((30, -0.5, None), {"conversations": 0.5}),
        ((-2, 5, 0), {"constant overlap": 2}),
    ],
)
def test_a_gain_on_one_kind_of_scene_makes_up_for_no_loss_on_another(gains, found):
    scenes = scene_list(SCENES)
    cases = [{"scene": scene.name, "sdr_gain": gain} for scene, gain in zip(scenes, gains, strict=True)]
    assert harms(cases, scenes, "sdr") == found


@pytest.mark.slow
def test_a_study_passes_over_what_splits_a_lone_talker(tmp_path):
    splits = {"graph": "mobile-live", "name": "splits", "set": {"stream.memory": "store"}}
    study = {"version": 1, "scenes": SCENES[::2], "metrics": ["sdr"]}
    both = fb.sweep(study | {"graphs": [splits, "mobile-live"]}, tmp_path / "both", workers=1)
    assert [(row["best"], list(row["harms"])) for row in both.summary] == [
        (False, ["a lone talker"]),
        (True, []),
    ]
    only = fb.sweep(study | {"graphs": [splits]}, tmp_path / "only", workers=1)
    assert "No variant is best: each that fits" in recommendation(only.study, only.summary)


@pytest.mark.slow
def test_fit_writes_nothing_if_every_candidate_harms(tmp_path):
    kept = {"stream.memory": "store", "stft.size": "128ms", "stft.overlap": 0.5, "stream.window": 2}
    kept |= {"selector.bins": 32, "ica.iterations": 4}
    with pytest.raises(fb.FlowbssError, match=r"worse than the microphone.*on a lone talker"):
        fb.fit("mobile-live", "cortex-m4f", tmp_path / "f.yaml", set=kept, stream=True, workers=1)
    assert not (tmp_path / "f.yaml").exists()
