"""What the columns of a table mean, by their usual names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, tzinfo
from enum import Enum, auto
from unicodedata import normalize

from rootward.errors import BadInput
from rootward.formats.timestamps import zone_named, zone_of
from rootward.times import MILLISECOND, SECOND


class Role(Enum):
    TIME = auto()
    START = auto()
    END = auto()
    DURATION = auto()
    TRACE = auto()
    SPAN = auto()
    PARENT = auto()
    OPERATION = auto()
    KIND = auto()
    STATUS = auto()
    ERROR = auto()
    STATUS_MESSAGE = auto()
    PEER = auto()
    SERVICE = auto()
    POD = auto()
    CONTAINER = auto()
    INSTANCE = auto()
    NODE = auto()
    NAMESPACE = auto()
    BODY = auto()
    LEVEL = auto()
    METRIC = auto()
    VALUE = auto()
    UNIT = auto()
    NAME = auto()  # of an operation, a metric or a service, by the kind of table
    IGNORED = auto()


# Where a table has several columns of one role, the earlier name here wins.
_NAMES = {
    Role.TIME: "timestamp time ts datetime date eventtime logtime timegenerated observedtime "
    "observedtimestamp createdat unixtime epoch",
    Role.START: "starttime start starttimestamp startedat startts begin begintime",
    Role.END: "endtime end endtimestamp endedat endts finishtime",
    Role.DURATION: "duration spanduration elapsed elapsedtime latency responsetime",
    Role.TRACE: "traceid trace contexttraceid",
    Role.SPAN: "spanid span contextspanid",
    Role.PARENT: "parentspanid parentid parentspan parent",
    Role.OPERATION: "operationname operation spanname op methodname endpoint",
    Role.KIND: "spankind kind",
    Role.STATUS: "statuscode status otelstatuscode httpstatuscode httpresponsestatuscode "
    "httpstatus rpcgrpcstatuscode response responsecode",
    Role.ERROR: "haserror error iserror failed",
    Role.STATUS_MESSAGE: "statusmessage errormessage statusdescription",
    Role.PEER: "peerservice peer remoteservice remoteservicename serveraddress",
    Role.SERVICE: "servicename service resourceservicename processservicename svc app appname "
    "application workload deployment entity component job",
    Role.POD: "podname pod k8spodname kubernetespodname",
    Role.CONTAINER: "containername container k8scontainername kubernetescontainername",
    Role.INSTANCE: "instance instanceid serviceinstanceid cmdbid",
    Role.NODE: "nodename node k8snodename host hostname",
    Role.NAMESPACE: "namespace k8snamespacename namespacename kubernetesnamespacename",
    Role.BODY: "body message log msg logmessage logline content line text",
    Role.LEVEL: "level severitytext severity loglevel levelname lvl",
    Role.METRIC: "metricname metric kpiname kpi measurement variable series",
    Role.VALUE: "value metricvalue val",
    Role.UNIT: "unit units metricunit",
    Role.NAME: "name",
    Role.IGNORED: "index idx id row rownumber no note notes comment comments remark remarks"
    " description",
}
_KNOWN = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
TIME_UNITS = {
    spelling: unit
    for unit, spellings in {
        1: "ns nano nanos nanosecond nanoseconds",
        1000: "us \N{GREEK SMALL LETTER MU}s micro micros microsecond microseconds",
        MILLISECOND: "ms msec milli millis millisecond milliseconds",
        SECOND: "s sec secs second seconds",
    }.items()
    for spelling in spellings.split()
}
_TIMED = (Role.TIME, Role.START, Role.END, Role.DURATION)
_WITH_UNIT = re.compile(
    f"({'|'.join(' '.join(_NAMES[role] for role in _TIMED).split())})"
    f"(?:in)?(?:unix|epoch)?({'|'.join(TIME_UNITS)})?(utc)?"
)
_ZONE_SUFFIX = re.compile(
    r"(.{0,40}(?:time|date|stamp))[ _(\[]++([\w/:+-]{1,40}+)[)\]]?", re.IGNORECASE
)


def _zone(mark: str) -> tzinfo | None:
    """As in `Time (CET)`, `Time (UTC+2)` and `Time (Europe/Berlin)`."""
    try:
        return (
            zone_named(mark) if "/" in mark else zone_of(re.sub(r"(?i)^(utc|gmt)\b(?=.)", "", mark))
        )
    except (BadInput, ValueError):
        return None


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", normalize("NFKC", name).lower())


class Header:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name.strip() for name in names]
        self.units: dict[int, int] = {}  # nanoseconds, for time columns that name their unit
        self.zones: dict[int, tzinfo] = {}  # for time columns that name theirs
        ranked: dict[Role, list[tuple[int, int]]] = defaultdict(list)
        for column, name in enumerate(self.names):
            if (suffix := _ZONE_SUFFIX.fullmatch(name)) and (zone := _zone(suffix[2])):
                name, self.zones[column] = suffix[1], zone
            # pandas writes a repeated name as time.1, and a missing one as "Unnamed: 0".
            key = _key(re.sub(r"\.\d$|^Unnamed: \d+$", "", name))
            if key not in _KNOWN and (match := _WITH_UNIT.fullmatch(key)):
                key = match[1]
                if match[2]:
                    self.units[column] = TIME_UNITS[match[2]]
                if match[3]:
                    self.zones[column] = UTC
            if key in _KNOWN or not key:
                role, rank = _KNOWN.get(key, (Role.IGNORED, -1))
                ranked[role].append((rank, column))
        self._columns = {role: [at for _, at in sorted(found)] for role, found in ranked.items()}

    def all(self, *roles: Role) -> list[int]:
        """The positions of the columns with these roles, best first."""
        return [column for role in roles for column in self._columns.get(role, [])]

    def first(self, *roles: Role) -> int | None:
        return next(iter(self.all(*roles)), None)

    def has(self, *roles: Role) -> bool:
        return bool(self.all(*roles))

    def forget(self, column: int) -> None:
        """For a column whose cells show that it is not what its name suggests."""
        self._columns = {
            role: [at for at in columns if at != column] for role, columns in self._columns.items()
        }

    @property
    def recognised(self) -> int:
        return len(self._columns.keys() - {Role.IGNORED})
