"""Whom a series is about, and what the detector makes of a new replica's."""

import pytest

from rootward.collector.pods import WatchedPod
from rootward.collector.prometheus_series import Placer
from rootward.events.objects import Pod, PodSpec, Ref
from tests.support.pipeline import incidents_of, verdict
from tests.support.series import gauge
from tests.support.traffic import Traffic, at

POD = "cart-6d4cf56db6-x7k2p"
CART = Pod(ref=Ref("Pod", "shop", POD), ip="10.0.0.7", spec=PodSpec(node="n1"))


@pytest.mark.parametrize(
    ("labels", "entity"),
    [
        ({"namespace": "shop", "pod": POD, "service": "cart-http"}, ("cart", "shop", POD, "")),
        ({"kubernetes_namespace": "shop", "kubernetes_pod_name": POD}, ("cart", "shop", POD, "")),
        ({"pod": "collector-0", "exported_pod": POD}, ("cart", "", POD, "")),
        ({"job": "shop/cart", "instance": "a1"}, ("cart", "", "a1", "")),
        ({"job": "apps", "app": "cart", "instance": "vm:80"}, ("cart", "", "vm:80", "")),
        ({"job": "kube-state-metrics", "deployment": "cart"}, ("cart", "", "", "")),
        ({"job": "node-exporter", "node": "n1"}, ("", "", "", "n1")),
        ({}, ("backlog", "", "", "")),
    ],
)
def test_labels_name_the_service(labels, entity):
    assert Placer(None, ()).place(labels, "backlog") == entity


def test_a_target_is_found_by_its_address():
    placer = Placer([WatchedPod(CART, "basket")], ())
    assert placer.place({"job": "apps", "instance": "10.0.0.7:80"}) == ("basket", "shop", POD, "n1")


def rollout(name, before, after):
    old = gauge(name, 300, before, instance="billing-old").metrics
    new = gauge(name, 600, after, instance="billing-new").metrics
    return Traffic(metrics=[*old, *(point for point in new if point.time_ns > at(330))])


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("container_cpu_share", "resource.cpu"),
        ("container_throttled_share", "resource.cpu"),
        ("otel_http_error_share", "unknown"),
    ],
)
def test_a_replica_that_is_bad_from_birth_is_held_to_the_one_before(name, kind):
    assert [verdict(one) for one in incidents_of(rollout(name, 0.05, 0.95))] == [("billing", kind)]
    assert incidents_of(rollout(name, 0.05, 0.06)) == []
    assert incidents_of(rollout(name, 0.9, 0.9)) == []
