"""Every way in which a real kubectl prints a real cluster gives the same facts."""

import secrets
from dataclasses import replace

import pytest

from rootward.events.objects import KubeEvent, LogTail, Node, Pod, Ref, Workload
from rootward.replay.recording import Recording
from rootward.settings.model import Settings

NAMESPACED = (
    "pods,deployments,replicasets,statefulsets,daemonsets,jobs,services,endpoints,endpointslices,"
    "configmaps,secrets,serviceaccounts,resourcequotas,persistentvolumeclaims,"
    "horizontalpodautoscalers,networkpolicies,ingresses,rolebindings"
)
DUMPED = {"Node", "Service", "DaemonSet", "Deployment", "ReplicaSet", "Pod"}
NOT_SHOWN = {
    "PersistentVolumeClaim": {"size": 0.0, "access_modes": []},  # while it is pending
    "EndpointSlice": {"owner": None},
    "ResourceQuota": {"labels": {}},
    "StorageClass": {"labels": {}},
}
SERVE = "import http.server as h\nprint('listening on 8080', flush=True)\n\n"
SERVE += "h.HTTPServer(('', 8080), h.SimpleHTTPRequestHandler).serve_forever()\n"
CRASH = "open('/dev/termination-log', 'w').write('no disk\\nName: left'); exit('fatal: no disk')"
PASSWORD = "correct-horse"


def objects(namespace, image):
    def one(version, kind, name, **rest):
        metadata = {"name": name, "namespace": namespace, "labels": {"team": "a", "tier": "b"}}
        return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}

    def pod(script="input()", container=None, **spec):
        main = {"name": "main", "image": image, "command": ["python3", "-c"], "args": [script]}
        return {
            "containers": [main | (container or {})],
            "terminationGracePeriodSeconds": 0,
            **spec,
        }

    def workload(kind, name, template, **spec):
        selector = {
            "matchLabels": {"app": name},
            "matchExpressions": [{"key": "old", "operator": "DoesNotExist"}],
        }
        template = {"metadata": {"labels": {"app": name}}, "spec": template}
        return one("apps/v1", kind, name, spec={"selector": selector, "template": template, **spec})

    web = {
        "ports": [
            {"name": "http", "containerPort": 8080},
            {"containerPort": 53, "protocol": "UDP"},
        ],
        "env": [
            {"name": "DB", "value": "postgres://db:5432/a b: c"},
            {"name": "EMPTY"},
            {"name": "LINES", "value": "one\ntwo"},
            {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            {"name": "PW", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "password"}}},
            {
                "name": "M",
                "valueFrom": {"configMapKeyRef": {"name": "x", "key": "k", "optional": True}},
            },
        ],
        "envFrom": [{"secretRef": {"name": "keys"}, "prefix": "A_"}],
        "resources": {"requests": {"cpu": "10m"}, "limits": {"cpu": "1", "memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"port": "http", "path": "/?a=1"}, "periodSeconds": 1},
        "livenessProbe": {"tcpSocket": {"port": 8080}, "initialDelaySeconds": 200},
        "volumeMounts": [
            {"name": "conf", "mountPath": "/a", "readOnly": True},
            {"name": "scratch", "mountPath": "/b"},
        ],
    }
    volumes = [
        {"name": "conf", "configMap": {"name": "conf"}},
        {"name": "scratch", "emptyDir": {}},
        {"name": "keys", "secret": {"secretName": "other", "optional": True}},
        {"name": "host", "hostPath": {"path": "/tmp"}},
    ]
    setup = [{"name": "setup", "image": image, "command": ["python3", "-V"]}]
    # What cannot be scheduled stays as it is while kubectl looks.
    nowhere = {"nodeSelector": {"pool": "none", "zone": "a"}}
    odd = {
        "livenessProbe": {"exec": {"command": ["sh", "-c", "true\nfalse"]}},
        "startupProbe": {"grpc": {"port": 9000, "service": "a"}},
        "readinessProbe": {"httpGet": {"port": 443, "scheme": "HTTPS", "path": "/"}},
        "ports": [{"containerPort": 443, "hostPort": 8443}],
    }
    tolerations = [{"operator": "Exists"}, {"key": "a", "value": "b", "effect": "NoSchedule"}]
    data = [{"name": "data", "persistentVolumeClaim": {"claimName": "wanted"}}]
    storage = {"accessModes": ["ReadWriteOnce"], "storageClassName": namespace}
    peers = [
        {"podSelector": {"matchLabels": {"app": "web"}}, "namespaceSelector": {}},
        {
            "podSelector": {
                "matchExpressions": [{"key": "a", "operator": "In", "values": ["b", "c"]}]
            }
        },
        {"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}},
    ]
    ports = [
        {"port": "http"},
        {"port": 100, "endPort": 200, "protocol": "UDP"},
        {"protocol": "TCP"},
    ]
    policy = {
        "podSelector": {"matchLabels": {"app": "db"}},
        "ingress": [{"from": peers, "ports": ports}, {}],
    }
    to_web = {"service": {"name": "web", "port": {"number": 80}}}
    to_gone = {"service": {"name": "gone", "port": {"name": "http"}}}
    paths = [
        {"path": f"/{n}", "pathType": "Prefix", "backend": to}
        for n, to in enumerate((to_web, to_gone))
    ]
    rules = [{"host": "shop.example", "http": {"paths": paths}}, {"http": {"paths": paths[:1]}}]
    rbac = "rbac.authorization.k8s.io"
    subjects = [
        {"kind": "ServiceAccount", "name": "web", "namespace": namespace},
        {"kind": "User", "name": "a b"},
    ]
    conf = {"a": "b", "file": "Name:  x\nStatus: y\n\n  z\n", "z": ""}
    service_ports = [{"name": "a", "port": 80, "targetPort": "http"}, {"name": "b", "port": 81}]
    target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}
    return [
        one("v1", "Namespace", namespace),
        one("v1", "ServiceAccount", "web"),
        one("v1", "Secret", "keys", stringData={"password": PASSWORD}),
        one("v1", "ConfigMap", "conf", data=conf, binaryData={"bin": "AAE="}),
        workload(
            "Deployment",
            "web",
            pod(SERVE, web, volumes=volumes, initContainers=setup, serviceAccountName="web"),
        ),
        workload(
            "StatefulSet",
            "db",
            pod("", odd, volumes=data, tolerations=tolerations, **nowhere),
            serviceName="db",
        ),
        workload("DaemonSet", "agent", pod(**nowhere)),
        one(
            "batch/v1",
            "Job",
            "once",
            spec={"backoffLimit": 0, "template": {"spec": pod(CRASH, restartPolicy="Never")}},
        ),
        one("v1", "Service", "web", spec={"selector": {"app": "web"}, "ports": service_ports}),
        one(
            "v1",
            "Service",
            "db",
            spec={"selector": {"app": "db"}, "clusterIP": "None", "ports": [{"port": 1}]},
        ),
        one("v1", "Service", "far", spec={"type": "ExternalName", "externalName": "far.example"}),
        one("v1", "ResourceQuota", "cap", spec={"hard": {"pods": "9", "requests.storage": "5Gi"}}),
        one(
            "storage.k8s.io/v1",
            "StorageClass",
            namespace,
            provisioner="none.example/a",
            volumeBindingMode="WaitForFirstConsumer",
        ),
        one(
            "v1",
            "PersistentVolume",
            namespace,
            spec={**storage, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/tmp"}},
        ),
        one(
            "v1",
            "PersistentVolumeClaim",
            "wanted",
            spec={**storage, "resources": {"requests": {"storage": "2Gi"}}},
        ),
        one(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "db",
            spec={"scaleTargetRef": target, "maxReplicas": 4},
        ),
        one(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "db",
            spec={**policy, "policyTypes": ["Ingress", "Egress"]},
        ),
        one(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "out",
            spec={"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]},
        ),
        one(
            "networking.k8s.io/v1",
            "Ingress",
            "door",
            spec={"defaultBackend": to_web, "rules": rules},
        ),
        one(
            f"{rbac}/v1",
            "RoleBinding",
            "read",
            roleRef={"apiGroup": rbac, "kind": "Role", "name": "r"},
            subjects=subjects,
        ),
        one(
            f"{rbac}/v1",
            "ClusterRoleBinding",
            namespace,
            roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": "r"},
            subjects=subjects,
        ),
    ]


@pytest.fixture(scope="module")
def printed(kubernetes, tmp_path_factory):
    """The namespace, and for each way of printing it, what was read from that."""
    namespace, folder = f"files-{secrets.token_hex(3)}", tmp_path_factory.mktemp("printed")
    kinds = ("namespace", "storageclass", "pv", "clusterrolebinding")
    outside = [f"{kind}/{namespace}" for kind in kinds]

    def kubectl(*arguments):
        return kubernetes.kubectl("--namespace", namespace, *arguments)

    def save(way, *command):
        (folder / way).mkdir()
        for number, what in enumerate(([NAMESPACED], ["nodes"], outside)):
            (folder / way / str(number)).write_text(kubectl(*command, *what))

    try:
        kubernetes.apply(*objects(namespace, kubernetes.image))
        kubectl("wait", "--for=condition=Available", "deployment/web", "--timeout=120s")
        kubectl("wait", "--for=condition=Failed", "job/once", "--timeout=120s")
        kubectl("wait", "--for=jsonpath={.status.currentReplicas}=1", "hpa/db", "--timeout=60s")
        save("describe", "describe")
        save("yaml", "get", "-o", "yaml")
        save("json", "get", "-o", "json")
        dump = ("cluster-info", "dump", "--namespaces", namespace)
        (folder / "dump").write_text(kubectl(*dump))
        (folder / "dump-yaml").write_text(kubectl(*dump, "-o", "yaml"))
        kubectl(*dump, "--output-directory", str(folder / "dump-folder"))
    finally:
        kubectl("delete", "--wait=false", "--ignore-not-found", *outside)
    read = {}
    for path in folder.iterdir():
        with Recording([path], Settings()) as recording:
            assert [one for one in recording.files if one.bad_rows] == []
            read[path.name] = recording.cluster
    return namespace, read


def facts(update):
    timeless = (one for one in update.objects if not isinstance(one, KubeEvent | LogTail))
    return {one.ref: one for one in timeless if one.ref.kind != "Lease"}


def as_described(full, seen):
    """`full` without what a description does not hold."""
    full = replace(full, uid="", partial=True, fields=seen.fields, created_ns=seen.created_ns)
    full = replace(full, annotations=seen.annotations)  # long ones are cut
    if isinstance(full, Pod):
        conditions = [replace(one, reason="", message="", since_ns=0) for one in full.conditions]
        return replace(full, spec=replace(full.spec, dns_policy=""), conditions=conditions)
    if isinstance(full, Workload):
        conditions = [replace(one, message="", since_ns=0) for one in full.conditions]
        template = replace(full.template, dns_policy="")
        return replace(
            full, template=template, conditions=[] if full.ref.kind == "Job" else conditions
        )
    if isinstance(full, Node):
        return replace(full, requested=seen.requested)
    return replace(full, **NOT_SHOWN.get(full.ref.kind, {}))


def test_yaml_and_json_agree(printed):
    _, read = printed
    assert len({ref.kind for ref in facts(read["json"])}) == 23
    assert facts(read["yaml"]) == facts(read["json"])


def test_a_description_agrees_with_the_object(printed):
    _, read = printed
    full, described = facts(read["json"]), facts(read["describe"])
    assert described.keys() == full.keys()
    for ref, seen in described.items():
        assert seen == as_described(full[ref], seen)
        assert seen.fields.items() <= full[ref].fields.items(), ref
        assert bool(seen.fields) == bool(full[ref].fields) or ref.kind == "Node"


def test_described_events_get_their_times_back(printed):
    namespace, read = printed
    about = Ref("Pod", namespace, "db-0")
    described, dumped = (
        next(e for e in read[way].objects if isinstance(e, KubeEvent) and e.about == about)
        for way in ("describe", "dump")
    )
    assert (described.reason, described.warning) == ("FailedScheduling", True)
    assert described.message.split()[:4] == dumped.message.split()[:4]
    # The node renews its lease every ten seconds, which is how well the time is known.
    assert abs(described.first_ns - dumped.first_ns) < 15e9


@pytest.mark.parametrize("way", ["dump", "dump-yaml", "dump-folder"])
def test_a_dump_agrees_and_has_the_logs(printed, way):
    namespace, read = printed
    expected = {ref: one for ref, one in facts(read["json"]).items() if ref.kind in DUMPED}
    assert facts(read[way]) == expected
    tails = {(t.service, t.container): t for t in read[way].objects if isinstance(t, LogTail)}
    assert tails.keys() == {("web", "main"), ("web", "setup"), ("once", "main")}
    assert [line.text for line in tails["once", "main"].lines] == ["fatal: no disk"]
    assert Ref("Pod", namespace, tails["web", "main"].pod) in expected
    assert ("Service", namespace) in {(one.kind, one.namespace) for one in read[way].listings}


def test_no_secret_value_is_kept(printed):
    _, read = printed
    assert PASSWORD not in repr(read)
