import pytest

from rootward.analysis.levels import severity
from rootward.events.telemetry import Level


def test_a_record_s_own_level_stands():
    assert severity(Level.INFO, "connection refused") is Level.INFO
    assert severity(Level.FATAL, "all is well") is Level.FATAL


@pytest.mark.parametrize(
    ("body", "level"),
    [
        ("panic: runtime error: index out of range", Level.FATAL),
        ("Out of memory: Killed process 4312 (java)", Level.FATAL),
        ("Failed password for root from 10.0.0.7", Level.ERROR),
        ("dial tcp 10.0.0.7:5432: connection refused", Level.ERROR),
        ("java.lang.NullPointerException: order", Level.ERROR),
        ("connect ECONNREFUSED 10.0.0.7:6379", Level.ERROR),
        ('"GET /cart HTTP/1.1" 503 12', Level.ERROR),
        ('{"path":"/cart","status":500}', Level.ERROR),
        ("worker exited with code 137", Level.ERROR),
        ("done with 10 errors", Level.ERROR),
        ("passed: 0 failed: 3", Level.ERROR),
        ("0 warnings, but the upload failed", Level.ERROR),
        ("error 0x80070005 on open", Level.ERROR),
        ('"GET /cart HTTP/1.1" 404 12', Level.WARNING),
        ("invalid user admin", Level.WARNING),
        ("read timeout on the socket", Level.WARNING),
    ],
)
def test_words_and_codes_give_a_level(body, level):
    assert severity(Level.UNKNOWN, body) is level


@pytest.mark.parametrize(
    "body",
    [
        "",
        "finished with 0 errors",
        "finished without errors",
        "done error=nil",
        "done err=<nil>",
        '{"msg":"done","error":null}',
        '{"msg":"done","error":""}',
        "passed=12 failed=0 errors: 0",
        "error_count=0 on_error=skip",
        '"GET /errors/500.html HTTP/1.1" 200 503',
        "connected, timeout=30s",
        "failover is configured",
        "exit status 0",
        "GET /cart 512 ms",
        "throwOnError=true",
    ],
)
def test_talk_of_errors_is_no_error(body):
    assert severity(Level.UNKNOWN, body) is Level.INFO
