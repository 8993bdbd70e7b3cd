"""One C function as text: names for its variables, and each declared as late as it can be."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .code import TOKEN, TYPES, Block, Line, Refusal, Variable, free_name, writer
from .layout import ARENAS, Layout, arena_of, mentions

INDENT = "    "
WIDTH = 120


def sizes(shape: tuple[int, ...] | None) -> str:
    return "".join(f"[{size}]" for size in shape or ())


def declaration(variable: Variable, name: str) -> str:
    """Of a parameter, a member or a table."""
    kind = f"const {TYPES[variable.kind]}" if variable.constant else TYPES[variable.kind]
    if variable.home == "parameter" and variable.shape is not None:
        return f"{kind} {name}[]{sizes(variable.shape[1:])}"
    return f"{kind} {name}{sizes(variable.shape)}"


def statements(block: Block) -> Iterator[Line | Block]:
    """Those of a block, and of the blocks in it that have no head and so need no braces."""
    for each in block.body:
        if isinstance(each, Block) and not (each.head or each.function):
            yield from statements(each)
        else:
            yield each


class Printer:
    """`members` are the variables that the caller's struct holds, and `arenas` where its scratch memory is."""

    def __init__(self, layout: Layout, members: Mapping[Variable, str] = {}, arenas: str = "") -> None:
        self.layout, self.arenas, self.names = layout, arenas, dict(members)
        self.scope: set[str] = set()
        self.tables: set[Variable] = set()
        self.labels: dict[str, int] = {}
        self.places: dict[Variable, list[tuple[int, tuple[Any, ...]]]] = {}  # when and where each is used
        self.declared: dict[Line | Block, list[Variable]] = {}  # before each statement
        self.time, self.landings = 0, list[int]()

    def declare(self, variable: Variable) -> str:
        scratch = variable.home == "parameter" and not variable.named and variable.hint in ARENAS
        name = variable.hint if scratch else free_name(variable.hint, self.scope | writer().names)
        self.scope.add(name)
        self.names[variable] = f"*{name}" if variable.home == "result" else name
        return self.names[variable]

    def body(self, block: Block) -> str:
        """A variable is declared in the innermost block around all its uses, unless a jump would pass over that."""
        self._survey(block, ())
        for variable, places in self.places.items():
            paths, (first, last) = [path for _, path in places], (places[0][0], places[-1][0])
            if variable.home == "table":
                self.names[variable] = variable.hint
                self.tables.add(variable)
            elif variable.home == "counter" and not all(paths[0][-1] in path for path in paths):
                raise Refusal(
                    f"`{variable.hint}`, or a part of an array that it picks, is used after its loop."
                )
            elif (
                variable not in self.names
                and variable.home != "counter"
                and any(mentions(path[-1]) for path in paths)
            ):
                parting = (n for n, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1)
                depth = min(next(parting, len(paths[0])), *(len(path) - 1 for path in paths))
                if variable in self.layout.offsets:  # a pointer that never changes
                    depth = min(
                        [depth, *(n for n, part in enumerate(paths[0]) if getattr(part, "loops", False))]
                    )
                jumped = any(first < label < last for label in self.landings)
                before = next(statements(block)) if jumped else paths[0][depth - depth % 2]
                self.declared.setdefault(before, []).append(variable)
        return "".join(f"{line}\n" for line in self._lines(block, 1))

    def _survey(self, block: Block, path: tuple[Any, ...]) -> None:
        """A path holds by turns a statement, and which of its sides leads on."""
        for each in statements(block):
            self.time += 1
            if isinstance(each, Line) and each.text.endswith(":;"):
                self.landings.append(self.time)
            for variable in mentions(each) if isinstance(each, Block) or each.text else each.writes:
                if isinstance(each, Block) or each.text or variable not in self.layout.offsets:
                    self.places.setdefault(variable, []).append((self.time, (*path, each)))
            if isinstance(each, Block) and not each.function:
                for side in filter(None, [each, each.otherwise]):
                    self._survey(side, (*path, each, side))

    def _declaration(self, variable: Variable) -> str:
        name, kind = self.declare(variable), TYPES[variable.kind]
        if variable not in self.layout.offsets:
            zero = "0" if variable.shape is None and variable.kind != "complex" else "{0}"
            return f"{kind} {name}{sizes(variable.shape)} = {zero};"
        rows, arena = sizes((variable.shape or ())[1:]), self.arenas + arena_of(variable)
        place = f"{arena} + {self.layout.offsets[variable]}".removesuffix(" + 0")
        if not rows and variable.kind != "complex":
            return f"{kind} *{name} = {place};"
        return f"{kind} {f'(*{name}){rows}' if rows else f'*{name}'} = (void *){f'({place})' if ' ' in place else place};"

    def _text(self, text: str) -> str:
        text = TOKEN.sub(lambda found: self.names[writer().variables[int(found[1])]], text)
        return re.sub(
            "_\x03(\\d+)\x03",
            lambda found: f"_{self.labels.setdefault(found[1], len(self.labels) + 1)}",
            text,
        )

    def _lines(self, block: Block, depth: int) -> list[str]:
        lines, indent, outer = [], INDENT * depth, set(self.scope)
        for each in statements(block):
            prefix = ""
            for variable in self.declared.get(each, ()):
                if (
                    isinstance(each, Line)
                    and each.text.startswith(f"{variable} = ")
                    and each.text.count(str(variable)) == 1
                ):
                    self.declare(variable)
                    prefix = f"{TYPES[variable.kind]} "
                else:
                    lines.append(indent + self._declaration(variable))
            if isinstance(each, Line):
                lines += wrapped(prefix + self._text(each.text), indent) if each.text else []
            elif each.function:
                lines.append(f"{indent}{each.function}(s);")
            else:
                lines += self._block(each, depth)
        self.scope = outer
        return lines

    def _block(self, block: Block, depth: int) -> list[str]:
        indent, outer = INDENT * depth, set(self.scope)
        for variable in mentions(block):
            if variable.home == "counter" and block.head.startswith(f"for (int {variable} "):
                self.declare(variable)
                break
        lines = [*wrapped(f"{self._text(block.head)} {{", indent), *self._lines(block, depth + 1)]
        self.scope, others = outer, list(statements(block.otherwise or Block()))
        if (
            len(others) == 1
            and isinstance(other := others[0], Block)
            and other.head.startswith("if")
            and other not in self.declared
        ):
            first, *rest = self._block(other, depth)
            return [*lines, f"{indent}}} else {first.lstrip()}", *rest]
        if block.otherwise and others:
            lines += [f"{indent}}} else {{", *self._lines(block.otherwise, depth + 1)]
        return [*lines, f"{indent}}}"]


def wrapped(text: str, indent: str) -> list[str]:
    """Broken where the brackets are least deep."""
    lines: list[str] = []
    while True:
        start = indent + 2 * INDENT if lines else indent
        room = max(WIDTH - len(start), WIDTH // 2)
        gaps = [
            found.end()
            for found in re.finditer(r",|(?= [-+?:&|]{1,2} )", text[:room])
            if found.end() > room // 3
        ]
        if len(text) <= room or not gaps:
            break
        at = min(gaps[::-1], key=lambda n: sum(map(text[:n].count, "([")) - sum(map(text[:n].count, ")]")))
        lines, text = [*lines, start + text[:at]], text[at:].lstrip()
    return [*lines, start + text]
