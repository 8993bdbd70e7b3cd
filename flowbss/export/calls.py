"""Calls. Constants go to Python, helpers are written in line, and each kernel becomes a C function."""

import ast
import inspect
from dataclasses import is_dataclass, replace
from functools import cache, partial
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from ..cores import side_by_side
from ..cost.counting import definition_of
from ..errors import FlowbssError
from ..kernels import Kernel
from . import library, prelude, sequences, subset
from .arrays import Array, as_array
from .code import Block, Overwritten, Refusal, writer
from .constants import at_export, is_own
from .expressions import Closure, key_of
from .routines import outlined
from .scalars import Scalar
from .state import kept
from .statements import Carried, Exit, Statements
from .values import Maybe, certain, check_change, joined, leaves, outside, settled, varies, without_notes

STRUCTURAL = (replace, partial, slice, isinstance, getattr, hasattr, next, iter, reversed, dict, vars)
CHANGING = ("append", "extend", "insert", "pop", "clear", "update", "setdefault", "reverse")
READING = ("get", "items", "keys", "values", "copy")  # the other methods of containers compare their members
DEEPEST = 40  # calls within calls
ENGINE = Path(__file__).parents[1]
_definition = cache(definition_of)


class Calls:
    def __init__(self) -> None:
        self.stack: list[Statements] = []
        self.failure: Exit | None = None
        self.labels = 0

    def __call__(self, function: Any, /, *given: Any, **named: Any) -> Any:
        if isinstance(function, partial):
            return self(function.func, *function.args, *given, **function.keywords | named)
        if function is side_by_side:  # the C has one thread
            return self(map, *given, **named)
        if isinstance(function, subset.Method):
            return subset.translated(function.name, [function.owner, *map(certain, given)], named)
        if isinstance(function, Kernel):
            return self._kernel(function.python, given, named)
        owner, name = getattr(function, "__self__", None), getattr(function, "__name__", repr(function))
        if isinstance(owner, list | dict) and name in CHANGING:
            return _change(owner, name, given, named)
        if isinstance(owner, dict) and name == "get":
            key_of(given[0])
        if function is len:
            without_notes(given)
        loops = function in (zip, enumerate) and all(
            map(sequences.sequel, given[: 1 if function is enumerate else None])
        )
        if not (loops or varies((function, given, named))):
            found = at_export(function, given, named)
            if isinstance(found, np.ndarray) and name in library.ALLOCATORS:
                blank = name.startswith("empty")
                writer().fresh[id(found := np.zeros_like(found) if blank else found)] = found, blank
            return found
        if function is isinstance and isinstance(given[0], Array) and not given[0].listed:
            return issubclass(np.ndarray, given[1])
        if function in (isinstance, getattr, hasattr, vars) and isinstance(given[0], Scalar | Array | Maybe):
            raise Refusal(
                f"`{name}` asks about a value that depends on the sound, and has no Python type in C."
            )
        if function is next:
            check_change(given[0])
        if isinstance(function, MethodType):
            return self(function.__func__, owner, *given, **named)
        if isinstance(function, Closure) or (isinstance(function, FunctionType) and is_own(function)):
            return self.in_line(function, given, named)
        if isinstance(owner, np.ndarray):
            return self(subset.attribute(as_array(owner), name), *given, **named)
        if listed := subset.name_of(function):
            return subset.translated(listed, [*map(certain, given)], named)
        builds = isinstance(function, type) and (is_dataclass(function) or issubclass(function, tuple))
        built = type(certain(given[0])) if function is replace else function
        if hasattr(built, "__post_init__"):
            raise Refusal(f"{built.__name__} has a `__post_init__`.", "Do that work in a function.")
        if builds or function in STRUCTURAL or (isinstance(owner, list | dict) and name in READING):
            named = {
                key: settled(value, key, True) if varies(value) else value for key, value in named.items()
            }
            return function(
                *(
                    settled(certain(x) if function is replace else x, sharing=True) if varies(x) else x
                    for x in given
                ),
                **named,
            )
        raise Refusal(
            f"it calls {name}, which has no translation.", "Write that step with loops, in a kernel."
        )

    def names(self, value: Any) -> bool:
        """Whether a call that is under way has a name for it."""
        return any(each is value for scope in self.stack for each in scope.names.values())

    def _kernel(self, python: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        arguments = inspect.signature(python).bind(*given, **named)
        arguments.apply_defaults()
        if not (varies(arguments.arguments) or any(id(x) in writer().fresh for x in leaves(given))):
            return at_export(python, given, named)
        w, failure, self.failure = writer(), self.failure, None
        checking, w.checking = w.checking, python.__module__ != prelude.__name__
        try:
            return outlined(
                python, arguments.arguments, lambda inner: self.in_line(python, (), outside(inner))
            )
        finally:
            self.failure, w.checking = failure, checking

    def in_line(
        self, function: Any, given: tuple[Any, ...], named: dict[str, Any], fails: bool = False
    ) -> Any:
        """If it `fails`, an error raised anywhere in it makes it give None."""
        if len(self.stack) > DEEPEST:
            raise Refusal("it calls itself.", "Use a loop.")
        w, (definition, outer, file) = writer(), _source(function)
        if not self.stack:
            outside(given[0])  # the node
        arguments = _bound(function, definition, given, named)
        names = {name: settled(value, name, sharing=True) for name, value in arguments.items()}
        body: list[ast.stmt] = (
            definition.body
            if isinstance(definition.body, list)
            else [ast.Return(definition.body, lineno=definition.lineno)]
        )
        carried: dict[Any, Any] = {}
        while True:
            scope, self.labels = Statements(dict(names), outer), self.labels + 1
            scope.carried, scope.exit, failure = carried, Exit(f"done_\x03{self.labels}\x03"), self.failure
            self.failure = scope.failure = scope.exit if fails else failure
            ways = len(failure.ways) if failure else 0
            self.stack.append(scope)
            try:
                with w.inside(Block()) as block:
                    if not scope.run(body):
                        scope.exit.leave(None)
                break
            except Carried as again:
                if again.scope is not scope:
                    raise
                carried[again.loop, again.name] = again.form
                if failure:
                    del failure.ways[ways:]
            except Overwritten:
                raise
            except Exception as error:  # whatever else stops the translation, this line is outside the subset
                refusal = _refusal(error, scope.statement)
                if not refusal.place and file and (ENGINE not in Path(file).parents or len(self.stack) == 1):
                    refusal.place = f"{file}:{scope.line}"
                raise refusal from error.__cause__ or (None if refusal is error else error)
            finally:
                self.stack.pop()
                self.failure = failure
        w.block.body += block.body
        return _result(scope.exit, block)


def _refusal(error: Exception, statement: ast.stmt) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, FlowbssError):
        return Refusal(error.message, error.fix)
    return Refusal(f"`{ast.unparse(statement).splitlines()[0]}` has no translation for these values.")


def _result(exit: Exit, block: Block) -> Any:
    w = writer()
    if block.body and exit.jumps and block.body[-1] is exit.jumps[-1]:
        exit.jumps.pop().text = ""
    if exit.jumps:
        w.emit(f"{exit.label}:;", kept=True)
    if not exit.ways:
        return None
    return joined(exit.ways, "result") if exit.jumps else exit.ways[0][1]


def _change(container: Any, name: str, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    w = writer()
    if id(container) in w.states:
        if name == "append" and not w.depth:
            return container.append(kept(*given))
        raise Refusal(
            f"the state's {type(container).__name__} changes its form as the sound comes.",
            "Use an array of a fixed size.",
        )
    check_change(container)
    if name in ("pop", "setdefault"):
        key_of(given[:1])
    return getattr(container, name)(*(settled(x) for x in given), **settled(named))


def _source(function: Any) -> tuple[ast.FunctionDef | ast.Lambda, Any, str]:
    """Its definition, the names around it, and its file."""
    if isinstance(function, Closure):
        return function.definition, function.scope, ""
    code, cells = function.__code__, (cell.cell_contents for cell in function.__closure__ or ())
    names = function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
    return _definition(code), names, code.co_filename


def _bound(function: Any, definition: Any, given: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    if isinstance(function, Closure):
        form = subset.signature_of(definition.args, list(function.defaults))
    else:
        form = inspect.signature(function, follow_wrapped=False)
        outside(function.__defaults__)
    arguments = form.bind(*given, **named)
    arguments.apply_defaults()
    return arguments.arguments
