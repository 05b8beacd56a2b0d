"""What a file says is shown as text, whichever way it reaches the terminal."""

import json

from rootward.cli.main import main
from tests.support.files import T0_S
from tests.support.kubectl import listed, observed

HOSTILE = "[bold]\x1b]0;x\x07\x9b2J\u202e[/]"
SHOWN = r"[bold]\x1b]0;x\x07\x9b2J\u202e[/]"


def analyzed(capsys, path, content):
    path.write_text(content, encoding="utf-8")
    assert main(["analyze", str(path)]) == 0
    shown = capsys.readouterr()
    assert (shown.out + shown.err).replace("\n", "").isprintable()
    return shown


def test_a_name_in_a_diagnosis(tmp_path, capsys):
    alert = {"labels": {"alertname": "Down", "service": HOSTILE}, "status": "firing"}
    webhook = {"version": "4", "alerts": [alert | {"startsAt": "2024-02-14T10:00:00Z"}]}
    assert SHOWN in analyzed(capsys, tmp_path / "a", json.dumps(webhook)).out


def test_an_objects_name_in_a_finding(tmp_path, capsys):
    workload = observed("Deployment", HOSTILE, spec={"replicas": 0})
    service = observed("Service", HOSTILE, spec={"selector": {"app": "cart"}, "type": "NodePort"})
    workload["spec"]["template"] = {"metadata": {"labels": {"app": "cart"}}}
    assert SHOWN in analyzed(capsys, tmp_path / "a", listed(workload, service)).out


def test_a_files_name_its_header_and_its_bad_cell(tmp_path, capsys):
    table = "time,cpu\x1b[2J\n" + f"{T0_S},1\n" * 30 + f"{T0_S},{HOSTILE}\n"
    said = analyzed(capsys, tmp_path / "a\x1b[2J\n", table).err
    assert f"a?[2J? line 32: cpu?[2J '{SHOWN}' is not a number" in said
