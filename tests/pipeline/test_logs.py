"""Timelines in which logs are all there is."""

import random

import pytest

from rootward.analysis.logins import failed_login_source
from rootward.events.telemetry import Level, Log
from tests.support.pipeline import events_of, incidents_of, run_partitioned, seconds, verdict
from tests.support.traffic import Traffic, at


def lines(begin, end, each_second, text, level=Level.INFO, service="api"):
    source = random.Random(text)
    times = (source.uniform(begin, end) for _ in range(round((end - begin) * each_second)))
    return [Log(at(time), service, text.format(source.randrange(10**6)), level) for time in times]


def routine(each_second=5, end=900):
    return lines(0, end, each_second, "served request {} in 3 ms")


def found_in(*parts):
    return incidents_of(Traffic(logs=[line for part in parts for line in part]))


@pytest.mark.parametrize("level", [Level.ERROR, Level.UNKNOWN])
def test_a_new_error_opens_an_incident_however_much_else_is_logged(level):
    errors = lines(400, 500, 0.3, "failed to write block {}: disk gone", level)
    (incident,) = found_in(routine(each_second=30), errors)
    evidence = incident.causes[0].evidence[0]
    assert verdict(incident) == ("api", "code.exception")
    assert (evidence.source, evidence.text[:17]) == ("logs", "new error pattern")
    assert "disk gone" in evidence.text
    assert (incident.status, incident.resolution) == ("resolved", "it no longer shows in the log")


def test_a_usual_error_opens_one_only_when_it_bursts():
    usual = routine(), lines(0, 900, 0.1, "timeout on shard {}", Level.ERROR)
    assert found_in(*usual) == []
    (incident,) = found_in(*usual, lines(600, 660, 3, "timeout on shard {}", Level.ERROR))
    assert seconds(incident.began_ns) == 600


def test_a_log_of_nothing_but_errors_opens_one_when_they_multiply():
    usual = lines(0, 900, 0.5, "lookup of {} failed", Level.ERROR)
    assert found_in(usual) == []
    (incident,) = found_in(usual, lines(600, 660, 20, "lookup of {} failed", Level.ERROR))
    assert "floods its log" in incident.title


def test_a_flood_just_before_the_log_ends_needs_no_second_window():
    (incident,) = found_in(routine(end=300), lines(301, 304, 40, "heap corrupt at {}", Level.FATAL))
    assert seconds(incident.began_ns) == 300


def test_a_new_status_code_is_a_new_error():
    usual = lines(0, 900, 0.2, "upstream answered status 500 for {}", Level.ERROR)
    new = lines(500, 600, 0.2, "upstream answered status 503 for {}", Level.ERROR)
    (incident,) = found_in(routine(), usual, new)
    assert "503" in incident.causes[0].evidence[0].text


def test_new_routine_lines_and_two_errors_open_nothing():
    chatter = lines(400, 900, 20, "cache warmed with {} keys")
    assert found_in(routine(), chatter, lines(500, 520, 0.1, "oops {}", Level.ERROR)) == []


def test_an_error_about_a_service_that_is_itself_failing_is_one_incident():
    logs = [
        *routine(),
        *lines(0, 900, 5, "charged card {}", service="payments"),
        *lines(500, 900, 1, "pool of {} connections exhausted", Level.ERROR, "payments"),
        *lines(500, 900, 2, "payments unavailable for order {}", Level.ERROR),
    ]
    (incident,) = found_in(logs)
    assert verdict(incident)[0] == "payments"


def failures(begin, end, each_second, source):
    text = f"Failed password for root from {source} port {{}} ssh2"
    return lines(begin, end, each_second, text, Level.UNKNOWN)


def test_repeated_failed_logins_from_one_source_are_an_attack():
    (incident,) = found_in(routine(), failures(100, 160, 0.5, "203.0.113.9"))
    assert verdict(incident) == ("api", "security.brute_force")
    assert incident.causes[0].evidence[0].text.startswith("30 failed logins from 203.0.113.9")
    assert incident.status == "resolved"


def test_many_people_mistyping_are_no_attack():
    typos = (failures(100, 200, 0.03, f"198.51.100.{person}") for person in range(40))
    assert found_in(routine(), *typos) == []


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("authentication failure; logname= uid=0 rhost=198.51.100.7  user=root", "198.51.100.7"),
        ("authentication failure; rhost=host-1.example.net", "host-1.example.net"),
        ("Invalid user from 10.9.9.9 from 2001:db8::17 port 22", "2001:db8::17"),
        ("Access denied for user 'root'@'198.51.100.7' (using password: YES)", "198.51.100.7"),
        (
            "java.sql.SQLException: Access denied for user 'app'@'10.1.1.7' (using password: YES)",
            "",
        ),
        ("Error 1045 (28000): Access denied for user 'app'@'10.1.1.7'", ""),
        ('login failed user=ann client_ip="198.51.100.7"', "198.51.100.7"),
        ('198.51.100.7 - - "POST /login HTTP/1.1" 401 12', "198.51.100.7"),
        ('198.51.100.7 - - "GET /inbox HTTP/1.1" 401 12', ""),
        ("Accepted password for ann from 198.51.100.7", ""),
        ("authentication failed against 10.0.0.5:5432", ""),
    ],
)
def test_the_source_of_a_failed_login(line, source):
    assert failed_login_source("", line) == source


def test_partitions_change_no_incident():
    logs = routine() + failures(100, 160, 1, "203.0.113.9")
    made = Traffic(logs=logs + lines(700, 800, 1, "no space left on {}", Level.UNKNOWN))
    assert len(expected := incidents_of(made)) == 2
    assert run_partitioned(events_of(made, step_s=7), 3, random.Random(1)) == expected
