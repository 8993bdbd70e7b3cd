"""A turn is heard at the time that the page names and as loud as the others, however the page is opened."""

import re
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss.views import timeline, web

pytestmark = pytest.mark.slow  # most start a browser

RATE, SECONDS, FAINT = 8000, 600, 0.003
HELD, NOT_HELD = fb.Turn(0, 20, 22), fb.Turn(0, 500, 504)
# Keeps each sound, and taps whatever goes to the loudspeakers through Web Audio.
SPY = """() => {
  const [Real, connect] = [Audio, AudioNode.prototype.connect];
  window.Audio = function (source) { return window.last = new Real(source); };
  AudioNode.prototype.connect = function (to) {
    if (to instanceof AudioDestinationNode) connect.call(this, window.tap = new AnalyserNode(this.context));
    return connect.call(this, to);
  };
}"""
PEAK = """() => {
  const samples = new Float32Array(tap.fftSize);
  tap.getFloatTimeDomainData(samples);
  return Math.max(...samples);
}"""


class Plain(SimpleHTTPRequestHandler):
    """As `python -m http.server`, which ignores Range."""

    def log_message(self, *_):
        pass


class Ranges(Plain):
    def do_GET(self):
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if not asked:
            return super().do_GET()
        whole, first = Path(self.translate_path(self.path)).read_bytes(), int(asked[1])
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{len(whole) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(whole) - first))
        self.end_headers()
        self.wfile.write(whole[first:])


@contextmanager
def address(folder, handler):
    if handler is None:
        yield folder.as_uri()
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        server.handle_error = lambda *_: None  # the browser hangs up once it has enough
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A faint tone in two turns, of which the page holds one."""
    folder, sound = tmp_path_factory.mktemp("timeline"), np.zeros((1, SECONDS * RATE), np.float32)
    for _, start, end in (HELD, NOT_HELD):
        sound[0, start * RATE : end * RATE] = FAINT * np.sin(0.3 * np.arange((end - start) * RATE))
    soundfile.write(folder / "source_1.wav", sound[0], RATE, "FLOAT")
    held = timeline.openings([HELD], lambda first, last: sound[:, first:last], RATE)
    record = {"input": {"rate": RATE, "samples": SECONDS * RATE}, "sources": ["source_1.wav"]}
    body = web.page(
        "timeline.html", timeline=timeline.timeline([HELD, NOT_HELD], held, record), seconds=SECONDS
    )
    page = web.page("base.html", title="").replace("<main>", f"<main>{body}")
    (folder / "report.html").write_text(page, "utf-8")
    return folder


@pytest.mark.parametrize("handler", [None, Ranges, Plain])
def test_turns_play_at_their_times_and_equally_loud(browser, folder, handler):
    with address(folder, handler) as base, browser.new_page() as page:
        page.goto(f"{base}/report.html")
        page.evaluate(SPY)
        for bar, turn in zip(page.locator(".track button").all()[::-1], (NOT_HELD, HELD), strict=True):
            bar.click()
            page.wait_for_selector(f"#playing:has-text('Playing: Talker 1, {timeline.clock(turn.start)}')")
            assert turn.start <= page.evaluate("last.currentTime") < turn.end
            assert page.evaluate("last.src").startswith("blob:") == (handler is Plain)
            if handler:  # raised by 30 dB, as the sound in the page is
                page.wait_for_function("(at) => last.currentTime > at", arg=turn.start + 0.4)
                assert 20 * np.log10(page.evaluate(PEAK) / FAINT) == pytest.approx(30, abs=1)
            else:
                assert page.evaluate("last.volume") == 1 and "as faint as" in page.inner_text("#playing")


def test_a_file_that_can_be_neither_sought_nor_loaded_is_not_played(browser, folder):
    with address(folder, Plain) as base, browser.new_page() as page:
        page.goto(f"{base}/report.html")
        page.evaluate(SPY)
        page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()); }")
        page.locator(".track button").last.click()
        page.wait_for_selector("#playing:has-text('cannot be played')")
        assert page.evaluate("last.paused")


def test_only_a_talker_without_a_turn_is_given_no_time():
    record = {"input": {"rate": RATE, "samples": 4 * RATE}, "sources": ["a", "b", "c"]}
    rows = timeline.timeline([fb.Turn(0, 1, 1.2), fb.Turn(1, 0, 3.2)], {}, record)["rows"]
    assert [row["spoken"] for row in rows] == ["0:01", "0:03", "0:00"]
