"""One Rootward under load, with a fault in progress, and what must hold whatever happens to it."""

import json
import os
import signal
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from rootward.adapters.store_records import decode
from rootward.times import SECOND, iso
from tests.faults.load import CULPRIT, Load
from tests.support.commands import Running, eventually
from tests.support.receivers import KEY, receiving

# The long form strikes one process at a time, keeps each outage up for so long, and does more.
OUTAGE_S = float(os.environ.get("ROOTWARD_TEST_OUTAGE_S", "0"))
long_form = pytest.mark.skipif(not OUTAGE_S, reason="set ROOTWARD_TEST_OUTAGE_S")

_WARM_UP_S = 4
_SETTINGS = {
    "ROOTWARD_WINDOWS_LENGTH_S": "1",
    "ROOTWARD_WINDOWS_LATENESS_S": "2",
    "ROOTWARD_WINDOWS_SKEW_S": "0.5",
    "ROOTWARD_WINDOWS_TRACE_S": "1",
    "ROOTWARD_WINDOWS_SOURCE_EXPIRY_S": "5",
    "ROOTWARD_WINDOWS_BEHIND_S": "2",
    "ROOTWARD_DETECTION_WARM_UP_S": str(_WARM_UP_S),
    "ROOTWARD_COMPRESSOR_CONTEXT_S": "3",
    "ROOTWARD_INCIDENTS_RECOVERY_S": "3",
    "ROOTWARD_LLM_MODEL": "stalled",
    "ROOTWARD_LLM_TIMEOUT_S": "3600",
    "ROOTWARD_LOG_FORMAT": "json",
    "ROOTWARD_NOTIFY_WEBHOOK_SECRET": KEY,
    "ROOTWARD_NOTIFY_WAIT_S": "0",
    "ROOTWARD_REPAIR_APPROVAL_KEY": "0123456789abcdef" * 2,
    "ROOTWARD_REPAIR_BASELINE_S": "0",
    # The repair does not help, and is watched throughout: every trouble finds it under way.
    "ROOTWARD_REPAIR_WATCH_S": "3600",
    "ROOTWARD_REPAIR_HEALTH_S": "3600",
}
# Each call leaves a file of its own.
_ACTION = f"""
[[action]]
name = "mend"
title = "Mend it"
match = {{ services = ["{CULPRIT}"] }}
do = {{ run = ["mktemp", "done.XXXXXX"], timeout_s = 120 }}
undo = {{ run = ["mktemp", "undone.XXXXXX"], timeout_s = 120 }}
"""


class Site(ExitStack):
    """A subclass says how its processes are started, and reads the batches that are stored."""

    def __init__(self, folder, environment):
        super().__init__()
        self.folder, self.processes, self.id = folder, {}, None
        self.model = self.enter_context(receiving(lambda _: "hang"))
        self.pager = self.enter_context(receiving())
        self.load = Load(lambda: self.gateway.url)
        (folder / "mend.toml").write_text(_ACTION)
        self.environment = {
            **_SETTINGS,
            "ROOTWARD_LLM_URL": f"{self.model.url}/v1",
            "ROOTWARD_NOTIFY_WEBHOOK_URL": self.pager.url,
            "ROOTWARD_REPAIR_ACTIONS": str(folder),
            **environment,
        }
        self._stderr = self.enter_context((folder / "stderr").open("ab"))

    def start(self, *names):
        for name in names:
            one = Running(*self.command(name), environment=self.environment, stderr=self._stderr)
            self.processes[name] = one
            self.callback(one.end)
        for name in names:
            eventually(lambda name=name: self.processes[name].is_ready("/healthz"))

    @contextmanager
    def killed(self, *names):
        for name in names:
            self.processes[name].end(signal.SIGKILL)
        try:
            yield
        finally:
            self.start(*names)

    def begin(self, *names):
        """Returns once the fault has an incident, whose plan waits for approval."""
        self.start(*names)
        self.enter_context(self.load.sending())
        self.wait("the services are known", lambda: self.get("/api/graph").get("calls"))
        warm_ns = time.time_ns() + _WARM_UP_S * SECOND
        self.wait("they have been well", lambda: self.load.through_ns > warm_ns)
        self.load.is_broken = True
        self.wait("approval is asked for", lambda: self.told()["needs_approval"])
        (incident,) = self.wait("it is stored", lambda: self.incidents("awaiting_approval"))
        self.id = incident["id"]

    def approve(self):
        if not self.calls("done"):
            plan = self.get(f"/api/incidents/{self.id}")["plan"]["digest"]
            self.decide("approve", plan=plan)
            self.wait("the repair is applied", lambda: "applied" in " ".join(self.audit("text")))

    def decide(self, choice, **body):
        self.console.http.post(f"/api/incidents/{self.id}/{choice}", json=body).raise_for_status()

    @contextmanager
    def surviving(self):
        """Once the trouble inside is over, Rootward must recover and have kept its promises."""
        self.approve()
        yield
        self.check()
        assert (self.calls("done"), self.calls("undone")) == (1, 0)
        assert self.incidents("repairing"), self.report()
        assert not self.told()["resolved"]

    def check(self):
        ended_ns = time.time_ns()
        self.wait("telemetry is taken", lambda: self.load.through_ns > ended_ns)
        until_ns, taken_s = self.load.through_ns, time.time()
        self.wait("every reader has caught up", lambda: self._has_read_up_to(taken_s))
        spans, logs = self.load.acknowledged(until_ns)
        try:
            eventually(lambda: self._stored(until_ns) == (Counter(spans), logs), 60)
        finally:  # this one shows the difference
            assert self._stored(until_ns) == (Counter(spans), logs)
        assert self.load.answers.keys() <= {200, 503}
        incidents = self.wait("incidents are listed", self.incidents)
        blamed = [(one["id"], one["causes"][0]["entity"]["name"]) for one in incidents]
        assert blamed == [(self.id, CULPRIT)], self.report()
        assert set(self.told().values()) == {1}, self.told()

    def _has_read_up_to(self, time_s):
        asked_s, lags = time.time(), self.get("/api/status").get("lag")
        return lags and all(one["seconds"] < asked_s - time_s for one in lags)

    def _stored(self, until_ns):
        """Spans are counted in their batches, since reading a range hides those that repeat."""
        rows = (decode(payload).rows for payload in self.span_batches())
        spans = Counter(id for one in rows for id in one.span_id[one.time_ns < until_ns].tolist())
        return spans, self.get("/api/logs", until=iso(until_ns), limit=1).get("total")

    def end_well(self):
        """The fault ends, a person takes the repair back, and the incident is resolved."""
        self.approve()
        self.load.is_broken = False
        self.decide("undo")
        self.wait("the end is told", lambda: self.told()["resolved"])
        self.check()
        assert self.incidents("resolved")
        assert (self.calls("done"), self.calls("undone")) == (1, 1)

    def stop_cleanly(self):
        for name, one in self.processes.items():
            assert one.metric("rootward_build_info"), name
            one.process.terminate()
        statuses = {name: one.process.wait(120) for name, one in self.processes.items()}
        assert statuses == dict.fromkeys(self.processes, 0), self.report()
        lines = self._logged()
        assert [one for one in lines if not one.startswith("{")] == []
        said = [json.loads(one)["message"] for one in lines]
        assert sum(one.endswith(" has stopped") for one in said) >= len(statuses)

    def wait(self, what, attempt):
        def look():
            ended = (name for name, one in self.processes.items() if one.process.poll() is not None)
            assert not (names := list(ended)), f"{names} gave up"
            return attempt() or time.sleep(0.2)

        try:
            return eventually(look)
        except AssertionError as error:
            pytest.fail(f"Waiting until {what}: {error}\n{self.report()}")

    def hold(self):
        until_s = time.monotonic() + OUTAGE_S
        eventually(lambda: time.monotonic() >= until_s, OUTAGE_S + 60)

    def get(self, path, **query):
        """Empty while the store is unavailable."""
        reply = self.console.http.get(path, params=query)
        return {} if reply.status_code == 503 else reply.raise_for_status().json()

    def incidents(self, status=""):
        return self.get("/api/incidents", status=status).get("incidents")

    def audit(self, field):
        return [one[field] for one in self.get("/api/audit").get("audit", [])]

    def admits(self, words):
        """Waits until Rootward's status names this as a problem of its own."""
        self.wait(f"it says {words!r}", lambda: words in " ".join(self.problems()))

    def problems(self):
        return self.get("/api/status")["problems"]

    def refuses(self):
        before = self.load.answers[503]
        self.wait("telemetry gets 503", lambda: self.load.answers[503] > before)

    def calls(self, kind):
        return len(list(self.folder.glob(f"{kind}.*")))

    def told(self):
        """How often each moment was notified. A retry, which has the same id, is no new one."""
        notices = {one.headers["webhook-id"]: one.json for one in self.pager.requests[:]}
        news = (one for notice in notices.values() for one in notice["data"]["incidents"])
        return Counter(moment for one in news for moment in one["moments"])

    def report(self):
        parts = self._logged()[-60:]
        if self.console.process.poll() is None:
            parts += (json.dumps(self.get(f"/api/{one}")) for one in ("status", "incidents"))
        return "\n".join(one[:6000] for one in parts)

    def _logged(self):
        return (self.folder / "stderr").read_text().splitlines()
