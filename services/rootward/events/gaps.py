"""Where Rootward knows that it has not seen everything."""

from dataclasses import dataclass, field

EVERY_SERVICE = "*"


@dataclass
class Gaps:
    """Until when each service's telemetry is incomplete. What is absent there proves nothing."""

    until_ns: dict[str, int] = field(default_factory=dict)

    @property
    def of_all_ns(self) -> int:
        return self.until_ns.get(EVERY_SERVICE, 0)

    def covers(self, service: str, window_ns: int) -> bool:
        return window_ns < max(self.of_all_ns, self.until_ns.get(service, 0))

    def note(self, service: str, until_ns: int) -> None:
        self.until_ns[service] = max(until_ns, self.until_ns.get(service, 0))

    def since(self, time_ns: int) -> "Gaps":
        """A copy without the services that have been whole since then."""
        kept = self.until_ns.items()
        return Gaps({name: ns for name, ns in kept if ns > time_ns or name == EVERY_SERVICE})
