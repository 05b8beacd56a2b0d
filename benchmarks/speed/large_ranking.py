"""One ranking over 1,000 services, from building their call graph to the list of suspects.

They all depend on one service, which is slow. So each has a signal and is a suspect. One in ten
also logs a new error, and one in ten loses time on the way to a callee.
"""

import random
import time
from pathlib import Path

from benchmarks.speed.measuring import Figures, require
from benchmarks.speed.traffic import START_NS
from rootward.analysis.ranking import rank
from rootward.analysis.topology import CallGraph, Topology
from rootward.events.windows import ServiceReport, Signal, SignalKind
from rootward.settings.model import Settings
from rootward.times import SECOND

_SERVICES, _CALLEES, _NODES, _WINDOWS = 1000, 3, 100, 24
_WINDOW_NS = 10 * SECOND


def measure(folder: Path) -> Figures:
    _ranked(10)  # imports what a ranking needs
    return {"ranking_s": _ranked(_SERVICES)}


def _ranked(size: int) -> float:
    rng, topology, settings = random.Random(1), Topology(), Settings()
    names = [f"service-{number}" for number in range(size)]
    for place, name in enumerate(names):
        later = names[place + 1 : place + 1 + size // 10]
        calls = dict.fromkeys(rng.sample(later, min(_CALLEES, len(later))), 100)
        nodes = {f"{name}-0": f"node-{rng.randrange(_NODES)}"}
        for window in range(_WINDOWS):
            time_ns, latency_s = START_NS + window * _WINDOW_NS, rng.uniform(0.01, 0.02)
            topology.learn(
                ServiceReport(time_ns, name, "", 100, latency_s=latency_s, calls=calls, nodes=nodes)
            )

    def signal(kind: SignalKind, name: str, score: float, subject: str = "") -> Signal:
        times = START_NS + 18 * _WINDOW_NS, time_ns, time_ns + 60 * SECOND
        text = "request timed out after <*>" if kind is SignalKind.LOG_ERRORS else ""
        return Signal(kind, name, subject, text, score, True, *times, 0.015, 0.4, "s")

    signals = [signal(SignalKind.LATENCY, name, rng.uniform(20, 60)) for name in names]
    for name in rng.sample(names[:-1], size // 10):
        signals.append(signal(SignalKind.LOG_ERRORS, name, rng.uniform(10, 40)))
    for name in rng.sample(names[:-1], size // 10):
        callee = min(topology.services[name].callees)
        signals.append(signal(SignalKind.GAP, name, rng.uniform(10, 40), callee))
    signals.append(signal(SignalKind.SELF_TIME, names[-1], 80))
    start = time.process_time()
    suspects = rank(signals, CallGraph(topology, settings.incidents.pagerank_damping), settings)
    seconds = time.process_time() - start
    require(len(suspects) == size, f"only {len(suspects)} of {size} services were ranked")
    require(suspects[0].name == names[-1], f"{suspects[0].name} came first, not {names[-1]}")
    return seconds
