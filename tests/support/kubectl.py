"""Small samples of what kubectl and systemctl print, and a way to read them."""

import json

from rootward.events.objects import Ref
from rootward.replay.recording import Recording
from rootward.settings.model import Settings
from tests.support.files import T0

NOW = T0 + 600 * 10**9  # ten minutes after the pod was scheduled
POD_REF = Ref("Pod", "shop", "cart-5d8f7c9b6d-x2x7k")
POD = """\
Name:             cart-5d8f7c9b6d-x2x7k
Namespace:        shop
Service Account:  cart
Node:             north-1/10.0.0.4
Start Time:       Wed, 14 Feb 2024 11:00:00 +0100
Labels:           app=cart
                  pod-template-hash=5d8f7c9b6d
Annotations:      note:
                    a long: value
                  owner: sales
Status:           Running
IP:               10.1.0.7
Controlled By:  ReplicaSet/cart-5d8f7c9b6d
Containers:
  main:
    Image:          cart:2
    Port:           8080/TCP
    Host Port:      0/TCP
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       Error
      Message:      cannot start
Status: 7

      Exit Code:    1
      Finished:     Wed, 14 Feb 2024 11:08:00 +0100
    Ready:          False
    Restart Count:  4
    Limits:
      memory:  64Mi
    Liveness:  http-get http://:http/up delay=5s timeout=1s period=10s #success=1 #failure=3
    Environment:
      DB:        db:5432
      PASSWORD:  <set to the key 'pw' in secret 'keys'>  Optional: false
    Mounts:      <none>
Conditions:
  Type    Status
  Ready   False
Volumes:  <none>
Events:
  Type     Reason     Age                  From               Message
  ----     ------     ----                 ----               -------
  Normal   Scheduled  10m                  default-scheduler  Assigned to north-1
  Warning  Unhealthy  2m5s (x16 over 9m)   kubelet            Probe failed: first line
second line
  Warning  Odd  <unknown>    Nobody  sent it
"""
NODE = """\
Name:               north-1
Roles:              <none>
CreationTimestamp:  Mon, 01 Jan 2024 00:00:00 +0000
Taints:             pool=batch:NoSchedule
                    node.kubernetes.io/unschedulable:NoSchedule
Unschedulable:      true
Lease:
  HolderIdentity:  north-1
  RenewTime:       Wed, 14 Feb 2024 10:10:00 +0000
Allocatable:
  cpu:   2
  pods:  110
Non-terminated Pods:  (3 in total)
Allocated resources:
  (Total limits may be over 100 percent, i.e., overcommitted.)
  Resource  Requests     Limits
  --------  --------     ------
  cpu       1500m (75%)  0 (0%)
Events:     <none>
"""
MANIFEST = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  template:
    spec:
      dnsPolicy: Default
      imagePullSecrets: [{name: registry}]
      containers:
      - name: main
        image: cart:1
        ports: [{name: http, containerPort: 8080}]
        securityContext: {privileged: true}
"""
UNIT = """\
○ kubelet.service - Node agent
     Loaded: loaded (/etc/systemd/system/kubelet.service; enabled)
     Active: inactive (dead) since Wed 2024-02-14 18:08:10 CST; 1min 50s ago

Feb 14 18:08:10 north-1 systemd[1]: Stopped Node agent.
"""


def deployment(name, namespace="shop"):
    return f"""\
Name:          {name}
Namespace:     {namespace}
Selector:      app={name}
Replicas:      2 desired | 2 updated | 2 total | 1 available | 1 unavailable
StrategyType:  Recreate
Pod Template:
  Labels:  app={name}
  Containers:
   main:
    Image:  {name}:2
Events:     <none>
"""


def service(name):
    return f"Name: {name}\nNamespace: shop\nSelector: app={name}\nType: ClusterIP\n"


def observed(kind, name, **rest):
    metadata = {"name": name, "namespace": "shop", "uid": f"uid-{name}"}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **rest}


def listed(*items, **rest):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List", **rest}, indent=2)


def log_section(container, text):
    whose = f"logs for container {container} of pod shop/{POD_REF.name} ====\n"
    return f"==== START {whose}{text}==== END {whose}"


DUMP = (
    listed(observed("Pod", POD_REF.name, spec={"containers": [{"name": "main"}]}))
    + "\n"
    + log_section("main", "starting\nfatal: no disk")
    + listed(observed("Service", "cart"))
)


def written(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Look:
    """What a Recording makes of some files, given as texts or as {name: text}."""

    def __init__(self, folder, *texts, **files):
        written(folder, {f"{n}.txt": text for n, text in enumerate(texts)} | files)
        with Recording([folder], Settings()) as self.recording:
            self.steps = list(self.recording.steps("s", lambda: 0))
        self.cluster = self.recording.cluster
        self.objects = {one.ref: one for one in self.cluster.objects} if self.cluster else {}
        self.problems = [f"{p.where}: {p.reason}" for f in self.recording.files for p in f.problems]

    def all(self, kind):
        return [one for ref, one in self.objects.items() if ref.kind == kind]

    def only(self, kind):
        (one,) = self.all(kind)
        return one

    @property
    def listed(self):
        return {(one.kind, one.namespace) for one in self.cluster.listings}
