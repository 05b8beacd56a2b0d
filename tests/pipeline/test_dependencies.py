"""What a server says in an error decides who is blamed, with no cluster in sight."""

from dataclasses import replace

import pytest

from rootward.events.telemetry import Level, Log, SpanKind, SpanStatus
from tests.support.pipeline import incidents_of, verdict
from tests.support.traffic import at, traffic

DATABASE = "postgresql/main"
CALLS = {"web": ["orders", "users"], "orders": [DATABASE], "users": [DATABASE]}


def refused(clients, message):
    made = traffic(200, calls=CALLS)

    def outcome(span):
        is_refused = span.service in clients and span.time_ns >= at(100)
        if not is_refused or (span.kind == SpanKind.CLIENT and span.peer != DATABASE):
            return span
        return span._replace(status=SpanStatus.ERROR, message=message)

    return replace(made, spans=list(map(outcome, made.spans)))


@pytest.mark.parametrize(
    ("clients", "message", "cause"),
    [
        (
            ["orders"],
            'FATAL: password authentication failed for user "o"',
            ("orders", "credentials"),
        ),
        (["orders", "users"], "password authentication failed", (DATABASE, "credentials")),
        (["orders"], "FATAL: sorry, too many clients already", (DATABASE, "connections")),
        (["orders"], "cannot execute INSERT in a read-only transaction", (DATABASE, "read_only")),
        (["orders"], "connection pool exhausted", ("orders", "connections")),
    ],
)
def test_the_words_of_the_error_decide(clients, message, cause):
    [incident] = incidents_of(refused(clients, message))
    assert verdict(incident) == (cause[0], f"dependency.{cause[1]}")


def test_a_servers_own_log_of_refused_logins_blames_its_client():
    said = 'password authentication failed for user "orders"'
    made = refused(["orders"], said)
    lines = [(at(s / 2), Level.INFO, "checkpoint complete") for s in range(0, 200, 4)]
    lines += [(at(s / 2), Level.ERROR, said) for s in range(200, 400)]
    made.logs += [Log(time_ns, DATABASE, level=level, body=body) for time_ns, level, body in lines]
    [incident] = incidents_of(made)
    assert verdict(incident) == ("orders", "dependency.credentials")
    assert DATABASE not in [cause.entity.name for cause in incident.causes]
