"""Which repair is proposed for which fault."""

import pytest

from rootward.events.actions import ActionKind, Plan, Restart, RunAction, RunbookOffer, digest_of
from rootward.events.incidents import FieldChange, Status
from rootward.formats.cluster.objects import typed
from tests.agent.scenes import failing, played, requests, shop, unpullable
from tests.support.clusters import app, crashing, document, env, unscheduled, waiting

IMAGE = "/spec/template/spec/containers/[main]/image"


def the_plan(seen):
    [plan] = seen.all(Plan)
    return plan


def test_a_bad_image_is_rolled_back_to_the_last_good_one():
    broken = unpullable()
    seen = played({0: shop(), 60: shop(billing=broken)}, 80, requests(60))
    plan, [incident] = the_plan(seen), seen.incidents
    [step] = plan.steps
    assert step.kind is ActionKind.ROLL_BACK
    assert (step.before, step.after) == (
        {IMAGE: "registry.example/billing:typo"},
        {IMAGE: "registry.example/billing:1"},
    )
    assert step.digest == digest_of(typed(broken.workload).fields)
    assert (plan.target, plan.scope) == ("billing", ["billing", "orders", "web"])
    assert plan.cures == ["shop\tbilling\timage.not_found"]
    assert incident.status is Status.AWAITING_APPROVAL
    [repair] = incident.repairs
    assert (repair.id, repair.digest) == (plan.id, plan.digest)
    assert repair.steps[0].diff[0].after == "registry.example/billing:1"


def pinned():
    one = app("billing", spec={"nodeSelector": {"disk": "ssd"}})
    unscheduled(
        one.pods[0], "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."
    )
    return one


def misrouted():
    one = app("billing")
    one.service["spec"]["selector"] = {"app": "biling"}
    return one


def limited(memory):
    return app("billing", container={"resources": {"limits": {"memory": memory}}})


def killed(memory):
    one = limited(memory)
    crashing(one.pods[0], "OOMKilled", 137)
    return one


@pytest.mark.parametrize(
    ("good", "broken", "kind"),
    [
        (app("billing"), pinned(), ActionKind.REPAIR_PLACEMENT),
        (app("billing"), misrouted(), ActionKind.REPAIR_SERVICE),
        (limited("256Mi"), killed("20Mi"), ActionKind.SET_RESOURCES),
        (app("billing"), app("billing", replicas=0), ActionKind.SCALE),
    ],
)
def test_undoing_a_change_is_typed_by_what_it_touches(good, broken, kind):
    caller = app("api", container=env(BILLING_ADDR="billing:8080"))
    history = {0: shop(caller, billing=good), 20: shop(caller, billing=broken)}
    [step] = the_plan(played(history, 90)).steps
    assert step.kind is kind


def test_with_no_history_a_limit_that_kills_is_doubled():
    [step] = the_plan(played({0: shop(billing=killed("64Mi"))}, 40)).steps
    assert list(step.after.values()) == ["128Mi"]


def test_a_version_that_was_never_seen_healthy_is_not_restored():
    other = unpullable()
    other.workload["spec"]["template"]["spec"]["containers"][0]["image"] += "2"
    assert played({0: shop(billing=unpullable()), 4: shop(billing=other)}, 60).all(Plan) == []


def test_a_release_from_before_the_watch_goes_back_to_its_older_replica_set():
    broken, older = unpullable(), app("billing").replica_set
    older["metadata"] |= {"name": "billing-old", "annotations": {REVISION: "1"}}
    older["spec"] = older["spec"] | {"replicas": 0}
    broken.replica_set["metadata"]["annotations"] = {REVISION: "2"}
    [step] = the_plan(played({0: shop(older, billing=broken)}, 40)).steps
    assert step.after == {IMAGE: "registry.example/billing:1"}


REVISION = "deployment.kubernetes.io/revision"
READS = {"envFrom": [{"configMapRef": {"name": "rates"}}]}


def with_rates(**data):
    return shop(document("ConfigMap", "rates", data=data), billing=app("billing", container=READS))


def test_a_config_map_is_restored_and_its_readers_restarted():
    history = {0: with_rates(VAT="19"), 100: with_rates(VAT="x")}
    seen = played(history, 180, failing(180, 102))
    restore, restart = the_plan(seen).steps
    assert (restore.kind, restore.after) == (ActionKind.RESTORE_CONFIG_MAP, {"/data/VAT": "19"})
    assert isinstance(restart, Restart)
    assert [step.reversible for step in seen.incidents[0].repairs[0].steps] == [True, False]


def test_a_deleted_config_map_is_made_again():
    stuck = app("billing", container=READS)
    waiting(stuck.pods[0], "CreateContainerConfigError", 'configmap "rates" not found')
    [step] = the_plan(played({0: with_rates(VAT="19"), 20: shop(billing=stuck)}, 60)).steps
    assert (step.uid, step.before, step.after) == ("", {}, {"/data/VAT": "19"})


def test_one_that_a_controller_managed_is_not_made_again():
    stuck = app("billing", container=READS)
    waiting(stuck.pods[0], "CreateContainerConfigError", 'configmap "rates" not found')
    marked = {"kustomize.toolkit.fluxcd.io/name": "shop"}
    before = with_rates(VAT="19")
    before[-1]["metadata"]["labels"] = marked
    scene = played({0: before, 20: shop(billing=stuck)}, 60)
    assert (scene.all(Plan), len(scene.incidents)) == ([], 1)


def test_a_change_that_someone_has_already_undone_is_not_planned_for():
    history = {0: with_rates(VAT="19"), 100: with_rates(VAT="x"), 110: with_rates(VAT="19")}
    assert played(history, 180, failing(180, 102)).all(Plan) == []


def runbook(name, **match):
    shown = [FieldChange("flag", None, "off")]
    return RunbookOffer(name, "d1", f"Run {name}", parameters=["service"], shown=shown, **match)


def test_a_runbook_action_is_chosen_by_service_kind_and_text():
    offers = [
        runbook("other-service", services=["web"]),
        runbook("other-kind", kinds=["resource.*"]),
        runbook("other-text", text="disk full"),
        runbook("this", services=["bill*"], kinds=["code.*"], text="FAILED IN billing"),
    ]
    plan = the_plan(played({}, 160, failing(160, 100), runbooks=offers, writes=False))
    assert plan.steps == [RunAction("this", "d1", {"service": "billing"})]


def test_where_nothing_can_be_repaired_an_incident_stays_open():
    [incident] = played({}, 220, failing(220, 100), writes=False).incidents
    assert (incident.status, incident.repairs) == (Status.OPEN, [])


def test_with_no_known_repair_it_is_escalated_with_what_was_learned():
    [incident] = played({0: shop()}, 220, failing(220, 100)).incidents
    assert incident.status is Status.ESCALATED
    assert "No repair is known" in incident.escalation
    assert "billing, code.exception" in incident.escalation
    assert "logs of billing" in incident.escalation
