"""Checks of what Rootward itself runs on: its API, Kafka and the search server."""

from contextlib import closing

from rootward.adapters.api import Api
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.kafka_denials import denial
from rootward.adapters.kafka_survey import bootstrap_addresses, survey
from rootward.adapters.reachability import address_of, why_unreachable
from rootward.adapters.search_client import SearchClient
from rootward.adapters.search_indices import Indices
from rootward.doctor.examining import Result, ok, skipped, through, warning
from rootward.errors import Unavailable
from rootward.runtime.access_check import lacking
from rootward.runtime.keys import approval_key
from rootward.settings.model import SearchSettings, Settings
from rootward.web.access import secret_bytes


def api(settings: Settings, url: str | None) -> Result:
    is_named = url is not None or "url" in settings.model_fields_set
    url = url or settings.url
    address = address_of(url if "://" in url else f"http://{url}")
    if not is_named and address and why_unreachable(address):
        return skipped(f"none runs at {url}; start one with `rootward up`, or set ROOTWARD_URL")

    def ask() -> Result:
        token = secret_bytes(settings.token).decode(errors="replace")
        with closing(Api(url, token)) as client:
            status = client.request("GET", "/api/status")
        if problems := status.get("problems"):
            return warning(" ".join(problems))
        if not status.get("has_data"):
            return warning(
                "it runs, and has had no data yet; its first page shows how to send some"
            )
        return ok("it runs, and reports no trouble of its own")

    return through([address], "ROOTWARD_URL or --url", "the scheme of its URL", ask)


def kafka(settings: Settings, role: str | None) -> Result:
    def ask() -> Result:
        found = survey(settings.kafka)
        if missing := found.missing_topics:
            return warning(
                f"{len(missing)} topics, such as {missing[0]}, are missing or hidden from this"
                " user; `rootward topics` creates them, as does any service that may"
            )
        if role:
            with closing(KafkaBus(settings)) as bus:
                if denied := lacking(role, settings.kafka, bus):
                    raise Unavailable(denial(settings.kafka, ", ".join(denied)))
        rights = f", which the {role} may use" if role else ""
        return ok(f"{', '.join(map(str, found.brokers))} has every topic{rights}")

    addresses = bootstrap_addresses(settings.kafka)
    return through(addresses, "kafka.bootstrap_servers", "kafka.tls", ask)


def search(settings: SearchSettings) -> Result:
    def ask() -> Result:
        count = len(Indices(client, settings.prefix).verify())
        return ok(f"{settings.url} has {count} indices of {settings.prefix}")

    with closing(SearchClient(settings)) as client:
        return through([address_of(settings.url)], "search.url", "the scheme of search.url", ask)


def approvals(settings: Settings) -> Result:
    if approval_key(settings, None):
        return ok("a key is set; the console and the executor need the same one")
    return warning("no repair can be approved until repair.approval_key is set")
