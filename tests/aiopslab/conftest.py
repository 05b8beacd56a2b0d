import logging
from functools import partial

import pytest

from tests.support.scripted_cluster import ScriptedCluster


@pytest.fixture
def scripted(tmp_path, caplog):
    """The agent submits even after a bug of its own, which must not pass a test."""
    caplog.set_level(logging.INFO, "rootward.aiopslab")
    yield partial(ScriptedCluster, tmp_path)
    assert [one.exc_text for one in caplog.get_records("call") if one.exc_info] == []
