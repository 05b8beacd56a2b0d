"""Small records for the tests of the stores and the indexer."""

from dataclasses import replace

from rootward.events.alerts import Severity
from rootward.events.incidents import Cause, Entity, EntityKind, Evidence, Incident, Status
from rootward.events.telemetry import LIVE, Batch, Log, Logs, Metric, Metrics, Span, Spans
from rootward.times import DAY, HOUR

NOON = 20_458 * DAY + 12 * HOUR  # of 2026-01-05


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
