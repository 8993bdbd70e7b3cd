"""Which nodes run a network, told from what their code names."""

import gc
import inspect
import logging
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import cache, cached_property, partial, partialmethod
from types import CodeType
from typing import Any

from ..errors import FlowbssError

SESSION = "InferenceSession"


@cache
def runs_network(node: type) -> bool:
    return not {"Network", SESSION}.isdisjoint(_named_by(node))


def warn_of_sessions(node: Any) -> None:
    """A bare session's work is in no formula, unless the node also costs the file as a `Network`."""
    names = set(_named_by(node))
    if SESSION in names and "Network" not in names:
        logging.getLogger("flowbss").warning(
            "%s holds an onnxruntime session, whose operations and weights its cost may leave out. "
            "`flowbss audit` counts the operations, and `flowbss.Network` reads both from the file.",
            node.type,
        )


def refuse_export(steps: Iterable[Any]) -> None:
    for step in steps:
        kind: type = type(step.node)
        if step.node.on_device and runs_network(kind):
            message = f"{step.id} runs an ONNX model, and such a node does not export to C."
            raise FlowbssError(message, "Take it out of the graph. `flowbss cost` still predicts its load.")


def copy_but_sessions(state: Any) -> Any:
    """A deep copy of a node's state. A session cannot be copied, and keeps nothing between runs, so it is shared."""
    try:
        return deepcopy(state)
    except TypeError:
        return deepcopy(
            state, {id(each): each for each in gc.get_objects() if type(each).__name__ == SESSION}
        )


def _named_by(node: type) -> Iterator[str]:
    """The attributes and outside classes that its methods use, and the functions of its module that they call."""
    bases = [
        base for base in node.__mro__ if base.__module__.partition(".")[0] not in ("flowbss", "pydantic")
    ]
    waiting = [member for base in bases for member in vars(base).values()]
    for private in getattr(node, "__private_attributes__", {}).values():
        waiting += [private.default, private.default_factory]
    seen, modules = set(), {base.__module__ for base in bases}
    while waiting:
        member = _unwrapped(waiting.pop())
        kind = member if isinstance(member, type) else type(member)
        if kind.__module__.startswith(("onnxruntime", "flowbss.networks")):
            yield kind.__name__
        if inspect.isfunction(member) and member not in seen and member.__module__ in modules:
            seen.add(member)
            names, known = set(_names(member.__code__)), member.__globals__
            yield from names - known.keys()
            waiting += [known[name] for name in names & known.keys()]


def _unwrapped(member: Any) -> Any:
    """The function behind a property or a decorator."""
    if isinstance(member, property):
        member = member.fget
    if isinstance(member, cached_property | partial | partialmethod):
        member = member.func
    return getattr(member, "__wrapped__", member) if callable(member) or inspect.isroutine(member) else member


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
