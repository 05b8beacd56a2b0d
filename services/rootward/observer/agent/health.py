"""Keeps each service's recent and usual behaviour, and tells the executor how a scope is."""

from collections.abc import Collection
from statistics import median

from rootward.analysis.cluster.view import Cluster
from rootward.events.actions import Plan, RunAction, digest_of
from rootward.events.alerts import AlertKind, Severity
from rootward.events.objects import Workload
from rootward.events.repairs import Firing, Health, Served, ServiceHealth, WorkloadHealth
from rootward.events.windows import ServiceReport
from rootward.observer.agent.state import Level
from rootward.observer.state import StreamState
from rootward.settings.model import Settings
from rootward.settings.repair import Slo
from rootward.times import DAY, SECOND, nanoseconds

_WINDOWS = 20
_ENOUGH = 6  # windows
_MEMORY = 180  # windows
_SLOWER, _SLOWER_BY_S = 2.0, 0.1
_ONSET_SLACK_NS = 10 * SECOND


def learn_levels(
    state: StreamState, reports: Collection[ServiceReport], settings: Settings
) -> None:
    """A window is learned only as it leaves the recent ones, when a fault in it would be known."""
    levels = state.agency.levels
    unwell = {name for case in state.cases for name in (*case.involved, *case.incident.affected)}
    for report in (one for one in reports if one.requests):
        level = levels.setdefault(report.service, Level())
        end_ns = report.window_ns + nanoseconds(settings.windows.length_s)
        served = Served(report.window_ns, end_ns, report.requests, report.failures, report.p95_s)
        level.windows.append(served)
        if report.service in unwell:
            level.unwell_ns = end_ns
        if len(level.windows) > _WINDOWS and (old := level.windows.pop(0)).end_ns > level.unwell_ns:
            _learn(level, old, level.windows[0].start_ns - old.start_ns)
    oldest_ns = state.now_ns - DAY
    state.agency.levels = {
        n: one for n, one in levels.items() if one.windows[-1].end_ns > oldest_ns
    }


def _learn(level: Level, served: Served, elapsed_ns: int) -> None:
    level.learned += 1
    weight = 1 / min(level.learned, _MEMORY)
    level.error_rate += weight * (served.failures / served.requests - level.error_rate)
    level.p95_s += weight * (served.p95_s - level.p95_s)
    level.rate += weight * (served.requests * SECOND / max(elapsed_ns, 1) - level.rate)


def health_of(plan: Plan, state: StreamState, cluster: Cluster, settings: Settings) -> Health:
    scope, namesakes = set(plan.scope), state.topology.layout.namesakes
    namespaces = {step.object.namespace for step in plan.steps if not isinstance(step, RunAction)}

    def is_within(name: str, namespace: str) -> bool:
        return name in scope and (name not in namesakes or namespace in namespaces)

    alerts = (alert for case in state.cases for alert in case.told.values())
    return Health(
        state.stream,
        plan.id,
        state.agency.now_ns,
        state.frontier.through_ns,
        state.cluster.judged_ns,
        [_service(name, state.agency.levels, plan.since_ns, settings) for name in plan.scope],
        [
            _workload(app.workload)
            for app in cluster.apps
            if app.workload and is_within(app.name, app.ref.namespace)
        ],
        [
            Firing(
                one.fingerprint,
                one.name,
                one.started_ns or one.time_ns,
                one.severity is Severity.CRITICAL,
            )
            for one in alerts
            if one.firing and one.kind is AlertKind.FAULT and one.service in scope
        ],
        [key for key, one in state.cluster.harmful.items() if is_within(one.name, one.namespace)],
        state.frontier.gaps.of_all_ns,
    )


def _service(
    name: str, levels: dict[str, Level], since_ns: int, settings: Settings
) -> ServiceHealth:
    level = levels.get(name, Level())
    error_rate, p95_s, rate = level.error_rate, level.p95_s, level.rate
    before = [one for one in level.windows if one.end_ns <= since_ns - _ONSET_SLACK_NS]
    if level.learned < _ENOUGH and before:
        error_rate = median(one.failures / one.requests for one in before)
        p95_s = median(one.p95_s for one in before)
        elapsed_ns = before[-1].end_ns - before[0].start_ns
        rate = sum(one.requests for one in before) * SECOND / elapsed_ns
    slo = settings.repair.slo.get(name, Slo())
    most_errors = 2 * error_rate + settings.detection.faint_error_rate
    slowest_s = max(_SLOWER * p95_s, p95_s + _SLOWER_BY_S) if p95_s else 0.0
    return ServiceHealth(
        name,
        min(most_errors, (1 + error_rate) / 2) if slo.error_rate is None else slo.error_rate,
        slowest_s if slo.p95_ms is None else slo.p95_ms / 1000,
        rate,
        list(level.windows),
    )


def _workload(one: Workload) -> WorkloadHealth:
    return WorkloadHealth(one.ref, digest_of(one.fields), one.desired, one.available, one.rolling)
