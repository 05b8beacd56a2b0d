"""rootward config"""

import json
import os
from argparse import Namespace
from functools import reduce
from typing import Any

from pydantic import SecretStr

from rootward.settings.load import described, load
from rootward.settings.notify import Receiver
from rootward.settings.reference import as_toml


def run(options: Namespace) -> None:
    """Prints TOML that can serve as a rootward.toml. Secrets are left out."""
    settings, current = load(os.environ), ""
    for name, field in described():
        section, _, key = name.rpartition(".")
        if section != current:
            print(f"\n[{section}]")
            current = section
        value = reduce(getattr, name.split("."), settings)
        print(f"{_assignment(key, value):44} # {field.description}")


def _assignment(key: str, value: Any) -> str:
    if value is None:
        return f"# {key} is not set"
    if isinstance(value, SecretStr):
        return f"# {key} is set, and hidden"
    if isinstance(value, str) and key == "url" and "@" in value:
        return f"# {key} is set, and hidden because it names a user"
    entries = value.values() if isinstance(value, dict) else ()
    if any(
        isinstance(one, SecretStr | Receiver) or (key == "targets" and "@" in one)
        for one in entries
    ):
        return f"# {key} is set for {', '.join(map(json.dumps, value))}, and hidden"
    return f"{key} = {as_toml(value)}"
