"""The tools that read the store. Those that depend on how it searches run on every store."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from rootward.adapters.sqlite_store import SqliteStore
from rootward.analysis.compression.tokens import estimate
from rootward.events.plumbing import Searchable
from rootward.events.probes import FindTraces, ListChanges, Outcome, Quote, SearchLogs
from rootward.events.telemetry import LIVE, Level, Log, Span, SpanKind, SpanStatus, Watermark
from rootward.indexer.handler import Indexer
from rootward.indexer.marks import Marks
from rootward.settings.model import Settings
from rootward.times import MILLISECOND, SECOND
from tests.support.probing import NOW, Probe
from tests.support.stored import NOON, STORES, batch, change, opened_store

RANGE = {"since_ns": NOON, "until_ns": NOON + 100 * SECOND}
FAILED = {"status": SpanStatus.ERROR}


@pytest.fixture(params=STORES)
def any_store(request, tmp_path):
    with opened_store(request, tmp_path, lambda: NOON) as store:
        yield store


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db", Settings())) as store:
        yield store


def index(store, *tables, through_ns=NOW, stream=LIVE):
    """As the indexer does it, so with no refresh but the one behind its mark."""
    indexer = Indexer(store, lambda: NOON, Marks(store, lambda: NOON, Settings().windows, 0, 1))
    for rows in tables:
        indexer.handle(batch(rows, stream))
    indexer.handle(Watermark(stream, "test", through_ns, NOON))


def chatter(count=300):
    return [
        Log(NOON + n * MILLISECOND, "till", f"sold basket {n}", Level.INFO) for n in range(count)
    ]


def refusals(count=7):
    text = "dial tcp 10.0.0.{}:5432: connection refused, password=hunter2"
    return [Log(NOON + SECOND + n, "till", text.format(n), Level.ERROR) for n in range(count)]


def part(trace, id, parent, service, operation, start_ms, end_ms, at_s=10, **fields):
    start, end = (NOON + at_s * SECOND + ms * MILLISECOND for ms in (start_ms, end_ms))
    return Span(trace, id, parent, start, end, service, operation)._replace(**fields)


def checkout(trace, query_ms=5, at_s=10, **query):
    """door calls till, which calls a database that writes no spans."""
    above = {"status": query.get("status", SpanStatus.OK), "at_s": at_s}
    end, client = 10 + query_ms, SpanKind.CLIENT
    return [
        part(trace, 1, 0, "door", "GET /buy", 0, end + 3, **above),
        part(trace, 2, 1, "door", "call", 1, end + 2, kind=client, peer="till", **above),
        part(trace, 3, 2, "till", "POST /pay", 2, end + 1, kind=SpanKind.SERVER, **above),
        part(
            trace, 4, 3, "till", "SELECT", 10, end, at_s, kind=client, peer="ledger:5432", **query
        ),
    ]


def test_every_store_gives_quotes_culprits_and_changes_as_soon_as_its_mark_says_so(any_store):
    broken = checkout("bad", message="too many clients", **FAILED)
    index(any_store, chatter(), refusals(), checkout("good"), broken)
    any_store.put_change(change("c1", NOON + 5))

    logs, traces, one, changes = Probe(any_store).script(
        SearchLogs(service="till", **RANGE),
        FindTraces("till", **RANGE),
        FindTraces(trace_id="BAD"),
        ListChanges("cart", **RANGE),
    )

    assert {step.outcome for step in (logs, traces, one, changes)} == {Outcome.OK}
    said = "dial tcp 10.0.0.0:5432: connection refused, password=[redacted]"
    assert logs.quotes == [Quote("till", said, 7, 307, NOON + SECOND)]
    (culprit,) = traces.culprits
    assert (culprit.service, culprit.operation, culprit.peer) == ("till", "SELECT", "ledger:5432")
    assert (culprit.traces, culprit.total, culprit.example) == (1, 2, "bad")
    assert culprit.message == "too many clients"
    assert one.text.splitlines()[-4:] == [
        "door GET /buy 18 ms failed",
        ". door call -> till 16 ms failed",
        ". . till POST /pay 14 ms failed",
        ". . . till SELECT -> ledger:5432 5 ms failed: too many clients",
    ]
    assert "Deployment shop/cart changed spec.replicas: 2 -> 0" in changes.text


class TestLogs:
    @pytest.mark.parametrize("max_tokens", [32, 50, 100, 256])
    @pytest.mark.parametrize("max_log_lines", [100, 5000])
    def test_text_keeps_to_its_budget_and_nothing_holds_a_secret(
        self, store, max_tokens, max_log_lines
    ):
        index(store, chatter(), refusals())
        probe = Probe(store, probe={"max_log_lines": max_log_lines})
        (result,) = probe.script(SearchLogs(), max_tokens=max_tokens)

        assert 0 < estimate(result.text) <= max_tokens
        assert max_tokens < 256 or "connection refused" in result.text
        assert ("absence proves nothing" in result.text) == (max_log_lines == 100)
        assert "sold basket 299" in result.raw
        assert "hunter2" not in repr(result)

    def test_errors_alone_are_counted_among_all_that_was_read(self, store):
        unlevelled = Log(NOON, "door", "cannot reach till")
        index(store, chatter(), [*refusals(), unlevelled])
        result = Probe(store)(SearchLogs(errors_only=True))

        assert [(q.service, q.count, q.total) for q in result.quotes] == [
            ("till", 7, 308),
            ("door", 1, 308),
        ]
        assert "basket" not in result.raw
        calm = Probe(store)(SearchLogs("basket", errors_only=True))
        assert calm.text == "No errors in 300 lines."

    def test_without_compression_only_what_fits_is_seen(self, store):
        early = Log(NOON - 1, "till", "cannot open drawer", Level.ERROR)
        index(store, [early], chatter(), refusals())
        result = Probe(store, probe={"compress": False})(SearchLogs())

        assert result.raw.startswith(result.text) and 240 < estimate(result.text) <= 256
        (quote,) = result.quotes
        assert quote.text == "cannot open drawer"
        assert result.text.count("\n") <= quote.total <= result.text.count("\n") + 1

    def test_raw_text_is_bounded_and_keeps_both_ends(self, store):
        index(store, [Log(NOON + n, "till", f"line {n} " + "ab " * 900) for n in range(60)])
        raw = Probe(store)(SearchLogs()).raw

        assert len(raw) <= 2**16
        assert "line 0 " in raw and "line 59 " in raw and "characters left out" in raw


class TestTraces:
    def test_slow_traces_name_what_holds_their_time(self, store):
        index(store, *(checkout(f"t{ms}", ms) for ms in (5, 400, 500, 900)))
        (culprit,) = Probe(store)(FindTraces(**RANGE)).culprits

        assert (culprit.service, culprit.peer, culprit.seconds) == ("till", "ledger:5432", 0.5)
        assert (culprit.traces, culprit.total) == (3, 4)

    def test_many_quick_steps_outweigh_one_longer(self, store):
        steps = [
            part("t", 9 + n, 1, "till", f"GET /item/{n}", n * 20, n * 20 + 20) for n in range(9)
        ]
        index(store, [part("t", 1, 0, "door", "GET /", 0, 250), *steps])
        (culprit,) = Probe(store)(FindTraces("door", **RANGE)).culprits

        assert (culprit.service, culprit.seconds) == ("till", 0.18)

    def test_an_answered_call_has_no_peer_and_a_silent_peer_is_found_by_name(self, store):
        spans = checkout("t", **FAILED)
        index(store, [*spans[:3], spans[3]._replace(status=SpanStatus.OK)])
        probe = Probe(store)

        (culprit,) = probe(FindTraces("ledger", **RANGE)).culprits
        assert (culprit.service, culprit.operation, culprit.peer) == ("till", "POST /pay", "")
        assert probe(FindTraces("elsewhere", **RANGE)).text == "No stored trace matches."

    def test_a_child_that_ended_before_the_range_still_takes_the_blame(self, store):
        child = part("t", 2, 1, "till", "pay", -30_000, -20_000, **FAILED)
        index(store, [part("t", 1, 0, "door", "GET /", -30_001, 0, **FAILED), child])

        assert Probe(store)(FindTraces("door", **RANGE)).culprits[0].service == "till"

    def test_only_the_newest_are_read_and_the_result_says_so(self, store):
        index(store, *(checkout(f"t{at}", at_s=at, **FAILED) for at in range(100)))
        result = Probe(store, probe={"max_spans": 40})(FindTraces(**RANGE), Outcome.PARTIAL)

        assert result.culprits[0].total == 15
        assert "since 12:01:25" in result.text

    def test_spans_that_are_each_others_parents_are_still_shown(self, store):
        index(store, [part("t", n, 3 - n, "door", f"s{n}", 0, 1, **FAILED) for n in (1, 2)])

        assert Probe(store)(FindTraces(trace_id="t")).raw.count(" ms") == 2


class TestLag:
    def test_a_step_waits_for_the_store_to_reach_its_end(self, store):
        index(store, chatter(), through_ns=NOON)
        later = threading.Timer(0.3, index, [store, refusals()])
        later.start()
        result = Probe(store, probe={"store_wait_s": 30})(SearchLogs(**RANGE))
        later.join()

        assert result.quotes[0].count == 7

    @pytest.mark.parametrize("step", [SearchLogs(**RANGE), FindTraces(), ListChanges(**RANGE)])
    def test_a_store_that_stays_behind_makes_it_partial(self, store, step):
        probe = Probe(store, probe={"store_wait_s": 0})
        assert "has not said" in probe(step, Outcome.PARTIAL).text

        store.put_searchable(Searchable(LIVE, 0, 1, NOON + 2 * SECOND))
        text = probe(step, Outcome.PARTIAL).text
        assert "absence proves nothing" in text and "until 12:00:02" in text

    def test_the_usual_lateness_is_no_lag_unless_the_range_reaches_into_it(self, store):
        index(store, chatter(), through_ns=NOW - 11 * SECOND)
        probe = Probe(store)

        probe(SearchLogs())
        assert "sold basket" in probe(SearchLogs(until_ns=NOW), Outcome.PARTIAL).raw


def test_a_replay_sees_only_its_own_stream_however_old_its_times(store):
    index(store, chatter(), checkout("live"))
    index(store, refusals(), checkout("old"), stream="replay")
    store.put_change(change("c1", NOON))
    store.put_change(replace(change("c2", NOON, "stall"), stream="replay"))

    logs, traces, changes = Probe(store).script(
        SearchLogs(), FindTraces(), ListChanges(), stream="replay", time_ns=NOON + 60 * SECOND
    )
    assert logs.quotes[0].total == 7
    assert "Of 1 traces" in traces.text and "trace old" in traces.text
    assert "stall/cart" in changes.raw and "shop/cart" not in changes.raw
