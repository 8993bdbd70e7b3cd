"""The page in a real browser: editing, faults, sound and files."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import soundfile

import flowbss as fb

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow
PATIENCE = 120_000  # ms. A first run compiles its kernels
START = "version: 1\nextends: mobile\n"


class Studio:
    def __init__(self, page, served):
        self.page, self.served, self.errors = page, served, []
        page.on("pageerror", lambda error: self.errors.append(error))
        self.editor = page.locator(".cm-content")

    def open(self, query=""):
        self.page.goto(self.served.address + query)
        self.rest()

    def rest(self):
        expect(self.page.locator("#status")).to_have_text("Up to date", timeout=PATIENCE)

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE)

    def costs(self, settings, **options):
        """It shows the load that the API gives for these settings, and has run."""
        load = fb.load("mobile", settings).cost(**options).load
        expect(self.page.locator("#load b")).to_have_text(f"{load:.3g}", timeout=PATIENCE)
        self.rest()

    def node(self, id):
        return self.page.locator(f'[data-key="node {id}"]')

    def choose(self, id):
        self.node(id).click()
        expect(self.page.locator("#node .name")).to_have_text(id)

    def put(self, name, value):
        field = self.page.get_by_label(name, exact=True)
        field.fill(value)
        field.press("Enter")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def pick(self, menu, item):
        self.press(menu)
        self.page.locator(".q-menu").get_by_text(item, exact=True).click()

    def write(self, text):
        self.editor.click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(text)

    def text(self):
        return "\n".join(self.page.locator(".cm-line").all_text_contents())

    def download(self, item):
        with self.page.expect_download(timeout=PATIENCE) as started:
            self.pick("Download", item)
        return started.value.path().read_bytes()


@pytest.fixture
def tab(browser, served):
    with browser.new_context(viewport={"width": 1440, "height": 900}, has_touch=True) as context:
        tab = Studio(context.new_page(), served)
        tab.open("&graph=mobile")
        yield tab
        assert not tab.errors


def command(folder, *arguments):
    line = [sys.executable, "-m", "flowbss", *arguments]
    return subprocess.run(line, cwd=folder, check=True, capture_output=True, text=True).stdout


def test_an_edit_by_keyboard_reaches_the_text_and_the_costs_and_is_undone(tab):
    tab.node("covariance").focus()
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.press("Enter")
    tab.shows("#node .name", "selector")
    expect(tab.node("selector")).to_be_focused()
    expect(tab.page.locator("#node .picture img")).to_be_visible(timeout=PATIENCE)
    tab.put("bins", "32")
    tab.costs({"selector.bins": 32})
    assert tab.text() == START + "nodes:\n  selector: {bins: 32}\n"
    tab.node("selector").focus()
    tab.page.keyboard.press("Control+z")
    tab.costs({})
    assert tab.text() == START
    tab.page.keyboard.press("Control+Shift+z")
    tab.costs({"selector.bins": 32})
    tab.press("Reset bins")
    tab.costs({})
    tab.page.get_by_role("slider", name="Turn bins").press("ArrowRight")
    tab.shows(".cm-content", "bins")
    assert fb.parse(tab.text()).nodes["selector"].bins > 64


def test_nodes_are_swapped_inserted_removed_and_rewired(tab):
    tab.choose("selector")
    tab.pick("Swap the type", "selector.trace")
    tab.shows('[data-key="node selector"]', "selector.trace")
    tab.choose("ica")
    tab.pick("Rewire spectra", "stft")
    tab.shows(".cm-content", "spectra: stft")
    tab.pick("Insert before spectra", "excerpt")
    tab.shows("#node .name", "excerpt")
    graph = fb.parse(tab.text())
    (new,) = set(graph.nodes) - set(fb.load("mobile").nodes)
    assert graph.pipeline.steps["ica"].wires["spectra"].node == new
    tab.press("Remove")
    expect(tab.node(new)).to_have_count(0)
    assert fb.parse(tab.text()).pipeline.steps["ica"].wires["spectra"].node == "stft"


def test_a_fault_is_marked_at_its_line_and_the_last_good_result_stays(tab):
    gain = tab.page.locator("#quality b").inner_text()
    tab.write(START + "nodes:\n  ica: {iterations: 50}\n  selector: {binz: 3}\n")
    tab.shows("#faults", "Line 5. selector.binz is not a known key. Did you mean bins?")
    expect(tab.page.locator(".cm-line.faulty")).to_have_text("selector: {binz: 3}")
    tab.shows('[data-key="node selector"]', "Fault")
    tab.shows("#remark", "last good result")
    expect(tab.page.locator("#quality.stale b")).to_have_text(gain)
    tab.write(START + "nodes: [")
    tab.shows("#graph", "last graph that could")
    expect(tab.node("ica")).to_be_visible()
    tab.write(START + "nodes:\n  ica: {iterations: 50}  # fewer\n")
    tab.costs({"ica.iterations": 50})
    expect(tab.page.locator(".cm-line.faulty, .stale")).to_have_count(0)
    tab.choose("ica")
    tab.put("iterations", "60")
    tab.shows(".cm-content", "{iterations: 60}  # fewer")


def test_updates_do_not_disturb_typing(tab):
    tab.write(START + "nodes:\n  ica: {binz: 3}\n# \n# end\n")
    for key in ("ArrowUp", "ArrowUp", "End"):
        tab.page.keyboard.press(key)
    for word in ("each ", "pause ", "lets ", "an ", "update ", "arrive"):
        tab.page.keyboard.type(word, delay=15)
        tab.page.wait_for_timeout(310)
    tab.shows("#faults", "Line 4")
    typed = START + "nodes:\n  ica: {binz: 3}\n# each pause lets an update arrive\n# end\n"
    assert tab.text() == typed
    tab.press("Save YAML")
    tab.put("File name", "typed")
    tab.shows("body", "Saved typed.yaml")
    assert (tab.served.folder / "typed.yaml").read_text() == typed


def test_users_text_stays_text(tab):
    tag = "<img src=x class=mine>"
    tab.press("Pin this one")
    tab.write(START + f'nodes:\n  selector: {{type: "{tag}"}}\n  "{tag}": {{type: stft}}\n')
    for selector in ("#faults", "#graph", "#comparison"):
        tab.shows(selector, "<img")
    tab.choose("selector")
    tab.shows("#node", tag)
    expect(tab.page.locator(".mine")).to_have_count(0)


def test_the_verdict_follows_the_profile_the_budget_and_the_use(tab):
    tab.page.get_by_label("Load budget").fill("0.1")
    tab.shows("#outcome", "Does not fit c55x")
    tab.page.locator("#verdict .q-select").click()
    tab.page.get_by_role("option", name="cortex-m7").click()
    tab.costs({}, profile="cortex-m7")
    tab.press("Stream")
    tab.costs({}, profile="cortex-m7", stream=True)


def test_a_pinned_try_is_heard_beside_the_next_and_its_point_leads_back(tab):
    def state():
        return tab.page.evaluate("players.state()")

    tab.press("Pin this one")
    tab.page.locator('[data-track="now-1"] .wave').click(position={"x": 100, "y": 10})
    expect(tab.page.get_by_label("Talker 1", exact=True)).to_have_attribute("aria-pressed", "true")
    tab.press("Talker 1")
    expect(tab.page.get_by_label("Talker 1", exact=True)).to_have_attribute("aria-pressed", "false")
    paused = state()["position"]
    assert paused > 2
    tab.put("iterations", "50")
    tab.costs({"ica.iterations": 50})
    assert state() == {"playing": None, "position": paused}
    tab.press("Talker 1, pinned")
    expect(tab.page.get_by_label("Talker 1, pinned")).to_have_attribute("aria-pressed", "true")
    assert state()["position"] >= paused
    change = fb.load("mobile", {"ica.iterations": 50}).cost().load / fb.load("mobile").cost().load - 1
    tab.shows("#comparison", f"{change:+.0%}")
    tab.page.locator("#plot .pinned").click()
    tab.costs({})
    assert tab.text() == START


def test_talkers_move_by_pointer_key_and_touch(tab):
    from flowbss.studio.room import Room

    start, gain = Room.for_graph(fb.load("mobile")), tab.page.locator("#quality b").inner_text()
    first, second, array = (tab.page.locator(f'[data-who="{who}"]') for who in (0, 1, "array"))
    first.press("ArrowUp")
    x, y = start.talkers[0]
    expect(tab.page.get_by_label(f"Voice 1, at {x:.1f} by {y + 0.1:.1f} m")).to_be_focused()
    walls = tab.page.locator(".walls").bounding_box()

    def point(x, y):
        across, down = x / start.size.x, 1 - y / start.size.y
        return {"x": walls["x"] + across * walls["width"], "y": walls["y"] + down * walls["height"]}

    second.hover()
    tab.page.mouse.down()
    tab.page.mouse.move(**point(3.5, 3), steps=3)
    tab.page.mouse.up()
    expect(tab.page.get_by_label("Voice 2, at 3.5 by 3.0 m")).to_be_visible()
    touch = tab.page.context.new_cdp_session(tab.page)
    for type, points in (("Start", [point(*start.array)]), ("Move", [point(3, 1.5)]), ("End", [])):
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{type}", "touchPoints": points})
    expect(array).to_have_attribute("aria-label", "The array, at 3.0 by 1.5 m. Arrow keys move it.")
    tab.rest()
    assert tab.page.locator("#quality b").inner_text() != gain


def test_the_saved_file_gives_what_the_page_shows_and_replaces_nothing_unasked(tab):
    folder = tab.served.folder
    (folder / "mine.yaml").write_text("# precious\n")
    tab.put("iterations", "80")
    tab.costs({"ica.iterations": 80})
    tab.press("Save YAML")
    tab.put("File name", "mine")
    tab.shows(".q-dialog", "already there")
    assert (folder / "mine.yaml").read_text() == "# precious\n"
    tab.press("Replace it")
    tab.shows("body", "Saved mine.yaml")
    (folder / "room.yaml").write_bytes(tab.download("The room (YAML)"))
    command(folder, "simulate", "room.yaml", "-o", "room")
    command(folder, "run", "mine.yaml", "room", "-o", "ran")
    gain = json.loads((folder / "ran" / "run.json").read_text())["metrics"]["sdr"]["gain"]
    load = json.loads(command(folder, "cost", "mine.yaml", "--json"))["total"]["load"]
    assert tab.page.locator("#load b, #quality b").all_inner_texts() == [f"{load:.3g}", f"{gain:+.1f}"]


def test_the_downloads(tab):
    assert "source_2.wav" in zipfile.ZipFile(io.BytesIO(tab.download("The talkers (zip)"))).namelist()
    assert b"<audio" in tab.download("The report (HTML)")
    assert "Makefile" in zipfile.ZipFile(io.BytesIO(tab.download("The C (zip)"))).namelist()


def test_an_uploaded_recording_is_heard_and_a_broken_one_is_explained(tab):
    def upload(name, content):
        with tab.page.expect_file_chooser() as chooser:
            tab.press("Upload")
        chooser.value.set_files({"name": name, "mimeType": "audio/wav", "buffer": content})

    sound = np.random.default_rng(0).laplace(size=(32000, 2)) @ [[0.05, 0.02], [0.02, 0.05]]
    soundfile.write(file := io.BytesIO(), sound, 8000, format="WAV")
    upload("own.wav", file.getvalue())
    tab.shows(".scores", "no scores")
    expect(tab.page.locator("#room")).to_be_hidden()
    upload("broken.wav", b"not sound")
    tab.shows("#remark", "broken.wav")
    tab.page.locator("#sound .q-select").click()
    tab.page.get_by_role("option", name="A simulated room").click()
    tab.shows(".scores", "SI-SDR")


def test_a_heavy_run_is_cancelled_after_its_costs_are_shown(tab):
    settings = {"selector.bins": 500, "ica.iterations": 10000, "ica.tolerance": 0, "excerpt.seconds": 10}
    nodes = "  excerpt: {seconds: 10}\n  selector: {bins: 500}\n  ica: {iterations: 10000, tolerance: 0}\n"
    tab.write(f"{START}nodes:\n{nodes}")
    tab.shows("#load b", f"{fb.load('mobile', settings).cost().load:.3g}")
    tab.press("Cancel")
    tab.shows("#remark", "cancelled. This is the last good result")
    tab.press("Undo")
    tab.costs({})


def test_a_nested_graph_opens_and_its_nodes_are_edited(tab):
    tab.write("version: 1\nnodes:\n  pair: {graph: mobile, in: {audio: input}}\noutput: pair\n")
    tab.choose("pair")
    tab.press("Open or close")
    tab.choose("pair.selector")
    tab.put("bins", "24")
    tab.shows('[data-key="node pair.selector"]', "bins=24")
    assert fb.parse(tab.text()).nodes["pair.selector"].bins == 24
    tab.press("Close pair")
    expect(tab.node("pair")).to_be_visible()
