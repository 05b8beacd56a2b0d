"""AOI's Algorithm 1: scores how complex an incident is, and splits the work on it into tasks."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rootward.analysis.cluster.view import Cluster
from rootward.analysis.topology import CallGraph
from rootward.events import probes
from rootward.events.incidents import EntityKind
from rootward.events.memory import Task, TaskStatus
from rootward.events.probes import KubeRead, KubeVerb, ProbeOffer, Tool
from rootward.observer.agent.state import Job
from rootward.observer.state import Case
from rootward.settings.agent import AgentSettings
from rootward.times import SECOND

PROBE, EXECUTE, CONSULT = "probe", "execute", "consult"
_MANY = 5
_SUSPECTS = 2
_CALLEES = 3
_LATELY_NS = 300 * SECOND
_CHANGES_NS = 3600 * SECOND


class _Look(NamedTuple):
    name: str
    service: str
    tool: Tool
    gain: float
    cost: float
    after: tuple[str, ...] = ()


def confidence_in(case: Case) -> float:
    return case.incident.causes[0].confidence if case.incident.causes else 0.0


def complexity(case: Case) -> float:
    """From 0 to 1: doubt about the cause, how far the trouble reaches, and rival causes."""
    incident = case.incident
    reach = min(1.0, len(incident.affected) / _MANY)
    rivalry = incident.causes[1].confidence / confidence_in(case) if incident.causes[1:] else 0.0
    return 0.6 * (1 - confidence_in(case)) + 0.3 * reach + 0.1 * rivalry


def probe_jobs(
    case: Case,
    offer: ProbeOffer,
    graph: CallGraph,
    cluster: Cluster,
    now_ns: int,
    repaired_ns: int,
    settings: AgentSettings,
) -> list[Job]:
    """A simple incident gets only the most telling. Each round looks afresh.

    What came before `repaired_ns` belongs to a fault that is over.
    """
    looks = list(_looks(case, offer, graph, cluster, now_ns, repaired_ns))
    if complexity(case) <= settings.complexity_threshold:
        looks = looks[:1]

    def id(name: str) -> str:
        return f"{case.work.rounds + 1}-{name}"

    def priority(look: _Look) -> float:
        """Its own worth, and a share of that of the tasks that wait for it."""
        waiting = sum(other.gain for other in looks if look.name in other.after)
        return round((look.gain + waiting / 2) / (1 + look.cost), 3)

    return [
        Job(
            replace(
                new_task(case, id(look.name), PROBE, now_ns),
                priority=priority(look),
                cost=look.cost,
                after=list(map(id, look.after)),
            ),
            look.tool,
            look.gain,
            look.service,
        )
        for look in looks
    ]


def new_task(case: Case, id: str, kind: str, now_ns: int) -> Task:
    return Task(case.incident.stream, id, case.incident.id, 0, kind, TaskStatus.QUEUED, now_ns)


def _looks(
    case: Case, offer: ProbeOffer, graph: CallGraph, cluster: Cluster, now_ns: int, repaired_ns: int
) -> Iterator[_Look]:
    since_ns = max(
        now_ns - _LATELY_NS, case.onset_ns if case.signals or case.findings else repaired_ns
    )
    causes = [one.entity for one in case.incident.causes if one.entity.kind is EntityKind.SERVICE]
    named = [alert.service for alert in case.alerts.values() if alert.service]
    suspects = list(dict.fromkeys([*(one.name for one in causes), *named]))[:_SUSPECTS]
    first = suspects[0] if suspects else ""

    def logs(service: str, gain: float, *after: str) -> _Look:
        search = probes.SearchLogs(service=service, since_ns=since_ns, errors_only=True)
        return _Look(f"logs-{service or 'all'}", service, search, gain, 0.1, after)

    yield logs(first, 0.6)
    if not first or graph.has_calls(first):
        traces = probes.FindTraces(first, since_ns=since_ns)
        yield _Look(f"traces-{first or 'all'}", first, traces, 0.8, 0.3)
    for name in sorted(graph.callees(first) - {*suspects})[:_CALLEES]:
        yield logs(name, 0.3, f"logs-{first}")
    for place, name in enumerate(suspects):
        if place:
            yield logs(name, 0.4)
        if name in offer.targets:
            yield _Look(f"http-{name}", name, probes.HttpGet(name), 0.3, 0.1)
    if offer.kubernetes and first:
        yield from _in_the_cluster(first, cluster)
        changes = probes.ListChanges(first, since_ns=now_ns - _CHANGES_NS)
        yield _Look(f"changes-{first}", first, changes, 0.2, 0.05)


def _in_the_cluster(service: str, cluster: Cluster) -> Iterator[_Look]:
    for app in [one for one in cluster.apps if one.name == service][:1]:
        what = app.ref.kind, app.ref.namespace, app.ref.name
        yield _Look(f"describe-{service}", service, KubeRead(KubeVerb.DESCRIBE, *what), 0.3, 0.2)
        if any(status.restarts for pod in app.pods for status in pod.statuses):
            last_words = KubeRead(KubeVerb.LOGS, *what, previous=True)
            yield _Look(f"crash-{service}", service, last_words, 0.6, 0.2, (f"describe-{service}",))
