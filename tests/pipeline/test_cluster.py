"""Findings in a watched cluster become incidents, together with what telemetry shows."""

from dataclasses import replace

import pytest

from rootward.events.alerts import Alert, Focus
from rootward.events.cluster import ClusterUpdate
from rootward.events.incidents import Status
from rootward.events.routing import route
from rootward.events.telemetry import LIVE, Level, Log
from rootward.formats.incident_json import incident_json, most_severe_first
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from tests.support.clusters import NOW_NS, app, condition, crashing, node, objects, waiting
from tests.support.pipeline import STREAM, events_of, seconds, verdict
from tests.support.traffic import Fault, Traffic, at, traffic
from tests.support.watching import listings, watched

NAMES = ("web", "search", "index", "orders", "billing", "stock", "vault")
NO_SUCH_IMAGE = "Failed to pull image: rpc error: code = NotFound desc = manifest unknown"


def shop(**changed):
    return [node("n1"), node("n2"), *({name: app(name) for name in NAMES} | changed).values()]


def unpullable(name, **options):
    broken = app(name, container={"image": f"registry.example/{name}:typo"}, **options)
    waiting(broken.pods[0], "ErrImagePull", NO_SUCH_IMAGE)
    return broken


def test_a_healthy_cluster_opens_nothing_and_has_no_changes():
    seen = watched({0: shop()}, 200, traffic(200))
    assert (seen.incidents, seen.changes) == ([], [])


def test_a_pod_that_never_starts_opens_an_incident_with_no_telemetry_at_all():
    [incident] = watched({0: shop(), 20: shop(vault=unpullable("vault"))}, 60).incidents
    assert verdict(incident) == ("vault", "image.not_found")
    assert 25 <= seconds(incident.opened_ns) <= 40
    assert seconds(incident.began_ns) == 20
    cause = incident_json(incident)["causes"][0]
    assert cause["entity"] == {"kind": "service", "name": "vault", "namespace": "shop"}
    assert cause["finding"]["object"] == "Deployment shop/vault"
    assert cause["finding"]["field"] == "spec.template.spec.containers[main].image"
    assert "vault:typo" in cause["finding"]["found"]
    [change] = [one for one in cause["evidence"] if one["source"] == "changes"]
    assert change["diff"] == [
        {
            "field": "spec.template.spec.containers[main].image",
            "before": "registry.example/vault:1",
            "after": "registry.example/vault:typo",
        }
    ]


def test_what_passes_within_the_patience_opens_nothing():
    history = {0: shop(), 20: shop(vault=unpullable("vault")), 24: shop()}
    assert watched(history, 100).incidents == []


@pytest.mark.parametrize("restart_s", [None, 14])
def test_the_finding_and_the_errors_above_it_are_one_incident_that_ends_with_the_repair(restart_s):
    history = {0: shop(), 100: shop(vault=unpullable("vault")), 200: shop()}
    made = traffic(400, Fault("down", "vault", 100, 200))
    [incident] = watched(history, 400, made, restart_s=restart_s).incidents
    assert verdict(incident) == ("vault", "image.not_found")
    assert {"web", "orders", "billing"} <= set(incident.affected)
    assert {"kubernetes", "changes", "traces"} <= {e.source for e in incident.causes[0].evidence}
    assert incident.status is Status.RESOLVED
    assert 260 <= seconds(incident.resolved_ns) <= 340


def test_telemetry_that_trails_a_short_fault_opens_no_second_incident():
    history = {0: shop(), 100: shop(vault=unpullable("vault")), 116: shop()}
    made = traffic(240, Fault("down", "vault", 100, 116))
    seen = watched(history, 240, made, settings=Settings(incidents={"recovery_s": 2}))
    [incident] = seen.incidents
    assert "traces" in {one.source for one in incident.causes[0].evidence}
    assert incident.status is Status.RESOLVED


def test_a_fault_in_the_cluster_and_another_in_telemetry_are_two_incidents():
    made = traffic(220, Fault("down", "vault", 100), Fault("slow", "index", 100))
    seen = watched({0: shop(), 100: shop(vault=unpullable("vault"))}, 220, made)
    assert sorted(map(verdict, seen.incidents)) == [
        ("index", "code.slow"),
        ("vault", "image.not_found"),
    ]


def test_two_unrelated_findings_are_two_incidents():
    broken = shop(vault=unpullable("vault"), index=unpullable("index"))
    incidents = watched({0: shop(), 20: broken}, 60).incidents
    assert sorted(verdict(one)[0] for one in incidents) == ["index", "vault"]


def test_incidents_that_turn_out_to_share_a_cause_become_one():
    apps = {name: app(name, on="n2") for name in ("vault", "index")}
    for one in apps.values():
        crashing(one.pods[0])
    dead = node("n2", conditions=[condition("Ready", False, "", "container runtime is down")])
    seen = watched({0: shop(), 20: shop(**apps), 100: [*shop(**apps), dead]}, 160)
    [kept] = [one for one in seen.incidents if one.status is Status.OPEN]
    [merged] = [one for one in seen.incidents if one is not kept]
    assert verdict(kept) == ("n2", "node.runtime")
    assert kept.id in merged.resolution
    assert (merged.merged_into, kept.merged_into) == (kept.id, "")
    assert {"vault", "index"} <= set(kept.affected)


def test_an_alert_above_a_finding_joins_its_incident():
    alert = Alert(LIVE, "f1", "HighErrorRate", True, at(130), service="web")
    history = {0: shop(), 100: shop(vault=unpullable("vault"))}
    [incident] = watched(history, 150, traffic(90), also={130: lambda _: alert}).incidents[:1]
    assert verdict(incident) == ("vault", "image.not_found")
    assert [one.name for one in incident.alerts] == ["HighErrorRate"]


def test_an_incident_stays_open_while_the_cluster_cannot_be_seen():
    history = {0: shop(), 20: shop(vault=unpullable("vault")), 60: None}
    [incident] = watched(history, 300).incidents
    assert incident.status is Status.OPEN


def analysed(parts, made, *first):
    typed = objects(parts)
    look = ClusterUpdate(STREAM, NOW_NS, typed, listings=listings(typed), only_look=True)
    return most_severe_first(run_directly([*first, look, *events_of(made)], Settings()).incidents)


def test_one_look_explains_a_recording():
    made = traffic(200, Fault("down", "vault", 100))
    [incident] = analysed(shop(vault=unpullable("vault")), made)
    assert verdict(incident) == ("vault", "image.not_found")
    assert incident.status is Status.OPEN
    assert "web" in incident.affected


def test_told_the_time_there_is_one_incident_however_many_findings():
    broken = shop(vault=unpullable("vault"), index=unpullable("index"))
    [incident] = analysed(broken, traffic(600), Focus(STREAM, at(60)))
    assert {cause.entity.name for cause in incident.causes[:2]} == {"vault", "index"}


def test_a_large_update_is_judged_only_once_it_is_whole():
    many = objects([app(f"app{n}", container={"args": ["x" * 9000]}) for n in range(60)])
    update = ClusterUpdate(LIVE, at(0), many, many[:5], listings=listings(many))
    parts = [routed.event for routed in route(update, lambda _: 1)]
    assert len(parts) > 1
    assert [one for part in parts for one in part.objects] == many
    assert [one for part in parts for one in part.declared] == many[:5]
    assert not any(part.settled or part.listings for part in parts[:-1])
    assert replace(parts[-1], objects=many, declared=many[:5]) == update


def test_a_running_pod_that_logged_only_errors_has_recovered_when_it_falls_silent():
    errors = [Log(at(100 + n / 5), "vault", "disk is on fire", Level.ERROR) for n in range(400)]
    made = Traffic(logs=[Log(at(n), "vault", "started", Level.INFO) for n in range(60)] + errors)
    [incident] = watched({0: shop()}, 340, made + traffic(340, calls={"web": ["index"]})).incidents
    assert incident.status is Status.RESOLVED


def test_a_database_in_client_spans_is_the_workload_of_that_name():
    client = app("web", container={"env": [{"name": "DB_HOST", "value": "db"}]})
    made = traffic(180, Fault("slow", "postgresql/db", 100), calls={"web": ["postgresql/db"]})
    history = {0: [node("n1"), client, app("db")], 100: [node("n1"), client, unpullable("db")]}
    [incident] = watched(history, 180, made).incidents
    assert verdict(incident) == ("db", "image.not_found")
    assert any("calls from web to db " in one.text for one in incident.causes[0].evidence)
