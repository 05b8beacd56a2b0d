"""The running shop, as its customers and its telemetry show it."""

import ast
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import httpx
import pytest

import rootward.demo.shop
from rootward.demo.faults import BY_NAME
from rootward.demo.shop.config import CALLS, LOAD, Tuning
from rootward.demo.shop.web import fetch

SERVICES = set(CALLS) - {LOAD}


@contextmanager
def broken(shop, name, value=None):
    """Breaks the shop, then repairs it and checks that orders work again."""
    fault = BY_NAME[name]
    assert shop.tune(fault.service, **{fault.setting: value or fault.value})[0] == 200
    try:
        yield
    finally:
        shop.tune(fault.service, **asdict(Tuning()))
    assert {status for status, _ in orders(shop, 6)} == {200}


def orders(shop, count):
    with ThreadPoolExecutor(min(count, 10)) as customers:
        return list(customers.map(lambda _: shop.order(), range(count)))


def failing(spans):
    return {span.service for span in spans if span.server and span.failed}


def test_traces_follow_the_declared_call_graph(shop):
    browse, add = "b" * 32, "c" * 32
    assert shop.ask("frontend", "GET /products", trace=browse)[0] == 200
    assert shop.ask("frontend", "POST /cart", {"user": 1, "sku": "assam"}, add)[0] == 200
    status, order = shop.order()
    spans = shop.spans(browse, 3) + shop.spans(add, 2) + shop.spans(order, 7)

    clients = {span.id: span for span in spans if span.client}
    calls = [(clients[s.parent], s) for s in spans if s.server and s.service != "frontend"]
    assert status == 200
    assert {(client.service, server.service) for client, server in calls} == {
        (caller, callee) for caller in SERVICES for callee in CALLS[caller]
    }
    assert all(client.attributes["peer.service"] == server.service for client, server in calls)
    assert all(server.attributes["http.response.status_code"] == 200 for _, server in calls)
    assert not any(span.failed for span in spans)


def test_an_order_buys_what_is_in_the_cart(shop):
    shop.ask("frontend", "POST /cart", {"user": 7, "sku": "kettle"})
    _, first = shop.ask("frontend", "POST /checkout", {"user": 7, "sku": "mug"})
    _, second = shop.ask("frontend", "POST /checkout", {"user": 7, "sku": "mug"})
    assert (first["cents"], second["cents"]) == (4800, 900)


def test_queries_are_client_spans_and_logs_carry_the_trace(shop):
    _, trace = shop.order()
    ledger = {span.name: span for span in shop.spans(trace, 7) if span.service == "ledger"}
    query = ledger["INSERT entries"]
    assert query.client and query.parent == ledger["POST /entries"].id
    assert query.attributes["db.system.name"] == "sqlite"
    shop.until(lambda: {x.service for x in shop.received.logs if x.trace == trace} == SERVICES)


def test_every_service_reports_its_cpu_time(shop):
    metrics = shop.received.metrics
    shop.until(lambda: all((service, "process.cpu.time") in metrics for service in SERVICES))
    assert metrics["ledger", "process.cpu.time"] > 0
    if Path("/proc/self/statm").exists():
        assert metrics["ledger", "process.memory.usage"] > 2**20


def test_requests_are_counted_for_prometheus_by_route_and_status(shop):
    assert shop.ask("frontend", "POST /login", {"password": ""})[0] == 401
    text = httpx.get(f"{shop.urls['frontend']}/metrics", trust_env=False).text
    labels = 'http_request_method="POST",http_response_status_code="401",http_route="/login"'
    assert f"http_server_request_duration_seconds_count{{{labels}}} 1.0" in text


def test_a_slow_service_fails_its_callers_but_not_itself(shop):
    # The shortest delay that this draws is longer than the caller's timeout.
    with broken(shop, "slow", 2400):
        status, trace = shop.order()
    assert status == 502
    assert failing(shop.spans(trace, 7)) == {"payments", "checkout", "frontend"}
    assert "ledger timed out" in shop.error_log(trace, "payments")


def test_exceptions_cascade_upward(shop):
    with broken(shop, "errors", 1):
        status, trace = shop.order()
    spans = shop.spans(trace, 7)
    assert status == 502
    assert failing(spans) == {"ledger", "payments", "checkout", "frontend"}
    assert {span.service for span in spans if "exception" in span.events} == {"ledger"}
    assert "RuntimeError" in shop.error_log(trace, "ledger")


def test_only_a_share_of_requests_raise(shop):
    entry = {"payment": 1, "cents": 1}
    with broken(shop, "errors"):
        statuses = {shop.ask("ledger", "POST /entries", entry)[0] for _ in range(60)}
    assert statuses == {200, 500}


def test_a_small_pool_serves_some_orders_and_times_out_for_the_rest(shop):
    metrics = shop.received.metrics
    with broken(shop, "pool"):
        traces = dict(orders(shop, 10))
        shop.until(lambda: metrics.get(("payments", "db.client.connection.max")) == 1)
        shop.until(lambda: metrics["payments", "db.client.connection.timeouts"] > 0)
        assert metrics["payments", "db.client.connection.count"] == 1
    assert set(traces) == {200, 502}
    assert failing(shop.spans(traces[502], 6)) == {"payments", "checkout", "frontend"}
    assert "pool exhausted: 1 of 1" in shop.error_log(traces[502], "payments")


def test_telemetry_never_tells_of_the_admin_route(shop):
    with broken(shop, "errors", 1):
        assert shop.ask("ledger", "GET /healthz")[0] == 200
        _, trace = shop.order()
    shop.spans(trace, 7)
    shop.error_log(trace, "ledger")
    telling = re.compile(rb"admin|healthz|\bfault|inject|error_share|delay_ms|pool_size")
    # Stack traces name the folders of this checkout, which may be called anything.
    folder = str(Path(rootward.demo.shop.__file__).parent).encode()
    assert not telling.findall(b"".join(shop.received.bodies).replace(folder, b""))


@pytest.mark.parametrize(
    "change",
    [{"delay": 1}, {"error_share": 2}, {"pool_size": 1.5}, {"pool_size": True}, {"delay_ms": "1"}],
)
def test_a_bad_change_is_refused_whole(shop, change):
    status, answer = shop.tune("ledger", **{"delay_ms": 5, **change})
    assert status == 400 and next(iter(change)) in answer["error"]
    assert shop.ask("ledger", "GET /admin/config") == (200, asdict(Tuning()))


@pytest.mark.parametrize("body", [{}, {"user": 1, "sku": ["mug"]}, {"user": -1, "sku": "mug"}, [1]])
def test_a_bad_order_is_the_customers_mistake(shop, body):
    assert shop.ask("frontend", "POST /checkout", body)[0] == 400


def test_the_load_reports_what_customers_really_get(shop):
    variables = {"SHOP_LISTEN": "127.0.0.1:0", "SHOP_FRONTEND_URL": shop.urls["frontend"]}
    shop.children.start(LOAD, ["-m", "rootward.demo.shop", LOAD], variables)
    url = shop.until(lambda: re.search(r"(http\S+)\n", shop.children.output(LOAD)))[1]

    def results():
        return fetch("GET", f"{url}/results", timeout_s=20)[1]

    shop.until(lambda: results()["requests"] >= 12)
    assert results()["failed"] == 0
    with broken(shop, "errors", 1):
        shop.until(lambda: results()["failed"])
        recent = results()["recent"]
    assert recent["/checkout"]["failed"] > 0 == recent["/products"]["failed"]
    load = shop.children.processes.pop(LOAD)
    load.terminate()
    assert load.wait() == 0


def test_sigterm_finishes_requests_flushes_telemetry_and_leaves_no_files(ledger_alone):
    shop = ledger_alone
    shop.tune("ledger", delay_ms=600)
    host, port = shop.urls["ledger"].removeprefix("http://").split(":")
    body = b'{"payment": 1, "cents": 1}'
    with socket.create_connection((host, int(port))) as caller:
        caller.sendall(
            b"POST /entries HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        # Connections are accepted in order, so the first is in flight once this is answered.
        shop.ask("ledger", "GET /healthz")
        shop.children.processes["ledger"].terminate()
        assert caller.recv(1024).startswith(b"HTTP/1.0 200")
    assert shop.children.processes["ledger"].wait() == 0
    assert "POST /entries" in {span.name for span in shop.received.spans}
    assert [path.name for path in shop.children.folder.iterdir()] == ["ledger.log"]


def test_the_shop_imports_nothing_else_of_rootward():
    for path in Path(rootward.demo.shop.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.match(r"(from|import) (rootward|\.\.)", ast.unparse(node)), path
