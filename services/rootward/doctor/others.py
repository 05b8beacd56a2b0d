"""Checks of the users' own systems: Prometheus, a model, databases, targets and receivers."""

import threading
from contextlib import closing
from http import HTTPStatus

from rootward.adapters.databases import database_at
from rootward.adapters.http_targets import Target
from rootward.adapters.prometheus import Prometheus
from rootward.adapters.reachability import address_of, why_unreachable
from rootward.collector.prometheus_queries import families
from rootward.doctor.examining import Result, ok, skipped, through, warning
from rootward.errors import BadInput, Unavailable
from rootward.settings.model import LlmSettings, Settings
from rootward.settings.notify import Receiver

_TIMEOUT_S = 8


def prometheus(settings: Settings) -> Result:
    def ask() -> Result:
        with_data, refused = [], []
        for family in families(settings.prometheus.queries, settings.kubernetes.namespaces):
            for query in family.queries:
                try:
                    with_data += [query.name] if server.query(query.promql) else []
                except BadInput as error:
                    refused.append(f"the query {query.name} fails: {error}")
        if refused:
            raise BadInput(f"{'; '.join(refused)}; correct prometheus.queries")
        if not with_data:
            return warning(
                f"{server.url} answers, but no query finds a series; have it scrape cadvisor or"
                " request metrics, or set prometheus.queries"
            )
        return ok(f"{server.url} has series for {', '.join(dict.fromkeys(with_data))}")

    with closing(Prometheus(settings.prometheus)) as server:
        scheme = "the scheme of prometheus.url"
        return through([address_of(server.url)], "prometheus.url", scheme, ask)


def model(settings: LlmSettings) -> Result:
    from rootward.adapters.llm_endpoint import Endpoint, Failure  # its client is slow to import

    def ask() -> Result:
        try:
            models = endpoint.models()
        except Failure as failure:
            raise Unavailable(str(failure)) from None
        if models is None:
            return warning("it lists no models; check that llm.url ends as /v1 does")
        if settings.model and settings.model not in models:
            return warning(f"llm.model is not among those it lists: {', '.join(models[:10])}")
        return ok("it accepts this client; no completion was asked for")

    endpoint = Endpoint(settings, threading.Event())
    return through([address_of(settings.url or "")], "llm.url", "the scheme of llm.url", ask)


def database(name: str, url: str) -> Result:
    found = database_at(name, url)
    # SQLite opens any file, and reads it only once a table is named.
    sql = "SELECT count(*) FROM sqlite_master" if found.dialect == "sqlite" else "SELECT 1"
    try:
        found.query(sql, 1, _TIMEOUT_S)
    except (BadInput, Unavailable) as error:
        raise Unavailable(f"{error}; check probe.databases.{name}") from None
    return ok("it answers a query")


def target(name: str, url: str) -> Result:
    def ask() -> Result:
        answer = found.get("", _TIMEOUT_S)
        if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return warning(f"{url} answers {answer.status}, and the probe sends no credentials")
        return ok(f"{url} answers {answer.status}")

    found, setting = Target(name, url), f"probe.targets.{name}"
    return through([address_of(url)], setting, f"the scheme of {setting}", ask)


def receiver(settings: Receiver) -> Result:
    """Any request could be taken for a message."""
    trial = "`rootward notify-test` sends it a message"
    if (address := address_of(settings.url.get_secret_value())) is None:
        return skipped(f"it is reached through a proxy; {trial}")
    if problem := why_unreachable(address):
        # Some services put the secret in the host's name.
        raise Unavailable(f"{problem.replace(address.host, 'HOST')}; check its url")
    return ok(f"its host accepts connections; {trial}")
