"""The chosen node: what it does and costs, its parameters, its picture and its wires."""

import asyncio
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup
from nicegui import background_tasks, ui

from ...cost.estimate import Estimate
from ...errors import FlowbssError, printable
from ...graph.pipeline import INPUT
from ...node import node_types
from ...views import mathml
from ...views.panel import Panel
from ...views.units import percent, si
from ..draft import OUTPUT, Draft, Parameter
from .bench import Bench, aside
from .controls import Control
from .widgets import box, button, chooser, flag, heading, markup, named, panel, paragraphs

PICTURE_DELAY = 0.25  # seconds. While edits follow faster, the worker is left to make sound
PICTURE = Markup(
    '<figure><img src="data:image/png;base64,{0}" alt="{1}"><figcaption>{1}</figcaption></figure>'
)
QUIET = Markup('<p class="quiet">{}</p>')


def _figures(id: str, drawn: Panel, cost: Estimate | None) -> str:
    if id == INPUT.node:
        return "The sound that the costs are for."
    if id in drawn.opened:
        return "A nested graph, which is open."
    counted = [node for node in drawn.costs(id) if node.on_device]
    if not counted:
        return "Outside the device's total." if drawn.costs(id) else "Not costed."
    operations = drawn.total("operations", id)
    parts = [
        f"{si(operations)} operations",
        f"{percent(operations / (drawn.total('operations') or 1))} of all",
    ]
    if cost and id in cost.loads:
        own = next(node for node in cost.nodes if node.id == id)
        parts += [f"load {cost.loads[id]:.3g}", si(own.values.value * cost.profile.bytes_per_value, "B")]
    return " · ".join(parts)


def _formula(id: str, drawn: Panel) -> Markup:
    own = next((node for node in drawn.costs(id) if node.id == id), None)
    if not own:
        return Markup()
    total = own.block.total.renamed(own.block.total.names())
    symbols = Markup("; ").join(
        Markup("<math>{}</math> = {:.10g} ({})").format(mathml.symbol(name), symbol.value, symbol.meaning)
        for name, symbol in sorted({each.name: each for each in total.symbols()}.items())
    )
    return Markup("<h3>Operations</h3><p>{}</p>{}").format(mathml.formula(total), QUIET.format(symbols))


def _about(type: Any, id: str, drawn: Panel) -> Markup:
    said = Markup().join(
        Markup('<p class="fault">{} <span class="quiet">{}</span></p>').format(
            printable(each.message), printable(each.fix)
        )
        for each in drawn.pipeline.problems
        if each.node == id
    )
    if not (node := node_types().get(str(type))):
        return said
    first, *rest = paragraphs(node)
    said += Markup("<p>{}</p>").format(first)
    if rest:
        said += Markup("<details><summary>More</summary>{}</details>").format(
            Markup().join(map(QUIET.format, rest))
        )
    if node.equation:
        equation = Markup('<div class="scroll" tabindex="0" role="group" aria-label="Equation">{}</div>')
        said += equation.format(mathml.equation(node.equation))
    return said


class Inspector:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.controls = bench, list[Control]()
        self.layout: Any = None  # what the controls were made for
        self.pictured: Any = None
        with panel("node", "Node") as (_, head):
            self.head = head
            with box("body stack") as self.body:
                self.figures = ui.label().classes("quiet").props("id=node-cost")
                self.about = markup()
                self.wires = box("line wrap wires")
                self.parameters = box("parameters")
                self.picture = markup(classes="picture stack")
                self.formula = markup(classes="stack")

    async def show(self) -> None:
        bench = self.bench
        id, shown = bench.chosen, bench.drawn
        if not (drawn := shown.panel):
            return
        draft = shown.draft
        self.figures.set_text(_figures(id, drawn, shown.cost))
        parameters, ports = await aside(lambda: (draft.parameters(id), draft.ports(id)))
        if id != bench.chosen or shown is not bench.drawn or bench.client.is_deleted:
            return
        spec = drawn.specs.get(id, {})
        self.about.set_content(_about(spec.get("type"), id, drawn))
        self.formula.set_content(_formula(id, drawn))
        wires = {(id, port): source for port, source in ports.items()}
        if drawn.holder(drawn.pipeline.output.node) == id:
            wires |= {(OUTPUT, port): source for port, source in draft.ports(OUTPUT).items()}
        kinds = [(each.name, each.kind, each.choices, len(each.stops) > 1) for each in parameters]
        layout = (id, spec.get("type"), kinds, wires, id in bench.opened)
        if layout == self.layout:
            for control, parameter in zip(self.controls, parameters, strict=True):
                control.show(parameter)
            return
        self.layout = layout
        self._title(id, spec)
        self._controls(id, parameters)
        self._wiring(wires)

    def _edit(self, edit: Callable[..., Draft], *arguments: Any) -> None:
        self.bench.edit(lambda draft: edit(draft, *arguments))

    async def _types(self, query: Callable[..., list[str]], *arguments: str) -> dict[str, str]:
        found = await aside(query, self.bench.draft, *arguments)
        return {type: paragraphs(node_types()[type])[0] for type in found if type in node_types()}

    async def _sources(self, id: str, port: str) -> dict[str, str]:
        return dict.fromkeys(await aside(self.bench.draft.sources_for, id, port), "")

    def _title(self, id: str, spec: dict[str, Any]) -> None:
        bench = self.bench
        with self.head.clear():
            ui.label(id).classes("name").props("role=heading aria-level=2")
            if "type" in spec:
                types = partial(self._types, Draft.types_for, id)
                swap = chooser(str(spec["type"]), types, partial(self._edit, Draft.retype, id))
                named(swap, "Swap the type").classes("pick")
            with box("line push"):
                if id in bench.opened:
                    named(button("Close", lambda: bench.fold(id), "unfold_less"), "Open or close")
                elif bench.holds_nodes(id):
                    named(button("Open", lambda: bench.unfold(id), "unfold_more"), "Open or close")
                if id != INPUT.node:
                    button("Remove", lambda: self._edit(Draft.remove, id), "delete_outline")

    def _controls(self, id: str, parameters: Sequence[Parameter]) -> None:
        with self.parameters.clear():
            if parameters:
                heading("Parameters", "h3")
            self.controls = [
                Control(each, partial(self._edit, Draft.set, id, each.name)) for each in parameters
            ]

    def _wiring(self, wires: dict[tuple[str, str], str | None]) -> None:
        def insert(before: tuple[str, str], type: str) -> None:
            known = set(self.bench.draft.graph.nodes if self.bench.draft.graph else ())
            self._edit(Draft.insert, type, before)
            if graph := self.bench.draft.graph:
                self.bench.chosen = next((id for id in graph.nodes if id not in known), self.bench.chosen)

        with self.wires.clear():
            for (id, port), source in wires.items():
                name = "the output" if id == OUTPUT else port
                with box("line port"):
                    ui.label(f"{name} ←").classes("mono")
                    rewire = partial(self._edit, Draft.rewire, id, port)
                    sources = chooser(source or "nothing", partial(self._sources, id, port), rewire)
                    named(sources, f"Rewire {name}").classes("pick")
                    types = partial(self._types, Draft.insertable, id, port)
                    plus = chooser("", types, partial(insert, (id, port)))
                    named(plus, f"Insert before {name}").props('icon=add title="Insert a node here"')
                    plus.props(remove="icon-right")

    async def draw(self) -> None:
        bench = self.bench
        id, heard = wanted = bench.chosen, bench.heard
        if self.pictured and self.pictured[0] != id:
            self.pictured = None
            self.picture.set_content("")
            bench.client.run_javascript(f"getHtmlElement({self.body.id}).scrollTop = 0")
        elif self.pictured:
            await asyncio.sleep(PICTURE_DELAY)
        if not heard or not bench.current or bench.running or self.pictured == wanted:
            return
        if wanted != (bench.chosen, bench.heard):
            return
        try:
            pictures = await asyncio.to_thread(heard.take.picture, id)
            shown = [PICTURE.format(b64encode(png).decode(), printable(caption)) for caption, png in pictures]
        except FlowbssError as error:
            shown = [QUIET.format(str(error))]
        if wanted == (bench.chosen, bench.heard) and not bench.client.is_deleted:
            self.pictured = wanted if shown else (id, None)
            self.picture.set_content("".join([Markup("<h3>In this run</h3>"), *shown]) if shown else "")


def build(bench: Bench) -> None:
    inspector = Inspector(bench)
    bench.stepped.append(lambda: flag(inspector.body, "stale", not bench.current))
    for listeners in (bench.costed, bench.chose):
        listeners.append(lambda: background_tasks.create(inspector.show()))
    for listeners in (bench.sounded, bench.chose):
        listeners.append(lambda: background_tasks.create(inspector.draw()))
