"""Which checks the settings call for: of one service on Kafka, or of all that is set."""

from collections.abc import Callable, Iterator
from functools import partial

from rootward.doctor import cluster, others, own
from rootward.doctor.examining import Check, Result, skipped
from rootward.settings.model import Settings

_ON_THE_STORE = ("indexer", "probe", "console")
_WITH_A_MODEL = ("compressor", "observer")


def checks_for(settings: Settings, service: str | None, url: str | None) -> list[Check]:
    def is_for(*services: str) -> bool:
        return service is None or service in services

    checks = []
    if service is None or url:
        checks.append(Check("rootward", partial(own.api, settings, url)))
    on_kafka = service or settings.kafka.model_fields_set
    embedded = "not set, and `rootward up` needs none"
    checks.append(_if_set("kafka", on_kafka, partial(own.kafka, settings, service), embedded))
    if is_for(*_ON_THE_STORE, *(_WITH_A_MODEL if settings.llm.url else ())):
        is_needed = service or settings.search.model_fields_set
        checks.append(_if_set("search", is_needed, partial(own.search, settings.search), embedded))
    if on_kafka and is_for("console", "executor"):
        checks.append(Check("approvals", partial(own.approvals, settings)))
    optional = (one for services, one in _optional(settings) if is_for(*services))
    return [*checks, *optional]


def _if_set(name: str, is_set: object, run: Callable[[], Result], otherwise: str) -> Check:
    return Check(name, run if is_set else partial(skipped, otherwise))


def _optional(settings: Settings) -> Iterator[tuple[tuple[str, ...], Check]]:
    """Each with the services that make that connection."""
    kubernetes, probe, repair = settings.kubernetes, settings.probe, settings.repair
    watched = kubernetes.kubeconfig, kubernetes.context

    watch = partial(cluster.reader, *watched, kubernetes.namespaces, "collector", "watch")
    yield ("collector",), _if_set("kubernetes", kubernetes.watch, watch, "kubernetes.watch is off")
    if probe.kubeconfig or kubernetes.watch:
        identity = (probe.kubeconfig, "") if probe.kubeconfig else watched
        read = partial(cluster.reader, *identity, kubernetes.namespaces, "probe", "list")
        yield ("probe",), Check("kubernetes probes", read)
    may_write, write = repair.kubeconfig or repair.pod_identity, partial(cluster.writer, settings)
    yield (
        ("executor",),
        _if_set("kubernetes repairs", may_write, write, "repair.kubeconfig is not set"),
    )

    poll, unset = partial(others.prometheus, settings), "prometheus.url is not set"
    yield ("collector", "probe"), _if_set("prometheus", settings.prometheus.url, poll, unset)
    model, unset = partial(others.model, settings.llm), "llm.url is not set, and none is needed"
    yield _WITH_A_MODEL, _if_set("model", settings.llm.url, model, unset)
    for name, secret in probe.databases.items():
        query = partial(others.database, name, secret.get_secret_value())
        yield ("probe",), Check(f"database {name}", query)
    for name, url in probe.targets.items():
        yield ("probe",), Check(f"target {name}", partial(others.target, name, url))
    for name, receiver in settings.notify.all_receivers().items():
        yield ("notifier",), Check(f"receiver {name}", partial(others.receiver, receiver))
