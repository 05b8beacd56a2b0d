"""Builds clusters from documents shaped as the API gives them. All is healthy unless told.

web = app("web", spec={"nodeSelector": {"disk": "ssd"}})
unscheduled(web.pods[0], "0/1 nodes are available: ...")
found = findings(cluster(web, node("n1")))
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from rootward.analysis.cluster.picture import Picture
from rootward.analysis.cluster.view import Cluster
from rootward.events.objects import LogLine, LogTail, Ref, Unit
from rootward.formats.cluster.objects import typed
from rootward.settings.cluster import KubernetesSettings
from rootward.times import SECOND

NOW_S = 1_800_000_000
NOW_NS = NOW_S * SECOND
NAMESPACE = "shop"
# As a watch lists them: never Secrets.
LISTED = (
    *("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod", "Node", "Event"),
    *("Service", "EndpointSlice", "Ingress", "NetworkPolicy", "ConfigMap", "ServiceAccount"),
    *("ResourceQuota", "PersistentVolumeClaim", "PersistentVolume", "StorageClass"),
    "HorizontalPodAutoscaler",
)


def ago(seconds):
    return datetime.fromtimestamp(NOW_S - seconds, UTC).isoformat()


def document(kind, name, namespace=NAMESPACE, *, age_s=3600, labels=None, owner=None, **body):
    """Any object. `owner` is a document, and `body` its spec, status or data."""
    metadata = {
        "name": name,
        "namespace": namespace,
        "uid": f"{kind}-{namespace}-{name}",
        "creationTimestamp": ago(age_s),
        "labels": dict(labels or {}),
    }
    if owner:
        reference = {"kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True}
        metadata["ownerReferences"] = [reference]
    return {"kind": kind, "metadata": metadata, **body}


def condition(type, status, reason="", message="", age_s=600):
    return {
        "type": type,
        "status": str(status),
        "reason": reason,
        "message": message,
        "lastTransitionTime": ago(age_s),
    }


def node(name="n1", *, labels=None, conditions=(), cpu="4", memory="8Gi", **spec):
    """`conditions` replace the healthy ones of their type. `spec` is taints or unschedulable."""
    healthy = [condition("Ready", True, "KubeletReady", "kubelet is posting ready status")]
    status = {
        "allocatable": {"cpu": cpu, "memory": memory, "pods": "110"},
        "conditions": list({one["type"]: one for one in (*healthy, *conditions)}.values()),
    }
    labels = {"kubernetes.io/hostname": name, **(labels or {})}
    return document("Node", name, "", labels=labels, spec=spec, status=status)


def pod(name, spec, namespace=NAMESPACE, *, on="n1", age_s=3600, labels=None, owner=None):
    """Running and ready."""
    running = {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": ago(age_s)}}}
    done = {"ready": True, "state": {"terminated": {"reason": "Completed", "exitCode": 0}}}
    status = {
        "phase": "Running",
        "conditions": [condition(one, True, age_s=age_s) for one in ("PodScheduled", "Ready")],
        "containerStatuses": [{"name": one["name"], **running} for one in spec["containers"]],
        "initContainerStatuses": [
            {"name": one["name"], **done} for one in spec.get("initContainers", ())
        ],
    }
    body = {"spec": {**spec, "nodeName": on}, "status": status}
    return document("Pod", name, namespace, age_s=age_s, labels=labels, owner=owner, **body)


@dataclass
class App:
    """Change its documents in place. `cluster` counts the workload's ready pods itself."""

    workload: dict
    replica_set: dict | None
    pods: list[dict]
    service: dict | None

    def __iter__(self):
        owners = [one for one in (self.workload, self.replica_set) if one]
        ready = sum(_is_ready(one) for one in self.pods)
        counts = dict.fromkeys(("readyReplicas", "availableReplicas", "numberAvailable"), ready)
        updated = dict.fromkeys(("updatedReplicas", "updatedNumberScheduled"), len(self.pods))
        yield from ({**one, "status": counts | updated | one["status"]} for one in owners)
        yield from self.pods
        if self.service:
            yield self.service


def _is_ready(pod):
    return any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"]["conditions"])


def app(
    name,
    namespace=NAMESPACE,
    *,
    kind="Deployment",
    replicas=1,
    on="n1",
    port=8080,
    container=None,
    spec=None,
    age_s=3600,
):
    """A workload, its pods and its Service. `container` and `spec` add to the template's.

    Its one container is called main, and its pods are labelled app=NAME. No `port`, no Service.
    """
    labels = {"app": name}
    ports = [{"containerPort": port}] if port else []
    main = {"name": "main", "image": f"registry.example/{name}:1", "ports": ports}
    template = {"containers": [main | (container or {})], **(spec or {})}
    wanted = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": template},
    }
    status = {"desiredNumberScheduled": replicas} if kind == "DaemonSet" else {}
    owner = workload = document(kind, name, namespace, age_s=age_s, spec=wanted, status=status)
    replica_set, pod_labels = None, labels
    if kind == "Deployment":
        pod_labels = labels | {"pod-template-hash": "5d8f7"}
        common = {"age_s": age_s, "labels": pod_labels, "owner": workload}
        owner = replica_set = document(
            "ReplicaSet", f"{name}-5d8f7", namespace, spec=wanted, status={}, **common
        )
    common = {"on": on, "age_s": age_s, "labels": pod_labels, "owner": owner}
    stem = owner["metadata"]["name"]
    pods = [pod(f"{stem}-{n}", template, namespace, **common) for n in range(replicas)]
    served = {"selector": dict(labels), "ports": [{"port": port, "targetPort": port}]}
    service = document("Service", name, namespace, age_s=age_s, spec=served) if port else None
    return App(workload, replica_set, pods, service)


def unready(pod, since_s=600, **status):
    """`status` changes its first container's: state, lastState or restartCount."""
    conditions = [condition("PodScheduled", True), condition("Ready", False, age_s=since_s)]
    pod["status"]["conditions"] = conditions
    pod["status"]["containerStatuses"][0].update(ready=False, **status)
    return pod


def waiting(pod, reason, message="", since_s=600):
    """Its first container has never started."""
    pod["status"]["phase"] = "Pending"
    return unready(pod, since_s, state={"waiting": {"reason": reason, "message": message}})


def crashing(pod, reason="Error", exit_code=1, restarts=4, ran_s=2):
    """In CrashLoopBackOff, after a run that ended ten seconds ago."""
    ended = {"reason": reason, "exitCode": exit_code}
    ended |= {"startedAt": ago(10 + ran_s), "finishedAt": ago(10)}
    state = {"waiting": {"reason": "CrashLoopBackOff"}}
    return unready(pod, state=state, lastState={"terminated": ended}, restartCount=restarts)


def unscheduled(pod, message=None, since_s=600):
    """Without a message, no scheduler has looked at it."""
    del pod["spec"]["nodeName"]
    refused = condition("PodScheduled", False, "Unschedulable", message or "", since_s)
    pod["status"] = {"phase": "Pending", "conditions": [] if message is None else [refused]}
    return pod


def terminating(one):
    one["metadata"]["deletionTimestamp"] = ago(0)
    return one


def event(about, reason, message, *, age_s=5, count=1, warning=True):
    metadata = about["metadata"]
    return document(
        "Event",
        f"{metadata['name']}.{reason}.{age_s}.{message}",
        metadata["namespace"] or "default",
        involvedObject={"kind": about["kind"], **metadata},
        type="Warning" if warning else "Normal",
        reason=reason,
        message=message,
        count=count,
        firstTimestamp=ago(age_s + 10 * (count - 1)),
        lastTimestamp=ago(age_s),
    )


def log(pod, *lines, container="main", age_s=5, count=1):
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    return LogTail(
        ref=Ref("LogTail", namespace, f"{name}/{container}"),
        pod=name,
        container=container,
        lines=[LogLine(line, NOW_NS - age_s * SECOND, count) for line in lines],
    )


def unit(node, name, detail="active (running)", journal=()):
    """What `systemctl status` says; `detail` is its Active line."""
    state = detail.partition(" ")[0]
    return Unit(ref=Ref("Unit", node, name), state=state, detail=detail, journal=list(journal))


def objects(*parts):
    """Typed, from documents, typed objects, apps and lists of them."""
    found = []
    for part in parts:
        if isinstance(part, App | list | tuple):
            found += objects(*part)
        else:
            found.append(typed(part) if isinstance(part, dict) else part)
    return found


def cluster(*parts, declared=(), listed=LISTED, only_look=False, **settings):
    """`listed` names the kinds of which `parts` has all; give none for a pasted object."""
    listings = {(kind, "") for kind in listed}
    picture = Picture(NOW_NS, objects(*parts), objects(declared), listings, only_look)
    return Cluster(picture, KubernetesSettings(**settings))


def env(**values):
    return {"env": [{"name": name, "value": value} for name, value in values.items()]}
