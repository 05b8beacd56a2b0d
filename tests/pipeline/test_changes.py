"""The timeline of changes, last good versions, drift that hurts, and new privileges."""

import random

import pytest

from rootward.analysis.cluster.diffs import drifted_paths
from rootward.analysis.cluster.fields import flatten, nest
from rootward.events.incidents import FieldChange, Status
from rootward.events.memory import Feedback, Verdict
from rootward.events.telemetry import LIVE
from rootward.formats.cluster.objects import typed
from tests.support.clusters import app, document, env, node
from tests.support.pipeline import verdict
from tests.support.traffic import CHAIN, Fault, at, traffic
from tests.support.watching import watched

MODE = "spec.template.spec.containers[main].env[MODE].value"


def shop(*more, **billing):
    billing.setdefault("container", env(MODE="safe"))
    return [node("n1"), app("web"), app("orders"), app("billing", **billing), *more]


def failing(seconds, begin, share, rate=2.0):
    return traffic(seconds, Fault("errors", "billing", begin, size=share), calls=CHAIN, rate=rate)


def diffs(incident):
    return [change for evidence in incident.causes[0].evidence for change in evidence.diff]


def test_the_timeline_has_each_change_once_with_whom_it_affects():
    settings = document("ConfigMap", "rates", data={"table": "a=1\nb=2\nc=3"})
    edited = document("ConfigMap", "rates", data={"table": "a=1\nb=5\nc=3"})
    uses = {"container": {"envFrom": [{"configMapRef": {"name": "rates"}}]}}
    history = {0: shop(settings, **uses), 10: shop(edited, **uses), 20: shop(edited, **uses)}
    [change] = watched(history, 40).changes
    assert (str(change.object), change.action) == ("ConfigMap shop/rates", "changed")
    assert (change.time_ns, change.services) == (at(10), ["billing"])
    assert change.diff == [FieldChange("data.table", "b=2", "b=5")]


def test_credentials_in_a_diff_are_hidden():
    def with_password(word):
        values = env(DB_PASS=word, ENCRYPTION_KEY=word, DB_URL=f"postgres://me:{word}@db/x")
        return shop(container=values | {"args": ["--password", word]})

    [change] = watched({0: with_password("hunter22"), 10: with_password("hunter23")}, 20).changes
    assert len(change.diff) == 4
    assert "hunter" not in repr(change)


@pytest.mark.parametrize("restart_s", [None, 26])
def test_errors_after_a_change_are_drift_and_the_diff_outlives_the_revert(restart_s):
    history = {0: shop(), 100: shop(container=env(MODE="fast")), 170: shop()}
    made = traffic(320, Fault("errors", "billing", 102, 170), calls=CHAIN)
    [incident] = watched(history, 320, made, restart_s=restart_s).incidents
    assert verdict(incident) == ("billing", "config.drift")
    assert diffs(incident) == [FieldChange(MODE, "safe", "fast")]
    assert incident.status is Status.RESOLVED


def test_errors_after_a_new_image_are_its_rollout():
    release = env(MODE="safe") | {"image": "registry.example/billing:2"}
    history = {0: shop(), 100: shop(container=release)}
    [incident] = watched(history, 200, failing(200, 102, 0.5)).incidents
    assert verdict(incident) == ("billing", "config.rollout")


@pytest.mark.parametrize(("cpu", "kind"), [("50m", "resource.cpu"), ("2", "config.drift")])
def test_slowness_after_a_cut_in_cpu_is_for_lack_of_it(cpu, kind):
    def limited(to):
        return shop(container={"resources": {"limits": {"cpu": to}}})

    made = traffic(180, Fault("slow", "billing", 102), calls=CHAIN)
    [incident] = watched({0: limited("1"), 100: limited(cpu)}, 180, made).incidents
    assert verdict(incident) == ("billing", kind)


@pytest.mark.parametrize(
    "harmless",
    [
        shop(replicas=3),
        [node("n1"), app("web", container=env(THEME="dark")), *shop()[2:]],
    ],
    ids=["more replicas", "another service"],
)
def test_a_change_that_cannot_have_done_it_is_not_blamed(harmless):
    [incident] = watched({0: shop(), 100: harmless}, 200, failing(200, 102, 0.5)).incidents
    assert verdict(incident) == ("billing", "code.exception")


def test_a_change_after_the_onset_is_not_blamed():
    history = {0: shop(), 140: shop(container=env(MODE="debug"))}
    [incident] = watched(history, 220, failing(220, 102, 0.5)).incidents
    assert verdict(incident) == ("billing", "code.exception")


def test_a_change_that_has_long_been_healthy_is_the_new_last_good():
    history = {0: shop(), 10: shop(container=env(MODE="b")), 800: shop(container=env(MODE="c"))}
    [incident] = watched(history, 900, failing(900, 802, 0.5, rate=1)).incidents
    assert diffs(incident) == [FieldChange(MODE, "b", "c")]


def test_a_fault_long_after_a_healthy_change_is_not_drift():
    history = {0: shop(), 10: shop(container=env(MODE="b"))}
    [incident] = watched(history, 900, failing(900, 802, 0.5, rate=1)).incidents
    assert verdict(incident) == ("billing", "code.exception")


def test_harm_that_shows_after_the_trial_is_still_traced_to_the_change():
    history = {0: shop(), 10: shop(container=env(MODE="b"))}
    [incident] = watched(history, 400, failing(400, 300, 0.5)).incidents
    assert diffs(incident) == [FieldChange(MODE, "safe", "b")]


def test_the_last_good_spec_survives_deletion_and_re_creation():
    history = {0: shop(), 100: shop()[:-1], 104: shop(container=env(MODE="fast"))}
    seen = watched(history, 200, failing(200, 106, 0.5), restart_s=102)
    assert diffs(seen.incidents[0]) == [FieldChange(MODE, "safe", "fast")]
    assert [one.action for one in seen.changes if one.object.kind == "Deployment"] == [
        "deleted",
        "created",
    ]


def test_a_few_percent_of_errors_open_an_incident_only_after_a_change():
    made = failing(400, 202, 0.03, rate=6)
    assert watched({0: shop()}, 400, made).incidents == []
    [incident] = watched({0: shop(), 200: shop(container=env(MODE="x"))}, 400, made).incidents
    assert verdict(incident) == ("billing", "config.drift")


def test_drift_from_a_manifest_counts_only_when_it_hurts():
    history, declared = (
        {0: shop(container=env(MODE="fast"))},
        [app("billing", container=env(MODE="safe")).workload],
    )
    assert watched(history, 200, traffic(200, calls=CHAIN), declared=declared).incidents == []
    [incident] = watched(history, 200, failing(200, 100, 0.5), declared=declared).incidents
    assert verdict(incident) == ("billing", "config.drift")
    assert diffs(incident) == [FieldChange(MODE, "safe", "fast")]


def test_what_the_server_fills_in_or_respells_is_no_drift():
    wanted = {"resources": {"limits": {"cpu": 0.5}}, "securityContext": {"privileged": False}}
    served = {"resources": {"limits": {"cpu": "500m"}}, "imagePullPolicy": "IfNotPresent"}
    declared = typed(app("web", container=wanted).workload)
    assert drifted_paths(declared, typed(app("web", container=served).workload)) == []
    added = typed(app("web", container=served | env(DEBUG="1")).workload)
    assert len(drifted_paths(declared, added)) == 2


PRIVILEGED = {"securityContext": {"privileged": True}}


def admin(*subjects):
    role = {"kind": "ClusterRole", "name": "cluster-admin"}
    return document("ClusterRoleBinding", "admins", "", roleRef=role, subjects=list(subjects))


def test_a_workload_newly_privileged_is_an_incident_until_that_is_undone():
    history = {0: shop(), 20: shop(container=PRIVILEGED), 400: shop()}
    [during] = watched(history, 390).incidents
    assert (verdict(during), during.status) == (("billing", "security.privilege_change"), "open")
    assert watched(history, 480).incidents[0].status is Status.RESOLVED


def test_privileges_that_were_always_there_are_no_news():
    people = admin({"kind": "Group", "name": "system:masters"})
    history = {
        0: shop(people, container=PRIVILEGED),
        20: shop(people, container=PRIVILEGED | env(A="1")),
    }
    assert watched(history, 60).incidents == []


def test_privileges_that_the_manifest_does_not_grant_are_news_from_the_start():
    declared = [app("billing").workload]
    [incident] = watched({0: shop(container=PRIVILEGED)}, 30, declared=declared).incidents
    assert "manifest" in incident.causes[0].flaw.conflict


def test_a_binding_to_cluster_admin_blames_the_service_that_uses_the_account():
    own = {"spec": {"serviceAccountName": "billing"}}
    account = document("ServiceAccount", "billing")
    binding = admin({"kind": "ServiceAccount", "name": "billing", "namespace": "shop"})
    history = {0: shop(account, **own), 20: shop(account, binding, **own)}
    [incident] = watched(history, 60).incidents
    assert verdict(incident) == ("billing", "security.privilege_change")


def test_marking_new_privileges_false_accepts_them():
    def false(incidents):
        return Feedback(LIVE, incidents[0].id, at(60), Verdict.FALSE)

    history = {0: shop(), 20: shop(container=PRIVILEGED)}
    [incident] = watched(history, 200, also={60: false}).incidents
    assert incident.status is Status.RESOLVED


@pytest.mark.parametrize("seed", range(20))
def test_fields_can_be_put_together_again(seed):
    source = random.Random(seed)

    def word():
        return "".join(source.choices("ab/~[]#.", k=source.randint(1, 4)))

    def value(depth):
        match source.randrange(5 if depth else 2):
            case 0:
                return source.choice([word(), 0, 7, True, 1.5])
            case 1:
                return {}
            case 2:
                return [value(depth - 1) for _ in range(source.randint(1, 12))]
            case 3:
                return [{"name": word(), "x": value(depth - 1)} for _ in range(3)]
        return {word(): value(depth - 1) for _ in range(3)}

    spec = {"spec": value(3)}
    assert nest(flatten(spec)) == spec


@pytest.mark.parametrize("kind", ["errors", "logs"])
def test_a_blip_minutes_earlier_does_not_hide_the_change_that_broke_it(kind):
    history = {0: shop(), 440: shop(container=env(MODE="fast"))}
    blip = Fault(kind, "billing", 330, 339, 1.0)
    made = traffic(500, blip, Fault(kind, "billing", 442, size=0.3), calls=CHAIN, rate=4.0)
    [incident] = watched(history, 500, made).incidents
    assert incident.began_ns == at(440)
    assert diffs(incident) == [FieldChange(MODE, "safe", "fast")]
