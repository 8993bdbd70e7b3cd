"""What a tab keeps, and the files that it may write."""

import json
from pathlib import Path

import pytest

from flowbss import FlowbssError
from flowbss.studio import openings
from flowbss.studio.kept import STORE, Store
from flowbss.studio.session import Budget, Exists, Session, Try


@pytest.fixture
def session(tmp_path):
    (folder := tmp_path / "work").mkdir()
    session = Session(folder, openings.of_graph(folder, "mobile"))
    yield session
    session.close()


def reopened(session, folder):
    again = Session(folder, Store(folder).read(session.tab))
    again.close()
    return again


def test_all_is_kept_even_a_text_that_does_not_parse(session):
    session.history.push(session.history.now.with_text("# größer\nnodes: ["))
    session.budget, session.pinned = Budget("cortex-m7", 0.5, True), Try("a", None, 0.1)
    session.source = session.source.but(rt60=0.31)
    session.tries.append(Try("b", 7.5, 0.2))
    session.keep()
    again = reopened(session, session.folder)
    assert again.history.now.text == "# größer\nnodes: ["
    for name in ("source", "budget", "tries", "pinned"):
        assert getattr(again, name) == getattr(session, name)
    assert again.tab != session.tab


def test_the_folder_may_move(session, tmp_path):
    session.source = session.upload("take.wav", b"sound")
    session.keep()
    assert reopened(session, session.folder.rename(tmp_path / "moved")).source.read_bytes() == b"sound"


def test_damaged_and_newer_files_are_left_and_copies_go(session, caplog):
    session.keep()
    store = Store(session.folder)
    good = store.path(session.tab).read_bytes()
    newer = json.dumps(json.loads(good) | {"version": 2}).encode()
    bad = {"cut": good[:50], "empty": b"", "binary": b"\xff\x00", "list": b"[" * 9999, "newer": newer}
    for name, content in (bad | {"copy": good}).items():
        store.path(name).write_bytes(content)
    store.tidy()
    assert {name: store.path(name).read_bytes() for name in bad} == bad
    assert len([tab for tab in store.tabs() if store.read(tab)]) == 1
    assert session.earlier() == []


def test_saving_asks_before_it_replaces(session):
    (path := session.folder / "my.yaml").write_text("mine")
    with pytest.raises(Exists):
        session.save_as(" my ")
    assert path.read_text() == "mine"
    assert session.save_as("my.yaml", overwrite=True).read_text() == session.history.now.text
    assert session.save_as("nodes.py").name == "nodes.py.yaml"


@pytest.mark.parametrize(
    "stem", ["../a", "a/b", "..\\a", "c:a", ".a", "a\0", "a\nb", "NUL", "é" * 101, "", "link"]
)
def test_a_name_cannot_lead_elsewhere(session, tmp_path, stem):
    for suffix in (".yaml", ".wav"):
        (session.folder / f"link{suffix}").symlink_to(tmp_path / f"outside{suffix}")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(FlowbssError):
        session.save_as(f"{stem}.yaml", overwrite=True)
    with pytest.raises(FlowbssError):
        session.upload(f"{stem}.wav", b"sound")
    assert set(tmp_path.rglob("*")) == before
    assert session.recordings() == []


def test_drafts_are_not_kept_through_a_link(session, tmp_path):
    (session.folder / STORE).symlink_to(tmp_path)
    with pytest.raises(FlowbssError, match="outside"):
        session.keep()


def test_an_upload_replaces_nothing_and_is_only_sound(session, monkeypatch):
    names = [session.upload("take.wav", content).name for content in (b"a", b"b", b"a", b"c")]
    assert names == ["take.wav", "take-2.wav", "take.wav", "take-3.wav"]
    assert sorted(path.read_bytes() for path in session.recordings()) == [b"a", b"b", b"c"]
    with pytest.raises(FlowbssError, match="not a recording"):
        session.upload("nodes.py", b"")
    monkeypatch.setattr("flowbss.studio.session.MAX_UPLOAD", 3)
    with pytest.raises(FlowbssError, match="is over"):
        session.upload("long.wav", b"1234")


@pytest.mark.slow
def test_every_lesson_opens_with_its_graph_scene_and_task(session):
    assert len(session.lessons()) == len(openings.LESSONS)
    for number, lesson in openings.LESSONS.items():
        kept = openings.of_lesson(session.folder, number)
        assert not session.history.now.with_text(kept.text).faults
        assert (
            kept.source == Path(STORE, lesson.scene) and (session.folder / kept.source / "mix.wav").exists()
        )
        assert len(kept.task) > 30 and "<" not in kept.task
