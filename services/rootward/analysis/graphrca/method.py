"""The method as the observer uses it: reports in, alerts out, and a ranking when one is due."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rootward.analysis.graphrca.activity import Activity
from rootward.analysis.graphrca.alerts import alerts, height
from rootward.analysis.graphrca.findings import title, with_findings
from rootward.analysis.graphrca.ranking import rank
from rootward.analysis.topology import CallGraph
from rootward.events.incidents import Evidence, Incident
from rootward.events.windows import ServiceReport, Signal
from rootward.settings.model import Settings
from rootward.times import nanoseconds


@dataclass
class Peak:
    """The highest alert for which an incident has been ranked."""

    score: float = 0.0
    z: float = 0.0


@dataclass
class GraphRca:
    """What the method remembers of one stream."""

    services: dict[str, Activity] = field(default_factory=dict)

    def observe(
        self,
        reports: Mapping[str, ServiceReport],
        standing: Mapping[str, list[Signal]],
        settings: Settings,
    ) -> dict[str, list[Signal]]:
        """The alerts that now stand for each service of one window's `reports`."""
        now_ns = max(report.window_ns for report in reports.values())
        oldest_ns = now_ns - nanoseconds(settings.detection.silence_s)
        self.services = {n: one for n, one in self.services.items() if one.last_ns >= oldest_ns}
        return {
            name: alerts(
                report, self.services.setdefault(name, Activity()), standing.get(name, []), settings
            )
            for name, report in reports.items()
        }

    def diagnose(
        self,
        incident: Incident,
        peak: Peak,
        signals: Sequence[Signal],
        standing: Sequence[Signal],
        graph: CallGraph,
        settings: Settings,
        describe: Callable[[Signal], Evidence],
    ) -> Incident:
        """Ranks `signals` only while the highest that the incident has had is `standing`.

        The paper ranks once, on an alert. Later the EWMA has learned the fault, and sees nothing.
        """
        highest = max(signals, key=lambda one: (height(one), one.key))
        is_over = highest.key not in {one.key for one in standing}
        if incident.fault_tree and (is_over or height(highest) < (peak.score, peak.z)):
            return incident
        peak.score, peak.z = height(highest)
        candidates = rank(signals, self.services, graph.topology, settings)
        incident = with_findings(incident, candidates, self.services, graph, settings, describe)
        suffering = {one.name for one in candidates[1:] if one.alerts}
        headline = title(incident.causes[0].entity.name, highest)
        return replace(incident, title=headline, affected=sorted(suffering))
