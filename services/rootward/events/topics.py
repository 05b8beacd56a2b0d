"""The topics. A service with state reads exactly one, so rereading it repeats its decisions."""

from enum import Enum


class Topic(Enum):
    TELEMETRY = "telemetry"
    SUMMARIES = "summaries"
    OBSERVATIONS = "observations"
    INCIDENTS = "incidents"
    CONTEXTS = "contexts"
    FIGURES = "figures"
    PROBES = "probes"
    ACTIONS = "actions"
    CONSULTATIONS = "consultations"
    DEAD_LETTERS = "dead-letters"
    SCHEMAS = "schemas"
    STATUS = "status"
    SUMMARIZER_STATE = "summarizer-state"
    DETECTOR_STATE = "detector-state"
    COMPRESSOR_STATE = "compressor-state"
    OBSERVER_STATE = "observer-state"
    EXECUTOR_STATE = "executor-state"
    NOTIFIER_STATE = "notifier-state"

    @property
    def compacted(self) -> bool:
        return self in (Topic.DEAD_LETTERS, Topic.SCHEMAS, Topic.STATUS) or self.value.endswith(
            "-state"
        )

    @property
    def partitioned(self) -> bool:
        in_order = (Topic.INCIDENTS, Topic.ACTIONS, Topic.EXECUTOR_STATE, Topic.CONSULTATIONS)
        return self not in (
            *in_order,
            Topic.NOTIFIER_STATE,
            Topic.DEAD_LETTERS,
            Topic.SCHEMAS,
            Topic.STATUS,
        )
