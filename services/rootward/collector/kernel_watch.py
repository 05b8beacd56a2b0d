"""The pods, for a collector that traces one node and leaves the cluster's state to another."""

import logging
import threading
from contextlib import closing

from rootward.adapters.kubernetes import Api
from rootward.collector.mirror import Mirror
from rootward.collector.pods import KINDS_NEEDED, WatchedPod
from rootward.collector.scopes import scopes_in
from rootward.collector.watcher import start_watchers
from rootward.errors import Unavailable
from rootward.settings.cluster import KubernetesSettings

log = logging.getLogger(__name__)

_LOOK_S = 10


class PodWatch:
    """Making one raises BadInput if the settings cannot work. It publishes nothing."""

    def __init__(self, settings: KubernetesSettings, stopping: threading.Event) -> None:
        self._api, self._stopping = Api(settings.kubeconfig, settings.context), stopping
        self._scopes = [one for one in scopes_in(settings.namespaces) if one.kind in KINDS_NEEDED]
        self._mirror = Mirror(self._scopes, settings)

    def pods(self) -> list[WatchedPod]:
        return self._mirror.pods()

    def check(self) -> None:
        if problem := self._mirror.problem():
            raise Unavailable(problem)

    def run(self) -> None:
        """Until `stopping` is set."""
        start_watchers(self._api, self._scopes, self._mirror, self._stopping)
        reported = None
        with closing(self._api):
            while not self._stopping.wait(_LOOK_S):
                if (problem := self._mirror.problem()) and not reported:
                    log.warning("%s (trying again)", problem)
                reported = problem
