"""Keeps schemas/ in step with the dataclasses: `python -m rootward.runtime.catalogue`.

A record whose shape changed gets a new version. A released version is never edited.
"""

import json

from rootward.events.actions import ExecutorOffer, Plan
from rootward.events.alerts import Alert, Focus
from rootward.events.avro import schema_of
from rootward.events.cluster import Change, ClusterUpdate
from rootward.events.codec import SCHEMA_FOLDER, Schema, versions
from rootward.events.contexts import Context
from rootward.events.figures import Figures, ServiceGraph
from rootward.events.incidents import Incident
from rootward.events.inquiries import Advice, Consultation, Question
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task
from rootward.events.plumbing import Checkpoint, DeadLetter, Searchable
from rootward.events.probes import ProbeOffer, ProbeRequest, ProbeResult
from rootward.events.repairs import AuditEntry, Decision, Health, StopSwitch, Withdrawal
from rootward.events.silences import Silence
from rootward.events.status import RepairStatus, Source
from rootward.events.telemetry import Batch, Watermark
from rootward.events.windows import Report, Summary
from rootward.executor.state import ExecutorHead, PlanRun
from rootward.notifier.state import Followed, Outbox
from rootward.runtime.services import STATEFUL

EVENTS: list[type] = [
    *(Batch, Watermark, Summary, Report, Alert, Focus, Incident, Context),
    *(Feedback, Task, ModelCall, LogSummary, Silence, DeadLetter),
    *(ClusterUpdate, Change, Question, Consultation, Advice, ProbeRequest, ProbeResult, ProbeOffer),
    *(Plan, Health, Decision, Withdrawal, StopSwitch, AuditEntry, ExecutorOffer),
    *(Figures, ServiceGraph, Source, RepairStatus),
]
STATES = [*(kind for service in STATEFUL for kind in service.keeps), Followed, Outbox]
RECORDS = list(dict.fromkeys([*EVENTS, Checkpoint, Searchable, ExecutorHead, PlanRun, *STATES]))


def current_schema(record: type) -> Schema:
    return Schema.parse(json.dumps(schema_of(record), indent=2) + "\n")


def main() -> None:
    for record in RECORDS:
        schema, known = current_schema(record), versions(record.__name__)
        if not known or known[-1].fingerprint != schema.fingerprint:
            file = SCHEMA_FOLDER / f"{record.__name__}.v{len(known) + 1}.avsc"
            file.write_text(schema.text, encoding="utf-8")
            print(f"wrote {file.name}")


if __name__ == "__main__":
    main()
