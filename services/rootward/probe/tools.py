"""The tools that the settings allow. Each step is checked, and becomes work that has yet to run."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from rootward.adapters.databases import UserDatabase, database_at
from rootward.adapters.http_targets import Target
from rootward.adapters.prometheus import Prometheus
from rootward.errors import BadInput
from rootward.events.probes import (
    Command,
    FindTraces,
    HttpGet,
    KubeRead,
    ListChanges,
    ProbeOffer,
    PromQuery,
    SearchLogs,
    SqlQuery,
    Tool,
)
from rootward.events.telemetry import LIVE
from rootward.formats.text import quoted
from rootward.probe import command
from rootward.probe.reading import NotAllowed, Reading, cut
from rootward.probe.stored import Stored
from rootward.settings.model import Settings

if TYPE_CHECKING:
    from rootward.adapters.kubernetes_readonly import ReadOnlyApi

Work = Callable[[], Reading]
Named = TypeVar("Named")

_MAX_CELL = 500
_MAX_LINE = 4000


class Tools:
    """Raises BadInput for settings that cannot work. It connects to nothing yet."""

    def __init__(self, settings: Settings) -> None:
        probe = settings.probe
        self._settings = settings
        # A tool gives up a little sooner than its step does, since it can say more about why.
        self._timeout_s = 0.9 * probe.timeout_s
        self._api = _kubernetes(settings)
        self._databases = {
            name: database_at(name, url.get_secret_value()) for name, url in probe.databases.items()
        }
        self._targets = {name: Target(name, url) for name, url in probe.targets.items()}
        if settings.prometheus.url:
            Prometheus(settings.prometheus).close()

    def offer(self, now_ns: int) -> ProbeOffer:
        reaches = self._api is not None, bool(self._settings.prometheus.url)
        return ProbeOffer(LIVE, now_ns, *reaches, sorted(self._databases), sorted(self._targets))

    def prepare(self, step: Tool, stream: str, stored: Stored) -> Work:
        """Raises BadInput if the step is not allowed."""
        if isinstance(step, SearchLogs | FindTraces | ListChanges):
            return partial(stored.read, step)
        if stream != LIVE:
            raise NotAllowed("a replay is not about the live system, so it may read only the store")
        match step:
            case KubeRead():
                return self._kube(step)
            case Command():
                return self._kube(command.parse(step.text))
            case PromQuery():
                if not self._settings.prometheus.url:
                    raise NotAllowed("there is no Prometheus; set prometheus.url")
                return partial(self._promql, step.query)
            case SqlQuery():
                from rootward.probe.sql_checks import checked

                database = _named(self._databases, step.database, "probe.databases")
                return partial(self._sql, database, checked(step.sql, database.dialect))
            case HttpGet():
                target = _named(self._targets, step.target, "probe.targets")
                target.url_of(step.path)
                return partial(self._http, target, step.path)

    def close(self) -> None:
        if self._api:
            self._api.close()

    def _kube(self, step: KubeRead) -> Work:
        if self._api is None:
            raise NotAllowed("there is no Kubernetes; set probe.kubeconfig or kubernetes.watch")
        from rootward.probe.kube import KubeReader
        from rootward.probe.kube_checks import checked

        allowed = checked(step, self._settings.kubernetes.namespaces)
        return partial(KubeReader(self._api, self._settings).read, allowed)

    def _promql(self, query: str) -> Reading:
        with closing(Prometheus(self._settings.prometheus)) as server:  # a session is one thread's
            samples = server.query(query)
        lines = []
        for labels, value in samples[: self._settings.probe.max_rows]:
            pairs = ",".join(f'{key}="{text}"' for key, text in labels.items() if key != "__name__")
            lines.append(f"{labels.get('__name__', '')}{{{cut(pairs, _MAX_LINE)}}} {value:.10g}")
        more = [f"Shows {len(lines)} of {len(samples)} series."] * (len(samples) > len(lines))
        return Reading([] if lines else ["No series."], lines, more)

    def _sql(self, database: UserDatabase, sql: str) -> Reading:
        most = self._settings.probe.max_rows
        columns, rows = database.query(sql, most + 1, self._timeout_s)
        lines = [cut(", ".join(map(_cell, columns, row)), _MAX_LINE) for row in rows[:most]]
        more = [f"Shows the first {most} rows."] * (len(rows) > most)
        return Reading([] if lines else ["No rows."], lines, more)

    def _http(self, target: Target, path: str) -> Reading:
        status, reason, body, is_whole = target.get(path, self._timeout_s)
        more = [] if is_whole else ["Read only the start of the answer."]
        lines = (body if is_whole else cut(body, len(body) - 1)).splitlines()
        return Reading([f"HTTP {status} {reason}"], lines, more, status)


def title_of(step: Tool) -> str:
    match step:
        case SearchLogs():
            sort = "errors" if step.errors_only else "logs"
            words = [
                sort,
                step.service and f"of {step.service}",
                step.query and f"with {step.query}",
            ]
        case FindTraces(trace_id=""):
            words = ["traces", step.service and f"through {step.service}"]
        case FindTraces():
            words = ["trace", step.trace_id]
        case ListChanges():
            where = step.namespace and f"in {step.namespace}"
            words = ["changes", step.service and f"to {step.service}", where]
        case KubeRead():
            flags = {"-n": step.namespace, "-l": step.selector, "-c": step.container}
            words = [step.verb, step.kind, step.name, *(f"{k} {v}" for k, v in flags.items() if v)]
            words.append("--previous" * step.previous)
        case PromQuery():
            words = ["PromQL", step.query]
        case SqlQuery():
            words = [f"{step.database}:", step.sql]
        case HttpGet():
            words = ["GET", step.target, step.path]
        case Command():
            words = [step.text]
    return " ".join(filter(None, words))


def _kubernetes(settings: Settings) -> "ReadOnlyApi | None":
    if not (settings.probe.kubeconfig or settings.kubernetes.watch):
        return None
    from rootward.adapters.kubernetes_readonly import ReadOnlyApi

    if settings.probe.kubeconfig:
        return ReadOnlyApi(settings.probe.kubeconfig)
    return ReadOnlyApi(settings.kubernetes.kubeconfig, settings.kubernetes.context)


def _named(known: Mapping[str, Named], name: str, setting: str) -> Named:
    if name not in known:
        raise BadInput(
            f"{quoted(name)} is not in {setting}, which has {', '.join(known) or 'none'}"
        )
    return known[name]


def _cell(column: str, value: object) -> str:
    """With its column's name, by which redaction knows a password."""
    if isinstance(value, bytes | memoryview):
        return f"{column}=({len(value)} bytes)"
    text = "NULL" if value is None else cut(" ".join(str(value).split()), _MAX_CELL)
    return f"{column}={text!r}" if " " in text else f"{column}={text}"
