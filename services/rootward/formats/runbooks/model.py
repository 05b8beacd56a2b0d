"""What a runbook action file may say."""

import json
import re
from difflib import get_close_matches
from hashlib import blake2b
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from rootward.events.objects import Scalar
from rootward.formats.runbooks import placeholders

FROM_THE_CAUSE = ("service", "namespace", "instance")
_LONGEST_VALUE = 1000
_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}

Name = Annotated[str, Field(pattern=f"^{placeholders.NAME}$")]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                near = get_close_matches(key.lower(), known, n=1)
                remedy = f"did you mean {near[0]}?" if near else f"use {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {remedy}")
        return given


class Match(Table):
    services: list[str] = []
    kinds: list[str] = []
    text: str = ""

    @model_validator(mode="after")
    def _narrows(self) -> Self:
        if not (self.services or self.kinds or self.text):
            raise ValueError('give services, kinds or text; for any cause, services = ["*"]')
        return self


class Parameter(Table):
    type: Literal["string", "integer", "number", "boolean"]
    default: Any = None
    pattern: str | None = None
    choices: list[str] | None = Field(default=None, min_length=1)
    min: int | float | None = None
    max: int | float | None = None

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        limits = self.model_fields_set - {"type", "default"}
        if self.type == "string" and limits not in ({"pattern"}, {"choices"}):
            raise ValueError("a string needs either a pattern or choices, and no other limit")
        if self.type in ("integer", "number") and limits != {"min", "max"}:
            raise ValueError("a number needs min and max, and no other limit")
        if self.type == "boolean" and limits:
            raise ValueError(f"a boolean has no {min(limits)}; remove it")
        try:
            re.compile(self.pattern or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        if self.default is not None and (fault := self.fault_of(self.default)):
            raise ValueError(f"the default {fault}")
        return self

    def fault_of(self, value: Any) -> str | None:
        """Why the value is not allowed."""
        if type(value) not in _TYPES[self.type]:
            return f"{value!r} is not of type {self.type}"
        if isinstance(value, str) and len(value) > _LONGEST_VALUE:
            return f"is longer than {_LONGEST_VALUE} characters"
        if self.choices is not None and value not in self.choices:
            return f"{value!r} is not one of {', '.join(self.choices)}"
        if self.pattern is not None and not re.fullmatch(self.pattern, value):
            return f"{value!r} does not match {self.pattern}"
        if self.min is not None and self.max is not None and not self.min <= value <= self.max:
            return f"{value} is not from {self.min} to {self.max}"
        return None


class HeaderValue(Table):
    prefix: str = Field(default="", pattern=r"^[ -~]*$")
    env: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_text(cls, given: Any) -> Any:
        return {"prefix": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _names_no_parameter(self) -> Self:
        if "${" in self.prefix or re.search(r"\$[A-Z_]{3}", self.prefix):
            raise ValueError('a variable is named like this: {env = "TOKEN", prefix = "Bearer "}')
        placeholders.names_nothing(self.prefix, "a header")
        return self


class Call(Table):
    """An HTTP call if it has a `url`, and a program if it has `run`."""

    url: str | None = None
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], HeaderValue] = {}
    body: Any = Field(default=None, alias="json")
    run: list[str] | None = None
    env: list[Name] = []
    timeout_s: float = Field(default=10, gt=0, le=300)

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    @field_validator("run", mode="before")
    @classmethod
    def _is_no_shell_line(cls, run: Any) -> Any:
        if isinstance(run, str):
            raise ValueError('no shell runs it, so list its words: ["systemctl", "reload", "x"]')
        return run

    @field_validator("body")
    @classmethod
    def _is_json(cls, body: Any) -> Any:
        if isinstance(body, str) and not re.fullmatch(rf"\{{{placeholders.NAME}\}}", body):
            raise ValueError("write it as a TOML table, such as {size = 8}, not as text")
        try:
            json.dumps(body, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("JSON has no dates, inf or nan; put the value in quotes") from None
        return body

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.url is None) == (self.run is None):
            raise ValueError("give either url, for an HTTP call, or run, for a program")
        others = {"env"} if self.run is None else {"method", "headers", "body"}
        if stray := others & self.model_fields_set:
            key, kind = min(stray).replace("body", "json"), "url" if self.run is None else "run"
            raise ValueError(f"{key} does not go with {kind}; remove it")
        self.names()
        return self

    def names(self) -> list[str]:
        """Of the values that it uses."""
        if self.url is None:
            return placeholders.names_in_arguments(self.run or [])
        return [*placeholders.names_in_url(self.url), *placeholders.names_in_json(self.body)]


class Read(Call):
    """`values` are JSON pointers into its answer, by the name under which `undo` uses each."""

    method: Literal["GET"] = "GET"
    values: dict[Name, str] = Field(min_length=1)

    @model_validator(mode="after")
    def _only_points(self) -> Self:
        if self.body is not None:
            raise ValueError("a read is a GET, which has no json; remove it")
        for name, pointer in self.values.items():
            if pointer and not pointer.startswith("/"):
                raise ValueError(f"values.{name} must be a JSON pointer, such as /pool/size")
        return self


class Definition(Table):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=80)
    title: str = Field(min_length=1, max_length=200)
    match: Match
    do: Call
    undo: Call | None = None
    read: Read | None = None
    parameters: dict[Name, Parameter] = {}
    idempotent: bool = False
    namespace: str = ""

    @model_validator(mode="after")
    def _has_every_value(self) -> Self:
        for name, parameter in self.parameters.items():
            if name in FROM_THE_CAUSE and parameter.type != "string":
                raise ValueError(f"parameters.{name} comes from the cause; make it a string")
            if name not in FROM_THE_CAUSE and parameter.default is None:
                raise ValueError(f"parameters.{name} needs a default: nothing else fills it")
        read = set(self.read.values if self.read else ())
        if twice := read & set(self.parameters):
            raise ValueError(f"{min(twice)} is both a parameter and in read.values; rename one")
        if read and self.undo is None:
            raise ValueError("read supplies values to undo; add an undo, or remove read")
        for key, call in (("read", self.read), ("do", self.do), ("undo", self.undo)):
            known = {*self.parameters, *(read if key == "undo" else ())}
            if unknown := set(call.names() if call else ()) - known:
                name = min(unknown)
                remedy = "only undo may" if name in read else f"declare parameters.{name}"
                raise ValueError(f"{key} cannot use {{{name}}}; {remedy}")
        placeholders.names_nothing(self.namespace, "namespace")
        return self

    @property
    def digest(self) -> str:
        """The same whatever the file's comments, spacing and order of keys."""
        whole = json.dumps(self.model_dump(), sort_keys=True)
        return blake2b(whole.encode(), digest_size=16).hexdigest()

    @property
    def defaults(self) -> dict[str, Scalar]:
        given = self.parameters.items()
        return {name: one.default for name, one in given if one.default is not None}


class File(Table):
    action: list[Definition] = []

    @field_validator("action", mode="before")
    @classmethod
    def _may_be_one(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict) else given
