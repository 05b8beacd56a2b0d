"""The graph's exports keep any name as text."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from rootward.events.figures import GraphCall, GraphService, ServiceGraph
from rootward.events.incidents import Status
from rootward.events.telemetry import LIVE
from rootward.formats.graph_text import as_cypher, graph_json
from tests.conftest import skipped_if_missing
from tests.servers.downloads import Missing
from tests.support.commands import rootward
from tests.support.stored import NOON, incident

NAMES = [
    *("cart", 'a"]; x -> y [label="', "back\\", "\\N \\l", "<b>&amp;</b>", "node", "kassa-ö-買"),
    *("a'}) DETACH DELETE s //", "\\u0027}) //", "$name `x`", "two\nlines\x00"),
]


def awkward():
    services = [
        GraphService(name, name, [name], name == "node", 1e-7, None, 1e22) for name in NAMES
    ]
    calls = [GraphCall("cart", name, 2.5 if name == "node" else None) for name in NAMES[1:]]
    return ServiceGraph(LIVE, 1, NOON, NOON, services, calls)


def test_services_name_their_unresolved_incidents(console):
    assert console.get("/api/graph") == graph_json(LIVE, None, [])
    console.store.put_graph(awkward())
    for one in (
        incident("waiting", status=Status.AWAITING_APPROVAL, affected=["node"]),
        incident("over", status=Status.RESOLVED),
        incident("replayed", stream="replay"),
    ):
        console.store.put_incident(one)

    graph = json.loads(rootward("graph", "--format", "json", "--url", console.url).stdout)
    troubled = {one["name"]: one["incidents"] for one in graph["services"] if one["incidents"]}
    assert troubled == {"cart": ["waiting"], "node": ["waiting"]}
    assert [one["callee"] for one in graph["calls"] if one["source"] == "traces"] == ["node"]
    assert "  calls node  2.5/s" in rootward("graph", "--url", console.url).stdout
    assert console.get("/api/graph", stream="replay")["services"] == []


def test_graphviz_draws_each_name_as_it_is(console):
    with skipped_if_missing("Graphviz"):
        if not shutil.which("dot"):
            raise Missing("install graphviz")
    console.store.put_graph(awkward())
    dot = rootward("graph", "--format", "dot", "--url", console.url).stdout
    assert dot == console.http.get("/api/graph?format=dot").text

    drawn = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    groups = list(ElementTree.fromstring(drawn.stdout).findall(".//{*}g"))
    labels = [one.find("{*}text").text for one in groups if one.get("class") == "node"]
    assert sorted(labels) == sorted([*NAMES[:-1], "two\ufffdlines\ufffd"])
    assert sum(one.get("class") == "edge" for one in groups) == len(NAMES) - 1


@pytest.mark.parametrize(
    ("name", "literal"),
    [
        ("a'}) //", r"'a\'}) //'"),
        ("\\u0027", r"'\u005C\u005Cu0027'"),
        ("two\nlines\x00", r"'two\nlines\u0000'"),
    ],
)
def test_cypher_has_each_name_in_one_literal_on_one_line(name, literal):
    graph = ServiceGraph(LIVE, 1, NOON, NOON, [GraphService(name)], [GraphCall(name, name)])
    node, call = as_cypher(graph_json(LIVE, graph, [])).splitlines()
    assert node.startswith(f"MERGE (s:Service {{stream: 'live', name: {literal}}}) SET s += {{")
    assert call.count(literal) == 2
