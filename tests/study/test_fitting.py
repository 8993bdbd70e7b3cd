import json
from types import SimpleNamespace

import numpy as np
import pytest
from typer import Typer
from typer.testing import CliRunner

import flowbss as fb
from flowbss import documents
from flowbss.api.fitting import NothingFitsError, fit
from flowbss.audio import open_recording
from flowbss.cli import fitting as command
from flowbss.cost.estimate import Budget
from flowbss.study import fitting
from flowbss.study.fitting import Point, Space, Trial, case_score, ranking
from support.conversations import gain_between, streamed


def space(name, load=1.0, internal=False, profile="c55x", kept=()):
    device = (profile, fb.load_profile(profile))
    return Space(fb.load(name).pipeline, device, Budget(load, internal), kept)


def invoke(*arguments):
    app = Typer()
    app.command()(command.fit)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def scenes(tmp_path, monkeypatch):
    """One short scene and a short race."""
    monkeypatch.setattr(fitting, "ROUNDS", ((3, 1),))
    monkeypatch.setattr(fitting, "WINDOWS", (1,))
    fb.simulate("mobile", tmp_path / "scenes" / "one", set={"seconds": 3})
    return tmp_path / "scenes"


@pytest.mark.slow
def test_the_fit_takes_a_third_of_mobiles_load_and_beats_it_on_unseen_scenes(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "ROUNDS", ((6, 2), (2, 4)))
    monkeypatch.setattr(fitting, "WINDOWS", (1, 1 / 2, 1 / 4))
    fit("mobile-plus", "c55x", tmp_path / "fitted.yaml", load=0.08, workers=1)
    fitted, mobile = fb.load(tmp_path / "fitted.yaml"), fb.load("mobile")
    assert fitted.cost(load=0.08).fits
    assert not fb.load("mobile-plus").cost(load=0.08).fits
    gains = []
    for seed, name in enumerate(["mobile", "mobile-reverberant"]):
        fb.simulate(name, tmp_path / name, set={"seed": seed})
        gains.append([graph.run_files(tmp_path / name).metrics["sdr"]["gain"] for graph in (fitted, mobile)])
    ours, theirs = np.mean(gains, axis=0)
    assert ours > theirs + 1


@pytest.mark.parametrize(
    ("name", "profile", "load", "internal"),
    [("mobile", "c55x", 0.1, True), ("duet", "cortex-m7", 0.5, False)],
)
def test_every_candidate_fits_and_is_costed_for_its_whole_learning_time(
    name, profile, load, internal, monkeypatch
):
    monkeypatch.setattr(fitting, "WINDOWS", (0.25, 1))
    candidates = space(name, load, internal, profile).candidates()
    assert candidates
    for candidate in candidates:
        cost = fb.load(name, candidate.settings).cost(profile, load=load, internal=internal)
        assert cost.fits
        assert cost.period.value == candidate.settings["excerpt.seconds"]


def test_bins_follow_the_window_and_a_longer_learning_time_lengthens_the_input():
    assert space("mobile").settings(Point(2, 0.5, 10, 1, 1 / 4)) == {
        "stft.size": "256ms",
        "stft.overlap": 0.5,
        "selector.bins": 128,
        "ica.iterations": 50,
        "excerpt.seconds": 10,
        "input.seconds": 10,
    }
    kept = space("mobile", kept=["stft.size", "stft.overlap", "input.seconds"]).settings(
        Point(2, 0.5, 10, 1, 1)
    )
    assert kept == {"selector.bins": 64, "ica.iterations": 200, "excerpt.seconds": 3}


def test_losing_a_talker_or_failing_never_pays():
    def row(gains, lost):
        found, nothing = tuple(range(1, len(gains) + 1)), np.zeros(len(gains))
        scores = fb.Scores(found, found, {"sdr": np.array(gains)}, {"sdr": nothing}, lost)
        return {"status": "ok", "sdr_gain": scores.summary()["sdr"]["gain"]}

    failed = {"status": "failed", "sdr_gain": None}
    assert [case_score(each) for each in (row([12, -4], 0), row([12], 1), failed)] == [4, 1, -10]


def test_the_cheapest_near_tie_wins():
    results = [(9.0, 0.5), (8.9, 0.3), (8.0, 0.1)]
    trials = [Trial(SimpleNamespace(cost={"load": load}), score, 4, 0) for score, load in results]
    assert [trial.score for trial in ranking(trials)] == [8.9, 9.0, 8.0]


def test_the_file_keeps_settings_and_moves_with_the_files_it_names(tmp_path, scenes, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    monkeypatch.chdir(project)
    (project / "mine.yaml").write_text("version: 1\nextends: mobile\n")
    (project / "chip.yaml").write_text(documents.bundled("profiles")["cortex-m7"].read_text())
    (project / "pair.yaml").write_text("version: 1\npositions: [[-0.018, 0], [0.018, 0]]\n")
    options = ["--load", 0.05, "--scenes", scenes, "--workers", 1, "--json"]
    settings = ["--set", "ica.iterations=30", "--set", "input.array=pair.yaml"]
    result = invoke("mine.yaml", "--profile", "chip.yaml", "-o", "out/fitted.yaml", *options, *settings)
    monkeypatch.chdir(tmp_path)
    graph = fb.load(project.rename(tmp_path / "moved") / "out" / "fitted.yaml")
    assert graph.nodes["ica"].iterations == 30
    assert graph.cost().profile.clock == 480e6
    assert graph.cost().load == pytest.approx(json.loads(result.stdout)["cost"]["load"])
    assert graph.cost(load=0.05).fits


def test_an_output_is_replaced_only_by_force_and_never_if_it_is_extended(tmp_path, scenes):
    base, child = tmp_path / "base.yaml", tmp_path / "child.yaml"
    base.write_text(text := "version: 1\nextends: mobile\n")
    child.write_text("version: 1\nextends: base.yaml\n")
    with pytest.raises(fb.FlowbssError, match="already exists"):
        fit("mobile", "c55x", base)
    with pytest.raises(fb.FlowbssError, match="which it needs"):
        fit(child, "c55x", base, force=True)
    assert base.read_text() == text
    result = invoke("duet", "--profile", "c55x", "-o", base, "--force", "--scenes", scenes, "--workers", 1)
    assert "Score" in result.stdout
    assert "extends: duet" in base.read_text()


def test_when_nothing_fits_it_says_what_binds_and_writes_nothing(tmp_path):
    with pytest.raises(NothingFitsError, match="Compute binds") as caught:
        fit("mobile", "c55x", tmp_path / "fitted.yaml", load=0.001)
    least = fb.load("mobile", caught.value.settings).cost().load
    assert f"{least / 0.001:.0%} of the budget" in caught.value.message
    assert space("mobile", load=least * 1.001).candidates()
    assert not list(tmp_path.iterdir())


def test_a_stream_is_fitted_as_it_runs_and_at_its_scenes_rate(tmp_path, scenes, monkeypatch):
    monkeypatch.setattr(fitting, "ROUNDS", ((1, 1),))
    monkeypatch.setattr(fitting, "OVERLAPS", (0.5,))
    monkeypatch.setattr(fitting, "EFFORTS", (1,))
    monkeypatch.setattr(fitting, "WINDOWS", (1 / 4,))
    monkeypatch.setattr(fitting, "STORES", (1, 0.5))
    options = {"internal": True, "workers": 1, "stream": True}
    with pytest.raises(fb.FlowbssError, match="after its first 3 s"):
        fit("mobile-plus", "stm32h7a3", scenes=scenes, **options)
    fb.simulate("mobile", scene := tmp_path / "wide", set={"seconds": 5, "sample_rate": 16000})
    found = fit("mobile-plus", "stm32h7a3", tmp_path / "fitted.yaml", scenes=scene, **options)
    graph, recording = fb.load(tmp_path / "fitted.yaml"), open_recording([scene])
    cost = graph.cost(internal=True, stream=True)
    assert graph.pipeline.input.sample_rate == 16000 and "stream.window" in found.settings
    assert cost.fits and cost.totals() == found.cost.totals() and found.as_dict()["fits_stream"]
    mix, images = recording.read(), np.array([image.read() for image in recording.images])
    talkers, mics = streamed(graph, mix, 16000)
    orders = ((talkers, mics), (talkers[:, ::-1], mics[::-1]))
    heard = max(gain_between(y, mix, images, 48000, None, m) for y, m in orders)
    assert found.trials[0].score == pytest.approx(heard, abs=0.05)


def test_a_latency_shortens_the_window_and_a_given_store_is_kept(monkeypatch):
    monkeypatch.setattr(fitting, "OVERLAPS", (0.5,))
    monkeypatch.setattr(fitting, "EFFORTS", (1,))
    monkeypatch.setattr(fitting, "WINDOWS", (1,))
    monkeypatch.setattr(fitting, "STORES", (1, 0.5))
    device, budget = ("c55x", fb.load_profile("c55x")), Budget(latency=0.02)
    candidates = Space(fb.load("mobile-plus").pipeline, device, budget, ["stream.window"], True).candidates()
    assert candidates
    for candidate in candidates:
        assert "stream.window" not in candidate.settings
        assert fb.load("mobile-plus", candidate.settings).stream(8000).delay < 0.02 * 8000


def test_a_stream_that_fits_as_it_is_is_a_candidate(monkeypatch):
    monkeypatch.setattr(fitting, "WINDOWS", ())
    graph, device = fb.load("mobile-plus", {"stream.window": 2.5}), ("c6678", fb.load_profile("c6678"))
    [own] = Space(graph.pipeline, device, Budget(), live=True).candidates()
    assert own.cost.totals() == graph.cost("c6678", stream=True).totals()


def test_a_fit_for_clips_says_when_it_would_not_fit_as_a_stream(tmp_path, scenes, monkeypatch):
    monkeypatch.setattr(fitting, "ROUNDS", ((1, 1),))
    monkeypatch.setattr(fitting, "WINDOWS", (1 / 4,))
    monkeypatch.setattr(fitting, "OVERLAPS", (0.5,))
    monkeypatch.setattr(fitting, "EFFORTS", (1,))
    options = ["--internal", "--scenes", scenes, "--workers", 1, "--set", "input.sample_rate=16000"]
    said = invoke("mobile-plus", "--profile", "cortex-m7", "-o", tmp_path / "f.yaml", *options).stdout
    assert "for clips only" in said and not fb.load(tmp_path / "f.yaml").cost(internal=True, stream=True).fits
