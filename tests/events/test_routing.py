from collections import defaultdict

from rootward.events.alerts import Focus
from rootward.events.routing import route
from rootward.events.telemetry import LIVE, Batch, Log, Logs, Spans, Watermark
from tests.support.traffic import traffic


def routed(event, partitions=5):
    return list(route(event, lambda _: partitions))


def test_a_traces_spans_and_logs_meet_and_nothing_is_lost():
    made, homes, rows = traffic(30), defaultdict(set), []
    for table in (Spans.of(made.spans), Logs.of(made.logs)):
        for _, partition, batch, _ in routed(Batch.of("s", table, 0)):
            rows += batch.rows.rows()
            for row in batch.rows.rows():
                homes[row.trace].add(partition)
    assert all(len(home) == 1 for home in homes.values())
    assert len(set.union(*homes.values())) == 5
    assert sorted(map(repr, map(tuple, rows))) == sorted(
        repr(tuple(int(x) if isinstance(x, int) else x for x in row))
        for row in made.spans + made.logs
    )


def test_a_watermark_reaches_every_partition():
    assert [one.partition for one in routed(Watermark("s", "a", 1, 1))] == [0, 1, 2, 3, 4]


def test_a_large_batch_is_cut_into_parts_with_ids_of_their_own():
    logs = [Log(number, "a", f"{number} " + "x" * 100_000) for number in range(50)]
    parts = [one.event for one in routed(Batch.of("s", Logs.of(logs), 0), 1)]
    assert len({part.id for part in parts}) == len(parts) > 1
    assert [row for part in parts for row in part.rows.rows()] == logs


def test_no_replay_shares_the_observers_partition_with_live():
    (live,) = routed(Focus(LIVE, 0))
    assert live.partition not in {routed(Focus(f"replay-{n}", 0))[0].partition for n in range(50)}
