import pytest

from rootward.analysis.cluster.inspection import findings
from tests.support.clusters import (
    ago,
    app,
    cluster,
    condition,
    crashing,
    document,
    event,
    log,
    terminating,
    unready,
    unscheduled,
    waiting,
)

SMALL = {"resources": {"limits": {"memory": "64Mi"}}}
CALLS_WEB = {"env": [{"name": "WEB_URL", "value": "http://web:8080"}]}


def found(*parts, **options):
    return findings(cluster(*parts, **options))


def kinds(*parts, **options):
    return [(one.entity.name, one.kind) for one in found(*parts, **options) if one.harmful]


def ended(reason, code, age_s, ran_s=2):
    times = {"startedAt": ago(age_s + ran_s), "finishedAt": ago(age_s)}
    return {"terminated": {"reason": reason, "exitCode": code, **times}}


def restarted(pod, reason, code, age_s, ran_s=2, restarts=3):
    """Running and ready again."""
    pod["status"]["containerStatuses"][0].update(
        restartCount=restarts,
        state={"running": {"startedAt": ago(age_s)}},
        lastState=ended(reason, code, age_s, ran_s),
    )


@pytest.mark.parametrize(("reason", "code"), [("OOMKilled", 137), ("Error", 1)])
def test_a_crash_loop_gives_one_finding_in_each_of_its_states(reason, code):
    backing_off, dead, alive = (app("web", container=SMALL) for _ in range(3))
    crashing(backing_off.pods[0], reason, code)
    states = {"state": ended(reason, code, 1), "lastState": ended(reason, code, 40)}
    unready(dead.pods[0], restartCount=3, **states)
    restarted(alive.pods[0], reason, code, age_s=1)
    [one] = found(backing_off)
    assert found(dead) == found(alive) == [one]
    assert one.kind == ("runtime.crash" if code == 1 else "runtime.out_of_memory")


@pytest.mark.parametrize(("reason", "code"), [("OOMKilled", 137), ("Error", 1)])
def test_past_restarts_of_a_ready_pod_are_nothing(reason, code):
    web = app("web")
    restarted(web.pods[0], reason, code, age_s=90)
    assert found(web) == []


def test_one_crash_after_a_long_run_and_pods_that_are_gone_are_nothing():
    web, old, job = app("web"), app("old"), app("job", kind="Job", port=None)
    restarted(web.pods[0], "Error", 1, age_s=2, ran_s=86_400, restarts=9)
    terminating(crashing(old.pods[0]))
    crashing(job.pods[0])["status"]["phase"] = "Failed"
    assert found(web, old, job, document("ServiceAccount", "default")) == []


def test_a_limit_too_small_to_start_in():
    web = app("web", container=SMALL)
    said = event(web.pods[0], "FailedCreatePodSandBox", "container init was OOM-killed")
    assert found(web, said) == []
    waiting(web.pods[0], "ContainerCreating", since_s=20)
    [one] = found(web, said)
    assert (one.kind, one.found) == ("runtime.out_of_memory", "64Mi")


def test_a_pasted_pod_is_explained_under_its_workloads_name():
    pod = crashing(app("web").pods[0], "OOMKilled", 137)
    assert kinds(pod, listed=(), only_look=True) == [("web", "runtime.out_of_memory")]


def test_a_crash_quotes_its_last_words_without_passwords():
    web, front = app("web"), app("front", container=CALLS_WEB)
    words = log(crashing(web.pods[0]), "starting", "fatal: bad dsn db://u:hunter22@db/x", "bye")
    [one] = found(web, front, words)
    assert "fatal: bad dsn" in one.evidence[0].text
    assert "hunter22" not in repr(one)
    assert one.victims == ["front"]


def test_a_command_that_the_image_lacks():
    web = app("web", container={"command": ["serv"]})
    last = crashing(web.pods[0], "StartError", 128)["status"]["containerStatuses"][0]["lastState"]
    last["terminated"]["message"] = 'exec: "serv": executable file not found in $PATH: unknown'
    [one] = found(web)
    assert (one.headline, one.found) == ("web cannot run its command", "serv")


def test_a_failing_init_container():
    web = app("web", spec={"initContainers": [{"name": "migrate", "image": "m:1"}]})
    status = waiting(web.pods[0], "PodInitializing")["status"]["initContainerStatuses"][0]
    status.update(ready=False, restartCount=2, state=ended("Error", 3, 1))
    assert [one.headline for one in found(web)] == ["web fails in its init container migrate"]


def test_scaled_to_zero_harms_only_what_needs_it():
    web, front = app("web", replicas=0), app("front", container=CALLS_WEB)
    assert kinds(web) == []
    assert kinds(web, front) == [("web", "runtime.scaled_to_zero")]
    [one] = found(web, declared=[app("web", replicas=3).workload])
    assert one.harmful
    assert [(edit.path, edit.value) for edit in one.edits] == [("/spec/replicas", 3)]
    target = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    assert found(web, front, document("HorizontalPodAutoscaler", "keda-hpa-web", spec=target)) == []


def test_two_containers_on_one_port():
    main = {"name": "main", "image": "web:1", "ports": [{"containerPort": 8080}]}
    web = app("web", spec={"containers": [main, main | {"name": "side"}]})
    assert found(web) == []
    crashing(web.pods[0])
    [one] = found(web)
    assert (one.kind, one.found) == ("runtime.port_conflict", "8080")
    assert "container side" in one.conflict


def test_a_port_in_use_by_the_log_or_on_the_node():
    web = app("web")
    words = log(crashing(web.pods[0]), "listen tcp :8080: bind: address already in use")
    assert kinds(web, words) == [("web", "runtime.port_conflict")]
    edge = app("edge", container={"ports": [{"containerPort": 8080, "hostPort": 80}]})
    unscheduled(edge.pods[0], "0/1 nodes are available: 1 node(s) didn't have free ports")
    assert kinds(edge)[0] == ("edge", "runtime.port_conflict")


@pytest.mark.parametrize(
    ("line", "read_only", "field"),
    [
        ("open /data/x.db: permission denied", False, "runAsUser"),
        ("can't open the file x.db: Permission denied", False, "runAsUser"),
        ("mkdir /data/x: read-only file system", True, "readOnly"),
    ],
)
def test_a_volume_that_may_not_be_used(line, read_only, field):
    mounts = {"volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": read_only}]}
    web = app("web", container=mounts, spec={"volumes": [{"name": "data", "emptyDir": {}}]})
    assert found(web, log(web.pods[0], line)) == []
    [one] = found(web, log(crashing(web.pods[0]), line))
    assert (one.kind, one.field.rpartition(".")[2]) == ("volume.permission", field)


def test_unready_for_no_reason_only_once_it_has_had_its_time():
    new, old = app("new", age_s=60), app("old")
    unready(new.pods[0], since_s=60)
    unready(old.pods[0], since_s=5)
    assert kinds(new, old) == [("old", "unknown")]


def test_a_stalled_rollout_gives_way_to_a_reason():
    web = app("web", age_s=30)
    stalled = condition("Progressing", False, "ProgressDeadlineExceeded")
    web.workload["status"]["conditions"] = [stalled]
    assert found(web) == []
    unready(web.pods[0])
    assert kinds(web) == [("web", "config.rollout")]
    crashing(web.pods[0], "OOMKilled", 137)
    assert kinds(web) == [("web", "runtime.out_of_memory")]
