"""Each parser, its samples, and what must hold of whatever it accepts."""

import json
import re
from argparse import Namespace
from collections.abc import Callable
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import UTC
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.aiopslab_protocol import padded
from rootward.adapters import bpftrace, search_words
from rootward.adapters.runbooks import RunbookFolder
from rootward.aiopslab import exports, looking, protocol, tables
from rootward.analysis.cluster.quantities import amount, spelled
from rootward.analysis.cluster.selectors import selects, spelled_selector
from rootward.analysis.redaction import Mask, redact
from rootward.cli import compress, patterns
from rootward.cli.incident_view import print_incident
from rootward.cli.reading import report_files
from rootward.collector.log_lines import Cursor
from rootward.errors import BadInput
from rootward.events import codec
from rootward.events.telemetry import Batch, Log, Logs, Watermark
from rootward.formats import alerts, moments, otlp, zipkin
from rootward.formats.cluster import values
from rootward.formats.cluster.describe.outline import selector_of
from rootward.formats.incident_json import incident_json
from rootward.formats.runbooks import calls
from rootward.formats.runbooks.reader import read_actions
from rootward.gateway import items, replays
from rootward.gateway.bodies import parsed_json
from rootward.probe import command, kube_checks, sql_checks
from rootward.replay.recording import Recording
from rootward.runtime.direct import run_directly
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.times import LATEST
from tests.fuzz import samples
from tests.support import kubectl
from tests.support.files import T0

SETTINGS = Settings()


class Parser(NamedTuple):
    """`read` is given the input and a path that it may write to. It may raise only BadInput."""

    read: Callable
    samples: list


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def _survives(event):
    written = codec.encode(event)
    assert codec.encode(codec.Decoder([type(event)]).decode(written)) == written


@contextmanager
def _terminal():
    """No text that is printed inside may command it."""
    with redirect_stdout(StringIO()) as shown, redirect_stderr(shown):
        yield shown
    assert not re.search(r"[\0-\t\v-\x1f\x7f-\x9f\u202e]", shown.getvalue())


def _file(content, path):
    """All that `analyze` does, since a value may be read and only then do harm."""
    path.write_bytes(_bytes(content))
    try:
        with Recording([path], SETTINGS) as recording:
            steps = list(recording.steps("test", int))
    except BadInput as refusal:
        assert str(path) in str(refusal)
        raise
    assert sum(step.rows for step in steps) == recording.rows
    events = [event for step in steps for event in step.events]
    for event in events:
        _survives(event)
    with _terminal():
        report_files(recording)
        for incident in run_directly(events, SETTINGS).incidents:
            print_incident(json.loads(json.dumps(incident_json(incident), allow_nan=False)))


def _any_text(text, path):
    path.write_bytes(text.encode())
    with _terminal():
        patterns.run(Namespace(file=str(path), json=False))
        compress.run(Namespace(file=str(path), max_tokens=100))


def _pod_log(text, _):
    for line in Cursor().new(text.encode().split(b"\n")):
        assert 0 < line.time_ns <= LATEST


def _markdown(text, path):
    path.with_suffix(".md").write_bytes(text.encode())
    assert all(one.title for one in RunbookFolder(path.parent).current())


def _secrets(text, _):
    mask, redacted = Mask(), redact(text)
    assert mask.restore(*mask.hide([redacted])) == redacted


def _protobuf(body, _):
    with patch.object(items, "_UNCOUNTED_BYTES", 0):
        items.check_protobuf("traces", body)
    for table in otlp.read_protobuf("traces", body, T0).tables:
        _survives(Batch.of("test", table, T0))


def _request(content, _):
    document = parsed_json(_bytes(content), SETTINGS.gateway)
    if alerts.recognises(document):
        events = alerts.read(document, "test", T0)
    else:
        read = zipkin.read if isinstance(document, list) else otlp.read_json
        events = [Batch.of("test", table, T0) for table in read(document).tables]
    for event in events:
        _survives(event)


def _replayed(content, _):
    run_directly(replays.read(content, T0), SETTINGS)


def _kubectl(text, _):
    step = kube_checks.checked(command.parse(text), [])
    assert not set(step.name + step.namespace + step.container) & set("/?#% \n")


def _sql(text, _):
    for dialect in ("sqlite", "postgres"):
        assert sql_checks.checked(text, dialect).encode()


def _runbook(text, _):
    for action in read_actions("file", text.encode()):
        _ = calls.offer_of(action).digest.encode()
        given = calls.checked(action, {"service": "pay"}) | {"old": "a/../b c"}
        for call in filter(None, (action.read, action.do, action.undo)):
            assert "/../" not in getattr(calls.filled(call, given, ""), "url", "").replace(
                call.url or "", ""
            )


def _settings(text, path):
    path.write_bytes(text.encode())
    load({"ROOTWARD_CONFIG": str(path)})


def _quantity(text, _):
    if (value := amount(text)) is None:
        raise BadInput("no quantity")
    assert all(spelled(value, resource) for resource in ("cpu", "memory", "pods"))


def _selector(text, _):
    selector = values.selector({"it": selector_of(text)}, "it")
    again = values.selector({"it": selector_of(spelled_selector(selector))}, "it")
    for labels in ({}, {"app": "cart"}, {"app": "cart", "tier": "web", "zone": "b"}):
        assert selects(again, labels) == selects(selector, labels)


def _moment(text, _):
    try:
        assert 0 <= moments.parse_moment_or_age(text, UTC, T0) <= LATEST
    except ValueError as error:
        assert str(error).startswith(("is not", "lies outside", "may have")), error
        raise BadInput(str(error)) from None


def _search(text, _):
    assert not set("".join(search_words.phrases(text) or [])) & set('"*^():\0\\')


def _answering(dialogue, answer):
    with suppress(StopIteration):
        next(dialogue)
        while True:
            protocol.reply(dialogue.send(answer))


def _orchestrator(text, _):
    budget, look = protocol.Budget(9), looking.Look("shop")
    _answering(looking.take_look("shop", budget), text)
    _answering(exports.read_traces("shop", 1, budget), text)
    _answering(exports.read_metrics(look, 1, budget, SETTINGS), text)
    list(tables.points_of(tables.rows_in(text, "kpi_name"), {}))


def _task(text, _):
    protocol.task_in(text, text)
    assert protocol.checked_namespace(protocol.namespace_in(text))


def _kernel_counts(text, _):
    assert all(type(total) is int for total in bpftrace.message_in(text).totals.values())


_POINT = ["1707904800", "10.0.0.1:10250.cart-0", tables.CPU_TIME, "1.5"]
_EVENTS = [
    Batch.of("s", Logs.of([Log(T0, "a", "one", 4), Log(T0, "b", "two")]), 0),
    Watermark("s", "replay", T0 + 1, 0, final=True),
]
PARSERS = {
    "tables": Parser(_file, samples.TABLES),
    "logs": Parser(_file, samples.LOGS),
    "json": Parser(_file, samples.JSON),
    "objects": Parser(_file, samples.OBJECTS),
    "descriptions": Parser(_file, samples.DESCRIPTIONS),
    "archives": Parser(_file, samples.ARCHIVES),
    "requests": Parser(_request, [*samples.OTLP, *samples.ALERTS, samples.ZIPKIN]),
    "protobuf": Parser(_protobuf, [samples.PROTOBUF]),
    "any text": Parser(_any_text, [samples.WIDE, *samples.LOGS[:-2]]),
    "pod logs": Parser(_pod_log, ["2024-02-14T10:00:00.123456789+01:00 up\n" * 2]),
    "markdown": Parser(_markdown, ["---\ntitle: A\n---\n# B\n\nC\n===\n```sh\n# d\n```\n"]),
    "secrets": Parser(_secrets, ['pg://a:b@db.example:5432 10.0.0.1 [fe80::1] {"token": "a1b2"}']),
    "replays": Parser(_replayed, [codec.frame(map(codec.encode, _EVENTS))]),
    "kubectl": Parser(
        _kubectl,
        [
            "kubectl get deploy.apps/cart -n shop -oyaml",
            "logs -l 'app in (a,b)' --container=main -p --tail 5",
            "kubectl -A events --for pod/cart-0",
        ],
    ),
    "sql": Parser(
        _sql,
        [
            "WITH a AS (SELECT 1.5 AS n) SELECT count(*), max(n) FROM a JOIN \"b\" ON a.n = 'x';",
            "SELECT CAST(n AS int), CASE WHEN n IN (1, 2) THEN now() END FROM s.t LIMIT 5",
            "SELECT a -> '$.b[0]', substr(c, 1, 2), date_trunc('day', d) FROM t UNION VALUES (1)",
            "describe public.orders",
        ],
    ),
    "runbooks": Parser(_runbook, [samples.RUNBOOK, samples.RUNBOOK_OVER_HTTP]),
    "settings": Parser(_settings, [samples.SETTINGS]),
    "quantities": Parser(_quantity, ["250m", "1.5Gi", "+1e3"]),
    "selectors": Parser(_selector, ["app=cart,tier in (web,db),zone!=a,!canary"]),
    "moments": Parser(
        _moment,
        ["2024-02-14T10:00:00.5+01:00", "Wed, 14 Feb 2024 10:00 PM CET", "1707904800.5", "1h30m"],
    ),
    "searches": Parser(_search, ['10.0.0.1 "café" NEAR(a b) 连接*']),
    "aiopslab": Parser(
        _orchestrator,
        [
            "@@begin 0\n1707904800\n@@end 0 ok\n@@begin 1\n"
            f"{kubectl.listed(kubectl.observed('Pod', 'a'))}\n@@end 1 failed\n",
            f"Metrics exported to directory: /m\nm/\n    a/\n        kpi_{tables.CPU_TIME}.csv\n",
            padded([["timestamp", "cmdb_id", "kpi_name", "value"], _POINT]),
        ],
    ),
    "tasks": Parser(_task, ["Help to mitigate the anomaly.\n  Namespace: shop\n"]),
    "bpftrace": Parser(_kernel_counts, [{"type": "map", "data": {"@resets": {"4026531840": 3}}}]),
}
