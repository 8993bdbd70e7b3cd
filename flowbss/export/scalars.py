"""Numbers that depend on sound, as C expressions. All other numbers stay Python's own, and fold away.

A number knows its range. That bounds every array, settles many comparisons before the chip has to, and shows
whether an integer can overflow.
"""

import math
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .code import KINDS, Block, Kind, Refusal, Variable, writer

ATOM, UNARY, PRODUCT, SUM, ORDER, LOGIC, CHOICE = range(7)  # how loosely an expression binds
TINIEST = 1e-30  # smaller floors would be zero in floats. This one's inverse still leaves room to multiply
BRIEF = 20  # letters: an end of a loop that is no longer needs no variable of its own
LARGEST = 2**31 - 1  # of C's integers
STORED = 2**24  # the most that an integer in memory is taken to be, which is checked where it is written
STEP = 2**14  # but a count may grow by this much at a time: a long frame's samples
DTYPES = {"bool": "b1", "int": "i4 i8", "float": "f4 f8", "complex": "c8 c16"}  # numpy's, for each kind
SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "/", "mod": "%"}
ORDERS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
BITS = {"and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}


@dataclass(frozen=True, eq=False)
class Scalar:
    text: str
    kind: Kind
    low: float = -math.inf
    high: float = math.inf
    binds: int = ATOM
    stable: bool = True  # it reads nothing that may yet change
    plain: bool = False  # a variable or an element, which costs nothing to repeat
    variable: Variable | None = None
    step: tuple[str, str, str] | None = None  # its two sides and their sign, for writing `+=`
    reach: float = STORED  # the most that an integer without a range can be in size
    origin: Any = None  # of a held number: its expression, and when the variables in that had last changed
    axisless: bool = False  # in Python it may be a 0-d array, which `+=` changes under all its names

    def __bool__(self) -> NoReturn:
        raise Refusal(
            "a number that depends on the sound is needed here at export.", "Work it out in a kernel."
        )

    __index__ = __float__ = __bool__

    def __add__(self, other: Any) -> Any:
        return binary("add", self, other)

    def __radd__(self, other: Any) -> Any:
        return binary("add", other, self)

    def __sub__(self, other: Any) -> Any:
        return binary("sub", self, other)

    def __rsub__(self, other: Any) -> Any:
        return binary("sub", other, self)

    def __mul__(self, other: Any) -> Any:
        return binary("mul", self, other)

    def __rmul__(self, other: Any) -> Any:
        return binary("mul", other, self)

    def __truediv__(self, other: Any) -> Any:
        return binary("truediv", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return binary("truediv", other, self)

    def __floordiv__(self, other: Any) -> Any:
        return binary("floordiv", self, other)


Number: TypeAlias = Any  # a Scalar, or a constant


def is_number(value: Any) -> bool:
    return isinstance(value, Scalar | int | float | complex | np.number | np.bool_)


def kind_of(value: Any) -> Kind:
    """Of a number, an array or a dtype."""
    if getattr(value, "kind", None) in KINDS:
        return value.kind  # type: ignore[no-any-return]
    dtype = np.dtype(value) if isinstance(value, type | str | np.dtype) else np.asarray(value).dtype
    if kind := _kind_of_type(dtype):
        return kind
    if dtype.kind in "iufc":
        raise Refusal(f"C would not wrap or round as {dtype.name} does.", "Use int, float32 or complex64.")
    raise Refusal(f"a {type(value).__name__} is not a number or an array of numbers that C can hold.")


@cache
def _kind_of_type(dtype: np.dtype[Any]) -> Kind | None:
    return next((kind for kind in KINDS if dtype.str[1:] in DTYPES[kind].split()), None)


def widest(*kinds: Kind) -> Kind:
    return max(kinds, key=KINDS.index)


def span(x: Number) -> tuple[float, float]:
    if kind_of(x) in ("float", "complex"):
        return -math.inf, math.inf
    return ((0, 1) if x.kind == "bool" else (x.low, x.high)) if isinstance(x, Scalar) else (int(x), int(x))


def ends(x: Number) -> tuple[float, float]:
    """As `span`, but of a float too, unless that is NaN."""
    if kind_of(x) != "float":
        return span(x)
    if isinstance(x, Scalar):
        return x.low, x.high
    return (float(x), float(x)) if math.isfinite(x) else (-math.inf, math.inf)


def reach(x: Number) -> float:
    """The most that an integer can be in size."""
    size = max(map(abs, span(x)))
    return size if math.isfinite(size) or not isinstance(x, Scalar) else x.reach


def fitting(x: Number, limit: float = LARGEST) -> Number:
    """Python's integers have 64 bits or more, so one that may need more than C's 32 is refused."""
    if isinstance(x, Scalar) and x.kind == "int" and reach(x) > limit and writer().checking:
        if math.isinf(reach(x)):
            message = "an integer is made from a float of any size, and may be too large for C's 32 bits."
            raise Refusal(message, "Hold the float to a range as you convert it: int(np.clip(x, -100, 100)).")
        raise Refusal(
            "an integer may grow too large for C's 32 bits.",
            "Work in floats, or hold it to a range with min and max, np.clip or %.",
        )
    return x


def storable(x: Number, kind: Kind) -> Number:
    if kind != "int":
        return x
    x = cast(x, kind)
    fitting(x if isinstance(x, Scalar) else Scalar("", kind, x, x), STORED + STEP)
    return x


def same(a: Number, b: Number) -> bool:
    return text(a) == text(b)


def alike(a: Number, b: Number) -> bool:
    """Surely equal, if only because they were worked out in the same way."""
    origin = getattr(a, "origin", None)
    return same(a, b) or (origin is not None and origin == getattr(b, "origin", None))


def text(x: Number, within: int = CHOICE) -> str:
    """In brackets if it binds more loosely than `within`."""
    if isinstance(x, Scalar):
        return x.text if x.binds <= within else f"({x.text})"
    kind = kind_of(x)
    if kind == "complex":
        return f"c_make({text(float(x.real))}, {text(float(x.imag))})"
    if kind != "float" and abs(int(x)) >= 2**31:
        raise Refusal(f"{x} does not fit an int of 32 bits.")
    if kind != "float":
        written = str(int(x))
    elif abs(x) <= float(np.finfo(np.float32).max):
        written = f"{np.float32(math.copysign(max(abs(x), TINIEST), x) if x else 0)!s}f"
    elif math.isfinite(x):
        raise Refusal(f"{x} does not fit a float of 32 bits.", "Use a smaller number, or np.inf.")
    elif math.isnan(x):
        written = "(FB_INFINITY - FB_INFINITY)"
    else:
        written = "-FB_INFINITY" if x < 0 else "FB_INFINITY"
    return f"({written})" if written[0] == "-" and within < PRODUCT else written


def made(source: str, kind: Kind, *parts: Number, binds: int = ATOM, **rest: Any) -> Number:
    if kind == "int" and rest.get("low", 0) == rest.get("high", 1):
        return int(rest["low"])
    stable = all(part.stable for part in parts if isinstance(part, Scalar))
    return Scalar(source, kind, binds=binds, stable=stable, **rest)


def function(name: str, kind: Kind, *arguments: Number, **rest: Any) -> Number:
    return made(f"{name}({', '.join(map(text, arguments))})", kind, *arguments, **rest)


def of_variable(variable: Variable, **rest: Any) -> Scalar:
    return Scalar(str(variable), variable.kind, plain=True, variable=variable, **rest)


def assign(place: str, kind: Kind, value: Number, variable: Variable) -> None:
    value = cast(value, kind)
    if isinstance(value, Scalar) and value.step and value.step[0] == place and value.binds < ORDER:
        writer().emit(f"{place} {value.step[1]}= {value.step[2]};", variable)
    elif text(value) != place:
        writer().emit(f"{place} = {text(value)};", variable)


def held(x: Number, hint: str = "") -> Number:
    """The value as it is now, worked out once."""
    if not isinstance(x, Scalar) or (x.stable and x.plain):
        return x
    w = writer()
    origin = (x.text, w.depth, [each.memory.changed for each in w.mentioned(x.text)])
    variable = w.variable(x.kind, hint=hint)
    assign(str(variable), x.kind, x, variable)
    return of_variable(variable, low=x.low, high=x.high, reach=x.reach, origin=origin, axisless=x.axisless)


def as_axisless(x: Any) -> Any:
    return replace(x, axisless=True) if isinstance(x, Scalar) else x


def repeatable(x: Number) -> Number:
    return x if isinstance(x, Scalar) and x.plain else held(x)


def cast(x: Number, kind: Kind) -> Number:
    if not isinstance(x, Scalar):
        return {"bool": bool, "int": int, "float": lambda x: float(x.real), "complex": complex}[kind](x)  # type: ignore[operator]
    if x.kind == kind:
        return x
    if kind == "bool":
        return compare("ne", x, 0)
    if kind == "complex":
        return function("c_make", kind, cast(x, "float"), 0.0)
    if x.kind == "complex":
        return cast(part(x, "re"), kind)
    if kind == "float":
        low, high = span(fitting(x))
        return made(f"(float){text(x, UNARY)}", kind, x, binds=UNARY, low=low, high=high)
    if x.kind == "bool":
        return replace(x, kind=kind, low=0, high=1)
    low, high = min(np.floor(x.low), 0), max(np.ceil(x.high), 0)  # NaN gives 0
    return function("fb_int", kind, x, low=float(low), high=float(high), reach=math.inf)


def part(x: Number, which: str) -> Number:
    """`re` or `im`."""
    if not isinstance(x, Scalar):
        return x.real if which == "re" else x.imag
    if x.kind != "complex":
        return x if which == "re" else 0.0
    return made(f"{text(x, ATOM)}.{which}", "float", x, plain=x.plain)


def negative(x: Number) -> Number:
    if not isinstance(x, Scalar):
        return -x
    if x.kind == "complex":
        return function("c_neg", x.kind, x)
    (low, high), kind = ends(x), widest(x.kind, "int")
    return made(f"-{text(x, ATOM)}", kind, x, binds=UNARY, low=-high, high=-low, reach=x.reach)


def negation(x: Number) -> Number:
    x = cast(x, "bool")
    if isinstance(x, Scalar) and x.step and x.step[1] in ("==", "!="):
        step = x.step[0], "==" if x.step[1] == "!=" else "!=", x.step[2]
        return replace(x, text=" ".join(step), step=step)
    return made(f"!{text(x, ATOM)}", "bool", x, binds=UNARY) if isinstance(x, Scalar) else not x


def logic(both: bool, a: Number, b: Number) -> Number:
    """`and` if `both`, else `or`."""
    a, b = cast(a, "bool"), cast(b, "bool")
    for known, other in ((a, b), (b, a)):
        if not isinstance(known, Scalar):
            return other if known == both else known
    joined = f"{text(a, ORDER)} {'&&' if both else '||'} {text(b, ORDER)}"
    return a if same(a, b) else made(joined, "bool", a, b, binds=LOGIC)


def compare(name: str, a: Number, b: Number) -> Number:
    kind, test = widest(kind_of(a), kind_of(b), "int"), getattr(operator, name)
    if not (isinstance(a, Scalar) or isinstance(b, Scalar)):
        return bool(test(a, b))
    if kind == "complex":
        if name not in ("eq", "ne"):
            raise Refusal("complex numbers have no order.", "Compare their `abs` or their `.real`.")
        a, b = repeatable(a), repeatable(b)
        return logic(name == "eq", *(compare(name, part(a, p), part(b, p)) for p in ("re", "im")))
    if kind == "int":
        fitting(min(a, b, key=reach))  # one that has saturated still compares rightly with one that has not
        (a_low, a_high), (b_low, b_high) = span(a), span(b)
        gaps = (0, 0) if same(a, b) else (a_low - b_high, a_high - b_low)
        if len(answers := {test(gap, 0) for gap in (*gaps, min(max(0, gaps[0]), gaps[1]))}) == 1:
            return bool(answers.pop())
    a, b = cast(a, kind), cast(b, kind)
    left, right = (text(x, ATOM if text(x)[0] == "!" else SUM) for x in (a, b))
    return made(f"{left} {ORDERS[name]} {right}", "bool", a, b, binds=ORDER, step=(left, ORDERS[name], right))


def choice(condition: Number, a: Number, b: Number) -> Number:
    kind = widest(kind_of(a), kind_of(b))
    a, b = cast(a, kind), cast(b, kind)
    if not isinstance(condition := cast(condition, "bool"), Scalar):
        return a if condition else b
    written = f"{text(condition, LOGIC)} ? {text(a, LOGIC)} : {text(b, LOGIC)}"
    return a if same(a, b) else made(written, kind, condition, a, b, binds=CHOICE, **covering(a, b))


def covering(*numbers: Number) -> dict[str, Any]:
    """The range of a number that may be any of these."""
    found = [end for x in numbers for end in ends(x)]
    return {
        "low": min(found),
        "high": max(found),
        "reach": max(map(reach, numbers)),
        "axisless": any(getattr(x, "axisless", False) for x in numbers),
    }


def least(a: Number, b: Number) -> Number:
    return extreme(min, a, b)


def most(a: Number, b: Number) -> Number:
    return extreme(max, a, b)


def extreme(pick: Any, a: Number, b: Number, contagious: bool = False) -> Number:
    """Python's `min` or `max`, which give `a` if either is NaN. numpy's are `contagious`, and give the NaN."""
    if not (isinstance(a, Scalar) or isinstance(b, Scalar)):
        return b if contagious and math.isnan(b) else pick(a, b)
    low, high = map(pick, ends(a), ends(b))
    if (kind := widest(kind_of(a), kind_of(b))) == "float":
        if contagious and not isinstance(a, Scalar):
            a, b = b, a
        name = f"fb_{pick.__name__}"
        if contagious and (isinstance(b, Scalar) or math.isnan(b)):
            name += "imum"  # fb_minimum and fb_maximum are numpy's
        return function(name, kind, cast(a, kind), cast(b, kind), low=low, high=high)
    for first, second in ((a, b), (b, a)):
        if compare("le" if pick is min else "ge", first, second) is True:
            return first
    smaller, size = sorted(map(reach, (a, b)))
    if smaller < STORED and size < math.inf:  # a count is held on the side to which it grows
        size = smaller if pick is min and size <= STORED + STEP else min(size, STORED)
    return function(f"fb_i{pick.__name__}", kind, a, b, low=low, high=high, reach=size)


def arithmetic(name: str, a: Number, b: Number) -> Number:
    """An operator in a node's own code. Unlike the arithmetic of indices, it may overflow or meet Booleans."""
    if kind_of(a) == kind_of(b) == "bool" and name not in (*ORDERS, "and_", "or_", "xor", "truediv"):
        if name != "mul":
            message = "arithmetic on two Booleans means one thing to numpy and another to Python."
            raise Refusal(message, "Use | or ^, or make one an integer first.")
        name = "and_"
    if name in ORDERS:
        return binary(name, a, b)
    if name in ("mul", "truediv") and any(not isinstance(x, Scalar) and 0 < abs(x) < TINIEST for x in (a, b)):
        raise Refusal(
            f"a factor is below {TINIEST}, the least constant that C is given.", "Scale the values."
        )
    a, b = fitting(a), fitting(b)
    if name in ("floordiv", "mod") and widest(kind_of(a), kind_of(b)) == "int" and span(b)[0] == 0:
        low, high = range_of(name, a, b)  # a divisor of 0 would stop C, where numpy gives 0
        return function(
            f"fb_{name}", "int", a, b, low=min(low, 0), high=max(high, 0), reach=max(reach(a), reach(b))
        )
    return fitting(binary(name, a, b))


def binary(name: str, a: Number, b: Number) -> Number:
    if not (isinstance(a, Scalar) or isinstance(b, Scalar)):
        return getattr(operator, name)(a, b)
    if name in ORDERS:
        return compare(name, a, b)
    kind = widest(kind_of(a), kind_of(b))
    if name in BITS:
        if kind == "bool":
            return compare("ne", a, b) if name == "xor" else logic(name == "and_", a, b)
        return _bits(name, a, b)
    if name == "pow":
        return _power(a, b)
    if kind == "complex":
        return _complex(name, a, b)
    kind = widest(kind, "float" if name == "truediv" else "int")
    a, b = cast(a, kind), cast(b, kind)
    for x, other, either in ((b, a, False), (a, b, True)):
        neutral = {"add": 0, "mul": 1} | ({} if either else {"sub": 0, "truediv": 1})
        if not isinstance(x, Scalar) and x == neutral.get(name):
            return other
    if name == "mod" and kind == "int" and span(a)[0] >= 0 and compare("lt", a, b) is True:
        return a
    if kind == "float" and name == "floordiv":
        a, b = repeatable(a), repeatable(b)
        return function("fb_round", kind, (a - binary("mod", a, b)) / b)
    if kind == "float" and name == "mod":
        return function("fb_fmod", kind, a, b, **covering(0.0, b))
    if name in ("add", "sub") and not isinstance(b, Scalar) and b < 0:
        name, b = "sub" if name == "add" else "add", -b
    low, high = range_of(name, a, b)
    first, second = reach(a), reach(b)
    sizes = {"mul": first * second if first and second else 0, "floordiv": first, "mod": second}
    size = sizes.get(name, first + second)
    if name in ("floordiv", "mod") and min(span(a)[0], span(b)[0]) < 0:  # C rounds toward zero
        return function(f"fb_{name}", kind, a, b, low=low, high=high, reach=size)
    binds = SUM if name in ("add", "sub") else PRODUCT
    step = text(a, binds), SIGNS[name], text(b)
    written = f"{step[0]} {step[1]} {text(b, binds - 1)}"
    return made(written, kind, a, b, binds=binds, low=low, high=high, step=step, reach=size)


def _bits(name: str, a: Number, b: Number) -> Number:
    if name in ("lshift", "rshift") and not 0 <= span(b)[0] <= span(b)[1] < LARGEST.bit_length():
        raise Refusal("an integer may be shifted by more bits than C allows.", "Shift it by 0 to 30.")
    if name == "lshift":  # C does not define the shift of a negative number
        return binary(
            "mul", a, made(f"(1 << {text(b, UNARY)})", "int", b, low=2 ** span(b)[0], high=2 ** span(b)[1])
        )
    masks = [span(x)[1] for x in (a, b) if name == "and_" and span(x)[0] >= 0]
    known: dict[str, Any] = {"low": 0, "high": min(masks)} if masks else {}
    size = reach(a) if name == "rshift" else 2 ** math.ceil(math.log2(max(reach(a), reach(b), 1)))
    return made(f"({text(a, UNARY)} {BITS[name]} {text(b, UNARY)})", "int", a, b, reach=size, **known)


def range_of(name: str, a: Number, b: Number) -> tuple[float, float]:
    if name == "truediv":
        return (-math.inf, math.inf) if isinstance(b, Scalar) or not b else range_of("mul", a, 1 / b)
    (a_low, a_high), (b_low, b_high) = ends(a), ends(b)
    if name == "add":
        return a_low + b_low, a_high + b_high
    if name == "sub":
        return (0, 0) if same(a, b) else (a_low - b_high, a_high - b_low)
    if name == "mul":
        found = [x * y if x and y else 0 for x in (a_low, a_high) for y in (b_low, b_high)]
    elif b_low < 0:
        found = [-math.inf, math.inf]
    elif name == "mod":
        found = [0, min(b_high - 1, a_high if a_low >= 0 else math.inf)]
    else:  # Python would have stopped at a divisor of zero
        divisors = max(1, b_low), min(max(1, b_high), 2**31)
        found = [x // y if math.isfinite(x) else x for x in (a_low, a_high) for y in divisors]
    return min(found), max(found)


def _power(a: Number, b: Number) -> Number:
    if not isinstance(b, Scalar) and b in (2, 3, 4):
        return math.prod([repeatable(cast(a, widest(kind_of(a), kind_of(b))))] * int(b))
    if widest(kind_of(a), kind_of(b)) == "int":
        raise Refusal("an integer is raised to a power other than 2, 3 or 4.", "Make one of them a float.")
    if widest(kind_of(a), kind_of(b)) == "complex":
        raise Refusal("a complex number is raised to a power other than 2, 3 or 4.")
    if not isinstance(b, Scalar) and b == 0.5:
        return function("fb_sqrt", "float", cast(a, "float"))
    return function("fb_pow", "float", cast(a, "float"), cast(b, "float"))


def _complex(name: str, a: Number, b: Number) -> Number:
    if name == "mul" and kind_of(a) != "complex":
        a, b = b, a
    if name == "mul" and not isinstance(b, Scalar) and b == 1:
        return a
    if name in ("mul", "truediv") and kind_of(b) != "complex":
        return function("c_scale", "complex", a, cast(b if name == "mul" else 1 / b, "float"))
    if name not in ("add", "sub", "mul", "truediv"):
        raise Refusal(f"complex numbers have no {name}.")
    return function(f"c_{name.removeprefix('true')}", "complex", cast(a, "complex"), cast(b, "complex"))


@contextmanager
def counting(
    start: Number, stop: Number, step: int = 1, hint: str = "i", once: bool = True
) -> Iterator[Number]:
    """A `for` loop. If it runs just `once`, no loop is written."""
    w, brief = writer(), isinstance(stop, Scalar) and stop.stable and len(stop.text) < BRIEF
    stop = stop if brief else held(stop, "stop")
    known = not isinstance(start, Scalar) and not isinstance(stop, Scalar)
    if once and known and len(range(start, stop, step)) == 1:
        yield int(start)
        return
    i = w.variable("int", hint=hint, named=True, home="counter")
    advance = {1: f"{i}++", -1: f"{i}--"}.get(step, f"{i} += {step}")
    head = f"for (int {i} = {text(start)}; {i} {'<' if step > 0 else '>'} {text(stop, SUM)}; {advance})"
    low, high = (span(start)[0], span(stop)[1] - 1) if step > 0 else (span(stop)[0] + 1, span(start)[1])
    with w.inside(w.add(Block(head, loops=True)), deeper=True):
        yield of_variable(i, low=low, high=max(low, high), reach=max(reach(start), reach(stop)))
