"""The watched pods, each with the name under which the rules know it."""

from collections.abc import Collection
from dataclasses import dataclass

from rootward.analysis.cluster.naming import declared_service
from rootward.analysis.cluster.picture import Picture
from rootward.analysis.cluster.view import Cluster
from rootward.events.objects import AnyObject, Container, Pod
from rootward.formats.cluster.objects import WORKLOADS
from rootward.settings.cluster import KubernetesSettings

KINDS_NEEDED = frozenset((*WORKLOADS, "Pod", "ConfigMap"))


@dataclass(frozen=True)
class WatchedPod:
    """`exporting` names its containers that send their logs over OTLP themselves."""

    pod: Pod
    service: str
    exporting: frozenset[str] = frozenset()


def watched_pods(objects: Collection[AnyObject], settings: KubernetesSettings) -> list[WatchedPod]:
    cluster = Cluster(Picture(0, objects), settings)
    return [
        WatchedPod(
            pod,
            _service(cluster, pod),
            frozenset(one.name for one in pod.spec.containers if _exports(cluster, pod, one)),
        )
        for pod in cluster.all(Pod)
    ]


def _service(cluster: Cluster, pod: Pod) -> str:
    app = cluster.app_of(pod)
    return app.name if app else declared_service(pod.spec) or cluster.top_owner(pod).name


def _exports(cluster: Cluster, pod: Pod, container: Container) -> bool:
    exporters = cluster.environment(container, pod.ref.namespace).get("OTEL_LOGS_EXPORTER", "")
    return "otlp" in exporters.lower().replace(",", " ").split()
