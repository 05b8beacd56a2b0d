"""An OpenAPI document as the rows and phrases that its page shows."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]

_BOUNDS = {
    "exclusiveMinimum": "above {}",
    "minimum": "at least {}",
    "maximum": "at most {}",
    "maxLength": "up to {} characters",
    "maxItems": "up to {} items",
    "default": "by default {}",
}
_USUAL_ERRORS = ("400", "401", "403", "413", "415", "503")


class Words(NamedTuple):
    text: str
    is_schema: bool = False  # the name of one, to link to


def phrase(schema: Json) -> list[Words]:
    """Such as: list of Cause, or null."""
    if "prefixItems" in schema:
        return [Words("["), *_joined(schema["prefixItems"], ", "), Words("]")]
    shown = {
        key: value for key, value in schema.items() if key in _BOUNDS and value not in (None, "")
    }
    bounds = [_BOUNDS[key].format(json.dumps(value)) for key, value in shown.items()]
    return [*_kind(schema), *(Words(f", {one}") for one in bounds)]


def _kind(schema: Json) -> list[Words]:
    if "$ref" in schema:
        return [Words(schema["$ref"].rpartition("/")[2], is_schema=True)]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _joined(choices, " or ")
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return [Words(" | ".join(map(json.dumps, values)))]
    if "items" in schema:
        return [Words("list of "), *phrase(schema["items"])]
    if isinstance(values := schema.get("additionalProperties"), dict):
        return [Words("map of "), *phrase(values)]
    if "properties" in schema:
        fields = schema["properties"].items()
        inner = [part for key, one in fields for part in (Words(f'"{key}": '), *phrase(one))]
        return [Words("{"), *inner, Words("}")]
    return [Words("time" if schema.get("format") == "date-time" else schema.get("type", ""))]


def _joined(schemas: list[Json], between: str) -> list[Words]:
    return [part for one in schemas for part in (Words(between), *phrase(one))][1:]


def outline(document: Json) -> Json:
    operations = list(_operations(document))
    errors = {
        code: reply["description"]
        for one in operations
        for code, reply in one["responses"].items()
        if code in _USUAL_ERRORS and one["security"]
    }
    return {
        "about": document["info"],
        "sections": {
            tag["name"]: [one for one in operations if tag["name"] in one["tags"]]
            for tag in document["tags"]
        },
        "errors": dict(sorted(errors.items())),
        "schemes": document["components"]["securitySchemes"],
        "schemas": document["components"]["schemas"],
        "phrase": phrase,
    }


def _operations(document: Json) -> Iterator[Json]:
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield {"requestBody": None, **operation, "method": method.upper(), "path": path}
