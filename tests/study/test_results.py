"""Which variant a study calls the best, and what its table says of failures."""

import pytest

import flowbss as fb
from flowbss.study.design import Study
from flowbss.study.results import front
from flowbss.views.studies import summary_table
from support.outcomes import dictated

X = "It broke."


def best(done):
    return [n for n, entry in enumerate(done.summary) if entry["best"]]


def test_the_front_holds_just_the_unbeaten():
    points = [(1, 5), (2, 4), (3, 7), (0.5, 1), (3, 6), (0.1, 9)]
    real = {"oracle": False, "stream": False}
    summary = [{"load": load, "sdr_gain": gain, "comparable": gain != 9} | real for load, gain in points]
    assert front(Study("", [], []), summary, "sdr") == [3, 0, 2]


@pytest.mark.parametrize(
    ("gains", "winner", "words"),
    [
        ([[5, 5], [7, 7], [7, 7]], [1], "is mobile selector.bins=32."),
        ([[X, X], [3, X], [4, X]], [2], "It failed on 1 of 2 scenes"),
        ([[20, X], [3, 3]], [1], "failed on more scenes were passed over"),
        ([[5, X], [X, 6]], [1], "none that fits failed on fewer"),
        ([[X, X], [X, X]], [], "each failed on every scene"),
    ],
)
def test_like_is_compared_with_like(tmp_path, gains, winner, words):
    done = dictated(tmp_path, gains)
    assert best(done) == winner and words in done.table().notes[-1]


def test_less_distortion_is_better(tmp_path):
    assert best(dictated(tmp_path, [[-1], [-3], [-2]], metrics="cepstral_distortion")) == [1]


def test_what_fits_but_never_ran_is_not_best(tmp_path):
    loads = [fb.load("mobile", {"selector.bins": bins}).cost().load for bins in (16, 32)]
    done = dictated(tmp_path, [[X], [5], [9]], load=sum(loads) / 2)
    assert not best(done) and "nearest to fitting is mobile selector.bins=32" in done.table().notes[-1]
    assert [row[-2] for row in done.table().rows] == ["yes", "no: load", "no: load"]


def test_the_title_counts_scenes_that_ran_and_a_failure_lowers_the_mean(tmp_path):
    done = dictated(tmp_path, [[1, 3, X], [9, X, X], [4, 6, X]])
    assert done.table().title == "study: means in dB over the 2 of 3 scenes that ran"
    assert [row[1:3] for row in done.table().rows] == [
        ["2.00", "baseline"],
        ["-0.50†", "-2.50†"],
        ["5.00", "+3.00"],
    ]
    assert [entry["pareto"] for entry in done.summary] == [True, False, True]


def test_a_baseline_with_failures_marks_the_differences(tmp_path):
    assert dictated(tmp_path, [[1, X], [4, 6]]).table().rows[1][1:3] == ["5.00", "+9.50†"]


def test_every_reason_is_given_once(tmp_path):
    notes = dictated(tmp_path, [[f"A{n}.", f"B{n}.", X] for n in range(4)]).table().notes
    assert len([note for note in notes if " failed on s-" in note]) == 9
    assert {f"Every variant failed on s-2: {X}", "mobile selector.bins=64 failed on s-1: B3."} <= set(notes)


def test_a_long_table_keeps_the_best_though_it_is_off_the_front(tmp_path):
    vary = {"excerpt.seconds": [3, 0.3], "selector.bins": [16, 32, 64]}
    done = dictated(tmp_path, [[10], [11], [12], [1], [3], [2]], vary=vary, profile="cortex-m4f")
    assert [row[1] for row in summary_table(done.study, done.summary, 2).rows] == ["10.00", "3.00"]


def test_a_graph_with_a_geometry_is_costed_for_the_scenes_microphones(tmp_path):
    done = dictated(
        tmp_path, [[1]], graphs=["dhma"], scenes=[{"scene": "circle", "set": {"sample_rate": 16000}}]
    )
    real = {"input.microphones": 6, "input.sources": 3, "input.sample_rate": 16000}
    assert done.summary[0]["load"] == pytest.approx(fb.load("dhma", real).cost().load)


def test_a_profile_written_in_place_is_named_by_its_clock():
    figures = {"version": 1, "clock": "80 MHz", "per_cycle": {"mul": 1, "add": 1, "other": 1}}
    cost = fb.load("mobile", {"profile": figures | {"internal_memory": "1 MB"}}).cost()
    assert cost.profile_name == "the 80 MHz processor"
