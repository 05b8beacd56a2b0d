"""Lines in kubectl's form, and the checks on every read of Kubernetes."""

import pytest

from rootward.events.probes import KubeRead, KubeVerb
from rootward.probe.command import parse
from rootward.probe.kube_checks import checked
from rootward.probe.reading import NotAllowed

GET, DESCRIBE, LOGS, EVENTS = KubeVerb


def read(line):
    return checked(parse(line), ["farm"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("kubectl get po -n farm -o wide", KubeRead(GET, "Pod", "farm")),
        ("kubectl -nfarm get deploy/barn -oyaml", KubeRead(GET, "Deployment", "farm", "barn")),
        ("get deployments.v1.apps barn -A", KubeRead(GET, "Deployment", "", "barn")),
        ("get svc -l 'app in (a, b),!c'", KubeRead(GET, "Service", selector="app in (a, b),!c")),
        ("get pods -lapp=barn --namespace=farm", KubeRead(GET, "Pod", "farm", "", "app=barn")),
        ("get ep barn", KubeRead(GET, "EndpointSlice", selector="kubernetes.io/service-name=barn")),
        ("describe Node n1 -n other", KubeRead(DESCRIBE, "Node", "", "n1")),
        ("logs barn-1 -c app -p --tail 5", KubeRead(LOGS, "Pod", "", "barn-1", "", "app", True)),
        ("logs sts/barn --previous=false", KubeRead(LOGS, "StatefulSet", "", "barn")),
        ("logs -l app=barn", KubeRead(LOGS, "Pod", selector="app=barn")),
        ("events -n farm", KubeRead(EVENTS, "", "farm")),
        ("events --for pod/barn-1", KubeRead(EVENTS, "Pod", "", "barn-1")),
    ],
)
def test_a_line_becomes_a_typed_read(line, expected):
    assert read(line) == expected


@pytest.mark.parametrize(
    ("reason", "lines"),
    {
        "only reads": [
            *("kubectl delete ns X", "kubectl apply -f -", "kubectl exec -it pod", "", "kubectl"),
            *("kubectl edit deploy/X", "-n get delete pod x", "rm x", "proxy", "cp a b", "GET po"),
            *(f"{verb} x" for verb in ("scale", "patch", "rollout", "debug", "config", "auth")),
        ],
        "a pipe": ["kubectl get pods | grep x"],
        "compound": [f"get po {sign} echo done" for sign in ("&&", "&", "||", ";", "\n")],
        "substitution": ["$(kubectl get pods)", "get po `x`"],
        "redirection": ["get po > x", "get po < x"],
        "variable": ["get po $X"],
        "interactive": ["get po -it", "logs x --tty", "-it exec x"],
        "standard input": ["get -f -", "logs -f x", "get po --watch"],
        "identity": [
            f"get po {flag}"
            for flag in (
                "--server=x",
                "-s x",
                "--token x",
                "--kubeconfig=x",
                "--as x",
                "--context=x",
            )
        ],
        "any path": ["get --raw /api/v1/secrets"],
        "not understood": [
            "get po -sx",
            "get po --ser=x",
            "get po --",
            "get po --field-selector=a",
        ],
        "-o takes": ["get po -o go-template-file=x", "get po -ojsonpath={.a}"],
        "needs a value": ["get po -n"],
        "one subject": ["get", "get po a b"],
        "cannot be read": ["get 'po"],
        "Secrets": [
            f"{verb} {kind}"
            for verb in ("get", "describe", "events")
            for kind in ("secret", "Secrets", "SECRET/a", "secrets.v1.", "po,secrets", "s'ecre't")
        ],
        "kinds read": ["get all", "get po,svc", "get deployments.other.io"],
        "kubernetes.namespaces": ["get po -n other"],
        "no logs": ["logs cm/x"],
        "name or a selector": ["logs"],
    }.items(),
)
def test_anything_else_is_refused_with_its_reason(reason, lines):
    for line in lines:
        with pytest.raises(NotAllowed, match=reason):
            pytest.fail(f"{line} gives {read(line)}")


@pytest.mark.parametrize("field", ["kind", "namespace", "name", "selector", "container"])
def test_no_field_can_leave_its_place_in_the_url(field):
    escapes = ["a?watch=1", "a&b", "a%2fb", "a\n", "a#", "é", "a" * 1001]
    if field != "selector":  # which may hold these, and is a query's value
        escapes += ["..", "../secrets", "a/exec", "a,metadata.name!=b"]
    for text in escapes:
        with pytest.raises(NotAllowed):
            checked(KubeRead(GET, **{"kind": "Pod", field: text}), [])
