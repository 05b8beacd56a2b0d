"""One typed model of a cluster's objects, whether they were watched or read from files.

CPU is in cores, memory and storage in bytes, and times in nanoseconds since 1970 (0 if unknown).
A port that Kubernetes lets one give by number or by name is text.
"""

from dataclasses import dataclass, field

# None stands for an object with nothing in it, as in `emptyDir: {}`.
Scalar = None | bool | int | float | str
Labels = dict[str, str]
MAX_VALUE = 16_384  # a longer one is cut short


@dataclass(frozen=True, order=True)
class Ref:
    """Names an object. `kind` is spelled as Kubernetes does."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}{'/' if self.namespace else ''}{self.name}"


@dataclass(frozen=True)
class Requirement:
    """A condition on a label: In, NotIn, Exists, DoesNotExist, Gt or Lt."""

    key: str
    operator: str
    values: list[str] = field(default_factory=list)


# All must hold, so an empty one selects everything.
Selector = list[Requirement]


@dataclass(frozen=True)
class Condition:
    """An entry of status.conditions."""

    type: str
    status: str
    reason: str = ""
    message: str = ""
    since_ns: int = 0


@dataclass(frozen=True)
class HealthProbe:
    """`protocol` is http, https, tcp, grpc or exec."""

    protocol: str
    port: str = ""
    path: str = ""
    initial_delay_s: int = 0
    period_s: int = 10
    timeout_s: int = 1
    failure_threshold: int = 3

    @property
    def budget_s(self) -> int:
        """How long a container has before this probe gives up on it."""
        return self.initial_delay_s + self.period_s * self.failure_threshold


@dataclass(frozen=True)
class ContainerPort:
    """A port that a container declares."""

    number: int
    name: str = ""
    protocol: str = "TCP"
    host_port: int = 0


@dataclass(frozen=True)
class Borrowed:
    """A use of a Secret or ConfigMap: one key of it as a variable, or all of it."""

    kind: str
    name: str
    key: str = ""
    variable: str = ""
    optional: bool = False


@dataclass(frozen=True)
class Mount:
    """Where a container sees a volume."""

    volume: str
    path: str
    read_only: bool = False


@dataclass(frozen=True)
class Container:
    """`command` includes the arguments. `env` holds literal values, and `borrowed` the others."""

    name: str
    image: str = ""
    is_init: bool = False
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    borrowed: list[Borrowed] = field(default_factory=list)
    ports: list[ContainerPort] = field(default_factory=list)
    requests: dict[str, float] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    liveness: HealthProbe | None = None
    readiness: HealthProbe | None = None
    startup: HealthProbe | None = None
    mounts: list[Mount] = field(default_factory=list)
    privileged: bool = False
    capabilities: list[str] = field(default_factory=list)
    run_as_user: int | None = None


@dataclass(frozen=True)
class PodVolume:
    """`kind` is the API's key, such as secret; `source` names the object or the host's path."""

    name: str
    kind: str
    source: str = ""
    optional: bool = False


@dataclass(frozen=True)
class Taint:
    """On a node; or a toleration, in which an empty key or effect and a null value match any."""

    key: str
    value: str | None = None
    effect: str = ""


@dataclass(frozen=True)
class Neighbours:
    """A required term of pod affinity or anti-affinity."""

    selector: Selector
    topology_key: str


@dataclass(frozen=True)
class PodSpec:
    """Only required affinities are kept. Any one selector of `node_affinity` suffices."""

    containers: list[Container] = field(default_factory=list)
    volumes: list[PodVolume] = field(default_factory=list)
    service_account: str = ""
    pull_secrets: list[str] = field(default_factory=list)
    node: str = ""
    node_selector: Labels = field(default_factory=dict)
    node_affinity: list[Selector] = field(default_factory=list)
    affinity: list[Neighbours] = field(default_factory=list)
    anti_affinity: list[Neighbours] = field(default_factory=list)
    tolerations: list[Taint] = field(default_factory=list)
    dns_policy: str = ""
    name_servers: list[str] = field(default_factory=list)
    host_network: bool = False
    host_pid: bool = False
    fs_group: int | None = None


@dataclass(frozen=True)
class ContainerState:
    """`phase` is waiting, running or terminated, and empty if there is no such state."""

    phase: str = ""
    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_ns: int = 0
    finished_ns: int = 0


@dataclass(frozen=True)
class ContainerStatus:
    """How a container is, and how its last run ended."""

    name: str
    ready: bool = False
    restarts: int = 0
    state: ContainerState = ContainerState()
    last: ContainerState = ContainerState()


@dataclass(frozen=True, kw_only=True)
class Object:
    """What every object has. Alone, it is one of a kind that matters only by existing.

    `fields` is what a person may set, flattened by `analysis.cluster.fields`. `partial` says that
    it came from `kubectl describe`, which leaves some out.
    """

    ref: Ref
    uid: str = ""
    created_ns: int = 0
    deleting: bool = False
    labels: Labels = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    owner: Ref | None = None
    fields: dict[str, Scalar] = field(default_factory=dict)
    partial: bool = False


@dataclass(frozen=True, kw_only=True)
class Workload(Object):
    """A Deployment, StatefulSet, DaemonSet, ReplicaSet or Job."""

    desired: int = 1
    available: int = 0
    updated: int = 0
    rolling: bool = False  # not all its pods are of the present template yet
    selector: Selector = field(default_factory=list)
    pod_labels: Labels = field(default_factory=dict)
    template: PodSpec = PodSpec()
    conditions: list[Condition] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Pod(Object):
    """`statuses` includes those of init containers."""

    spec: PodSpec = PodSpec()
    phase: str = ""
    reason: str = ""
    message: str = ""
    ip: str = ""
    conditions: list[Condition] = field(default_factory=list)
    statuses: list[ContainerStatus] = field(default_factory=list)


@dataclass(frozen=True)
class ServicePort:
    """`target` is the container's port."""

    port: int
    target: str
    name: str = ""
    protocol: str = "TCP"


@dataclass(frozen=True, kw_only=True)
class KubeService(Object):
    """A Service. One with no selector has its endpoints set by someone else."""

    type: str = "ClusterIP"
    cluster_ip: str = ""
    selector: Labels = field(default_factory=dict)
    ports: list[ServicePort] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Endpoints(Object):
    """An EndpointSlice or Endpoints: the addresses behind a Service."""

    service: str = ""
    ready: list[str] = field(default_factory=list)
    unready: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Node(Object):
    """`requested` is the sum over all its pods, which only `kubectl describe` gives."""

    unschedulable: bool = False
    taints: list[Taint] = field(default_factory=list)
    allocatable: dict[str, float] = field(default_factory=dict)
    requested: dict[str, float] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class KubeEvent(Object):
    """An Event. It is history: confirm it against the present before believing it."""

    about: Ref
    about_uid: str = ""
    warning: bool = False
    reason: str = ""
    message: str = ""
    count: int = 1
    first_ns: int = 0
    last_ns: int = 0


@dataclass(frozen=True, kw_only=True)
class ConfigMap(Object):
    """A long value is cut short."""

    data: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Quota(Object):
    """A ResourceQuota, by resource as Kubernetes names it."""

    hard: dict[str, float] = field(default_factory=dict)
    used: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Claim(Object):
    """A PersistentVolumeClaim. With a null class it gets the default one."""

    phase: str = ""
    volume: str = ""
    storage_class: str | None = None
    access_modes: list[str] = field(default_factory=list)
    size: float = 0.0
    selector: Selector = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Volume(Object):
    """A PersistentVolume."""

    phase: str = ""
    claim: Ref | None = None
    storage_class: str = ""
    access_modes: list[str] = field(default_factory=list)
    size: float = 0.0


@dataclass(frozen=True, kw_only=True)
class StorageClass(Object):
    """`waits_for_pod`: its claims stay pending until a pod is scheduled."""

    provisioner: str = ""
    waits_for_pod: bool = False


@dataclass(frozen=True, kw_only=True)
class Autoscaler(Object):
    """A HorizontalPodAutoscaler."""

    target: Ref
    least: int = 1
    most: int = 1
    current: int = 0


@dataclass(frozen=True)
class Peer:
    """Who a NetworkPolicy lets through. Null `namespaces` is the policy's own."""

    pods: Selector = field(default_factory=list)
    namespaces: Selector | None = None
    cidr: str = ""


@dataclass(frozen=True)
class Passage:
    """A rule of a NetworkPolicy. No peers means anyone; ports are like TCP/80 or UDP/100-200."""

    peers: list[Peer] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class NetworkPolicy(Object):
    """A direction is null if the policy does not restrict it."""

    pods: Selector = field(default_factory=list)
    ingress: list[Passage] | None = None
    egress: list[Passage] | None = None


@dataclass(frozen=True)
class Backend:
    """Where an Ingress sends a host's path."""

    service: str
    port: str = ""
    host: str = ""
    path: str = ""


@dataclass(frozen=True, kw_only=True)
class Ingress(Object):
    """With its default backend, if it has one."""

    backends: list[Backend] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Binding(Object):
    """A RoleBinding or ClusterRoleBinding."""

    role: Ref
    subjects: list[Ref] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Lease(Object):
    """Its holder, such as the scheduler, is alive for as long as it renews it."""

    holder: str = ""
    renewed_ns: int = 0
    duration_s: int = 0


@dataclass(frozen=True, kw_only=True)
class Unit(Object):
    """What `systemctl status` says of a program. Its ref is (Unit, the node, the unit's name).

    `state` is the first word of Active, and `detail` that whole line.
    """

    state: str = ""
    detail: str = ""
    since_ns: int = 0
    journal: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LogLine:
    """`count` lines like it were logged, the last at `time_ns`."""

    text: str
    time_ns: int = 0
    count: int = 1


@dataclass(frozen=True, kw_only=True)
class LogTail(Object):
    """The telling lines of a log, oldest first. Its ref is (LogTail, namespace, pod/container).

    From a file, the pod or the namespace may be unknown, and `service` is all there is to go by.
    """

    service: str = ""
    pod: str = ""
    container: str = ""
    lines: list[LogLine] = field(default_factory=list)


AnyObject = (
    Object
    | Workload
    | Pod
    | KubeService
    | Endpoints
    | Node
    | KubeEvent
    | ConfigMap
    | Quota
    | Claim
    | Volume
    | StorageClass
    | Autoscaler
    | NetworkPolicy
    | Ingress
    | Binding
    | Lease
    | Unit
    | LogTail
)
