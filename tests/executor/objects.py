"""A model of the API server's object store. test_writer.py holds it to the real one."""

from itertools import count

from rootward.adapters.kubernetes import Refused
from rootward.analysis.cluster.fields import differing
from rootward.events.actions import Patch, Restart, digest_of
from rootward.executor.wording import manifest
from rootward.formats.cluster.objects import typed


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        result.pop(key, None) if value is None else result.update(
            {key: merged(result.get(key), value)}
        )
    return result


class ModelObjects:
    """Documents are replaced, never changed, so they may be shared."""

    def __init__(self):
        self.documents, self._numbers = {}, count(1)

    def get(self, ref):
        return self.documents.get(ref)

    def patch(self, ref, version, patch, dry_run=False):
        old = self._at(ref, version)
        new = merged(old, patch | {"metadata": patch.get("metadata", {})})
        if "generation" in old["metadata"] and new["spec"] != old["spec"]:
            new["metadata"]["generation"] += 1
        return self._keep(ref, new, dry_run)

    def create(self, ref, document, dry_run=False):
        if ref in self.documents:
            raise Refused(409, "already exists")
        assigned = {"uid": f"uid-{next(self._numbers)}"}
        assigned |= {"generation": 1} if ref.kind == "Deployment" else {}
        return self._keep(ref, merged(document, {"metadata": assigned}), dry_run)

    def delete(self, ref, uid, version):
        if self._at(ref, version)["metadata"]["uid"] != uid:
            raise Refused(409, "another uid")
        del self.documents[ref]

    def _at(self, ref, version):
        if ref not in self.documents:
            raise Refused(404, "not found")
        if self.documents[ref]["metadata"]["resourceVersion"] != version:
            raise Refused(409, "the object has been modified")
        return self.documents[ref]

    def _keep(self, ref, document, dry_run):
        if not dry_run:
            document["metadata"]["resourceVersion"] = str(next(self._numbers))
            self.documents[ref] = document
        return document


def edit(objects, ref, patch):
    """As someone else would."""
    return objects.patch(ref, objects.get(ref)["metadata"]["resourceVersion"], patch)


def config_map(ref, **data):
    return manifest(ref, {}) | {"data": data}


def deployment(ref, replicas=1, image="api:1", **variables):
    labels = {"app": ref.name}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}}
    template = {"metadata": {"labels": labels}, **pod(image, **variables)}
    return manifest(ref, {}) | {"spec": spec | {"template": template}}


def pod(image, **variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    return {"spec": {"containers": [{"name": "app", "image": image, "env": env}]}}


def patch_to(kind, document, change):
    """The Patch that an observer would plan, to make `change` to the object."""
    now, wanted = typed(document), typed(merged(document, change))
    paths = differing(now.fields, wanted.fields)
    before, after = ({p: one.fields[p] for p in paths if p in one.fields} for one in (now, wanted))
    return Patch(kind, now.ref, now.uid, digest_of(now.fields), before, after)


def restart_of(document):
    now = typed(document)
    return Restart(now.ref, now.uid, digest_of(now.fields))
