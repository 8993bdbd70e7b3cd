"""What is needed, and where it lives. Arrays that are never alive together share memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .code import Block, Kind, Line, Variable, writer

ARENAS: dict[str, Kind] = {"work": "float", "marks": "int"}  # C lets no float stand in for an int
SMALL = 16  # words: an array no larger goes on the stack, where the compiler can keep it in registers


def arena_of(variable: Variable) -> str:
    return "marks" if variable.kind in ("bool", "int") else "work"


def mentions(statement: Line | Block) -> list[Variable]:
    return writer().mentioned(statement.text if isinstance(statement, Line) else statement.head)


def prune(blocks: Sequence[Block], wanted: set[Variable]) -> set[Variable]:
    """Drop all that leads to nothing wanted, in the kernels too, and give the variables that are left."""
    while True:
        used, statements = _sweep(blocks, wanted), [each for block in blocks for each in block.walk()]
        counts = Counter(variable for each in statements for variable in _read(each))
        unread = {variable for variable, count in counts.items() if count == 1 and variable.home == "auto"}
        if not sum(each.call.trim(unread) for each in statements if isinstance(each, Line) and each.call):
            return used


def _read(statement: Line | Block) -> list[Variable]:
    """What it mentions, but for the variable that it only assigns to."""
    found = mentions(statement)
    assigns = isinstance(statement, Line) and not statement.call and statement.text.startswith("\x01")
    return found[1:] if assigns else found


def _sweep(blocks: Sequence[Block], wanted: set[Variable]) -> set[Variable]:
    writers: dict[Variable, list[Line]] = {}
    around: dict[Line | Block, Block] = {}
    todo: list[Line | Block] = []
    for each in (each for block in blocks for each in block.walk()):
        if isinstance(each, Block):
            around |= dict.fromkeys([*each.body, *filter(None, [each.otherwise])], each)
        elif each.text:
            if each.kept or not wanted.isdisjoint(each.writes):
                todo.append(each)
            for variable in each.writes:
                writers.setdefault(variable, []).append(each)
    alive, used = set[Line | Block](), set[Variable]()
    while todo:
        if (each := todo.pop()) not in alive:
            alive.add(each)
            found = set(mentions(each)) - used
            used |= found
            todo += [*filter(None, [around.get(each)]), *(line for v in found for line in writers.get(v, ()))]

    def sweep(block: Block) -> None:
        born = [
            each
            for each in block.body
            if isinstance(each, Line) and not each.text and used.intersection(each.writes)
        ]
        block.body = [each for each in block.body if each in alive or each in born]
        block.otherwise = block.otherwise if block.otherwise in alive else None
        for inner in (*block.body, block.otherwise):
            if isinstance(inner, Block):
                sweep(inner)

    for block in blocks:
        sweep(block)
    return used


class Layout:
    """Offsets for the arrays of some blocks that run one after the other. `shared` ones outlive a C function."""

    def __init__(self, blocks: Sequence[Block], shared: Iterable[Variable] = ()) -> None:
        self.lives: dict[Variable, list[int]] = {}
        self.loops: list[tuple[int, int]] = []
        self.branches: list[tuple[int, int, int]] = []
        self.time = 0
        for block in blocks:
            self._visit(block)
        shared = set(shared)
        arrays = [
            v
            for v in self.lives
            if v.home == "auto" and v.shape is not None and (v.words > SMALL or v in shared)
        ]
        spans = {variable: self._span(variable) for variable in arrays}
        self.offsets: dict[Variable, int] = {}
        self.sizes = dict.fromkeys(ARENAS, 0)
        for variable in sorted(arrays, key=lambda v: -v.words):
            self.offsets[variable] = offset = _first_gap(variable.words, self._taken(variable, spans))
            self.sizes[arena_of(variable)] = max(self.sizes[arena_of(variable)], offset + variable.words)

    def _visit(self, block: Block) -> None:
        began = self.time + 1
        for each in (block, *block.body):
            if isinstance(each, Block) and each is not block:
                self._visit(each)
                continue
            self.time += 1
            for variable in [*mentions(each), *getattr(each, "writes", ())]:
                self.lives.setdefault(variable, []).append(self.time)
        if block.loops:
            self.loops.append((began, self.time))
        if block.otherwise:
            middle = self.time
            self._visit(block.otherwise)
            self.branches.append((began, middle, self.time))

    def _span(self, variable: Variable) -> int:
        """A bit for each moment of its life.

        One that is used inside a loop and outside it lasts through all its rounds. One that is last used after an
        `else` is dead in the first branch, once that is done with it.
        """
        times = self.lives[variable]
        first, last = times[0], times[-1]
        for began, ended in self.loops:
            if (began <= first <= ended) != (began <= last <= ended):
                first, last = min(first, began), max(last, ended)
        life = _moments(first, last)
        for began, middle, ended in self.branches:
            inner = [
                end
                for start, end in self.loops
                if began < start <= middle and any(start <= t <= end for t in times)
            ]
            if first < began and middle < last <= ended:
                life &= ~_moments(
                    max([began, *inner, *(time for time in times if time <= middle)]) + 1, middle
                )
        return life

    def _taken(self, variable: Variable, spans: dict[Variable, int]) -> Iterator[tuple[int, int]]:
        for other, offset in self.offsets.items():
            if arena_of(other) == arena_of(variable) and spans[other] & spans[variable]:
                yield offset, offset + other.words


def _moments(first: int, last: int) -> int:
    return (1 << last + 1) - (1 << first)


def _first_gap(size: int, taken: Iterable[tuple[int, int]]) -> int:
    offset = 0
    for start, end in sorted(taken):
        if start - offset >= size:
            break
        offset = max(offset, end)
    return offset
