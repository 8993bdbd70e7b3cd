"""Files that a release wrote open whole and work, through the public API and commands alone.

`released/make.py` made them, and `released/figures.py` measured that release's gains.
"""

import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from released.figures import label, measure
from ruamel.yaml import YAML

import flowbss as fb
from flowbss.cli import main
from flowbss.scenes import load_scene

RELEASED = Path(__file__).parent / "released"
RELEASES = sorted(RELEASED.glob("[0-9]*"))
TOLERANCE = 0.3  # dB
OWN = {"mine": ["selector", "gain"], "iva": ["ica"], "steady": ["steady"]}  # the manual's graphs and nodes


def files(*patterns):
    return sorted(path for old in RELEASES for pattern in patterns for path in old.glob(pattern))


SAVED = [path for path in files("saved/*.yaml", "*/graph.yaml") if path.stem not in OWN]
WRITTEN = files("graphs/*.yaml", "fitted*.yaml")


def name(path):
    return path.relative_to(RELEASED).as_posix()


def release(path):
    return RELEASED / path.relative_to(RELEASED).parts[0]


def figures(path):
    return read(release(path) / "figures.json")[label(path)]


def read(path):
    text = Path(path).read_text(encoding="utf-8")
    return json.loads(text) if Path(path).suffix == ".json" else YAML(typ="safe", pure=True).load(text)


def leaves(data, path=()):
    """Every value of a document, by its path. A list of plain values is one value."""
    if isinstance(data, list) and any(isinstance(item, dict) for item in data):
        data = dict(enumerate(data))
    if not isinstance(data, dict):
        return {path: data}
    return {at: leaf for key, value in data.items() for at, leaf in leaves(value, (*path, key)).items()}


def spelled_out(graph):
    return leaves(YAML(typ="safe", pure=True).load(graph.to_yaml()))


def assert_keeps(old, graph):
    """The graph has every value of the old file. A later release may add to them."""
    old, new = leaves(old), spelled_out(graph)
    del old["version",]
    for at in [at for at in old if at[-2:] == ("in", "tracks")]:  # this port is migrated to `demixing`
        old[(*at[:-1], "demixing")] = old.pop(at)
    assert {at: new.get(at) for at in old} == old


def assert_as_good(found, released):
    assert all(found[way] >= gain - TOLERANCE for way, gain in released.items()), (found, released)


@pytest.fixture(params=RELEASES, ids=name)
def flowbss(request, monkeypatch, capfd, tmp_path):
    """Runs a command in a copy of the old files, beside the scene that they were made from."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "old"))
    monkeypatch.setattr(logging.getLogger("flowbss"), "handlers", [])

    def run(line):
        monkeypatch.setattr(sys, "argv", ["flowbss", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code
        return capfd.readouterr().out

    run("simulate graphs/scenes/mobile.yaml -o scenes/short --set seconds=3")
    return run


@pytest.mark.parametrize("path", SAVED, ids=name)
def test_a_saved_graph_opens_whole_and_separates_as_well_as_it_did(path):
    assert_keeps(read(path), fb.load(path))
    assert_as_good(measure(path), figures(path))


@pytest.mark.parametrize("path", WRITTEN, ids=name)
def test_a_written_graph_is_costed_and_means_what_it_did(path):
    graph = fb.load(path)
    assert graph.cost().operations > 0
    if "stream" in figures(path):
        assert graph.cost(stream=True).operations > 0
    if "extends" in read(path):  # it follows today's bundled graph, but for what it says itself
        old = leaves(read(release(path) / "saved" / path.name))
        own = leaves(read(path)).keys() & old.keys() - {("version",)}
        assert {at: spelled_out(graph)[at] for at in own} == {at: old[at] for at in own}
    else:
        assert_keeps(read(release(path) / "saved" / path.name), graph)


@pytest.mark.parametrize("path", files("graphs/profiles/*.yaml", "calibrated.yaml"), ids=name)
def test_a_profile_opens_whole(path):
    old, profile = leaves(read(path)), fb.load_profile(path)
    new = leaves(YAML(typ="safe", pure=True).load(profile.to_yaml()))
    assert {at: quantity(new.get(at)) for at in old} == {at: quantity(value) for at, value in old.items()}
    assert fb.load("mobile").cost(path).load > 0


def quantity(value):
    """A size or a rate as a number, since it may be written again in another unit."""
    units = {
        "kB": 1e3,
        "MB": 1e6,
        "GB": 1e9,
        "KiB": 2**10,
        "MiB": 2**20,
        "GiB": 2**30,
        "MHz": 1e6,
        "GHz": 1e9,
    }
    number, _, unit = str(value).partition(" ")
    return float(number) * units[unit] if unit in units else value


@pytest.mark.parametrize("path", files("graphs/arrays/*.yaml"), ids=name)
def test_an_array_opens_whole(path):
    array, old = fb.load_array(path), read(path)
    np.testing.assert_array_equal(array.positions, old["positions"])
    assert [list(group) for group in array.groups] == old.get("groups", [])
    assert array.body == old.get("body", array.body)


@pytest.mark.parametrize("path", files("graphs/scenes/*.yaml"), ids=name)
def test_a_scene_opens_whole(path):
    old, new = leaves(read(path)), leaves(load_scene(path).model_dump(mode="json"))
    assert {at: new.get(at) for at in old} == old


@pytest.mark.parametrize("folder", ["run", "stream"])
def test_a_record_colours_its_graph_and_holds_one_that_loads(flowbss, folder):
    old = read(f"{folder}/run.json")
    Path("recorded.yaml").write_text(json.dumps(old["graph"]), encoding="utf-8")
    assert_keeps(old["graph"], fb.load("recorded.yaml"))
    flowbss(f"render recorded.yaml --run {folder} -o timed.dot")
    flowbss("render recorded.yaml -o plain.dot")
    assert Path("timed.dot").read_bytes() != Path("plain.dot").read_bytes()


def test_a_run_of_the_scene_replaces_its_old_record_with_as_much(flowbss):
    old = leaves(read("run/run.json"))
    flowbss("run saved/mobile.yaml scenes/short -o run --force")
    new = leaves(read("run/run.json"))
    assert old.keys() <= new.keys()
    scores = {at: value for at, value in old.items() if at[0] == "metrics" and "sdr" in at}
    assert scores
    for at, value in scores.items():
        assert new[at] == pytest.approx(value, abs=TOLERANCE)


def test_a_study_runs_and_replaces_an_old_summary_with_as_much(flowbss):
    study, old = read("graphs/studies/mobile-bins.yaml"), read("study/summary.json")
    for entry in study["graphs"][:2]:  # one size is enough, and makes the first variant `mobile` itself
        entry["vary"] = {"selector.bins": [64]}
    study["scenes"] = [study["scenes"][0] | {"scene": "graphs/scenes/mobile.yaml", "seeds": [0]}]
    study["metrics"] += ["si_sdr", "sir"]
    Path("small.yaml").write_text(json.dumps(study), encoding="utf-8")
    flowbss("sweep small.yaml -o study --workers 1 --force")
    new = read("study/summary.json")
    assert leaves(old).keys() <= leaves(new).keys()
    assert [variant["failures"] for variant in new["variants"]] == [0] * 4
    assert new["variants"][0]["sdr_gain"] >= old["variants"][0]["sdr_gain"] - TOLERANCE


def test_arrays_are_still_written_under_the_same_keys(flowbss):
    flowbss("run saved/mobile-fdica.yaml scenes/short -o new --set stft.size=64 --filters --save selector")
    for file in ("filters.npz", "selector.npz"):
        with np.load(Path("arrays", file)) as old, np.load(Path("new", file)) as new:
            for key in old:
                assert (new[key].shape, new[key].dtype.kind) == (old[key].shape, old[key].dtype.kind), key
    with np.load("arrays/filters.npz") as old, np.load("new/filters.npz") as new:
        assert np.linalg.norm(new["weights"] - old["weights"]) < 0.05 * np.linalg.norm(old["weights"])


OWN_NODES = """
import json, pathlib, sys, flowbss as fb
from released.figures import measure
old, found = pathlib.Path(sys.argv[1]), {}
for path in old.glob("*.py"):
    fb.load_nodes(path)
for graph, ids in json.loads(sys.argv[2]).items():
    audit = [bool(finding.holds) for finding in fb.load(old / f"{graph}.yaml").audit(ids)]
    found[graph] = audit, measure(old / f"saved/{graph}.yaml")
print(json.dumps(found))
"""


@pytest.mark.parametrize("old", RELEASES, ids=name)
def test_the_nodes_of_the_old_manual_run_stream_and_pass_the_audit(old):
    """In a process of its own, since a node's type stays registered."""
    graphs = {graph: ids for graph, ids in OWN.items() if (old / f"{graph}.yaml").exists()}
    command = [sys.executable, "-c", OWN_NODES, old, json.dumps(graphs)]
    done = subprocess.run(command, cwd=RELEASED.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for graph, ids in graphs.items():
        audit, gains = json.loads(done.stdout)[graph]
        assert audit == [True] * 3 * len(ids)
        assert_as_good(gains, figures(old / f"{graph}.yaml"))
