"""A few faults on real pods, against `rootward up`. `make bench-lab` runs them all."""

import pytest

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


@pytest.mark.parametrize("name", ["cluster-admin", "wrong-target-port", "out-of-memory"])
def test_a_fault_is_named_first(lab, name):
    fault = CATALOGUE[name]
    assert trials.wait_until_resolved(lab, 120), trials.incidents(lab)

    with trials.injected(lab, fault) as (since, harm):
        seen = trials.await_diagnosis(lab, fault, since)

    assert harm.result().harm, harm.result().text
    assert seen.verdict.kind_right, (seen.answers, lab.processes.output("rootward")[-2000:])
