"""What the probe may read, besides the store, the watched cluster and Prometheus."""

from pathlib import Path

from pydantic import Field, SecretStr

from rootward.settings.section import Section


class ProbeSettings(Section):
    timeout_s: float = Field(default=10, gt=0, description="Longest wait for one step.")
    store_wait_s: float = Field(
        default=3, ge=0, description="Longest wait for the store to catch up with a request."
    )
    max_age_s: float = Field(
        default=120, gt=0, description="An older live request is answered as failed, and not run."
    )
    kubeconfig: Path | None = Field(
        default=None, description="Otherwise the collector's connection, with kubernetes.watch."
    )
    databases: dict[str, SecretStr] = Field(
        default={}, description="For SQL, by name: postgresql://... or sqlite:///PATH."
    )
    targets: dict[str, str] = Field(
        default={}, description="For HTTP GET, by name: a URL, which opens all paths below it."
    )
    max_log_lines: int = Field(
        default=5000, ge=1, le=10_000, description="Most log lines that one step reads."
    )
    max_spans: int = Field(
        default=50_000, ge=1, description="A step reads no older spans once it has so many."
    )
    max_rows: int = Field(default=200, ge=1, description="Most SQL rows or series in a result.")
    slow_trace_ms: float = Field(default=100, ge=0, description="A longer trace counts as slow.")
    compress: bool = Field(
        default=True, description="Off, for comparison only, cuts a result at its budget instead."
    )
