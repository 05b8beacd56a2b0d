"""The settings. `[kafka] tls` in rootward.toml is ROOTWARD_KAFKA_TLS in the environment."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from rootward.settings.agent import AgentSettings
from rootward.settings.cluster import KernelSettings, KubernetesSettings, PrometheusSettings
from rootward.settings.graphrca import GraphRcaSettings
from rootward.settings.notify import NotifySettings
from rootward.settings.probe import ProbeSettings
from rootward.settings.repair import RepairSettings
from rootward.settings.section import Section

MEBIBYTE = 2**20
MetricRole = Literal[
    "cpu_share", "memory_share", "throttled_share", "cpu", "memory", "cpu_limit", "memory_limit",
    "latency", "error_share", "success_share", "traffic", "retransmits", "oom_kills",
    "unknown", "ignored",
]  # fmt: skip


class GatewaySettings(Section):
    max_body_bytes: int = Field(
        default=32 * MEBIBYTE, gt=0, description="Largest request, as sent."
    )
    max_decompressed_bytes: int = Field(
        default=64 * MEBIBYTE, gt=0, description="Largest request after decompression."
    )
    webhook_secret: SecretStr | None = Field(
        default=None, description="Key of Grafana's HMAC signature."
    )
    webhook_signature_header: str = Field(
        default="X-Grafana-Alerting-Signature", description="Header that holds the signature."
    )
    webhook_timestamp_header: str | None = Field(
        default=None,
        description="Header that holds the signed timestamp, if Grafana is set to send one.",
    )
    webhook_max_age_s: float = Field(
        default=300, gt=0, description="A signed timestamp further than this from now is refused."
    )


class LogSettings(Section):
    format: Literal["json", "text"] | None = Field(
        default=None, description="Of Rootward's own log. Otherwise JSON for `run`, text for `up`."
    )
    level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least that is logged."
    )


class KafkaSettings(Section):
    bootstrap_servers: str = Field(
        default="127.0.0.1:9092", description="Brokers, comma-separated."
    )
    prefix: str = Field(
        default="rootward", pattern=r"^[\w.-]+$", description="Begins each topic and group name."
    )
    partitions: int = Field(
        default=6, ge=1, description="Partitions of each topic, when it is created."
    )
    replication: int = Field(
        default=-1, description="Replicas of each topic; -1 is the broker's default."
    )
    session_timeout_s: float = Field(
        default=15, ge=6, description="A silent worker loses its partitions after this long."
    )
    tls: bool = Field(default=False, description="Connect with TLS.")
    ca_file: Path | None = Field(
        default=None, description="Certificates to trust, if not the system's."
    )
    cert_file: Path | None = Field(default=None, description="Client certificate, for mutual TLS.")
    key_file: Path | None = Field(default=None, description="Its private key.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        default=None, description="Turns SASL on."
    )
    sasl_username: str = Field(default="", description="SASL user.")
    sasl_password: SecretStr | None = Field(default=None, description="SASL password.")


class SearchSettings(Section):
    url: str = Field(default="http://127.0.0.1:9200", description="The search server.")
    engine: Literal["elasticsearch", "opensearch"] = Field(
        default="elasticsearch", description="Which server that is."
    )
    prefix: str = Field(
        default="rootward", pattern=r"^[a-z0-9][a-z0-9_-]*$", description="Begins each index name."
    )
    username: str = Field(default="", description="User, for basic authentication.")
    password: SecretStr | None = Field(default=None, description="That user's password.")
    api_key: SecretStr | None = Field(default=None, description="An Elasticsearch API key.")
    ca_file: Path | None = Field(
        default=None, description="Certificates to trust, if not the system's."
    )


class RetentionSettings(Section):
    raw_hours: float = Field(
        default=24, gt=0, description="Telemetry is kept this long after arrival."
    )
    context_days: float = Field(
        default=7, gt=0, description="Compressed contexts are kept this long after arrival."
    )
    max_disk_mb: int = Field(
        default=5120, ge=1, description="Embedded: beyond this size the oldest data goes early."
    )
    incident_days: float = Field(
        default=365,
        gt=0,
        description="A finished incident is kept this long after its last change.",
    )


class MemorySettings(Section):
    runbooks: Path | None = Field(default=None, description="A folder of Markdown runbooks.")
    recalled: int = Field(default=3, ge=0, description="Similar incidents, and runbooks, to show.")
    min_similarity: float = Field(
        default=0.4, ge=0, le=1, description="Least cosine similarity of a recalled incident."
    )


class CompressorSettings(Section):
    window_tokens: int = Field(default=768, ge=32, description="Length of a window of text.")
    overlap: float = Field(
        default=0.5, ge=0, lt=1, description="Share that two windows have in common."
    )
    context_s: float = Field(default=60, gt=0, description="Event time that one context covers.")
    max_tokens: int = Field(default=768, ge=32, description="Budget of an incident's context.")
    max_patterns: int = Field(default=5000, ge=10, description="Most log patterns held at once.")


class LlmSettings(Section):
    url: str | None = Field(
        default=None, description="An OpenAI-compatible endpoint. Without one, no model is called."
    )
    model: str = Field(default="", description="The model's name at that endpoint.")
    api_key: SecretStr | None = Field(default=None, description="Its key, if it needs one.")
    timeout_s: float = Field(default=30, gt=0, description="Longest wait for one reply.")
    retries: int = Field(default=2, ge=0, description="Further tries after a passing failure.")
    max_reply_tokens: int = Field(default=300, gt=0, description="Longest reply.")
    incident_tokens: int = Field(
        default=24_000, gt=0, description="Most tokens spent on an incident."
    )
    mask_addresses: bool = Field(
        default=False, description="Also hide addresses and host names from the model."
    )


class WindowSettings(Section):
    length_s: float = Field(default=10, ge=0.5, description="Length of a window.")
    lateness_s: float = Field(
        default=10, ge=0, description="How long live data may take to arrive. SDKs batch for 5 s."
    )
    skew_s: float = Field(
        default=5,
        ge=0,
        description="How far a child span may lie outside its parent and be joined.",
    )
    trace_s: float = Field(
        default=60, gt=0, le=3600, description="How long spans wait for their parent to end."
    )
    source_expiry_s: float = Field(
        default=30, gt=0, description="A silent gateway stops holding windows open after this long."
    )
    behind_s: float = Field(
        default=60, gt=0, description="Lag beyond the usual at which a service is shown as behind."
    )
    max_buffered_rows: int = Field(
        default=2_000_000,
        gt=0,
        description="Rows that one partition may buffer; more are only stored.",
    )


class DetectionSettings(Section):
    method: Literal["rootward", "graphrca"] = Field(
        default="rootward", description="How faults are found and ranked; graphrca is the paper's."
    )
    warm_up_s: float = Field(
        default=30, ge=0, description="A service is watched this long before it can be blamed."
    )
    scan_s: float = Field(
        default=120, gt=0, description="How far back the start of a change is looked for."
    )
    baseline_half_life_s: float = Field(
        default=3600, gt=0, description="Older counts weigh half as much after this long."
    )
    open_score: float = Field(
        default=12, gt=0, description="Log-likelihood ratio at which a change is confirmed."
    )
    min_windows: int = Field(
        default=3, ge=1, description="Windows in which a change must show, and then be absent."
    )
    slow_factor: float = Field(default=4, gt=1, description="Slow is this many times the median...")
    slow_floor_ms: float = Field(default=50, ge=0, description="...and at least this much more.")
    slow_rise: float = Field(
        default=0.3, gt=0, lt=1, description="How much the share of slow spans must rise."
    )
    slower_factor: float = Field(
        default=1.5, gt=1, description="This many times the median counts if it is most, for long."
    )
    error_factor: float = Field(
        default=3, gt=1, description="How many times the share of errors must grow."
    )
    error_rate: float = Field(
        default=0.05, gt=0, lt=1, description="How much the share of errors must rise."
    )
    faint_error_rate: float = Field(
        default=0.01, gt=0, lt=1, description="A share of errors that counts after a change."
    )
    outage_rate: float = Field(
        default=0.5, gt=0, le=1, description="A share of errors that is a fault with no baseline."
    )
    brute_force_failures: int = Field(
        default=10, ge=2, description="Failed logins from one source that are an attack..."
    )
    brute_force_s: float = Field(default=300, gt=0, description="...if they come within this long.")
    disabled_signals: tuple[str, ...] = Field(default=(), description="Kinds of signal to ignore.")
    metrics: dict[str, MetricRole] = Field(
        default={}, description='What metrics mean, by name or pattern: {"busy_*" = "cpu_share"}.'
    )
    cpu_saturation: float = Field(default=0.8, gt=0, description="Share of its CPU limit...")
    cpu_rise: float = Field(default=0.25, ge=0, description="...and this far above the usual.")
    memory_saturation: float = Field(default=0.9, gt=0, description="Share of its memory limit...")
    memory_rise: float = Field(default=0.2, ge=0, description="...and this far above the usual.")
    ewma_alpha: float = Field(default=0.3, gt=0, le=1, description="Weight of the newest value.")
    ewma_window: int = Field(
        default=100, ge=2, description="Observations over which the deviation is measured."
    )
    z_threshold: float = Field(default=3, gt=0, description="Deviations that make a value unusual.")
    anomaly_weights: tuple[float, float, float] = Field(
        default=(0.40, 0.45, 0.15),
        description="Weights of deviation, error rate and unknown status in the anomaly score.",
    )
    severity_cutoffs: tuple[float, float, float] = Field(
        default=(0.15, 0.35, 0.60), description="Least anomaly score of medium, high and critical."
    )
    relearn_after_s: float = Field(
        default=6 * 3600, gt=0, description="A change that lasts this long is the new normal."
    )
    silence_s: float = Field(
        default=1800, gt=0, description="A signal is dropped after this long without data."
    )
    max_baselines: int = Field(
        default=2000, gt=0, description="Most baselines of spans, and of metrics, for one service."
    )


class IncidentSettings(Section):
    merge_s: float = Field(
        default=300, ge=0, description="Related signals and alerts this close are one incident."
    )
    revise_s: float = Field(
        default=120, ge=0, description="How long after the last new signal the ranking is revised."
    )
    recovery_s: float = Field(
        default=60, ge=0, description="How long all signals must be gone to resolve an incident."
    )
    lookback_s: float = Field(
        default=900, gt=0, description="How long before an alert its cause may have begun."
    )
    lead_lag: bool = Field(
        default=True, description="Discount a suspect whose latency follows another's (Granger)."
    )
    pagerank_damping: float = Field(default=0.85, gt=0, lt=1, description="PageRank's damping.")
    fault_tree_size: int = Field(default=5, ge=1, description="Causes kept for each incident.")


class Settings(Section):
    url: str = Field(
        default="http://127.0.0.1:4318", description="The API that client commands call."
    )
    host: str = Field(
        default="127.0.0.1", description="Address to listen on; only loopback without a token."
    )
    allowed_hosts: tuple[str, ...] = Field(
        default=(), description="Without a token: names besides loopback that may be sent as Host."
    )
    token: SecretStr | None = Field(
        default=None, description="Needed by every route but the health checks."
    )
    ingest_token: SecretStr | None = Field(
        default=None, description="Can send data and nothing else."
    )
    timezone: str = Field(default="UTC", description="Zone of times in files that name none.")
    log: LogSettings = LogSettings()
    gateway: GatewaySettings = GatewaySettings()
    kafka: KafkaSettings = KafkaSettings()
    search: SearchSettings = SearchSettings()
    kubernetes: KubernetesSettings = KubernetesSettings()
    prometheus: PrometheusSettings = PrometheusSettings()
    kernel: KernelSettings = KernelSettings()
    retention: RetentionSettings = RetentionSettings()
    windows: WindowSettings = WindowSettings()
    detection: DetectionSettings = DetectionSettings()
    incidents: IncidentSettings = IncidentSettings()
    graphrca: GraphRcaSettings = GraphRcaSettings()
    compressor: CompressorSettings = CompressorSettings()
    memory: MemorySettings = MemorySettings()
    llm: LlmSettings = LlmSettings()
    agent: AgentSettings = AgentSettings()
    probe: ProbeSettings = ProbeSettings()
    repair: RepairSettings = RepairSettings()
    notify: NotifySettings = NotifySettings()
