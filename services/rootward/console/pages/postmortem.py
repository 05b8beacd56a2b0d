"""An incident as the draft of a post-mortem, in Markdown."""

import re
from collections.abc import Iterator, Sequence

from rootward.console.pages import words
from rootward.console.pages.map_layout import fault_path
from rootward.console.pages.timeline import changes_of, timeline
from rootward.console.pages.words import Json

# Markup, and what GitHub would make a link, mention or formula of.
_SPECIAL = re.compile(r"[\\`*\[\]<>&|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def postmortem(incident: Json) -> str:
    blocks = [
        f"# {_text(incident['title'])}",
        _facts(incident),
        *_causes(incident),
        *_changes(incident),
        *_repairs(incident),
        *_logs(incident),
        "## Timeline",
        _table(
            ("Time (UTC)", "What", "Detail"),
            [(words.moment(one.time)[:-4], one.kind, one.text) for one in timeline(incident)],
        ),
        *_similar(incident),
        "## Follow-up",
        "- [ ] What would have prevented this?\n- [ ] What would have shown it sooner?",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(text: str) -> str:
    """On one line, so that it can neither end its block nor begin another."""
    line = _SPECIAL.sub(r"\\\g<0>", " ".join(words.visible(text).split()))
    return _NUMBERED.sub(r"\1\\\2", line)


def _code(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{words.visible(text)}\n{fence}"


def _list(items: Sequence[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *(list(map(_text, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _diff(diff: Sequence[Json]) -> str:
    lines = [
        f"{sign} {line}"
        for change in diff
        for sign, value in (("-", change["before"]), ("+", change["after"]))
        if value is not None
        for line in f"{change['field']}: {value}".splitlines()
    ]
    return _code("\n".join(lines), "diff") if lines else ""


def _facts(incident: Json) -> str:
    began, outcome = incident["began_at"], incident["outcome"] or {}

    def after(time: str | None) -> str | None:
        return time and f"{words.moment(time)}, after {words.between(began, time)}"

    facts = {
        "Incident": incident["id"] + " (a replay)" * incident["replay"],
        "Severity": incident["severity"],
        "Status": words.status(incident["status"]),
        "Began": words.moment(began),
        "Detected": after(incident["opened_at"]),
        "Resolved": after(incident["resolved_at"]),
        "Resolution": incident["resolution"],
        "Affected": ", ".join(incident["affected"]),
        "Path": " → ".join(path) if len(path := fault_path(incident)) > 1 else None,
        "Verdict": outcome and words.verdict(outcome["verdict"]),
        "Real cause": outcome.get("cause"),
        "Fixed by": outcome.get("fix"),
    }
    return "\n".join(f"- **{name}:** {_text(fact)}" for name, fact in facts.items() if fact)


def _cause(cause: Json) -> str:
    return (
        f"{words.entity(cause['entity'])} ({cause['kind']}), confidence {cause['confidence']:.0%}"
    )


def _causes(incident: Json) -> Iterator[str]:
    yield "## Cause"
    if not incident["causes"]:
        yield "Rootward found none."
        return
    first, *others = incident["causes"]
    yield f"Most likely {_text(_cause(first))}."
    yield _list([f"{one['source']}: {one['text']}" for one in first["evidence"]])
    if first["finding"]:
        yield f"Advice: {_text(first['finding']['advice'])}"
    if others:
        yield from ("Also considered:", _list(list(map(_cause, others))))


def _changes(incident: Json) -> Iterator[str]:
    if changes := changes_of(incident):
        yield "## What changed"
    for change in changes:
        yield from (f"### {_text(change['title'])}", _diff(change["diff"]))


def _repairs(incident: Json) -> Iterator[str]:
    if incident["repairs"] or incident["escalation"]:
        yield "## Repairs"
    for repair in incident["repairs"]:
        yield f"### {_text(repair['title'])}"
        facts = {
            "Outcome": words.stage(repair["stage"]),
            "Why": repair["reason"],
            "Executor": repair["note"],
        }
        yield _list([f"{name}: {fact}" for name, fact in facts.items() if fact])
        for step in repair["steps"]:
            yield from (f"Changes {_text(step['object'])}:", _diff(step["diff"]))
    if incident["escalation"]:
        yield from ("A person was needed:", _code(incident["escalation"]))


def _logs(incident: Json) -> Iterator[str]:
    if (logs := incident.get("logs")) and logs["findings"]:
        yield from ("## From the logs", _code(logs["text"]))


def _similar(incident: Json) -> Iterator[str]:
    if similar := incident.get("similar"):
        yield "## Similar incidents"
        yield _list([f"{one['id']}, {one['opened_at'][:10]}: {one['title']}" for one in similar])
