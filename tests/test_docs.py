"""The pages' examples run, in order, in a folder that holds only `recording.wav`."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import flowbss as fb
from flowbss import registry
from flowbss.cli import app
from flowbss.study import fitting

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def only_built_in_nodes(monkeypatch):
    types = {
        name: node for name, node in fb.node_types().items() if node.__module__.startswith("flowbss_nodes")
    }
    monkeypatch.setattr(registry, "_types", types)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    fb.simulate("mobile", folder, {"seconds": 4})
    return folder / "mix.wav"


@each_page
def test_examples_run(page, recording, tmp_path, monkeypatch):
    shutil.copy(recording, tmp_path / "recording.wav")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flowbss.study.running.cores", lambda workers: 1)  # the tests already fill the cores
    monkeypatch.setattr(fitting, "ROUNDS", ((2, 1),))  # a short search
    monkeypatch.setattr(fitting, "WINDOWS", (1 / 4,))
    names = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language in ("yaml", "python") and (file := re.match(r"# (\S+\.(yaml|py))\n", text)):
            Path(file[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "console":
            for line in re.findall(r"^\$ flowbss (.*)", text, re.MULTILINE):
                assert not app(shlex.split(line, comments=True), standalone_mode=False), line


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_resolve(page):
    for name, anchor in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)#"]*)#?([^)"]*)', prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_reference_lists_every_command_and_graph():
    commands = re.findall(r"^\| `(\w+)", prose(ROOT / "docs/commands.md"), re.MULTILINE)
    assert {command.name for command in app.registered_commands} <= set(commands)
    graphs = re.findall(r"^\| `([\w-]+)` ", prose(ROOT / "docs/graphs.md"), re.MULTILINE)
    assert {path.stem for path in ROOT.glob("graphs/*.yaml")} <= set(graphs)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_node_reference_is_current():
    written = (ROOT / "docs/nodes.md").read_text(encoding="utf-8")
    assert written == fb.explain("nodes"), "Run: flowbss explain nodes > docs/nodes.md"


@pytest.mark.slow
def test_the_page_of_what_streams_exports_and_fits_is_current():
    written = (ROOT / "docs/capabilities.md").read_text(encoding="utf-8")
    assert written == fb.explain("graphs"), "Run: flowbss explain graphs > docs/capabilities.md"


@pytest.mark.parametrize(
    ("name", "streams", "exports"),
    [("speakerphone-pair", True, True), ("duet", True, False), ("meeting", False, False)],
)
def test_that_page_says_what_a_stream_and_an_export_really_do(name, streams, exports, tmp_path):
    page = (ROOT / "docs/capabilities.md").read_text(encoding="utf-8")
    _, _, kilohertz, delay, exported = re.search(rf"^\| ({name} \|.*) \|$", page, re.MULTILINE)[1].split(
        " | "
    )
    graph, rate = fb.load(name), 1000 * int(kilohertz.split()[0])
    assert exported == ("yes" if exports else "no")
    if streams:
        assert delay == f"{1000 * graph.stream(rate).delay / rate:g} ms"
    else:
        assert delay == "does not stream"
    if not exports:
        with pytest.raises(fb.FlowbssError, match=r"cannot be exported|cannot run on a stream"):
            graph.export(tmp_path)
