"""The telling lines of each container's log, from logs that came in files."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from rootward.analysis.cluster.tails import Tail
from rootward.events.objects import AnyObject, LogTail, Pod, Ref, Workload
from rootward.events.telemetry import Level, Logs
from rootward.formats.cluster.pasted import is_tool_message
from rootward.formats.logs.origin import origin_of
from rootward.formats.logs.table import is_undated
from rootward.formats.names import workload_of

MAX_LOGS = 2000
# Records read of each log. How it started and how it ends say most.
_FIRST, _LAST, _LAST_ERRORS = 60, 200, 60
_MAX_CHARACTERS = 2**13


class _Source(NamedTuple):
    file: str
    namespace: str
    service: str
    instance: str


class _Record(NamedTuple):
    line: int
    time_ns: int
    level: int
    body: str


class _Excerpt:
    def __init__(self) -> None:
        self._first: list[_Record] = []
        self._last: deque[_Record] = deque(maxlen=_LAST)
        self._errors: deque[_Record] = deque(maxlen=_LAST_ERRORS)

    def add(self, record: _Record) -> None:
        if len(record.body) > 2 * _MAX_CHARACTERS:
            ends = record.body[:_MAX_CHARACTERS], record.body[-_MAX_CHARACTERS:]
            record = record._replace(body="\n".join(ends))
        (self._first if len(self._first) < _FIRST else self._last).append(record)
        if record.level >= Level.ERROR:
            self._errors.append(record)

    def records(self) -> list[_Record]:
        return sorted({*self._first, *self._errors, *self._last})


def log_tails(logs: Iterable[Logs], objects: list[AnyObject]) -> Iterator[LogTail]:
    """`logs` are in time order, with undated lines still on their made-up day."""
    names = _Names(objects)
    tails: defaultdict[tuple[str, str, str, str], Tail] = defaultdict(Tail)
    excerpts = _excerpts(logs)
    for source in sorted(
        excerpts, key=lambda one: ("previous" not in PurePath(one.file).name, one)
    ):
        tail = tails[names.whose(source)]
        for _, time_ns, level, body in excerpts[source].records():
            if not is_tool_message(body):
                # The level stood in the header, and may be all that marks the line as trouble.
                text = f"{Level(level).name} {body}" if level >= Level.ERROR else body
                tail.add(text, 0 if is_undated(time_ns) else time_ns)
    for (namespace, service, pod, container), tail in tails.items():
        if lines := tail.lines():
            ref = Ref("LogTail", namespace, f"{pod or service}/{container}".removesuffix("/"))
            yield LogTail(ref=ref, service=service, pod=pod, container=container, lines=lines)


def _excerpts(logs: Iterable[Logs]) -> dict[_Source, _Excerpt]:
    excerpts: dict[tuple[str, ...], _Excerpt] = {}
    for table in logs:
        whose = (table.file, table.namespace, table.service, table.instance)
        sources = zip(*map(table.texts, whose), strict=True)
        numbers = (column.tolist() for column in (table.line, table.time_ns, table.level))
        records = map(_Record, *numbers, table.texts(table.body))
        for source, record in zip(sources, records, strict=True):
            if source not in excerpts and len(excerpts) < MAX_LOGS:
                excerpts[source] = _Excerpt()
            if excerpt := excerpts.get(source):
                excerpt.add(record)
    return {_Source(*source): excerpt for source, excerpt in excerpts.items()}


class _Names:
    """Matches what a log and its file are called with what the cluster has."""

    def __init__(self, objects: list[AnyObject]) -> None:
        self._pods: defaultdict[str, list[Pod]] = defaultdict(list)
        self._workloads, self._containers = set[str](), set[str]()
        for one in objects:
            if isinstance(one, Pod):
                self._pods[one.ref.name].append(one)
                self._workloads.add(workload_of(one.ref.name))
                self._containers |= {container.name for container in one.spec.containers}
            elif isinstance(one, Workload):
                self._workloads.add(one.ref.name)
                self._containers |= {container.name for container in one.template.containers}

    def whose(self, source: _Source) -> tuple[str, str, str, str]:
        """The namespace, service, pod and container, as far as they are known."""
        origin = origin_of(source.file)
        stem = origin.pod or origin.service
        named, _, container = stem.rpartition(".")  # as in cart.istio-proxy.log
        if not named or container not in self._containers:
            named, container = stem, ""
        for name in (source.instance, named):
            pods = [
                p for p in self._pods.get(name, ()) if source.namespace in ("", p.ref.namespace)
            ]
            if pods:
                namespace = pods[0].ref.namespace if len(pods) == 1 else ""
                return namespace, workload_of(name), name, container
        services = (source.service, named, workload_of(named))
        service = next((one for one in services if one in self._workloads), None)
        return source.namespace, service or (named if container else source.service), "", container
