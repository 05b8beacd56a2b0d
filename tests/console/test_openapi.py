"""The API's description is valid, names every route, and fits what the routes really answer."""

import re
import time
from contextlib import closing
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from fastapi.openapi.utils import get_openapi
from openapi_schema_validator import OAS31Validator, oas31_format_checker
from openapi_spec_validator import validate

from rootward.adapters.bus import Message
from rootward.adapters.journal import Journal
from rootward.adapters.publisher import Publisher
from rootward.adapters.sqlite_store import SqliteStore
from rootward.console import routes as console_routes
from rootward.console.openapi.document import document
from rootward.console.readings import Readings
from rootward.events.alerts import Alert
from rootward.events.codec import encode, frame
from rootward.events.incidents import Evidence, FieldChange, Flaw, Status
from rootward.events.memory import ToolCall
from rootward.events.plumbing import DeadLetter
from rootward.events.probes import Culprit
from rootward.events.repairs import Stage
from rootward.events.status import Source
from rootward.events.telemetry import LIVE, Watermark
from rootward.events.topics import Topic
from rootward.gateway import routes as gateway_routes
from rootward.indexer.handler import Indexer
from rootward.runtime.direct import run_directly
from rootward.settings.model import Settings
from rootward.web.app import create_app
from tests.support import stored, wire
from tests.support.commands import running
from tests.support.pipeline import events_of
from tests.support.serving import fine
from tests.support.stored import NOON
from tests.support.traffic import CHAIN, Fault, traffic

TOKEN, INGEST = "the-main-token", "the-ingest-token"
ALERTS = {"alerts": [{"status": "firing", "labels": {"alertname": "Down"}}]}
SPAN = {"traceId": "a" * 16, "id": "b" * 16, "timestamp": NOON // 1000, "duration": 5}


def operations(spec):
    return {
        (method.upper(), path): operation
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
    }


def closed(schema):
    """The published one allows for fields to come. Here, one that is not described is an error."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    more = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | more


def remember_one_of_everything(folder):
    """Returns the id of an incident that the handlers have made."""
    with closing(SqliteStore(folder / "store.db", Settings())) as store:
        index = Indexer(store, time.time_ns).handle
        made = traffic(200, Fault("errors", "billing", 120), calls=CHAIN)
        events = (replace_arrival(event) for event in events_of(made))
        [found] = run_directly(events, Settings(), index).incidents
        earlier = {"status": Status.RESOLVED, "opened_ns": NOON - 1, "symptoms": found.symptoms}
        index(stored.incident("earlier", **earlier))
        told = Evidence("changes", "scaled", diff=[FieldChange("replicas", "2", None)])
        cause = replace(found.causes[0], evidence=[told], flaw=Flaw(*"abcde", 1))
        alerts = [Alert(LIVE, "f", "Down", True, NOON, labels={"a": "b"}, values={"A": 1.0})]
        for number, stage in enumerate(("awaiting_approval", "awaiting_approval", "committed"), 1):
            repairs = [stored.repair(f"plan-{number}", stage)]
            parts = {"causes": [cause], "alerts": alerts, "symptoms": found.symptoms}
            index(stored.incident(f"inc-{number}", repairs=repairs, **parts))
        for record in (
            *(stored.audit_entry(stage=Stage.AWAITING_APPROVAL), stored.task()),
            *(stored.model_call(tool_calls=[ToolCall("logs", "{}")]), stored.log_summary()),
            stored.probe_result(culprits=[Culprit("cart", "GET", 1, 2)]),
            *(stored.change("c", NOON), stored.lines("no room", received_ns=time.time_ns())),
        ):
            index(record)
    with closing(Journal(folder / "journal.db")) as bus:
        letter = DeadLetter("indexer", "contexts", 0, 1, "unreadable", NOON, b"?")
        Publisher(bus).publish([letter, Source("prometheus", "metrics", 1, NOON, None, "down")])
        bus.send([Message(Topic.STATUS, 0, b"from a newer version", "other")])
    return found.id


def replace_arrival(event):
    """So that the server does not expire it as it starts."""
    return replace(event, received_ns=time.time_ns()) if hasattr(event, "received_ns") else event


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data, runbooks = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("runbooks")
    (runbooks / "billing.md").write_text("# billing\n\n## billing raises errors\n\nRestart it.\n")
    incident_id = remember_one_of_everything(data)
    tokens = {"ROOTWARD_TOKEN": TOKEN, "ROOTWARD_INGEST_TOKEN": INGEST}
    environment = tokens | {"ROOTWARD_MEMORY_RUNBOOKS": str(runbooks)}
    with running("up", "--data", data, environment=environment) as server:
        server.http.headers["Authorization"] = f"Bearer {TOKEN}"
        server.incident_id, server.spec = incident_id, server.http.get("/openapi.json").json()
        yield server


def checked(server, reply):
    """Returns the operation that the reply is to."""
    method, path = reply.request.method, reply.request.url.path
    [key] = [
        key
        for key in operations(server.spec)
        if key[0] == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", key[1]), path)
    ]
    media = reply.headers["content-type"].partition(";")[0]
    described = operations(server.spec)[key]["responses"][str(reply.status_code)]["content"][media]
    if media == "application/json":
        schema = closed({**described["schema"], "components": server.spec["components"]})
        OAS31Validator(schema, format_checker=oas31_format_checker).validate(reply.json())
    return key


def test_it_is_valid_openapi(server):
    validate(server.spec)
    validate(document(Settings(gateway={"webhook_secret": "shared"})))


def test_it_has_the_same_routes_and_parameters_as_the_code(console):
    settings = Settings()
    routers = [
        console_routes.router(Readings(console.store, console.bus, settings, int)),
        gateway_routes.router(settings, list),
    ]

    def parameters(spec):
        return {
            key: {(one["in"], one["name"]) for one in operation.get("parameters", [])}
            for key, operation in operations(spec).items()
            if key[0] != "HEAD"
        }

    with pytest.warns(UserWarning, match="Duplicate Operation ID"):  # of a route with two methods
        routes = create_app(settings, routers, fine, fine).routes
        in_code = get_openapi(title="code", version="0", routes=routes)
    assert parameters(document(settings)) == parameters(in_code)


def test_every_route_answers_as_described(server):
    get, post = server.http.get, server.http.post
    silence = post("/api/silences", json={"service": "billing", "minutes": 5})
    question = post("/api/ask", json={"text": "why?"})
    lists = "contexts changes tasks probes model-calls audit silences dead-letters incidents"
    listed = [get(f"/api/{name}") for name in lists.split()]
    assert [one.url for one in listed if not next(iter(one.json().values()))] == []
    replies = [
        *(silence, question, *listed, get(f"/api/ask/{question.json()['id']}")),
        post("/api/incidents/inc-1/feedback", json={"verdict": "right"}),
        made := get(f"/api/incidents/{server.incident_id}"),
        full := get("/api/incidents/inc-1"),
        post("/api/incidents/inc-1/approve", json={"plan": "plan-1"}),
        *(post("/api/incidents/inc-2/reject"), post("/api/incidents/inc-3/undo")),
        *(post("/api/repairs/stop"), post("/api/repairs/resume")),
        *(get(f"/api/graph?stream=recording&format={form}") for form in ("", "dot", "cypher")),
        *(get("/api/logs?q=room"), get(f"/api/compressed-logs?incident={server.incident_id}")),
        post("/api/probes", json={"steps": [{"tool": "ListChanges"}]}),
        server.http.delete(f"/api/silences/{silence.json()['id']}"),
        post("/api/dead-letters/resend"),
        *map(get, ("/api/status", "/healthz", "/readyz", "/metrics", "/openapi.json")),
        post("/v1/traces", json=wire.traces(wire.span(), wire.span(traceId="short"))),
        post("/v1/logs", json={}),
        post("/v1/metrics", headers={"Content-Type": "application/x-protobuf"}),
        post("/api/v2/spans", json=[SPAN, {}]),
        post("/api/replays/events", content=frame([encode(Watermark("r", "s", 1, 1, True))])),
        *(
            server.http.request(method, f"/webhooks/{sender}", json=ALERTS)
            for method in ("POST", "PUT")
            for sender in ("grafana", "alertmanager")
        ),
    ]

    assert [(one.url, one.text) for one in replies if not one.is_success] == []
    assert {checked(server, reply) for reply in replies} == set(operations(server.spec))
    assert all(made.json()[part] for part in ("charts", "runbooks", "fault_tree"))
    parts = ("similar", "audit", "silenced", "outcome", "plan")
    assert [part for part in parts if not full.json()[part]] == []


def test_errors_are_as_described(server):
    get, post = server.http.get, server.http.post
    replies = {
        400: get("/api/graph?format=png"),
        401: get("/api/status", headers={"Authorization": ""}),
        403: get("/api/silences", headers={"Authorization": f"Bearer {INGEST}"}),
        404: server.http.delete("/api/silences/none"),
        409: post("/api/incidents/inc-1/approve", json={"plan": "another"}),
        413: post("/api/ask", json={"text": "x" * 300_000}),
        415: post("/v1/logs", content="text"),
    }
    assert {status: reply.status_code for status, reply in replies.items()} == {
        status: status for status in replies
    }
    for reply in replies.values():
        checked(server, reply)


def test_what_needs_a_token_is_what_is_said_to(server):
    for (method, path), operation in operations(server.spec).items():
        reply = server.http.request(method, path, headers={"Authorization": ""})
        assert (reply.status_code == 401) == bool(operation["security"]), path
    assert {} in document(Settings())["paths"]["/api/incidents"]["get"]["security"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.ids, self.addresses = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.ids |= {value for name, value in attributes if name == "id"}
        self.addresses += [value for name, value in attributes if name in ("href", "src")]


def test_the_page_has_every_operation_and_shape_and_nothing_from_outside(server):
    page = Page(server.http.get("/docs").raise_for_status().text)

    assert {one["operationId"] for one in operations(server.spec).values()} <= page.ids
    assert {f"schema-{name}" for name in server.spec["components"]["schemas"]} <= page.ids
    assert {one[1:] for one in page.addresses if one.startswith("#")} <= page.ids
    assert all(re.match("#|/(?!/)", one) for one in page.addresses)
