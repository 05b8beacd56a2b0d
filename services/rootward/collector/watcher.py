"""Keeps one scope of the mirror current: lists it, watches it, and starts over on any trouble."""

import logging
import random
import threading
import time
from collections.abc import Iterable
from http import HTTPStatus

from prometheus_client import Counter, Gauge

from rootward.adapters.kubernetes import Api, Json, Refused
from rootward.adapters.kubernetes_reads import Scope, list_all, watch
from rootward.collector.mirror import Mirror
from rootward.collector.scopes import kept
from rootward.errors import RootwardError
from rootward.formats.cluster import values as v

log = logging.getLogger(__name__)

UNREADABLE = Gauge(
    "rootward_kubernetes_unreadable",
    "1 for a kind that may not be read, or that the cluster does not have.",
    ["kind", "namespace"],
)
_LISTS = Counter("rootward_kubernetes_lists", "Times that a kind was listed in full.", ["kind"])

# Short, because a watch that has hung is found out only when it fails to end.
WATCH_S = (20, 30)
_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 5.0
_LONGEST_REFUSED_PAUSE_S = 60.0
# A server that has just started refuses everyone until it has loaded the roles.
_DOUBTED_REFUSALS = 3
_SHORTEST_WATCH_S = 1.0


class Watcher:
    def __init__(self, api: Api, scope: Scope, mirror: Mirror, stopping: threading.Event) -> None:
        self._api, self._scope, self._mirror, self._stopping = api, scope, mirror, stopping
        self._pause_s = _FIRST_PAUSE_S
        self._doubts = 0
        self._is_unreadable = False

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except Refused as refusal:
                self._refused(refusal)
            except RootwardError as error:
                self._lost(str(error))
            except Exception as error:  # one odd object must not end the process
                log.exception("cannot watch %s", self._scope)
                self._lost(f"cannot watch {self._scope}: {error!r}")
            longest_s = _LONGEST_REFUSED_PAUSE_S if self._is_unreadable else _LONGEST_PAUSE_S
            self._stopping.wait(self._pause_s * random.uniform(0.5, 1))
            self._pause_s = min(2 * self._pause_s, longest_s)

    def _follow(self) -> None:
        """Only a watch that ended well is resumed: a server may accept one, and then expire it."""
        listed, version = list_all(self._api, self._scope, kept)
        _LISTS.labels(self._scope.kind).inc()
        is_first = True
        while not self._stopping.is_set():
            began = time.monotonic()
            with watch(self._api, self._scope, version, random.randint(*WATCH_S)) as events:
                if is_first:  # not sooner, since listing may be allowed and watching not
                    self._mirror.replace(self._scope, filter(None, listed))
                    self._readable()
                    is_first, listed = False, []
                for change, document in events:
                    self._apply(change, document)
                    version = v.text(document, "metadata.resourceVersion", version)
            self._stopping.wait(began + _SHORTEST_WATCH_S - time.monotonic())
            self._pause_s = _FIRST_PAUSE_S

    def _apply(self, change: str, document: Json) -> None:
        if change != "BOOKMARK" and (one := kept(document)):
            if change == "DELETED":
                self._mirror.delete(self._scope, one.ref)
            else:
                self._mirror.put(self._scope, one)

    def _readable(self) -> None:
        if self._is_unreadable:
            log.warning("%s can be read now", self._scope)
            UNREADABLE.labels(self._scope.kind, self._scope.namespace).set(0)
            self._pause_s = _FIRST_PAUSE_S
        self._is_unreadable, self._doubts = False, _DOUBTED_REFUSALS

    def _refused(self, refusal: Refused) -> None:
        if refusal.status == HTTPStatus.GONE:
            self._lost(f"listing {self._scope} again")
        elif self._doubts:
            self._doubts -= 1
            self._lost(f"cannot read {self._scope}: {refusal}")
        elif not self._is_unreadable:
            log.warning("going on without %s: %s", self._scope, refusal)
            UNREADABLE.labels(self._scope.kind, self._scope.namespace).set(1)
            self._is_unreadable = True
            self._mirror.replace(self._scope, None)

    def _lost(self, problem: str) -> None:
        if not self._is_unreadable:  # of which nothing is held that could go stale
            self._mirror.lose(self._scope, problem)


def start_watchers(
    api: Api, scopes: Iterable[Scope], mirror: Mirror, stopping: threading.Event
) -> None:
    """They are never waited for: one may be connecting to a server that does not answer."""
    for scope in scopes:
        watcher = Watcher(api, scope, mirror, stopping)
        threading.Thread(target=watcher.run, name=f"watch {scope}", daemon=True).start()
