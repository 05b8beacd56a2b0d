"""The last lines of some pods' containers, straight from the kubelet."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC

from rootward.adapters.kubernetes import Refused
from rootward.adapters.kubernetes_readonly import ReadOnlyApi
from rootward.adapters.kubernetes_reads import container_log
from rootward.analysis.cluster.picture import Picture
from rootward.analysis.cluster.view import Cluster
from rootward.errors import BadInput, Unavailable
from rootward.events.objects import AnyObject, Pod
from rootward.events.probes import KubeRead
from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.lines import cleaned
from rootward.formats.logs.record import Record
from rootward.formats.logs.splitter import Splitter
from rootward.formats.logs.stack_traces import Joint
from rootward.probe.quotes import entry_of
from rootward.probe.reading import Reading
from rootward.settings.model import Settings

_MAX_CONTAINERS = 6
_MAX_LINES = 1000  # of each
_LONGEST_LINE_BYTES = 2**13


def read_logs(
    api: ReadOnlyApi,
    step: KubeRead,
    objects: Sequence[AnyObject],
    gaps: Sequence[str],
    settings: Settings,
) -> Reading:
    """Of the pods among `objects`. Raises BadInput if not one of their logs can be read."""
    cluster = Cluster(Picture(0, objects), settings.kubernetes)
    wanted = _containers(cluster.all(Pod), step.container)
    if not wanted:
        which = f"container {step.container}" if step.container else "pod"
        return Reading([f"There is no {which}, and so no log."], gaps=list(gaps))
    gaps, logs, unread = list(gaps), [], []
    if len(wanted) > _MAX_CONTAINERS:
        gaps.append(f"Read {_MAX_CONTAINERS} of {len(wanted)} containers.")
    wanted = wanted[:_MAX_CONTAINERS]
    most = max(1, min(_MAX_LINES, settings.probe.max_log_lines // len(wanted)))
    for pod, container in wanted:
        try:
            with container_log(
                api,
                pod.ref.namespace,
                pod.ref.name,
                container,
                last_lines=most,
                silence_s=settings.probe.timeout_s,
                previous=step.previous,
            ) as stream:
                lines = [line for some in stream.lines(_LONGEST_LINE_BYTES) for line in some]
        except (Refused, Unavailable) as error:
            unread.append(str(error))
            continue
        app = cluster.app_of(pod)
        service = app.name if app else cluster.top_owner(pod).name
        records = list(_records(lines))
        logs += [entry_of(one.time_ns or 0, service, one.level, one.body) for one in records]
        if lines and not records and not lines[0][:1].isdigit():  # the kubelet's own excuse
            unread.append(lines[0].decode(errors="replace"))
        elif len(lines) >= most:
            gaps.append(f"Read only the last {most} lines of a container.")
    if len(unread) == len(wanted):
        raise BadInput(unread[0])
    logs.sort(key=lambda entry: entry.time_ns)
    summary = [] if logs else ["The log is empty."]
    return Reading(summary, gaps=list(dict.fromkeys([*gaps, *unread[:1]])), logs=logs)


def _containers(pods: Sequence[Pod], name: str) -> list[tuple[Pod, str]]:
    """The most troubled first. An init container that has done its work only if it is named."""
    found = []
    for pod in pods:
        statuses = {status.name: status for status in pod.statuses}
        for one in pod.spec.containers:
            status = statuses.get(one.name)
            is_ready, restarts = (status.ready, status.restarts) if status else (False, 0)
            if one.name == name if name else not (one.is_init and is_ready):
                found.append(((is_ready, -restarts), pod, one.name))
    return [(pod, container) for _, pod, container in sorted(found, key=lambda one: one[0])]


def _records(lines: Sequence[bytes]) -> Iterator[Record]:
    """Each line begins with the kubelet's time. A stack trace is joined to what it follows."""
    calendar, held = Calendar(UTC, time.time_ns()), None
    parts = (line.decode(errors="replace").partition(" ") for line in lines)
    dated = [(calendar.time_of(stamp), text) for stamp, _, text in parts if stamp[:1].isdigit()]
    texts = [cleaned(text).strip("\r") for _, text in dated]
    split = Splitter(calendar).records(texts, [0] * len(texts))
    for (time_ns, _), record in zip(dated, split, strict=True):
        if record.header or not (held and held.takes(record)):
            yield from [held.record()] if held else []
            held = Joint(record._replace(time_ns=time_ns)) if record.body.strip() else None
    yield from [held.record()] if held else []
