"""However the demo ends, it says why and leaves nothing behind."""

import os
import signal
import socket

import pytest

from rootward.demo import processes, story
from rootward.demo.processes import Failed, Interrupted, inherited, supervised
from rootward.errors import BadInput

SLEEP = ["-c", "import time; time.sleep(120)"]


def assert_nothing_left(children):
    assert all(child.returncode is not None for child in children.processes.values())
    assert not children.folder.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_everything(number):
    before = signal.getsignal(number)
    with pytest.raises(Interrupted) as raised, supervised(os.environ) as children:
        children.start("sleeper", SLEEP, {})
        signal.raise_signal(number)
        children.pause(60)
    assert raised.value.exit_status == 128 + number
    assert signal.getsignal(number) is before
    assert_nothing_left(children)


def test_a_child_that_dies_is_shown_with_the_end_of_its_output():
    with pytest.raises(Failed) as raised, supervised(os.environ) as children:
        children.start("sleeper", SLEEP, {})
        children.start("ledger", ["-m", "rootward.demo.shop", "ledger"], {"SHOP_POOL_SIZE": "0"})
        children.pause(60)
    assert "ledger exited with 2" in str(raised.value)
    assert "SHOP_POOL_SIZE must be a whole number" in str(raised.value)
    assert_nothing_left(children)


def test_a_child_that_ignores_sigterm_is_killed(monkeypatch):
    monkeypatch.setattr(processes, "_GRACE_S", 0.1)
    deaf = "import signal as s, time; s.signal(s.SIGTERM, s.SIG_IGN); print(1); time.sleep(120)"
    with supervised(os.environ) as children:
        children.start("deaf", ["-c", deaf], {})
        children.wait_until_ready("deaf", lambda: children.output("deaf"), 60)
    assert children.processes["deaf"].returncode == -signal.SIGKILL


def test_the_users_settings_and_proxies_do_not_reach_the_children():
    names = ["ROOTWARD_TOKEN", "OTEL_SDK_DISABLED", "SHOP_RATE", "http_proxy", "ALL_PROXY", "PATH"]
    assert inherited(dict.fromkeys(names, "x")) == {"PATH": "x"}


def test_a_port_in_use_is_refused_before_anything_starts():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(BadInput, match="--port 0"):
        story.run(keep=False, fault="slow", port=other.getsockname()[1], show=print)


def test_an_unknown_fault_lists_the_known_ones():
    with pytest.raises(BadInput, match="errors"):
        story.run(keep=False, fault="flood", port=0, show=print)
