"""The median time to a diagnosis with 50 faults at once, beside one fault in the same system.

It is the CPU time of the summarizer, detector and observer on the live stream, from the onset
until an incident names the faulty service first. Waiting for windows to close would add the same
to both sides, and is left out.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks.speed.measuring import Figures, require_blamed, set_aside
from benchmarks.speed.system import Team, teams
from benchmarks.speed.traffic import START_NS, Fault, events, faults_in, traffic
from rootward.events.incidents import Incident
from rootward.events.telemetry import LIVE, Watermark
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from rootward.times import SECOND

_TEAMS, _SECONDS, _RATE, _FAULT_S = 50, 110, 3, 40
_FAULT_NS = START_NS + _FAULT_S * SECOND


def measure(folder: Path) -> Figures:
    system = teams(_TEAMS)
    faults = faults_in(system, _FAULT_S)
    _diagnosed(system[:1], faults[:1])  # imports what only an incident needs
    one_s, one_delay_s = _diagnosed(system, faults[:1])
    fifty_s, fifty_delay_s = _diagnosed(system, faults)
    return {
        "fifty_incidents": fifty_s / one_s,
        "one_diagnosis_cpu_s": one_s,
        "one_diagnosis_event_s": one_delay_s,
        "fifty_diagnoses_event_s": fifty_delay_s,
    }


def _diagnosed(system: Sequence[Team], faults: Sequence[Fault]) -> tuple[float, float]:
    """The median seconds from the onset: of CPU, and of event time."""
    recording = list(events(traffic(system, _SECONDS, _RATE, faults, logs=False), LIVE))
    onset_s, named = 0.0, dict[str, tuple[float, float]]()

    def feed() -> Iterator[object]:
        nonlocal onset_s
        for event in recording:
            if isinstance(event, Watermark) and event.sent_ns == _FAULT_NS:
                onset_s = time.process_time()
            yield event

    def keep(event: object) -> None:
        if isinstance(event, Incident) and event.causes:
            after = time.process_time() - onset_s, (event.updated_ns - _FAULT_NS) / SECOND
            named.setdefault(event.causes[0].entity.name, after)

    with set_aside():
        incidents = run_directly(feed(), Settings(), keep).incidents
    require_blamed(incidents, (one.service for one in faults))
    cpu_s, event_s = zip(*(named[one.service] for one in faults), strict=True)
    return median(cpu_s), median(event_s)
