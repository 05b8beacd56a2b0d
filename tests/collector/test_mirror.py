"""What the observer is told, however long it was kept waiting."""

import pytest

from rootward.adapters.bus import MAX_MESSAGE_BYTES
from rootward.adapters.kubernetes_reads import Scope
from rootward.collector.declared import Manifests
from rootward.collector.mirror import Mirror
from rootward.collector.scopes import kept
from rootward.errors import BadInput
from rootward.events.cluster import ClusterUpdate, Listing
from rootward.events.codec import encode
from rootward.events.objects import ConfigMap, Ref
from rootward.settings.cluster import KubernetesSettings

MAPS = Scope("ConfigMap")


def config(name, value="1"):
    return ConfigMap(ref=Ref("ConfigMap", "farm", name), data={"key": value})


@pytest.fixture
def mirror():
    mirror = Mirror([MAPS], KubernetesSettings())
    mirror.replace(MAPS, [config("a"), config("b")])
    mirror.take_update(1)
    return mirror


def test_a_backlog_is_only_the_last_state_of_what_still_matters(mirror):
    for number in range(1000):
        mirror.put(MAPS, config("a", str(number)))
        mirror.put(MAPS, config(f"brief-{number}"))
        mirror.delete(MAPS, config(f"brief-{number}").ref)
    mirror.delete(MAPS, config("b").ref)

    update = mirror.take_update(2)

    assert (update.objects, update.deleted) == ([config("a", "999")], [config("b").ref])


def test_an_object_that_came_back_is_not_deleted_unless_it_went_again(mirror):
    for name in "ab":
        mirror.delete(MAPS, config(name).ref)
        mirror.put(MAPS, config(name, "again"))
    mirror.delete(MAPS, config("b").ref)

    update = mirror.take_update(2)

    assert (update.objects, update.deleted) == ([config("a", "again")], [config("b").ref])


def test_a_listing_names_what_there_is_when_it_is_sent(mirror):
    mirror.replace(MAPS, [config("a")])
    mirror.put(MAPS, config("c"))

    update = mirror.take_update(2)

    assert update.objects == [config("c")]
    assert update.listings == [Listing("ConfigMap", "", ["farm/a", "farm/c"])]


def test_an_object_too_large_for_a_message_is_trimmed():
    # A megabyte or so, whose long key is repeated in the path of each field.
    spec = {"replicas": 3, "k" * 1000: {str(n): 1 for n in range(20_000)}}

    one = kept({"kind": "Deployment", "metadata": {"name": "big"}, "spec": spec})

    assert (one.desired, one.partial) == (3, True)
    assert len(encode(ClusterUpdate("live", 1, [one]))) < MAX_MESSAGE_BYTES


@pytest.mark.parametrize(
    ("type_", "reason", "is_kept"),
    [("Normal", "Created", False), ("Normal", "BackOff", True), ("Warning", "Sync", True)],
)
def test_only_routine_events_are_dropped(type_, reason, is_kept):
    event = {"kind": "Event", "metadata": {"name": "e"}, "type": type_, "reason": reason}

    assert (kept(event) is not None) == is_kept


def test_manifests_are_read_again_when_they_change_and_only_for_watched_namespaces(tmp_path):
    def write(name, namespace):
        metadata = f"{{name: {name}{f', namespace: {namespace}' if namespace else ''}}}"
        (tmp_path / f"{name}.yaml").write_text(
            f"apiVersion: v1\nkind: ConfigMap\nmetadata: {metadata}\ndata: {{key: value}}\n"
        )

    write("ours", None)
    write("theirs", "mill")
    manifests = Manifests(KubernetesSettings(manifests=tmp_path, namespaces=["farm"]), "default")

    assert [one.ref for one in manifests.changed()] == [Ref("ConfigMap", "farm", "ours")]
    assert manifests.changed() is None
    (tmp_path / "ours.yaml").unlink()
    assert manifests.changed() == []


def test_a_missing_folder_of_manifests_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="is not a folder"):
        Manifests(KubernetesSettings(manifests=tmp_path / "lost"), "default").changed()
