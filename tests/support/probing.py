"""A prober, and requests to it."""

import threading

from rootward.events.probes import Asker, Outcome, ProbeRequest
from rootward.events.telemetry import LIVE
from rootward.probe.prober import Prober
from rootward.settings.model import Settings
from rootward.times import HOUR
from tests.support.stored import NOON

NOW = NOON + HOUR


def request(*steps, id="r1", stream=LIVE, asker=Asker.OBSERVER, time_ns=NOW, max_tokens=256):
    return ProbeRequest(stream, id, "inc-1", asker, time_ns, list(steps), max_tokens)


class Probe:
    """Its clock stands at NOW. The keywords are sections of the settings."""

    def __init__(self, store=None, **sections):
        self.prober = Prober(Settings(**sections), store, threading.Event(), lambda: NOW)

    def script(self, *steps, **options):
        return self.prober.answer(request(*steps, **options)).steps

    def __call__(self, step, outcome=Outcome.OK, **options):
        (result,) = self.script(step, **options)
        assert result.outcome is outcome, result.text
        return result

    def refusal(self, step, **options):
        return self(step, Outcome.REFUSED, **options).text
