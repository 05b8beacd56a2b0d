"""Whom an error's own words blame: the client for its credentials, the server for its limits."""

from collections.abc import Collection

from rootward.analysis.complaints import Complaint, ComplaintKind, complaint_in
from rootward.analysis.topology import CallGraph
from rootward.events.windows import Signal, SignalKind

_WITH_TEXT = {
    SignalKind.OWN_ERRORS,
    SignalKind.LOST_CALLS,
    SignalKind.STEP_FAILS,
    SignalKind.LOG_ERRORS,
    SignalKind.LOG_BURST,
}
_KINDS = {
    ComplaintKind.CREDENTIALS: "dependency.credentials",
    ComplaintKind.CONNECTIONS: "dependency.connections",
    ComplaintKind.POOL: "dependency.connections",
    ComplaintKind.READ_ONLY: "dependency.read_only",
    ComplaintKind.DNS: "routing.dns",
}
_THE_SERVERS_OWN = (ComplaintKind.CONNECTIONS, ComplaintKind.READ_ONLY)


def told_of(signal: Signal) -> Complaint | None:
    complaint = complaint_in(signal.detail) if signal.kind in _WITH_TEXT else None
    return complaint if complaint and complaint.kind in _KINDS else None


def blamed(signal: Signal, others: Collection[Signal], graph: CallGraph) -> str:
    """Empty if its words say nothing of the sort."""
    if not (complaint := told_of(signal)):
        return ""
    alike = [one for one in (signal, *others) if (c := told_of(one)) and c.kind is complaint.kind]
    server = _server(signal.service, complaint, alike, graph)
    if complaint.kind is ComplaintKind.CREDENTIALS and not server:
        # A server logs the logins that it refuses, too.
        clients = {one.service for one in alike if signal.service in graph.callees(one.service)}
        if len(clients) == 1 and not graph.callees(signal.service):
            return clients.pop()
    if complaint.kind is ComplaintKind.CREDENTIALS and server:
        refused = {one.service for one in alike if one.subject == server} - {server}
        if len(refused) > 1:  # they did not all get their password wrong at once
            return server
    return server if server and complaint.kind in _THE_SERVERS_OWN else signal.service


def _server(client: str, complaint: Complaint, alike: list[Signal], graph: CallGraph) -> str:
    lost = {
        one.subject for one in alike if one.kind is SignalKind.LOST_CALLS and one.service == client
    }
    named = complaint.host.partition(".")[0]
    if named in graph.callees(client):
        return named
    return min(lost) if len(lost) == 1 else ""


def cause_kind(name: str, lead: Signal, signals: Collection[Signal], graph: CallGraph) -> str:
    """Only for trouble that shows as failure, and by words that are not a small part of it."""
    if lead.kind not in _WITH_TEXT:
        return ""
    for signal in (lead, *signals):
        complaint = told_of(signal) if signal.score >= lead.score / 2 else None
        if complaint and blamed(signal, signals, graph) == name:
            return _KINDS[complaint.kind]
    return ""
