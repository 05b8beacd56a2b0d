import logging
import socket
import time
from email.utils import formatdate

import pytest

from rootward.notifier.integrations import send_tests
from rootward.settings.notify import NotifySettings
from tests.support.commands import rootward
from tests.support.receivers import KEY, Annotations, receiving, self_signed

SECRET = "open_sesame"


@pytest.fixture(autouse=True)
def never_the_url(caplog):
    caplog.set_level(logging.INFO)
    yield
    assert not [one for one in caplog.get_records("call") if SECRET in one.getMessage()]


def failure_at(url, kind="slack", **options):
    settings = NotifySettings(**{f"{kind}_url": f"{url}/{SECRET}"}, **options)
    ((_, failure),) = send_tests(settings)
    assert SECRET not in str(failure)
    assert "127.0.0.1" not in str(failure)
    return failure


@pytest.mark.parametrize(
    ("status", "body", "retry", "words"),
    [
        (400, b"invalid_payload", False, "400 invalid_payload"),
        (403, SECRET.encode(), False, "403; check its credentials"),
        (404, f"no route /{SECRET}".encode(), False, "404; check its url"),
        (408, b"", True, "408"),
        (429, b"", True, "429"),
        (500, b"x" * 5_000_000, True, "500"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_status_says_whether_to_try_again(status, body, retry, words):
    with receiving(lambda _: (status, {}, body)) as server:
        failure = failure_at(server.url)

    assert (failure.retry, words in str(failure), len(server.requests)) == (retry, True, 1)


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [("120", 120, 120), (None, 3000, 3600), ("soon", 0, 0), ("-5", 0, 0), ("nan", 0, 0)],
)
def test_retry_after_is_seconds_or_a_date(header, least, most):
    header = header or formatdate(time.time() + 3600, usegmt=True)
    with receiving(lambda _: (429, {"Retry-After": header}, b"")) as server:
        assert least <= failure_at(server.url).after_s <= most


def test_a_redirect_is_not_followed():
    with (
        receiving() as elsewhere,
        receiving(lambda _: (307, {"Location": elsewhere.url}, b"")) as server,
    ):
        failure = failure_at(server.url)

    assert (failure.retry, elsewhere.requests) == (False, [])
    assert "redirects are not followed" in str(failure)


@pytest.mark.parametrize("how", ["hang", "drip"])
def test_a_reply_that_never_ends_is_given_up(how):
    with receiving(lambda _: how) as server:
        failure = failure_at(server.url, timeout_s=0.3)

    assert (failure.retry, failure.may_have_arrived) == (True, True)
    assert str(failure) == "no answer within 0.3 s"


def test_a_receiver_that_does_not_listen_is_tried_again():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        failure = failure_at(f"http://127.0.0.1:{held.getsockname()[1]}")

    assert (failure.retry, failure.may_have_arrived) == (True, False)


def test_a_user_in_the_url_is_sent_as_basic_authentication():
    with receiving() as server:
        assert failure_at(server.url.replace("//", "//ada:p%40ss@")) is None

    assert server.requests[0].headers["authorization"] == "Basic YWRhOnBAc3M="
    assert "@" not in server.requests[0].headers["host"]


def test_a_page_that_is_not_grafana_is_no_success():
    with receiving() as server:
        assert "not Grafana's" in str(failure_at(server.url, "grafana"))


def test_a_certificate_must_be_trusted(tmp_path):
    tls, certificate = self_signed(tmp_path)

    with receiving(tls=tls) as server:
        assert "certificate is not trusted" in str(failure_at(server.url))
        trusting = {"ROOTWARD_NOTIFY_SLACK_URL": server.url, "SSL_CERT_FILE": str(certificate)}
        rootward("notify-test", environment=trusting, cwd=tmp_path)

    assert len(server.requests) == 1


def test_the_command_tries_every_receiver_and_says_which_failed(tmp_path):
    with receiving() as server, receiving(Annotations("another")) as grafana:
        variables = {
            "SLACK_URL": f"{server.url}/{SECRET}",
            "WEBHOOK_URL": f"{server.url}/{SECRET}",
            "WEBHOOK_SECRET": KEY,
            "GRAFANA_URL": grafana.url,
            "GRAFANA_TOKEN": SECRET,
        }
        environment = {f"ROOTWARD_NOTIFY_{name}": value for name, value in variables.items()}
        done = rootward("notify-test", environment=environment, cwd=tmp_path, status=1)

    assert (done.stdout + done.stderr).splitlines() == [
        "slack: delivered",
        "webhook: delivered",
        "grafana: not delivered: it answered 401; check its credentials",
    ]
    assert server.requests[0].json["text"].startswith("Test from Rootward")
    assert server.requests[1].json["type"] == "test"
