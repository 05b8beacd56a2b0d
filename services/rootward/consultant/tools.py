"""The tools that a model is offered, and how a call of one becomes a step for the probe."""

import json
from collections.abc import Iterator
from typing import Any

from rootward.analysis.chat import Function, Json
from rootward.consultant.kinds import VOCABULARY
from rootward.events.inquiries import Consultation
from rootward.events.probes import (
    CHANGES_MATTER_FOR_NS,
    FindTraces,
    HttpGet,
    KubeRead,
    KubeVerb,
    ListChanges,
    ProbeOffer,
    PromQuery,
    SearchLogs,
    SqlQuery,
    Tool,
)

CONCLUDE = "conclude"
NO_SERVICE = "(none)"  # it has to be said, so that a service that is only forgotten can be mended

_LONGEST_ARGUMENTS = 4000
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_TYPES = {"string": str, "boolean": bool, "array": list}


class Misuse(Exception):
    """Tells the model what is wrong with a call. It repeats no word that the model wrote."""


def probes(consultation: Consultation) -> Iterator[Function]:
    """Command is left out: the probe would only parse it into what `kubernetes` says directly."""
    reach = consultation.reach or ProbeOffer(consultation.stream, 0)
    about = "Logs that hold all the words of query."
    yield _function("search_logs", about, query=_TEXT, service=_TEXT, errors_only=_FLAG)
    about = "Where traces through a service fail or are slow; or one trace."
    yield _function("find_traces", about, service=_TEXT, trace_id=_TEXT)
    yield _function("list_changes", "Recent rollouts and other changes.", service=_TEXT)
    if reach.prometheus:
        yield _function("promql", "An instant PromQL query.", "query", query=_TEXT)
    if reach.kubernetes:
        verb = _one_of([one.value for one in KubeVerb])
        texts = dict.fromkeys(("kind", "name", "namespace", "selector", "container"), _TEXT)
        about = "Reads as kubectl does."
        yield _function("kubernetes", about, "verb", verb=verb, **texts, previous=_FLAG)
    if reach.databases:
        about, database = "One SELECT, SHOW or DESCRIBE.", _one_of(reach.databases)
        yield _function("sql", about, "database", "sql", database=database, sql=_TEXT)
    if reach.targets:
        about, target = "GET of a target, or a path below it.", _one_of(reach.targets)
        yield _function("http_get", about, "target", target=target, path=_TEXT)


def conclude(consultation: Consultation) -> Function:
    fields = {
        "service": _one_of([*consultation.services, NO_SERVICE]),
        "kind": {**_TEXT, "description": f"unknown, or one of {VOCABULARY}"},
        "claim": {**_TEXT, "description": "One or two sentences."},
        "evidence": {"type": "array", "items": _TEXT, "description": "Ids such as E1."},
    }
    if consultation.options:
        fields["option"] = _one_of([one.id for one in consultation.options])
    about = f"Names the cause. The service is {NO_SERVICE} if the evidence shows none."
    return _function(CONCLUDE, about, "service", "claim", **fields)


def arguments_of(function: Function, written: str) -> Json:
    """Without those that are null, empty or false, so that equal calls look equal."""
    if len(written) > _LONGEST_ARGUMENTS:
        raise Misuse(f"the arguments are longer than {_LONGEST_ARGUMENTS} characters")
    try:
        given = json.loads(written)
        json.dumps(given, ensure_ascii=False).encode()  # no event can hold half a surrogate pair
    except (ValueError, RecursionError):
        raise Misuse("the arguments are not valid JSON, or were cut off") from None
    schemas = function.parameters["properties"]
    if not isinstance(given, dict) or not given.keys() <= schemas.keys():
        raise Misuse(f"the arguments must be an object with no keys but {', '.join(schemas)}")
    arguments = {name: value for name, value in given.items() if value}
    if missing := [name for name in function.parameters["required"] if name not in arguments]:
        raise Misuse(f"{' and '.join(missing)} must be given")
    for name, value in arguments.items():
        _require(name, value, schemas[name])
    return arguments


def step_of(name: str, arguments: Json, consultation: Consultation) -> Tool:
    """For arguments that `arguments_of` gave. What a step may read is the probe's to decide."""
    since_ns, namespace = consultation.since_ns, consultation.namespace
    match name:
        case "search_logs":
            return SearchLogs(**arguments, since_ns=since_ns)
        case "find_traces":
            return FindTraces(**arguments, since_ns=since_ns)
        case "list_changes":
            return ListChanges(**arguments, since_ns=max(0, since_ns - CHANGES_MATTER_FOR_NS))
        case "kubernetes":
            verb = KubeVerb(arguments["verb"])
            return KubeRead(**{"namespace": namespace, **arguments, "verb": verb})
        case "promql":
            return PromQuery(**arguments)
        case "sql":
            return SqlQuery(**arguments)
        case "http_get":
            return HttpGet(**arguments)
    raise ValueError(f"{name} is no probe")


def _require(name: str, value: Any, schema: Json) -> None:
    if not isinstance(value, _TYPES[schema["type"]]):
        raise Misuse(f"{name} must be of type {schema['type']}")
    if "enum" in schema and value not in schema["enum"]:
        raise Misuse(f"{name} must be one of those that the tool lists")
    for item in value if isinstance(value, list) else ():
        _require(f"each item of {name}", item, schema["items"])


def _function(name: str, about: str, /, *required: str, **fields: Json) -> Function:
    return Function(name, about, {"type": "object", "properties": fields, "required": [*required]})


def _one_of(values: list[str]) -> Json:
    return {**_TEXT, "enum": values}
