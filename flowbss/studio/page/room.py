"""What is heard: a room from above, or the user's own recording or scene."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from markupsafe import Markup
from nicegui import events, ui

from ..room import MAX_RT60, MAX_TALKERS, Place, Room
from ..session import MAX_UPLOAD, SOUNDS
from .bench import Bench
from .widgets import FIELD, box, button, markup, named, refusals

SIMULATED = "A simulated room"
DRAWN = 200  # units for the room's depth, in which a talker's radius is 10
QUIET = 60  # dB. At this end of its slider there is no noise
MARK = Markup(
    '<g data-who="{0}" data-key="who {0}" tabindex="0" role="application" transform="translate({1} {2})" '
    'aria-label="{3}, at {4.x:.1f} by {4.y:.1f} m. Arrow keys move it."><title>{3}</title>'
    '<circle class="reach" r="18"/>{5}</g>'
)
LABELLED = Markup('<circle r="10"/><text font-size="12">{}</text>')
ARRAY = Markup(
    '<circle r="10"/><circle class="microphone" cx="-4" r="2.2"/><circle class="microphone" cx="4" r="2.2"/>'
)


def plan(room: Room) -> Markup:
    """With a line for each metre."""
    scale = DRAWN / max(room.size.y, room.size.x / 1.5)
    width, depth = room.size.x * scale, room.size.y * scale

    def mark(who: int | str, name: str, place: Place, shape: Markup) -> Markup:
        return MARK.format(who, place.x * scale, depth - place.y * scale, name, place, shape)

    marks = [mark("array", "The array", room.array, ARRAY)]
    marks += [mark(n, f"Voice {n + 1}", at, LABELLED.format(n + 1)) for n, at in enumerate(room.talkers)]
    if room.loudspeaker:
        marks.append(mark("loudspeaker", "The loudspeaker", room.loudspeaker, LABELLED.format("L")))
    metres = [f"M{n * scale} 0V{depth}" for n in range(1, int(room.size.x) + 1)]
    metres += [f"M0 {depth - n * scale}H{width}" for n in range(1, int(room.size.y) + 1)]
    return Markup(
        '<svg viewBox="0 0 {0} {1}" data-scale="{2}" role="group" aria-label="The room from above">'
        '<rect class="walls" width="{0}" height="{1}" rx="3"/><path class="metres" d="{3}"/>{4}</svg>'
    ).format(width, depth, scale, "".join(metres), Markup().join(marks))


def build(bench: Bench, head: ui.element) -> None:
    session = bench.session
    room = session.source if isinstance(session.source, Room) else None  # kept while a recording is heard

    def change(how: Callable[[Room], Room]) -> None:
        drawing.set_content("")  # a mark that was dragged in vain goes back
        with refusals():
            if room:
                bench.hear(how(room))
        show()

    def move(event: events.GenericEventArguments) -> None:
        who, x, y = (event.args[key] for key in ("who", "x", "y"))
        change(lambda room: room.moved(int(who) if who.isdigit() else who, x, y))

    def choose(name: str) -> None:
        with refusals():
            if name != SIMULATED:
                bench.hear(session.folder / name)
            else:
                graph = bench.draft.graph
                bench.hear(room or (Room.for_graph(graph) if graph else Room.load("mobile")))

    async def receive(event: events.UploadEventArguments) -> None:
        with refusals():
            bench.hear(await asyncio.to_thread(session.upload, event.file.name, await event.file.read()))
        upload.reset()

    def offer() -> None:
        source = session.source
        name = (
            str((session.folder / source).relative_to(session.folder))
            if isinstance(source, Path)
            else SIMULATED
        )
        names = [SIMULATED, *(path.name for path in session.recordings()), name]
        sources.set_options(list(dict.fromkeys(names)), value=name)

    def dial(name: str, low: float, high: float, step: float, how: Callable[[Room, Any], Room]) -> Any:
        with box():
            with box("line"):
                ui.label(name)
                said = ui.label().classes("quiet push")
            slider = named(ui.slider(min=low, max=high, step=step, value=low).props("dense"), name)
            slider.on("change", lambda event: change(lambda room: how(room, event.args)))
        return slider, said

    with head:
        sources = ui.select([SIMULATED], value=SIMULATED, on_change=lambda event: choose(event.value))
        named(sources, "Source").props(f"{FIELD} options-dense").classes("push").style("width: 13rem")
        sources.on("popup-show", offer)
        too_large = f"Choose a recording of at most {MAX_UPLOAD // 10**6} MB."
        upload = ui.upload(
            auto_upload=True,
            max_file_size=MAX_UPLOAD,
            on_upload=receive,
            on_rejected=lambda: ui.notify(too_large),
        )
        upload.props(f'accept="{",".join(SOUNDS)}"').style("display: none")
        # A browser opens its file dialog only within the click.
        button("Upload", icon="upload").on(
            "click", js_handler=f"() => getElement({upload.id}).$refs.qRef.pickFiles()"
        )
    with box("setting") as setting:
        drawing = markup().props("id=room")
        with box("stack"):
            echo = dial("Echo", 0, MAX_RT60, 0.05, lambda room, value: room.but(rt60=value))
            noise = dial(
                "Noise",
                -QUIET,
                0,
                5,
                lambda room, v: room.but(snr=-v) if v > -QUIET else room.but(noise=None),
            )
            voices = dial("Voices", 1, MAX_TALKERS, 1, Room.with_talkers)
            size = ui.label().classes("quiet")

    def show() -> None:
        nonlocal room
        offer()
        setting.set_visibility(isinstance(session.source, Room))
        if not isinstance(session.source, Room):
            return
        room = session.source
        drawing.set_content(plan(room))
        size.set_text(f"{room.size.x:g} × {room.size.y:g} m. Drag the marks.")
        for (slider, said), value, words in (
            (echo, room.rt60, f"RT60 {room.rt60:g} s"),
            (noise, -QUIET, "none") if room.snr is None else (noise, -room.snr, f"SNR {room.snr:g} dB"),
            (voices, len(room.talkers), str(len(room.talkers))),
        ):
            slider.value, said.text = value, words

    show()
    bench.moved.append(show)
    ui.on("move", move)
