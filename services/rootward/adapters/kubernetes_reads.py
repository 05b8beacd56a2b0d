"""Where each kind lives in the API, and how to list it, watch it and read a container's log."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from http import HTTPStatus
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from rootward.adapters.kubernetes import Api, Json, Refused, Stream, failure, parsed
from rootward.errors import Unavailable
from rootward.formats.cluster import values as v
from rootward.times import SECOND, iso

Item = TypeVar("Item")

PAGE_SIZE = 500
_LIST_ATTEMPTS = 3
# The server ends a watch when asked to, so one that stays silent for longer is dead.
_GRACE_S = 5
_LONGEST_EVENT_BYTES = 2**25

# Secrets are left out on purpose: nothing can ask for one by its kind.
RESOURCES = {
    kind: (group, plural)
    for group, kinds in {
        "/api/v1": {
            "Pod": "pods",
            "Service": "services",
            "Node": "nodes",
            "Event": "events",
            "ConfigMap": "configmaps",
            "ResourceQuota": "resourcequotas",
            "PersistentVolumeClaim": "persistentvolumeclaims",
            "PersistentVolume": "persistentvolumes",
            "ServiceAccount": "serviceaccounts",
        },
        "/apis/apps/v1": {
            "Deployment": "deployments",
            "StatefulSet": "statefulsets",
            "DaemonSet": "daemonsets",
            "ReplicaSet": "replicasets",
        },
        "/apis/batch/v1": {"Job": "jobs"},
        "/apis/discovery.k8s.io/v1": {"EndpointSlice": "endpointslices"},
        "/apis/storage.k8s.io/v1": {"StorageClass": "storageclasses"},
        "/apis/autoscaling/v2": {"HorizontalPodAutoscaler": "horizontalpodautoscalers"},
        "/apis/networking.k8s.io/v1": {"NetworkPolicy": "networkpolicies", "Ingress": "ingresses"},
        "/apis/rbac.authorization.k8s.io/v1": {
            "RoleBinding": "rolebindings",
            "ClusterRoleBinding": "clusterrolebindings",
        },
        "/apis/coordination.k8s.io/v1": {"Lease": "leases"},
    }.items()
    for kind, plural in kinds.items()
}


class Scope(NamedTuple):
    """A kind's objects in one namespace, or in all; with `selector`, those whose fields match."""

    kind: str
    namespace: str = ""
    selector: str = ""

    def __str__(self) -> str:
        return f"{self.kind} in {self.namespace}" if self.namespace else self.kind


def path_of(kind: str, namespace: str = "", name: str = "") -> str:
    group, plural = RESOURCES[kind]
    parts = (*(("namespaces", namespace) if namespace else ()), plural, *([name] if name else []))
    if {".", ".."} & set(parts):  # which no escaping keeps from being resolved
        raise Refused(HTTPStatus.BAD_REQUEST, "nothing in Kubernetes is named . or ..")
    return "/".join((group, *(quote(part, safe="") for part in parts)))


def list_all(api: Api, scope: Scope, read: Callable[[Json], Item]) -> tuple[list[Item], str]:
    """Every object as `read` makes it, and the version to watch from. Holds one raw page."""
    for attempt in range(_LIST_ATTEMPTS):
        try:
            # Paging took longer than the server remembers, and fewer pages take less.
            return _pages(api, scope, read, PAGE_SIZE * 4**attempt)
        except Refused as refusal:
            if refusal.status != HTTPStatus.GONE:
                raise
    raise Unavailable(f"the list of {scope} keeps expiring before its last page")


def _pages(
    api: Api, scope: Scope, read: Callable[[Json], Item], size: int
) -> tuple[list[Item], str]:
    found: list[Item] = []
    query: dict[str, str | int] = {"limit": size, **_selecting(scope)}
    while True:
        page = api.get(path_of(scope.kind, scope.namespace), query)
        if "items" not in page:  # taken for an empty list, it would delete everything
            raise Unavailable(f"{api.server} answers with something other than a list of {scope}")
        found += (read(item | {"kind": scope.kind}) for item in v.items(page, "items"))
        query["continue"] = v.text(page, "metadata.continue")
        if not query["continue"]:
            return found, v.text(page, "metadata.resourceVersion")


@contextmanager
def watch(api: Api, scope: Scope, version: str, for_s: int) -> Iterator[Iterator[tuple[str, Json]]]:
    """Each event's type and object. An ERROR event is raised, as its status would have been."""
    query: dict[str, str | int] = {
        "watch": "true",
        "allowWatchBookmarks": "true",
        "resourceVersion": version,
        "timeoutSeconds": for_s,
        **_selecting(scope),
    }
    with api.stream(path_of(scope.kind, scope.namespace), query, for_s + _GRACE_S) as stream:
        yield _events(stream, api.server)


def _events(stream: Stream, server: str) -> Iterator[tuple[str, Json]]:
    for lines in stream.lines(_LONGEST_EVENT_BYTES):
        for line in filter(bytes.strip, lines):
            event = parsed(line, server)
            if event.get("type") == "ERROR":
                code, message = v.number(event, "object.code"), v.text(event, "object.message")
                raise failure(code, message, server)
            yield v.text(event, "type"), event.get("object") or {}


def _selecting(scope: Scope) -> dict[str, str]:
    return {"fieldSelector": scope.selector} if scope.selector else {}


def container_log(
    api: Api,
    namespace: str,
    pod: str,
    container: str,
    *,
    last_lines: int,
    silence_s: float,
    since_ns: int = 0,
    previous: bool = False,
    follow: bool = False,
) -> AbstractContextManager[Stream]:
    """Each line begins with its time. `since_ns` is rounded down to a second."""
    query: dict[str, str | int] = {
        "container": container,
        "timestamps": "true",
        "tailLines": last_lines,
        "previous": str(previous).lower(),
        "follow": str(follow).lower(),
    }
    if since_ns:
        query["sinceTime"] = iso(since_ns - since_ns % SECOND)
    return api.stream(f"{path_of('Pod', namespace, pod)}/log", query, silence_s)
