import json

import pytest

from rootward.analysis.cluster.inspection import findings
from tests.support.clusters import app, cluster, crashing, event, log, unready

REFUSED = "dial tcp 10.1.0.5:{}: connect: connection refused"
GARBLED = 'Get "http://10.1.0.5:8080/": malformed HTTP response "\\x00\\x00"'


def http(port=8080, path="/health", **timing):
    return {"httpGet": {"port": port, "path": path}, **timing}


def failing(role, probe, message, ran_s=30, **container):
    web = app("web", age_s=100, container={f"{role}Probe": probe, **container})
    pod = web.pods[0]
    events = [event(pod, "Unhealthy", f"{role.capitalize()} probe failed: {message}")]
    if role == "readiness":
        unready(pod)
    else:
        crashing(pod, exit_code=137, ran_s=ran_s)
        words = f"Container main failed {role} probe, will be restarted"
        events.append(event(pod, "Killing", words, warning=False))
    return web, events


def kinds(*parts, **options):
    return [one.kind for one in findings(cluster(*parts, **options))]


@pytest.mark.parametrize(
    ("role", "probe", "message", "kind"),
    [
        ("liveness", http(8081), REFUSED.format(8081), "liveness_port"),
        ("startup", http(8081), REFUSED.format(8081), "liveness_port"),
        ("readiness", http(8081), REFUSED.format(8081), "readiness_port"),
        ("readiness", http("web"), 'strconv.Atoi: parsing "web"', "readiness_port"),
        ("liveness", http(), GARBLED, "liveness_protocol"),
        ("readiness", http(), GARBLED, "readiness_protocol"),
        ("liveness", http(), "HTTP probe failed with statuscode: 404", "path"),
        ("readiness", http(), "HTTP probe failed with statuscode: 404", "path"),
        ("liveness", http(periodSeconds=1), REFUSED.format(8080), "liveness_timing"),
    ],
)
def test_each_way_to_get_a_probe_wrong(role, probe, message, kind):
    assert kinds(failing(role, probe, message)) == [f"probe.{kind}"]


def test_the_right_port_is_offered_even_without_events():
    web, _ = failing("liveness", http(8081), "")
    [one] = findings(cluster(web))
    path = "/spec/template/spec/containers/[main]/livenessProbe/httpGet/port"
    assert [(edit.path, edit.value) for edit in one.edits] == [(path, 8080)]
    assert (one.found, one.conflict) == ("8081", "the container listens on 8080")


def test_a_container_that_declares_no_port_is_taken_at_its_word():
    web, events = failing("readiness", http(8081), REFUSED.format(8081), ports=[])
    assert kinds(web, events) == []
    words = log(web.pods[0], "10:15:02 listening on http://0.0.0.0:8080", age_s=90)
    assert kinds(web, events, words) == ["probe.readiness_port"]


def test_a_start_up_and_old_warnings_are_nothing():
    starting = app("web", age_s=15, container={"readinessProbe": http(9090)})
    warning = event(
        starting.pods[0], "Unhealthy", f"Readiness probe failed: {REFUSED.format(9090)}"
    )
    assert kinds(starting, warning) == []
    unready(starting.pods[0], since_s=15)
    assert kinds(starting, warning) == []


def test_a_probe_is_not_blamed_for_what_it_rightly_finds():
    assert kinds(failing("readiness", http(), "HTTP probe failed with statuscode: 503")) == []
    web, events = failing("liveness", http(8081), REFUSED.format(8081))
    crashing(web.pods[0], exit_code=1)
    assert kinds(web, events[:1]) == ["runtime.crash"]
    web, events = failing("liveness", http(), REFUSED.format(8080))
    words = log(web.pods[0], 'password authentication failed for user "web"')
    assert kinds(web, events, words) == ["dependency.credentials"]


@pytest.mark.parametrize(("port", "expected"), [(8080, []), (8081, ["probe.readiness_port"])])
def test_a_probe_that_istio_rewrote_is_judged_as_it_was_written(port, expected):
    path = "/app-health/main/readyz"
    web, events = failing("readiness", http(15020, path), "HTTP probe failed with statuscode: 500")
    originals = {"name": "ISTIO_KUBE_APP_PROBERS", "value": json.dumps({path: http(port)})}
    spec = web.pods[0]["spec"]
    spec["containers"] = [*spec["containers"], {"name": "istio-proxy", "env": [originals]}]
    assert kinds(web, events) == expected


def test_a_patient_startup_probe_that_has_passed_does_not_hide_a_wrong_readiness_path():
    startup = http(periodSeconds=1, failureThreshold=120)
    message = "HTTP probe failed with statuscode: 404"
    assert kinds(failing("readiness", http(), message, startupProbe=startup)) == ["probe.path"]
