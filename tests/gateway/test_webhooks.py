import hmac
import json

import pytest

from rootward.errors import Unavailable
from rootward.times import SECOND
from tests.support.serving import gateway
from tests.support.wire import START, webhook

BODY = json.dumps(webhook()).encode()
GRAFANA = "/webhooks/grafana"
SECRET = {"webhook_secret": "key"}


def signed(content, key=b"key"):
    return {"X-Grafana-Alerting-Signature": hmac.new(key, content, "sha256").hexdigest()}


def status(client, headers=None, path=GRAFANA):
    return client.post(path, content=BODY, headers=headers).status_code


def test_both_routes_take_post_and_put():
    with gateway(START + 1) as (client, published):
        for path in (GRAFANA, "/webhooks/alertmanager"):
            for method in ("POST", "PUT"):
                assert client.request(method, path, content=BODY).status_code == 200
        assert client.post(GRAFANA, json={"text": "hello"}).status_code == 400
    assert [(alert.stream, alert.time_ns) for alert in published] == [("live", START + 1)] * 4


def test_an_alert_that_is_not_durable_gets_503():
    def fail(events):
        raise Unavailable("the bus is down")

    with gateway(START, fail) as (client, _):
        assert status(client, path="/webhooks/alertmanager") == 503


@pytest.mark.parametrize("tokens", [{}, {"token": "main"}], ids=["no token", "token"])
def test_with_a_secret_only_a_right_signature_gets_in(tokens):
    odd = {"X-Grafana-Alerting-Signature": b"\xff"}
    with gateway(START, gateway=SECRET, **tokens) as (client, published):
        for headers in ({}, signed(BODY, b"other"), signed(BODY + b" "), odd):
            assert status(client, headers) == 401
        assert published == []
        assert status(client, signed(BODY)) == 200


def test_a_token_stands_in_for_a_signature_but_not_the_reverse_elsewhere():
    with gateway(START, gateway=SECRET, token="main", ingest_token="ingest") as (client, _):
        assert status(client, {"Authorization": "Bearer ingest"}) == 200
        for path in ("/webhooks/alertmanager", "/v1/logs", "/api/v2/spans", "/api/replays/events"):
            assert status(client, signed(BODY), path) == 401
            assert status(client, {"Authorization": "Bearer ingest"}, path) not in (401, 403)


def test_an_empty_secret_signs_nothing():
    with gateway(START, gateway={"webhook_secret": ""}, token="main") as (client, _):
        assert status(client, signed(BODY, b"")) == 401


def test_a_signed_timestamp_must_be_recent():
    def stamped(offset_s):
        timestamp = str(START // SECOND + offset_s)
        return {"X-Sent": timestamp, **signed(f"{timestamp}:".encode() + BODY)}

    with gateway(START, gateway={**SECRET, "webhook_timestamp_header": "X-Sent"}) as (client, _):
        assert status(client, stamped(-299)) == 200
        refreshed = {**stamped(-301), "X-Sent": stamped(0)["X-Sent"]}
        for headers in (stamped(-301), stamped(301), refreshed, signed(BODY)):
            assert status(client, headers) == 401
