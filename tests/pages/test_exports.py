"""`analyze --html`, and the post-mortem."""

import json

import pytest
from markdown_it import MarkdownIt

from rootward.cli.main import main
from tests.support import pages
from tests.support.pages import HOSTILE, Page, fill_with
from tests.support.traffic import CHAIN, Fault, traffic, write_csv

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def analyze(tmp_path, capsys, made):
    folder, file = write_csv(made, tmp_path / "export"), tmp_path / "incident.html"
    assert main(["analyze", str(folder), "--json", "--html", str(file)]) == 0
    return json.loads(capsys.readouterr().out)["incidents"], Page(file.read_text(encoding="utf-8"))


def test_the_file_holds_every_incident_whole_and_needs_no_server(tmp_path, capsys):
    faults = Fault("errors", "billing", 100, 160), Fault("slow", "orders", 700)
    made = traffic(800, *faults, calls=CHAIN, rate=1)
    incidents, page = analyze(tmp_path, capsys, made)
    assert len(incidents) == 2
    for incident in incidents:
        assert incident["causes"][0]["evidence"][0]["text"] in page.text
    classes = page.values("class")
    assert classes.count("service cause") == 2
    assert min(map(classes.count, ("onset", "baseline", "call faulty"))) >= 2
    assert sum(log.body in page.text for log in made.logs) >= 20
    assert not any(map(page.has, ("script", "form", "button", "img")))
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert set(page.values("href", "a")) <= {f"#{id}" for id in ids}


def test_with_no_incident_the_file_says_so(tmp_path, capsys):
    incidents, page = analyze(tmp_path, capsys, traffic(60, calls=CHAIN))
    assert not incidents
    assert "No incident found" in page.text


@pytest.mark.parametrize("target", ["export", "missing/a.html", "export/spans.csv"])
def test_it_will_not_write_over_data_or_into_nowhere(tmp_path, capsys, target):
    folder = write_csv(traffic(5), tmp_path / "export")
    spans = (folder / "spans.csv").read_bytes()
    assert main(["analyze", str(folder), "--html", str(tmp_path / target)]) == 2
    assert "incident.html" in capsys.readouterr().err
    assert (folder / "spans.csv").read_bytes() == spans


def postmortem(folder, capsys, text):
    folder.mkdir()
    with pages.console(folder) as console:
        fill_with(console.store, text)
        assert main(["show", "nothing", "--markdown", "--url", console.url]) == 2
        assert main(["show", "inc-1", "--markdown", "--url", console.url]) == 0
    return Page(MARKDOWN.render(capsys.readouterr().out))


@pytest.mark.parametrize(
    "text", [HOSTILE, "# a\n\n```\n<planted>", "1. ![a](b) &lt; ~~c~~ \\", "- _a_ #"]
)
def test_no_text_changes_the_structure_of_a_postmortem(tmp_path, capsys, text):
    plain, odd = postmortem(tmp_path / "a", capsys, "x"), postmortem(tmp_path / "b", capsys, text)
    assert odd.elements == plain.elements
    assert odd.text.startswith(" ".join(text.replace("\u202e", "\\u202e").split()) + " Incident")
    for part in ("Cause", "What changed", "Repairs", "From the logs", "Timeline", "Similar"):
        assert part in plain.text
