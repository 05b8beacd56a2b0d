"""The kinds of cause that a model may name."""

UNKNOWN = "unknown"

_FAMILIES = {
    "resource": "cpu|memory",
    "network": "delay|loss",
    "code": "exception|wrong_result|slow",
    "dependency": "credentials|connections|read_only",
    "runtime": "out_of_memory|scaled_to_zero|port_conflict|crash",
    "probe": "liveness_port|liveness_protocol|liveness_timing|readiness_port|readiness_protocol"
    "|path",
    "image": "not_found|unauthorized|registry_unreachable",
    "missing": "service_account|secret|config_map",
    "scheduling": "cpu|memory|node_selector|node_affinity|anti_affinity|taint|cordon",
    "volume": "already_bound|access_mode|capacity|selector|storage_class|permission",
    "routing": "selector|port|protocol|address|dns|gateway|network_policy",
    "quota": "cpu|memory|pods|services|storage",
    "node": "runtime|kubelet|proxy|scheduler|contention|network_delay|packet_loss",
    "config": "drift|rollout",
    "security": "brute_force|privilege_change",
}
# Shorter than a list of them all, and it is sent with every turn.
VOCABULARY = " ".join(f"{family}.({kinds})" for family, kinds in _FAMILIES.items())


def known(kind: str) -> str:
    """The kind if it is in the vocabulary, as a bare family is too; else `unknown`."""
    kind = kind.strip().lower()
    family, dot, member = kind.partition(".")
    is_known = family in _FAMILIES and (not dot or member in _FAMILIES[family].split("|"))
    return kind if is_known else UNKNOWN
