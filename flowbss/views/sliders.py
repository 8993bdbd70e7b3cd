"""The settings that a page offers for a graph's costs, and the combinations of them that the graph refuses."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias, get_args

from ..cost.estimate import CostModel, Estimate
from ..documents import Model
from ..formula import Formula, Symbol, symbol
from ..graph.costing import estimate
from ..graph.pipeline import INPUT, Pipeline, Step

FACTORS = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 1, 3 / 2, 2, 3, 4, 6, 8)  # a slider's stops, around the graph's value

Settings: TypeAlias = dict[str, float]
Accepts: TypeAlias = Callable[[Settings], bool]


@dataclass(frozen=True)
class Slider:
    """`values` are those at which the graph is valid, in rising order."""

    key: str
    help: str
    value: float
    values: list[float]

    def nearer(self, value: float) -> float:
        """The next stop toward the graph's own value."""
        return self.values[self.values.index(value) + (1 if value < self.value else -1)]


def _owners(pipeline: Pipeline) -> dict[str, Model]:
    return {INPUT.node: pipeline.input, **{step.id: step.node for step in pipeline.steps.values()}}


def keys_of(pipeline: Pipeline) -> dict[tuple[int, str], str]:
    """What `--set` calls each parameter of the graph, by the `origin` of its symbol."""
    owners = reversed(_owners(pipeline).items())
    return {
        (id(owner), field): f"{name}.{field}" for name, owner in owners for field in type(owner).model_fields
    }


def origin(size: Symbol) -> tuple[int, str]:
    owner, field = size.origin or (None, "")
    return id(owner), field


def parameters(pipeline: Pipeline, costs: Iterable[Estimate]) -> dict[str, Symbol]:
    """By key, all that the operations, the memory or the delay depend on."""
    formulas = []
    for cost in costs:
        formulas += [cost.peak_values, cost.period, cost.delay]
        formulas += [each for n in cost.device for each in (n.block.total, n.steady.total, n.values)]
    used = Formula({product: 1 for each in formulas for product in each.terms}).parameters()
    keys = keys_of(pipeline)
    return {key: each for each in used if (key := keys.get(origin(each)))}


def symbolic(pipeline: Pipeline, declared: Collection[str]) -> Pipeline:
    """For costing only: each number that is not `declared` a symbol becomes one, if the nodes can plan with that.

    Code that branches on a number, or rounds it outside a formula, raises an error, and that number stays.
    """

    @cache  # one copy serves all tries, so that its plan and its cost are reused
    def copied(id: str, fields: tuple[str, ...]) -> Step:
        node = pipeline.steps[id].node.model_copy()
        for field in fields:
            vars(node)[field] = symbol(
                field.replace("_", " "), f"{id}.{field}", vars(node)[field], (node, field)
            )
        return replace(pipeline.steps[id], node=node)

    def turned(fields: list[tuple[str, str]]) -> Pipeline:
        steps = {id: copied(id, tuple(field for of, field in fields if of == id)) for id in pipeline.steps}
        return replace(pipeline, steps=steps)

    @cache
    def works(*fields: tuple[str, str]) -> bool:
        return _can_be_costed(turned(list(fields)))

    def with_more(kept: list[tuple[str, str]], more: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if not more or works(*kept, *more):
            return kept + more
        half = len(more) // 2
        return with_more(with_more(kept, more[:half]), more[half:]) if half else kept

    numbers = [
        (id, field)
        for id, step in pipeline.steps.items()
        for field, value in step.node
        if type(value) in (int, float) and f"{id}.{field}" not in declared
    ]
    return turned(with_more([], numbers))


def _can_be_costed(pipeline: Pipeline) -> bool:
    try:
        return all(len(estimate(pipeline, each).nodes) == len(pipeline.steps) for each in get_args(CostModel))
    except Exception:  # whatever a node's code makes of a formula in place of a number
        return False


def sliders(pipeline: Pipeline, symbols: Mapping[str, Symbol], accepts: Accepts) -> dict[str, Slider]:
    """One for each of these parameters that can take another value."""
    found = {}
    for key, parameter in symbols.items():
        id, _, field = key.rpartition(".")
        owner, own = _owners(pipeline)[id], parameter.value
        written = getattr(owner, field)
        if isinstance(written, int | float) and written != own:
            continue  # the symbol is in another unit than its parameter
        tried = {float(f"{own * factor:.6g}") for factor in FACTORS if factor != 1}
        if not isinstance(written, float):
            tried = {round(value) for value in tried if round(value)}  # a node may take another path at 0
        others = [value for value in tried - {own} if accepts({key: value})]
        values = [int(value) if value == int(value) else value for value in sorted([own, *others])]
        if others:
            help = type(owner).model_fields[field].description
            found[key] = Slider(key, help or "", values[values.index(own)], values)
    order = list(_owners(pipeline))
    return {
        key: found[key] for key in sorted(found, key=lambda key: (order.index(key.rpartition(".")[0]), key))
    }


def corners(offered: Mapping[str, Slider]) -> Iterator[Settings]:
    """A few settings with each slider at an end, in which any three sliders meet in all eight ways.

    The ends are the parities of a row's number under odd masks, of which any three are independent.
    """
    for row in range(1 << (2 * len(offered) - 1).bit_length()):
        yield {
            key: slider.values[-((row & (2 * n + 1)).bit_count() % 2)]
            for n, (key, slider) in enumerate(offered.items())
        }


def clashes(offered: Mapping[str, Slider], accepts: Accepts) -> list[Settings]:
    """The mildest settings that the graph refuses together. It refuses all that lie as far out or further.

    From each corner the search steps back, along each slider of a clash, until the graph is valid.
    """
    found: list[Settings] = []

    def beyond(far: Settings, near: Settings) -> bool:
        own = {key: offered[key].value for key in near}
        return all(min(own[k], far[k]) <= near[k] <= max(own[k], far[k]) for k in near)

    def valid(settings: Settings) -> bool:
        return accepts({k: value for k, value in settings.items() if value != offered[k].value})

    def mildest(settings: Settings) -> Settings:
        for key, slider in offered.items():
            if not valid(settings | {key: slider.value}):
                settings = settings | {key: slider.value}
        for key, slider in offered.items():
            while settings[key] != slider.value:
                if valid(step := settings | {key: slider.nearer(settings[key])}):
                    break
                settings = step
        return {key: value for key, value in settings.items() if value != offered[key].value}

    waiting, seen = list(corners(offered)), set()
    while waiting:
        settings = waiting.pop()
        if (point := tuple(settings.values())) in seen:
            continue
        seen.add(point)
        clash = next((each for each in found if beyond(settings, each)), None)
        if clash is None and not valid(settings):
            found.append(clash := mildest(settings))
        waiting += [settings | {key: offered[key].nearer(value)} for key, value in (clash or {}).items()]
    return found
