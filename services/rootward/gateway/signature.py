"""Grafana's HMAC signature of a webhook."""

import hmac
import re
from collections.abc import Mapping

from rootward.settings.model import GatewaySettings
from rootward.times import SECOND
from rootward.web.access import secret_bytes
from rootward.web.errors import Unauthorized


def verify(headers: Mapping[str, str], body: bytes, settings: GatewaySettings, now_ns: int) -> None:
    """`body` is as it was sent. Without a timestamp header, nothing stops a replay."""
    signature = headers.get(settings.webhook_signature_header, "").strip().lower()
    if not signature:
        raise Unauthorized(f"send a token, or sign the body in {settings.webhook_signature_header}")
    if name := settings.webhook_timestamp_header:
        timestamp = headers.get(name, "").strip()
        if not re.fullmatch("[0-9]{1,12}", timestamp):
            raise Unauthorized(f"{name} must hold the time of signing, in seconds since 1970")
        if abs(now_ns / SECOND - int(timestamp)) > settings.webhook_max_age_s:
            raise Unauthorized(
                f"{name} is more than {settings.webhook_max_age_s:g} s from now; check both clocks"
            )
        body = f"{timestamp}:".encode() + body
    expected = hmac.new(secret_bytes(settings.webhook_secret), body, "sha256").hexdigest()
    if not hmac.compare_digest(signature.encode(), expected.encode()):
        raise Unauthorized(
            "the signature does not match; gateway.webhook_secret and "
            "gateway.webhook_timestamp_header must be as in Grafana's contact point"
        )
