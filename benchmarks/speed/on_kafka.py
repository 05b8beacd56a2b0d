"""A summarizer and some detectors, each a real process, working through a recording on Kafka."""

import os
import secrets
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from confluent_kafka.admin import AdminClient

from benchmarks.speed.measuring import cpu_of, require, require_blamed, wait_until
from benchmarks.speed.servers import served
from benchmarks.speed.traffic import Fault, events, requests_in
from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.analysis.frontier import Frontier
from rootward.events.telemetry import Spans
from rootward.events.topics import Topic
from rootward.events.windows import Report
from rootward.runtime.direct import run_directly
from rootward.settings.load import load


class Spent(NamedTuple):
    """CPU seconds from the first message to the last report, and what the telemetry weighed."""

    summarizer_s: float
    detectors_s: list[float]
    message_bytes: int


def work_through(
    spans: Spans,
    faults: Iterable[Fault],
    address: str,
    folder: Path,
    detectors: int = 1,
    partitions: int | None = None,
) -> Spent:
    prefix = f"bench-{secrets.token_hex(4)}"
    environment = {"ROOTWARD_KAFKA_BOOTSTRAP_SERVERS": address, "ROOTWARD_KAFKA_PREFIX": prefix}
    environment["ROOTWARD_CONFIG"] = os.devnull
    if partitions:
        environment["ROOTWARD_KAFKA_PARTITIONS"] = str(partitions)
    settings = load(environment)
    with closing(KafkaBus(settings)) as bus, ExitStack() as stack:
        messages = Publisher(bus).messages(list(events([spans], "recording")))
        pids = [
            stack.enter_context(served(["run", name], folder, environment)).pid
            for name in ("summarizer", *["detector"] * detectors)
        ]
        _wait_for_members(address, f"{prefix}.summarizer", 1)
        _wait_for_members(address, f"{prefix}.detector", detectors)
        before = list(map(cpu_of, pids))
        for start in range(0, len(messages), 500):
            bus.send(messages[start : start + 500])
        reports = _reports(bus)
        summarizer_s, *detectors_s = (
            cpu_of(pid) - cpu_s for pid, cpu_s in zip(pids, before, strict=True)
        )
    counted = sum(one.requests for report in reports for one in report.services)
    require(counted == requests_in(spans), f"{counted} of {requests_in(spans)} requests counted")
    require_blamed(run_directly(reports, settings).incidents, (one.service for one in faults))
    return Spent(summarizer_s, detectors_s, sum(len(one.payload or b"") for one in messages))


def _wait_for_members(address: str, group: str, count: int) -> None:
    admin = AdminClient({"bootstrap.servers": address})

    def is_settled() -> bool:
        (reply,) = admin.describe_consumer_groups([group]).values()
        members = [] if reply.exception() else reply.result().members
        return len(members) == count and all(one.assignment.topic_partitions for one in members)

    wait_until(is_settled, f"{group} did not settle on {count} members")


def _reports(bus: KafkaBus) -> Sequence[Report]:
    """Until every partition of the detector has sent its last."""
    decoder, frontier, reports = decoder_for([Report], bus), Frontier(), []
    with closing(
        bus.subscribe("reader", Topic.OBSERVATIONS, lambda _: 0, lambda _: None)
    ) as reader:

        def has_ended() -> bool:
            for delivery in reader.poll(0.1):
                report = decoder.decode(delivery.payload)
                if frontier.admit(report.progress) is not None:
                    reports.append(report)
            return frontier.final

        wait_until(has_ended, "the detector did not report on the whole recording", 600)
    return reports
