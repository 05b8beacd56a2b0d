"""One read-only look at a cluster, for `analyze --cluster`."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from pathlib import Path

from rootward.adapters.kubernetes import Api, Refused
from rootward.adapters.kubernetes_reads import Scope, list_all, path_of
from rootward.collector.declared import Manifests, declared_at
from rootward.collector.log_choice import Candidate, candidates
from rootward.collector.log_reader import HISTORY_LINES, Reader
from rootward.collector.log_records import Transcript
from rootward.collector.pods import watched_pods
from rootward.collector.scopes import kept, listed_name, scopes_in
from rootward.errors import BadInput, RootwardError, Unavailable
from rootward.events.cluster import ClusterUpdate, Listing
from rootward.events.objects import AnyObject, LogTail
from rootward.settings.cluster import KubernetesSettings

_AT_ONCE = 8
_LOG_SILENCE_S = 10
# The logs on a dead node each take their time to fail.
_ALL_LOGS_S = 20


@dataclass
class Look:
    """No `namespaces` means all. `narrowed` says that all were asked for, and refused."""

    server: str
    namespaces: Sequence[str]
    narrowed: bool = False
    time_ns: int = 0
    objects: list[AnyObject] = field(default_factory=list)
    declared: list[AnyObject] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    unread: dict[Scope, RootwardError] = field(default_factory=dict)
    unread_logs: list[RootwardError] = field(default_factory=list)
    logs_left_out: int = 0

    def update(self, stream: str) -> ClusterUpdate:
        return ClusterUpdate(
            stream, self.time_ns, self.objects, self.declared, [], self.listings, only_look=True
        )


def take_look(settings: KubernetesSettings, paths: Sequence[Path] = ()) -> Look:
    """The objects in `paths` count as declared.

    Raises Unavailable if the server cannot be reached, and BadInput if it shows nothing.
    """
    with closing(Api(settings.kubeconfig, settings.context)) as api:
        look = Look(api.server, settings.namespaces)
        if not _may_list_pods(api, next(iter(look.namespaces), "")) and not look.namespaces:
            look.namespaces, look.narrowed = [api.namespace], True
        watched = settings.model_copy(update={"namespaces": look.namespaces})
        look.declared = Manifests(watched, api.namespace).changed() or []
        for path in paths:
            look.declared += declared_at(path, look.namespaces, api.namespace)[0]
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            _list(api, look, pool)
            _read_logs(api, look, pool, settings)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C need not wait
    return look


def _may_list_pods(api: Api, namespace: str) -> bool:
    try:
        api.get(path_of("Pod", namespace), {"limit": 1})
    except Refused as refusal:
        return refusal.status != HTTPStatus.FORBIDDEN
    return True


def _list(api: Api, look: Look, pool: ThreadPoolExecutor) -> None:
    # Taken first, so that the time spent here makes no lease look expired.
    look.time_ns = time.time_ns()
    lists = {scope: pool.submit(list_all, api, scope, kept) for scope in scopes_in(look.namespaces)}
    for scope, pending in lists.items():
        names = None
        try:
            objects = list(filter(None, pending.result()[0]))
            look.objects += objects
            names = [listed_name(one.ref) for one in objects]
        except (Refused, Unavailable) as error:
            look.unread[scope] = error
        look.listings.append(Listing(scope.kind, scope.namespace, names))
    about_pods = [look.unread.get(scope) for scope in lists if scope.kind == "Pod"]
    # Without the pods, "no incident" would be a false comfort.
    if all(about_pods):
        if isinstance(about_pods[0], Unavailable):
            raise about_pods[0]
        raise BadInput(f"cannot list pods: {about_pods[0]}; try another --namespace or --context")


def _read_logs(
    api: Api, look: Look, pool: ThreadPoolExecutor, settings: KubernetesSettings
) -> None:
    wanted = candidates(watched_pods(look.objects, settings), look.time_ns, look.time_ns)
    read = partial(_tail_of, api, time.monotonic() + _ALL_LOGS_S)
    look.logs_left_out = len(wanted[settings.max_followed_logs :])
    for tail, error in pool.map(read, wanted[: settings.max_followed_logs]):
        look.objects += [tail] if tail.lines else []
        look.unread_logs += [error] if error else []


def _tail_of(api: Api, deadline: float, one: Candidate) -> tuple[LogTail, RootwardError | None]:
    transcript, failure = Transcript(one.status.name), None
    try:
        if time.monotonic() > deadline:
            raise Unavailable(f"the logs took more than {_ALL_LOGS_S} s")
        reader = Reader(api, one.watched.pod.ref, one.status.name, transcript.add)
        reader.read_previous(HISTORY_LINES, _LOG_SILENCE_S)
        reader.read_current(HISTORY_LINES, _LOG_SILENCE_S, follow=False)
    except (Refused, Unavailable) as error:
        failure = error
    transcript.flush()
    return transcript.tail(one.watched), failure
