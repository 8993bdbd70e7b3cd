"""Running Python's statements at export. A branch or a loop that depends on sound becomes one in C."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from . import indexing, scalars, sequences
from .arrays import Array, as_array, empty, loans_of, store, writable
from .code import Block, Kind, Line, Loan, Refusal, Variable, writer
from .expressions import OPERATORS, Deferred, Expressions, combine, item, key_of, resolved, secured
from .scalars import Scalar, is_number, kind_of, widest
from .state import keep
from .values import certain, check_change, described, fill, joined, leaves, settled, varies

Form = tuple[Kind, bool]  # and whether it may be a negative integer


class Carried(Exception):
    """A name turns out to carry its value round a loop, or one of a wider kind. The call is translated again."""

    def __init__(self, scope: "Statements", loop: ast.stmt, name: str, form: Form = ("bool", False)) -> None:
        self.scope, self.loop, self.name, self.form = scope, loop, name, form


@dataclass
class Exit:
    """Where a call ends. `ways` holds each return's block and value."""

    label: str
    ways: list[tuple[Block, Any]] = field(default_factory=list)
    jumps: list[Line] = field(default_factory=list)

    def leave(self, value: Any) -> None:
        w = writer()
        self.ways.append((w.add(Block()), value))
        self.jumps.append(w.emit(f"goto {self.label};", kept=True))


class Statements(Expressions):
    """Each method says whether its statement is the end of the path."""

    exit: Exit
    failure: Exit | None = None  # where an error that the sound causes leads
    line = 0
    statement: ast.stmt = ast.Pass()

    def __init__(self, names: dict[str, Any], outer: Expressions | dict[str, Any]) -> None:
        super().__init__(names, outer)
        self.carried: dict[tuple[ast.stmt, str], Form] = {}
        self.slots: dict[
            str, tuple[ast.stmt, Any]
        ] = {}  # the C variable of each name that a loop now carries
        self.lent: dict[str, list[Loan]] = {}  # the arrays that each of those names may be, in Python
        self.loops: list[bool] = []  # whether each open loop is one in C

    def run(self, body: list[ast.stmt]) -> bool:
        for node in body:
            self.line, self.depth, self.statement = node.lineno, writer().depth, node
            if not (method := getattr(self, f"_do_{type(node).__name__.lower()}", None)):
                raise Refusal(f"`{ast.unparse(node).splitlines()[0]}` has no translation.")
            if method(node):
                return True
        return False

    def bind(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self._name_value(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, sequences.items(certain(value)))
        elif isinstance(target, ast.Subscript | ast.Attribute):
            owner = certain(self.value(target.value))
            key = target.attr if isinstance(target, ast.Attribute) else self.value(target.slice)
            self._store(owner, key, value, isinstance(target, ast.Attribute))

    def _unpack(self, targets: list[ast.expr], parts: list[Any]) -> None:
        for n, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                last = len(parts) - (len(targets) - n - 1)
                parts = [*parts[:n], parts[n:last], *parts[last:]]
        targets = [
            getattr(target, "value", target) if isinstance(target, ast.Starred) else target
            for target in targets
        ]
        changed: list[Any] = []
        for n, target in enumerate(targets):  # a part must not see what the targets before it are given
            if (
                changed
                and varies(parts[n])
                and (not isinstance(parts[n], Scalar) or _reads(parts[n], changed))
            ):
                parts[n] = settled(parts[n])
            changed += self._changed_by(target)
        for target, part in zip(targets, parts, strict=True):
            self.bind(target, part)

    def _changed_by(self, target: ast.expr) -> list[Any]:
        """The variable that an assignment writes to, if any. None stands for one that is not known."""
        if isinstance(target, ast.Name):
            return [getattr(self.slots[target.id][1], "variable", None)] if target.id in self.slots else []
        if isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            return [getattr(self.look_up(target.value.id), "source", None)]
        return [None]

    def _store(self, owner: Any, key: Any, value: Any, attribute: bool) -> None:
        if id(owner) in writer().states:
            keep(owner, key_of(key), value)
        elif attribute:
            raise Refusal(
                f"`.{key}` is set on something other than the node's state.", "Keep it in the state."
            )
        elif isinstance(owner, Array) or (isinstance(owner, np.ndarray) and varies((key, value))):
            indexing.put(as_array(owner), key, value)
        else:
            check_change(owner)
            owner[key_of(key)] = settled(value) if varies(value) else value

    def _name_value(self, name: str, value: Any) -> None:
        if name not in self.slots:
            self.names[name] = settled(value, name.strip("_") and name)
            return
        loop, slot = self.slots[name]
        signed = isinstance(slot, Array) or slot.low < 0
        form = widest(slot.kind, kind_of(value)), signed or scalars.span(value)[0] < 0
        if form != (slot.kind, signed):
            raise Carried(self, loop, name, form)
        if isinstance(slot, Array) and not all(map(scalars.alike, slot.shape, as_array(value).shape)):
            raise Refusal(
                f"`{name}` may change its size from one round of a loop to the next.", "Fill it in place."
            )
        if getattr(value, "axisless", False):
            raise Refusal(f"a loop gives `{name}` an array without axes.", "Take a number with float().")
        self.lent[name] += loans_of(value)
        fill(slot, scalars.storable(value, slot.kind) if is_number(value) else value)

    def _do_expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _do_pass(self, node: ast.stmt) -> None:
        return None

    def _do_assert(self, node: ast.Assert) -> None:
        if self.may_write(node.test):
            self.value(node.test)

    def _do_functiondef(self, node: ast.FunctionDef) -> None:
        self.names[node.name] = self._lambda(node)

    def _do_assign(self, node: ast.Assign) -> None:
        if isinstance(node.value, ast.GeneratorExp) and not isinstance(node.targets[0], ast.Tuple):
            raise Refusal("a generator is kept, to be run later.", "Make it a list.")
        value = self.value(node.value)
        if any(map(self.may_write, node.targets)):
            value = secured(value)
        for target in node.targets:
            self.bind(target, value := settled(value) if len(node.targets) > 1 else value)

    def _do_annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.value(node.value))

    def _do_augassign(self, node: ast.AugAssign) -> None:
        name, target = OPERATORS[type(node.op)], node.target
        if isinstance(target, ast.Subscript):
            owner, key = self.values([target.value, target.slice])
            owner, key = certain(owner), secured(key) if self.may_write(node.value) else key
            old = item(owner, key)
        else:
            owner, old = None, self.value(target)
        old = secured(old) if self.may_write(node.value) else old
        change = self.value(node.value)
        if isinstance(old, Array | np.ndarray) and not isinstance(owner, Array | np.ndarray):
            store(writable(as_array(old)), combine(name, as_array(old), change))
        elif isinstance(old, list) and not all(isinstance(x, str) for x in (*old, *sequences.items(change))):
            writer().call({"add": old.extend}[name], change)
        elif isinstance(target, ast.Subscript):
            self._store(owner, key, combine(name, old, change), False)
        elif isinstance(old, Scalar) and old.axisless:
            message = "Python would change this array without axes under each of its names."
            raise Refusal(message, "Write `x = x + y`, or take a number with float().")
        else:
            self.bind(target, combine(name, old, change))

    def _do_return(self, node: ast.Return) -> bool:
        value = self.value(node.value) if node.value else None
        for array in (x for x in leaves(value) if isinstance(x, Array)):
            array.check()  # here, so that a refusal names this line
        self.exit.leave(value)
        return True

    def _do_raise(self, node: ast.Raise) -> bool:
        if not self.failure:
            raise Refusal(
                "an error is raised where a chip could not give up.",
                "Only a learning node may, outside kernels.",
            )
        self.failure.leave(None)
        return True

    def _do_break(self, node: ast.Break | ast.Continue) -> bool:
        if not self.loops[-1]:
            raise Refusal("it leaves a loop over a list early.", "Loop over a range.")
        writer().emit(f"{type(node).__name__.lower()};", kept=True)
        return True

    _do_continue = _do_break

    def _do_if(self, node: ast.If) -> bool:
        if not isinstance(condition := self.test(node.test), Scalar):
            return self.run(node.body if condition else node.orelse)
        w, before, paths = writer(), self.names, []
        branch = w.add(Block(f"if ({condition.text})", otherwise=(other := Block())))
        for block, body in ((branch, node.body), (other, node.orelse)):
            self.names = dict(before)
            with w.inside(block, deeper=True):
                if not self.run(body):
                    paths.append((block, self.names))
        self.names = before
        for name in {name: None for _, names in paths for name in names}:
            ways = [(block, names[name]) for block, names in paths if name in names]
            alike = all(value is ways[0][1] for _, value in ways)
            before[name] = ways[0][1] if alike else Deferred(partial(_merged, ways, name, w.clock))
            if len(ways) < len(paths) and any(self.loops):  # it would keep the value of an earlier round
                before[name] = Deferred(partial(_refuse, f"`{name}` needs a value before its loop."))
        return not paths

    def _do_for(self, node: ast.For) -> bool:
        if node.orelse:
            raise Refusal("a loop has an `else`.", "Set a flag before the `break`.")
        if not (over := sequences.sequel(found := settled(self.value(node.iter), sharing=True))):
            return self._unrolled(node, found)
        if not isinstance(over.length, Scalar) and over.length == 0:
            return False
        if not isinstance(over.length, Scalar) and over.length == 1 and not _jumps(node):
            return self._unrolled(node, [over.nth(0)])
        first = node.target.elts[0] if isinstance(node.target, ast.Tuple) else node.target
        counts = isinstance(found, range | sequences.Sequel)
        hint = getattr(first, "id", "i").strip("_") if counts else "i"
        with (
            self._carrying(node, scalars.span(over.length)[0] > 0),
            scalars.counting(over.start, over.stop, over.step, hint or "i", once=False) as i,
        ):
            self.bind(node.target, over.item(i))
            self.run(node.body)
        for name in _stored(node.target):
            self.names[name] = Deferred(partial(_refuse, f"`{name}` is read after its loop."))
        return False

    def _unrolled(self, node: ast.For, found: Any) -> bool:
        self.loops.append(False)
        ended = any(self.bind(node.target, each) or self.run(node.body) for each in found)  # type: ignore[func-returns-value]
        self.loops.pop()
        return ended

    def _do_while(self, node: ast.While) -> None:
        if node.orelse:
            raise Refusal("a loop has an `else`.", "Set a flag before the `break`.")
        w = writer()
        with self._carrying(node, False), w.inside(w.add(Block("for (;;)", loops=True)), deeper=True) as loop:
            self.depth = w.depth
            condition = self.test(node.test)
            if loop.body:
                w.add(Block(f"if ({scalars.text(scalars.negation(condition))})", [Line("break;", kept=True)]))
            else:
                loop.head = f"while ({scalars.text(condition)})"
            self.run(node.body)

    @contextmanager
    def _carrying(self, node: ast.For | ast.While, surely_runs: bool) -> Iterator[None]:
        """Names that the loop assigns get a C variable only once they are read before that, or after it."""

        def needed(name: str) -> Any:
            raise Carried(self, node, name)

        assigned = [
            name for part in (*node.body, getattr(node, "test", ast.Pass())) for name in _stored(part)
        ]
        assigned = [
            name
            for name in dict.fromkeys(assigned)
            if name not in self.slots and not self._in_place(node, name)
        ]
        known = [name for name in assigned if name in self.names]
        w = writer()
        began, variables, loans = w.tick(), len(w.variables), len(w.loans)
        for name in known:
            if (node, name) in self.carried:
                self.lent[name] = [*loans_of(resolved(self.names[name]))]
                self.slots[name] = node, _slot(resolved(self.names[name]), name, *self.carried[node, name])
            self.names[name] = self.slots[name][1] if name in self.slots else Deferred(partial(needed, name))
        self.loops.append(True)
        w.tick()
        older, w.older = w.older, variables
        try:
            yield
        finally:
            w.older = older
        self.loops.pop()
        self.line = node.lineno
        for loan in w.loans[loans:]:  # the next round reads what this one wrote
            if loan.since < began:
                loan.check()
        for name in assigned:
            if name in self.slots:
                slot, lent = self.slots.pop(name)[1], self.lent.pop(name)
                for loan in lent:
                    (replace(loan, since=began) if loan.variable.memory.number < variables else loan).check()
                self.names[name] = (
                    replace(slot, stable=True)
                    if isinstance(slot, Scalar)
                    else replace(slot, rebound=False, loans=tuple(lent))
                )
            elif name in known and (_jumps(node) or not surely_runs):
                self.names[name] = Deferred(partial(needed, name))
            elif _jumps(node):
                self.names[name] = Deferred(partial(_refuse, f"`{name}` needs a value before its loop."))

    def _in_place(self, loop: ast.stmt, name: str) -> bool:
        """Whether the loop only changes the elements of an array under this name."""
        return (
            _updated(loop).count(name) == _stored(loop).count(name)
            and name in self.names
            and isinstance(self.look_up(name), Array)
        )


def _slot(value: Any, name: str, kind: Kind, signed: bool) -> Any:
    slot: Any
    if is_number(value):
        scalars.fitting(value, scalars.STORED + scalars.STEP)
        variable = writer().variable(widest(kind, kind_of(value)), hint=name, named=True)
        slot = scalars.of_variable(
            variable,
            stable=False,
            low=-np.inf if signed or scalars.span(value)[0] < 0 else 0,
            axisless=getattr(value, "axisless", False),
        )
    elif isinstance(value, Array | np.ndarray):
        slot = empty(value.shape, widest(kind, kind_of(value)), name, named=True)
        slot = replace(slot, fixed="an array that a loop renames", rebound=True)
    else:
        raise Refusal(
            f"`{name}`, {described(value)}, changes from one round of a loop to the next.",
            "Use an array.",
        )
    fill(slot, value)
    return slot


def _reads(x: Scalar, variables: list[Any]) -> bool:
    read = {variable.memory for variable in writer().mentioned(x.text)}
    return not x.stable and any(
        not isinstance(variable, Variable) or variable.memory in read for variable in variables
    )


def _merged(ways: list[tuple[Block, Any]], name: str, since: int) -> Any:
    return joined([(block, resolved(value)) for block, value in ways], name, since)


def _refuse(reason: str) -> None:
    raise Refusal(reason)


@cache
def _stored(node: ast.AST) -> list[str]:
    """The names that it assigns, apart from those of its comprehensions."""
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    if isinstance(node, ast.comprehension | ast.Lambda | ast.FunctionDef):
        return []
    return [name for child in ast.iter_child_nodes(node) for name in _stored(child)]


@cache
def _updated(loop: ast.AST) -> list[str]:
    return [getattr(node.target, "id", "") for node in ast.walk(loop) if isinstance(node, ast.AugAssign)]


@cache
def _jumps(loop: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Break | ast.Continue)
        or (not isinstance(child, ast.For | ast.While) and _jumps(child))
        for child in ast.iter_child_nodes(loop)
    )
