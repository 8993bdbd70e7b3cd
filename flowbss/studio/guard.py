"""Who is answered. The guard wraps the whole application, so no route, file or socket can be left out."""

import secrets
from collections.abc import Mapping
from html import escape
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
# Vue compiles its templates in the page, which needs inline scripts and eval. No source but this server is named.
POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
NO_TOKEN = (
    "Open the address that `flowbss studio` printed. It is new at each start, and your drafts are kept."
)


class Guard:
    """Trades the token of the printed address for a cookie, and passes on only requests that carry it.

    A browser sends a cookie to every port of a host. This one is for the random path `place`, at which the
    application is mounted, so that no other server on this computer is sent it.
    """

    def __init__(self, app: ASGIApp, port: int, place: str, largest_body: int) -> None:
        self.app, self.port, self.place, self.largest_body = app, port, place, largest_body
        # A browser leaves HTTP's own port out of Host and Origin.
        self.hosts = {name if port == 80 else f"{name}:{port}" for name in (LOOPBACK, "localhost")}
        self.cookie = f"flowbss-studio-{port}"
        self._token, self._key = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._ticket = ""

    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={self._token}"

    def address_for_one_use(self) -> str:
        """For starting a browser, whose command line other users of the computer can read."""
        self._ticket = secrets.token_urlsafe(24)
        return f"http://{LOOPBACK}:{self.port}/?token={self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif (answer := self._own_answer(HTTPConnection(scope))) is None:
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before it is accepted, this is a 403
        else:
            await answer(scope, receive, send_with_headers)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or the welcome, or None for a request that the application may see."""
        headers = request.headers
        host = headers.get("host")
        if host not in self.hosts:
            return PlainTextResponse(f"The studio answers only as {LOOPBACK}:{self.port}.", 403)
        # Browsers name the origin of every socket. Of plain requests they may name only the kind of site.
        origin = headers.get("origin", None if request.scope["type"] == "websocket" else f"http://{host}")
        if origin != f"http://{host}":
            return PlainTextResponse("The studio answers only its own page.", 403)
        if request.scope["path"] == "/" and self._admits(request.query_params.get("token", "")):
            return self._welcome(request.query_params)
        if not _same(request.cookies.get(self.cookie, ""), self._key):
            return PlainTextResponse(NO_TOKEN, 403)
        # To SameSite, a page on another port of this computer is the same site.
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return PlainTextResponse("The studio answers only its own page.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("An upload must state its length.", 411)
        if int(headers.get("content-length", 0)) > self.largest_body:
            return PlainTextResponse("This upload is too large. Put the file in the studio's folder.", 413)
        return None

    def _admits(self, token: str) -> bool:
        if self._ticket and _same(token, self._ticket):
            self._ticket = ""
            return True
        return _same(token, self._token)

    def _welcome(self, query: Mapping[str, str]) -> Response:
        """Sets the cookie and takes the token out of the address.

        It is a page and no redirect, which would go without the cookie if a link on another site led here.
        """
        onward = f"{self.place}/?" + urlencode(
            {name: value for name, value in query.items() if name != "token"}
        )
        response = HTMLResponse(
            f'<!doctype html><meta name="color-scheme" content="light dark"><title>flowbss studio</title>'
            '<link rel="icon" href="data:,">'  # or the browser asks for one at the root, without the cookie
            f'<meta http-equiv="refresh" content="0; url={escape(onward)}">',
            headers={"Cache-Control": "no-store"},
        )
        response.set_cookie(self.cookie, self._key, path=self.place, httponly=True, samesite="strict")
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
