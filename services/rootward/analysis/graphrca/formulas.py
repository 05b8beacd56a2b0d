"""Equations 3, 4 and 5."""

from collections.abc import Iterable

from rootward.settings.graphrca import GraphRcaSettings
from rootward.settings.model import Settings


def anomaly(z: float, error_rate: float, unknown_share: float, settings: Settings) -> float:
    """Eq. 3."""
    paper = settings.graphrca
    errors = min(1.0, paper.anomaly_error_gain * error_rate)
    unknown = paper.unknown_penalty if unknown_share > paper.unknown_share else 0.0
    return _weighted(settings.detection.anomaly_weights, (_deviation(z, paper), errors, unknown))


def confidence(
    error_rate: float, z: float, alert: float, volume: float, depth: int, paper: GraphRcaSettings
) -> float:
    """Eq. 4. `volume` is the service's span count over the largest."""
    errors = min(1.0, paper.score_error_gain * error_rate)
    terms = errors, _deviation(z, paper), alert, min(1.0, volume)
    boost = min(paper.max_depth_boost, depth * paper.depth_boost)
    return _weighted(paper.score_weights, terms) + boost


def fused(confidence: float, priority: float, strength: float, paper: GraphRcaSettings) -> float:
    """Eq. 5."""
    return _weighted(paper.fusion_weights, (confidence, priority, strength))


def _deviation(z: float, paper: GraphRcaSettings) -> float:
    return min(1.0, abs(z) / paper.z_scale) if abs(z) > paper.z_floor else 0.0


def _weighted(weights: Iterable[float], terms: Iterable[float]) -> float:
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))
