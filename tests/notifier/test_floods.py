from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.events.alerts import Severity
from rootward.events.incidents import Status
from rootward.events.topics import Topic
from rootward.notifier.state import moments_of
from tests.notifier.night import DOWN, Night


def ids(notice):
    return [one.incident.id for one in notice.news]


def test_a_storm_is_the_most_pressing_few_and_a_digest_of_all_the_rest(night):
    for number in range(200):
        night.opens(f"i{number}", severity=Severity.MEDIUM)
    night.revises("i70", severity=Severity.CRITICAL).proposes("i90").until(600)

    *singles, digest = (ids(notice) for _, _, notice in night.notices)
    assert singles == [["i90"], ["i70"], ["i0"], ["i1"]]
    assert len(set(digest) - {"i90", "i70", "i0", "i1"}) == 196


def test_a_steady_stream_gets_a_message_a_minute_and_nothing_waits_longer(night):
    for second in range(0, 900, 5):
        night.until(second).opens(str(second))
    night.until(1000)

    delays = [second - int(id) for second, _, notice in night.notices for id in ids(notice)]
    assert len(delays) == 180
    assert max(delays) <= 70
    assert len(night.notices) == 5 + 15


def flap(night, times, every=200):
    for number in range(times):
        night.until(number * every, step=10).opens(f"f{number}", "cart")
        night.until(number * every + 40, step=10).escalates(f"f{number}")
        night.until(number * every + 100, step=10).resolves(f"f{number}")


def test_a_flapping_fault_is_told_twice_and_summed_up_once_it_is_quiet(night):
    flap(night, 5)

    assert night.until(3000).heard() == [
        (10, "f0 opened"),
        (50, "f0 escalated"),
        (110, "f0 resolved"),
        (210, "f1 opened"),
        (250, "f1 escalated"),
        (1500, "f1 resolved, f2 opened+resolved, f3 opened+resolved, f4 opened+resolved"),
    ]


def test_flapping_that_never_ends_is_still_summed_up_and_none_of_it_is_lost(night):
    flap(night, 40)
    night.until(10_000, step=10)

    assert len(night.notices) <= 20
    assert len({id for _, _, notice in night.notices for id in ids(notice)}) == 40


def test_a_flapping_fault_that_stays_worsens_or_needs_approval_is_told(night):
    flap(night, 2)
    night.until(400).opens("worse", "cart", severity=Severity.CRITICAL)
    night.until(450).resolves("worse")
    night.until(500).opens("fixable", "cart").proposes("fixable")
    night.until(550).resolves("fixable")
    night.until(600).opens("stays", "cart")

    assert night.until(3000).heard()[5:] == [
        (410, "worse opened"),
        (510, "fixable opened+needs_approval"),
        (1200, "stays opened, worse resolved, f1 resolved, fixable resolved"),
    ]


def test_a_dead_receivers_backlog_is_bounded_and_it_is_told_how_much_it_missed(begin):
    night = begin({"chat": {}, "dead": {}}, max_incidents=10)
    night.answers["dead"] = DOWN
    night.opens("lasting")
    for number in range(30):
        night.until(number * 100, step=10).opens(f"i{number}").resolves(f"i{number}")
    night.until(3000)

    assert len(night.bus.latest(Topic.NOTIFIER_STATE, 0)) == 10 + 2
    assert len(night.heard("chat")) == 31
    del night.answers["dead"]
    notices = [notice for _, name, notice in night.until(3300).notices if name == "dead"]
    assert ids(notices[0]) == ["lasting"]
    assert sum(len(one.news) for one in notices) == 10
    assert sum(one.missed for one in notices) == 21


def test_what_has_ended_is_forgotten_after_a_day_and_stays_untold(night):
    night.silences("b", until=50).opens("a").until(50).resolves("a").until(100)
    night.until(90_000, step=3000).revises("a")  # as by an undo

    assert len(night.until(90_100).notices) == 2
    assert list(night.bus.latest(Topic.NOTIFIER_STATE, 0)) == ["outboxes/chat"]
    assert night.state.outboxes["chat"].told == {}


class Compacted(dict):
    def latest(self, topic, partition):
        return {key: payload for key, payload in self.items() if payload}

    def send(self, messages):
        self.update({one.key: one.payload for one in messages})


HAPPENINGS = st.tuples(
    st.sampled_from(["opens", "opens", "proposes", "escalates", "resolves", "fails", "restarts"]),
    st.integers(0, 5),
    st.sampled_from([0, 3, 20, 90]),
)


@settings(derandomize=True, max_examples=30, database=None, deadline=None)
@given(st.lists(HAPPENINGS, min_size=15, max_size=30))
def test_whatever_happens_the_receiver_ends_up_knowing_how_each_incident_stands(happenings):
    night = Night(Compacted())
    for number, (what, pick, pause) in enumerate(happenings):
        going_on = [id for id, one in night.incidents.items() if one.status is not Status.RESOLVED]
        if what == "opens":
            night.opens(f"i{number}", f"service-{pick % 2}")
        elif what == "fails":
            night.answers["chat"] = DOWN if pick % 2 else None
        elif what == "restarts":
            night.until(night.now + 1).restart()
        elif going_on:
            getattr(night, what)(going_on[pick % len(going_on)])
        night.until(night.now + pause, step=5)
    night.answers.clear()
    night.until(night.now + 900, step=30)

    news = [one for _, _, notice in night.notices for one in notice.news]
    told = [
        (one.incident.id, key)
        for one in news
        for key, moment in moments_of(one.incident).items()
        if moment in one.moments
    ]
    assert len(told) == len(set(told))
    last_words = {one.incident.id: one.incident.status for one in news}
    assert last_words == {id: one.status for id, one in night.incidents.items()}
    times = [second for second, _, _ in night.notices]
    for first, start in enumerate(times):
        assert all(count <= 5 + (end - start) // 60 for count, end in enumerate(times[first:], 1))
