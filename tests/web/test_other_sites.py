"""What another site's page can make a browser send, and what programs send all the same."""

import pytest
from fastapi import APIRouter

from rootward.settings.model import Settings
from rootward.web.access import Access, allow
from rootward.web.app import create_app
from rootward.web.origins import host_name
from tests.support.serving import fine, serving

REBOUND = {"Host": "other.example:4318", "Origin": "http://other.example:4318"}
FOREIGN = [
    {"Origin": "http://other.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


def serve(**options):
    routes = APIRouter()
    routes.post("/data")(allow(Access.INGEST)(lambda: "taken"))
    routes.api_route("/thing", methods=["GET", "POST", "DELETE"])(lambda: "done")
    settings = Settings(**options)
    return serving(create_app(settings, [routes], fine, fine), settings)


@pytest.fixture(scope="module")
def tokenless():
    with serve(allowed_hosts=["Host.Docker.Internal"]) as client:
        yield client


@pytest.mark.parametrize("headers", FOREIGN)
def test_a_foreign_page_changes_nothing_but_may_link_to_us(tokenless, headers):
    for method, path in ("POST", "/thing"), ("DELETE", "/thing"), ("POST", "/data"):
        assert tokenless.request(method, path, headers=headers).status_code == 403
    assert tokenless.get("/thing", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "localhost.example"])
def test_without_a_token_a_foreign_name_reads_nothing(tokenless, host):
    for path in "/thing", "/metrics", "/missing":
        reply = tokenless.get(path, headers={"Host": host})
        assert reply.status_code == 403
        assert "allowed_hosts" in reply.json()["message"]
    assert tokenless.get("/thing", headers={"Host": host, "Authorization": "Bearer x"}).is_error


@pytest.mark.parametrize("host", ["localhost:80", "[::1]:4318", "host.docker.internal:4318"])
def test_loopback_and_allowed_names_do(tokenless, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert tokenless.post("/thing", headers=headers).status_code == 200


def test_a_program_sends_data_under_any_name_but_a_rebound_page_does_not(tokenless):
    assert tokenless.post("/data", headers={"Host": "tunnel.example"}).status_code == 200
    assert tokenless.get("/readyz", headers={"Host": "tunnel.example"}).status_code == 200
    assert tokenless.post("/data", headers=REBOUND).status_code == 403


def test_only_a_bearer_token_speaks_for_a_foreign_page():
    with serve(token="main", ingest_token="ingest") as client:
        foreign = FOREIGN[0]
        assert client.post("/thing", headers=foreign, auth=("", "main")).status_code == 403
        assert client.post("/data", headers=foreign | {"Authorization": "Bearer ingest"}).is_success
        assert client.post("/thing", headers=REBOUND, auth=("", "main")).is_success
        assert client.post("/thing", headers=REBOUND).status_code == 401


@pytest.mark.parametrize("address", ["2001:db8::1", "[2001:DB8::1]", "[2001:db8::1]:4318"])
def test_an_ipv6_address_keeps_its_last_group(address):
    assert host_name(address) == "2001:db8::1"
