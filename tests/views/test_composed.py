"""Nested graphs, choices and named outputs, in each view."""

import csv
import json
import shlex
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from typer.testing import CliRunner
from views.test_drawing import SVG, marked, words
from views.test_verdicts import assert_as_its_command

import flowbss as fb
from flowbss.cli import app
from flowbss.graph.costing import estimate
from flowbss.views.labels import FAULT
from flowbss.views.report import _worst
from flowbss.views.units import si
from support.pages import opened

NESTED = """
version: 1
nodes:
  pair: {graph: mobile, in: {audio: input}, set: {selector.bins: 32}}
output: pair
"""


def cli(*arguments):
    result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def drawn(graph, **options):
    return ElementTree.fromstring(graph.draw(**options).bytes("svg"))


def boxes(root):
    """What each box says, by its title."""
    said = [words(group) for group in root.iter(f"{SVG}g") if group.get("class") == "node"]
    return {each.split()[0]: each for each in said}


def test_a_closed_graph_costs_what_it_does_alone():
    shown = boxes(drawn(fb.parse(NESTED)))
    assert set(shown) == {"input", "pair", "output"}
    assert f"{si(fb.load('mobile', {'selector.bins': 32}).cost().operations)} · 100.0%" in shown["pair"]


def test_an_open_graph_shows_its_nodes_and_keeps_their_ids_out_of_the_syntax():
    graph = fb.parse(NESTED)
    root = drawn(graph, open="pair")
    assert set(boxes(root)) == {"input", "output", *graph.nodes}
    assert not any("." in each.get("id", "") for each in root.iter())
    with pytest.raises(fb.FlowbssError, match="no nested graph pear"):
        graph.draw(open=["pear"])


def test_a_fault_opens_its_graph():
    broken = fb.load(
        "separate", {"pair.ica.iterations": -1, "separated.among": ["pair", "nobody"]}, strict=False
    )
    root = drawn(broken)
    assert {"pair.ica", "separated"} <= set(marked(root, "stroke", FAULT))
    assert "babble" in boxes(root) and "babble.stft" not in boxes(root)


def test_separate_is_drawn_as_an_overview():
    graph = fb.load("separate")
    shown, choice = boxes(drawn(graph)), graph.pipeline.choices["at_once"]
    assert len(shown) < 40
    assert {*choice.node.alternatives(), "separated", "floor", *graph.pipeline.outputs} <= set(shown)
    assert "pair.ica" not in shown


def test_a_difference_inside_a_closed_graph_is_marked():
    graph = fb.parse(NESTED)
    assert "ica.iterations=3" in words(drawn(graph, against=graph.set({"pair.ica.iterations": 3})))


@pytest.mark.slow
def test_cost_gives_each_alternative_and_the_worst():
    data = json.loads(cli("cost", "separate", "--json"))
    each = {name: way["total"] for name, way in data["alternatives"].items()}
    assert {"meeting", "together", "babble"} <= set(each)
    assert (
        data["total"]["load"] == each[data["worst"]]["load"] == max(total["load"] for total in each.values())
    )
    assert "pair.ica" in [node["id"] for node in data["alternatives"]["together"]["nodes"]]
    table = cli("cost", "separate")
    assert all(si(total["operations"]) in table for total in each.values())
    rows = csv.DictReader(cli("cost", "separate", "--format", "csv").splitlines())
    totals = {row["alternative"]: int(row["operations"]) for row in rows if row["id"] == "total"}
    assert totals == {name: total["operations"] for name, total in each.items()}


def test_validate_counts_the_parts(tmp_path):
    (tmp_path / "g.yaml").write_text(NESTED)
    assert f"{len(fb.load('mobile').nodes)} nodes, 1 nested graph." in cli(
        "validate", str(tmp_path / "g.yaml")
    )


def test_a_dotted_node_is_explained_as_its_graph_has_it():
    text = fb.explain("pair.selector", fb.parse(NESTED))
    assert "bins: 32" in text and "## selector.determinant" in text
    assert fb.explain("mobile.ica") == fb.explain("ica", "mobile")
    assert "`pair.ica`" in fb.explain("separate.pair") and "choose: floor" in fb.explain("separate.separated")
    with pytest.raises(fb.FlowbssError, match=r"no node pair\.icq"):
        fb.explain("pair.icq")


@pytest.mark.parametrize(
    "change",
    [
        {"nodes": {"a": {"graph": 3}}},
        {"nodes": {"a": {"graph": "mobile", "bins": 3}}},
        {"nodes": {"a": {"graph": "mobile", "in": {"sound": "input"}}}},
        {"nodes": {"a": {"choose": "b", "among": 3}}},
        {"nodes": {"a": {"choose": "b", "amongst": ["c"]}}},
        {"nodes": {"a..b": {"type": "stft"}}},
        {"outputs": {"turns": 3}},
        {"short": [{"below": 0, "set": {}}]},
    ],
)
def test_the_schema_rejects_bad_compositions(change):
    validator, good = Draft202012Validator(fb.schema()), {"version": 1, "extends": "separate"}
    assert validator.is_valid(good | {"nodes": {"pair.ica": {"iterations": 3}}})
    assert not validator.is_valid(good | change)


def test_a_saved_graph_matches_the_schema():
    Draft202012Validator(fb.schema()).validate(fb.load("separate").pipeline.as_dict())


def test_networkx_has_every_alternative():
    graph = fb.load("separate")
    network, ways = graph.to_networkx(), graph.cost().branches
    assert network.nodes["separated"]["type"] == "choose" and network.has_edge("floor", "separated", "choose")
    for name in ("meeting", "babble"):
        (own,) = (node for node in ways[name].nodes if node.id == f"{name}.istft")
        assert network.nodes[own.id]["operations"] == own.block.total.value > 0


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return fb.simulate("mobile", tmp_path_factory.mktemp("scene") / "s", set={"seconds": 3})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nested", "choosing", "separate"])
def test_a_report_has_working_sliders_and_a_short_command(kind, scene, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(NESTED if kind == "nested" else "version: 1\nextends: separate\n")
    if kind == "separate":
        result, slider = fb.choose(scene.mix, scene.rate).run(), "selector.bins"
    else:
        result, slider = fb.load("mine.yaml").run(scene.mix, scene.rate), "pair.selector.bins"
    (tmp_path / "report.html").write_text(result.report(), "utf-8")
    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator("#choice").all_inner_texts() == ([] if kind == "nested" else [result.reason])
        before = assert_as_its_command(page)["operations"]
        line = shlex.split(page.inner_text("#command"))
        assert (
            line[2] == ("mobile-plus" if kind == "separate" else "./mine.yaml") and line.count("--set") < 12
        )
        page.locator(f"[name='{slider}']").evaluate(
            "input => input.closest('details')?.setAttribute('open', '')"
        )
        page.locator(f"[name='{slider}']").press("ArrowLeft")
        assert assert_as_its_command(page)["operations"] < before
        page.get_by_role("button", name=slider.removesuffix(".bins") + ":").click()
        assert page.locator(f"[data-node='{slider.removesuffix('.bins')}'] img").is_visible()


@pytest.mark.slow
def test_a_choosing_graph_is_coloured_by_the_times_of_its_run(scene, tmp_path):
    graph = fb.load("separate")
    graph.run(scene.mix, scene.rate).save(tmp_path / "out")
    shown = boxes(drawn(graph, colour="time", run=tmp_path / "out"))
    assert "0 µs · 0.0%" in shown["babble"] and "· 0.0%" not in shown["pair"]
    with pytest.raises(fb.FlowbssError, match="another graph"):
        fb.parse(NESTED).draw(colour="time", run=tmp_path / "out")


def test_a_page_without_a_run_shows_the_worst_alternative():
    graph = fb.load("separate", {"input.seconds": 5})
    shown = _worst(graph.pipeline, stream=False)
    assert not shown.choices and estimate(shown).totals() == graph.cost().totals()
