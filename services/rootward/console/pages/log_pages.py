"""Log search, and the raw lines behind a compressed finding."""

from collections.abc import Callable

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from rootward.adapters.store import Store
from rootward.analysis.compression.marking import Entry, mark
from rootward.analysis.masking import VARIABLE, log_pattern
from rootward.analysis.masking_bulk import BulkMasker
from rootward.console import memory_json
from rootward.console.pages.replies import page
from rootward.console.pages.words import link
from rootward.console.parameters import period
from rootward.errors import BadInput
from rootward.events.telemetry import Log
from rootward.settings.model import Settings
from rootward.times import MILLISECOND, iso

RAW_LINES = 10
_PAGE = 100
_CANDIDATES = 1000
_MOST_WORDS = 8


def add_to(routes: APIRouter, store: Store, settings: Settings, now_ns: Callable[[], int]) -> None:
    @routes.get("/logs")
    def search(
        request: Request,
        q: str = "",
        service: str = "",
        stream: str = "",
        since: str = "",
        until: str = "",
    ) -> Response:
        asked = {"q": q, "service": service, "stream": stream, "since": since, "until": until}
        try:
            since_ns, until_ns = period(since, until, settings.timezone, now_ns())
            found = store.search_logs(
                q,
                stream=stream or None,
                service=service.strip() or None,
                since_ns=since_ns,
                until_ns=until_ns,
                limit=_PAGE + 1,
            )
        except BadInput as error:
            return page(request, "logs.html", 400, asked=asked, problem=str(error))
        hits = list(map(memory_json.hit, found.hits[:_PAGE], found.streams))
        older = _older(found.hits, until_ns)
        values = {"total": found.total, "hits": hits, "older": older and iso(older)}
        return page(request, "logs.html", asked=asked, problem=None, **values)

    @routes.get("/logs/lines")
    def raw_lines(
        request: Request,
        pattern: str = "",
        level: str = "",
        service: str = "",
        stream: str = "",
        since: str = "",
        until: str = "",
    ) -> Response:
        since_ns, last_ns = period(since, until, settings.timezone, now_ns())
        until_ns = last_ns and last_ns + MILLISECOND
        hits = []
        # The search narrows by the pattern's words. A stack's pattern has some that no line does.
        for words in dict.fromkeys((_words_of(pattern), "")):
            found = store.search_logs(
                words,
                stream=stream or None,
                service=service or None,
                since_ns=since_ns,
                until_ns=until_ns,
                limit=_CANDIDATES,
            )
            shown = (memory_json.hit(log, stream) for log in found.hits if _has(log, pattern))
            if hits := [hit for hit in shown if hit["level"] in (level, "unknown")][:RAW_LINES]:
                break
        until = iso(until_ns) if until_ns else ""
        around = link("/logs", stream=stream, service=service, since=since, until=until)
        return page(request, "lines.html", hits=hits, around=around)


def _older(hits: list[Log], until_ns: int | None) -> int | None:
    """Where the next page ends. It repeats a line rather than skip one of the same microsecond."""
    if len(hits) <= _PAGE:
        return None
    start_ns = hits[_PAGE].time_ns // 1000 * 1000
    return start_ns if start_ns + 1000 == until_ns else start_ns + 1000


def _words_of(pattern: str) -> str:
    """Not the last, which may have been cut short."""
    words = [word for word in pattern.split()[:-1] if VARIABLE not in word and word.isalnum()]
    return " ".join(words[:_MOST_WORDS])


def _has(log: Log, pattern: str) -> bool:
    if "\n" not in log.body:
        return log_pattern(log.body) == pattern
    return any(one.variant.pattern == pattern for one in mark([Entry(log.body)], BulkMasker()))
