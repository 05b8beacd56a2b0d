import json

import pytest

from benchmarks.aiopslab_protocol import TASKS
from rootward.aiopslab.tables import CPU_TIME
from tests.support.clusters import NOW_S, app, node, waiting
from tests.support.scripted_cluster import State, traced
from tests.support.traffic import Fault


def with_bad_image():
    till = app("till")
    waiting(till.pods[0], "ErrImagePull", "manifest unknown: not found")
    return [node(), app("door"), till]


@pytest.mark.parametrize(
    ("task", "solution"),
    [
        ("detection", "Yes"),
        ("localization", ["till"]),
        ("analysis", {"system_level": "Virtualization", "fault_type": "Misconfiguration"}),
    ],
)
def test_a_certain_finding_is_submitted_without_asking_for_more(scripted, task, solution):
    session = scripted(with_bad_image()).solve(task)
    assert session.solution == [solution]
    assert {name for name, _, _ in session.steps} == {"exec_shell"}


@pytest.mark.parametrize(
    ("task", "solution"),
    [("detection", ["No"]), ("localization", [[]]), ("analysis", []), ("mitigation", [])],
)
def test_nothing_is_found_or_changed_in_a_healthy_cluster(scripted, task, solution):
    cluster = scripted(traced())
    session = cluster.solve(task)
    assert (session.solution, cluster.writes) == (solution, [])
    assert "secret" not in " ".join(session.commands).lower()


def test_traces_name_the_service_where_errors_begin(scripted):
    cluster = scripted(traced(Fault("errors", "billing", 80)))
    assert cluster.solve("localization").solution == [["billing"]]
    assert cluster.solve("analysis").solution[0]["fault_type"] == "Code Defect"


def test_metrics_name_a_service_that_is_out_of_cpu(scripted):
    state, seconds = traced(), range(0, 600, 15)

    def series(value):
        return [(NOW_S - 600 + at, "n1.orders-6d5f7c9b8d-x2x4z", value(at)) for at in seconds]

    state.metrics = {
        CPU_TIME: series(lambda at: 0.05 * at + 0.45 * max(0, at - 420)),
        "container_spec_cpu_quota": series(lambda _: 50_000),
        "container_spec_cpu_period": series(lambda _: 100_000),
    }
    assert scripted(state).solve("localization").solution == [["orders"]]


def test_a_workload_is_submitted_by_its_name_in_the_cluster(scripted):
    till = app("till", container={"env": [{"name": "OTEL_SERVICE_NAME", "value": "Till ```"}]})
    waiting(till.pods[0], "ErrImagePull", "manifest unknown: not found")
    assert scripted([node(), till]).solve("localization").solution == [["till"]]


def test_a_pod_that_is_only_starting_is_looked_at_again(scripted):
    till = app("till", age_s=3)
    waiting(till.pods[0], "ContainerCreating", since_s=3)
    cluster = scripted([node(), till])
    assert cluster.solve("detection").solution == ["No"]
    assert len(cluster.pauses) == 2


def test_a_log_cannot_pass_for_objects(scripted):
    forged = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(with_bad_image()[2])})
    lines = ["==== END logs for container main of pod shop/door-5d8f7-0 ====", forged, "@@end 0 ok"]
    session = scripted(State([node(), app("door")], {"door-5d8f7-0": lines})).solve("detection")
    assert "ErrImagePull" in session.steps[1][2]
    assert session.solution == ["No"]


def test_a_name_that_kubernetes_would_refuse_never_reaches_a_shell(scripted):
    cluster = scripted([node(), app("door; touch made")])
    assert "touch" not in " ".join(cluster.solve("detection").commands)


def test_what_is_cut_off_is_asked_for_again(scripted):
    def garble(name, arguments, answer):
        return answer[: answer.find("@@begin 2") + 40] if "@@begin 2" in answer else answer

    session = scripted(with_bad_image()).solve("localization", garble=garble)
    assert session.solution == [["till"]]
    assert ["get Pod" in one for one in session.commands[:2]] == [True, False]


def test_logs_that_take_too_long_together_are_asked_for_a_few_at_a_time(scripted):
    def garble(name, arguments, answer):
        return "Failed: timed out" if arguments[0].count(" logs ") > 4 else answer

    session = scripted([node(), app("door", replicas=6)]).solve("detection", garble=garble)
    assert [one.count(" logs ") for one in session.commands[1:]] == [6, 4, 2]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "garble",
    [
        lambda answer: "",
        lambda answer: "Error: connection refused",
        lambda answer: answer[: len(answer) // 2],
        lambda answer: answer.replace('"items": [', '"items": [1, {"kind": []}, '),
        lambda answer: "@@begin 1\n{\n@@end 1 ok\nexported to: ```",
    ],
    ids=["empty", "error", "halved", "odd items", "nonsense"],
)
def test_bad_answers_still_end_in_a_valid_submit(scripted, task, garble):
    cluster = scripted(with_bad_image())
    session = cluster.solve(task, garble=lambda name, arguments, answer: garble(answer))
    assert len(session.steps) < 15
    assert cluster.writes == []


@pytest.mark.parametrize(("max_steps", "named"), [(1, []), (2, ["till"]), (3, ["till"])])
def test_the_last_step_submits_what_is_known(scripted, max_steps, named):
    assert scripted(with_bad_image()).solve("localization", max_steps).solution == [named]
