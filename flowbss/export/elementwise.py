"""Library calls that work number by number, by the last words of their names."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from . import scalars
from .scalars import Number, Scalar, arithmetic, binary, cast, compare, function, kind_of, part, widest

ON_FLOATS = (
    "sqrt",
    "exp",
    "log",
    "log10",
    "log2",
    "sin",
    "cos",
    "tanh",
    "asin",
    "atan2",
    "copysign",
    "hypot",
)
OPERATORS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "power": "pow",
    "pow": "pow",
}
minimum, maximum = (partial(scalars.extreme, pick, contagious=True) for pick in (min, max))


def _on_floats(name: str, *arguments: Number) -> Number:
    if widest(*map(kind_of, arguments)) == "complex":
        return function(f"c_{name}", "complex", *arguments)
    known = scalars.covering(-1.0, 1.0) if name in ("sin", "cos", "tanh", "sign") else {}
    return function(f"fb_{name}", "float", *(cast(x, "float") for x in arguments), **known)


def _rounded(name: str, x: Number) -> Number:
    if kind_of(x) != "float":
        return x
    low, high = scalars.ends(x)
    return function(f"fb_{name}", "float", x, low=0 if low >= 0 else low - 1, high=high + 1)


def modulus(x: Number) -> Number:
    if not isinstance(x, Scalar):
        return abs(x)
    if x.kind == "complex":
        return function("c_abs", "float", x)
    size = max(map(abs, scalars.ends(x)))
    return function("fb_iabs" if x.kind == "int" else "fb_abs", x.kind, x, low=0, high=size, reach=x.reach)


def conjugate(x: Number) -> Number:
    if kind_of(x) != "complex":
        return x
    return function("c_conj", "complex", x) if isinstance(x, Scalar) else x.conjugate()


def power(x: Number) -> Number:
    """The squared modulus."""
    x = scalars.repeatable(cast(x, widest(kind_of(x), "float")))
    return binary("pow", part(x, "re"), 2) + binary("pow", part(x, "im"), 2)


def finite(x: Number) -> Number:
    if kind_of(x) != "complex":
        return function("fb_finite", "bool", cast(x, "float"))
    x = scalars.repeatable(x)
    return scalars.logic(True, finite(part(x, "re")), finite(part(x, "im")))


def _log1p(x: Number) -> Number:
    """The quotient undoes the rounding of 1 + x."""
    x = scalars.repeatable(cast(x, "float"))
    near = scalars.held(1 + x)
    small = scalars.choice(compare("eq", near, 1), x, _on_floats("log", near) * (x / (near - 1)))
    return scalars.choice(compare("lt", x, 1), small, _on_floats("log", near))


def _whole(name: str, x: Number) -> Number:
    return cast(_rounded(name, x), "int")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_on_floats, name) for name in ON_FLOATS},
    **{name: partial(arithmetic, own) for name, own in OPERATORS.items()},
    **{f"np.{name}": partial(_rounded, name) for name in ("floor", "ceil", "round")},
    **{name: partial(_whole, name) for name in ("floor", "ceil", "round")},
    **dict.fromkeys(("abs", "absolute"), modulus),
    ".round": partial(_rounded, "round"),
    "rint": lambda x: _rounded("round", cast(x, "float")),
    "fabs": lambda x: modulus(cast(x, "float")),
    "arcsin": partial(_on_floats, "asin"),
    "arctan2": partial(_on_floats, "atan2"),
    "angle": lambda x: function("c_arg", "float", cast(x, "complex"), **scalars.covering(-math.pi, math.pi)),
    "sign": lambda x: cast(_on_floats("sign", x), kind_of(x)),
    "square": lambda x: arithmetic("pow", x, 2),
    "log1p": _log1p,
    "radians": lambda x: x * (math.pi / 180),
    "degrees": lambda x: x * (180 / math.pi),
    "negative": scalars.negative,
    "isfinite": finite,
    "isnan": lambda x: compare("ne", x, x),
    "minimum": minimum,
    "maximum": maximum,
    "where": scalars.choice,
    "logical_and": partial(scalars.logic, True),
    "logical_or": partial(scalars.logic, False),
    "logical_not": scalars.negation,
}
