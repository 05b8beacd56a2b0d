"""Checks of the identities with which Kubernetes is read and written."""

from collections.abc import Callable, Sequence
from contextlib import closing
from http import HTTPStatus
from pathlib import Path

from rootward.adapters.kubernetes import Api, Refused
from rootward.adapters.kubernetes_reads import RESOURCES, Scope
from rootward.adapters.kubernetes_writer import identity_for
from rootward.adapters.reachability import address_of
from rootward.collector.scopes import scopes_in
from rootward.doctor.examining import Result, ok, through, warning
from rootward.errors import Unavailable
from rootward.settings.model import Settings

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


def reader(
    kubeconfig: Path | None, context: str, namespaces: Sequence[str], role: str, verb: str
) -> Result:
    """`verb` is the most that the role does with each kind."""

    def ask(api: Api) -> Result:
        denied = [one for one in scopes_in(namespaces) if not _may(api, verb, one)]
        lacks = [f"{verb} {one}" for one in denied]
        pods = [Scope("Pod", namespace) for namespace in namespaces or [""]]
        lacks += (f"read the logs of {one}" for one in pods if not _may(api, "get", one, "log"))
        if not lacks:
            return ok(f"{api.server} lets it read all that it needs")
        said = f"{api.server} does not let it {', '.join(lacks)}"
        remedy = f"bind it to deploy/kubernetes/common/{role}-role.yaml"
        if set(pods) <= set(denied):
            raise Unavailable(f"{said}; {remedy}, or set kubernetes.namespaces")
        return warning(f"{said}; it goes on without those unless you {remedy}")

    return _reached(Api(kubeconfig, context), ask)


def writer(settings: Settings) -> Result:
    def ask(api: Api) -> Result:
        named = (*settings.repair.auto, *settings.kubernetes.namespaces)
        namespaces = sorted({one for one in named if one.replace("-", "").isalnum()})
        if _may(api, "patch", Scope("Deployment")):
            return warning(f"{api.server} lets it change every namespace; bind it only to some")
        if not namespaces:
            return ok(
                f"{api.server} knows it; set kubernetes.namespaces to have its rights checked"
            )
        if denied := [
            one for one in namespaces if not _may(api, "patch", Scope("Deployment", one))
        ]:
            return warning(
                f"it cannot repair {', '.join(denied)}; to allow that, run"
                f" `kubectl apply -k deploy/kubernetes/repairs -n {denied[0]}`"
            )
        return ok(f"{api.server} lets it repair {', '.join(namespaces)}")

    return _reached(identity_for(settings.repair), ask)


def _reached(api: Api, ask: Callable[[Api], Result]) -> Result:
    with closing(api):
        setting = "the kubeconfig's server"
        return through([address_of(api.server)], setting, setting, lambda: ask(api))


def _may(api: Api, verb: str, scope: Scope, subresource: str = "") -> bool:
    """As `kubectl auth can-i` asks: a review is a POST, but nothing is stored."""
    path, plural = RESOURCES[scope.kind]
    asked = {
        "verb": verb,
        "group": path.split("/")[2] if path.startswith("/apis/") else "",
        "resource": plural,
        "subresource": subresource,
        "namespace": scope.namespace,
        "name": scope.selector.partition("metadata.name=")[2],
    }
    try:
        review = api.request("POST", _REVIEWS, None, {"spec": {"resourceAttributes": asked}})
    except Refused as refusal:
        is_other = refusal.status != HTTPStatus.FORBIDDEN
        remedy = "check that it is Kubernetes" if is_other else "bind it to system:basic-user"
        raise Unavailable(
            f"{api.server} does not say what it may do: {refusal}; {remedy}"
        ) from None
    return bool(review.get("status", {}).get("allowed"))
