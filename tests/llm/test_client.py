"""What the client sends, what it spends and records, and how it fails."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rootward.adapters.llm import Model, NoReply, OverBudget
from rootward.analysis.chat import Message
from rootward.errors import BadInput
from rootward.settings.model import LlmSettings
from tests.servers.processes import free_ports
from tests.support.commands import eventually


class Stopping(threading.Event):
    """Notes each pause instead of making it."""

    def __init__(self):
        super().__init__()
        self.pauses = []

    def wait(self, timeout):
        self.pauses.append(timeout)
        return self.is_set()


class Client:
    def __init__(self, url, audit=None, lagging=False, **settings):
        self.audit, self.stopping = [] if audit is None else audit, Stopping()

        def audited(incident_id):
            return [one for one in self.audit if one.incident_id == incident_id and not lagging]

        settings = LlmSettings(url=url, **{"model": "m"} | settings)
        self.model = Model(settings, audited, self.audit.append, self.stopping)

    def ask(self, text="why?", incident="inc-1", **options):
        return self.model.ask("test", incident, [Message("user", text)], **options)


def test_a_real_server_answers_and_the_call_is_audited_and_cached(llama):
    client = Client(llama.url, model=llama.model, max_reply_tokens=8, timeout_s=120)
    reply = client.ask("Explain at length what a web server does. password=hunter2")
    assert reply.text
    assert reply.cut_off
    assert client.ask("Explain at length what a web server does. password=another") == reply
    (call,) = client.audit
    assert (call.caller, call.incident_id, call.model) == ("test", "inc-1", llama.model)
    assert (call.reply, call.reply_tokens, call.error) == (reply.text, 8, "")
    assert call.prompt.endswith("password=[redacted]")
    assert call.prompt_tokens > 10
    assert call.elapsed_s > 0


def test_a_real_servers_refusal_is_explained_and_not_repeated(llama):
    client = Client(llama.url, model=llama.model, incident_tokens=10**6)
    with pytest.raises(NoReply, match=r"400.*context"):
        client.ask("1 " * 20_000)
    assert len(client.audit) == 1


def test_secrets_never_reach_the_wire_and_masked_names_come_back(endpoint):
    endpoint.script = ["HOST_1 at ADDR_2 refused HOST_3."]
    client = Client(endpoint.url, mask_addresses=True)
    text = "db.internal (10.0.0.7) refused bob@example.com on worker7, token=abc123"
    assert client.ask(text, hosts=["worker7"]).text == "db.internal at 10.0.0.7 refused worker7."
    sent = "HOST_1 (ADDR_2) refused [redacted] on HOST_3, token=[redacted]"
    assert json.loads(endpoint.bodies[0])["messages"] == [{"role": "user", "content": sent}]
    assert client.audit[0].prompt == f"[user]\n{sent}"


@pytest.mark.parametrize("key", [None, "own-key"])
def test_openai_variables_are_ignored(endpoint, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-Key: ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{endpoint.url}/ambient")
    with pytest.raises(BadInput, match=r"llm\.url"):
        Client(None)
    Client(endpoint.url, api_key=key).ask()
    assert "ambient" not in str(endpoint.headers)
    assert endpoint.headers[0].get("authorization") == (key and f"Bearer {key}")


@pytest.mark.parametrize(
    "url", ["", "localhost:80", "ftp://x", "http://", "http://a:b@x", "http://["]
)
def test_an_unusable_url_is_refused_at_the_start(url):
    with pytest.raises(BadInput, match=r"llm\.url"):
        Client(url)


def test_passing_failures_are_tried_again_and_each_try_is_audited(endpoint):
    endpoint.script = [(500, "broken"), (429, "slow down", {"retry-after": "7"}), "at last"]
    client = Client(endpoint.url)
    assert client.ask().text == "at last"
    assert client.stopping.pauses == [0.5, 7]
    assert [(one.error, one.prompt_tokens) for one in client.audit] == [
        ("127.0.0.1 answered 500: broken", 0),
        ("127.0.0.1 answered 429: slow down", 0),
        ("", 100),
    ]


@pytest.mark.parametrize(
    ("step", "reason", "tries"),
    [
        ((503, "down"), "503: down", 3),
        ((429, "", {"retry-after": "3600"}), "429", 1),
        ((401, "own-key is wrong"), r"\[redacted\] is wrong; check llm.api_key", 1),
        ((307, "", {"location": "/elsewhere"}), "307", 1),
        ((200, "<html>"), "not a chat completion", 3),
        ((200, []), "not a chat completion", 3),
        ((200, {"choices": []}), "not a chat completion", 3),
        ((200, {"choices": [{"message": {"content": 5}}]}), "not a chat completion", 3),
        ((200, " " * 2**21), "over 1 MiB", 1),
        (None, "broke off", 3),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_failure_has_a_reason(endpoint, step, reason, tries):
    endpoint.script = [step]
    client = Client(endpoint.url, api_key="own-key")
    with pytest.raises(NoReply, match=reason):
        client.ask()
    assert len(endpoint.bodies) == len([one for one in client.audit if one.error]) == tries


def test_a_server_that_is_down_costs_nothing():
    client = Client(f"http://127.0.0.1:{free_ports(1)[0]}/v1", retries=0)
    with pytest.raises(NoReply, match="cannot connect"):
        client.ask()
    assert [one.prompt_tokens + one.reply_tokens for one in client.audit] == [0]


@pytest.mark.parametrize("hang", ["stall", "trickle"])
def test_a_reply_that_never_ends_times_out_and_is_charged_in_full(endpoint, hang):
    endpoint.script = [hang]
    client = Client(endpoint.url, timeout_s=0.5, retries=0)
    with pytest.raises(NoReply, match=r"no reply within 0\.5 s"):
        client.ask()
    assert [one.reply_tokens for one in client.audit] == [300]


def test_a_call_under_way_counts_against_the_budget_and_ends_with_the_process(endpoint):
    endpoint.script = ["stall"]
    client = Client(endpoint.url, timeout_s=3600, incident_tokens=500)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(client.ask)
        try:
            eventually(lambda: endpoint.bodies)
            with pytest.raises(OverBudget):
                client.ask("meanwhile")
        finally:
            client.stopping.set()
    assert "stopped" in str(asked.exception())
    assert "stopped" in client.audit[0].error


def test_a_server_that_wants_other_parameters_gets_them(endpoint):
    endpoint.script = [(400, "Unsupported parameter. Use 'max_completion_tokens' instead."), "yes"]
    assert Client(endpoint.url, retries=0).ask().text == "yes"
    assert set(json.loads(endpoint.bodies[1])) == {"model", "messages", "max_completion_tokens"}


def test_missing_usage_is_estimated_and_broken_text_is_mended(endpoint):
    endpoint.script = [(200, {"choices": [{"message": {"content": "a\ud800b"}}], "usage": "?"})]
    client = Client(endpoint.url)
    assert client.ask().text == "a?b"
    assert min(client.audit[0].prompt_tokens, client.audit[0].reply_tokens) > 0


@pytest.mark.parametrize("lagging", [False, True])
def test_budget_and_cache_hold_before_a_call_and_after_a_restart(endpoint, lagging):
    client = Client(endpoint.url, lagging=lagging, incident_tokens=500)
    client.ask("one")
    client.ask("two")
    restarted = Client(endpoint.url, audit=client.audit, incident_tokens=500)
    for one in (client, restarted):
        with pytest.raises(OverBudget, match="240 of its 500"):
            one.ask("three")
        assert one.ask("two").text == "fine"
    assert len(endpoint.bodies) == 2
    assert restarted.ask("three", incident="inc-2").text == "fine"


def test_the_cache_is_bounded(endpoint, monkeypatch):
    monkeypatch.setattr("rootward.adapters.llm._REMEMBERED_CALLS", 2)
    client = Client(endpoint.url)
    for number, text in enumerate("aabca"):
        client.ask(text, incident=f"inc-{number}")
    assert [one.prompt[-1] for one in client.audit] == list("abca")
