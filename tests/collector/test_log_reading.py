"""Which containers are read, which of their lines are taken, and what becomes of them."""

import socket

from rootward.collector.log_choice import candidates
from rootward.collector.log_lines import Allowance, Cursor, Line
from rootward.collector.log_records import Transcript
from rootward.collector.pods import watched_pods
from rootward.events.telemetry import Level
from rootward.formats.cluster.objects import typed
from rootward.settings.cluster import KubernetesSettings
from rootward.times import MILLISECOND, SECOND


def stamped(fraction, text, zone="10:00:00.{:09}Z"):
    return f"2026-01-05T{zone.format(fraction)} {text}".encode()


def test_a_resumed_log_repeats_nothing_and_loses_nothing_where_times_tie_or_cross():
    log = [stamped(*one) for one in [(5, "a"), (7, "same"), (7, "same"), (6, "b"), (7, "same")]]
    for broken_at in range(len(log) + 1):
        cursor = Cursor()
        lines = cursor.new(log[:broken_at])
        cursor.resume()
        lines += cursor.new(log)

        assert [line.text for line in lines] == ["a", "same", "same", "b", "same"]


def test_more_lines_in_a_second_than_are_remembered_are_not_repeated():
    log, cursor = [stamped(n, n) for n in range(2000)], Cursor()
    cursor.new(log[:1500])
    cursor.resume()

    assert [line.text for line in cursor.new(log)] == list(map(str, range(1500, 2000)))


def test_a_nodes_zone_colours_and_bad_bytes_do_no_harm():
    local = stamped(1, "\x1b[31mred\x1b[0m", zone="18:00:00.{:09}+08:00")

    first, second = Cursor().new([local, stamped(2, "") + b"\xff\r"])

    assert second.time_ns - first.time_ns == 1
    assert (first.text, second.text) == ("red", "\ufffd")


def test_the_kubelets_own_error_is_not_taken_for_the_end_of_a_line():
    error = 'rpc error: code = NotFound desc = an error occurred when try to find container "0a1b"'

    assert Cursor().new([stamped(1, f"bye{error}: not found")])[0].text == "bye"


def test_a_flood_is_cut_to_the_rate_and_counted_but_its_last_words_are_kept():
    flood = [Line(100 * SECOND + n * MILLISECOND, str(n)) for n in range(10_050)]
    allowance = Allowance(10)

    admitted, dropped = allowance.admit(flood)
    last = allowance.last_words()

    assert 195 <= len(admitted) <= 201  # a burst of ten seconds' worth, and ten seconds
    assert last[-1] == flood[-1]
    assert len(admitted) + dropped + len(last) == len(flood)


def test_a_stack_trace_that_comes_in_two_parts_is_one_record():
    texts = [
        "2026-01-05 10:00:00,001 INFO milking began",
        "2026-01-05 10:00:00,002 ERROR milking failed",
        "Traceback (most recent call last):",
        '  File "barn.py", line 3, in milk',
        "ValueError: no cow",
    ]
    lines, transcript = [Line(n + 1, text) for n, text in enumerate(texts)], Transcript("app")

    began, failed = [*transcript.add(lines[:3]), *transcript.add(lines[3:]), *transcript.flush()]

    assert (began.level, failed.level, failed.time_ns) == (Level.INFO, Level.ERROR, 2)
    assert failed.body.splitlines() == ["milking failed", *texts[2:]]


def pod(name, owner=None, ready=True, namespace="farm", env=None, state=None, **metadata):
    owners = [{"kind": "StatefulSet", "name": owner, "controller": True}] if owner else []
    variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "ownerReferences": owners, **metadata},
        "spec": {"containers": [{"name": "app", "env": variables}]},
        "status": {
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{"name": "app", "state": state or {"running": {}}}],
        },
    }


def chosen(*pods):
    watched = watched_pods([typed(one) for one in pods], KubernetesSettings())
    now_ns = 2_000_000_000 * SECOND
    return {one.watched.pod.ref.name: one for one in candidates(watched, now_ns, now_ns)}


def test_unwell_pods_come_first_then_one_of_each_service():
    order = chosen(
        pod("dns", namespace="kube-system"),
        pod("barn-0", "barn"),
        pod("barn-1", "barn"),
        pod("mill-0", "mill"),
        pod("well-0", "well", ready=False),
    )

    assert list(order) == ["well-0", "barn-0", "mill-0", "barn-1", "dns"]


def test_rootwards_own_pods_and_those_with_nothing_to_say_are_not_read(monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")

    assert list(
        chosen(
            pod("barn"),
            pod(socket.gethostname()),
            pod("observer", labels={"app.kubernetes.io/part-of": "rootward"}),
            pod("private", annotations={"rootward/logs": "off"}),
            pod("unstarted", state={"waiting": {"reason": "ErrImagePull"}}),
            pod("long-done", state={"terminated": {"finishedAt": "2026-01-05T10:00:00Z"}}),
        )
    ) == ["barn"]


def test_logs_that_arrive_over_otlp_are_not_sent_twice():
    exporting = {"OTEL_LOGS_EXPORTER": "console,otlp", "OTEL_SERVICE_NAME": "dairy"}

    pods = chosen(
        pod("plain"),
        pod("exporting", env=exporting),
        pod("insisting", env=exporting, annotations={"rootward/logs": "all"}),
        pod("shipped", annotations={"rootward/logs": "tail"}),
    )

    assert {name for name, one in pods.items() if one.is_telemetry} == {"plain", "insisting"}
    assert pods["exporting"].watched.service == "dairy"
