"""C as it is being written: variables, lines and blocks.

In the text of a line a variable stands as a numbered token. It gets its name and its place only at the end,
when it is known who uses it and for how long.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["bool", "int", "float", "complex"]
KINDS: tuple[Kind, ...] = ("bool", "int", "float", "complex")  # each holds the values of those before it
TYPES = {"bool": "int", "int": "int", "float": "float", "complex": "fb_complex"}
ROUTINE = re.compile("\x05(\\d+)\x05")
TOKEN = re.compile("\x01(\\d+)\x02")


class Refusal(Exception):
    """Python that has no C. `place` is the innermost line of a node's own code that led to it."""

    def __init__(self, reason: str, fix: str = "docs/subset.md lists what can be.") -> None:
        super().__init__(reason)
        self.reason, self.fix, self.place = reason, fix, ""


@dataclass(eq=False)
class Variable:
    """A number, or with a `shape` an array. That shape is the most it ever holds, so all strides are constants."""

    number: int
    kind: Kind
    shape: tuple[int, ...] | None
    hint: str  # its name, if that is free
    named: bool = False  # after a name in the Python, and so for good
    home: Literal["auto", "state", "table", "parameter", "result", "counter"] = "auto"
    constant: bool = False
    table: Any = None
    node: str = ""  # the id of the node that made it
    depth: int = 0  # as the writer's, when it was made
    natural: bool = False  # no integer written to this array so far can be negative
    trusted: bool = False  # and code has been written that counts on it
    reach: float | None = None  # the largest size of its integers, if it was made as a copy of known ones
    argument: "Variable | None" = None  # what the caller gives for this parameter
    shared: bool = False  # a name or a container holds it, so Python can still reach it
    changed: int = 0  # the writer's clock at its last write
    replaced: int = 0  # and when it last took the value of another array, in place of becoming that array
    aliased: bool = False  # Python's state holds it under a second name, where C has a copy

    def __str__(self) -> str:
        return f"\x01{self.number}\x02"

    def takes(self, natural: bool) -> None:
        """Note a write. In a loop, earlier code may yet read it."""
        if self.natural and not natural and self.trusted and writer().depth > self.depth:
            raise Overwritten
        self.natural &= natural

    @property
    def memory(self) -> "Variable":
        """Two parameters may be one array."""
        return self.argument.memory if self.argument else self

    @property
    def words(self) -> int:
        return math.prod(self.shape or ()) * (2 if self.kind == "complex" else 1)


@dataclass(frozen=True, eq=False)
class Loan:
    """An array is right only while a variable stays as it was, since C copies where Python shares, or the reverse."""

    variable: Variable
    since: int
    sharing: bool = False  # C shares the memory, so only its replacement does harm

    def check(self) -> None:
        memory = self.variable.memory
        if (memory.replaced if self.sharing else memory.changed) > self.since:
            raise Refusal(
                f"it reads an array that may share memory with `{memory.hint}`, which has changed since.",
                "Take a `.copy()` before the change.",
            )


@dataclass(eq=False)
class Line:
    """It is dropped unless it is `kept`, or something that it `writes` is used."""

    text: str
    writes: tuple[Variable, ...] = ()
    kept: bool = False
    call: Any = None  # of a kernel, which can be written again with fewer results


@dataclass(eq=False)
class Block:
    """Statements under a head such as `if (...)`, or under none. With a `function` name they become a function."""

    head: str = ""
    body: list["Line | Block"] = field(default_factory=list)
    otherwise: "Block | None" = None
    loops: bool = False
    function: str = ""
    comment: str = ""

    def walk(self) -> Iterator["Line | Block"]:
        yield self
        for each in self.body:
            yield from each.walk() if isinstance(each, Block) else [each]
        if self.otherwise:
            yield from self.otherwise.walk()


@dataclass(frozen=True)
class Routine:
    """A kernel as a finished C function."""

    number: int
    name: str
    text: str
    tables: frozenset[Variable]


class Writer:
    """Everything that one translation has made so far, and where the next line goes."""

    def __init__(self, call: Any) -> None:
        self.call = call
        self.variables: list[Variable] = []
        self.block, self.init = Block(), Block()
        self.depth = 0  # of the branches and loops that depend on sound
        self.tables: dict[Any, Variable] = {}
        self.routines: dict[str, Routine] = {}
        self.transforms: set[int] = set()
        self.names: set[str] = set()  # of functions and tables
        self.node = ""  # the id of the node being translated
        self.written: set[Variable] = set()
        self.hopeful = False  # that arrays keep what rows were picked from them, and their integers' sign
        self.gathered: set[Variable] = set()  # arrays that rows are picked from without a copy
        self.reads: list[tuple[Variable, str]] = []  # and writes, of each element so far
        self.fresh: dict[int, tuple[Any, bool]] = {}  # arrays made to be written to, and if they are blank
        self.clock = 0  # counts the writes
        self.loans: list[Loan] = []  # all that reads have relied on
        self.checking = True  # that integers fit. The prelude's are all indices
        self.older = 0  # variables were made before the innermost loop of a node's own
        self.replacing = False  # an array is being replaced as a whole
        self.path = object()  # stands for the innermost branch or loop that depends on sound
        self.homes: dict[int, tuple[Any, object]] = {}  # Python's objects, and the path that first named each
        self.outside: dict[int, Any] = {}  # objects that outlive a call, but are no part of the state
        self.states: dict[int, Any] = {}  # the objects and containers that nodes keep

    def variable(
        self, kind: Kind, shape: tuple[int, ...] | None = None, hint: str = "", **rest: Any
    ) -> Variable:
        hint = hint or ("value" if shape is None else "values")
        self.variables.append(
            made := Variable(len(self.variables), kind, shape, hint, node=self.node, depth=self.depth, **rest)
        )
        if shape is not None and made.home == "auto":
            made.natural = self.hopeful
            self.emit("", made)  # its life begins here, even if it is first used inside a loop
        return made

    def mentioned(self, text: str) -> list[Variable]:
        return [self.variables[int(number)] for number in TOKEN.findall(text)]

    def emit(self, text: str, *writes: Variable, kept: bool = False) -> Line:
        if text and self.hopeful and not self.gathered.isdisjoint(writes):
            raise Overwritten
        for variable in writes if text else ():
            if variable.memory.aliased and not self.replacing:
                raise Refusal(
                    f"it writes to `{variable.hint}`, which the state may also hold under another name.",
                    "Give the state a `.copy()`, or fill its array with `[:] =`.",
                )
            variable.memory.changed = self.tick()
        self.written.update(writes)
        self.block.body.append(line := Line(text, writes, kept))
        return line

    def note_novelty(self) -> None:
        """Of a table or a part of the state. A call that adds to `init` after the first is seen to differ from it."""
        self.init.body.append(Line(""))

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def add(self, block: Block) -> Block:
        self.block.body.append(block)
        return block

    @contextmanager
    def inside(self, block: Block, deeper: bool = False) -> Iterator[Block]:
        outer, self.block, self.depth = self.block, block, self.depth + deeper
        path, self.path = self.path, object() if deeper else self.path
        try:
            yield block
        finally:
            self.block, self.depth, self.path = outer, self.depth - deeper, path

    def unique(self, hint: str) -> str:
        """A name for a function or a table."""
        self.names.add(name := free_name(hint, self.names))
        return name


class Overwritten(Exception):
    """A write has dashed a hope about an array. The node is translated again, with copies and checks."""


WRITER: ContextVar[Writer] = ContextVar("writer")


def writer() -> Writer:
    return WRITER.get()


KEYWORDS = """auto break case char const continue default do double else enum extern float for goto if inline int
    long register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while
    asm typeof bool true false linux unix main s work marks in out NULL memcpy memset"""
RESERVED = frozenset(KEYWORDS.split())


def free_name(hint: str, taken: set[str] | frozenset[str]) -> str:
    """A C identifier like the hint. Nothing else of a user's text reaches the code."""
    base = re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_")[:40] or "unused"
    base = f"my_{base}" if re.match(r"\d|(fb|c|separator)_|[A-Z][A-Z_]", base, re.ASCII) else base
    name, number = base, 1
    while name in taken or name in RESERVED:
        number += 1
        name = f"{base}_{number}" if base[-1].isdigit() else f"{base}{number}"
    return name


def comment(text: str, indent: str = "") -> str:
    """Any text as a comment that it cannot end, or splice to the next line."""
    text = "".join(letter if letter == "\n" or letter.isprintable() else " " for letter in text)
    text = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
    lines = [re.sub(r"\\(\s*)$", r"\\ .", line.rstrip()) for line in text.strip().split("\n")]
    if len(lines) == 1:
        return f"{indent}/* {lines[0]} */"
    return "\n".join(
        [f"{indent}/* {lines[0]}", *(f"{indent} * {line}".rstrip() for line in lines[1:]), f"{indent} */"]
    )
