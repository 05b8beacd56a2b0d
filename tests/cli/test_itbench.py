import json

import pytest

from rootward.cli.main import main
from tests.support.clusters import app, condition, node, unready
from tests.support.traffic import Fault, traffic, write_csv
from tests.support.wire import webhook


@pytest.fixture
def case(tmp_path):
    (tmp_path / "case").mkdir()
    return tmp_path / "case"


def output_for(case):
    path = case.parent / "agent_output.json"
    assert main(["analyze", str(case), "--itbench", str(path)]) == 0
    return json.loads(path.read_text())


def write_cluster(case, *documents):
    items = [{"apiVersion": "v1"} | one for one in documents]
    listed = {"apiVersion": "v1", "kind": "List", "items": items}
    (case / "cluster.json").write_text(json.dumps(listed))


def causes(output):
    return [one["name"] for one in output["entities"] if one["contributing_factor"]]


def hops(output):
    """Every hop is between entities of the file, and says how and to what effect."""
    names = {one["name"] for one in output["entities"]}
    for one in output["propagations"]:
        assert {one["source"], one["target"]} <= names
        assert one["condition"] and one["effect"]
    return [(one["source"], one["target"]) for one in output["propagations"]]


def calling(name, callee, **options):
    variable = {"name": "NEXT_URL", "value": f"http://{callee}:8080"}
    return app(name, container={"env": [variable]}, **options)


def test_a_fault_in_traces_propagates_to_its_callers_and_explains_their_alert(case):
    write_csv(traffic(200, Fault("errors", "billing", 100)), case)
    for name, service in {"Failing": "web", "Elsewhere": "mailer"}.items():
        fired = webhook({"alertname": name, "service": service}, fingerprint=name)
        (case / f"{name}.json").write_text(json.dumps(fired | {"groupKey": name}))
    output = output_for(case)
    billing, orders, web = (f"prod/Service/{name}" for name in ("billing", "orders", "web"))
    assert causes(output) == [billing]
    assert set(output["entities"][0]) == {"name", "contributing_factor", "reasoning", "evidence"}
    assert "traces: " in output["entities"][0]["evidence"]
    assert hops(output) == [(billing, orders), (orders, web)]
    explained = {one["alert"]: one for one in output["alerts_explained"]}
    assert billing in explained["Failing"]["explanation"]
    assert (explained["Failing"]["explained"], explained["Elsewhere"]["explained"]) == (True, False)


def test_the_object_that_is_wrong_is_the_cause_and_workloads_keep_their_kind(case):
    till = app("till", kind="StatefulSet")
    till.service["spec"]["ports"][0]["targetPort"] = 9090
    write_cluster(case, node(), *calling("door", "till"), *till)
    output = output_for(case)
    assert causes(output) == ["shop/Service/till"]
    assert hops(output) == [
        ("shop/Service/till", "shop/StatefulSet/till"),
        ("shop/StatefulSet/till", "shop/Deployment/door"),
    ]


def test_a_node_has_no_namespace_and_propagates_to_what_runs_on_it(case):
    lost = condition("Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting status.")
    till = app("till")
    unready(till.pods[0])
    write_cluster(case, node("n1", conditions=[lost]), node("n2"), *till)
    output = output_for(case)
    assert causes(output) == ["/Node/n1"]
    assert hops(output) == [("/Node/n1", "shop/Deployment/till")]


def test_no_incident_gives_empty_lists_and_an_earlier_file_is_replaced(case):
    write_cluster(case, node(), *app("till"))
    empty = {"entities": [], "propagations": [], "alerts_explained": []}
    assert output_for(case) == output_for(case) == empty


@pytest.mark.parametrize(
    ("target", "complaint"),
    [("cluster.json", "would overwrite"), (".", "is a folder"), ("no/out.json", "no folder")],
)
def test_a_path_that_will_not_do_is_refused_and_nothing_is_lost(case, capsys, target, complaint):
    write_cluster(case, node())
    before = (case / "cluster.json").read_text()
    assert main(["analyze", str(case), "--itbench", str(case / target)]) == 2
    assert complaint in capsys.readouterr().err
    assert (case / "cluster.json").read_text() == before
