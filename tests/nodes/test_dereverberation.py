"""WPE: against nara_wpe, in a room, and in front of the bundled graphs."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pyroomacoustics
import pytest
from nara_wpe.wpe import wpe_v8
from scipy.signal import fftconvolve, lfilter

import flowbss as fb
from flowbss_nodes import Dereverberate, Istft, Stft, Wpe
from support.conversations import conversation
from support.echoes import alone, before
from support.mixtures import bursts, grid, scene, spectra

RATE = 8000
EARLY = 400  # samples: 50 ms after the direct sound


def on_every_bin(data):
    """Frames 32 ms apart, of a band that is as wide as the data."""
    return spectra(data, replace(grid(np.arange(len(data)), data.shape[1]), band=len(data)))


def echoing(channels=2, frames=300, bins=5):
    """Spectra in which every frame returns four and five frames later."""
    dry = bursts(np.random.default_rng(0), bins, channels, frames) + 0.1
    return on_every_bin(lfilter([1], [1, 0, 0, 0, -0.4, 0.3j], dry + 0.5 * dry[:, ::-1]))


def dried(heard, selection=None, **settings):
    prediction = Wpe(**settings).run(spectra=heard, selection=selection)
    return Dereverberate().run(spectra=heard, prediction=prediction).data


def apart(y, truth):
    return 20 * np.log10(np.linalg.norm(y - truth) / np.linalg.norm(truth) + 1e-20)


@cache
def room():
    """A synthetic voice with an RT60 of 0.6 s: (sample, channel), and its first 50 ms at the first microphone."""
    voice, size = scene(room__rt60=0).images[0][:, 0], [6, 5, 2.8]
    walls = pyroomacoustics.Material(pyroomacoustics.inverse_sabine(0.6, size)[0])
    box = pyroomacoustics.ShoeBox(size, fs=RATE, materials=walls, max_order=40)
    box.add_source([1.5, 3.5, 1.4]).add_microphone_array(np.array([[2.9, 2.1, 1], [3, 2.1, 1]]).T)
    box.compute_rir()
    (first,), (second,) = box.rir
    responses = first, second, first[: abs(first).argmax() + EARLY]
    *heard, early = (fftconvolve(voice, response)[: len(voice)] for response in responses)
    return np.stack(heard, axis=1), early


def late(sound):
    """dB of what no filter of 50 ms makes from the early sound, in the second half."""
    _, early = room()
    half = len(early) // 2
    lagged = np.stack([early[half - lag : len(early) - lag] for lag in range(EARLY)], axis=1)
    last = sound[half : len(early), 0]
    return apart(last, lagged @ np.linalg.solve(lagged.T @ lagged, lagged.T @ last))


def streamed(graph, mix, size):
    stream = graph.stream(RATE, mix.shape[1])
    chunks = [stream.process(mix[start : start + size]) for start in range(0, len(mix), size)]
    return stream, np.concatenate([*chunks, stream.flush()])[stream.delay :]


@pytest.mark.parametrize(
    ("channels", "taps", "delay", "iterations"), [(2, 10, 3, 3), (3, 5, 1, 1), (1, 4, 2, 2), (2, 1, 4, 3)]
)
def test_equals_nara_wpe(channels, taps, delay, iterations):
    heard, settings = echoing(channels), {"taps": taps, "delay": delay, "iterations": iterations}
    truth = wpe_v8(heard.data.astype(complex), **settings)
    assert apart(dried(heard, **settings), truth) < -70 and apart(heard.data, truth) > -20


@pytest.mark.parametrize("block", [15, 1])
def test_takes_late_echoes_out_of_a_room(block):
    mix, _ = room()
    assert late(alone(block=block).run(mix, RATE).sources) < late(mix) - 5


def test_a_stream_does_too_and_is_on_time():
    mix, early = room()
    _, sound = streamed(alone(), mix, 1000)
    assert late(sound) < late(mix) - 5
    assert fftconvolve(sound[:, 0], early[::-1]).argmax() == len(early) - 1


def test_only_selected_bins_change():
    heard = echoing()
    some = dried(heard, fb.Selection(heard.grid.subset(np.array([1, 3]))))
    assert np.array_equal(some[::2], heard.data[::2])
    assert apart(some[1::2], dried(heard)[1::2]) < -100


def test_a_selection_costs_its_share():
    few = {"few": {"type": "selector.uniform", "bins": 32, "in": {"spectra": "short"}}}
    whole, some = (
        next(node.block.total.value for node in graph.cost().nodes if node.id == "wpe")
        for graph in (alone(), alone().set(few | {"wpe.in.selection": "few"}))
    )
    assert some / whole == pytest.approx(32 / 257)


def test_silence_stays_silent_and_teaches_nothing():
    heard = echoing()
    assert not dried(on_every_bin(0 * heard.data)).any()
    padded = on_every_bin(np.pad(heard.data, ((0, 0), (0, 0), (50, 50))))
    assert apart(dried(padded)[..., 50:-50], dried(heard)) < -70


@pytest.mark.parametrize("gain", [1, 0.7, 0], ids=["copied", "scaled", "dead"])
def test_a_channel_without_news_changes_nothing(gain):
    one = echoing(1)
    both = dried(on_every_bin(np.concatenate([one.data, gain * one.data], axis=1)))
    assert apart(both[:, :1], dried(one)) < -60


@pytest.mark.parametrize("level", [1e-8, 3e4])
def test_the_level_does_not_matter(level):
    heard = echoing()
    assert apart(dried(on_every_bin(level * heard.data)) / level, dried(heard)) < -70


def test_too_few_frames_pass_through_with_a_note():
    heard = echoing(frames=39)
    assert np.array_equal(dried(heard), heard.data)
    assert "needs 40 frames" in Wpe().run(spectra=heard).notes[0]
    assert not Wpe().run(spectra=echoing(frames=40)).notes


def folded(node, heard, size):
    state = node.start()
    for start in range(0, heard.data.shape[2], size):
        marks = None if heard.spoiled is None else heard.spoiled[start : start + size]
        node.fold(state, replace(heard, data=heard.data[..., start : start + size], spoiled=marks))
    return state


@pytest.mark.parametrize("size", [1, 7, 130])
def test_neither_chunks_nor_a_marked_bang_matter(size):
    node, quiet = Wpe(block=3), replace(echoing(), spoiled=np.arange(300) == 128)
    bang = replace(quiet, data=quiet.data + 1e3 * quiet.spoiled.astype(np.float32))
    assert apart(node.learn(folded(node, bang, size)).filters, node.run(spectra=quiet).filters) < -80


def test_a_bang_stays_marked_for_the_graph_behind():
    marked = np.arange(4000) == 2000
    audio = fb.Audio(fb.Context(RATE, 2), np.zeros((2, 4000), np.float32), (0, 1), spoiled=marked)
    again = Istft().run(spectra=Stft(size=256).run(audio=audio)).spoiled
    assert again.shape == marked.shape and again[2000] and again.sum() == 256


def test_memory_does_not_grow_with_the_sound():
    short, long = (len(pickle.dumps(folded(Wpe(block=1), echoing(frames=n), 10))) for n in (160, 1600))
    assert long == pytest.approx(short, rel=0.01)


def test_forgetting_follows_a_change_of_room():
    """Five frames back, the echo is 0.3j in the first half and -0.3j in the second."""
    both = on_every_bin(np.concatenate([echoing().data.conj(), echoing().data], axis=2))
    kept, faded = (Wpe(block=3, forgetting=f).run(spectra=both).filters[:, 0, 2, 0].mean() for f in (1, 0.5))
    assert kept.imag > 0.1 and faded.imag < -0.1


@pytest.mark.parametrize("name", ["auxiva", "meeting"], ids=["relearned", "read-in-stages"])
def test_a_long_file(name, monkeypatch):
    (mix, images, _), graph = conversation(16, RATE, 0, rt60=0.4), before(name, {"input.sources": 2})
    whole = graph.run(mix, RATE, images)
    for constant, value in {"LONGEST_CLIP": 1, "BLOCK": (4.0, 4.0), "BLOCK_VALUES": 1000}.items():
        monkeypatch.setattr("flowbss.stream.long." + constant, value)
    long = graph.run(mix, RATE, images)
    assert long.long and not whole.long and long.sources.shape == whole.sources.shape
    assert long.metrics["sir"]["gain"] > 6
    if name == "meeting":
        assert apart(long["wpe"].filters, whole["wpe"].filters) < -60


@pytest.mark.parametrize("name", ["mobile", "mobile-plus", "auxiva", "ilrma", "cacgmm", "fastmnmf", "babble"])
def test_before_a_graph_it_is_that_graph_on_the_dry_sound(name):
    made, settings = scene(room__rt60=0.4), {"input.sample_rate": RATE, "input.sources": 2}
    mix, images = made.mix[: 3 * RATE], np.array(made.images)[:, : 3 * RATE]
    plain, graph = fb.load(name, settings), before(name, settings)
    result = graph.run(mix, RATE, images)
    truth = plain.run(result["sound"].data.T, RATE).sources
    assert min(apart(result.sources, truth), apart(result.sources, truth[:, ::-1])) < -20
    assert "sir" in result.metrics and not result["istft"].images.stale
    assert apart(sum(result["sound"].images), result["sound"].data) < -25  # the rest is the scene's noise
    own, costs = ({n.id: n.block.total.value for n in each.cost().nodes} for each in (plain, graph))
    assert {id: costs[id] for id in own} == own
    assert graph.cost().delay.value == pytest.approx(plain.cost().delay.value + 0.064)


def test_sixty_microphones_take_two_taps():
    with pytest.raises(fb.FlowbssError, match=r"10 for each of 60 channels(.|\n)*Set it to 2 or less"):
        before("dhma")
    assert before("dhma", size="32ms", band=8000, taps=2).cost().delay.value == pytest.approx(0.0576)


def test_a_stream_behind_it_keeps_its_pace_and_counts_only_its_own_passes():
    made, graph = scene(room__rt60=0.4), before("auxiva", {"stft.size": 1000})
    mix = made.mix[: 3 * RATE]
    (stream, sound), (_, again) = (streamed(graph, mix, size) for size in (len(mix), 77))
    assert stream.runner.hop == 128 and stream.delay == 512 + 1000
    assert np.array_equal(sound, again) and len(sound) == len(mix) and stream.passes
    silent, _ = streamed(graph, 0 * mix[:RATE], RATE)
    assert not silent.passes and any("Nothing was learned" in note for note in silent.notes)
