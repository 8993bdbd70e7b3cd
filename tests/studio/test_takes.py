"""The studio's sound: it equals the commands', only what changed runs again, and the worker can be stopped."""

import asyncio
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss import documents
from flowbss.errors import FlowbssError
from flowbss.scenes import render, render_scene
from flowbss.studio import downloads
from flowbss.studio.cache import OVERHEAD, Cache
from flowbss.studio.draft import Draft
from flowbss.studio.room import MAX_SECONDS, Room
from flowbss.studio.stage import Request, Stage
from flowbss.studio.worker import Cancelled, Overtaken, Runner

GRAPHS = list(documents.bundled("graphs"))
ROOM = Room.load("mobile").but(seconds=3)
NODES = '''
import time
import flowbss as fb

class Slow(fb.Node):
    """Waits, and passes the sound on."""

    type = "slow"
    seconds: float = 0

    def plan(self, audio):
        return audio

    def cost(self, audio):
        return fb.Cost()

    def run(self, audio: fb.Audio) -> fb.Audio:
        time.sleep(self.seconds)
        return audio
'''


def new_stage(folder=Path()):
    return Stage(folder, lambda what, done: None)


def request(graph, source=ROOM, stream=False, **settings):
    return Request(fb.load(graph, settings).pipeline.document, source, stream)


def flat(metrics):
    """Every figure by its path."""
    if not isinstance(metrics, dict | list):
        return {"": metrics}
    items = metrics.items() if isinstance(metrics, dict) else enumerate(metrics)
    return {f"{key}.{inner}": value for key, each in items for inner, value in flat(each).items()}


def test_moving_changes_only_the_place_of_who_moved():
    rng, room = np.random.default_rng(0), Room.load("meeting")
    for _ in range(5):
        who, (x, y) = int(rng.integers(4)), rng.uniform(0.5, 1.5, 2)
        expected = np.array(room.talkers)
        expected[who] = x, y
        heights = [talker.offset[2] for talker in room.scene.talkers]
        room = room.moved(who, x, y).moved("array", *rng.uniform(3.8, 4.1, 2))
        np.testing.assert_allclose(room.talkers, expected, atol=0.015)
        np.testing.assert_allclose([talker.offset[2] for talker in room.scene.talkers], heights, atol=0.01)
    assert Room.from_dict(json.loads(json.dumps(room.as_dict()))) == room


def test_nobody_is_dragged_through_a_wall_or_into_the_array():
    np.testing.assert_allclose(ROOM.moved(0, -9, 99).talkers[0], (0.15, 4.85), atol=0.01)
    assert ROOM.moved(0, *ROOM.array).scene.talkers[0].distance == 0.2


@pytest.mark.parametrize(
    "change", [lambda: ROOM.but(seconds=301), lambda: ROOM.but(rt60=1.1), lambda: ROOM.with_talkers(13)]
)
def test_a_room_beyond_the_limits_is_refused(change):
    with pytest.raises(FlowbssError, match="the studio's limit"):
        change()


def test_a_recording_beyond_the_limits_is_refused(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros((8000 * (MAX_SECONDS + 1), 2), np.int16), 8000)
    with pytest.raises(FlowbssError, match=r"long\.wav lasts 301 s"):
        new_stage().take(request("mobile", tmp_path / "long.wav"))


def test_the_cache_drops_what_was_used_longest_ago():
    cache = Cache(2 * (OVERHEAD + 100))
    cache.put("a", 1, 100)
    cache.put("b", 2, 100)
    cache.get("a")
    cache.put("c", 3, 100)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]


@pytest.mark.slow
def test_moving_one_talker_simulates_one(monkeypatch):
    stage, simulated, image = new_stage(), [], render._image
    stage.take(request("mobile"))
    monkeypatch.setattr(render, "_image", lambda *given: simulated.append(given[1]) or image(*given))
    room = ROOM.moved(1, 4, 3).but(snr=20)
    take = stage.take(request("mobile", room))
    assert simulated == [1]
    np.testing.assert_array_equal(take.mixture, render_scene(room.scene).mix[:, 0])


@pytest.mark.slow
def test_only_what_follows_a_change_runs_again():
    stage, changed = new_stage(), request("mobile", **{"ica.iterations": 20})
    assert "stft" in stage.take(request("mobile")).ran
    warm, cold = stage.take(changed), new_stage().take(changed)
    assert warm.ran == ("ica", "permuter", "scaler", "filler", "apply", "istft", "metrics")
    np.testing.assert_array_equal(warm.talkers, cold.talkers)
    assert (warm.metrics, warm.notes) == (cold.metrics, cold.notes)
    assert stage.take(request("mobile")).ran == ()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("mobile", ("selector", "bins", 32)),
        ("mobile-plus", ("stft", "overlap", 0.5)),
        ("meeting", ("stft", "size", "256ms")),
        ("speakerphone-pair", ("metrics", "settling", 8)),
    ],
)
def test_a_take_and_its_costs_equal_those_of_the_saved_files(name, edit, tmp_path):
    start = Draft.start(name, tmp_path)
    draft, first, stage = start.set(*edit), Room.for_graph(start.graph), new_stage()
    room = first.moved(0, 1.5, 3)
    for each, source in ((start, first), (start, room), (draft, room)):  # so that kept values serve
        take = stage.take(Request(each.graph.pipeline.document, source, False))
    (tmp_path / "saved.yaml").write_text(draft.text)
    (tmp_path / "room.yaml").write_text(room.to_yaml())
    fb.simulate(tmp_path / "room.yaml", tmp_path / "scene")
    saved = fb.load(tmp_path / "saved.yaml")
    result = saved.run_files(tmp_path / "scene", tmp_path / "out")
    np.testing.assert_array_equal(take.talkers, result.sources.T)
    assert flat(take.metrics) == pytest.approx(flat(result.metrics), abs=1e-9)
    assert (take.turns, sorted(take.notes)) == (result.turns, sorted(result.notes))
    assert draft.graph.cost().as_dict() | {"graph": ""} == saved.cost().as_dict() | {"graph": ""}
    for source in ("scene", "room.yaml"):
        again = stage.take(Request(draft.graph.pipeline.document, tmp_path / source, False))
        assert again.quality == take.quality


@pytest.mark.slow
def test_a_streamed_take_is_what_the_stream_gives(tmp_path):
    room, stage = ROOM.but(seconds=6), new_stage(tmp_path)
    asked = request("mobile-live", room, stream=True)
    take, stream = stage.take(asked), fb.load("mobile-live").stream(8000)
    whole = np.concatenate([stream.process(render_scene(room.scene).mix), stream.flush()])[stream.delay :]
    np.testing.assert_array_equal(take.talkers, whole.T)
    assert take.quality > 0
    saved = zipfile.ZipFile(io.BytesIO(stage.talkers(asked))).read("source_2.wav")
    np.testing.assert_array_equal(soundfile.read(io.BytesIO(saved), dtype="float32")[0], whole[:, 1])


@pytest.mark.slow
@pytest.mark.parametrize("name", GRAPHS)
def test_every_bundled_graph_opens_and_runs(name, tmp_path):
    graph = Draft.start(name, tmp_path).graph
    room = Room.for_graph(graph)
    take = new_stage().take(Request(graph.pipeline.document, room, graph.pipeline.stream.preferred))
    assert take.talkers.shape[1] == room.scene.samples and take.talkers.any()
    assert take.rate == graph.pipeline.input.sample_rate
    if name not in ("outputs", "sides"):  # these two unmix nothing
        assert take.quality > 0


@pytest.fixture
def runner(tmp_path):
    (tmp_path / "slow.py").write_text(NODES)
    runner = Runner(tmp_path, [tmp_path / "slow.py"])
    yield runner
    runner.close()


@pytest.mark.slow
def test_the_worker_gives_sound_pictures_and_downloads(runner, tmp_path):
    draft, told = Draft.start("mobile-live", tmp_path), []
    take = asyncio.run(runner.run(draft, ROOM, lambda what, done: told.append(what)))
    assert {"simulating the room", "ica"} <= set(told)
    assert list(take.wavs) == ["Mixture", "Talker 1", "Talker 2"]
    runner.close()  # what it kept is made again
    assert take.picture("selector")[0][1].startswith(b"\x89PNG") and take.picture("absent") == []
    record = json.loads(zipfile.ZipFile(io.BytesIO(downloads.talkers_zip(take))).read("run.json"))
    assert record["metrics"] == take.metrics
    assert "Spectrogram: Talker 2" in downloads.report_html(take)
    assert "Makefile" in zipfile.ZipFile(io.BytesIO(downloads.c_zip(draft))).namelist()


def test_a_graph_that_does_not_export_says_why(tmp_path):
    with pytest.raises(FlowbssError, match="does not export to C"):
        downloads.c_zip(Draft.start("separate", tmp_path))


@pytest.mark.slow
def test_the_worker_reads_nothing_outside_its_folder(runner, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "talk.wav"
    soundfile.write(outside, render_scene(ROOM.scene).mix, 8000)
    (tmp_path / "link.wav").symlink_to(outside)
    (tmp_path / "own.wav").write_bytes(outside.read_bytes())
    scene = ROOM.as_dict() | {"talkers": [{"direction": 0, "voice": str(outside)}]}
    (tmp_path / "scene.yaml").write_text(documents.dump(scene))
    draft = Draft.start("mobile", tmp_path)
    for source in (outside, Path("link.wav"), Path("scene.yaml"), Room.from_dict(scene)):
        with pytest.raises(FlowbssError, match="outside"):
            asyncio.run(runner.run(draft, source))
    take = asyncio.run(runner.run(draft, Path("own.wav")))
    assert len(take.talkers) == 2 and take.quality is None


@pytest.mark.slow
def test_runs_are_overtaken_cancelled_and_outlive_their_worker(runner, tmp_path, monkeypatch):
    from flowbss import registry

    monkeypatch.setattr(registry, "_types", registry.registered())
    registry.load_nodes(tmp_path / "slow.py")
    light = Draft.start("mobile", tmp_path)

    async def waiting(seconds):
        """A run that has reached the slow node."""
        nodes = f"{{wait: {{type: slow, seconds: {seconds}, in: {{audio: istft}}}}}}"
        draft = light.with_text(f"version: 1\nextends: mobile\nnodes: {nodes}\noutput: wait\n")
        reached = asyncio.Event()
        task = asyncio.create_task(runner.run(draft, ROOM, lambda what, _: what == "wait" and reached.set()))
        await asyncio.wait([task, asyncio.create_task(reached.wait())], return_when="FIRST_COMPLETED")
        assert reached.is_set(), task.result()
        return task

    async def story():
        quality = (await runner.run(light, ROOM)).quality
        for seconds, survives in ((0.3, True), (600, False)):
            older, worker = await waiting(seconds), runner.process
            assert (await runner.run(light, ROOM)).quality == quality
            with pytest.raises(Overtaken):
                await older
            assert worker.is_alive() == survives
        heavy, worker = await waiting(600), runner.process
        runner.cancel()
        with pytest.raises(Cancelled):
            await heavy
        assert not worker.is_alive()
        doomed = await waiting(600)
        runner.process.kill()
        with pytest.raises(FlowbssError, match="process died"):
            await doomed
        assert (await runner.run(light, ROOM)).quality == quality

    asyncio.run(story())
