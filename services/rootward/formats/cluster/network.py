"""What is particular to Services, their endpoints, Ingresses and NetworkPolicies."""

from typing import Any

from rootward.events.objects import Backend, Passage, Peer, ServicePort
from rootward.formats.cluster import values as v


def service(document: v.Json) -> v.Json:
    return {
        "type": v.text(document, "spec.type", "ClusterIP"),
        "cluster_ip": v.text(document, "spec.clusterIP"),
        "selector": v.mapping(document, "spec.selector"),
        "ports": [
            ServicePort(
                v.number(one, "port"),
                v.text(one, "targetPort") or v.text(one, "port"),
                v.text(one, "name"),
                v.text(one, "protocol", "TCP"),
            )
            for one in v.items(document, "spec.ports")
        ],
    }


def endpoints(document: v.Json) -> v.Json:
    ready, unready = list[str](), list[str]()
    for subset in v.items(document, "subsets"):
        ready += (v.text(one, "ip") for one in v.items(subset, "addresses"))
        unready += (v.text(one, "ip") for one in v.items(subset, "notReadyAddresses"))
    for one in v.items(document, "endpoints"):
        is_ready = v.at(one, "conditions.ready") is not False  # unknown counts as ready
        (ready if is_ready else unready).extend(v.texts(one, "addresses"))
    name = v.mapping(document, "metadata.labels").get("kubernetes.io/service-name")
    is_slice = document["kind"] == "EndpointSlice"
    service = name if name and is_slice else v.text(document, "metadata.name")
    return {"service": service, "ready": ready, "unready": unready}


def ingress(document: v.Json) -> v.Json:
    routes = [(v.at(document, "spec.defaultBackend"), "", "")] + [
        (v.at(one, "backend"), v.text(rule, "host"), v.text(one, "path"))
        for rule in v.items(document, "spec.rules")
        for one in v.items(rule, "http.paths")
    ]
    return {
        "backends": [
            Backend(name, v.text(to, "service.port.number") or v.text(to, "service.port.name"), *at)
            for to, *at in routes
            if (name := v.text(to, "service.name"))
        ]
    }


def policy(document: v.Json) -> v.Json:
    implied = ["Ingress", "Egress"] if v.items(document, "spec.egress") else ["Ingress"]
    restricted = v.texts(document, "spec.policyTypes") or implied

    def passages(direction: str, peers: str) -> list[Passage] | None:
        if direction.capitalize() not in restricted:
            return None
        return [
            Passage(
                list(map(_peer, v.items(rule, peers))), list(map(_port, v.items(rule, "ports")))
            )
            for rule in v.items(document, f"spec.{direction}")
        ]

    return {
        "pods": v.selector(document, "spec.podSelector"),
        "ingress": passages("ingress", "from"),
        "egress": passages("egress", "to"),
    }


def _peer(peer: Any) -> Peer:
    crosses = v.at(peer, "namespaceSelector") is not None
    namespaces = v.selector(peer, "namespaceSelector") if crosses else None
    return Peer(v.selector(peer, "podSelector"), namespaces, v.text(peer, "ipBlock.cidr"))


def _port(port: Any) -> str:
    numbers = "-".join(filter(None, (v.text(port, "port"), v.text(port, "endPort"))))
    return f"{v.text(port, 'protocol', 'TCP')}/{numbers or '1-65535'}"
