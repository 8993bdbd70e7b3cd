"""The C for each function in `cost.functions`, by its name or else by the last word of that."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from . import fourier, reductions, scalars
from .arrays import (
    Array,
    as_array,
    borrowed,
    bounded,
    each,
    empty,
    everywhere,
    operate,
    recipe,
    store,
    writable,
)
from .code import Kind, Refusal, writer
from .elementwise import FUNCTIONS, conjugate, maximum, minimum
from .indexing import get, view
from .scalars import Number, Scalar, cast, is_number, kind_of, least, text, widest
from .sequences import BUILTINS, arange, listed, single

ALLOCATORS = {f"{name}{like}" for name in ("zeros", "ones", "full", "empty") for like in ("", "_like")}
ALLOCATORS |= {"eye", "tile", "copy", "array"}


def converted(x: Any, dtype: Any = None) -> Any:
    """A copy, which is made only if it gets a name."""
    x = x if is_number(x) else as_array(x)
    return each(partial(cast, kind=kind_of(x if dtype is None else dtype)), x, cheap=True)


def _asarray(x: Any, dtype: Any = None) -> Any:
    """Which of numpy's types and layouts an array has is not known here, and so neither is whether it is copied."""
    if not isinstance(x, Array) or x.listed or (dtype is not None and kind_of(dtype) != x.kind):
        return converted(x, dtype)
    return borrowed(x, x)


def part(name: str, x: Any) -> Any:
    """`real` or `imag`."""
    if isinstance(x, Array) and x.kind == "complex" and x.cheap:
        return replace(x, kind="float", part=name[:2])
    if name == "real" and kind_of(x) != "complex":
        return x
    return each(partial(scalars.part, which=name[:2]), x)


def _conjugate(x: Any) -> Any:
    """The method gives a real array itself."""
    return each(conjugate, x, cheap=True) if kind_of(x) == "complex" else x


def _shape(shape: Any) -> list[Number]:
    return [shape] if is_number(shape) else list(shape)


def _full(shape: Any, fill_value: Number, dtype: Any = None) -> Any:
    value = scalars.held(cast(single(fill_value), kind_of(fill_value if dtype is None else dtype)))
    bounded(shape := _shape(shape))
    return recipe([scalars.held(size, "size") for size in shape], kind_of(value), lambda _: value, True)


def _empty(shape: Any, dtype: Any = None) -> Array:
    return empty(_shape(shape), kind_of(dtype or float))


def _full_like(x: Array, fill_value: Number, dtype: Any = None) -> Any:
    return _full(x.shape, fill_value, dtype or _dtype(x))


def _dtype(x: Any) -> Any:
    return np.dtype({"bool": bool, "int": np.intp, "float": np.float32, "complex": np.complex64}[kind_of(x)])


def _concatenate(parts: Sequence[Any], axis: int = 0, dtype: Any = None) -> Array:
    arrays = [as_array(part) for part in parts]
    shape, axis = list(arrays[0].shape), axis % arrays[0].ndim
    edges = [scalars.held(edge) for edge in accumulate((x.shape[axis] for x in arrays), initial=0)]
    shape[axis] = edges[-1]
    joined = empty(shape, kind_of(dtype) if dtype else widest(*(x.kind for x in arrays)))
    for x, first in zip(arrays, edges, strict=False):
        rest = view(joined, (*[slice(None)] * axis, slice(first, None)))
        store(replace(rest, shape=(*rest.shape[:axis], x.shape[axis], *rest.shape[axis + 1 :])), x)
    return joined


def _at_least(rank: int, parts: Sequence[Any]) -> list[Array]:
    return [view(x, (None,) * max(0, rank - x.ndim)) for x in map(as_array, parts)]


def _stack(parts: Sequence[Any], axis: int = 0, dtype: Any = None) -> Array:
    return _concatenate(
        [view(x, (*[slice(None)] * (axis % (x.ndim + 1)), None)) for x in map(as_array, parts)], axis, dtype
    )


def _transpose(x: Array, *order: Any) -> Array:
    if not order or order[0] is None:
        return x.transposed(range(x.ndim)[::-1])
    return x.transposed(_shape(order[0]) if len(order) == 1 else order)


def _swapaxes(x: Array, first: int, second: int) -> Array:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return x.transposed(order)


def _take(x: Array, indices: Any, axis: int | None = None) -> Any:
    if kind_of(indices if is_number(indices) else as_array(indices)) != "int":
        raise Refusal("`take` is translated only for integer indices.")
    x = reductions.flattened(x) if axis is None else x
    found = get(x, (*[slice(None)] * ((axis or 0) % x.ndim), indices))
    return converted(found) if is_number(indices) else found


def _reshape(x: Array, *shape: Any) -> Any:
    return borrowed(reductions.reshaped(x, *shape), x)


def _tile(x: Any, reps: Any) -> Any:
    [x] = _at_least(len(times := _shape(reps)), [x])
    shape = [size * n for size, n in zip(x.shape, [1] * (x.ndim - len(times)) + times, strict=True)]
    return recipe(
        shape, x.kind, lambda i: x.at([scalars.binary("mod", *pair) for pair in zip(i, x.shape, strict=True)])
    )


def _diff(x: Array, axis: int = -1) -> Any:
    before = [slice(None)] * (axis % x.ndim)
    return operate("sub", view(x, (*before, slice(1, None))), view(x, (*before, slice(-1))))


def _clip(x: Any, min: Any = None, max: Any = None) -> Any:
    x = converted(x) if min is None else each(maximum, x, min)
    return x if max is None else each(minimum, x, max)


def _transform(inverse: bool, x: Any, n: int | None = None, norm: str | None = None, out: Any = None) -> Any:
    """Line by line, through a copy that the runtime may spend."""
    w, x = writer(), as_array(x)
    size = int(n or (2 * (x.shape[-1] - 1) if inverse else x.shape[-1]))
    lengths = (size // 2 + 1, size) if inverse else (size, size // 2 + 1)
    scale = {
        None: 1,
        "backward": 1,
        "forward": size if inverse else 1 / size,
        "ortho": size ** (0.5 if inverse else -0.5),
    }[norm]
    kind: Kind = "float" if inverse else "complex"
    out = empty([*x.shape[:-1], lengths[1]], kind) if out is None else writable(out)
    fourier.stages(size)  # so that a refusal names this line
    w.transforms.add(size)
    with everywhere(x.shape[:-1]) as index:
        spent = empty(lengths[:1], "complex" if inverse else "float", "spent")
        given = least(lengths[0], x.shape[-1])
        store(view(spent, slice(given)), operate("mul", view(x, (*index, slice(given))), scale))
        store(view(spent, slice(given, None)), 0)
        line = view(out, tuple(index))
        *outer, last = line.axes
        if (
            line.fixed
            or line.source.kind != kind  # type: ignore[union-attr]
            or last.axis is None
            or last.step != 1
            or last.through
            or not scalars.same(last.start, 0)
        ):
            raise Refusal("an FFT is written into an array whose last axis is not adjacent in memory.")
        into = f"{line.source}{''.join(f'[{text(axis.of([]))}]' for axis in outer)}"
        name = "fb_irfft" if inverse else "fb_rfft"
        w.emit(f"{name}(&fft_{size}, {spent.source}, {into});", line.source, spent.source)  # type: ignore[arg-type]
    return out


def _complex(real: Number, imaginary: Number = None) -> Number:
    if imaginary is None:
        return cast(real, "complex")
    if "complex" in (kind_of(real), kind_of(imaginary)):
        return real + 1j * imaginary
    return scalars.function("c_make", "complex", cast(real, "float"), cast(imaginary, "float"))


CALLS: dict[str, Callable[..., Any]] = {
    **{name: partial(each, function) for name, function in FUNCTIONS.items()},
    **reductions.REDUCTIONS,
    **BUILTINS,
    "complex": _complex,
    "np.conjugate": partial(each, conjugate, cheap=True),
    **dict.fromkeys(("conj", "conjugate"), _conjugate),
    **{name: partial(part, name) for name in ("real", "imag")},
    "asarray": lambda x, dtype=None: (
        x if isinstance(x, Array) and not x.listed and dtype is None else _asarray(x, dtype)
    ),
    "ascontiguousarray": _asarray,
    **dict.fromkeys(("copy", "array"), converted),
    "astype": lambda x, dtype, copy=True: converted(x, dtype) if copy else _asarray(x, dtype),
    **{
        name: partial(converted, dtype=name)
        for name in ("int32", "int64", "float32", "float64", "complex64", "complex128")
    },
    "int": lambda x: cast(single(x), "int"),
    "float": lambda x: cast(single(x), "float"),
    "item": single,
    "tolist": listed,
    "clip": _clip,
    "empty": _empty,
    "full": _full,
    "zeros": lambda shape, dtype=None: _full(shape, 0.0, dtype),
    "ones": lambda shape, dtype=None: _full(shape, 1.0, dtype),
    "empty_like": lambda x, dtype=None: _empty(x.shape, dtype or _dtype(x)),
    "zeros_like": lambda x, dtype=None: _full_like(x, 0, dtype),
    "ones_like": lambda x, dtype=None: _full_like(x, 1, dtype),
    "full_like": _full_like,
    "eye": reductions.identity,
    "arange": arange,
    "fill": lambda x, value: store(writable(x), value),
    "concatenate": _concatenate,
    "append": lambda *parts: _concatenate([reductions.flattened(x) for x in parts]),
    "vstack": lambda parts, dtype=None: _concatenate(_at_least(2, parts), 0, dtype),
    "hstack": lambda parts, dtype=None: _concatenate(
        found := _at_least(1, parts), min(1, found[0].ndim - 1), dtype
    ),
    "stack": _stack,
    "transpose": _transpose,
    "swapaxes": _swapaxes,
    "reshape": _reshape,
    "ravel": lambda x: _reshape(x, -1),
    "flatten": lambda x: converted(reductions.flattened(x)),
    "diagonal": lambda x, **axes: borrowed(reductions.diagonal(x, **axes), x),
    "take": _take,
    "diff": _diff,
    "tile": _tile,
    "rfft": partial(_transform, False),
    "irfft": partial(_transform, True),
}


def fact(x: Array | Scalar, name: str) -> Any:
    """An attribute that is not a method."""
    if name in ("real", "imag"):
        return part(name, x)
    array = as_array(x)
    facts = {
        "shape": array.shape,
        "ndim": array.ndim,
        "size": math.prod(array.shape),
        "dtype": np.dtype(_dtype(x), metadata={"stands_in": True}),
    }
    if name in facts:
        return facts[name]
    if name in ("T", "mT") and isinstance(x, Array):
        return _transpose(array) if name == "T" else _swapaxes(array, -1, -2)
    raise Refusal(f"`.{name}` of an array has no translation.", "Write that step with loops, in a kernel.")
