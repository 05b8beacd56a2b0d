"""What a real API server cannot be made to do: expire, hang, or turn a token down."""

import json
import re
import sys
from itertools import count

import pytest

from rootward.adapters import kubernetes_reads as reads
from rootward.adapters.kubernetes import Api, Refused
from rootward.adapters.kubernetes_reads import Scope, list_all, path_of
from rootward.collector import cluster, declared, logs, watcher
from rootward.errors import Unavailable
from tests.support.commands import eventually
from tests.support.fake_api import collecting, fake_api, kubeconfig

MAPS = path_of("ConfigMap")
GONE = {"kind": "Status", "code": 410, "message": "too old resource version"}


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(cluster, "_TICK_S", 0.02)
    monkeypatch.setattr(cluster, "_HEARTBEAT_S", 0)
    monkeypatch.setattr(logs, "_TICK_S", 0.02)
    monkeypatch.setattr(watcher, "_FIRST_PAUSE_S", 0.1)
    monkeypatch.setattr(watcher, "_SHORTEST_WATCH_S", 0.02)


def named(name, version="1", kind="ConfigMap"):
    metadata = {"name": name, "namespace": "farm", "resourceVersion": version, "uid": name}
    return {"kind": kind, "metadata": metadata}


def only(route, answer):
    """Everything else is empty and quiet."""

    def answer_all(request):
        if request.route.startswith(route):
            answer(request)
        elif "watch" in request.query:
            request.stream(then="hang")
        else:
            request.listing([])

    return fake_api(answer_all)


@pytest.mark.parametrize("trouble", ["status 410", "event 410", "hang", "break", "nonsense"])
def test_a_watch_in_trouble_is_listed_again_and_unsettled_meanwhile(trouble, tmp_path, monkeypatch):
    lists, watches = count(), count()

    def answer(request):
        if "watch" not in request.query:
            request.listing([named("old" if next(lists) == 0 else "new")])
        elif (number := next(watches)) == 0:
            request.stream()
        elif number > 1:
            request.stream(then="hang")
        elif eventually(lambda: seen and seen[0].settled) and trouble == "status 410":
            request.reply(GONE, 410)
        elif trouble == "event 410":
            request.stream({"type": "ERROR", "object": GONE})
        elif trouble == "nonsense":
            request.stream(b"<html>\n")
        else:
            request.stream(then=trouble)

    def watch_briefly(api, scope, version, for_s):
        return reads.watch(api, scope, version, -4 if scope.kind == "ConfigMap" else for_s)

    seen = []
    if trouble == "hang":
        monkeypatch.setattr(watcher, "watch", watch_briefly)  # with the grace, one second
    with only(MAPS, answer) as url, collecting(kubeconfig=kubeconfig(tmp_path / "k", url)) as got:
        seen.append(got)
        eventually(lambda: re.search("s-+s", "".join("-s"[one.settled] for one in got.updates)), 20)

    assert list(got.objects("ConfigMap")) == ["new"]


def test_a_watch_that_ends_well_resumes_from_its_bookmark(tmp_path):
    asked = []

    def answer(request):
        asked.append(request.query.get("resourceVersion", "list"))
        if asked[-1] == "list":
            request.listing([named("a")], version="7")
        elif asked[-1] == "7":
            bookmark = {"kind": "ConfigMap", "metadata": {"resourceVersion": "12"}}
            request.stream(
                {"type": "MODIFIED", "object": named("a", "8")},
                {"type": "BOOKMARK", "object": bookmark},
            )
        else:
            request.stream({"type": "ADDED", "object": named("b", "13")}, then="hang")

    with only(MAPS, answer) as url, collecting(kubeconfig=kubeconfig(tmp_path / "k", url)) as got:
        eventually(lambda: "b" in got.objects("ConfigMap"))

    assert asked == ["list", "7", "12"]
    assert [one.ref.name for update in got.updates for one in update.objects] == ["a", "b"]


def test_a_list_whose_next_page_has_expired_starts_over(tmp_path):
    pages = iter([([named("deleted")], "stale"), None, ([named("a")], "fresh"), ([named("b")], "")])

    def answer(request):
        if page := next(pages):
            request.listing(page[0], **{"continue": page[1]})
        else:
            request.reply(GONE, 410)

    with fake_api(answer) as url:
        api = Api(kubeconfig(tmp_path / "k", url))
        names, _ = list_all(api, Scope("ConfigMap"), lambda one: one["metadata"]["name"])

    assert names == ["a", "b"]


def test_a_refusal_from_a_server_that_is_starting_is_not_believed(tmp_path):
    requests = count()

    def answer(request):
        number = next(requests)
        if number in (2, 3):
            request.reply({"message": "roles are not loaded yet"}, 403)
        elif "watch" in request.query:
            request.stream(then="break" if number == 1 else "hang")
        else:
            request.listing([named("a" if number == 0 else "b")])

    with only(MAPS, answer) as url, collecting(kubeconfig=kubeconfig(tmp_path / "k", url)) as got:
        eventually(lambda: "b" in got.objects("ConfigMap"))

    assert all(one.names is not None for update in got.updates for one in update.listings)


def test_a_kind_that_the_cluster_lacks_is_unknown_and_holds_nothing_up(tmp_path):
    with (
        only(MAPS, lambda request: request.reply(b"404 page not found", 404)) as url,
        collecting(kubeconfig=kubeconfig(tmp_path / "k", url)) as got,
    ):
        eventually(lambda: got.settled)

    assert got.listings["ConfigMap", ""] is None


def one_pod(answer_log):
    pod = named("barn", kind="Pod") | {
        "spec": {"containers": [{"name": "app"}]},
        "status": {"containerStatuses": [{"name": "app", "state": {"running": {}}}]},
    }

    def answer(request):
        if request.route.endswith("/log"):
            answer_log(request)
        elif "watch" in request.query:
            request.stream(then="hang")
        else:
            request.listing([pod] if request.route == path_of("Pod") else [])

    return fake_api(answer)


def test_logs_that_may_not_be_read_are_reported_and_hold_nothing_up(tmp_path, caplog):
    with (
        one_pod(lambda request: request.reply({"message": "pods/log is forbidden"}, 403)) as url,
        collecting(kubeconfig=kubeconfig(tmp_path / "k", url)) as got,
    ):
        eventually(lambda: "without logs in farm: pods/log is forbidden" in caplog.text)
        eventually(lambda: got.settled)

    assert caplog.text.count("without logs") == 1


def test_manifests_are_sent_and_withdrawn_as_their_files_change(tmp_path, monkeypatch):
    monkeypatch.setattr(declared, "_EVERY_S", 0.02)
    (folder := tmp_path / "manifests").mkdir()
    (folder / "a.json").write_text(json.dumps({"apiVersion": "v1", **named("a")}))

    with (
        one_pod(lambda request: request.stream(then="hang")) as url,
        collecting(kubeconfig=kubeconfig(tmp_path / "k", url), manifests=folder) as got,
    ):
        eventually(lambda: got.listings.get(("Manifest", "")) == ["ConfigMap/farm/a"])
        (folder / "a.json").unlink()
        eventually(lambda: got.listings["Manifest", ""] == [])

    assert [one.ref.name for update in got.updates for one in update.declared] == ["a"]


def test_a_log_resumes_where_it_broke_off_even_in_the_middle_of_a_line(tmp_path):
    lines = [b"2199-01-05T10:00:0%d.50000000%dZ cow %d\n" % (n // 2, n, n) for n in range(6)]
    since = []

    def answer(request):
        if request.query["previous"] == "true":
            return request.reply(b"unable to retrieve container logs for containerd://0a1b")
        since.append(request.query.get("sinceTime"))
        if len(since) == 1:
            return request.stream(*lines[:3], lines[3][:-3], then="break")
        return request.stream(*lines[2:], then="hang")

    with one_pod(answer) as url, collecting(kubeconfig=kubeconfig(tmp_path / "k", url)) as got:
        eventually(lambda: len(got.logs("barn")) >= 6)

    assert [row.body for row in got.logs("barn")] == [f"cow {n}" for n in range(6)]
    assert since == [None, "2199-01-05T10:00:01Z"]


def accepting(token):
    def answer(request):
        is_known = request.headers["Authorization"] == f"Bearer {token}"
        request.reply({"ok": is_known}, 200 if is_known else 401)

    return fake_api(answer)


def test_a_token_that_was_replaced_on_disk_is_read_again(tmp_path):
    (tmp_path / "token").write_text("first\n")
    with accepting("second") as url:
        api = Api(kubeconfig(tmp_path / "k", url, {"tokenFile": "token"}))
        (tmp_path / "token").write_text("second\n")

        assert api.get("/version") == {"ok": True}


def test_a_credential_plugin_is_run(tmp_path):
    version = "client.authentication.k8s.io/v1"
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": "made"}}
    program = ["-c", f"print({json.dumps(credential)!r})"]
    user = {"exec": {"apiVersion": version, "command": sys.executable, "args": program}}

    with accepting("made") as url:
        assert Api(kubeconfig(tmp_path / "k", url, user)).get("/version") == {"ok": True}


def test_another_clusters_credentials_are_not_taken_up(tmp_path):
    with accepting("second") as url, accepting("second") as other:
        api = Api(kubeconfig(tmp_path / "k", url))
        kubeconfig(tmp_path / "k", other, {"token": "second"})

        with pytest.raises(Unavailable, match="does not accept the credentials"):
            api.get("/version")


def test_what_is_not_a_list_is_not_taken_for_an_empty_one(tmp_path):
    with fake_api(lambda request: request.reply({"hello": "world"})) as url:
        api = Api(kubeconfig(tmp_path / "k", url))

        with pytest.raises(Unavailable, match="other than a list"):
            list_all(api, Scope("Pod"), dict)


def test_a_name_stays_one_part_of_a_path():
    assert path_of("Pod", "farm", "a/b?c") == "/api/v1/namespaces/farm/pods/a%2Fb%3Fc"
    with pytest.raises(Refused):
        path_of("Pod", "farm", "..")
