"""What a node keeps between calls becomes members of the caller's struct, and their first values go to `init`."""

from dataclasses import is_dataclass
from itertools import combinations
from typing import Any

import numpy as np

from . import scalars
from .arrays import Array, as_array, empty, loans_of, store
from .code import Refusal, Variable, writer
from .scalars import is_number, kind_of
from .values import equal, fill, leaves, outside, parts_of, rebuilt, settled, varies


def kept(value: Any, name: str = "state") -> Any:
    """Numbers, arrays and the containers that hold them. A frozen part, such as a grid, stays a constant."""
    w, frozen = writer(), is_dataclass(value) and value.__dataclass_params__.frozen  # type: ignore[union-attr]
    w.note_novelty()
    if id(value) in w.states or isinstance(value, str):
        return value
    if varies(value):
        fix = "Make it from constants, as with np.zeros, without naming its arrays first, and then fill it in place."
        raise Refusal("a new part of the state is made from the sound.", fix)
    arrays = [x for x in leaves(value) if isinstance(x, np.ndarray)]
    if not frozen and any(np.shares_memory(a, b) for a, b in combinations(arrays, 2)):
        raise Refusal("two parts of the state are one array.", "Give each its own.")
    with w.inside(w.init):
        if is_number(value):
            variable = w.variable(kind_of(value), hint=f"{w.node}_{name}", named=True, home="state")
            scalars.assign(str(variable), variable.kind, scalars.storable(value, variable.kind), variable)
            return scalars.of_variable(variable, stable=False)
        if isinstance(value, np.ndarray):
            room = empty(value.shape, kind_of(value), f"{w.node}_{name}", named=True, home="state")
            store(room, as_array(value, name))
            return room
    if frozen or (parts := parts_of(value)) is None:
        return outside(value)
    made = rebuilt(
        value, {key: kept(part, key if isinstance(key, str) else name) for key, part in parts.items()}
    )
    if not isinstance(made, tuple):
        w.states[id(made)] = made
    return made


def keep(holder: Any, key: Any, value: Any) -> None:
    """`holder[key] = value`, or the same for an attribute."""
    parts = parts_of(holder) or {}
    old = parts.get(key)
    if varies(old) and parts_of(old) != {} and getattr(old, "shape", None) != (0,):
        _replace(old, settled(value) if parts_of(value) else value, key)
    elif key not in parts or not equal(old, value):
        w = writer()
        if w.depth or (isinstance(value, str) and key in parts and old is not None):
            raise Refusal(
                f"`{key}` takes another form as the sound comes.",
                "Keep a number, or an array of a fixed size.",
            )
        value = kept(value, key if isinstance(key, str) else "state")
        (holder if isinstance(holder, list | dict) else vars(holder))[key] = value


def _replace(room: Any, value: Any, key: Any) -> None:
    """Python would let go of the old value and share the new one. C copies the new over the old."""
    rooms, parts = parts_of(room), parts_of(value)
    if rooms is not None and parts is not None and rooms.keys() == parts.keys():
        if room is not value and id(room) in writer().states and writer().call.names(room):
            raise Refusal(f"`{key}` is replaced while its old value has a name.", "Name its parts instead.")
        for each in rooms:
            _replace(rooms[each], parts[each], key)
        return
    if isinstance(room, scalars.Scalar | Array) and (
        is_number(value) or isinstance(value, Array | np.ndarray)
    ):
        wanted = kind_of(value) if isinstance(room, Array) else scalars.widest(room.kind, kind_of(value))
        if wanted != room.kind:
            message = f"`{key}` begins as {room.kind}, and later becomes {kind_of(value)}."
            raise Refusal(message, "Give it a first value of that kind, such as 0.0.")
        value = scalars.storable(value, room.kind) if is_number(value) else value
    others = [loan.variable.memory for loan in loans_of(value)]
    fill(room, value)
    if isinstance(room, Array) and isinstance(room.source, Variable) and set(others) - {room.source}:
        for variable in (room.source, *others):
            variable.aliased = True
