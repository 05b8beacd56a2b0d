"""Configuration drift: objects no longer agree with each other, or with what was declared."""

from ..checks import Customers
from ..shop import Shop
from .fault import Cause, Fault, restoring, restoring_settings


def _delete_settings(shop: Shop) -> None:
    shop.kubectl("delete", "configmap/payments-config")
    shop.delete_pods("payments")


def _rename_secret(shop: Shop) -> None:
    source = {"secretKeyRef": {"name": "store-credentials"}}
    shop.patch_container("store", env=[{"name": "SHOP_CART_PASSWORD", "valueFrom": source}])


def _make_store_read_only(shop: Shop) -> None:
    shop.configure("store", SHOP_READ_ONLY="on")
    # Or a check would see only the restart.
    shop.settle()


FAULTS = (
    Fault(
        "few-percent",
        "checkout's ConfigMap loses a country, which fails 3% of requests",
        (Cause("checkout", "config.drift"),),
        lambda shop: shop.configure("checkout", SHOP_COUNTRIES="DE FR NL"),
        restoring_settings("checkout"),
        # Nine failures are expected, and none has a chance of one in ten thousand.
        Customers(requests=300, failures=1),
    ),
    Fault(
        "service-selector",
        "The catalog Service selects a label that no pod has",
        (Cause("catalog", "routing.selector"),),
        lambda shop: shop.patch("service/catalog", {"spec": {"selector": {"app": "catalogue"}}}),
        restoring("service/catalog"),
    ),
    Fault(
        "wrong-port",
        "payments' ConfigMap gives a wrong port for ledger",
        (Cause("payments", "routing.address"),),
        lambda shop: shop.configure("payments", SHOP_LEDGER_URL="http://ledger:8000"),
        restoring_settings("payments"),
    ),
    Fault(
        "wrong-host",
        "A variable of checkout names a Service that does not exist",
        (Cause("checkout", "routing.address"),),
        lambda shop: shop.kubectl(
            "set",
            "env",
            "deployment/checkout",
            "SHOP_INVENTORY_URL=http://stock.shop.svc.cluster.local:8080",
        ),
        restoring("deployment/checkout"),
    ),
    Fault(
        "dns-policy",
        "catalog's pod uses the node's resolver, which knows no Service",
        (Cause("catalog", "routing.dns"),),
        lambda shop: shop.patch_pod("catalog", dnsPolicy="Default"),
        restoring("deployment/catalog"),
        # Elsewhere, the node's resolver is a real one outside the lab.
        needs_own_cluster=True,
    ),
    Fault(
        "missing-config-map",
        "payments' ConfigMap is deleted, and then it loses its pod",
        (Cause("payments", "missing.config_map"),),
        _delete_settings,
        restoring_settings("payments"),
    ),
    Fault(
        "missing-secret",
        "store refers to a Secret that was never created",
        (Cause("store", "missing.secret"),),
        _rename_secret,
        restoring("deployment/store"),
    ),
    Fault(
        "missing-service-account",
        "ledger names a ServiceAccount that was never created",
        (Cause("ledger", "missing.service_account"),),
        lambda shop: shop.patch_pod("ledger", serviceAccountName="bookkeeping"),
        restoring("deployment/ledger"),
    ),
    Fault(
        "read-only-store",
        "store's ConfigMap makes it refuse writes",
        (Cause("store", "dependency.read_only"),),
        _make_store_read_only,
        restoring_settings("store"),
    ),
)
