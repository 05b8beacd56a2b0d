from rootward.events.alerts import Severity
from rootward.events.incidents import Status
from tests.support.stored import repair

ASKED = {"questions": {"q1": "why is cart slow?"}, "investigating": True}


def test_each_moment_is_told_once_however_many_revisions_and_redeliveries_come(night):
    first = night.opens("a").incidents["a"]
    for second in range(2, 60, 4):
        night.until(second).revises("a", title=f"revision at {second}")
    night.until(100).proposes("a")
    night.until(150).revises("a", status=Status.REPAIRING)
    night.until(200).escalates("a")
    night.until(250).escalates("a", "No repair is known. Looked at: logs")
    night.until(300).resolves("a")
    night.until(400).revises("a").notifier.take(first)

    assert night.until(600).heard() == [
        (10, "a opened"),
        (110, "a needs_approval"),
        (210, "a escalated"),
        (310, "a resolved"),
    ]


def test_moments_that_follow_closely_are_one_message_with_the_latest_diagnosis(night):
    night.opens("a").opens("b")
    night.until(4).proposes("a").resolves("b")
    night.until(8).revises("a", title="a better title")

    assert night.until(60).heard() == [(10, "a opened+needs_approval"), (10, "b opened+resolved")]
    assert night.notices[0][2].news[0].incident.title == "a better title"


def test_an_approval_that_was_given_at_once_is_not_asked_for(night):
    night.opens("a").until(50).proposes("a")
    night.until(53).revises("a", status=Status.REPAIRING)

    assert night.until(200).heard() == [(10, "a opened")]


def test_another_plan_is_news_and_so_is_a_repair_that_gets_stuck_after_the_end(night):
    night.opens("a").proposes("a")
    night.until(100).proposes("a")
    night.until(200).resolves("a")
    night.until(300).escalates("a", resolved_ns=None, repairs=[repair("plan-2", "stuck")])
    night.until(400).resolves("a")

    assert [line for _, line in night.until(500).heard()] == [
        *("a opened+needs_approval", "a needs_approval", "a resolved", "a escalated", "a resolved")
    ]


def test_a_receiver_hears_from_its_least_severity_on_and_then_to_the_end(begin):
    night = begin({"chat": {}, "pager": {"min_severity": "high"}})
    night.opens("a", severity=Severity.LOW).opens("b", severity=Severity.MEDIUM)
    night.until(50).revises("a", severity=Severity.HIGH)
    night.until(100).resolves("a", severity=Severity.MEDIUM).resolves("b").until(200)

    assert len(night.heard("chat")) == 4
    assert night.heard("pager") == [(51, "a opened"), (110, "a resolved")]


def test_a_receiver_hears_the_moments_that_it_chose(begin):
    night = begin(
        {
            "pager": {"moments": ["escalated", "resolved"]},
            "starts": {"moments": ["opened"]},
            "ends": {"moments": ["resolved"]},
        }
    )
    night.opens("a").opens("b").proposes("b")
    night.until(50).escalates("a")
    night.until(100).resolves("a").resolves("b").until(200)

    assert night.heard("pager") == [(60, "a escalated"), (110, "a resolved")]
    assert night.heard("starts") == [(10, "b opened"), (10, "a opened")]
    assert night.heard("ends") == [(110, "a resolved"), (110, "b resolved")]


def test_a_replay_is_never_told_or_kept(night):
    night.opens("a", stream="replay-1").until(50).escalates("a")

    assert night.until(200).tries == []
    assert night.state.incidents == {}


def test_a_question_is_told_only_if_it_finds_a_fault(night):
    night.opens("nothing", **ASKED).opens("found", **ASKED).opens("real")
    night.until(5).revises("real", **ASKED)
    night.until(40).resolves("nothing", investigating=False).revises("found", investigating=False)

    assert night.until(200).heard() == [(10, "real opened"), (41, "found opened")]


def test_an_incident_is_told_only_if_it_outlasts_its_silence(night):
    night.silences("a", until=300).silences("b", until=300)
    night.opens("a").opens("b").opens("other")
    night.until(100).escalates("a").resolves("b")

    assert night.until(900).heard() == [(10, "other opened"), (300, "a opened+escalated")]


def test_no_silence_holds_back_a_repair_that_is_stuck(night):
    night.silences("a", until=3000).opens("a")
    night.until(100).escalates("a", repairs=[repair("plan-1", "stuck")])

    assert night.until(300).heard() == [(110, "a opened+escalated")]


def test_a_silence_that_is_lifted_or_no_longer_fits_the_cause_holds_nothing(night):
    night.silences("a", until=3000).silences("b", until=3000).opens("a").opens("b")
    night.until(100).silences("a", until=100)
    night.until(200).revises("b", causes=night.incidents["a"].causes)

    assert night.until(300).heard() == [(101, "a opened"), (201, "b opened")]


def test_what_was_announced_before_a_silence_still_gets_its_resolution(night):
    night.opens("a").until(50).silences("a", since=50, until=3000)
    night.until(60).escalates("a").until(200).resolves("a")

    assert night.until(300).heard() == [(10, "a opened"), (210, "a resolved")]


def test_merged_incidents_are_closed_together_and_only_where_they_were_announced(night):
    night.opens("node").opens("a").opens("b").until(300).opens("unheard").until(302)
    for id in ("a", "b", "unheard"):
        night.resolves(id, merged_into="node")

    assert night.until(900).heard()[3:] == [(312, "a resolved, b resolved")]


def test_a_first_start_tells_what_is_still_open_in_one_message_and_no_history(night):
    night.opens("last-week", ago=600_000).opens("ended", ago=900).resolves("ended", ago=300)
    night.opens("a", ago=9000).opens("b", ago=8000).escalates("b", ago=7000)

    assert night.until(600).heard() == [(10, "b opened+escalated, a opened")]
    assert night.notices[0][2].missed == 0


def test_a_new_receiver_learns_what_is_open_and_the_others_hear_nothing_again(night):
    night.opens("a").opens("b").until(50).resolves("b").until(100)
    night.restart({"chat": {}, "new": {}})

    assert night.until(200).heard("new") == [(101, "a opened")]
    assert len(night.heard("chat")) == 3
