"""Serves an application from a background thread, leaving signals to the process's owner."""

import errno
import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from rootward.addresses import is_loopback
from rootward.errors import BadInput, Unavailable
from rootward.settings.model import Settings
from rootward.web.access import secret_bytes

DRAIN_S = 15
# Longer than clients keep an idle connection (Go: 90 s), so none is closed under a request.
_KEEP_ALIVE_S = 120


class Server:
    """Binds at construction, so that a bad address is refused before anything else starts."""

    def __init__(self, app: ASGIApp, settings: Settings, port: int) -> None:
        refuse_unprotected(settings)
        self._socket = _listen(settings.host, port)
        host, port = self._socket.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=DRAIN_S,
        )
        self._server = uvicorn.Server(config)
        # uvicorn installs signal handlers only in the main thread.
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="http", daemon=True
        )

    def start(self) -> None:
        """Returns once requests are being answered."""
        self._thread.start()
        while not self._server.started:
            self._thread.join(0.005)
            if not self._thread.is_alive():
                self._socket.close()
                raise Unavailable(f"the server at {self.url} did not start; see the log above")

    def stop(self) -> None:
        """Gives requests in progress `DRAIN_S` to finish. Safe twice, or without `start`."""
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join(DRAIN_S + 5)
        self._socket.close()


def refuse_unprotected(settings: Settings) -> None:
    if not is_loopback(settings.host) and not secret_bytes(settings.token):
        raise BadInput(
            f"listening on {settings.host!r} needs a token: "
            "set ROOTWARD_TOKEN, or set ROOTWARD_HOST to 127.0.0.1"
        )


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise BadInput(f"{port} is no port; choose one from 0 to 65535")
    # asyncio turns Nagle's algorithm off only on sockets that name their protocol.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise BadInput(
                f"port {port} on {host} is in use; stop what listens there, or use another --port"
            ) from error
        raise BadInput(
            f"cannot listen on {host} port {port}: {error.strerror}; check ROOTWARD_HOST and --port"
        ) from error
    return listener
