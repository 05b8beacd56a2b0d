"""Every service in one process, with its journal and its store in one folder."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rootward.adapters.journal import Journal
from rootward.adapters.sqlite_store import SqliteStore
from rootward.errors import BadInput
from rootward.runtime.collection import add_collector
from rootward.runtime.consulting import add_consultant
from rootward.runtime.execution import add_executor
from rootward.runtime.keys import approval_key
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.narration import add_narrator
from rootward.runtime.notification import add_notifier
from rootward.runtime.probing import add_probe
from rootward.runtime.process import Process
from rootward.runtime.services import STATEFUL, indexers
from rootward.settings.model import Settings
from rootward.web.server import refuse_unprotected


def serve(
    settings: Settings, data: Path, port: int, lifetime: Lifetime, on_ready: Callable[[str], None]
) -> None:
    refuse_unprotected(settings)
    with (
        _exclusive(data),
        closing(Journal(data / "journal.db")) as journal,
        closing(SqliteStore(data / "store.db", settings)) as store,
    ):
        process = Process(settings, journal, lifetime)
        process.add_gateway("embedded")
        process.add_console(store, approval_key(settings, data))
        process.add_loops([*STATEFUL, *indexers(store)])
        add_probe(process, settings, journal, store, lifetime)
        add_narrator(process, settings, journal, store, lifetime)
        add_consultant(process, settings, journal, store, lifetime)
        add_executor(process, settings, journal, lifetime, data)
        add_notifier(process, settings, journal, lifetime, port)
        # Its checks are left out: telemetry is welcome while a source is away.
        add_collector(process, settings, journal, lifetime)
        process.serve(port, on_ready)


@contextmanager
def _exclusive(data: Path) -> Iterator[None]:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data / "lock").open("w")
    except OSError as error:
        raise BadInput(
            f"cannot keep data in {data}: {error.strerror}; choose another --data"
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            message = f"another Rootward is using {data}; stop it, or choose another --data"
            raise BadInput(message) from error
        yield
