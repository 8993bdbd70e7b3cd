"""What one operator or library call is charged, given its real arguments."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..errors import FlowbssError
from . import operations as ops
from .functions import CHARGED_AS
from .operations import Ops


class Charge(NamedTuple):
    """Real operations of each kind."""

    mul: float = 0
    add: float = 0
    other: float = 0
    div: float = 0


def charge(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], result: Any) -> Charge:
    name = CHARGED_AS.get(name, name)
    if name == "free" or not any(map(_inexact, (*arguments, result))):
        return Charge()
    found = _elementwise(name, arguments, result) or _reduction(name, arguments, result)
    if found:
        return found
    cost = _library(name, arguments, keywords, result)
    return Charge(*(cost.count(kind).value for kind in ops.KINDS))


def _inexact(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_inexact, value))
    return isinstance(value, float | complex) or (
        hasattr(value, "dtype") and np.dtype(value.dtype).kind in "fc"
    )


def _elementwise(name: str, arguments: Sequence[Any], result: Any) -> Charge | None:
    if isinstance(result, list | tuple):  # joining or repeating sequences
        return Charge() if name in ("add", "mul") else None
    are_complex = (np.iscomplexobj(each) for each in arguments if not callable(each))
    first, second = next(are_complex, False), next(are_complex, False)
    if name == "square" or (name == "pow" and np.ndim(arguments[1]) == 0 and arguments[1] == 2):
        name, second = "mul", first
    if name == "bincount":
        return Charge(add=np.size(arguments[0]))
    each, size = _each_value(first, second, bool(np.iscomplexobj(result))).get(name), np.size(result)
    return each and Charge(*(count * size for count in each))


@cache
def _each_value(first: bool, second: bool, made: bool) -> dict[str, Charge]:
    """By whether the first argument, the second and the result are complex."""
    return {
        "add": Charge(add=1 + (first and second)),
        "mul": Charge(mul=4, add=2) if first and second else Charge(mul=1 + (first or second)),
        "truediv": Charge(mul=6, add=3, div=2) if second else Charge(div=1 + first),
        "abs": Charge(mul=2, add=1, div=1) if first else Charge(other=1),
        "other": Charge(other=1 + made),
        "slow": Charge(div=1 + made),
        "pow": Charge(div=1),
        "clip": Charge(other=2),
        "sinc": Charge(mul=1, div=2),
        "radians": Charge(mul=1),
        "degrees": Charge(mul=1),
        "linspace": Charge(mul=1, add=1),
        "diff": Charge(add=1 + first),
        "accumulate": Charge(other=1),
        "cumsum": Charge(add=1 + first),
        "interp": Charge(mul=1, add=2, div=1),
        "hanning": Charge(mul=2, add=1, div=1),
    }


def _reduction(name: str, arguments: Sequence[Any], result: Any) -> Charge | None:
    if name in ("min", "max") and len(arguments) > 1 and not isinstance(arguments[0], np.ndarray):
        return Charge(other=len(arguments) - 1)
    if not arguments or isinstance(result, tuple):
        return None
    x = np.asarray(arguments[0])
    reals, outputs = x.size * (1 + np.iscomplexobj(x)), np.size(result) * (1 + np.iscomplexobj(result))
    table = {
        "sum": Charge(add=max(0, reals - outputs)),
        "reduceat": Charge(add=max(0, reals - outputs)),
        "prod": Charge(mul=reals),
        "mean": Charge(add=reals - outputs, div=outputs),
        "trace": Charge(add=outputs * (min(x.shape[-2:], default=1) - 1)),
        "norm": Charge(mul=reals, add=reals - outputs, div=outputs),
        "var": Charge(mul=reals, add=3 * reals, div=2 * outputs),
        "std": Charge(mul=reals, add=3 * reals, div=3 * outputs),
        **dict.fromkeys(("min", "max", "argmin", "argmax"), Charge(other=reals - outputs)),
    }
    return table.get(name)


def _library(name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], result: Any) -> Ops:
    x = np.asarray(arguments[0] if arguments else 0)
    other = np.asarray(arguments[1]) if len(arguments) > 1 else x
    rows, columns = (1, 1, *x.shape)[-2:]
    real, matrices = not np.iscomplexobj(x), x.size // max(1, rows * columns)
    long, short = max(rows, columns), min(rows, columns)
    axis = keywords.get("axis", -1)

    def product() -> Ops:
        parts = (1 + np.iscomplexobj(x)) * (1 + np.iscomplexobj(other))
        return ops.matmul(np.size(result), x.shape[axis], int(parts), real=True)

    def transform() -> Ops:
        size = keywords.get("n") or (
            other.item() if other.ndim == 0 else (result if "i" in name else x).shape[axis]
        )
        return ops.fft(size) * int((1 if "r" in name else 2) * x.size // x.shape[axis])

    def ranking() -> Ops:
        size = x.shape[keywords["axis"]] if "axis" in keywords else columns if "sort" in name else x.size
        return ops.sort(size) * int(x.size // max(1, size))

    def contraction() -> Ops:
        terms = str(x).replace(" ", "").partition("->")[0].split(",")
        extents = {
            i: n
            for term, a in zip(terms, arguments[1:], strict=True)
            for i, n in zip(term, a.shape, strict=False)
        }
        return max(1, len(terms) - 1) * ops.matmul(
            math.prod(extents.values()), 1, 1, not np.iscomplexobj(result)
        )

    table: dict[str, Callable[[], Ops]] = {
        **dict.fromkeys(("matmul", "dot", "vecdot", "vdot"), product),
        **dict.fromkeys(("fft", "ifft", "rfft", "irfft"), transform),
        **dict.fromkeys(
            ("sort", "argsort", "sorted", "partition", "median", "quantile", "percentile"), ranking
        ),
        **dict.fromkeys(("eigh", "eigvalsh"), lambda: matrices * ops.eigh(rows, real)),
        **dict.fromkeys(("det", "slogdet"), lambda: matrices * ops.solve(rows, 0, real)),
        "einsum": contraction,
        "outer": lambda: Ops(
            mul=np.size(result) * (1 if real else 4), add=np.size(result) * (0 if real else 2)
        ),
        "inv": lambda: matrices * ops.solve(rows, rows, real),
        "solve": lambda: matrices * ops.solve(rows, np.size(result) / (matrices * rows), real),
        "cholesky": lambda: matrices / 2 * ops.solve(rows, 0, real),
        "qr": lambda: matrices * ops.qr(long, short, real),
        "svd": lambda: matrices * ops.svd(long, short, real),
        "pinv": lambda: matrices * ops.pinv(long, short, real),
        "searchsorted": lambda: Ops(other=other.size * math.log2(max(2, x.size))),
        "linkage": lambda: ops.linkage(len(result) + 1),
        "linear_sum_assignment": lambda: ops.assignment(short, long),
        "solve_toeplitz": lambda: Ops(mul=2 * x.size**2, add=2 * x.size**2),  # Levinson's recursion
    }
    if name not in table:
        fix = "Write that step with operators, a kernel, or calls that have one."
        raise FlowbssError(f"it calls {name}, which has no stated operation count.", fix)
    return table[name]()
