"""Sizes as formulas: polynomials in named symbols, each of which knows its value.

One object serves for the number, the printed formula and the web page. A formula has no truth value and no
order, so a cost cannot branch on a size.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from typing import TYPE_CHECKING, NoReturn, TypeAlias, TypeVar

SLACK = 1e-9  # keeps ceil(3.0000000001) at 3

FUNCTIONS: dict[str, Callable[..., float]] = {
    "ceil": lambda x: math.ceil(x - SLACK),
    "floor": lambda x: math.floor(x + SLACK),
    "log2": lambda x: math.log2(max(x, 1)),
    "min": min,
    "max": max,
    "": lambda x: x,  # brackets around a sum that divides
}


Value = TypeVar("Value")


class _kept(cached_property[Value]):
    """Without the lock that Python 3.11 takes, which is slow, and on which two threads could wait for each other."""

    if not TYPE_CHECKING:

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


@dataclass(frozen=True, eq=False)
class Symbol:
    """A named size. `origin` is the (model, field) that sets it, if a user does. A switch has no name."""

    name: str
    meaning: str
    definition: Formula
    origin: tuple[object, str] | None = None

    @_kept
    def value(self) -> float:
        return self.definition.value


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`, applied."""

    name: str
    arguments: tuple[Formula, ...]

    @_kept
    def value(self) -> float:
        return FUNCTIONS[self.name](*(argument.value for argument in self.arguments))


Product: TypeAlias = frozenset[tuple[Symbol | Call, int]]
Size: TypeAlias = "Formula | float"
_ONE: Product = frozenset()
_ATOMS, _NUMBERS = (Symbol, Call), (float, int)


class Formula:
    """A sum of terms, each a coefficient times a product of powers."""

    def __init__(self, terms: dict[Product, float]) -> None:
        self.terms = terms if all(terms.values()) else {product: w for product, w in terms.items() if w}

    @staticmethod
    def of(size: Size | Symbol | Call) -> Formula:
        if isinstance(size, Formula):
            return size
        return Formula({frozenset({(size, 1)}): 1} if isinstance(size, _ATOMS) else {_ONE: float(size)})

    @_kept
    def value(self) -> float:
        return sum(_evaluate(product, weight) for product, weight in self.terms.items())

    @property
    def is_symbol(self) -> bool:
        if len(self.terms) != 1:
            return False
        [(product, weight)] = self.terms.items()
        return weight == 1 and [(type(factor), power) for factor, power in product] == [(Symbol, 1)]

    def symbols(self) -> Iterator[Symbol]:
        """The symbols that the printed formula shows, with repeats."""
        for _, factors in self.ordered():
            for factor, _ in factors:
                if isinstance(factor, Symbol):
                    yield factor
                else:
                    for argument in factor.arguments:
                        yield from argument.symbols()

    def names(self, size: Callable[[Symbol], Hashable] = lambda symbol: symbol.value) -> dict[Symbol, str]:
        """A name for each symbol shown. Those of one name share it if they have one `size`, and else get primes."""
        names, sizes = {}, dict[str, Hashable]()
        for symbol in dict.fromkeys(self.symbols()):
            name = symbol.name
            while sizes.setdefault(name, size(symbol)) != size(symbol):
                name += "'"
            names[symbol] = name
        return names

    def renamed(self, names: Mapping[Symbol, str]) -> Formula:
        """As it is shown: switches have their values, and symbols that get one name and value become one."""
        merged: dict[tuple[str, float], Formula] = {}

        @cache
        def factor(atom: Symbol | Call) -> Formula:
            if isinstance(atom, Call):
                arguments = tuple(dict.fromkeys(map(whole, atom.arguments)))
                alone = atom.name in ("min", "max") and len(arguments) == 1
                return arguments[0] if alone else Formula.of(Call(atom.name, arguments))
            name = names.get(atom, atom.name)
            return merged.setdefault((name, atom.value), symbol(name, atom.meaning, Formula.of(atom)))

        def whole(formula: Formula) -> Formula:
            terms = (
                math.prod((factor(atom) ** power for atom, power in factors), start=Formula.of(weight))
                for weight, factors in formula.ordered()
            )
            return sum(terms, Formula.of(0))

        return whole(self)

    def parameters(self) -> set[Symbol]:
        """The symbols that users set, however deep they lie in the definitions of others."""
        seen: set[Symbol | Call] = set()
        waiting = [self]
        while waiting:
            for atom in {atom for product in waiting.pop().terms for atom, _ in product} - seen:
                seen.add(atom)
                waiting += [atom.definition] if isinstance(atom, Symbol) else atom.arguments
        return {atom for atom in seen if isinstance(atom, Symbol) and atom.origin}

    def ordered(self) -> list[tuple[float, list[tuple[Symbol | Call, int]]]]:
        """(coefficient, factors) of each term as it is shown: switches have their values, and the largest is first."""
        return self._ordered

    @_kept
    def _ordered(self) -> list[tuple[float, list[tuple[Symbol | Call, int]]]]:
        shown: dict[Product, float] = {}
        for product, weight in self.terms.items():
            switches = frozenset(item for item in product if isinstance(item[0], Symbol) and not item[0].name)
            shown[product - switches] = shown.get(product - switches, 0) + _evaluate(switches, weight)
        terms = sorted(Formula(shown).terms.items(), key=lambda term: -abs(_evaluate(*term)))
        return [(weight, sorted(product, key=_factor_order)) for product, weight in terms]

    def text(self, terms: int | None = None, names: Mapping[Symbol, str] | None = None) -> str:
        """Like `48 N_B N_I N_L + 2 N_F log2(N_F)`, cut to its largest `terms`, with symbols renamed."""
        return _text(self.renamed(names or {}), terms)

    def __add__(self, other: Size) -> Formula:
        if isinstance(other, _NUMBERS):
            return self + Formula.of(other) if other else self
        if not isinstance(other, Formula):
            return NotImplemented
        if not self.terms:
            return other
        terms = dict(self.terms)
        for product, weight in other.terms.items():
            terms[product] = terms.get(product, 0) + weight
        return Formula(terms)

    def __mul__(self, other: Size) -> Formula:
        if isinstance(other, _NUMBERS):
            return Formula({product: weight * float(other) for product, weight in self.terms.items()})
        if not isinstance(other, Formula):
            return NotImplemented
        terms: dict[Product, float] = {}
        for right, right_weight in other.terms.items():
            for left, left_weight in self.terms.items():
                product = _multiply(left, right)
                terms[product] = terms.get(product, 0) + left_weight * right_weight
        return Formula(terms)

    def __pow__(self, power: int) -> Formula:
        if power == 1:
            return self
        if power >= 0:
            return math.prod([self] * power, start=Formula.of(1))
        if len(self.terms) != 1:
            return Formula({frozenset({(Call("", (self,)), power)}): 1})
        [(product, weight)] = self.terms.items()
        return Formula({frozenset((factor, n * power) for factor, n in product): weight**power})

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Formula:
        return self * -1

    def __sub__(self, other: Size) -> Formula:
        return self + -other

    def __rsub__(self, other: Size) -> Formula:
        return -self + other

    def __truediv__(self, other: Size) -> Formula:
        return self * (
            float(other) ** -1 if isinstance(other, _NUMBERS) and other else Formula.of(other) ** -1
        )

    def __rtruediv__(self, other: Size) -> Formula:
        return self**-1 * other

    def __bool__(self) -> NoReturn:
        raise TypeError("A formula cannot branch on a size. Use minimum or maximum, or .value in a check.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(self._terms)

    @_kept
    def _terms(self) -> frozenset[tuple[Product, float]]:
        """A frozen set remembers its hash."""
        return frozenset(self.terms.items())

    def __repr__(self) -> str:
        return self.text()


def _evaluate(product: Product, weight: float) -> float:
    return math.prod(sorted([float(factor.value) ** power for factor, power in product]), start=weight)


def _multiply(left: Product, right: Product) -> Product:
    if not (left and right):
        return left or right
    powers = dict(left)
    for factor, power in right:
        if total := powers.pop(factor, 0) + power:
            powers[factor] = total
    return frozenset(powers.items())


def _factor_order(item: tuple[Symbol | Call, int]) -> tuple[bool, str, float]:
    return isinstance(item[0], Call), item[0].name, item[0].value


def decimal(number: float) -> str:
    """Five significant digits or all those before the point, and never an exponent."""
    return f"{number:.0f}" if abs(number) >= 1e4 else format(Decimal(f"{number:.5g}"), "f")


def _text(formula: Formula, terms: int | None = None) -> str:
    ordered = formula.ordered()
    parts = [("- " if w < 0 else "+ ") + _term(abs(w), f) for w, f in ordered[:terms]]
    if len(parts) < len(ordered):
        parts.append("+ …")
    return " ".join(parts).removeprefix("+ ") or "0"


def _term(weight: float, factors: list[tuple[Symbol | Call, int]]) -> str:
    def show(factor: Symbol | Call, power: int) -> str:
        base = factor.name
        if isinstance(factor, Call):
            base += f"({', '.join(map(_text, factor.arguments))})"
        return base if power == 1 else f"{base}^{power}"

    above = [show(factor, power) for factor, power in factors if power > 0]
    below = [f"/ {show(factor, -power)}" for factor, power in factors if power < 0]
    return " ".join(([] if weight == 1 and above else [decimal(weight)]) + above + below)


def symbol(name: str, meaning: str, size: Size, origin: tuple[object, str] | None = None) -> Formula:
    """A size under a name, which formulas then show in its place."""
    return Formula.of(Symbol(name, meaning, Formula.of(size), origin))


def _call(name: str, *sizes: Size) -> Formula:
    call = Call(name, tuple(dict.fromkeys(map(Formula.of, sizes))))
    if name in ("min", "max") and len(call.arguments) == 1:
        return call.arguments[0]
    constant = all(set(argument.terms) <= {_ONE} for argument in call.arguments)
    return Formula.of(call.value if constant else call)


def ceil(size: Size) -> Formula:
    return _call("ceil", size)


def floor(size: Size) -> Formula:
    return _call("floor", size)


def nearest(size: Size) -> Formula:
    """Rounds half up."""
    return floor(size + 0.5)


def log2(size: Size) -> Formula:
    return _call("log2", size)


def minimum(*sizes: Size) -> Formula:
    return _call("min", *sizes)


def maximum(*sizes: Size) -> Formula:
    return _call("max", *sizes)


def switch(size: Size) -> Formula:
    """1 where a whole size is positive, and else 0. Multiply a cost by it in place of an `if`.

    A printed formula shows only the case that holds.
    """
    return symbol("", "", minimum(1, maximum(0, size)))
