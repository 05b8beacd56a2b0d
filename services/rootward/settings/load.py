"""Reads rootward.toml, then the ROOTWARD_* variables over it."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from rootward.errors import BadInput
from rootward.settings.model import Settings
from rootward.settings.section import Section

FILE_VARIABLE = "ROOTWARD_CONFIG"
_DEFAULT_FILE = Path("rootward.toml")
# The tests' own variables, and those that Kubernetes sets for a Service named rootward-something.
_NOT_SETTINGS = re.compile(r"ROOTWARD_(TEST_.*|(.*_)?SERVICE_(HOST|PORT.*)|(.*_)?PORT_\d+_.*)")


def described() -> Iterator[tuple[str, FieldInfo]]:
    """Each setting's dotted name and description."""
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            inner = type(field.default).model_fields
            yield from ((f"{name}.{key}", one) for key, one in inner.items())
        else:
            yield name, field


def variable_of(name: str) -> str:
    return "ROOTWARD_" + name.replace(".", "_").upper()


def load(environment: Mapping[str, str]) -> Settings:
    fields = dict(described())
    given = dict(_from_file(environment, fields)) | dict(_from_environment(environment, fields))
    nested: dict[str, Any] = {}
    for name, (value, _) in given.items():
        section, _, key = name.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[key] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        raise BadInput("; ".join(_explain(one, given) for one in error.errors())) from None


def _explain(error: Any, given: Mapping[str, tuple[Any, str]]) -> str:
    path = ".".join(map(str, error["loc"]))
    where = (origin for name, (_, origin) in given.items() if f"{path}.".startswith(f"{name}."))
    return f"{next(where, path)}: {error['msg'].removeprefix('Value error, ')}"


def _from_file(
    environment: Mapping[str, str], fields: Mapping[str, FieldInfo]
) -> Iterator[tuple[str, tuple[Any, str]]]:
    named = environment.get(FILE_VARIABLE)
    file = Path(named) if named else _DEFAULT_FILE
    if not named and not file.exists():
        return
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"cannot read the settings in {file}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not TOML in UTF-8: {error}") from error
    for outer, content in document.items():
        is_section = isinstance(content, dict)
        entries = (
            {f"{outer}.{k}": v for k, v in content.items()} if is_section else {outer: content}
        )
        for name, value in entries.items():
            if name not in fields:
                raise _unknown(f"{file}: unknown setting", name, list(fields))
            yield name, (value, f"{name} in {file}")


def _from_environment(
    environment: Mapping[str, str], fields: Mapping[str, FieldInfo]
) -> Iterator[tuple[str, tuple[Any, str]]]:
    names = {variable_of(name): name for name in fields}
    for variable, text in environment.items():
        if not variable.startswith("ROOTWARD_") or variable == FILE_VARIABLE:
            continue
        name = names.get(variable.replace("__", "_"))
        if name is None and not _NOT_SETTINGS.fullmatch(variable) and not text.startswith("tcp://"):
            raise _unknown("unknown variable", variable, [*names, FILE_VARIABLE])
        if name is not None and text:  # compose files pass unset variables on as empty
            yield name, (_parse(variable, text, fields[name]), variable)


def _parse(variable: str, text: str, field: FieldInfo) -> Any:
    if get_origin(field.annotation) not in (tuple, list, dict):
        return text
    try:
        return json.loads(text)
    except ValueError:
        raise BadInput(f"{variable} must be JSON, such as {json.dumps(field.default)}") from None


def _unknown(what: str, name: str, known: list[str]) -> BadInput:
    misplaced = [one for one in known if one.endswith("." + name.rpartition(".")[2])]
    nearest = misplaced or get_close_matches(name, known, n=1, cutoff=0)
    return BadInput(f"{what} {name}; did you mean {nearest[0]}? `rootward config` lists them all")
