"""Instant PromQL queries. No message from here holds the token or the URL's password."""

import io
import json
import ssl
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from rootward.addresses import is_loopback
from rootward.errors import BadInput, TooLarge, Unavailable
from rootward.settings.cluster import PrometheusSettings

if TYPE_CHECKING:
    import requests

MAX_ANSWER_BYTES = 64 * 2**20
# We wait a little longer than Prometheus may work, so that a slow query is not taken for an outage.
_GRACE_S = 2
_CREDENTIALS = "prometheus.token, or the user and password in prometheus.url"
_REMEDIES = {401: _CREDENTIALS, 403: _CREDENTIALS}
_QUERY_ERRORS = ("bad_data", "execution", "timeout")


class Sample(NamedTuple):
    labels: dict[str, str]
    value: float  # may be NaN or infinite


class Prometheus:
    """Raises BadInput for settings that cannot work. It connects at the first query."""

    def __init__(self, settings: PrometheusSettings) -> None:
        import requests
        from prometheus_api_client.prometheus_connect import PrometheusConnect
        from urllib3.util.retry import Retry

        parts = _parts_of(settings.url or "")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._timeout_s = settings.timeout_s
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(parts.hostname or "")
        self._session.verify = _trusted(settings)
        self._session.auth = _credentials(settings, parts)
        self._session.hooks["response"].append(self._check)
        # The caller decides when to try again.
        self._client = PrometheusConnect(
            self.url, session=self._session, retry=Retry(0, read=False)
        )

    def query(self, promql: str) -> list[Sample]:
        """Raises BadInput if the query is at fault, and Unavailable if the server is."""
        import requests
        import urllib3

        limit, wait_s = {"timeout": f"{self._timeout_s:.3f}"}, round(self._timeout_s) + _GRACE_S
        try:
            return _samples(self._client.custom_query(promql, limit, wait_s))
        except requests.exceptions.SSLError as error:
            raise self._failure(f"failed TLS ({_cause(error)})", "prometheus.ca_file") from None
        except (requests.Timeout, urllib3.exceptions.ReadTimeoutError):
            raise self._failure(f"did not answer within {wait_s} s") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._failure("gave an answer that is not a query's result") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise self._failure(f"cannot be reached ({_cause(error)})") from None

    def close(self) -> None:
        self._session.close()

    def _check(self, response: "requests.Response", **_: Any) -> None:
        """The client would read without limit, follow redirects and garble the server's message."""
        with response:
            body = response.raw.read(MAX_ANSWER_BYTES + 1, decode_content=True)
        if len(body) > MAX_ANSWER_BYTES:
            raise TooLarge(f"its result is over {MAX_ANSWER_BYTES >> 20} MiB; aggregate it")
        response.raw, status = io.BytesIO(body), response.status_code
        if status == 200:
            return
        try:
            said = json.loads(body)
            if said["errorType"] in _QUERY_ERRORS:
                raise BadInput(" ".join(said["error"].split())[:500])
        except (ValueError, LookupError, TypeError):
            pass
        if status in (414, 431):
            raise TooLarge("it is too long for the server; put it in a recording rule")
        raise self._failure(f"answered {status}", _REMEDIES.get(status, "prometheus.url"))

    def _failure(self, what: str, setting: str = "prometheus.url") -> Unavailable:
        return Unavailable(f"Prometheus at {self.url} {what}; check {setting}")


def _parts_of(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_plain = url.isprintable() and not (parts.query or parts.fragment or "@" in parts.path)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return parts
    except ValueError:
        pass
    raise BadInput(
        "prometheus.url must be like http://127.0.0.1:9090, with any password percent-encoded"
    )


def _trusted(settings: PrometheusSettings) -> str | bool:
    if settings.ca_file is None:
        return ssl.get_default_verify_paths().cafile or True
    try:
        ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise BadInput(f"prometheus.ca_file must name a PEM file: {error.strerror}") from None
    return str(settings.ca_file)


def _credentials(settings: PrometheusSettings, url: SplitResult) -> Any:
    token = settings.token.get_secret_value().strip() if settings.token else ""
    if url.username is not None:
        if token:
            raise BadInput("prometheus.token and a user in prometheus.url are both set; keep one")
        return unquote(url.username).encode(), unquote(url.password or "").encode()
    if not (token.isascii() and token.isprintable()):
        raise BadInput("prometheus.token has characters that no header can hold; copy it again")

    def bearer(request: "requests.PreparedRequest") -> "requests.PreparedRequest":
        if token:
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    return bearer  # even with no token, or requests would send what ~/.netrc holds


def _cause(error: BaseException) -> str:
    """The innermost error. Those around it repeat the query."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or type(error).__name__


def _samples(result: Any) -> list[Sample]:
    if result and not isinstance(result[0], dict):
        try:
            return [Sample({}, float(result[1]))]
        except ValueError:
            raise BadInput("it gives text, not a number") from None
    if any("values" in one or "histogram" in one for one in result):
        raise BadInput("it must give one number for each series, as rate() or histogram_avg() do")
    return [
        Sample({key: str(text) for key, text in one["metric"].items()}, float(one["value"][1]))
        for one in result
    ]
