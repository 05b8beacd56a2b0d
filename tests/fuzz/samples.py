"""Small files of every kind that is read. A list or a dict stands for its JSON."""

import bz2
import gzip
import json
import lzma

import yaml
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.support import kubectl, wire
from tests.support.files import T0, T0_S, tar_of, zip_of

US = T0 // 1000
WIDE = f"time,a_cpu,a_mem,b_cpu\n{T0_S}.5,1,2,3\n{T0_S},4,,6\n"
LOG_TABLE = 'date,time,level,message\n14/02/2024,10:00:00,info,"a,\nb"\n'
TABLES = [
    "trace_id,span_id,parent,pod,start_time,duration,status\n"
    + f"ab,00000000000000a1,ROOT,db-0,{US},15,200\n" * 2,
    f"trace,span,service,start,end,duration\nab,1,a,{T0},{T0 + 9000},9\n",
    'trace|span|pod|timestamp|duration|error\nab|1|a|"Feb 14, 2024 10:00:00.5 AM CET"|1.5ms|no\n',
    LOG_TABLE,
    f"time,pod,log\n{T0},a-0,2024-02-14 10:00:00 ERROR [main] a.B - no disk\n",
    "Title\n\ntime (UTC);service;metric;value;zone\n2024-02-14T10:00:00Z;a;cpu;1,5;x\n",
    "time_ms\tname\tcpu\tmemory\n0\ta\t250m\t128Mi\n1000\ta\t1,250.5m\t0\nTotal\t\t1\t2\n",
    WIDE,
]

_LINES = [
    "2024-02-14 10:00:0{n},120 ERROR [main] org.shop.Cart: cannot reach db:5432 in {n} tries",
    "2024-02-14T10:00:0{n}.5+01:00  INFO 1 --- [exec-{n}] c.s.Cart   : trace_id={n} done",
    "Feb 14 10:00:0{n} north-1 sshd[4{n}]: Failed password for root from 10.0.0.{n} port 22",
    "Wed Feb 14 10:00:0{n} CET 2024 [warn] 7#7: *{n} upstream timed out",
    "E0214 10:00:0{n}.123456    41 pods.go:7{n}] failed to sync",
    '10.0.0.{n} - - [14/Feb/2024:10:00:0{n} +0000] "GET /cart HTTP/1.1" 50{n} 12 "-" "curl"',
    '<34>1 2024-02-14T10:00:0{n}Z north-1 cart 7 - [a@1 b="c"] stopped',
    "02/14/24 10:00:0{n} PM|Cart|3000{n}|step {n}",
    "240214 10000{n} 148 WARN dfs.Node: lost block {n}",
    "170790480{n}.25 INFO tick",
    "10:00:0{n}.001 [INFO] tick\n[  1{n}.000001] eth0: link down",
    'ts=2024-02-14T10:00:0{n}Z level=error msg="no \\"disk\\"" status=500 took={n}ms',
    '{{"time":170790480{n}.5,"level":50,"pid":1,"msg":"no","err":{{"code":{n}}},"traceId":"ab"}}',
    '{{"instant":{{"epochSecond":170790480{n},"nanoOfSecond":5}},"level":"WARN","message":"m"}}',
    '{{"log":"WARN slow {n}\\n","stream":"stderr","time":"2024-02-14T10:00:0{n}.1Z"}}',
    "2024-02-14T10:00:0{n}.123456789Z stdout P half\n2024-02-14T10:00:0{n}.2Z stdout F  done",
    "[pod/cart-0/main] 2024-02-14T10:00:0{n}.123456789Z ERROR:root:failed {n}",
    "2024-02-14 10:00:0{n} ERROR failed\njava.io.IOException: no\n\tat a.B.c(B.java:{n})",
    'ERROR failed\nTraceback (most recent call last):\n  File "a", line {n}\n    f()\nOSError: x',
    "panic: no {n}\n\ngoroutine 1 [running]:\nmain.f()\n\t/a.go:{n} +0x1",
]
LOGS = ["".join(f"{line.format(n=n)}\n" for n in range(3)) for line in _LINES]
LOGS += [LOGS[0].splitlines(), [json.loads(line) for line in LOGS[12].splitlines()]]

_CALL = {"traceId": "ab", "id": "1", "timestamp": US, "duration": 5, "kind": "CLIENT"}
ZIPKIN = [
    _CALL | {"remoteEndpoint": {"ipv4": "10.0.0.1", "port": 80}, "tags": {"error": "no"}},
    _CALL | {"kind": "SERVER", "shared": True, "localEndpoint": {"serviceName": "cart"}},
    {"traceId": "ab", "id": "2", "parentId": "1", "annotations": [{"timestamp": US}]},
]
_JAEGER_SPAN = {
    "spanID": "2",
    "processID": "p",
    "startTime": US,
    "duration": 5,
    "references": [{"refType": "CHILD_OF", "traceID": "ab", "spanID": "1"}],
    "tags": [{"key": "span.kind", "value": "client"}, {"key": "http.url", "value": "http://a/b"}],
    "logs": [{"fields": [{"key": "event", "value": "error"}]}],
}
_HISTOGRAM = {"aggregationTemporality": 1, "dataPoints": [wire.point(sum=1.5, count="2")]}
OTLP = [
    wire.traces(wire.span({"db.system": "redis"}, kind=3, status={"code": 2, "message": "no"})),
    wire.logs(wire.point(body=wire.any_value({"a": [1, 2.5]}), severityNumber=17)),
    wire.metrics(
        {"name": "cpu", "gauge": {"dataPoints": [wire.point({"pod": "a-0"}, asDouble=1.5)]}},
        {"name": "http.server.duration", "unit": "ms", "histogram": _HISTOGRAM},
    ),
]
_SPAN = {"trace_id": b"t" * 16, "span_id": b"s" * 8, "start_time_unix_nano": T0, "name": "get"}
PROTOBUF = TracesData(resource_spans=[{"scope_spans": [{"spans": [_SPAN]}]}]).SerializeToString()
ALERTS = [
    wire.webhook({"pod": "cart-0", "severity": "page"}, values={"A": 1.5}),
    {"ruleId": 1, "state": "alerting", "evalMatches": [{"metric": "m", "value": 1, "tags": {}}]},
]
JSON = [
    *OTLP,
    ALERTS[0],
    ZIPKIN,
    f"```json\n{json.dumps(ZIPKIN[:1])}\n{json.dumps(ZIPKIN[1:])}\n```\n",
    {
        "data": [
            {"traceID": "ab", "spans": [_JAEGER_SPAN], "processes": {"p": {"serviceName": "a"}}}
        ]
    },
]

_OBJECTS = """\
apiVersion: v1
kind: List
items:
- kind: Pod
  metadata: {name: cart-0, uid: a, labels: &app {app: cart},
    creationTimestamp: 2024-02-14T10:00:00Z}
  spec:
    nodeSelector: {pool: web}
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
      {matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]}]}}}
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    containers:
    - name: main
      ports: [{containerPort: 80}]
      env: [{name: DB, value: "db:5432"}]
      resources: {requests: {cpu: 4500m, memory: 1Gi}}
  status: {phase: Pending,
    conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
- kind: Node
  metadata: {name: north-1, uid: b, labels: {cores: "8", pool: web}}
  status: {allocatable: {cpu: 4, memory: 8Gi}, conditions: [{type: Ready, status: "True"}]}
- {kind: Service, metadata: {name: cart, uid: c}, spec: {selector: *app, ports: [{port: 81}]}}
- {kind: ResourceQuota, metadata: {name: q}, status: {hard: {cpu: 1}, used: {cpu: 1}}}
- kind: Event
  metadata: {name: e}
  involvedObject: {kind: Pod, namespace: default, name: cart-0}
  type: Warning
  reason: FailedScheduling
  message: "0/1 nodes are available: 1 Insufficient cpu."
  lastTimestamp: "2024-02-14T10:10:00Z"
"""
OBJECTS = [
    _OBJECTS,
    f"{kubectl.MANIFEST}---\n{kubectl.MANIFEST}",
    yaml.load(_OBJECTS, yaml.BaseLoader),
    kubectl.DUMP,
]
_NAMED = "Name:  cart\nNamespace:  shop\n"
DESCRIPTIONS = [
    kubectl.POD,
    kubectl.NODE + kubectl.deployment("cart"),
    f"$ kubectl describe svc -l app\n{kubectl.service('cart')}Port:  http  80/TCP\n"
    f"TargetPort:  8080/TCP\n\n{_NAMED}Subsets:\n  Addresses:  10.1.0.7\n\n"
    f"{_NAMED}Address:\nRules:\n  Host  Path  Backends\n  ----  ----  ----\n  *\n"
    "        /a   cart:80 (10.1.0.7:80)\n",
    f"{_NAMED}Created on:  2024-02-14 10:00:00 +0000 UTC\nSpec:\n  PodSelector:  app in (a,b),!c\n"
    "  Allowing ingress traffic:\n    To Port: 80-90/TCP\n    From:\n      PodSelector: a!=b\n"
    "  Policy Types: Ingress\n",
    f"{_NAMED}Data\n====\nkey:\n----\nvalue\n\nBinaryData\n====\nb: 1 bytes\n\n"
    f"{_NAMED}Resource  Used  Hard\n--------  ----  ----\ncpu  1500m  2\n\n"
    f"{_NAMED}StorageClass:  fast\nStatus:  Pending\nVolume:\nCapacity:  1Gi\nAccess Modes:  RWO\n",
    f"Node: north-1\n{kubectl.UNIT}",
]
ARCHIVES = [
    zip_of({"a.csv": WIDE.encode(), "b.gz": gzip.compress(WIDE.encode(), mtime=0)}),
    tar_of({"é.csv": WIDE.encode()})[:2048],
    gzip.compress(WIDE.encode(), mtime=0),
    lzma.compress(WIDE.encode()),
    bz2.compress(WIDE.encode()),
    LOG_TABLE.encode("utf-16"),
    LOGS[0].encode("utf-32"),
]

RUNBOOK = """\
[[action]]
name = "grow"
title = "Grow the pool"
match = { services = ["pay*"], kinds = ["dependency"] }
parameters.service = { type = "string", pattern = "[a-z]{1,9}" }
parameters.size = { type = "integer", min = 1, max = 100, default = 40 }
read = { url = "https://admin.example:8443/{service}?a={size}", values = { old = "/a/0" } }
undo = { run = ["sh", "undo.sh", "{old}"], env = ["TOKEN"], timeout_s = 1.5 }
[action.do]
url = "https://admin.example/{service}/pool"
headers.Authorization = { env = "TOKEN", prefix = "Bearer " }
json = { size = "{size}", tags = ["a", 1] }
"""
RUNBOOK_OVER_HTTP = RUNBOOK.replace(
    'run = ["sh", "undo.sh", "{old}"], env = ["TOKEN"]', 'url = "https://admin.example/{old}"'
)
SETTINGS = 'timezone = "UTC"\n[windows]\nlength_s = 7.5\n[kubernetes]\nnamespaces = ["shop"]\n'
