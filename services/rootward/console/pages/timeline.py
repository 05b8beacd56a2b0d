"""All that happened in an incident, in order."""

from collections.abc import Iterator
from typing import NamedTuple

from rootward.console.pages import words
from rootward.console.pages.words import Json

_LONGEST_GIST = 200


class Entry(NamedTuple):
    time: str
    kind: str
    text: str
    detail: str = ""


def changes_of(incident: Json) -> list[Json]:
    """What was changed, oldest first: those that the evidence cites, then any others nearby.

    Each has a `time` or None, a `title`, a `diff`, and whether it `is_cited`.
    """
    evidence = [one for cause in incident["causes"] for one in cause["evidence"] if one.get("diff")]
    cited = {
        one["text"]: {"time": one.get("since"), "title": _headline(one), "diff": one["diff"]}
        for one in evidence
    }.values()

    def is_cited(change: Json) -> bool:
        """By time alone, one `kubectl apply` would hide all else that it changed."""
        named = f"{_object(change['object'])} "
        return any(
            one["time"] == change["time"] and one["title"].startswith(named) for one in cited
        )

    others = [
        {
            "time": one["time"],
            "title": f"{_object(one['object'])} {one['action']}",
            "diff": one["diff"],
            "is_cited": False,
        }
        for one in reversed(incident.get("changes", []))
        if not is_cited(one)
    ]
    return [*({**one, "is_cited": True} for one in cited), *others]


def _object(ref: Json) -> str:
    return f"{ref['kind']} {'/'.join(filter(None, (ref['namespace'], ref['name'])))}"


def _headline(evidence: Json) -> str:
    """Its text goes on to spell out the diff."""
    return str(evidence["text"].partition(f": {evidence['diff'][0]['field']}")[0])


def timeline(incident: Json) -> list[Entry]:
    entries = [*_course(incident), *_inquiry(incident), *_decisions(incident)]
    return sorted(entries, key=lambda entry: words.seconds(entry.time))


def _course(incident: Json) -> Iterator[Entry]:
    for change in changes_of(incident):
        if change["time"]:
            yield Entry(change["time"], "change", change["title"])
    yield Entry(incident["began_at"], "began", "The trouble began.")
    for alert in incident["alerts"]:
        if alert["started_at"]:
            yield Entry(
                alert["started_at"],
                "alert",
                ": ".join(filter(None, (alert["name"], alert["summary"]))),
            )
    yield Entry(incident["opened_at"], "opened", "Rootward opened this incident.")


def _inquiry(incident: Json) -> Iterator[Entry]:
    for probe in reversed(incident.get("probes", [])):
        for step in probe["steps"]:
            outcome = "" if step["outcome"] == "ok" else f" ({step['outcome']})"
            text = step["text"].strip()
            quotes = [
                f"{one['count']:,} of {one['total']:,} lines say {one['text']}"
                for one in step["quotes"]
            ]
            gist = [*quotes, text][0].partition("\n")[0][:_LONGEST_GIST]
            detail = "\n\n".join(
                one for one in dict.fromkeys([text, step["raw"].strip()]) if one != gist
            )
            yield Entry(probe["time"], "probe", f"{step['title']}{outcome}: {gist}", detail.strip())
    for call in reversed(incident.get("model_calls", [])):
        said = f"failed: {call['error']}" if call["error"] else "answered"
        text = f"{call['model']}, asked by the {call['caller']}, {said}"
        yield Entry(call["called_at"], "model", text, call["reply"])


def _decisions(incident: Json) -> Iterator[Entry]:
    titles = {repair["id"]: repair["title"] for repair in incident["repairs"]}
    for entry in incident.get("audit", []):
        title = titles.pop(entry["plan"], "")  # said once, at the plan's first entry
        text = (
            f"{title}. {entry['text']}" if title and title not in entry["text"] else entry["text"]
        )
        if entry["by"] and entry["by"] not in text:
            text += f" ({entry['by']})"
        yield Entry(entry["time"], "decision" if entry["by"] else "repair", text)
    if incident["resolved_at"]:
        yield Entry(incident["resolved_at"], "resolved", incident["resolution"] or "It ended.")
    if outcome := incident["outcome"]:
        yield Entry(outcome["given_at"], "feedback", f"{words.verdict(outcome['verdict'])}.")
