"""What a runbook action file may say, and how a mistake in one is reported."""

import json
import re
from pathlib import Path

import pytest

from rootward.adapters.runbook_actions import RunbookActions
from tests.support.commands import rootward

HEAD = '[[action]]\nname = "fix"\ntitle = "Fix it"\nmatch.kinds = ["code.*"]\n'
SERVICE = 'parameters.service = {type = "string", pattern = "[a-z]+"}\n'
TRUE = 'do.run = ["true"]\n'
GOOD = HEAD + TRUE


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("", "do: is missing"),
        (TRUE + "idempotant = true", "'idempotant'; did you mean idempotent?"),
        (TRUE + "do.timeout = 3", "do: unknown key 'timeout'; did you mean timeout_s?"),
        (TRUE + 'match.services = "cart"', "match.services: must be a list"),
        ('do.run = "systemctl reload x"', "list its words"),
        (TRUE + 'do.url = "http://a/"', "either url"),
        (TRUE + "do.json = {}", "json does not go with run"),
        ('do = {url = "http://a/", json = \'{"a": 1}\'}', "TOML table"),
        ('do = {url = "http://a/", json.at = 2026-01-05}', "no dates"),
        ('do.url = "http://me:pw@a/"', "password"),
        ('do.url = "file:///a"', "must be a URL"),
        ('do = {url = "http://a/", headers.A = "Bearer $TOKEN"}', 'env = "TOKEN"'),
        ('do.url = "http://a/{servce}"', "declare parameters.servce"),
        (SERVICE + 'do.url = "http://{service}/x"', "cannot choose the host"),
        (SERVICE + 'do.url = "http://a{service}"', "cannot choose the host"),
        (SERVICE + 'do.run = ["{service}"]', "cannot choose the program"),
        (SERVICE + 'do.run = ["x", "--name={service}"]', "one whole argument"),
        (SERVICE + 'do.run = ["/bin/sh", "-ec", "{service}"]', "run as code"),
        (SERVICE + 'do.run = ["bash", "-o", "pipefail", "-c", "{service}"]', "run as code"),
        (SERVICE + 'do = {url = "http://a/", json.a = "the {service}"}', "one whole JSON value"),
        (TRUE + 'parameters.service.type = "string"', "pattern or choices"),
        (TRUE + 'parameters.n = {type = "integer", default = 1}', "min and max"),
        (TRUE + 'parameters.n = {type = "boolean"}', "needs a default"),
        (TRUE + 'parameters.n = {type = "number", min = 0, max = 1, default = 2}', "from 0 to 1"),
        (TRUE + 'parameters.n = {type = "string", pattern = "("}', "regular expression"),
        (TRUE + 'parameters.n = {type = "string", pattern = "a{9999999999}"}', "regular expr"),
        (TRUE + 'read = {url = "http://a/", values.a = "/a"}', "add an undo"),
        (TRUE + 'read = {url = "http://a/", values.a = "a.b"}', "JSON pointer"),
        (TRUE + 'read = {url = "http://a/", method = "POST", values.a = ""}', "'GET'"),
    ],
)
def test_a_mistake_names_its_file_its_action_and_the_remedy(tmp_path, rest, complaint):
    (tmp_path / "ours.toml").write_text(HEAD + rest)

    offers, (problem,) = RunbookActions(tmp_path).survey()

    assert not offers
    assert problem.startswith("ours.toml: action 'fix'")
    assert complaint in problem


def test_bad_files_hide_no_other_and_are_logged_once(tmp_path, caplog):
    (tmp_path / "a.toml").write_text("[[action")
    (tmp_path / "b.toml").write_bytes(GOOD.encode("utf-16"))
    (tmp_path / "c.toml").symlink_to("gone")
    (tmp_path / "d.TOML").write_bytes(GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / ".#d.toml").write_text("an editor's lock")
    (tmp_path / "notes.md").write_text("# Not an action")
    actions = RunbookActions(tmp_path)

    assert [one.name for one in actions.offers() + actions.offers()] == ["fix", "fix"]
    assert re.findall(r"\w\.toml", caplog.text) == ["a.toml", "b.toml", "c.toml"]


def test_a_name_that_is_declared_twice_is_not_guessed_at(tmp_path):
    for name in ("a.toml", "b.toml"):
        (tmp_path / name).write_text(GOOD)

    assert RunbookActions(tmp_path).survey() == (
        [],
        ["the action 'fix' is declared in a.toml and b.toml; rename one"],
    )


def test_the_command_lists_the_manuals_examples_and_fails_on_a_mistake(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/repairs.md").read_text()
    examples = re.findall(r"```toml\n(\[\[action.*?)```", manual, re.DOTALL)
    (tmp_path / "a.toml").write_text("\n".join(examples))
    assert '{"size": 40}' in rootward("actions", tmp_path).stdout

    (tmp_path / "b.toml").write_text(HEAD)
    done = rootward("actions", tmp_path, "--json", status=2)
    assert len(json.loads(done.stdout)["actions"]) == len(examples) == 2
    assert "b.toml" in done.stderr
