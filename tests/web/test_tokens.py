import pytest
from fastapi import APIRouter
from starlette.responses import PlainTextResponse

from rootward.settings.model import Settings
from rootward.web.access import Access, allow
from rootward.web.app import create_app
from tests.support.serving import fine, serving


def serve(**options):
    routes = APIRouter()
    routes.post("/data")(allow(Access.INGEST)(lambda: "taken"))
    routes.get("/data")(lambda: "secret")
    settings = Settings(**options)
    app = create_app(settings, [routes], fine, fine)
    app.get("/later")(lambda: "secret")
    app.mount("/mounted", PlainTextResponse("secret"))
    return serving(app, settings)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def client():
    with serve(token="main\n", ingest_token="ingest") as client:
        yield client


@pytest.mark.parametrize("path", ["/data", "/later", "/mounted/file", "/metrics"])
def test_a_route_needs_the_main_token_unless_it_says_otherwise(client, path):
    assert client.get(path).status_code == 401
    assert client.get(path, headers=bearer("ingest")).status_code == 403
    assert client.get(path, headers=bearer("main")).status_code == 200
    assert client.get(path, auth=("anyone", "main")).status_code == 200


@pytest.mark.parametrize("token", ["main", "ingest"])
def test_either_token_sends_data(client, token):
    assert client.post("/data", headers=bearer(token)).status_code == 200


@pytest.mark.parametrize(
    "header",
    [b"", b"Bearer", b"Bearer mai", b"Bearer \xff", b"main", b"Basic x", b"Basic bWFpbjo="],
)
def test_anything_else_is_told_what_to_send(client, header):
    reply = client.post("/data", headers={"Authorization": header})
    assert reply.status_code == 401
    assert "ROOTWARD_INGEST_TOKEN" in reply.json()["message"]
    assert "Basic" in reply.headers["WWW-Authenticate"]


def test_only_health_is_public(client):
    paths = ["/healthz", "/readyz", "/missing", "/healthz/x"]
    assert [client.get(path).status_code for path in paths] == [200, 200, 401, 401]


def test_with_only_an_ingest_token_only_sending_needs_it():
    with serve(ingest_token="ingest") as client:
        assert client.get("/data").status_code == 200
        assert client.post("/data").status_code == 401
        assert client.post("/data", headers=bearer("ingest")).status_code == 200


def test_an_empty_token_is_no_token():
    with serve(token="", ingest_token="") as client:
        assert client.get("/data").status_code == client.post("/data").status_code == 200
    with serve(token="main", ingest_token="") as client:
        assert client.post("/data", auth=("anyone", "")).status_code == 401
