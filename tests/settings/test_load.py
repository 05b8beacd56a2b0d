import json

import pytest

from rootward.cli.main import main
from rootward.errors import BadInput
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.settings.reference import page


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "rootward.toml"


def test_variables_win_over_the_file_which_wins_over_defaults(file):
    file.write_text("[kafka]\npartitions = 2\ntls = true\n")
    variables = {"ROOTWARD_KAFKA_PARTITIONS": "9", "ROOTWARD_DETECTION_ANOMALY_WEIGHTS": "[1,0,0]"}
    settings = load(variables)
    assert (settings.kafka.partitions, settings.kafka.tls) == (9, True)
    assert settings.detection.anomaly_weights == (1, 0, 0)
    assert settings.windows == Settings().windows


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("[kafka]\npartitons = 2", {}, "did you mean kafka.partitions"),
        ("ewma_alpha = 0.5", {}, "did you mean detection.ewma_alpha"),
        ("", {"ROOTWARD_TOKN": "x"}, "did you mean ROOTWARD_TOKEN"),
        ("", {"ROOTWARD_WINDOWS_LENGTH_S": "soon"}, "ROOTWARD_WINDOWS_LENGTH_S: .*number"),
        ("[windows]\nlength_s = 0", {}, "windows.length_s in rootward.toml: .*greater"),
        ("[kafka", {}, "not TOML"),
        ("", {"ROOTWARD_CONFIG": "absent.toml"}, "cannot read .*absent.toml"),
    ],
)
def test_a_mistake_is_named(file, text, variables, message):
    file.write_text(text)
    with pytest.raises(BadInput, match=message):
        load(variables)


def test_the_variables_that_kubernetes_adds_are_no_mistakes():
    links = {"ROOTWARD_PORT": "tcp://10.0.0.1:80", "ROOTWARD_GATEWAY_SERVICE_HOST": "10.0.0.1"}
    assert load(links | {"ROOTWARD_PORT_80_TCP_PROTO": "tcp"}) == Settings()


def test_config_prints_a_file_that_loads_again_without_the_secrets(file, monkeypatch, capsys):
    monkeypatch.setenv("ROOTWARD_TOKEN", "sesame")
    monkeypatch.setenv("ROOTWARD_WINDOWS_LENGTH_S", "3")
    slo = {"web shop": {"error_rate": 0.5}}
    monkeypatch.setenv("ROOTWARD_REPAIR_SLO", json.dumps(slo))
    assert main(["config"]) == 0
    file.write_text(capsys.readouterr().out)
    assert "sesame" not in file.read_text()
    assert load({}) == Settings(windows={"length_s": 3}, repair={"slo": slo})


def test_the_manual_has_the_settings_as_they_are(pytestconfig):
    remedy = "run python -m rootward.settings.reference > docs/configuration.md"
    assert (pytestconfig.rootpath / "docs/configuration.md").read_text() == page(), remedy
