"""A node's measured time is its own work on the mixture."""

import numpy as np
import pytest

import flowbss as fb
from flowbss.cores import aside, pipelined
from flowbss.signals import Images
from support.mixtures import scene

WPE = {
    "wpe": {"type": "wpe", "in": {"spectra": "stft"}},
    "dry": {"type": "dereverberate", "in": {"spectra": "stft", "prediction": "wpe"}},
    "apply.in.spectra": "dry",
}


@pytest.fixture
def ticks(monkeypatch):
    """A clock that goes on by one second for each entry."""
    ticks = []
    monkeypatch.setattr("time.perf_counter", lambda: float(len(ticks)))
    return ticks


@pytest.mark.parametrize(
    ("graph", "settings", "work", "expected"),
    [
        ("mobile", {}, "stft.forward.analyse", {"stft": 1}),
        ("mobile", {}, "stft.inverse.synthesise", {"istft": 1}),
        ("mobile-instant", {}, "convolver.direct.filtered", {"convolver": 1}),
        ("mobile", WPE, "dereverberation.prediction.subtract", {"dry": 1}),
    ],
)
def test_the_talkers_images_are_charged_to_no_node(ticks, monkeypatch, graph, settings, work, expected):
    loaded = fb.load(graph, settings)  # first, or a node that is imported later would get the patch too
    module, _, name = f"flowbss_nodes.{work}".rpartition(".")
    real = getattr(__import__(module, fromlist=[name]), name)
    monkeypatch.setattr(f"{module}.{name}", lambda *given: (ticks.append(name), real(*given))[1])
    made = scene(seconds=4)
    result = loaded.run(made.mix, made.rate, made.images)
    assert len(ticks) == 1 + len(made.images)
    assert {id: seconds for id, seconds in result.trace.seconds.items() if seconds} == expected


def test_nested_work_on_images_counts_once(ticks):
    images, before = (
        Images.of([np.zeros(1)] * 2).map(lambda x: (ticks.append("made"), x)[1]),
        aside.get().images,
    )
    for _ in images.untimed():
        ticks.extend(images)
    assert len(ticks) == 10 and aside.get().images - before == pytest.approx(10)


def test_what_one_piece_of_a_pipeline_sets_aside_is_not_taken_off_another(ticks):
    def station(_):
        with Images.clock():
            ticks.append("made")
        return aside.get().images

    assert list(pipelined([station], range(3))) == [1, 1, 1]
