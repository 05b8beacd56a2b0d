"""How a route is described."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rootward.web.access import Access

JSON = "application/json"


class Parameter(NamedTuple):
    name: str
    meaning: str
    schema: Mapping[str, Any] = {"type": "string"}


@dataclass(frozen=True)
class Operation:
    """With `under`, the reply is an object that has a list of `gives` under that key.

    `reads` and `also_gives` describe, by media type, bodies whose shape is defined elsewhere.
    `fails` has only the errors that do not follow from the rest.
    """

    route: str
    id: str
    summary: str
    gives: Any = None
    under: str = ""
    query: tuple[Parameter, ...] = ()
    takes: Any = None
    body_is_optional: bool = False
    reads: Mapping[str, str] = field(default_factory=dict)
    also_gives: Mapping[str, str] = field(default_factory=dict)
    status: int = 200
    fails: Mapping[int, str] = field(default_factory=dict)
    access: Access = Access.MAIN
    needs_servers: bool = True
