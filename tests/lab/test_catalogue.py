"""What holds for every fault, seen without a cluster."""

import json
import re
from pathlib import Path

import pytest

from deploy.lab import identities, manifests
from deploy.lab.cluster import Cluster
from deploy.lab.commands import LabError
from deploy.lab.faults import BY_CATEGORY, CATALOGUE, chosen
from deploy.lab.shop import Shop

SITE = manifests.Site("localhost:5050/shop:1", "http://10.244.0.1:4318", mounts_code=False)
DOCS = Path(__file__).parents[2] / "docs"

every_fault = pytest.mark.parametrize("fault", CATALOGUE.values(), ids=CATALOGUE)


class Recorder(Cluster):
    """Keeps what would have been sent to a cluster."""

    def __init__(self):
        self.sent = []

    def kubectl(self, *arguments, stdin=""):
        self.sent += [*arguments, stdin]
        return ""

    def get(self, what, *_):
        node = {"status": {"capacity": {"cpu": "2"}}}
        return {"items": [node] if what == "nodes" else []}


def sent_by(edit):
    cluster = Recorder()
    edit(Shop(cluster, SITE))
    return " ".join(cluster.sent)


def test_the_catalogue_covers_four_categories_with_distinct_names():
    assert len(BY_CATEGORY) == 4
    assert all(len(faults) >= 4 for faults in BY_CATEGORY.values())
    assert len(CATALOGUE) == sum(map(len, BY_CATEGORY.values())) >= 26
    assert 21 <= sum(fault.repairable for fault in CATALOGUE.values()) < len(CATALOGUE)


@every_fault
def test_each_cause_is_a_part_of_the_shop(fault):
    names = {"service": manifests.SERVICES, "namespace": [manifests.NAMESPACE], "node": [None]}
    assert fault.causes
    assert all(cause.name in names[cause.entity] for cause in fault.causes)


@every_fault
def test_an_injection_does_not_give_itself_away(fault):
    sent = sent_by(fault.inject)
    # Kubernetes has words of its own that are also the names of faults.
    sent = sent.replace("resourcequota", "").replace('"privileged"', "")
    sent = sent.replace('"name": "cluster-admin"', "")
    telling = [*CATALOGUE, *(cause.kind for cause in fault.causes), "fault", "inject", "chaos"]
    assert sent.strip()
    assert not re.findall(rf"\b(?:{'|'.join(map(re.escape, telling))})\b", sent)


@every_fault
def test_an_injection_names_no_address_outside_the_lab(fault):
    sent = sent_by(fault.inject)
    hosts = re.findall(r'(?:http://|"image": ")([^:/"]+)', sent)
    inside = r"localhost|127\.0\.0\.1|10\.244\.0\.1|[a-z]+(\.shop(\.svc\.cluster\.local)?)?"
    assert all(re.fullmatch(inside, host) for host in hosts)


def test_the_docs_list_each_fault_as_it_is():
    rows = (DOCS / "lab.md").read_text().splitlines()
    for fault in CATALOGUE.values():
        [row] = [row for row in rows if row.startswith(f"| `{fault.name}`")]
        assert all(f"`{cause.kind}`" in row for cause in fault.causes)
        assert row.endswith("| machine |" if fault.repairable else "| person |")


def test_the_collector_can_only_read_and_never_a_secret():
    rules = identities.RULES["collector"]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert not re.search(r"secrets|\*|proxy|exec", json.dumps(rules))


def test_an_unknown_fault_is_refused_with_the_remedy():
    with pytest.raises(LabError, match=r"'zero-replica'.*list"):
        chosen(["zero-replica"], own_cluster=True)


def test_a_fault_that_needs_our_cluster_is_left_out_elsewhere_and_refused_by_name():
    assert CATALOGUE["slow-release"] not in chosen([], own_cluster=False)
    with pytest.raises(LabError, match="own cluster"):
        chosen(["slow-release"], own_cluster=False)
