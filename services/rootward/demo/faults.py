"""The ways in which the demo can break the shop: changes to one service's configuration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    service: str
    setting: str
    value: float
    description: str


BY_NAME = {
    "slow": Fault("ledger", "delay_ms", 1000, "each request now takes about a second"),
    "errors": Fault("ledger", "error_share", 0.6, "60% of its requests now raise an exception"),
    "pool": Fault("payments", "pool_size", 1, "its database pool now has one connection"),
}

# The first is the default.
FAULTS = tuple(BY_NAME)
