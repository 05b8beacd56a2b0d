"""A raw log, replayed, is searchable, compressed and diagnosed: embedded and on Kafka."""

import json
import signal

import pytest

from tests.support.commands import eventually, rootward, running


@pytest.fixture
def log(tmp_path):
    def line(second, level, text):
        return f"2005-06-03 15:{second // 60:02}:{second % 60:02},000 {level} [main] {text}\n"

    lines = [
        line(second, "FATAL", f"parity error at 10.0.3.17, code=E{4000 + second % 2}")
        if 600 <= second < 700
        else line(second, "INFO", f"wrote block {second}")
        for second in range(1200)
    ]
    (file := tmp_path / "storage.log").write_text("".join(lines))
    return file


def assert_understood(console):
    def total(query):
        return console.http.get("/api/logs", params={"q": query}).json()["total"]

    def findings():
        (incident,) = console.incidents()
        page = console.http.get(f"/api/incidents/{incident['id']}").json()
        fatal = [one for one in page["logs"]["findings"] if "parity" in json.dumps(one)]
        return sum(one["count"] for one in fatal) == 100 and page

    eventually(lambda: (total("parity 10.0.3.17"), total("wrote")) == (100, 1100))
    eventually(console.incidents)
    page = eventually(findings)
    assert page["causes"][0]["entity"]["name"] == "storage"
    assert "10.0.3.17" in page["logs"]["text"]


def test_embedded(log, tmp_path):
    with running("up", "--data", tmp_path / "data") as server:
        rootward("replay", log, "--to", server.url)
        assert_understood(server)


@pytest.mark.slow
def test_on_kafka_with_the_compressor_killed_on_the_way(log, cluster):
    names = "console", "compressor", "summarizer", "detector", "observer", "indexer"
    console, compressor, *_ = cluster.start(*names)
    cluster.wait_for_members("compressor", 1)
    rootward("replay", log, "--speed", 400, environment=cluster.environment)
    compressor.end(signal.SIGKILL)
    cluster.start("compressor")
    assert_understood(console)
