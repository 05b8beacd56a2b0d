"""An overlay for the test cluster, whose only image holds Python and nothing of Rootward."""

import json
import os
import sysconfig
from pathlib import Path

from deploy.lab.manifests import named
from tests.deploy.native import DEPLOY

HOME = "rootward"
_MOUNTED = {"checkout": DEPLOY.parent, "packages": Path(sysconfig.get_path("purelib"))}


def volume(claim, path, **fields):
    """The restricted profile lets a pod have a node's folder only through a claim."""
    return named(
        "PersistentVolume",
        f"{HOME}-{claim}",
        None,
        spec={
            "capacity": {"storage": "10Gi"},
            "accessModes": ["ReadWriteOnce"],
            "claimRef": {"namespace": HOME, "name": claim},
            "hostPath": {"path": str(path), **fields},
        },
    )


def code_volumes():
    asked = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for name, path in _MOUNTED.items():
        yield volume(name, path)
        yield named("PersistentVolumeClaim", name, HOME, spec=asked)


def overlay(folder, base, image, replicas, **settings):
    container = {
        "name": "rootward",
        "command": ["python3", "-m", "rootward"],
        "env": [{"name": "PYTHONPATH", "value": "/app/checkout/services:/app/packages"}],
        "volumeMounts": [
            {"name": name, "mountPath": f"/app/{name}", "readOnly": True} for name in _MOUNTED
        ],
    }
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in _MOUNTED]
    pod = {"containers": [container], "volumes": volumes}
    patch = named("Deployment", "any", None, spec={"replicas": replicas, "template": {"spec": pod}})
    repository, _, tag = image.rpartition(":")
    literals = [f"{name}={value}" for name, value in settings.items()]
    kustomization = {
        "resources": [os.path.relpath(DEPLOY / "kubernetes" / base, folder)],
        "images": [{"name": "rootward", "newName": repository, "newTag": tag}],
        "configMapGenerator": [{"name": "settings", "behavior": "merge", "literals": literals}],
        "patches": [{"target": {"kind": "Deployment"}, "patch": json.dumps(patch)}],
    }
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
    return str(folder)
