"""The numbers of the observer's own decisions: what to look at, and what to try first."""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from rootward.settings.section import Section


class AgentSettings(Section):
    complexity_threshold: float = Field(
        default=0.25, ge=0, le=1, description="Algorithm 1: work above this is split into tasks."
    )
    balance: float = Field(
        default=0.35, ge=0, le=1, description="Eq. 2: λ, the weight of learning against repairing."
    )
    untried_bonus: float = Field(
        default=0.3, ge=0, description="Eq. 2: added for a kind of probe not yet tried."
    )
    cost_weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = Field(
        default=(0.3, 0.1, 0.6), description="Eq. 1: weights of a plan's time, cost and risk."
    )
    min_confidence: float = Field(
        default=0.5, ge=0, le=1, description="No repair is planned for a less certain cause."
    )
    max_steps: int = Field(default=12, ge=1, description="Most probes and plans for an incident.")
    max_time_s: float = Field(
        default=900, gt=0, description="Longest work on one, not counting waits for approval."
    )
    probe_wait_s: float = Field(default=45, gt=0, description="A probe is given up after this.")
    model_wait_s: float = Field(default=180, gt=0, description="So is a consultation of a model.")
    model_turns: int = Field(default=6, ge=1, description="Most replies of a model in one.")
    schedule: Literal["reward", "fixed"] = Field(
        default="reward", description="fixed runs every probe before any repair, for comparison."
    )
    remember_fixes: bool = Field(default=True, description="Try first what has worked before.")
