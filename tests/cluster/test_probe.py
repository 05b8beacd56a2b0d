"""The probe as a process of its own, on Kafka and a search server."""

import time
from contextlib import closing

from rootward.adapters.kafka import KafkaBus
from rootward.adapters.publisher import Publisher
from rootward.adapters.search_store import SearchStore
from rootward.events.probes import Outcome, SearchLogs
from rootward.events.telemetry import Level, Log, Watermark
from rootward.settings.load import load
from tests.support.commands import eventually
from tests.support.probing import request
from tests.support.stored import NOON, batch


def test_a_request_waits_for_every_partition_to_be_indexed_and_its_result_is_stored(cluster):
    cluster.environment |= {"ROOTWARD_PROBE_STORE_WAIT_S": "100", "ROOTWARD_PROBE_TIMEOUT_S": "110"}
    settings, now_ns = load(cluster.environment), time.time_ns()
    logs = [Log(NOON + n, f"till-{n % 8}", "drawer stuck", Level.ERROR) for n in range(80)]
    with closing(KafkaBus(settings)) as bus, closing(SearchStore(settings)) as store:
        console, *_ = cluster.start("console", "probe", "indexer")
        Publisher(bus).publish(
            [
                request(SearchLogs(until_ns=NOON + 80), stream="replay"),
                batch(logs, "replay", now_ns),
                Watermark("replay", "test", NOON + 80, now_ns, final=True),
            ]
        )
        (result,) = eventually(lambda: store.probe_results("inc-1"))
        script = {"stream": "replay", "steps": [{"tool": "SearchLogs", "until": "2026-01-06"}]}
        asked = console.http.post("/api/probes", json=script).raise_for_status().json()

    (step,) = result.steps
    assert step.outcome is Outcome.OK
    assert [(quote.count, quote.total) for quote in step.quotes] == [(10, 80)] * 8
    assert len(asked["steps"][0]["quotes"]) == 8
