import pytest

from rootward.analysis.cluster.rules import image
from tests.support.clusters import app, cluster, event, terminating, waiting

IMAGE = "registry.example/web:1"
CONTAINERD = f'failed to pull and unpack image "{IMAGE}": failed to resolve reference "{IMAGE}": '
HEAD = 'failed to do request: Head "https://registry.example/v2/web/manifests/1": '
AMBIGUOUS = "pull access denied, repository does not exist or may require authorization"


def failing(message, reason="ErrImagePull", name=IMAGE, **options):
    web = app("web", container={"image": name}, **options)
    waiting(web.pods[0], reason, message)
    return web


def found(*parts, **options):
    return list(image.findings(cluster(*parts, **options)))


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("not_found", f"rpc error: code = NotFound desc = {CONTAINERD}{IMAGE}: not found"),
        ("not_found", "reading manifest 1 in registry.example/web: manifest unknown"),
        ("not_found", f"Error response from daemon: manifest for {IMAGE} not found"),
        ("not_found", "no match for platform in manifest: not found"),
        ("unauthorized", f"{CONTAINERD}failed to authorize: unexpected status: 403 Forbidden"),
        ("unauthorized", "reading manifest 1 in registry.example/web: unauthorized: access"),
        ("unauthorized", f"{CONTAINERD}authorization failed: no basic auth credentials"),
        ("registry_unreachable", f"{CONTAINERD}{HEAD}dial tcp: lookup a.example: no such host"),
        ("registry_unreachable", f"{CONTAINERD}failed to authorize: dial tcp 1.2.3.4:443: EOF"),
        ("registry_unreachable", f"{CONTAINERD}{HEAD}x509: certificate has expired"),
        ("registry_unreachable", "net/http: request canceled (Client.Timeout exceeded)"),
        ("registry_unreachable", "429 Too Many Requests - Server message: toomanyrequests"),
        ("registry_unreachable", f"{CONTAINERD}unexpected status: 503 Service Unavailable"),
        ("", "failed to extract layer: no space left on device"),
    ],
)
def test_the_runtimes_messages_give_the_kind(kind, message):
    [one] = found(failing(message))
    assert one.kind == f"image.{kind}".removesuffix(".")
    assert (one.entity.name, one.found) == ("web", IMAGE)
    assert one.field == "spec.template.spec.containers[main].image"


@pytest.mark.parametrize("reason", ["InvalidImageName", "ErrImageNeverPull"])
def test_an_image_that_is_never_asked_for_is_not_found(reason):
    assert [one.kind for one in found(failing("", reason))] == ["image.not_found"]


def test_words_in_the_images_name_are_no_reason():
    name = "timeout.example/unauthorized:503"
    [one] = found(failing(f"{name}: not found", name=name))
    assert one.kind == "image.not_found"


def test_a_finding_stays_the_same_while_the_pod_backs_off():
    def at(reason, message, port):
        error = f"{CONTAINERD}{HEAD}read tcp 10.0.0.1:{port}->10.0.0.2:443: i/o timeout"
        web = failing(message.format(error), reason)
        return found(web, event(web.pods[0], "Failed", f'Failed to pull image "{IMAGE}": {error}'))

    pulling = at("ErrImagePull", "{}", 40001)
    backing_off = f'Back-off pulling image "{IMAGE}"'
    assert pulling[0].kind == "image.registry_unreachable"
    assert at("ImagePullBackOff", backing_off, 40002) == pulling
    assert at("ImagePullBackOff", backing_off + ": ErrImagePull: {}", 40003) == pulling


@pytest.mark.parametrize(
    ("name", "kind"), [("ngnix:1", "image.not_found"), ("acme/web:1", "image.unauthorized")]
)
def test_docker_hubs_ambiguous_answer_goes_by_whether_the_image_could_be_private(name, kind):
    [one] = found(failing(AMBIGUOUS, name=name))
    assert one.kind == kind
    assert "private" in one.conflict and "does not exist" in one.conflict


def test_docker_hubs_ambiguous_answer_after_a_change_of_repository_is_a_wrong_name():
    web = failing(AMBIGUOUS, name="acme/wbe:2", replicas=2)
    web.pods[1]["spec"]["containers"] = [{"name": "main", "image": "acme/web:1"}]
    assert [one.kind for one in found(web)] == ["image.not_found"]


def test_a_lost_pull_secret_is_named():
    web = failing("401 Unauthorized")
    said = "Unable to retrieve some image pull secrets (login); attempting to pull may not succeed."
    [one] = found(web, event(web.pods[0], "FailedToRetrieveImagePullSecret", said))
    assert one.advice == "Create the Secret login with credentials for registry.example."


def test_a_pasted_pod_is_blamed_under_its_workloads_name():
    [one] = found(failing("manifest unknown").pods, listed=())
    assert (one.entity.name, one.kind) == ("web", "image.not_found")


def test_past_failures_and_terminating_pods_are_nothing():
    healthy, leaving = app("api"), failing("not found")
    terminating(leaving.pods[0])
    stale = event(healthy.pods[0], "Failed", 'Failed to pull image "x": not found')
    assert found(healthy, stale, leaving) == []


def test_an_outage_of_the_registry_may_pass_while_a_replica_serves():
    [alone], [backed] = (found(failing("i/o timeout", replicas=n)) for n in (1, 3))
    assert alone.wait_s < backed.wait_s
    assert alone.weight > backed.weight
