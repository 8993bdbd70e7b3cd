"""What square brackets do to an array, by numpy's rules."""

from dataclasses import replace
from typing import Any

from . import prelude, scalars
from .arrays import Array, Axis, Index, Recipe, as_array, broadcast, copied, each, store, whole, writable
from .code import Refusal, Variable, writer
from .scalars import Number, Scalar, held, is_number, least, most, span


def wrapped(i: Number, size: Number) -> Number:
    """A negative index counts from the end."""
    if scalars.kind_of(i) != "int":
        raise Refusal("an index is not an integer.", "Convert it with int() or .astype(int).")
    if span(i)[0] >= 0:
        return i
    if span(i)[1] < 0:
        return size + i
    return scalars.function("fb_at", "int", i, size, low=0, high=max(span(i)[1], span(size)[1] - 1))


def _cut(part: slice, size: Number) -> tuple[Number, int, Number]:
    """The start, step and length of a slice."""
    step = 1 if part.step is None else int(part.step)
    if not any(isinstance(x, Scalar) for x in (part.start, part.stop, size)):
        taken = range(*part.indices(size))
        return taken.start if taken else 0, step, len(taken)
    first, last = (0, size) if step > 0 else (-1, size - 1)

    def clamped(end: Number) -> Number:
        if step > 0 and span(end)[0] < 0 <= span(end)[1]:
            return held(scalars.function("fb_end", "int", end, size, low=0, high=span(size)[1]), "end")
        if span(end)[0] < 0 <= span(end)[1]:  # unlike an index, it may lie before the start
            end = scalars.function("fb_at", "int", end, size)
            return held(least(most(end, first), last), "end")
        return held(least(most(wrapped(end, size), first), last), "end")

    begins, ends = (first, last) if step > 0 else (last, first)
    start = begins if part.start is None else clamped(part.start)
    stop = ends if part.stop is None else clamped(part.stop)
    length = most(stop - start if step > 0 else start - stop, 0)
    return start, step, length if abs(step) == 1 else (length + (abs(step) - 1)) // abs(step)


def _spelled_out(x: Array, key: Any) -> list[Any]:
    """With no ellipsis, a part for each axis, and masks as the positions that they mark."""
    parts = []
    for part in _parts(key):
        if _is_advanced(part):
            part = as_array(part, "positions")
            if part.kind == "bool" and part.ndim > 1:
                raise Refusal("a mask of several axes picks elements.", "Use np.where.")
            if part.kind == "bool":
                part = replace(writer().call(prelude.marked, part), distinct=True)
        parts.append(part)
    missing = x.ndim - sum(part is not None and part is not Ellipsis for part in parts)
    if missing < 0:
        raise Refusal(f"an array of {x.ndim} axes has too many indices.")
    at = next((n for n, part in enumerate(parts) if part is Ellipsis), len(parts))
    return [*parts[:at], *[slice(None)] * missing, *parts[at + 1 :]]


def _sliced(x: Array, parts: list[Any]) -> Array:
    shape: list[Number] = []
    moves: list[tuple[Number, int | None, int]] = []
    for part in parts:
        if part is None:
            shape.append(1)
        elif isinstance(part, slice):
            start, step, length = _cut(part, x.shape[len(moves)])
            moves.append((start, len(shape), step))
            shape.append(length)
        else:
            moves.append((wrapped(part, x.shape[len(moves)]), None, 1))

    def moved(a: Axis) -> Axis:
        if a.axis is None:
            return a
        start, axis, step = moves[a.axis]
        a = replace(a, start=a.start + a.step * start, axis=axis, step=a.step * step)
        return Axis(a.of([])) if axis is None else a

    return replace(x, axes=tuple(map(moved, x.axes)), shape=tuple(shape))


def view(x: Array, key: Any) -> Array:
    parts = _spelled_out(x, key)
    if not any(isinstance(part, Array) for part in parts):
        return _sliced(x, parts)
    picking = [n for n, part in enumerate(parts) if isinstance(part, Array) or is_number(part)]
    rest = _sliced(x, [slice(None) if n in picking else part for n, part in enumerate(parts)])
    shape, picks = broadcast([each(wrapped, parts[n], rest.shape[n], cheap=True) for n in picking])
    if len(picks) == len(shape) == 1 and all(a.through is None for a in rest.axes):
        return _rows(rest, picking[0], replace(picks[0], distinct=parts[picking[0]].distinct))
    first = picking[0] if picking[-1] - picking[0] == len(picking) - 1 else 0
    others = [size for n, size in enumerate(rest.shape) if n not in picking]

    def inner(index: Index) -> Index:
        chosen = dict(zip(picking, (p.at(index[first : first + len(shape)]) for p in picks), strict=True))
        remaining = iter([*index[:first], *index[first + len(shape) :]])
        return [chosen[n] if n in chosen else next(remaining) for n in range(rest.ndim)]

    source = Recipe(lambda i: rest.at(inner(i)), rest.cheap, lambda i, value: rest.put(inner(i), value))
    return whole(source, [*others[:first], *shape, *others[first:]], x.kind)


def _rows(x: Array, axis: int, picks: Array) -> Array:
    """Picking along one axis needs no copy."""

    def through(a: Axis) -> Axis:
        places = each(lambda i: a.start + a.step * i, picks, cheap=True)
        return Axis(0, axis, 1, replace(places, distinct=picks.distinct))

    axes = tuple(through(a) if a.axis == axis else a for a in x.axes)
    return replace(x, axes=axes, shape=(*x.shape[:axis], picks.shape[0], *x.shape[axis + 1 :]))


def get(x: Array, key: Any) -> Any:
    found = view(x, key)
    if any(map(_is_advanced, _parts(key))):
        found = replace(found, loans=tuple(loan for loan in x.loans if loan.sharing))  # numpy copies these
        x.check()
    if not found.ndim and any(part is Ellipsis for part in _parts(key)):
        return scalars.as_axisless(found.at([]))
    return replace(found, distinct=False) if found.ndim else found.at([])


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _is_advanced(part: Any) -> bool:
    """Whether it picks by positions or by a mask, which numpy calls advanced indexing."""
    return not (part is None or part is Ellipsis or isinstance(part, slice) or is_number(part))


def _may_read(part: Any, x: Array) -> bool:
    if not isinstance(part, Array) or part.kind == "bool":
        return False
    sources = [each.source for each in (x, part, *(a.through for a in part.axes if a.through))]
    return len({source.memory for source in sources if isinstance(source, Variable)}) < len(sources)


def put(x: Array, key: Any, value: Any) -> None:
    writable(x)
    if isinstance(key, Array) and key.kind == "bool" and is_number(value):
        mask = view(key, (..., *[None] * (x.ndim - key.ndim)))
        return store(x, each(scalars.choice, mask, held(value), x))
    if x.kind == "int" and not (len(_parts(key)) == x.ndim and all(map(is_number, _parts(key)))):
        key = tuple(copied(part) if _may_read(part, x) else held(part) for part in _parts(key))
    target = view(x, key)
    return store(target, value) if target.ndim or not is_number(value) else target.put([], value)
