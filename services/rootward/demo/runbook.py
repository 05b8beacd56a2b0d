"""The shop's runbook: for each service and kind of trouble, the setting that is put back."""

from collections.abc import Mapping
from pathlib import Path

from rootward.demo.shop.config import LOAD, Tuning

_REMEDIES = {
    "code.slow": ("delay_ms", "Take the added delay out of {}"),
    "code.exception": ("error_share", "Turn off the failing code path in {}"),
    "dependency.connections": ("pool_size", "Give {} its full connection pool"),
}

_ACTION = """\
[[action]]
name = "{service}-{setting}"
title = "{title}"
namespace = "shop"
idempotent = true
match = {{ services = ["{service}"], kinds = ["{kind}"] }}
read = {{ url = "{url}", values = {{ previous = "/{setting}" }} }}
do = {{ method = "PATCH", url = "{url}", json = {{ {setting} = {usual} }} }}
undo = {{ method = "PATCH", url = "{url}", json = {{ {setting} = "{{previous}}" }} }}
"""


def write_runbook(folder: Path, urls: Mapping[str, str]) -> None:
    """The same whichever fault is to come, so only the right diagnosis leads to the right fix."""
    actions = [
        _ACTION.format(
            service=service,
            setting=setting,
            title=title.format(service),
            kind=kind,
            url=f"{url}/admin/config",
            usual=getattr(Tuning(), setting),
        )
        for service, url in urls.items()
        if service != LOAD
        for kind, (setting, title) in _REMEDIES.items()
    ]
    draft = folder / ".shop.toml"  # the executor is looking already, and must not read a part
    draft.write_text("\n".join(actions), encoding="utf-8")
    draft.replace(folder / "shop.toml")
