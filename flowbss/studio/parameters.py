"""A node's parameters, as controls show them."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import dropwhile
from math import ceil, floor, log10
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..graph.format import Input, is_choice
from ..graph.merging import section
from ..graph.pipeline import INPUT
from ..graph.switch import DECIDER
from ..views.sliders import FACTORS
from .edits import Variant
from .splicing import ABSENT, Keys

Kind = Literal["integer", "number", "boolean", "choice", "text"]
WHOLE_RANGE = 200  # a number whose limits are no further apart may be turned over all of it, like an angle
STEPS = 16  # at least, of a round size, in such a range
QUANTITY = re.compile(r"(\d+(?:\.\d+)?) *([a-z]+)")  # like 128ms


@dataclass(frozen=True)
class Parameter:
    """`default` is the value without this variant's own, and an `optional` one may be None.

    `stops` are values for a slider, in rising order, at which the graph is valid. Those of a number run from
    `low` to `high`. Text with a unit, like `128ms`, has stops too.
    """

    name: str
    value: Any
    default: Any
    description: str
    kind: Kind
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()
    stops: tuple[Any, ...] = ()
    optional: bool = False


def keys_of(id: str, name: str) -> Keys:
    return (id, name) if id == INPUT.node else ("nodes", id, name)


def parameters(variant: Variant, id: str) -> list[Parameter]:
    """Those of a node, of a choice or of `input`. A nested graph has none of its own."""
    if is_choice(spec := variant.specs.get(id)):
        names = tuple(name for name in variant.sockets(id) if name != DECIDER)
        help = "Take this one, and ask no node."
        return [
            Parameter("pick", section(spec).get("pick"), None, help, "choice", choices=names, optional=True)
        ]
    model = Input if id == INPUT.node else variant.node_class(id)
    return [_parameter(variant, id, model, name) for name in _fields(model)] if model else []


@cache
def _fields(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    return section(model.model_json_schema(), "properties")


def _parameter(variant: Variant, id: str, model: type[BaseModel], name: str) -> Parameter:
    keys, field = keys_of(id, name), _fields(model)[name]

    def value_in(each: Variant) -> Any:
        return section(each.pipeline.document.data, *keys[:-1]).get(name, field.get("default"))

    own = name in section(variant.document.data, *keys[:-1])
    without = variant.but({keys: ABSENT}) if own else variant
    value, default = value_in(variant), value_in(without if without.drawable else variant)
    forms = [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]
    form, optional = forms[0], len(forms) < len(field.get("anyOf", ()))
    plain = Parameter(name, value, default, field.get("description", ""), "text", optional=optional)
    if all("enum" in each or "const" in each for each in forms):
        choices = tuple(choice for each in forms for choice in each.get("enum", [each.get("const")]))
        return replace(plain, kind="choice", choices=choices)
    if form.get("type") == "boolean":
        return replace(plain, kind="boolean")
    # The stops lie around the default, so that a slider stays as it is while it is turned.
    numeric = len(forms) == 1 and form.get("type") in ("integer", "number")
    if numeric:
        stops: list[Any] = _stops(form, default, value)
    elif found := QUANTITY.fullmatch(str(default)):
        same = QUANTITY.fullmatch(str(value))
        now = float(same[1]) if same and same[2] == found[2] else None
        stops = [f"{each:g}{found[2]}" for each in _stops({"type": "integer"}, float(found[1]), now)]
    else:
        return plain

    def refused(stop: Any) -> bool:
        return not variant.accepts(variant.but({keys: stop}))

    # The node itself may refuse any stop. What the graph refuses lies at the ends, and takes longer to find.
    stops = [stop for stop in stops if _allows(model, name, stop)]
    stops = list(dropwhile(refused, reversed(list(dropwhile(refused, stops)))))[::-1]
    if not numeric:
        return replace(plain, stops=tuple(stops))
    low, high = (stops[0], stops[-1]) if len(stops) > 1 else (None, None)
    return replace(plain, kind=form["type"], low=low, high=high, stops=tuple(stops))


def _allows(model: type[BaseModel], name: str, value: Any) -> bool:
    try:
        model.model_validate({name: value})
    except ValidationError as error:
        return all(each["loc"][:1] != (name,) for each in error.errors())
    return True


def _stops(form: dict[str, Any], default: Any, value: Any) -> list[float]:
    low = form.get("minimum", form.get("exclusiveMinimum", -float("inf")))
    high = form.get("maximum", form.get("exclusiveMaximum", float("inf")))
    given = [each for each in (default, value) if type(each) in (int, float) and low <= each <= high]
    around = next((each for each in given if each), None)
    if high - low <= WHOLE_RANGE and (not around or low < 0 or around * FACTORS[-1] >= high):
        decade = 10 ** floor(log10((high - low) / STEPS or 1))
        step = next(
            decade * each for each in (5, 2.5, 2, 1) if decade * each * STEPS <= high - low or each == 1
        )
        tried = [low, high, *(step * number for number in range(ceil(low / step), floor(high / step) + 1))]
    else:
        tried = [min(max((around or max(low, 1)) * factor, low), high) for factor in FACTORS]
    rounded = {round(each) if form["type"] == "integer" else float(f"{each:.6g}") for each in tried}
    return sorted({*given, *rounded} - {form.get("exclusiveMinimum"), form.get("exclusiveMaximum")})
