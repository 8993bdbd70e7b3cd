"""The top line: opening, undoing, progress, saving and downloading."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from markupsafe import Markup
from nicegui import ui

from ...errors import FlowbssError
from .. import downloads
from ..room import Room
from ..session import Exists, Link
from ..takes import Overtaken
from .bench import Bench
from .widgets import FIELD, box, button, markup, named, notice, refusals


def _links(title: str, links: Callable[[], list[Link]]) -> None:
    def fill() -> None:
        with menu.clear():
            for link in (found := links()):
                ui.menu_item(link.title, partial(ui.navigate.to, link.address))
            if not found:
                ui.label("None yet.").classes("quiet q-pa-sm")

    with button(title).props("icon-right=arrow_drop_down"):
        menu = ui.menu().on("before-show", fill)


def _saving(bench: Bench) -> ui.dialog:
    def save(overwrite: bool = False) -> None:
        bench.settling()
        try:
            path = bench.session.save_as(name.value, overwrite)
        except FlowbssError as error:
            ask(str(error), isinstance(error, Exists))
        else:
            dialog.close()
            ui.notify(f"Saved {path.name}.")

    def ask(question: str = "", replacing: bool = False) -> None:
        notice(problem, question)
        replace.set_visibility(replacing)
        confirm.set_visibility(not replacing)

    with (
        ui.dialog().on("before-show", lambda: ask()) as dialog,
        ui.card().style("width: 26rem"),
        box("stack full-width"),
    ):
        ui.label("Save the YAML").classes("text-weight-bold")
        ui.label(f"In {bench.session.folder}").classes("quiet")
        name = ui.input("File name", value="variant.yaml", on_change=lambda: ask()).props(
            f"{FIELD} autofocus"
        )
        name.on("keydown.enter", lambda: save())
        problem = ui.label().classes("notice").props("role=alert")
        with box("line push"):
            button("Cancel", dialog.close)
            replace = button("Replace it", lambda: save(overwrite=True)).classes("main")
            confirm = button("Save", lambda: save()).classes("main")
    ask()
    return dialog


def build(bench: Bench) -> None:
    session = bench.session

    async def download(name: str, make: Callable[[Any], bytes | str], of_take: bool = True) -> None:
        bench.settling()
        with refusals(), suppress(Overtaken):
            if of_take and not bench.current:
                raise FlowbssError(
                    "This graph has no result yet.", "Mend its faults, or let it run to the end."
                )
            taking.props("loading")
            try:
                made = await asyncio.to_thread(
                    make, bench.heard.take if of_take and bench.heard else bench.draft
                )
            finally:
                taking.props(remove="loading")
            ui.download.content(made, name)

    def download_room() -> None:
        if isinstance(session.source, Room):
            ui.download.content(session.source.to_yaml(), "room.yaml")

    with box("line wrap", "header").props("id=bar"):
        markup(Markup("<h1>flowbss <span>studio</span></h1>"), "q-mr-md")
        _links("Graphs", session.graphs)
        _links("Lessons", session.lessons)
        _links("Drafts", session.earlier)
        undo = named(button("", bench.undo, "undo"), "Undo").props('title="Undo (Ctrl-Z)"')
        redo = named(button("", bench.redo, "redo"), "Redo").props('title="Redo (Ctrl-Shift-Z)"')
        with box("line push"):
            status = ui.label().classes("quiet").props("id=status")
            progress = named(ui.linear_progress(show_value=False, size="5px"), "Progress")
            cancel = button("Cancel", bench.cancel)
            again = button("Run again", bench.refresh, "replay")
            with button("Download", icon="download") as taking, ui.menu():
                ui.menu_item("The talkers (zip)", lambda: download("talkers.zip", downloads.talkers_zip))
                ui.menu_item("The report (HTML)", lambda: download("report.html", downloads.report_html))
                ui.menu_item("The C (zip)", lambda: download("c.zip", downloads.c_zip, of_take=False))
                room = ui.menu_item("The room (YAML)", download_room)
            button("Save YAML", _saving(bench).open).classes("main")
        if session.task:
            ui.label(session.task).classes("notice full-width").props("id=task")

    def show_history() -> None:
        undo.set_enabled(session.history.can_undo)
        room.set_visibility(isinstance(session.source, Room))
        redo.set_enabled(session.history.can_redo)

    def show_progress() -> None:
        resting = "Up to date" if bench.current else "Not run"
        status.set_text(f"Working: {bench.status}" if bench.running else resting)
        progress.set_value(bench.done)
        progress.set_visibility(bench.running)
        cancel.set_visibility(bench.running)
        again.set_visibility(bool(bench.failure) and not bench.running and bool(bench.appraisal.cost))

    show_progress()
    bench.edited.append(show_history)
    bench.stepped.append(show_progress)
    ui.on("undo", bench.undo)
    ui.on("redo", bench.redo)
