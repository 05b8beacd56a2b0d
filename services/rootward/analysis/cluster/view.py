"""A picture of a cluster with the indexes that rules ask their questions of."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from rootward.analysis.cluster.addresses import Address, addresses_in
from rootward.analysis.cluster.naming import declared_service
from rootward.analysis.cluster.picture import Picture
from rootward.events.incidents import Entity, EntityKind
from rootward.events.objects import (
    ConfigMap,
    Container,
    KubeEvent,
    KubeService,
    Labels,
    LogTail,
    Object,
    Pod,
    PodSpec,
    Ref,
    Workload,
)
from rootward.settings.cluster import KubernetesSettings

Kind = TypeVar("Kind", bound=Object)
_MAX_OWNERS = 5


@dataclass(eq=False)
class App:
    """A workload with its pods; or pods that share an owner of which nothing else is known.

    `spec` and `labels` are the template's, else the first pod's. Pods that are being deleted or
    have completed are left out.
    """

    ref: Ref
    spec: PodSpec
    labels: Labels
    workload: Workload | None = None
    pods: list[Pod] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return declared_service(self.spec) or self.ref.name

    @property
    def entity(self) -> Entity:
        return Entity(EntityKind.SERVICE, self.name, self.ref.namespace)

    @property
    def ready_pods(self) -> list[Pod]:
        return [pod for pod in self.pods if is_ready(pod)]


def is_ready(pod: Pod) -> bool:
    return any(one.type == "Ready" and one.status == "True" for one in pod.conditions)


class Cluster:
    def __init__(self, picture: Picture, settings: KubernetesSettings) -> None:
        self.picture, self.settings, self.now_ns = picture, settings, picture.now_ns
        # Manifests alone can still contradict each other.
        self.has_observed = any(not isinstance(one, LogTail) for one in picture.objects)
        objects = picture.objects if self.has_observed else [*picture.objects, *picture.declared]
        self._by_ref: dict[Ref, Object] = {one.ref: one for one in objects}
        self._by_type: defaultdict[tuple[type, str | None], list[Object]] = defaultdict(list)
        for _, one in sorted(self._by_ref.items()):
            self._by_type[type(one), None].append(one)
            self._by_type[type(one), one.ref.namespace].append(one)

    def all(self, kind: type[Kind], namespace: str | None = None) -> list[Kind]:
        return [one for one in self._by_type.get((kind, namespace), ()) if isinstance(one, kind)]

    def get(self, kind: type[Kind], ref: Ref) -> Kind | None:
        found = self._by_ref.get(ref)
        return found if isinstance(found, kind) else None

    @cached_property
    def _declared(self) -> dict[Ref, Object]:
        return {one.ref: one for one in self.picture.declared}

    def declared(self, kind: type[Kind], ref: Ref) -> Kind | None:
        """As its manifest has it."""
        found = self._declared.get(ref)
        return found if isinstance(found, kind) else None

    def is_absent(self, ref: Ref) -> bool:
        """Known not to exist, which is more than not having been seen."""
        return ref not in self._by_ref and self.picture.has_all(ref.kind, ref.namespace)

    def top_owner(self, one: Object) -> Ref:
        for _ in range(_MAX_OWNERS):
            if one.owner is None or one.owner.kind == "Node":
                break
            if one.owner not in self._by_ref:
                return _guessed_owner(one, one.owner)
            one = self._by_ref[one.owner]
        return one.ref

    @cached_property
    def _apps(self) -> dict[Ref, App]:
        apps: dict[Ref, App] = {}
        # An operator's custom resource may own a workload, which is still the thing to blame.
        for one in self.all(Workload):
            if one.ref.kind != "ReplicaSet" or one.owner is None:
                apps[one.ref] = App(one.ref, one.template, one.pod_labels, one)
        for pod in self.all(Pod):
            if not pod.deleting and pod.phase != "Succeeded":
                ref = self._app_ref(pod, apps)
                apps.setdefault(ref, App(ref, pod.spec, pod.labels)).pods.append(pod)
        return apps

    def _app_ref(self, one: Object, apps: dict[Ref, App]) -> Ref:
        parent = self._by_ref.get(one.owner) if one.owner else None
        near = (one.ref, one.owner, parent.owner if parent else None)
        return next((ref for ref in near if ref and ref in apps), None) or self.top_owner(one)

    @property
    def apps(self) -> list[App]:
        return list(self._apps.values())

    def app_of(self, one: Object) -> App | None:
        """Of a pod, a ReplicaSet or a workload."""
        return self._apps.get(self._app_ref(one, self._apps))

    @cached_property
    def _events(self) -> dict[Ref, list[KubeEvent]]:
        events = defaultdict(list)
        for event in sorted(self.all(KubeEvent), key=lambda one: one.last_ns)[::-1]:
            events[event.about].append(event)
        return events

    def events_about(self, one: Object) -> list[KubeEvent]:
        """Newest first, without those about an earlier object of the same name."""
        events = self._events.get(one.ref, ())
        return [e for e in events if not (e.about_uid and one.uid) or e.about_uid == one.uid]

    @cached_property
    def _tails(self) -> dict[str, list[LogTail]]:
        tails = defaultdict(list)
        for tail in self.all(LogTail):
            tails[tail.pod or tail.service].append(tail)
        return tails

    def tails_of(self, app: App) -> list[LogTail]:
        names = dict.fromkeys((*(pod.ref.name for pod in app.pods), app.name, app.ref.name))
        tails = (tail for name in names for tail in self._tails.get(name, ()))
        return [tail for tail in tails if tail.ref.namespace in ("", app.ref.namespace)]

    @cached_property
    def _by_label(self) -> dict[tuple[str, str, str], list[App]]:
        apps = defaultdict(list)
        for app in self.apps:
            label_sets = (app.labels, *(pod.labels for pod in app.pods))
            for key, value in {pair for labels in label_sets for pair in labels.items()}:
                apps[app.ref.namespace, key, value].append(app)
        return apps

    def apps_behind(self, service: KubeService) -> list[App]:
        """Those whose template, or one of whose pods, its selector matches."""
        wanted = service.selector.items()
        candidates = (self._by_label.get((service.ref.namespace, *pair), []) for pair in wanted)
        return [
            app
            for app in min(candidates, key=len, default=[])
            if any(wanted <= one.items() for one in (app.labels, *(p.labels for p in app.pods)))
        ]

    def environment(self, container: Container, namespace: str) -> dict[str, str]:
        """With what it takes from ConfigMaps as they are now."""
        env: dict[str, str] = {}
        for one in container.borrowed:
            if source := self.get(ConfigMap, Ref(one.kind, namespace, one.name)):
                if not one.key:
                    env |= source.data
                elif one.key in source.data:
                    env[one.variable] = source.data[one.key]
        return env | container.env

    def addresses(self, app: App) -> list[tuple[Container, Address]]:
        return [
            (container, address)
            for container in app.spec.containers
            for address in addresses_in(self.environment(container, app.ref.namespace))
        ]

    def service_at(self, host: str, namespace: str) -> KubeService | None:
        """As a pod in `namespace` would resolve it."""
        labels = host.lower().partition(".svc")[0].split(".")
        # A name; a name in a namespace; or one pod of a headless Service.
        readings = [(namespace, labels[0])] if len(labels) == 1 else [(labels[-1], labels[-2])]
        if len(labels) == 2:
            readings.append((namespace, labels[1]))
        found = (self.get(KubeService, Ref("Service", *reading)) for reading in readings)
        return next(filter(None, found), None) or self._by_ip.get(host)

    @cached_property
    def _by_ip(self) -> dict[str, KubeService]:
        return {one.cluster_ip: one for one in self.all(KubeService) if one.cluster_ip}

    @cached_property
    def calls(self) -> dict[App, list[App]]:
        """Whom each is configured to call, which is a call graph where there are no traces."""
        calls = {}
        for app in self.apps:
            services = (self.service_at(a.host, app.ref.namespace) for _, a in self.addresses(app))
            callees = (one for s in services if s for one in self.apps_behind(s) if one is not app)
            calls[app] = list(dict.fromkeys(callees))
        return calls

    def depends_on(self, app: App) -> set[App]:
        """All that it calls, directly or not."""
        reached, waiting = set[App](), [app]
        while waiting:
            new = set(self.calls[waiting.pop()]) - reached
            reached |= new
            waiting += new
        return reached - {app}


def _guessed_owner(one: Object, owner: Ref) -> Ref:
    """A Deployment names its ReplicaSets by a hash that their pods carry as a label."""
    suffix = f"-{one.labels.get('pod-template-hash', '')}"
    if owner.kind == "ReplicaSet" and len(suffix) > 1 and owner.name.endswith(suffix):
        return Ref("Deployment", owner.namespace, owner.name.removesuffix(suffix))
    return owner
