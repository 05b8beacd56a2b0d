"""Settings as text. `python -m rootward.settings.reference` writes docs/configuration.md."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from rootward.settings.load import described

_INTRODUCTION = """\
# Configuration

<!-- Written by `python -m rootward.settings.reference > docs/configuration.md`. -->

No setting is required. Settings come from `rootward.toml` in the current folder, or from the file
that `ROOTWARD_CONFIG` names, and then from variables, which win. These two say the same:

```toml
[kubernetes]
namespaces = ["shop"]
```

```sh
export ROOTWARD_KUBERNETES_NAMESPACES='["shop"]'
```

A list or table in a variable is JSON, and an empty variable counts as not set. An unknown key or
variable is an error that suggests the nearest one. `rootward config` prints the values in effect,
without secrets. Settings are read once, at the start.

A name that ends in `_s` is in seconds. Equations are those of [the two papers](papers.md).
"""


def as_toml(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, dict):
        pairs = (f"{as_toml(name)} = {as_toml(one)}" for name, one in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, default=str, ensure_ascii=False)


def page() -> str:
    lines = [_INTRODUCTION]
    for section, fields in groupby(described(), lambda one: one[0].rpartition(".")[0]):
        lines += [f"## {section or 'Top level'}", "", "| Setting | Default | |", "|---|---|---|"]
        lines += [*(_row(name, field) for name, field in fields), ""]
    return "\n".join(lines)


def _row(name: str, field: FieldInfo) -> str:
    default = "" if field.default in (None, "") else f"`{as_toml(field.default)}`"
    choices = ", ".join(f"`{one}`" for one in _choices(field.annotation))
    meaning = (field.description or "").replace("*", r"\*") + (choices and f" Values: {choices}.")
    return f"| `{name}` | {default} | {meaning} |"


def _choices(annotation: Any) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    else:
        for part in get_args(annotation):
            yield from _choices(part)


if __name__ == "__main__":
    print(page(), end="")
