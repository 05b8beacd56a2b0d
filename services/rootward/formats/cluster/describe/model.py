"""From a description to the typed model."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rootward.events.objects import AnyObject, KubeEvent, Ref, Scalar
from rootward.formats.cluster.describe.events import AgedEvent
from rootward.formats.cluster.objects import typed
from rootward.formats.cluster.values import Json

# Good enough for the rules, but not to be compared with a manifest: a probe's words are run
# together, mounts are sorted, and a claim shows what it was given and not what it asked for.
_INEXACT = re.compile(
    r"/exec/command/|/volumeMounts/\[#|^/spec/(?:resources|accessModes)/"
    r"|^/spec$|\]/(?:projected|downwardAPI|ephemeral)$"  # not empty, only not shown
)
_SORTED = re.compile(r"(.*/(?:tolerations|taints)/)\[#1\]")
_WORDS = re.compile(r"(.*/(?:command|args)/)\[#\d+\]|(.*/env/.*/value)")


def typed_description(document: Json) -> AnyObject | None:
    one = typed(document, partial=True)
    return replace(one, fields=_exact(one.fields)) if one and one.fields else one


def _exact(fields: dict[str, Scalar]) -> dict[str, Scalar]:
    doubtful = {match[1] for path in fields if "[#1]" in path and (match := _SORTED.match(path))}
    for path, value in fields.items():
        if isinstance(value, str) and "\n" in value and (match := _WORDS.fullmatch(path)):
            doubtful.add(match[1] or match[2])
    prefixes = tuple(doubtful)
    return {
        path: value
        for path, value in fields.items()
        if not (path.startswith(prefixes) or _INEXACT.search(path))
    }


def typed_events(about: Ref, events: list[AgedEvent], now_ns: int) -> Iterator[KubeEvent]:
    def time_ns(age_ns: int | None) -> int:
        return 0 if age_ns is None else max(now_ns - age_ns, 0)

    for number, event in enumerate(events, 1):
        name = f"{about.name}.{about.kind.lower()}.{number:03}"
        yield KubeEvent(
            ref=Ref("Event", about.namespace or "default", name),
            partial=True,
            about=about,
            warning=event.type == "Warning",
            reason=event.reason,
            message=event.message,
            count=event.times,
            first_ns=time_ns(event.first_age_ns),
            last_ns=time_ns(event.last_age_ns),
        )
