from types import SimpleNamespace

import pytest

from tests.support.stored import NOON, STORES, opened_store


@pytest.fixture
def clock():
    return SimpleNamespace(now_ns=NOON)


@pytest.fixture(params=STORES)
def store(request, tmp_path, clock):
    with opened_store(request, tmp_path, lambda: clock.now_ns) as store:
        yield store
