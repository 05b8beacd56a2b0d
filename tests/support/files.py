"""Reads a file made by a test, and gives back plain rows."""

import io
import tarfile
import zipfile
from datetime import UTC
from typing import NamedTuple

from rootward.events.alerts import Alert
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.files import read_files

# 2024-02-14T10:00:00Z
T0_S = 1_707_904_800
T0 = T0_S * 10**9


class Read(NamedTuple):
    rows: list
    reports: list

    @property
    def report(self):
        (only,) = self.reports
        return only

    @property
    def problems(self):
        return [f"{problem.where}: {problem.reason}" for problem in self.report.problems]

    def column(self, name):
        return [getattr(row, name) for row in self.rows]


def read_paths(*paths, zone=UTC):
    rows = []

    def keep(piece):
        if isinstance(piece, Alert | Sighting):
            rows.append(piece)
        else:
            piece.check()
            rows.extend(piece.rows())

    return Read(rows, list(read_files(paths, zone, keep)))


def read_content(folder, content, name="cart.csv", zone=UTC):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_paths(path, zone=zone)


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
