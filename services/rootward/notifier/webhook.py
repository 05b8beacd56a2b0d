"""JSON for a program, signed as the Standard Webhooks specification says."""

import base64
import hmac
import json
import time
from typing import Any

from rootward.adapters.http_delivery import request
from rootward.formats.incident_json import incident_json
from rootward.notifier.state import News, Notice
from rootward.notifier.wording import page_of, text_of
from rootward.settings.notify import NotifySettings, Receiver, signing_key
from rootward.times import iso

_AS_IN_THE_API = (
    *("id", "title", "status", "severity", "began_at", "opened_at", "resolved_at"),
    *("resolution", "affected", "escalation"),
)


def deliver(notice: Notice, receiver: Receiver, settings: NotifySettings) -> None:
    body = json.dumps(document(notice, settings.console_url)).encode()
    timestamp = str(int(time.time()))  # of this try, so that a receiver can refuse old ones
    signed = f"{notice.id}.{timestamp}.".encode() + body
    signature = base64.b64encode(hmac.digest(signing_key(receiver.secret), signed, "sha256"))
    headers = {
        "webhook-id": notice.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{signature.decode()}",
    }
    request("POST", receiver.url.get_secret_value(), headers, body, settings.timeout_s)


def document(notice: Notice, console_url: str | None) -> dict[str, Any]:
    kind = "digest" if notice.news else "test"
    if len(notice.news) == 1:
        kind = f"incident.{notice.news[0].moments[-1]}"
    return {
        "type": kind,
        "timestamp": iso(notice.time_ns),
        "data": {
            "text": text_of(notice, console_url).plain(),
            "incidents": [_incident(news, console_url) for news in notice.news],
            "missed": notice.missed,
        },
    }


def _incident(news: News, console_url: str | None) -> dict[str, Any]:
    incident, shown = news.incident, incident_json(news.incident)
    causes = [
        {key: cause[key] for key in ("entity", "kind", "confidence", "evidence")}
        for cause in shown["causes"]
    ]
    repairs = [{"id": one.id, "title": one.title, "stage": one.stage} for one in incident.repairs]
    return {key: shown[key] for key in _AS_IN_THE_API} | {
        "moments": [moment.value for moment in news.moments],
        "url": page_of(incident, console_url) or None,
        "cause": causes[0] if causes else None,
        "repair": repairs[-1] if repairs else None,
        "merged_into": incident.merged_into or None,
        "returns": news.returns,
    }
