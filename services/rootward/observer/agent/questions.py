"""Finds out what a request in words is about, with no model."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from rootward.events.alerts import Alert, Severity
from rootward.events.inquiries import Question
from rootward.observer.agent.state import QUESTION

_WORD = re.compile(r"[a-z0-9]+(?:[-_.][a-z0-9]+)*")
_DECORATION = re.compile(r"[-_.]?(?:service|svc|api|server)$")
_LONGEST = 2000


def service_in(text: str, services: Collection[str]) -> str:
    """The first that it names: exactly, without a suffix such as -service, or slightly misspelt."""
    words = _WORD.findall(text[:_LONGEST].lower())
    exact = {name.lower(): name for name in sorted(services)}
    bare = {_DECORATION.sub("", lower) or lower: name for lower, name in exact.items()}
    for names in (exact, bare):
        if found := next((names[word] for word in words if word in names), ""):
            return found
    near = (get_close_matches(word, bare, 1, 0.82) for word in words if len(word) > 4)
    return next((bare[match[0]] for match in near if match), "")


def as_alert(question: Question, service: str) -> Alert:
    """It is diagnosed as an alert is: from all that lies below its service."""
    return Alert(
        question.stream,
        question.id,
        "Question",
        True,
        question.time_ns,
        severity=Severity.LOW,
        origin=QUESTION,
        service=service,
        summary=question.text[:_LONGEST],
    )
