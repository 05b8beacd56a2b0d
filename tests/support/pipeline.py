"""Feeds generated traffic to the handlers."""

from collections import defaultdict, deque
from dataclasses import replace

from rootward.events.alerts import Alert, Focus
from rootward.events.incidents import Incident
from rootward.events.routing import route
from rootward.events.telemetry import Batch, Logs, Metrics, Spans, Watermark
from rootward.runtime.direct import run_directly
from rootward.runtime.services import DETECTOR, OBSERVER, SUMMARIZER
from rootward.settings.model import Settings
from rootward.times import SECOND
from tests.support.traffic import START_NS, at

STREAM = "recording"

SERVICES = SUMMARIZER, DETECTOR, OBSERVER


def events_of(made, *, step_s=30, alerts=(), stream=STREAM, end_s=None):
    """As a replay would send them: in steps, each with its watermark."""
    step_ns, steps = round(step_s * SECOND), defaultdict(lambda: defaultdict(list))
    sources = (Alert, alerts), (Spans, made.spans), (Logs, made.logs), (Metrics, made.metrics)
    last_ns = at(end_s or 0)
    for kind, rows in sources:
        for row in sorted(rows, key=lambda row: row.time_ns):
            steps[row.time_ns // step_ns][kind].append(row)
            last_ns = max(last_ns, row.time_ns)
    for number, step in sorted(steps.items()):
        yield from (replace(alert, stream=stream) for alert in step.pop(Alert, []))
        yield from (Batch.of(stream, kind.of(rows), last_ns) for kind, rows in step.items())
        yield Watermark(stream, "test", min((number + 1) * step_ns, last_ns), 0)
    yield Watermark(stream, "test", last_ns + 1, 0, final=True)


def incidents_of(made, *, at_s=None, settings=None, **options):
    focus = [] if at_s is None else [Focus(STREAM, at(at_s))]
    return run_directly([*focus, *events_of(made, **options)], settings or Settings()).incidents


def verdict(incident):
    return incident.causes[0].entity.name, incident.causes[0].kind


def seconds(time_ns):
    return (time_ns - START_NS) / SECOND


def run_partitioned(events, partitions, source, settings=None):
    """Several partitions of each service, whose queues `source` picks from at random."""
    services = {one.topic: one for one in SERVICES}
    handlers, queues, incidents = {}, defaultdict(deque), {}

    def send(event):
        for topic, partition, part, _ in route(event, lambda _: partitions):
            if isinstance(part, Incident):
                incidents[part.id] = part
            elif topic in services:
                queues[topic, partition].append(part)

    for event in events:
        send(event)
    while waiting := [key for key, queue in queues.items() if queue]:
        topic, partition = key = source.choice(waiting)
        if key not in handlers:
            handlers[key] = services[topic].handler(settings or Settings(), partition, partitions)
        for output in handlers[key].handle(queues[key].popleft(), 0):
            send(output)
    return list(incidents.values())


def the_incident(made):
    found = incidents_of(made, step_s=600)
    assert len(found) == 1, [(seconds(one.opened_ns), one.title) for one in found]
    return found[0]
