"""The sizes that only a run can find, such as the number of talkers, in a form that can be typed."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ..errors import FlowbssError, suggest
from .pipeline import Pipeline, Wire
from .plan import plan

Found: TypeAlias = Mapping[Wire, Mapping[str, int]]
MOST_DIGITS = 12  # of a typed size


def findable(pipeline: Pipeline) -> dict[str, tuple[Wire, str]]:
    """Each size that depends on the data, under a name like `people.outputs`, in running order."""
    shapes = plan(pipeline).shapes
    return {
        f"{step.id if wire == step.outputs[0] else '.'.join(wire)}.{size}": (wire, size)
        for step in pipeline.steps.values()
        for wire in step.outputs
        for size in step.node.finds()
        if size in shapes[wire].sizes
    }


def unplanned(pipeline: Pipeline, real: Found) -> Found:
    """Those of a run's sizes that the plan does not arrive at by itself."""
    found: dict[Wire, dict[str, int]] = {}
    shapes = plan(pipeline).shapes
    for wire, size in findable(pipeline).values():
        if (
            size in real.get(wire, {})
            and wire in shapes
            and real[wire][size] != shapes[wire].sizes[size].value
        ):
            found.setdefault(wire, {})[size] = real[wire][size]
            shapes = plan(pipeline, real=found).shapes
    return found


def typed_found(pipeline: Pipeline, found: Found) -> list[str]:
    """What `parse_found` reads."""
    named = findable(pipeline).items()
    return [f"{name}={found[wire][size]}" for name, (wire, size) in named if size in found.get(wire, {})]


def parse_found(pipeline: Pipeline, assignments: Iterable[str]) -> Found:
    """From texts like `people.outputs=2`."""
    known, found = findable(pipeline), dict[Wire, dict[str, int]]()
    for assignment in assignments:
        name, _, number = (part.strip() for part in assignment.partition("="))
        if name not in known:
            raise FlowbssError(f"--found {name}: {pipeline.name} finds no such size.", suggest(name, known))
        if not number.isdecimal() or len(number) > MOST_DIGITS:
            raise FlowbssError(f"--found {name} needs a whole number.", f"Write it like {name}=2.")
        wire, size = known[name]
        found.setdefault(wire, {})[size] = int(number)
    return found
