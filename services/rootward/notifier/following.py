"""Takes incidents and silences into the state, and says which are no longer needed."""

from dataclasses import replace

from rootward.events.incidents import Incident, Status
from rootward.events.silences import Silence, with_silence
from rootward.events.telemetry import LIVE
from rootward.notifier.abridging import abridged, safe
from rootward.notifier.state import Followed, State, moments_of
from rootward.settings.notify import NotifySettings
from rootward.times import DAY, nanoseconds


def take_incident(state: State, incident: Incident, now_ns: int, settings: NotifySettings) -> None:
    known = state.incidents.get(incident.id)
    if incident.stream != LIVE or (known and known.incident.revision >= incident.revision):
        return
    if not known and now_ns - (incident.resolved_ns or incident.updated_ns) > DAY:
        return  # history, or forgotten since it was told
    news_ns = now_ns
    if known:
        is_waiting = now_ns < known.news_ns + nanoseconds(settings.wait_s)
        if is_waiting or moments_of(known.incident) == moments_of(incident):
            news_ns = known.news_ns
    is_fault = bool(known and known.is_fault) or _is_fault(incident)
    state.incidents[incident.id] = Followed(abridged(incident), news_ns, is_fault)


def _is_fault(incident: Incident) -> bool:
    """A question's incident stays open after its investigation only if that found something."""
    if not incident.questions or incident.alerts or incident.repairs:
        return True
    stays_open = incident.status is not Status.RESOLVED and not incident.investigating
    return stays_open and bool(incident.causes)


def take_silence(state: State, silence: Silence) -> None:
    # Its service is spelt as those of the incidents that are kept here.
    silence = replace(silence, service=safe(silence.service), by="", reason="")
    state.silences = {one.id: one for one in with_silence(state.silences.values(), silence)}


def drop_old_silences(state: State, now_ns: int) -> None:
    state.silences = {id: one for id, one in state.silences.items() if now_ns - one.until_ns < DAY}


def to_forget(state: State, now_ns: int, most: int, is_behind: bool) -> list[Followed]:
    """Those that ended a day ago; and beyond `most`, first what has ended, then the mildest.

    While there is more to read, one that looks open is kept: its end may be about to come.
    """
    ended = [one for one in state.incidents.values() if one.incident.status is Status.RESOLVED]
    if old := [one for one in ended if now_ns - one.news_ns > DAY]:
        return old
    if (excess := len(state.incidents) - most) <= 0:
        return []

    def worth(followed: Followed) -> tuple[bool, bool, int, int]:
        incident = followed.incident
        is_owed = any(outbox.owes(incident) for outbox in state.outboxes.values())
        is_open = incident.status is not Status.RESOLVED
        return is_open, is_owed, incident.severity.rank, followed.news_ns

    return sorted(ended if is_behind else state.incidents.values(), key=worth)[:excess]
