import pytest

from rootward.analysis.cluster.inspection import findings
from rootward.analysis.cluster.rules import quota
from tests.support.clusters import (
    app,
    cluster,
    condition,
    document,
    event,
    terminating,
    unready,
    unscheduled,
)

NEEDS = {"resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}


def budget(resource, used, hard, **spec):
    body = {"spec": {"hard": {resource: hard}, **spec}, "status": {"used": {resource: used}}}
    return document("ResourceQuota", "budget", **body)


def short_of_a_pod(replicas=1, **options):
    web = app("web", replicas=replicas, container=NEEDS, **options)
    web.pods.pop()
    return web


def refusal(web, resource="pods", needed=1, used=4, hard=4, pod="web-x1"):
    return event(
        web.replica_set or web.workload,
        "FailedCreate",
        f'Error creating: pods "{pod}" is forbidden: exceeded quota: budget, requested:'
        f" {resource}={needed}, used: {resource}={used}, limited: {resource}={hard}",
    )


def found(*parts, **options):
    return list(quota.findings(cluster(*parts, **options)))


@pytest.mark.parametrize("is_told", [True, False])
@pytest.mark.parametrize(
    ("kind", "resource", "needed", "used", "hard", "enough"),
    [
        ("cpu", "requests.cpu", "500m", "1800m", "2", "2300m"),
        ("memory", "memory", "1Gi", "3584Mi", "4Gi", "4608Mi"),
        ("pods", "count/pods", "1", "4", "4", "5"),
    ],
)
def test_a_pod_that_does_not_fit_blames_the_namespace(
    is_told, kind, resource, needed, used, hard, enough
):
    web = short_of_a_pod()
    told = [refusal(web, resource, needed, used, hard)] if is_told else []
    [one] = found(web, budget(resource, used, hard), told)
    assert (one.entity.kind, one.entity.name, one.kind) == ("namespace", "shop", f"quota.{kind}")
    assert (one.field, one.found, one.victims) == (f"spec.hard.{resource}", hard, ["web"])
    assert f"to {enough} or more" in one.advice


def test_the_refusal_stands_in_for_a_quota_that_was_not_seen():
    web = short_of_a_pod(kind="StatefulSet")
    [one] = found(web, refusal(web), listed=())
    assert (one.kind, one.found) == ("quota.pods", "4")
    assert found(web, refusal(web, pod="web-x2"), listed=()) == [one]


def test_a_limit_that_must_be_specified():
    web = short_of_a_pod()
    said = 'pods "a" is forbidden: failed quota: budget: must specify limits.memory for: main'
    [one] = found(
        web, budget("limits.memory", "0", "4Gi"), event(web.replica_set, "FailedCreate", said)
    )
    assert one.kind == "quota.memory"
    assert "does not set limits.memory" in one.conflict


def test_a_refusal_is_history_once_the_quota_or_the_pods_have_changed():
    web = short_of_a_pod()
    assert found(web, refusal(web), budget("pods", 4, 9)) == []
    assert found(web, refusal(web)) == []
    assert found(app("web"), refusal(web), budget("pods", 4, 4)) == []


def test_a_full_quota_is_not_why_a_job_or_a_stateful_set_has_few_pods():
    job, database = short_of_a_pod(kind="Job"), short_of_a_pod(2, kind="StatefulSet")
    job.workload["status"]["conditions"] = [condition("Complete", True)]
    unready(database.pods[0])
    assert found(job, refusal(job), database, budget("pods", 4, 4)) == []


def test_a_full_quota_is_not_blamed_for_another_refusal():
    web = short_of_a_pod()
    denied = event(web.replica_set, "FailedCreate", "admission webhook denied the request")
    assert found(web, denied, budget("pods", 4, 4)) == []


def test_a_scoped_quota_is_not_guessed_at():
    assert found(short_of_a_pod(), budget("pods", 4, 4, scopes=["BestEffort"])) == []


def test_a_rollouts_surge_is_given_time():
    web, old = short_of_a_pod(3), app("web", replicas=4).pods[3]
    parts = (web, terminating(old), refusal(web), budget("pods", 4, 4))
    assert found(*parts)[0].wait_s > found(short_of_a_pod(), budget("pods", 4, 4))[0].wait_s
    assert not found(*parts, only_look=True)[0].harmful


def test_a_declared_service_is_absent_while_its_quota_is_full():
    web = app("web")
    declared, web.service = [web.service], None
    [one] = found(web, budget("services", 2, 2), declared=declared)
    assert (one.kind, one.victims) == ("quota.services", ["web"])
    assert found(web, budget("services", 1, 2), declared=declared) == []
    assert found(web, budget("services", 2, 2), declared=declared, listed=()) == []


def test_a_workload_that_is_called_by_name_is_meant_to_have_a_service():
    env = [{"name": "API_ADDR", "value": "api:80"}, {"name": "ADS_ADDR", "value": "ads:80"}]
    web, full = app("web", container={"env": env}), budget("services", 1, 1)
    [one] = found(web, app("api", port=None), full)
    assert (one.headline, one.victims) == (
        "a quota of shop keeps out the Service api",
        ["api", "web"],
    )
    assert found(web, full) == []


def test_a_claim_that_does_not_fit_outranks_the_pod_that_waits_for_it():
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    web = app("web", spec={"volumes": [volume]})
    unscheduled(web.pods[0], '0/1 nodes are available: persistentvolumeclaim "data" not found.')
    claim = document(
        "PersistentVolumeClaim", "data", spec={"resources": {"requests": {"storage": "5Gi"}}}
    )
    first = findings(
        cluster(web, budget("requests.storage", 0, "1Gi"), declared=[claim], listed=())
    )[0]
    assert (first.kind, first.victims) == ("quota.storage", ["web"])
    assert found(web, budget("requests.storage", 0, "9Gi"), declared=[claim]) == []
    assert [one.kind for one in found(web, budget("persistentvolumeclaims", 1, 1))] == [
        "quota.storage"
    ]
