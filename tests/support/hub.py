"""A stand-in for the Hugging Face hub on loopback, which serves one file well or badly."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REVISION = "1" * 40
PIECES = 8


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path, dict(self.headers)))
        if hub.manner == "hanging":
            hub.closing.wait()
            return
        self.send_response(403 if hub.manner == "refusing" else 200)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", f'"{hashlib.sha256(hub.content).hexdigest()}"')
        self.send_header("Content-Length", str(len(hub.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        hub, size = self.server, len(self.server.content) // PIECES
        with suppress(ConnectionError):
            for number in range(PIECES):
                self.wfile.write(hub.content[number * size : (number + 1) * size])
                hub.closing.wait({"slow": 0.3, "stalling": None}.get(hub.manner, 0))

    do_CONNECT = do_HEAD  # as a proxy

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(content):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.content, hub.manner, hub.requests, hub.closing = content, "well", [], threading.Event()
        hub.address = f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
