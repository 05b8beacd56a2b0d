"""Takes secrets and e-mail addresses out of text that is about to leave, and masks addresses.

Time is linear in the text: every pattern begins at a literal or at the start of a word, and what
it repeats is possessive or bounded.
"""

import ipaddress
import re
from collections.abc import Callable, Iterable

REDACTED = "[redacted]"

# In every pattern, the group `keep` is what comes before the secret and stays.
_PRIVATE_KEY = r"""
    -----BEGIN[ A-Z0-9]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?: (?:[^-]|-(?!----))*+ -----END[ A-Z0-9]{1,50}-----
      | (?:(?:\s|\\[nr])*+ [A-Za-z0-9+/=]{16,}+)*+ )  # cut off before its end
"""
_URL_PASSWORD = r"""
    (?P<keep>://[^\s/:"'\[]{0,128}+:)
    (?: [^\s/"]{1,2048} | (?!\d++[/?])[^\s"@]{1,256}+ ) (?=@)  # digits and a slash are a port
"""
_URL_TOKEN = r"(?P<keep>://)(?![A-Za-z]++@)[\w.~%+=-]{16,}+(?=@)"
_DSN_PASSWORD = r"""
    (?P<keep>(?<![\w.:/-])[a-z][\w.-]*+:(?!//) | jdbc:oracle:\w{1,8}:\w{1,128}/)
    [^\s"/:]{1,128} (?=@(?!sha\d)(?:tcp\(|unix\(|//|[\w.-]{1,253}+:\d))
"""
_WEBHOOK_PATH = r"""
    (?P<keep>hooks\.slack\.com/\w{1,12}/ | discord(?:app)?\.com/api/webhooks/
      | \.webhook\.office\.com/ | api\.telegram\.org/bot) [\w/@:-]++
"""
_COOKIES = r"""
    (?i)(?P<keep>cookie\\?["']?[ ]?[:=][ ]?\[?\\?["']?)
    [\w.-]{1,128}+=(?:[^\s;\\]++|;[ ]?|\\(?!"))*+
"""
_SCHEMES = "bearer|basic|token|apikey|negotiate|ntlm|splunk|sharedkey"
_BEARER = r"(?P<keep>\b[Bb]earer[ ]{1,4})(?![a-z]{1,15}\b(?![.~+/=-]\w))[\w.~+/=-]{6,}+"
_JWT = r"(?<![\w-])eyJ[\w-]{8,}+(?:\.[\w-]*+){1,4}"
_KNOWN_KEYS = r"""
    (?<![\w-])(?:
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?:gh[pousr]_|hf_|npm_|whsec_|[sr]k_(?:live|test)_|shpat_|dop_v1_)[A-Za-z0-9]{16,}+
      | (?:github_pat_|glpat-|glsa_|glc_|xox[a-z]-|xapp-|AIza|dckr_pat_|pypi-AgE|GOCSPX-)[\w-]{10,}+
      | sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{20,}+
      | (?:ya29|SG|hv[sb])\.[\w.-]{20,}+
    )
"""
_NAME = r"""(?:
    (?: pass(?:word|wd|phrase) | (?<![a-z])(?:pass|auth|(?<!old)pwd(?!=/)) | secret | token
      | credentials? | authorization | sess(?:ion)?[_-]?(?:key|cookie) | (?:jsession|phpsess)id
      | (?:api|access|account|private|secret|signing|encryption|master|licen[cs]e|client|app
          |auth|routing|subscription)[_.-]?key
      | (?-i:_KEY) | (?<=[?&])(?:key|sig) | (?<=[?&-])signature
    ) (?:\d|[_.-]?(?:hash|confirmation|base|data|value))?
)"""
_QUOTED = r"""(?: \\"(?:[^\\\n]|\\\\\\.|\\(?!"))*+(?:\\")?
    | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.|'')*+'? )"""
# A bare value goes on past a comma or the like, unless another field begins there.
_VALUE = rf"""(?P<value> b?{_QUOTED} | \[[^\]\n]{{0,2048}}+\] | \{{(?!["'\\])[^}}\n]{{0,256}}+\}}
    | (?:{_SCHEMES})[ ][\w.~+/=:-]++
    | (?![{{=])(?:[^\s,;&"]|[,;&](?![\w .-]{{1,40}}+[=:]|[\s"]|$))++ )"""
_CONNECTION_STRING = r"(?i)(?P<keep>;(?:password|pwd)=)(?![\"'{/])[^;=\n]{1,128}+(?=;|$)"
_ASSIGNMENT = rf"""(?i)(?P<keep>{_NAME}\\?["'\]]?
    (?:[ ]{{1,4}}(?:=>|=)[ ]{{0,4}} | =>[ ]? | = | [ ]?:(?!:)[ \t]{{0,16}})) {_VALUE}"""
_NAME_AND_VALUE = rf"""(?i)(?P<keep>{_NAME}\\?"?,?\s{{1,40}}\\?"?value\\?"?:[ ]?
    | {_NAME}\\?",\\?"value\\?":) {_VALUE}"""
_OPTION = rf"""(?i)(?P<keep>(?<![\w-])--[\w-]{{0,30}}?{_NAME}[ ]{{1,4}}(?!-)
    | \b(?:identified[ ]by|password)[ ](?=['"])
    | \bcurl[ ][^\n]{{0,200}}?(?<=[ ])(?:-u|--user)[ ][^\s:]{{1,64}}:
    | \bmysql\w{{0,8}}[ ][^\n]{{0,200}}?(?<=[ ])(?-i:-p)) {_VALUE}"""
_XML_ELEMENT = rf"(?i)(?P<keep>{_NAME}>)[^<>\n]{{1,2048}}+(?=</)"
_BASE64 = r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+={0,2}"
_EMAIL = r"""
    (?<![\w.+-])(?<!://)[\w.+-]++(?:@|%40)(?:[\w-]++\.)+
    (?!(?:service|socket|timer|slice|scope|mount|target|device)\b)[^\W\d_]{2,}+(?![\w-]|\.\w)
"""

# What follows "token: " or "password: " in a sentence about one.
_PROSE = re.compile(
    r"""(?ix) ["']? (?: yes|no|true|false|null|nil|none|empty|missing|required|invalid|expired
    |denied|failed|failure|error|unauthorized|forbidden|not|unable|cannot|could|context|connection
    |dial|timeout|timed|open|read|get|post|rpc|eof|unexpected|unknown|incorrect|wrong|bad|revoked
    |signature|token|secrets?|authentication|permission|access|user|the|illegal|malformed
    |simple|kerberos|[45]\d\d|\W{0,3} ) ["']? [.:)\]}]{0,2}"""
)


def _always(match: re.Match[str]) -> str:
    return match.groupdict().get("keep", "") + REDACTED


def _unless_prose(match: re.Match[str]) -> str:
    value = match["value"]
    if _PROSE.fullmatch(value) or value.startswith(REDACTED):
        return match[0]
    quote = next((one for one in ('\\"', '"', "'") if value.startswith(one)), "")
    return f"{match['keep']}{quote}{REDACTED}{quote}"


def _if_random(match: re.Match[str]) -> str:
    """Unlike a key, a hash or trace id has one case, and a path or class name few capitals."""
    run = match[0]
    least = min(sum(map(str.isupper, run)), sum(map(str.islower, run)))
    mixed = least >= len(run) / 4 and any(map(str.isdigit, run))
    return REDACTED if mixed and run.count("/") <= len(run) / 8 else run


_NAMED = ("pass", "pwd", "auth", "secret", "token", "credential", "sess", "key", "sig")
# A rule is tried only if the text holds one of its words, which most lines do not.
_RULES: list[tuple[str, Callable[[re.Match[str]], str], tuple[str, ...]]] = [
    (_PRIVATE_KEY, _always, ("private",)),
    (_URL_PASSWORD, _always, ("@",)),
    (_URL_TOKEN, _always, ("@",)),
    (_DSN_PASSWORD, _always, ("@",)),
    (_WEBHOOK_PATH, _always, ("hook", "telegram")),
    (_COOKIES, _always, ("cookie",)),
    (_CONNECTION_STRING, _always, (";p",)),
    (_XML_ELEMENT, _always, ("</",)),
    (_NAME_AND_VALUE, _unless_prose, ("value",)),
    (_ASSIGNMENT, _unless_prose, _NAMED),
    (_OPTION, _unless_prose, ("--", "identified", "password", "curl", "mysql")),
    (_BEARER, _always, ("bearer",)),
    (_JWT, _always, ("eyj",)),
    (_KNOWN_KEYS, _always, ("",)),
    (_EMAIL, _always, ("@", "%40")),
    (_BASE64, _if_random, ("",)),
]
_COMPILED = [(re.compile(rule.strip(), re.VERBOSE), how, words) for rule, how, words in _RULES]


def redact(text: str) -> str:
    """A secret with neither a telling name nor a known shape cannot be recognised, and stays."""
    lower = text.lower()
    for pattern, replace, words in _COMPILED:
        if any(map(lower.__contains__, words)):
            text = pattern.sub(replace, text)
    return text


_STAND_IN = re.compile(r"(?:ADDR|HOST)_\d++")
_IPV4 = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)")
_MAC = re.compile(r"(?i)(?:[0-9a-f]{2}:){5}[0-9a-f]{2}")
_NAMES = re.compile(
    r"""(?P<colons>(?<![\w.])(?:[0-9A-Fa-f]{0,4}:){2,7}[0-9A-Fa-f]{0,4}(?!\w|\.\d))
    | (?P<word>[^\W_]++(?:[._-]++[^\W_]++)*+)""",
    re.VERBOSE,
)
_BEFORE_A_HOST = re.compile(
    r"""(?i)(?:://|\]@|(?:host|hostname|node|server|peer)\\?"?(?:=|:(?=[\\"])|:[ ](?=\\?"))[ ]?\\?"?
    |\b(?:lookup|dial[ ]tcp)[ ])\Z""",
    re.VERBOSE,
)
_PORT = re.compile(r":\d{2,5}(?![\w:]\w)")
_DOMAIN = re.compile(
    r"""(?i)\.(?:com|net|org|edu|gov|mil|biz|cloud|dev|app|local|localdomain|internal|intranet|svc
    |lan|corp|home|arpa|consul|example|test|[a-z]{2})\Z""",
    re.VERBOSE,
)
_FILE = re.compile(r"\.(?:py|go|rb|js|ts|sh|so|cc|cs|rs|md|gz|ko|kt|id|java|cpp|php|scala|c|h)\Z")


class Mask:
    """Stands ADDR_1 or HOST_1 in for each address and host name, and puts them back."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}
        self._originals: dict[str, str] = {}

    def hide(self, texts: Iterable[str], known_hosts: Iterable[str] = ()) -> list[str]:
        """Together, because a name that one of them shows to be a host is hidden in all."""
        texts = list(texts)
        hosts = {found[0] for text in texts for found in _NAMES.finditer(text) if _is_host(found)}
        hosts.update(known_hosts)

        def hidden(found: re.Match[str]) -> str:
            # What looks like a stand-in gets one too, or it would be restored to something else.
            if found[0] in hosts or _STAND_IN.search(found[0]):
                return self._stand_in("HOST", found[0])
            if found.lastgroup == "colons" and _is_address(found[0]):
                return self._stand_in("ADDR", found[0])
            return _IPV4.sub(lambda address: self._stand_in("ADDR", address[0]), found[0])

        return [_NAMES.sub(hidden, text) for text in texts]

    def restore(self, text: str) -> str:
        """A stand-in that `hide` did not make stays as it is."""
        return _STAND_IN.sub(lambda found: self._originals.get(found[0], found[0]), text)

    def _stand_in(self, kind: str, original: str) -> str:
        if original not in self._stand_ins:
            name = f"{kind}_{len(self._stand_ins) + 1}"
            self._stand_ins[original], self._originals[name] = name, original
        return self._stand_ins[original]


def _is_address(text: str) -> bool:
    try:
        return bool(_MAC.fullmatch(text) or int(ipaddress.IPv6Address(text)))
    except ValueError:
        return False


def _is_host(found: re.Match[str]) -> bool:
    name, text, (start, end) = found[0], found.string, found.span()
    if found.lastgroup != "word" or not any(map(str.isalpha, name)):
        return False
    if _BEFORE_A_HOST.search(text, max(0, start - 20), start):
        return not text.startswith(f":{REDACTED}", end)  # that is a URL's user
    has_port = name[0].isalpha() and name.islower() and _PORT.match(text, end)
    return bool(has_port or _DOMAIN.search(name)) and not _FILE.search(name)
