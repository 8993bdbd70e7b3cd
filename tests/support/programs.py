"""Small random programs, in the subset that exports and at its edge, and their results in numpy and in C.

A program is a node's step: a function of a state and a hop. Its input is in quarters, so that sums and products are
exact, ties are common, and no decision hangs on the last bit. Functions that round come only at the end.
"""

import importlib.util
import re
import warnings
from dataclasses import dataclass, replace
from textwrap import indent

import numpy as np

import flowbss as fb
from flowbss.export import translate
from support.exported import SANITIZED, built

HOP, HOPS = 80, 12
LONGEST_LOOP = 10_000  # rounds

# A capital after a $ stands for an expression: S a float, I a small integer, B a Boolean, V six floats, W six
# indices, K six Booleans, M floats in 2 rows of 3, Z six complex numbers, D floats of a length that varies.
# Each has its plain forms, its compound ones, and those at the edge, which may be refused but must not be wrong.
PLAIN = {
    "S": "s; t; a[0]; b[-1]; m[1, 2]; 0.5; -1.25; state['level']",
    "I": "n; k[0]; 2; -1; 0; k[-2]",
    "B": "(s > 0); (a[1] <= b[1]); (n == 1); (k[2] < 0)",
    "V": "a; b; c; x[1, 6:12]; state['past']; TABLE",
    "W": "k; np.arange(6); PICKS",
    "K": "(a > 0); (b == c); (k >= 0)",
    "M": "m; x[:, 20:23]",
    "Z": "(a + 1j * b); (c - 0.5j)",
    "D": "a[b > 0]; b[:n]; c[n:]; a[a == a.max()]",
}
COMPOUND = {
    "S": """($S + $S); ($S - $S); ($S * $S); (-$S); abs($S); ($S / 4); ($S // 0.75); ($S % -1.5); $V[$I]; $V.sum()
        $V.max(); np.min($V); max($V); min($S, $S); max($S, $S, $I); ($S if $B else $S); ($V @ $V); $D.sum(); sum($V)
        np.median($V); np.median($D); np.quantile($V, 0.25); float($I); np.trace($M); np.round($S); np.take($M, $I)
        np.maximum($S, $S); $Z[$I].imag; ($B * $S); ($S or $S); ($S and $S); (lambda u, v=$S: u - v)($S); $M[$I % 2][1]
        [$S, $S][$B * 1]; sum(u * $S for u in $V); early($V, $S); np.vecdot($Z, $Z).imag; ($S + shift(a)); $V[:1].item()""",
    "I": """(($I + $I) % 6); ($I // 2); ($I % -4); (-abs($I)); int(np.clip($S, -5, 5)); $V.argmax(); np.argmin($V)
        $W[$I]; min($I, $I); ($K.sum() - 1); (len($D) - 1); round(np.clip($S, -4, 4)); ($I & 3); ($I >> 1); (~$I)
        math.floor(np.clip($S, -4, 4)); ($I if $B else $I); (np.searchsorted(np.sort($V), $S) - 1); ($I * $I % 5)
        (np.count_nonzero($V) - 1); $M.argmax(); (np.searchsorted(np.sort($V), $S, side='right') - 1); ($W[0] // $W[1] % 6)""",
    "B": """($S < $S); ($S >= $S); ($S != $S); ($I <= $I); ($B and $B); ($B or $B); (not $B); ($S < $S <= $S)
        $K.any(); np.all($K); ($I in (0, 2)); np.isnan($S); $K[$I]; np.array_equal($V, $V); bool($V[:1] > 0); any($K)
        (($S, $I) == ($S, $I)); ($K @ $K); bool($S)""",
    "V": """($V + $V); ($V - $S); ($V * $V); ($V * $K); ($V + $W); (-$V); (+$V); abs($V); $V[::-1]; $V[$W]; $V.copy()
        np.where($K, $V, $S); np.maximum($V, $V); np.minimum($S, $V); np.clip($V, -1, $S); np.sort($V); np.cumsum($M)
        $M.flatten(); $M.T.ravel(); np.floor($V); np.rint($V); np.sign($V); ($V % 0.75); ($V // -0.5); np.take($M, $W)
        np.append($V[1:], $S); np.append($M[:, :2], $V[:2]); np.concatenate([$V[2:], $V[:2]]); np.tile($V[:2], 3)
        np.maximum.accumulate($V); np.where($K, np.nan, $V); np.where($K, $V, np.inf); ($V if $B else $V); $Z.real
        np.full(6, $S); np.asarray($V); $V.real; $V.conj(); np.array([$S, $S, $I, 1, $S, $B]); $W.astype(float)
        np.hstack([np.diff($V), $S]); np.outer($V[:2], $V[:3]).ravel(); doubled($V); ($V + shift(b))""",
    "W": """np.argsort($V, kind='stable'); (($W + $I) % 6); $W[::-1]; $W[$W]; ($W // 2); np.where($K, $W, $I); ($K * 1)
        np.clip($V, -5, 5).astype(int); np.minimum($W, $W); (np.cumsum($K) - 1); ($W % -3); np.sort($W); (~$W)""",
    "K": """($V > $V); ($V <= $S); ($W == $I); ($K & $K); ($K | $K); ($K ^ $K); (~$K); ($K * $K); np.isnan($V)
        np.isfinite($V); np.isin($W, $W[:2]); np.isin($V, $M); $V.astype(bool); np.logical_or($K, $V); ($Z == $Z)""",
    "M": """$V.reshape(2, 3); $V.reshape(3, -1).T; ($M + $V[:3]); ($M * $V[:2, None]); $M[::-1]; $M[:, $W[:3] % 3]
        np.stack([$V[:3], $V[3:]]); np.sort($M, axis=0); np.cumsum($M, 1); ($M - $M.max(axis=1, keepdims=True))
        ($M @ $M.T @ $M); $M[$W[:2] % 2]; ($M - np.median($M, 0)); ($M + $M.sum(0)); np.vstack([$M[1], $V[::2]])
        ($M + np.diagonal($M)[:, None]); $M.take($W[:3] % 3, axis=1); $M[$W[:2, None] % 2, $W[:3] % 3]""",
    "Z": "($Z * $Z); ($Z + $V); $Z.conj(); ($Z * $S); $Z[$W]; np.cumsum($Z); ($Z ** 2); np.where($K, $Z, $V)",
    "D": """$V[$K]; $V[$I:$I]; $V[$I::-1]; $V[:$I * 2:-2]; $V[$I * 3::2]; $V[$I * 3::-1]; ($D * $S); np.sort($D); $D[::-1]
        ($V - a[a == a.max()][:1]); (a[c > 0] * b[c > 0]); $D[1:]; np.flatnonzero($K); np.cumsum($D); np.diff($D)
        np.array([u * $S for u in $D]); ($D * b[b == b.min()][:1]); np.array($D.tolist() + [$S])""",
}
EDGE = {
    "S": """np.linalg.norm($V, 1); np.diff($V, 2)[0]; np.diagonal($M, 1)[0]; round($S, 1); np.linalg.trace($M); $M.sum(0, int)[0]
        ($B + $B); np.max($K); {0: $S}.get($I, 1.0); np.dot($M[None], $M.T[None]).sum(); (2 ** abs($I)); float(isinstance($S, np.floating))
        (($I + 7) * 10**9 % 7); (int($S * 1e10) % 7); (($I + 7) << 29); ($W + 50).prod(); np.random.rand(); ($S * 1e300 / 1e300)""",
    "B": "(('u' if $B else 'v') == 'u'); ($I in {1: 0, 2: 0}); ($Z[0] < $Z[1]); (a is b); (f'{n}' == '1')",
    "V": """(($V * 100).astype(np.int8) * 1.0); (($K + $K) * 1.0); (BYTES[$W] + BYTES); np.add($V, $V, b); np.roll($V, 1)
        np.array(2 * $V[:3].tolist()); np.sqrt(abs($V) * abs($V) * 0, c); $V.astype(np.float16); TABLE[$B].reshape(-1)""",
}
STATEMENTS = """s = $S; t = $S; s += $S; n = $I; a = $V.copy(); b = $V * 1; c = $V; m = $M.copy(); k = $W.copy(); s, t = t, $S
    a[$I] = $S; b[$K] = $S; a += $V; b *= $S; a[1:] = a[:-1]; b[:] = $V; a[$W] += 1; b[$W] -= $V; m[$I % 2] = $V[:3]
    m[:, $I % 3] += $S; k[$I] = $I; k[k] = $I; a[0], a[$I] = a[$I], a[0]; m[0], m[1] = m[1], m[0]; a.fill($S); b[$K] *= 2
    state['level'] = $S; state['level'] += $S; state['past'] = $V.copy(); state['past'][$I] = $S; s = shift(a)
    state['count'] += 1; mirror(a, a); mirror(b, $V); a[:$I] = $S; t += shift(b) + b[0]; m.T[$I % 3] = $S; t = (s := $S) + s"""
EDGE_STATEMENTS = """c[$I] = $S; c += 1; a = $V; m = $M; state['past'] = $V; m.ravel()[0] = $S; a.flatten()[0] = $S; a[k][0] = $S
    a, b = b, a; n = n * 1000003 % 2**31 % 6; state['count'] = state['count'] * 1000 + 1; TABLE[0] += 1; LOG.append(1)
    state['past'] = np.concatenate([state['past'], $D]); a.sort(); c = same(a); state['past'] += $V; k *= 70000"""
BLOCKS = (
    "if $B:\n#",
    "if $B:\n#\nelse:\n#",
    "if $B:\n#\nelif $B:\n#",
    "for i in range(3):\n    t += a[i]\n#",
    "for i in range($I, $I, -1):\n    s -= i\n#",
    "for u in $D:\n    t += u\n#",
    "for i, u in enumerate($V * 2):\n    b[5 - i] = u\n#",
    "for u, v in zip($V, $D):\n    if $B:\n        continue\n    s += u - v\n#",
    "for i in range(4):\n#\n    if $B:\n        break\n#",
    "w@ = 0\nwhile w@ < 3 and $B:\n    w@ += 1\n#",
    "if $B:\n    return np.hstack([$V, $S])",
)
EDGE_BLOCKS = ("w@ = 0\nwhile w@ < $I:\n    w@ += 1\nelse:\n#", "try:\n#\nfinally:\n#")
ENDINGS = """np.tanh($V); np.exp(np.minimum($V, 3)); np.sqrt($V); np.log($V); np.log1p($V * 1e-9) * 1e9; $V / $V[::-1].clip(0.5)
    $V.mean(); $M.std(axis=1); np.var($Z); np.linalg.norm($M, axis=0); abs($Z); np.hypot($V, $S); np.mean($D); $W / 3
    abs(np.fft.rfft($W)); $K; $W; $B; $D; $D; $M.ravel()"""

HEAD = """import math
import numpy as np
import flowbss as fb

TABLE, PICKS, LOG = np.array([3.0, -1.0, 0.25, 1.0, 1.0, -2.5]), np.array([2, 0, 0, -1, 5, 2]), []
BYTES = np.array([200, 100, 3, 255, 128, 7], np.uint8)

def start():
    return {"level": 0.25, "count": 0, "past": np.zeros(6, np.float32)}

def shift(y):
    y[:-1] = y[1:]
    return y[0]

def doubled(y):
    y = y + y
    y[0] = 1
    return y

@fb.kernel
def early(y, limit):
    for i in range(len(y)):
        if y[i] > limit:
            return y[i]
    return limit

@fb.kernel
def mirror(y, z):
    y[:] = z[::-1]

@fb.kernel
def same(y):
    return y[:]

"""
OPENING = """a, b, c, m = x[0, :6].copy(), x[0, 6:12].copy(), x[1, :6], x[:, 12:15].copy()
s, t, n, k = x[0, 15], x[1, 15], int(np.clip(x[0, 16] * 2, -5, 5)), np.clip(x[1, 30:36] * 2, -5, 5).astype(int)"""
CLOSING = (
    "return np.hstack([a, b, c, m.ravel(), k, s, t, n, state['level'], state['count'], state['past'], {}])"
)
EDGE_SHARE = 0.015  # of all choices, so that about one program in four has one


def forms(text):
    return [form.strip() for form in re.split(r"[;\n]", text)]


class Author:
    def __init__(self, seed):
        self.rng, self.loops = np.random.default_rng(seed), 0

    def pick(self, usual, edge=()):
        options = edge if edge and self.rng.random() < EDGE_SHARE else usual
        return options[self.rng.integers(len(options))]

    def filled(self, form, depth):
        return re.sub(r"\$([A-Z])", lambda found: self.expression(found[1], depth), form)

    def expression(self, kind, depth):
        if depth == 0 or self.rng.random() < 0.3:
            form = self.pick(forms(PLAIN[kind]))
            return f"({form})" if form[0] in "-0123456789" else form
        return self.filled(self.pick(forms(COMPOUND[kind]), kind in EDGE and forms(EDGE[kind])), depth - 1)

    def statement(self, depth):
        if self.rng.random() < 0.05:
            return self.filled(self.pick(forms(EDGE_STATEMENTS)), 1)
        if depth == 0 or self.rng.random() < 0.7:
            return self.filled(self.pick(forms(STATEMENTS)), 2)
        self.loops += 1
        block = self.filled(self.pick(BLOCKS, EDGE_BLOCKS).replace("w@", f"w{self.loops}"), 1)
        return re.sub("#", lambda _: indent(self.statements(2, depth - 1), "    "), block)

    def statements(self, most, depth):
        return "\n".join(self.statement(depth) for _ in range(self.rng.integers(1, most + 1)))


def generated(seed):
    """The body of a program."""
    author = Author(seed)
    body = author.statements(5, 2)
    return "\n".join([OPENING, body, CLOSING.format(author.filled(author.pick(forms(ENDINGS)), 2))])


class Programs(fb.FrameNode):
    """Runs each of the programs on its own state, and gives the result of each in turn."""

    type = "test.programs"
    numbers: tuple[int, ...]

    def start(self):
        return {"turn": 0, "states": [LOADED[number].start() for number in self.numbers]}

    def step(self, state, audio: fb.Audio) -> fb.Audio:
        data = np.zeros((2, HOP), np.float32)
        for turn, (number, own) in enumerate(zip(self.numbers, state["states"], strict=True)):
            if state["turn"] == turn:
                found = np.array(LOADED[number].program(own, audio.data), np.float32).ravel()
                data[0, : len(found)], data[1, 0] = found, len(found)
        state["turn"] = (state["turn"] + 1) % len(self.numbers)
        return replace(audio, data=data)

    def plan(self, audio):
        return audio

    def cost(self):
        return fb.Ops()


LOADED = {}


@dataclass
class Outcome:
    """`verdict` is agreed, refused or different, or invalid if numpy itself gives no one answer."""

    body: str
    verdict: str = "invalid"
    detail: str = ""


def loaded(body, path):
    path.write_text(f"{HEAD}def program(state, x):\n{indent(body, '    ')}\n", "utf-8")
    module = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location(path.stem, path))
    spec.loader.exec_module(module)
    return module


def bounded_range(*ends):
    """A program whose loop would run for hours is invalid."""
    if len(range(*ends)) > LONGEST_LOOP:
        raise OverflowError
    return range(*ends)


def in_numpy(body, hops):
    """Kernels run as plain Python. None if it raises."""
    names = {"range": bounded_range}
    exec(f"{HEAD.replace('@fb.kernel', '')}def program(state, x):\n{indent(body, '    ')}", names)
    state, results = names["start"](), np.zeros((len(hops), 2, HOP))
    try:
        for hop, result in zip(hops, results, strict=True):
            found = np.array(names["program"](state, hop.copy()), np.float32).ravel()
            result[0, : len(found)], result[1, 0] = found, len(found)
    except (ArithmeticError, ValueError, TypeError, IndexError, AttributeError, RuntimeWarning):
        return None
    return results


def translated(numbers):
    node = f"{{type: test.programs, numbers: {list(numbers)}, in: {{audio: input}}}}"
    return translate(fb.parse(f"{{version: 1, nodes: {{mine: {node}}}, output: mine}}").pipeline)


def close(a, b):
    return np.isclose(a, b, rtol=1e-4, atol=1e-4, equal_nan=True)


def compared(bodies, folder, seed=0):
    """An outcome for each program. All that export are compiled together."""
    hops = np.random.default_rng(seed).integers(-8, 9, (HOPS, 2, HOP)).astype(np.float32) / 4
    outcomes, expected = [Outcome(body) for body in bodies], {}
    for number, outcome in enumerate(outcomes):
        with warnings.catch_warnings(action="ignore"):
            warnings.filterwarnings(
                "error", "invalid value encountered in cast"
            )  # numpy promises no integer for NaN
            single, double = (
                in_numpy(outcome.body, hops.astype(dtype)) for dtype in (np.float32, np.float64)
            )
            if (
                single is None
                or double is None
                or ("random" not in outcome.body and not close(single, double).all())
            ):
                continue
            LOADED[number] = loaded(outcome.body, folder / f"program_{seed}_{number}.py")
            try:
                translated([number])
                expected[number] = single
            except fb.FlowbssError as refusal:
                outcome.verdict, outcome.detail = "refused", refusal.message
    if not expected:
        return outcomes
    with warnings.catch_warnings(action="ignore"):
        run = built(translated(expected), folder, SANITIZED.replace("O1", "O0") + " -Wno-error")
    mix = np.repeat(hops, len(expected), axis=0).transpose(0, 2, 1)
    results = run(mix)[0].reshape(HOPS, len(expected), HOP, 2).transpose(1, 0, 3, 2)
    for (number, python), c in zip(expected.items(), results, strict=True):
        outcome, wrong = outcomes[number], np.argwhere(~close(c, python))
        outcome.verdict = "different" if len(wrong) else "agreed"
        if len(wrong):
            hop, _, place = at = tuple(wrong[0])
            outcome.detail = f"in hop {hop}, value {place} is {c[at]} in C and {python[at]} in numpy"
    return outcomes
