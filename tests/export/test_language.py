"""The Python that exports: each case runs as numpy runs it and as C, on the same random numbers."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import flowbss as fb
from flowbss.export import translate
from support.exported import SANITIZED, built

HOP, TABLE = 80, np.array([3.0, 1.0, 4.0, 1.0, 5.0])


@fb.kernel
def collatz(x):
    n, steps = 1 + int(min(abs(x[0]), 9) * 50), 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else (3 * n + 1) % 2**20, steps + 1
    return steps


@fb.kernel
def early(x, limit):
    total = 0
    for i in range(len(x)):
        if x[i] < -limit:
            continue
        if x[i] > limit:
            return total, i
        total += x[i]
    return total, -1


@fb.kernel
def reverse(x):
    for i in range(len(x) // 2):
        x[i], x[-1 - i] = x[-1 - i], x[i]
    return x[0]


def swapping(x):
    a, b, last = x[0], x[1], 0.0
    for value in x[:7]:
        a, b = b, a + value
        if value > 0:
            last = value
    return [a, b, last]


def aliasing(x):
    y, rows = x[:9].copy(), x[:12].reshape(4, 3).copy()
    before, picked = y[0], rows[np.argsort(x[:2])]
    y[1:] = y[:-1]
    y += y[::-1]
    rows[:] = 0
    return np.hstack([y, [before + 0 * y[0], y[0] + reverse(y)], picked.ravel()])


def renaming(x):
    v = x[:4] * 1
    for k in range(3):
        old = v
        v = v[::-1] * x[k] + 1
        total = old.sum()
    return np.append(v if x[0] > 0 else -old, total)


def signs(x):
    n, order = int(np.clip(x[0], -8, 8) * 9), np.zeros(4, np.intp)
    found = np.zeros(4)
    for k in range(4):
        found[k] = x[order[k]]
        order[:] = -1 - k
    return np.hstack([[n // 4, n % 4, -n // 3, x[n], len(x[n:]), len(x[:n:3]), x[n::-1].sum()], found])


@dataclass
class Pair:
    first: float
    rest: object

    @property
    def total(self):
        return self.first + self.rest.sum()


def optional(x):
    def find():
        return Pair(x[1], x[x > 1]) if x[0] > 0 else None

    pair = find()
    return [pair.total if pair else 7, pair is None]


def square(x):
    return x[:9].reshape(3, 3) + 1j * x[9:18].reshape(3, 3) + 3 * np.eye(3)


def parts(z):
    return np.hstack([z.real.ravel(), z.imag.ravel()])


CASES = [
    lambda x: [collatz(x), *early(x, 1.5)],
    swapping,
    aliasing,
    renaming,
    signs,
    optional,
    lambda x: np.hstack([np.sort(x[:9]), np.argsort(np.rint(x[:20]), kind="stable")]),
    lambda x: [
        np.median(x[x > 0]),
        np.quantile(x, 0.3),
        x.std(),
        x.argmin(),
        np.linalg.norm(x),
        (x > 0).sum(),
    ],
    lambda x: np.hstack(
        [np.median(x.reshape(8, 10), axis=0), x.reshape(4, 20).argmax(axis=1), np.cumsum(x[:5])]
    ),
    lambda x: np.hstack(
        [np.maximum.accumulate(x[:6]), np.searchsorted(np.sort(x), x[:5]), TABLE[(x[:4] > 0) * 2]]
    ),
    lambda x: x.reshape(4, 5, 4)[np.array([0, 2]), :, (x[:2] > 0) * 3].ravel(),
    lambda x: np.hstack(
        [np.tanh(x[:3]), np.exp(x[:3]), abs(x[:3]) ** 0.3, x[:3] % 0.7, np.clip(x[:9], -0.5, 0.2)]
    ),
    lambda x: [
        math.floor(np.tanh(x[0]) * 5),
        math.atan2(x[1], x[2]),
        min(x[0], x[1], 0),
        x[0] < x[1] < x[2] or x[3] > 1,
    ],
    lambda x: parts(np.linalg.inv(square(x)) @ square(x[20:]).conj().T / np.linalg.det(square(x))),
    lambda x: np.hstack([np.linalg.eigh(square(x) @ square(x).conj().T)[0], np.angle(square(x)).ravel()]),
    lambda x: abs(np.linalg.eigh(square(x) + square(x).conj().T)[1]).ravel(),
    lambda x: np.hstack(linear_sum_assignment(x[:12].reshape(3, 4), maximize=True)),
    lambda x: np.hstack(linear_sum_assignment(x[:15].reshape(5, 3))),
    lambda x: np.hstack([parts(np.fft.rfft(x[:20], 30)), np.fft.irfft(x[:7] + 1j * x[7:14])]),
]


class Cases(fb.FrameNode):
    """Gives the next case for each hop."""

    type = "test.cases"

    def start(self):
        return {"next": 0}

    def step(self, state, audio: fb.Audio) -> fb.Audio:
        data = np.zeros((2, HOP), np.float32)
        for number, case in enumerate(CASES):
            if state["next"] == number:
                found = np.array(case(audio.data[0]))
                data[0, : len(found)] = found
        state["next"] = (state["next"] + 1) % len(CASES)
        return replace(audio, data=data)

    def plan(self, audio):
        return audio

    def cost(self):
        return fb.Ops()


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    graph = fb.parse("{version: 1, nodes: {cases: {type: test.cases, in: {audio: input}}}, output: cases}")
    mix = np.random.default_rng(0).standard_normal((20 * len(CASES), HOP, 2)).astype(np.float32)
    run = built(translate(graph.pipeline), tmp_path_factory.mktemp("c"), SANITIZED.replace("O1", "O0"))
    node, context = Cases(), fb.Context(8000, 2)
    state = node.start()
    ours = [node.step(state, fb.Audio(context, hop.T, (0, 1))).data[0] for hop in mix]
    return [np.reshape(each, (20, len(CASES), HOP)) for each in (ours, run(mix)[0][:, 0])]


@pytest.mark.parametrize("case", range(len(CASES)))
def test_c_gives_what_numpy_does(both, case):
    python, c = both
    assert python[:, case].any()
    np.testing.assert_allclose(c[:, case], python[:, case], rtol=1e-3, atol=1e-4)
