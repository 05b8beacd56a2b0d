"""Where cluster state and metrics are collected from, and how patiently they are judged."""

from pathlib import Path

from pydantic import Field, SecretStr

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


class PrometheusSettings(Section):
    url: str | None = Field(default=None, description="A Prometheus to poll.")
    token: SecretStr | None = Field(default=None, description="Its bearer token, if it needs one.")
    ca_file: Path | None = Field(
        default=None, description="Certificates to trust, if not the system's."
    )
    interval_s: float = Field(default=10, ge=1, description="Time between two polls.")
    queries: dict[str, str] = Field(
        default={}, description='More PromQL, by metric name. "" switches a default query off.'
    )
