"""Reloads, restarts and several tabs, in a real browser."""

import re
import time
from pathlib import Path

import pytest

import flowbss as fb

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow
WAIT = 90_000  # milliseconds, for a worker that has yet to compile its kernels


@pytest.fixture
def context(browser):
    with browser.new_context() as context:
        context.set_default_timeout(WAIT)
        yield context


def editor(page):
    return page.locator(".cm-content")


def visit(context, address):
    page = context.new_page()
    page.goto(address)
    editor(page).wait_for()
    page.wait_for_function("window.did_handshake")
    return page


def shows(page, text):
    expect(editor(page)).to_contain_text(text, timeout=WAIT)


def write(page, text):
    editor(page).click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(text)


def until(condition):
    deadline = time.monotonic() + WAIT / 1000
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_kept(served, text):
    return any(text in path.read_text() for path in served.folder.glob(".flowbss-studio/*.json"))


def workers(served):
    """The server's own children, as Linux lists them."""
    lists = Path(f"/proc/{served.process.pid}/task").glob("*/children")
    children = [Path("/proc", pid) for each in lists for pid in each.read_text().split()]
    return [child for child in children if b"spawn_main" in (child / "cmdline").read_bytes()]


def test_a_reload_a_duplicate_and_a_restart_lose_no_edit(studio, context):
    served, asked = studio(), []
    context.on("request", lambda request: asked.append(request.url))
    first = visit(context, served.address)
    assert "token" not in first.url and first.evaluate("document.cookie + document.referrer") == ""
    write(first, "# shared")
    first.reload()  # at once
    shows(first, "# shared")

    second = visit(context, first.url)
    shows(second, "# shared")
    write(second, " by the second")
    write(first, " by the first")
    for page, own in ((second, "second"), (first, "first")):
        page.reload()
        shows(page, f"# shared by the {own}")
        assert editor(page).inner_text().count(" by ") == 1
    second.close()
    write(first, ", last")
    until(lambda: is_kept(served, "first, last"))
    assert [url for url in asked if not url.startswith((served.origin, "data:", "blob:"))] == []
    assert context.cookies(served.origin) == []  # nor, then, does another port's server get it
    assert "token" not in served.stop()
    first.close()

    (served.folder / ".flowbss-studio/damaged.json").write_text('{"version": 1, "te')
    again = studio()
    assert again.address.partition("=")[2] != served.address.partition("=")[2]
    page = visit(context, again.address)
    shows(page, "by the first, last")
    page.get_by_role("button", name="Drafts").click()
    page.get_by_text(re.compile(r"^mobile, .* by the second")).click()
    shows(page, "by the second")
    assert [path.name for path in served.folder.iterdir()] == [".flowbss-studio"]


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="it finds the workers in /proc")
def test_a_lesson_runs_and_workers_end_with_their_tab_or_the_studio(studio, context, capfd):
    served = studio("--lesson", 5)
    pages = [visit(context, served.address + more) for more in ("", "&lesson=6")]
    expect(pages[0].locator("#task")).to_contain_text("Select by the trace")
    shows(pages[1], "filler.null_beamformer")
    for page in pages:
        expect(page.locator("#status")).to_have_text("Up to date", timeout=WAIT)
    both = workers(served)
    assert len(both) == 2
    pages[0].close()
    until(lambda: sum(worker.exists() for worker in both) == 1)
    served.stop()
    assert served.process.returncode == 0 and not any(worker.exists() for worker in both)
    assert capfd.readouterr().err == ""


def test_the_page_reads_and_writes_only_in_its_folder(studio, context, tmp_path_factory):
    outside, served, complaints = tmp_path_factory.mktemp("outside"), studio(), []
    (outside / "private.yaml").write_text("version: 1\nextends: mobile\n")
    fb.simulate("mobile", outside / "scene", {"seconds": 3})
    (served.folder / "mix.wav").write_text("mine")
    context.on(
        "console",
        lambda message: message.type == "error" and complaints.append((message.text, message.location)),
    )
    page = context.new_page()
    page.set_content(f'<a href="{served.address}">A link from another origin</a>')
    page.get_by_role("link").click()
    page.wait_for_function("window.did_handshake")

    page.locator("input[type=file]").set_input_files(outside / "scene/mix.wav")
    until(lambda: is_kept(served, '"source": "mix-2.wav"'))
    assert (served.folder / "mix-2.wav").read_bytes() == (outside / "scene/mix.wav").read_bytes()
    assert (served.folder / "mix.wav").read_text() == "mine"
    expect(page.locator("#status")).to_have_text("Up to date", timeout=WAIT)

    editor(page).click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(f"version: 1\nextends: {outside / 'private.yaml'}\n")
    expect(page.locator("#faults")).to_contain_text("outside the folder", timeout=WAIT)
    assert complaints == []  # the policy blocks nothing that the page needs
