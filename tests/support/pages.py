"""The console with its pages on a real server, journal and store, and an incident to show."""

from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

from rootward.adapters.journal import Journal
from rootward.adapters.sqlite_store import SqliteStore
from rootward.console.pages.replies import refuse
from rootward.events.alerts import Alert
from rootward.events.figures import GraphCall, GraphService, ServiceGraph
from rootward.events.incidents import (
    Branch,
    Cause,
    Entity,
    EntityKind,
    Evidence,
    FieldChange,
    Flaw,
    Repair,
    RepairStep,
    Status,
)
from rootward.events.telemetry import LIVE, Level, Log
from rootward.runtime.console import console_routers
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.loop import Loop
from rootward.runtime.services import indexers
from rootward.settings.model import Settings
from rootward.times import HOUR, SECOND
from rootward.web.app import create_app
from tests.support import stored
from tests.support.serving import fine, serving
from tests.support.stored import NOON

BROWSER = {"Accept": "text/html,*/*;q=0.8"}
# Each would add an element named "planted" in HTML or SVG, or markup in Markdown.
HOSTILE = "\"'></title></pre></text><planted onclick=x>{{7*7}}[a](//b)|```**c**\u202e"


@contextmanager
def console(folder, **options):
    """Its clock stands at one in the afternoon."""
    settings = Settings(**options)
    with ExitStack() as stack:
        bus = stack.enter_context(closing(Journal(folder / "journal.db")))
        store = stack.enter_context(closing(SqliteStore(folder / "store.db", settings)))
        routers = console_routers(store, bus, settings, b"k" * 32, True, lambda: NOON + HOUR)
        http = stack.enter_context(
            serving(create_app(settings, routers, fine, fine, refuse), settings)
        )
        lifetime = Lifetime()
        stack.callback(lifetime.end)
        for service in indexers(store):
            lifetime.spawn(service.name, Loop(service, settings, bus, lifetime).run)
        yield SimpleNamespace(http=http, url=str(http.base_url).rstrip("/"), store=store, bus=bus)


def waiting(*repairs, **fields):
    repairs = list(repairs) or [stored.repair()]
    return stored.incident(**{"status": Status.AWAITING_APPROVAL, "repairs": repairs} | fields)


def fill_with(store, text):
    """Stores inc-1 and an incident like it, with `text` wherever words come from outside."""
    diff = [FieldChange(text, text, f"{text}\n{text}")]
    evidence = [Evidence("changes", text, NOON, diff=diff), Evidence("logs", text)]
    flaw = Flaw(text, text, text, text, text, 0)
    cause = Cause(Entity(EntityKind.SERVICE, text, text), text, 0.9, evidence, text, flaw)
    repair = Repair("plan-1", "d1", text, "model", text, [RepairStep("scale", text, diff, True)])
    alert = Alert(LIVE, "a", text, True, NOON, NOON, summary=text, url="javascript:planted()")
    incident = waiting(
        replace(repair, id="plan-0", digest="d0", stage="rolled_back", note=text),
        replace(repair, stage="awaiting_approval"),
        title=text,
        causes=[cause],
        affected=["web"],
        fault_tree=[Branch(["web", text], [9], 0.5)],
        alerts=[alert],
        questions={"q": text},
        symptoms={"slow": 1.0},
    )
    past = {"status": Status.RESOLVED, "resolved_ns": NOON - SECOND, "resolution": text}
    past |= {"began_ns": NOON - 9 * SECOND, "opened_ns": NOON - 5 * SECOND}
    store.put_incident(replace(incident, id="inc-0", repairs=[], **past))
    store.put_feedback(stored.feedback("inc-0", cause=text, fix=text, symptoms={"slow": 1.0}))
    store.put_incident(incident)
    services = [GraphService("web", rate=2), GraphService(text, text, [text], False, 2, 0.5, 0.1)]
    graph = ServiceGraph(LIVE, 1, NOON, NOON, services, [GraphCall("web", text, 2)])
    store.put_graph(graph)
    store.put_graph(replace(graph, incident_id="inc-1"))
    finding = replace(stored.finding("the pool is dry"), service=text, example=text)
    store.put_context(stored.context(service=text, findings=[finding]))
    store.add(stored.batch([Log(NOON, text, f"odd {text}", Level.ERROR, file=text, line=1)]))
    store.put_probe_result(stored.probe_result(title=text, text=text, raw=f"raw {text}"))
    store.put_model_call(stored.model_call(model=text, reply=text))
    store.put_log_summary(stored.log_summary(text))
    store.put_audit_entry(stored.audit_entry(text=text, person=text))
    store.refresh()


class Page(HTMLParser):
    """Its `elements` as pairs of tag and attributes, and its `text` with single spaces."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._words = [], []
        self.feed(html)
        self.text = " ".join(self._words)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._words += data.split()

    def values(self, attribute, tag=None):
        fitting = (found for name, found in self.elements if tag in (None, name))
        return [found[attribute] for found in fitting if attribute in found]

    def has(self, tag):
        return any(name == tag for name, _ in self.elements)
