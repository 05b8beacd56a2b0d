import pytest

from rootward.analysis.cluster.rules import missing
from rootward.events.cluster import Precedence
from tests.support.clusters import app, cluster, condition, document, event, waiting

NO_ACCOUNT = (
    'Error creating: pods "web-5d8f7-" is forbidden: error looking up service account shop/robot:'
    ' serviceaccount "robot" not found'
)
BAD_CONFIG = "CreateContainerConfigError"


def found(*parts, **options):
    return list(missing.findings(cluster(*parts, **options)))


def without_pods():
    web = app("web", spec={"serviceAccountName": "robot"})
    web.pods.clear()
    return web


def borrowing(kind, optional=False):
    source = {f"{kind}KeyRef": {"name": "db", "key": "url", "optional": optional}}
    return app("web", container={"env": [{"name": "URL", "valueFrom": source}]})


def test_a_refused_pod_names_its_account():
    web = without_pods()
    [one] = found(web, event(web.replica_set, "FailedCreate", NO_ACCOUNT), listed=())
    assert (one.kind, one.found) == ("missing.service_account", "robot")
    assert (one.precedence, one.harmful) == (Precedence.ADMISSION, True)


def test_a_pasted_deployments_condition_is_enough():
    web = without_pods()
    failure = condition("ReplicaFailure", True, "FailedCreate", NO_ACCOUNT)
    web.workload["status"]["conditions"] = [failure]
    assert [one.kind for one in found(web.workload, listed=())] == ["missing.service_account"]


def test_an_absent_account_needs_no_event():
    assert {one.kind for one in found(without_pods())} == {"missing.service_account"}


def test_a_refusal_is_history_once_the_account_or_the_pod_exists():
    web, running = without_pods(), app("web", spec={"serviceAccountName": "robot"})
    refusal = event(web.replica_set, "FailedCreate", NO_ACCOUNT)
    assert found(web, refusal, document("ServiceAccount", "robot")) == []
    assert found(running, refusal, listed=()) == []


@pytest.mark.parametrize(
    ("source", "message", "kind", "value"),
    [
        ("secret", 'secret "db" not found', "secret", "db"),
        ("configMap", 'configmap "db" not found', "config_map", "db"),
        ("secret", "couldn't find key url in Secret shop/db", "secret", "the key url of Secret db"),
    ],
)
def test_a_pasted_pods_own_message_is_enough(source, message, kind, value):
    pod = waiting(borrowing(source).pods[0], BAD_CONFIG, message)
    [one] = found(pod, listed=())
    assert (one.entity.name, one.kind, one.found) == ("web", f"missing.{kind}", value)
    assert one.field == "spec.template.spec.containers[main].env[URL]"


def test_a_described_pod_has_the_message_only_as_an_event():
    pod = waiting(
        app("web", container={"envFrom": [{"secretRef": {"name": "db"}}]}).pods[0], BAD_CONFIG
    )
    [one] = found(pod, event(pod, "Failed", 'Error: secret "db" not found'))
    assert (one.kind, one.field) == (
        "missing.secret",
        "spec.template.spec.containers[main].envFrom",
    )


def test_a_config_map_is_searched_for_the_key():
    web = borrowing("configMap")
    waiting(web.pods[0], BAD_CONFIG, "couldn't find key url in ConfigMap shop/db")
    one = found(web, document("ConfigMap", "db", data={"uri": "x"}))[0]
    assert (one.found, one.harmful) == ("the key url of ConfigMap db", True)
    assert found(web, document("ConfigMap", "db", data={"url": "x"})) == []


@pytest.mark.parametrize(
    "reason", ['secret "tls" not found', "references non-existent secret key: a"]
)
def test_a_failed_mount_counts_until_the_pod_gets_further(reason):
    web = app("web", spec={"volumes": [{"name": "certs", "secret": {"secretName": "tls"}}]})
    pod = waiting(web.pods[0], "ContainerCreating")
    said = f'MountVolume.SetUp failed for volume "certs" : {reason}'
    failure = event(pod, "FailedMount", said, age_s=20)
    [one] = found(web, failure)
    assert (one.kind, one.field) == ("missing.secret", "spec.template.spec.volumes[certs]")
    assert found(web, failure, event(pod, "Pulling", "Pulling image", warning=False)) == []


def test_what_only_the_next_pod_will_miss_is_harmless():
    [one] = found(borrowing("configMap"))
    assert (one.kind, one.harmful) == ("missing.config_map", False)


def test_what_is_optional_unlisted_or_only_declared_is_not_missing():
    assert found(borrowing("configMap", optional=True)) == []
    assert found(borrowing("secret")) == []
    manifests = cluster(declared=[without_pods().workload], listed=())
    assert list(missing.findings(manifests)) == []
