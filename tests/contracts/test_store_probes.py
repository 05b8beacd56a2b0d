"""What every store promises of probes' results, and of how far it is searchable."""

from rootward.events.plumbing import Searchable
from rootward.events.telemetry import LIVE
from rootward.times import HOUR, LATEST
from tests.support.stored import NOON, incident, probe_result


def test_results_are_kept_once_newest_first_and_for_a_day(store):
    assert store.probe_results() == []
    first, second = probe_result("a"), probe_result("b", NOON + 1)
    other = probe_result("c", NOON - 1, "inc-2")
    store.put_incident(incident())
    for result in (second, other, first, probe_result("a", NOON + 9)):
        store.put_probe_result(result)

    assert store.probe_results("inc-1") == [second, first]
    assert store.probe_results(limit=1) == [second]
    assert store.probe_result(first.stream, "a") == first
    assert store.probe_result("another", "a") is None
    store.expire(NOON + 23 * HOUR)
    assert store.probe_results() == [second, first, other]
    store.expire(NOON + 25 * HOUR)
    assert store.probe_results() == []


def test_a_stream_is_searchable_as_far_as_its_slowest_partition_and_never_less_again(store):
    assert store.searchable_ns(LIVE) == 0
    store.put_searchable(Searchable(LIVE, 0, 2, NOON + 5))
    assert store.searchable_ns(LIVE) == 0

    store.put_searchable(Searchable(LIVE, 1, 2, NOON))
    store.put_searchable(Searchable("replay", 0, 1, LATEST))
    assert (store.searchable_ns(LIVE), store.searchable_ns("replay")) == (NOON, LATEST)

    store.put_searchable(Searchable(LIVE, 1, 2, NOON + 9))
    store.put_searchable(Searchable(LIVE, 0, 2, NOON - 1))
    assert store.searchable_ns(LIVE) == NOON + 5
