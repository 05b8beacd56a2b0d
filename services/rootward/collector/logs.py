"""Follows the logs of the watched pods: as telemetry, and as a tail of each for the rules."""

import logging
import threading
import time
from itertools import count

from prometheus_client import Gauge

from rootward.adapters.kubernetes import Api
from rootward.collector.log_choice import Candidate, candidates
from rootward.collector.log_follower import Follower
from rootward.collector.log_records import as_row, tail_ref
from rootward.collector.mirror import TAILS, Mirror
from rootward.collector.watcher import UNREADABLE
from rootward.events.handler import Publish
from rootward.events.telemetry import LIVE, Batch, Log, Logs
from rootward.settings.cluster import KubernetesSettings

log = logging.getLogger(__name__)

_FOLLOWED = Gauge("rootward_kubernetes_logs", "Containers with a log to read.", ["state"])

_TICK_S = 1.0
_TAILS_EVERY = 2  # ticks


class PodLogs:
    def __init__(
        self,
        api: Api,
        mirror: Mirror,
        settings: KubernetesSettings,
        publish: Publish,
    ) -> None:
        self._api, self._mirror, self._settings, self._publish = api, mirror, settings, publish
        self._since_ns = time.time_ns()
        self._followers: dict[tuple[str, str], Follower] = {}
        self._forbidden: set[str] = set()

    def run(self, stopping: threading.Event) -> None:
        """Closing the Api ends the threads that this starts."""
        for tick in count():
            if stopping.wait(_TICK_S):
                return
            rows = [row for follower in self._followers.values() for row in self._rows(follower)]
            if tick % _TAILS_EVERY == 0:
                self._send_tails()
            wanted = candidates(self._mirror.pods(), self._since_ns, time.time_ns())
            rows += self._retire({one.key: one for one in wanted})
            self._follow(wanted)
            self._report_refusals()
            if rows:
                self._publish([Batch.of(LIVE, Logs.of(rows), time.time_ns(), tick)])

    def _rows(self, follower: Follower, *, is_last: bool = False) -> list[Log]:
        """What was logged before the collector began would look like a burst, or be a repeat."""
        records = follower.records() + (follower.transcript.flush() if is_last else [])
        if not (self._settings.log_telemetry and follower.candidate.is_telemetry):
            return []
        watched = follower.candidate.watched
        return [as_row(one, watched) for one in records if (one.time_ns or 0) >= self._since_ns]

    def _send_tails(self) -> None:
        for follower in self._followers.values():
            if follower.transcript.has_news:
                follower.transcript.has_news = False
                self._mirror.put(TAILS, follower.transcript.tail(follower.candidate.watched))

    def _retire(self, wanted: dict[tuple[str, str], Candidate]) -> list[Log]:
        """Brings the others up to date. Returns the last rows of those whose pod has gone."""
        rows = []
        for key, follower in list(self._followers.items()):
            if key in wanted:
                follower.candidate = wanted[key]
            else:
                follower.stop_reading()
                rows += self._rows(self._followers.pop(key), is_last=True)
                self._mirror.delete(TAILS, tail_ref(follower.candidate.watched.pod, key[1]))
        return rows

    def _follow(self, wanted: list[Candidate]) -> None:
        followers, most = self._followers, self._settings.max_followed_logs
        unread = [
            one for one in wanted if not (one.key in followers and followers[one.key].is_done)
        ]
        # Among equals, those that are being followed stay so.
        unread.sort(key=lambda one: (one.rank, one.key not in followers))
        for one in unread[most:]:
            if one.key in followers:
                followers[one.key].stop_reading()
        for one in unread[:most]:
            if one.key not in followers:
                rate = self._settings.max_log_lines_per_s
                followers[one.key] = Follower(self._api, one, rate, self._since_ns)
            followers[one.key].keep_reading()
        _FOLLOWED.labels("followed").set(len(unread[:most]))
        _FOLLOWED.labels("left_out").set(len(unread[most:]))

    def _report_refusals(self) -> None:
        refusals = {
            one.candidate.watched.pod.ref.namespace: one.refusal
            for one in self._followers.values()
            if one.refusal
        }
        for namespace in refusals.keys() ^ self._forbidden:
            UNREADABLE.labels("Pod/log", namespace).set(namespace in refusals)
            if namespace in refusals:
                log.warning("going on without logs in %s: %s", namespace, refusals[namespace])
        self._forbidden = set(refusals)
