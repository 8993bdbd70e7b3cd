"""The report, driven in a headless browser."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss.audio.writing import talker_files
from flowbss.views import timeline, web
from support.mixtures import scene
from support.pages import opened
from support.studies import SPY, command

MARKUP = "<img src=x onerror=alert(1)><!--<script>&amp;"
DECODE = """() => Promise.all([...document.querySelectorAll('audio')].map(async (audio) => {
  const bytes = Uint8Array.from(atob(audio.src.split(',')[1]), (c) => c.charCodeAt(0));
  const sound = await new OfflineAudioContext(1, 1, 8000).decodeAudioData(bytes.buffer);
  audio.muted = true;
  await audio.play();
  return [sound.duration, sound.getChannelData(0).reduce((a, b) => Math.max(a, b))];
}))"""


def test_every_node_opens_and_the_audio_decodes(browser, demo):
    assert demo.stat().st_size < 3e6
    with opened(browser, demo) as page:
        sounds = np.array(page.evaluate(DECODE))
        assert sounds.shape == (3, 2) and (abs(sounds[:, 0] - 10) < 0.01).all() and (sounds[:, 1] > 0.1).all()
        for number, id in enumerate(fb.load("mobile").nodes, 1):
            page.click(f"#n{number}")
            [section] = page.locator("#details section:visible").all()
            assert section.get_attribute("data-node") == id and "Measured here" in section.inner_text()
            assert section.locator("math[display=block]").bounding_box()["height"] > 15
            assert (
                section.locator("img").first.evaluate(
                    "image => image.decode().then(() => image.naturalWidth)"
                )
                > 300
            )


def test_a_phone_needs_no_sideways_scrolling_and_no_pointer(browser, demo):
    with opened(browser, demo, 360, color_scheme="dark") as page:
        page.focus("button[type=reset]")
        for id in fb.load("mobile").nodes:
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            assert page.evaluate("document.activeElement.dataset.node") == id
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.locator("#details section:visible .back").press("Enter")


def shown_cost(page):
    rows = page.locator("#costs tbody tr").evaluate_all("rows => rows.map((row) => ({...row.dataset}))")
    return {row.pop("id"): {key: float(value) for key, value in row.items()} for row in rows}


def assert_equal_costs(page, cost):
    shown, total = shown_cost(page), cost["total"]
    for node in (node for node in cost["nodes"] if node["on_device"]):
        assert shown[node["id"]]["operations"] == pytest.approx(node["operations"], rel=1e-12, abs=1)
    assert shown["Total"]["load"] == pytest.approx(total["load"])
    assert shown["Total"]["bytes"] == pytest.approx(total["peak_bytes"], abs=1)
    verdict = page.inner_text("#verdict")
    latency = float(verdict.partition("latency ")[2].partition(" ms")[0])
    assert latency == pytest.approx(1000 * total["latency_seconds"], rel=0.006)
    assert ("fixed point" in verdict) == total["presumes_fixed_point"]
    assert (
        verdict.startswith("Fits") == total["fits"]
        and f"{total['binds']}: attack {total['attack']}." in verdict
    )


def test_a_slider_gives_what_the_command_does(browser, demo):
    with opened(browser, demo) as page:
        before = page.get_attribute("#n5 > :first-child", "fill")
        page.locator("[name='selector.bins']").press("Home")
        line = "cost mobile --set input.seconds=10.0 --set selector.bins=8 --model counted"
        assert page.inner_text("#command") == f"flowbss {line}"
        printed = subprocess.run(command(f"{line} --json"), capture_output=True, check=True)
        assert_equal_costs(page, json.loads(printed.stdout))
        assert page.get_attribute("#n5 > :first-child", "fill") != before and "bins=8" in page.text_content(
            "#n4"
        )


def test_markup_stays_text_and_a_users_node_gets_a_picture(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spy.py").write_text(SPY)
    nodes = {"spy": {"type": "spy", "in": {"demixing": "scaler"}}}
    graph = {"version": 1, "extends": "mobile", "description": f"</script>{MARKUP}", "nodes": nodes}
    Path(f"{MARKUP}.yaml").write_text(json.dumps(graph))
    soundfile.write(f"{MARKUP}.wav", scene(seconds=3).mix, 8000)
    line = [*command("run --nodes spy.py --report --save selector -o out"), f"{MARKUP}.yaml", f"{MARKUP}.wav"]
    subprocess.run(line, check=True, capture_output=True)
    assert np.load("out/selector.npz")["grid.bins"].shape == (64,)
    with opened(browser, tmp_path / "out/report.html") as page:
        assert page.inner_text("h1") == f"{MARKUP}.wav" and f"</script>{MARKUP}" in page.inner_text("main")
        page.click("#n12")
        assert page.locator("[data-node=spy] img").first.is_visible()


def test_a_notebook_shows_the_players_and_pictures_and_any_value_can_be_stored(tmp_path):
    made = scene(seconds=3)
    result = fb.load("mobile").run(made.mix, made.rate, made.images)
    shown = result._repr_html_()
    assert shown.count("<audio") == 3 and shown.count("<details>") == 11 and "<script" not in shown
    for id in fb.load("mobile").nodes:
        np.savez(tmp_path / id, **result[id].stored())
        assert all(array.dtype != object for array in np.load(tmp_path / f"{id}.npz").values())
    np.testing.assert_array_equal(np.load(tmp_path / "ica.npz")["matrices"], result["ica"].matrices)
    assert np.load(tmp_path / "metrics.npz")["separated.sdr"].mean() == result.metrics["sdr"]["mean"]


SPY_ON_SOUND = "() => { const Real = Audio; window.Audio = function (source) { return window.last = new Real(source); }; }"


def test_a_turn_plays_until_it_is_chosen_again(browser, demo):
    with opened(browser, demo, 360) as page:
        page.evaluate(SPY_ON_SOUND)
        _, _, _, start, length, _, _, speaker, *_ = (demo.parent / "talkers.rttm").read_text().split()
        bar = page.locator(f".lane[data-file='{speaker}.wav'] button").first
        bar.click()
        page.wait_for_selector("#playing:has-text('Playing: Talker')")
        assert page.evaluate("last.duration") == pytest.approx(float(length), abs=0.45)
        track, box = page.locator(".track").first.bounding_box(), bar.bounding_box()
        assert box["x"] - track["x"] == pytest.approx(float(start) / 10 * track["width"], abs=1)
        assert box["width"] == pytest.approx(float(length) / 10 * track["width"], abs=1)
        bar.press("Enter")
        assert page.evaluate("last.paused") and not page.inner_text("#playing")


def test_an_hour_of_twenty_talkers_fits_a_phone_and_plays_from_the_files(browser, tmp_path):
    turns = [fb.Turn(number % 20, 4.0 * number, 4.0 * number + 3.5) for number in range(900)]
    tone = np.float32(np.sin(np.arange(4 * 8000) * 0.3))
    sounds = timeline.openings(turns, lambda first, last: np.tile(tone[: last - first], (20, 1)), 8000)
    assert {turn.talker for turn in sounds} == set(range(20)) and sum(map(len, sounds.values())) <= 180 * 8000
    record = {"input": {"rate": 8000, "samples": 3600 * 8000}, "sources": talker_files(20)}
    shown = timeline.timeline(turns, dict(list(sounds.items())[:2]), record)
    body = web.page("timeline.html", timeline=shown, seconds=3600)
    path = tmp_path / "report.html"
    path.write_text(web.page("base.html", title="").replace("<main>", f"<main>{body}"), encoding="utf-8")
    with soundfile.SoundFile(tmp_path / "source_3.wav", "w", 8000, 1, "PCM_U8") as file:
        file.write(np.zeros(3600 * 8000, np.int16))
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto(path.as_uri())
    page.evaluate(SPY_ON_SOUND)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("[aria-label='Talker 3, 13:28 to 13:31']")
    page.wait_for_selector("#playing:has-text('Playing: Talker 3')")
    assert 808 <= page.evaluate("last.currentTime") < 811.6
    page.click("[aria-label='Talker 1, 0:00 to 0:03']")
    page.wait_for_selector("#playing:has-text('its start')")
    page.click("[aria-label='Talker 1, 13:20 to 13:23']")
    page.wait_for_selector("#playing:has-text('in one folder with source_1.wav')")
    page.check("#overview")
    assert page.locator(".lanes").bounding_box()["width"] <= 360
    page.close()
