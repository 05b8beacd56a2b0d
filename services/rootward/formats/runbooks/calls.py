"""From an action's definition to the calls that are made, and to how they are shown."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from rootward.analysis.redaction import redact
from rootward.errors import BadInput
from rootward.events.actions import RunbookOffer
from rootward.events.incidents import FieldChange
from rootward.events.objects import Scalar
from rootward.events.runbooks import Call, Header, HttpCall, Program
from rootward.formats.runbooks import model
from rootward.formats.runbooks.placeholders import (
    Values,
    filled_arguments,
    filled_json,
    filled_url,
)


def checked(action: model.Definition, given: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """Every parameter's value. Raises BadInput."""
    values = action.defaults | dict(given)
    if unknown := set(given) - set(action.parameters):
        raise BadInput(f"it has no parameter {min(unknown)!r}")
    for name, parameter in action.parameters.items():
        if name not in values:
            raise BadInput(f"the cause names no {name}; give that parameter a default")
        if fault := parameter.fault_of(values[name]):
            raise BadInput(f"the parameter {name}: {fault}")
    # Or leave to act in one namespace would reach into another.
    if action.namespace and values.get("namespace", action.namespace) != action.namespace:
        raise BadInput(f"it is for the namespace {action.namespace}, not {values['namespace']}")
    return values


def filled(call: model.Call, values: Values, folder: str) -> Call:
    """Raises BadInput if a value does not fit its place."""
    try:
        if call.url is None:
            arguments = filled_arguments(call.run or [], values)
            return Program(arguments, folder, call.timeout_s, call.env)
        headers = [Header(name, one.prefix, one.env or "") for name, one in call.headers.items()]
        body = "" if call.body is None else json.dumps(filled_json(call.body, values))
        url = filled_url(call.url, values)
        return HttpCall(call.method, url, call.timeout_s, headers, body.encode())
    except ValueError as error:
        raise BadInput(str(error)) from None


def values_in(answer: bytes, read: model.Read) -> dict[str, Any]:
    """What the read's pointers find in its answer. Raises BadInput."""
    try:
        document = json.loads(answer)
    except (ValueError, RecursionError):
        raise BadInput("the answer to its read is not JSON") from None
    return {name: _pointed_at(document, pointer) for name, pointer in read.values.items()}


def _pointed_at(node: Any, pointer: str) -> Any:
    for token in pointer.split("/")[1:]:  # RFC 6901
        key = token.replace("~1", "/").replace("~0", "~")
        if isinstance(node, list):
            node = {str(number): item for number, item in enumerate(node)}
        if not isinstance(node, dict) or key not in node:
            raise BadInput(f"the answer to its read has nothing at {pointer}; check read.values")
        node = node[key]
    return node


def in_words(call: Call) -> str:
    """Without its headers, and without whatever else looks like a secret."""
    if isinstance(call, Program):
        return redact(shlex.join(call.arguments))
    return redact(f"{call.method} {call.url} {call.body.decode()}".rstrip())


def offer_of(action: model.Definition) -> RunbookOffer:
    """What the cause and the read will supply is shown as `{name}`. Raises BadInput."""
    fixed = {k: v for k, v in action.defaults.items() if k not in model.FROM_THE_CAUSE}
    calls = {"read": action.read, "do": action.do, "undo": action.undo}
    return RunbookOffer(
        name=action.name,
        digest=action.digest,
        title=action.title,
        services=action.match.services,
        kinds=action.match.kinds,
        text=action.match.text,
        reversible=action.undo is not None,
        parameters=list(action.parameters),
        shown=[
            FieldChange(key, None, in_words(filled(call, fixed, "")))
            for key, call in calls.items()
            if call
        ],
    )
