"""The shop as its team would declare it: the healthy state that every fault departs from."""

import sysconfig
from dataclasses import dataclass
from pathlib import Path

import rootward
from rootward.demo.shop.config import CALLS, HOMES, LOAD, STORE, peer_variable

from .cluster import Json

NAMESPACE = "shop"
OUTSIDE = "customers"
"""The namespace of what is not the shop, such as its load. Rootward does not watch it."""
PORT = 8080
SERVICES = (STORE, *(name for name in CALLS if name != LOAD))
SECRET = "shop-credentials"
VOLUME = "store-data"
STORAGE_CLASS = "shop-local"
REQUESTS_PER_S = 10

_GROUPS = {
    "ClusterRole": "rbac.authorization.k8s.io",
    "ClusterRoleBinding": "rbac.authorization.k8s.io",
    "Deployment": "apps",
    "Job": "batch",
    "StorageClass": "storage.k8s.io",
}
# Their data is in a file that two pods cannot share.
_NEVER_TWO = (STORE, "inventory", "ledger")
_SETTINGS = {
    STORE: {"SHOP_DATA": "/data", "SHOP_READ_ONLY": "off"},
    "cart": {peer_variable(STORE): f"http://{STORE}:{PORT}", "SHOP_POOL_SIZE": "20"},
    "checkout": {"SHOP_COUNTRIES": " ".join(sorted(set(HOMES)))},
    "inventory": {"SHOP_POOL_SIZE": "20"},
    "ledger": {"SHOP_POOL_SIZE": "20"},
    "payments": {"SHOP_POOL_SIZE": "20"},
}
# By service: each variable, and its key in the Secret.
_PASSWORDS = {
    STORE: {"SHOP_ADMIN_PASSWORD": "store-admin", "SHOP_CART_PASSWORD": "store-cart"},
    "cart": {"SHOP_STORE_PASSWORD": "store-cart"},
    "frontend": {"SHOP_STAFF_PASSWORD": "staff"},
}
SECRET_KEYS = ("store-admin", "store-cart", "store-cart-2024", "staff")


@dataclass(frozen=True)
class Site:
    """What the manifests need to know of the cluster."""

    image: str
    otlp_url: str
    mounts_code: bool
    """The image holds only Python, and the node is this machine."""


def declared(site: Site) -> list[Json]:
    """All but the Secret, which no team keeps beside its manifests."""
    quota = {"hard": {"pods": "30", "requests.memory": "4Gi"}}
    objects = [named("ResourceQuota", NAMESPACE, spec=quota), *_storage()]
    for name in SERVICES:
        peers = {peer_variable(peer): f"http://{peer}:{PORT}" for peer in CALLS.get(name, ())}
        objects += [
            named("ServiceAccount", name, automountServiceAccountToken=False),
            named("ConfigMap", f"{name}-config", data=peers | _SETTINGS.get(name, {})),
            _service(name, NAMESPACE),
            _deployment(name, site),
        ]
    return objects


def customers(site: Site) -> list[Json]:
    variables = {
        "SHOP_LISTEN": f"0.0.0.0:{PORT}",
        "SHOP_RATE": str(REQUESTS_PER_S),
        peer_variable("frontend"): f"http://frontend.{NAMESPACE}:{PORT}",
    }
    container = {
        "command": command(LOAD),
        "env": _plain(variables),
        "readinessProbe": _probe(periodSeconds=2, failureThreshold=30),
        # Enough that on a busy node it measures the shop's delay and not its own.
        "resources": {"requests": {"cpu": "200m"}},
    }
    spec = {"selector": {"matchLabels": {"app": LOAD}}, "template": pod(LOAD, site, container)}
    return [_service(LOAD, OUTSIDE), named("Deployment", LOAD, OUTSIDE, spec=spec)]


def named(kind: str, name: str, namespace: str | None = NAMESPACE, **fields: object) -> Json:
    version = f"{_GROUPS[kind]}/v1" if kind in _GROUPS else "v1"
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def command(name: str) -> list[str]:
    return ["python3", "-m", "rootward.demo.shop", name]


def pod(name: str, site: Site, container: Json, **spec: object) -> Json:
    """A pod template with one container, in which the shop's code can be imported."""
    folders = {
        "code": Path(rootward.__file__).parent.parent,
        "packages": Path(sysconfig.get_path("purelib")),
    }
    mounted = folders if site.mounts_code else {}
    volumes = [{"name": key, "hostPath": {"path": str(at)}} for key, at in mounted.items()]
    mounts = [{"name": key, "mountPath": f"/app/{key}", "readOnly": True} for key in mounted]
    search = {"PYTHONPATH": ":".join(f"/app/{key}" for key in mounted)} if mounted else {}
    whole = {
        "name": name,
        "image": site.image,
        "imagePullPolicy": "IfNotPresent",
        "securityContext": {"allowPrivilegeEscalation": False},
        **container,
        "env": _plain(search) + container.get("env", []),
        "volumeMounts": mounts,
    }
    usual = {"terminationGracePeriodSeconds": 1, "enableServiceLinks": False}
    return {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [whole], "volumes": volumes, **usual, **spec},
    }


def _deployment(name: str, site: Site) -> Json:
    container: Json = {
        "command": command(name),
        "ports": [{"name": "http", "containerPort": PORT}],
        "envFrom": [{"configMapRef": {"name": f"{name}-config"}}],
        "env": _variables(name, site),
        "resources": {
            "requests": {"cpu": "50m", "memory": "64Mi"},
            "limits": {"cpu": "1", "memory": "256Mi"},
        },
        "startupProbe": _probe(periodSeconds=1, failureThreshold=120),
        "readinessProbe": _probe(periodSeconds=2, failureThreshold=5),
        "livenessProbe": _probe(periodSeconds=3, failureThreshold=4),
    }
    strategy: Json = {"type": "Recreate"}
    if name not in _NEVER_TWO:
        strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        # Serves on until the Service has stopped sending it requests.
        container["lifecycle"] = {"preStop": {"sleep": {"seconds": 3}}}
    template = pod(name, site, container, serviceAccountName=name, terminationGracePeriodSeconds=6)
    if name == STORE:
        claim = {"name": "data", "persistentVolumeClaim": {"claimName": VOLUME}}
        template["spec"]["volumes"].append(claim)
        mounts = template["spec"]["containers"][0]["volumeMounts"]
        mounts.append({"name": "data", "mountPath": "/data"})
    spec = {
        "replicas": 1,
        "progressDeadlineSeconds": 60,
        "strategy": strategy,
        "selector": {"matchLabels": {"app": name}},
        "template": template,
    }
    return named("Deployment", name, spec=spec)


def _variables(name: str, site: Site) -> list[Json]:
    listen = _plain({"SHOP_LISTEN": f"0.0.0.0:{PORT}"})
    passwords = [
        {"name": variable, "valueFrom": {"secretKeyRef": {"name": SECRET, "key": key}}}
        for variable, key in _PASSWORDS.get(name, {}).items()
    ]
    if name == STORE:
        return listen + passwords
    fields = {"POD": "metadata.name", "NODE": "spec.nodeName", "NAMESPACE": "metadata.namespace"}
    place: list[Json] = [
        {"name": f"{what}_NAME", "valueFrom": {"fieldRef": {"fieldPath": field}}}
        for what, field in fields.items()
    ]
    attributes = [f"k8s.{what.lower()}.name=$({what}_NAME)" for what in fields]
    telemetry = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": site.otlp_url,
        "OTEL_RESOURCE_ATTRIBUTES": ",".join(attributes),
        "OTEL_LOGS_EXPORTER": "otlp",  # so that the collector does not send them a second time
        "OTEL_BLRP_SCHEDULE_DELAY": "5000",
        "OTEL_METRIC_EXPORT_INTERVAL": "10000",
    }
    return listen + passwords + place + _plain(telemetry)


def _service(name: str, namespace: str) -> Json:
    ports = [{"name": "http", "port": PORT, "targetPort": PORT}]
    return named("Service", name, namespace, spec={"selector": {"app": name}, "ports": ports})


def _storage() -> list[Json]:
    both = {"storageClassName": STORAGE_CLASS, "accessModes": ["ReadWriteOnce"]}
    volume = {
        **both,
        "capacity": {"storage": "1Gi"},
        "persistentVolumeReclaimPolicy": "Retain",
        "hostPath": {"path": "/var/lib/shop-store", "type": "DirectoryOrCreate"},
    }
    claim = {**both, "resources": {"requests": {"storage": "1Gi"}}}
    return [
        named("StorageClass", STORAGE_CLASS, None, provisioner="kubernetes.io/no-provisioner"),
        named("PersistentVolume", VOLUME, None, spec=volume),
        named("PersistentVolumeClaim", VOLUME, spec=claim),
    ]


def _probe(**timing: int) -> Json:
    return {"httpGet": {"path": "/healthz", "port": PORT}, "timeoutSeconds": 3, **timing}


def _plain(variables: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in variables.items()]
