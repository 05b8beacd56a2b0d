import json
import random

import pytest

from rootward.cli.reading import report_files
from rootward.errors import BadInput
from rootward.events.alerts import Alert
from rootward.events.codec import encode
from rootward.events.telemetry import Batch, Watermark
from rootward.replay import merge, recording
from rootward.replay.recording import Recording
from rootward.settings.model import Settings
from rootward.times import SECOND
from tests.support.files import T0, T0_S


def write_table(path, column, seconds):
    rows = (f"{T0_S + second},{number}\n" for number, second in enumerate(seconds))
    path.write_text(f"time,{column}\n" + "".join(rows))


def steps_of(path, max_span_ns=None):
    with Recording([path], Settings()) as opened:
        return list(opened.steps("test", lambda: 7, max_span_ns))


def batches_of(steps):
    return [event for step in steps for event in step.events if isinstance(event, Batch)]


def times_of(step):
    alerts = [event.time_ns for event in step.events if isinstance(event, Alert)]
    return alerts + [time for batch in batches_of([step]) for time in batch.rows.time_ns.tolist()]


def assert_watermarks_hold(steps):
    promised = 0
    for step in steps:
        assert min(times_of(step)) >= promised
        assert step.rows == len(times_of(step))
        assert step.events[-1] == Watermark("test", "replay", step.time_ns, 7, step is steps[-1])
        assert step.time_ns >= max(times_of(step))
        promised = step.time_ns


@pytest.mark.parametrize("rows_in_memory", [10**6, 30])
def test_rows_come_in_time_order_and_ties_in_file_order(tmp_path, monkeypatch, rows_in_memory):
    monkeypatch.setattr(recording, "MAX_ROWS_IN_MEMORY", rows_in_memory)
    monkeypatch.setattr(merge, "BATCH_ROWS", 8)
    monkeypatch.setattr(merge, "_FAN_IN", 3)
    chance, expected = random.Random(1), []
    for file in range(25):
        seconds = chance.choices(range(12), k=20)
        write_table(tmp_path / f"s{file:02}.csv", "value", seconds)
        write_table(tmp_path / f"t{file:02}.csv", "message", seconds[:3])
        expected += [(T0 + s * SECOND, f"s{file:02}", at) for at, s in enumerate(seconds)]
    steps = steps_of(tmp_path)
    rows = [row for batch in batches_of(steps) for row in batch.rows.rows()]
    points = [(row.time_ns, row.service, row.value) for row in rows if hasattr(row, "value")]
    assert points == sorted(expected)
    assert len(rows) == 25 * 23
    assert_watermarks_hold(steps)


def test_the_watermark_waits_for_all_rows_of_one_time(tmp_path):
    (tmp_path / "a.csv").write_text("time,value\n" + f"{T0_S},1\n" * 25_000)
    steps = steps_of(tmp_path)
    assert [(step.time_ns, step.rows) for step in steps] == [
        (T0, 10_000),
        (T0, 10_000),
        (T0 + 1, 5000),
    ]
    assert len({batch.id for batch in batches_of(steps)}) == 3


def test_paced_steps_are_short_and_skip_empty_stretches(tmp_path):
    write_table(tmp_path / "a.csv", "value", [0, 1, 2, 3, 10**7, 10**7 + 5])
    steps = steps_of(tmp_path, 2 * SECOND)
    assert [step.rows for step in steps] == [2, 2, 1, 1]
    assert all(step.time_ns - min(times_of(step)) <= 2 * SECOND for step in steps)
    assert_watermarks_hold(steps)


def test_long_rows_make_smaller_batches(tmp_path):
    rows = (f"{T0_S},{number}{'é' * 5000}\n" for number in range(1000))
    (tmp_path / "a.csv").write_text("time,message\n" + "".join(rows), encoding="utf-8")
    batches = batches_of(steps_of(tmp_path))
    assert sum(len(batch.rows) for batch in batches) == 1000
    assert max(len(encode(batch)) for batch in batches) < 4_100_000


def test_alerts_take_their_place_in_time_and_the_streams_name(tmp_path):
    alert = {"status": "firing", "labels": {"alertname": "A"}, "startsAt": "2024-02-14T10:00:05Z"}
    (tmp_path / "alert.json").write_text(json.dumps({"alerts": [alert]}))
    write_table(tmp_path / "a.csv", "value", [0, 5, 9])
    steps = steps_of(tmp_path, SECOND)
    assert [type(event) for event in steps[1].events] == [Alert, Batch, Watermark]
    assert steps[1].events[0].stream == "test"
    assert_watermarks_hold(steps)
    assert [step.rows for step in steps_of(tmp_path / "alert.json")] == [1]


def test_what_was_read_is_reported_and_steps_repeat(tmp_path):
    write_table(tmp_path / "a.csv", "value", [9, 2])
    (tmp_path / "notes.txt").write_text("it broke")
    named = []
    with Recording([tmp_path], Settings(), on_file=named.append) as opened:
        assert (opened.rows, opened.first_ns) == (2, T0 + 2 * SECOND)
        assert opened.last_ns == T0 + 9 * SECOND
        assert [(file.read_as, file.rows) for file in opened.files] == [("CSV metrics", 2), ("", 0)]
        assert named == [file.name for file in opened.files]
        assert list(opened.steps("s", int)) == list(opened.steps("s", int))


def test_nothing_readable_names_each_file(tmp_path):
    with pytest.raises(BadInput, match="there are no files in"):
        steps_of(tmp_path)
    (tmp_path / "a.csv").write_text("time,value\nsoon,1\n")
    (tmp_path / "b.csv").write_text("time,value\n")
    (tmp_path / "c.txt").write_text("it broke")
    with pytest.raises(BadInput) as refusal:
        steps_of(tmp_path)
    assert "a.csv has only bad rows (1); line 2: time 'soon'" in str(refusal.value)
    assert "b.csv was read as CSV metrics, but has no rows" in str(refusal.value)
    assert "c.txt is not understood; expected OTLP" in str(refusal.value)


def test_an_unknown_zone_is_refused(tmp_path):
    with pytest.raises(BadInput, match="Europe/Berlin"):
        Recording([tmp_path], Settings.model_construct(timezone="Mars/Olympus"))


@pytest.mark.parametrize(("other", "is_told"), [("CAFÉ", True), ("cafe", False)])
def test_names_that_may_be_one_service_are_pointed_out(tmp_path, capsys, other, is_told):
    table = f"time,service,cpu\n1707904800,café,1\n1707904800,{other},1\n"
    (tmp_path / "a.csv").write_text(table, encoding="utf-8")
    with Recording([tmp_path], Settings()) as recording:
        report_files(recording)
    assert (f"'{other}' and 'café' are taken as two" in capsys.readouterr().err) == is_told
