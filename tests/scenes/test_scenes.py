import pickle
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import soundfile

from flowbss import documents
from flowbss.arrays import load_array
from flowbss.errors import FlowbssError
from flowbss.scenes import Scene, load_scene, render_scene, simulate
from flowbss.scenes.speech import bundled_voices

SHORT = {"seconds": 1}


def render(changes, name="mobile-anechoic"):
    return render_scene(load_scene(name, SHORT | changes))


def decibels(audio, axis=None):
    return 10 * np.log10(np.mean(audio**2, axis))


@pytest.mark.parametrize("name", documents.bundled("scenes"))
def test_bundled_scenes(name):
    jsonschema.validate(documents.read(documents.locate(name, "scenes")).data, Scene.model_json_schema())
    early = {
        f"talkers.{n}.turns": [[0, 0.5]] for n, each in enumerate(load_scene(name).talkers) if each.turns
    }
    scene, told = pickle.loads(pickle.dumps(load_scene(name, {"seconds": 0.5} | early))), []
    rendering = render_scene(scene, told.append)
    shape = (
        len(scene.talkers),
        scene.sample_rate // 2,
        len(rendering.array.positions) + bool(scene.loudspeaker),
    )
    assert rendering.images.shape == shape
    assert rendering.mix.dtype == rendering.images.dtype == np.float32
    speaking = [
        sum(end - start for who, start, end in rendering.turns if who == n) or 0.5 for n in range(shape[0])
    ]
    levels = decibels(rendering.images, (1, 2)) - 10 * np.log10(speaking) - [t.level for t in scene.talkers]
    assert levels == pytest.approx(levels[0], abs=0.01)
    assert len(set(scene.voices())) == len(scene.sources)
    assert told == sorted(told) and told[-1] == 1


def test_bundled_voices_fill_the_band_and_the_demo():
    voices = bundled_voices().values()
    assert len(voices) == 12 and sum(path.stat().st_size for path in voices) < 2e6
    for path in voices:
        audio, rate = soundfile.read(path)
        power = abs(np.fft.rfft(audio[: 10 * rate])) ** 2
        assert rate == 16000 and len(audio) > 10 * rate
        assert power[75000:].sum() > 1e-4 * power.sum()


@pytest.mark.parametrize("direction", [-90, 0, 30])
def test_a_positive_direction_reaches_the_second_microphone_first(direction):
    image = render({"talkers.0.direction": direction}).images[0] * np.hanning(8000)[:, None]
    first, second = np.fft.rfft(image.T)[:, 200:3000]
    cross = second * first.conj()
    lead = np.average(np.angle(cross) / (2 * np.pi * np.arange(200, 3000)), weights=abs(cross))
    assert lead == pytest.approx(0.036 * np.sin(np.radians(direction)) / 340, abs=1e-6)


@pytest.mark.parametrize("kind", ["white", "diffuse"])
def test_levels_and_snr_hold_without_clipping(kind):
    rendering = render({"talkers.1.level": 40, "noise": {"snr": 10, "kind": kind}})
    speech = rendering.images.sum(0)
    assert decibels(rendering.images[1]) - decibels(rendering.images[0]) == pytest.approx(40, abs=0.01)
    assert decibels(speech) - decibels(rendering.mix - speech) == pytest.approx(10, abs=0.01)
    assert abs(rendering.mix).max() < 1


def test_gain_mismatch_belongs_to_the_microphones():
    matched, mismatched = (render({"gain_mismatch": limit}, "circle").images for limit in (0, 3))
    gains = decibels(mismatched, 1) - decibels(matched, 1)
    gains -= gains.mean(1, keepdims=True)
    assert 1 < np.ptp(gains) <= 6
    assert gains[1] == pytest.approx(gains[0], abs=0.01)


def test_the_seed_decides_everything():
    assert np.array_equal(render({"seed": 3}).mix, render({"seed": 3}).mix)
    assert not np.allclose(render({"seed": 3}).images, render({"seed": 4}).images)


def test_a_named_voice_is_not_drawn_again():
    voices = load_scene("dhma", {"talkers.5.voice": "low_2"}).voices()
    assert voices[5].stem == "low_2" and len(set(voices)) == 12


def test_own_speech_and_measured_response(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, hertz in ("lab/speech", 400), ("other", 700):
        Path(folder).mkdir(parents=True)
        soundfile.write(f"{folder}/a.WAV", np.sin(2 * np.pi * hertz * np.arange(22050) / 44100) / 2, 44100)
        Path(folder, "._a.wav").write_text("not audio")
    soundfile.write("lab/ir.wav", [[0.5, 0], [0, 0], [0, -0.25]], 16000)
    Path("lab/s.yaml").write_text("{version: 1, array: phone, speech: speech, talkers: [{response: ir.wav}]}")
    scene, other = (
        load_scene("lab/s.yaml", SHORT),
        load_scene("lab/s.yaml", SHORT | {"speech": Path("other")}),
    )
    monkeypatch.chdir("lab")
    assert scene.files()[1:] == [tmp_path / "lab/speech/a.WAV", tmp_path / "lab/ir.wav"]
    mix = render_scene(scene).mix
    assert mix[2:, 1] == pytest.approx(-0.5 * mix[:-2, 0], abs=1e-6)
    assert abs(np.fft.rfft(mix[:, 0])).argmax() == 400
    assert abs(np.fft.rfft(render_scene(other).mix[:, 0])).argmax() == 700
    with pytest.raises(FlowbssError, match="2-channel response, but the array has 6"):
        load_scene("s.yaml", {"array": "circle"})


@pytest.mark.parametrize(
    ("samples", "message"),
    [([], "silent"), ([0.0] * 99, "silent"), ([np.nan], "not finite"), (None, "as audio")],
)
def test_bad_speech_leaves_nothing_behind(tmp_path, samples, message):
    (voice := tmp_path / "a.wav").write_text("not audio")
    if samples is not None:
        soundfile.write(voice, samples, 8000, "FLOAT")
    with pytest.raises(FlowbssError, match=message):
        simulate("mobile", tmp_path / "out", {"talkers.0.voice": voice})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"talkers.0.distance": 9}, "--set talkers.0.distance: talkers.0 is outside the room"),
        ({"talkers.0.direction": None}, "no direction"),
        ({"talkers.0.response": "ir.wav"}, "both a response and a position"),
        ({"talkers.2.direction": 0}, "talkers has no item 2"),
        ({"talkers.0.voice": "low1"}, "Did you mean low_1"),
        ({"talkers": [{"direction": 0}] * 13}, "13 voices are needed"),
        ({"talkers": []}, "at least 1"),
        ({"array": "dhma", "talkers.0.distance": 0.03}, "touches the array"),
        ({"array": "fone"}, "Did you mean phone"),
        ({"array": "dhma", "seconds": 3600}, "the limit is 500,000,000"),
        ({"room.rt60": 5}, "reflections of order"),
        ({"room.rt6": 1}, "Did you mean rt60"),
        ({"room.array_position": [7, 1, 1]}, "not inside the room"),
        ({"seed.value": 1}, "seed is a single value"),
        ({"speech": "nowhere"}, "not a folder"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(FlowbssError, match=message):
        load_scene("mobile", changes)


def test_simulate_writes_a_folder_and_replaces_it_only_when_forced(tmp_path):
    simulate("circle", tmp_path, SHORT)
    with pytest.raises(FlowbssError, match="already holds"):
        simulate("mobile", tmp_path, SHORT)
    rendering = simulate(load_scene("mobile"), tmp_path, SHORT, force=True)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        "mix.wav",
        "image_1.wav",
        "image_2.wav",
        "array.yaml",
    }
    assert np.array_equal(soundfile.read(tmp_path / "mix.wav")[0], rendering.mix)
    assert np.array_equal(soundfile.read(tmp_path / "image_2.wav")[0], rendering.images[1])
    assert load_array(tmp_path / "array.yaml") == load_array("phone")
