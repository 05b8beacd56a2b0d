"""A console on a real server, journal and store, with the indexer that it relies on."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from rootward.adapters.journal import Journal
from rootward.adapters.sqlite_store import SqliteStore
from rootward.console.readings import Readings
from rootward.console.routes import router
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.loop import Loop
from rootward.runtime.services import indexers
from rootward.settings.model import MemorySettings, Settings
from rootward.times import HOUR
from rootward.web.app import create_app
from tests.support.serving import fine, serving
from tests.support.stored import NOON


@pytest.fixture
def key():
    return b"k" * 32


@pytest.fixture
def tokens():
    return {}


@pytest.fixture
def console(tmp_path, key, tokens):
    """Its clock stands at one in the afternoon. Nothing is indexed until `start_indexer`."""
    runbooks = tmp_path / "runbooks"
    runbooks.mkdir()
    settings = Settings(memory=MemorySettings(runbooks=runbooks), **tokens)
    with ExitStack() as stack:
        bus = stack.enter_context(closing(Journal(tmp_path / "journal.db")))
        store = stack.enter_context(closing(SqliteStore(tmp_path / "store.db", settings)))
        routes = router(Readings(store, bus, settings, lambda: NOON + HOUR), key)
        app = create_app(settings, [routes], fine, fine)
        http = stack.enter_context(serving(app, settings))

        def start_indexer():
            lifetime = Lifetime()
            stack.callback(lifetime.end)
            for service in indexers(store):
                lifetime.spawn(service.name, Loop(service, settings, bus, lifetime).run)

        yield SimpleNamespace(
            http=http,
            url=str(http.base_url),
            get=lambda path, **query: http.get(path, params=query).raise_for_status().json(),
            store=store,
            bus=bus,
            runbooks=runbooks,
            start_indexer=start_indexer,
        )
