"""Publishes what the kernel counts for the watched pods on this machine."""

import logging
import threading
import time
from collections.abc import Callable, Collection

from prometheus_client import Gauge

from rootward.adapters.bpftrace import Event, Tracer, find
from rootward.collector.kernel_pods import local_pods
from rootward.collector.pods import WatchedPod
from rootward.errors import Unavailable
from rootward.events.handler import Publish
from rootward.events.telemetry import LIVE, Batch, Metric, MetricKind, Metrics
from rootward.settings.cluster import KernelSettings

log = logging.getLogger(__name__)

_TRACED = Gauge("rootward_kernel_traced_pods", "Pods for which the kernel is counting.")

NAMES = {
    Event.RETRANSMIT: "kernel.tcp.retransmits",
    Event.RESET: "kernel.tcp.resets",
    Event.OOM_KILL: "kernel.oom.kills",
}
# In intervals. Compiling the program costs CPU, so new pods are taken up together.
_BETWEEN_STARTS = 3
_AFTER_A_FAILURE = 60
_NO_POD_IS_ODD_AFTER = 12


class KernelCollector:
    def __init__(
        self,
        settings: KernelSettings,
        pods: Callable[[], list[WatchedPod]],
        publish: Publish,
        stopping: threading.Event,
    ) -> None:
        self._settings, self._pods = settings, pods
        self._publish, self._stopping = publish, stopping
        self._tracer: Tracer | None = None
        self._traced: dict[int, WatchedPod] = {}
        self._turns = self._next_start = 0
        self._problem: str | None = None

    def run(self) -> None:
        """Until `stopping` is set. It outlasts any refusal, and tries again now and then."""
        try:
            while not self._stopping.wait(self._settings.interval_s):
                self._turns += 1
                try:
                    self._turn()
                except Unavailable as error:
                    self._stop()
                    self._next_start = self._turns + _AFTER_A_FAILURE
                    self._report(f"no kernel evidence: {error}")
                _TRACED.set(len(self._traced))
        finally:
            self._stop()

    def _turn(self) -> None:
        if self._tracer:
            self._tracer.check()
        elif self._turns < self._next_start:
            return
        executable, local = find(self._settings.bpftrace), local_pods(self._pods())
        # The kernel reuses an inode, and what it counted there may be another pod's.
        kept = {
            network
            for network, one in self._traced.items()
            if network in local and local[network].pod.uid == one.pod.uid
        }
        tracer, traced = self._tracer, kept
        has_new = kept != local.keys() and self._turns >= self._next_start
        if has_new or kept != self._traced.keys():
            self._replace(executable, local.keys())
            traced = set(local)
        self._traced = {network: local[network] for network in traced}
        counts = tracer.take().items() if tracer else ()
        self._send({key: count for key, count in counts if key[1] in kept})
        if not local and self._turns == _NO_POD_IS_ODD_AFTER:
            log.warning(
                "no kernel evidence yet: no watched pod is seen on this machine; run the collector"
                " on their node as root, or privileged with hostPID"
            )

    def _replace(self, executable: str, networks: Collection[int]) -> None:
        """The two programs overlap for a moment: to count twice is better than to miss a kill."""
        old, self._tracer = self._tracer, None
        try:
            if networks:
                self._tracer = Tracer(executable, networks)
                self._tracer.wait_until_attached(self._stopping)
        finally:
            if old:
                old.stop()
        self._next_start = self._turns + _BETWEEN_STARTS
        self._report(None)

    def _send(self, counts: dict[tuple[Event, int], int]) -> None:
        now_ns = time.time_ns()
        points = [
            Metric(
                now_ns,
                one.service,
                name,
                counts.get((event, network), 0),
                MetricKind.DELTA,
                namespace=one.pod.ref.namespace,
                instance=one.pod.ref.name,
                node=one.pod.spec.node,
            )
            for network, one in self._traced.items()
            for event, name in NAMES.items()
        ]
        if points:
            self._publish([Batch.of(LIVE, Metrics.of(points), now_ns)])

    def _stop(self) -> None:
        if self._tracer:
            self._tracer.stop()
        self._tracer, self._traced = None, {}

    def _report(self, problem: str | None) -> None:
        if problem and not self._problem:
            log.warning("%s", problem)
        elif self._problem and not problem:
            log.warning("kernel evidence is collected again")
        self._problem = problem
