"""What the probe may read, besides the store, the watched cluster and Prometheus."""

from pydantic import Field

from rootward.settings.section import Section


class ProbeSettings(Section):
    timeout_s: float = Field(default=10, gt=0, description="Longest wait for one step.")
