"""What every store promises, on SQLite and on real search servers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rootward.adapters.store import MAX_LIMIT
from rootward.errors import BadInput
from rootward.events.incidents import Status
from rootward.events.telemetry import LIVE, Batch, Level, Log, Metric, SpanKind, Spans
from rootward.times import DAY, HOUR
from tests.support.stored import NOON, batch, incident, lines, span

LONG_AGO = NOON - 20 * 365 * DAY


def add(store, *batches):
    for one in batches:
        store.add(one)
    store.refresh()


def found(store, text, **filters):
    return [log.body for log in store.search_logs(text, limit=100, **filters).hits]


def ids(page):
    return [one.id for one in page.incidents]


def test_a_new_store_is_empty_and_well(store):
    store.check()
    store.expire(NOON)
    add(store, Batch.of(LIVE, Spans.of([]), NOON))

    assert len(store.trace("a")) == len(store.spans(LIVE, 0, NOON)) == 0
    assert len(store.metrics(LIVE, 0, NOON)) == 0
    assert store.search_logs("a", limit=1) == (0, [], [])
    assert store.incident("inc-1") is None
    assert store.incidents(limit=1) == ([], None)


class TestSpansAndMetrics:
    def test_a_trace_is_gathered_from_its_batches_with_duplicates_once(self, store):
        first, last = span("a", 2**64 - 1, NOON), span("a", 2, NOON + 1, message="né")
        add(store, batch([last, span("b", 3), first]), batch([first], received_ns=NOON + DAY))

        assert list(store.trace("a").rows()) == [first, last]

    def test_both_halves_of_a_call_that_share_an_id_are_kept(self, store):
        halves = [span("a", 1, kind=SpanKind.CLIENT), span("a", 1, kind=SpanKind.SERVER)]
        add(store, batch(halves))

        assert set(store.trace("a").rows()) == set(halves)

    def test_a_trace_id_is_matched_exactly_however_it_is_spelled(self, store):
        # The last two have the same CRC-32.
        traces = ["a", "a-b", "a b", "*", '"', "é" * 40_000, "plumless", "buckeroo"]
        add(store, *(batch([span(trace, 1)]) for trace in traces))

        for trace in traces:
            assert list(store.trace(trace).rows()) == [span(trace, 1)]

    def test_streams_are_kept_apart(self, store):
        add(store, batch([span("a", 1)]), batch([span("a", 2)], stream="replay"))

        assert sorted(store.trace("a").span_id) == [1, 2]
        assert list(store.trace("a", "replay").span_id) == [2]
        assert list(store.spans(LIVE, 0, NOON + 1).span_id) == [1]

    def test_a_range_includes_its_start_and_not_its_end(self, store):
        spans = [span("a", at, NOON + at) for at in range(5)]
        points = [Metric(NOON + at, "cart", "cpu", at / 2) for at in range(5)]
        add(store, batch(spans[2:]), batch(spans[:2]), batch(points[::-1]), batch(points[:2]))

        assert list(store.spans(LIVE, NOON + 1, NOON + 3).rows()) == spans[1:3]
        assert list(store.metrics(LIVE, NOON + 1, NOON + 3).rows()) == points[1:3]
        assert list(store.spans(LIVE, -(10**30), 10**30).rows()) == spans

    def test_hundreds_of_batches_are_all_read_and_all_expired(self, store):
        add(store, *(batch([span("a", number)]) for number in range(230)))
        assert sorted(store.trace("a").span_id) == list(range(230))

        store.expire(NOON + 3 * DAY)
        assert len(store.trace("a")) == 0


class TestLogs:
    def test_a_log_comes_back_whole(self, store):
        log = Log(NOON + 1, "cart", 'a\0 "b"\n😀', Level.ERROR, "abc", 2**64 - 2, "shop", "p", "n")
        log = log._replace(header="10:02 E", component="db.Pool", file="é.log", line=2**40)
        add(store, batch([log]))

        assert store.search_logs("b", limit=1) == (1, [log], [LIVE])

    def test_the_header_is_searched_with_the_body_until_both_expire(self, store):
        headers = ["R02-M1 FATAL", "nœud7 WARN", ""]
        logs = [Log(NOON, "cart", "parity error", header=header) for header in headers]
        add(store, lines("kept"), batch(logs, received_ns=NOON - 2 * DAY))

        assert store.search_logs("fatal parity r02-m1", limit=9).hits == [logs[0]]
        assert store.search_logs("error NŒUD7", limit=9).hits == [logs[1]]

        store.expire(NOON)
        add(store, lines("a", "b", "c"))
        assert found(store, "fatal") == found(store, "nœud7") == []

    def test_a_batch_counts_once_even_if_it_arrives_again_the_next_day(self, store):
        once = lines("timeout", "timeout")
        add(store, once, once, replace(once, received_ns=NOON + DAY))

        assert store.search_logs("timeout", limit=1).total == 2

    def test_every_word_must_match_and_the_newest_is_first(self, store):
        add(store, lines("Pool exhausted", "pool ready", "exhausted the POOL", "pools exhausted"))

        assert found(store, "exhausted pool") == ["exhausted the POOL", "Pool exhausted"]
        assert len(found(store, " ")) == 4

    def test_logs_of_the_same_instant_keep_their_order(self, store):
        add(store, batch([Log(NOON, "cart", body) for body in "bca"]))

        assert found(store, "") == ["a", "c", "b"]

    def test_addresses_names_and_ids_are_found_whole_or_by_their_parts(self, store):
        queries_by_body = {
            "dial 10.0.3.17:5432 refused": ["10.0.3.17", "5432", "10.0.3.17:5432"],
            "dial 10.3.0.17 ok": ["10.3.0.17"],
            "at java.lang.NullPointerException:": ["nullpointerexception", "java.lang"],
            "lost blk_-6952295868487656571": ["blk_-6952295868487656571", "6952295868487656571"],
            "id=3f2a-77b1 user's": ["3F2A-77B1", "user"],
            "ÉCHEC—Straße “closed”": ["échec", "e\u0301chec", "strasse", "closed"],
            "数据库连接超时db7": ["连接", "db7"],
            f"key {'x' * 40_000} {'y' * 300}": ["key", "y" * 300],
            "before\0after": ["after"],
        }
        add(store, lines(*queries_by_body))

        for body, queries in queries_by_body.items():
            for query in queries:
                assert found(store, query) == [body], query
        for query in ("10.0.3.1", "接连", "y" * 255, "nullpointer"):
            assert found(store, query) == []

    def test_text_is_never_query_syntax(self, store):
        add(store, lines("disk full", "disk not full", "cpu or disk"))

        assert found(store, "disk NOT full") == ["disk not full"]
        assert found(store, "cpu OR disk") == ["cpu or disk"]
        assert found(store, '-cpu ("disk') == ["cpu or disk"]
        for query in ("*", "dis*", '"', "tokens:disk", "NEAR(disk full)", "'; --", "\0", "\ud800"):
            assert found(store, query) == [], query

    def test_filters_narrow_a_search(self, store):
        services = ["cart", "Cart", "cart-db", "", "s" * 40_000]
        logs = [Log(NOON + at, service, f"slow {at}") for at, service in enumerate(services)]
        add(store, batch(logs), batch([Log(NOON + 9, "web", "slow replay")], stream="replay"))

        for text in ("slow", ""):
            for log in logs:
                assert found(store, text, service=log.service) == [log.body]
            assert found(store, text, stream="replay") == ["slow replay"]
            assert found(store, text, since_ns=NOON + 1, until_ns=NOON + 3) == ["slow 2", "slow 1"]
            assert found(store, text, until_ns=0) == found(store, text, since_ns=10**30) == []

    def test_the_total_is_exact_beyond_ten_thousand(self, store):
        add(store, lines(*(f"line {number} {'.' * 400}" for number in range(10_050))))

        total, hits, _ = store.search_logs("line", limit=2)
        assert (total, [log.time_ns - NOON for log in hits]) == (10_050, [10_049, 10_048])

    def test_a_search_past_the_limits_is_refused(self, store):
        add(store, lines("a"))

        assert found(store, " ".join(chr(0x4E00 + at) for at in range(500))) == []
        assert store.search_logs("a", limit=MAX_LIMIT).total == 1
        for text, limit in (("a", 0), ("a", MAX_LIMIT + 1), ("a" * 1001, 1)):
            with pytest.raises(BadInput):
                store.search_logs(text, limit=limit)


class TestIncidents:
    def test_an_incident_is_readable_at_once(self, store):
        store.put_incident(incident(revision=0))

        assert store.incident("inc-1") == incident(revision=0)
        assert store.incidents(limit=MAX_LIMIT) == ([incident(revision=0)], None)
        for id in ("", "*", "inc", "../_search", "inc-1?x", "i" * 5000):
            assert store.incident(id) is None

    def test_only_a_higher_revision_replaces(self, store):
        for revision, title in ((1, "first"), (3, "kept"), (2, "late"), (3, "again")):
            store.put_incident(incident(revision=revision, title=title))

        assert [one.title for one in store.incidents(limit=9).incidents] == ["kept"]

    def test_they_are_filtered_by_current_status_and_by_stream(self, store):
        store.put_incident(incident("a"))
        store.put_incident(incident("a", revision=2, status=Status.RESOLVED))
        store.put_incident(incident("b"))
        store.put_incident(incident("c", stream="replay"))

        assert ids(store.incidents(status=Status.RESOLVED, limit=9)) == ["a"]
        assert ids(store.incidents(status=Status.OPEN, stream=LIVE, limit=9)) == ["b"]

    def test_pages_neither_skip_nor_repeat_while_incidents_open_and_change(self, store):
        for id, opened in zip("abcd", (0, 1, 1, 2), strict=True):
            store.put_incident(incident(id, opened_ns=NOON + opened))

        first = store.incidents(limit=2)
        store.put_incident(incident("new", opened_ns=NOON + 3))
        store.put_incident(incident("a", revision=2))
        second = store.incidents(limit=2, cursor=first.next_cursor)

        assert (ids(first), ids(second), second.next_cursor) == (["d", "c"], ["b", "a"], None)
        for cursor in ("", "nonsense", "é", "A" * 40, first.next_cursor[:-2]):
            with pytest.raises(BadInput, match="cursor"):
                store.incidents(limit=2, cursor=cursor)


class TestRetention:
    def test_telemetry_expires_by_arrival_not_by_event_time(self, store):
        def telemetry(name, time_ns, received_ns):
            rows = span(name, 1, time_ns), Log(time_ns, name, name), Metric(time_ns, name, "up", 1)
            return [batch([row], received_ns=received_ns) for row in rows]

        add(store, *telemetry("stale", NOON, NOON - 2 * DAY))
        add(store, *telemetry("fresh", LONG_AGO, NOON - 23 * HOUR))
        store.expire(NOON)

        assert (len(store.trace("stale")), len(store.trace("fresh"))) == (0, 1)
        assert [point.service for point in store.metrics(LIVE, 0, NOON + 1).rows()] == ["fresh"]
        assert (found(store, ""), found(store, "stale")) == (["fresh"], [])

    def test_expired_words_do_not_attach_to_later_logs(self, store):
        add(store, lines("kept"), lines("old", "ancién", received_ns=NOON - 2 * DAY))
        store.expire(NOON)
        add(store, lines("new", "newer", received_ns=NOON - 2 * DAY))

        assert found(store, "old") == found(store, "ancién") == []
        assert found(store, "new") == ["new"]

    def test_only_resolved_incidents_expire_a_year_after_they_were_stored(self, store):
        for status in Status:
            store.put_incident(incident(status, status=status, updated_ns=LONG_AGO))

        store.expire(NOON + 364 * DAY)
        assert set(ids(store.incidents(limit=9))) == set(Status)

        store.expire(NOON + 366 * DAY)
        assert set(ids(store.incidents(limit=9))) == set(Status) - {Status.RESOLVED}
        assert store.incident(Status.RESOLVED) is None


def test_threads_share_a_store(store):
    def work(number):
        store.add(lines(f"line {number % 10}"))
        store.put_incident(incident(revision=number))
        store.search_logs("line", limit=1)
        return store.incident("inc-1").revision >= number

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(30)))
    store.refresh()

    assert store.search_logs("line", limit=1).total == 10
    assert store.incident("inc-1").revision == 29
