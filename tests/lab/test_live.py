"""A few faults on real pods, against `rootward up` and then against the AIOpsLab agent.

`make bench-lab` and `make bench-aiopslab` run them all. The tests share one lab, in this order.
"""

from contextlib import contextmanager

import pytest

from benchmarks import aiopslab
from benchmarks import lab_trials as trials
from deploy.lab import launch
from deploy.lab.commands import wait_until
from deploy.lab.faults import CATALOGUE

# So that one fault's incident is soon out of the way of the next.
QUICK = {
    "ROOTWARD_WINDOWS_LENGTH_S": "5",
    "ROOTWARD_WINDOWS_LATENESS_S": "7",
    "ROOTWARD_INCIDENTS_RECOVERY_S": "5",
}


@pytest.fixture(scope="module")
def lab(kubernetes, tmp_path_factory):
    if not kubernetes.is_native:
        pytest.skip("the shop's code is mounted from this machine")
    with launch.running(kubernetes, tmp_path_factory.mktemp("lab"), settings=QUICK) as running:
        yield running


@pytest.mark.parametrize(
    "series",
    [
        'container_cpu_cfs_periods_total{namespace="shop", container="cart", node!=""}',
        'http_server_request_duration_seconds_count{service="cart",http_response_status_code="200"}',
    ],
    ids=["cadvisor", "requests"],
)
def test_prometheus_sees_the_shop(lab, series):
    assert wait_until(lambda: lab.prometheus.query(series), 60, every_s=1)


def test_a_healthy_shop_has_no_incident(lab):
    assert trials.incidents(lab) == []


def test_the_aiopslab_agent_detects_nothing_in_a_healthy_shop(lab):
    def says_no():
        session = aiopslab.ask(lab, "detection")
        tables = {name for name, _, answer in session.steps if answer.count("\n") > 1}
        return session.solution == ["No"] and {"read_traces", "read_metrics"} <= tables

    # Until there is telemetry; and a busy machine may really slow the shop for a while.
    assert wait_until(says_no, 180, every_s=5)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("cluster-admin", marks=pytest.mark.slow),
        "wrong-target-port",
        pytest.param("out-of-memory", marks=pytest.mark.slow),
    ],
)
def test_a_fault_is_named_first(lab, name):
    fault = CATALOGUE[name]
    assert trials.wait_until_resolved(lab, 120), trials.incidents(lab)

    with trials.injected(lab, fault) as (since, harm):
        seen = trials.await_diagnosis(lab, fault, since)

    assert harm.result().harm, harm.result().text
    assert seen.verdict.kind_right, (seen.answers, lab.processes.output("rootward")[-2000:])


@contextmanager
def suffering(lab, name):
    fault = CATALOGUE[name]
    fault.inject(lab.shop)
    try:
        assert fault.wait_for_harm(lab.shop).harm
        yield fault
    finally:
        fault.revert(lab.shop)


def assert_the_agent_diagnoses(lab, service, fault_type):
    assert aiopslab.ask(lab, "detection").solution == ["Yes"]
    assert aiopslab.ask(lab, "localization").solution == [[service]]
    classed = {"system_level": "Virtualization", "fault_type": fault_type}
    assert aiopslab.ask(lab, "analysis").solution == [classed]


@pytest.mark.slow
def test_the_aiopslab_agent_diagnoses_a_wrong_port(lab):
    with suffering(lab, "wrong-target-port") as fault:
        assert_the_agent_diagnoses(lab, "payments", "Misconfiguration")
    assert not fault.wait_for_health(lab.shop).harm


def test_the_aiopslab_agent_diagnoses_and_mitigates_zero_replicas(lab, caplog):
    caplog.set_level("INFO", "rootward.aiopslab")
    with suffering(lab, "zero-replicas") as fault:
        assert_the_agent_diagnoses(lab, "cart", "Operation Error")

        aiopslab.ask(lab, "mitigation")
        if "undoing" in caplog.text:  # rightly, if a busy machine made another pod unready
            aiopslab.ask(lab, "mitigation")

        after = fault.wait_for_health(lab.shop)
        assert not after.harm, after.text
        assert "kept: " in caplog.text
        # `rootward up` only proposes here, and stamps whatever it writes.
        assert "rootward/action" not in lab.shop.kubectl("get", "deployment/cart", "-o=json")
