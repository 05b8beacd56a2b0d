"""The compressor's contexts, and their digest."""

from dataclasses import replace

from rootward.analysis.compression.digest import digest
from rootward.compressor.handler import Compressor
from rootward.events.codec import Decoder, encode
from rootward.events.contexts import Context
from rootward.events.routing import route
from rootward.events.telemetry import LIVE, Batch, Log, Logs, Metric, Metrics, Watermark
from rootward.runtime.services import COMPRESSOR
from rootward.settings.model import CompressorSettings, Settings
from rootward.times import DAY, HOUR, SECOND
from tests.support.log_entries import NEEDLE, line_with, routine, word

START = 20_000 * DAY
DECODER = Decoder([Context, *COMPRESSOR.keeps])


def at(seconds):
    return START + round(seconds * SECOND)


def logs(*rows, stream="s"):
    return Batch.of(stream, Logs.of(Log(at(when), *rest) for when, *rest in rows), at(0))


def until(seconds, stream="s", final=False, source="x"):
    return Watermark(stream, source, at(seconds), at(0), final)


def run(*events, handler=None):
    handler = handler or Compressor(Settings(), 0, 1)
    return [one for offset, event in enumerate(events) for one in handler.handle(event, offset)]


def records(contexts):
    found = digest(contexts, None)
    return sum(one.count for one in found.findings) + found.left_out.records


def test_a_context_for_each_service_and_minute_as_the_watermark_passes():
    handler = Compressor(Settings(), 0, 1)
    batch = logs((1, "cart", "hello"), (2, "pay", NEEDLE), (61, "cart", "hello"))
    assert run(batch, until(59), handler=handler) == []
    closed = run(until(60), handler=handler)
    assert [(one.service, one.from_ns, one.to_ns) for one in closed] == [
        ("cart", at(0), at(60)),
        ("pay", at(0), at(60)),
    ]
    assert line_with(digest(closed, 768), NEEDLE).startswith("ERROR 1x 00:00:02 pay: ")
    assert [one.from_ns for one in run(until(62, final=True), handler=handler)] == [at(60)]
    assert list(handler.state()) == ["seen"]


def test_the_slowest_source_decides():
    assert run(until(5, source="y"), logs((9, "cart", "hello")), until(200)) == []


def test_a_batch_sent_twice_counts_once_also_after_the_end():
    batch = logs((1, "cart", "hello"))
    contexts = run(batch, batch, until(60), batch, until(70, final=True), batch)
    assert len(contexts) == records(contexts) == 1


def test_late_logs_get_further_contexts():
    first, late, later, last = (logs((n, "cart", "hello")) for n in range(4))
    contexts = run(first, until(60), late, until(120), later, until(130, final=True), last)
    assert len({one.id for one in contexts}) == records(contexts) == 4
    assert {one.from_ns for one in contexts} == {at(0)}


def test_months_with_few_lines_cost_a_context_for_each_line():
    batch = logs(*((days * 86_400, "cart", "hello") for days in (0, 90, 200)))
    assert len(run(batch, until(300 * 86_400))) == 3


def test_an_abandoned_replay_is_flushed():
    later = Watermark(LIVE, "gateway", at(0), at(0) + 2 * HOUR)
    assert records(run(logs((1, "cart", NEEDLE)), later)) == 1


def test_live_logs_with_a_wrong_clock_do_not_wait_for_ever():
    assert records(run(logs((10**7, "cart", NEEDLE), stream=LIVE), until(1, LIVE))) == 1


def test_state_stays_bounded_without_watermarks_and_nothing_is_lost():
    handler = Compressor(Settings(compressor=CompressorSettings(max_patterns=50)), 0, 1)
    contexts = []
    for n in range(30):
        contexts += run(logs(*((n, word(s), "hello") for s in range(100))), handler=handler)
        assert len(handler.state()["stream/s"].drafts) <= 20
    assert records(contexts + run(until(60, final=True), handler=handler)) == 3000


def test_partitions_merge_without_double_counts_and_tell_rare_from_common():
    rows = [Log(at(n), "cart", f"served {n}", trace=f"t{n}") for n in range(600)]
    rows += [Log(at(n * 60), "cart", "minutely tick", trace=f"u{n}") for n in range(10)]
    rows += [Log(at(300), "cart", "a comet passed")]
    handlers = [Compressor(Settings(), partition, 3) for partition in range(3)]
    contexts = [
        context
        for event in (Batch.of("s", Logs.of(rows), 0), until(600, final=True))
        for routed in route(event, lambda _: 3)
        for context in handlers[routed.partition].handle(routed.event, 0)
    ]
    assert len({one.id for one in contexts}) == len(contexts) == 30
    found = digest(contexts + contexts, None)
    assert [one.count for one in found.findings] == [1, 600, 10]  # the routine comes last
    assert found == digest(contexts[::-1], None)
    assert not any(f.example for one in contexts for f in one.findings if f.count > 6)


def load(values):
    points = [Metric(at(n * 10), "cart", "cpu", value) for n, value in enumerate(values)]
    points += [Metric(at(n * 10), "pay", "cpu", 0.3) for n in range(len(values))]
    return Batch.of("s", Metrics.of(points), 0)


def test_only_a_metric_that_moved_makes_a_context():
    contexts = run(load([0.2] * 18 + [0.9] * 18 + [0.2] * 18), until(600))
    assert [(one.service, one.from_ns) for one in contexts] == [
        ("cart", at(180)),
        ("cart", at(360)),
    ]
    line = line_with(digest(contexts, None), "cpu rose from 0.2 to 0.9 at 00:03:00")
    assert "latest: cpu fell from 0.9 to 0.2 at 00:06:00" in line


def story():
    lines = [*routine(150), "config reloaded", NEEDLE, *routine(150, seed=1)]
    return [(n / 2, "cart", line) for n, line in enumerate(lines)]


def test_a_restart_after_any_event_changes_nothing():
    rows = story()
    events = [load([1] * 9 + [5] * 9)]
    for start in range(0, len(rows), 50):
        batch = logs(*rows[start : start + 50])
        events += [batch, until(start / 2), batch]
    events.append(until(200, final=True))
    contexts, saved = [], {}
    for event in events:
        handler = Compressor(Settings(), 0, 1)
        handler.restore({key: DECODER.decode(payload) for key, payload in saved.items()})
        contexts += [DECODER.decode(encode(one)) for one in run(event, handler=handler)]
        saved = {key: encode(record) for key, record in handler.state().items()}
    assert contexts == run(*events)
    assert len(contexts) == 3


def test_contexts_do_not_depend_on_batching():
    rows, end = story(), until(200, final=True)
    assert run(*map(logs, rows), end) == run(logs(*rows), end)


def test_a_digest_leaves_its_contexts_as_they_were():
    contexts = run(logs(*story()), until(200))
    before = list(map(encode, contexts))
    digest([*contexts, replace(contexts[1], id="another")], 768)
    assert list(map(encode, contexts)) == before
