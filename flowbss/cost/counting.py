"""Counting the operations that a function really executes.

The function's source is rewritten so that every operator and call reports to a tally, and so is the source
of whatever it calls, kernels included. It then runs on ordinary numbers and arrays. Integer arithmetic is
indexing, and is free. Calls into numpy and scipy are charged as `charges` states.
"""

import ast
import inspect
import operator
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cache, lru_cache, partial
from traceback import walk_stack, walk_tb
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType
from typing import Any

import numpy as np

from ..cores import side_by_side
from ..errors import FlowbssError
from ..kernels import Kernel
from ..networks import operations_of
from .charges import Charge, charge
from .functions import CHARGED_AS
from .operations import KINDS

LIBRARIES = {"numpy", "scipy", "pydantic", *sys.stdlib_module_names}
REWRITTEN = "<counted>"
OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}


def count(function: Callable[..., Any], **arguments: Any) -> dict[str, float]:
    """Call a function, and give the real `mul`, `add`, `other` and `div` operations that it executed."""
    tally = _Tally(Counter())
    tally.call(function, **arguments)
    return tally.totals()


def count_lines(file: str, function: Callable[..., Any], **arguments: Any) -> dict[int, dict[str, float]]:
    """The same for each line of a file, with all that the line calls elsewhere. It is slower."""
    tally = _Tally(ledger := _Ledger(file))
    try:
        tally.call(function, **arguments)
    except FlowbssError as error:
        lines = [line for frame, line in walk_tb(error.__traceback__) if _is_in(frame, file)]
        where = "".join(f"in line {line}, " for line in lines[-1:])
        raise FlowbssError(where + error.message, error.fix) from None
    return {line: _Tally(charged).totals() for line, charged in sorted(ledger.lines.items())}


def _is_in(frame: FrameType, file: str) -> bool:
    return frame.f_code.co_filename == REWRITTEN and frame.f_globals.get("__file__") == file


class _Ledger(Counter[Charge]):
    """Books each charge to the line of the file that is running, or else to line 0."""

    def __init__(self, file: str) -> None:
        super().__init__()
        self.file, self.lines = file, defaultdict[int, Counter[Charge]](Counter)

    def __setitem__(self, charge: Charge, times: int) -> None:
        line = next((line for frame, line in walk_stack(sys._getframe()) if _is_in(frame, self.file)), 0)
        self.lines[line][charge] += 1


class _Tally:
    def __init__(self, charged: Counter[Charge]) -> None:
        self.charged = charged
        self.functions: dict[FunctionType, FunctionType] = {}
        self.scalar_charges: dict[tuple[Any, ...], Charge] = {}

    def totals(self) -> dict[str, float]:
        return {
            kind: sum(each[n] * times for each, times in self.charged.items()) for n, kind in enumerate(KINDS)
        }

    def operate(self, name: str, left: Any, right: Any, function: Callable[[Any, Any], Any]) -> Any:
        result = function(left, right)
        if type(result) is int:
            return result
        key = (name, type(left), type(right))  # kernels get here millions of times
        self.charged[self.scalar_charges.get(key) or self.charge(key, name, (left, right), {}, result)] += 1
        return result

    def charge(
        self, key: Any, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], result: Any
    ) -> Charge:
        """That of plain numbers depends only on their types, and is kept. A power's also depends on its exponent."""
        found = charge(name, arguments, keywords, result)
        if (
            CHARGED_AS.get(name, name) != "pow"
            and not keywords
            and all(map(np.isscalar, (*arguments, result)))
        ):
            self.scalar_charges[key] = found
        return found

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, BuiltinFunctionType | np.ufunc) and not keywords:
            known = self.scalar_charges.get((function, *map(type, arguments)))
            if known:
                self.charged[known] += 1
                return function(*arguments)
        if isinstance(function, type) or hasattr(function, "cache_info"):  # a cached table is made only once
            return function(*arguments, **keywords)
        if isinstance(getattr(function, "__self__", None), np.random.Generator | np.random.RandomState):
            return function(*arguments, **keywords)  # a device keeps a random start as a table
        if function is side_by_side:  # counted on this thread, one piece after the other
            return [self.call(arguments[0], piece) for piece in arguments[1]]
        if isinstance(function, partial):
            return self.call(function.func, *function.args, *arguments, **function.keywords, **keywords)
        if isinstance(function, MethodType):
            if network := operations_of(function, *arguments, **keywords):
                self.charged[Charge(*(network.count(kind).value for kind in KINDS))] += 1
                return function(*arguments, **keywords)
            return self.call(function.__func__, function.__self__, *arguments, **keywords)
        if isinstance(function, Kernel) or hasattr(function, "py_func"):
            return self.call(function.__wrapped__, *arguments, **keywords)
        if isinstance(function, FunctionType) and function.__module__.partition(".")[0] not in LIBRARIES:
            return self.rewritten(function)(*arguments, **keywords)
        result = function(*arguments, **keywords)
        owner = getattr(function, "__self__", None)
        if not isinstance(owner, list | dict | tuple | set | str):
            name, key = getattr(function, "__name__", repr(function)), (function, *map(type, arguments))
            if hasattr(owner, "dtype"):
                self.charged[charge(name, (owner, *arguments), keywords, result)] += 1
            else:
                self.charged[self.charge(key, name, arguments, keywords, result)] += 1
        return result

    def rewritten(self, function: FunctionType) -> FunctionType:
        if function.__code__.co_filename == REWRITTEN:
            return function
        if function not in self.functions:
            code = _rewrite(function.__code__)
            cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
            names = {**function.__globals__, "_tally_": self, "_operator_": operator}
            twin = FunctionType(
                code, names, None, function.__defaults__, tuple(cells[n] for n in code.co_freevars)
            )
            twin.__kwdefaults__ = function.__kwdefaults__
            self.functions[function] = twin
        return self.functions[function]


@lru_cache(maxsize=256)
def _definitions(source: str) -> list[ast.FunctionDef | ast.Lambda]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.Lambda)]


def definition_of(code: CodeType) -> ast.FunctionDef | ast.Lambda:
    """The tree is shared, so copy it before you change it."""
    try:
        definitions = _definitions("".join(inspect.findsource(code)[0]))
    except OSError:
        raise FlowbssError(f"the source of {code.co_name} cannot be read.", "Define it in a file.") from None
    found = [
        node
        for node in definitions
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]
    # Of several lambdas in a line, it is the innermost whose body holds all its instructions.
    places = [(line, at) for line, _, at, end in code.co_positions() if line and at is not None and end]

    def holds(node: ast.FunctionDef | ast.Lambda) -> bool:
        body: Any = node.body
        return isinstance(body, list) or all(
            (body.lineno, body.col_offset) <= place <= (body.end_lineno, body.end_col_offset)
            for place in places
        )

    return next(filter(holds, reversed(found)), found[0])


@cache
def _rewrite(code: CodeType) -> CodeType:
    definition = deepcopy(definition_of(code))
    # Compiled inside a function that owns its free variables, it can share the original's cells.
    module = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    assert isinstance(module.body[0], ast.FunctionDef)
    changed = _Rewriter().visit(definition)
    changed.name = "counted"  # under its own name it would shadow a global of that name
    module.body[0].body = [ast.Expr(changed) if isinstance(changed, ast.Lambda) else changed]
    compiled = compile(ast.fix_missing_locations(module), REWRITTEN, "exec")
    for name in ("outer", "<lambda>" if isinstance(changed, ast.Lambda) else "counted"):
        compiled = next(c for c in compiled.co_consts if isinstance(c, CodeType) and c.co_name == name)
    return compiled


def _report(method: str, *arguments: ast.expr, keywords: list[ast.keyword] | None = None) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name("_tally_", ast.Load()), method, ast.Load()), [*arguments], keywords or []
    )


def _operator(name: str) -> ast.expr:
    return ast.Attribute(ast.Name("_operator_", ast.Load()), name, ast.Load())


class _Rewriter(ast.NodeTransformer):
    def operation(self, node: ast.expr, op: ast.AST, left: ast.expr, right: ast.expr) -> ast.expr:
        name = OPERATORS.get(type(op))
        return _report("operate", ast.Constant(name), left, right, _operator(name)) if name else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self.operation(node, node.op, node.left, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return (
            node if len(node.ops) > 1 else self.operation(node, node.ops[0], node.left, node.comparators[0])
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if type(node.op) not in OPERATORS:
            return node
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        name, value = OPERATORS[type(node.op)], self.visit(node.value)
        return ast.Assign(
            [node.target], _report("operate", ast.Constant(name), current, value, _operator(f"i{name}"))
        )

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id in ("super", "range", "len"):
            return node
        self.generic_visit(node)
        return _report("call", node.func, *node.args, keywords=node.keywords)
