"""Pacing and retrying, on a clock that only sleeping moves."""

import time

import pytest

from rootward.errors import Unavailable
from rootward.replay.player import play
from rootward.replay.recording import Recording
from rootward.settings.model import Settings
from tests.support.traffic import traffic, write_csv


@pytest.fixture
def recording(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.append(clock.pop() + seconds + 1e-9))
    with Recording([write_csv(traffic(100), tmp_path)], Settings()) as recording:
        yield recording


def test_a_paced_replay_waits_for_each_step(recording):
    sent = []
    list(play(recording, "s", lambda events: sent.append((time.monotonic(), events[-1])), 10))
    assert len(sent) > 30
    for now, watermark in sent:
        assert now == pytest.approx((watermark.time_ns - recording.first_ns) / 1e10, abs=1e-6)


def sending(failures):
    """Raises failures[n] at the nth attempt."""
    attempts, taken = iter(range(1000)), []

    def send(events):
        if failure := failures.get(next(attempts)):
            raise failure
        taken.extend(events)

    return send, taken


def test_a_receiver_that_falls_behind_is_waited_for_but_an_absent_one_is_not(recording):
    send, taken = sending({3: Unavailable(), 4: Unavailable()})
    list(play(recording, "s", send, 10))
    assert sum(len(one.rows) for one in taken if hasattr(one, "rows")) == recording.rows
    with pytest.raises(Unavailable):
        list(play(recording, "s", sending({0: Unavailable()})[0], 10))


def test_an_interrupted_replay_ends_its_stream(recording):
    send, taken = sending({3: KeyboardInterrupt()})
    with pytest.raises(KeyboardInterrupt):
        list(play(recording, "s", send, 10))
    assert taken[-1].final
