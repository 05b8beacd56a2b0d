"""Says what signals and alerts mean, in numbers that an engineer can check."""

from collections.abc import Sequence

from rootward.analysis.blame import ERRORS, SATURATION, SYMPTOMS
from rootward.analysis.ranking import Suspect
from rootward.analysis.trends import trend_of
from rootward.events.alerts import Alert, AlertKind
from rootward.events.incidents import Evidence
from rootward.events.windows import NODE_PREFIX, PROBED, START, Signal, SignalKind
from rootward.times import clock

_METRIC_FACT = "{subject} of {instance} reached {after}"
_FACTS = {
    SignalKind.GAP: "{events} of {total} calls from {service} to {subject} lost {after} "
    "between client and server",
    SignalKind.SELF_TIME: "{events} of {total} spans of {subject} spent {after} "
    "in {service} itself",
    SignalKind.SLOW_DEPENDENCY: "{events} of {total} calls from {service} to {subject} "
    "took {after}",
    SignalKind.OWN_ERRORS: "{events} of {total} spans of {subject} ({after}) failed in {service} "
    "with no failure below them",
    SignalKind.LOST_CALLS: "{events} of {total} calls from {service} to {subject} ({after}) failed "
    "with no failure reported by {subject}",
    SignalKind.ENDS_EARLY: "{events} of {total} spans of {subject} ({after}) ended with no error "
    "{step}",
    SignalKind.STEP_FAILS: "{events} of {total} spans of {subject} ({after}) ran into an error "
    "{step}",
    SignalKind.LOG_ERRORS: "{novelty} logged {events} times ({after} of the log)",
    SignalKind.LOG_BURST: "{events} errors logged, {after}",
    SignalKind.BRUTE_FORCE: "{events} failed logins from {subject}",
    SignalKind.LATENCY: "{operation} on {service} took up to {after} on average",
    SignalKind.ERROR_RATE: "up to {after} of the requests to {service} failed",
    SignalKind.CPU: "{instance} used {after} of its CPU ({subject})",
    SignalKind.MEMORY: "{instance} used {after} of its memory ({subject})",
    SignalKind.THROTTLING: "{instance} was throttled in {after} of its CPU periods ({subject})",
    SignalKind.RETRANSMITS: "{instance} sent TCP segments again, at {after} ({subject})",
    SignalKind.OOM_KILLS: "the kernel killed a process of {instance} for lack of memory",
    SignalKind.SILENCE: "none of some {events} expected {callers} was seen",
    **dict.fromkeys((SignalKind.METRIC, SignalKind.CPU_USE, SignalKind.MEMORY_USE), _METRIC_FACT),
}
_HEADLINES = {
    SignalKind.GAP: "calls to and from {name} are delayed",
    SignalKind.SELF_TIME: "{name} is slow in {subject}",
    SignalKind.SLOW_DEPENDENCY: "{name} answers slowly",
    SignalKind.OWN_ERRORS: "{name} raises errors in {subject}",
    SignalKind.LOST_CALLS: "calls from {service} to {subject} fail",
    SignalKind.ENDS_EARLY: "{name} skips steps in {subject}",
    SignalKind.STEP_FAILS: "{name} runs into errors in {subject}",
    SignalKind.LOG_ERRORS: "{name} logs errors: {detail:.100}",
    SignalKind.LOG_BURST: "{name} floods its log with errors: {detail:.100}",
    SignalKind.BRUTE_FORCE: "{subject} is trying passwords on {name}",
    SignalKind.LATENCY: "{name} is slow",
    SignalKind.ERROR_RATE: "{name} fails",
    SignalKind.CPU: "{name} is out of CPU",
    SignalKind.MEMORY: "{name} is running out of memory",
    SignalKind.THROTTLING: "{name} is held back by its CPU limit",
    SignalKind.CPU_USE: "{name} uses far more CPU than usual",
    SignalKind.MEMORY_USE: "{name} uses far more memory than usual",
    SignalKind.RETRANSMITS: "{name} loses packets",
    SignalKind.OOM_KILLS: "processes of {name} are killed for lack of memory",
    SignalKind.SILENCE: "{name} has gone silent",
    SignalKind.METRIC: "{subject} of {name} left its usual range",
}
_HEADLINES_BY_KIND = {
    "dependency.connections": "{name} has run out of connections",
    "dependency.credentials": "the credentials of {name} are refused",
    "dependency.read_only": "{name} takes no writes",
    "routing.dns": "{name} cannot resolve a name that it needs",
}
_SOURCES = {
    **dict.fromkeys(
        (*SATURATION, SignalKind.CPU_USE, SignalKind.MEMORY_USE, SignalKind.METRIC), "metrics"
    ),
    **dict.fromkeys((SignalKind.LOG_ERRORS, SignalKind.LOG_BURST), "logs"),
    SignalKind.BRUTE_FORCE: "logs",
    SignalKind.RETRANSMITS: "metrics",
}


def quantity(value: float, unit: str) -> str:
    if unit == "share":
        return f"{100 * value:.1f}%" if 0 < value < 0.1 else f"{value:.0%}"
    if unit == "s":
        return f"{_short(value * 1000)} ms" if abs(value) < 1 else f"{_short(value)} s"
    return f"{_short(value)} {unit}".rstrip()


def _short(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def signal_evidence(signal: Signal) -> Evidence:
    # A symptom with a subject was read from a metric, not worked out from spans.
    is_metric = signal.kind in SYMPTOMS and bool(signal.subject)
    source = "metrics" if is_metric else _SOURCES.get(signal.kind, "traces")
    source = "logs" if signal.facet.startswith("logs\t") else source
    any_error = (
        signal.kind in (SignalKind.LOG_ERRORS, SignalKind.LOG_BURST) and not signal.facet.strip()
    )
    is_probed = signal.facet.startswith(PROBED)
    calls = f"calls from {signal.service} to {signal.subject}"
    fact = (_METRIC_FACT if is_metric else _FACTS[signal.kind]).format(
        callers=calls if signal.subject else f"requests to {signal.service}",
        service=signal.service,
        subject=signal.subject,
        instance=signal.instance or _plain(signal.service),
        step="at their start" if signal.step == START else f'after "{signal.step:.160}"',
        novelty="errors"
        if any_error
        else "error pattern"
        if signal.before or is_probed
        else "new error pattern",
        operation=signal.step or "requests",
        events=signal.events,
        total=signal.total,
        after=quantity(signal.after, signal.unit),
    )
    usual = "" if signal.kind is SignalKind.BRUTE_FORCE else "; no earlier data"
    if is_probed:
        usual = "; found by a probe, with no baseline"
    elif signal.before is not None:
        usual = f"; {quantity(signal.before, signal.unit)} before"
    text = f"{fact} since {clock(signal.since_ns)} UTC{usual}"
    if signal.instance and source != "metrics":
        text += f"; only on {signal.instance}, and on no other instance"
    text += f"{'; such as' if any_error else ''}: {signal.detail}" if signal.detail else ""
    text += f" (trace {signal.trace_id})" if signal.trace_id else ""
    return Evidence(
        source,
        text,
        signal.since_ns,
        None if signal.before is None else _rounded(signal.before),
        _rounded(signal.after),
        signal.unit,
        signal.trace_id,
        trend=trend_of(signal),
    )


def _plain(name: str) -> str:
    return name.replace(NODE_PREFIX, "node ", 1) if name.startswith(NODE_PREFIX) else name


def explanation(suspect: Suspect) -> Evidence:
    return Evidence("traces", f"probably a victim of {_plain(suspect.explained_by)}")


def waiting(name: str) -> Evidence:
    text = (
        f"{name} has CPU to spare, so it is waiting, most likely for the network; "
        "traces would tell that from a slow dependency or a lock"
    )
    return Evidence("metrics", text)


def stopped_serving(name: str, last_window_ns: int) -> Evidence:
    text = f"{name} has served no request since about {clock(last_window_ns)} UTC"
    return Evidence("traces", text, last_window_ns)


def time_spent(name: str, seconds: float, share: float) -> Evidence:
    text = (
        f"nothing changed within the data, but {share:.0%} of all time is spent in {name} or on "
        f"the way to its callees: {quantity(seconds, 's')} a request"
    )
    return Evidence("traces", text, after=_rounded(seconds), unit="s")


def alert_evidence(alert: Alert) -> Evidence:
    since_ns = alert.time_ns if alert.started_ns is None else alert.started_ns
    text = f"alert {alert.name} fired at {clock(since_ns)} UTC"
    return Evidence("alerts", f"{text}: {alert.summary}" if alert.summary else text, since_ns)


def headline(cause: Suspect) -> str:
    lead, name = cause.signals[0], _plain(cause.name)
    said = _HEADLINES[lead.kind]
    if cause.name.startswith(NODE_PREFIX) and lead.service != cause.name:
        said = "the services on {name} are slow together"
    elif lead.kind is SignalKind.SILENCE and lead.subject and lead.service == name:
        said = "{name} no longer calls {subject}"
    elif cause.kind in _HEADLINES_BY_KIND:
        said = _HEADLINES_BY_KIND[cause.kind]
    elif lead.kind in ERRORS and lead.service != name:
        said = "{name} cannot be reached"
    return said.format(name=name, service=lead.service, subject=lead.subject, detail=lead.detail)


def title(headline: str, path: Sequence[str], signals: Sequence[Signal], is_delay: bool) -> str:
    """What is wrong, after what users notice: the symptom nearest the entry point of `path`."""
    symptoms = [one for one in signals if one.kind in SYMPTOMS and one.service in path[:-1]]
    if is_delay:  # failures beside a delay may be another fault's
        symptoms = [one for one in symptoms if one.kind is SignalKind.LATENCY] or symptoms
    if not symptoms:
        return headline
    felt = min(symptoms, key=lambda one: (path.index(one.service), one.kind))
    return f"{_HEADLINES[felt.kind].format(name=felt.service)}: {headline}"


def alert_title(alert: Alert) -> str:
    if alert.kind is AlertKind.TEST:
        return "Test alert: the webhook works"
    if alert.kind is AlertKind.MONITORING:
        return f"Monitoring cannot evaluate {alert.labels.get('rulename', alert.name)}"
    where = f" on {alert.service or alert.node}" if alert.service or alert.node else ""
    return f"{alert.name}{where}: {alert.summary}"[:200] if alert.summary else alert.name + where
