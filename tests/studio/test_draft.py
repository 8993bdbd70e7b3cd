"""Editing a graph as text. The oracle is `load`, on the text as it would be saved."""

import pickle
import random
import re
from copy import deepcopy

import pytest
from ruamel.yaml import YAML

import flowbss as fb
from flowbss import documents
from flowbss.studio.draft import OUTPUT, Draft, History

START = "version: 1\nextends: mobile\n"
TYPED = [
    "# c1\nversion: 1\nextends: mobile  # c2\nnodes:  # c3\n     # c4\n     ica:\n"
    "        iterations: 50   # c5\n        # c6\n     stft:   {size: 64ms,  # c7\n        window: sqrt_hann}\n# c8",
    "{version: 1, # c1\n extends: mobile,\n nodes: {ica: {iterations: 50}, # c2\n  stft: {size: '64ms'},}} # c3\n",
    '\ufeff---\r\n  version: 1 # c1\r\n  extends: "mobile"\r\n  description: | # c2\r\n    A # sign\r\n...\r\n',
]


def plain(text):
    return YAML(typ="safe", pure=True).load(text)


def saved(draft, text=None):
    (path := draft.folder / "saved.yaml").write_text(text or draft.text, encoding="utf-8")
    return fb.load(path)


def essence(graph):
    spelled = plain(graph.to_yaml())
    return spelled["nodes"], spelled["output"], spelled["input"]


@pytest.fixture
def mobile(tmp_path):
    return Draft.start("mobile", tmp_path)


@pytest.mark.parametrize("name", documents.bundled("graphs"))
def test_every_bundled_graph_opens_and_saves_as_itself(name, tmp_path):
    draft = Draft.start(name, tmp_path)
    assert draft.faults == []
    assert (
        draft.graph.pipeline.as_dict() == saved(draft).pipeline.as_dict() == fb.load(name).pipeline.as_dict()
    )


def test_only_what_differs_is_written(mobile):
    draft = mobile.set("selector", "bins", 32.0).set("input", "seconds", "5")
    assert draft.text == START + "nodes:\n  selector: {bins: 32}\ninput: {seconds: 5}\n"
    assert draft.set("selector", "bins", 64).set("input", "seconds", 3).text == START
    assert mobile.set("ica", "step", 0.01).text == START  # the type's default
    assert mobile.retype("ica", "ica.auxiliary").retype("ica", "ica.natural_gradient").text == START
    inserted = mobile.insert("postfilter.share", ("istft", "spectra"))
    assert inserted.ports("istft") == {"spectra": "postfilter"}
    assert inserted.remove("postfilter").text == START


def test_an_edit_changes_no_other_character(mobile):
    draft = mobile.with_text(TYPED[0])
    assert draft.set("ica", "iterations", 7).text == TYPED[0].replace("50", "7")
    assert draft.set("stft", "size", "32ms").text == TYPED[0].replace("64ms", "32ms")


def test_an_alias_is_spelled_out_and_its_other_user_left_alone(mobile):
    text = START + "nodes:\n  a: &m {type: metrics, in: {audio: istft}}  # c1\n  b: *m\n"
    draft = mobile.with_text(text).rewire("a", "audio", "input")
    assert (draft.ports("a")["audio"], draft.ports("b")["audio"]) == ("input", "istft")
    assert "# c1" in draft.text


def random_edit(draft, rng):
    id = rng.choice(list(draft.graph.nodes))
    port, move = rng.choice([*draft.ports(id)] or [""]), rng.randrange(6)
    if move == 0 and (types := draft.types_for(id)):
        return draft.retype(id, rng.choice(types))
    if move == 1 and (types := draft.insertable(id, port)):
        return draft.insert(rng.choice(types), (id, port))
    if move == 2 and (sources := draft.sources_for(id, port)):
        return draft.rewire(id, port, rng.choice(sources))
    if move == 3 and draft.removable(id):
        return draft.remove(id)
    for each in rng.sample(
        found := [each for each in draft.parameters(id) if each.stops], min(1, len(found))
    ):
        return draft.set(id, each.name, rng.choice(each.stops))
    return draft


def without_each_value(data):
    for key, value in data.items():
        rest = {other: deepcopy(each) for other, each in data.items() if other != key}
        if isinstance(value, dict):
            yield from (rest | ({key: less} if less else {}) for less in without_each_value(value))
        else:
            yield rest


def check_random_edits(draft, seed, edits):
    rng, history, texts = random.Random(seed), History(draft), [draft.text]
    for _ in range(edits):
        now = history.push(random_edit(history.now, rng))
        texts += [now.text] if now.text != texts[-1] else []
        assert now.faults == [], now.text
        assert sorted(re.findall(r"# c\d", now.text)) == re.findall(r"# c\d", draft.text)
    assert len(texts) > 1
    whole = essence(saved(now))
    assert essence(now.graph) == whole
    for shorter in without_each_value(data := plain(now.text)):
        if shorter.get("nodes") != data.get("nodes"):
            other = now.with_text(documents.dump(shorter))
            assert other.faults or essence(other.graph) != whole, (now.text, shorter)
    assert [history.undo().text for _ in texts[1:]] == texts[-2::-1]
    assert not history.can_undo
    assert [history.redo().text for _ in texts[1:]] == texts[1:]


@pytest.mark.parametrize("seed", range(len(TYPED)))
def test_random_edits_keep_typed_text_minimal_loadable_and_commented(mobile, seed):
    check_random_edits(mobile.with_text(TYPED[seed]), seed, 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["mobile-plus", "mobile-fdica", "mobile-live", "dhma", "meeting", "separate"]
)
def test_random_edits_of_other_graphs(name, tmp_path):
    check_random_edits(Draft.start(name, tmp_path), name, 6 if name == "separate" else 20)


def test_a_swap_brings_its_wiring_and_is_offered_only_if_it_fits(mobile):
    types = mobile.types_for("permuter")
    assert "permuter.envelope" in types
    assert "scaler.projection" not in types
    assert "filler.interpolating" in mobile.types_for("filler")
    assert mobile.types_for("istft") == ["istft"]  # others give audio too, but would bypass the separation
    for type in types:
        assert saved(mobile.retype("permuter", type)).nodes["permuter"].type == type
    assert saved(mobile.retype("selector", "selector.all")).cost().nodes


def test_only_sources_that_fit_are_offered(mobile):
    assert mobile.sources_for("apply", "separator") == ["filler"]  # the others lack bins, or are not scaled
    assert mobile.sources_for("excerpt", "spectra") == ["stft"]  # `apply` would close a loop
    assert "istft" in mobile.sources_for(OUTPUT, "audio")
    assert mobile.removable("metrics")
    assert not mobile.removable("scaler")


def test_every_stop_of_a_slider_is_valid(mobile):
    for each in mobile.parameters("stft"):
        assert all(fb.load("mobile", {f"stft.{each.name}": stop}) for stop in each.stops)
        assert each.name != "overlap" or {0.5, 0.75, 0.875} <= set(each.stops)


def test_a_sliders_range_is_valid_and_stays_while_it_is_turned(mobile):
    (bins,) = (each for each in mobile.parameters("selector") if each.name == "bins")
    assert (bins.kind, bins.value, bins.low, bins.high) == ("integer", 64, 8, 384)
    assert mobile.set("selector", "bins", 512).faults  # the next stop
    (turned,) = (
        each for each in mobile.set("selector", "bins", 8).parameters("selector") if each.name == "bins"
    )
    assert (turned.value, turned.default, turned.stops) == (8, 64, bins.stops)
    (fewer,) = (
        each for each in mobile.set("stft", "size", "32ms").parameters("selector") if each.name == "bins"
    )
    assert 64 <= fewer.high <= 129


@pytest.mark.parametrize(
    ("text", "line", "words", "drawn"),
    [
        (START + "nodes:\n  stft: {size: 64ms}\n  ica: {iterations: -1}\n", 5, "ica.iterations", True),
        (
            START + "nodes:\n  ica: {iterations: 9}\n  scaler: null\n",
            5,
            "filler.demixing is wired to scaler",
            True,
        ),
        (START + "nodes:\n  ica: {iterations: 9}\n  stft: {size: 8ms}\n", 5, "selector.bins", True),
        (START + "nodes:\n  ica: {type: nothing}\n", 4, "not a node type", True),
        (START + "short: [{below: 2, set: {ica.iterations: -1}}]\n", 3, "ica.iterations", True),
        (START + "nodes:\n\tica: {}\n", 4, "not valid YAML", False),
        (START + "---\na: 1\n", 4, "second document", False),
        ("version: 1\nextends: mobil\n", 2, "neither a file", False),
        ("", 1, "no `key: value` pairs", False),
        pytest.param("#" * 300_000, 1, "larger than", False, id="long"),
    ],
)
def test_faults_have_their_line(mobile, text, line, words, drawn):
    draft = mobile.with_text(text)
    assert [fault.line for fault in draft.faults if words in fault.message] == [line]
    assert (draft.graph is not None) == drawn
    if drawn:
        assert "istft" in draft.graph.draw()._repr_svg_()
    else:
        assert draft.parameters("ica") == draft.types_for("ica") == draft.sources_for("ica", "spectra") == []


def test_a_graph_with_faults_can_be_edited_and_mended(mobile):
    broken = mobile.rewire("ica", "spectra", "nowhere").set("ica", "iterations", 7)
    assert "excerpt" in broken.sources_for("ica", "spectra")
    assert broken.rewire("ica", "spectra", "excerpt").text == START + "nodes:\n  ica: {iterations: 7}\n"
    assert "ica.auxiliary" in mobile.with_text(START + "nodes: {ica: {type: nothing}}").types_for("ica")


NESTED = """version: 1
nodes:
  a: {graph: mobile, set: {selector.bins: 32, ica.iterations: 9}}
  b: {graph: mobile}
  size: {type: choice.input, least: {a: 2, b: 3}}
  both: {choose: size, among: [a, b]}
output: both
"""


def test_nested_nodes_and_choices(mobile):
    draft = mobile.with_text(NESTED)
    nodes = saved(draft.set("a.selector", "bins", 16).retype("b.ica", "ica.auxiliary")).nodes
    assert (nodes["a.selector"].bins, nodes["a.ica"].iterations, nodes["b.selector"].bins) == (16, 9, 64)
    assert nodes["b.ica"].type == "ica.auxiliary"
    assert "b.postfilter" in saved(draft.insert("postfilter.share", ("b.istft", "spectra"))).nodes
    assert draft.parameters("both")[0].choices == ("a", "b")
    assert saved(draft.set("both", "pick", "a")).nodes["both"].pick == "a"
    assert "b" in draft.sources_for("both", "b")
    assert draft.rewire("both", "b", "input").ports("both").items() >= {"a": "a", "b": "input"}.items()
    assert not any(id.startswith("b.") for id in saved(draft.set("b.ica", "iterations", 3).remove("b")).nodes)
    assert saved(draft.set("size", "least", "{a: 2, b: 4}")).nodes["size"].least == {"a": 2, "b": 4}


def test_a_users_file_never_comes_to_extend_itself(tmp_path):
    (own := tmp_path / "my.yaml").write_text(START + "# mine\n")
    own.write_text(Draft.start("my.yaml", tmp_path).set("ica", "iterations", 7).text_for(own))
    assert fb.load(own).nodes["ica"].iterations == 7
    assert "# mine" in own.read_text()
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/next.yaml").write_text("version: 1\nextends: ../my.yaml\n")
    draft = Draft.start("sub/next.yaml", tmp_path)
    assert saved(draft).nodes["ica"].iterations == 7
    for path in (own, tmp_path / "sub/next.yaml"):
        with pytest.raises(fb.FlowbssError, match="built on"):
            draft.text_for(path)
    with pytest.raises(fb.FlowbssError, match="built on"):
        draft.with_text("version: 1\nextends: ./new.yaml").text_for(tmp_path / "new.yaml")


def test_an_edit_after_undo_ends_the_redo(mobile):
    history = History(mobile)
    history.push(mobile.set("ica", "iterations", 7))
    history.undo()
    history.push(mobile)
    assert history.can_redo
    history.push(mobile.set("ica", "iterations", 8))
    assert not history.can_redo
    assert pickle.loads(pickle.dumps(history)) == history
