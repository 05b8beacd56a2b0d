"""Assembles the OpenAPI document."""

import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from rootward.console.openapi.operation import JSON, Operation
from rootward.console.openapi.operations import SECTIONS
from rootward.console.openapi.replies import Error
from rootward.settings.model import Settings
from rootward.web.access import Access, secret_bytes
from rootward.web.errors import PROTOBUF
from rootward.web.sessions import cookie_name

Json = dict[str, Any]
SchemaOf = Callable[[Any], Json]

_ABOUT = (
    "`rootward up` serves all of this on one port. On Kafka, the gateway serves Sending data, and "
    "the console the rest. Times are ISO 8601, in UTC. Replies may gain fields and values."
)
_ERRORS = {
    400: "The request is malformed; `message` says how.",
    401: "A token is needed, and none or a wrong one was sent.",
    403: "The token is not for this route, or the request came from another site or host name.",
    413: "The body is too large.",
    415: "The body's type or encoding is not one that is read here.",
    503: "The bus or the store cannot be used. Try again after `Retry-After` seconds.",
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def document(settings: Settings) -> Json:
    """Its security is that of these settings."""
    operations = [one for section in SECTIONS.values() for one in section]
    shapes = dict.fromkeys([Error, *(s for one in operations for s in (one.gives, one.takes) if s)])
    schemas, named = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in shapes],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    paths: Json = {}
    for tag, section in SECTIONS.items():
        for one in section:
            method, path = one.route.split()
            described = _operation(one, lambda shape: schemas[shape, "validation"])
            security = _security(one.access, settings)
            paths.setdefault(path, {})[method.lower()] = {"tags": [tag], **described, **security}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Rootward", "version": version("rootward"), "description": _ABOUT},
        "tags": [{"name": tag} for tag in SECTIONS],
        "paths": paths,
        "components": {"schemas": named["$defs"], "securitySchemes": _schemes(settings)},
    }


def _operation(one: Operation, schema_of: SchemaOf) -> Json:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", one.route)
    ]
    in_query = [
        {"name": name, "in": "query", "description": meaning, "schema": dict(schema)}
        for name, meaning, schema in one.query
    ]
    described = {"operationId": one.id, "summary": one.summary, "parameters": in_path + in_query}
    content = {JSON: {"schema": schema_of(one.takes)}} if one.takes else _opaque(one.reads)
    body = {"requestBody": {"required": not one.body_is_optional, "content": content}}
    return described | (body if content else {}) | {"responses": _responses(one, schema_of)}


def _opaque(meanings: Any) -> Json:
    return {media: {"schema": {"description": text}} for media, text in meanings.items()}


def _responses(one: Operation, schema_of: SchemaOf) -> Json:
    schema = schema_of(one.gives) if one.gives else {}
    if one.under:
        listed = {one.under: {"type": "array", "items": schema}}
        schema = {"type": "object", "properties": listed, "required": [one.under]}
    content = ({JSON: {"schema": schema}} if schema else {}) | _opaque(one.also_gives)
    has_body, is_public = bool(one.takes or one.reads), one.access is Access.PUBLIC
    possible = {
        **dict.fromkeys((401, 403), not is_public),
        **dict.fromkeys((413, 415), has_body),
        400: has_body or bool(one.query),
        503: one.needs_servers,
    }
    errors = {code: text for code, text in _ERRORS.items() if possible[code]} | dict(one.fails)
    error = {JSON: {"schema": schema if is_public else schema_of(Error)}}
    error |= _opaque({PROTOBUF: "A `google.rpc.Status`."} if PROTOBUF in one.reads else {})
    return {
        str(one.status): {"description": "It worked.", "content": content},
        **{str(code): {"description": errors[code], "content": error} for code in sorted(errors)},
    }


def _security(access: Access, settings: Settings) -> Json:
    token, ingest = secret_bytes(settings.token), secret_bytes(settings.ingest_token)
    is_signed = access is Access.WEBHOOK and secret_bytes(settings.gateway.webhook_secret)
    if access is Access.PUBLIC:
        return {"security": []}
    ways = ["bearer", "basic"]
    ways += ["cookie"] if access is Access.MAIN else ["signature"] if is_signed else []
    is_needed = token or (access is not Access.MAIN and ingest) or is_signed
    return {"security": [{way: []} for way in ways] + ([] if is_needed else [{}])}


def _schemes(settings: Settings) -> Json:
    return {
        "bearer": {
            "type": "http",
            "scheme": "bearer",
            "description": "`ROOTWARD_TOKEN`; to send data, `ROOTWARD_INGEST_TOKEN` also does.",
        },
        "basic": {
            "type": "http",
            "scheme": "basic",
            "description": "The same token as the password. The user's name goes in the audit.",
        },
        "cookie": {
            "type": "apiKey",
            "in": "cookie",
            "name": cookie_name(secret_bytes(settings.token)),
            "description": "Set by the sign-in page.",
        },
        "signature": {
            "type": "apiKey",
            "in": "header",
            "name": settings.gateway.webhook_signature_header,
            "description": "Grafana's HMAC-SHA256 of the body, by `gateway.webhook_secret`.",
        },
    }
