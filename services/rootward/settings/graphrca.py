"""The numbers of GraphRCA's method that the default method has no use for."""

from pydantic import Field, NonNegativeFloat

from rootward.settings.section import Section


class GraphRcaSettings(Section):
    current_window: int = Field(
        default=10, ge=1, description="The latest observations, over which alerts are checked."
    )
    min_observations: int = Field(
        default=5, ge=2, description="Fewest observations that give a z-score or a correlation."
    )
    z_floor: float = Field(default=2, ge=0, description="Eq. 3, 4: a z up to this counts nothing.")
    z_scale: float = Field(default=10, gt=0, description="Eq. 3, 4: a z of this counts in full.")
    anomaly_error_gain: float = Field(default=2, ge=0, description="Eq. 3: times the error rate.")
    unknown_share: float = Field(
        default=0.8, ge=0, le=1, description="Eq. 3: above this share of spans with no status..."
    )
    unknown_penalty: float = Field(default=0.2, ge=0, description="...the third term is this.")
    max_depth: int = Field(default=5, ge=0, description="Most calls that the walk climbs.")
    max_paths: int = Field(default=200, ge=1, description="Most paths that the walk follows.")
    score_weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (
        Field(
            default=(0.35, 0.35, 0.15, 0.10),
            description="Eq. 4: weights of errors, latency, peak alert and volume.",
        )
    )
    score_error_gain: float = Field(default=3, ge=0, description="Eq. 4: times the error rate.")
    depth_boost: float = Field(default=0.03, ge=0, description="Eq. 4: added for each level...")
    max_depth_boost: float = Field(default=0.15, ge=0, description="...up to this.")
    absorption_ratio: float = Field(
        default=0.75, gt=0, description="A silent bottleneck takes this share of a caller's time..."
    )
    silent_error_rate: float = Field(
        default=0.05, ge=0, le=1, description="...with an error rate below this."
    )
    silent_boost: float = Field(default=1.15, ge=1, description="Multiplies its confidence.")
    causal_candidates: int = Field(default=8, ge=1, description="Candidates that are re-ranked.")
    correlation_lag: int = Field(
        default=5, ge=1, le=100, description="Longest lag of the cross-correlation, in windows."
    )
    fusion_weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = Field(
        default=(0.50, 0.25, 0.25),
        description="Eq. 5: weights of confidence, temporal priority and causal strength.",
    )
    log_suspects: int = Field(
        default=3, ge=0, description="Suspects whose commonest logged error is quoted."
    )
