"""The graph, coloured by cost. Each box is a button."""

from markupsafe import Markup
from nicegui import ui

from ...graph.pipeline import INPUT
from ...views.labels import SCALE
from .bench import Bench
from .widgets import box, button, flag, markup, named, notice, panel

BROAD = 480  # points. A wider graph gets a wider column


def build(bench: Bench) -> None:
    with panel("graph", "Graph") as (sheet, head):
        with head:
            opened = box("line wrap push")
            zoom = named(button("", icon="zoom_in"), "Enlarge the graph")
            zoom.on(
                "click", js_handler="() => document.getElementById('graph').toggleAttribute('data-large')"
            )
        remark = ui.label().classes("notice")
        notice(remark, "")
        with box("body"):
            drawing = markup(classes="drawing")
        with box():
            ui.label("Share of operations. Round boxes learn.").classes("quiet")
            swatch = Markup('<span style="background: {2}; color: {3}">≤ {1:.0%}</span>')
            markup(Markup().join(swatch.format(*step) for step in SCALE), "legend")

    revealed = ""

    def show() -> None:
        nonlocal revealed
        lost = bench.appraisal is not bench.drawn
        notice(remark, "The YAML cannot be drawn, so this is the last graph that could." if lost else "")
        flag(sheet, "stale", lost)
        if not (drawn := bench.drawn.panel):
            return
        svg = str(bench.drawn.drawing)
        for id in (INPUT.node, *drawn.boxes):
            start = Markup('<g id="{}" ').format(drawn.name(id))
            attributes = Markup(
                'role="button" tabindex="0" aria-label="{0}" aria-pressed="{1}" '
                'data-event="choose" data-value="{0}" data-key="node {0}" '
            ).format(id, "true" if id == bench.chosen else "false")
            svg = svg.replace(start, start + attributes)
        width, height = (float(side) for side in svg.split('viewBox="')[1].split('"')[0].split()[2:])
        drawing.style(f"--width: {width}px; --height: {height}px")
        flag(drawing, "broad", width > BROAD)
        drawing.set_content(svg)
        if revealed != (revealed := f"{bench.chosen} {bench.opened}"):
            bench.client.run_javascript("revealChosen()")
        with opened.clear():
            for id in bench.opened:
                named(button(id, lambda id=id: bench.fold(id), "close").classes("pick"), f"Close {id}")

    bench.costed.append(show)
    bench.chose.append(show)
    ui.on("choose", lambda event: bench.choose(str(event.args)))
    ui.on("open", lambda event: bench.unfold(str(event.args)))
