"""Avro records made from a schema alone."""

import json
from io import BytesIO
from itertools import count

import fastavro

from rootward.events import codec


def written_with(schema, datum):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema.parsed, datum)
    return codec.MARKER + schema.fingerprint + body.getvalue()


def example(schema):
    """A datum that reaches every part of the schema, with no number or text twice."""
    named, numbers = {}, count(1)
    fastavro.parse_schema(json.loads(schema.text), named)

    def of(part):
        match part["type"] if isinstance(part, dict) else part:
            case ["null", *_, chosen] | [chosen, *_]:
                return of(chosen)
            case "record":
                fields = {field["name"]: of(field["type"]) for field in part["fields"]}
                if "strings" in fields:  # a table's dictionary
                    fields["strings"].insert(0, "")
                return fields
            case "enum":
                return part["symbols"][-1]
            case "array":
                return [of(part["items"])]
            case "map":
                return {of("string"): of(part["values"])}
            case name if name in named:
                return of(named[name])
            case simple:
                number = next(numbers)
                values = {"long": number, "double": number + 0.5, "string": str(number)}
                return (values | {"boolean": True, "bytes": b""})[simple]

    return of(json.loads(schema.text))
