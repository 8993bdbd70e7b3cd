"""The node that stands for a choice while a graph is checked and drawn. No run has it: one alternative takes its place."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from ..cost.operations import Ops
from ..errors import FlowbssError, suggest
from ..node import Node, Port
from ..shapes import Shape
from ..signals import Choice, Signal
from .format import OTHERWISE

DECIDER = "choose"  # the port of the node that picks. Each other port is an alternative, under its name


class Switch(Node):
    """Passes on one of its alternatives. Only the nodes which that one needs are run."""

    equation = r"y = x_{\text{choice}}"
    pick: str | None = None

    @classmethod
    def alternatives(cls) -> list[str]:
        return [name for name in cls.inputs() if name != DECIDER]

    @classmethod
    def outputs(cls) -> Mapping[str, type[Signal]]:
        return {"chosen": Signal}

    def port_for(self, name: str) -> str:
        if name not in self.alternatives() and OTHERWISE not in self.alternatives():
            raise FlowbssError(f"has no alternative {name}.", suggest(name, self.alternatives()))
        return name if name in self.alternatives() else OTHERWISE

    def plan(self, **shapes: Shape | None) -> Shape | None:
        """The first possible alternative's, with the facts that hold for all of them."""
        decider = shapes[DECIDER]
        names = [self.pick] if self.pick else decider and decider.extras.get("among")
        possible = [shape for name in names or self.alternatives() if (shape := shapes[self.port_for(name)])]
        if not possible:
            return None
        return replace(possible[0], facts=frozenset.intersection(*(shape.facts for shape in possible)))

    def cost(self) -> Ops:
        return Ops()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (tuple(self.alternatives()), self.pick)


@cache
def switch_among(names: tuple[str, ...]) -> type[Switch]:
    ports = {DECIDER: Port(kind=Choice)} | dict.fromkeys(names, Port())

    class Among(Switch):
        __doc__ = Switch.__doc__
        passes_on = names[0]

        @classmethod
        def inputs(cls) -> Mapping[str, Port]:
            return ports

    Among.type = "choose"  # set afterwards, since it is not a type that a file can name
    return Among


def _rebuilt(names: tuple[str, ...], pick: str | None) -> Switch:
    return switch_among(names)(pick=pick)
