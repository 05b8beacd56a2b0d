from datetime import UTC, datetime

import pytest

from rootward.demo.verdict import judge, judge_repair

BROKEN_AT = datetime(2026, 1, 5, 10, 2, 0, 400_000, tzinfo=UTC)


def incident(*blamed, kind="service", opened_at="2026-01-05T10:02:08Z"):
    causes = [{"entity": {"kind": kind, "name": name}} for name in blamed]
    return {"id": "inc-1", "status": "open", "opened_at": opened_at, "causes": causes}


@pytest.mark.parametrize("opened_at", ["2026-01-05T10:02:08Z", "2026-01-05T10:02:00Z"])
def test_one_incident_that_blames_the_broken_service_first_is_right(opened_at):
    incidents = [incident("ledger", "payments", opened_at=opened_at)]
    assert judge(incidents, broken="ledger", broken_at=BROKEN_AT).right


@pytest.mark.parametrize(
    ("incidents", "reason"),
    [
        ([], "no incident in time"),
        ([incident("payments", "ledger")], "blamed service payments"),
        ([incident("ledger", kind="node")], "blamed node ledger"),
        ([incident()], "no cause"),
        ([incident("ledger"), incident("ledger")], "2 incidents"),
        ([incident("ledger", opened_at="2026-01-05T10:01:58Z")], "before anything was broken"),
    ],
)
def test_anything_else_is_wrong_and_says_why(incidents, reason):
    verdict = judge(incidents, broken="ledger", broken_at=BROKEN_AT)
    assert not verdict.right
    assert reason in verdict.reason


def test_an_incident_in_a_healthy_shop_is_wrong_even_if_it_guesses_well():
    verdict = judge([incident("ledger")], broken="ledger", broken_at=None)
    assert not verdict.right
    assert "before anything was broken" in verdict.reason


@pytest.mark.parametrize(
    ("status", "stages", "failed", "right"),
    [
        ("resolved", ["stale", "committed"], 0, True),
        ("resolved", [], 0, False),
        ("resolved", ["rolled_back"], 0, False),
        ("open", ["committed"], 0, False),
        ("resolved", ["committed"], 8, False),
    ],
)
def test_a_repair_needs_a_commit_a_resolution_and_served_customers(status, stages, failed, right):
    ended = {"status": status, "repairs": [{"stage": stage} for stage in stages]}
    assert judge_repair(ended, {"requests": 25, "failed": failed}).right is right
    assert not judge_repair(ended, None).right
