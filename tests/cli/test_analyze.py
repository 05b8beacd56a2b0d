import json

import pytest

from rootward.cli.main import main
from tests.support.traffic import Fault, traffic, write_csv


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    faults = Fault("slow", "vault", 100), Fault("errors", "index", 150)
    return write_csv(traffic(260, *faults), tmp_path_factory.mktemp("case"))


@pytest.fixture
def analyze(capsys):
    def run(*arguments, status=0):
        assert main(["analyze", *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def test_json_has_the_documented_shape_most_severe_first(analyze, case):
    first, second = json.loads(analyze(case, "--json").out)["incidents"]
    assert (first["severity"], second["severity"]) == ("critical", "high")
    assert (first["status"], first["began_at"]) == ("open", "2026-01-05T10:02:30Z")
    assert first["opened_at"] > first["began_at"]
    cause = first["causes"][0]
    assert cause["entity"] == {"kind": "service", "name": "index", "namespace": "prod"}
    assert (cause["kind"], cause["evidence"][0]["source"]) == ("code.exception", "traces")


def test_the_terminal_shows_cause_path_and_evidence(analyze, case):
    out, err = analyze(case)
    assert "1. prod/vault  code.slow" in out
    assert "web > orders > billing > vault" in out
    assert "since 10:01:40 UTC" in out
    assert "from 3 files" in err


@pytest.mark.parametrize(
    "time", ["2026-01-05T10:01:40Z", "2026-01-05 11:01:40+01:00", "1767607300", "1767607300000"]
)
def test_at_takes_the_usual_spellings(analyze, case, time):
    (incident,) = json.loads(analyze(case, "--at", time, "--json").out)["incidents"]
    assert incident["began_at"] == "2026-01-05T10:01:40Z"


def test_a_time_outside_the_data_is_pointed_out(analyze, case):
    assert "outside that range" in analyze(case, "--at", "2020-01-01T00:00:00Z").err


def test_bad_rows_and_files_are_named_and_the_rest_goes_on(analyze, tmp_path):
    (tmp_path / "m.csv").write_text("time,value\n1767607300,1\nsoon,2\n1767607360,3\n")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    out, err = analyze(tmp_path)
    assert "No incident" in out
    assert "m.csv: skipped 1 bad row" in err
    assert "m.csv line 3" in err
    assert "photo.png" in err


def test_bad_input_is_status_2_with_the_reason(analyze, case, tmp_path):
    assert "absent" in analyze(tmp_path / "absent", status=2).err
    assert "expected" in analyze(tmp_path, status=2).err
    assert "--at 'teatime'" in analyze(case, "--at", "teatime", status=2).err
