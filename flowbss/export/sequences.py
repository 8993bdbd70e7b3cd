"""Python's own functions of sequences, and truth, on values that depend on sound."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from . import reductions, scalars
from .arrays import Array, as_array, each, operate, recipe
from .code import Refusal, writer
from .indexing import get
from .scalars import Number, Scalar, cast, is_number, least, most
from .values import Maybe, Symbolic, settled, without_notes

UNROLLED = 64  # the most elements of an array that are taken apart one by one


@dataclass(frozen=True, eq=False)
class Sequel(Symbolic):
    """What a C loop can go through. `item` takes the counter."""

    start: Number
    stop: Number
    step: int
    item: Callable[[Number], Any]

    @property
    def length(self) -> Number:
        ahead = most(self.stop - self.start if self.step > 0 else self.start - self.stop, 0)
        return ahead if abs(self.step) == 1 else (ahead + (abs(self.step) - 1)) // abs(self.step)

    def nth(self, n: Number) -> Any:
        return self.item(self.start + self.step * n)


def ranged(*ends: Number) -> Sequel:
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]

    def fixed(end: Number, hint: str) -> Number:
        """As it is now, since the loop may change it."""
        return scalars.fitting(end if getattr(end, "stable", True) else scalars.held(end, hint))

    return Sequel(fixed(start, "start"), fixed(stop, "stop"), int(step), lambda i: i)


def sequel(value: Any) -> Sequel | None:
    """None for a Python sequence, whose items may differ in form."""
    if isinstance(value, range):
        return ranged(value.start, value.stop, value.step)
    if isinstance(value, Array | np.ndarray):
        return Sequel(0, value.shape[0], 1, partial(_nth, value))
    return value if isinstance(value, Sequel) else None


def _nth(array: Any, n: Number) -> Any:
    return get(as_array(array), n) if isinstance(array, Array) or isinstance(n, Scalar) else array[n]


def items(value: Any) -> list[Any]:
    """One by one, at export."""
    if not isinstance(value, Array | Sequel):
        return list(value)
    found = sequel(value)
    if not found or isinstance(found.length, Scalar) or found.length > UNROLLED:
        raise Refusal("a list is made whose length depends on the sound, or is long.", "Use an array.")
    return [found.nth(n) for n in range(found.length)]


def _zip(*sequences: Any, strict: bool = False) -> Any:
    sequences = settled(sequences, sharing=True)
    found = [each for value in sequences if (each := sequel(value))]
    if len(found) < len(sequences):
        return list(zip(*map(items, sequences), strict=strict))
    return Sequel(
        0, reduce(least, (each.length for each in found)), 1, lambda n: tuple(x.nth(n) for x in found)
    )


def _enumerate(sequence: Any, start: int = 0) -> Any:
    if found := sequel(settled(sequence, sharing=True)):
        start = scalars.held(start)
        return Sequel(0, found.length, 1, lambda n: (start + n, found.nth(n)))
    return list(enumerate(sequence, start))


def truth(value: Any) -> Number:
    if isinstance(value, Maybe):
        return scalars.logic(True, value.present, truth(value.value))
    if isinstance(value, Sequel):
        return scalars.compare("gt", value.length, 0)
    if isinstance(value, Array):
        return scalars.compare("gt", value.shape[0], 0) if value.listed else truth(single(value))
    return cast(value, "bool") if isinstance(value, Scalar) else bool(without_notes(value))


def single(x: Any) -> Number:
    if is_number(x):
        return x
    if not all(scalars.same(size, 1) for size in x.shape):
        raise Refusal("an array stands where one number is needed.", "Index it, or use .any() or .all().")
    return x.at([0] * x.ndim)


def _extreme(pick: Callable[..., Number], *given: Any) -> Any:
    if len(given) == 1 and isinstance(given[0], Array) and given[0].ndim == 1:
        return reductions.fold(pick, None, given[0])
    return reduce(pick, map(single, given if len(given) > 1 else items(given[0])))


def _sum(values: Any, start: Any = 0) -> Any:
    if isinstance(values, Array):
        return operate("add", start, reductions.total(values, 0))
    return reduce(partial(operate, "add"), items(values), start)


def _all(both: bool, values: Any) -> Number:
    """Or else Python's `any`."""
    if isinstance(values, Array) and values.ndim == 1:
        return (reductions.every if both else reductions.some)(values)
    return reduce(partial(scalars.logic, both), map(truth, items(values)), both)


def listed(x: Any) -> Any:
    return replace(each(lambda value: value, x, cheap=True), listed=True) if isinstance(x, Array) else x


def _tuple(value: Any) -> Any:
    if (found := sequel(value)) and isinstance(found.length, Scalar):
        if isinstance(value, Array):
            return value if value.listed else listed(value)
        return listed(each(found.nth, arange(found.length)))
    return tuple(items(value))


def arange(*ends: Number) -> Any:
    found = ranged(*ends)
    return recipe([found.length], "int", lambda index: found.nth(index[0]), True)


BUILTINS: dict[str, Callable[..., Any]] = {
    "bool": truth,
    "len": lambda x: found.length if (found := sequel(x)) else len(x),
    "range": ranged,
    "zip": _zip,
    "enumerate": _enumerate,
    "map": lambda f, *given: [
        settled(writer().call(f, *row)) for row in zip(*map(items, given), strict=False)
    ],
    "tuple": _tuple,
    "list": items,
    "min": partial(_extreme, least),
    "max": partial(_extreme, most),
    "sum": _sum,
    "any": partial(_all, False),
    "all": partial(_all, True),
}
