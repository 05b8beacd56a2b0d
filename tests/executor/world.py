"""A small world around the real driver: a cluster, a runbook, an observer and a probe.

The service `api` fails a share of its requests that depends on its mode, which is set in one
place. Time is simulated. `moment` is called before and after all that the executor does outside.
"""

from rootward.adapters.bus import Delivery
from rootward.adapters.publisher import Publisher, decoder_for
from rootward.analysis.signing import signed
from rootward.events.actions import ActionKind, ExecutorOffer, Patch, Plan, RunAction, digest_of
from rootward.events.objects import Ref
from rootward.events.probes import Outcome, ProbeRequest, ProbeResult, StepResult
from rootward.events.repairs import (
    AuditEntry,
    Choice,
    Decision,
    Health,
    Served,
    ServiceHealth,
    Stage,
    WorkloadHealth,
)
from rootward.events.runbooks import Prepared, Program
from rootward.events.telemetry import LIVE
from rootward.events.topics import Topic
from rootward.executor.driver import Driver
from rootward.executor.journal import Deposed
from rootward.executor.policy import Rules
from rootward.executor.state import Phase
from rootward.executor.work import Worker
from rootward.formats.cluster.objects import typed
from rootward.settings.model import WindowSettings
from rootward.settings.repair import RepairSettings
from rootward.times import SECOND
from tests.executor.objects import ModelObjects, config_map, deployment, patch_to, pod, restart_of

KEY = b"k" * 32
START = 1_800_000_000 * SECOND
API, CONFIG = Ref("Deployment", "farm", "api"), Ref("ConfigMap", "farm", "api-config")
FAILING = {"good": 0.0, "bad": 0.3, "idle": 0.3, "theirs": 0.3, "awful": 0.9}
WINDOW, LAG = 10 * SECOND, 15 * SECOND


class Crash(BaseException):
    """As kill -9: nothing in the executor may catch it."""


class ModelBus:
    """Like Kafka, it may be cut off between any two messages of one send."""

    def __init__(self, moment):
        self.moment, self.logs, self.compacted = moment, {topic: [] for topic in Topic}, {}

    def partitions(self, topic):
        return 1

    def send(self, messages):
        for message in messages:
            if message.topic is Topic.EXECUTOR_STATE:
                self.moment("journal")
                self.compacted[message.key] = message.payload
                self.moment("journaled")
            else:
                self.logs[message.topic].append(message.payload)

    def latest(self, topic, partition):
        saved = self.compacted if topic is Topic.EXECUTOR_STATE else {}
        return {key: payload for key, payload in saved.items() if payload is not None}


class World:
    """`where` says what sets the mode: deployment, config, missing (config) or runbook."""

    def __init__(self, where="deployment", idempotent=False, reversible=True, **settings):
        self.where, self.idempotent, self.reversible = where, idempotent, reversible
        self.rules = Rules(RepairSettings(**settings), WindowSettings(), KEY, True)
        self.now, self.step_ns = START, 5 * SECOND
        self.bus, self.objects = ModelBus(self.moment), ModelObjects()
        self.objects.create(API, deployment(API, MODE="bad", COLOUR="red"))
        if where != "missing":
            self.objects.create(CONFIG, config_map(CONFIG, MODE="bad", COLOUR="red"))
        self.flag = self.loaded = "bad"
        self.history, self.windows = [(0, "bad")], []
        self.writes, self.plans, self.entries, self.offered = [], {}, [], []
        self.observer_is_up = self.probe_is_up = True
        self.driver, self.instances, self.position, self.committed = None, 0, 0, 0
        self._read = dict.fromkeys(Topic, 0)
        self._decoder = decoder_for([AuditEntry, ExecutorOffer, ProbeRequest], self.bus)

    def moment(self, name):
        pass

    # What is true.

    def mode(self):
        if self.where == "runbook":
            return self.flag
        if self.where == "config":
            return self.loaded
        if self.where == "missing":
            return (self.objects.get(CONFIG) or config_map(CONFIG, MODE="bad"))["data"]["MODE"]
        return self.variables().get("MODE", "bad")

    def variables(self):
        document = self.objects.get(API)
        containers = document["spec"]["template"]["spec"]["containers"] if document else []
        return {one["name"]: one["value"] for c in containers for one in c["env"]}

    def changed(self):
        if self.mode() != self.history[-1][1]:
            self.history.append((self.now, self.mode()))

    # What the executor can do: the Objects and Runbooks protocols.

    def get(self, ref):
        self.moment("get")
        found = self.objects.get(ref)
        self.moment("got")
        return found

    def patch(self, ref, version, patch, dry_run=False):
        stamp = None if dry_run else patch["metadata"]["annotations"]["rootward/action"]
        return self.act(stamp, lambda: self._patch(ref, version, patch, dry_run))

    def _patch(self, ref, version, patch, dry_run):
        done = self.objects.patch(ref, version, patch, dry_run)
        if not dry_run and "template" in patch.get("spec", {}) and self.objects.get(CONFIG):
            self.loaded = self.objects.get(CONFIG)["data"]["MODE"]
        return done

    def create(self, ref, document, dry_run=False):
        stamp = None if dry_run else document["metadata"]["annotations"]["rootward/action"]
        return self.act(stamp, lambda: self.objects.create(ref, document, dry_run))

    def delete(self, ref, uid, version):
        self.act("delete-undone", lambda: self.objects.delete(ref, uid, version))

    def prepare(self, action):
        def setting(mode):
            return Program(["set", mode], "/", 1.0)

        undo = setting(self.flag) if self.reversible else None
        do = setting(action.parameters["mode"])
        return Prepared(action.name, action.digest, "Set", do, undo, self.idempotent, "farm")

    def do(self, prepared):
        self.act("runbook", lambda: setattr(self, "flag", prepared.do.arguments[1]))

    def undo(self, prepared):
        self.act("runbook-undone", lambda: setattr(self, "flag", prepared.undo.arguments[1]))

    def act(self, stamp, effect):
        """A write, or without a stamp a dry run."""
        self.moment("write" if stamp else "rehearse")
        result = effect()
        if stamp:
            self.writes.append(stamp)
            self.changed()
        self.moment("written" if stamp else "rehearsed")
        return result

    # The other services.

    def plan(self, mode="good", id="plan-1", steps=None, **more):
        about = {
            "target": "api",
            "scope": ["api"],
            "since_ns": START - 60 * SECOND,
            "cures": ["mode"],
        }
        steps = self.steps(mode) if steps is None else steps
        stream = more.pop("stream", LIVE)
        self.plans[id] = Plan(stream, id, "inc-1", self.now, "Fix", steps, **about | more)
        self.send(self.plans[id], self.health(self.plans[id]))
        return self.plans[id]

    def steps(self, mode):
        if self.where == "runbook":
            return [RunAction("set-mode", "digest", {"mode": mode})]
        if self.where == "missing":
            return [Patch(ActionKind.RESTORE_CONFIG_MAP, CONFIG, "", "", {}, {"/data/MODE": mode})]
        api, config = self.objects.get(API), self.objects.get(CONFIG)
        if self.where == "config":
            change = {"data": {"MODE": mode}}
            return [patch_to(ActionKind.RESTORE_CONFIG_MAP, config, change), restart_of(api)]
        template = pod("api:1", **self.variables() | {"MODE": mode})
        return [patch_to(ActionKind.RESTORE, api, {"spec": {"template": template}})]

    def decide(self, choice=Choice.APPROVE, id="plan-1", key=KEY, **changes):
        about = {"incident_id": "inc-1", "plan_id": id, "plan_digest": self.plans[id].digest}
        times = {"time_ns": self.now, "expires_ns": self.now + 900 * SECOND}
        fields = {"stream": LIVE, "choice": choice, "person": "ops"} | about | times | changes
        self.send(signed(Decision(**fields), key))

    def send(self, *events):
        Publisher(self.bus).publish(events)

    def health(self, plan):
        through = self.now - LAG - (self.now - LAG) % WINDOW
        first = self.windows[-1].end_ns if self.windows else START - 80 * SECOND
        for start in range(first, through, WINDOW):
            halves = (start, start + WINDOW // 2)
            modes = [[mode for at, mode in self.history if at <= one][-1] for one in halves]
            failures = round(sum(50 * FAILING[mode] for mode in modes))
            self.windows.append(Served(start, start + WINDOW, 100, failures, 0.05))
        service = ServiceHealth("api", 0.01, 0.2, 10.0, self.windows[-20:])
        api = self.objects.get(API)
        workloads = [WorkloadHealth(API, self.digest(api), 1, 1, False)] if api else []
        # A harmful fix does away with the finding too, so only the counts can tell.
        findings = [] if self.mode() in ("good", "awful") else ["mode"]
        return Health(
            plan.stream, plan.id, self.now, through, self.now, [service], workloads, [], findings
        )

    def digest(self, document):
        if getattr(self, "_digested", (None,))[0] is not document:
            self._digested = document, digest_of(typed(document).fields)
        return self._digested[1]

    def _answer(self, request):
        steps = []
        for read in request.steps:
            found = [
                typed(document)
                for ref, document in self.objects.documents.items()
                if (ref.kind, ref.namespace) == (read.kind, read.namespace)
                and read.name in ("", ref.name)
            ]
            status = 404 if read.name and not found else 0
            steps.append(StepResult(Outcome.OK, "get", "", status=status, objects=found))
        about = request.stream, request.id, request.incident_id, request.asker
        self.send(ProbeResult(*about, self.now, steps))

    def _listen(self):
        for topic in (Topic.OBSERVATIONS, Topic.PROBES):
            payloads, self._read[topic] = (
                self.bus.logs[topic][self._read[topic] :],
                len(self.bus.logs[topic]),
            )
            for event in map(self._decoder.decode, payloads):
                if isinstance(event, AuditEntry):
                    self.entries.append(event)
                elif isinstance(event, ExecutorOffer):
                    self.offered.append(event)
                elif self.probe_is_up:
                    self._answer(event)

    def last(self, id="plan-1"):
        own = (one for one in self.entries if one.plan_id == id)
        return max(own, key=lambda one: one.number, default=None)

    def stage(self, id="plan-1"):
        return self.last(id) and self.last(id).stage

    def offers(self):
        return []

    # Time, and the executor's process.

    def start(self):
        """A new instance, which reads on from the last commit."""
        self.instances += 1
        worker, name = Worker(self, self, lambda: self.now), f"instance{self.instances}"
        self.driver = Driver(
            self.rules, self.bus, worker, lambda: self.now, lambda try_: try_(), name
        )
        self.position = self.committed
        self.driver.start()

    def _poll(self):
        if self.driver is None:
            self.start()
        driver, log = self.driver, self.bus.logs[Topic.ACTIONS]
        first, self.position = self.position, len(log)
        for offset, payload in enumerate(log[first:], first):
            driver.handle(Delivery(0, offset, payload))
        if driver is self.driver:
            self.committed = self.position
        driver.tick()

    def _is_watching(self):
        return all(one.phase is Phase.WATCHING for one in self.driver.state.runs.values())

    def tick(self):
        for is_again in (False, True):  # so that the probe answers within the step
            if is_again and self.driver and self._is_watching():
                break
            try:
                self._poll()
            except Crash:
                self.driver = None
            except Deposed:
                pass
            self._listen()
        self.now += self.step_ns
        for id, plan in self.plans.items():
            stage = self.stage(id)
            if (
                self.observer_is_up
                and stage
                and stage.is_passing
                and stage is not Stage.AWAITING_APPROVAL
            ):
                self.send(self.health(plan))

    def run(self, seconds):
        end = self.now + seconds * SECOND
        while self.now < end:
            self.tick()

    def until(self, condition):
        deadline = self.now + 3600 * SECOND
        while not condition():
            assert self.now < deadline, f"it never happened; last came {self.last()}"
            self.tick()

    def finish(self, id="plan-1"):
        self.tick()
        self.until(lambda: self.stage(id) and not self.stage(id).is_passing)
        return self.last(id)


def auto(where="deployment", **settings):
    return World(where, **{"mode": "auto", "auto": {"farm": ["*"]}} | settings)
