"""One pass over the report in a second browser."""

import shutil

import numpy as np
import pytest

from support.firefox import firefox

pytestmark = pytest.mark.slow  # most start a browser

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
# Marionette does not pass on a page's errors, so the page collects them from its start.
WATCH = """<script>window.trouble = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(type, (event) => trouble.push(`${type}: ${event.message ?? event.target.tagName}`), true);
</script>"""
SOUNDS = """return Promise.all([...document.querySelectorAll('audio')].map(async (audio) => {
  const bytes = Uint8Array.from(atob(audio.src.split(',')[1]), (c) => c.charCodeAt(0));
  const sound = await new OfflineAudioContext(1, 1, 8000).decodeAudioData(bytes.buffer);
  if (!audio.readyState) await new Promise((done) => (audio.onloadedmetadata = done));
  return [audio.duration, sound.duration, sound.getChannelData(0).reduce((a, b) => Math.max(a, b))];
}))"""
PICTURES = (
    "return Promise.all([...document.images].map((image) => image.decode().then(() => image.naturalWidth)))"
)
FRACTIONS = """return [...document.querySelectorAll('mfrac')].map((fraction) => {
  fraction.closest('section').hidden = false;
  return [...fraction.children].map((part) => part.getBoundingClientRect());
}).filter(([above]) => above.height).map(([above, below]) => below.top - above.bottom)"""
HOME = "\ue011"  # the key, in WebDriver's code


@pytest.mark.skipif(not PROGRAM, reason="this test needs firefox-esr or firefox on PATH")
def test_the_report_works_in_firefox(demo, tmp_path):
    page = tmp_path / "report.html"
    page.write_text(demo.read_text("utf-8").replace("<title>", f"{WATCH}<title>", 1), "utf-8")
    with firefox(PROGRAM, tmp_path / "profile") as send:

        def run(script):
            return send("ExecuteScript", script=script, args=[])

        send("Navigate", url=page.as_uri())
        sounds = np.array(run(SOUNDS))
        assert (
            sounds.shape == (3, 3) and (abs(sounds[:, :2] - 10) < 0.01).all() and (sounds[:, 2] > 0.1).all()
        )
        assert min(run(PICTURES)) > 300

        verdict = "return document.getElementById('verdict').textContent"
        before = run(verdict)
        (slider,) = send("FindElement", using="css selector", value="[name='selector.bins']").values()
        send("ElementSendKeys", id=slider, text=HOME)
        assert before and run(verdict) not in (before, "")

        gaps = run(FRACTIONS)  # without MathML, a fraction's parts would stand on one line
        assert gaps and min(gaps) > 0
        assert run("return window.trouble") == []
