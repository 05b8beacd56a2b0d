"""A container's image cannot be pulled."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rootward.analysis.cluster.rules.shortfall import grace_s, live_pods, severity
from rootward.analysis.cluster.rules.stating import finding, quoted, spec_path
from rootward.analysis.cluster.view import App, Cluster
from rootward.events.cluster import Finding, Precedence
from rootward.events.objects import Container, ContainerState, Pod, Ref, Workload


@dataclass(frozen=True)
class _Reason:
    """`conflict` and `advice` may name the {registry}."""

    kind: str
    conflict: str
    advice: str
    wait_s: float = 0


_CORRECT = "Correct the image's name or tag, or push the image."
_SIGN_IN = "Name a Secret with credentials for {registry} in imagePullSecrets."
_UNKNOWN = _Reason("image", "it cannot be pulled", "Pull it on the node to see why.", 30)
_DENIED = _Reason(
    "image.unauthorized",
    "{registry} says that the repository is private or does not exist",
    f"{_SIGN_IN} If the repository is public, correct the image's name.",
)
_MISNAMED = _Reason(
    "image.not_found",
    "{registry} says that the repository does not exist or is private",
    f"{_CORRECT} If the repository is private, set imagePullSecrets.",
)
_UNREACHABLE = "image.registry_unreachable"
_BY_STATE = {
    "InvalidImageName": _Reason("image.not_found", "that is not a valid image name", _CORRECT),
    "ErrImageNeverPull": _Reason(
        "image.not_found",
        "the node does not have it, and imagePullPolicy is Never",
        "Load the image onto the node, or set imagePullPolicy to IfNotPresent.",
    ),
}
_FAILED_PULL = (
    *("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable"),
    *("ImageInspectError", "SignatureValidationFailed"),
)
# The first that matches. "Failed to authorize" may only be the preface to a dead connection.
_BY_MESSAGE = {
    r"toomanyrequests|too many requests|rate limit": _Reason(
        _UNREACHABLE,
        "{registry} is limiting the rate of pulls",
        "Sign in to {registry} with imagePullSecrets, or pull through a mirror.",
        30,
    ),
    r"no such host|name resolution|server misbehaving|\blookup ": _Reason(
        _UNREACHABLE,
        "the node cannot resolve {registry}",
        "Correct the registry's name, or the node's DNS.",
        15,
    ),
    r"x509|\btls: |response to https client": _Reason(
        _UNREACHABLE,
        "the node cannot set up TLS with {registry}",
        "Correct the registry's certificate, or have the node's runtime trust it.",
    ),
    r"dial tcp|connection (refused|reset)|timeout|timed out|deadline exceeded|no route to host"
    r"|unreachable|\b50[0234]\b|service unavailable|bad gateway|\beof\b|registryunavailable": (
        _Reason(
            _UNREACHABLE,
            "{registry} does not answer the node",
            "Check the registry's address, that it is up, and the node's way to it.",
            30,
        )
    ),
    r"repository does not exist|requested access to the resource is denied": _DENIED,
    r"unauthori[sz]ed|forbidden|\b40[13]\b|denied|authentication required|no basic auth"
    r"|authorization failed|failed to authorize|invalid username": _Reason(
        "image.unauthorized", "{registry} refuses to let the node pull it", _SIGN_IN
    ),
    r"no match for platform|no matching manifest|no image found in": _Reason(
        "image.not_found",
        "{registry} does not have it for the node's platform",
        "Build the image for that platform, or keep the pod on nodes of another.",
    ),
    r"not ?found|manifest unknown|name unknown|\b404\b": _Reason(
        "image.not_found", "{registry} has no such image", _CORRECT
    ),
}
# A pod's status and its events wrap one error in different words.
_PREFACE = re.compile(
    r'^(?:(?:Back-off pulling|Failed to pull|failed to pull and unpack) image "[^"]*"(?:: |$)'
    r'|ErrImagePull: |rpc error: code = \w+ desc = |failed to resolve \w+(?: "[^"]*")?: )+'
)
_SOURCE_PORT = re.compile(r":\d+(?=->)")
_NAMES = re.compile(r'"[^"]*"|\S*/\S*|(?<=lookup )\S+|\S+:\d+')


def findings(cluster: Cluster) -> Iterator[Finding]:
    for app in cluster.apps:
        failures = [
            (pod, container, *_reason(cluster, pod, container, status.state))
            for pod in live_pods(app)
            for status in pod.statuses
            if status.state.reason in _FAILED_PULL or status.state.reason in _BY_STATE
            for container in pod.spec.containers
            if container.name == status.name
        ]
        if failures:
            # One replica may still know the reason after another's events have expired.
            yield _finding(cluster, app, *min(failures, key=lambda one: one[2] is _UNKNOWN))


def _reason(
    cluster: Cluster, pod: Pod, container: Container, state: ContainerState
) -> tuple[_Reason, str]:
    """With the error that shows it."""
    if state.reason in _BY_STATE:
        return _BY_STATE[state.reason], state.message
    preface = f'Failed to pull image "{container.image}"'
    told = (e.message for e in cluster.events_about(pod) if e.message.startswith(preface))
    errors = [_SOURCE_PORT.sub("", _PREFACE.sub("", m)) for m in (state.message, next(told, ""))]
    for error in errors:
        # An image may well be called timeout or 404.
        words = _NAMES.sub(" ", error.replace(container.image, "").replace("i/o", "")).lower()
        for pattern, reason in _BY_MESSAGE.items():
            if re.search(pattern, words):
                return reason, error
    return _UNKNOWN, errors[0] or errors[1]


def _finding(
    cluster: Cluster, app: App, pod: Pod, container: Container, reason: _Reason, error: str
) -> Finding:
    if reason is _DENIED and _is_misnamed(cluster, app, pod, container):
        reason = _MISNAMED
    registry = _split(container.image)[0]
    conflict, advice = (t.format(registry=registry) for t in (reason.conflict, reason.advice))
    if reason.kind == "image.unauthorized":
        if lost := _lost_pull_secrets(cluster, pod):
            conflict += f", and the pull secret {lost} was not found"
            advice = f"Create the Secret {lost} with credentials for {registry}."
        elif pod.spec.pull_secrets:
            advice = f"Check that {', '.join(pod.spec.pull_secrets)} holds credentials for it."
    return finding(
        app.entity,
        reason.kind,
        Precedence.CANNOT_START,
        f"{app.name} cannot pull its image",
        object=app.ref,
        path=f"{spec_path(app, container)}/image",
        found=container.image,
        conflict=conflict,
        advice=advice,
        evidence=quoted("the kubelet", error),
        weight=severity(app),
        wait_s=grace_s(app, reason.wait_s),
    )


def _lost_pull_secrets(cluster: Cluster, pod: Pod) -> str:
    events = cluster.events_about(pod)
    told = next((e.message for e in events if e.reason == "FailedToRetrieveImagePullSecret"), "")
    refs = (Ref("Secret", pod.ref.namespace, name) for name in pod.spec.pull_secrets)
    absent = ", ".join(ref.name for ref in refs if cluster.is_absent(ref))
    return absent or told.partition("(")[2].partition(")")[0]


def _is_misnamed(cluster: Cluster, app: App, pod: Pod, container: Container) -> bool:
    """Docker Hub does not tell a private repository from a missing one, but the context may."""
    registry, repository = wanted = _split(container.image)
    if registry == "docker.io" and repository.startswith("library/"):
        return True  # official images are never private
    revisions = (w for w in cluster.all(Workload, app.ref.namespace) if w.owner == app.ref)
    specs = [*(one.spec for one in app.ready_pods), *(one.template for one in revisions)]
    images = (c.image for spec in specs for c in spec.containers if c.name == container.name)
    return not pod.spec.pull_secrets and any(_split(image) != wanted for image in images)


def _split(image: str) -> tuple[str, str]:
    """Its registry and its repository."""
    name = re.sub(r"(:[^/@]*)?(@.*)?$", "", image)
    host, slash, rest = name.partition("/")
    if not slash or not ("." in host or ":" in host or host == "localhost"):
        host, rest = "docker.io", name
    return host, f"library/{rest}" if host == "docker.io" and "/" not in rest else rest
