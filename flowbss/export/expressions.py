"""Evaluating Python's expressions: at export where they can be, and otherwise into C."""

import ast
import builtins
import inspect
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from ..cost.functions import EXPORTED
from . import indexing, library, scalars, sequences, subset
from .arrays import Array, as_array, borrowed, each, operate
from .code import Block, Refusal, Variable, writer
from .reductions import matmul
from .scalars import Number, Scalar, is_number
from .sequences import truth
from .values import Maybe, Note, Symbolic, certain, joined, leaves, outside, settled, varies, without_notes

OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"}
OPERATORS |= {ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_"}
OPERATORS |= {ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"}
COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}


@dataclass(frozen=True, eq=False)
class Closure(Symbolic):
    """A function defined in code that is being translated."""

    definition: ast.FunctionDef | ast.Lambda
    scope: "Expressions"
    defaults: tuple[Any, ...]


class Deferred(Symbolic):
    """What a name holds after a branch or in a loop. It is worked out only if the name is read."""

    def __init__(self, resolve: Callable[[], Any]) -> None:
        self.resolve = resolve

    @cached_property
    def value(self) -> Any:
        return resolved(self.resolve())


def resolved(value: Any) -> Any:
    return value.value if isinstance(value, Deferred) else value


def combine(name: str, a: Any, b: Any) -> Any:
    a, b = certain(a), certain(b)
    if not (isinstance(a, Scalar | Array) or isinstance(b, Scalar | Array)):
        numeric = any(isinstance(x, np.ndarray) for x in (a, b)) and varies((a, b))
        if not numeric:
            if name in scalars.ORDERS and varies((a, b)):
                raise Refusal("objects are compared whose parts depend on the sound.", "Compare the parts.")
            return getattr(operator, name)(a, b)
    if name == "mul" and isinstance(a, tuple | list) and isinstance(b, Scalar):
        if all(isinstance(item, str) for item in a):
            return type(a)()  # notes
        [item] = a
        return sequences.listed(library.CALLS["full"](scalars.most(b, 0), item))
    if any(map(_is_list, (a, b))) and not any(
        isinstance(x, np.ndarray | Array) and not _is_list(x) for x in (a, b)
    ):
        if name != "add" or not all(map(_is_list, (a, b))):
            raise Refusal("a list is used as if it were an array.", "Make it one with np.array.")
        return sequences.listed(library.CALLS["concatenate"]([a, b]))
    return matmul(a, b) if name == "matmul" else operate(name, a, b)


def _is_list(x: Any) -> bool:
    return isinstance(x, tuple | list) or (isinstance(x, Array) and x.listed)


def choose(condition: Number, first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    if not isinstance(condition, Scalar):
        return first() if condition else second()
    w, branch, paths = writer(), Block(f"if ({condition.text})", otherwise=Block()), []
    for block, make in ((branch, first), (branch.otherwise, second)):
        with w.inside(block or branch, deeper=True) as path:
            paths.append((path, make()))
    if all(is_number(value) and not block.body for block, value in paths):
        return scalars.choice(condition, paths[0][1], paths[1][1])
    w.add(branch)
    return joined(paths, "chosen")


class Expressions:
    """The names of one call, and the value of each kind of expression among them."""

    def __init__(self, names: dict[str, Any], outer: "Expressions | dict[str, Any]") -> None:
        self.names, self.outer = names, outer
        self.depth = -1  # the writer's, at the start of the statement

    def bind(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def look_up(self, name: str) -> Any:
        if name in self.names:
            return resolved(self.names[name])
        if isinstance(self.outer, Expressions):
            return self.outer.look_up(name)
        if name not in self.outer and not hasattr(builtins, name):
            raise Refusal(f"`{name}` may have no value here.", "Give it one before the loop or the branch.")
        return outside(self.outer[name]) if name in self.outer else getattr(builtins, name)

    def value(self, node: ast.expr) -> Any:
        if not (method := getattr(self, f"_{type(node).__name__.lower()}", None)):
            raise Refusal(f"`{ast.unparse(node)}` has no translation.")
        return method(node)

    def values(self, nodes: list[ast.expr]) -> list[Any]:
        """In order. One that reads memory is settled before a later one can call what might change it."""
        found: list[Any] = []
        for node in nodes:
            if found and self.may_write(node):
                found = [secured(x) for x in found]
            found += (
                sequences.items(self.value(node.value))
                if isinstance(node, ast.Starred)
                else [self.value(node)]
            )
        return found

    def may_write(self, node: ast.expr) -> bool:
        """Whether it assigns, or calls anything but a library function that only reads."""
        return any(isinstance(part, ast.NamedExpr) or not self._only_reads(part) for part in _actions(node))

    def _only_reads(self, call: ast.Call) -> bool:
        name = ast.unparse(call.func)
        if name == "map" or name.endswith(".fill") or any(keyword.arg == "out" for keyword in call.keywords):
            return False
        if isinstance(call.func, ast.Name):
            return hasattr(builtins, name) and not self._binds(name)
        return name.startswith(("np.", "math.")) or f".{getattr(call.func, 'attr', '')}" in EXPORTED

    def _binds(self, name: str) -> bool:
        return name in self.names or (
            self.outer._binds(name) if isinstance(self.outer, Expressions) else name in self.outer
        )

    def test(self, node: ast.expr) -> Number:
        """The truth of an expression, where its value does not matter."""
        if not isinstance(node, ast.BoolOp):
            return truth(self.value(node))
        both, first = isinstance(node.op, ast.And), self.test(node.values[0])
        if not isinstance(first, Scalar) and first != both:
            return first
        rest = ast.BoolOp(node.op, node.values[1:]) if len(node.values) > 2 else node.values[1]
        if not isinstance(first, Scalar):
            return self.test(rest)
        with writer().inside(
            Block(f"if ({scalars.text(first if both else scalars.negation(first))})"), True
        ) as branch:
            second = self.test(rest)
        if not branch.body:
            return scalars.logic(both, first, second)
        branch.otherwise = Block()
        return joined([(writer().add(branch), second), (branch.otherwise, not both)], "holds")

    def _constant(self, node: ast.Constant) -> Any:
        return node.value

    def _name(self, node: ast.Name) -> Any:
        return self.look_up(node.id)

    def _namedexpr(self, node: ast.NamedExpr) -> Any:
        if writer().depth != self.depth and self._binds(node.target.id):
            raise Refusal(
                f"`{node.target.id} :=` may be skipped, and `{node.target.id}` already has a value.",
                "Use `if`.",
            )
        self.bind(node.target, self.value(node.value))
        return self.look_up(node.target.id)

    def _joinedstr(self, node: ast.JoinedStr) -> str:
        """It is worked out if it is made of plain names of constants, as a key may be."""
        words = []
        for part in node.values:
            inner = getattr(part, "value", None)
            if isinstance(part, ast.Constant):
                words.append(str(inner))
            elif (
                not isinstance(inner, ast.Name)
                or ast.unparse(part) != f"{{{inner.id}}}"
                or varies(self.names.get(inner.id, Symbolic()))
            ):
                return Note()
            else:
                words.append(format(self.look_up(inner.id)))
        return "".join(words)

    def _tuple(self, node: ast.Tuple) -> Any:
        return tuple(self.values(node.elts))

    def _list(self, node: ast.List) -> Any:
        return self.values(node.elts)

    def _dict(self, node: ast.Dict) -> Any:
        pairs = [
            self.value(v) if k is None else {key_of(self.value(k)): secured(self.value(v))}
            for k, v in zip(node.keys, node.values, strict=True)
        ]
        return {key: value for pair in pairs for key, value in pair.items()}

    def _slice(self, node: ast.Slice) -> slice:
        return slice(
            *self.values([part or ast.Constant(None) for part in (node.lower, node.upper, node.step)])
        )

    def _lambda(self, node: ast.Lambda | ast.FunctionDef) -> Closure:
        if getattr(node, "decorator_list", None):
            raise Refusal("a function within another has a decorator.", "Define it outside.")
        defaults = self.values([*node.args.defaults, *filter(None, node.args.kw_defaults)])
        return Closure(node, self, settled(tuple(defaults)))

    def _ifexp(self, node: ast.IfExp) -> Any:
        return choose(self.test(node.test), partial(self.value, node.body), partial(self.value, node.orelse))

    def _binop(self, node: ast.BinOp) -> Any:
        return combine(OPERATORS[type(node.op)], *self.values([node.left, node.right]))

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return scalars.negation(self.test(node.operand))
        x = self.value(node.operand)
        if isinstance(node.op, ast.UAdd):
            return library.converted(x) if isinstance(x, Array) else x
        if not isinstance(x, Scalar | Array):
            return -x if isinstance(node.op, ast.USub) else ~x
        if isinstance(node.op, ast.Invert):
            if isinstance(x, Scalar) and x.kind == "bool":
                raise Refusal(
                    "`~` of one Boolean means one thing to numpy and another to Python.", "Use `not`."
                )
            return each(scalars.negation if x.kind == "bool" else lambda i: -1 - i, x)
        return each(scalars.negative, x)

    def _boolop(self, node: ast.BoolOp) -> Any:
        first = self.value(node.values[0])
        rest = partial(
            self.value, ast.BoolOp(node.op, node.values[1:]) if len(node.values) > 2 else node.values[1]
        )
        first = scalars.held(first)
        if isinstance(node.op, ast.And):
            return choose(truth(first), rest, lambda: None if isinstance(first, Maybe) else first)
        return choose(truth(first), lambda: certain(first), rest)

    def _compare(self, node: ast.Compare) -> Any:
        if any(map(self.may_write, node.comparators[1:])):
            raise Refusal("a chain of comparisons ends in a call that it may skip.", "Use `and`.")
        sides = self.values([node.left, *node.comparators])
        answers = [_compared(op, a, b) for op, a, b in zip(node.ops, sides, sides[1:], strict=False)]
        return answers[0] if len(answers) == 1 else library.CALLS["all"](answers)

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = certain(self.value(node.value))
        if isinstance(owner, Scalar | Array):
            return subset.attribute(owner, node.attr)
        found = inspect.getattr_static(type(owner), node.attr, None)
        if isinstance(found, property | cached_property) and varies(owner):
            return writer().call(found.fget if isinstance(found, property) else found.func, owner)
        value = getattr(owner, node.attr)
        return outside(value) if id(owner) in writer().outside else value

    def _subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.values([node.value, node.slice])
        return item(certain(owner), key, getattr(node.value, "id", "") or getattr(node.value, "attr", ""))

    def _call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            return super(self.look_up("__class__"), resolved(next(iter(self.names.values()))))
        function = self.value(node.func)
        if isinstance(function, subset.Method) and any(map(self.may_write, node.args)):
            function = subset.Method(function.name, secured(function.owner))
        given = self.values([*node.args, *(keyword.value for keyword in node.keywords)])
        positional, named = len(given) - len(node.keywords), dict[str, Any]()
        for keyword, value in zip(node.keywords, given[positional:], strict=True):
            named |= {keyword.arg: value} if keyword.arg else value
        return writer().call(function, *given[:positional], **named)

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        """One of numbers, whose length depends on sound, becomes an array."""
        scope, [loop, *inner] = type(self)({}, self), node.generators
        over = sequences.sequel(found := self.value(loop.iter))
        if not (over and isinstance(over.length, Scalar)) or inner or loop.ifs:
            keep = secured if self.may_write(node.elt) else lambda x: x
            return [keep(scope.value(node.elt)) for _ in scope._generated(node.generators, keep(found))]

        def element(n: Number) -> Any:
            scope.bind(loop.target, over.nth(n))
            return scope.value(node.elt)

        return replace(settled(each(element, library.CALLS["arange"](over.length))), listed=True)

    _generatorexp = _listcomp

    def _dictcomp(self, node: ast.DictComp) -> dict[Any, Any]:
        scope = type(self)({}, self)
        return {
            key_of(scope.value(node.key)): secured(scope.value(node.value))
            for _ in scope._generated(node.generators, self.value(node.generators[0].iter))
        }

    def _generated(self, loops: list[ast.comprehension], first: Any) -> Iterator[None]:
        for found in sequences.items(first):
            self.bind(loops[0].target, found)
            if all(self.test(condition) for condition in loops[0].ifs):
                yield from self._generated(loops[1:], self.value(loops[1].iter)) if loops[1:] else [None]


def key_of(key: Any) -> Any:
    if varies(key):
        raise Refusal("something is looked up by a key that depends on the sound.", "Index an array.")
    return without_notes(key)


def item(owner: Any, key: Any, hint: str = "") -> Any:
    if isinstance(owner, dict):
        return owner[key_of(key)]
    if isinstance(owner, list | tuple) and varies(key):
        found = indexing.get(as_array(owner, hint), scalars.cast(key, "int") if is_number(key) else key)
        return sequences.listed(found) if isinstance(key, slice) else borrowed(found, *owner)
    if isinstance(owner, Array) or varies(key):
        return indexing.get(as_array(owner, hint), key)
    return owner[key]


def secured(value: Any) -> Any:
    """Safe from what a later call may write."""
    return settled(value, sharing=True) if any(map(_pending, leaves(value))) else value


def _pending(x: Any) -> bool:
    if isinstance(x, Array):
        moving = any(a.through is not None or _pending(a.start) for a in x.axes)
        return moving or not isinstance(x.source, Variable) or x.source.home == "state"
    return isinstance(x, Scalar) and not x.stable


def _compared(op: ast.cmpop, a: Any, b: Any) -> Any:
    if any(isinstance(x, np.dtype) and x.metadata for x in (a, b)):
        raise Refusal(
            "it asks which type an array has, and C has only one of each kind.", "Use `.dtype.kind`."
        )
    if isinstance(op, ast.Is | ast.IsNot):
        if b is not None and any(isinstance(x, Scalar | Array | Maybe) for x in (a, b)):
            raise Refusal("`is` is translated only as `is None`.", "Use ==.")
        found = scalars.negation(a.present) if isinstance(a, Maybe) and b is None else a is b
        return found if isinstance(op, ast.Is) else scalars.negation(found)
    if isinstance(op, ast.In | ast.NotIn):
        numbers = varies((a, b)) and not isinstance(b, dict)
        if numbers and not is_number(a):
            raise Refusal("`in` is translated only for a number.", "Use np.isin.")
        found = library.CALLS["np.any"](operate("eq", a, b)) if numbers else key_of(a) in b
        return found if isinstance(op, ast.In) else scalars.negation(found)
    if _is_list(a) and _is_list(b) and varies((a, b)):
        found = library.CALLS["array_equal"](a, b)
        return {ast.Eq: found, ast.NotEq: scalars.negation(found)}[type(op)]
    return combine(COMPARISONS[type(op)], a, b)


@cache
def _actions(node: ast.expr) -> list[ast.NamedExpr | ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.NamedExpr | ast.Call)]
