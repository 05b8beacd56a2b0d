"""Takes the look of `analyze --cluster`, and tells what it saw and what it could not."""

from argparse import Namespace
from collections import defaultdict

from pydantic import ValidationError

from rootward.adapters.kubernetes import Refused
from rootward.cli.text import notice, one_line
from rootward.collector.look import Look, take_look
from rootward.errors import BadInput
from rootward.events.objects import LogTail, Pod
from rootward.settings.cluster import KubernetesSettings
from rootward.texts import counted

_REFUSALS = {403: "not allowed", 404: "the cluster has no such kind"}


def look_at(settings: KubernetesSettings, options: Namespace) -> Look:
    given = {"namespaces": options.namespace, "context": options.context}
    try:
        settings = KubernetesSettings(
            **settings.model_dump() | {k: v for k, v in given.items() if v}
        )
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise BadInput(f"--namespace: {reason}") from None
    look = take_look(settings, options.paths)
    _report(look)
    return look


def _report(look: Look) -> None:
    if look.narrowed:
        notice(
            f"may not look at all namespaces, so looked at {look.namespaces[0]}; see --namespace"
        )
    by_reason = defaultdict(list)
    for scope, error in look.unread.items():
        reason = _REFUSALS.get(error.status) if isinstance(error, Refused) else None
        by_reason[reason or one_line(str(error))].append(str(scope))
    for reason, scopes in by_reason.items():
        notice(f"could not read {', '.join(scopes)}: {reason}")
    if look.unread_logs:
        first = one_line(str(look.unread_logs[0]))
        notice(f"could not read {counted(len(look.unread_logs), 'log')}: {first}")
    if look.logs_left_out:
        notice(f"left out {counted(look.logs_left_out, 'log')}; see kubernetes.max_followed_logs")
    with_pods = {one.ref.namespace for one in look.objects if isinstance(one, Pod)}
    for namespace in look.namespaces:
        if namespace not in with_pods:
            notice(f"found no pod in the namespace {namespace}")
    logs = sum(isinstance(one, LogTail) for one in look.objects)
    objects = counted(len(look.objects) - logs, "object")
    notice(f"read {objects} and {counted(logs, 'log')} from {look.server}")
