"""What is masked in a line, what stays, and which codes are read from it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.analysis import masking_bulk
from rootward.analysis.codes import is_failure
from rootward.analysis.masking import codes_in, log_pattern, operation_name, pattern_id
from rootward.analysis.masking_bulk import BulkMasker

MASKED = {
    "took 12.5 ms for 3 KB": "took <*> for <*>",
    "sent 1190 bytes (1.16 KB) in <1 sec": "sent <*> in <*>",
    "order 9f1c2a7e-55aa-4b1e-8c3d-0123456789ab paid": "order <*> paid",
    "commit deadbeefcafe pushed": "commit <*> pushed",
    "peer 10.0.0.1:8080 and fe80::ab:1 and aa:bb:0c:dd:ee:ff": "peer <*> and <*> and <*>",
    "dial cache.shop.svc:6379 via proxy.example.com": "dial <*> via <*>",
    r"open /etc/hosts or ./run or static/js/app or C:\Temp\a.txt": "open <*> or <*> or <*> or <*>",
    "fetch https://example.com/a?b=c&d=e now": "fetch <*> now",
    "due Fri Jun 17 07:07:00 UTC 2005": "due <*>",
    "mail to ann@example.com bounced": "mail to <*> bounced",
    "no topic 'orders' for user=ann": "no topic '<*>' for user=<*>",
    "bad key for user ann from 10.0.0.1": "bad key for user <*> from <*>",
    "members 1, 2, 3 left": "members <*> left",
    "\x1b[31mrefused\x1b[0m twice\n  at frame 1": "refused twice",
    "订单123失败": "订单<*>失败",
    "parity.....1": "parity....<*>",
    '1.2.3.4 "GET /a HTTP/1.1" 200 5 "-" "Mozilla/5.0 (X11; Linux)"': '<*> "GET <*>" <*> "-" "<*>"',
}
KEPT = [
    "I/O error on read/write",
    "psycopg2.OperationalError: connection refused",
    "state changed to 'failed'",
    'level=info msg="heartbeat" result=timeout',
    '{"event": "checkout", "ok": false}',
    "can't reach it, won't retry",
]
CODES = {
    '1.2.3.4 - - "GET /a/404?b=c HTTP/1.1" 500 200': ["status 500"],
    "GET /orders/7 503 12ms": ["status 503"],
    '| 502 | 1.2ms | 10.0.0.1 | POST "/pay"': ["status 502"],
    '{"statusCode":429,"bytes":500}': ["status 429"],
    "upstream returned 504": ["status 504"],
    "got 503 Service Unavailable": ["status 503"],
    "[Errno 111] refused, ECONNREFUSED": ["ECONNREFUSED", "errno 111"],
    "worker exited with code 137.": ["exit 137"],
    "exit status 1": ["exit 1"],
    "handled request 1900 -> 500": ["status 500"],
    "upstream cart => 503 in 200 ms": ["status 503"],
    "request 404 → 502 (12ms)": ["status 502"],
    "call to cart finished with 429, retrying": ["status 429"],
    "handled request 7 -> 500 ms, request 8 -> 404 rows, request 9 -> 500 B": [],
    "handled request 7 -> 500ms, request 8 -> 347, request 9 -> 500.5": [],
    "request timeout 200 -> 500": [],
    "resized 400 -> 500": [],
    "ORA-00600: internal error": ["ORA-00600"],
    "SQLSTATE[40P01] deadlock": ["SQLSTATE 40P01"],
    "E11000 duplicate key": ["E11000"],
    "install failed with 0x80070005": ["0x80070005"],
    "rpc error: code = DeadlineExceeded": ["code DeadlineExceeded"],
    "UNAVAILABLE: io exception": ["UNAVAILABLE"],
    "failed\nCaused by: ORA-01555": ["ORA-01555"],
    "x" * 9000 + " status=500": ["status 500"],
    "returned 500 rows in 404 ms for ORD-10234 at 0x00401000, zip code 10115": [],
}


@pytest.mark.parametrize("line", MASKED)
def test_what_is_variable_by_its_form_is_masked(line):
    assert log_pattern(line) == MASKED[line]


@pytest.mark.parametrize("line", KEPT)
def test_words_that_say_what_happened_stay(line):
    assert log_pattern(line) == line


@pytest.mark.parametrize("line", CODES, ids=lambda line: line[-40:])
def test_codes_are_told_from_other_numbers(line):
    assert list(codes_in(line)) == CODES[line]


def test_codes_of_success_are_no_failures():
    codes = ["status 200", "status 304", "exit 0", "code OK", "status 500", "exit 1", "E11000"]
    assert list(filter(is_failure, codes)) == codes[4:]


def test_an_id_depends_on_the_masked_line_alone():
    ids = [pattern_id(log_pattern(line)) for line in ("try 1", "try 22", "tried 1", "\ud800")]
    assert ids[0] == ids[1] and len(set(ids)) == 3


def test_an_operation_keeps_its_route():
    assert operation_name("GET /v2/orders/77?page=2") == "GET /v2/orders/<*>"


@pytest.mark.parametrize(
    "piece", ["a", "1 ", "a.", "a/", "'", '"a', "1:", "ab:", "GET ", "id=", "1tion", "<1", "\x1b["]
)
def test_a_hostile_line_gives_a_short_pattern_and_few_codes(piece):
    assert len(log_pattern(piece * 500_000)) <= 300
    assert codes_in(piece * 500_000) == ()


def one_by_one(lines):
    return [log_pattern(line) for line in lines], [codes_in(line) for line in lines]


PIECES = [
    *"aZ19 ./:-@=\"'(\\\n\r\x00\x01\x02\x03é\ud800",
    *["..", "\x1b[1m", "Error", "tion", "status ", "500", "200 ", "HTTP/1.1 ", "GET /a ", "ms"],
    *["ORA-00600", "0x80070005", "errno=", "user=", "7 " * 70, "é" * 2100, " " * 1300],
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=8))
def test_a_batch_gives_what_single_lines_give(lines):
    assert BulkMasker().mask(lines) == one_by_one(lines)


@pytest.mark.parametrize("length", [62, 63, 64, 65, 127, 128, 300])
def test_a_digit_at_either_end_masks_all_of_a_long_word(length):
    for before in range(0, 70, 3):
        lines = [" " * before + "x" * length + "7 kept", "kept 7" + "x" * length, "x" * length]
        masked, _ = BulkMasker().mask(lines)
        assert masked == ["<*> kept", "kept <*>", "x" * length]


def test_a_batch_agrees_on_the_examples_also_when_its_cache_is_emptied(monkeypatch):
    monkeypatch.setattr(masking_bulk, "_CACHE_BYTES", 1000)
    lines, masker = [*MASKED, *KEPT, *CODES], BulkMasker()
    for batch in (lines, lines[::-1], lines):
        assert masker.mask(batch) == one_by_one(batch)


@pytest.mark.parametrize("start", ["", "7 and " * 80])
def test_a_warm_cache_hides_no_code(start):
    masker = BulkMasker()
    masker.mask([start + "done status=200"])
    _, codes = masker.mask([f"{start}done status={status}" for status in (200, 500, 200)])
    assert codes == [("status 200",), ("status 500",), ("status 200",)]
