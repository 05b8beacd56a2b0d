"""How far Rootward may go in repairing, and how a repair is judged."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, SecretStr

from rootward.settings.section import Section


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
    pod_identity: bool = Field(
        default=False, description="Without a kubeconfig, write as the pod's own ServiceAccount."
    )
    protected: tuple[str, ...] = Field(
        default=("kube-*", "openshift", "openshift-*", "*-system", "cert-manager", "argocd"),
        description="Namespaces that are never changed, even with approval; globs.",
    )
    stopped: bool = Field(default=False, description="Stops all repairs, but no undo.")
    stop_file: Path | None = Field(
        default=None, description="The same, while this file exists. For `up`: STOP in its data."
    )
    most_per_hour: int = Field(default=12, ge=1, description="Most repairs begun in any hour.")
    cool_down_s: float = Field(
        default=300, ge=0, description="How long a service is left alone after a repair of it."
    )
    queue_s: float = Field(
        default=900, gt=0, description="A plan that has waited this long is handed over."
    )
    keep_s: float = Field(
        default=7 * 86_400, gt=0, description="How long a finished repair can be undone."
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
    health_weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = Field(
        default=(0.40, 0.35, 0.25),
        description="Eq. 6: weights of firing alerts, services in breach and workloads short.",
    )
    tolerance: float = Field(default=0.05, ge=0, description="Eq. 7: how far that sum may rise.")
    baseline_s: float = Field(
        default=5,
        ge=0,
        description="The first write waits until a window has held the fault for this long.",
    )
    rollout_s: float = Field(default=180, gt=0, description="Longest wait for a rollout.")
    outage_s: float = Field(
        default=60, ge=0, description="How long a rollout may leave its workload with no pod."
    )
    settle_s: float = Field(default=3, ge=0, description="Ignored after a write and its rollout.")
    watch_s: float = Field(
        default=20, gt=0, description="Least telemetry from after that on which a plan is judged."
    )
    patience_s: float = Field(
        default=150, gt=0, description="The most, while too few requests have come to tell."
    )
    health_s: float = Field(
        default=30, gt=0, description="Health or a probe's answer is waited for this long."
    )
