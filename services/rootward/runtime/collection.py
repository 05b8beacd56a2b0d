"""Runs the collector's sources, each on a thread of its own."""

from collections.abc import Callable, Sequence
from functools import partial

from rootward.adapters.bus import Bus
from rootward.adapters.publisher import Publisher
from rootward.errors import BadInput
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.lookout import Lookout
from rootward.runtime.process import Process
from rootward.settings.model import Settings

_CLUSTER_EVERY_S = 30


def require_a_source(settings: Settings) -> None:
    if not (settings.kubernetes.watch or settings.prometheus.url or settings.kernel.enabled):
        raise BadInput(
            "the collector has nothing to collect;"
            " set kubernetes.watch or prometheus.url, or kernel.enabled"
        )


def add_collector(
    process: Process, settings: Settings, bus: Bus, lifetime: Lifetime
) -> list[Callable[[], None]]:
    """Adds the sources that are set, and returns checks that raise while one is Unavailable.

    Raises BadInput if a source's settings cannot work.
    """

    def publish(events: Sequence[object]) -> None:
        lifetime.persist(partial(Publisher(bus).publish, events))

    checks, pods, lookout = [], None, Lookout(bus, lifetime)
    if settings.kubernetes.watch:
        from rootward.collector.cluster import ClusterCollector

        noting = lookout.of_source("kubernetes", "kubernetes", _CLUSTER_EVERY_S, publish)
        cluster = ClusterCollector(settings.kubernetes, noting, lifetime.stopping)
        lookout.ask("kubernetes", cluster.check)
        process.add_thread("kubernetes", cluster.run)
        process.add_thread("pod-logs", cluster.follow_logs)
        process.add_thread("manifests", cluster.follow_manifests)
        checks.append(cluster.check)
        pods = cluster.pods
    elif settings.kernel.enabled:
        from rootward.collector.kernel_watch import PodWatch

        watch = PodWatch(settings.kubernetes, lifetime.stopping)
        process.add_thread("pods", watch.run)
        checks.append(watch.check)
        pods = watch.pods
    if settings.prometheus.url:
        from rootward.collector.prometheus import PrometheusCollector

        noting = lookout.of_source("prometheus", "metrics", settings.prometheus.interval_s, publish)
        poller = PrometheusCollector(
            settings.prometheus, settings.kubernetes.namespaces, pods, noting, lifetime.stopping
        )
        lookout.ask("prometheus", poller.check)
        process.add_thread("prometheus", poller.run)
        checks.append(poller.check)
    if settings.kernel.enabled and pods:
        from rootward.collector.kernel import KernelCollector

        noting = lookout.of_source("kernel", "metrics", 0, publish)
        kernel = KernelCollector(settings.kernel, pods, noting, lifetime.stopping)
        process.add_thread("kernel", kernel.run)
    if checks:
        process.add_thread("sources", lookout.run)
    return checks
