"""Descriptions of Services, their endpoints, Ingresses and NetworkPolicies."""

import re

from rootward.formats.cluster.describe.outline import Entry, port_of, selector_of, shown
from rootward.formats.cluster.values import Json

_SERVICE_PORT = re.compile(r"(?:(\S+)\s+)?(\d{1,5})/(\w+)")
_BACKEND = re.compile(r"(?:(\S+)\s+)?([a-z0-9-]+):([\w-]+)(?: \(.*)?")
_POLICY_PORT = re.compile(r"(?:(\d{1,5})-(\d{1,5})|([\w-]+)|<nil>)/(\w+)")
_ADDRESS = re.compile(r"[^,\s]+")
# Older versions of kubectl show this for an Ingress that has no default backend.
_MADE_UP_BACKEND = "default-http-backend:80"


def service(entry: Entry) -> Json:
    ports: list[Json] = []
    for one in entry:
        match = _SERVICE_PORT.fullmatch(one.raw_value)
        if one.key == "Port" and match:
            name = None if match[1] == "<unset>" else match[1]
            ports.append(shown(name=name, port=int(match[2]), protocol=match[3]))
        elif one.key == "TargetPort" and ports:
            ports[-1]["targetPort"] = port_of(one.value.partition("/")[0])
        elif one.key == "NodePort" and ports and match:
            ports[-1]["nodePort"] = int(match[2])
    spec = shown(
        type=entry["Type"].value,
        clusterIP=entry["IP"].value,
        externalName=entry["External Name"].value,
        selector=selector_of(entry["Selector"].value).get("matchLabels"),
        ports=ports,
        sessionAffinity=entry["Session Affinity"].value,
        externalTrafficPolicy=entry["External Traffic Policy"].value,
        internalTrafficPolicy=entry["Internal Traffic Policy"].value,
    )
    return {"spec": spec}


def endpoints(entry: Entry) -> Json:
    keys = {"Addresses": "addresses", "NotReadyAddresses": "notReadyAddresses"}
    subsets = [
        {keys[one.key]: [{"ip": ip} for ip in _ADDRESS.findall(one.value)]}
        for one in entry["Subsets"]
        if one.key in keys
    ]
    return {"subsets": subsets}


def endpoint_slice(entry: Entry) -> Json:
    found = [
        {
            "addresses": _ADDRESS.findall(one.value),
            "conditions": {"ready": one["Conditions"]["Ready"].value != "false"},
        }
        for one in entry["Endpoints"]
    ]
    return {"endpoints": found}


def ingress(entry: Entry) -> Json:
    rules: list[Json] = []
    for host in list(entry["Rules"])[2:]:  # after the heading and its dashes
        paths = [
            shown(path=match[1], backend=_backend(match))
            for line in host.below
            if (match := _BACKEND.fullmatch(line.strip()))
        ]
        if paths:
            rules.append(shown(host=None if host.line == "*" else host.line, http={"paths": paths}))
    default = entry["Default backend"].value
    match = None if default.startswith(_MADE_UP_BACKEND) else _BACKEND.fullmatch(default)
    spec = shown(
        ingressClassName=entry["Ingress Class"].value,
        defaultBackend=_backend(match) if match else None,
        rules=rules,
    )
    return {"spec": spec}


def _backend(match: re.Match[str]) -> Json:
    port = port_of(match[3])
    key = "number" if isinstance(port, int) else "name"
    return {"service": {"name": match[2], "port": {key: port}}}


def policy(entry: Entry) -> Json:
    spec = entry["Spec"]
    rules = shown(
        ingress=_rules(spec["Allowing ingress traffic"]),
        egress=_rules(spec["Allowing egress traffic"]),
        policyTypes=_ADDRESS.findall(spec["Policy Types"].value),
    )
    return {"spec": {"podSelector": selector_of(spec["PodSelector"].value), **rules}}


def _rules(direction: Entry) -> list[Json]:
    if not any(one.key.startswith("To Port") for one in direction):
        return []
    rules: list[Json] = [{}]
    for one in direction:
        if one.line.startswith("---"):
            rules.append({})
        elif one.key.startswith("To Port") and (match := _POLICY_PORT.fullmatch(one.raw_value)):
            first, last, only, protocol = match.groups("")
            port = shown(port=port_of(first or only), endPort=port_of(last), protocol=protocol)
            rules[-1].setdefault("ports", []).append(port)
        elif one.key in ("From", "To") and not one.value:
            rules[-1].setdefault(one.key.lower(), []).append(_peer(one))
    return rules


def _peer(entry: Entry) -> Json:
    block = entry["IPBlock"]
    exceptions = {"except": _ADDRESS.findall(block["Except"].value)}
    keys = {"PodSelector": "podSelector", "NamespaceSelector": "namespaceSelector"}
    selectors = {name: selector_of(entry[key].value) for key, name in keys.items() if key in entry}
    return selectors | shown(ipBlock=shown(cidr=block["CIDR"].value, **exceptions))
