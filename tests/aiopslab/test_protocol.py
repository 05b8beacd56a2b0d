import json
import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.aiopslab_protocol import FAULT_TYPES, LEVELS, Actions, Breach, padded, parsed
from rootward.aiopslab import Agent, shell
from rootward.aiopslab.answers import classified
from rootward.aiopslab.protocol import Call, reply, task_in
from rootward.aiopslab.tables import CPU_TIME, points_of, rows_in
from rootward.errors import BadInput
from rootward.times import SECOND

AWKWARD = 'a\'b"c $(touch made) `touch made` \\n \\" ```\n) kubectl edit \u2028 é \U0001f600'


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text())
@example(AWKWARD)
@example("\ud800")
def test_any_name_arrives_as_it_is_in_one_fence(name):
    assert parsed(reply(Call("submit", ([name],)))) == ("submit", [[name]])


@pytest.mark.parametrize("value", [AWKWARD, "registry.example/a:1", "~root", "{a,b}", "$HOME", ""])
def test_a_value_stays_text_through_the_parser_and_both_shells(value, tmp_path):
    dialogue = shell.run([shell.printing([{"value": value}])])
    actions = Actions(tmp_path, {"PATH": os.defpath}, list, dict)
    with pytest.raises(StopIteration) as end:
        dialogue.send(actions.perform(*parsed(reply(next(dialogue)))))
    (said,) = end.value.value
    assert json.loads(said.text) == [{"value": value}]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        'submit("Yes")',
        '```python\nsubmit("Yes")\n```',
        '```\nsubmit("Yes")\n```\n```\nsubmit("No")\n```',
        '```\nsubmit(has_anomaly="Yes")\n```',
        '```\nexec_shell("echo a\\nb")\n```',
    ],
)
def test_the_orchestrator_of_these_tests_is_strict(text):
    with pytest.raises(Breach):
        parsed(text)


def test_the_task_is_told_by_the_first_line_and_else_by_the_instructions():
    assert task_in("\nPlease localize faults.\nIt mitigates floods.", "") == "localization"
    assert task_in("Help.", 'Say submit({"system_level": ...})') == "analysis"
    assert task_in("Help.", 'Say submit("Yes") or submit("No")') == "detection"


@pytest.mark.parametrize(
    ("description", "complaint"),
    [
        ("Help.\nNamespace: shop", "task="),
        ("Mitigate.", "namespace="),
        ("Mitigate.\nNamespace: shop; touch made", "no namespace's name"),
    ],
)
def test_a_description_that_cannot_be_followed_is_refused(description, complaint):
    with pytest.raises(BadInput, match=complaint):
        Agent().init_context(description, "", {})


@pytest.mark.parametrize(
    ("kind", "level", "fault_type"),
    [
        ("dependency.credentials", "Application", "Authentication Issue"),
        ("dependency.read_only", "Application", "Dependency Problem"),
        ("volume", "Virtualization", "Network/Storage Issue"),
        ("node.packet_loss", "Operating System", "Network/Storage Issue"),
        ("a_new_family.kind", "Application", "Misconfiguration"),
    ],
)
def test_a_cause_is_classed_by_its_kind_and_else_its_family(kind, level, fault_type):
    assert classified(kind) == {"system_level": level, "fault_type": fault_type}
    assert level in LEVELS
    assert fault_type in FAULT_TYPES


def test_a_padded_table_keeps_spaces_in_cells_and_drops_a_cut_row():
    table = padded([["id", "operation", "ms"], ["1", "GET /a  b", "5"], ["2222", "x", "1234"]])
    first = {"id": "1", "operation": "GET /a  b", "ms": "5"}
    assert rows_in(table, "id") == [first, {"id": "2222", "operation": "x", "ms": "1234"}]
    assert rows_in(table[:-1], "id") == [first]
    assert rows_in(padded([["id", "ms"]]), "id") == rows_in("Failed to read", "id") == []


def test_a_pods_series_become_one_without_repeats_or_its_start_up():
    samples = [(0, "1"), (15, "2"), (15, "0.1"), (30, "2"), (45, "3.0e+00"), (60, "soon")]
    rows = [
        {"timestamp": str(at), "cmdb_id": "10.0.0.1:10250.a-0", "kpi_name": CPU_TIME, "value": v}
        for at, v in samples
    ]
    points = [(p["pod"], p["timestamp"], p["value"]) for p in points_of(rows, {"a-0": 10 * SECOND})]
    assert points == [("a-0", "15", "2.0"), ("a-0", "45", "3.0")]
