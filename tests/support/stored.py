"""Each kind of store, and small records to put in it."""

from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from rootward.adapters.search_store import SearchStore
from rootward.adapters.sqlite_store import SqliteStore
from rootward.events.alerts import Severity
from rootward.events.cluster import Change
from rootward.events.contexts import Context, Finding, FindingKind, Place
from rootward.events.incidents import (
    Cause,
    Entity,
    EntityKind,
    Evidence,
    FieldChange,
    Incident,
    Repair,
    RepairStep,
    Status,
)
from rootward.events.memory import Feedback, LogSummary, ModelCall, Task, TaskStatus, Verdict
from rootward.events.objects import Ref
from rootward.events.probes import Asker, Outcome, ProbeResult, Quote, StepResult
from rootward.events.repairs import AuditEntry, Stage
from rootward.events.telemetry import LIVE, Batch, Level, Log, Logs, Metric, Metrics, Span, Spans
from rootward.settings.model import SearchSettings, Settings
from rootward.times import DAY, HOUR, SECOND
from tests.support.searching import ENGINES

NOON = 20_458 * DAY + 12 * HOUR  # of 2026-01-05

_SERVERS = [pytest.param(name, marks=pytest.mark.stack) for name in ENGINES]
STORES = ["sqlite", *_SERVERS]


@contextmanager
def opened_store(request, folder, now_ns):
    """For a fixture whose parameters are STORES."""
    if request.param == "sqlite":
        with closing(SqliteStore(folder / "store.db", Settings(), now_ns)) as store:
            yield store
        return
    server = request.getfixturevalue(request.param)
    with server.own_prefix() as prefix:
        search = SearchSettings(url=server.url, engine=request.param, prefix=prefix)
        with closing(SearchStore(Settings(search=search), now_ns)) as store:
            yield store


def batch(rows, stream=LIVE, received_ns=NOON):
    table = {Span: Spans, Log: Logs, Metric: Metrics}[type(rows[0])]
    return Batch.of(stream, table.of(rows), received_ns)


def span(trace, span_id, time_ns=NOON, **fields):
    return Span(trace, span_id, 0, time_ns - 5, time_ns, "cart", "GET /")._replace(**fields)


def lines(*bodies, **options):
    return batch([Log(NOON + at, "cart", body) for at, body in enumerate(bodies)], **options)


def incident(id="inc-1", **fields):
    evidence = Evidence("traces", "p95 rose", since_ns=NOON, before=1.5, after=90.0, unit="ms")
    cause = Cause(Entity(EntityKind.SERVICE, "cart"), "code.slow", 0.8, [evidence])
    usual = Incident(
        LIVE, id, 1, "cart is slow", Status.OPEN, Severity.HIGH, NOON, NOON, NOON, [cause]
    )
    return replace(usual, **fields)


def repair(id="plan-1", stage="awaiting_approval", reversible=True):
    diff = [FieldChange("spec.replicas", "0", "2")]
    step = RepairStep("scale", "Deployment shop/cart", diff, reversible)
    return Repair(id, f"digest-of-{id}", "Scale cart up", "rules", "it has no pods", [step], stage)


def audit_entry(number=1, stage=Stage.AWAITING_APPROVAL, **fields):
    return replace(AuditEntry(LIVE, "inc-1", "plan-1", number, NOON, stage, "noted"), **fields)


def task(id="t1", **fields):
    return replace(Task(LIVE, id, "inc-1", 1, "probe", TaskStatus.QUEUED, NOON), **fields)


def model_call(id="m1", **fields):
    usual = ModelCall(id, "inc-1", "compressor", "tiny", NOON, 0.5, "asked", "answered", 7, 2)
    return replace(usual, **fields)


def log_summary(text="the pool ran dry", **fields):
    return replace(LogSummary(LIVE, "inc-1", NOON, "tiny", text), **fields)


def feedback(incident_id="inc-1", **fields):
    return replace(Feedback(LIVE, incident_id, NOON, Verdict.RIGHT), **fields)


def finding(text, count=1, level=Level.ERROR):
    place = Place(NOON, "cart.log", 7)
    return Finding(text, FindingKind.LOG, "cart", level, level, count, place, place, text, text)


def context(id="c1", start_s=0, **fields):
    """Of one minute."""
    from_ns = NOON + start_s * SECOND
    return replace(Context(LIVE, id, "cart", from_ns, from_ns + 60 * SECOND, NOON), **fields)


def change(id, time_ns, namespace="shop"):
    diff = [FieldChange("spec.replicas", "2", "0")]
    return Change(
        LIVE, id, time_ns, Ref("Deployment", namespace, "cart"), "changed", diff, ["cart"]
    )


def probe_result(id="p1", time_ns=NOON, incident_id="inc-1", **fields):
    step = StepResult(Outcome.OK, "logs", "short", "long", quotes=[Quote("cart", "no", 2, 9, NOON)])
    return ProbeResult(LIVE, id, incident_id, Asker.OBSERVER, time_ns, [replace(step, **fields)])
