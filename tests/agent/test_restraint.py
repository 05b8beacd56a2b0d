"""Plans that must not be made."""

import pytest

from rootward.events.actions import ActionKind, Plan
from rootward.events.inquiries import Question
from rootward.events.memory import Feedback, Verdict
from rootward.events.repairs import Stage, Withdrawal
from rootward.events.telemetry import LIVE
from tests.agent.scenes import Others, failing, played, requests, shop, unpullable
from tests.support.clusters import app, crashing, document, env, waiting
from tests.support.traffic import at


def release(version, namespace="shop"):
    return app("billing", namespace, container={"image": f"registry.example/billing:{version}"})


def images(seen):
    return [tuple(step.after.values()) for plan in seen.all(Plan) for step in plan.steps]


def test_a_namesake_in_another_namespace_is_left_alone():
    broken = release("typo", "staging")
    waiting(broken.pods[0], "ErrImagePull", "rpc error: code = NotFound")
    history = {
        0: shop(release(1, "staging")),
        18: shop(broken),
        20: shop(broken, billing=release(2)),
    }
    [plan] = played(history, 60).all(Plan)
    assert [step.object.namespace for step in plan.steps] == ["staging"]


def test_telemetry_alone_repairs_no_name_that_two_namespaces_share():
    other = release(1, "staging")
    history = {0: shop(other), 100: shop(other, billing=release(2))}
    assert played(history, 180, failing(180, 102)).all(Plan) == []


@pytest.mark.parametrize("theirs", [1, 3], ids=["rolled back", "fixed forward"])
def test_what_a_person_has_changed_since_is_not_changed_again(theirs):
    others = Others()
    history = {0: shop(), 10: shop(billing=release(2)), 260: shop(billing=release(theirs))}
    also = {262: others.later(Stage.STALE, 262)}
    seen = played(history, 300, failing(300, 200), others, also=also)
    assert images(seen) == [("registry.example/billing:1",)]


def test_a_false_verdict_withdraws_the_plan_and_makes_no_broken_spec_good():
    def false(incidents):
        return Feedback(LIVE, incidents[0].id, at(40), Verdict.FALSE)

    history = {
        0: shop(),
        20: shop(billing=unpullable()),
        60: shop(),
        150: shop(billing=unpullable()),
    }
    seen = played(history, 180, also={40: false})
    assert len(seen.all(Withdrawal)) == 1
    assert images(seen) == [("registry.example/billing:1",)] * 2


def test_the_limit_that_is_doubled_is_the_killed_containers_and_only_once():
    def killed(memory):
        proxy = {"name": "proxy", "image": "p", "resources": {"limits": {"memory": "32Mi"}}}
        main = {"name": "main", "image": "m", "resources": {"limits": {"memory": memory}}}
        one = app("billing", spec={"containers": [proxy, main]})
        statuses = one.pods[0]["status"]["containerStatuses"]
        statuses.reverse()
        crashing(one.pods[0], "OOMKilled", 137)
        return shop(billing=one)

    seen = played({0: killed("64Mi"), 30: killed("128Mi")}, 140, None, Others(Stage.COMMITTED))
    [plan] = seen.all(Plan)
    assert plan.steps[0].after == {
        "/spec/template/spec/containers/[main]/resources/limits/memory": "128Mi"
    }


def test_every_reader_that_is_restarted_is_watched_by_the_gate():
    reads = {"envFrom": [{"configMapRef": {"name": "rates"}}]}

    def with_rates(vat):
        rates = document("ConfigMap", "rates", data={"VAT": vat})
        return shop(rates, app("mail", container=reads), billing=app("billing", container=reads))

    [plan] = played({0: with_rates("19"), 100: with_rates("x")}, 180, failing(180, 102)).all(Plan)
    assert plan.scope == ["billing", "mail", "orders", "web"]


def test_a_deleted_service_is_made_again_by_a_restore():
    caller, bare = app("api", container=env(BILLING_ADDR="billing:8080")), app("billing")
    bare.service = None
    history = {0: shop(caller), 100: shop(caller, billing=bare)}
    [plan] = played(history, 180, failing(180, 102)).all(Plan)
    assert [(step.kind, step.uid) for step in plan.steps] == [(ActionKind.RESTORE, "")]


def test_a_model_is_offered_no_repair_for_a_mere_question():
    offered = []

    def advises(consultation):
        offered.append(consultation.options)
        return {}

    also = {100: lambda _: Question(LIVE, "q1", at(100), "is web well?")}
    model = {"url": "http://127.0.0.1:1/v1", "model": "any"}
    played({0: shop()}, 110, requests(110), Others(advises=advises), also=also, llm=model)
    assert offered == [[]]
