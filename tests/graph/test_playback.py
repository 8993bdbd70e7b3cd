"""`input.playback`: the channel that a loudspeaker played reaches the nodes as it was recorded."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss import registry
from flowbss.graph.probe import noise_talkers

RATE = 8000
PLAIN = "version: 1\ninput: {sample_rate: 8000, sources: 2}\nnodes: {less: {type: less}}\noutput: less\n"


@pytest.fixture(autouse=True)
def less(monkeypatch):
    monkeypatch.setattr(registry, "_types", dict(fb.node_types()))

    class Less(fb.FrameNode):
        """Takes the playback from every microphone."""

        type = "less"

        def step(
            self,
            state,
            audio: Annotated[fb.Audio, fb.Port(default="input")],
            playback: Annotated[fb.Audio, fb.Port(default="input.playback")],
        ) -> fb.Audio:
            assert playback.data.shape == (1, audio.data.shape[1])
            return replace(audio, data=audio.data - playback.data, images=audio.images.map(np.asarray))

        def plan(self, audio):
            return audio

        def cost(self, audio, playback):
            return fb.Ops(add=audio.samples * audio.channels * playback.channels)


def room(seconds=2):
    """Two microphones, and between them a playback with a burst and an offset, which a microphone would lose."""
    near = 0.05 * noise_talkers(fb.Context(RATE, 2), seconds * RATE, False).data.T
    played = np.random.default_rng(1).normal(0.01, 0.02, len(near)).astype(np.float32)
    played[5000:5010] = 0.9
    return np.column_stack([near[:, 0], played, near[:, 1]]), near, played[:, None]


def streamed(graph, sound, **options):
    stream = graph.stream(RATE, sound.shape[1], **options)
    return np.concatenate([stream.process(sound), stream.flush()])[stream.delay :]


def test_a_clip_gets_the_playback_unmended_and_zeros_without_one():
    graph, (sound, near, played) = fb.parse(PLAIN), room()
    result = graph.run(sound, RATE, playback=1)
    assert result.live_mics == [0, 2]
    np.testing.assert_array_equal(result["input.playback"].data, played.T)
    np.testing.assert_allclose(
        graph.run(near, RATE)["less"].data - result["less"].data, np.tile(played.T, (2, 1)), atol=1e-6
    )


def test_a_stream_gets_it_too():
    graph, (sound, near, played) = fb.parse(PLAIN), room()
    sound[100, 1], played[100] = np.nan, 0
    np.testing.assert_allclose(
        streamed(graph, near) - streamed(graph, sound, playback=1), np.tile(played, 2), atol=1e-6
    )


@pytest.mark.slow
def test_a_long_recording_gets_it_block_by_block(monkeypatch):
    monkeypatch.setattr("flowbss.stream.long.BLOCK_VALUES", 10_000)
    graph, (sound, near, played) = fb.parse(PLAIN), room(14)
    result = graph.run(sound, RATE, playback=1)
    assert result.long
    np.testing.assert_allclose(graph.run(near, RATE).sources - result.sources, np.tile(played, 2), atol=1e-5)


@pytest.mark.parametrize(
    ("wiring", "heard"), [("", "input.playback"), (", in: {playback: first}", "first.audio")]
)
def test_a_nested_graph_hears_the_outer_playback_or_what_it_is_wired_to(tmp_path, wiring, heard):
    (tmp_path / "inner.yaml").write_text(PLAIN)
    outer = (
        f"version: 1\nnodes: {{first: {{type: less}}, inner: {{graph: inner.yaml{wiring}}}}}\noutput: inner\n"
    )
    (tmp_path / "outer.yaml").write_text(outer)
    graph = fb.load(tmp_path / "outer.yaml")
    for each in (graph, fb.parse(graph.to_yaml())):
        assert ".".join(each.pipeline.steps["inner.less"].wires["playback"]) == heard


def test_it_is_costed_drawn_and_held_to_the_contracts():
    graph = fb.parse(PLAIN).set({"input.seconds": 1})
    assert graph.cost().nodes[0].block.total.value == 2 * RATE
    assert "playback" in graph.draw()._repr_svg_()
    graph.check()


@pytest.mark.parametrize(
    ("channels", "options", "message"),
    [
        (3, {"playback": 3}, "has 3 channels, so there is no channel 4"),
        (3, {"playback": -1}, "not a channel's number"),
        (3, {"playback": "2"}, "not a channel's number"),
        (3, {"playback": 1, "mics": [0, 1]}, "channel 2 is the playback, and so cannot be a microphone"),
        (2, {"playback": 1}, "only one microphone beside the playback"),
    ],
)
def test_a_wrong_playback_is_refused(channels, options, message):
    graph, sound = fb.parse(PLAIN), room()[0][:, :channels]
    with pytest.raises(fb.FlowbssError, match=message):
        graph.run(sound, RATE, **options)
    with pytest.raises(fb.FlowbssError, match=message):
        graph.stream(RATE, channels, **options)


def test_a_graph_that_does_not_use_it_says_so():
    graph = fb.parse(PLAIN).set({"less": None, "output": "input"})
    for notes in (graph.run(room()[0], RATE, playback=1).notes, graph.stream(RATE, playback=1).notes):
        assert any(note.startswith("Channel 2 is the playback, which graph does not use") for note in notes)


def test_a_scene_folder_with_an_echo_has_its_playback_last(tmp_path):
    _, near, played = room()
    for name in ("mix", "image_1", "echo"):
        soundfile.write(tmp_path / f"{name}.wav", np.hstack([near, played]), RATE, "FLOAT")
    np.testing.assert_array_equal(fb.parse(PLAIN).run_files(tmp_path)["input.playback"].data, played.T)
