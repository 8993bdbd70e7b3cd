"""Library calls that work along an axis: sums, extremes, orders and products."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ..signals.assignment import assign
from . import prelude, scalars
from .arrays import (
    Array,
    Index,
    as_array,
    broadcast,
    copied,
    each,
    empty,
    everywhere,
    kind_from,
    operate,
    recipe,
    store,
)
from .code import Block, Kind, Refusal, writer
from .elementwise import FUNCTIONS, conjugate, maximum, minimum, power
from .indexing import get, view
from .scalars import (
    LARGEST,
    Number,
    Scalar,
    binary,
    compare,
    held,
    is_number,
    kind_of,
    least,
    most,
    text,
    widest,
)
from .values import equal, rebuilt


def _axes(x: Array, axis: Any) -> list[int]:
    return list(range(x.ndim)) if axis is None else [int(n) % x.ndim for n in np.atleast_1d(axis)]


def _last(x: Array, axes: list[int]) -> Array:
    return x.transposed([*(n for n in range(x.ndim) if n not in axes), *axes])


def _running(kind: Kind, start: Number, hint: str) -> tuple[Scalar, Callable[[Number], None]]:
    """A variable, and how to give it a new value."""
    variable = writer().variable(kind, hint=hint)
    update = partial(scalars.assign, str(variable), kind, variable=variable)
    update(start)
    return scalars.of_variable(variable, stable=False), update


def _results(shape: Sequence[Number], kind: Kind, one: Callable[[Index], Number]) -> Any:
    return copied(recipe(shape, kind, one)) if shape else one([])


def fold(step: Callable[..., Number], start: Number, x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """With no `start`, it begins with the first element."""
    x = as_array(x)
    axes, rank, hint = _axes(x, axis), x.ndim, "total" if is_number(start) and start in (0, 1) else "extreme"
    kind, x = kind_from(step, x, x), _last(x, axes)
    start = int(np.clip(start, -LARGEST, LARGEST)) if kind == "int" and start is not None else start

    def one(outer: Index) -> Number:
        total, update = _running(kind, x.at([*outer, 0]) if start is None else start, hint)
        with everywhere(x.shape[len(outer) :], "mnpq") as inner:
            update(step(total, value := x.at([*outer, *inner])))
        size = scalars.reach(value)
        if step is _add:
            size *= math.prod(map(scalars.reach, x.shape[len(outer) :]))
        return scalars.fitting(
            replace(total, stable=True, low=0 if x.kind == "bool" else -math.inf, reach=size)
        )

    found = _results(x.shape[: rank - len(axes)], kind, one)
    return (
        view(as_array(found), tuple(None if n in axes else slice(None) for n in range(rank)))
        if keepdims
        else found
    )


_add = partial(binary, "add")


def _as(x: Any, dtype: Any) -> Array:
    """For a sum or a product, which may be asked to work in a wider type."""
    array = as_array(x)
    if dtype is not None and widest(array.kind, kind_of(dtype), "int") != kind_of(dtype):
        raise Refusal("the `dtype` of a reduction is narrower than its values.", "Convert them first.")
    return array if dtype is None else replace(array, kind=kind_of(dtype))


def _inexact(x: Any) -> Array:
    array = as_array(x)
    return replace(array, kind=widest(array.kind, "float"))


def total(x: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    return fold(_add, 0, _as(x, dtype), axis, keepdims)


def product(x: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    if (x := _as(x, dtype)).kind == "int":
        raise Refusal("a product of integers may grow too large for C's 32 bits.", "Work in floats.")
    return fold(partial(binary, "mul"), 1, x, axis, keepdims)


def mean(x: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    x = _inexact(x)
    return operate("truediv", total(x, axis, dtype, keepdims), math.prod(x.shape[n] for n in _axes(x, axis)))


def variance(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return mean(each(power, operate("sub", x, mean(x, axis, keepdims=True))), axis, keepdims=keepdims)


def _position(order: str, x: Any, axis: int | None = None) -> Any:
    x = flattened(x) if axis is None else _last(as_array(x), [axis % np.ndim(x)])

    def one(outer: Index) -> Number:
        best, improve = _running(widest(x.kind, "int"), x.at([*outer, 0]), "best")
        position, move = _running("int", 0, "position")
        with scalars.counting(1, x.shape[-1], hint="n") as n:
            value = held(x.at([*outer, n]))
            beats = scalars.negation(compare(order, best, value))  # the first NaN beats all
            beats = scalars.logic(True, beats, compare("eq", best, best))
            with writer().inside(writer().add(Block(f"if ({text(beats)})"))):
                improve(value)
                move(n)
        return replace(position, stable=True, low=0, high=max(1, scalars.span(x.shape[-1])[1] - 1))

    return _results(x.shape[:-1], "int", one)


def flattened(x: Any) -> Any:
    return reshaped(x, -1)


def reshaped(x: Any, *shape: Any) -> Any:
    x, sizes = as_array(x), list(shape[0]) if isinstance(shape[0], tuple | list) else list(shape)
    known = math.prod(size for size in sizes if not scalars.same(size, -1))
    sizes = [math.prod(x.shape) // known if scalars.same(size, -1) else size for size in sizes]
    if x.ndim == len(sizes) == 1:
        return x

    def at(index: Index) -> Number:
        place = held(sum(i * math.prod(sizes[n + 1 :]) for n, i in enumerate(index)))
        return x.at([binary("mod", place // math.prod(x.shape[n + 1 :]), x.shape[n]) for n in range(x.ndim)])

    return recipe(sizes, x.kind, at, x.cheap)


def along(x: Array, axis: int, work: Callable[..., Any], *others: Array) -> None:
    """Call `work` on each line of these arrays."""
    lines = [_last(each, [axis % x.ndim]) for each in (x, *others)]
    with everywhere(lines[0].shape[:-1]) as index:
        work(*(view(each, tuple(index)) for each in lines))


def sort(x: Any, axis: int = -1, kind: Any = None) -> Array:
    ordered = copied(_last(as_array(x), [axis := axis % np.ndim(x)]), "ordered")
    along(ordered, -1, partial(writer().call, prelude.sort))
    return ordered.transposed([*range(axis), -1, *range(axis, ordered.ndim - 1)])


def argsort(x: Any, axis: int = -1, kind: Any = None) -> Array:
    x = x if x.cheap else copied(x)
    along(x, axis, partial(writer().call, prelude.argsort), order := empty(x.shape, "int", "order"))
    return order


def _ranked(between: Callable[[Array, Number], Any], x: Any, axis: int | None) -> Any:
    """Something `between` the sorted values. It is NaN if there are none, or if one is NaN, and so comes last."""
    ordered = sort(flattened(x) if axis is None else _last(x, [axis % x.ndim]))
    last = held(most(ordered.shape[-1] - 1, 0))

    def valid(value: Number, top: Number) -> Number:
        sound = scalars.logic(True, compare("gt", ordered.shape[-1], 0), compare("eq", top, top))
        return scalars.choice(sound, value, math.nan)

    return each(valid, between(_inexact(ordered), last), get(ordered, (..., last)))


def quantile(x: Any, q: float, axis: int | None = None) -> Any:
    def between(ordered: Array, last: Number) -> Any:
        place = held(binary("mul", float(q), last))
        below = held(least(most(scalars.cast(place, "int"), 0), last))
        low, high = (get(ordered, (..., n)) for n in (below, least(below + 1, last)))
        return each(lambda a, b, share: a + (b - a) * share, low, high, place - below)

    return _ranked(between, x, axis)


def median(x: Any, axis: int | None = None) -> Any:
    def between(ordered: Array, last: Number) -> Any:
        low, high = (get(ordered, (..., n // 2)) for n in (last, last + 1))
        return each(lambda a, b: 0.5 * (a + b), low, high)

    return _ranked(between, x, axis)


def accumulate(step: Callable[..., Number], x: Array, axis: int | None = 0) -> Array:
    def run(line: Array) -> None:
        with scalars.counting(1, line.shape[0], hint="n") as n:
            value = step(line.at([n - 1]), line.at([n]))
            line.put(
                [n], replace(value, reach=0) if x.kind == "bool" and isinstance(value, Scalar) else value
            )

    x = flattened(x) if axis is None else x
    along(found := copied(replace(x, kind=widest(x.kind, "int"))), axis or 0, run)
    return found


def _products(a: Any, b: Any, axis: int) -> Any:
    terms = operate("mul", a, b)
    return some(terms, axis) if terms.kind == "bool" else total(terms, axis)


def dot(a: Array, b: Array) -> Any:
    if not a.ndim or not 1 <= b.ndim <= 2:
        raise Refusal("`dot` is translated only for vectors and matrices.", "Use * or @.")
    return matmul(a, b)


def matmul(a: Any, b: Any) -> Any:
    a, b = (x if x.cheap else copied(x) for x in map(as_array, (a, b)))
    if b.ndim == 1:
        return _products(a, b, -1)
    if a.ndim == 1:
        return _products(view(a, (..., None)), b, -2)
    return _products(view(a, (..., None)), view(b, (..., None, slice(None), slice(None))), -2)


def searchsorted(x: Any, values: Array, side: str = "left") -> Any:
    x = as_array(x) if isinstance(x, list | tuple) else x
    x = x if not isinstance(x, Array) or x.cheap else copied(x)
    find = partial(writer().call, prelude.search, x, right=side == "right")
    return _results(values.shape, "int", lambda index: find(values.at(index)))


def _matrices(work: Callable[..., Any], *arrays: Array) -> None:
    """Call `work` on each matrix of a stack. The first array is copied, to be spent."""
    with everywhere(arrays[0].shape[:-2], "kl") as index:
        first, *others = (view(each, tuple(index)) for each in arrays)
        work(copied(replace(first, kind=widest(first.kind, "float")), "matrix"), *others)


def solve(a: Any, b: Any) -> Array:
    a, b = as_array(a), as_array(b)
    if b.ndim == 1:
        return view(solve(a, view(b, (..., None))), (..., 0))
    x = empty([*a.shape[:-1], b.shape[-1]], widest(a.kind, b.kind, "float"), "solution")
    store(x, b)
    _matrices(partial(writer().call, prelude.eliminate), a, x)
    return x


def identity(n: Number, m: Number = None, dtype: Any = None) -> Any:
    kind = kind_of(dtype or float)
    return recipe((n, n if m is None else m), kind, lambda i: scalars.cast(compare("eq", *i), kind), True)


def determinant(a: Array) -> Any:
    if a.shape[-2:] == (2, 2):
        p, q, r, s = (get(a, (..., i, j)) for i in range(2) for j in range(2))
        return operate("sub", operate("mul", p, s), operate("mul", q, r))
    found = empty(a.shape[:-2] or [1], widest(a.kind, "float"))

    def one(matrix: Array, into: Array) -> None:
        store(into, writer().call(prelude.eliminate, matrix, view(matrix, (..., slice(0)))))

    _matrices(one, a, found)
    return found if a.ndim > 2 else found.at([0])


def slogdet(a: Array) -> Any:
    value = determinant(a)
    size = each(FUNCTIONS["abs"], value)
    return rebuilt(
        np.linalg.slogdet([[1]]), {0: operate("truediv", value, size), 1: each(FUNCTIONS["log"], size)}
    )


def eigh(a: Array) -> Any:
    values, vectors = empty(a.shape[:-1], "float", "eigenvalues"), empty(a.shape, a.kind, "eigenvectors")
    _matrices(partial(writer().call, prelude.diagonalise), a, values, vectors)
    return rebuilt(np.linalg.eigh([[1]]), {0: values, 1: vectors})


def assignment(cost: Array, maximize: bool = False) -> tuple[Array, Array]:
    columns = writer().call(assign, each(scalars.negative, cost) if maximize else cost)
    rows = writer().call(prelude.marked, operate("lt", columns, cost.shape[1]))
    return rows, view(columns, rows)


def diagonal(x: Array, axis1: int = 0, axis2: int = 1) -> Any:
    x = _last(x, [axis1 % x.ndim, axis2 % x.ndim])
    return recipe([*x.shape[:-2], least(*x.shape[-2:])], x.kind, lambda i: x.at([*i, i[-1]]), x.cheap)


def array_equal(a: Any, b: Any) -> Number:
    a, b = as_array(a), as_array(b)
    if equal(a, b) and a.kind in ("bool", "int"):
        return True
    sizes = [compare("eq", *pair) for pair in zip(a.shape, b.shape, strict=False)]
    if a.ndim != b.ndim or any(fits is False for fits in sizes):
        return False
    shared = tuple(slice(least(*pair)) for pair in zip(a.shape, b.shape, strict=True))
    return reduce(partial(scalars.logic, True), sizes, every(operate("eq", view(a, shared), view(b, shared))))


every = partial(fold, partial(scalars.logic, True), True)
some = partial(fold, partial(scalars.logic, False), False)
REDUCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("np.sum", ".sum"), total),
    "prod": product,
    **dict.fromkeys(("np.min", ".min"), partial(fold, minimum, math.inf)),
    **dict.fromkeys(("np.max", ".max"), partial(fold, maximum, -math.inf)),
    **dict.fromkeys(("np.all", ".all"), every),
    **dict.fromkeys(("np.any", ".any"), some),
    "count_nonzero": lambda x, axis=None: total(operate("ne", x, 0), axis),
    "mean": mean,
    "var": variance,
    "std": lambda *given, **options: each(FUNCTIONS["sqrt"], variance(*given, **options)),
    "norm": lambda x, axis=None, keepdims=False: each(
        FUNCTIONS["sqrt"], total(each(power, x), axis, keepdims=keepdims)
    ),
    "argmin": partial(_position, "le"),
    "argmax": partial(_position, "ge"),
    "sort": sort,
    "argsort": argsort,
    "median": median,
    "quantile": quantile,
    "cumsum": lambda x, axis=None: accumulate(_add, x, axis),
    "np.minimum.accumulate": partial(accumulate, minimum),
    "np.maximum.accumulate": partial(accumulate, maximum),
    "matmul": matmul,
    "dot": dot,
    "vecdot": lambda a, b: _products(each(conjugate, a), b, -1),
    "outer": lambda a, b: operate("mul", view(flattened(a), (..., None)), flattened(b)),
    "searchsorted": searchsorted,
    "isin": lambda x, among: some(operate("eq", view(as_array(x), (..., None)), flattened(among)), -1),
    "flatnonzero": lambda x: writer().call(prelude.marked, flattened(x)),
    "array_equal": array_equal,
    "trace": lambda x, axis1=0, axis2=1: total(diagonal(x, axis1, axis2), -1),
    "solve": solve,
    "inv": lambda a: solve(a, broadcast([identity(a.shape[-1]), a])[1][0]),
    "det": determinant,
    "slogdet": slogdet,
    "eigh": eigh,
    "linear_sum_assignment": assignment,
}
