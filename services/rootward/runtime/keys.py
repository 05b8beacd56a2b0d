"""The key with which the console signs decisions and the executor checks them."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from rootward.errors import BadInput, Unavailable
from rootward.settings.model import Settings

KEY_FILE = "approval.key"
_LEAST_BYTES = 32


def approval_key(settings: Settings, data: Path | None) -> bytes | None:
    """The configured key, else the one that is kept in the data folder, made on first use."""
    if (given := settings.repair.approval_key) is not None:
        key = given.get_secret_value().encode(errors="surrogateescape")
        if len(key) < _LEAST_BYTES:
            raise BadInput(
                f"repair.approval_key is shorter than {_LEAST_BYTES} characters; "
                "make one with `openssl rand -hex 32`"
            )
        return key
    if data is None:
        return None
    file = data / KEY_FILE
    try:
        if not file.exists():
            _create(file)
        key = file.read_bytes().strip()
    except OSError as error:
        raise Unavailable(
            f"cannot keep a key in {file}: {error.strerror}; or set repair.approval_key"
        ) from error
    if len(key) < _LEAST_BYTES:
        raise BadInput(f"{file} is too short to be a key; delete it, and a new one is made")
    return key


def _create(file: Path) -> None:
    """Whole or not at all, readable by its owner alone, and never over another's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=file.parent) as draft:
        draft.write(secrets.token_hex(_LEAST_BYTES) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, file)
