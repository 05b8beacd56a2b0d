"""What a record of several lines, such as a stack trace, comes down to."""

import re

_FRAME = re.compile(r"\s+(?:at |File \"|\S+\.go:\d)")
_NO_NEWS = re.compile(
    r"\s|$|Traceback \(|goroutine \d|During handling|The above exc|[\w./*()]+\(.*\)$"
)
_EXCEPTION = re.compile(r"(?:Caused by: )?([\w.$]+(?:Exception|Error|Throwable|Exit|Timeout))\b")


def gist(body: str) -> tuple[str, str]:
    """One line with the exceptions and where the root cause was raised; and their types."""
    first, *rest = body.split("\n")
    frames = [at for at, line in enumerate(rest) if _FRAME.match(line)]
    if not frames:
        return " | ".join(filter(None, map(str.strip, [first, *rest]))), ""
    news = [at for at, line in enumerate(rest) if not _NO_NEWS.match(line)]
    causes = [at for at in news if rest[at].startswith("Caused by")]
    if "Traceback (" in body:  # the root comes first, and each exception after its frames
        root = next((at for at in news if at > frames[0]), len(rest))
        frame = max(at for at in frames if at < root)
    else:
        root = causes[-1] if causes else -1
        frame = next((at for at in frames if at > root), frames[-1])
    kept = sorted({*news[:1], *news[-1:], *causes[-1:], *([root] if root in news else [])})
    said = [rest[at].strip() for at in kept]
    types = [match[1] for line in said if (match := _EXCEPTION.match(line))]
    return " | ".join([first.strip(), *said, rest[frame].strip()]), " ".join(types)


def continues(line: str, previous: str) -> bool:
    """Whether a line goes on with a stack trace, in text that no log reader has joined."""
    return bool(
        _FRAME.match(line)
        or line.startswith(("Caused by: ", "\t... "))
        or (line.startswith("    ") and previous.lstrip().startswith('File "'))
    )
