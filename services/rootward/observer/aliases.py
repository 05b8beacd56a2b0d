"""Gives what telemetry reports on the names that the cluster knows it by."""

from dataclasses import replace

from rootward.analysis.topology import Layout
from rootward.events.windows import NODE_PREFIX, ServiceReport, SignalKind

_ABOUT_A_PEER = (SignalKind.LOST_CALLS, SignalKind.SLOW_DEPENDENCY)


def as_the_cluster_names(report: ServiceReport, layout: Layout) -> ServiceReport:
    if report.service in layout.nodes:  # a table's header does not say that a name is a node's
        name = NODE_PREFIX + report.service
        return replace(
            report, service=name, signals=[replace(s, service=name) for s in report.signals]
        )
    if not (callees := layout.calls.get(report.service)):
        return report

    def named(peer: str) -> str:
        """A client span calls it postgresql/orders-db, or orders-db.shop:5432."""
        host = peer.rpartition("/")[2].partition(":")[0].partition(".")[0]
        return host if host in callees and host not in report.calls else peer

    return replace(
        report,
        calls={named(peer): number for peer, number in report.calls.items()},
        call_latency_s={named(peer): s for peer, s in report.call_latency_s.items()},
        signals=[
            replace(one, subject=named(one.subject)) if one.kind in _ABOUT_A_PEER else one
            for one in report.signals
        ],
    )
