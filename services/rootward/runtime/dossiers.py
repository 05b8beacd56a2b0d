"""Runs the handlers directly with a scratch store, to give each incident as the API would."""

import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rootward.adapters.sqlite_store import SqliteStore
from rootward.console.dossier import Dossiers
from rootward.formats.incident_json import most_severe_first
from rootward.indexer.handler import Indexer
from rootward.runtime.direct import Outcome, run_directly
from rootward.settings.model import Settings


def run_for_dossiers(
    events: Iterable[object], settings: Settings
) -> tuple[Outcome, list[dict[str, Any]]]:
    """What `run_directly` gives, and a dossier for each incident, most severe first."""
    with (
        TemporaryDirectory(prefix="rootward-") as folder,
        closing(SqliteStore(Path(folder) / "store.db", settings)) as store,
    ):
        outcome = run_directly(events, settings, Indexer(store, time.time_ns).handle)
        dossiers = Dossiers(store, settings)
        return outcome, list(map(dossiers.of, most_severe_first(outcome.incidents)))
