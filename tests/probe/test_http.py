"""HTTP GET and PromQL, on loopback servers that the tests start."""

import json

import pytest

from rootward.errors import BadInput
from rootward.events.probes import HttpGet, Outcome, PromQuery
from tests.support.doctoring import finding
from tests.support.probing import Probe


@pytest.fixture
def probe(site):
    return Probe(probe={"targets": {"till": f"{site.url}/ops"}})


def test_a_target_and_paths_below_it_are_read_whatever_their_status(probe, site):
    result = probe(HttpGet("till"))
    assert (result.status, result.raw) == (200, "HTTP 200 OK\nqueue depth 7\napi_key=[redacted]")
    assert probe(HttpGet("till", "/a/sick")).status == 503
    probe(HttpGet("till", "queues?name=a%20b&all=1"))

    assert site.seen == ["/ops", "/ops/a/sick", "/ops/queues?name=a%20b&all=1"]


def test_no_path_name_redirect_or_proxy_leads_anywhere_else(probe, site, new_site, monkeypatch):
    other = new_site()
    for path in (
        *("..", "../admin", "a/../../admin", "%2e%2e/admin", ".%2E/admin", "%252e%252e/admin"),
        *("..;/admin", "a\\b", "a%5cb", "a b", "a\r\nHost: x", "a%0d%0a", "a#b", "%c0%ae", "é"),
        *(other.url, f"//{other.address}/", "a" * 2000),
    ):
        assert "plain one below till" in probe.refusal(HttpGet("till", path))
    assert "probe.targets" in probe.refusal(HttpGet(other.url))
    assert site.seen == []

    site.elsewhere = other.url
    for variable in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(variable, other.url)
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    assert probe(HttpGet("till", "moved")).status == 302
    Probe(probe={"targets": {"till": site.url}})(HttpGet("till", f"@{other.address}"))
    assert (site.seen, other.seen) == (["/ops/moved", f"/@{other.address}"], [])


def test_size_and_time_are_bounded(probe, site):
    result = probe(HttpGet("till", "endless"), Outcome.PARTIAL)
    assert "only the start" in result.text and len(result.raw) <= 2**16

    hasty = Probe(probe={"targets": {"till": site.url}, "timeout_s": 0.2})
    assert "within" in hasty(HttpGet("till", "slow"), Outcome.FAILED).text


@pytest.mark.parametrize("url", ["", "till", "file:///x", "http://u:p@till/", "http://till/?a=1"])
def test_a_target_must_be_a_plain_url(url):
    with pytest.raises(BadInput, match=r"probe\.targets\.till"):
        Probe(probe={"targets": {"till": url}})


def test_promql_gives_series_or_the_servers_complaint(prometheus):
    probe = Probe(prometheus={"url": prometheus.url}, probe={"max_rows": 2})
    series = [f'label_replace(vector({n}.5), "crate", "c{n}", "", "")' for n in range(3)]

    assert probe(PromQuery(series[1])).raw == '{crate="c1"} 1.5'
    assert "2 of 3 series" in probe(PromQuery(" or ".join(series)), Outcome.PARTIAL).text
    assert probe(PromQuery("no_such_metric")).text == "No series."
    assert "parse error" in probe(PromQuery("rate("), Outcome.FAILED).text


def test_the_doctor_tells_a_prometheus_with_no_series_from_a_wrong_query(prometheus):
    def said(**queries):
        environment = {"ROOTWARD_PROMETHEUS_QUERIES": json.dumps(queries)}
        return finding("prometheus", environment | {"ROOTWARD_PROMETHEUS_URL": prometheus.url})

    assert "no query finds a series" in said()
    assert "has series for depth" in said(depth="vector(1)")
    assert "the query depth fails" in said(depth="rate(")
