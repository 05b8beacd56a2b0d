"""The search server: format versions, refusals, and the settings that reach each client."""

import socket

import pytest

from rootward.adapters.search_migrations import format_version
from rootward.errors import BadInput, IncompatibleData, Unavailable
from rootward.times import DAY
from tests.support.doctoring import finding
from tests.support.searching import ENGINES, opened, send
from tests.support.stored import NOON, incident, lines

NEWER = {"application": "rootward", "format_version": format_version() + 1}


def indices(search):
    return sorted(send(search, "GET", f"{search.prefix}*/_alias"))


def test_reading_creates_nothing(search):
    with opened(search) as store:
        store.check()
        assert store.incidents(limit=1).incidents == []

    assert indices(search) == []
    assert search.prefix not in str(send(search, "GET", "_index_template"))


def test_expiry_drops_dated_indices_but_not_those_of_a_longer_prefix(search):
    with opened(search) as store, opened(search, prefix=f"{search.prefix}-logs") as neighbour:
        neighbour.add(lines("theirs"))
        store.add(lines("old"))
        store.add(lines("new", received_ns=NOON + DAY))
        store.expire(NOON + 2 * DAY)

    assert [name.removeprefix(search.prefix) for name in indices(search)] == [
        "-logs.batches.2026-01-05",
        "-logs.logs.2026-01-05",
        ".batches.2026-01-06",
        ".logs.2026-01-06",
    ]


@pytest.mark.parametrize(("meta", "complaint"), [(NEWER, "upgrade"), ({}, "not Rootward's")])
def test_a_newer_or_foreign_index_is_refused_and_left_alone(search, meta, complaint):
    name = f"{search.prefix}.logs.2020-01-01"
    send(search, "PUT", name, {"mappings": {"_meta": meta}})

    with opened(search) as store:
        for attempt in (
            store.check,
            lambda: store.add(lines("a")),
            lambda: store.search_logs("a", limit=1),
            lambda: store.expire(NOON),
        ):
            with pytest.raises(IncompatibleData, match=f"{name}.*{complaint}"):
                attempt()
    assert indices(search) == [name]


def test_a_newer_template_is_not_overwritten(search):
    name = f"{search.prefix}.logs"
    send(search, "PUT", f"_index_template/{name}", {"index_patterns": [name], "_meta": NEWER})

    with opened(search) as store, pytest.raises(IncompatibleData, match="upgrade"):
        store.put_incident(incident())


def test_a_batch_that_a_blocked_index_cut_short_is_completed_by_the_retry(search):
    index_settings = f"{search.prefix}.logs.2026-01-05/_settings"
    with opened(search) as store:
        store.add(lines("line one"))
        send(search, "PUT", index_settings, {"index.blocks.write": True})
        with pytest.raises(Unavailable, match="block"):
            store.add(lines("line two"))

        send(search, "PUT", index_settings, {"index.blocks.write": False})
        store.add(lines("line two"))
        store.refresh()
        assert store.search_logs("line", limit=1).total == 2


def test_the_elasticsearch_client_on_opensearch_points_to_the_setting(opensearch):
    with opened({"url": opensearch.url}) as store, pytest.raises(Unavailable, match="engine"):
        store.check()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_server_that_is_down_is_unavailable(engine):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with opened({"url": url, "engine": engine}) as store:
            for attempt in (store.check, lambda: store.add(lines("a")), lambda: store.trace("a")):
                with pytest.raises(Unavailable, match=url):
                    attempt()


@pytest.mark.parametrize(
    ("search_settings", "complaint"),
    [
        ({"url": "127.0.0.1:9200"}, "search.url"),
        ({"url": "http://127.0.0.1:port"}, "search.url"),
        ({"url": "http://me:hunter2@127.0.0.1:9200"}, "search.password"),
        ({"url": "https://127.0.0.1:9200", "ca_file": "absent.pem"}, "absent.pem"),
        ({"ca_file": "ca.pem"}, "https"),
        ({"api_key": "hunter2", "username": "me"}, "not both"),
        ({"api_key": "hunter2", "engine": "opensearch"}, "search.username"),
    ],
)
def test_settings_that_cannot_work_are_named_without_their_secrets(search_settings, complaint):
    with pytest.raises(BadInput, match=complaint) as refusal:
        opened(search_settings)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("engine", ENGINES)
def test_each_client_needs_the_certificate_and_the_password(secure_elasticsearch, engine):
    """OpenSearch's security plugin is not in the build that tests use; its client can use this."""
    right = {**vars(secure_elasticsearch), "engine": engine, "prefix": engine}
    with opened(right) as store:
        store.put_incident(incident())
        assert store.incident("inc-1") == incident()

    for wrong, remedy in (({"password": "wrong"}, "password"), ({"ca_file": None}, "ca_file")):
        with opened(right, **wrong) as store, pytest.raises(Unavailable, match=remedy):
            store.check()


def test_the_doctor_explains_what_the_server_refuses(secure_elasticsearch):
    def said(**wrong):
        settings = vars(secure_elasticsearch) | wrong
        return finding(
            "search", {f"ROOTWARD_SEARCH_{k.upper()}": str(settings[k]) for k in settings}
        )

    assert said().startswith("ok: ")
    assert "search.password" in said(password="wrong")
    assert "search.ca_file" in said(ca_file="")
    assert "speaks only TLS" in said(url=secure_elasticsearch.url.replace("s:", ":"), ca_file="")


def test_a_user_who_may_only_read_can_read(secure_elasticsearch):
    with opened(vars(secure_elasticsearch)) as writer:
        writer.put_incident(incident())

    with opened(vars(secure_elasticsearch), username="reader") as reader:
        reader.check()
        assert reader.incidents(limit=1).incidents == [reader.incident("inc-1")] == [incident()]
        with pytest.raises(Unavailable, match="rights"):
            reader.put_incident(incident(revision=2))


def test_an_api_key_reaches_the_server(secure_elasticsearch):
    """The build that tests use cannot issue keys, but it tells an unknown one from none."""
    anonymous = {"url": secure_elasticsearch.url, "ca_file": secure_elasticsearch.ca_file}
    for key, complaint in (
        (None, "missing authentication"),
        ("aWQ6a2V5", "unable to authenticate"),
    ):
        with opened(anonymous, api_key=key) as store, pytest.raises(Unavailable, match=complaint):
            store.check()
