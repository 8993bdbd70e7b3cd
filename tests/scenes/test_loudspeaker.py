"""A scene's loudspeaker, and the scores of what removes its echo."""

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss.audio import open_recording
from flowbss.scenes import load_scene, render_scene, simulate

RATE = 8000
NEAR = [{"direction": -40, "turns": [[1.5, 2.2]]}, {"direction": 50, "turns": [[2, 2.5]]}]
ROOM = {"seconds": 4, "talkers": NEAR, "noise": None, "gain_mismatch": 0}
FAR = {"direction": 180, "turns": [[0, 1.7], [2.6, 4]]}


def rendered(**loudspeaker):
    return render_scene(load_scene("mobile-anechoic", ROOM | {"loudspeaker": FAR | loudspeaker}))


@pytest.fixture
def click(tmp_path):
    soundfile.write(tmp_path / "click.wav", np.eye(16, 1) * [0.5, 0.25], RATE, "FLOAT")
    return {"direction": None, "response": str(tmp_path / "click.wav")}


def test_the_echo_is_the_playback_with_its_delay_distortion_and_level(click):
    made = rendered(**click, delay=0.05, distortion=0.1, level=10, turns=[[0, 3]])
    played, echo = np.roll(made.mix[:, 2], 400).astype(float), made.echo[:, 0]
    linear = played * (echo @ played) / (played @ played)
    assert np.linalg.norm(echo - linear) / np.linalg.norm(linear) == pytest.approx(0.1, rel=1e-3)
    powers = np.sum(made.echo**2) / 3, np.sum(made.images[0] ** 2) / 0.7
    assert 10 * np.log10(powers[0] / powers[1]) == pytest.approx(10, abs=0.01)
    np.testing.assert_allclose(made.mix[:, :2], made.images.sum(0)[:, :2] + made.echo, atol=1e-6)
    assert not made.images[..., 2].any() and {turn.talker for turn in made.turns} == {0, 1}


def test_a_move_changes_the_path_from_then_on():
    still, moved = rendered(), rendered(moves=[{"time": 2.5, "direction": 90, "distance": 0.1}])
    before, after = (
        np.corrcoef(still.echo[span, 0], moved.echo[span, 0])[0, 1]
        for span in (slice(2 * RATE), slice(3 * RATE, None))
    )
    assert before > 0.9999 > 0.99 > after


def test_a_folder_says_which_channel_it_is_until_the_loudspeaker_goes(tmp_path):
    simulate("mobile-anechoic", tmp_path, ROOM | {"loudspeaker": FAR})
    assert open_recording([tmp_path]).playback == 2
    simulate("mobile-anechoic", tmp_path, ROOM, force=True)
    assert open_recording([tmp_path]).playback is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"direction": None}, "loudspeaker has no direction"),
        ({"delay": 40}, "delay"),
        ({"distance": 50}, "loudspeaker is outside the room"),
        ({"turns": [[3.9, 4]], "delay": 1}, "loudspeaker is not heard"),
    ],
)
def test_a_faulty_loudspeaker_is_named(change, message):
    with pytest.raises(fb.FlowbssError, match=message):
        rendered(**change)


def test_the_scores_are_of_the_talkers_sum_and_of_the_far_end_alone():
    """The output keeps a tenth of the echo, but all of it near the talkers and in the first half second."""
    made, context = rendered(), fb.Context(RATE, 2, playback=True)
    images, times = [image.T[:2] for image in made.images], np.arange(4 * RATE) / RATE
    left = np.where((times < 0.5) | ((times > 1.4) & (times < 2.7)), 1, 0.1) * made.echo[:, 0]
    talkers = sum(images)[0]
    audio = fb.Audio(context, (talkers + left)[None], (0,), fb.Images.of([image[:1] for image in images]))
    mixture = fb.Audio(context, made.mix.T[:2], (0, 1), fb.Images.of(images), played=made.mix.T[2:])
    scores = fb.node_types()["metrics"](together=True, settling=0.5).run(audio, mixture).summary()
    assert scores["echo_removed"]["gain"] == pytest.approx(20, abs=0.05) and scores["lost"] == 0
    ratio = 10 * np.log10(np.sum(talkers**2) / np.sum(left[RATE // 2 :] ** 2))
    assert scores["sir"]["mean"] == pytest.approx(ratio, abs=0.01)
    assert scores["si_sdr"]["mean"] == pytest.approx(ratio, abs=0.3)


@pytest.mark.parametrize("block_values", [10**7, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_run_is_scored_on_its_echo(monkeypatch, block_values):
    monkeypatch.setattr("flowbss.stream.long.BLOCK_VALUES", block_values)
    scene = ROOM | {"seconds": 13, "loudspeaker": FAR | {"turns": [[0, 13]]}}
    graph = fb.parse(
        "version: 1\ninput: {sources: 2}\noutput: echo\nnodes:\n  echo: {type: echo, in: {audio: input, playback: input.playback}}\n"
        "  metrics: {type: metrics, together: true, settling: 6, in: {audio: echo}}"
    )
    result = graph.run_recording(
        render_scene(load_scene("mobile-anechoic", scene | {"talkers.0.turns": [[9, 10]]})).recording()
    )
    assert result.metrics["echo_removed"]["gain"] > 15 and bool(result.long) == (block_values < 10**7)
