"""Requests to a Kubernetes API server, in raw JSON: the client's models are many times slower."""

import json
import socket
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3
from kubernetes.client.rest import RESTClientObject
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError, InsecureRequestWarning, ProtocolError

from rootward.adapters.kubernetes_identity import Identity, load_identity
from rootward.errors import BadInput, RootwardError, Unavailable

Json = dict[str, Any]
Query = Mapping[str, str | int]

_CONNECT_S = 5
_ANSWER_S = 30
_RELOAD_EVERY_S = 5
_KEPT_CONNECTIONS = 64
_CHUNK_BYTES = 2**16
_MAX_ERROR_BYTES = 4096
# The kernel then notices within 25 s that the other end has vanished.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Refused(RootwardError):
    """The server understood and said no, such as with 403, 404, 409 or 410."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Stream:
    """An answer that goes on. One thread reads it, and any may cut it."""

    def __init__(self, response: urllib3.BaseHTTPResponse, server: str) -> None:
        self._response, self._server = response, server
        self._is_cut = False

    def lines(self, longest: int) -> Iterator[list[bytes]]:
        """Whole lines as they arrive, cut to `longest` bytes. Raises Unavailable if it breaks."""
        unfinished = b""
        while chunk := self._read():
            *lines, unfinished = (line[:longest] for line in (unfinished + chunk).split(b"\n"))
            if lines:
                yield lines
        if unfinished:
            yield [unfinished]

    def _read(self) -> bytes:
        try:
            chunk = self._response.read1(_CHUNK_BYTES)
        except (HTTPError, OSError, ValueError) as error:
            raise _unreachable(self._server, error) from error
        if self._is_cut:
            raise Unavailable(f"stopped reading from {self._server}")
        return chunk

    def cut(self) -> None:
        self._is_cut = True
        with suppress(OSError, ValueError, RuntimeError):  # it has just ended by itself
            self._response.shutdown()


class Api:
    """Safe to share between threads. Requests block, and raise Refused or Unavailable.

    Making one raises BadInput for a bad kubeconfig, and does not contact the cluster.
    """

    def __init__(self, kubeconfig: Path | None = None, context: str = "") -> None:
        self._source = kubeconfig, context
        self._lock = threading.Lock()
        self._streams: set[Stream] = set()
        self._is_closed = False
        self._reloaded = -float("inf")
        identity = load_identity(kubeconfig, context)
        self.server: str = identity.configuration.host
        self.namespace = identity.namespace
        self._use(identity)

    def get(self, path: str, query: Query | None = None) -> Json:
        return self.request("GET", path, query)

    def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: object = None,
        content_type: str = "application/json",
    ) -> Json:
        """Never repeated, except after the server has turned its credentials down."""
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip"}
        if body is not None:
            headers["Content-Type"] = content_type
        payload = None if body is None else json.dumps(body).encode()
        with self._answer(method, path, query, headers, payload, _ANSWER_S) as response:
            try:
                return parsed(response.data, self.server)
            except (HTTPError, OSError) as error:
                raise _unreachable(self.server, error) from error

    @contextmanager
    def stream(self, path: str, query: Query, silence_s: float) -> Iterator[Stream]:
        """It counts as broken once nothing has come for `silence_s`."""
        with self._answer("GET", path, query, {}, None, silence_s) as response:
            stream = Stream(response, self.server)
            self._streams.add(stream)
            try:
                if self._is_closed:
                    stream.cut()
                yield stream
            finally:
                self._streams.discard(stream)

    def close(self) -> None:
        """Also wakes whoever is reading a stream."""
        self._is_closed = True
        for stream in self._streams.copy():
            stream.cut()
        self._pool.clear()

    @contextmanager
    def _answer(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: dict[str, str],
        body: bytes | None,
        silence_s: float,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        url = f"{self.server}{path}?{urlencode(query or {})}".removesuffix("?")
        for may_reload in (True, False):
            try:
                response = self._pool.request(
                    method,
                    url,
                    body=body,
                    headers={"User-Agent": "rootward", **headers, **self._credentials()},
                    timeout=urllib3.Timeout(connect=_CONNECT_S, read=silence_s),
                    retries=False,
                    preload_content=False,
                )
            except (HTTPError, OSError) as error:
                raise _unreachable(self.server, error) from error
            try:
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    yield response
                    return
                message = _message(response)
            finally:
                response.close()  # which spares a connection that was read to its end
                response.release_conn()
            if not _is_unknown_user(response.status, message):
                raise failure(response.status, message, self.server)
            if may_reload:
                self._reload()
        raise Unavailable(
            f"Kubernetes at {self.server} does not accept the credentials; sign in or renew them"
        )

    def _credentials(self) -> dict[str, str]:
        """The client renews a pod's token and a plugin's here, when they are due."""
        with self._lock:
            try:
                found: Any = self._configuration.auth_settings()
            except Exception as error:  # of a plugin or an identity provider, so of any type
                raise Unavailable(f"cannot renew the Kubernetes credentials: {error}") from error
        token = found.get("BearerToken", {}).get("value") or ""
        # A token file may end in a line feed.
        return {"Authorization": " ".join(token.split())} if token else {}

    def _reload(self) -> None:
        """Someone may have rewritten the kubeconfig, or a token or certificate that it names."""
        with self._lock, suppress(BadInput):
            if time.monotonic() - self._reloaded >= _RELOAD_EVERY_S:
                self._reloaded = time.monotonic()
                identity = load_identity(*self._source)
                # After `kubectl config use-context` they would be another cluster's.
                if identity.configuration.host == self.server:
                    self._use(identity)

    def _use(self, identity: Identity) -> None:
        self._configuration = identity.configuration
        # With insecure-skip-tls-verify it would warn at every request.
        warnings.filterwarnings("once", category=InsecureRequestWarning)
        client: Any = RESTClientObject
        self._pool: urllib3.PoolManager = client(identity.configuration).pool_manager
        self._pool.connection_pool_kw.update(
            maxsize=_KEPT_CONNECTIONS, socket_options=_socket_options()
        )


def parsed(data: bytes, server: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(data), dict):
            return document
    raise Unavailable(f"{server} answers, but not as Kubernetes does; check the kubeconfig")


def failure(status: int, message: str, server: str) -> RootwardError:
    if status // 100 == 4 and status != HTTPStatus.TOO_MANY_REQUESTS:
        return Refused(status, message)
    return Unavailable(f"Kubernetes at {server} answers {status}: {message}")


def _message(response: urllib3.BaseHTTPResponse) -> str:
    with suppress(HTTPError, OSError, ValueError, KeyError, TypeError):
        return str(json.loads(response.read(_MAX_ERROR_BYTES))["message"])
    return response.reason or f"status {response.status}"


def _is_unknown_user(status: int, message: str) -> bool:
    """When a credential plugin fails, the client goes on without credentials."""
    is_anonymous = status == HTTPStatus.FORBIDDEN and 'User "system:anonymous"' in message
    return status == HTTPStatus.UNAUTHORIZED or is_anonymous


def _unreachable(server: str, error: BaseException) -> Unavailable:
    reason = "the connection broke"
    if not isinstance(error, ProtocolError):
        while inner := error.__cause__ or error.__context__:
            error = inner
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return Unavailable(f"cannot reach Kubernetes at {server}: {reason}")


def _socket_options() -> list[Any]:
    return [
        *HTTPConnection.default_socket_options,
        (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
        *(
            (socket.IPPROTO_TCP, getattr(socket, name), value)
            for name, value in _KEEP_ALIVE.items()
            if hasattr(socket, name)
        ),
    ]
