import pytest

from rootward.cli.main import main
from rootward.errors import BadInput
from rootward.settings.load import load
from tests.support.receivers import KEY

URL = "http://127.0.0.1/sesame"
NIGHT = f'[notify.receivers.night]\nkind = "slack"\nurl = "{URL}"\n'


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "rootward.toml"


def test_receivers_come_from_tables_and_from_plain_variables(file):
    file.write_text(NIGHT + 'min_severity = "high"\nmoments = ["escalated"]')
    found = load({"ROOTWARD_NOTIFY_GRAFANA_URL": URL}).notify.all_receivers()

    assert {name: one.kind for name, one in found.items()} == {
        "night": "slack",
        "grafana": "grafana",
    }
    assert (found["night"].min_severity, found["night"].moments) == ("high", ("escalated",))


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("", {"SLACK_URL": "hooks.example/sesame"}, "receiver slack: its url must be like"),
        ("", {"SLACK_URL": f"{URL}\n"}, "without spaces"),
        ("", {"SLACK_URL": "http://127.0.0.1:sesame/"}, "its url must be like"),
        ("", {"WEBHOOK_URL": URL}, "receiver webhook: its secret .*openssl rand"),
        ("", {"WEBHOOK_URL": URL, "WEBHOOK_SECRET": "sesame"}, "24 or more random bytes"),
        ("", {"GRAFANA_TOKEN": "sesame"}, "set grafana_url too"),
        ("", {"GRAFANA_URL": URL, "GRAFANA_TOKEN": "sesame\nX: 1"}, "its token must be ASCII"),
        ("", {"CONSOLE_URL": "javascript:sesame"}, "CONSOLE_URL: must be like"),
        ("", {"MOMENTS": '["closed"]'}, "MOMENTS: .*'resolved'"),
        ("", {"RECEIVERS": f'["{URL}"]'}, "must be a table by name"),
        ("", {"RECEIVERS": f'{{"{URL}": {{}}}}'}, "a receiver's name"),
        ("", {"RECEIVERS": f'{{"night": "{URL}"}}'}, "night: a receiver is a table of kind, url"),
        (NIGHT + 'severity = "high"', {}, "night: severity: .*min_severity"),
        (NIGHT + 'token = "sesame"', {}, "only a grafana receiver has a token"),
        (NIGHT.replace("slack", "pigeon"), {}, "night: kind: .*'webhook'"),
        (NIGHT.replace("night", "slack"), {"SLACK_URL": URL}, "rename the other"),
    ],
)
def test_a_mistake_is_named_but_never_quoted(file, text, variables, message):
    file.write_text(text)
    with pytest.raises(BadInput, match=message) as raised:
        load({f"ROOTWARD_NOTIFY_{name}": value for name, value in variables.items()})

    assert "sesame" not in str(raised.value)


def test_config_names_the_receivers_and_hides_the_rest(file, monkeypatch, capsys):
    file.write_text(NIGHT)
    for name in ("SLACK_URL", "WEBHOOK_URL", "GRAFANA_URL", "GRAFANA_TOKEN"):
        monkeypatch.setenv(f"ROOTWARD_NOTIFY_{name}", URL)
    monkeypatch.setenv("ROOTWARD_NOTIFY_WEBHOOK_SECRET", KEY)

    assert main(["config"]) == 0
    printed = capsys.readouterr().out
    assert '# receivers is set for "night", and hidden' in printed
    assert "sesame" not in printed
    assert KEY not in printed


def test_a_test_with_no_receiver_says_how_to_set_one(capsys):
    assert main(["notify-test"]) == 2
    assert "ROOTWARD_NOTIFY_SLACK_URL" in capsys.readouterr().err
