"""Incidents in a small shop, with a scripted probe and executor around the real observer."""

from itertools import count

from rootward.events.actions import ExecutorOffer, Plan
from rootward.events.inquiries import Advice, Consultation
from rootward.events.probes import Outcome, ProbeOffer, ProbeRequest, ProbeResult, StepResult
from rootward.events.repairs import AuditEntry, Stage, Withdrawal
from rootward.events.telemetry import LIVE
from rootward.settings.model import Settings
from tests.support.clusters import app, node, waiting
from tests.support.traffic import CHAIN, Fault, at, traffic
from tests.support.watching import watched

NOTHING = StepResult(Outcome.OK, "probe", "nothing")


def shop(*more, billing=None):
    return [node("n1"), app("web"), app("orders"), billing or app("billing"), *more]


def unpullable():
    broken = app("billing", container={"image": "registry.example/billing:typo"})
    waiting(broken.pods[0], "ErrImagePull", "rpc error: code = NotFound desc = manifest unknown")
    return broken


def requests(seconds, *faults):
    return traffic(seconds, *faults, calls=CHAIN)


def failing(seconds, begin, end=1e9):
    return requests(seconds, Fault("errors", "billing", begin, end))


class Others:
    """`stages` is what each plan in turn comes to at once; after that, plans wait for approval."""

    def __init__(self, *stages, finds=lambda _: NOTHING, advises=None):
        self._stages, self._finds, self._advises = list(stages), finds, advises
        self._numbers, self._plans = count(1), {}

    def entry(self, plan, stage, time_ns, recovered=False):
        place = LIVE, plan.incident_id, plan.id, next(self._numbers), time_ns
        return AuditEntry(*place, stage, f"it is {stage}", recovered=recovered)

    def later(self, stage, second, recovered=False):
        """For `also`: an entry about the last plan."""
        return lambda _: self.entry([*self._plans.values()][-1], stage, at(second), recovered)

    def __call__(self, event, time_ns):
        if isinstance(event, Plan):
            self._plans[event.id] = event
            stage = self._stages.pop(0) if self._stages else Stage.AWAITING_APPROVAL
            return [self.entry(event, stage, time_ns)]
        if isinstance(event, Withdrawal):
            return [self.entry(self._plans[event.plan_id], Stage.STALE, time_ns)]
        if isinstance(event, ProbeRequest) and (steps := list(map(self._finds, event.steps)))[0]:
            return [ProbeResult(LIVE, event.id, event.incident_id, event.asker, time_ns, steps)]
        if isinstance(event, Consultation) and self._advises:
            return [Advice(LIVE, event.id, event.incident_id, time_ns, **self._advises(event))]
        return []


def played(history, seconds, made=None, others=None, *, runbooks=(), writes=True, **options):
    """Further keywords are sections of the settings, or go to `watched`."""
    sections = {key: options.pop(key) for key in list(options) if key in Settings.model_fields}
    offers = {
        0: lambda _: ProbeOffer(LIVE, at(0), kubernetes=True),
        2: lambda _: ExecutorOffer(LIVE, at(2), "approve", writes, list(runbooks)),
    }
    return watched(
        history,
        seconds,
        made,
        also=offers | options.pop("also", {}),
        answer=others or Others(),
        settings=Settings(**sections),
        **options,
    )
