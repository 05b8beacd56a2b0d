"""The summarizer and the detector together, beside a Faust agent that takes one span a message."""

import json
import secrets
import sys
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from benchmarks.speed.measuring import Figures, require, whole_process
from benchmarks.speed.on_kafka import work_through
from benchmarks.speed.servers import broker
from benchmarks.speed.system import teams
from benchmarks.speed.traffic import faults_in, traffic
from rootward.events.telemetry import Spans
from rootward.settings.model import Settings

_SECONDS, _RATE, _FAULT_S = 100, 100, 50
_AGENTS_SPANS = 25_000  # its cost for each does not depend on their number


def measure(folder: Path) -> Figures:
    system = teams(5)
    faults = faults_in(system[:2], _FAULT_S)
    spans = traffic(system, _SECONDS, _RATE, faults, logs=False).spans
    sample = spans.take(slice(0, None, len(spans) // _AGENTS_SPANS))
    with broker() as address:
        topic = _one_a_message(sample, address)
        in_table = _agent("table", sample, topic, address, folder)
        spent = work_through(spans, faults, address, folder)
        in_memory = _agent("dict", sample, topic, address, folder)
    ours = len(spans) / (spent.summarizer_s + sum(spent.detectors_s))
    return {
        "detector_vs_faust": ours / in_table,
        "detector_vs_faust_without_table": ours / in_memory,
        "detector_spans_per_cpu_s": ours,
        "faust_spans_per_cpu_s": in_table,
        "summarizer_us_per_span": 1e6 * spent.summarizer_s / len(spans),
        "detector_us_per_span": 1e6 * sum(spent.detectors_s) / len(spans),
        "kafka_bytes_per_span": spent.message_bytes / len(spans),
    }


def _one_a_message(spans: Spans, address: str) -> str:
    """Returns the topic."""
    topic = f"bench-{secrets.token_hex(4)}"
    admin = AdminClient({"bootstrap.servers": address})
    producer = Producer({"bootstrap.servers": address})
    admin.create_topics([NewTopic(topic, Settings().kafka.partitions)])[topic].result()
    for span in spans.rows():
        producer.produce(topic, json.dumps(span._asdict()), span.service)
    require(not producer.flush(60), "Kafka did not take the agent's spans")
    return topic


def _agent(state: str, spans: Spans, topic: str, address: str, folder: Path) -> float:
    """Returns its spans a CPU-second."""
    arguments = [state, address, topic, str(len(spans)), str(folder)]
    output = whole_process(
        [sys.executable, "-m", "benchmarks.speed.faust_agent", *arguments]
    ).output
    result = json.loads(output.splitlines()[-1])
    require(result["counted"] == len(spans), f"the agent's EWMAs hold {result['counted']} spans")
    return len(spans) / float(result["seconds"])
