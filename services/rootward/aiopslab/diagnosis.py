"""Hands what was gathered to the readers and the handlers of `analyze`."""

import csv
import json
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from rootward.aiopslab.history import last_applied
from rootward.aiopslab.looking import Logs, Look
from rootward.aiopslab.tables import Row
from rootward.analysis.cluster.ledger import Ledger
from rootward.analysis.cluster.view import Cluster
from rootward.errors import BadInput
from rootward.events.cluster import ClusterUpdate, Finding, Precedence
from rootward.events.incidents import Cause, Incident, Status
from rootward.formats.incident_json import most_severe_first
from rootward.observer.inspector import Inspector
from rootward.observer.state import ClusterKnowledge, StreamState
from rootward.replay.recording import Recording
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings

_STREAM = "aiopslab"


@dataclass(frozen=True)
class Gathered:
    look: Look
    logs: Logs = field(default_factory=Logs)
    spans: list[Row] = field(default_factory=list)
    points: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class Diagnosis:
    """The incidents, most severe first, and the cluster as the observer judged it."""

    gathered: Gathered
    incidents: list[Incident]
    cluster: Cluster
    ledger: Ledger
    known: ClusterKnowledge

    @property
    def findings(self) -> list[Finding]:
        """Those that do harm."""
        return list(chain.from_iterable(self.known.faults))

    @property
    def causes(self) -> list[Cause]:
        """The first of each incident that is still going on. Those that are certain lead."""
        going = (one for one in self.incidents if one.status is not Status.RESOLVED)
        return sorted((c for one in going for c in one.causes[:1]), key=lambda c: not is_certain(c))

    @property
    def doubts(self) -> list[Cause]:
        """What looks wrong in the cluster, and has not been seen to do harm."""
        return [Cause(one.entity, one.kind, 0.0, one.evidence) for one in self.known.doubts]

    @property
    def likeliest(self) -> Cause | None:
        """For a task that takes a fault for granted: if need be one that has passed, or a doubt."""
        past = (cause for one in self.incidents for cause in one.causes[:1])
        return next(chain(self.causes, past, self.doubts), None)

    def rests_on_telemetry(self, cause: Cause) -> bool:
        return cause.flaw is None and cause in self.causes


def is_certain(cause: Cause) -> bool:
    """No telemetry outranks such a finding."""
    return cause.flaw is not None and cause.flaw.precedence < Precedence.UNEXPLAINED


def diagnose(gathered: Gathered, settings: Settings) -> Diagnosis:
    look, incidents = gathered.look, []
    update = ClusterUpdate(_STREAM, look.time_ns, only_look=True)
    with TemporaryDirectory(prefix="rootward-") as folder:
        _write(gathered, Path(folder))
        try:
            with Recording([folder], settings) as recording:
                if read := recording.cluster:
                    # A reader of files has to guess these two.
                    time_ns, listings = max(look.time_ns, read.time_ns), look.listings()
                    update = replace(read, stream=_STREAM, time_ns=time_ns, listings=listings)
                    recording.cluster = update
                steps = recording.steps(_STREAM, lambda: look.time_ns)
                events = chain.from_iterable(step.events for step in steps)
                incidents = run_directly(events, settings).incidents
        except BadInput:  # nothing could be read
            pass
    # The observer forgets a stream that has ended, and plans need what it knew of the cluster.
    state, ledger = StreamState(_STREAM), Ledger(_STREAM)
    inspector = Inspector(state, ledger, settings)
    inspector.take(update)
    ranked = most_severe_first(incidents)
    return Diagnosis(gathered, ranked, inspector.cluster(), ledger, state.cluster)


def _write(gathered: Gathered, folder: Path) -> None:
    documents = gathered.look.documents
    for name, items in {"objects": documents, "applied": last_applied(documents)}.items():
        if items:
            listed = {"apiVersion": "v1", "kind": "List", "items": items}
            (folder / f"{name}.json").write_text(json.dumps(listed))
    if gathered.logs.dump:
        (folder / "dump").write_text(gathered.logs.dump, encoding="utf-8", errors="replace")
    for name, rows in {"spans": gathered.spans, "points": gathered.points}.items():
        if rows:
            path = folder / f"{name}.csv"
            with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
