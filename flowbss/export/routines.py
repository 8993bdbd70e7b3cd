"""A kernel as a C function. It is written anew for each call's sizes and constants, and equal ones are shared."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from . import prelude, scalars
from .arrays import Array, Axis, copied, loans_of
from .code import TYPES, Block, Line, Loan, Routine, Variable, comment, free_name, writer
from .layout import ARENAS, Layout, prune
from .printing import Printer, declaration, wrapped
from .scalars import Number, Scalar, text
from .values import mapped, settled


@dataclass
class Signature:
    """Each parameter, with the caller's text for it and the caller's variable, if the kernel may write to that."""

    general: bool  # it takes any sizes, so that one function serves all calls
    passed: dict[Variable, tuple[str, Variable | None]] = field(default_factory=dict)
    numbers: dict[str, Scalar] = field(default_factory=dict)  # by the caller's text, so equal sizes stay so
    outside: dict[Variable, Scalar] = field(default_factory=dict)

    def formal(self, x: Any, name: str) -> Any:
        return self._number(x, name, True) if isinstance(x, Scalar) else self._array(x, name)

    def _number(self, x: Number, name: str, named: bool = False) -> Number:
        if self.general and type(x) is int and name.endswith("_size"):
            x = Scalar(str(x), "int", low=0, high=x)
        if isinstance(x, Scalar) and (self.general or x.text not in self.numbers):
            variable = writer().variable(x.kind, hint=name, named=named, home="parameter")
            self.passed[variable], self.outside[variable] = (x.text, None), x
            self.numbers[x.text] = scalars.of_variable(variable, **scalars.covering(x))
        return self.numbers[x.text] if isinstance(x, Scalar) else x

    def _array(self, x: Array, name: str) -> Array:
        """Leading indices go into the pointer, so `w[k]` arrives as a matrix."""
        x.check()
        source, axes = x.source, list(x.axes)
        assert isinstance(source, Variable) and source.shape is not None
        pointer = str(source)
        while len(axes) > 1 and axes[0].axis is None:
            pointer += f"[{text(axes.pop(0).start)}]"
        if axes[0].through is None and axes[0].step > 0 and not scalars.same(axes[0].start, 0):
            pointer = f"{pointer} + {text(axes[0].start, scalars.PRODUCT)}"
            axes[0] = replace(axes[0], start=0)
        shape = source.shape[-len(axes) :]
        variable = writer().variable(
            source.kind, shape, name, named=True, home="parameter", constant=source.constant, argument=source
        )
        self.passed[variable], variable.natural = (pointer, source), source.natural

        def axis(a: Axis) -> Axis:
            through = None if a.through is None else self._array(a.through, f"{name}_rows")
            return replace(a, start=self._number(a.start, f"{name}_start"), through=through)

        sizes = tuple(self._number(size, f"{name}_size") for size in x.shape)
        return replace(x, source=variable, axes=tuple(map(axis, axes)), shape=sizes, rebound=False)

    def result(self, x: Any, name: str) -> Any:
        """Let the caller give the memory for a returned value, and say what that is to the caller."""
        w = writer()
        if isinstance(x, Scalar):
            if x.variable in self.outside:
                return self.outside[x.variable]
            inner = w.variable(x.kind, hint=f"{name or 'result'}_out", home="result")
            outer = w.variable(x.kind, hint=name)
            scalars.assign(str(inner), x.kind, x, inner)
            self.passed[inner] = f"&{outer}", outer
            return scalars.of_variable(outer, **scalars.covering(x))
        plain = all(a.through is None and not isinstance(a.start, Scalar) for a in x.axes)
        x.check()
        given = [loan.variable for loan in loans_of(x) if loan.variable.home == "parameter"]
        loans = tuple(Loan(variable, w.clock) for variable in given)  # in Python it is a view of these
        x = x if isinstance(x.source, Variable) and x.source.home == "auto" and plain else copied(x)
        assert isinstance(x.source, Variable)
        with w.inside(Block()):
            outer = w.variable(x.source.kind, x.source.shape, x.source.hint)
        x.source.home = "parameter"
        self.passed[x.source] = (str(outer), outer)
        outer.natural = x.source.natural
        sizes = tuple(self.result(size, "count") if isinstance(size, Scalar) else size for size in x.shape)
        return replace(
            x,
            source=outer,
            shape=sizes,
            fixed="what a kernel was given, and gave back" if loans else "",
            rebound=False,
            loans=loans,
        )


class Call:
    """One call of a kernel, and the function that it needs."""

    def __init__(self, python: Any, signature: Signature, body: Block, returned: Variable | None) -> None:
        self.python, self.signature, self.body, self.returned = python, signature, body, returned
        self.line, self.wanted = Line("", call=self), set(signature.passed)
        self.write()

    def trim(self, unread: set[Variable]) -> bool:
        """Stop giving the results that nobody reads. Says whether there were any."""
        idle = {formal for formal in self.wanted if self.signature.passed[formal][1] in unread}
        self.wanted -= idle
        if ignored := self.returned in unread:
            self.returned, self.body.body = None, self.body.body[:-1]
        if idle or ignored:
            self.write()
        return bool(idle or ignored)

    def write(self) -> None:
        w, used = writer(), prune([self.body], self.wanted)
        passed = {variable: actual for variable, actual in self.signature.passed.items() if variable in used}
        layout = Layout([self.body])
        for arena, kind in ARENAS.items():
            if size := layout.sizes[arena]:
                with w.inside(Block()):
                    scratch = w.variable(kind, (size,), "scratch")
                passed[w.variable(kind, (size,), arena, home="parameter")] = str(scratch), None
        written = {
            v for line in self.body.walk() if isinstance(line, Line) and line.text for v in line.writes
        }
        writes = [variable for formal, (_, variable) in passed.items() if variable and formal in written]
        call = f"{self._routine(list(passed), layout)}({', '.join(actual for actual, _ in passed.values())});"
        self.wanted &= written
        self.line.text = f"{self.returned} = {call}" if self.returned else call
        self.line.writes = (*writes, *filter(None, [self.returned]))

    def _routine(self, parameters: list[Variable], layout: Layout) -> str:
        """Its token. It is named once it is known which versions are still called."""
        w = writer()
        printer = Printer(layout)
        returns = TYPES[self.returned.kind] if self.returned else "void"
        name = free_name(f"{self.python.__module__.rpartition('.')[2]}_{self.python.__name__}", set())
        w.names.add(name)
        head = ", ".join(declaration(each, printer.declare(each)) for each in parameters) or "void"
        head = "\n".join(wrapped(f"static {returns} {name}({head})", ""))
        source = f"{head}\n{{\n{printer.body(self.body)}}}\n"
        if source not in w.routines:
            about = inspect.getdoc(self.python)
            whole = source.replace(f" {name}(", f" \x05{len(w.routines)}\x05(", 1)
            if about:
                whole = f"{comment(about)}\n{whole}"
            w.routines[source] = Routine(len(w.routines), name, whole, frozenset(printer.tables))
        return f"\x05{w.routines[source].number}\x05"


def outlined(python: Any, arguments: dict[str, Any], run: Callable[[dict[str, Any]], Any]) -> Any:
    w = writer()
    signature = Signature(python.__name__ in prelude.GENERAL and python.__module__ == prelude.__name__)
    returned = None
    inner = {}
    for name, value in arguments.items():
        if signature.general and type(value) is int and value >= 0:
            value = Scalar(str(value), "int", low=0)
        inner[name] = mapped(
            signature.formal, value if isinstance(value, Scalar) else settled(value, sharing=True), name
        )
    with w.inside(Block()) as body:
        if isinstance(found := run(inner), Scalar):
            w.emit(f"return {text(found)};", kept=True)
            found = scalars.of_variable(returned := w.variable(found.kind), **scalars.covering(found))
        else:
            found = mapped(signature.result, settled(found, sharing=True))
    for formal, (_, actual) in signature.passed.items():
        if actual and formal.shape is not None:
            actual.trusted |= formal.trusted
            actual.takes(formal.natural)
    call = Call(python, signature, body, returned)
    w.emit(call.line.text, *call.line.writes)
    w.block.body[-1] = call.line
    return mapped(_renewed, found)


def _renewed(x: Any, _: str) -> Any:
    """What the kernel wrote before it returned does no harm."""
    if not isinstance(x, Array):
        return x
    return replace(x, loans=tuple(replace(loan, since=writer().clock) for loan in x.loans))
