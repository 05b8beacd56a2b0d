"""Tasks, the choice between probing and repairing, questions, and a model's advice."""

import pytest

from rootward.events.actions import Author, Plan
from rootward.events.alerts import Alert
from rootward.events.incidents import Status
from rootward.events.inquiries import Consultation, Question
from rootward.events.memory import Task, TaskStatus
from rootward.events.probes import (
    Culprit,
    FindTraces,
    Outcome,
    ProbeRequest,
    Quote,
    SearchLogs,
    StepResult,
)
from rootward.events.telemetry import LIVE
from rootward.observer.agent.questions import service_in
from tests.agent.scenes import NOTHING, Others, failing, played, requests, shop, unpullable
from tests.support.pipeline import verdict
from tests.support.traffic import at

BROKEN = {0: shop(), 60: shop(billing=unpullable())}
ALERT = {100: lambda _: Alert(LIVE, "f1", "OrdersFail", True, at(100), service="web")}
MODEL = {"url": "http://127.0.0.1:1/v1", "model": "any"}


def asked(text):
    return {100: lambda _: Question(LIVE, "q1", at(100), text)}


def order_of_work(seen):
    return [type(event) for event in seen.sent if isinstance(event, Plan | ProbeRequest)]


def test_a_sure_cause_is_repaired_first_unless_the_schedule_is_fixed():
    assert order_of_work(played(BROKEN, 80))[0] is Plan
    assert order_of_work(played(BROKEN, 80, agent={"schedule": "fixed"})) == [ProbeRequest, Plan]


def test_a_high_balance_probes_before_it_repairs():
    assert order_of_work(played(BROKEN, 80, agent={"balance": 0.9}))[0] is ProbeRequest


def test_an_unexplained_alert_is_split_into_tasks_that_run_in_the_order_of_their_needs():
    seen = played({0: shop()}, 110, requests(110), also=ALERT)
    tasks = {task.id: task for task in seen.all(Task)}
    assert {"1-logs-web", "1-traces-web", "1-logs-orders", "1-describe-web"} <= tasks.keys()
    assert all(task.priority > 0 and task.cost > 0 for task in tasks.values())
    assert tasks["1-logs-orders"].after == ["1-logs-web"]
    ran = [request.id.partition("/")[2] for request in seen.all(ProbeRequest)]
    assert ran.index("1-logs-web") < ran.index("1-logs-orders")
    assert len(ran) == len(set(ran))


def finding_errors(tool):
    if isinstance(tool, FindTraces):
        culprit = Culprit("billing", "GET /billing", 30, 40, message="connection pool exhausted")
        return StepResult(Outcome.OK, "traces", "30 fail", culprits=[culprit])
    if isinstance(tool, SearchLogs) and tool.service == "web":
        return StepResult(
            Outcome.OK, "logs", "", quotes=[Quote("web", "orders answered 502", 30, 90)]
        )
    return NOTHING


def test_what_probes_find_moves_the_ranking():
    def first_cause(others):
        return verdict(played({}, 110, requests(110), others, also=ALERT).incidents[0])

    assert first_cause(Others()) == ("web", "unknown")
    assert first_cause(Others(finds=finding_errors)) == ("billing", "dependency.connections")


def test_a_probe_that_never_answers_delays_only_itself_and_steps_run_out():
    silent = Others(finds=lambda _: None)
    seen = played({0: shop()}, 260, requests(260), silent, also=ALERT, agent={"max_steps": 5})
    assert len(seen.all(ProbeRequest)) == 2
    assert sum(task.status is TaskStatus.FAILED for task in seen.all(Task)) == 2
    assert seen.incidents[0].status is Status.ESCALATED


@pytest.mark.parametrize(
    ("text", "service"),
    [
        ("why is checkout timing out?", "checkout"),
        ("Is CART-service ok, or checkout?", "cart-service"),
        ("the cart is slow", "cart-service"),
        ("chekout fails", "checkout"),
        ("what is going on?", ""),
    ],
)
def test_a_question_names_its_service(text, service):
    assert service_in(text, ["cart-service", "checkout", "web"]) == service


def test_a_question_about_a_fault_that_is_going_on_is_answered_by_its_incident():
    seen = played({}, 110, failing(110, 40), also=asked("why does web fail?"))
    [incident] = seen.incidents
    assert (incident.questions, verdict(incident)[0]) == ({"q1": "why does web fail?"}, "billing")


def test_a_question_about_a_healthy_system_is_probed_and_closed():
    seen = played({0: shop()}, 110, requests(110), also=asked("why is web slow?"))
    [incident] = seen.incidents
    assert seen.all(ProbeRequest)
    assert (incident.status, incident.causes, incident.alerts) == (Status.RESOLVED, [], [])
    assert incident.title.startswith("Nothing wrong was found")
    assert not incident.investigating


def test_a_question_finds_old_trouble_but_repairs_nothing():
    others = Others(finds=finding_errors)
    seen = played({0: shop()}, 160, requests(160), others, also=asked("why does web fail?"))
    [incident] = seen.incidents
    assert (verdict(incident)[0], incident.status) == ("billing", Status.OPEN)
    assert seen.all(Plan) == []


def restart_orders(consultation):
    [option] = [
        one for one in consultation.options if one.title == "Restart Deployment shop/orders"
    ]
    return {"service": "orders", "claim": "it hangs", "citations": ["a fact"], "option": option.id}


def test_a_model_is_asked_once_about_what_the_rules_leave_and_its_plan_says_whose_it_is():
    seen = played(
        {0: shop()}, 200, requests(200), Others(advises=restart_orders), also=ALERT, llm=MODEL
    )
    [plan], [incident] = seen.all(Plan), seen.incidents
    assert len(seen.all(Consultation)) == 1
    assert (plan.author, plan.target) == (Author.MODEL, "orders")
    assert [one.source for one in incident.causes[0].evidence] == ["model", "probes"]


def test_a_model_cannot_choose_what_it_was_not_offered():
    others = Others(advises=lambda asked: restart_orders(asked) | {"option": "delete it all"})
    seen = played({0: shop()}, 200, requests(200), others, also=ALERT, llm=MODEL)
    assert (len(seen.all(Consultation)), seen.all(Plan)) == (1, [])


def test_no_model_is_asked_about_what_the_rules_explain():
    assert played({0: shop()}, 220, failing(220, 100), llm=MODEL).all(Consultation) == []
