"""What a container runtime or its client puts around each line that a program wrote."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rootward.formats.logs.clocks import Calendar
from rootward.formats.logs.lines import MAX_LINE_CHARACTERS, clipped
from rootward.formats.logs.structured import json_object, writable
from rootward.formats.names import workload_of

_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)"
_CRI = re.compile(rf"({_TIME}) (stdout|stderr) ([FP])(?::\S*)?(?: |$)", re.ASCII)
# `kubectl logs --prefix` or `docker compose logs`, and `--timestamps` of either.
_CLIENT = re.compile(
    r"(?:\[pod/(?P<pod>[^/\s]++)/[^\]\s]++\] |(?P<container>[a-z][\w.-]*[-_]\d++) ++\|(?: |$))?"
    rf"(?:(?P<time>{_TIME})(?: |$))?",
    re.ASCII,
)
# A program's own times are seldom this fine.
_NANOSECONDS = re.compile(r"\.\d{7}")


class Wrapped(NamedTuple):
    text: str
    header: str = ""
    time_ns: int | None = None
    stream: str = ""
    is_partial: bool = False
    service: str = ""
    pod: str = ""
    lines: int = 1
    namespace: str = ""


Opener = Callable[[str, Calendar], Wrapped | None]


def _docker(line: str, calendar: Calendar) -> Wrapped | None:
    fields = json_object(line) if line.startswith("{") else None
    if not fields or not isinstance(text := fields.get("log"), str) or "stream" not in fields:
        return None
    time, stream = fields.get("time", ""), str(fields["stream"])
    about = fields.get("kubernetes")  # as log shippers add it
    about = about if isinstance(about, dict) else {}
    pod, namespace = (writable(str(about.get(key, ""))) for key in ("pod_name", "namespace_name"))
    # A shipper has joined the parts already.
    is_partial = not text.endswith("\n") and not pod
    header = writable(f"{time} {stream} ")
    text = writable(text if is_partial else text.rstrip("\r\n"))
    return Wrapped(
        text, header, calendar.time_of(time), stream, is_partial, pod=pod, namespace=namespace
    )


def _cri(line: str, calendar: Calendar) -> Wrapped | None:
    if not (match := _CRI.match(line)):
        return None
    time, stream, tag = match.groups()
    return Wrapped(line[match.end() :], match[0], calendar.time_of(time), stream, tag == "P")


def _client(line: str, calendar: Calendar) -> Wrapped | None:
    if not (match := _CLIENT.match(line)) or not match[0]:
        return None
    pod, container, time = match.groups("")
    service = workload_of(container.replace("_", "-")) if container else ""
    time_ns = calendar.time_of(time) if time else None
    return Wrapped(line[match.end() :], match[0], time_ns, "", False, service, pod)


def _is_from_client(line: str) -> bool:
    match = _CLIENT.match(line)
    return bool(match and (match["pod"] or match["container"] or _NANOSECONDS.search(match[0])))


def opener_for(lines: list[str], calendar: Calendar) -> Opener | None:
    """How most of these lines are wrapped, if they are."""
    sample = [line for line in lines[:100] if line]
    for opener in (_docker, _cri):
        opened = list(filter(None, (opener(line, calendar) for line in sample)))
        if len(opened) > len(sample) / 2:
            # If no line is ever finished, the line feeds were stripped.
            return opener if not all(one.is_partial for one in opened) else _whole(opener)
    return _client if sum(map(_is_from_client, sample)) > len(sample) / 2 else None


def _whole(opener: Opener) -> Opener:
    def open_whole(line: str, calendar: Calendar) -> Wrapped | None:
        one = opener(line, calendar)
        return one and one._replace(is_partial=one.is_partial and len(one.text) >= 2**12)

    return open_whole


def unwrapped(
    blocks: Iterable[list[str]], opener: Opener, calendar: Calendar
) -> Iterator[list[Wrapped]]:
    """Joins the parts of a line, unless the other stream comes between them."""
    held: Wrapped | None = None
    for block in blocks:
        whole = []
        for line in block:
            one = opener(line, calendar) or Wrapped(line)
            if held and held.stream == one.stream:
                text = clipped(held.text + one.text, MAX_LINE_CHARACTERS)
                one = held._replace(text=text, is_partial=one.is_partial, lines=held.lines + 1)
            elif held:
                whole.append(held)
            held = one if one.is_partial else None
            if not held:
                whole.append(one)
        yield whole
    if held:
        yield [held]
