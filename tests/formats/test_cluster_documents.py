import json
from textwrap import indent

import pytest
import yaml

from rootward.events.codec import encode
from rootward.events.objects import Ref
from rootward.formats.cluster.manifests import declared_in
from rootward.formats.cluster.yaml_documents import yaml_documents
from rootward.formats.decoded import Rejection
from tests.support.files import read_content
from tests.support.kubectl import DUMP, MANIFEST, POD_REF, Look, listed, observed, written

A, B = observed("Service", "a"), observed("Service", "b")
BARE = [{"metadata": one["metadata"]} for one in (A, B)]


@pytest.mark.parametrize(
    "text",
    [
        listed(A, B),
        yaml.dump(json.loads(listed(A, B))),
        json.dumps({"kind": "ServiceList", "apiVersion": "v1", "items": BARE}),
        json.dumps(A, indent=2) + json.dumps(B),
        json.dumps([A, B]),
        listed(A, B).replace('"List"', '"list"'),
        yaml.dump_all([A, None, B]),
        yaml.dump(A) + yaml.dump(B),
        indent(yaml.dump_all([A, B]), "    "),
        "$ kubectl get svc -o yaml\n" + yaml.dump_all([A, B]),
        "# kubectl get svc -o json\n" + listed(A, B),
        "// saved today\n" + listed(A, B),
        yaml.dump_all([A, B]).replace(" ", "\xa0"),
        yaml.dump_all([A, B]).replace("name:", "\x1b[36mname\x1b[0m:"),
        listed(A, B, observed("Widget", "c"), observed("Service", "d", apiVersion="x.example/v1")),
    ],
    ids=range(15),
)
def test_the_ways_to_print_two_objects(tmp_path, text):
    look = Look(tmp_path, text)
    assert [(one.ref.name, one.partial) for one in look.objects.values()] == [
        ("a", False),
        ("b", False),
    ]
    assert (look.problems, look.cluster.declared) == ([], [])


@pytest.mark.parametrize(
    "status", ["", "status: {}\n", "status: {replicas: 0, loadBalancer: {}}\n"]
)
def test_a_manifest_is_declared_and_not_observed(tmp_path, status):
    look = Look(tmp_path, "# The cart.\n---\n" + MANIFEST + status)
    assert [one.ref for one in look.cluster.declared] == [Ref("Deployment", "default", "cart")]
    assert look.objects == {}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
TOWER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ("a: b\n c: hush\n", "line 17: is not valid YAML: mapping values are not allowed"),
        ("a: !!python/name:os.getcwd\n", "line 16: is not valid YAML: could not determine"),
        ("a: !!int hush\n", "line 15: begins YAML with a character or value that cannot"),
        ("a: " + "[" * 100_000 + "\n", " nest"),  # newer versions of libyaml refuse it first
        (TOWER, "is nested more than 100 levels deep"),
        (BOMB, "repeats too much through aliases"),
        ("a: &a [*a]\n", "has an alias of itself"),
        ("a: b\nc: {{ include x }}\n", "line 17: is a template; render it first"),
        ('kind: Pod\nb: "{{ .Values.b }}"\n', "line 17: is a template; render it first"),
        ("a: b\n", "is no Kubernetes object: it has no kind"),
        ("kind: Pod\nmetadata: 3\n", "is a Pod without metadata.name"),
        ("kind: pod\n", "has the kind pod, which Kubernetes spells Pod"),
    ],
    ids=range(12),
)
def test_a_bad_document_costs_no_other(tmp_path, bad, problem):
    look = Look(tmp_path, f"{MANIFEST}---\n{bad}---\n{MANIFEST.replace('cart', 'pay')}")
    assert [one.ref.name for one in look.cluster.declared] == ["cart", "pay"]
    (said,) = look.problems
    assert problem in said
    assert "hush" not in said


def test_aliases_are_counted_over_the_whole_file():
    document = "".join(BOMB.splitlines(keepends=True)[:16])
    refused = [isinstance(one, Rejection) for one in yaml_documents(f"---\n{document}" * 4)]
    assert (refused[0], refused[-1]) == (False, True)


@pytest.mark.parametrize("value", ["b", "|\n    - b\n\n    - c", '"b\n- c"'])
def test_a_long_list_is_loaded_in_batches_to_the_same_value(monkeypatch, value):
    monkeypatch.setattr("rootward.formats.cluster.yaml_documents._BATCH_CHARACTERS", 4)
    text = "apiVersion: v1\nitems:\n" + f"- n: 1\n  a: {value}\n" * 3 + "kind: List\n"
    assert [one.value for one in yaml_documents(text)] == [yaml.safe_load(text)]


def test_a_whole_number_may_be_written_as_a_float(tmp_path):
    look = Look(tmp_path, listed(observed("Deployment", "a", spec={"replicas": 3.0})))
    assert look.only("Deployment").desired == 3


def test_json_that_is_too_deep_is_refused(tmp_path):
    deep = observed("Service", "b", spec=json.loads("[" * 200 + "]" * 200))
    look = Look(tmp_path, listed(A, deep))
    assert look.problems == ["line 1, item 2: is nested more than 100 levels deep"]


def test_values_stay_text_that_can_be_sent(tmp_path):
    as_yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {a: 2024-02-14, b: =}\n"
    as_json = listed(observed("ConfigMap", "d", data={"a": "\ud800 \U0001f600 \\ud800"}))
    look = Look(tmp_path, as_yaml, as_json)
    assert look.cluster.declared[0].data == {"a": "2024-02-14", "b": "="}
    assert look.only("ConfigMap").data == {"a": "? \U0001f600 \\ud800"}
    assert encode(look.cluster)


def test_no_value_of_a_secret_is_kept(tmp_path):
    manifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, annotations: {b: hush}}\n"
    live = listed(observed("Secret", "b", data={"c": "hush"}))
    look = Look(tmp_path, manifest + "stringData: {c: hush}\n", live)
    assert (len(look.cluster.declared), len(look.objects)) == (1, 1)
    assert "hush" not in repr(look.cluster)


def test_an_audit_log_stays_a_log(tmp_path):
    line = {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "requestObject": {"metadata": {}}}
    line |= {"timestamp": "2024-02-14T10:00:00Z", "level": "info", "message": "created"}
    assert (
        read_content(tmp_path, f"{json.dumps(line)}\n" * 3, "a.log").report.read_as == "log lines"
    )


def test_a_dump_has_objects_on_both_sides_of_its_logs(tmp_path):
    look = Look(tmp_path, DUMP + "\n{ broken\n")
    assert [ref.kind for ref in look.objects] == ["Pod", "Service", "LogTail"]
    tail = look.objects[Ref("LogTail", "shop", f"{POD_REF.name}/main")]
    assert [line.text for line in tail.lines] == ["starting", "fatal: no disk"]
    assert look.problems[0].startswith(f"line {DUMP.count(chr(10)) + 2}: begins no valid JSON")


def test_a_folder_of_manifests(tmp_path):
    files = {
        "apps/cart.yaml": MANIFEST,
        "exported.json": listed(A),
        "broken.yaml": "apiVersion: v1\nkind: Pod\n  a: b\n",
        "README.md": f"# Shop\n\nApply this:\n\n{MANIFEST.replace('cart', 'example')}",
    }
    objects, problems = declared_in(written(tmp_path, files), "prod")
    assert [str(one.ref) for one in objects] == ["Deployment prod/cart", "Service shop/a"]
    (problem,) = problems
    assert "broken.yaml line 3: is not valid YAML" in problem


def test_a_missing_folder_is_a_problem(tmp_path):
    objects, (problem,) = declared_in(tmp_path / "gone")
    assert (objects, "gone" in problem) == ([], True)
