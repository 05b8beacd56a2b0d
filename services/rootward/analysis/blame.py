"""Whom one signal points at, how much that counts, and what kind of fault it suggests."""

import re
from collections.abc import Callable, Collection

from rootward.analysis import dependencies
from rootward.analysis.topology import CallGraph
from rootward.events.windows import START, Signal, SignalKind
from rootward.times import SECOND

UNKNOWN = "unknown"
# These say that a service suffers, but not that the trouble begins there.
SYMPTOMS = frozenset({SignalKind.LATENCY, SignalKind.ERROR_RATE})
SATURATION = frozenset(
    {SignalKind.CPU, SignalKind.THROTTLING, SignalKind.MEMORY, SignalKind.OOM_KILLS}
)
ERRORS = frozenset(
    {SignalKind.OWN_ERRORS, SignalKind.STEP_FAILS, SignalKind.LOG_ERRORS, SignalKind.LOG_BURST}
)
# Metrics that are often odd for no reason, until they are confirmed.
_HINTS = SATURATION | {
    SignalKind.METRIC,
    SignalKind.CPU_USE,
    SignalKind.MEMORY_USE,
    SignalKind.RETRANSMITS,
}
_WEAK = 0.1
_HEARSAY = 0.7  # an error about another service
_SLACK_NS = 20 * SECOND
_LASTING = 3  # values

_CAUSE_KINDS = {
    SignalKind.CPU: "resource.cpu",
    SignalKind.THROTTLING: "resource.cpu",
    SignalKind.CPU_USE: "resource.cpu",
    SignalKind.MEMORY: "resource.memory",
    SignalKind.MEMORY_USE: "resource.memory",
    SignalKind.OOM_KILLS: "runtime.out_of_memory",
    SignalKind.GAP: "network.delay",
    SignalKind.SELF_TIME: "code.slow",
    SignalKind.SLOW_DEPENDENCY: "dependency",
    SignalKind.ENDS_EARLY: "code.wrong_result",
    SignalKind.BRUTE_FORCE: "security.brute_force",
    **dict.fromkeys(ERRORS, "code.exception"),
}
_THROWN = re.compile(r"(?i:exception|traceback|panic|\bthrew|\bthrown|stack ?trace)|[a-z]Error")
_UNREACHABLE = re.compile(
    r"connect\w* (?:refused|reset|error|failed)|econn|unreachable|unavailable|no such host"
    r"|(?:cannot|could not|failed to|unable to) connect|dial tcp|no healthy upstream",
    re.IGNORECASE,
)
_NO_REASON = re.compile(r"(?:http|status|code|error|internal|server|<\*>|[\W\d])*", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+")
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]*", re.IGNORECASE)


def overlap(one: Signal, other: Signal) -> bool:
    return max(one.since_ns, other.since_ns) <= min(one.last_ns, other.last_ns) + _SLACK_NS


def named_in(signal: Signal, graph: CallGraph) -> str:
    """Another service that an error's text is about, if there is one."""
    if signal.kind not in ERRORS:
        return ""
    services, about_reaching = graph.topology.services, _UNREACHABLE.search(signal.detail)
    for name in _NAME.findall(signal.detail):
        # A name that is also a plain word, such as "user", needs more than to occur.
        if name != signal.service and name in services and (about_reaching or "-" in name):
            return str(name)
    return ""


def mentioned_by(signal: Signal, graph: CallGraph) -> Callable[[str], bool]:
    """Tells whether the signal shows a dependency on a suspect that the call graph may not."""
    named, stem = named_in(signal, graph), _untraced_callee(signal)
    return lambda suspect: suspect == named or (bool(stem) and suspect.lower().startswith(stem))


def _untraced_callee(signal: Signal) -> str:
    """Whom a slow operation may be named for, as ConvertCurrency is for currency-api.

    A call that carries no trace context looks like time spent in the caller.
    """
    words = _WORD.findall(signal.subject) if signal.kind is SignalKind.SELF_TIME else []
    last = words[-1].lower() if words else ""
    return last if len(last) >= 4 and last not in signal.service.lower() else ""


def weight(signal: Signal, graph: CallGraph) -> float:
    if signal.kind in SYMPTOMS or (signal.kind in _HINTS and not signal.confirmed):
        return signal.score * _WEAK
    hearsay = named_in(signal, graph) and not _dead_callee(signal, graph)
    return signal.score * (_HEARSAY if hearsay else 1.0)


def blamed(signal: Signal, others: Collection[Signal], graph: CallGraph) -> str:
    if name := dependencies.blamed(signal, others, graph):
        return name
    if signal.kind in (SignalKind.GAP, SignalKind.LOST_CALLS):
        return _end_of_edge(signal, others, graph)
    if signal.kind is SignalKind.SLOW_DEPENDENCY:
        return signal.subject
    if signal.kind is SignalKind.SILENCE and signal.subject:
        # A callee that still runs is not to blame for not being called.
        silent = {
            one.subject
            for one in others
            if one.kind is signal.kind and one.service == signal.service
        }
        topology = graph.topology
        stopped = topology.metrics_stopped(signal.subject, signal.last_ns)
        is_dead = topology.stopped_serving(signal.subject, signal.since_ns) and (
            len(silent) <= 1 if stopped is None else stopped
        )
        return signal.subject if is_dead else signal.service
    return _dead_callee(signal, graph) or signal.service


def _end_of_edge(signal: Signal, others: Collection[Signal], graph: CallGraph) -> str:
    """The callee, unless two or more, and most, of the caller's edges are bad."""
    kind = signal.kind
    bad = {(one.service, one.subject) for one in (signal, *others) if one.kind is kind}

    def bad_edges(name: str) -> tuple[int, int]:
        edges = graph.edges_of(name, signal.since_ns)
        return len(edges & bad), len(edges)

    of_caller, all_of_caller = bad_edges(signal.service)
    of_callee, all_of_callee = bad_edges(signal.subject)
    is_common = of_caller >= 2 and of_caller > all_of_caller / 2
    callee_explains_more = of_callee > of_caller and of_callee > all_of_callee / 2
    is_traced = signal.subject in graph.topology.services
    return (
        signal.service if is_common and is_traced and not callee_explains_more else signal.subject
    )


def _dead_callee(signal: Signal, graph: CallGraph) -> str:
    """For errors that may be about reaching something: the one callee that has stopped serving."""
    if signal.kind not in ERRORS:
        return ""
    topology, service = graph.topology, graph.topology.services[signal.service]
    if _UNREACHABLE.search(signal.detail):
        named = named_in(signal, graph)
        callees = [named] if named else list(service.callees)
    elif signal.kind is SignalKind.OWN_ERRORS and not service.has_client_spans:
        # No span shows the failed call, so go by an error that gives no reason of its own.
        may_be_dead = (
            n for n in service.callees if topology.metrics_stopped(n, signal.last_ns) is not False
        )
        callees = list(may_be_dead) if _NO_REASON.fullmatch(signal.detail) else []
    else:
        return ""
    idle = [name for name in callees if topology.stopped_serving(name, signal.since_ns)]
    return idle[0] if len(idle) == 1 else ""


def cause_kind(name: str, lead: Signal, own: Collection[Signal], graph: CallGraph) -> str:
    """`lead` is the most telling of the signals, `own`, that point at `name`."""
    # A server's own words for what is wrong say more than the shape of the failure.
    if told := dependencies.cause_kind(name, lead, own, graph):
        return told
    in_transit = lead.kind in (SignalKind.GAP, SignalKind.LOST_CALLS)
    if in_transit and any(retransmits(one, name) and overlap(one, lead) for one in own):
        return "network.loss"
    if lead.kind is SignalKind.SILENCE:
        return "code.wrong_result" if lead.subject and lead.service == name else UNKNOWN
    if lead.kind in ERRORS and lead.service != name:
        return UNKNOWN
    if lead.kind not in (SignalKind.ENDS_EARLY, SignalKind.STEP_FAILS, SignalKind.LOG_ERRORS):
        return _CAUSE_KINDS.get(lead.kind, UNKNOWN)
    strong = [one for one in own if weight(one, graph) >= weight(lead, graph) / 2]
    if any(_shows_exception(one, graph) for one in strong):
        return "code.exception"
    # An error that was logged, in a span that went on to answer, was handled: badly.
    in_spans = any(one.kind in (SignalKind.ENDS_EARLY, SignalKind.STEP_FAILS) for one in strong)
    return "code.wrong_result" if in_spans else "code.exception"


def retransmits(signal: Signal, name: str) -> bool:
    """For longer than TCP takes to adapt to a mere delay."""
    is_its = signal.kind is SignalKind.RETRANSMITS and signal.service == name
    return is_its and signal.events >= _LASTING


def _shows_exception(signal: Signal, graph: CallGraph) -> bool:
    if signal.kind is SignalKind.ENDS_EARLY:
        # Without a status to go by, to stop before its first log line is more like a throw.
        has_status = graph.topology.services[signal.service].has_status
        return not has_status and signal.step == START and signal.facet.startswith("logs")
    is_thrown = signal.kind in ERRORS and bool(_THROWN.search(signal.detail))
    return signal.kind is SignalKind.OWN_ERRORS or is_thrown
