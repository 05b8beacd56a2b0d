import pytest

from rootward.analysis.cluster.inspection import findings
from tests.support.clusters import app, cluster, crashing, document, log

PROBED = {"readinessProbe": {"tcpSocket": {"port": 8080}}}
NO_CART = "dial tcp: lookup cart on 10.96.0.10:53: no such host"


def caller(name="front", spec=None, **env):
    env = env or {"CART_ADDR": "cart:8080"}
    variables = [{"name": key, "value": value} for key, value in env.items()]
    return app(name, container={"env": variables}, spec=spec)


def says(one, line):
    return log(one.pods[0], line, count=5)


def kinds(*parts, **options):
    return [(f.entity.name, f.kind) for f in findings(cluster(*parts, **options)) if f.harmful]


def edits(*parts):
    [one] = findings(cluster(*parts))
    return [(edit.object.kind, edit.path, edit.value) for edit in one.edits]


def test_a_selector_that_misses_is_put_right():
    cart = app("cart")
    cart.service["spec"]["selector"] = {"application": "cart"}
    assert kinds(cart, caller()) == [("cart", "routing.selector")]
    assert edits(cart) == [
        ("Service", "/spec/selector/app", "cart"),
        ("Service", "/spec/selector/application", None),
    ]
    assert kinds(declared=[cart.workload, cart.service], listed=()) == kinds(cart)


def test_a_service_that_nobody_needs_may_be_empty():
    preview = document("Service", "preview", spec={"selector": {"app": "cart", "colour": "green"}})
    assert findings(cluster(app("cart"), preview)) == []


@pytest.mark.parametrize(
    ("change", "kind", "edit"),
    [
        ({"targetPort": 9090}, "routing.port", ("/spec/ports/[#0]/targetPort", 8080)),
        ({"targetPort": "web"}, "routing.port", ("/spec/ports/[#0]/targetPort", 8080)),
        ({"protocol": "UDP"}, "routing.protocol", ("/spec/ports/[#0]/protocol", "TCP")),
    ],
)
def test_a_service_that_forwards_wrongly(change, kind, edit):
    cart = app("cart", container=PROBED)
    cart.service["spec"]["ports"][0].update(change)
    assert kinds(cart) == [("cart", kind)]
    assert edits(cart) == [("Service", *edit)]


def test_declared_ports_alone_need_a_witness():
    cart, front = app("cart"), caller()
    cart.service["spec"]["ports"][0]["targetPort"] = 9090
    assert kinds(cart, front) == []
    refused = says(front, "dial tcp cart:8080: connection refused")
    assert kinds(cart, front, refused) == [("cart", "routing.port")]
    assert findings(cluster(cart, front, log(cart.pods[0], "Listening on port 9090"))) == []


@pytest.mark.parametrize(
    ("env", "right"),
    [
        ({"CART_ADDR": "cart:8081"}, "cart:8080"),
        ({"CART_URL": "http://basket:8080/v1"}, "http://cart:8080/v1"),
        ({"MY_CART": "basket:8080", "MY_A": "1", "MY_B": "2"}, "cart:8080"),
        ({"CART_HOST": "cart", "CART_PORT": "81"}, "8080"),
    ],
)
def test_a_wrong_address_blames_the_caller(env, right):
    parts = app("cart"), caller(**env)
    assert kinds(parts) == [("front", "routing.address")]
    assert edits(parts)[0][2] == right


def test_a_wrong_address_in_a_config_map_is_shown_without_its_password():
    config = document("ConfigMap", "urls", data={"DB": "postgres://u:hunter22@db:5433/x"})
    front = app("front", container={"envFrom": [{"configMapRef": {"name": "urls"}}]})
    other = app("other", container={"envFrom": [{"configMapRef": {"name": "urls"}}]})
    one, _ = findings(cluster(app("db", port=5432), front, other, config))
    assert (one.object.name, one.field, one.found) == ("urls", "data.DB", "db:5433")
    assert "hunter22" not in repr(one)


def test_an_absent_optional_service_is_harmless_until_the_caller_complains():
    front = caller(HELP_ADDR="assistant:80", OTEL_EXPORTER_OTLP_ENDPOINT="http://otel:4318")
    assert kinds(app("cart"), front, says(front, "lookup otel: no such host")) == []
    complaint = says(front, "lookup assistant: no such host")
    assert kinds(front, complaint) == [("front", "routing.address")]
    assert kinds(front, complaint, listed=()) == []


def test_callers_that_agree_blame_the_service():
    cart = app("cart")
    cart.service["spec"]["ports"][0]["port"] = 80
    assert kinds(cart, caller()) == [("front", "routing.address")]
    assert kinds(cart, caller(), caller("other")) == [("cart", "routing.port")]
    cart.service = None
    assert kinds(cart, caller()) == [("cart", "routing")]


def test_an_address_in_a_secret_is_blamed_only_while_the_servers_are_up():
    front = app("front", container={"envFrom": [{"secretRef": {"name": "login"}}]})
    db, refused = app("db", port=5432), log(crashing(front.pods[0]), "Connection refused")
    assert kinds(db, front, refused) == [("front", "routing.address")]
    crashing(db.pods[0])
    assert {kind for _, kind in kinds(db, front, refused)} == {"runtime.crash"}


@pytest.mark.parametrize(
    "spec",
    [
        {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.1"]}},
        {"dnsPolicy": "Default"},
        {"hostNetwork": True},
    ],
)
def test_a_pod_that_asks_the_wrong_resolver(spec):
    front = caller(spec=spec)
    assert kinds(app("cart"), front) == []
    assert kinds(app("cart"), front, says(front, NO_CART)) == [("front", "routing.dns")]


def test_the_clusters_dns_is_blamed_for_all():
    callers = [caller(name) for name in "abc"]
    complaints = [says(one, NO_CART) for one in callers]
    assert kinds(app("cart"), callers, complaints) == [("kube-dns", "routing.dns")]
    assert kinds(app("cart", age_s=20), callers, complaints) == []
    dns = app("coredns", "kube-system")
    dns.workload["spec"]["template"]["metadata"]["labels"]["k8s-app"] = "kube-dns"
    crashing(dns.pods[0])
    assert kinds(app("cart"), dns) == [("coredns", "routing.dns")]


def test_a_dns_whose_pods_were_not_listed_is_judged_by_its_status():
    dns = app("coredns", "kube-system")
    dns.workload["spec"]["template"]["metadata"]["labels"]["k8s-app"] = "kube-dns"
    dns.workload["status"] = {"availableReplicas": 1}
    assert kinds(dns.workload, listed=frozenset()) == []


@pytest.mark.parametrize(
    ("name", "port", "expected"),
    [("cart", 8080, []), ("cart", 80, ["cart"]), ("carts", 8080, ["cart"]), ("gone", 80, [])],
)
def test_an_ingress_backend(name, port, expected):
    backend = {"service": {"name": name, "port": {"number": port}}}
    ingress = document("Ingress", "web", spec={"defaultBackend": backend})
    assert kinds(app("cart"), ingress) == [(one, "routing.gateway") for one in expected]


def gateway(text):
    mounts = {"volumeMounts": [{"name": "conf", "mountPath": "/conf"}]}
    volumes = {"volumes": [{"name": "conf", "configMap": {"name": "routes"}}]}
    services = [app(name) for name in ("cart", "stock", "users", "search")]
    config = document("ConfigMap", "routes", data={"conf": text})
    return app("edge", container=mounts, spec=volumes), config, services


@pytest.mark.parametrize(
    "route",
    [
        "location /{}/ {{\n  proxy_pass http://{};\n}}\n",
        "- id: {}\n  uri: http://${{HOST:{}}}\n",
        "upstream {}-api {{ server {}; }}\n",
    ],
)
@pytest.mark.parametrize("target", ["cart:8080", "cart:81", "kart:8080", "stock:8080"])
def test_a_proxys_route_blames_the_service_that_it_is_for(route, target):
    others = [route.format(name, f"{name}:8080") for name in ("stock", "users", "search")]
    expected = [] if target == "cart:8080" else [("cart", "routing.gateway")]
    assert kinds(gateway("".join((*others, route.format("cart", target))))) == expected


def test_an_envoy_cluster_on_the_wrong_port():
    text = "socket_address:\n  address: cart\n  port_value: 81\n"
    assert kinds(gateway(text)) == [("cart", "routing.gateway")]


def policy(name, **spec):
    spec |= {"podSelector": {"matchLabels": {"app": name}}}
    return document("NetworkPolicy", f"guard-{name}", spec=spec)


@pytest.mark.parametrize(
    ("rule", "is_blocked"),
    [
        ({"from": [{"podSelector": {"matchLabels": {"app": "front"}}}]}, False),
        ({"from": [{"podSelector": {"matchLabels": {"app": "admin"}}}]}, True),
        ({"from": [{"namespaceSelector": {"matchLabels": {"unseen": "label"}}}]}, False),
        ({"ports": [{"port": 8000, "endPort": 9000}]}, False),
        ({"ports": [{"port": 80}]}, True),
    ],
)
def test_an_ingress_policy_against_who_calls(rule, is_blocked):
    found = kinds(app("cart"), caller(), policy("cart", ingress=[rule]))
    assert found == [("cart", "routing.network_policy")] * is_blocked


def test_a_policy_that_nobody_runs_into_is_harmless():
    assert kinds(app("cart"), policy("cart")) == []


def test_an_egress_policy_that_forgets_the_dns():
    front, to_cart = caller(), {"to": [{"podSelector": {"matchLabels": {"app": "cart"}}}]}
    parts = app("cart"), front, says(front, NO_CART)
    closed = policy("front", policyTypes=["Egress"], egress=[to_cart])
    assert kinds(parts, closed) == [("front", "routing.network_policy")]
    closed["spec"]["egress"].append({"ports": [{"port": 53, "protocol": "UDP"}]})
    assert kinds(parts, closed) == []
