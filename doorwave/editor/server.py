"""The editor's web server. It listens on loopback, and answers only the page that it opened."""

import json
import secrets
import sys
import traceback
import webbrowser
import zlib
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from doorwave.editor.actions import Editor
from doorwave_base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

HOST = "127.0.0.1"
PORTS = range(20_000, 30_000)  # under those that systems hand out for outgoing connections
MAX_REQUEST_BYTES = 200_000_000  # a survey of 150 MB, in base64
STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def edit(
    source: str | PathLike[str] | None = None,
    *,
    output: str | PathLike[str] | None = None,
    scale: float | None = None,
    survey: "pd.DataFrame | None" = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Edit a floor plan in the browser, with a live radio map, until Ctrl-C.

    Parameters
    ----------
    source
        A scenario file, a built-in scenario, or a picture to draw over. Without it, the plan
        starts empty.
    output
        A new scenario file to save to. The default is `source` with the ending `.toml`.
    scale
        A picture's metres per pixel, if you know it.
    survey
        Points to show on the plan, from `read_points`.
    port
        The local port to listen on. The default depends on the file's name.
    browser
        Whether to open the page. Its address is printed either way.
    """
    source_path, output_path = (None if path is None else Path(path) for path in (source, output))
    editor = Editor(source_path, output_path, scale, survey)
    with EditorServer(editor, port) as server, suppress(KeyboardInterrupt):
        print(f"Editing {editor.path} at {server.url}")
        print("Press Ctrl-C when you have saved.", flush=True)
        if browser:
            webbrowser.open(server.url)
        server.serve_forever()


class EditorServer(ThreadingHTTPServer):
    """Every address starts with a secret, which other pages and other users cannot know."""

    allow_reuse_address = sys.platform != "win32"  # there it lets two servers share a port

    def __init__(self, editor: Editor, port: int | None = None) -> None:
        self.editor, self.secret = editor, secrets.token_urlsafe(24)
        # A browser keeps unsaved work by port, so the same file gets the same port again.
        usual = PORTS[zlib.crc32(bytes(editor.path.resolve())) % len(PORTS)]
        try:
            super().__init__((HOST, usual if port is None else port), _Handler)
        except OSError as error:
            if port is not None:
                raise InputError(f"cannot listen on `port={port}`: {error.strerror}") from None
            super().__init__((HOST, 0), _Handler)
        self.host = f"{HOST}:{self.server_port}"
        self.url = f"http://{self.host}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: EditorServer

    def do_GET(self) -> None:
        name = self._admitted_name()
        if name is None:
            return
        if name == "picture":
            query = dict(parse_qsl(urlsplit(self.path).query))
            try:
                png = self.server.editor.picture(query.get("file", ""), int(query.get("page", 1)))
                self._reply(HTTPStatus.OK, png, "image/png")
            except (ValueError, OSError) as error:
                self._refuse(HTTPStatus.NOT_FOUND, str(error))
        elif path := STATIC.get(name or "index.html"):
            self._reply(HTTPStatus.OK, path.read_bytes(), MEDIA_TYPES[path.suffix])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "no such page")

    def do_POST(self) -> None:
        name = self._admitted_name()
        if name is None:
            return
        action, length = self.server.editor.actions.get(name), self.headers["Content-Length"] or ""
        if action is None:
            return self._refuse(HTTPStatus.NOT_FOUND, "no such action")
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            limit = f"the limit is {MAX_REQUEST_BYTES:,} bytes"
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
        try:
            answer = json.dumps(action(**json.loads(self.rfile.read(int(length))))).encode()
        except (InputError, OSError) as error:
            return self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        except Exception as error:
            traceback.print_exc()
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, f"A bug in Doorwave: {error!r}")
        self._reply(HTTPStatus.OK, answer, "application/json")

    def _admitted_name(self) -> str | None:
        """What follows the secret. The Host header is checked too, against DNS rebinding."""
        secret, _, name = urlsplit(self.path).path.removeprefix("/").partition("/")
        origin = f"http://{self.server.host}"
        if (
            secrets.compare_digest(secret.encode(), self.server.secret.encode())
            and self.headers["Host"] == self.server.host
            and self.headers.get("Origin", origin) == origin
        ):
            return name
        self._refuse(HTTPStatus.FORBIDDEN, "open the address that doorwave edit printed")
        return None

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._reply(status, json.dumps({"error": message}).encode(), "application/json")

    def _reply(self, status: HTTPStatus, body: bytes, media_type: str) -> None:
        charset = "; charset=utf-8" if media_type.startswith("text/") else ""
        with suppress(ConnectionError):  # the page was closed meanwhile
            self.send_response(status)
            self.send_header("Content-Type", media_type + charset)
            self.send_header("Content-Length", str(len(body)))
            for name, value in HEADERS.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """A line for each request would bury the address, and repeat its secret."""
