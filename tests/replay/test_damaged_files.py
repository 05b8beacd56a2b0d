"""Whatever is done to a file, reading it gives valid batches or BadInput."""

import bz2
import gzip
import io
import json
import lzma
import random
import re
import tarfile
import zipfile

import pytest

from rootward.errors import BadInput
from rootward.events.codec import encode
from rootward.events.telemetry import Batch
from rootward.replay.recording import Recording
from rootward.settings.model import Settings
from tests.support import kubectl
from tests.support.files import T0, T0_S

ROUNDS = 120
US = T0 // 1000
SPAN = {"traceId": "ab", "id": "1", "timestamp": US, "duration": 5}
TEXTS = {
    "spans": "trace_id,span_id,parent,pod,start_time,duration,status\n"
    + f"ab,00000000000000a1,ROOT,db-0,{US},15,200\n" * 2,
    "spans with ends": f"trace,span,service,start,end,duration\nab,1,a,{T0},{T0 + 9000},9\n",
    "logs": 'date,time,level,message\n14/02/2024,10:00:00,info,"a,\nb"\n',
    "long": "time;service;metric;value;zone\n2024-02-14T10:00:00Z;a;cpu;1,5;x\n",
    "wide": f"time,a_cpu,a_mem,b_cpu\n{T0_S}.5,1,2,3\n{T0_S},4,,6\n",
    "json lines": f"{json.dumps([SPAN])}\n" * 2,
    "described": kubectl.POD,
    "manifest": kubectl.MANIFEST,
    "dump": kubectl.DUMP,
    "unit": kubectl.UNIT,
}
TOKENS = [
    *'",;\t\n\r\0-.{[\ufeff²٣',
    *["", "nan", "inf", "1e999", "1e308", "-1", "0", "9" * 18, "9" * 19, "9" * 5000, "1,234"],
    *["0001-01-01T00:00:00+23:59", "9999-12-31 23:59:59-23:59", "01/02/24", "time", "value", "5ms"],
]


def packed():
    table = TEXTS["wide"].encode()
    as_zip, as_tar = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(as_zip, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), table, zipfile.ZIP_DEFLATED)
    with tarfile.open(fileobj=as_tar, mode="w") as archive:
        entry = tarfile.TarInfo("é.csv")
        entry.size = len(table)
        archive.addfile(entry, io.BytesIO(table))
    return {
        "zip": as_zip.getvalue(),
        "tar": as_tar.getvalue()[:2048],
        "gzip": gzip.compress(table, mtime=0),
        "xz": lzma.compress(table),
        "bzip2": bz2.compress(table),
        "utf-16": TEXTS["logs"].encode("utf-16"),
    }


SAMPLES = TEXTS | packed()


def damaged(sample, chance):
    if isinstance(sample, str):
        parts = re.split(r"([,;\n])", sample)
        for _ in range(chance.randint(1, 3)):
            at, token = chance.randrange(len(parts)), chance.choice(TOKENS)
            parts[at] = chance.choice([token, token, parts[at] + token])
        return "".join(parts).encode()
    data = bytearray(sample)
    for _ in range(chance.randint(0, 3)):
        data[chance.randrange(len(data))] = chance.randrange(256)
    return data[: chance.randrange(2 * len(data))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", SAMPLES)
def test_no_damage_gives_a_traceback(tmp_path, kind):
    chance, path, settings = random.Random(kind), tmp_path / "sample", Settings()
    readable = 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged(SAMPLES[kind], chance))
        try:
            with Recording([path], settings) as recording:
                steps = list(recording.steps("test", int))
        except BadInput as refusal:
            assert str(path) in str(refusal)
            continue
        readable += 1
        assert sum(step.rows for step in steps) == recording.rows
        for event in (event for step in steps for event in step.events):
            encode(event)
            if isinstance(event, Batch):
                event.rows.check()
    assert 0 < readable < ROUNDS
