"""One Grafana annotation for each incident: a mark at its start, and a region once it ends.

It is found again by a tag, so sending a notice twice makes no second one.
"""

import json
import re
from html import escape
from typing import Any
from urllib.parse import urlencode

from rootward.adapters.http_delivery import Undelivered, request
from rootward.notifier.state import News, Notice
from rootward.notifier.wording import Text, about, text_of
from rootward.settings.notify import NotifySettings, Receiver
from rootward.times import MILLISECOND

_NOT_IN_A_TAG = re.compile(r"[^\w.-]", re.ASCII)


def deliver(notice: Notice, receiver: Receiver, settings: NotifySettings) -> None:
    url = f"{receiver.url.get_secret_value().rstrip('/')}/api/annotations"
    token = receiver.token and receiver.token.get_secret_value()
    headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(method: str, path: str, document: Any = None) -> bytes:
        body = b"" if document is None else json.dumps(document).encode()
        return request(method, url + path, headers, body, settings.timeout_s)

    annotations = [_annotation(news, settings.console_url) for news in notice.news]
    for number, wanted in enumerate(annotations or [_test(notice, settings.console_url)]):
        query = urlencode({"tags": wanted["tags"][-1], "type": "annotation", "limit": 1})
        try:
            found = _first_in(call("GET", f"?{query}"))
            if not found:
                call("POST", "", wanted)
            elif any(found.get(key) != value for key, value in wanted.items()):
                call("PATCH", f"/{found['id']}", wanted)
        except Undelivered as error:
            error.may_have_arrived |= number > 0
            raise


def _first_in(reply: bytes) -> dict[str, Any] | None:
    try:
        match json.loads(reply):
            case []:
                return None
            case [{"id": int()} as found, *_]:
                return dict(found)
    except (ValueError, RecursionError):
        pass
    raise Undelivered("its answer is not Grafana's; set its url to Grafana's root", retry=False)


def _annotation(news: News, console_url: str | None) -> dict[str, Any]:
    incident = news.incident
    blamed = [
        f"{cause.entity.kind}:{_NOT_IN_A_TAG.sub('_', cause.entity.name)[:80]}"
        for cause in incident.causes
    ]
    return {
        "time": incident.began_ns // MILLISECOND,
        "timeEnd": max(incident.resolved_ns or 0, incident.began_ns) // MILLISECOND,
        "text": _html(about(news, console_url)),
        "tags": ["rootward", f"severity:{incident.severity}", *blamed, f"incident:{incident.id}"],
    }


def _test(notice: Notice, console_url: str | None) -> dict[str, Any]:
    time_ms, text = notice.time_ns // MILLISECOND, _html(text_of(notice, console_url))
    return {
        "time": time_ms,
        "timeEnd": time_ms,
        "text": text,
        "tags": ["rootward", "test:rootward"],
    }


def _html(text: Text) -> str:
    """Grafana shows an annotation as HTML."""
    lines = (
        f'<a href="{escape(one.url)}">{escape(one.link)}</a>' if one.url else escape(one.text)
        for one in text.lines
    )
    return "<br>".join([f"<b>{escape(text.heading)}</b>", *lines])
