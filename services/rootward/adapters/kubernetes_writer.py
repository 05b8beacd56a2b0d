"""The only code that writes to Kubernetes. Every write carries a precondition."""

from http import HTTPStatus

from rootward.adapters.kubernetes import Api, Json, Refused
from rootward.adapters.kubernetes_identity import has_pod_identity
from rootward.adapters.kubernetes_reads import path_of
from rootward.errors import BadInput
from rootward.events.objects import Ref
from rootward.settings.repair import RepairSettings

FIELD_MANAGER = "rootward"


class KubernetesWriter:
    """Methods block, and raise Refused if they had no effect or Unavailable if they may have."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, ref: Ref) -> Json | None:
        try:
            return self._api.get(_path(ref, ref.name))
        except Refused as refusal:
            if refusal.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def patch(self, ref: Ref, version: str, patch: Json, dry_run: bool = False) -> Json:
        """A JSON merge patch, to the object at that resourceVersion and no other."""
        if not version:  # which the server would take for any
            raise Refused(HTTPStatus.BAD_REQUEST, f"no version of {ref} is named")
        body = patch | {"metadata": patch.get("metadata", {}) | {"resourceVersion": version}}
        path, form = _path(ref, ref.name), "application/merge-patch+json"
        return self._api.request("PATCH", path, _options(dry_run), body, form)

    def create(self, ref: Ref, document: Json, dry_run: bool = False) -> Json:
        return self._api.request("POST", _path(ref), _options(dry_run), document)

    def delete(self, ref: Ref, uid: str, version: str) -> None:
        body = {
            "preconditions": {"uid": uid, "resourceVersion": version},
            "propagationPolicy": "Background",
        }
        self._api.request("DELETE", _path(ref, ref.name), None, body)

    def close(self) -> None:
        self._api.close()


def writer_for(settings: RepairSettings) -> KubernetesWriter | None:
    """Raises BadInput, and contacts no cluster."""
    is_allowed = settings.kubeconfig or settings.pod_identity
    return KubernetesWriter(identity_for(settings)) if is_allowed else None


def identity_for(settings: RepairSettings) -> Api:
    """Never whoever kubectl would be."""
    if settings.kubeconfig:
        try:
            return Api(settings.kubeconfig)
        except BadInput as error:
            raise BadInput(f"repair.kubeconfig: {str(error).partition('; ')[0]}") from None
    if not has_pod_identity():
        raise BadInput(
            "repair.pod_identity is set, but this is not a pod with a ServiceAccount's token;"
            " set repair.kubeconfig instead"
        )
    return Api()


def _path(ref: Ref, name: str = "") -> str:
    if not (ref.namespace and ref.name):  # without one, it would name many objects
        raise Refused(HTTPStatus.BAD_REQUEST, f"{ref} is not an object in a namespace")
    return path_of(ref.kind, ref.namespace, name)


def _options(dry_run: bool) -> dict[str, str]:
    options = {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict"}
    return options | {"dryRun": "All"} if dry_run else options
