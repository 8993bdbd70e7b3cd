import os
import pickle

import pytest

from flowbss import DocumentError, FlowbssError, documents

TEXT = "a:\n  b: [1, 1e-3]\n  c: café\n"
DATA = {"a": {"b": [1, 0.001], "c": "café"}}


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n"),
        f"---\n{TEXT}---\n",
    ],
)
def test_files_as_editors_save_them(content):
    document = documents.parse(content, "f")
    assert document.data == DATA


def test_places_fall_back_on_the_nearest_parent():
    document = documents.parse(TEXT, "f")
    assert document.place("a", "b", 1) == "f:2:10"
    assert document.place("a", "c", "absent") == "f:3:3"


def test_own_keys_win_over_merged_ones():
    assert documents.parse("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "f").data["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: !!python/name:os.getcwd x", "is not allowed"),
        ("a: !!int [1]", "is not allowed"),
        ("a: &a [*a]", "24 levels"),
        ("a: &a {<<: *a}", "24 levels"),
        ("[" * 1000, "24 levels"),
        ("a: 1\n---\nb: 2", "f:3:1: a second document"),
        ("```yaml\na: 1\n```", "f:1:1: this line is a Markdown fence"),
        ("[a]: 1", "plain text"),
        ("a: é".encode("latin-1"), "UTF-8"),
        ("a:\xa01\nb: 2", "f:1:3: this line has a no-break space"),
        ("a: 1\nb:\xa02\nc: 3", "no-break space"),
        ("a:\n  b:\xa02", "f:2:3: this line has a no-break space"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_refusals(text, message):
    with pytest.raises(FlowbssError, match=message):
        documents.parse(text, "f")


def test_a_no_break_space_is_fine_in_prose():
    assert documents.parse("description: 3\xa0cm  # a:\xa0b", "f").data == {"description": "3\xa0cm"}


def test_a_large_file_is_refused(tmp_path):
    (tmp_path / "big.yaml").write_text("#" * (documents.MAX_BYTES + 1))
    with pytest.raises(FlowbssError, match="larger than 256 kB"):
        documents.read(tmp_path / "big.yaml")


def test_dump_reads_back():
    data = {"z": "1", "a": ["null", "x: y", 1e-9, None]}
    assert list(documents.parse(documents.dump(data), "f").data.items()) == list(data.items())


def test_errors_cross_a_process_boundary():
    with pytest.raises(DocumentError, match="given twice") as refusal:
        documents.parse("a: 1\na: 2", "f")
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


@pytest.mark.parametrize("kind", ["graphs", "profiles", "arrays", "scenes", "studies"])
def test_a_bundled_file_reads_as_a_users_copy_of_it_would(kind):
    for path in documents.bundled(kind).values():
        assert repr(documents.read(path)) == repr(documents.parse(path.read_bytes(), path.name))


def test_a_path_that_leaves_the_bundle_keeps_the_limit_on_nesting(tmp_path):
    (tmp_path / "deep.yaml").write_text("[" * 100 + "]" * 100)
    bundle = documents.bundled("graphs")["mobile"].parent
    with pytest.raises(DocumentError, match="nesting is deeper"):
        documents.read(bundle / os.path.relpath(tmp_path / "deep.yaml", bundle.resolve()))
