"""Who is told of incidents, and how often."""

import base64
import re
from contextlib import suppress
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator

from rootward.settings.section import Section

Level = Literal["low", "medium", "high", "critical"]
MomentName = Literal["opened", "needs_approval", "escalated", "resolved"]

_NAME = re.compile(r"[\w-]{1,40}", re.ASCII)
_VISIBLE = re.compile(r"[!-~]+")
_LEAST_KEY_BYTES = 24


def signing_key(secret: SecretStr | None) -> bytes:
    """Raises ValueError unless it has the form that Standard Webhooks' libraries read."""
    text = secret.get_secret_value().removeprefix("whsec_") if secret else ""
    with suppress(ValueError):
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        if len(key) >= _LEAST_KEY_BYTES:
            return key
    raise ValueError(
        f"its secret must be {_LEAST_KEY_BYTES} or more random bytes in base64;"
        " make one with `echo whsec_$(openssl rand -base64 32)`"
    )


def _is_url(text: str, without: str) -> bool:
    try:
        parts = urlsplit(text)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    is_plain = bool(_VISIBLE.fullmatch(text)) and not set(text) & set(without)
    return parts.scheme in ("http", "https") and has_host and is_plain


class Receiver(Section):
    kind: Literal["slack", "webhook", "grafana"]
    url: SecretStr
    secret: SecretStr | None = None  # signs a webhook
    token: SecretStr | None = None  # of a Grafana service account
    min_severity: Level | None = None
    moments: tuple[MomentName, ...] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if not _is_url(self.url.get_secret_value(), "?#" if self.kind == "grafana" else "#"):
            raise ValueError("its url must be like https://HOST/PATH, in ASCII and without spaces")
        for key, owner in {"secret": "webhook", "token": "grafana"}.items():
            if getattr(self, key) and self.kind != owner:
                raise ValueError(f"only a {owner} receiver has a {key}")
        if self.kind == "webhook":
            signing_key(self.secret)
        if self.token and not _VISIBLE.fullmatch(self.token.get_secret_value()):
            raise ValueError("its token must be ASCII, without spaces or line breaks")
        return self


def _receiver(name: str, given: Any) -> Receiver:
    """Says what is wrong without quoting it, since that may be a secret."""
    if not _NAME.fullmatch(name):
        raise ValueError("a receiver's name must be at most 40 letters, digits, - and _")
    try:
        return Receiver.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] in ("extra_forbidden", "model_type"):
            problem = f"a receiver is a table of {', '.join(Receiver.model_fields)}"
        key = "".join(f"{one}: " for one in first["loc"][:1] if _NAME.fullmatch(str(one)))
        raise ValueError(f"receiver {name}: {key}{problem}") from None


class NotifySettings(Section):
    console_url: str | None = Field(
        default=None, description="The console's address as people reach it, for links."
    )
    slack_url: SecretStr | None = Field(
        default=None, description="A Slack-compatible incoming webhook."
    )
    webhook_url: SecretStr | None = Field(default=None, description="Is sent signed JSON...")
    webhook_secret: SecretStr | None = Field(
        default=None, description="...with this key: whsec_ and base64."
    )
    grafana_url: SecretStr | None = Field(default=None, description="A Grafana to annotate...")
    grafana_token: SecretStr | None = Field(
        default=None, description="...with this service account token."
    )
    receivers: dict[str, Receiver] = Field(
        default={}, description='More, by name: {night = {kind = "slack", url = "..."}}.'
    )
    min_severity: Level = Field(
        default="low", description="The least that is told, unless a receiver has its own."
    )
    moments: tuple[MomentName, ...] = Field(
        default=("opened", "needs_approval", "escalated", "resolved"),
        min_length=1,
        description="What is told, unless a receiver has its own.",
    )
    wait_s: float = Field(
        default=10, ge=0, description="News waits this long, and what follows joins it."
    )
    burst: int = Field(default=5, ge=1, description="Messages that a receiver can get at once...")
    interval_s: float = Field(
        default=60, gt=0, description="...and then one this often, a digest if need be."
    )
    flap_s: float = Field(
        default=600, ge=0, description="A fault that returns within this long is flapping."
    )
    stale_s: float = Field(
        default=3600,
        gt=0,
        le=86_400,
        description="An incident that ended longer ago than this is no longer announced.",
    )
    timeout_s: float = Field(default=10, gt=0, description="Longest wait for one request.")
    max_incidents: int = Field(
        default=500, ge=1, le=1000, description="Most incidents followed, which bounds each queue."
    )

    @field_validator("console_url")
    @classmethod
    def _can_be_linked_to(cls, url: str | None) -> str | None:
        if url and (len(url) > 200 or not _is_url(url, '@?#<>|"')):
            raise ValueError("must be like https://HOST/PATH, with no user and no query")
        return url.rstrip("/") if url else None

    @field_validator("receivers", mode="before")
    @classmethod
    def _each_by_its_name(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("must be a table by name, such as [notify.receivers.night]")
        return {name: _receiver(name, one) for name, one in given.items()}

    @model_validator(mode="after")
    def _all_can_work(self) -> Self:
        self.all_receivers()
        return self

    def all_receivers(self) -> dict[str, Receiver]:
        """Those set by plain keys are named for their kind."""
        found = dict(self.receivers)
        for kind, given in {
            "slack": {"url": self.slack_url},
            "webhook": {"url": self.webhook_url, "secret": self.webhook_secret},
            "grafana": {"url": self.grafana_url, "token": self.grafana_token},
        }.items():
            if given["url"] and kind in found:
                raise ValueError(f"{kind}_url is the receiver named {kind}; rename the other")
            if given["url"]:
                found[kind] = _receiver(kind, {"kind": kind, **given})
            elif any(given.values()):
                raise ValueError(f"receiver {kind}: set {kind}_url too")
        return found
