"""Answers that a job keeps change no figure, and last no longer than the job."""

import random

import flowbss as fb
from flowbss.documents import Document
from flowbss.graph import reuse
from flowbss.graph.check import check
from flowbss.graph.reuse import once, reusing
from flowbss_nodes import Stft

SETTINGS = {
    "input.seconds": (2, 10, 60),
    "input.sample_rate": (8000, 16000),
    "selector.bins": (32, 64),
    "ica.iterations": (5, 9),
}


def test_variants_cost_the_same_together_as_each_alone(monkeypatch):
    draw, graph = random.Random(0), fb.load("mobile-plus")
    variants = [{key: draw.choice(values) for key, values in SETTINGS.items()} for _ in range(5)]

    def costs():
        return [
            graph.set(each).cost(model=m).as_dict() for each in variants for m in ("counted", "published")
        ]

    with reusing():
        together = costs()
    monkeypatch.setattr(reuse, "MOST_ANSWERS", 0)
    assert together == costs()


def test_a_node_ahead_of_a_change_is_planned_once_in_a_job_and_anew_in_the_next(monkeypatch):
    graph, planned, plan = fb.load("mobile"), [], Stft.plan
    monkeypatch.setattr(Stft, "plan", lambda self, audio: planned.append(self) or plan(self, audio))
    for job in (1, 2):
        with reusing():
            for bins in (16, 24, 32):
                graph.set({"selector.bins": bins})
        assert len(planned) == job


def test_the_longest_unused_answer_goes_first(monkeypatch):
    monkeypatch.setattr(reuse, "MOST_ANSWERS", 2)
    computed = []
    with reusing():
        for question in "abacab":
            once(lambda question=question: computed.append(question), question)
    assert computed == list("abcb")


def test_graphs_share_their_wiring_but_not_its_faults():
    def checked(name, wire):
        nodes = {
            "stft": {"type": "stft", "in": {"audio": "input"}},
            "back": {"type": "istft", "in": {"spectra": wire}},
        }
        return check(Document(name, {"version": 1, "nodes": nodes, "output": "back"}))

    with reusing():
        first, second = checked("a.yaml", "stft"), checked("b.yaml", "stft")
        assert not second.problems and first.steps["back"].wires is second.steps["back"].wires
        for name in ("a.yaml", "b.yaml"):
            assert [problem.place for problem in checked(name, "input").problems] == [name]
