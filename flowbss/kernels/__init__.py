"""Hot loops, compiled by numba on first call and cached on disk."""

import logging
import time
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from types import FunctionType
from typing import Any, TypeVar, cast

from ..cores import aside
from ..lazy import uncollected
from .contents import Contents, digest, read
from .private import private_api

F = TypeVar("F", bound=Callable[..., Any])

# All of fast-math but the promise that no value is NaN or infinite, which divergence guards must see.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
# Unless a kernel is inlined in its callers, which of its copies runs, and so how sums round, depends on
# whether it came from the cache.
OPTIONS = {"forceinline": True, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


class Kernel:
    """A function in plain loops. `python` is its uncompiled form."""

    def __init__(self, python: Callable[..., Any]) -> None:
        self.python = python
        update_wrapper(self, python)

    @cached_property
    def contents(self) -> Contents:
        """As they were on first use, since numba freezes what a function reads."""
        return read(self.python, Kernel)

    @cached_property
    def compiled(self) -> Any:
        numba = _numba()
        reached = self._reached()
        parts = [(each.contents.digest, list(map(reached.index, each.contents.callees))) for each in reached]
        key = digest(parts, sorted(FAST_MATH), OPTIONS)
        # The linker tells compiled functions apart by name, so each version gets its own.
        python = cast(FunctionType, self.python)
        named = FunctionType(
            python.__code__, python.__globals__, None, python.__defaults__, python.__closure__
        )
        named.__kwdefaults__, named.__qualname__ = python.__kwdefaults__, f"{python.__qualname__}_{key}"
        compiled = numba.njit(fastmath=FAST_MATH, **OPTIONS)(named)
        with private_api():
            compiled._cache = library("flowbss.kernels.caching").Cache(
                python, key, lambda: all(read(each.python, Kernel) == each.contents for each in reached)
            )
        return compiled

    def _reached(self) -> list["Kernel"]:
        """This kernel and all that it calls, however indirectly."""
        reached = [self]
        for each in reached:
            reached.extend(callee for callee in dict.fromkeys(each.contents.callees) if callee not in reached)
        return reached

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return _numba().types.Dispatcher(self.compiled)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(function: F) -> F:
    """Compile a function with numba when it is first called."""
    return cast(F, Kernel(function))


@cache
def library(name: str) -> Any:
    """Import a heavy module on first use, without the wait counting as a node's time."""
    began = time.perf_counter()
    with uncollected():
        module = import_module(name)
    aside.get().loading += time.perf_counter() - began
    return module


@cache
def _announce() -> None:
    logging.getLogger("flowbss").warning(
        "Compiling kernels. This takes up to a minute, on the first run only."
    )


@cache
def _numba() -> Any:
    numba = library("numba")
    with private_api():
        _watch_compiler()
    return numba


def _watch_compiler() -> None:
    """Announce the first compilation, and add up the time that loading and compiling take."""
    from numba.core import event

    class Watch(event.Listener):
        """Numba holds its compiler lock, re-entrantly, both to compile and to load from the cache."""

        def __init__(self) -> None:
            self.starts: list[float] = []

        def on_start(self, happened: event.Event) -> None:
            if happened.kind == "numba:compile":
                _announce()
            self.starts.append(time.perf_counter())

        def on_end(self, happened: event.Event) -> None:
            start = self.starts.pop()
            if not self.starts:
                aside.get().loading += time.perf_counter() - start

    watch = Watch()
    event.register("numba:compiler_lock", watch)
    event.register("numba:compile", watch)
