"""Arrays that depend on sound: views of memory, or recipes for an element.

A numpy expression only builds a recipe, so all its steps fuse into the one loop that at last stores it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np

from . import scalars
from .code import Block, Kind, Line, Loan, Refusal, Variable, writer
from .scalars import Number, Scalar, cast, held, is_number, kind_of, span, text, widest

Index = Sequence[Number]
MOST_WORDS = 1 << 26  # of one array: 256 MB


@dataclass(frozen=True, eq=False)
class Recipe:
    at: Callable[[Index], Number]
    cheap: bool = False  # it only picks or converts, so an element may be asked for again and again
    put: Callable[[Index, Number], None] | None = None


@dataclass(frozen=True, eq=False)
class Axis:
    """One index into the source: `start`, plus `step` times the view's index number `axis`, `through` a table."""

    start: Number = 0
    axis: int | None = None
    step: int = 1
    through: "Array | None" = None

    def of(self, index: Index) -> Number:
        place = self.start if self.axis is None else self.start + self.step * index[self.axis]
        return self.through.at([place]) if self.through is not None else place


@dataclass(frozen=True, eq=False)
class Array:
    source: Variable | Recipe
    axes: tuple[Axis, ...]
    shape: tuple[Number, ...]
    kind: Kind
    part: str = ""  # `re` or `im`, of a complex source
    fixed: str = ""  # why it may not be written to
    rebound: bool = False  # its memory takes a new value whenever a loop gives its name one
    loans: tuple[Loan, ...] = ()
    listed: bool = False  # to Python it is a list or a tuple, of a length that depends on sound
    distinct: bool = False  # no two of its elements are equal

    __array_ufunc__ = None

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Refusal(
            "an array that depends on the sound is needed here at export.", "Work it out in a kernel."
        )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def cheap(self) -> bool:
        return isinstance(self.source, Variable) or self.source.cheap

    def _place(self, index: Index) -> str:
        return f"{self.source}{''.join(f'[{text(axis.of(index))}]' for axis in self.axes)}"

    def check(self) -> None:
        """That it may still be read."""
        for loan in self.loans:
            loan.check()
        writer().loans += self.loans

    def at(self, index: Index) -> Number:
        self.check()
        if isinstance(self.source, Recipe):
            value = self.source.at([axis.of(index) for axis in self.axes])
        else:
            writer().reads.append((self.source, place := self._place(index)))
            value = Scalar(place, self.source.kind, stable=False, plain=True)
            if (size := self.source.memory.reach) is not None:
                looping = self.source.memory.number < writer().older  # a later line may make it grow
                value = replace(value, reach=max(size, scalars.STORED) if looping else size)
            if self.source.table is not None and self.source.kind == "int":
                value = replace(value, low=int(self.source.table.min()), high=int(self.source.table.max()))
            elif self.source.natural and self.source.kind == "int":
                value, self.source.trusted = replace(value, low=0), True
        return cast(scalars.part(value, self.part) if self.part else value, self.kind)

    def put(self, index: Index, value: Number) -> None:
        if self.fixed:
            raise Refusal(
                f"it writes to {self.fixed}.", "Write to a `.copy()`, or to an array from np.empty."
            )
        if isinstance(self.source, Variable):
            place = self._place(index)
            writer().reads.append((self.source, place))
            if self.kind == "int":
                _note_size(self.source.memory, value := cast(value, "int"))
            self.source.takes(self.kind != "int" or span(value)[0] >= 0)
            scalars.assign(f"{place}.{self.part}" if self.part else place, self.kind, value, self.source)
        elif self.source.put:
            self.source.put([axis.of(index) for axis in self.axes], value)
        else:
            raise Refusal("it writes to the result of an expression.", "Give that a name first.")

    def transposed(self, order: Sequence[int]) -> "Array":
        order = [axis % self.ndim for axis in order]
        axes = tuple(a if a.axis is None else replace(a, axis=order.index(a.axis)) for a in self.axes)
        return replace(self, axes=axes, shape=tuple(self.shape[axis] for axis in order))


def _note_size(variable: Variable, value: Number) -> None:
    """A copy takes any integer that fits. What is written later may be written again and again, and so grow."""
    if variable.reach is not None and not variable.changed:
        variable.reach = scalars.reach(scalars.fitting(value))
    elif scalars.reach(scalars.storable(value, "int")) > (variable.reach or 0):
        variable.reach = None


def whole(source: Variable | Recipe, shape: Sequence[Number], kind: Kind) -> Array:
    return Array(source, tuple(Axis(0, n) for n in range(len(shape))), tuple(shape), kind)


def recipe(shape: Sequence[Number], kind: Kind, at: Callable[[Index], Number], cheap: bool = False) -> Any:
    return whole(Recipe(at, cheap), shape, kind) if shape else at([])


def loans_of(*originals: Any) -> tuple[Loan, ...]:
    """What a copy relies on, if in Python it may be one of these arrays, or a view of one."""
    arrays = [x for x in originals if isinstance(x, Array)]
    reachable = [
        x.source
        for x in arrays
        if isinstance(x.source, Variable) and (x.source.shared or x.source.home != "auto")
    ]
    inherited = [loan for x in arrays for loan in x.loans if not loan.sharing]
    return (*inherited, *(Loan(variable, writer().clock) for variable in reachable))


def borrowed(x: Any, *originals: Any) -> Any:
    """Whether numpy gives a view or a copy here, C agrees so long as neither side is written to."""
    if not isinstance(x, Array) or not (loans := loans_of(*originals)):
        return x
    return replace(x, loans=(*x.loans, *loans), fixed="an array that may be a view or a copy")


def writable(x: Array) -> Array:
    if isinstance(x.source, Recipe) or any(a.through and not a.through.fixed for a in x.axes):
        raise Refusal(
            f"it writes to {x.fixed or 'the result of an expression'}.", "Write to a named `.copy()`."
        )
    x.check()
    return x


def bounded(shape: Sequence[Number]) -> tuple[int, ...]:
    """The most that each size can be."""
    bounds = [span(size)[1] for size in shape]
    if not math.prod(max(1, bound) for bound in bounds) <= MOST_WORDS:
        fix = "Memory is set aside at export, so hold the size to a constant with min()."
        raise Refusal("the size of this array has no bound that a chip could hold.", fix)
    return tuple(max(1, int(bound)) for bound in bounds)


def empty(shape: Sequence[Number], kind: Kind, hint: str = "", **rest: Any) -> Array:
    variable = writer().variable(kind, bounded(shape), hint, **rest)
    return whole(variable, [held(size, "size") for size in shape], kind)


def as_array(value: Any, hint: str = "") -> Array:
    """Of an array, a constant, or nested sequences of either."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Scalar):
        return whole(Recipe(lambda _: value, True), (), value.kind)
    if isinstance(value, list | tuple) and any(map(_varies, value)):
        return stacked([as_array(each) for each in value])
    return _table(np.asarray(value), hint)


def _varies(value: Any) -> bool:
    return any(map(_varies, value)) if isinstance(value, list | tuple) else isinstance(value, Scalar | Array)


def _table(values: Any, hint: str) -> Array:
    """It leaves out each axis along which nothing changes, and needs no memory for evenly spaced integers."""
    kind, shape, w = kind_of(values), values.shape, writer()
    kept = [n for n in range(values.ndim) if values.size and (values != values.take([0], n)).any()]
    values = values[tuple(slice(None) if n in kept else 0 for n in range(values.ndim))] if values.size else 0
    source: Variable | Recipe
    if not kept:
        source = Recipe(lambda _: values, True)
    elif kind == "int" and len(kept) == 1 and not np.diff(values, 2).any():
        source = Recipe(partial(_spaced, values.tolist()), True)
    else:
        key = (kind, values.shape, values.tobytes())
        if key not in w.tables:
            w.note_novelty()
            name = w.unique(f"{w.node}_{hint or 'table'}")
            w.tables[key] = w.variable(
                kind, values.shape, name, named=True, home="table", constant=True, table=values.copy()
            )
        source = w.tables[key]
    return Array(source, tuple(Axis(0, n) for n in kept), shape, kind, fixed="a constant")


def _spaced(values: list[int], index: Index) -> Number:
    found = values[0] + (values[1] - values[0]) * index[0]
    if not isinstance(found, Scalar):
        return found
    return replace(found, low=max(found.low, min(values)), high=min(found.high, max(values)))


def stacked(parts: Sequence[Array]) -> Array:
    """Along a new first axis."""
    shape, parts = broadcast(parts)

    def at(index: Index) -> Number:
        if not isinstance(which := scalars.repeatable(index[0]), Scalar):
            return parts[which].at(index[1:])
        options = [(scalars.compare("eq", which, n), each.at(index[1:])) for n, each in enumerate(parts)]
        return reduce(
            lambda rest, option: scalars.choice(option[0], option[1], rest), options[-2::-1], options[-1][1]
        )

    return whole(Recipe(at), (len(parts), *shape), widest(*(each.kind for each in parts)))


@contextmanager
def everywhere(shape: Sequence[Number], hints: str = "ijklmn") -> Iterator[list[Number]]:
    """Nested loops over a shape."""
    with ExitStack() as loops:
        yield [
            loops.enter_context(scalars.counting(0, size, hint=hints[n % len(hints)]))
            for n, size in enumerate(shape)
        ]


def common_size(sizes: Sequence[Number]) -> Number:
    """Of sizes that numpy broadcasts: they are equal, or 1."""
    longer = [size for size in sizes if isinstance(size, Scalar) or size != 1] or [1]
    if len({size for size in longer if not isinstance(size, Scalar)}) > 1:
        raise Refusal("the sizes of these arrays do not match.")
    if sure := [size for size in longer if not _may_be_one(size)]:
        return min(sure, key=lambda size: (span(size)[1], isinstance(size, Scalar)))
    return reduce(
        lambda a, b: (
            a if scalars.alike(a, b) else held(scalars.choice(scalars.compare("eq", a, 1), b, a), "size")
        ),
        longer,
    )


def _may_be_one(size: Number) -> bool:
    return span(size)[0] <= 1 <= span(size)[1]


def stretched(x: Array, shape: Sequence[Number]) -> Array:
    """Broadcast to a shape. An axis whose length depends on sound is repeated whenever that turns out to be 1."""
    extra, inner = len(shape) - x.ndim, x
    wanted = [shape[n + extra] if n + extra >= 0 else 1 for n in range(x.ndim)]
    if any(
        scalars.compare("ne", size, 1) is True and scalars.compare("ne", size, full) is True
        for size, full in zip(x.shape, wanted, strict=True)
    ):
        raise Refusal("the sizes of these arrays do not match.")
    steps = {
        n: held(scalars.cast(scalars.compare("ne", size, 1), "int"), "step")
        for n, size in enumerate(x.shape)
        if isinstance(size, Scalar) and _may_be_one(size) and not scalars.alike(size, wanted[n])
    }
    if steps:
        sizes = [wanted[n] if n in steps else size for n, size in enumerate(x.shape)]
        x = recipe(
            sizes, x.kind, lambda index: inner.at([i * steps.get(n, 1) for n, i in enumerate(index)]), x.cheap
        )
    single = [n for n, size in enumerate(x.shape) if scalars.same(size, 1)]
    repeats = [size for n, size in enumerate(shape) if n < extra or n - extra in single]
    if not x.cheap and not all(scalars.same(size, 1) for size in repeats):
        x = copied(x)
    axes = tuple(
        a if a.axis is None else replace(a, axis=None if a.axis in single else a.axis + extra) for a in x.axes
    )
    return replace(x, axes=axes, shape=tuple(shape))


def broadcast(operands: Sequence[Any]) -> tuple[list[Number], list[Array]]:
    arrays = [as_array(held(x) if isinstance(x, Scalar) else x) for x in operands]
    rank = max(x.ndim for x in arrays)
    shape = [common_size([x.shape[n] for x in arrays if -n <= x.ndim]) for n in range(-rank, 0)]
    return shape, [stretched(x, shape) for x in arrays]


def kind_from(function: Callable[..., Number], *operands: Any) -> Kind:
    """Of what a function makes of these constants, and of elements of the others."""
    elements = [
        Scalar(f"x{n}", x.kind, plain=True, reach=0) if isinstance(x, Array | Scalar) else x
        for n, x in enumerate(operands)
    ]
    with writer().inside(Block()):
        return kind_of(function(*elements))


def each(function: Callable[..., Number], *operands: Any, cheap: bool = False) -> Any:
    """A function of numbers, on numbers or element by element."""
    if all(map(is_number, operands)):
        return function(*operands)
    shape, arrays = broadcast(operands)
    kind = kind_from(
        function, *(x if is_number(x) else array for x, array in zip(operands, arrays, strict=True))
    )
    cheap = cheap and all(x.cheap for x in arrays)
    return recipe(shape, kind, lambda index: function(*(x.at(index) for x in arrays)), cheap)


def operate(name: str, a: Any, b: Any) -> Any:
    return each(lambda x, y: scalars.arithmetic(name, x, y), a, b)


def store(target: Array, value: Any) -> None:
    """`target[...] = value`. If that would read elements that it has already changed, the value is copied first."""
    w, source = writer(), as_array(held(value) if isinstance(value, Scalar) else value)
    shape = target.shape
    if any(scalars.same(size, 0) for size in shape):
        return None
    changed = target.source.memory.changed if isinstance(target.source, Variable) else 0
    with w.inside(Block()) as loops:
        value = stretched(source, shape)
        first = len(w.reads)
        with everywhere(shape) as index:
            target.put(index, value.at(index))
    *reads, (variable, place) = w.reads[first:]
    repeats = isinstance(target.source, Recipe) or any(
        a.through and not a.through.distinct for a in target.axes
    )
    lines = "".join(each.text if isinstance(each, Line) else each.head for each in loops.walk())
    others = w.mentioned(lines.replace(place, "")) + [other for other, _ in reads if repeats]
    if any(other.memory is variable.memory for other in others):
        variable.memory.changed = changed
        return store(target, copied(source))
    w.add(loops)
    return None


def copied(x: Array, hint: str = "") -> Array:
    store(copy := empty(x.shape, x.kind, hint, reach=0), x)
    return copy
