"""What the report plays, and that its players, pictures and words agree with the files."""

import re
from base64 import b64decode
from dataclasses import replace
from functools import cache
from html import unescape
from io import BytesIO

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate, resample_poly

import flowbss as fb
from flowbss.signals import Scores
from flowbss.views import web
from flowbss.views.pictures import pictures
from flowbss.views.scores import score_table
from flowbss.views.verdict import verdict
from support.conversations import heard, speech
from support.mixtures import scene
from support.pages import opened

pytestmark = pytest.mark.slow  # most start a browser

RATE = 8000


def played(page):
    """The sound of each player, at `RATE`."""
    sounds = re.findall(r'<audio [^>]*src="data:audio/mpeg;base64,([^"]+)"', page)
    return [
        resample_poly(x, RATE, rate) for x, rate in (soundfile.read(BytesIO(b64decode(s))) for s in sounds)
    ]


def place(piece, whole):
    """Where in the whole a piece lies, in samples, and how alike they are there."""
    at = int(correlate(whole, piece, "valid").argmax())
    return at, np.corrcoef(piece, whole[at : at + len(piece)])[0, 1]


@cache
def late(seconds, start, graph):
    """A run of a recording that holds only hiss until `start`."""
    dry = speech(seconds, RATE, 0)
    dry[:, : start * RATE] = 0
    mix = heard(dry, RATE, (-40, 35))[0]
    return mix, fb.load(graph).run(mix, RATE)


@pytest.mark.parametrize(("seconds", "start"), [(35, 13), (60, 40)])
def test_the_players_hold_the_same_stretch_of_the_files_where_people_speak(seconds, start):
    mix, result = late(seconds, start, "mobile-plus")
    page = web.page("listening.html", **result._view.summary())
    said = float(re.search(r'data-heard-from="([\d.]+)"', page)[1])
    assert said > start - 1 and "finds them well apart" in page and "An excerpt, from" in page
    for sound, whole in zip(played(page), [mix[:, 0], *result.sources.T], strict=True):
        at, likeness = place(sound, whole)
        assert at == round(said * RATE) and likeness > 0.98


@pytest.mark.parametrize("rate", [8000, 11025, 40000, 96000])
def test_any_rate_is_played_without_delay_and_hiss_stays_faint(rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate) * np.hanning(rate)
    loud, faint = played(web.player(0.2 * tone, rate, "") + web.player(1e-4 * tone, rate, ""))
    truth = resample_poly(tone, RATE, rate)
    np.testing.assert_allclose(loud, 0.9 * truth, atol=0.07)
    assert 20 * np.log10(abs(faint).max() / 1e-4) == pytest.approx(30, abs=1)


def ticks(axes):
    return [float(label.get_text()) for label in axes.get_xticklabels()], axes.get_xticks()


def test_a_long_recordings_pictures_are_of_the_real_run_at_its_own_times():
    _, result = late(60, 40, "mobile-plus")
    view = result._view
    output = view.values[result.job.pipeline.output].data
    first = round(view.start * RATE)
    np.testing.assert_array_equal(output, result.sources[first : first + output.shape[1]].T)
    for id in ("stft", "postfilter", "istft"):
        labels, places = ticks(result.pictures(id)[0][1].axes[0])
        assert len(labels) > 1 and labels - places == pytest.approx(view.start, abs=0.3 * (id != "istft"))
    assert not [c for id in result.job.pipeline.steps for c, _ in result.pictures(id) if "could not be" in c]
    assert result.pictures("excerpt")[0][1].axes[0].get_xlabel() == "Stored speech, s"
    stored, excerpt = (
        view.values[view.block.pipeline.steps[id].outputs[0]].data for id in ("store", "excerpt")
    )
    assert np.isin(excerpt[100, 0], stored[100, 0]).all()  # later blocks have not written over the store


def test_a_long_recordings_directions_are_drawn_in_the_order_of_the_files():
    view = late(60, 40, "mobile")[1]._view
    wire = view.block.pipeline.steps["tracker"].outputs[0]
    swapped = replace(view, values=view.values | {wire: view.values[wire].reordered(np.array([1, 0]))})

    def first_talker(view):
        (axes,) = view.figures("permuter")[-1][1].axes
        return axes.lines[1].get_ydata()[0]

    images = heard(speech(60, RATE, 0), RATE, (-40, 35))[1][:, 40 * RATE :, 0]
    truth = np.array([-40, 35])[abs(images @ late(60, 40, "mobile")[1].sources[40 * RATE :]).argmax(axis=0)]
    assert [first_talker(view), first_talker(swapped)] == pytest.approx(truth, abs=15)

    unrelated = replace(view.values[wire], matrices=view.values[wire].matrices + 1)
    caption, _ = replace(view, values=view.values | {wire: unrelated}).figures("permuter")[-1]
    assert caption.endswith("need not be those of the files.")


def test_pictures_that_cannot_be_reordered_say_whose_each_number_is():
    view = late(60, 40, "babble")[1]._view
    steps = view.block.pipeline.steps
    assert "need not be" not in view.figures("talkers")[0][0]
    learned = view.values[steps["wiener"].outputs[0]]
    moved = learned.reordered(np.roll(np.arange(len(learned.references)), 1))
    caption, _ = replace(view, values=view.values | {steps["tracker"].outputs[0]: moved}).figures("talkers")[
        0
    ]
    assert "1 becomes talker 2" in caption


@pytest.mark.parametrize("side", [1, -1])
def test_nodes_before_the_sorter_are_drawn_in_the_order_of_the_files(side):
    """ICA finds the talkers in one order from either side, so the sorter changes it for one of them."""
    made = scene(seconds=4)
    result = fb.load("mobile-plus").run(made.mix[:, ::side], made.rate)
    drawn = np.array([line.get_ydata() for line in result.pictures("counter")[0][1].axes[0].lines])
    files = 10 * np.log10((abs(result["apply"].data) ** 2).sum(axis=0) + 1e-9)
    assert np.corrcoef(drawn[0] - drawn[1], files[0] - files[1])[0, 1] > 0.5


def test_scores_go_by_the_numbers_of_the_files():
    names = ("sdr", "si_sdr", "sir", "segmental_snr", "cepstral_distortion")
    each = {name: np.array([30.0, 10, 20]) for name in names}
    scores, pipeline = Scores((1, 2, 3), (3, 1, 2), each, each), fb.load("mobile").pipeline
    ((_, figure),) = pictures(pipeline, {pipeline.steps["metrics"].outputs[0]: scores}, "metrics")
    assert sorted(figure.axes[0].lines[1].get_xydata().tolist()) == [[1, 10], [2, 20], [3, 30]]
    assert ticks(figure.axes[0])[0] == [1, 2, 3]
    assert (
        "The scene numbers them otherwise: talker 1 is its image 2, 2 is 3, 3 is 1."
        in score_table(scores.summary()).notes
    )


@pytest.mark.parametrize(
    ("speaking", "passes", "opinions", "words"),
    [
        (1, 0, {}, "could not be separated"),
        (0, 1, {True: 1}, "No speech was found"),
        (1, 1, {True: 1}, "Nobody was separated"),
        (2, 1, {None: 1}, "2 of the 3 outputs. Nothing in this graph checks"),
        (3, 1, {False: 1}, "may have failed: the graph's own check doubts it."),
        (3, 4, {True: 2, False: 2}, "doubts it in 2 of the 4 blocks"),
        (3, 9, {True: 5, False: 1, None: 3}, "finds them well apart in 5 of the 6 blocks"),
    ],
)
def test_the_verdict_claims_no_more_than_is_known(speaking, passes, opinions, words):
    record = {"sources": ["a", "b", "c"], "notes": [], "learning_passes": passes}
    assert words in verdict(record, [fb.Turn(talker, 0, 1) for talker in range(speaking)], opinions)


def test_a_recording_that_is_too_short_is_doubted_and_a_scored_one_has_no_verdict(demo):
    made = scene(seconds=4)
    page = fb.load("mobile-plus", {"input.sources": 2}).run(made.mix[:10000], made.rate)._repr_html_()
    assert "may have failed" in unescape(page) and 'id="outcome"' not in demo.read_text("utf-8")


def test_the_demos_turns_name_its_recording(demo):
    ids = {line.split()[1] for line in (demo.parent / "talkers.rttm").read_text().splitlines()}
    assert ids == {"mix"} and (demo.parent / "mix.wav").exists()


def test_a_phone_shows_the_scores_whole(browser, demo):
    with opened(browser, demo, 360) as page:
        assert page.locator(".scroll").first.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_players_stop_each_other_and_keep_the_position(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("flowbss.views.run_view.RunView.pictures", lambda self, id: [])
    result = late(35, 13, "mobile-plus")[1]
    (path := tmp_path / "report.html").write_text(result.report(), "utf-8")
    start = result._view.start
    with opened(browser, path) as page:
        page.evaluate("""() => {
          window.all = [...document.querySelectorAll('audio')];
          const Real = Audio;
          window.Audio = function (source) { all.push(new Real(source)); return all.at(-1); };
        }""")

        def play(number):
            """Where it starts, once it is the only one that plays."""
            page.evaluate("n => all[n].play()", number)
            assert page.evaluate("all.flatMap((audio, n) => audio.paused ? [] : [n])") == [number]
            return page.evaluate("n => all[n].currentTime", number)

        def move(number, seconds):
            page.evaluate(
                "([n, at]) => new Promise((done) => { all[n].onseeked = done; all[n].currentTime = at; })",
                [number, seconds],
            )

        def time(number):
            return page.evaluate("n => all[n].currentTime", number)

        move(0, 3)
        assert play(0) >= 3 and play(1) == pytest.approx(time(0), abs=0.5)
        move(2, 1)  # a player that was moved by hand starts there
        assert play(2) == pytest.approx(1, abs=0.5)

        turn = next(turn for turn in result.turns if turn.start < start + 6 < turn.end)
        own = [each for each in result.turns if each.talker == turn.talker]
        page.locator(".track").nth(turn.talker).locator("button").nth(own.index(turn)).click()
        page.wait_for_selector("#playing:has-text('Playing')")
        assert page.evaluate("all.map((audio) => audio.paused)") == [True, True, True, False]
        move(3, start + 6 - turn.start)
        assert play(0) == pytest.approx(turn.start - 0.1 + time(3) - start, abs=0.5)
        page.wait_for_selector("#playing:empty", state="attached")

        move(0, 11.95)
        while page.evaluate("all[0].currentTime || all[0].seeking"):  # it ends, and goes back to its start
            page.wait_for_timeout(50)
        assert play(1) < 0.5


def test_a_talker_who_is_not_in_the_excerpt_is_explained():
    view = late(35, 13, "mobile-plus")[1]._view
    assert not any(card.remark for card in view.sounds())
    early = replace(view, turns=[fb.Turn(0, 5, 8)])
    page = web.page("listening.html", **early.summary())
    first, second = page.split("<b>Talker ")[1:]
    assert "Does not speak in this excerpt, and is first heard at 0:05." in first
    assert "No speech was found in this output." in second


def test_a_node_that_the_costs_lack_still_shows_its_measured_time():
    view = late(35, 13, "mobile-plus")[1]._view
    record = view.record | {"costs": view.record["costs"] | {"nodes": []}, "memory": {}}
    predicted, measured = replace(view, record=record).measured("ica").rows
    assert predicted[1:] == ["unknown"] * 3 and measured[2] == view.measured("ica").rows[1][2]
