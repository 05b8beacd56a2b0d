"""The queries, on a real Prometheus that scrapes an exporter with known rates."""

import threading
import time
from collections import defaultdict
from dataclasses import replace

import pytest
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import Metric as Family

from rootward.analysis.meanings import Role, meaning_of
from rootward.collector.pods import WatchedPod
from rootward.collector.prometheus import PrometheusCollector
from rootward.collector.prometheus_queries import families
from rootward.events.objects import Pod, PodSpec, Ref
from rootward.settings.cluster import PrometheusSettings
from tests.servers.kubernetes import static_job
from tests.support.commands import eventually

POD = "-6d4cf56db6-x7k2p"


def served(service, histogram, label, ok, bad, counter=None, unit=1, **more):
    """100 requests a second of 0.25 s each, of which 20 fail."""
    where = {"namespace": "shop", "pod": service + POD, **more}
    for status, rate in ((ok, 80), (bad, 20)):
        labels = {**where, label: status}
        if histogram:
            yield f"{histogram}_count", labels, rate, 0
            yield f"{histogram}_sum", labels, rate * 0.25 * unit, 0
        if counter:
            yield counter, labels, rate, 0


def container(name, age_s=3600, namespace="shop", **more):
    """As kube-prometheus keeps it: with no container_spec_*."""
    labels = {"namespace": namespace, "pod": name + POD, "container": name, "id": name, **more}
    yield "container_cpu_usage_seconds_total", labels, 0.4, 0
    yield "container_cpu_cfs_periods_total", labels, 10, 0
    yield "container_cpu_cfs_throttled_periods_total", labels, 3, 0
    yield "container_memory_working_set_bytes", labels, 0, 300
    yield "container_start_time_seconds", labels, 0, time.time() - age_s


def everything():
    """Names, labels, growth in a second, and value at the start."""
    otel, code = "http_server_request_duration_seconds", "http_response_status_code"
    yield from served("otel", otel, code, "404", "503")
    yield from served("plain", "http_request_duration_seconds", "code", "200", "500")
    yield from served("counted", "", "status", "2xx", "5xx", "http_requests_total")
    yield from served("spring", "http_server_requests_seconds", "status", "200", "500")
    grpc = ("grpc_server_handling_seconds", "grpc_code", "NotFound", "Internal")
    yield from served("rpc", *grpc, "grpc_server_handled_total", grpc_type="unary")
    istio = ("istio_request_duration_milliseconds", "response_code", "200", "503")
    mesh = {"counter": "istio_requests_total", "unit": 1000, "destination_workload": "meshed"}
    yield from served("meshed", *istio, reporter="destination", **mesh)
    yield from served("caller", *istio, reporter="source", **mesh)
    for name, rate in (("flawless", 50), ("idle", 0), ("quiet", 1)):
        labels = {"namespace": "shop", "pod": name + POD, code: "200"}
        yield from ((f"{otel}_count", labels, rate, 0), (f"{otel}_sum", labels, rate / 10, 0))
    for name in ("limited", "unlimited", "POD"):
        yield from container(name)
    yield from container("young", age_s=5)
    yield from container("foreign", namespace="other")
    yield from container("total", container="")
    for resource, limit in (("cpu", 0.5), ("memory", 1000)):
        labels = {"namespace": "shop", "pod": "limited" + POD, "container": "limited"}
        yield "kube_pod_container_resource_limits", {**labels, "resource": resource}, 0, limit
    for cpu, idle in (("0", 0.1), ("1", 0.5)):
        yield "node_cpu_seconds_total", {"cpu": cpu, "mode": "idle"}, idle, 0
    yield "node_memory_MemTotal_bytes", {}, 0, 1000
    yield "node_memory_MemAvailable_bytes", {}, 0, 400
    yield "node_uname_info", {"nodename": "n1"}, 0, 1


class Exporter:
    def __init__(self):
        self._began, self._rows, self._scrapes = int(time.time()), list(everything()), 0

    def collect(self):
        """Stamped, as cadvisor's are. The container `gone` was last seen at the first scrapes."""
        family, now = Family("all", "", "unknown"), round(time.time(), 3)
        for name, labels, rate, start in self._rows:
            family.add_sample(name, labels, start + rate * (now - self._began), now)
        self._scrapes += 1
        for name, labels, rate, start in container("gone") if self._scrapes <= 2 else ():
            family.add_sample(name, labels, start + rate * (now - self._began), now)
        return [family]


@pytest.fixture(scope="module")
def url(prometheus):
    registry = CollectorRegistry()
    registry.register(Exporter())
    server, _ = start_http_server(0, "127.0.0.1", registry)
    with server:
        prometheus.scrape(static_job("an-exporter", f"127.0.0.1:{server.server_port}"))
        eventually(lambda: prometheus.query("count_over_time(up[1m]) >= 3"))
        yield prometheus.url
        server.shutdown()


class Polled:
    def __init__(self, url, namespaces=(), pods=None, **settings):
        self.batches = []
        settings = PrometheusSettings(url=url, **settings)
        self.poll = PrometheusCollector(
            settings, namespaces, pods, self.batches.extend, threading.Event()
        ).poll

    def points(self, name=None):
        every = (point for batch in self.batches for point in batch.rows.rows())
        return [point for point in every if name in (None, point.name)]

    def values(self):
        """By service and name, once every family has had a new sample."""
        last = {"container_memory_bytes", "node_cpu_share", "grpc_error_share"}
        while not last <= {point.name for point in self.points()}:
            self.poll()
        self.poll()
        found = defaultdict(dict)
        for point in self.points():
            found[point.service or point.node][point.name] = round(point.value, 2)
        return found


@pytest.fixture(scope="module")
def values(url):
    return Polled(url, ["shop"]).values()


@pytest.mark.parametrize(
    ("service", "prefix"),
    [
        *(("otel", "otel_http"), ("plain", "http"), ("counted", "http_total")),
        *(("spring", "spring_http"), ("meshed", "istio"), ("rpc", "grpc")),
    ],
)
def test_each_convention_gives_rate_errors_and_latency(values, service, prefix):
    expected = {f"{prefix}_requests_per_second": 100, f"{prefix}_error_share": 0.2}
    if service != "counted":
        expected[f"{prefix}_latency_seconds"] = 0.25
    assert values[service] == pytest.approx(expected, rel=0.01)


def test_no_failure_is_a_share_of_zero_and_few_requests_give_no_share(values):
    assert values["flawless"]["otel_http_error_share"] == 0
    assert values["idle"] == {"otel_http_requests_per_second": 0}
    assert values["quiet"] == {"otel_http_requests_per_second": 1}


def test_limits_come_from_kube_state_metrics_if_cadvisors_were_dropped(values):
    both = {"container_throttled_share": 0.3, "container_memory_bytes": 300}
    assert values["limited"] == both | {"container_cpu_share": 0.8, "container_memory_share": 0.3}
    assert values["unlimited"] == both | {"container_cpu_cores": 0.4}


def test_a_container_that_is_starting_has_memory_but_no_cpu(values):
    assert values["young"] == {"container_memory_bytes": 300}


def test_a_node_is_called_by_its_name(values):
    assert values["n1"] == {"node_cpu_share": 0.7, "node_memory_share": 0.6}


def test_sandboxes_totals_other_namespaces_and_gone_containers_are_left_out(values, prometheus):
    assert prometheus.query('irate(container_cpu_usage_seconds_total{container="gone"}[3m])')
    assert not {"POD", "total", "foreign", "gone"} & set(values)


def test_a_sample_is_published_once_however_often_it_is_polled(url):
    polled, began = Polled(url), time.monotonic()
    while len(polled.points("node_cpu_share")) < 2:
        polled.poll()
    for _ in range(8):
        polled.poll()
    assert len(polled.points("node_cpu_share")) <= time.monotonic() - began + 1
    assert all(set(batch.rows.time_ns) == {batch.received_ns} for batch in polled.batches)


def test_watched_pods_name_the_service_and_the_others_are_gone(url):
    def watched(name, service, **more):
        pod = Pod(ref=Ref("Pod", "shop", name + POD), spec=PodSpec(node="n7"))
        return WatchedPod(replace(pod, **more), service)

    pods = [watched("limited", "billing"), watched("rpc", "stock")]
    pods.append(watched("otel", "leaving", deleting=True))
    polled = Polled(url, pods=lambda: pods)

    assert set(polled.values()) == {"billing", "stock", "n1"}
    point = polled.points("container_cpu_share")[0]
    assert point[-4:] == ("container=limited", "shop", "limited" + POD, "n7")


def test_own_queries_add_and_replace_and_bad_ones_are_reported_once(url, caplog):
    queries = {
        "typo": "sum(rate(up[1m])",
        "ranged": "up[1m]",
        "worded": '"text"',
        "nothing": "vector(0) / 0",
        "endless": "1 / 0",
        "answer": "6 * 7",
        "limit": 'kube_pod_container_resource_limits{resource="cpu"}',
        "container_memory_share": "",
    }
    values = Polled(url, queries=queries).values()

    assert values["answer"] == {"answer": 42}
    assert values["limited"]["limit"] == 0.5
    assert "container_memory_share" not in values["limited"]
    assert not {"nothing", "endless"} & set(values)
    typo, ranged, worded = caplog.messages
    assert "typo" in typo and "parse error" in typo
    assert "one number for each series" in ranged and "text, not a number" in worded


def test_a_query_with_too_many_series_keeps_the_same_few(url, caplog):
    polled = Polled(url, max_series=2, queries={"starts": "container_start_time_seconds"})
    polled.poll()
    polled.poll()

    first, second, *again = (point.instance for point in polled.points("starts"))
    assert again == [first, second]
    assert sum("query starts gives 7 series" in message for message in caplog.messages) == 1


def test_a_namespace_stays_text_in_a_query(url, caplog):
    polled = Polled(url, ['sh.p"} or up{a="', "sh.p"])
    while len(polled.points("node_cpu_share")) < 2:
        polled.poll()
    assert {point.namespace for point in polled.points()} == {""}
    assert not caplog.messages


def test_the_detector_knows_what_each_default_means():
    endings = {
        "cpu_share": Role.CPU_SHARE,
        "cpu_cores": Role.CPU,
        "throttled_share": Role.THROTTLED_SHARE,
        "memory_share": Role.MEMORY_SHARE,
        "memory_bytes": Role.MEMORY,
        "requests_per_second": Role.TRAFFIC,
        "error_share": Role.ERROR_SHARE,
        "latency_seconds": Role.LATENCY,
    }
    for family in families({}, ()):
        for query in (one for one in family.queries if "oom" not in one.name):
            (role,) = (role for end, role in endings.items() if query.name.endswith(end))
            assert meaning_of(query.name, query.unit, "", family.about_nodes, {}) == (role, 1)
