from dataclasses import fields, replace

import pytest

from rootward.analysis.signing import is_signed, signed
from rootward.errors import BadInput
from rootward.events.codec import Decoder, encode
from rootward.events.repairs import Choice, Decision, StopSwitch
from rootward.runtime.keys import KEY_FILE, approval_key
from rootward.settings.model import Settings

KEY = b"k" * 32
DECISION = Decision("live", "inc-1", "plan-1", "abc", Choice.APPROVE, "on call", 5, 9)


@pytest.mark.parametrize("event", [DECISION, StopSwitch("live", True, "né", 5)])
def test_a_signature_survives_the_bus_and_no_change_to_any_field(event):
    sent = Decoder([type(event)]).decode(encode(signed(event, KEY)))
    assert is_signed(sent, KEY)
    assert not is_signed(event, KEY)
    assert not is_signed(sent, b"another key")

    for field in fields(sent):
        value = getattr(sent, field.name)
        other = value + "é" if isinstance(value, str) else type(value)(value ^ 1)
        assert not is_signed(replace(sent, **{field.name: other}), KEY), field.name


def test_text_cannot_move_from_one_field_to_the_next():
    moved = replace(signed(DECISION, KEY), plan_id="plan-1a", plan_digest="bc")
    assert not is_signed(moved, KEY)


def test_a_data_folder_keeps_its_own_private_key(tmp_path):
    key = approval_key(Settings(), tmp_path / "a")

    assert key == approval_key(Settings(), tmp_path / "a") != approval_key(Settings(), tmp_path)
    assert [(one.name, one.stat().st_mode & 0o777) for one in (tmp_path / "a").iterdir()] == [
        (KEY_FILE, 0o600)
    ]
    assert approval_key(Settings(), None) is None


def test_a_configured_key_comes_first_and_must_be_long(tmp_path):
    assert approval_key(Settings(repair={"approval_key": KEY.decode()}), tmp_path) == KEY
    with pytest.raises(BadInput, match="openssl rand"):
        approval_key(Settings(repair={"approval_key": "hunter2"}), tmp_path)
