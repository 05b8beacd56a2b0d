"""How incidents are investigated, and how far Rootward may go in repairing them."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, SecretStr

from rootward.settings.section import Section

Weight = NonNegativeFloat


class Slo(Section):
    error_rate: float | None = Field(default=None, ge=0, le=1, description="Highest share.")
    p95_ms: float | None = Field(default=None, gt=0, description="Highest 95th percentile.")


class RepairSettings(Section):
    mode: Literal["observe", "approve", "auto"] = Field(
        default="approve", description="Only propose; act once approved; or act where allowed."
    )
    auto: dict[str, tuple[str, ...]] = Field(
        default={},
        description='In auto mode, what needs no approval, by namespace: {shop = ["*"]}.',
    )
    kubeconfig: Path | None = Field(
        default=None, description="The executor's own identity. Without one it changes no cluster."
    )
    actions: Path | None = Field(default=None, description="A folder of runbook action files.")
    approval_key: SecretStr | None = Field(
        default=None, description="Signs approvals. `up` makes its own; on Kafka it must be set."
    )
    approval_s: float = Field(default=900, gt=0, description="An approval expires after this long.")
    slo: dict[str, Slo] = Field(
        default={}, description="By service; otherwise its baseline error rate and p95."
    )
    rounds: int = Field(default=3, ge=1, description="Most plans tried for one incident.")
    health_weights: tuple[Weight, Weight, Weight] = Field(
        default=(0.40, 0.35, 0.25),
        description="Eq. 6: weights of firing alerts, services in breach and workloads short.",
    )
    tolerance: float = Field(default=0.05, ge=0, description="Eq. 7: how far that sum may rise.")
