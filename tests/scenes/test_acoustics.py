import numpy as np
import pytest
from scipy import signal, special

import flowbss as fb
from flowbss.arrays import load_array
from flowbss.scenes import load_scene, render, room, speech, sphere
from flowbss.scenes.noise import make_noise
from flowbss.scenes.scene import Room, Talker

RATE = 16000


def hankel(n, x, slope=False):
    return special.spherical_jn(n, x, slope) - 1j * special.spherical_yn(n, x, slope)


def incident_plus_scattered(cosines, hertz, radius, distance):
    """The textbook series as (angle, frequency): the scattered wave cancels the radial velocity."""
    n, k = np.arange(45)[:, None], 2 * np.pi * hertz / 340
    ka, kr = k * radius, k * distance
    radial = special.spherical_jn(n, ka) - special.spherical_jn(n, ka, True) / hankel(n, ka, True) * hankel(
        n, ka
    )
    source = 1j**n if np.isinf(distance) else -1j * kr * np.exp(1j * kr) * hankel(n, kr)
    return special.eval_legendre(n, cosines).T @ ((2 * n + 1) * source * radial)


def spectrum(receiver, taps, hertz):
    seconds = (np.arange(taps.shape[1]) - receiver.width / 2) / receiver.rate
    return taps @ np.exp(-2j * np.pi * np.outer(seconds, hertz))


@pytest.mark.parametrize("distance", [0.07, 1.0, np.inf])
def test_sphere_matches_the_analytic_series(distance):
    cosines, hertz = np.linspace(-1, 1, 9), np.array([100.0, 1000, 4000, 8000, 20000])
    expected = incident_plus_scattered(cosines, hertz, 0.035, distance)
    assert sphere.pressure(cosines, hertz, 0.035, distance) == pytest.approx(expected, abs=1e-4)


def test_sphere_is_invisible_to_long_waves_and_a_wall_to_short_ones():
    assert abs(sphere.pressure(np.ones(1), np.array([0, 48000]), 0.1)[0]) == pytest.approx([1, 2], abs=0.01)


@pytest.mark.parametrize("name", ["circle", "dhma"])
@pytest.mark.parametrize("rt60", [0, 0.04])
def test_response_is_the_sum_over_mirror_images(name, rt60):
    array, box = load_array(name), Room(size=(4, 3, 2.5), rt60=rt60)
    offset, hertz = Talker(direction=50, elevation=20).offset, np.array([2100.0, 4321, 6900])
    points, k, expected = array.points, 2 * np.pi * hertz / 340, 0
    for cell in np.array(list(np.ndindex(13, 13, 13))) - 6:
        source = box.centre + offset
        image = cell * box.size + np.where(cell % 2, box.size - source, source) - box.centre
        path, walls = np.linalg.norm(image), abs(cell).sum()
        if walls and path >= room.reach(box, 1):
            continue
        if name == "dhma":
            cosines = points[::7] @ image / path / 0.035
            wave = incident_plus_scattered(cosines, hertz, 0.035, np.inf if walls else path)
            wave *= np.exp(-1j * k * path) / path
        else:
            paths = np.linalg.norm(image - points, axis=1)[:, None]
            wave = np.exp(-1j * k * paths) / paths
        expected += wave * (room.wall_reflection(box) ** walls if walls else 1)
    receiver = room.Receiver(array, RATE)
    taps = receiver.response(box, offset)[:: 7 if name == "dhma" else 1]
    # The high-pass filter on the reflections turns them by 0.03 rad at 2.1 kHz.
    assert spectrum(receiver, taps, hertz) == pytest.approx(expected, abs=0.03 if rt60 else 0.003)


@pytest.mark.parametrize("size", [(6, 5, 2.8), (3, 3.5, 2.5), (10, 4, 3)])
@pytest.mark.parametrize("rt60", [0.138, 0.5])
def test_reverberation_time_is_the_one_asked_for(size, rt60):
    receiver = room.Receiver(load_array("phone"), RATE)
    taps = receiver.response(Room(size=size, rt60=rt60), Talker(direction=-30).offset)[0]
    remaining = np.cumsum(taps[::-1].astype(float) ** 2)[::-1] / np.sum(taps**2)
    fitted = np.flatnonzero((remaining < 10**-0.5) & (remaining > 10**-3.5))
    slope = np.polyfit(fitted / RATE, 10 * np.log10(remaining[fitted]), 1)[0]
    assert -60 / slope == pytest.approx(rt60, rel=0.12)


@pytest.mark.parametrize(("name", "kind"), [("phone", "white"), ("phone", "diffuse"), ("dhma", "diffuse")])
def test_noise_coherence(name, kind):
    array = load_array(name)
    noise = make_noise(array, kind, RATE, 4 * RATE, np.random.default_rng(0))
    hertz, cross = signal.csd(noise[:, 0], noise[:, -1], RATE, nperseg=64, detrend=False)
    hertz, measured = hertz[1:-1], cross[1:-1] * RATE / 2
    expected = np.sinc(2 * hertz * 0.036 / 340) * (kind == "diffuse")
    if name == "dhma":  # average over plane waves from evenly spread directions
        z, turn = np.linspace(-0.995, 0.995, 200), np.arange(200) * np.pi * (3 - 5**0.5)
        waves = np.c_[np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
        a, b = (
            incident_plus_scattered(waves @ p / 0.035, hertz, 0.035, np.inf) for p in array.points[[0, -1]]
        )
        expected = (a.conj() * b).mean(0) / (abs(a) ** 2).mean(0)
    assert measured == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_image_sources_are_those_of_pyroomacoustics(seed):
    import pyroomacoustics

    rng = np.random.default_rng(seed)
    shoebox, offset = Room(size=tuple(rng.uniform(3, 8, 3)), rt60=0.1), rng.uniform(-1, 1, 3)
    distance = np.linalg.norm(offset)
    peer = pyroomacoustics.ShoeBox(shoebox.size, max_order=room.reflection_order(shoebox, distance))
    peer.add_source(shoebox.centre + offset)
    peer.add_microphone(shoebox.centre)
    peer.image_source_model()
    places, orders = peer.sources[0].images.T - shoebox.centre, peer.sources[0].orders
    kept = (orders > 0) & (np.linalg.norm(places, axis=1) < room.reach(shoebox, distance))
    images, strengths = room.image_sources(shoebox, offset)
    ours, theirs = (np.lexsort(each.T) for each in (images, places[kept]))
    np.testing.assert_allclose(images[ours], places[kept][theirs], atol=1e-4)
    np.testing.assert_allclose(strengths[ours], room.wall_reflection(shoebox) ** orders[kept][theirs])


@pytest.mark.parametrize("rate", [8000, 96000])
def test_the_high_pass_is_scipys_butterworth(rate):
    taps = np.random.default_rng(0).random((2, 3000), np.float32)
    peer = signal.sosfilt(signal.butter(2, room.HIGH_PASS, "highpass", fs=rate, output="sos"), taps)
    np.testing.assert_allclose(room.high_passed(taps, rate), peer, atol=1e-5)


@pytest.mark.parametrize("samples", [1, 7, 1000])
@pytest.mark.parametrize("rates", [(48000, 16000), (16000, 40000), (44100, 8000), (8000, 8001), (8000, 8000)])
def test_speech_is_resampled_as_by_scipy(rates, samples):
    audio = np.random.default_rng(0).standard_normal((samples, 2))
    peer = signal.resample_poly(audio, rates[1], rates[0], window=("kaiser", 8.0))
    np.testing.assert_allclose(speech.resampled(audio, *rates), peer, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_overlap_save_is_convolution_wherever_a_part_lies(seed):
    rng = np.random.default_rng(seed)
    start, length, taps = rng.integers(-100, 1100), rng.integers(1, 900), rng.integers(1, 60)
    dry, response = rng.standard_normal(length, np.float32), rng.standard_normal((2, taps), np.float32)
    whole = np.pad(signal.convolve(dry[None], response, method="direct"), ((0, 0), (100 + start, 1100)))
    heard = render.convolved([(int(start), dry, response)], 2, 1000)
    np.testing.assert_allclose(heard, whole[:, 100:1100], atol=1e-4)


def test_a_scene_is_the_same_on_one_core_and_when_its_images_are_not_held(monkeypatch):
    loud = load_scene("mobile", {"seconds": 2, "talkers.0.level": 30})
    held = render.render_scene(loud)
    with fb.one_core():
        assert np.array_equal(render.render_scene(loud).mix, held.mix)
    scores = fb.load("mobile").run_recording(held.recording()).metrics
    monkeypatch.setattr(fb.Images, "MOST_HELD", 0)
    again = render.render_scene(loud)
    assert np.array_equal(again.mix, held.mix) and abs(again.images).max() < 1
    np.testing.assert_allclose(again.images, held.images, atol=1e-5)
    scored = fb.load("mobile").run_recording(again.recording()).metrics
    assert scored["sir"]["per_talker"] == pytest.approx(scores["sir"]["per_talker"], abs=0.01)
