"""The parts of a text that a diagnosis cannot do without."""

import re

from rootward.analysis.codes import is_failure
from rootward.analysis.masking import codes_in

_ADDRESS = re.compile(
    r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)(?::\d{1,5}\b)?"
    r"|\[[0-9a-fA-F]*:[0-9a-fA-F:]+\]:\d{1,5}\b"
    r"|(?<![\w:])(?:(?:[0-9a-fA-F]{1,4}:){7}|(?:[0-9a-fA-F]{1,4}:){2,6}:|[fF][c-eC-E]\w\w::)"
    r"(?:[0-9a-fA-F]{1,4}:){0,5}[0-9a-fA-F]{1,4}(?!:?\w|::)"
    # A host with its port, but not a source file with its line.
    r"|(?<![\w.-])[a-z][a-z0-9.-]{2,252}+(?<!\.go|\.py|\.js|\.ts|\.rb|\.rs|\.cc|\.cs|\.kt)"
    r"(?<!\.java)(?<!\.scala)(?<!\.cpp|\.php)(?<!\.c):\d{4,5}(?![\w:]|\.\d)"
    r"|(?<=://)[A-Za-z][\w.-]{2,252}+(?![:@])",
    re.ASCII,
)
_NAMED = re.compile(
    r"\b[A-Z]\w{0,80}(?:Exception|Error)\b"
    r"|\b(?:E(?:CONN[A-Z]+|NO[A-Z]{3,}|[A-Z]+UNREACH|TIMEDOUT|ACCES|PERM|PIPE|MFILE|ROFS|IO)"
    r"|SIG(?:SEGV|KILL|ABRT|BUS|TERM)|OOMKilled|\w{1,20}BackOff"
    r"|ERR_[A-Z0-9_]+|E_[A-Z0-9_]+|E\d{3,6}|(?!SHA|ISO|RFC)[A-Z]{2,5}-\d{3,6})\b",
    re.ASCII,
)
_ROOT_CAUSE = re.compile(r"Caused by: [^|]{1,120}")
_CHANGE = re.compile(
    r"\b(?:(?:config\w*|settings?|flags?|secrets?|certificates?|image|version|schema)\b.{0,60}?"
    r"\b(?:changed|updated|reloaded|applied|rotated|enabled|disabled)"
    r"|(?:chang|updat|reload|appl|rotat)\w+ (?:\w+ ){0,2}(?:config\w*|settings?|secrets?|image)"
    r"|changed from|deploy(?:ed|ing)|roll(?:ed|ing) (?:out|back)|rollout|rollback|upgraded"
    r"|scaled (?:up|down|to)|restart(?:ed|ing))\b",
    re.IGNORECASE,
)
_GAP = " ... "
_MAX_KEPT = 8
_LEAD_CHARACTERS = 14  # enough for "error code=" or "refused by"


def critical_entities(text: str) -> set[str]:
    """Addresses, codes of failure, and exception types, as the text spells them."""
    lines = text.splitlines()
    return {entity for line in lines for entity in _entities(line)}


def addresses_in(text: str) -> list[str]:
    return _ADDRESS.findall(text)


def tells_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text))


def _entities(line: str) -> list[str]:
    """Those of each kind alternate, so that many of one cannot crowd out the others."""
    codes = [code.rpartition(" ")[2] for code in codes_in(line) if is_failure(code)]
    kinds = codes, _NAMED.findall(line), addresses_in(line)
    placed = [pair for kind in kinds for pair in enumerate(dict.fromkeys(kind))]
    return list(dict.fromkeys(entity for _, entity in sorted(placed, key=lambda pair: pair[0])))


def shorten(line: str, width: int) -> str:
    """Its start and its critical entities, in about `width` characters if those allow."""
    if len(line) <= width:
        return line
    spans = [match.span() for match in _ROOT_CAUSE.finditer(line)][-1:]
    spans = [(start, min(end, start + max(width // 2, 60))) for start, end in spans]
    for entity in _entities(line)[:_MAX_KEPT]:
        if found := re.search(rf"(?<!\w){re.escape(entity)}(?!\w)", line):
            lead = max(0, found.start() - _LEAD_CHARACTERS)
            spans.append((line.find(" ", lead, found.start()) + 1 or found.start(), found.end()))
    room = max(width - sum(end - start for start, end in spans), width // 2)
    # At a space, since half an address or half a number would be a wrong one.
    space = line.rfind(" ", room // 2, room + 1)
    kept, reached = "", 0
    for start, end in sorted([(0, room if space < 0 else space), *spans]):
        if start > reached + len(_GAP):
            kept, reached = kept + _GAP, start
        kept, reached = kept + line[reached:end], max(reached, end)
    return kept + (_GAP.rstrip() if reached < len(line) else "")
