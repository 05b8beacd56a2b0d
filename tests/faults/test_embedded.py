"""`rootward up` under load, with a fault in progress. One system goes through all of it."""

import sqlite3
from contextlib import closing

import pytest

from tests.conftest import skipped_if_missing
from tests.faults.site import Site
from tests.servers.disks import small_disk


class Embedded(Site):
    def __init__(self, folder, disk):
        super().__init__(folder, {})
        self.disk = disk

    def command(self, _name):
        return "up", "--data", self.disk.folder / "data"

    @property
    def gateway(self):
        return self.processes["up"]

    console = gateway

    def span_batches(self):
        with closing(sqlite3.connect(self.disk.folder / "data/store.db")) as store:
            rows = store.execute("SELECT payload FROM batches WHERE kind = 'spans'")
            return [payload for (payload,) in rows]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with small_disk(64) as disk, Embedded(tmp_path_factory.mktemp("site"), disk) as site:
        site.begin("up")
        yield site


def test_kill(site):
    with site.surviving(), site.killed("up"):
        site.hold()


def test_a_full_disk_gets_503_and_is_named(site):
    with site.surviving():
        try:
            with skipped_if_missing("disk to fill"):
                site.disk.fill()
            site.refuses()
            site.admits("free some disk space")
            site.hold()
        finally:
            site.disk.free()


def test_the_incident_ends_and_so_does_the_process_with_its_model_stalled(site):
    site.end_well()
    site.wait("the model is asked", lambda: site.model.requests)
    site.stop_cleanly()
