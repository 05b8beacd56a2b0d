"""A container's part of a description."""

import re
from textwrap import dedent
from urllib.parse import unquote

from rootward.formats.cluster.describe.outline import Entry, port_of, shown
from rootward.formats.cluster.values import Json

_PORT = re.compile(r"(\d{1,5})/(\w+)(?: \(([^)]+)\))?")
_MOUNT = re.compile(r'(.+) from (\S+) \((r[ow])(?:,path="(.*)")?\)')
_PROBE = re.compile(
    r"(\S+) (.*)delay=(\d{1,9})s timeout=(\d{1,9})s period=(\d{1,9})s "
    r"#?success(?:Threshold)?=(\d{1,9}) #?failure(?:Threshold)?=(\d{1,9})",
    re.DOTALL,
)
_URL = re.compile(r"(\w+)://([^/]*?)(?::([\w-]+))?(/.*)?")
_KEY_OF = re.compile(
    r"<set to the key '(.*)' (?:in (secret)|of config map) '(.*)'>\s+Optional: (\w+)"
)
_FIELD = re.compile(r"\((v1|):((?:metadata|spec|status)\.\S+)\)$")
_RESOURCE = re.compile(r"(?:\d+|node allocatable) \(((?:limits|requests)\.\S+)\)")
_SOURCE = re.compile(r"(\S+)\s+(Secret|ConfigMap)(?: with prefix '(.*)')?\s+Optional: (\w+)")
_INTERPRETER = re.compile(r"(?:.*/)?(?:(?:ba|a|da|z)?sh|python[\d.]*)")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")


def container(entry: Entry) -> Json:
    command, args = _command_and_args(_lines(entry["Command"]), _lines(entry["Args"]))
    return shown(
        name=entry.key,
        image=entry["Image"].value,
        command=command,
        args=args,
        ports=_ports(entry),
        resources=shown(limits=entry["Limits"].pairs, requests=entry["Requests"].pairs),
        livenessProbe=_probe(entry["Liveness"].value),
        readinessProbe=_probe(entry["Readiness"].value),
        startupProbe=_probe(entry["Startup"].value),
        envFrom=[
            shown(prefix=match[3])
            | {"secretRef" if match[2] == "Secret" else "configMapRef": _named(match[1], match[4])}
            for line in entry["Environment Variables from"].values
            if (match := _SOURCE.fullmatch(line))
        ],
        env=[_variable(one) for one in entry["Environment"]],
        volumeMounts=[
            shown(name=m[2], mountPath=m[1], readOnly=m[3] == "ro" or None, subPath=m[4])
            for line in entry["Mounts"].values
            if (m := _MOUNT.fullmatch(line))
        ],
    )


def status(entry: Entry) -> Json:
    return shown(
        name=entry.key,
        ready=entry["Ready"].value == "True",
        restartCount=entry["Restart Count"].number,
        state=_state(entry["State"]),
        lastState=_state(entry["Last State"]),
    )


def _state(entry: Entry) -> Json:
    details = shown(
        reason=entry["Reason"].value,
        message=entry["Message"].value,
        exitCode=entry["Exit Code"].number,
        startedAt=entry["Started"].time,
        finishedAt=entry["Finished"].time,
    )
    return {entry.value.lower(): details} if entry.value else {}


def _lines(entry: Entry) -> list[str]:
    return dedent("\n".join(entry.below)).split("\n") if entry.below else []


def _command_and_args(command: list[str], args: list[str]) -> tuple[list[str], list[str]]:
    """Each argument gets a line, but so does each line of one. A script is put together again."""
    words = command + args
    flag = next((at for at, word in enumerate(words) if _SCRIPT_FLAG.fullmatch(word)), None)
    script = flag + 1 if flag and _INTERPRETER.fullmatch(words[0]) else len(words)
    return _joined(command, script), _joined(args, max(script - len(command), 0))


def _joined(lines: list[str], start: int) -> list[str]:
    # A line that is empty or indented goes on from the one before.
    loose = (max(at - 1, 0) for at, line in enumerate(lines) if not line[:1].strip())
    start = min(start, next(loose, start))
    return [*lines[:start], "\n".join(lines[start:])] if lines[start:] else lines


def _ports(entry: Entry) -> list[Json]:
    ports = _PORT.findall((entry["Port"] or entry["Ports"]).value)
    on_host = [
        int(one[0]) for one in _PORT.findall((entry["Host Port"] or entry["Host Ports"]).value)
    ]
    on_host += [0] * len(ports)
    return [
        shown(name=name, containerPort=int(number), protocol=protocol, hostPort=host or None)
        for (number, protocol, name), host in zip(ports, on_host, strict=False)
    ]


def _probe(text: str) -> Json:
    if not (match := _PROBE.match(text)):
        return {}
    delay, timeout, period, successes, failures = map(int, match.groups()[2:])
    return _handler(match[1], match[2].strip()) | shown(
        initialDelaySeconds=delay or None,
        timeoutSeconds=timeout,
        periodSeconds=period,
        successThreshold=successes,
        failureThreshold=failures,
    )


def _handler(kind: str, target: str) -> Json:
    if kind == "exec":
        return {"exec": {"command": [target[1:-1]]}}
    if kind == "http-get" and (url := _URL.fullmatch(target)):
        scheme, host, port, path = url.groups("")
        found = shown(scheme=scheme.upper(), host=host, port=port_of(port), path=unquote(path))
        return {"httpGet": found}
    address, _, service = target.partition(" ")
    host, _, port = address.rpartition(":")
    if kind == "grpc":
        return {"grpc": shown(port=port_of(port), service=service.strip())}
    return {"tcpSocket": shown(host=host, port=port_of(port))} if kind == "tcp-socket" else {}


def _named(name: str, optional: str) -> Json:
    return shown(name=name, optional=optional == "true" or None)


def _variable(entry: Entry) -> Json:
    text, source = entry.raw_value, None
    if match := _KEY_OF.fullmatch(text):
        key = "secretKeyRef" if match[2] else "configMapKeyRef"
        source = {key: {"key": match[1], **_named(match[3], match[4])}}
    elif match := _FIELD.search(text):
        source = {"fieldRef": shown(apiVersion=match[1], fieldPath=match[2])}
    elif match := _RESOURCE.fullmatch(text):
        source = {"resourceFieldRef": {"resource": match[1]}}
    value = "" if source else "\n".join([text, *_lines(entry)])
    return shown(name=entry.key, value=value, valueFrom=source)
