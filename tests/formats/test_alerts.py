import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.errors import BadInput
from rootward.events import codec
from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.formats import alerts
from rootward.times import SECOND
from tests.support import wire
from tests.support.wire import START, webhook

NOW = START + 60 * SECOND
POD = "payments-7d9f8b6c5d-x2x4z"
GRAFANA = webhook(
    {"service": "cart", "namespace": "shop", "severity": "Critical"},
    fingerprint="e6349a",
    generatorURL="https://grafana.example/alerting/1",
    values={"A": 2, "B": "NaN", "C": None, "D": float("inf")},
)
LEGACY = {
    "ruleId": 7,
    "ruleName": "CPU",
    "state": "alerting",
    "message": "hot",
    "evalMatches": [
        {"metric": "a", "value": 97, "tags": {"service": "cart", "node": "n1"}},
        {"metric": "b", "value": None, "tags": {"service": "cart", "node": "n2"}},
    ],
}


def one(document, now_ns=NOW):
    [alert] = alerts.read(document, "live", now_ns)
    return alert


def test_a_grafana_alert():
    assert one(GRAFANA) == Alert(
        *("live", "e6349a", "HighLatency", True, NOW, START, AlertKind.FAULT, Severity.CRITICAL),
        *("grafana", "{}:{}", "cart", "shop", "", "p99 is above 2 s"),
        url="https://grafana.example/alerting/1",
        labels=GRAFANA["alerts"][0]["labels"],
        values={"A": 2},
    )


def test_without_a_fingerprint_the_labels_are_the_identity():
    firing = one(webhook({"a": "1", "b": "2"}))
    resolved = one(webhook({"b": "2", "a": "1"}, status="resolved"))
    assert (firing.origin, firing.firing, resolved.firing) == ("alertmanager", True, False)
    assert firing.fingerprint == resolved.fingerprint != one(webhook({"a": "1"})).fingerprint


def test_in_a_file_the_time_is_the_start_or_the_end():
    ended = webhook(status="resolved", endsAt="2026-01-05T11:03:15.000000000+01:00")
    assert (one(webhook(), None).time_ns, one(ended, None).time_ns) == (START, NOW)
    for timeless in (webhook(startsAt=None), LEGACY):
        with pytest.raises(BadInput, match="time"):
            one(timeless, None)


@pytest.mark.parametrize(
    ("document", "kind"),
    [
        (webhook({"alertname": "TestAlert", "instance": "Grafana"}), AlertKind.TEST),
        (webhook({"alertname": "DatasourceNoData", "rulename": "CPU"}), AlertKind.MONITORING),
        (webhook({"alertname": "DatasourceError"}), AlertKind.MONITORING),
        ({**LEGACY, "state": "no_data"}, AlertKind.MONITORING),
        ({**LEGACY, "ruleName": "Test notification"}, AlertKind.TEST),
    ],
)
def test_what_is_no_fault_of_the_service(document, kind):
    assert (one(document).kind, one(document).firing) == (kind, True)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"pod": POD, "service": "kube-state-metrics", "job": "j"}, ("payments", "", "")),
        ({"deployment": "cart", "pod": "kube-state-metrics-0"}, ("cart", "", "")),
        ({"service": "pay", "pod": POD}, ("pay", "", "")),
        ({"node": "n1", "job": "node-exporter"}, ("", "", "n1")),
        ({"namespace": "shop", "job": "kube-state-metrics"}, ("", "shop", "")),
        ({"namespace": "shop", "job": "cart"}, ("cart", "shop", "")),
    ],
)
def test_what_an_alert_is_about(labels, expected):
    alert = one(webhook(labels))
    assert (alert.service, alert.namespace, alert.node) == expected


@pytest.mark.parametrize(
    ("word", "severity"),
    [("info", "low"), ("warning", "medium"), ("odd", "medium"), ("P2", "high")],
)
def test_severity(word, severity):
    assert one(webhook({"severity": word})).severity == severity


@pytest.mark.parametrize("url", ["?orgId=1", "javascript:alert(1)", None])
def test_only_a_web_address_is_a_link(url):
    assert one(webhook(generatorURL=url)).url == ""


def test_a_legacy_rule_is_one_alert_about_what_its_matches_share():
    alert = one(LEGACY)
    assert (alert.name, alert.service, alert.node, alert.values) == ("CPU", "cart", "", {"a": 97})


@pytest.mark.parametrize("state", ["ok", "paused"])
def test_a_legacy_alert_is_resolved_by_its_rule(state):
    ended = one({**LEGACY, "state": state, "evalMatches": [{"tags": None}]})
    assert (ended.firing, ended.fingerprint) == (False, one(LEGACY).fingerprint)
    assert ended.fingerprint != one({**LEGACY, "ruleId": 8}).fingerprint


def test_pending_is_no_alert_yet():
    assert alerts.read({**LEGACY, "state": "pending"}, "live", NOW) == []


@pytest.mark.parametrize("document", [[], {}, {"alerts": [7]}, {**LEGACY, "state": "odd"}])
def test_other_bodies_are_refused(document):
    with pytest.raises(BadInput):
        alerts.read(document, "live", NOW)


def assert_refused_or_sendable(document, now_ns):
    try:
        events = alerts.read(document, "live", now_ns)
    except BadInput:
        return
    assert [codec.Decoder([Alert]).decode(codec.encode(event)) for event in events] == events


@pytest.mark.parametrize("document", [GRAFANA, LEGACY])
def test_an_awkward_value_anywhere(document):
    for changed in wire.each_part_awkward(document):
        assert_refused_or_sendable(changed, NOW)


@wire.seeded
@given(wire.damaged(GRAFANA) | wire.damaged(LEGACY), st.sampled_from([NOW, None]))
def test_json_of_any_shape(document, now_ns):
    assert_refused_or_sendable(document, now_ns)
