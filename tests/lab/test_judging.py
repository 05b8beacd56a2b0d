"""The benchmark gives no credit for guessing, and the checks can tell harm from health."""

from benchmarks.lab_judging import judge
from deploy.lab.checks import Customers, Visit, any_customer
from deploy.lab.faults.fault import Cause

CART = Cause("cart", "runtime.crash")
LEDGER = Cause("ledger", "routing.port")


def incident(minute, *causes):
    ranked = [{"entity": {"kind": c.entity, "name": c.name}, "kind": c.kind} for c in causes]
    return {"opened_at": f"2026-01-05T10:{minute:02}:00Z", "causes": ranked}


def test_no_incident_is_a_miss():
    assert not judge([CART], []).detected


def test_only_the_first_cause_counts():
    assert judge([CART], [incident(1, CART, LEDGER)]).kind_right
    assert not judge([CART], [incident(1, LEDGER, CART)]).named_first


def test_a_later_incident_does_not_make_up_for_a_wrong_one():
    verdict = judge([CART], [incident(2, CART), incident(1, LEDGER)])
    assert verdict.detected and not verdict.named_first


def test_the_kind_is_judged_apart_from_the_entity():
    verdict = judge([CART], [incident(1, Cause("cart", "unknown"))])
    assert verdict.named_first and not verdict.kind_right


def test_a_node_is_not_a_service_of_the_same_name():
    node = Cause(None, "node.contention", "node")
    assert judge([node], [incident(1, Cause("n1", "node.contention", "node"))]).kind_right
    assert not judge([node], [incident(1, Cause("n1", "node.contention"))]).named_first


def test_two_faults_need_both_names():
    both, other = [CART, LEDGER], Cause("frontend", "code.exception")
    assert judge(both, [incident(1, LEDGER), incident(2, CART)]).kind_right
    assert judge(both, [incident(1, LEDGER, CART, other)]).kind_right
    assert not judge(both, [incident(1, LEDGER, other, CART)]).named_first
    assert not judge(both, [incident(1, LEDGER, CART), incident(2, other)]).named_first


def visits(path, *, good=10, failed=0, took_ms=20):
    return [Visit(0, path, ok, took_ms) for ok in [True] * good + [False] * failed]


def test_one_failure_is_not_yet_harm_but_is_not_health_either():
    assert not any_customer.judge(visits("/cart")).harm
    assert not Customers().judge(visits("/cart", failed=1)).harm
    assert any_customer.judge(visits("/cart", failed=1)).harm


def test_a_slow_page_is_harm_though_nothing_fails():
    assert Customers().judge(visits("/products", took_ms=400)).harm
    assert not Customers().judge(visits("/checkout", took_ms=400)).harm


def test_named_pages_must_each_suffer():
    check = Customers(paths=("/cart", "/checkout"))
    assert not check.judge(visits("/cart", failed=5) + visits("/checkout")).harm
    assert check.judge(visits("/cart", failed=5) + visits("/checkout", failed=5)).harm
