"""Says what findings and changes in a cluster mean."""

from rootward.analysis.cluster.drift import Basis, Departure
from rootward.events.incidents import Evidence, FieldChange, Flaw
from rootward.times import clock

_SPELLED_OUT = 3


def flaw_evidence(flaw: Flaw) -> Evidence:
    text = f"{flaw.object}: {flaw.field} is {flaw.found}, but {flaw.conflict}"
    return Evidence("kubernetes", text)


def departure_evidence(one: Departure) -> Evidence:
    when = f" at {clock(one.since_ns)} UTC" if one.since_ns else ""
    if one.action != "changed":
        is_missing = one.basis is Basis.DECLARED
        what = "is declared, but does not exist" if is_missing else f"was {one.action}{when}"
        return Evidence("changes", f"{one.object} {what}", one.since_ns or None)
    how = "differs from its manifest" if one.basis is Basis.DECLARED else f"was changed{when}"
    more = len(one.paths) - _SPELLED_OUT
    said = "; ".join(map(_spelled, one.diff[:_SPELLED_OUT]))
    said += f"; and {more} more" if more > 0 else ""
    return Evidence("changes", f"{one.object} {how}: {said}", one.since_ns or None, diff=one.diff)


def _spelled(change: FieldChange) -> str:
    before, after = ("(unset)" if one is None else one for one in (change.before, change.after))
    return f"{change.field}: {before} -> {after}"


def departure_headline(name: str, one: Departure) -> str:
    if one.is_release:
        return f"{name} is unwell since its last release"
    if one.basis is Basis.DECLARED:
        return f"{name} is unwell, and {one.object} is not as declared"
    return f"{name} is unwell since {one.object} was {one.action}"
