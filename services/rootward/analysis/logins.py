"""Failed logins in log text, and runs of them from one source."""

import re
from dataclasses import dataclass, field

_FAILED = re.compile(
    r"\b(?:(?:auth\w*|log[ -]?[io]n|sign[ -]?in|password)(?: attempt)? (?:fail\w*|denied|rejected)"
    r"|(?:failed|invalid|incorrect|wrong|bad) (?:password|log[ -]?[io]n|credentials|user\b|auth\w*)"
    r"|failed to (?:authenticate|log ?in)|access denied for user|password mismatch)"
    r"|\"(?:post|put) \S+ http/[\d.]+\" 401\b",
    re.IGNORECASE,
)
_IPV4 = r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?![\w]|\.\d)"
_IPV6 = r"(?:[0-9a-f]{1,4}:){1,7}(?::?[0-9a-f]{1,4}){1,7}"
_SOURCE = re.compile(
    rf"(?:\b(?:from|rhost|rip|ip|client|source|src|remote)\w{{0,8}}[\"']?[ =:\[]+|'@)[\"'\[]?"
    rf"({_IPV4}|{_IPV6}|(?<==)[a-z0-9-]+(?:\.[a-z0-9-]+)+)",
    re.IGNORECASE,
)
_ANY_ADDRESS = re.compile(_IPV4)
# A database's driver that passes on a refusal: it is this program's own login that failed.
_QUOTED_BY_A_DRIVER = re.compile(r"\w(?:Exception|Error)\b|(?i:error) 1045|ER_ACCESS_DENIED")
_LONGEST = 2000


def may_be_failed_login(pattern: str) -> bool:
    """A quick first look, on a masked line."""
    is_request = "http/" in pattern.lower() or '"POST' in pattern or '"PUT' in pattern
    return is_request or bool(_FAILED.search(pattern))


def failed_login_source(header: str, body: str) -> str:
    """Where a failed login came from; empty if this is none, or does not say."""
    body = body[:_LONGEST]
    if not (failure := _FAILED.search(body)):
        return ""
    if failure[0].lower().startswith("access") and _QUOTED_BY_A_DRIVER.search(
        body, 0, failure.start()
    ):
        return ""
    # The last, since a user name that comes earlier is the attacker's to choose.
    if named := _SOURCE.findall(body):
        return str(named[-1])
    is_access_log = failure[0].startswith('"')
    address = _ANY_ADDRESS.search(f"{header} {body}") if is_access_log else None
    return address[0] if address else ""


@dataclass
class Attempts:
    """Failed logins from one source. `recent_ns` and `recent` hold each window's time and count."""

    since_ns: int
    last_ns: int
    total: int = 0
    recent_ns: list[int] = field(default_factory=list)
    recent: list[int] = field(default_factory=list)
    is_attack: bool = False

    def add(self, window_ns: int, number: int, within_ns: int, enough: int) -> None:
        stale = sum(time_ns <= window_ns - within_ns for time_ns in self.recent_ns)
        self.recent_ns, self.recent = (
            [*self.recent_ns[stale:], window_ns],
            [*self.recent[stale:], number],
        )
        self.last_ns, self.total = window_ns, self.total + number
        if not self.is_attack:
            self.since_ns, self.total = self.recent_ns[0], sum(self.recent)
            self.is_attack = self.total >= enough
