"""What every store promises of contexts, tasks, the audit log, feedback and recall."""

import pytest

from rootward.adapters.incident_logs import contexts_of
from rootward.errors import BadInput
from rootward.events.incidents import Cause, Entity, EntityKind, Status
from rootward.events.memory import TaskStatus, Verdict
from rootward.events.telemetry import LIVE
from rootward.times import DAY, SECOND
from tests.support.stored import (
    NOON,
    audit_entry,
    change,
    context,
    feedback,
    incident,
    log_summary,
    model_call,
    task,
)


def cache(store, *contexts):
    for one in contexts:
        store.put_context(one)
    store.refresh()


def ids(records):
    return [one.id for one in records]


def at(seconds):
    return NOON + seconds * SECOND


def test_a_new_store_remembers_nothing(store):
    assert store.contexts(None, None, None) == store.tasks() == store.model_calls() == []
    assert store.feedback("inc-1") is store.log_summary("inc-1") is None
    assert store.feedback_on([]) == store.feedback_on(["inc-1"]) == {}
    assert store.incidents_before(incident(), 5) == []
    with pytest.raises(BadInput, match="limit"):
        store.tasks(limit=0)


class TestContexts:
    def test_those_that_overlap_the_range_come_back_whole_and_once(self, store):
        a, b, c = context("a", 0), context("b", 60), context("c", 120)
        cache(store, c, a, b, a)

        assert store.contexts(LIVE, at(60), at(120)) == [b]
        assert store.contexts(LIVE, at(60) - 1, at(120) + 1) == [a, b, c]
        assert store.contexts(LIVE, -(10**30), 10**30, limit=2) == [b, c]

    def test_streams_and_services_are_kept_apart(self, store):
        odd = {"nameless": "", "long": "s" * 40_000}
        cache(store, context("a"), context("a", stream="replay"))
        cache(store, *(context(id, service=service) for id, service in odd.items()))

        assert [one.stream for one in store.contexts(None, None, None, ["cart"])] == [
            LIVE,
            "replay",
        ]
        assert ids(store.contexts(LIVE, None, None, set(odd.values()))) == ["long", "nameless"]
        assert store.contexts(LIVE, None, None, []) == []

    def test_an_incident_gets_those_of_its_services_and_its_time(self, store):
        starts = {"early": -300, "before": -120, "during": 60, "later": 600, "too late": 3600}
        cache(store, *(context(id, start_s) for id, start_s in starts.items()))
        cache(store, context("web", 1, service="web"), context("other", 2, service="search"))
        cache(store, context("replayed", stream="replay"))
        node = Cause(Entity(EntityKind.NODE, "n1"), "node", 1.0, [])

        def of(**fields):
            return ids(contexts_of(store, incident(**fields)))

        assert of(affected=["web"]) == ["before", "web", "during", "later"]
        assert of(resolved_ns=at(90)) == ["before", "during"]
        assert of(causes=[node], resolved_ns=at(30)) == ["before", "web", "other"]


class TestTasks:
    def test_the_highest_priority_is_first_then_the_longest_waiting(self, store):
        for id, priority, updated in (("a", -1, 0), ("b", 0.5, 9), ("c", 0.5, 1), ("d", 0.75, 9)):
            store.put_task(task(id, priority=priority, updated_ns=at(updated)))

        assert ids(store.tasks()) == ["d", "c", "b", "a"]
        assert ids(store.tasks(limit=1)) == ["d"]

    def test_a_higher_revision_wins_and_moves_it_to_its_status(self, store):
        done = task(revision=2, status=TaskStatus.DONE, result="ok", after=["t0"])
        for one in (task(), done, task(), task(incident_id="inc-2")):
            store.put_task(one)

        assert store.tasks("inc-1") == store.tasks(status=TaskStatus.DONE) == [done]
        assert store.tasks("inc-1", TaskStatus.QUEUED) == []
        assert store.tasks("inc-2") == [task(incident_id="inc-2")]


def test_the_audit_log_is_newest_first_and_never_rewritten(store):
    first, second = model_call("z"), model_call("a", time_ns=at(1), incident_id="inc-2")
    for call in (second, first, model_call("z", reply="something else")):
        store.put_model_call(call)

    assert store.model_calls() == [second, first]
    assert store.model_calls("inc-1") == [first]


def test_the_latest_feedback_and_summary_win_whichever_arrives_last(store):
    for seconds in (1, 3, 2):
        store.put_feedback(feedback(time_ns=at(seconds), fix=f"fix {seconds}"))
        store.put_log_summary(log_summary(f"text {seconds}", time_ns=at(seconds)))
    store.put_feedback(feedback("inc-2", verdict=Verdict.FALSE))

    assert (store.feedback("inc-1").fix, store.log_summary("inc-1").text) == ("fix 3", "text 3")
    assert store.feedback_on(["inc-1", "inc-3"]) == {"inc-1": store.feedback("inc-1")}


class TestEarlierIncidents:
    def test_between_streams_the_first_arrival_counts_not_the_event_time(self, store, clock):
        live, old_file = incident("live"), incident("replayed", stream="replay", opened_ns=5)
        for one in (live, old_file, incident("live", revision=2)):
            clock.now_ns += 1
            store.put_incident(one)

        assert ids(store.incidents_before(old_file, 9)) == ["live"]
        assert store.incidents_before(live, 9) == []

    def test_they_are_bounded_but_one_with_feedback_is_not_crowded_out(self, store, clock):
        opened = [incident(f"i{number}", opened_ns=at(number)) for number in range(6)]
        for one in opened:
            clock.now_ns += 1
            store.put_incident(one)
        store.put_feedback(feedback("i0"))

        assert sorted(ids(store.incidents_before(opened[-1], 2))) == ["i0", "i3", "i4"]


class TestRetention:
    def test_contexts_and_finished_tasks_last_a_week_from_arrival(self, store):
        cache(store, context("old", received_ns=NOON - DAY), context("new", from_ns=1, to_ns=2))
        for status in TaskStatus:
            store.put_task(task(status, status=status))

        store.expire(NOON + 6 * DAY + 1)
        assert (ids(store.contexts(LIVE, None, None)), len(store.tasks())) == (["new"], 4)

        store.expire(NOON + 7 * DAY + 1)
        assert store.contexts(LIVE, None, None) == []
        assert ids(store.tasks()) == ["queued", "running"]

    def test_hundreds_of_contexts_all_expire(self, store):
        cache(store, *(context(str(number)) for number in range(230)))
        store.expire(NOON + 8 * DAY)

        assert store.contexts(None, None, None) == []

    def test_what_belongs_to_an_incident_lasts_as_long_as_it_does(self, store):
        store.put_incident(incident("open"))
        store.put_incident(incident("resolved", status=Status.RESOLVED))
        owners = ["open", "resolved", "not stored"]
        for id in owners:
            store.put_feedback(feedback(id))
            store.put_log_summary(log_summary(incident_id=id))
            store.put_model_call(model_call(id, incident_id=id))
            store.put_task(task(incident_id=id))

        def kept():
            reads = store.feedback, store.log_summary, store.model_calls, store.tasks
            return [sum(bool(read(id)) for read in reads) for id in owners]

        store.expire(NOON + 364 * DAY)
        assert kept() == [4, 4, 4]
        store.expire(NOON + 366 * DAY)
        assert kept() == [4, 0, 0]


def test_changes_are_found_by_time_and_namespace_and_expire_with_contexts(store):
    first, second = change("a", NOON), change("b", NOON + SECOND, "other")
    for one in (first, second, first):
        store.put_change(one)

    assert store.changes(None, None) == [second, first]
    assert store.changes(NOON + 1, None) == [second]
    assert store.changes(None, None, "shop") == [first]
    store.expire(NOON + 8 * DAY)
    assert store.changes(None, None) == []


class TestAudit:
    def test_it_reads_oldest_first_and_in_number_order_within_a_moment(self, store):
        later = audit_entry(1, plan_id="another", time_ns=at(5), severity_before=0.35)
        other = audit_entry(1, incident_id="inc-2", plan_id="third", time_ns=at(9))
        for one in (later, audit_entry(10), other, audit_entry(2)):
            store.put_audit_entry(one)

        assert store.audit("inc-1") == [audit_entry(2), audit_entry(10), later]
        assert store.audit(limit=2) == [later, other]

    def test_an_entry_is_never_rewritten(self, store):
        store.put_audit_entry(audit_entry(text="first"))
        store.put_audit_entry(audit_entry(text="second"))

        assert [one.text for one in store.audit("inc-1")] == ["first"]

    def test_it_lasts_as_long_as_its_incident(self, store):
        store.put_incident(incident("open"))
        store.put_incident(incident("resolved", status=Status.RESOLVED))
        for id in ("open", "resolved"):
            store.put_audit_entry(audit_entry(incident_id=id))

        store.expire(NOON + 364 * DAY)
        assert len(store.audit()) == 2
        store.expire(NOON + 366 * DAY)
        assert [one.incident_id for one in store.audit()] == ["open"]


def test_a_question_finds_the_latest_revision_of_the_incident_that_took_it(store):
    store.put_incident(incident())
    assert store.incident_answering("q1") is None

    store.put_incident(incident(revision=2, questions={"q1": "why?"}))
    store.put_incident(incident(revision=3, questions={"q1": "why?", "q2": "and now?"}))

    assert [store.incident_answering(id).revision for id in ("q1", "q2")] == [3, 3]
