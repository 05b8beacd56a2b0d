"""Service failures: a pod cannot start, stay up or be reached."""

import json

from .. import releases
from ..checks import Customers, stalled
from ..manifests import NAMESPACE, PORT, VOLUME
from ..shop import Shop
from .fault import Cause, Fault, restoring

_QUOTA = f"resourcequota/{NAMESPACE}"
_CLAIM = f"persistentvolumeclaim/{VOLUME}"


def _pin_to_missing_node(shop: Shop) -> None:
    checkout = shop.declaration("deployment/checkout")
    checkout["spec"]["template"]["spec"]["nodeSelector"] = {"kubernetes.io/hostname": "node7"}
    shop.create_again(checkout)


def _misname_module(shop: Shop) -> None:
    catalog = shop.declaration("deployment/catalog")
    container = catalog["spec"]["template"]["spec"]["containers"][0]
    container["command"] = ["python3", "-m", "rootward.demo.shop.server", "catalog"]
    shop.create_again(catalog)


def _install_store_again(shop: Shop) -> None:
    shop.kubectl("delete", "deployment/store", _CLAIM)
    shop.restore(_CLAIM, "deployment/store")


def _free_volume(shop: Shop) -> None:
    if shop.cluster.get(f"persistentvolume/{VOLUME}")["status"]["phase"] == "Released":
        # Naming the claim without its uid reserves the volume for it, and binds at once.
        reserved = {"spec": {"claimRef": {"uid": None, "resourceVersion": None}}}
        shop.kubectl("patch", f"pv/{VOLUME}", "--type=merge", "--patch", json.dumps(reserved))
    shop.restore("deployment/store")


def _cut_quota(shop: Shop) -> None:
    shop.patch(_QUOTA, {"spec": {"hard": {"requests.memory": "400Mi"}}})
    shop.kubectl("wait", _QUOTA, r"--for=jsonpath={.status.hard.requests\.memory}=400Mi")
    shop.delete_pods("payments")


def _restore_quota(shop: Shop) -> None:
    shop.restore(_QUOTA)
    if "payments" in shop.unsettled():
        # A refused ReplicaSet waits ever longer between tries. A new one tries at once.
        shop.kubectl("delete", "replicasets", "--selector=app=payments")


def _break_two(shop: Shop) -> None:
    shop.configure("frontend", SHOP_CART_URL="http://cart:80")
    shop.kubectl("scale", "deployment/ledger", "--replicas=0")


FAULTS = (
    Fault(
        "wrong-target-port",
        "The payments Service sends to port 9090",
        (Cause("payments", "routing.port"),),
        lambda shop: shop.patch(
            "service/payments", {"spec": {"ports": [{"port": PORT, "targetPort": 9090}]}}
        ),
        restoring("service/payments"),
    ),
    Fault(
        "zero-replicas",
        "cart is scaled to zero",
        (Cause("cart", "runtime.scaled_to_zero"),),
        lambda shop: shop.kubectl("scale", "deployment/cart", "--replicas=0"),
        restoring("deployment/cart"),
    ),
    Fault(
        "missing-node",
        "checkout is re-created with a selector for a node that does not exist",
        (Cause("checkout", "scheduling.node_selector"),),
        _pin_to_missing_node,
        restoring("deployment/checkout"),
    ),
    Fault(
        "wrong-command",
        "catalog is re-created with a command that names no module",
        (Cause("catalog", "runtime.crash"),),
        _misname_module,
        restoring("deployment/catalog"),
    ),
    Fault(
        "bad-image",
        "inventory gets a tag that was never pushed",
        (Cause("inventory", "image.not_found"),),
        lambda shop: shop.patch_container("inventory", image=releases.NEVER_PUSHED),
        restoring("deployment/inventory"),
        needs_own_cluster=True,
    ),
    Fault(
        "stalled-rollout",
        "frontend's new image is on a dead registry; the old pod serves on",
        (Cause("frontend", "image.registry_unreachable"),),
        lambda shop: shop.patch_container("frontend", image=releases.ON_A_DEAD_REGISTRY),
        restoring("deployment/frontend"),
        stalled("frontend"),
    ),
    Fault(
        "out-of-memory",
        "ledger's memory limit is cut to 20Mi",
        (Cause("ledger", "runtime.out_of_memory"),),
        lambda shop: shop.patch_container(
            "ledger", resources={"requests": {"memory": "20Mi"}, "limits": {"memory": "20Mi"}}
        ),
        restoring("deployment/ledger"),
    ),
    Fault(
        "liveness-port",
        "cart's liveness probe asks port 8081, so it is killed again and again",
        (Cause("cart", "probe.liveness_port"),),
        lambda shop: shop.patch_container("cart", livenessProbe={"httpGet": {"port": 8081}}),
        restoring("deployment/cart"),
        # Longer than it lives between two kills.
        Customers(requests=200),
    ),
    Fault(
        "readiness-path",
        "inventory's readiness probe asks for /ready, which it does not serve",
        (Cause("inventory", "probe.path"),),
        lambda shop: shop.patch_container(
            "inventory", readinessProbe={"httpGet": {"path": "/ready"}}
        ),
        restoring("deployment/inventory"),
    ),
    Fault(
        "unschedulable",
        "ledger requests 500 cores instead of 500m",
        (Cause("ledger", "scheduling.cpu"),),
        lambda shop: shop.patch_container(
            "ledger", resources={"requests": {"cpu": "500"}, "limits": {"cpu": "500"}}
        ),
        restoring("deployment/ledger"),
    ),
    Fault(
        "throwing-release",
        "A new image of checkout raises on half of the orders",
        (Cause("checkout", "config.rollout"),),
        lambda shop: shop.patch_container("checkout", image=releases.THROWING),
        restoring("deployment/checkout"),
        needs_own_cluster=True,
    ),
    Fault(
        "stale-volume",
        "store is installed again, and its volume still belongs to the old claim",
        (Cause("store", "volume.already_bound"),),
        _install_store_again,
        _free_volume,
        repairable=False,
    ),
    Fault(
        "quota",
        "The namespace's memory quota is cut, and then payments loses its pod",
        (Cause(NAMESPACE, "quota.memory", "namespace"),),
        _cut_quota,
        _restore_quota,
        repairable=False,
    ),
    Fault(
        "two-at-once",
        "frontend gets a wrong port for cart while ledger is scaled to zero",
        (Cause("frontend", "routing.address"), Cause("ledger", "runtime.scaled_to_zero")),
        _break_two,
        restoring("configmap/frontend-config", "deployment/frontend", "deployment/ledger"),
        Customers(paths=("/cart", "/checkout")),
    ),
)
