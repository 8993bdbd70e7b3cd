"""C that holds each node's outputs against Python's, and then puts Python's in their place.

So every node gets the inputs that it had in Python, and a fault shows in its own node alone. The checks are a file
of their own, which includes the graph's C as it ships. They are written once memory is laid out, and read only what
is there for the next node, so the firmware is the same with or without them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from ..export import scalars
from ..export.arrays import Array, as_array, everywhere
from ..export.code import WRITER, Block, Line, Variable, writer
from ..export.driver import Site
from ..export.layout import mentions
from ..export.printing import INDENT, Printer
from ..export.program import Translation
from ..export.scalars import Number, Scalar
from ..export.values import Maybe, parts_of

# A node's id, and the keys that lead from its result to one number or array. With no keys, that there is a result.
Output = tuple[str, tuple[Any, ...]]


@dataclass
class Checks:
    """The checks as C, and each output's number. C takes some outputs for `constants`, so those are checked
    as they are recorded."""

    code: str = ""
    outputs: dict[Output, int] = field(default_factory=dict)
    constants: dict[Output, list[Any]] = field(default_factory=dict)


def node_checks(translation: Translation, state: str) -> Checks:
    """`state` is the struct's type."""
    token = WRITER.set(translation.writer)
    try:
        return _node_checks(translation, state)
    finally:
        WRITER.reset(token)


def _node_checks(translation: Translation, state: str) -> Checks:
    sites, arenas, members = translation.driver.sites, translation.arenas, translation.members
    checks, functions, cases = Checks(constants=_constants(sites)), [], []
    made = dict[int, tuple[str, list[tuple[Output, Block | None]]]]()
    for number, site in enumerate(sites):
        for arena, (blocks, layout) in arenas.items():
            if (later := _mentioned_after(site.line, blocks)) is None:
                continue
            alive = {v for v in later if v in members or v in layout.offsets or v.home == "table"}
            alive |= {v for v in members if v.home == "state"}
            made[number] = arena, list(_site_checks(site, alive, checks))
    for output in checks.constants:
        checks.outputs.setdefault(output, len(checks.outputs))
    for number, (arena, parts) in made.items():
        body = Block()
        with writer().inside(body):
            for output, block in parts:
                if block:
                    writer().add(block)
                elif output in checks.outputs and output not in checks.constants:
                    writer().emit(f"fb_check_skip({checks.outputs[output]});")
        text = Printer(arenas[arena][1], members, f"s->{arena}_").body(body)
        functions.append(f"static void fb_check_site_{number}({state} *s)\n{{\n{INDENT}(void)s;\n{text}}}\n")
        cases.append(f"{INDENT}case {number}: fb_check_site_{number}(s); break;\n")
    switch = f"{INDENT}switch (site) {{\n{''.join(cases)}{INDENT}}}\n"
    checks.code = "\n".join([*functions, f"static void fb_check_site(void *s, int site)\n{{\n{switch}}}"])
    return checks


def _constants(sites: Sequence[Site]) -> dict[Output, list[Any]]:
    """The numbers and arrays that vary at none of their node's sites, with their value at each."""
    found = dict[Output, list[Any]]()
    for site in sites:
        for keys, value, _ in _outputs(site.result, (), ()):
            found.setdefault((site.node, keys), []).append(value)
    return {
        output: values
        for output, values in found.items()
        if all(isinstance(value, np.ndarray | np.number | int | float | complex) for value in values)
    }


def _site_checks(site: Site, alive: set[Variable], checks: Checks) -> Iterator[tuple[Output, Block | None]]:
    """Each output of a call with its check, or with None if it cannot be checked here."""
    w = writer()
    checks.outputs.setdefault((site.node, ()), len(checks.outputs))  # even if C has no result, Python may
    for keys, value, conditions in _outputs(site.result, (), ()):
        output, first_own = (site.node, keys), len(w.variables)
        if keys and not isinstance(value, Scalar | Array):
            yield output, None
            continue
        number = checks.outputs.get(output, len(checks.outputs))
        present = reduce(lambda a, b: scalars.logic(True, a, b), conditions, True)
        with w.inside(Block(f"if ({scalars.text(present)})")) as block:
            _compare(number, value if keys else None)
        needed = {v for each in block.walk() for v in mentions(each) if v.number < first_own}
        if needed <= alive:
            checks.outputs[output] = number
            yield output, block
        else:  # no later node reads it, so C does not keep it
            yield output, None


def _outputs(
    value: Any, keys: tuple[Any, ...], conditions: tuple[Number, ...]
) -> Iterator[tuple[tuple[Any, ...], Any, tuple[Number, ...]]]:
    """The result itself, and every leaf of it, each with the conditions under which it is there."""
    while isinstance(value, Maybe):
        value, conditions = value.value, (*conditions, value.present)
    parts = parts_of(value)
    if value is not None and (parts is None or not keys):
        yield keys, value, conditions
    for key, part in (parts or {}).items():
        yield from _outputs(part, (*keys, key), conditions)


def _compare(number: int, value: Scalar | Array | None) -> None:
    """First all of it is compared and then replaced, since two elements may lie in one place."""
    w = writer()
    if value is None:
        w.emit(f"fb_check_open({number}, 0);")
        return
    array = as_array(value)
    parts = ("re", "im") if array.kind == "complex" else ("re",)
    count = reduce(lambda a, b: a * b, array.shape, len(parts))
    w.emit(f"fb_check_open({number}, {scalars.text(count)});")
    with everywhere(array.shape) as index:
        for part in parts:
            found = scalars.cast(scalars.part(array.at(index), part), "float")
            w.emit(f"fb_check_compare({scalars.text(found)});")
    variable = value.variable if isinstance(value, Scalar) else value.source
    if not isinstance(variable, Variable) or variable.home == "table" or variable.kind != value.kind:
        return
    with everywhere(array.shape) as index:
        place = scalars.text(array.at(index))
        for part in parts:
            member = f".{part}" if array.kind == "complex" else ""
            cast = "(int)" if array.kind in ("bool", "int") else ""
            w.emit(f"{place}{member} = {cast}fb_check_next();")


def _mentioned_after(line: Line, blocks: Sequence[Block]) -> set[Variable] | None:
    """The variables that what runs after a line still mentions, or None if the line is not in these blocks."""

    def following(block: Block) -> list[Line | Block] | None:
        for position, each in enumerate(block.body):
            inner = [] if each is line else following(each) if isinstance(each, Block) else None
            if inner is not None:
                return [*inner, *block.body[position + 1 :]]
        return following(block.otherwise) if block.otherwise else None

    if (rest := following(Block(body=list(blocks)))) is None:
        return None
    return {variable for each in Block(body=rest).walk() for variable in mentions(each)}
