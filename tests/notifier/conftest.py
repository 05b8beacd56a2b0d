from contextlib import closing
from functools import partial

import pytest

from rootward.adapters.journal import Journal
from tests.notifier.night import Night


@pytest.fixture
def begin(tmp_path):
    with closing(Journal(tmp_path / "journal.db")) as journal:
        with journal.database() as database:
            database.execute("PRAGMA synchronous = OFF")  # no test here cuts the power
        yield partial(Night, journal)


@pytest.fixture
def night(begin):
    return begin()
