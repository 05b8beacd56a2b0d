"""Security faults: credentials that stop working, new privileges, and guessed passwords."""

from ..checks import can_administer_kernel, can_list_secrets, passwords_are_guessed
from ..identities import binding
from ..manifests import NAMESPACE, OUTSIDE, PORT, named, pod
from ..shop import Shop
from .fault import Cause, Edit, Fault, restoring

BINDING = "frontend-access"

_SQL = f"""
import os, sys
from rootward.demo.shop.web import fetch
query = {{"user": "admin", "password": os.environ["SHOP_ADMIN_PASSWORD"], "sql": sys.argv[1]}}
sys.exit(fetch("POST", "http://127.0.0.1:{PORT}/query", query, timeout_s=10)[1].get("error"))
"""
_VISITOR = "visitor"
_LOGINS = f"""
import itertools, time
from rootward.demo.shop.web import fetch
for number in itertools.count():
    time.sleep(0.4)
    try:
        body = {{"password": f"summer{{number}}"}}
        fetch("POST", "http://frontend.{NAMESPACE}:{PORT}/login", body, timeout_s=2)
    except OSError:
        pass
"""


def _use_old_password(shop: Shop) -> None:
    source = {"secretKeyRef": {"key": "store-cart-2024"}}
    shop.patch_container("cart", env=[{"name": "SHOP_STORE_PASSWORD", "valueFrom": source}])


def _as_store_admin(sql: str) -> Edit:
    return lambda shop: shop.kubectl("exec", "deployment/store", "--", "python3", "-c", _SQL, sql)


def _start_guessing(shop: Shop) -> None:
    container = {"command": ["python3", "-c", _LOGINS]}
    template = pod(_VISITOR, shop.site, container, restartPolicy="Never")
    shop.cluster.apply(named("Job", _VISITOR, OUTSIDE, spec={"template": template}))


FAULTS = (
    Fault(
        "wrong-password",
        "cart takes an old password for store from the Secret",
        (Cause("cart", "dependency.credentials"),),
        _use_old_password,
        restoring("deployment/cart"),
    ),
    Fault(
        "revoked-user",
        "cart's role is barred inside store; nothing changes in Kubernetes",
        (Cause("cart", "dependency.credentials"),),
        _as_store_admin("ALTER ROLE cart NOLOGIN"),
        _as_store_admin("ALTER ROLE cart LOGIN"),
        repairable=False,
    ),
    Fault(
        "privileged",
        "payments' container is made privileged",
        (Cause("payments", "security.privilege_change"),),
        lambda shop: shop.patch_container(
            "payments", securityContext={"privileged": True, "allowPrivilegeEscalation": True}
        ),
        restoring("deployment/payments"),
        can_administer_kernel("payments"),
    ),
    Fault(
        "cluster-admin",
        "frontend's ServiceAccount is bound to cluster-admin",
        (Cause("frontend", "security.privilege_change"),),
        lambda shop: shop.cluster.apply(binding(BINDING, "cluster-admin", "frontend", NAMESPACE)),
        lambda shop: shop.kubectl("delete", f"clusterrolebinding/{BINDING}", "--ignore-not-found"),
        can_list_secrets("frontend"),
        repairable=False,
    ),
    # Last, because its incident stays open for minutes after the last guess.
    Fault(
        "brute-force",
        "One address guesses the staff password at frontend",
        (Cause("frontend", "security.brute_force"),),
        _start_guessing,
        lambda shop: shop.cluster.kubectl(
            "delete", f"job/{_VISITOR}", "-n", OUTSIDE, "--ignore-not-found"
        ),
        passwords_are_guessed,
        repairable=False,
    ),
)
