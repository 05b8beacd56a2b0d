"""Signs what people decide, so that the executor need not trust whoever can write to its topic."""

import hmac
import json
from dataclasses import asdict, replace
from typing import TypeVar

from rootward.events.repairs import Decision, StopSwitch

Signable = TypeVar("Signable", Decision, StopSwitch)


def signed(event: Signable, key: bytes) -> Signable:
    return replace(event, signature=_signature(event, key))


def is_signed(event: Decision | StopSwitch, key: bytes) -> bool:
    """Says nothing of expiry, or of whether the event has been seen before."""
    given = event.signature.encode(errors="replace")
    return hmac.compare_digest(given, _signature(event, key).encode())


def _signature(event: Decision | StopSwitch, key: bytes) -> str:
    fields = {name: value for name, value in asdict(event).items() if name != "signature"}
    # In JSON no text can run over into the next field.
    message = json.dumps([type(event).__name__, fields], sort_keys=True, separators=(",", ":"))
    return hmac.new(key, message.encode(), "sha256").hexdigest()
