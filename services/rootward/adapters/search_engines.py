"""Elasticsearch and OpenSearch, each through its own client, behind one function."""

import logging
import ssl
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from rootward.errors import BadInput, Unavailable
from rootward.settings.model import SearchSettings

_TIMEOUT_S = 30

# Bytes are the lines of a bulk request.
Body = dict[str, Any] | bytes | None


class Reply(NamedTuple):
    status: int
    body: Any


class Engine(NamedTuple):
    """`send(method, path, params, body)` raises Unavailable only if there is no reply."""

    send: Callable[[str, str, dict[str, str], Body], Reply]
    close: Callable[[], None]


def connect(settings: SearchSettings) -> Engine:
    """Sends nothing yet, so a service can start before its search server."""
    url = _with_port(settings.url)
    if settings.api_key and settings.username:
        raise BadInput("Set search.api_key or search.username, not both.")
    if settings.ca_file and not url.startswith("https:"):
        raise BadInput("search.ca_file is set, so search.url must begin with https://.")
    tls = {"ssl_context": _trusting(settings)} if url.startswith("https:") else {}
    password = settings.password.get_secret_value() if settings.password else ""
    user = (settings.username, password) if settings.username else None
    # The clients log each failure with a traceback; here it becomes an error with a remedy.
    for logger in ("elastic_transport", "opensearch"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    engine = _opensearch if settings.engine == "opensearch" else _elasticsearch
    return engine(settings, url, user, tls)


def _with_port(url: str) -> str:
    """The clients disagree on what no port means. Errors omit the URL, which may be secret."""
    try:
        parts = urlsplit(url)
        default_port = {"http": 80, "https": 443}[parts.scheme]
        if not parts.hostname:
            raise ValueError("no host")
        netloc = parts.netloc if parts.port else f"{parts.netloc}:{default_port}"
    except (KeyError, ValueError):
        raise BadInput("search.url must be like http://127.0.0.1:9200.") from None
    if "@" in netloc:
        raise BadInput("Move the user in search.url to search.username and search.password.")
    return parts._replace(netloc=netloc).geturl()


def _trusting(settings: SearchSettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise BadInput(
            f"search.ca_file must name a file of PEM certificates: {settings.ca_file}: {error}."
        ) from error


def _unreachable(url: str, error: object) -> Unavailable:
    return Unavailable(
        f"The search server at {url} does not answer ({error}): "
        "check that it runs, and search.url and search.ca_file."
    )


def _elasticsearch(
    settings: SearchSettings, url: str, user: tuple[str, str] | None, tls: dict[str, Any]
) -> Engine:
    import elasticsearch

    api_key = settings.api_key.get_secret_value() if settings.api_key else None
    client = elasticsearch.Elasticsearch(
        url, basic_auth=user, api_key=api_key, request_timeout=_TIMEOUT_S, max_retries=1, **tls
    )

    def send(method: str, path: str, params: dict[str, str], body: Body) -> Reply:
        headers = {"accept": "application/json"}
        if body is not None:
            headers["content-type"] = f"application/{'x-nd' if isinstance(body, bytes) else ''}json"
        try:
            reply = client.perform_request(method, path, params=params, headers=headers, body=body)
        except elasticsearch.UnsupportedProductError as error:
            raise Unavailable(
                f"The server at {url} is not Elasticsearch: check search.url and search.engine."
            ) from error
        except elasticsearch.ApiError as error:
            return Reply(error.meta.status, error.body)
        except elasticsearch.TransportError as error:
            raise _unreachable(url, error) from error
        return Reply(reply.meta.status, reply.body)

    return Engine(send, client.close)


def _opensearch(
    settings: SearchSettings, url: str, user: tuple[str, str] | None, tls: dict[str, Any]
) -> Engine:
    if settings.api_key:
        raise BadInput("OpenSearch takes search.username and search.password, not search.api_key.")
    try:
        import opensearchpy
    except ImportError as error:
        raise BadInput(
            "search.engine is opensearch, which needs its client: pip install opensearch-py"
        ) from error

    client = opensearchpy.OpenSearch(
        url, http_auth=user, timeout=_TIMEOUT_S, max_retries=1, pool_maxsize=10, **tls
    )

    def send(method: str, path: str, params: dict[str, str], body: Body) -> Reply:
        try:
            return Reply(200, client.transport.perform_request(method, path, params, body))
        except (opensearchpy.ConnectionError, opensearchpy.SerializationError) as error:
            raise _unreachable(url, error) from error
        except opensearchpy.TransportError as error:
            return Reply(int(error.status_code), error.info or error.error)

    return Engine(send, client.close)
