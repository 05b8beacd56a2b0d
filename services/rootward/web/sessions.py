"""The cookie of a signed-in browser. It proves that the token was given, and does not hold it."""

import base64
import hmac
from functools import lru_cache
from hashlib import pbkdf2_hmac

LIFETIME_S = 12 * 3600
_ROUNDS = 200_000


@lru_cache(maxsize=4)
def _key(token: bytes) -> bytes:
    """Slow to derive, so that a stolen cookie is little help in guessing a short token."""
    return pbkdf2_hmac("sha256", token, b"rootward session", _ROUNDS)


def _signature(token: bytes, claim: str) -> str:
    return hmac.new(_key(token), claim.encode(errors="replace"), "sha256").hexdigest()


def cookie_name(token: bytes) -> str:
    """Cookies ignore ports, and two Rootwards on one host must not sign each other out."""
    return f"rootward_{_signature(token, 'name')[:8]}"


def issue(token: bytes, person: str, now_s: float) -> str:
    name = base64.urlsafe_b64encode(person.encode(errors="replace")).decode().rstrip("=")
    claim = f"{int(now_s) + LIFETIME_S}.{name}"
    return f"{claim}.{_signature(token, claim)}"


def person_in(cookie: str, token: bytes, now_s: float) -> str | None:
    """The name given at sign-in, which may be empty. None if it is forged or has expired."""
    claim, _, signature = cookie.rpartition(".")
    expected = _signature(token, claim).encode()
    if not hmac.compare_digest(signature.encode(errors="replace"), expected):
        return None
    expires_s, dot, name = claim.partition(".")
    if not dot or int(expires_s) <= now_s:
        return None
    return base64.urlsafe_b64decode(f"{name}==").decode()
