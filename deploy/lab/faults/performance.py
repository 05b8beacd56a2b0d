"""Performance faults: every pod runs, and customers wait."""

from .. import releases
from ..manifests import OUTSIDE, named, pod
from ..shop import Shop
from .fault import Cause, Fault, restoring, restoring_settings

_NEIGHBOUR = "sales-report"
_ON_EVERY_CORE = """
import hashlib, os, threading
def digest():
    while True:
        hashlib.pbkdf2_hmac("sha256", b"rows", b"salt", 10**6)
for _ in range(2 * os.cpu_count()):
    threading.Thread(target=digest).start()
"""


def _start_neighbour(shop: Shop) -> None:
    cores = int(shop.cluster.get("nodes")["items"][0]["status"]["capacity"]["cpu"])
    container = {
        "command": ["python3", "-c", _ON_EVERY_CORE],
        # The kernel shares a busy node out in proportion to requests.
        "resources": {"requests": {"cpu": f"{cores * 600}m"}},
    }
    template = pod(_NEIGHBOUR, shop.site, container, restartPolicy="Never")
    shop.cluster.apply(named("Job", _NEIGHBOUR, OUTSIDE, spec={"template": template}))


FAULTS = (
    Fault(
        "pool-exhaustion",
        "payments' ConfigMap shrinks its pool to one connection; the failures cascade",
        (Cause("payments", "dependency.connections"),),
        lambda shop: shop.configure("payments", SHOP_POOL_SIZE="1"),
        restoring_settings("payments"),
    ),
    Fault(
        "cpu-limit",
        "checkout's CPU limit is cut to 15m",
        (Cause("checkout", "resource.cpu"),),
        lambda shop: shop.patch_container(
            "checkout", resources={"requests": {"cpu": "15m"}, "limits": {"cpu": "15m"}}
        ),
        restoring("deployment/checkout"),
    ),
    Fault(
        "slow-release",
        "A new image of catalog takes half a second longer",
        (Cause("catalog", "config.rollout"),),
        lambda shop: shop.patch_container("catalog", image=releases.SLOW),
        restoring("deployment/catalog"),
        needs_own_cluster=True,
    ),
    Fault(
        "noisy-neighbour",
        "Another team's Job, with no CPU limit, takes every core of the node",
        (Cause(None, "node.contention", "node"),),
        _start_neighbour,
        lambda shop: shop.cluster.kubectl(
            "delete", f"job/{_NEIGHBOUR}", "-n", OUTSIDE, "--ignore-not-found"
        ),
        repairable=False,
    ),
)
