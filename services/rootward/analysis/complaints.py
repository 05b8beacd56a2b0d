"""What a log line complains of, in the usual words of servers, drivers and runtimes.

A line may be a masked pattern, with <*> for its numbers. Every gap in a wording is bounded, and so
is the text that is read, which keeps the search linear.
"""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 2000


class ComplaintKind(StrEnum):
    CREDENTIALS = "credentials"  # a server that it depends on turns its identity down
    CONNECTIONS = "connections"  # the server has none left
    POOL = "pool"  # the client's own pool has none left
    READ_ONLY = "read_only"  # the server takes no writes
    DNS = "dns"
    REFUSED = "refused"
    TIMEOUT = "timeout"
    PERMISSION = "permission"  # to a file
    PORT_IN_USE = "port_in_use"
    OUT_OF_MEMORY = "out_of_memory"


class Complaint(NamedTuple):
    kind: ComplaintKind
    host: str = ""
    port: int | None = None


# In lower case. The first that matches counts: a pool's timeout often quotes the reason for it.
_WORDINGS = {
    ComplaintKind.CONNECTIONS: (
        r"too many (?:client )?connections|too many clients|er_con_count_error",
        r"max_user_connections'? (?:resource|active)|remaining connection slots are reserved",
        r"no more connections allowed|max(?:imum)? number of (?:clients|connections) reached",
        r"too many open connections|connection limit (?:\S{1,12} )?(?:is |was )?(?:reached|exceed)",
        r"worker_connections are not enough",
    ),
    ComplaintKind.READ_ONLY: (
        r"running with the --(?:super-)?read-only option|in a read.only transaction",
        r"can't write against a read.only|readonly (?:database|replica)",
        r"notwritableprimary|notprimary(?:error|exception)|\bnot (?:master|primary)(?:$|[\"',)])",
        r"(?:database|server|table|instance)\b.{0,60}? is (?:in )?read.?only",
        r"read-only-allow-delete",
    ),
    ComplaintKind.CREDENTIALS: (
        r"access denied for user|er_access_denied|command denied to user",
        r"(?:password|peer|ident|scram|sasl) authentication failed|no pg_hba\.conf entry",
        r"no password supplied|fatal: +role \S{1,80} does not exist|is not permitted to log in",
        r"permission denied for (?:table|relation|database|schema)|login failed for user '",
        r"\bnoauth\b|\bwrongpass\b|\bnoperm\b|err invalid password|invalid username-password pair",
        r"not authorized on \S{1,80} to execute|command \S{1,40} requires authentication",
        r"authenticationfailed\b|mongosecurityexception|could not find user \S{1,80} for db",
        r"unable to authenticate using mechanism|server returned error on sasl authentication",
        r"(?:mongo|operationfailure|redis|amqp|kafka|sql).{0,200}?auth(?:entication)? fail",
        r"(?:no reachable servers|panic|fatal).{0,80}?: authentication failed",
        r"access[_-]refused|username or password not allowed|probableauthenticationerror",
        r"saslauthenticationexception|(?:topic|group|cluster)_?authorization_?(?:exception|failed)",
        r"failed authentication with \S{1,200} \(|ora-01017",
    ),
    ComplaintKind.PORT_IN_USE: (
        r"address (?:is )?already in use|eaddrinuse|addressinuseexception|address in use",
        r"port \S{1,8} (?:is|was) already (?:in use|allocated)",
    ),
    ComplaintKind.OUT_OF_MEMORY: (
        r"outofmemory(?:error|exception)|out of memory|cannot allocate memory|\bmemoryerror\b",
        r"oom command not allowed|std::bad_alloc|allowed memory size of .{1,30}? exhausted",
    ),
    ComplaintKind.DNS: (
        r"no such host|unknown ?host|name or service not known|failure in name resolution",
        r"\benotfound|eai_again|nxdomain|getaddrinfo.{0,40}?fail|gaierror|name does not resolve",
        r"(?:could ?n[o']t|cannot|can't|unable to|failed to) resolve (?:host|addr|server|name|')",
        r"could not translate host name|host not found|could not be resolved \(",
        r"(?:dns|name) resolution failed|produced zero addresses|no resolvable bootstrap urls",
        r"unknown (?:mysql )?server host|unresolvedaddressexception|no address associated with",
        r"\blookup \S{1,253}(?: on \S{1,60}|:) .{0,120}?(?:timeout|misbehaving|refused|unreach)",
    ),
    ComplaintKind.REFUSED: (
        r"connection ?refused|econnrefused|actively refused|no route to host|ehostunreach",
        r"no healthy upstream|no live upstreams|delayed.connect.error|upstream connect error",
        r"failed to connect to all addresses|no connection established|no reachable servers",
        r"can't connect to (?:mysql )?server|broker may not be available",
        r"wasn't able to connect to redis|not possible to connect to the redis",
    ),
    ComplaintKind.POOL: (
        r"connection is not available, request timed out|queuepool limit of size",
        r"pool (?:is |was |has been )?(?:exhausted|empty)|pool_?exhausted|pool ?timeout",
        r"timeout waiting for (?:an? )?(?:idle object|(?:free )?connection)",
        r"(?:obtaining|acquiring|fetching|checking out|waiting for) an? (?:\w{1,12} )?connection",
        r"(?:could ?n[o']t|unable to) (?:get|obtain|acquire) an? \w{1,12} from the pool",
        r"couldn't get a connection after|timeout exceeded when trying to connect",
        r"max pool size was reached|waitqueue(?:timeout|full)|pending acquire queue has reached",
    ),
    ComplaintKind.PERMISSION: (
        r"\beacces\b|\berofs\b|read-only file system|permissionerror|file\.accessdeniedexception",
        r"access to the path .{1,200}? is denied|has (?:wrong ownership|invalid permissions)",
        r"\b(?:open\w{0,3}|mkdir|chown|chmod|touch|creat\w{1,3}|writ\w{1,4}|dir\w{0,6}|file\w{0,20})"
        r"\b.{0,200}?(?:permission denied(?! \(publickey)|operation not permitted)",
        r"(?:\s|^)['\"]?/\S{1,200} \(?permission denied|errno:? \S{1,3} - permission denied",
    ),
    ComplaintKind.TIMEOUT: (
        r"timed out|i/o timeout|etimedout|deadline.?exceeded|timeout ?(?:exception|error)",
        r"(?:connect(?:ion)?|read|request|gateway) time-?out(?! ?[=:]? ?[\d<])",
        r"timeout (?:expired|exceeded)",
    ),
}
_KINDS = [(kind, re.compile("|".join(wordings))) for kind, wordings in _WORDINGS.items()]
# Waiting for a connection is a complaint only when the wait is given up.
_WAITING = re.compile(r"(?:obtaining|acquiring|fetching|checking out|waiting for) an? ")
_GIVEN_UP = re.compile(r"time[d ]*out|error|fail")

_NAME = r"(?P<host>[a-z0-9][a-z0-9_.-]{0,252})"
_NAMED_HOST = [
    re.compile(wording)
    for wording in (
        rf"(?:\blookup|\benotfound|eai_again|unknownhostexception:|resolve host:?) {_NAME}",
        rf"(?:host name|server host|server on|server at|in upstream|resolve) [\"']{_NAME}",
        rf"resolution failed for (?:target )?(?:dns:/{{0,3}})?{_NAME}",
        rf"host='{_NAME}', port=(?P<port>\d{{1,5}})",
        rf"upstream: \"[a-z]{{1,8}}://{_NAME}",
        rf"(?<![\w.-]){_NAME} could not be resolved",
        # Java writes name/address:port.
        rf"(?<![\w./-]){_NAME}/(?:[\d.]{{7,15}}|<unresolved>):(?P<port>\d{{1,5}})",
    )
]
_HOST_AND_PORT = re.compile(rf"(?<![\w.-]){_NAME}:(?P<port>\d{{2,5}})(?![\w-]|[.:]\d)")
_SOURCE_FILE = re.compile(r"\.(?:go|java|py|[cm]?js|ts|cs|cc|cpp|c|rb|rs|php|kt|scala|erl)$")
_NO_HOST = re.compile(r"[\d-]+(?:t\d+)?|ipv[46]|code|line|status|grpc_status|errno|error")
_PORT_AFTER = re.compile(r"(?::|[\"'](?: \([\d.]{7,15}\))?, port )(\d{1,5})")
_OWN_PORT = re.compile(r"(?:port |[\s:\]]:|\.\d{1,3}:|', |localhost:)(\d{2,5})\b")
_ABOUT_NO_PEER = (ComplaintKind.PERMISSION, ComplaintKind.OUT_OF_MEMORY)


def complaint_in(text: str) -> Complaint | None:
    """An end user's failed login is none: that is no dependency turning this program down."""
    return _complaint(text[:_LONGEST])


@lru_cache(maxsize=16_384)
def _complaint(text: str) -> Complaint | None:
    text = text.lower().replace('\\"', '"')
    for kind, wording in _KINDS:
        match = wording.search(text)
        if not match or (_WAITING.match(match[0]) and not _GIVEN_UP.search(text)):
            continue
        if kind is ComplaintKind.PORT_IN_USE:
            ports = _OWN_PORT.findall(text)
            return Complaint(kind, port=int(ports[-1]) if ports else None)
        return Complaint(kind) if kind in _ABOUT_NO_PEER else Complaint(kind, *_peer(text))
    return None


def _peer(text: str) -> tuple[str, int | None]:
    for wording in _NAMED_HOST:
        if match := wording.search(text):
            after = _PORT_AFTER.match(text, match.end())
            port = match.groupdict().get("port") or (after and after[1])
            return match["host"].rstrip("."), int(port) if port else None
    # The last, since Go writes "read tcp OWN->PEER".
    for host, port in reversed(_HOST_AND_PORT.findall(text.replace("->", " "))):
        if not _SOURCE_FILE.search(host) and not _NO_HOST.fullmatch(host) and port != "53":
            return host, int(port)
    return "", None
