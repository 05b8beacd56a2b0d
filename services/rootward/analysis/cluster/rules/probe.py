"""Probes that fail a healthy container: wrong port, protocol or path, or too little patience."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rootward.analysis.cluster.listening import number_of, ports_of, probes_of, spelled_ports
from rootward.analysis.cluster.rules.stating import finding, from_event, spec_path
from rootward.analysis.cluster.symptoms import MESH_PROXIES, Run, heard, is_looping, runs
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.analysis.redaction import redact
from rootward.events.cluster import Edit, Finding, Precedence
from rootward.events.objects import HealthProbe, KubeEvent, Pod

_HANDLERS = {"http": "httpGet", "https": "httpGet", "tcp": "tcpSocket"}
_OTHER_PROTOCOL = re.compile(
    r"malformed HTTP|HTTP response to HTTPS|not look like a TLS|server preface|frame too large"
    r"|does not implement the grpc health|statuscode: 415"
)
_NO_SUCH_PATH = re.compile(r"statuscode: 40[1345]|executable file not found|: no such file")
_ANSWERED = re.compile(r"statuscode|service unhealthy")
_PORT_IN_EVENT = re.compile(r"[\d\]]:(\d{2,5})\b")
_ENDED_BY_SIGNAL = (137, 143)
_ENDED_ON_REQUEST = (0, 2, *_ENDED_BY_SIGNAL)
_GRACE_S = 45  # from the probe's verdict until the container is gone
_HASTY_S = 30


@dataclass(frozen=True)
class _Failing:
    """`probe` is as its author wrote it, and `events` are its failures, oldest first."""

    app: App
    run: Run
    role: str
    probe: HealthProbe
    others: list[HealthProbe]
    events: list[KubeEvent]
    is_rewritten: bool

    def saying(self, wording: re.Pattern[str]) -> list[KubeEvent]:
        return [event for event in self.events if wording.search(event.message)]

    @property
    def family(self) -> str:
        return "readiness" if self.role == "readiness" else "liveness"

    @property
    def handler(self) -> str:
        return _HANDLERS.get(self.probe.protocol, self.probe.protocol)


class _Verdict(NamedTuple):
    kind: str
    field: str
    found: str
    conflict: str
    advice: str
    right: int | None = None
    is_sure: bool = True
    wait_s: float = 0


def findings(cluster: Cluster) -> Iterator[Finding]:
    for app in cluster.apps:
        for run in runs(cluster, app):
            if run.container.name in MESH_PROXIES or (run.status.ready and not run.status.restarts):
                continue
            for failing in _failing_probes(cluster, app, run):
                verdict = _answer(failing) or _port(cluster, failing) or _protocol(failing)
                if verdict := verdict or _timing(cluster, failing):
                    yield _state(cluster, failing, verdict)


def _as_written(pod: Pod, probe: HealthProbe) -> HealthProbe:
    """Istio points a probe at its own agent, and keeps the original in the agent's settings."""
    if not probe.path.startswith("/app-health/"):
        return probe
    for container in pod.spec.containers:
        try:
            original = json.loads(container.env["ISTIO_KUBE_APP_PROBERS"])[probe.path]
            key = next(key for key in ("httpGet", "tcpSocket", "grpc") if key in original)
            port, path = str(original[key]["port"]), str(original[key].get("path", ""))
        except (KeyError, ValueError, TypeError, StopIteration):
            continue
        protocol = key.removesuffix("Get").removesuffix("Socket")
        return replace(probe, protocol=protocol, port=port, path=path)
    return replace(probe, port="", path="")


def _failing_probes(cluster: Cluster, app: App, run: Run) -> Iterator[_Failing]:
    seen = probes_of(run.container)
    probes = {role: _as_written(run.pod, probe) for role, probe in seen.items()}
    history = sorted(cluster.events_about(run.pod), key=lambda event: event.first_ns)
    for role, probe in probes.items():
        events = [event for event in history if _is_about(event, role, seen[role])]
        if role == "readiness":
            events = [e for e in events if not 0 < e.last_ns < run.status.state.started_ns]
            is_failing = _is_kept_unready(cluster, run, probe, was_probed=bool(events))
        else:
            is_failing = _is_killed(cluster, run, role, probe, history)
        if is_failing:
            others = [other for name, other in probes.items() if name != role]
            yield _Failing(app, run, role, probe, others, events, probe != seen[role])


def _is_about(event: KubeEvent, role: str, probe: HealthProbe) -> bool:
    """An event does not say which container it is about, but most give the port."""
    port = _PORT_IN_EVENT.search(event.message)
    is_elsewhere = port and probe.port.isdecimal() and port[1] != probe.port
    return event.message.lower().startswith(f"{role} probe") and not is_elsewhere


def _is_kept_unready(cluster: Cluster, run: Run, probe: HealthProbe, was_probed: bool) -> bool:
    # Readiness is asked for only once the startup probe has passed.
    startup = None if was_probed else run.container.startup
    due_s = probe.initial_delay_s + probe.period_s + (startup.budget_s if startup else 0)
    is_due = run.running_s(cluster.now_ns) > min(due_s, cluster.settings.start_up_s + 1)
    return is_due and not run.status.ready and not is_looping(cluster, run, restarts=1)


def _is_killed(
    cluster: Cluster, run: Run, role: str, probe: HealthProbe, history: list[KubeEvent]
) -> bool:
    ended = run.ended
    if ended.reason == "OOMKilled" or not is_looping(cluster, run, restarts=1):
        return False
    wording = f"Container {run.container.name} failed {role} probe"
    if kills := [event for event in history if wording in event.message]:
        # The kubelet soon stops repeating its events.
        return ended.exit_code in _ENDED_ON_REQUEST or kills[-1].last_ns >= ended.started_ns
    is_first = role == "startup" or not run.container.startup
    fits = probe.budget_s - probe.period_s - 1 <= run.lasted_s <= probe.budget_s + _GRACE_S
    return is_first and fits and ended.exit_code in _ENDED_BY_SIGNAL


def _answer(failing: _Failing) -> _Verdict | None:
    """Something listens on the port, and its answer says what is wrong."""
    probe = failing.probe
    if failing.saying(_OTHER_PROTOCOL):
        return _wrong_protocol(failing, f"port {probe.port} answers in another protocol")
    if not (events := failing.saying(_NO_SUCH_PATH)):
        return None
    status = events[0].message.rpartition("statuscode: ")[2][:3]
    is_command = probe.protocol == "exec"
    return _Verdict(
        "path",
        f"{failing.handler}/{'command' if is_command else 'path'}",
        redact(probe.path) or "/",
        "the container has no such file" if is_command else f"the server answers it with {status}",
        "Point the probe at a health check that the container has.",
        wait_s=10,  # some servers listen before their routes are loaded
    )


def _wrong_protocol(failing: _Failing, conflict: str) -> _Verdict:
    advice = "Probe it in the protocol that it speaks, or with tcpSocket."
    found = f"a check by {failing.probe.protocol}"
    return _Verdict(f"{failing.family}_protocol", failing.handler, found, conflict, advice)


def _protocol(failing: _Failing) -> _Verdict | None:
    """By the container's other probes, where the failure itself does not say."""
    probe = failing.probe
    if failing.saying(_ANSWERED) and not failing.is_rewritten:
        return None
    for other in failing.others:
        differ = len({probe.protocol, other.protocol} & {"http", "https", "grpc"}) == 2
        if differ and other.port == probe.port and not failing.saying(re.compile("refused")):
            conflict = f"its other probe speaks {other.protocol} to port {probe.port}"
            return _wrong_protocol(failing, conflict)._replace(wait_s=20)
    return None


def _port(cluster: Cluster, failing: _Failing) -> _Verdict | None:
    probe, run, app = failing.probe, failing.run, failing.app
    if not probe.port or (failing.saying(_ANSWERED) and not failing.is_rewritten):
        return None
    number = number_of(probe.port, [run.container])
    ports = ports_of(cluster, app, [run.container])
    probed = {number_of(other.port, [run.container]) or 0 for other in failing.others} - {0}
    if number is not None:
        in_pod = ports_of(cluster, app, run.pod.spec.containers).known
        if (number in in_pod and not ports.has_left(number)) or _works_in_another_pod(failing):
            return None
    right = ports.likeliest or probed - {number}
    if not right and number is not None:
        return None
    # An undeclared port of a program that is still starting looks the same, for a while.
    is_up = number is None or bool(ports.logged or probed - {number}) or _has_changed(failing)
    if not is_up and not run.status.restarts and run.running_s(cluster.now_ns) < probe.budget_s:
        return None
    return _Verdict(
        f"{failing.family}_port",
        f"{failing.handler}/port",
        probe.port,
        f"the container listens on {spelled_ports(right)}" if right else "no port has that name",
        f"Point the probe at port {min(right)}." if len(right) == 1 else "Correct the port.",
        right=min(right) if len(right) == 1 else None,
        wait_s=5 if is_up or run.status.restarts else 60,
    )


def _in_ready_pods(failing: _Failing) -> set[str]:
    """The ports of this probe in the workload's containers that it has let be."""
    return {
        _as_written(pod, probe).port
        for pod in failing.app.ready_pods
        if not any(status.restarts for status in pod.statuses)
        for container in pod.spec.containers
        if (container.name, container.image)
        == (failing.run.container.name, failing.run.container.image)
        and (probe := probes_of(container).get(failing.role))
    }


def _works_in_another_pod(failing: _Failing) -> bool:
    is_same_setup = any(
        failing.run.container in pod.spec.containers for pod in failing.app.ready_pods
    )
    return failing.role == "readiness" and is_same_setup


def _has_changed(failing: _Failing) -> bool:
    return bool(_in_ready_pods(failing) - {failing.probe.port})


def _timing(cluster: Cluster, failing: _Failing) -> _Verdict | None:
    probe, run = failing.probe, failing.run
    if failing.role == "readiness" or not is_looping(cluster, run):
        return None
    if failing.saying(_ANSWERED) and not failing.is_rewritten and probe.budget_s > _HASTY_S:
        return None
    budget_s = probe.budget_s
    if run.lasted_s > budget_s + _GRACE_S:
        conflict = "the container is killed whenever it answers more slowly"
        advice = "Raise the timeout and failureThreshold, and check whether it is short of CPU."
        field, found = "timeoutSeconds", str(probe.timeout_s)
        return _Verdict("liveness_timing", field, found, conflict, advice, is_sure=False)
    # A program that is waiting for its database would not be helped by more time.
    is_waiting = bool(heard(cluster, failing.app, *ComplaintKind))
    return _Verdict(
        "liveness_timing",
        "initialDelaySeconds",
        str(probe.initial_delay_s),
        f"with a period of {probe.period_s} s and a failureThreshold of {probe.failure_threshold} "
        f"the container is killed within {budget_s} s, before it has started",
        "Allow more time, best with a startupProbe.",
        is_sure=budget_s < _HASTY_S / 2 or (budget_s <= _HASTY_S and not is_waiting),
    )


def _state(cluster: Cluster, failing: _Failing, verdict: _Verdict) -> Finding:
    app, role = failing.app, failing.role
    path = f"{spec_path(app, failing.run.container)}/{role}Probe/{verdict.field}"
    is_current = app.workload and str(app.workload.fields.get(path)) == verdict.found
    effect = "is kept out of service" if role == "readiness" else "is restarted"
    telling = failing.saying(_OTHER_PROTOCOL) or failing.saying(_NO_SUCH_PATH) or failing.events
    return finding(
        app.entity,
        f"probe.{verdict.kind}",
        Precedence.PROBE if verdict.is_sure else Precedence.UNEXPLAINED,
        f"{app.name} {effect} by its {role} probe",
        object=app.ref,
        path=path,
        found=verdict.found,
        conflict=verdict.conflict,
        advice=verdict.advice,
        evidence=map(from_event, telling[:1]),
        victims=wiring_of(cluster).upstream(app),
        edits=[Edit(app.ref, path, verdict.right)] if verdict.right and is_current else [],
        weight=2.5 if role != "readiness" else 1,
        wait_s=verdict.wait_s,
    )
