"""A pod's spec and its containers' statuses, from Kubernetes' JSON."""

from collections.abc import Iterator
from typing import Any

from rootward.events.objects import (
    Borrowed,
    Container,
    ContainerPort,
    ContainerState,
    ContainerStatus,
    HealthProbe,
    Mount,
    Neighbours,
    PodSpec,
    PodVolume,
    Taint,
)
from rootward.formats.cluster import values as v

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_HANDLERS = {"httpGet": "http", "tcpSocket": "tcp", "grpc": "grpc", "exec": "exec"}
_SOURCE_KEYS = ("secretName", "claimName", "name", "path")


def pod_spec(spec: Any) -> PodSpec:
    terms = v.items(spec, f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms")
    return PodSpec(
        containers=[
            _container(one, spec, key == "initContainers")
            for key in ("containers", "initContainers")
            for one in v.items(spec, key)
        ],
        volumes=[_volume(one) for one in v.items(spec, "volumes") if isinstance(one, dict)],
        service_account=v.text(spec, "serviceAccountName") or v.text(spec, "serviceAccount"),
        pull_secrets=[v.text(one, "name") for one in v.items(spec, "imagePullSecrets")],
        node=v.text(spec, "nodeName"),
        node_selector=v.mapping(spec, "nodeSelector"),
        node_affinity=[v.requirements(term, "matchExpressions") for term in terms],
        affinity=_neighbours(spec, "podAffinity"),
        anti_affinity=_neighbours(spec, "podAntiAffinity"),
        tolerations=[_toleration(one) for one in v.items(spec, "tolerations")],
        dns_policy=v.text(spec, "dnsPolicy"),
        name_servers=v.texts(spec, "dnsConfig.nameservers"),
        host_network=v.flag(spec, "hostNetwork"),
        host_pid=v.flag(spec, "hostPID"),
        fs_group=v.optional_number(spec, "securityContext.fsGroup"),
    )


def container_statuses(pod: v.Json) -> list[ContainerStatus]:
    return [
        ContainerStatus(
            v.text(one, "name"),
            v.flag(one, "ready"),
            v.number(one, "restartCount"),
            _state(v.at(one, "state")),
            _state(v.at(one, "lastState")),
        )
        for key in ("containerStatuses", "initContainerStatuses")
        for one in v.items(pod, f"status.{key}")
    ]


def _state(state: Any) -> ContainerState:
    for phase in ("waiting", "running", "terminated"):
        if (inner := v.at(state, phase)) is not None:
            return ContainerState(
                phase,
                v.text(inner, "reason"),
                v.text(inner, "message"),
                v.number(inner, "exitCode"),
                v.moment(inner, "startedAt"),
                v.moment(inner, "finishedAt"),
            )
    return ContainerState()


def _container(container: Any, spec: Any, is_init: bool) -> Container:
    user = v.optional_number(container, "securityContext.runAsUser")
    return Container(
        name=v.text(container, "name"),
        image=v.text(container, "image"),
        is_init=is_init,
        command=v.texts(container, "command") + v.texts(container, "args"),
        env={
            v.text(one, "name"): v.text(one, "value")
            for one in v.items(container, "env")
            if v.at(one, "valueFrom") is None
        },
        borrowed=list(_borrowed(container)),
        ports=[
            ContainerPort(
                v.number(one, "containerPort"),
                v.text(one, "name"),
                v.text(one, "protocol", "TCP"),
                v.number(one, "hostPort"),
            )
            for one in v.items(container, "ports")
        ],
        requests=v.amounts(container, "resources.requests"),
        limits=v.amounts(container, "resources.limits"),
        liveness=_probe(v.at(container, "livenessProbe")),
        readiness=_probe(v.at(container, "readinessProbe")),
        startup=_probe(v.at(container, "startupProbe")),
        mounts=[
            Mount(v.text(one, "name"), v.text(one, "mountPath"), v.flag(one, "readOnly"))
            for one in v.items(container, "volumeMounts")
        ],
        privileged=v.flag(container, "securityContext.privileged"),
        capabilities=v.texts(container, "securityContext.capabilities.add"),
        run_as_user=v.optional_number(spec, "securityContext.runAsUser") if user is None else user,
    )


def _borrowed(container: Any) -> Iterator[Borrowed]:
    for kind, key in (("Secret", "secret"), ("ConfigMap", "configMap")):
        for one in v.items(container, "envFrom"):
            if source := v.at(one, f"{key}Ref"):
                yield Borrowed(kind, v.text(source, "name"), optional=v.flag(source, "optional"))
        for one in v.items(container, "env"):
            if source := v.at(one, f"valueFrom.{key}KeyRef"):
                name, optional = v.text(source, "name"), v.flag(source, "optional")
                yield Borrowed(kind, name, v.text(source, "key"), v.text(one, "name"), optional)


def _probe(probe: Any) -> HealthProbe | None:
    for key, protocol in _HANDLERS.items():
        if (handler := v.at(probe, key)) is not None:
            return HealthProbe(
                "https" if v.text(handler, "scheme").upper() == "HTTPS" else protocol,
                v.text(handler, "port"),
                v.text(handler, "path") or " ".join(v.texts(handler, "command")),
                v.number(probe, "initialDelaySeconds"),
                v.number(probe, "periodSeconds", 10),
                v.number(probe, "timeoutSeconds", 1),
                v.number(probe, "failureThreshold", 3),
            )
    return None


def _volume(volume: v.Json) -> PodVolume:
    kind = next((str(key) for key in volume if key != "name"), "")
    inner = volume.get(kind)
    source = next(filter(None, (v.text(inner, key) for key in _SOURCE_KEYS)), "")
    return PodVolume(v.text(volume, "name"), kind, source, v.flag(inner, "optional"))


def _toleration(one: Any) -> Taint:
    value = None if v.text(one, "operator") == "Exists" else v.text(one, "value")
    return Taint(v.text(one, "key"), value, v.text(one, "effect"))


def _neighbours(spec: Any, key: str) -> list[Neighbours]:
    return [
        Neighbours(v.selector(term, "labelSelector"), v.text(term, "topologyKey"))
        for term in v.items(spec, f"affinity.{key}.{_REQUIRED}")
    ]
