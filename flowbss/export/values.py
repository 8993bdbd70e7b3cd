"""Values made of parts: signals, tuples and None. Giving them names, and joining those of several paths."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from types import MethodType
from typing import Any, NoReturn

import numpy as np

from . import scalars
from .arrays import Array, Axis, Recipe, as_array, copied, empty, loans_of, store
from .code import Block, Loan, Refusal, Variable, writer
from .scalars import Number, Scalar, held, is_number, kind_of, span, widest


class Symbolic:
    """Anything else that exists only during translation."""


@dataclass(frozen=True, eq=False)
class Maybe(Symbolic):
    """A value or None."""

    present: Number
    value: Any


class Note(str):
    """Text that depends on sound. A chip has nobody to show it to, and must not decide by it."""

    def refuse(self, *_: Any) -> NoReturn:
        raise Refusal("it decides by text that depends on the sound.", "Use a number.")

    __eq__ = __ne__ = __lt__ = __gt__ = startswith = endswith = refuse
    __bool__ = __len__ = __contains__ = __getitem__ = refuse
    __hash__ = object.__hash__


def without_notes(value: Any) -> Any:
    """For what would count them or look them up."""
    for part in leaves(value):
        if isinstance(part, Note):
            part.refuse()
    return value


def described(value: Any) -> str:
    """In a user's words."""
    if is_number(value) or isinstance(value, Array | np.ndarray):
        return "a number" if is_number(value) else "an array"
    return "None" if value is None or isinstance(value, Maybe) else f"a {type(value).__name__}"


def certain(value: Any) -> Any:
    return value.value if isinstance(value, Maybe) else value


def parts_of(value: Any) -> dict[Any, Any] | None:
    """The members of a container or a dataclass."""
    if isinstance(value, Scalar | Array | type):
        return None
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else vars(value) if is_dataclass(value) else None


def rebuilt(value: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(parts.values())
    if isinstance(value, dict):
        return parts
    vars(twin := copy(value)).update(parts)
    return twin


def leaves(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, MethodType | partial | slice):
        inner = ("__self__", "func", "args", "keywords", "start", "stop")
        yield from leaves([getattr(value, name, None) for name in inner])
    elif not isinstance(value, Symbolic):
        for part in (parts_of(value) or {}).values():
            yield from leaves(part)


def varies(value: Any) -> bool:
    """Whether any of it depends on sound, or is kept by a node."""
    states = writer().states
    return any(isinstance(x, Scalar | Array | Symbolic) or id(x) in states for x in leaves(value))


def outside(value: Any) -> Any:
    """Note that it outlives the call. Were it changed, that would happen once, at export, and never in C."""
    writer().outside.update((id(x), x) for x in leaves(value))
    return value


def check_change(value: Any) -> None:
    """Of an object that only Python has. The change is made once, now, so it must be on the path that made it."""
    w = writer()
    keys = (id(value), id(getattr(value, "base", None) if isinstance(value, np.ndarray) else value))
    paths = [w.homes[key][1] for key in keys if key in w.homes]
    elsewhere = any(path is not w.path for path in paths) if paths else w.depth
    if elsewhere or any(w.outside.get(key) is not None for key in keys):
        raise Refusal(
            f"{described(value)} that was worked out at export is changed as the sound comes.",
            "Use an array of a fixed size from np.zeros, and keep it in the node's state if it must last.",
        )


def mapped(function: Callable[[Any, str], Any], value: Any, name: str = "") -> Any:
    """With the function applied to each number and array that varies, and its name. The same object if none changes."""
    if isinstance(value, Scalar | Array):
        return function(value, name)
    if isinstance(value, slice):
        return slice(*mapped(function, (value.start, value.stop, value.step), name))
    if (parts := parts_of(value)) is None or id(value) in writer().states:
        return value
    if isinstance(value, Symbolic) and not isinstance(value, Maybe):
        return value
    new = {
        k: mapped(function, v, k if isinstance(k, str) and k != "value" else name) for k, v in parts.items()
    }
    return value if all(new[key] is parts[key] for key in parts) else rebuilt(value, new)


def settled(value: Any, name: str = "", sharing: bool = False) -> Any:
    """As it is now, whatever changes later: numbers are in variables, and arrays in memory."""
    if fresh := writer().fresh.pop(id(value), None):
        value = empty(value.shape, kind_of(value)) if fresh[1] else copied(as_array(value))
    elif type(value) is tuple:
        value = tuple(
            settled(part, name, sharing) if isinstance(part, np.ndarray) else part for part in value
        )
    value = mapped(partial(_settled, sharing=sharing), value, name)
    for x in leaves(value):
        if isinstance(x, np.ndarray | list | dict):
            writer().homes.setdefault(id(x), (x, writer().path))
    return value


def _settled(x: Any, name: str, sharing: bool) -> Any:
    if isinstance(x, Scalar):
        x = held(x)
        variable = x.variable
    else:
        x = _in_memory(x, sharing)
        variable = x.source
        variable.shared = True
        if (x.rebound or variable.home == "state") and not any(loan.sharing for loan in x.loans):
            x = replace(x, loans=(*x.loans, Loan(variable, writer().clock, sharing=True)))
    if name and variable and not variable.named:
        variable.hint, variable.named = name, True
    return x


def _in_memory(x: Array, sharing: bool) -> Array:
    w, picked = writer(), any(a.through is not None for a in x.axes)
    if x.rebound and not sharing:
        return replace(copied(x), fixed="a value that a loop renames", listed=x.listed)
    known = all(a.through is None or a.through.fixed == PICKS for a in x.axes)
    if isinstance(x.source, Recipe) or (picked and not known and (x.ndim == 1 or not w.hopeful)):
        loans = tuple(loan for loan in x.loans if not loan.sharing)
        return replace(copied(x), loans=loans, fixed=x.fixed if loans else "", listed=x.listed)
    if picked:
        w.gathered.add(x.source)

    def axis(a: Axis) -> Axis:
        start, through = held(a.start, "start"), a.through
        if through is not None and through.fixed != PICKS:
            through = replace(copied(through, "picked"), fixed=PICKS)
        return a if start is a.start and through is a.through else replace(a, start=start, through=through)

    axes, shape = tuple(map(axis, x.axes)), tuple(held(size, "size") for size in x.shape)
    unchanged = all(a is b for a, b in zip((*axes, *shape), (*x.axes, *x.shape), strict=True))
    return x if unchanged else replace(x, axes=axes, shape=shape)


PICKS = "the positions of picked rows"


def read_only(value: Any, why: str) -> Any:
    """As the next node gets it."""

    def handed(x: Any, _: str) -> Any:
        if isinstance(x, Array):
            x.check()
            return replace(x, fixed=x.fixed or why, loans=())
        return x

    return mapped(handed, value)


def equal(a: Any, b: Any) -> bool:
    """Whether two values are surely the same."""
    if a is b:
        return True
    if is_number(a) and is_number(b):
        return scalars.same(a, b)
    if type(a) is not type(b) or isinstance(a, Variable | Recipe | Note):
        return False
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b)
    if isinstance(a, Array):
        return equal((a.source, a.axes, a.shape, a.part), (b.source, b.axes, b.shape, b.part))
    first, second = parts_of(a), parts_of(b)
    if first is None or second is None:
        return bool(a == b)
    return first.keys() == second.keys() and all(equal(first[key], second[key]) for key in first)


def room_for(values: Sequence[Any], name: str, lasting: bool = False) -> Any:
    """A place that can take any of these. What they share needs none, unless it must be `lasting`."""
    first, rest = values[0], dict[str, Any](home="state" if lasting else "auto")
    if any(value is not first for value in values):  # from here on, a change might be to any of them
        outside([value for value in values if isinstance(value, list | dict | np.ndarray)])
    if all(equal(first, other) for other in values[1:]) and not (lasting and varies(first)):
        return first
    if any(value is None or isinstance(value, Maybe) for value in values):
        present = scalars.of_variable(writer().variable("bool", hint=f"{name}_exists", **rest))
        return Maybe(present, room_for([certain(v) for v in values if v is not None], name, lasting))
    if all(map(is_number, values)):
        variable = writer().variable(widest(*map(kind_of, values)), hint=name, **rest)
        known = scalars.covering(*values)
        if lasting:  # it must also hold what later calls give
            known |= {"low": 0} if name.endswith("_size") else {"low": -np.inf, "high": np.inf}
        return scalars.of_variable(variable, **known)
    if all(isinstance(x, str | tuple) for x in leaves(tuple(values))):
        return Note() if isinstance(first, str) else (Note(),)
    parts = [parts_of(value) for value in values]
    if all(
        p is not None and p.keys() == (parts[0] or {}).keys() and type(v) is type(first)
        for p, v in zip(parts, values, strict=True)
    ):
        rooms = {
            key: room_for([(p or {})[key] for p in parts], key if isinstance(key, str) else name, lasting)
            for key in parts[0] or {}
        }
        return outside(rebuilt(first, rooms))
    if all(isinstance(value, Array | np.ndarray | tuple | list) for value in values):
        arrays = [as_array(value) for value in values]
        if len({x.ndim for x in arrays}) == 1:
            shape = [
                room_for(sizes, f"{name}_size", lasting)
                for sizes in zip(*(x.shape for x in arrays), strict=True)
            ]
            room = empty(shape, widest(*(x.kind for x in arrays)), name, **rest)
            listed = all(
                isinstance(value, tuple | list) or getattr(value, "listed", False) for value in values
            )
            return replace(room, loans=() if lasting else loans_of(*values), listed=listed)
    kinds = " or ".join(dict.fromkeys(map(described, values)))
    raise Refusal(
        f"`{name}` has a form that depends on the sound: {kinds}.", "Give it one form on every path."
    )


def fill(room: Any, value: Any) -> None:
    """Copy a value into its place."""
    if equal(room, value):
        return
    if isinstance(room, Maybe):
        present = value.present if isinstance(value, Maybe) else value is not None
        fill(room.present, present)
        if value is not None:
            head = f"if ({scalars.text(present)})" if isinstance(present, Scalar) else ""
            with writer().inside(writer().add(Block(head))):
                fill(room.value, certain(value))
    elif isinstance(room, Scalar) and room.variable and is_number(value):
        scalars.assign(room.text, room.kind, value, room.variable)
    elif isinstance(room, Array) and as_array(value).ndim == room.ndim:
        value = as_array(value)
        for size, wanted in zip(room.shape, value.shape, strict=True):
            if not span(size)[0] <= span(wanted)[0] <= span(wanted)[1] <= span(size)[1]:
                raise Refusal(
                    "an array may be replaced by one of another size.", "Make it once, and fill it in place."
                )
            fill(size, wanted)
        w = writer()
        w.replacing = True
        try:
            store(replace(room, fixed="", shape=value.shape), value)
        finally:
            w.replacing = False
        if isinstance(room.source, Variable):
            room.source.replaced = w.tick()
    elif not all(isinstance(x, str | tuple) for x in leaves((room, value))):
        rooms, parts = parts_of(room), parts_of(value)
        if rooms is None or parts is None or rooms.keys() != parts.keys():
            message = f"{described(room)} is replaced by {described(value)} of another form."
            raise Refusal(message, "Keep numbers and arrays of one form.")
        for key in rooms:
            fill(rooms[key], parts[key])


def joined(paths: Sequence[tuple[Block, Any]], name: str, since: float = np.inf) -> Any:
    """One value for what each of several paths ends with. They may have met a while `since`."""
    w, values = writer(), []
    for block, value in paths:
        with w.inside(block):
            values.append(mapped(lambda x, key: _settled(x, "", True) if _fleeting(x) else x, value))
    with w.inside(Block()):
        room = room_for(values, name)
    for (block, _), value in zip(paths, values, strict=True):
        with w.inside(block):
            fill(room, value)
    shared = {id(x) for x in leaves(certain(values[0])) if isinstance(x, Array)}

    def merged(x: Any, _: str) -> Any:
        if not isinstance(x, Array) or id(x) in shared:
            return x
        loans = tuple(replace(loan, since=int(min(loan.since, since))) for loan in x.loans)
        return replace(x, fixed="an array that differs from path to path", loans=loans)

    return mapped(merged, room)


def _fleeting(x: Any) -> bool:
    return isinstance(x, Array) or not x.stable
