"""The default PromQL. Each result is named so that `analysis.meanings` gives it its role.

Rates are `irate`: they rest on the last two samples, whatever the scrape interval is.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from rootward.events.telemetry import MetricKind

_RANGE = "3m"  # holds two samples when scrapes are 60 s apart and one of them fails
_LEAST_REQUESTS = 5  # in fewer, a mean or a share is mostly chance
# A nearly idle container runs in so few periods that one throttled would be a large share.
_LEAST_PERIODS_PER_S = 2

# With `id`, the series of a container's last run stay apart from those of this one.
_CONTAINER = ("namespace", "pod", "container", "id", "node")
_NODE = ("instance", "node", "kubernetes_node")
_SERVER = (
    *("job", "instance", "service_name", "service", "app", "app_kubernetes_io_name"),
    *("namespace", "exported_namespace", "kubernetes_namespace", "k8s_namespace_name"),
    *("pod", "exported_pod", "kubernetes_pod_name", "k8s_pod_name", "node", "k8s_node_name"),
    *("destination_workload", "destination_workload_namespace"),
)
_GRPC_FAILURES = "Unknown|DeadlineExceeded|Unimplemented|Internal|Unavailable|DataLoss"


class Query(NamedTuple):
    name: str
    promql: str
    unit: str = ""
    kind: MetricKind = MetricKind.GAUGE
    skips_start_up: bool = False


class Family(NamedTuple):
    """Queries about one kind of thing, which the labels in `identity` tell apart.

    `clock` gives each thing a number that changes when it has a new sample: for a container, its
    age in seconds at that sample. The user's own queries have no clock.
    """

    name: str
    queries: Sequence[Query]
    clock: str = ""
    identity: tuple[str, ...] = ()
    about_nodes: bool = False


def families(own: dict[str, str], namespaces: Sequence[str]) -> list[Family]:
    """`own` adds queries by name, and replaces the default of the same name."""
    defaults = [_containers(namespaces), _nodes(), *_requests()]
    kept = [
        one._replace(queries=[query for query in one.queries if query.name not in own])
        for one in defaults
    ]
    added = Family("own", [Query(name, promql) for name, promql in own.items() if promql.strip()])
    return [one for one in (*kept, added) if one.queries]


def _containers(namespaces: Sequence[str]) -> Family:
    # Without a container it is a cgroup's total or a sandbox, which Docker calls POD.
    where = 'container!="",container!="POD",pod!="",id!=""'
    if namespaces:
        where += f",namespace=~{json.dumps('|'.join(map(re.escape, namespaces)))}"
    by, on = f"by ({','.join(_CONTAINER)})", "on (namespace,pod,container)"

    def latest(metric: str) -> str:
        return f"max {by} (container_{metric}{{{where}}})"  # one, if it is scraped twice

    def rate(metric: str) -> str:
        return f"max {by} (sum without (cpu) (irate(container_{metric}{{{where}}}[{_RANGE}])))"

    def declared(resource: str) -> str:
        """From kube-state-metrics, because kube-prometheus drops cadvisor's container_spec_*."""
        limits = f'kube_pod_container_resource_limits{{resource="{resource}"}}'
        return f"max by (namespace,pod,container) ({limits} > 0)"

    def share(use: str, limit: str, resource: str) -> str:
        either = f"{use} / ({limit}) or {use} / {on} group_left () {declared(resource)}"
        return f"clamp_max({either}, 1)"

    cores, memory = rate("cpu_usage_seconds_total"), latest("memory_working_set_bytes")
    quota = f"({latest('spec_cpu_quota')} > 0) / {latest('spec_cpu_period')}"
    unlimited = f"{cores} unless ({quota}) unless {on} {declared('cpu')}"
    periods = f"clamp_min({rate('cpu_cfs_periods_total')}, {_LEAST_PERIODS_PER_S})"
    throttled = f"{rate('cpu_cfs_throttled_periods_total')} / {periods}"
    sampled = f"max {by} (timestamp(container_cpu_usage_seconds_total{{{where}}}))"
    memory_limit = f"{latest('spec_memory_limit_bytes')} > 0"
    queries = [
        Query("container_cpu_share", share(cores, quota, "cpu"), skips_start_up=True),
        Query("container_cpu_cores", unlimited, "cores", skips_start_up=True),
        Query("container_throttled_share", throttled, skips_start_up=True),
        Query("container_memory_share", share(memory, memory_limit, "memory")),
        Query("container_memory_bytes", memory, "bytes"),
        Query("container_oom_events_total", latest("oom_events_total"), kind=MetricKind.COUNTER),
    ]
    age = f"{sampled} - {latest('start_time_seconds')} or {sampled}"
    return Family("containers", queries, age, _CONTAINER)


def _nodes() -> Family:
    by = f"by ({','.join(_NODE)})"

    def named(share: str) -> str:
        names = "topk by (instance) (1, node_uname_info)"
        return f"({share}) * on (instance) group_left (nodename) {names} or on (instance) ({share})"

    idle = f'avg {by} (irate(node_cpu_seconds_total{{mode="idle"}}[{_RANGE}]))'
    free = f"max {by} (node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)"
    queries = [
        Query("node_cpu_share", named(f"clamp_min(1 - {idle}, 0)")),
        Query("node_memory_share", named(f"1 - {free}")),
    ]
    clock = f"max {by} (timestamp(node_memory_MemTotal_bytes))"
    return Family("nodes", queries, clock, _NODE, about_nodes=True)


def _requests() -> list[Family]:
    otel, plain = "http_server_request_duration_seconds", "http_request_duration_seconds"
    spring, statuses = "http_server_requests_seconds", ("code", "status", "status_code")
    return [
        _served("otel_http", f"{otel}_count", ("http_response_status_code",), otel),
        _served("http", f"{plain}_count", statuses, plain),
        _served("http_total", "http_requests_total", statuses),
        _served("spring_http", f"{spring}_count", ("status",), spring),
        _served(
            "istio",
            "istio_requests_total",
            ("response_code",),
            "istio_request_duration_milliseconds",
            where='reporter="destination"',
        ),
        _served(
            "grpc",
            "grpc_server_handled_total",
            ("grpc_code",),
            "grpc_server_handling_seconds",
            where='grpc_type="unary"',  # a stream lasts as long as its client likes
            failures=_GRPC_FAILURES,
        ),
    ]


def _served(
    name: str,
    counter: str,
    status_labels: Sequence[str],
    histogram: str = "",
    where: str = "",
    failures: str = "5..",
) -> Family:
    by = f"by ({','.join(_SERVER)})"

    def total(function: str, metric: str, *alternatives: str) -> str:
        matchers = (",".join(filter(None, (where, one))) for one in alternatives or ("",))
        terms = (f"{function}({metric}{{{one}}}[{_RANGE}])" for one in matchers)
        return f"sum {by} ({' or '.join(terms)})"

    def with_status(pattern: str) -> str:
        return total("irate", counter, *(f'{label}=~"{pattern}"' for label in status_labels))

    def if_busy(value: str, metric: str) -> str:
        return f"{value} and {total('idelta', metric)} >= {_LEAST_REQUESTS}"

    # Until the first failure there is no series of failures.
    failed = f"({with_status(failures)} or 0 * {with_status('.+')}) / {with_status('.+')}"
    queries = [
        Query(f"{name}_requests_per_second", total("irate", counter)),
        Query(f"{name}_error_share", if_busy(failed, counter)),
    ]
    if histogram:
        count, per_second = f"{histogram}_count", 1000 if "milliseconds" in histogram else 1
        mean = f"{total('irate', f'{histogram}_sum')} / {total('irate', count)} / {per_second}"
        queries.append(Query(f"{name}_latency_seconds", if_busy(mean, count), "s"))
    return Family(name, queries, f"max {by} (timestamp({counter}{{{where}}}))", _SERVER)
