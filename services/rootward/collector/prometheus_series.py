"""What a series from Prometheus is about."""

from collections.abc import Collection, Iterable, Mapping

from rootward.collector.pods import WatchedPod
from rootward.formats.conventions import Entity, entity_in_labels, first, is_exporter
from rootward.formats.names import workload_of

_SYNONYMS = {
    "destination_workload": "deployment",
    "destination_workload_namespace": "exported_namespace",
    "kubernetes_pod_name": "pod_name",
}
_ENDED = ("Succeeded", "Failed")


class Placer:
    """`pods` is None if Kubernetes is not watched, and the labels are all there is to go by."""

    def __init__(self, pods: Iterable[WatchedPod] | None, namespaces: Collection[str]) -> None:
        self._is_watched, self._namespaces = pods is not None, namespaces
        live = [one for one in pods or () if not one.pod.deleting and one.pod.phase not in _ENDED]
        self._by_name = {(one.pod.ref.namespace, one.pod.ref.name): one for one in live}
        self._by_address = {
            one.pod.ip: one for one in live if one.pod.ip and not one.pod.spec.host_network
        }

    def place(self, labels: Mapping[str, str], otherwise: str = "") -> Entity | None:
        """None for what is gone or not watched. `otherwise` is the service if nothing names one."""
        labels = {_SYNONYMS.get(key, key): text for key, text in labels.items()}
        named = entity_in_labels(labels)
        if self._namespaces and named.namespace and named.namespace not in self._namespaces:
            return None
        if named.instance and named.namespace and self._is_watched:
            watched = self._by_name.get((named.namespace, named.instance))
            return _entity_of(watched) if watched else None
        target, job = first(labels, ["instance"]), first(labels, ["job"])
        speaks_for_itself = not is_exporter(job)
        if speaks_for_itself and (watched := self._by_address.get(_host(target))):
            return _entity_of(watched)
        if named.instance:
            # Not the `service` label, which cadvisor's series of the same pod do not share.
            declared = first(labels, ["service_name", "deployment"])
            return named._replace(service=declared or workload_of(named.instance))
        # From OTLP, a job is namespace/name.
        service = named.service or (job.rpartition("/")[2] if speaks_for_itself else "")
        if service:
            return named._replace(service=service, instance=target if speaks_for_itself else "")
        if named.node:
            return named
        return named._replace(service=otherwise or job, instance=target)


def node_in(labels: Mapping[str, str]) -> Entity:
    return Entity("", "", "", entity_in_labels(labels).node or _host(first(labels, ["instance"])))


def label_text(labels: Mapping[str, str], entity: Entity) -> str:
    """Without what the entity says already."""
    return ",".join(
        f"{key}={text}"
        for key, text in sorted(labels.items())
        if key == "container" or not (key == "__name__" or text in entity)
    )


def _entity_of(watched: WatchedPod) -> Entity:
    pod = watched.pod
    return Entity(watched.service, pod.ref.namespace, pod.ref.name, pod.spec.node)


def _host(target: str) -> str:
    return (target.rpartition(":")[0] or target).strip("[]")
