"""The CPU that `rootward up` spends on a span, from OTLP bytes to stored and analysed.

The baseline parses the same requests and reads the fields that Rootward reads, and keeps nothing.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.speed.embedded import embedded, next_window
from benchmarks.speed.measuring import Figures, cpu_of, megabytes_of, require
from benchmarks.speed.otlp_bodies import request_of
from benchmarks.speed.system import teams
from benchmarks.speed.traffic import START_NS, exports, faults_in, requests_in, traffic
from rootward.events.telemetry import LIVE
from rootward.formats.conventions import CALL_KEYS, CALLING_KINDS, STATUS_KEYS
from rootward.times import LATEST, SECOND

_SECONDS, _RATE, _FAULT_S = 80, 100, 40


def measure(folder: Path) -> Figures:
    system = teams(5)
    (fault,) = faults_in(system[:1], _FAULT_S)
    spans = traffic(system, _SECONDS, _RATE, [fault], logs=False).spans
    sent = exports(spans)
    bodies = [request_of(table)[1] for table in sent]
    parse_s = _parse(bodies[::2])  # half before and half after, as the machine's pace drifts
    with embedded(folder) as up:
        shift_ns = next_window(time.time_ns()) - START_NS
        time.sleep(max(0, START_NS + shift_ns - time.time_ns()) / SECOND)
        cpu_s = cpu_of(up.server.pid)
        for table, body in zip(sent, bodies, strict=True):
            up.send_at(int(table.time_ns[-1]) + shift_ns, "/v1/traces", _shifted(body, shift_ns))
        last_ns = int(spans.time_ns[-1]) + shift_ns
        up.wait_until_analysed(spans.distinct(spans.service), requests_in(spans), last_ns)
        cpu_s, peak_mb = cpu_of(up.server.pid) - cpu_s, megabytes_of(up.server.pid, "VmHWM")
        require(up.blamed() == [fault.service], f"the incidents blame {up.blamed()}")
        stored = len(up.store.spans(LIVE, 0, LATEST))
        require(stored == len(spans), f"{stored} of {len(spans)} spans were stored")
    parse_s += _parse(bodies[1::2])
    return {
        "ingest_vs_parse": cpu_s / parse_s,
        "ingest_us_per_span": 1e6 * cpu_s / len(spans),
        "parse_us_per_span": 1e6 * parse_s / len(spans),
        "ingest_spans_per_s": len(spans) / _SECONDS,
        "ingest_peak_mb": peak_mb,
        "otlp_bytes_per_span": sum(map(len, bodies)) / len(spans),
        "sqlite_bytes_per_span": (folder / "data" / "store.db").stat().st_size / len(spans),
    }


def _shifted(body: bytes, shift_ns: int) -> bytes:
    data = TracesData.FromString(body)
    for span in data.resource_spans[0].scope_spans[0].spans:
        span.start_time_unix_nano += shift_ns
        span.end_time_unix_nano += shift_ns
    return data.SerializeToString()


def _parse(bodies: Sequence[bytes]) -> float:
    start = time.process_time()
    for body in bodies:
        _fields_of(body)
    return time.process_time() - start


def _fields_of(body: bytes) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for group in TracesData.FromString(body).resource_spans:
        resource = {pair.key: pair.value.string_value for pair in group.resource.attributes}
        for scope in group.scope_spans:
            for span in scope.spans:
                kind = span.kind
                wanted = CALL_KEYS if kind in CALLING_KINDS else STATUS_KEYS
                attributes = {
                    key: (value := pair.value).string_value or value.int_value
                    for pair in span.attributes
                    if (key := pair.key) in wanted
                }
                rows.append(
                    (
                        resource,
                        span.trace_id,
                        span.span_id,
                        span.parent_span_id,
                        span.start_time_unix_nano,
                        span.end_time_unix_nano,
                        span.name,
                        kind,
                        span.status.code,
                        len(span.events),
                        attributes,
                    )
                )
    return rows
