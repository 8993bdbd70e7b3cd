"""Serving the page: on loopback, behind the guard, and confined to one folder."""

import asyncio
import inspect
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import Client, app, ui
from starlette.formparsers import MultiPartParser

from ..confinement import confined
from ..errors import FlowbssError
from . import openings, page
from .guard import LOOPBACK, Guard
from .kept import Kept, Store
from .session import MAX_UPLOAD, Session

MOST_TABS = 16  # each has a worker process
FORM = 10_000  # bytes that a browser may wrap around an uploaded file
LARGEST_MESSAGE = 4_000_000  # bytes, on the socket
TYPING = 0.4  # seconds for the last keys before a reload to become an edit
PATIENCE = 10  # seconds that a tab may be silent before its worker is freed


class Studio:
    """The open tabs, and what a new one begins with."""

    def __init__(self, folder: Path, start: Kept, node_files: Sequence[Path]) -> None:
        self.folder, self.start, self.node_files = folder, start, node_files
        self.store, self.sessions = Store(folder), set[Session]()
        self.store.tidy()
        kept = (self.store.read(tab) for tab in self.store.tabs())
        alike = (each for each in kept if each and (each.opened, each.begun) == (start.opened, start.text))
        self.left = next(alike, None)

    async def show(self, client: Client, tab: str = "", graph: str = "", lesson: str = "") -> None:
        try:
            if len(self.sessions) >= MOST_TABS:
                raise FlowbssError(f"{MOST_TABS} tabs are open.", "Close one, and then reload this one.")
            kept, notice = await self._opening(tab, graph, lesson)
            session = Session(self.folder, kept, self.node_files, notice)
            self.sessions.add(session)
            client.on_delete(lambda: self._close(session))
            session.keep()
        except FlowbssError as error:
            ui.label(str(error)).props("role=alert").style("white-space: pre-wrap")
            ui.link("Back to the studio", "/")
            return
        ui.add_head_html(f'<script>history.replaceState(null, "", "?tab={session.tab}")</script>')
        if inspect.isawaitable(built := page.build(session)):
            await built

    async def _opening(self, tab: str, graph: str, lesson: str) -> tuple[Kept, str]:
        if lesson:
            return await asyncio.to_thread(openings.of_lesson, self.folder, lesson), ""
        if graph:
            return openings.of_graph(self.folder, graph), ""
        if tab:
            if any(session.tab == tab for session in self.sessions):
                await asyncio.sleep(TYPING)
            kept = self.store.read(tab)
            return (kept, "") if kept else (self.start, "That draft cannot be read, so this is a new one.")
        left, self.left = self.left, None
        if left and left.model_dump(exclude={"tries"}) != self.start.model_dump(exclude={"tries"}):
            return left, "This is your draft as you left it."
        return self.start, ""

    def _close(self, session: Session) -> None:
        self.sessions.discard(session)
        session.close()

    def close(self) -> None:
        for session in list(self.sessions):
            self._close(session)


def serve(
    folder: Path,
    opening: Callable[[], Kept],
    node_files: Sequence[Path],
    port: int,
    browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Runs until it is interrupted. Port 0 is any free one."""
    with _listening(port) as listener, confined(folder), suppress(KeyboardInterrupt):
        studio = Studio(folder, opening(), node_files)
        place = f"/{secrets.token_hex(8)}"
        guard = Guard(_application(studio, place), listener.getsockname()[1], place, MAX_UPLOAD + FORM)
        app.on_startup(lambda: announce(guard.address()))
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[guard.address_for_one_use()], daemon=True).start()
        config = uvicorn.Config(
            guard,
            log_level="warning",
            access_log=False,  # it would hold the token
            proxy_headers=False,
            server_header=False,
            ws_max_size=LARGEST_MESSAGE,
            timeout_graceful_shutdown=2,
        )
        try:
            uvicorn.Server(config).run([listener])
        finally:
            studio.close()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise FlowbssError(
            f"port {port} is taken, or is not yours to use.", "Leave --port out, and a free one is chosen."
        ) from error


def _application(studio: Studio, place: str) -> FastAPI:
    MultiPartParser.spool_max_size = MAX_UPLOAD  # or uploads would wait in the system's temporary folder
    ui.page("/", response_timeout=60)(studio.show)  # a lesson's room may have to be simulated
    app.on_shutdown(studio.close)
    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        mount_path=place,
        title="flowbss studio",
        dark=None,
        language="en-US",
        reconnect_timeout=PATIENCE,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return outer
