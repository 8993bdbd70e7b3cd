"""One verdict, the same in every command, picture and page."""

import json
import shlex
from itertools import pairwise

import numpy as np
import pytest
from typer.testing import CliRunner

import flowbss as fb
from flowbss.cli import app
from flowbss.cost.verdict import Limit
from flowbss.views import budgets
from flowbss.views.plotting import new_figure
from flowbss.views.study_plot import FrontPlot, load_ticks
from support.outcomes import dictated
from support.pages import opened

CLIPS_ONLY = {"profile": "cortex-m4f", "excerpt.seconds": 0.5, "selector.bins": 64}


def command(page, *more):
    done = CliRunner().invoke(app, [*shlex.split(page.inner_text("#command"))[1:], *more])
    assert done.exit_code == 0, done.exception
    return done.stdout


def assert_as_its_command(page):
    shown = page.locator("#costs tr[data-id=Total]").evaluate("row => ({...row.dataset})")
    total = json.loads(command(page, "--json"))["total"]
    assert float(shown["load"]) == pytest.approx(total["load"])
    assert round(float(shown["bytes"])) == total["peak_bytes"]
    assert page.inner_text("#verdict b") in command(page)
    return total


def page_of(done):
    (done.folder / "report.html").write_text(done.report(), "utf-8")
    return done.folder / "report.html"


def test_a_figure_and_its_limit_are_printed_in_their_true_order():
    rng = np.random.default_rng(0)
    for _ in range(300):
        allowed = float(f"{rng.uniform(0.01, 1):.{rng.integers(1, 5)}g}")
        limit = Limit("load", allowed * (1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-9, -1)), allowed)
        over = np.sign(limit.needed - allowed)
        assert np.sign(float(budgets.needed(limit)) - float(budgets.allowed(limit))) == over
        assert np.sign(float(budgets.used(limit)[:-1]) - 100) == over
    memory = Limit("memory", 131_100, 131_072)
    assert (budgets.needed(memory), budgets.allowed(memory)) == ("131.1 kB", "131.07 kB")


def test_what_fits_for_clips_only_says_so_everywhere(browser, tmp_path):
    graph, words = fb.load("mobile", CLIPS_ONLY), "Fits cortex-m4f for clips only."
    assert graph.cost().fits and not graph.cost(stream=True).fits
    assert words in graph.draw().bytes("dot").decode()
    done = dictated(tmp_path, [[1]], graphs=[{"graph": "mobile", "set": CLIPS_ONLY}], profile="cortex-m4f")
    with opened(browser, page_of(done)) as page:
        assert words in page.inner_text("#recommendation") and page.inner_text("#verdict b") == words
        assert assert_as_its_command(page)["fits_stream"] is False
        assert command(page).splitlines()[-1].strip() in page.inner_text("#verdict")
        page.locator("[name='selector.bins']").press("Home")
        assert (
            assert_as_its_command(page)["fits_stream"] and page.inner_text("#verdict b") == "Fits cortex-m4f."
        )


def test_a_study_of_streams_has_their_explorer_and_a_table_that_sorts(browser, tmp_path):
    keys = {"graphs": ["mobile-live"], "vary": {"ica.iterations": [4, 8, 12, 16]}}
    done = dictated(tmp_path, [[9], ["It broke."], [10], [-2]], **keys)
    with opened(browser, page_of(done)) as page:
        assert assert_as_its_command(page)["load"] == pytest.approx(done.summary[2]["load"])
        for key in ("selector.bins", "store.seconds"):
            page.locator(f"[name='{key}']").press("ArrowLeft")
            assert assert_as_its_command(page)["stream"]
        for name, order in (("SDR gain", "4132"), ("SDR gain", "3142"), ("Variant", "1234")):
            page.get_by_role("button", name=name).press("Enter")
            assert "".join(text[0] for text in page.locator("#variants tbody th").all_inner_texts()) == order


def test_a_report_costs_what_the_recording_had(browser, tmp_path):
    scene = fb.simulate(
        "circle", tmp_path / "scene", set={"seconds": 2.5, "sample_rate": 8000, "room.rt60": 0.15}
    )
    result = fb.load("meeting").run(scene.mix[:, :3], 8000)
    (tmp_path / "report.html").write_text(result.report(), "utf-8")
    with opened(browser, tmp_path / "report.html") as page:
        total, real = assert_as_its_command(page), result.cost.totals()
        assert "input.microphones=3" in page.inner_text("#command") and "--found" in page.inner_text(
            "#command"
        )
    assert [total[key] for key in ("operations", "load", "peak_bytes")] == pytest.approx(
        [real[key] for key in ("operations", "load", "peak_bytes")]
    )


@pytest.mark.parametrize("span", [1.02, 1.05, 1.5, 2.2, 9, 40, 300, 1e4, 1e8])
def test_the_load_axis_has_two_labels_or_more(span):
    for low in np.geomspace(1e-5, 50, 60):
        assert len(load_ticks(low, low * span)) >= 2


@pytest.mark.parametrize("load", [0.12, 1, 300])
def test_its_labels_keep_apart(tmp_path, load):
    done, figure = dictated(tmp_path, [[1], [2]], load=load), new_figure(4.5, 4)
    FrontPlot(done.study, done.summary, "sdr").draw(axes := figure.subplots())
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) >= 3 and all(a.x1 + 4 < b.x0 for a, b in pairwise(boxes))
