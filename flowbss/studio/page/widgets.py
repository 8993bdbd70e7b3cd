"""The few controls that the panels are made of. Users' text goes only into labels, props and `Markup.format`."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from markupsafe import Markup
from nicegui import ui

from ...errors import FlowbssError
from ...views.table import Table

E = TypeVar("E", bound=ui.element)
FIELD = "dense outlined hide-bottom-space"


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def markup(content: Markup | None = None, classes: str = "") -> ui.html:
    """`Markup` has escaped whatever went into it."""
    return ui.html(str(content or ""), sanitize=False).classes(classes)


def heading(text: str, tag: str = "h2") -> None:
    ui.html(str(Markup.escape(text)), sanitize=False, tag=tag)


def named(element: E, name: str) -> E:
    """What a screen reader calls it, and by which it keeps the focus when it is drawn anew."""
    element.props.update({"aria-label": name, "data-key": name})
    return element


@contextmanager
def panel(id: str, title: str) -> Iterator[tuple[ui.element, ui.element]]:
    """A titled sheet, and the line of its title."""
    with box("panel", "section").props(f'id={id} aria-label="{title}"') as sheet:
        with box("head line wrap") as head:
            heading(title)
        yield sheet, head


def button(text: str, action: Callable[..., Any] | None = None, icon: str | None = None) -> ui.button:
    return ui.button(text, on_click=action, icon=icon, color=None).props("flat no-caps no-wrap :ripple=false")


def flag(element: ui.element, name: str, on: bool) -> None:
    element.classes(add=name if on else None, remove=None if on else name)


def notice(label: ui.label, text: str) -> None:
    """Shows the label only while it has something to say."""
    label.set_text(text)
    label.set_visibility(bool(text))


@contextmanager
def refusals() -> Iterator[None]:
    """Tells the user what was refused, and why."""
    try:
        yield
    except FlowbssError as error:
        ui.notify(str(error), multi_line=True, close_button="Close", timeout=10_000)


def chooser(
    text: str, options: Callable[[], Awaitable[Mapping[str, str]]], pick: Callable[[str], Any]
) -> ui.button:
    """A button with a menu of names and what they mean. Finding what fits takes time, so it waits until it is opened."""

    async def fill() -> None:
        with menu.clear():
            ui.label("Finding what fits…").classes("quiet q-pa-sm")
        found = await options()
        if menu.is_deleted:
            return
        with menu.clear():
            for name, about in found.items():
                with ui.menu_item(on_click=lambda name=name: pick(name)), ui.item_section():
                    ui.label(name).classes("mono")
                    if about:
                        ui.label(about).classes("quiet")
            if not found:
                ui.label("Nothing else fits here.").classes("quiet q-pa-sm")

    with button(text).props("icon-right=arrow_drop_down") as opener:
        menu = ui.menu().on("before-show", fill)
    return opener


def table(data: Table) -> Markup:
    def row(tag: str, cells: Any) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return Markup("<tr>{}</tr>").format(
            Markup().join(cell.format(tag, side, text) for side, text in zip(data.align, cells, strict=False))
        )

    rows = Markup().join([row("th", data.header), *(row("td", cells) for cells in data.rows)])
    notes = Markup('<p class="quiet">{}</p>').format(" ".join(data.notes))
    return Markup('<table aria-label="{}">{}</table>{}').format(data.title, rows, notes)


def paragraphs(documented: object) -> list[str]:
    return [" ".join(part.split()) for part in inspect.cleandoc(documented.__doc__ or "").split("\n\n")]
