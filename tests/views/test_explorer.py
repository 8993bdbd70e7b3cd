"""The cost explorer: its sliders, its command and its formulas."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import flowbss as fb
from flowbss.cost.estimate import Budget
from flowbss.cost.profile import load_profile
from flowbss.documents import Document
from flowbss.graph.read import parse_settings
from flowbss.study.design import make_study
from flowbss.views import report, web
from flowbss.views.cost_command import cost_command
from flowbss.views.explorer import explorer
from flowbss.views.uses import Use
from support.pages import opened
from support.studies import TINY

pytestmark = pytest.mark.slow  # most start a browser

OWN = '''
import flowbss as fb

class Hoarder(fb.Node):
    """Holds much, and declares no symbol."""

    type = "hoarder"
    depth: int = 400
    rounds: int = 3
    gain: float = 0.5

    def run(self, demixing: fb.Demixing) -> fb.Demixing:
        return demixing

    def plan(self, demixing):
        return demixing

    def cost(self, out):
        return fb.Ops(mul=self.parameter("rounds", "N_Z") * fb.maximum(*(out.bins + n for n in range(60))))

    def workspace(self, out):
        return self.depth * out.band * 100
'''
HOARDING = {"hoarder": {"type": "hoarder", "in": {"demixing": "scaler"}}}


def written(graph, folder, budget=None):
    parts = report.graph_parts(graph.pipeline, budget=budget)
    body = web.page("explorer.html", **parts)
    style = (Path(web.__file__).parent / "templates/style.css").read_text()
    (folder / "page.html").write_text(
        f"<!doctype html><style>{style}</style><main>{body}</main>", "utf-8-sig"
    )
    return folder / "page.html"


def costed(line):
    """What the command gives, or None if it refuses the graph."""
    _, _, name, *words = shlex.split(line)
    internal, words = "--internal" in words, [word for word in words if word != "--internal"]
    pairs = list(zip(words[::2], words[1::2], strict=True))
    graph, options = fb.load(name, parse_settings(v for k, v in pairs if k == "--set"), False), dict(pairs)
    if graph.pipeline.problems:
        return None
    model, load = options.get("--model", "counted"), float(options.get("--load", 1))
    return graph.cost(options.get("--profile"), model, load, internal)


def assert_page_equals_its_command(page):
    cost, verdict = costed(page.text_content("#command")), page.inner_text("#verdict")
    if cost is None:
        assert verdict.startswith("The graph cannot have") and not page.is_visible("#costs")
        return None
    if verdict.startswith("This page has no formulas"):
        assert cost.model == "published"
        return None
    rows = page.locator("#costs tbody tr").evaluate_all("rows => rows.map((row) => ({...row.dataset}))")
    shown, total = {row["id"]: row for row in rows}, cost.totals()
    for node in cost.device:
        assert float(shown[node.id]["operations"]) == pytest.approx(node.block.total.value, rel=1e-9, abs=1)
    assert float(shown["Total"]["load"]) == pytest.approx(total["load"])
    assert float(shown["Total"]["bytes"]) == pytest.approx(total["peak_bytes"], abs=1)
    latency = float(verdict.partition("latency ")[2].partition(" ms")[0])
    assert latency == pytest.approx(1000 * total["latency_seconds"], rel=0.006)
    assert ("fixed point" in verdict) == total["presumes_fixed_point"]
    assert verdict.startswith("Fits") == total["fits"]
    assert f"{total['binds']}: attack {total['attack']}." in verdict
    return cost


SHUFFLE = """(places) => {
  const inputs = document.querySelectorAll("#controls input, #controls select");
  inputs.forEach((each, n) => {
    if (each.options) each.selectedIndex = Math.floor(places[n] * each.length);
    else each.value = Math.floor(places[n] * (Number(each.max) + 1));
  });
  inputs[0].dispatchEvent(new Event("input", { bubbles: true }));
}"""


@pytest.mark.parametrize("name", ["mobile", "dhma", "array-plus"])
@pytest.mark.slow
def test_all_controls_together_follow_the_cost_model(browser, name, tmp_path):
    rng = np.random.default_rng(0)
    with opened(browser, written(fb.load(name), tmp_path, Budget(0.5, name == "mobile"))) as page:
        assert page.locator("input[type=range]:visible").count() <= 7
        for _ in range(5):
            page.evaluate(SHUFFLE, list(rng.random(40)))
            assert_page_equals_its_command(page)


def test_no_verdict_is_given_where_a_nodes_code_takes_another_formula(browser, tmp_path):
    with opened(browser, written(fb.load("auxiva"), tmp_path)) as page:
        page.locator("[name='input.microphones']").press("ArrowRight")
        assert assert_page_equals_its_command(page)
        page.select_option("[name=model]", "published")  # which has a formula for `apply` on a pair only
        assert page.inner_text("#verdict").startswith("This page has no formulas for input.microphones = 3.")


def test_the_page_refuses_just_what_the_graph_does():
    data = explorer(Use(fb.load("mobile").pipeline)).data
    sizes, counts = (data["sliders"][key]["values"] for key in ("stft.size", "selector.bins"))
    refused = {
        (size, bins)
        for size in sizes
        for bins in counts
        if any(size <= each["stft.size"] and bins >= each["selector.bins"] for each in data["clashes"])
    }
    assert refused and refused == {(size, bins) for size in sizes for bins in counts if bins >= size / 2}


def test_the_node_to_attack_has_a_control_and_the_chip_is_described(browser, tmp_path):
    graph = fb.load("mobile", {"profile": "cortex-m4f"})
    with opened(browser, written(graph, tmp_path)) as page:
        assert "attack excerpt. Try excerpt.seconds." in page.inner_text("#verdict")
        assert f"{graph.pipeline.profile.clock / 1e6:g} MHz" in page.inner_text("#device")
        assert f"{graph.pipeline.profile.internal_memory / 1e3:.3g} kB" in page.inner_text("#device")
        before = assert_page_equals_its_command(page)
        page.locator("[name='excerpt.seconds']").press("Home")
        assert assert_page_equals_its_command(page).peak_bytes < before.peak_bytes / 2
        page.locator("[name='stft.size']").press("Home")
        page.locator("[name='selector.bins']").press("End")
        assert assert_page_equals_its_command(page) is None


@pytest.fixture
def hoarding(tmp_path, monkeypatch):
    monkeypatch.setattr("flowbss.registry._types", dict(fb.registry.registered()))
    (tmp_path / "own.py").write_text(OWN)
    fb.registry.load_nodes(tmp_path / "own.py")
    return fb.load("mobile", HOARDING)


def test_a_users_node_has_sliders_and_its_long_formula_fits_a_phone(browser, hoarding, tmp_path):
    with opened(browser, written(hoarding, tmp_path), 390) as page:
        assert "attack hoarder. Try hoarder.depth." in page.inner_text("#verdict")
        assert f"--nodes {tmp_path / 'own.py'}" in page.inner_text("#command")
        assert (
            page.locator("[name='hoarder.rounds']").count()
            and not page.locator("[name='hoarder.gain']").count()
        )
        page.locator("[name='hoarder.depth']").press("Home")
        assert "hoarder.depth=50" in page.inner_text("#command") and assert_page_equals_its_command(page)
        page.click("#n12")
        assert page.locator("[data-node=hoarder] .formula").first.evaluate("each => each.scrollWidth") > 1000
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_cost_table_is_whole_on_a_phone_and_the_costliest_node_is_open(browser, tmp_path):
    graph = fb.load("meeting")
    costliest = max(graph.cost().device, key=lambda node: node.block.total.value).id
    assert costliest != graph.cost().attack
    with opened(browser, written(graph, tmp_path), 390) as page:
        assert page.locator("#details section:visible").get_attribute("data-node") == costliest
        assert page.locator("#costs").evaluate("table => table.getBoundingClientRect().right") <= 390 - 16
        verdict, command = (page.locator(each).bounding_box() for each in ("#verdict", "#command"))
        assert 0 <= command["y"] - verdict["y"] - verdict["height"] < 20


def test_symbols_follow_the_sliders_and_back_keeps_the_page_in_step(browser, tmp_path):
    with opened(browser, written(fb.load("mobile"), tmp_path)) as page:
        symbols = page.locator("[data-node=ica] .symbols:visible")
        assert "= 64 (selector.bins)" in symbols.inner_text()
        page.locator("[name='selector.bins']").press("ArrowRight")
        page.select_option("[name=profile]", label="cortex-m7")
        assert "= 96 (selector.bins)" in symbols.inner_text()
        page.goto("about:blank")
        page.go_back()
        page.wait_for_timeout(100)  # the browser restores a form after the page has loaded
        assert page.inner_text("[name=profile] :checked") in page.inner_text("#verdict")
        stop = int(page.input_value("[name='selector.bins']"))
        bins = page.evaluate("data.sliders['selector.bins'].values")[stop]
        assert f"= {bins} (selector.bins)" in symbols.inner_text()


def assert_same_cost(graph, line):
    ours, theirs = graph.cost().as_dict(), costed(line).as_dict()
    assert ours["total"] == theirs["total"]
    assert [node for node in ours["nodes"] if node["on_device"]] == [
        node for node in theirs["nodes"] if node["on_device"]
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"profile": "./c55x.yaml"},
        {
            "profile": load_profile("cortex-m7"),
            "input.array": {"version": 1, "positions": [[0, 0, 0], [0.1, 0, 0]]},
        },
        {"selector": {"type": "selector.uniform", "bins": 8}, "metrics": None, "ica.tolerance": 1e-7},
    ],
)
def test_the_command_costs_an_edited_file_and_names_no_folder_above_it(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mobile.yaml").write_text(fb.load("mobile", {"ica.iterations": 7}).to_yaml())
    Path("c55x.yaml").write_text(load_profile("cortex-m4f").to_yaml())
    graphs = [fb.load("./mobile.yaml", settings), fb.load("mobile", settings)]
    edited, bundled = (cost_command(each.pipeline, Budget()).line for each in graphs)
    assert shlex.split(edited)[2] == "./mobile.yaml" and shlex.split(bundled)[2] == "mobile"
    assert str(tmp_path) not in edited + bundled
    assert_same_cost(graphs[0], edited)
    assert_same_cost(graphs[1], bundled)


def test_the_command_costs_what_separate_chose():
    noise = np.random.default_rng(0).laplace(size=(8000, 4)) / 20
    graph = fb.choose(noise, 8000, sources=3).graph
    assert graph.name == "array-short" and "refiner" not in graph.nodes
    assert_same_cost(graph, cost_command(graph.pipeline, Budget()).line)


def test_the_command_costs_a_studys_variant_on_a_users_profile(tmp_path):
    (tmp_path / "chip.yaml").write_text(load_profile("cortex-m4f").to_yaml())
    data = {"version": 1, "graphs": ["mobile"], "vary": {"selector.bins": [16]}, "scenes": [TINY]}
    study = make_study(Document("study", data | {"profile": "chip.yaml", "load": 0.05}), tmp_path)
    variant, scene = study.variants[0], study.scenes[0]
    line = cost_command(variant.pipeline_on(scene), Budget(study.load)).line
    assert costed(line).totals() == variant.cost_on(scene)


def test_a_graph_in_no_file_can_be_saved_from_the_page(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = fb.parse(json.dumps({"version": 1, "extends": "mobile", "nodes": {"selector": {"bins": 9}}}))
    with opened(browser, written(graph, tmp_path)) as page:
        with page.expect_download() as saved:
            page.click("#terminal a")
        saved.value.save_as(saved.value.suggested_filename)
        assert_same_cost(graph, page.inner_text("#command"))
