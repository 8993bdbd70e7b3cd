"""Calls on constants. Python makes each once, at export, so it must give the same each time and change nothing."""

import inspect
import random
from collections import deque
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from ..cost.counting import LIBRARIES
from .code import Refusal, writer
from .values import check_change, leaves, outside

UNREPEATABLE = ("time", "datetime", "secrets", "posix", "nt", "os", "uuid")


def at_export(function: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    owner = getattr(function, "__self__", None)
    unseeded = function is np.random.default_rng and all(x is None for x in (*given, *named.values()))
    if (
        unseeded
        or isinstance(owner, np.random.RandomState | random.Random)
        or getattr(function, "__module__", "") in UNREPEATABLE
    ):
        raise Refusal(f"it calls {function.__name__}, which gives something else each time.", "Use a table.")
    lasting = outside(list(_around(getattr(function, "__func__", function), set())))
    before = [(x, _contents(x)) for x in leaves((owner, *given, *named.values(), *lasting))]
    found = function(*given, **named)
    for x, contents in before:
        if _contents(x) != contents or (
            isinstance(x, Iterator) and (function is next or id(x) in writer().outside)
        ):
            check_change(x)
    return found


def _around(function: Any, seen: set[Any]) -> Iterator[Any]:
    """A node's helper, and all that it can reach without being given it."""
    if isinstance(function, FunctionType) and function not in seen and is_own(function):
        seen.add(function)
        yield function
        for value in _reached(function):
            yield from _around(value, seen) if callable(value) else [value]


def _reached(function: FunctionType) -> list[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [
        *map(function.__globals__.get, function.__code__.co_names),
        *cells,
        *(function.__defaults__ or ()),
    ]


def is_own(function: FunctionType) -> bool:
    return function.__module__.partition(".")[0] not in LIBRARIES


def _contents(x: Any) -> Any:
    """Enough to tell whether it has changed."""
    if isinstance(x, FunctionType):
        return list(map(id, _reached(x)))
    if isinstance(x, np.ndarray):
        return x.tobytes()
    if isinstance(x, np.random.Generator):
        return str(x.bit_generator.state)
    if isinstance(x, list | deque | set | dict):
        return [id(part) for part in (x.values() if isinstance(x, dict) else x)]
    mutable = inspect.getattr_static(type(x), "__setattr__") is object.__setattr__ and not (
        callable(x) or inspect.ismodule(x)
    )
    return list(map(id, getattr(x, "__dict__", {}).values())) if mutable else None
