"""What attributes mean, whichever format carried them: who sent it, what failed, who was called."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rootward.events.telemetry import Span, SpanKind, SpanStatus
from rootward.formats.decoded import Malformed, checked_time
from rootward.formats.names import UNKNOWN_SERVICE, workload_of
from rootward.times import LATEST

Attributes = Mapping[str, str]

MAX_NAME = 256
MAX_MESSAGE = 500

_WORKLOADS = ("deployment", "statefulset", "daemonset", "cronjob")
_WORKLOAD = (*(f"k8s.{kind}.name" for kind in _WORKLOADS), "k8s.job.name")

# The labels of metrics and alerts, as OpenTelemetry, Prometheus and cAdvisor spell them.
_SERVICE_LABELS = ("service.name", "service_name")
_WORKLOAD_LABELS = (*_WORKLOAD, *(key.replace(".", "_") for key in _WORKLOAD), *_WORKLOADS)
_APP_LABELS = ("service", "app_kubernetes_io_name", "app", "workload")
_POD_LABELS = ("k8s.pod.name", "k8s_pod_name", "exported_pod", "pod", "pod_name")
_CONTAINER_LABELS = ("k8s.container.name", "k8s_container_name", "container", "container_name")
_NAMESPACE_LABELS = (
    "k8s.namespace.name",
    "k8s_namespace_name",
    "exported_namespace",
    "namespace",
    "kubernetes_namespace",
)
_NODE_LABELS = ("k8s.node.name", "k8s_node_name", "node", "kubernetes_node", "nodename")
# Prometheus names a series after what it scraped, which may only speak for something else.
_EXPORTER = re.compile(r"kubelet|cadvisor|kube-state-metrics|exporter$|^(kubernetes-)?nodes?$")

_HTTP_STATUS = ("http.response.status_code", "http.status_code")
_SERVER_ERRORS = frozenset(map(str, range(500, 600)))
_PEER_SERVICE = ("peer.service", "service.peer.name")
_SYSTEM = ("db.system.name", "db.system", "db.type", "messaging.system")
_SYSTEM_NAME = (
    "db.namespace",
    "db.name",
    "db.instance",
    "messaging.destination.name",
    "messaging.destination",
)
_HOST = (
    "server.address",
    "net.peer.name",
    "peer.hostname",
    "network.peer.address",
    "net.sock.peer.addr",
    "net.peer.ip",
)
_PORT = ("server.port", "net.peer.port", "peer.port", "network.peer.port", "net.sock.peer.port")
_URL = ("url.full", "http.url")
_AUTHORITY = re.compile(r"[a-zA-Z][\w+.-]*://(?:[^/?#]*@)?([^/?#]*)")

# A reader on a hot path may leave out the span attributes that are not named here.
STATUS_KEYS = frozenset(
    {*_HTTP_STATUS, "otel.status_code", "otel.status_description", "error.type"}
    | {"rpc.grpc.status_code"}
)
CALL_KEYS = STATUS_KEYS | {*_PEER_SERVICE, *_SYSTEM, *_SYSTEM_NAME, *_HOST, *_PORT, *_URL}
URL_KEYS = frozenset(_URL)
CALLING_KINDS = frozenset({SpanKind.CLIENT.value, SpanKind.PRODUCER.value})
EXCEPTION_KEYS = frozenset({"exception.type", "exception.message", "exception.stacktrace"})

SPAN_KINDS = {kind.name: kind.value for kind in SpanKind}
_OK, _ERROR = SpanStatus.OK.value, SpanStatus.ERROR.value


class Entity(NamedTuple):
    service: str
    namespace: str
    instance: str
    node: str


def first(attributes: Attributes, keys: Iterable[str]) -> str:
    for key in keys:
        if value := attributes.get(key):
            return value[:MAX_NAME]
    return ""


def entity_of(resource: Attributes) -> Entity:
    """Who sent a span or a log record."""
    pod = first(resource, ["k8s.pod.name"])
    service = first(resource, ["service.name"])
    if not service or service.startswith("unknown_service"):
        service = first(resource, _WORKLOAD) or workload_of(pod) or service or UNKNOWN_SERVICE
    return Entity(
        service,
        first(resource, ["k8s.namespace.name", "service.namespace"]),
        pod or first(resource, ["service.instance.id"]),
        first(resource, ["k8s.node.name"]),
    )


def is_exporter(name: str) -> bool:
    return _EXPORTER.search(name) is not None


def entity_in_labels(labels: Attributes) -> Entity:
    """What the labels of a series or an alert are about. What they do not say is empty."""
    pod = first(labels, _POD_LABELS)
    guesses = (first(labels, _APP_LABELS), workload_of(pod), first(labels, _CONTAINER_LABELS))
    service = (
        first(labels, _SERVICE_LABELS)
        or first(labels, _WORKLOAD_LABELS)
        # cAdvisor calls a pod's sandbox container POD.
        or next((name for name in guesses if name not in ("", "POD") and not is_exporter(name)), "")
    )
    return Entity(service, first(labels, _NAMESPACE_LABELS), pod, first(labels, _NODE_LABELS))


def subject_of(point: Attributes, sender: Entity, instrumented: bool) -> Entity:
    """What a metric point is about, which is not its sender if that collects for others.

    An `instrumented` sender is an application: its bare `service` label is whom it called.
    A point about a node or a namespace alone has no service.
    """
    named = entity_in_labels(point)
    if named.instance and named.instance != sender.instance:
        # A kubelet shares its node with the pods it reports on; another pod need not.
        return Entity(
            named.service or workload_of(named.instance),
            named.namespace or sender.namespace,
            named.instance,
            named.node or ("" if sender.instance else sender.node),
        )
    anonymous = sender.service == UNKNOWN_SERVICE
    collects = anonymous or is_exporter(sender.service)
    if not collects and (instrumented or named.instance):
        named = Entity(first(point, _SERVICE_LABELS), "", "", "")
    namespace, node = named.namespace or sender.namespace, named.node or sender.node
    if named.service and named.service != sender.service:
        return Entity(named.service, namespace, "", named.node)
    if collects and (named.node or named.namespace or (anonymous and (node or namespace))):
        return Entity("", namespace, "", node)
    return Entity(sender.service, namespace, sender.instance, node)


def kind_named(name: str) -> int:
    return SPAN_KINDS.get(name.upper().removeprefix("SPAN_KIND_"), 0)


def exception_line(attributes: Attributes) -> str:
    parts = (attributes.get("exception.type"), attributes.get("exception.message"))
    return ": ".join(part for part in parts if part)


def error_tag(tags: Attributes) -> tuple[bool, str]:
    """Whether Jaeger's or Zipkin's `error` tag says that a span failed, and why. Empty is yes."""
    value = tags.get("error", "false")
    if value.lower() in ("false", "0"):
        return False, ""
    return True, "" if value.lower() in ("true", "1") else value


def span_of(
    entity: Entity,
    trace: str,
    span_id: int,
    parent_id: int,
    start_ns: int,
    end_ns: int,
    operation: str,
    kind: int,
    attributes: Attributes,
    failed: bool,
    reason: str,
    exception: str,
) -> Span:
    """`failed` and `reason` are what the format's own status says. Raises Malformed."""
    if not (trace and span_id and start_ns):
        lacking = "trace id" if not trace else "span id" if not span_id else "start time"
        raise Malformed(f"it has no {lacking}")
    message = peer = ""
    if attributes and not failed:
        failed = (
            first(attributes, _HTTP_STATUS) in _SERVER_ERRORS
            or attributes.get("otel.status_code") == "ERROR"
        )
    if failed:
        said = reason or attributes.get("otel.status_description") or exception
        message = (said or _failure_code(attributes))[:MAX_MESSAGE]
    if kind in CALLING_KINDS:
        peer = named_peer(attributes) or _authority(attributes)
    service, namespace, instance, node = entity
    if not 0 < start_ns <= end_ns <= LATEST:
        end_ns = checked_time(max(checked_time(start_ns), end_ns))
    fields = (
        trace,
        span_id,
        parent_id if parent_id != span_id else 0,
        start_ns,
        end_ns,
        service,
        operation[:MAX_NAME],
        kind,
        _ERROR if failed else _OK,
        message,
        peer,
        namespace,
        instance,
        node,
    )
    return tuple.__new__(Span, fields)  # skips the Python wrapper that Span(...) is


def _failure_code(attributes: Attributes) -> str:
    if (http := first(attributes, _HTTP_STATUS)).startswith(("4", "5")):
        return f"HTTP {http}"
    if (grpc := attributes.get("rpc.grpc.status_code", "0")) != "0":
        return f"gRPC {grpc}"
    return attributes.get("error.type", "")


def _authority(attributes: Attributes) -> str:
    authority = _AUTHORITY.match(next(filter(None, map(attributes.get, _URL)), ""))
    return authority[1][:MAX_NAME] if authority else ""


def named_peer(attributes: Attributes) -> str:
    """Whom a span called, if it says so anywhere but in a URL."""
    if service := first(attributes, _PEER_SERVICE):
        return service
    host = first(attributes, _HOST)
    if system := first(attributes, _SYSTEM):
        name = first(attributes, _SYSTEM_NAME)
        # Redis numbers its databases, and "0" tells no two servers apart.
        which = host if not name or (name.isdigit() and host) else name
        return f"{system}/{which}" if which else system
    port = first(attributes, _PORT)
    if not (host and port) or host.count(":") == 1:
        return host
    return f"[{host}]:{port}" if ":" in host and host[0] != "[" else f"{host}:{port}"
