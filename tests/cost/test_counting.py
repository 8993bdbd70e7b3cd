"""The counter itself, against counts worked out by hand."""

import numpy as np
import pytest

import flowbss as fb
from flowbss.cost.counting import count

X, Z = np.ones((3, 8)), np.ones((3, 8), complex)


@fb.kernel
def dot(a, b):
    total = 0j
    for n in range(len(a)):
        total += a[(n + 1) % len(a)] * b[n]
    return total


def nested(x):
    scale = 2.0
    return [dot(row, row) * scale for row in x if row[0].real > 0]


def in_place(x):
    y = x.copy()
    y[1:] *= 3
    y -= 1
    return y


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: x * x + 1, X, (24, 24, 0, 0)),
        (lambda x: x * x, Z, (96, 48, 0, 0)),
        (lambda x: abs(x) / 2, Z, (48, 24, 0, 48)),
        (lambda x: x.sum(axis=1), Z, (0, 42, 0, 0)),
        (lambda x: x @ x.conj().T, Z, (288, 288, 0, 0)),
        (lambda x: np.einsum("it,jt->ij", x, x), X, (72, 72, 0, 0)),
        (lambda x: np.fft.rfft(x), X, (72, 108, 0, 0)),
        (lambda x: np.linalg.eigh(x[:, :3]), X, (117, 117, 0, 0)),
        (lambda x: np.arange(x.size).sum() * 2, X, (0, 0, 0, 0)),
        (lambda x: np.sqrt(np.maximum(x, 0)) > np.exp(x), X, (0, 0, 48, 48)),
        (nested, Z, (3 * (32 + 2), 3 * 32, 3, 0)),
        (in_place, X, (16, 24, 0, 0)),
    ],
)
def test_counts(function, x, expected):
    assert tuple(count(function, x=x).values()) == pytest.approx(expected)


def test_a_call_without_a_stated_count_is_not_free():
    with pytest.raises(fb.FlowbssError, match="kron, which has no stated operation count"):
        count(lambda x: np.kron(x, x), x=X)


def test_a_wrong_formula_fails_the_audit(monkeypatch):
    covariance = fb.node_types()["covariance"]
    honest = covariance.cost
    monkeypatch.setattr(covariance, "cost", lambda self, out: 0.85 * honest(self, out))
    assert [finding.holds for finding in fb.load("mobile").audit(["covariance"])] == [False] * 3


@pytest.mark.parametrize(("share", "holds"), [(1, True), (1 / 3, False), (3, False)])
def test_divisions_are_held_to_their_own_count(monkeypatch, share, holds):
    """They are a twenty-eighth of this node's operations, and what is taken from them is declared as `other`."""
    leakage = fb.node_types()["leakage"]
    honest = leakage.cost

    def cost(self, demixing, spectra, out):
        ops = honest(self, demixing, spectra, out)
        moved = (1 - share) * ops.count("div")
        return ops + fb.Ops(other=moved, div=-1 * moved)

    monkeypatch.setattr(leakage, "cost", cost)
    findings = fb.load("mobile-plus").audit(["leakage"])
    assert all(abs(finding.error) < 0.1 and finding.holds == holds for finding in findings)


def test_a_square_is_not_remembered_for_another_power():
    def powers():
        return np.power(1.5, 2), np.power(1.5, 3)

    assert count(powers) == {"mul": 1, "add": 0, "other": 0, "div": 1}
