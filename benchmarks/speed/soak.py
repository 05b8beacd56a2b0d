"""The memory of `rootward up` while pods come and go, and names never stop being new."""

import random
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.speed.embedded import embedded, next_window
from benchmarks.speed.log_lines import word
from benchmarks.speed.measuring import Figures, cpu_of, megabytes_of, require
from benchmarks.speed.otlp_bodies import request_of
from benchmarks.speed.system import Team, teams
from benchmarks.speed.traffic import Fault, Traffic, exports, requests_in, traffic
from rootward.events.telemetry import Level, Logs, Metric, Metrics, Span, SpanKind, Spans
from rootward.times import SECOND

_TEAMS, _RATE = 5, 4
_STEP_S = 10
_POD_LIFE_S = 120
_NEW_SHARE = 0.05  # of spans and log records, which have a name or a shape never seen before
_NEW_SERIES = 2  # from each pod in each step
_FAULT_S = 120  # before the end


def measure(folder: Path, minutes: int = 30) -> Figures:
    """Growth is the median of the last sixth of the time over that of the sixth after halftime."""
    system, rng, sizes = teams(_TEAMS), random.Random(1), list[float]()
    steps, faulty = minutes * 60 // _STEP_S, system[0][1].name
    requests = rows = 0
    with embedded(folder) as up:
        start_ns, cpu_s = next_window(time.time_ns()), cpu_of(up.server.pid)
        for step in range(steps):
            _replace_pods(system, rng)
            faults = [Fault(faulty, 0)] if (steps - step) * _STEP_S <= _FAULT_S else []
            from_ns = start_ns + step * _STEP_S * SECOND
            made = _with_new_names(traffic(system, _STEP_S, _RATE, faults, start_ns=from_ns), rng)
            requests, rows = requests + requests_in(made.spans), rows + sum(map(len, made))
            sent = [one for table in made for one in exports(table)]
            for table in sorted(sent, key=lambda one: one.time_ns[-1]):
                up.send_at(int(table.time_ns[0]), *request_of(table))
            sizes.append(megabytes_of(up.server.pid))
            if (step + 1) * _STEP_S % 60 == 0:
                print(f"minute {(step + 1) * _STEP_S // 60}: {sizes[-1]} MB", file=sys.stderr)
        services = [service.name for team in system for service in team]
        up.wait_until_analysed(services, requests, from_ns + _STEP_S * SECOND)
        require(faulty in up.blamed(), f"the incidents blame {up.blamed()}, not {faulty}")
        peak_mb, cpu_s = megabytes_of(up.server.pid, "VmHWM"), cpu_of(up.server.pid) - cpu_s
    middle, last = median(sizes[steps // 2 : steps * 2 // 3]), median(sizes[steps * 5 // 6 :])
    return {
        "soak_peak_mb": peak_mb,
        "soak_last_mb": last,
        "soak_growth": last / middle,
        "soak_records": rows,
        "soak_cores": cpu_s / (minutes * 60),
    }


def _replace_pods(system: list[Team], rng: random.Random) -> None:
    for service in (one for team in system for one in team):
        for place, (pod, node) in enumerate(service.pods):
            if rng.random() < _STEP_S / _POD_LIFE_S:
                service.pods[place] = f"{pod[:-5]}{rng.getrandbits(20):05x}", node


def _with_new_names(made: Traffic, rng: random.Random) -> Traffic:
    def renamed(span: Span) -> Span:
        if span.kind == SpanKind.CLIENT and not span.peer.startswith("postgresql/"):
            return span._replace(peer=f"{word(rng)}.example.com:8080")
        return span._replace(operation=f"{span.operation}/{word(rng)}")

    spans = [renamed(one) if rng.random() < _NEW_SHARE else one for one in made.spans.rows()]
    logs = [
        one._replace(
            body=" ".join(word(rng) for _ in range(rng.randint(3, 9))),
            level=Level.ERROR if rng.random() < 0.1 else Level.INFO,
        )
        if rng.random() < _NEW_SHARE
        else one
        for one in made.logs.rows()
    ]
    points = [
        Metric(
            span.time_ns, span.service, "cart_items", rng.random(), labels=f"user={word(rng)}"
        )._replace(namespace=span.namespace, instance=span.instance, node=span.node)
        for span in sorted({one.instance: one for one in spans}.values(), key=lambda s: s.time_ns)
        for _ in range(_NEW_SERIES)
    ]
    return Traffic(Spans.of(spans), Logs.of(logs), Metrics.of([*made.metrics.rows(), *points]))
