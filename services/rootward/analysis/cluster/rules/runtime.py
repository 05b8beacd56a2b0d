"""Containers that are killed for their memory, cannot start, or crash."""

import re
from collections.abc import Iterator

from rootward.analysis.cluster.quantities import spelled
from rootward.analysis.cluster.rules.shortfall import BEING_SET_UP
from rootward.analysis.cluster.rules.stating import finding, from_event, from_log, spec_path
from rootward.analysis.cluster.rules.unexplained import unexplained_weight
from rootward.analysis.cluster.symptoms import (
    Run,
    heard,
    is_crashing,
    is_looping,
    recent_lines,
    runs,
)
from rootward.analysis.cluster.tails import is_troubled
from rootward.analysis.cluster.view import App, Cluster
from rootward.analysis.cluster.wiring import wiring_of
from rootward.analysis.complaints import ComplaintKind
from rootward.analysis.redaction import redact
from rootward.events.cluster import Finding, Precedence
from rootward.events.incidents import Evidence
from rootward.events.objects import LogLine
from rootward.times import SECOND

_TOO_SMALL_TO_START = re.compile(r"OOM-killed|memory limit too low|[Mm]inimum memory limit")
_NO_COMMAND = re.compile(
    r"executable file not found|exec format error|no command specified"
    r"|exec:? \S{1,300}:? (?:stat \S{1,300} )?(?:no such file|permission denied|is a directory)"
)
_SHELL_CANNOT_RUN = (126, 127)
_KILL_IS_NEWS_S = 60


def findings(cluster: Cluster) -> Iterator[Finding]:
    for app in cluster.apps:
        for run in runs(cluster, app):
            if proof := _lack_of_memory(cluster, app, run):
                yield _out_of_memory(cluster, app, run, proof)
            elif problem := _unrunnable(cluster, app, run):
                yield _wrong_command(cluster, app, run, problem)
            elif is_crashing(cluster, run):
                yield _crash(cluster, app, run)


def _lack_of_memory(cluster: Cluster, app: App, run: Run) -> Evidence | None:
    state, ended = run.status.state, run.ended
    if ended.reason == "OOMKilled":
        is_news = cluster.now_ns - ended.finished_ns < _KILL_IS_NEWS_S * SECOND
        if is_news or state.phase != "running" or is_looping(cluster, run, restarts=1):
            return Evidence("kubernetes", f"container {run.container.name} ended with OOMKilled")
    if state.phase != "running" and _TOO_SMALL_TO_START.search(state.message + ended.message):
        return Evidence("kubernetes", "the runtime says that the limit is too low to start in")
    if state.reason in BEING_SET_UP and _has_least_memory(run):
        events = (e for e in cluster.events_about(run.pod) if _TOO_SMALL_TO_START.search(e.message))
        return next(map(from_event, events), None)
    if is_crashing(cluster, run):
        for said in heard(cluster, app, ComplaintKind.OUT_OF_MEMORY):
            if said.container in ("", run.container.name):
                return from_log(app, said.line)
    return None


def _has_least_memory(run: Run) -> bool:
    containers = run.pod.spec.containers
    return run.container is min(containers, key=lambda one: one.limits.get("memory", float("inf")))


def _out_of_memory(cluster: Cluster, app: App, run: Run, proof: Evidence) -> Finding:
    limit = run.container.limits.get("memory")
    return finding(
        app.entity,
        "runtime.out_of_memory",
        Precedence.EXHAUSTED,
        f"{app.name} is killed for lack of memory",
        object=app.ref,
        path=f"{spec_path(app, run.container)}/resources/limits/memory",
        found=spelled(limit, "memory") if limit else "not set",
        conflict="the container needs more" if limit else "the container runs out of memory",
        advice="Raise the limit, or find what uses the memory."
        if limit
        else "Request the memory that it needs, and check its heap settings and its node.",
        evidence=[proof],
        victims=wiring_of(cluster).upstream(app),
        weight=2,
    )


def _unrunnable(cluster: Cluster, app: App, run: Run) -> str:
    if run.status.state.phase == "running" and not is_crashing(cluster, run):
        return ""
    for message in (run.status.state.message, run.ended.message):
        if match := _NO_COMMAND.search(message):
            start = message.find("exec")
            return message[start if start >= 0 else match.start() :].removesuffix(": unknown")
    if not is_crashing(cluster, run):
        return ""
    for line in _own_lines(cluster, app, run):
        if _NO_COMMAND.search(line.text):
            return line.text
    is_refused = run.ended.exit_code in _SHELL_CANNOT_RUN
    return f"the shell ends with {run.ended.exit_code}" if is_refused else ""


def _own_lines(cluster: Cluster, app: App, run: Run) -> list[LogLine]:
    return [line for name, line in recent_lines(cluster, app) if name in ("", run.container.name)]


def _last_words(cluster: Cluster, app: App, run: Run) -> list[Evidence]:
    lines = sorted(_own_lines(cluster, app, run), key=lambda line: line.time_ns)
    last = [line for line in lines if is_troubled(line.text)] or lines
    if not last and run.ended.message:
        return [Evidence("kubernetes", f"it ended with: {redact(run.ended.message)[-400:]}")]
    return [from_log(app, line) for line in last[-1:]]


def _command(run: Run) -> str:
    return redact(" ".join(run.container.command))[:200] or "the image's own"


def _wrong_command(cluster: Cluster, app: App, run: Run, problem: str) -> Finding:
    return finding(
        app.entity,
        "runtime.crash",
        Precedence.CANNOT_START,
        f"{app.name} cannot run its command",
        object=app.ref,
        path=f"{spec_path(app, run.container)}/command",
        found=_command(run),
        conflict=f"image {run.container.image} cannot run it ({redact(problem)[:200]})",
        advice="Correct the command, or use an image that has it.",
        evidence=_last_words(cluster, app, run),
        victims=wiring_of(cluster).upstream(app),
    )


def _crash(cluster: Cluster, app: App, run: Run) -> Finding:
    code, name = run.ended.exit_code, run.container.name
    return finding(
        app.entity,
        "runtime.crash",
        Precedence.UNEXPLAINED,
        f"{app.name} fails in its init container {name}"
        if run.container.is_init
        else f"{app.name} keeps {'crashing' if code else 'exiting'}",
        object=app.ref,
        path=f"{spec_path(app, run.container)}/command",
        found=_command(run),
        conflict=f"it ends with exit code {code} each time that it is started",
        advice=f"Read kubectl logs --previous -n {app.ref.namespace} -c {name} for one of its "
        "pods, and undo its latest change.",
        evidence=_last_words(cluster, app, run),
        victims=wiring_of(cluster).upstream(app),
        weight=unexplained_weight(cluster, app, 2),
    )
