"""The narrator in `up` and in a cluster, from a replayed log to what the API shows."""

import signal
import subprocess
import sys

import pytest

from tests.cluster.conftest import Cluster
from tests.support.commands import eventually, rootward, running

REFUSED = "connection to 10.0.0.7:5432 failed: ECONNREFUSED"


@pytest.fixture
def failing_log(tmp_path):
    lines = []
    for second in range(300):
        at = f"2026-01-05 12:{second // 60:02}:{second % 60:02}"
        lines.append(f"{at} INFO served request {second}")
        if second >= 200:
            lines.append(f"{at} ERROR {REFUSED} password=hunter2")
    (tmp_path / "cart.log").write_text("\n".join(lines))
    return tmp_path / "cart.log"


def up(tmp_path, url):
    llm = {"URL": url, "TIMEOUT_S": "3600", "MAX_REPLY_TOKENS": "80"}
    environment = {f"ROOTWARD_LLM_{name}": value for name, value in llm.items()}
    return running("up", "--data", tmp_path / "data", environment=environment)


def listed(server, what, **query):
    return server.http.get(f"/api/{what}", params=query).json()[what.replace("-", "_")]


def summary_of(server, incident):
    return server.http.get(f"/api/incidents/{incident['id']}").json()["log_summary"]


@pytest.mark.slow
def test_a_real_model_is_asked_and_held_to_the_logs(tmp_path, failing_log, llama):
    with up(tmp_path, llama.url) as server:
        rootward("replay", failing_log, "--speed", "max", "--to", server.url)
        (incident,) = eventually(server.incidents)
        task, *_ = eventually(lambda: [one for one in listed(server, "tasks") if one["result"]])
        call = listed(server, "model-calls", incident=incident["id"])[-1]
        summary = summary_of(server, incident)
    assert (call["caller"], call["error"]) == ("narrator", None)
    assert f"{REFUSED} password=[redacted]" in call["prompt"]
    assert min(call["prompt_tokens"], call["reply_tokens"]) > 0
    # What so small a model says differs between processors. Either way nothing false is shown.
    if task["result"].startswith("discarded"):
        assert (task["status"], summary) == ("failed", None)
    else:
        assert task["status"] == "done"
        assert "10.0.0.7:5432" in summary["text"]
        assert "ECONNREFUSED" in summary["text"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_stalled_model_delays_nothing_and_the_work_outlives_the_process(
    tmp_path, failing_log, endpoint, ending
):
    endpoint.script = ["stall", f"In cart, the {REFUSED}."]
    with up(tmp_path, endpoint.url) as server:
        rootward("replay", failing_log, "--speed", "max", "--to", server.url)
        (incident,) = eventually(server.incidents)
        eventually(lambda: endpoint.bodies)
        alert = {"status": "firing", "labels": {"alertname": "Slow"}, "fingerprint": "1"}
        server.http.post("/webhooks/alertmanager", json={"status": "firing", "alerts": [alert]})
        eventually(lambda: len(server.incidents()) == 2)
        assert server.end(ending) == (0 if ending == signal.SIGTERM else -ending)
    with up(tmp_path, endpoint.url) as server:
        assert REFUSED in eventually(lambda: summary_of(server, incident))["text"]
        *_, interrupted = listed(server, "model-calls", incident=incident["id"])
    assert interrupted["error"].startswith("Rootward")
    assert interrupted["prompt_tokens"] > 0


def test_of_two_compressors_one_asks(failing_log, endpoint, kafka, elasticsearch):
    endpoint.script = [f"In cart, the {REFUSED}."]
    cluster = Cluster(kafka, elasticsearch)
    cluster.environment["ROOTWARD_LLM_URL"] = endpoint.url
    try:
        cluster.start("compressor", "compressor", "summarizer", "detector", "observer", "indexer")
        (console,) = cluster.start("console")
        cluster.wait_for_members("compressor", 2)
        rootward("replay", failing_log, "--speed", "max", environment=cluster.environment)
        (incident,) = eventually(console.incidents)
        assert REFUSED in eventually(lambda: summary_of(console, incident))["text"]
        assert not any(call["error"] for call in listed(console, "model-calls"))
    finally:
        for service in cluster.started:
            service.end()
    assert len(set(endpoint.bodies)) == len(endpoint.bodies)


def test_without_a_url_the_client_is_not_even_imported():
    program = (
        "import sys; from rootward.runtime import embedded, narration;"
        "narration.add_narrator(None, embedded.Settings(), None, None, None);"
        "sys.exit('openai' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
