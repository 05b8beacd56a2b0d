"""Watches a cluster, and tells the observer what has changed in it."""

import logging
import threading
import time
from contextlib import closing
from dataclasses import replace

from prometheus_client import Gauge

from rootward.adapters.kubernetes import Api
from rootward.collector.declared import Manifests
from rootward.collector.logs import PodLogs
from rootward.collector.mirror import Mirror
from rootward.collector.pods import WatchedPod
from rootward.collector.scopes import scopes_in
from rootward.collector.watcher import start_watchers
from rootward.errors import TooLarge, Unavailable
from rootward.events.cluster import ClusterUpdate
from rootward.events.handler import Publish
from rootward.settings.cluster import KubernetesSettings

log = logging.getLogger(__name__)

_CONNECTED = Gauge("rootward_kubernetes_connected", "1 while the picture is whole and current.")

_TICK_S = 0.9
_HEARTBEAT_S = 1.5  # so every second tick
# An expired watch is mended sooner, and is not worth a line in the log.
_REPORTED_AFTER_S = 3

# Blocks until they are durable, however long the bus is away.


class ClusterCollector:
    """Making one raises BadInput if the settings cannot work, and contacts nothing."""

    def __init__(
        self, settings: KubernetesSettings, publish: Publish, stopping: threading.Event
    ) -> None:
        self._publish, self._stopping = publish, stopping
        self._api = Api(settings.kubeconfig, settings.context)
        self._scopes = scopes_in(settings.namespaces)
        self._mirror = Mirror(self._scopes, settings)
        self._logs = PodLogs(self._api, self._mirror, settings, publish)
        self._manifests = Manifests(settings, self._api.namespace)
        # Declaring nothing withdraws what an earlier run declared.
        self._mirror.declare(self._manifests.changed() or [])
        self._reported = False
        self._settled_at = time.monotonic()

    def pods(self) -> list[WatchedPod]:
        """As last heard. Any thread may ask."""
        return self._mirror.pods()

    def check(self) -> None:
        if problem := self._mirror.problem():
            raise Unavailable(problem)

    def follow_logs(self) -> None:
        self._logs.run(self._stopping)

    def follow_manifests(self) -> None:
        self._manifests.run(self._mirror.declare, self._stopping)

    def run(self) -> None:
        """Until `stopping` is set, as are the two above. Each needs a thread of its own."""
        start_watchers(self._api, self._scopes, self._mirror, self._stopping)
        sent_at = 0.0
        with closing(self._api):
            while not self._stopping.wait(_TICK_S):
                self._report()
                update = self._mirror.take_update(time.time_ns())
                has_news = update.objects or update.deleted or update.listings
                if has_news or time.monotonic() - sent_at >= _HEARTBEAT_S:
                    sent_at = time.monotonic()
                    self._send(update)

    def _send(self, update: ClusterUpdate) -> None:
        try:
            self._publish([update])
        except TooLarge:  # objects are spread over messages, but their names are not
            log.error("too many objects to list at once; set kubernetes.namespaces")
            self._publish([replace(update, listings=[])])

    def _report(self) -> None:
        problem, now = self._mirror.problem(), time.monotonic()
        _CONNECTED.set(problem is None)
        if problem is None:
            if self._reported:
                log.warning("watching Kubernetes at %s", self._api.server)
            self._reported, self._settled_at = False, now
        elif not self._reported and now - self._settled_at >= _REPORTED_AFTER_S:
            log.warning("%s (trying again)", problem)
            self._reported = True
