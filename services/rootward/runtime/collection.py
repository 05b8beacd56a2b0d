"""Runs the collector's sources, each on a thread of its own."""

from collections.abc import Callable, Sequence
from functools import partial

from rootward.adapters.bus import Bus
from rootward.adapters.publisher import Publisher
from rootward.errors import BadInput
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.process import Process
from rootward.settings.model import Settings


def require_a_source(settings: Settings) -> None:
    if not (settings.kubernetes.watch or settings.prometheus.url):
        raise BadInput(
            "the collector has nothing to collect; set kubernetes.watch or prometheus.url"
        )


def add_collector(
    process: Process, settings: Settings, bus: Bus, lifetime: Lifetime
) -> list[Callable[[], None]]:
    """Adds the sources that are set, and returns checks that raise while one is Unavailable.

    Raises BadInput if a source's settings cannot work.
    """

    def publish(events: Sequence[object]) -> None:
        lifetime.persist(partial(Publisher(bus).publish, events))

    checks = []
    if settings.kubernetes.watch:
        from rootward.collector.cluster import ClusterCollector

        cluster = ClusterCollector(settings.kubernetes, publish, lifetime.stopping)
        process.add_thread("kubernetes", cluster.run)
        checks.append(cluster.check)
    return checks
