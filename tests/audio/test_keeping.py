"""What is slow to make is made once, whoever reads it and in whatever blocks."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import flowbss as fb
from flowbss.api.records import RUN
from flowbss.audio import as_recording, keeping
from flowbss.files import staged_folder

SOUND = np.random.default_rng(0).normal(size=(50_001, 3)).astype(np.float32)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("flowbss.audio.sound.PIECE_VALUES", 1)
    monkeypatch.setattr(keeping, "IN_MEMORY", 100_000)


def counted(fails_at=None):
    """A kept recording, and the lengths of the blocks that had to be made for it."""
    plain, made = as_recording(SOUND, 8000), []

    def blocks(size):
        for number, block in enumerate(plain.blocks(size)):
            if number == fails_at:
                raise fb.FlowbssError("damaged")
            made.append(len(block))
            yield block

    return keeping.kept(replace(plain, blocks=blocks, slow=True)), made


def test_readings_that_overtake_each_other_make_each_sample_once():
    recording, made = counted()
    next(recording.blocks(9000))
    assert sum(made) < len(SOUND) / 2
    for whole in fb.side_by_side(lambda size: np.vstack(list(recording.blocks(size))), [777, 20_000, 4096]):
        np.testing.assert_array_equal(whole, SOUND)
    assert sum(made) == len(SOUND)


def test_every_reading_meets_the_error():
    recording, _ = counted(fails_at=3)
    for _ in range(2):
        with pytest.raises(fb.FlowbssError, match="damaged"):
            recording.read()


@pytest.mark.parametrize(("free", "times"), [(10**9, 1), (SOUND.nbytes, 2)])
def test_it_is_kept_on_the_disk_of_the_results_if_that_has_room(tmp_path, monkeypatch, free, times):
    asked = []
    monkeypatch.setattr(keeping, "disk_usage", lambda path: asked.append(path) or SimpleNamespace(free=free))
    recording, made = counted()
    with staged_folder(tmp_path, RUN, [], False):
        for _ in range(2):
            np.testing.assert_array_equal(recording.read(), SOUND)
    assert asked == [tmp_path] and sum(made) == times * len(SOUND)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]
