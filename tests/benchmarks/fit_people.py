"""Fit the weights by which `people` joins seats and `activity` finds turns again, and try them on other scenes.

python tests/benchmarks/fit_people.py SPEECH_FOLDER... [--scenes 260]

The folders hold one file at 16 kHz for each reader. Each scene is heard with the network and without, so that one set
of weights serves both. It needs the network's model.
"""

import argparse
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from drawn import RATE, conversation, without_pauses
from scipy.optimize import linear_sum_assignment
from scipy.special import expit
from scoring import one_thread

import flowbss as fb
from flowbss_nodes.meeting.activity import TRUST, Trust, WhoSpeaksWhen
from flowbss_nodes.meeting.evidence import WEIGHTS, Clues, Evidence, evidence_of
from flowbss_nodes.meeting.people import join
from flowbss_nodes.meeting.speech import Speech

RIDGE = 0.05  # the precision of a Gaussian prior on each weight
MOVING = (
    0.5  # the weight of a scene with movement: they are drawn often, to learn from, but are rarer in life
)
ROUNDS = 3  # of clustering by the weights so far, and fitting them to the pairs that came up


class Case(NamedTuple):
    evidence: Evidence
    owners: np.ndarray  # (seat,): the talker who is heard most in its solo frames
    shares: np.ndarray  # (talker, frame): those of their seats
    speech: Speech
    grid: fb.Grid
    speaking: np.ndarray  # (talker, frame): the truth
    weight: float


def case_of(evidence, seats, turns, weight):
    speech = evidence.speech
    speaking = np.zeros((1 + max(turn[0] for turn in turns), len(speech.times)))
    for talker, start, end in turns:
        speaking[talker, (speech.times >= start) & (speech.times < end)] = 1
    owners = (seats.alone @ (speaking / np.maximum(1, speaking.sum(axis=0))).T).argmax(axis=1)
    shares = (owners == np.unique(owners)[:, None]) @ seats.shares
    return Case(evidence, owners, shares, speech, seats.grid, speaking, weight)


def cases(seeds, readers):
    """Each scene with the network, and then without."""
    graphs = [fb.load("meeting", {"voices.type": kind}) for kind in ("voices.network", "voices.level")]
    for seed in seeds:
        mix, turns, kind = conversation(seed, readers)
        for graph in graphs:
            result = graph.run(mix, RATE)
            evidence = evidence_of(result["seats"], result["points"], result["excerpt"])
            yield case_of(evidence, result["seats"], turns, MOVING if kind in ("walker", "turned") else 1)


def decisions(evidence, owners, weights):
    """{pair of groups: (clues, whether to join)} on a way to the truth.

    No two people may be joined, but of one person's pairs only the likeliest must be: the ends of a walk are unlike.
    """
    groups, met = [(seat,) for seat in range(len(owners))], {}
    while True:
        clues = {pair: evidence.clues(*map(list, pair)) for pair in combinations(groups, 2)}
        same = [pair for pair in clues if owners[pair[0][0]] == owners[pair[1][0]]]
        met |= {pair: (clues[pair], False) for pair in clues if pair not in same}
        if not same:
            return met
        best = same[np.argmax([np.dot(weights, clues[pair]) for pair in same])]
        met[best] = clues[best], True
        groups = [*(group for group in groups if group not in best), best[0] + best[1]]


def regression(x, y, counts):
    """Logistic, by Newton's method."""
    weights = np.zeros(x.shape[1])
    for _ in range(15):
        p = expit(x @ weights)
        curvature = (x.T * (counts * p * (1 - p))) @ x + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (counts * (y - p)) - RIDGE * weights)
    return weights


def fit_weights(heard):
    weights = np.array([name == "direction" for name in Clues._fields], float)
    for _ in range(ROUNDS):
        met = [
            (*each, case.weight)
            for case in heard
            for each in decisions(case.evidence, case.owners, weights).values()
        ]
        weights = regression(*(np.array(column, float) for column in zip(*met, strict=True)))
    return Clues(*weights.round(1).tolist())


def is_right(case, weights):
    evidence, owners = case[:2]
    groups, _ = join(len(owners), lambda a, b: np.dot(weights, evidence.clues(a, b)), None, 0)
    return len(groups) == len(set(owners)) and all(len(set(owners[group])) == 1 for group in groups)


def error(case, trust):
    """The diarization error, if the seats are rightly joined."""
    found = WhoSpeaksWhen().speaking(case.shares, case.speech, case.grid, trust)
    common = case.speaking @ found.T
    right = common[linear_sum_assignment(common, maximize=True)].sum()
    return (np.maximum(case.speaking.sum(axis=0), found.sum(axis=0)).sum() - right) / case.speaking.sum()


def fit_trust(heard):
    """Coordinate descent from no correction at all."""

    @cache
    def loss(trust):
        return np.mean([error(case, trust) for case in heard])

    best = Trust(0, 0, 0, 0, 0)
    for step in (0.4, 0.4, 0.2, 0.2):
        for name, change in product(Trust._fields, (step, -step)):
            while loss(tried := best._replace(**{name: round(getattr(best, name) + change, 1)})) < loss(best):
                best = tried
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--scenes", type=int, default=260)
    arguments = parser.parse_args()
    readers = [
        without_pauses(file) for file in sorted(f for each in arguments.speech for f in each.iterdir())
    ]
    heard = list(cases(range(arguments.scenes), readers))
    others = list(cases(range(10_000, 10_000 + arguments.scenes // 4), readers))
    for name, weights, trust in (
        ("Fitted", fit_weights(heard), fit_trust(heard[::2])),
        ("In use", WEIGHTS, TRUST),
    ):
        print(f"{name}: {weights}, {trust}")
        for listener, some in (("With the network", others[::2]), ("Without", others[1::2])):
            right, wrong = np.mean([(is_right(case, weights), error(case, trust)) for case in some], axis=0)
            print(f"  {listener}: all seats rightly joined in {right:.0%}, diarization error {wrong:.1%}")


if __name__ == "__main__":
    with one_thread():
        main()
