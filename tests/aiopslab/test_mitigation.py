import json
from copy import deepcopy

import pytest

from tests.support.clusters import app, crashing, document, event, node, unscheduled, waiting
from tests.support.scripted_cluster import State, traced
from tests.support.traffic import Fault

CONTAINER = "/spec/template/spec/containers/0"
REVISION = "deployment.kubernetes.io/revision"
GOOD, BAD = {"command": ["serve"]}, {"command": ["sevre"]}


def replacing(path, value):
    return {"op": "replace", "path": path, "value": value}


def applied_as(one, earlier):
    written = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(earlier)}
    one["metadata"]["annotations"] = written


def till(container, *, well=False, previous=None, applied=None):
    """With the containers of its previous ReplicaSet, and of its last `kubectl apply`."""
    made = app("till", container=container)
    parts = [node(), made]
    if not well:
        crashing(made.pods[0], exit_code=127)
    if previous:
        older = deepcopy(app("till", container=previous).replica_set)
        older["metadata"] |= {"name": "till-old", "annotations": {REVISION: "1"}}
        older["spec"]["replicas"] = 0
        made.replica_set["metadata"]["annotations"] = {REVISION: "2"}
        parts.append(older)
    if applied:
        applied_as(made.workload, app("till", container=applied).workload)
    return parts


def command_is(word):
    return "patch", "Deployment/till", [replacing(f"{CONTAINER}/command/0", word)]


@pytest.mark.parametrize("memory", ["previous", "applied"])
def test_what_the_cluster_remembers_is_restored_and_kept(scripted, memory):
    cluster = scripted(till(BAD, **{memory: GOOD}), till(GOOD, well=True))
    assert cluster.solve("mitigation").solution == []
    assert cluster.writes == [command_is("serve")]


def test_with_no_memory_a_wrong_command_is_left_alone(scripted, caplog):
    cluster = scripted(till(BAD))
    cluster.solve("mitigation")
    assert cluster.writes == []
    assert "no repair of runtime.crash in till" in caplog.text


def test_a_findings_own_edit_is_made(scripted):
    pinned = app("till", spec={"nodeSelector": {"rack": "none"}})
    unscheduled(pinned.pods[0], "0/1 nodes are available: 1 node(s) didn't match node selector.")
    cluster = scripted([node(), pinned], [node(), app("till")])
    cluster.solve("mitigation")
    removal = {"op": "remove", "path": "/spec/template/spec/nodeSelector"}
    assert cluster.writes == [("patch", "Deployment/till", [removal])]


@pytest.mark.parametrize(("said", "count"), [("from 3 to 0", 3), ("to 0 from 2", 2), ("to 0", 1)])
def test_zero_replicas_become_as_many_as_there_were(scripted, said, count):
    idle = app("till", replicas=0)
    scaled = event(idle.workload, "ScalingReplicaSet", f"Scaled down it {said}", warning=False)
    cluster = scripted([node(), idle, scaled], [node(), app("till", replicas=count)])
    cluster.solve("mitigation")
    assert cluster.writes == [("patch", "Deployment/till", [replacing("/spec/replicas", count)])]


def test_a_step_that_does_not_help_is_undone_and_the_next_is_tried(scripted):
    stale = {"command": ["run $(it) \"now\" 'or' `never`"]}
    broken = till(BAD, previous=GOOD, applied=stale)
    cluster = scripted(broken, till(stale), broken, till(GOOD, well=True))
    cluster.solve("mitigation")
    assert cluster.writes == list(map(command_is, (*stale["command"], "sevre", "serve")))


def test_a_cure_that_breaks_another_service_is_undone(scripted, caplog):
    door = app("door")
    waiting(door.pods[0], "CreateContainerError", since_s=2)
    cluster = scripted([*till(BAD, previous=GOOD), app("door")], [*till(GOOD, well=True), door])
    cluster.solve("mitigation")
    assert cluster.writes == [command_is("serve"), command_is("sevre")]
    assert ": door " in caplog.text


def test_an_undo_leaves_what_someone_has_changed_since(scripted):
    cluster = scripted(till(BAD, previous=GOOD), till({"command": ["theirs"]}))
    cluster.solve("mitigation")
    assert cluster.writes == [command_is("serve")]


def test_a_change_that_cannot_be_checked_is_undone(scripted):
    cluster = scripted(till(BAD, previous=GOOD), till(GOOD, well=True))

    def blind(name, arguments, answer):
        return "" if cluster.writes and "patch" not in arguments[0] else answer

    cluster.solve("mitigation", garble=blind)
    assert cluster.writes == [command_is("serve"), command_is("sevre")]


def test_nothing_more_is_changed_after_an_undo_fails(scripted, caplog):
    stale = {"command": ["stale"]}
    cluster = scripted(till(BAD, previous=GOOD, applied=stale), till(stale))

    def refusing_after_one(name, arguments, answer):
        if cluster.writes:
            cluster.refuse_writes()
        return answer

    session = cluster.solve("mitigation", garble=refusing_after_one)
    assert sum(" patch " in one for one in session.commands) == 2
    assert "could not undo" in caplog.text


def test_a_refused_change_is_not_waited_for(scripted):
    cluster = scripted(till(BAD, previous=GOOD))
    cluster.refuse_writes()
    session = cluster.solve("mitigation")
    assert (sum(" patch " in one for one in session.commands), cluster.pauses) == (1, [])


@pytest.mark.parametrize(("max_steps", "writes"), [(7, 0), (8, 2), (9, 2), (10, 2)])
def test_a_change_is_made_only_with_steps_left_to_undo_it(scripted, max_steps, writes):
    cluster = scripted(till(BAD, previous=GOOD), till(GOOD))
    cluster.solve("mitigation", max_steps)
    assert len(cluster.writes) == writes


@pytest.mark.parametrize("why", ["privileges", "Argo CD", "protected"])
def test_what_the_executor_would_not_do_unasked_is_not_done(scripted, why, caplog):
    power = {"securityContext": {"privileged": True}} if why == "privileges" else {}
    parts = till(BAD, previous=GOOD | power)
    if why == "Argo CD":
        parts[1].workload["metadata"]["labels"] = {"argocd.argoproj.io/instance": "shop"}
    cluster = scripted(parts)
    cluster.solve("mitigation", repair={"protected": ["sh*"] if why == "protected" else []})
    assert cluster.writes == []
    assert why in caplog.text


def configured(value, state):
    settings = document("ConfigMap", "rates", data={"MODE": value})
    applied_as(settings, {"data": {"MODE": "right"}})
    billing = app("billing", container={"envFrom": [{"configMapRef": {"name": "rates"}}]})
    return State([*state.parts[:-1], billing, settings], spans=state.spans, now_s=state.now_s)


@pytest.mark.parametrize(("end", "modes"), [(160, ["right"]), (999, ["right", "wrong"])])
def test_a_fault_that_only_traces_show_is_judged_by_traces(scripted, end, modes):
    before = configured("wrong", traced(Fault("errors", "billing", 80)))
    after = configured("right", traced(Fault("errors", "billing", 80, end), seconds=230))
    cluster = scripted(before, after)
    cluster.solve("mitigation")
    assert cluster.writes == [
        write
        for mode in modes
        for write in (
            ("patch", "ConfigMap/rates", [replacing("/data/MODE", mode)]),
            ("restart", "Deployment/billing", []),
        )
    ]


def test_a_change_that_brings_a_flaw_of_its_own_is_undone_without_waiting(scripted):
    gone = GOOD | {"image": "registry.example/till:0"}
    after = app("till", container=gone)
    waiting(after.pods[0], "ErrImagePull", "manifest unknown: not found")
    cluster = scripted(till(BAD, applied=gone), [node(), after])
    cluster.solve("mitigation")
    images = [
        one["value"] for _, _, patch in cluster.writes for one in patch if "/image" in one["path"]
    ]
    assert images == ["registry.example/till:0", "registry.example/till:1"]
    assert len(cluster.pauses) == 1
