"""Where cluster state and metrics are collected from, and how patiently they are judged."""

import re
from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from rootward.settings.section import Section


class KubernetesSettings(Section):
    watch: bool = Field(default=False, description="Watch a cluster. Read access is enough.")
    kubeconfig: Path | None = Field(
        default=None, description="Otherwise the pod's own identity, else kubectl's configuration."
    )
    context: str = Field(default="", description="A context of it, if not the current one.")
    namespaces: tuple[str, ...] = Field(default=(), description="Only these; none means all.")
    manifests: Path | None = Field(
        default=None, description="A folder of declared manifests, to find drift from."
    )
    max_followed_logs: int = Field(
        default=100, ge=0, description="Most containers whose logs are followed at once."
    )
    max_log_lines_per_s: float = Field(
        default=200, ge=1, description="Of one container, on average. More are counted and dropped."
    )
    log_telemetry: bool = Field(
        default=True, description="Off if pods' logs arrive another way. Rules still read them."
    )
    patience_s: float = Field(
        default=5, ge=0, description="How long a plain misconfiguration must last to be reported."
    )
    start_up_s: float = Field(
        default=180, ge=0, description="How long a pod may take to be ready, for no known reason."
    )
    good_after_s: float = Field(
        default=120, ge=0, description="A changed spec is the last good one once healthy so long."
    )
    change_lookback_s: float = Field(
        default=600, gt=0, description="A change this long before the onset is evidence."
    )

    @field_validator("namespaces")
    @classmethod
    def _are_names(cls, namespaces: tuple[str, ...]) -> tuple[str, ...]:
        for one in namespaces:
            if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", one):
                raise ValueError(f"{one!r} is no namespace's name: lower case, digits and - only")
        return namespaces


class PrometheusSettings(Section):
    url: str | None = Field(default=None, description="A Prometheus to poll.")
    token: SecretStr | None = Field(default=None, description="Its bearer token, if it needs one.")
    ca_file: Path | None = Field(
        default=None, description="Certificates to trust, if not the system's."
    )
    interval_s: float = Field(default=10, ge=1, description="Time between two polls.")
    timeout_s: float = Field(default=10, ge=1, description="Longest that one query may take.")
    max_series: int = Field(default=10_000, ge=1, description="Most series taken from one query.")
    start_up_s: float = Field(
        default=30, ge=0, description="A container's CPU use is left out until it is this old."
    )
    queries: dict[str, str] = Field(
        default={}, description='More PromQL, by metric name. "" switches a default query off.'
    )


class KernelSettings(Section):
    enabled: bool = Field(
        default=False, description="Count the watched pods' retransmits, resets and OOM kills."
    )
    bpftrace: str = Field(default="bpftrace", description="The program that does it. Needs root.")
    interval_s: float = Field(default=5, ge=1, description="Time between two readings.")
