"""Exported C is exact, or the export is refused: random programs, known traps, and the table of functions."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.optimize  # noqa: F401

from flowbss.cost.functions import EXPORTED, TABLE
from flowbss.export import library, subset
from support.programs import compared, generated

OPENING = "a, b, m = x[0, :6].copy(), x[1, :6].copy(), x[:, 6:9].copy()\nk = (b > 0) * 1\n"
GAPS = "a[a > 1] = np.nan\n"
EXACT = [
    "return np.hstack([np.cumsum(m), np.take(m, [1, 4]), np.append(m, m), np.isin(a, m)])",
    "y = a.flatten()\ny[0] = 9\nz = +a\nz[1] = 9\nw = m.take(0, 0)\nw[0] = 9\nreturn np.hstack([a, m[0]])",
    "y = a.real\ny[0] = 9\nz = a.conj()\nz[1] = 9\nreturn a",
    "a[k] += 1\nb[k] -= a\nk[k] = 2\nreturn np.hstack([a, b, k])",
    "y = a + np.arange(6) / 64\nreturn y - y[y == y.max()]",
    "return np.hstack([(m > 0) @ (m > 0).T]).ravel() * 1.0",
    GAPS + "return np.hstack([np.maximum(b, a), np.minimum(0, a), np.clip(b, a, 1), np.sign(a), max(a)])",
    GAPS + "return np.hstack([np.argsort(a, kind='stable'), np.sort(a), a.argmax(), a.min(), np.median(a)])",
    "return [1.0 if a[:1] > 0 else 2.0, np.median(a[a > 1.5]), k[0] // k[1], a[0] // 0.25]",
    "y = np.diff(a[a == a.max()])\nreturn [np.median(y), np.mean(y), np.var(y), np.std(y)]",
    "return a[k[0] * 12 - 9 :: -1]",
    "return a.copy() + shift(a)",
    "a[:3] = [b[0], a[0], a[1]]\nreturn a",
    "f, g = (lambda v: v + 1), (lambda v: v * 3)\nassert shift(a) < 9\nreturn f(a) - g(b)",
    "mirror(a, a)\nreturn a",
    "old = state['past'].copy()\nstate['past'] = a * 2\nreturn old",
    "return np.array(a.tolist() + b.tolist())",
    "return np.linalg.eigh(x[0, :9].reshape(3, 3))[0]",
    "d = {f'k{i}': a[i] for i in (0, 1)}\nreturn d['k0'] + np.log1p(b * 1e-9) * 1e9",
]
REFUSED = {
    "for i in range(4):\n    a *= 2\n    m += b[1]\n    b = same(a)\nreturn m": "may share memory with `a`",
    "return np.linalg.norm(a, 1)": "only with the arguments",
    "return np.diff(a, 2)": "only with the arguments",
    "return np.diagonal(m, 1)": "only with the arguments",
    "np.sqrt(a * a, b)\nreturn b": "only with the arguments",
    "return np.exp(a, where=k < 2, out=b)": "only with the arguments",
    "return np.fft.rfft(a, 7).real": "cannot take 7 samples",
    "return np.linalg.trace(m)": "it calls trace",
    "return np.maximum(a + 1j, b).real": "not for complex numbers",
    "return np.sort(m, None)": "`return np.sort(m, None)` has no translation",
    "y = a.reshape(2, 3)\ny[0] = 0\nreturn a": "a view or a copy",
    "y = a.reshape(2, 3)\na[0] = 9\nreturn y": "may share memory with `a`",
    "y = a.reshape(2, 3)\nfor i in range(3):\n    b[i] = y[0, 0]\n    a[0] += 1\nreturn b": "may share memory",
    "t = b\nif a[0] > 0:\n    t = a\na[1] = 9\nreturn t": "may share memory",
    "y = same(a)\na[0] = 9\nreturn y": "may share memory",
    "a[k][0] = 9\nreturn a": "the result of an expression",
    "old = state['past']\nstate['past'] = a * 2\nreturn old": "may share memory",
    "state['past'] = a\na[0] = 9\nreturn state['past']": "under another name",
    "state['past'] = np.concatenate([state['past'], a[a > 0]])\nreturn len(state['past']) > 9": "another size",
    "if a[0] > 0:\n    state['mode'] = 1\nreturn 'mode' in state": "another form",
    "return (a > 0) + (b > 0)": "two Booleans",
    "while a[0] < 1:\n    a[0] += 1\nelse:\n    a[1] = 9\nreturn a": "`else`",
    "return (a * 100).astype(np.int8)": "as int8 does",
    "for i in range(25):\n    k *= 3\nreturn k % 7": "32 bits",
    "return int(a[0] * 2**40) % 7": "32 bits",
    "state['count'] = state['count'] * 7 + 1\nreturn state['count'] % 5": "32 bits",
    "mode = 'u' if a[0] > 0 else 'v'\nreturn mode == 'u'": "by text",
    "return {0: 1.0}.get(k[0], 2.0)": "by a key",
    "return a.astype(float).dtype == float": "which type",
    "t = []\nu = t if a[0] > 0 else []\nt.append(1)\nreturn len(u)": "is changed as the sound comes",
    "return a + np.random.rand()": "something else each time",
    "TABLE[0] += 1\nreturn a + TABLE": "is changed as the sound comes",
    "w = np.hanning(6)\nif a[0] > 0:\n    w.fill(0)\nreturn w": "is changed as the sound comes",
}


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    bodies = [*EXACT, *REFUSED]
    return dict(
        zip(bodies, compared([OPENING + body for body in bodies], tmp_path_factory.mktemp("c")), strict=True)
    )


@pytest.mark.parametrize("body", EXACT)
def test_these_export_and_agree_with_numpy(traps, body):
    assert traps[body].verdict == "agreed", traps[body].detail


@pytest.mark.parametrize("body", REFUSED)
def test_these_are_refused_with_their_line(traps, body):
    assert traps[body].verdict == "refused" and REFUSED[body] in traps[body].detail, traps[body].detail
    assert re.match(r".*program_\w+\.py:\d+: mine \(test.programs\) cannot be exported", traps[body].detail)


def test_random_programs_agree_with_numpy_or_are_refused(tmp_path):
    outcomes = compared([generated(seed) for seed in range(24)], tmp_path)
    assert [each for each in outcomes if each.verdict == "different"] == []
    assert sum(each.verdict == "agreed" for each in outcomes) >= 12


@pytest.mark.parametrize("row", [row for row in TABLE if row.takes], ids=lambda row: row.names.split()[0])
def test_each_function_has_a_translation_and_its_options_stand_where_numpy_has_them(row):
    ours = list(subset.signature(row.takes).parameters.values())
    for name in row.names.split():
        assert name in library.CALLS or name.rpartition(".")[2] in library.CALLS
        function = getattr(np.ndarray, name[1:]) if name[0] == "." else subset.resolved(name)
        assert name[0] == "." or subset.name_of(function) == name
        try:
            theirs = list(inspect.signature(function).parameters)
        except ValueError:  # some built-in functions do not state theirs
            continue
        for place, each in enumerate(ours):
            if each.kind is each.POSITIONAL_OR_KEYWORD:
                assert theirs[place] in (each.name, f"a_{each.name}"), name


def test_the_page_lists_the_table():
    words = {
        "bifc": "any",
        "ifc": "numbers",
        "if": "reals",
        "bif": "not complex",
        "fc": "floats, complex",
        "i": "integers",
    }
    rows = [
        f"| {', '.join(f'`{name}`' for name in row.names.split())} | `{row.takes}` | {words[row.kinds]} |\n"
        for row in TABLE
        if row.takes
    ]
    page = (Path(__file__).parents[2] / "docs" / "subset.md").read_text("utf-8")
    assert page.endswith("|---|---|---|\n" + "".join(rows)), "".join(rows)
    assert len(EXPORTED) == sum(len(row.names.split()) for row in TABLE if row.takes)
