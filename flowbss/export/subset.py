"""The one way into the library. A call is translated only if `cost.functions` lists it, with these arguments."""

import ast
import builtins
import inspect
import sys
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

from ..cost.functions import EXPORTED, SETTINGS
from . import library
from .arrays import Array, as_array
from .code import KINDS, Refusal
from .scalars import Scalar, as_axisless, is_number, kind_of
from .values import Symbolic, leaves

ARRAYS = ("a", "b", "v")  # an operand of one of these names reaches its translation as an array
# These give an array even where it has no axes. Others give a number then, as the translation always does.
ARRAY_MAKERS = {"array", "asarray", "copy", "reshape", "where", *library.ALLOCATORS}
WORDS = {"bool": "Booleans", "int": "integers", "float": "floats", "complex": "complex numbers"}


@dataclass(frozen=True, eq=False)
class Method(Symbolic):
    name: str
    owner: Array | Scalar


def attribute(x: Array | Scalar, name: str) -> Any:
    return Method(f".{name}", x) if f".{name}" in EXPORTED else library.fact(x, name)


def resolved(name: str) -> Any:
    """The function of this name, or None if no code has imported it."""
    first, *rest = name.split(".")
    root = sys.modules.get("numpy" if first == "np" else first) if rest else getattr(builtins, first)
    return reduce(
        lambda owner, word: (
            vars(owner).get(word)
            if inspect.ismodule(owner) and first == "scipy"
            else getattr(owner, word, None)
        ),
        rest,
        root,
    )


def name_of(function: Any) -> str | None:
    """It goes by identity: `np.linalg.trace` is not `np.trace`."""
    word = getattr(function, "__name__", "")
    return next((name for name in _by_word().get(word, ()) if resolved(name) == function), None)


@cache
def _by_word() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in EXPORTED:
        if not name.startswith("."):
            found.setdefault(name.rpartition(".")[2], []).append(name)
    return found


@cache
def signature(takes: str) -> inspect.Signature:
    """Of a parameter list as in a `def`."""
    definition: Any = ast.parse(f"def f({takes}): pass").body[0]
    return signature_of(
        definition.args,
        [ast.literal_eval(x) for x in (*definition.args.defaults, *definition.args.kw_defaults) if x],
    )


def signature_of(written: ast.arguments, defaults: list[Any]) -> inspect.Signature:
    """`defaults` holds the values of those that have one, in order."""
    form, values = inspect.Parameter, iter(defaults)
    groups: dict[Any, list[Any]] = {
        form.POSITIONAL_ONLY: written.posonlyargs,
        form.POSITIONAL_OR_KEYWORD: written.args,
        form.VAR_POSITIONAL: [written.vararg],
        form.KEYWORD_ONLY: written.kwonlyargs,
        form.VAR_KEYWORD: [written.kwarg],
    }
    optional = [*written.posonlyargs, *written.args][::-1][: len(written.defaults)]
    optional += [name for name, value in zip(written.kwonlyargs, written.kw_defaults, strict=True) if value]
    return inspect.Signature(
        [
            form(name.arg, kind, default=next(values) if name in optional else form.empty)
            for kind, names in groups.items()
            for name in names
            if name
        ]
    )


def translated(name: str, given: list[Any], named: dict[str, Any]) -> Any:
    row = EXPORTED[name]
    form = signature(row.takes)
    try:
        bound = form.bind(*given, **named)
    except TypeError:
        fix = "Leave the others out, and name those after the `*`."
        raise Refusal(f"`{name}` is translated only with the arguments ({row.takes}).", fix) from None
    for key, value in bound.arguments.items():
        if key in ("min", "max") or (
            form.parameters[key].default is inspect.Parameter.empty and key not in SETTINGS
        ):
            _check_kinds(name, value, row.kinds)
            bound.arguments[key] = as_array(value) if key in ARRAYS else value
    word = name.rpartition(".")[2]
    found = (library.CALLS.get(name) or library.CALLS[word])(*bound.args, **bound.kwargs)
    return as_axisless(found) if word in ARRAY_MAKERS else found


def _check_kinds(name: str, operand: Any, kinds: str) -> None:
    for x in leaves(operand):
        if (is_number(x) or hasattr(x, "shape")) and kind_of(x)[0] not in kinds:
            allowed = " or ".join(WORDS[kind] for kind in KINDS if kind[0] in kinds)
            raise Refusal(
                f"`{name}` is translated only for {allowed}, not for {WORDS[kind_of(x)]}.",
                "Convert them first.",
            )
