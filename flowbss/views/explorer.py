"""A graph's cost formulas as data, so that a web page can evaluate them for other settings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

from markupsafe import Markup

from .. import documents
from ..cost.estimate import Budget, CostModel, Estimate, NodeCost
from ..cost.profile import Profile, load_profile
from ..errors import FlowbssError
from ..formula import FUNCTIONS, Call, Formula, Product, Symbol
from ..graph.plan import plan
from ..stream.streamed import as_stream
from . import mathml, web
from .cost_command import CostCommand, cost_command
from .diagram import draw
from .labels import SCALE, leading
from .panel import ALL, Panel
from .sliders import Settings, Slider, clashes, origin, parameters, sliders
from .uses import Use

MODELS: tuple[CostModel, ...] = ("counted", "published")
IN_VIEW = 6  # sliders. With the profile and the model they fill two rows, and the rest are folded away


def _order(factor: tuple[Symbol | Call, int]) -> tuple[str, str, list[float], int]:
    """A product is a set, whose own order differs from run to run, as the page's bytes then would."""
    atom, power = factor
    if isinstance(atom, Symbol):
        return atom.name, atom.meaning, [atom.value], power
    return atom.name, "", [argument.value for argument in atom.arguments], power


class _Program:
    """Formulas as a list in which each entry refers only to earlier ones. `explorer.js` evaluates it.

    A setting keeps its `own` value until its slider moves, since a stream may have another than the clips.
    """

    def __init__(self, uses: Sequence[Use], offered: Mapping[str, Slider], typed: Mapping[str, str]) -> None:
        self.uses, self.offered, self.typed, self.entries = uses, offered, typed, list[dict[str, Any]]()
        self.known: dict[Formula | Symbol | Call, int] = {}
        self.evaluated: dict[frozenset[tuple[str, float]], list[float]] = {}

    def key(self, size: Symbol) -> str:
        """The parameter that a symbol stands for, if a setting moves it."""
        keys = ((use, use.keys.get(origin(size), "")) for use in self.uses)
        return next((key for use, key in keys if key and use.typed(key, size)), "")

    def add(self, item: Formula | Symbol | Call) -> int:
        if item not in self.known:
            entry: dict[str, Any]
            if isinstance(item, Formula):
                entry = {"terms": [[weight, self._factors(atoms)] for atoms, weight in item.terms.items()]}
            elif isinstance(item, Call):
                entry = {"call": item.name, "of": [self.add(argument) for argument in item.arguments]}
            elif item.origin and (key := self.key(item)) in self.offered:
                entry = {"setting": key, "own": item.value}
            else:
                return self.add(item.definition)
            self.known[item] = len(self.entries)
            self.entries.append(entry)
        return self.known[item]

    def _factors(self, atoms: Product) -> list[list[int]]:
        return sorted([self.add(atom), power] for atom, power in sorted(atoms, key=_order))

    def evaluate(self, changes: Settings) -> list[float]:
        values = self.evaluated.setdefault(frozenset(changes.items()), [])
        for entry in self.entries[len(values) :]:
            if "terms" in entry:
                total = 0.0
                for term, atoms in entry["terms"]:
                    for atom, power in atoms:
                        term *= values[atom] ** power
                    total += term
                values.append(total)
            elif "call" in entry:
                values.append(FUNCTIONS[entry["call"]](*(values[n] for n in entry["of"])))
            else:
                values.append(changes.get(entry["setting"], entry["own"]))
        return values


@dataclass(frozen=True)
class Written:
    """A node's formula under one model. Each symbol has its name, its meaning and its entry in the program."""

    model: CostModel
    formula: Markup
    symbols: list[tuple[Markup, str, float, int]]
    entry: int


@dataclass(frozen=True)
class Explorer:
    """What `explorer.html` shows."""

    svg: Markup
    in_view: list[Slider]
    folded: list[Slider]
    formulas: dict[str, dict[CostModel, Written]]
    command: CostCommand
    data: dict[str, Any]


def _ends(offered: Mapping[str, Slider]) -> list[Settings]:
    return [{key: slider.values[end]} for key, slider in offered.items() for end in (0, -1)]


def _shown(program: _Program, nodes: list[NodeCost]) -> list[Formula]:
    """Their formulas, in which two symbols share a name only if no slider parts them."""
    for node in nodes:
        program.add(node.block.total)
    tried = [program.evaluate(each) for each in ({}, *_ends(program.offered))]

    def size(symbol: Symbol) -> tuple[float, ...]:
        return tuple(round(values[program.add(symbol)], 6) for values in tried)

    return [node.block.total.renamed(node.block.total.names(size)) for node in nodes]


def _written(program: _Program, node: NodeCost, shown: Formula) -> Written:
    named = {symbol.name: symbol for symbol in shown.symbols()}
    symbols = []
    for name, symbol in sorted(named.items()):
        entry = program.add(symbol)
        key = program.key(next(symbol.definition.symbols()))  # `renamed` wraps the symbol itself
        symbols.append((mathml.symbol(name), key or symbol.meaning, symbol.value, entry))
    return Written(node.model, mathml.formula(shown), symbols, program.add(shown))


def _strongest(program: _Program, cost: Estimate) -> list[str]:
    """The sliders, by how far they move the work or the memory, but first one for the heaviest node in each."""
    work = sum((node.steady.total for node in cost.device), Formula.of(0)) / cost.period
    totals = [program.add(work), program.add(cost.peak_values)]
    heavy = {cost.hotspot, *(node.id for node in sorted(cost.device, key=lambda n: n.values.value)[-1:])}

    def reach(key: str) -> float:
        low, high = (program.evaluate(each) for each in _ends({key: program.offered[key]}))
        return max(abs(high[n] - low[n]) / (high[n] + low[n] or 1) for n in totals)

    ranked = sorted(program.offered, key=reach, reverse=True)
    first = [key for id in sorted(heavy) for key in [k for k in ranked if k.startswith(f"{id}.")][:1]]
    return list(dict.fromkeys(first + ranked))


def _limits(program: _Program, use: Use, cost: Estimate, keys: Iterable[str]) -> list[Settings]:
    """The stops from which the formulas fail, as they do where a node's code branches on a size's `value`."""

    def figures(each: Estimate) -> list[Formula]:
        nodes = [(node.block.total, node.block.count("mul"), node.values) for node in each.device]
        return [each.peak_values, each.delay, *chain(*nodes)]

    def holds(settings: Settings) -> bool:
        try:
            real = figures(
                use.cost_with({program.typed[key]: value for key, value in settings.items()}, cost.model)
            )
        except FlowbssError:  # a stream, or the sizes that a run found, may refuse what clips accept
            return False
        values = program.evaluate(settings)
        return len(real) == len(entries) and all(
            math.isclose(values[n], each.value, abs_tol=1e-3) for n, each in zip(entries, real, strict=True)
        )

    entries, found = [program.add(each) for each in figures(cost)], []
    for key, end in product(keys, (0, -1)):
        value, limit = program.offered[key].values[end], None
        while value != program.offered[key].value and not holds({key: value}):
            limit, value = value, program.offered[key].nearer(value)
        if limit is not None:
            found.append({key: limit})
    return found


def _device(name: str, profile: Profile) -> dict[str, Any]:
    figures = ("clock", "cores", "bytes_per_value", "slowdown", "fixed_point")
    memories = ("internal_memory", "external_memory", "memory")
    return {"name": Path(name).name, **{key: getattr(profile, key) for key in figures + memories}}


def _models(
    program: _Program, use: Use, costs: Mapping[CostModel, Estimate], profiles: Sequence[Profile]
) -> dict[CostModel, dict[str, Any]]:
    """For each cost model, the entries from which the page works out a verdict."""
    limits = _limits(program, use, costs["counted"], program.offered)
    layout = [key for key in program.offered if key.startswith("input.")]  # a published formula may fix these
    return {
        model: {
            "limits": limits + _limits(program, use, cost, layout) if model == "published" else limits,
            "peak": program.add(cost.peak_values),
            "period": program.add(cost.period),
            "delay": program.add(cost.delay),
            "nodes": [
                {
                    "id": node.id,
                    "operations": program.add(node.block.total),
                    "values": program.add(node.values),
                    "cycles": [program.add(profile.cycles(node.steady)) for profile in profiles],
                    "waits": [program.add(profile.cycles(node.hop)) for profile in profiles if node.hop],
                }
                for node in cost.device
            ],
        }
        for model, cost in costs.items()
    }


def explorer(use: Use, budget: Budget | None = None) -> Explorer:
    """For the graph's `input`, as `flowbss cost` is with these options. A budget's latency is left out."""
    budget, written, stream = budget or Budget(), use.written, use.stream
    beside = [Use(written, stream=True)] if not stream and as_stream(written, use.cost) else []
    pipeline, costed = use.running, use.symbolic
    panel = Panel(pipeline, use.cost, source=use.source(pipeline), open=[ALL])
    costs = {model: use.formulas(model) for model in MODELS}
    symbols = parameters(costed, costs.values())
    typed = {key: name for key, size in symbols.items() if (name := use.typed(key, size))}
    accepts = partial(use.accepts, typed=typed)
    offered = sliders(pipeline, {key: symbols[key] for key in typed}, accepts)
    program = _Program([use, *beside], offered, typed)
    strongest = _strongest(program, costs["counted"])
    in_view = strongest if len(strongest) <= IN_VIEW + 1 else strongest[:IN_VIEW]
    shown = {
        model: dict(zip((node.id for node in cost.nodes), _shown(program, list(cost.nodes)), strict=True))
        for model, cost in costs.items()
    }
    formulas: dict[str, dict[CostModel, Written]] = {id: {} for id in pipeline.steps}
    for model, cost in costs.items():
        for node in cost.nodes:
            formulas[node.id][model] = _written(program, node, shown[model][node.id])
    profiles = {pipeline.profile_name: pipeline.profile}
    profiles |= {name: load_profile(name) for name in documents.bundled("profiles") if name not in profiles}
    devices = list(profiles.values())
    models = _models(program, use, costs, devices)
    for model, entries in models.items():
        for entry in entries["nodes"]:
            entry |= {"box": panel.name(entry["id"]), "leading": leading(shown[model][entry["id"]])}
    for live in beside:
        streams = _models(program, live, {model: live.formulas(model) for model in MODELS}, devices)
        for model, entries in models.items():
            entries["stream"] = streams[model]
    shapes = plan(costed, use.source(costed), use.found).shapes
    edges = [
        [program.add(shapes[edge.wire].sizes[axis]) for axis in pipeline.kind(edge.wire).axes]
        for edge in panel.edges
        if edge.wire
    ]
    command = cost_command(written, budget, stream, use.found)
    data = {
        "program": program.entries,
        "models": models,
        "edges": edges,
        "boxes": [(panel.name(id), id) for id in pipeline.steps],
        "profiles": [_device(name, each) for name, each in profiles.items()],
        "sliders": {
            key: {"value": each.value, "values": each.values, "typed": typed[key]}
            for key, each in offered.items()
        },
        "clashes": clashes(offered, accepts),
        "scale": SCALE,
        "budget": {"load": budget.load, "internal": budget.internal},
        "command": command.line,
    }
    return Explorer(
        svg=web.drawing(draw(panel, bare=True).bytes("svg")),
        in_view=[each for key, each in offered.items() if key in in_view],
        folded=[each for key, each in offered.items() if key not in in_view],
        formulas=formulas,
        command=command,
        data=data,
    )
