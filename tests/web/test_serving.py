import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import APIRouter

from rootward.errors import BadInput, TooLarge, Unavailable
from rootward.settings.model import Settings
from rootward.web.app import create_app
from rootward.web.server import Server
from tests.support.serving import fine, serving

SETTINGS = Settings()


def app_with(endpoint=fine, ready=fine):
    routes = APIRouter()
    routes.get("/")(endpoint)
    return create_app(SETTINGS, [routes], fine, ready)


def test_health_metrics_and_no_docs_page():
    with serving(app_with(ready=lambda: "the bus is down"), SETTINGS) as client:
        assert client.get("/healthz").status_code == 200
        ready = client.get("/readyz")
        assert (ready.status_code, ready.json()["message"]) == (503, "the bus is down")
        assert "python_info" in client.get("/metrics").text
        assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


@pytest.mark.parametrize(
    ("error", "status"), [(BadInput, 400), (TooLarge, 413), (Unavailable, 503)]
)
def test_expected_failures_have_their_status(error, status):
    def fail():
        raise error("the cause")

    with serving(app_with(fail), SETTINGS) as client:
        reply = client.get("/")
    assert (reply.status_code, reply.json()["message"]) == (status, "the cause")
    assert ("Retry-After" in reply.headers) == (status == 503)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
@pytest.mark.parametrize("tokens", [{}, {"token": ""}, {"ingest_token": "ingest"}])
def test_beyond_loopback_is_refused_without_the_main_token(host, tokens):
    with pytest.raises(BadInput, match="ROOTWARD_TOKEN"):
        Server(app_with(), Settings(host=host, **tokens), 0)


def test_a_port_is_held_from_construction_until_stop():
    first = Server(app_with(), SETTINGS, 0)
    port = httpx.URL(first.url).port
    with pytest.raises(BadInput, match=f"port {port} .* in use"):
        Server(app_with(), SETTINGS, port)
    first.stop()
    Server(app_with(), SETTINGS, port).stop()


def test_stopping_lets_a_request_finish_and_signals_are_left_alone():
    entered, handler = threading.Event(), signal.getsignal(signal.SIGTERM)

    def outlast_the_listener():
        entered.set()
        while True:
            try:
                httpx.get(f"{server.url}/healthz", trust_env=False)
            except httpx.TransportError:
                return "finished"

    server = Server(app_with(outlast_the_listener), SETTINGS, 0)
    server.start()
    assert signal.getsignal(signal.SIGTERM) is handler
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(httpx.get, server.url, trust_env=False, timeout=60)
        entered.wait()
        server.stop()
        assert reply.result().json() == "finished"
