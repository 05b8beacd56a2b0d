"""Timelines of alerts, alone and beside telemetry."""

from dataclasses import replace

import pytest

from rootward.events.alerts import Alert, AlertKind, Severity
from rootward.events.telemetry import LIVE
from rootward.observer.handler import Observer
from rootward.settings.model import Settings
from tests.support.pipeline import incidents_of, seconds, verdict
from tests.support.traffic import Fault, at, traffic


def firing(second, service="web", name="Slow", **more):
    return Alert(
        LIVE, f"{name}/{service}", name, True, at(second), at(second), service=service, **more
    )


def again(alert, second):
    return replace(alert, time_ns=at(second))


def resolved(alert, second):
    return replace(alert, firing=False, time_ns=at(second))


@pytest.fixture
def tell():
    observer = Observer(Settings())
    return lambda alert: observer.handle(alert, 0)


def test_an_alert_opens_an_incident_at_once_and_a_repeat_changes_nothing(tell):
    alert = firing(0, severity=Severity.CRITICAL, summary="p99 is 4 s")
    (incident,) = tell(alert)
    assert (incident.title, incident.severity) == ("Slow on web: p99 is 4 s", "critical")
    assert verdict(incident) == ("web", "unknown")
    assert tell(again(alert, 14_400)) == []


def test_a_resolution_resolves_and_firing_again_is_a_new_incident(tell):
    (first,) = tell(firing(0))
    (ended,) = tell(resolved(firing(0), 100))
    assert (ended.id, ended.status, ended.revision) == (first.id, "resolved", 2)
    assert tell(resolved(firing(0), 101)) == []
    (second,) = tell(firing(102))
    assert second.id != first.id


def test_deliveries_out_of_order_neither_reopen_nor_resolve(tell):
    tell(firing(0))
    tell(resolved(firing(0), 100))
    assert tell(again(firing(0), 101)) == []
    tell(firing(200))
    assert tell(resolved(firing(0), 201)) == []


def test_an_alert_without_a_start_can_fire_again_at_once(tell):
    legacy = replace(firing(0), started_ns=None)
    tell(legacy)
    tell(resolved(legacy, 1))
    assert [one.status for one in tell(again(legacy, 2))] == ["open"]


def test_one_notification_is_one_incident_until_all_its_alerts_resolve(tell):
    alerts = [firing(0, service, group="g") for service in ("web", "orders", "stock")]
    assert len({incident.id for alert in alerts for incident in tell(alert)}) == 1
    statuses = [one.status for alert in alerts for one in tell(resolved(alert, 50))]
    assert statuses == ["open", "open", "resolved"]


def test_unrelated_alerts_are_separate_incidents(tell):
    alerts = firing(0, "web"), firing(1, "mail"), firing(2, "", "Disk")
    assert len({incident.id for alert in alerts for incident in tell(alert)}) == 3


def test_a_test_alert_is_shown_and_over(tell):
    (incident,) = tell(firing(0, kind=AlertKind.TEST))
    assert (incident.status, incident.causes) == ("resolved", [])


def test_a_rule_without_data_blames_no_service_and_hides_no_fault():
    alert = firing(160, "vault", kind=AlertKind.MONITORING, labels={"rulename": "Vault errors"})
    monitoring, fault = incidents_of(traffic(300, Fault("slow", "vault", 150)), alerts=[alert])
    assert (monitoring.title, monitoring.causes) == ("Monitoring cannot evaluate Vault errors", [])
    assert verdict(fault)[0] == "vault"


@pytest.mark.parametrize("second", [155, 280])
@pytest.mark.parametrize("service", ["web", "", "not-traced"])
def test_alerts_and_anomalies_of_one_fault_are_one_diagnosed_incident(second, service):
    alerts = [firing(second, service), firing(second + 45, "orders")]
    (incident,) = incidents_of(traffic(400, Fault("slow", "vault", 150)), alerts=alerts)
    assert verdict(incident) == ("vault", "code.slow")
    assert len(incident.alerts) == 2


def test_an_alert_is_diagnosed_from_signals_too_brief_to_open_an_incident():
    made = traffic(300, Fault("errors", "vault", 150, 165))
    assert incidents_of(made) == []
    (incident,) = incidents_of(made, alerts=[firing(200)])
    assert verdict(incident) == ("vault", "code.exception")


def test_an_alert_about_another_branch_is_not_explained_by_this_fault():
    made = traffic(300, Fault("slow", "vault", 150))
    found = incidents_of(made, alerts=[firing(250, "search")])
    assert [verdict(one)[0] for one in found] == ["vault", "search"]


def test_recovery_does_not_wait_for_the_webhook_and_its_repeat_reopens_nothing():
    alerts = [firing(200), again(firing(200), 550)]
    (incident,) = incidents_of(traffic(600, Fault("slow", "vault", 150, 250)), alerts=alerts)
    assert seconds(incident.resolved_ns) < 400


def test_a_resolved_alert_does_not_close_a_fault_that_telemetry_still_shows():
    alerts = [firing(200), resolved(firing(200), 250)]
    (incident,) = incidents_of(traffic(400, Fault("slow", "vault", 150)), alerts=alerts)
    assert incident.status == "open"


def test_the_late_end_of_an_earlier_episode_does_not_end_the_next(tell):
    tell(firing(0))
    assert tell(firing(200)) == tell(resolved(firing(0), 201)) == []
    assert [one.status for one in tell(resolved(firing(200), 300))] == ["resolved"]
    assert tell(again(firing(0), 5000)) == []
