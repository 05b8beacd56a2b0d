"""The shop's images in our own cluster. What is wrong with a release is inside it, unseen."""

from .cluster import Cluster

# On the node's loopback. It answers that it has nothing; these images are already on the node.
_REPOSITORY = "localhost:5050/shop"

CURRENT = f"{_REPOSITORY}:1.4.0"
HARMLESS = f"{_REPOSITORY}:1.4.1"
SLOW = f"{_REPOSITORY}:1.5.0"
THROWING = f"{_REPOSITORY}:1.6.0"
NEVER_PUSHED = f"{_REPOSITORY}:1.4.10"
ON_A_DEAD_REGISTRY = "localhost:5051/shop:1.4.1"

_BUILT_IN = {
    CURRENT: {},
    HARMLESS: {},
    SLOW: {"SHOP_DELAY_MS": "500"},
    THROWING: {"SHOP_ERROR_SHARE": "0.5"},
}


def build(cluster: Cluster) -> None:
    for image, variables in _BUILT_IN.items():
        cluster.add_image(image, SHOP_VERSION=image.rpartition(":")[2], **variables)
