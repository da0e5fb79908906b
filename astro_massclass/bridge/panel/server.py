"""Serve the panel on loopback, to nobody but the holder of its address."""

from __future__ import annotations

import os
import secrets
import socket
import sys
import webbrowser

from flask import Flask, Response, abort, redirect, request
from werkzeug import Response as BaseResponse
from werkzeug.serving import WSGIRequestHandler, make_server

from ...errors import MassclassError
from ..clicks import Clicks
from ..hub import start_thread
from ..work import Worker
from .routes import make_routes

_HOST = "127.0.0.1"
# The panel's forms hold a few settings, and never a table.
_MAX_FORM_BYTES = 100_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _SilentHandler(WSGIRequestHandler):
    """Logs no request: the terminal is for the bridge's messages, and each address holds the secret."""

    def log(self, type: str, message: str, *args: object) -> None:
        pass


class PanelServer:
    """The panel's web server, in a thread. `url` is the page's address."""

    def __init__(self, worker: Worker, clicks: Clicks, port: int = 0) -> None:
        self._secret, self._tickets = secrets.token_urlsafe(24), set[str]()
        app = Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = _MAX_FORM_BYTES
        app.before_request(self._guard)
        app.after_request(_with_headers)
        app.register_blueprint(make_routes(worker, clicks), url_prefix=f"/{self._secret}")
        try:  # werkzeug would end the whole program if it couldn't bind the port itself
            listener = socket.create_server((_HOST, port))
        except (OSError, OverflowError) as error:
            raise MassclassError(f"The panel can't use port {port}. Choose another, or none in particular.") from error
        with listener:
            self._port = listener.getsockname()[1]
            self._server = make_server(
                _HOST, self._port, app, threaded=True, request_handler=_SilentHandler, fd=listener.fileno()
            )
        self.url = f"http://{_HOST}:{self._port}/{self._secret}/"
        start_thread(self._server.serve_forever, 0.1)

    def _guard(self) -> BaseResponse | None:
        # Another site's page could reach this port under a name of its own, or send a form to it.
        host = request.headers.get("Host")
        if host not in (f"{_HOST}:{self._port}", f"localhost:{self._port}"):
            abort(403)
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403)
        given = request.path.lstrip("/").partition("/")[0]
        if given in self._tickets:
            self._tickets.remove(given)
            return redirect(self.url)
        if not secrets.compare_digest(given.encode(), self._secret.encode()):
            abort(403, "Open the whole address that 'massclass samp' printed. It changes with each start.")
        return None

    def open_browser(self) -> None:
        """Show the page, if there is a screen: without one, a text browser would take over the terminal."""
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            return
        # Other users of the machine can read a browser's command line, so that gets an address that works only once.
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        start_thread(webbrowser.open, f"http://{_HOST}:{self._port}/{ticket}/")

    def close(self) -> None:
        """Stop serving."""
        self._server.shutdown()
        self._server.server_close()


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
